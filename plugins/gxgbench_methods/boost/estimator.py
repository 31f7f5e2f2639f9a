"""BOOST: Wan, Yang, Yang, Xue, Fan, Tang and Yu (2010), American Journal of Human Genetics 87:325."""

import functools
import math
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtri, log_ndtr

from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.parameters import generate_constructor
from gxgbench_methods.boost.deviance_scan import PackedGenotypes, pack_genotypes, scan_pairs
from gxgbench_methods.boost.logistic_fit import CELL_COUNT
from gxgbench_methods.exhaustive.discretization import (
    LEVEL_COUNT,
    Discretizer,
    check_factor_levels,
    compute_smoothed_means,
)
from gxgbench_methods.exhaustive.multiple_testing import PairTestMethod
from gxgbench_methods.utils.top_k import TopK

_MAX_BLOCK_ROWS = 64
_MAX_DF = (LEVEL_COUNT - 1) ** 2
_MAX_MINUS_LOG_P = 700  # Beyond this, the p-value is close to underflow.
_THRESHOLD_FACTOR = 0.999  # Allows for the single-precision rounding error of the upper bounds.
_MIN_DEVIANCE = 1e-7  # A smaller deviance is the convergence error of an exact fit.


@generate_constructor
class Boost(PairTestMethod):
    """BOOST: a test of interaction on the genotype table of every pair, for cases and controls.

    Predictions come from the table of the highest-ranked pair, if that pair is significant.

    Parameters
    ----------
    alpha : float, default=0.05
        The significance level.
    correction : {"bonferroni", "fdr", "uncorrected"}, default="bonferroni"
        The correction for testing all pairs. "fdr" is the Benjamini-Hochberg procedure.
    n_terms : int, default=200
        The length of the ranking. It is extended to hold all significant pairs.
    family : {"auto", "binomial"}, default="auto"
        The outcome family. Only binary outcomes are supported.
    factors : sequence of int or str, optional
        The categorical columns, each of which may have up to three levels.
    guard : bool, default=True
        Whether to compute the p-value from the minimum of the deviance and Pearson's statistic. The deviance
        alone rejects too often when cell counts are small. If False, the p-values equal PLINK's.

    Attributes
    ----------
    ranking_ : list of term
        The pairs by ascending p-value.
    selected_ : list of term
        The significant pairs.
    tests_ : pandas.DataFrame
        The `statistic` (the deviance), `df`, `p_value` and `minus_log10_p` of each ranked pair.
    importances_ : dict of term to float
        The `minus_log10_p` of each ranked pair.
    classes_ : ndarray of shape (2,)
        The labels of the controls and of the cases.
    details_ : dict
        The number of `pairs`, the smallest `p_values`, and `columns_cut`, the number of columns that were
        binned at their tertiles.
    """

    families = ("binomial",)
    covariates = None

    guard: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        """Test every pair of columns of `X` for interaction.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The genotypes. A column with more than three distinct values is binned at its tertiles.
        y : array-like of shape (n_samples,)
            The outcome. Of any two numeric values, such as PLINK's 1 and 2, the larger marks the cases.

        Returns
        -------
        Boost
            The fitted estimator.
        """
        outcome = np.asarray(y)
        labels = np.unique(outcome) if outcome.dtype.kind in "iuf" else np.empty(0)
        if len(labels) != 2 or not np.isfinite(labels).all():
            return super().fit(X, y)
        super().fit(X, outcome == labels[1])
        self.classes_ = labels
        return self

    def _fit_problem(self, problem: Problem) -> None:
        check_factor_levels(problem, self._resolve_column_indices(self.factors), LEVEL_COUNT, "Boost")
        self._discretizer = Discretizer(problem.X)
        codes = self._discretizer.encode_levels(problem.X).take(problem.gene_indices, axis=1)
        genotypes = pack_genotypes(codes, problem.y == 1)
        find_top_pairs = functools.partial(_find_top_pairs, genotypes, self.guard)
        self._test_pairs(find_top_pairs, problem.gene_indices, "minus_log10_p")
        self.details_["columns_cut"] = self._discretizer.binned_column_count
        self._prediction_term = self.selected_[0] if self.selected_ else ()
        cell_indices = self._discretizer.compute_cell_indices(problem.X, self._prediction_term)
        self._cell_probabilities = compute_smoothed_means(cell_indices, problem.y, CELL_COUNT)

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        return self._cell_probabilities[self._discretizer.compute_cell_indices(X, self._prediction_term)]


def _find_top_pairs(
    genotypes: PackedGenotypes, guard: bool, max_count: int
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the `max_count` pairs of `genotypes` with the smallest p-values, and a table of their tests."""
    snp_count = len(genotypes.df)
    # A candidate's indices are its two SNPs, followed by the bit pattern of its deviance.
    top_pairs = TopK(max_count, 3)
    start = 0
    while start < snp_count - 1:
        # The first blocks are small, because the threshold is still too low to avoid many exact fits.
        row_count = min(start + 1, _MAX_BLOCK_ROWS)
        deviance_block, pearson_block = np.zeros((2, row_count, snp_count))
        max_p_value = math.exp(-min(top_pairs.min_score, _MAX_MINUS_LOG_P))
        min_deviances = _THRESHOLD_FACTOR * chdtri(np.arange(_MAX_DF + 1).clip(min=1), max_p_value)
        scan_pairs(genotypes, start, min_deviances, deviance_block, pearson_block)
        rows, second_snps = np.divmod(np.flatnonzero(deviance_block > _MIN_DEVIANCE), snp_count)
        first_snps = start + rows
        deviances = deviance_block[rows, second_snps]
        statistics = np.minimum(deviances, pearson_block[rows, second_snps]) if guard else deviances
        log_p_values = _compute_log_p_values(statistics, genotypes.df[first_snps] * genotypes.df[second_snps])
        top_pairs.add_candidates(
            -log_p_values, np.column_stack((first_snps, second_snps, deviances.view(np.int64)))
        )
        start += row_count
    pairs = top_pairs.indices[:, :2]
    tests = {
        "statistic": top_pairs.indices[:, 2].view(np.float64),
        "df": genotypes.df[pairs].prod(axis=1),
        "p_value": np.exp(-top_pairs.scores),
        "minus_log10_p": top_pairs.scores / math.log(10),
    }
    return pairs, pd.DataFrame(tests)


def _compute_log_p_values(statistics: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Compute the log chi-squared tail of `statistics` for `df` of 1, 2 or 4, without underflow."""
    log_tails_for_even_df = np.where(df == _MAX_DF, np.log1p(statistics / 2), 0.0) - statistics / 2
    return np.where(df == 1, math.log(2) + log_ndtr(-np.sqrt(statistics)), log_tails_for_even_df)
