"""BOOST's statistic for all pairs: 2 x 3 x 3 tables from bit sets, an upper bound, and the exact deviance.

The statistic is the deviance of the logistic model with a main effect for each genotype of the two SNPs
(Wan et al. 2010). The deviance at any coefficients of that model is an upper bound on it, so most pairs need
no exact fit.
"""

import math
from typing import NamedTuple

import numpy as np

from gxgbench_methods.boost.logistic_fit import (
    CASE,
    CELL_COUNT,
    CONTROL,
    WORKSPACE_SHAPE,
    compute_goodness_of_fit,
)
from gxgbench_methods.exhaustive.contingency_tables import (
    COUNTED_CELLS,
    TILE_SIZE,
    count_cells,
    pack_bit_planes,
)
from gxgbench_methods.exhaustive.discretization import LEVEL_COUNT
from gxgbench_methods.utils.jit import jit_inline, jit_kernel

_STATUS_COUNT = 2
_PSEUDOCOUNT = 0.01  # Keeps the marginal odds positive and finite.
_MIN_DENOMINATOR = 1e-20  # Prevents a division by zero in an empty cell.


class PackedGenotypes(NamedTuple):
    """The genotypes of a case-control sample as bit sets, and their marginal statistics."""

    planes: tuple[np.ndarray, np.ndarray]
    """The bit planes of the controls and of the cases."""
    marginal_counts: np.ndarray
    """The sample counts, indexed by [status, level, SNP]."""
    marginal_odds: np.ndarray
    """The odds of being a case divided by the square root of the overall odds, indexed by [level, SNP]."""
    df: np.ndarray
    """For each SNP, its number of observed levels minus 1."""


def pack_genotypes(codes: np.ndarray, is_case: np.ndarray) -> PackedGenotypes:
    """Pack the levels `codes`, of shape (samples, SNPs), separately for each value of `is_case`."""
    planes = pack_bit_planes(codes[~is_case]), pack_bit_planes(codes[is_case])
    status_counts = np.bincount(is_case)
    counts = np.empty((_STATUS_COUNT, LEVEL_COUNT, codes.shape[1]), dtype=np.float32)
    counts[:, 1:] = [np.bitwise_count(status_planes).sum(axis=1) for status_planes in planes]
    counts[:, 0] = status_counts[:, None] - counts[:, 1:].sum(axis=1)
    odds = (counts[CASE] + _PSEUDOCOUNT) / (counts[CONTROL] + _PSEUDOCOUNT)
    overall_odds = status_counts[CASE] / status_counts[CONTROL]
    return PackedGenotypes(planes, counts, odds / math.sqrt(overall_odds), counts.any(axis=0).sum(axis=0) - 1)


@jit_kernel
def scan_pairs(
    genotypes: PackedGenotypes,
    start: int,
    min_deviances: np.ndarray,
    deviances: np.ndarray,
    pearson_statistics: np.ndarray,
) -> None:
    """Fit each pair of SNPs a < b whose upper bound reaches `min_deviances[df]`, for a block of values of a.

    The results are written to `deviances[a - start, b]` and `pearson_statistics[a - start, b]`. The other
    elements of these arrays are unchanged.
    """
    row_count, snp_count = deviances.shape
    counts = np.empty((COUNTED_CELLS, TILE_SIZE), dtype=np.int64)
    tables = np.empty((_STATUS_COUNT, LEVEL_COUNT, LEVEL_COUNT, TILE_SIZE), dtype=np.float32)
    upper_bounds = np.empty(TILE_SIZE, dtype=np.float32)
    table = np.empty((_STATUS_COUNT, LEVEL_COUNT, LEVEL_COUNT))
    workspace = np.empty(WORKSPACE_SHAPE)
    for tile_start in range(start + 1, snp_count, TILE_SIZE):
        tile_size = min(TILE_SIZE, snp_count - tile_start)
        for a in range(start, min(start + row_count, tile_start + tile_size - 1)):
            for status in range(_STATUS_COUNT):
                count_cells(genotypes.planes[status], a, tile_start, tile_size, counts)
                _fill_tables(
                    genotypes.marginal_counts[status], a, tile_start, tile_size, counts, tables[status]
                )
            _compute_upper_bounds(genotypes.marginal_odds, a, tile_start, tile_size, tables, upper_bounds)
            for k in range(max(0, a + 1 - tile_start), tile_size):
                b = tile_start + k
                if upper_bounds[k] >= min_deviances[genotypes.df[a] * genotypes.df[b]]:
                    for index in range(_STATUS_COUNT * CELL_COUNT):
                        table.flat[index] = tables[
                            index // CELL_COUNT, index // LEVEL_COUNT % LEVEL_COUNT, index % LEVEL_COUNT, k
                        ]
                    deviance, pearson_statistic = compute_goodness_of_fit(table, workspace)
                    deviances[a - start, b] = deviance
                    pearson_statistics[a - start, b] = pearson_statistic


@jit_inline
def _fill_tables(
    marginal_counts: np.ndarray,
    snp: int,
    tile_start: int,
    tile_size: int,
    counts: np.ndarray,
    tables: np.ndarray,
) -> None:
    """Fill the 3 x 3 `tables` of `snp` with a tile, from the four `counts` and the `marginal_counts`."""
    for row in range(1, LEVEL_COUNT):
        row_total = marginal_counts[row, snp]
        for k in range(tile_size):
            count_1, count_2 = np.float32(counts[2 * row - 2, k]), np.float32(counts[2 * row - 1, k])
            tables[row, 0, k] = row_total - count_1 - count_2
            tables[row, 1, k] = count_1
            tables[row, 2, k] = count_2
    for column in range(LEVEL_COUNT):
        column_totals = marginal_counts[column, tile_start:]
        for k in range(tile_size):
            tables[0, column, k] = column_totals[k] - tables[1, column, k] - tables[2, column, k]


@jit_inline
def _compute_upper_bounds(
    marginal_odds: np.ndarray,
    snp: int,
    tile_start: int,
    tile_size: int,
    tables: np.ndarray,
    upper_bounds: np.ndarray,
) -> None:
    """Fill `upper_bounds` with bounds on the deviances of the `tables` of `snp` with a tile.

    The fitted odds of a cell are the product of its `marginal_odds`. For the count n and the fitted count m,
    n log(n / m) - n + m <= (n - m)^2 / (m + min(n, m)).
    """
    one = np.float32(1)
    epsilon = np.float32(_MIN_DENOMINATOR)
    for k in range(tile_size):
        upper_bounds[k] = 0
    for row in range(LEVEL_COUNT):
        for column in range(LEVEL_COUNT):
            row_odds, column_odds = marginal_odds[row, snp], marginal_odds[column, tile_start:]
            for k in range(tile_size):
                controls, cases = tables[CONTROL, row, column, k], tables[CASE, row, column, k]
                cell_odds = row_odds * column_odds[k]
                fitted_controls = (controls + cases) / (one + cell_odds)
                fitted_cases = fitted_controls * cell_odds
                weight = one / (fitted_controls + min(controls, fitted_controls) + epsilon)
                weight += one / (fitted_cases + min(cases, fitted_cases) + epsilon)
                residual = cases - fitted_cases
                upper_bounds[k] += (residual + residual) * residual * weight
