"""Penetrance tables, solved for an allele frequency, a prevalence and a heritability.

For the prevalence K, heritability is the variance of the penetrance divided by K (1 - K), as in GAMETES.
The odds models are those of Marchini, Donnelly and Cardon (2005), extended to three loci.
"""

import functools
import math
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from gxgbench.base.scenario import Truth
from gxgbench.base.terms import Term
from gxgbench.exceptions import InputError
from gxgbench_scenarios.outcomes import solve_logistic_intercept
from gxgbench_scenarios.parts import Panel, Signal

PenetranceModel = Literal["additive", "multiplicative", "threshold", "xor", "pure"]
_GENOTYPE_COUNT = 3
_MAX_LOG_ODDS_RATIO = 30.0
_CONTRAST_COUNT = 24
_ZERO_COMPONENT_TOLERANCE = 1e-12


@dataclass(frozen=True)
class PenetranceTable:
    """A truth model whose genetic value is the disease probability, given the genotypes of the first SNPs.

    Parameters
    ----------
    model : {"additive", "multiplicative", "threshold", "xor", "pure"}
        The log odds are linear in the sum of the genotypes ("additive"), in their product
        ("multiplicative"), in whether every locus has a minor allele ("threshold"), or in whether an odd
        number of loci is heterozygous ("xor"). With "pure", no proper subset of the loci has any effect.
    loci : int
        The number of causal SNPs.
    maf : float
        Their minor allele frequency.
    prevalence : float
        The mean of the penetrance in the population.
    heritability : float
        The variance of the penetrance divided by `prevalence * (1 - prevalence)`.

    Raises
    ------
    InputError
        If `model` cannot attain `heritability`.
    """

    model: PenetranceModel
    loci: int
    maf: float
    prevalence: float
    heritability: float

    def __post_init__(self) -> None:
        _solve_tables(self)

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the disease probabilities of the samples in `panel`, from a table drawn with `rng`."""
        return _evaluate_table(self.draw_table(rng), _find_terms(self.model, self.loci, self.maf), panel)

    def draw_table(self, rng: np.random.Generator) -> np.ndarray:
        """Return the penetrances, with one axis per locus. Only a "pure" table depends on `rng`."""
        return rng.choice(_solve_tables(self))


@dataclass(frozen=True)
class QuantitativeTable:
    """A truth model whose genetic value is a table over the genotypes of the first SNPs.

    Parameters
    ----------
    model : {"additive", "multiplicative", "threshold", "xor", "pure"}
        The genetic value is the quantity in which the log odds of `PenetranceTable` are linear. With
        "pure", it is a product of one random contrast per locus.
    loci : int
        The number of causal SNPs.
    maf : float
        Their minor allele frequency.
    """

    model: PenetranceModel
    loci: int
    maf: float

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the genetic values of the samples in `panel`, from a table drawn with `rng`."""
        if self.model == "pure":
            contrasts = rng.choice(_build_contrasts(self.maf), self.loci)
            table = functools.reduce(np.multiply.outer, contrasts)
        else:
            table = _build_genotype_scores(self.model, self.loci)
        return _evaluate_table(table, _find_terms(self.model, self.loci, self.maf), panel)


def _evaluate_table(table: np.ndarray, locus_terms: list[Term], panel: Panel) -> Signal:
    """Return the entries of `table` at the first causal SNPs of `panel`, whose terms are `locus_terms`."""
    snps = set(panel.snps)
    columns = [column for column in panel.get_causal_candidates() if column in snps][: table.ndim]
    if len(columns) < table.ndim:
        raise InputError(f"loci={table.ndim} exceeds the {len(columns)} SNPs that may be causal.")
    # A missing genotype in real data is treated as the major homozygote.
    genotypes = np.nan_to_num(panel.X[:, columns]).astype(int)
    terms = [tuple(columns[locus] for locus in term) for term in locus_terms]
    return Signal(table[tuple(genotypes.T)], Truth(terms))


def _find_terms(model: PenetranceModel, locus_count: int, maf: float) -> list[Term]:
    """Return the sets of loci that have a nonzero component in the analysis of variance of `model`."""
    all_loci = tuple(range(locus_count))
    if model == "pure":
        return [all_loci]
    mean_operator = np.tile(_compute_genotype_frequencies(maf), (_GENOTYPE_COUNT, 1))
    centering_operator = np.eye(_GENOTYPE_COUNT) - mean_operator
    terms: list[Term] = []
    for order in range(1, locus_count + 1):
        # The models are symmetric in the loci, so the first set of each order represents all others.
        component = _build_genotype_scores(model, locus_count)
        for locus in all_loci:
            operator = centering_operator if locus < order else mean_operator
            component = np.tensordot(component, operator, axes=(0, 1))
        if np.abs(component).max() > _ZERO_COMPONENT_TOLERANCE:
            terms += combinations(all_loci, order)
    return terms


def _build_contrasts(maf: float) -> np.ndarray:
    """Return rows of three genotype values that have mean 0 and variance 1 at the allele frequency `maf`.

    The rows combine the additive and the dominance coding at evenly spaced angles.
    """
    additive_coding = (np.arange(_GENOTYPE_COUNT) - 2 * maf) / math.sqrt(2 * maf * (1 - maf))
    dominance_coding = np.array([-maf / (1 - maf), 1, -(1 - maf) / maf])
    angles = np.linspace(0, 2 * math.pi, _CONTRAST_COUNT, endpoint=False)
    return np.outer(np.cos(angles), additive_coding) + np.outer(np.sin(angles), dominance_coding)


def _compute_genotype_frequencies(maf: float) -> np.ndarray:
    """Return the Hardy-Weinberg frequencies of the genotypes 0, 1 and 2 at the allele frequency `maf`."""
    return np.array([(1 - maf) ** 2, 2 * maf * (1 - maf), maf**2])


def _build_genotype_scores(model: PenetranceModel, locus_count: int) -> np.ndarray:
    """Return the table over `locus_count` loci in which the log odds of `model` are linear."""
    genotypes = np.indices((_GENOTYPE_COUNT,) * locus_count)
    scores_by_model = {
        "additive": genotypes.sum(axis=0),
        "multiplicative": genotypes.prod(axis=0),
        "threshold": (genotypes > 0).all(axis=0),
        "xor": genotypes.sum(axis=0) % 2,
    }
    return scores_by_model[model].astype(float)


@functools.cache
def _solve_tables(parameters: PenetranceTable) -> np.ndarray:
    """Return all tables that have the given `parameters`, stacked along the first axis."""
    variance = parameters.heritability * parameters.prevalence * (1 - parameters.prevalence)
    solve = _solve_pure_tables if parameters.model == "pure" else _solve_odds_table
    return solve(parameters, variance).reshape(-1, *(_GENOTYPE_COUNT,) * parameters.loci)


def _solve_odds_table(parameters: PenetranceTable, variance: float) -> np.ndarray:
    """Return the flattened table of an odds model, with the slope that gives the penetrance `variance`."""
    scores = _build_genotype_scores(parameters.model, parameters.loci).ravel()
    frequencies = functools.reduce(np.kron, [_compute_genotype_frequencies(parameters.maf)] * parameters.loci)

    def build_table(slope: float) -> np.ndarray:
        log_odds = slope * scores
        return expit(log_odds + solve_logistic_intercept(log_odds, parameters.prevalence, frequencies))

    def compute_variance(slope: float) -> float:
        return frequencies @ (build_table(slope) - parameters.prevalence) ** 2

    _validate_variance(parameters, variance, compute_variance(_MAX_LOG_ODDS_RATIO))
    return build_table(brentq(lambda slope: compute_variance(slope) - variance, 0.0, _MAX_LOG_ODDS_RATIO))


def _solve_pure_tables(parameters: PenetranceTable, variance: float) -> np.ndarray:
    """Return the flattened tables of pure epistasis that have the penetrance `variance` and lie in [0, 1].

    Each is the prevalence plus a product of one contrast per locus. A contrast has mean 0, so no proper
    subset of the loci has any effect.
    """
    prevalence = parameters.prevalence
    products = functools.reduce(np.kron, [_build_contrasts(parameters.maf)] * parameters.loci)
    max_scales = np.minimum(prevalence / -products.min(axis=1), (1 - prevalence) / products.max(axis=1))
    max_variances = max_scales**2
    _validate_variance(parameters, variance, max_variances.max())
    return prevalence + math.sqrt(variance) * products[max_variances >= variance]


def _validate_variance(parameters: PenetranceTable, variance: float, max_variance: float) -> None:
    """Raise InputError, naming the largest attainable heritability, if `variance` exceeds `max_variance`."""
    if variance > max_variance:
        max_heritability = max_variance / (parameters.prevalence * (1 - parameters.prevalence))
        raise InputError(
            f"heritability={parameters.heritability} is unattainable: with loci={parameters.loci}, "
            f"maf={parameters.maf} and prevalence={parameters.prevalence}, model={parameters.model} has a "
            f"heritability of at most {max_heritability:.3g}."
        )
