"""Regression of the outcome on each pair of genes and their product, as in PLINK's `--epistasis`."""

import functools
from itertools import chain, combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import Columns, Problem
from gxgbench_methods.base.parameters import generate_constructor
from gxgbench_methods.base.path_step import fit_unpenalized_step
from gxgbench_methods.epistasis.regression import PairRegression
from gxgbench_methods.epistasis.score_scan import ScoreScan
from gxgbench_methods.exhaustive.discretization import check_factor_levels
from gxgbench_methods.exhaustive.multiple_testing import PairTestMethod
from gxgbench_methods.solvers.likelihoods import apply_inverse_link, count_effective_samples

_MAX_FACTOR_LEVELS = 2  # A factor with more levels cannot be treated as a number.
_SAMPLES_PER_PAIR = 30  # The prediction model has ten samples for each of a pair's three coefficients.

# Outside the Gaussian family, exact fits are made for _CANDIDATES_PER_RANKED_PAIR times as many pairs as are
# ranked, and for all pairs of the _TOP_GENE_COUNT genes with the largest main effects.
_CANDIDATES_PER_RANKED_PAIR = 3
_TOP_GENE_COUNT = 20


@generate_constructor
class Epistasis(PairTestMethod):
    """A regression test of the product of every pair of genes, as in PLINK's --epistasis.

    Predictions come from a joint fit of the highest-ranked significant pairs and their genes.

    Parameters
    ----------
    alpha : float, default=0.05
        The significance level.
    correction : {"bonferroni", "fdr", "uncorrected"}, default="bonferroni"
        The correction for testing all pairs. "fdr" is the Benjamini-Hochberg procedure.
    n_terms : int, default=200
        The length of the ranking. It is extended to hold all significant pairs.
    family : {"auto", "gaussian", "binomial", "poisson", "cox"}, default="auto"
        The outcome family. "auto" infers it from `y`.
    factors : sequence of int or str, optional
        The categorical columns. Each may have up to two levels, unless it is a covariate.
    covariates : sequence of int or str, optional
        The columns for which every test is adjusted.

    Attributes
    ----------
    ranking_ : list of term
        The pairs by descending test statistic.
    selected_ : list of term
        The significant pairs.
    tests_ : pandas.DataFrame
        The `effect`, `statistic` and `p_value` of each ranked pair.
    effects_ : dict of term to float
        The coefficient of each selected product in its own test, on the data's scale.
    importances_ : dict of term to float
        The test statistic of each ranked pair.
    details_ : dict
        The number of `pairs` and the smallest `p_values`.
    """

    covariates: Columns = None

    def _fit_problem(self, problem: Problem) -> None:
        check_factor_levels(
            problem, self._resolve_column_indices(self.factors), _MAX_FACTOR_LEVELS, "Epistasis"
        )
        self._design = Design(problem)
        self._test_pairs(functools.partial(_find_top_pairs, self._design), problem.gene_indices, "statistic")
        self.effects_ = dict(zip(self.selected_, self.tests_["effect"].tolist(), strict=False))
        max_pair_count = max(count_effective_samples(self._design.outcome) // _SAMPLES_PER_PAIR, 1)
        pairs = [
            tuple(np.searchsorted(problem.gene_indices, pair).tolist())
            for pair in self.selected_[:max_pair_count]
        ]
        main_effects = [(gene,) for gene in sorted(set(chain(*pairs)))]
        self._joint_fit = fit_unpenalized_step(self._design, [*main_effects, *pairs])

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        return apply_inverse_link(self.family_, self._joint_fit.compute_eta(self._design, X))


def _find_top_pairs(design: Design, max_count: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the `max_count` pairs of `design` with the largest statistics, and a table of their tests."""
    regression = PairRegression(design)
    candidates = _find_candidate_pairs(design, max_count) if regression.residual_df >= 1 else []
    tests = {pair: test for pair in candidates if (test := regression.test_product(*pair)) is not None}
    pairs = sorted(tests, key=lambda pair: -tests[pair].statistic)[:max_count]
    effects = np.array([tests[pair].effect for pair in pairs])
    statistics = np.array([tests[pair].statistic for pair in pairs])
    # The logistic Wald test is conservative. The likelihood ratios need the F distribution in the far tail.
    if design.problem.family == "binomial":
        p_values = chdtrc(1, statistics)
    else:
        p_values = fdtrc(1, regression.residual_df, statistics)
    table = pd.DataFrame({"effect": effects, "statistic": statistics, "p_value": p_values})
    return np.array(pairs, dtype=np.int64).reshape(-1, 2), table


def _find_candidate_pairs(design: Design, max_count: int) -> list[tuple[int, int]]:
    """Return the pairs of `design` that need an exact fit for a ranking of `max_count` pairs."""
    scan = ScoreScan(design)
    if design.problem.family == "gaussian":
        return list(map(tuple, scan.find_top_pairs(max_count).tolist()))
    top_pairs = scan.find_top_pairs(_CANDIDATES_PER_RANKED_PAIR * max_count).tolist()
    # The score statistic differs most from the exact test where both genes have large main effects.
    top_genes = sorted(scan.find_top_genes(_TOP_GENE_COUNT).tolist())
    return sorted({*map(tuple, top_pairs), *combinations(top_genes, 2)})
