"""Tests of all pairs, with control of the family-wise error rate or of the false discovery rate."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

from gxgbench.base.terms import format_term
from gxgbench_methods.base.estimator import BundledMethod, Columns, FamilyChoice
from gxgbench_methods.base.parameters import LeftOpenUnitInterval, PositiveInt, generate_constructor
from gxgbench_methods.solvers.pair_scan import check_gene_count

Correction = Literal["bonferroni", "fdr", "uncorrected"]

TopPairsFunction = Callable[[int], tuple[np.ndarray, pd.DataFrame]]
"""Given a maximum count, it returns pairs of genes and a table of their tests, by ascending `p_value`."""

_CORRECTION_LABELS = {
    "bonferroni": "Bonferroni",
    "fdr": "Benjamini-Hochberg",
    "uncorrected": "uncorrected p-values",
}
_RESCAN_GROWTH_FACTOR = 8  # If all returned pairs are significant, the scan is repeated for more pairs.
_MIN_STORED_P_VALUES = 10


def count_significant_tests(
    sorted_p_values: np.ndarray, test_count: int, alpha: float, correction: Correction
) -> int:
    """Count the tests that are significant at the level `alpha` after `correction`.

    `sorted_p_values` are the smallest p-values of `test_count` tests, in ascending order.
    """
    threshold = alpha if correction == "uncorrected" else alpha / max(test_count, 1)
    multipliers = np.arange(1, len(sorted_p_values) + 1) if correction == "fdr" else 1
    significant_indices = np.flatnonzero(sorted_p_values <= threshold * multipliers)
    return int(significant_indices[-1]) + 1 if significant_indices.size else 0


@generate_constructor
class PairTestMethod(BundledMethod):
    """The base of the methods that test every pair. A subclass calls `_test_pairs` from `_fit_problem`."""

    alpha: LeftOpenUnitInterval = 0.05
    correction: Correction = "bonferroni"
    n_terms: PositiveInt = 200
    family: FamilyChoice = "auto"
    factors: Columns = None

    def _test_pairs(
        self, find_top_pairs: TopPairsFunction, gene_columns: np.ndarray, importance_column: str
    ) -> None:
        """Set the ranking, the selection and `tests_` from the results of `find_top_pairs`.

        `gene_columns` maps its gene indices to columns of X. The column `importance_column` of its table
        becomes `importances_`.
        """
        check_gene_count(len(gene_columns))
        pair_count = math.comb(len(gene_columns), 2)
        max_count = self.n_terms
        while True:
            pairs, tests = find_top_pairs(max_count)
            p_values = tests["p_value"].to_numpy()
            significant_count = count_significant_tests(p_values, pair_count, self.alpha, self.correction)
            if significant_count < max_count or max_count >= pair_count:
                break
            max_count *= _RESCAN_GROWTH_FACTOR
        ranking_length = max(self.n_terms, significant_count)
        self.ranking_ = list(map(tuple, gene_columns[pairs[:ranking_length]].tolist()))
        self.selected_ = self.ranking_[:significant_count]
        column_names = self._get_column_names()
        term_names = [format_term(term, column_names) for term in self.ranking_]
        self.tests_ = tests[:ranking_length].set_axis(pd.Index(term_names, name="term"))
        self.importances_ = dict(zip(self.ranking_, self.tests_[importance_column].tolist(), strict=True))
        self.tuning_ = f"{_CORRECTION_LABELS[self.correction]} at {self.alpha:g}"
        self.details_ = {
            "pairs": pair_count,
            "p_values": self.tests_["p_value"].tolist()[: max(significant_count, _MIN_STORED_P_VALUES)],
        }
