"""The scores of the groups of all main effects and all pairs."""

from collections.abc import Iterator

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.glinternet.design import FactorDesign
from gxgbench_methods.solvers.pair_scan import (
    BLOCK_ROW_COUNT,
    PairScan,
    compute_residual_magnitude,
    compute_score_weights,
    convert_to_terms,
)

# The columns of a group are divided by the square root of these values.
_MIXED_GROUP_DIVISOR = 2
_CONTINUOUS_GROUP_DIVISOR = 3


class GroupScan(PairScan):
    """Scores each group of `design` by the Euclidean norm of `columns @ residual / n`.

    The scan orders the genes by descending number of levels, so the factors precede the continuous genes.
    """

    def __init__(self, design: FactorDesign) -> None:
        level_counts = design.level_counts[:-1]
        self._gene_order = np.argsort(-level_counts, kind="stable")
        self._factor_count = int((level_counts > 1).sum())
        super().__init__(design.genes[self._gene_order[self._factor_count :]])
        # One array of shape (levels, genes, samples) for each distinct number of levels.
        self._indicator_arrays = []
        for level_count in np.unique(level_counts[level_counts > 1])[::-1]:
            gene_indices = np.flatnonzero(level_counts == level_count)
            indicators = [design.build_indicators(gene_indices, index) for index in range(level_count)]
            self._indicator_arrays.append(np.array(indicators, np.float32))

    def find_top_groups(
        self, residual: np.ndarray, max_count: int, min_score: float
    ) -> tuple[list[Term], np.ndarray]:
        """Find up to `max_count` groups with the largest scores above `min_score` for `residual`.

        Return their terms and scores, in descending order of score.
        """
        magnitude = compute_residual_magnitude(residual)
        score_weights = compute_score_weights(residual / magnitude).astype(np.float32)
        main_scores = magnitude * np.sqrt(self._compute_squared_main_scores(score_weights).astype(float))
        top_groups = self.merge_with_main_effects(residual, main_scores, max_count, min_score)
        return convert_to_terms(np.sort(self._gene_order[top_groups.indices])), top_groups.scores

    def iterate_score_blocks(self, residual: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        score_weights = compute_score_weights(residual).astype(np.float32)
        main_squares = self._compute_squared_main_scores(score_weights)
        for start, squares in self._iterate_factor_blocks(score_weights, main_squares):
            yield start, np.sqrt(squares, out=squares)
        for offset, squares in super().iterate_score_blocks(residual):
            start = self._factor_count + offset
            squares *= squares
            squares += main_squares[start:]
            squares += main_squares[start : start + len(squares), None]
            squares /= _CONTINUOUS_GROUP_DIVISOR
            yield start, np.sqrt(squares, out=squares)

    def _compute_squared_main_scores(self, score_weights: np.ndarray) -> np.ndarray:
        """Return the squared score of each main effect's group for `score_weights`, in scan order."""
        column_arrays = (*self._indicator_arrays, self._genes[None])
        return np.concatenate([((columns @ score_weights) ** 2).sum(axis=0) for columns in column_arrays])

    def _iterate_factor_blocks(
        self, score_weights: np.ndarray, main_squares: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the blocks of squared scores for `score_weights` whose rows are factors.

        `main_squares` holds the squared scores of the main effects.
        """
        start = 0
        for array_index, indicators in enumerate(self._indicator_arrays):
            for offset in range(0, indicators.shape[1], BLOCK_ROW_COUNT):
                weighted_indicators = indicators[:, offset : offset + BLOCK_ROW_COUNT] * score_weights
                end = start + weighted_indicators.shape[1]
                later_arrays = (indicators[:, offset:], *self._indicator_arrays[array_index + 1 :])
                factor_squares = [_sum_squared_products(weighted_indicators, array) for array in later_arrays]
                slope_squares = _sum_squared_products(weighted_indicators, self._genes[None])
                mixed_squares = (slope_squares + main_squares[start:end, None]) / _MIXED_GROUP_DIVISOR
                yield start, np.hstack((*factor_squares, mixed_squares))
                start = end


def _sum_squared_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Sum the squared inner products over all pairs of levels, for each gene of `left` and each of `right`.

    Both arrays have the shape (levels, genes, samples).
    """
    sums = np.zeros((left.shape[1], right.shape[1]), dtype=np.float32)
    for level_columns in right:
        products = (left.reshape(-1, left.shape[2]) @ level_columns.T).reshape(len(left), *sums.shape)
        sums += np.einsum("lab,lab->ab", products, products)
    return sums
