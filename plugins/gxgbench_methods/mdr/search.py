"""MDR's score of every set of one, two or three SNPs, for the outcome and all its permutations at once.

A table holds the sample count and the sum of each centered outcome for each genotype cell. One matrix product
gives a cell's entries in the tables with all later SNPs. The most frequent level of each SNP is recoded as
level 0, and its cells are computed by subtraction.

For a binary outcome, the score is the balanced accuracy minus 1/2. Otherwise it is the correlation between
the outcome and the indicator of the high-risk cells.
"""

import math

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.exhaustive.discretization import LEVEL_COUNT
from gxgbench_methods.utils.jit import jit_kernel
from gxgbench_methods.utils.top_k import TopK

_MINOR_LEVEL_COUNT = LEVEL_COUNT - 1

# The last axis of a table holds the sample count, followed by the sum of each outcome.
_SAMPLE_COUNT, _FIRST_SUM = range(2)


class ExhaustiveSearch:
    """A depth-first search over all sets of up to `order` SNPs, which runs on construction.

    `codes` holds the levels, with shape (samples, SNPs). The first column of `outcomes` is the observed
    outcome, and the other columns are its permutations.

    Attributes
    ----------
    top_terms : list of TopK
        Element k holds the `max_count` highest-scoring sets of k + 1 SNPs for the observed outcome.
    max_scores : ndarray of shape (order, outcome_count)
        Row k holds the maximum score of the sets of k + 1 SNPs for each outcome.
    """

    def __init__(
        self, codes: np.ndarray, outcomes: np.ndarray, is_binary: bool, order: int, max_count: int
    ) -> None:
        sample_count, snp_count = codes.shape
        self._sample_count = sample_count
        self._is_binary = is_binary
        self._order = order

        level_counts = np.stack([(codes == level).sum(axis=0) for level in range(LEVEL_COUNT)])
        minor_levels = np.argsort(-level_counts, axis=0, kind="stable")[1:].T.astype(codes.dtype)
        has_level = codes[:, :, None] == minor_levels
        self._indicators = has_level.reshape(sample_count, -1).astype(np.float32, order="C")
        self._levels = np.ascontiguousarray((has_level[:, :, 0] + 2 * has_level[:, :, 1].view(np.int8)).T)

        centered_outcomes = outcomes - outcomes[:, 0].mean()
        norm = np.linalg.norm(centered_outcomes[:, 0], ord=1 if is_binary else 2)
        self._summands = np.column_stack((np.ones(sample_count), centered_outcomes / norm)).astype(np.float32)
        self.top_terms = [TopK(max_count, size) for size in range(1, order + 1)]
        self.max_scores = np.zeros((order, outcomes.shape[1]), dtype=np.float32)

        all_rows = np.arange(sample_count)
        tables = np.empty((1, snp_count, _MINOR_LEVEL_COUNT, self._summands.shape[1]), dtype=np.float32)
        self._tabulate_cell(all_rows, 0, tables[0])
        self._search_extensions((), [all_rows], self._summands.sum(axis=0, keepdims=True), tables)

    def _search_extensions(
        self, term: Term, rows_by_cell: list[np.ndarray], term_table: np.ndarray, tables: np.ndarray
    ) -> None:
        """Score `term` extended by each later SNP, and recurse into those extensions.

        `rows_by_cell` holds the row indices in each cell of `term`, and `term_table` is its table. `tables`
        is indexed by [cell of `term`, later SNP, level of that SNP - 1, count or outcome].
        """
        first_snp = term[-1] + 1 if term else 0
        cell_count, snp_count = tables.shape[:2]
        top_terms = self.top_terms[len(term)]
        scores = np.empty(snp_count, dtype=np.float32)
        _score_tables(
            term_table, tables, self._sample_count, self._is_binary, scores, self.max_scores[len(term)]
        )
        offsets = np.flatnonzero(scores > top_terms.min_score)
        if offsets.size:
            prefixes = np.tile(np.array(term, dtype=np.int64), (len(offsets), 1))
            top_terms.add_candidates(scores[offsets], np.column_stack((prefixes, first_snp + offsets)))
        if len(term) + 1 == self._order:
            return

        for offset in range(snp_count - 1):
            snp = first_snp + offset
            levels_by_cell = [self._levels[snp].take(rows) for rows in rows_by_cell]
            child_rows_by_cell = [
                rows[levels == level]
                for level in range(LEVEL_COUNT)
                for rows, levels in zip(rows_by_cell, levels_by_cell, strict=True)
            ]
            tables_by_level = np.empty(
                (LEVEL_COUNT, cell_count, snp_count - offset - 1, *tables.shape[2:]), dtype=np.float32
            )
            child_tables = tables_by_level.reshape(-1, *tables_by_level.shape[2:])
            for cell in range(cell_count, len(child_rows_by_cell)):
                self._tabulate_cell(child_rows_by_cell[cell], snp + 1, child_tables[cell])
            np.subtract(tables[:, offset + 1 :], tables_by_level[1], out=tables_by_level[0])
            tables_by_level[0] -= tables_by_level[2]
            level_1_table, level_2_table = tables[:, offset, 0], tables[:, offset, 1]
            child_term_table = np.concatenate(
                (term_table - level_1_table - level_2_table, level_1_table, level_2_table)
            )
            self._search_extensions((*term, snp), child_rows_by_cell, child_term_table, child_tables)

    def _tabulate_cell(self, rows: np.ndarray, first_snp: int, out: np.ndarray) -> None:
        """Write to `out` the counts and sums of `rows` for the minor levels of each SNP from `first_snp`."""
        indicators = self._indicators[rows, _MINOR_LEVEL_COUNT * first_snp :]
        np.matmul(indicators.T, self._summands[rows], out=out.reshape(_MINOR_LEVEL_COUNT * len(out), -1))


@jit_kernel
def _score_tables(
    term_table: np.ndarray,
    tables: np.ndarray,
    sample_count: int,
    is_binary: bool,
    scores: np.ndarray,
    max_scores: np.ndarray,
) -> None:
    """Score each SNP of `tables` by pooling the high-risk cells, whose mean exceeds the overall mean.

    Fill `scores` for the first outcome, and update the running `max_scores` of all outcomes.
    """
    outcome_count = len(max_scores)
    zero = np.float32(0)
    high_risk_sums = np.empty(outcome_count, dtype=np.float32)
    high_risk_counts = np.empty(outcome_count, dtype=np.float32)
    for snp in range(len(scores)):
        for k in range(outcome_count):
            high_risk_sums[k] = high_risk_counts[k] = 0
        for cell in range(len(term_table)):
            count_1, count_2 = tables[cell, snp, 0, _SAMPLE_COUNT], tables[cell, snp, 1, _SAMPLE_COUNT]
            count_0 = term_table[cell, _SAMPLE_COUNT] - count_1 - count_2
            for k in range(outcome_count):
                sum_1, sum_2 = tables[cell, snp, 0, _FIRST_SUM + k], tables[cell, snp, 1, _FIRST_SUM + k]
                sum_0 = term_table[cell, _FIRST_SUM + k] - sum_1 - sum_2
                high_risk_sums[k] += max(sum_1, zero) + max(sum_2, zero) + max(sum_0, zero)
                high_risk_counts[k] += count_1 * (sum_1 > 0) + count_2 * (sum_2 > 0) + count_0 * (sum_0 > 0)
        # The outcomes are normalized so that a sum is the score of a binary outcome. Otherwise, it is divided
        # by the norm of the centered indicator.
        if not is_binary:
            n = np.float32(sample_count)
            for k in range(outcome_count):
                squared_norm = high_risk_counts[k] * (n - high_risk_counts[k]) / n
                high_risk_sums[k] = high_risk_sums[k] / math.sqrt(squared_norm) if squared_norm > 0 else zero
        for k in range(outcome_count):
            max_scores[k] = max(max_scores[k], high_risk_sums[k])
        scores[snp] = high_risk_sums[0]
