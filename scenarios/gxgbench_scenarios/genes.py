"""Gene models: correlated normal expression values, and SNPs discretized from them."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit, ndtri

from gxgbench_scenarios.constraints import Correlation
from gxgbench_scenarios.parts import GeneModel, Panel

AR_CORRELATION = 0.3
BAND_CORRELATION = 0.33


@dataclass(frozen=True)
class Expression:
    """Standard normal expression values.

    Parameters
    ----------
    p : int
        The number of genes.
    correlation : {"ar", "band", "none"} or float, default "ar"
        The correlation of genes j and k is `0.3 ** abs(j - k)` for "ar". For "band" it is 0.33 between
        adjacent genes and 0 otherwise. For "none" the genes are independent. A number replaces the 0.3
        of "ar".
    """

    p: int
    correlation: Correlation = "ar"

    def draw(self, rng: np.random.Generator, sample_count: int) -> Panel:
        """Return the expression values of `sample_count` samples, drawn with `rng`."""
        if self.correlation == "band":
            # The weights cos and sin give variance 1, and covariance sin(2 angle) / 2 for adjacent genes.
            angle = math.asin(2 * BAND_CORRELATION) / 2
            innovations = rng.standard_normal((self.p + 1, sample_count))
            return Panel((math.cos(angle) * innovations[1:] + math.sin(angle) * innovations[:-1]).T)
        genes = rng.standard_normal((self.p, sample_count))
        if self.correlation != "none":
            coefficient = AR_CORRELATION if self.correlation == "ar" else self.correlation
            apply_autoregression(genes, np.full(self.p - 1, coefficient))
        return Panel(genes.T)


def apply_autoregression(genes: np.ndarray, correlations: np.ndarray) -> None:
    """Give the independent standard normal rows j and j + 1 of `genes` the `correlations[j]`, in place."""
    genes[1:] *= np.sqrt(1 - correlations**2)[:, np.newaxis]
    for (previous_gene, gene), correlation in zip(pairwise(genes), correlations, strict=True):
        gene += correlation * previous_gene


def draw_allele_frequencies(
    rng: np.random.Generator, maf: float | tuple[float, ...], snp_count: int
) -> np.ndarray:
    """Return `snp_count` minor allele frequencies: `maf` itself, or draws between its two bounds.

    The draws follow the folded neutral spectrum, whose density is proportional to `1 / (f * (1 - f))`.
    """
    if isinstance(maf, tuple):
        return expit(rng.uniform(logit(maf[0]), logit(maf[1]), snp_count))
    return np.full(snp_count, maf)


@dataclass(frozen=True)
class Snps:
    """Genotypes in Hardy-Weinberg proportions, discretized from standard normal values.

    Parameters
    ----------
    latent : GeneModel
        The model of the standard normal values, which determines the number of SNPs and their correlation.
    maf : float or tuple of float, default 0.5
        The minor allele frequency. At 0.5 the two thresholds are the lower and the upper quartile.
        With two bounds, each SNP has its own frequency. See `draw_allele_frequencies`.
    """

    latent: GeneModel
    maf: float | tuple[float, ...] = 0.5

    def draw(self, rng: np.random.Generator, sample_count: int) -> Panel:
        """Return the genotypes of `sample_count` samples, drawn with `rng`."""
        latent_values = self.latent.draw(rng, sample_count).X
        frequencies = draw_allele_frequencies(rng, self.maf, latent_values.shape[1])
        lower_threshold = ndtri((1 - frequencies) ** 2)
        upper_threshold = ndtri(1 - frequencies**2)
        genotypes = (latent_values > lower_threshold).astype(np.int8) + (latent_values > upper_threshold)
        return Panel(genotypes, snps=range(latent_values.shape[1]), means=2 * frequencies)
