"""Scans of all pairs of genes that compute `X' diag(r) X` in blocks and never build the products.

`genes` has the shape (p, n). A block is `(start, values)`, where `values[a, b]` belongs to the genes
`start + a` and `start + b`. The blocks cover the upper triangle and some entries below the diagonal.
"""

from collections.abc import Iterator

import numpy as np

from gxgbench.base.terms import Term
from gxgbench.exceptions import NotApplicable
from gxgbench_methods.utils.top_k import TopK

MAX_GENES = 30_000
BLOCK_ROW_COUNT = 128
FLOAT32_SCORE_MARGIN = 1e-3
"""A bound on the relative error of a single-precision score. Verify pairs within it in double precision."""

_MIN_RELATIVE_VARIANCE = 1e-12  # A smaller fraction of the mean square is rounding error.


def check_gene_count(gene_count: int) -> None:
    """Raise NotApplicable if `gene_count` exceeds `MAX_GENES`."""
    if gene_count > MAX_GENES:
        raise NotApplicable(
            f"A scan of all pairs accepts at most {MAX_GENES:,} genes, but X has {gene_count:,}. "
            "Screen the genes first."
        )


def iterate_cross_product_blocks(genes: np.ndarray, weights: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the blocks of `sum_i weights[i] * genes[j, i] * genes[k, i]`, in the precision of `genes`."""
    weights = weights.astype(genes.dtype)
    for start in range(0, len(genes), BLOCK_ROW_COUNT):
        yield start, (genes[start : start + BLOCK_ROW_COUNT] * weights) @ genes[start:].T


def _iterate_sd_blocks(genes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the blocks of the SDs (divisor n) of the products of `genes`. A constant has an infinite SD."""
    weights = np.full(genes.shape[1], 1 / genes.shape[1])
    mean_blocks = iterate_cross_product_blocks(genes, weights)
    mean_square_blocks = iterate_cross_product_blocks(genes**2, weights)
    for (start, means), (_, mean_squares) in zip(mean_blocks, mean_square_blocks, strict=True):
        variances = mean_squares - means**2
        variances[variances <= _MIN_RELATIVE_VARIANCE * mean_squares] = np.inf
        yield start, np.sqrt(variances)


def compute_score_weights(residual: np.ndarray) -> np.ndarray:
    """Return the weights w for which `column @ w` equals `(column - column.mean()) @ residual / n`."""
    return (residual - residual.mean()) / len(residual)


def compute_residual_magnitude(residual: np.ndarray) -> float:
    """Return the divisor that brings `residual` into the range of single precision."""
    return float(np.abs(residual).max()) or 1.0


def convert_to_terms(index_pairs: np.ndarray) -> list[Term]:
    """Convert the rows of `index_pairs` to terms. A row with two equal indices is a main effect."""
    return [(j,) if j == k else (j, k) for j, k in index_pairs.tolist()]


class PairScan:
    """Scores the centered product z of each pair of distinct `genes` by `z @ residual / n`.

    The scores have single precision. With `standardize`, z is divided by its SD; storing the SDs takes
    2 p^2 bytes. A subclass can define another score by overriding `iterate_score_blocks`.
    """

    def __init__(self, genes: np.ndarray, standardize: bool = True) -> None:
        check_gene_count(len(genes))
        self._genes = genes.astype(np.float32)
        self._upper_triangle = np.triu(np.ones((BLOCK_ROW_COUNT, BLOCK_ROW_COUNT), dtype=np.float32), 1)
        self._inverse_sds = {}
        if standardize:
            self._inverse_sds = {
                start: (1 / sds).astype(np.float32) for start, sds in _iterate_sd_blocks(genes)
            }

    def iterate_score_blocks(self, residual: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the blocks of signed scores for `residual`. The caller may overwrite them."""
        for start, scores in iterate_cross_product_blocks(self._genes, compute_score_weights(residual)):
            if self._inverse_sds:
                scores *= self._inverse_sds[start]
            yield start, scores

    def find_top_pairs(
        self, residual: np.ndarray, max_count: int, min_score: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find up to `max_count` pairs with the largest absolute scores above `min_score` for `residual`.

        Return the pairs and their absolute scores, in descending order of score.
        """
        magnitude = compute_residual_magnitude(residual)
        top_pairs = TopK(max_count, 2)
        for start, block in self.iterate_score_blocks(residual / magnitude):
            row_count = len(block)
            block[:, :row_count] *= self._upper_triangle[:row_count, :row_count]
            top_pairs.add_pair_block(start, np.abs(block, out=block), min_score / magnitude)
        return top_pairs.indices, top_pairs.scores * magnitude

    def merge_with_main_effects(
        self, residual: np.ndarray, main_scores: np.ndarray, max_count: int, min_score: float = 0.0
    ) -> TopK:
        """Select up to `max_count` terms with scores above `min_score`, among main effects and pairs.

        The pairs are scored on `residual`. The main effect of gene j has the score `main_scores[j]` and
        the indices (j, j), and it precedes a pair with the same score.
        """
        top_terms = TopK(max_count, 2)
        gene_indices = np.flatnonzero(main_scores > min_score)
        top_terms.add_candidates(main_scores[gene_indices], np.column_stack((gene_indices, gene_indices)))
        pairs, pair_scores = self.find_top_pairs(residual, max_count, max(min_score, top_terms.min_score))
        top_terms.add_candidates(pair_scores, pairs)
        return top_terms
