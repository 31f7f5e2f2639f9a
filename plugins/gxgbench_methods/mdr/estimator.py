"""Multifactor dimensionality reduction (Ritchie et al. 2001), and its quantitative form (Gui et al. 2013)."""

import math
from itertools import chain, combinations
from typing import Literal

import numpy as np

from gxgbench.base.terms import Term
from gxgbench.exceptions import InputError, NotApplicable
from gxgbench_methods.base.estimator import BundledMethod, Columns, FamilyChoice, Problem
from gxgbench_methods.base.parameters import (
    LeftOpenUnitInterval,
    PositiveInt,
    RandomSeed,
    generate_constructor,
)
from gxgbench_methods.exhaustive.discretization import (
    LEVEL_COUNT,
    Discretizer,
    check_factor_levels,
    compute_smoothed_means,
)
from gxgbench_methods.mdr.search import ExhaustiveSearch
from gxgbench_methods.solvers.pair_scan import check_gene_count

_PAIR_ORDER = 2
_TRIPLE_ORDER = 3
_MAX_SNPS_FOR_AUTO_TRIPLES = 100
_MAX_SNPS_FOR_TRIPLES = 1_500

_SCORE_TOLERANCE = 1e-6  # The rounding error of a single-precision score.
_ALPHA_TOLERANCE = 1e-9  # The relative rounding error of `alpha`.
_BASELINE_ACCURACY = 0.5  # The balanced accuracy of a constant prediction.
_RISK_GROUP_COUNT = 2


@generate_constructor
class MDR(BundledMethod):
    """Multifactor dimensionality reduction: the set of SNPs whose genotypes best separate the outcomes.

    Every set of up to `order` SNPs is scored. A set is ranked by its score minus the median, over
    permutations of the outcome, of the maximum score of its size. The first set is selected if it is
    significant in the permutation test.

    Parameters
    ----------
    order : {"auto", 2, 3}, default="auto"
        The maximum size of a set. "auto" is 3 for up to 100 SNPs, and otherwise 2.
    alpha : float, default=0.05
        The significance level of the permutation test.
    n_permutations : int, default=39
        The number of permutations. The smallest possible p-value is 1 / (`n_permutations` + 1).
    n_terms : int, default=200
        The number of sets of each size that are candidates for the ranking.
    family : {"auto", "gaussian", "binomial", "poisson"}, default="auto"
        The outcome family. Counts are treated as a quantitative outcome.
    factors : sequence of int or str, optional
        The categorical columns, each of which may have up to three levels.
    random_state : int or None, default=0
        The seed of the permutations.

    Attributes
    ----------
    ranking_ : list of term
        The sets by descending importance. A set is omitted if one of its subsets precedes it.
    selected_ : list of term
        The first set if `p_value_` is at most `alpha`, and otherwise empty.
    p_value_ : float
        The permutation p-value of the first set, adjusted for the whole search.
    importances_ : dict of term to float
        The value by which each set is ranked.
    statistics_ : dict of term to float
        The balanced accuracy of each ranked set, or its t statistic for a quantitative outcome.
    details_ : dict
        The `p_value`, and `columns_cut`, the number of columns that were binned at their tertiles.
    """

    families = ("gaussian", "binomial", "poisson")
    covariates = None

    order: Literal["auto", 2, 3] = "auto"
    alpha: LeftOpenUnitInterval = 0.05
    n_permutations: PositiveInt = 39
    n_terms: PositiveInt = 200
    family: FamilyChoice = "auto"
    factors: Columns = None
    random_state: RandomSeed = 0

    def check_params(self) -> None:
        """Validate the constructor's arguments.

        Raises
        ------
        InputError
            If an argument is invalid, or if `n_permutations` is too small for a p-value to reach `alpha`.
        """
        super().check_params()
        if self.alpha * (self.n_permutations + 1) < 1 - _ALPHA_TOLERANCE:
            raise InputError(
                f"MDR: with n_permutations={self.n_permutations}, no p-value can reach alpha={self.alpha:g}."
                f" Set n_permutations to at least {math.ceil(1 / self.alpha - 1)}."
            )

    def _fit_problem(self, problem: Problem) -> None:
        check_factor_levels(problem, self._resolve_column_indices(self.factors), LEVEL_COUNT, "MDR")
        snp_count = len(problem.gene_indices)
        order = self._resolve_order(snp_count)
        self._discretizer = Discretizer(problem.X)
        self.importances_: dict[Term, float] = {}
        self.statistics_: dict[Term, float] = {}
        self.p_value_ = 1.0
        if snp_count and np.ptp(problem.y) > 0:
            self._rank_terms(problem, min(order, snp_count))
        self.ranking_ = list(self.importances_)
        self.selected_ = self.ranking_[:1] if self.p_value_ <= self.alpha else []
        self.tuning_ = f"permutation test at {self.alpha:g}, up to order {order}"
        self.details_ = {"p_value": self.p_value_, "columns_cut": self._discretizer.binned_column_count}
        self._fit_cell_predictions(problem)

    def _resolve_order(self, snp_count: int) -> int:
        """Return the maximum set size for `snp_count` SNPs. Raise NotApplicable if they are too many."""
        if self.order == _TRIPLE_ORDER and snp_count > _MAX_SNPS_FOR_TRIPLES:
            raise NotApplicable(
                f"MDR with order={_TRIPLE_ORDER} supports at most {_MAX_SNPS_FOR_TRIPLES:,} SNPs, but X has"
                f" {snp_count:,}. Set order={_PAIR_ORDER}, or screen the SNPs."
            )
        check_gene_count(snp_count)
        if self.order == "auto":
            return _TRIPLE_ORDER if snp_count <= _MAX_SNPS_FOR_AUTO_TRIPLES else _PAIR_ORDER
        return self.order

    def _rank_terms(self, problem: Problem, order: int) -> None:
        """Search the sets of up to `order` SNPs, and set `p_value_`, `importances_` and `statistics_`."""
        rng = np.random.default_rng(self.random_state)
        is_binary = problem.family == "binomial"
        permutations = [rng.permutation(problem.y) for _ in range(self.n_permutations)]
        codes = self._discretizer.encode_levels(problem.X).take(problem.gene_indices, axis=1)
        outcomes = np.column_stack([problem.y, *permutations])
        search = ExhaustiveSearch(codes, outcomes, is_binary, order, self.n_terms)

        # The medians include the observed outcome, so all outcomes are exchangeable and the test is exact.
        null_medians = np.median(search.max_scores, axis=1)
        max_importances = (search.max_scores - null_medians[:, None]).max(axis=0)
        self.p_value_ = float(np.mean(max_importances >= max_importances[0] - _SCORE_TOLERANCE))

        scores: dict[Term, float] = {}
        for top_terms in search.top_terms:
            terms = map(tuple, problem.gene_indices[top_terms.indices].tolist())
            scores.update(zip(terms, top_terms.scores.tolist(), strict=True))
        importances = {term: score - float(null_medians[len(term) - 1]) for term, score in scores.items()}
        for term in sorted(importances, key=lambda term: -importances[term]):
            # A set scores about as high as its subsets, so it is ranked only if its importance is higher.
            subsets = chain.from_iterable(combinations(term, size) for size in range(1, len(term)))
            if any(subset in self.importances_ for subset in subsets):
                continue
            self.importances_[term] = importances[term]
            if is_binary:
                self.statistics_[term] = _BASELINE_ACCURACY + scores[term]
            else:
                self.statistics_[term] = _compute_t_statistic(scores[term], len(codes))

    def _fit_cell_predictions(self, problem: Problem) -> None:
        """Assign each cell of the selected set the mean outcome of its group, high-risk or low-risk."""
        self._prediction_term = self.selected_[0] if self.selected_ else ()
        cell_indices = self._discretizer.compute_cell_indices(problem.X, self._prediction_term)
        cell_count = LEVEL_COUNT ** len(self._prediction_term)
        overall_mean = problem.y.mean()
        centered_sums = np.bincount(cell_indices, weights=problem.y - overall_mean, minlength=cell_count)
        cell_groups = (centered_sums > 0).astype(int)
        group_means = compute_smoothed_means(cell_groups[cell_indices], problem.y, _RISK_GROUP_COUNT)
        is_observed = np.bincount(cell_indices, minlength=cell_count) > 0
        self._cell_predictions = np.where(is_observed, group_means[cell_groups], overall_mean)

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        return self._cell_predictions[self._discretizer.compute_cell_indices(X, self._prediction_term)]


def _compute_t_statistic(correlation: float, sample_count: int) -> float:
    """Convert a point-biserial `correlation` among `sample_count` samples to the two-sample t statistic."""
    return correlation * math.sqrt((sample_count - 2) / max(1 - correlation**2, _SCORE_TOLERANCE))
