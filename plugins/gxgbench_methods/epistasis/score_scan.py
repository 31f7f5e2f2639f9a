"""The score statistic of every product, adjusted for its two genes and the covariates, by matrix products.

For a Gaussian outcome, it orders the pairs as their t-tests do. In the other families it corresponds to the
first Newton step from the null model, and it only selects the pairs that are fitted exactly.
"""

import numpy as np

from gxgbench_methods.base.design import Design
from gxgbench_methods.epistasis.moments import GenotypeMoments, ProductMoments, iterate_weighted_moments
from gxgbench_methods.exhaustive.discretization import encode_genotypes
from gxgbench_methods.solvers.likelihoods import compute_derivatives
from gxgbench_methods.solvers.pair_scan import iterate_cross_product_blocks
from gxgbench_methods.utils.jit import jit_kernel
from gxgbench_methods.utils.top_k import TopK

COLLINEARITY_TOLERANCE = 1e-4
"""A column is collinear if at most this fraction of its sum of squares is orthogonal to the other columns."""

MIN_WEIGHT = 1e-12
"""This is added to IRLS weights, to keep them positive."""

_MIN_BASIS_VARIANCE = 1e-10  # A direction of the covariates with no more variance is redundant.
_MIN_RSS_FRACTION = 1e-6  # A smaller fraction of the null model's RSS is single-precision rounding error.


class ScoreScan:
    """Computes the score statistics of the pairs of genes of `design`.

    All inner products are weighted by the IRLS weights of the null model, normalized to a sum of 1.
    """

    def __init__(self, design: Design) -> None:
        _, residual, weights = compute_derivatives(design.outcome, design.null_fit.eta)
        weights += MIN_WEIGHT
        weights /= weights.sum()
        self._is_gaussian = design.problem.family == "gaussian"
        self._residual = residual / (np.sqrt(design.n * residual @ residual) or 1.0)
        self._weights = weights.astype(np.float32)
        self._basis = _build_orthonormal_basis(design.base_columns, weights).astype(np.float32)
        self._genes: np.ndarray = design.genes.astype(np.float32)
        self._loadings = self._genes @ (self._basis * self._weights).T

        can_use_counts = len(self._basis) == 1 and np.ptp(self._weights) == 0
        codes = encode_genotypes(design.problem.X) if can_use_counts else None
        if codes is None:
            self._genotype_moments = None
            self._adjusted_genes = self._genes - self._loadings @ self._basis
        else:
            self._genotype_moments = GenotypeMoments(codes.take(design.problem.gene_indices, axis=1))
            self._adjusted_genes = self._genes
        variances = np.einsum("ij,ij,j->i", self._adjusted_genes, self._adjusted_genes, self._weights)
        self._gene_variances = np.where(variances > COLLINEARITY_TOLERANCE, variances, np.float32(np.nan))
        self._gene_scores = self._adjusted_genes @ self._residual.astype(np.float32)

    def find_top_genes(self, max_count: int) -> np.ndarray:
        """Return the `max_count` genes whose main effects have the largest score statistics."""
        return np.argsort(-(self._gene_scores**2) / self._gene_variances, kind="stable")[:max_count]

    def find_top_pairs(self, max_count: int) -> np.ndarray:
        """Return up to `max_count` pairs of genes, one per row, by descending score statistic."""
        top_pairs = TopK(max_count, 2)
        moment_blocks = iterate_weighted_moments(
            self._genes, self._adjusted_genes, self._basis, self._weights
        )
        for start, scores in iterate_cross_product_blocks(self._genes, self._residual):
            if self._genotype_moments is None:
                moments = next(moment_blocks)
            else:
                moments = self._genotype_moments.compute_block(start, len(scores))
            _convert_scores_to_statistics(
                scores,
                moments,
                np.ascontiguousarray(self._loadings[start:].T),
                self._gene_variances[start:],
                self._gene_scores[start:],
                self._is_gaussian,
            )
            top_pairs.add_pair_block(start, scores)
        return top_pairs.indices


def _build_orthonormal_basis(fixed_columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Build a basis of the constant and `fixed_columns`, orthonormal under `weights`. Row 0 is all ones."""
    centered_columns = fixed_columns - (fixed_columns @ weights)[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh((centered_columns * weights) @ centered_columns.T)
    is_nonzero = eigenvalues > _MIN_BASIS_VARIANCE
    whitening_matrix = (eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero])).T
    return np.vstack((np.ones(len(weights)), whitening_matrix @ centered_columns))


@jit_kernel
def _convert_scores_to_statistics(
    scores: np.ndarray,
    moments: ProductMoments,
    loadings: np.ndarray,
    gene_variances: np.ndarray,
    gene_scores: np.ndarray,
    is_gaussian: bool,
) -> None:
    """Overwrite `scores`, the inner products of a block of products with the residual, with their statistics.

    The basis, gene a and gene b are projected out in that order. `loadings[k]` holds the genes' coefficients
    on basis column k. A collinear pair, and any element with b <= a, gets the statistic 0.
    """
    mean_squares, basis_products, first_gene_products, second_gene_products = moments
    row_count, column_count = scores.shape
    gene_covariances = np.empty(column_count, dtype=np.float32)
    product_variances = np.empty(column_count, dtype=np.float32)
    zero, one = np.float32(0), np.float32(1)
    tolerance = np.float32(COLLINEARITY_TOLERANCE)
    min_rss_fraction = np.float32(_MIN_RSS_FRACTION)
    for a in range(row_count):
        for b in range(column_count):
            gene_covariances[b] = basis_products[a, 0, b]
            product_variances[b] = mean_squares[a, b]
        for k in range(len(loadings)):
            loading = loadings[k, a]
            for b in range(column_count):
                gene_covariances[b] -= loading * loadings[k, b]
                product_variances[b] -= basis_products[a, k, b] * basis_products[a, k, b]
        precision_a = one / gene_variances[a]
        score_a = gene_scores[a]
        for b in range(column_count):
            slope_b_on_a = gene_covariances[b] * precision_a
            variance_b = gene_variances[b] - slope_b_on_a * gene_covariances[b]
            score_b = gene_scores[b] - slope_b_on_a * score_a
            covariance_za = first_gene_products[a, b]
            covariance_zb = second_gene_products[a, b] - slope_b_on_a * covariance_za
            variance_z = (
                product_variances[b]
                - covariance_za * covariance_za * precision_a
                - covariance_zb * covariance_zb / variance_b
            )
            score_z = (
                scores[a, b] - covariance_za * score_a * precision_a - covariance_zb * score_b / variance_b
            )
            rss_fraction = (
                one - score_a * score_a * precision_a - score_b * score_b / variance_b if is_gaussian else one
            )
            is_testable = (
                (b > a)
                & (variance_b > tolerance * gene_variances[b])
                & (variance_z > tolerance * mean_squares[a, b])
            )
            scores[a, b] = (
                score_z * score_z / (variance_z * max(rss_fraction, min_rss_fraction))
                if is_testable
                else zero
            )
