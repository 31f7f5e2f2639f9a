"""The gene model of SNPs in blocks of linkage disequilibrium (LD), with chromosomes and positions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gxgbench_scenarios.genes import apply_autoregression, draw_allele_frequencies
from gxgbench_scenarios.parts import Panel

MEAN_SNP_SPACING = 2500
"""The mean distance in base pairs between adjacent SNPs of a block."""
BLOCK_SPACING = 1_000_000
"""The distance in base pairs that is added between adjacent blocks of a chromosome."""
AUTOSOME_COUNT = 22


@dataclass(frozen=True, eq=False)
class SnpMap:
    """The SNPs of one replicate, in genomic order.

    Parameters
    ----------
    chromosome_indices, positions, block_indices : ndarray of shape (snp_count,)
        The chromosome from 0, the base-pair position and the LD block of each SNP.
    frequencies : ndarray of shape (snp_count,)
        The frequency of each counted allele.
    correlations : ndarray of shape (snp_count - 1,)
        The latent correlation of each SNP with the next.
    """

    chromosome_indices: np.ndarray
    positions: np.ndarray
    block_indices: np.ndarray
    frequencies: np.ndarray
    correlations: np.ndarray

    def draw_haplotypes(self, rng: np.random.Generator, haplotype_count: int) -> np.ndarray:
        """Return `haplotype_count` independent rows of alleles, coded 0/1."""
        latent_values = rng.standard_normal((len(self.positions), haplotype_count))
        apply_autoregression(latent_values, self.correlations)
        return (ndtri(self.frequencies) > latent_values.T).astype(np.int8)

    def draw_genotypes(self, rng: np.random.Generator, sample_count: int) -> np.ndarray:
        """Return the genotypes of `sample_count` unrelated samples, each the sum of two haplotypes."""
        return self.draw_haplotypes(rng, sample_count) + self.draw_haplotypes(rng, sample_count)

    def build_panel(
        self, rng: np.random.Generator, genotypes: np.ndarray, hidden_snp: int | None = None
    ) -> Panel:
        """Return the panel of `genotypes`, in which the column `hidden_snp` becomes the hidden values.

        The causal candidates are in an order drawn with `rng`, so that no position reveals the truth.
        """
        columns = np.array([snp for snp in range(len(self.positions)) if snp != hidden_snp])
        return Panel(
            genotypes[:, columns],
            snps=range(len(columns)),
            means=2 * self.frequencies[columns],
            candidates=rng.permutation(len(columns)).tolist(),
            chromosomes=[str(index + 1) for index in self.chromosome_indices[columns]],
            positions=self.positions[columns].tolist(),
            hidden_values=None if hidden_snp is None else genotypes[:, hidden_snp].astype(float),
        )


@dataclass(frozen=True)
class LinkedSnps:
    """Genotypes in Hardy-Weinberg proportions, in independent blocks within which LD decays with distance.

    A haplotype has the minor allele where a latent normal value is below a threshold. Within a block, the
    latent values at a distance of d base pairs have the correlation `ld ** (d / 2500)`.

    Parameters
    ----------
    p : int
        The number of SNPs.
    maf : float or tuple of float, default (0.05, 0.5)
        The minor allele frequency, or the bounds of its spectrum. See `genes.draw_allele_frequencies`.
    ld : float, default 0.95
        The latent correlation at the mean spacing of 2,500 base pairs. At 0 the SNPs are independent.
    block_size : int, default 10
        The number of SNPs in each block but the last. The blocks are divided among up to 22 chromosomes.
    """

    p: int
    maf: float | tuple[float, ...] = (0.05, 0.5)
    ld: float = 0.95
    block_size: int = 10

    def draw(self, rng: np.random.Generator, sample_count: int) -> Panel:
        """Return the genotypes of `sample_count` unrelated samples, drawn with `rng`."""
        snp_map = self.draw_map(rng)
        return snp_map.build_panel(rng, snp_map.draw_genotypes(rng, sample_count))

    def draw_map(self, rng: np.random.Generator) -> SnpMap:
        """Return positions and allele frequencies drawn with `rng`."""
        block_indices = np.arange(self.p) // self.block_size
        block_count = block_indices[-1] + 1
        chromosome_indices = block_indices * min(AUTOSOME_COUNT, block_count) // block_count
        is_block_start = np.diff(block_indices, prepend=-1) > 0
        distances = rng.geometric(1 / MEAN_SNP_SPACING, self.p) + BLOCK_SPACING * is_block_start
        end_offsets = np.cumsum(distances)
        first_snps = np.searchsorted(chromosome_indices, chromosome_indices)
        return SnpMap(
            chromosome_indices,
            positions=end_offsets - (end_offsets - distances)[first_snps],
            block_indices=block_indices,
            frequencies=draw_allele_frequencies(rng, self.maf, self.p),
            correlations=np.where(is_block_start, 0.0, self.ld ** (distances / MEAN_SNP_SPACING))[1:],
        )
