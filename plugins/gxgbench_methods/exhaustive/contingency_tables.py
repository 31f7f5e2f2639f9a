"""Genotype contingency tables of pairs of SNPs, counted on bit sets."""

import numpy as np

from gxgbench_methods.utils.bitset import pack_bits, popcount
from gxgbench_methods.utils.jit import jit_inline

TILE_SIZE = 256
"""The number of SNPs whose counts fit in the L1 cache."""

COUNTED_CELLS = 4
"""The number of cells that are counted directly. The other five follow from the marginal counts."""


def pack_bit_planes(codes: np.ndarray) -> np.ndarray:
    """Pack `codes`, of shape (samples, SNPs), into bit sets of the samples with level 1 and with level 2.

    The result is indexed by [level - 1, word, SNP]. SNPs are contiguous so that loops over them vectorize.
    """
    codes_by_snp = np.ascontiguousarray(codes.T)
    planes = pack_bits(np.stack((codes_by_snp == 1, codes_by_snp == 2)))
    return np.ascontiguousarray(planes.transpose(0, 2, 1))


@jit_inline
def count_cells(planes: np.ndarray, snp: int, tile_start: int, tile_size: int, counts: np.ndarray) -> None:
    """Count the table of `snp` with SNP `tile_start + k`, for each k below `tile_size`.

    `counts[:, k]` is set to the cells (1, 1), (1, 2), (2, 1) and (2, 2), in that order.
    """
    for cell in range(COUNTED_CELLS):
        for k in range(tile_size):
            counts[cell, k] = 0
    for word in range(planes.shape[1]):
        snp_level_1, snp_level_2 = planes[0, word, snp], planes[1, word, snp]
        tile_level_1, tile_level_2 = planes[0, word, tile_start:], planes[1, word, tile_start:]
        for k in range(tile_size):
            counts[0, k] += popcount(snp_level_1 & tile_level_1[k])
            counts[1, k] += popcount(snp_level_1 & tile_level_2[k])
            counts[2, k] += popcount(snp_level_2 & tile_level_1[k])
            counts[3, k] += popcount(snp_level_2 & tile_level_2[k])
