"""The weighted moments of each product z = a b of two genes, which the score scan needs, in blocks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gxgbench_methods.exhaustive.contingency_tables import (
    COUNTED_CELLS,
    TILE_SIZE,
    count_cells,
    pack_bit_planes,
)
from gxgbench_methods.exhaustive.discretization import LEVEL_COUNT
from gxgbench_methods.solvers.pair_scan import iterate_cross_product_blocks
from gxgbench_methods.utils.jit import jit_kernel

# The indices of the two powers of a gene.
_LINEAR, _SQUARED = range(2)
_POWER_COUNT = 2


class ProductMoments(NamedTuple):
    """Weighted means in single precision, for one block of pairs as in `solvers.pair_scan`."""

    mean_squares: np.ndarray
    """The mean of z^2."""
    basis_products: np.ndarray
    """The mean of z times each basis column, indexed by [a, basis column, b]."""
    first_gene_products: np.ndarray
    """The mean of z times a, after a is adjusted for the basis."""
    second_gene_products: np.ndarray
    """The mean of z times b, after b is adjusted for the basis."""


def iterate_weighted_moments(
    genes: np.ndarray, adjusted_genes: np.ndarray, basis: np.ndarray, weights: np.ndarray
) -> Iterator[ProductMoments]:
    """Yield the moments of arbitrary `genes` under `weights`, computed by matrix products.

    `adjusted_genes` are the residuals of `genes` after projection on `basis`.
    """
    genes_times_adjusted = genes * adjusted_genes
    basis_iterators = [iterate_cross_product_blocks(genes, weights * column) for column in basis]
    for (start, mean_squares), *basis_blocks in zip(
        iterate_cross_product_blocks(genes**2, weights), *basis_iterators, strict=True
    ):
        rows = slice(start, start + len(mean_squares))
        yield ProductMoments(
            mean_squares=mean_squares,
            basis_products=np.stack([block for _, block in basis_blocks], axis=1),
            first_gene_products=(genes_times_adjusted[rows] * weights) @ genes[start:].T,
            second_gene_products=(genes[rows] * weights) @ genes_times_adjusted[start:].T,
        )


class GenotypeMoments:
    """Computes the moments of the standardized genotypes `codes` from their contingency tables.

    This requires equal weights and no covariates.
    """

    def __init__(self, codes: np.ndarray) -> None:
        self._sample_count = len(codes)
        self._planes = pack_bit_planes(codes)
        frequencies = np.bitwise_count(self._planes).sum(axis=1) / len(codes)
        means = frequencies[0] + 2 * frequencies[1]
        sds = np.sqrt(frequencies[0] + 2**2 * frequencies[1] - means**2)
        standardized_levels = (np.arange(LEVEL_COUNT)[:, None] - means) / sds
        self._frequencies = frequencies.astype(np.float32)
        self._contrasts = np.array(
            [power[1:] - power[0] for power in (standardized_levels, standardized_levels**2)],
            dtype=np.float32,
        )

    def compute_block(self, start: int, row_count: int) -> ProductMoments:
        """Compute the moments of the `row_count` genes from `start` with all genes from `start`."""
        column_count = self._planes.shape[2] - start
        covariances = np.empty((_POWER_COUNT, _POWER_COUNT, row_count, column_count), dtype=np.float32)
        _compute_power_covariances(
            self._planes, self._sample_count, self._frequencies, self._contrasts, start, covariances
        )
        return ProductMoments(
            mean_squares=covariances[_SQUARED, _SQUARED] + 1,
            basis_products=covariances[_LINEAR, _LINEAR].reshape(row_count, 1, -1),
            first_gene_products=covariances[_SQUARED, _LINEAR],
            second_gene_products=covariances[_LINEAR, _SQUARED],
        )


@jit_kernel
def _compute_power_covariances(
    planes: np.ndarray,
    sample_count: int,
    frequencies: np.ndarray,
    contrasts: np.ndarray,
    start: int,
    covariances: np.ndarray,
) -> None:
    """Set `covariances[i, j, a - start, b - start]` to the covariance of a^(i + 1) and b^(j + 1).

    `frequencies[level - 1]` holds each SNP's frequency of that level. `contrasts[i, level - 1]` holds the
    difference of each SNP's power i + 1 between that level and level 0.
    """
    counts = np.empty((COUNTED_CELLS, TILE_SIZE), dtype=np.int64)
    cell_covariances = np.empty((COUNTED_CELLS, TILE_SIZE), dtype=np.float32)
    sample_weight = np.float32(1 / sample_count)
    snp_count = planes.shape[2]
    for tile_start in range(start, snp_count, TILE_SIZE):
        tile_size = min(TILE_SIZE, snp_count - tile_start)
        for a in range(start, start + covariances.shape[2]):
            count_cells(planes, a, tile_start, tile_size, counts)
            for cell in range(COUNTED_CELLS):
                a_frequency, b_frequencies = frequencies[cell // 2, a], frequencies[cell % 2, tile_start:]
                for k in range(tile_size):
                    joint_frequency = np.float32(counts[cell, k]) * sample_weight
                    cell_covariances[cell, k] = joint_frequency - a_frequency * b_frequencies[k]
            for i in range(_POWER_COUNT):
                a_1, a_2 = contrasts[i, 0, a], contrasts[i, 1, a]
                for j in range(_POWER_COUNT):
                    b_1, b_2 = contrasts[j, 0, tile_start:], contrasts[j, 1, tile_start:]
                    row = covariances[i, j, a - start, tile_start - start :]
                    for k in range(tile_size):
                        row[k] = b_1[k] * (a_1 * cell_covariances[0, k] + a_2 * cell_covariances[2, k])
                        row[k] += b_2[k] * (a_1 * cell_covariances[1, k] + a_2 * cell_covariances[3, k])
