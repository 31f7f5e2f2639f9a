"""Artifact models: ordinary flaws of genetic data, none of which is a gene-gene interaction.

docs/artifacts.md gives the reason for each default magnitude.
"""

import math
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar

import numpy as np

from gxgbench.base.outcomes import FAMILIES
from gxgbench.base.scenario import Data
from gxgbench.exceptions import InputError
from gxgbench_scenarios.linkage import LinkedSnps
from gxgbench_scenarios.outcomes import Binary, Continuous, Counts, Survival
from gxgbench_scenarios.parts import ArtifactModel, GeneModel, OutcomeModel, Panel, Signal

_MIN_MAGNITUDE = 0.001
_MAX_VARIANCE_SHARE = 0.99
_POPULATION_COUNT = 3
_SIBSHIP_SIZE = 4
_CONTROL_MISSING_RATIO = 0.2

type Outcomes = tuple[np.ndarray, float]


@dataclass(frozen=True)
class BundledArtifact(ArtifactModel):
    """An artifact model with a validated `magnitude`, which declares the data that it applies to.

    The first entries of `families` and `gene_types` are the defaults of a scenario that has the artifact.
    """

    magnitude: float
    magnitude_range: ClassVar[tuple[float, float]] = (_MIN_MAGNITUDE, 3)
    families: ClassVar[tuple[str, ...]] = FAMILIES
    gene_types: ClassVar[tuple[str, ...]] = ("expression", "snp")

    def __post_init__(self) -> None:
        lower_bound, upper_bound = self.magnitude_range
        if not lower_bound <= self.magnitude <= upper_bound:
            raise InputError(
                f"Invalid magnitude={self.magnitude} for the artifact {type(self).__name__}: expected a "
                f"number from {lower_bound} to {upper_bound}."
            )


@dataclass(frozen=True)
class Heteroscedastic(BundledArtifact):
    """Noise whose log standard deviation rises by `magnitude` per standard deviation of the genetic value."""

    magnitude: float = 0.3
    families = ("gaussian",)

    def modify_signal(self, rng: np.random.Generator, panel: Panel, signal: Signal) -> Signal:
        _require_terms(self, signal)
        return signal

    def draw_outcomes(
        self, rng: np.random.Generator, outcome_model: OutcomeModel, panel: Panel, values: np.ndarray
    ) -> Outcomes:
        y, scale = outcome_model.draw(rng, values)
        log_deviations = self.magnitude * _standardize_values(values)
        deviations = np.exp(log_deviations - log_deviations.max())
        deviations /= math.sqrt(np.mean(deviations**2))  # The mean noise variance does not change.
        return scale * values + deviations * (y - scale * values), scale


@dataclass(frozen=True)
class Outliers(BundledArtifact):
    """Log-normal genes whose logarithms have the standard deviation `magnitude`, and one outlying sample.

    After the outcomes are drawn, `outlier_size` standard deviations are added to every gene of the first
    sample, and to its outcome if that is Gaussian. At `magnitude=0` the genes remain normal.
    """

    magnitude: float = 0.5
    outlier_size: float = 4.0
    magnitude_range = (0, 3)
    gene_types = ("expression",)

    def draw_genes(self, rng: np.random.Generator, gene_model: GeneModel, sample_count: int) -> Panel:
        panel = gene_model.draw(rng, sample_count)
        variation_coefficient = math.sqrt(math.expm1(self.magnitude**2))
        if variation_coefficient == 0:
            return panel
        mean = 1 / variation_coefficient  # This mean gives the genes variance 1.
        return replace(panel, X=mean * np.exp(self.magnitude * panel.X - self.magnitude**2 / 2), means=mean)

    def modify_data(self, rng: np.random.Generator, data: Data) -> Data:
        X = data.X.copy()
        X[0] += self.outlier_size * np.nanstd(data.X, axis=0)
        y = data.y.copy()
        if data.family == "gaussian":
            y[0] += self.outlier_size * y.std()
        return replace(data, X=X, y=y)


@dataclass(frozen=True)
class Curvature(BundledArtifact):
    """A square of one causal gene: its effect `b * z` becomes `b * (z + magnitude * z**2)`, for a z-score."""

    magnitude: float = 0.5
    gene_types = ("expression",)

    def modify_signal(self, rng: np.random.Generator, panel: Panel, signal: Signal) -> Signal:
        column, effect = next(iter(_get_main_effects(self, signal).items()))
        square_effect = self.magnitude * effect / (panel.center_column(column).std() or 1.0)
        return _add_effects(panel, signal, {(column, column): square_effect})


@dataclass(frozen=True)
class Dominance(BundledArtifact):
    """Dominance at each SNP with a main effect: the genotypes have the values 0, `1 + magnitude` and 2."""

    magnitude: float = 1.0
    magnitude_range = (-3, 3)
    gene_types = ("snp",)

    def modify_signal(self, rng: np.random.Generator, panel: Panel, signal: Signal) -> Signal:
        effects: dict[tuple[int, ...], float] = {}
        for column, effect in _get_main_effects(self, signal).items():
            # For the centered genotype c, heterozygosity is 2 (1 - mean) c - c**2 plus a constant.
            effects[column,] = 2 * (1 - panel.get_mean(column)) * self.magnitude * effect
            effects[column, column] = -self.magnitude * effect
        return _add_effects(panel, signal, effects)


@dataclass(frozen=True)
class Rare(BundledArtifact):
    """The skewed trait of a study of rare variants, whose frequencies the gene model determines.

    Gamma noise with mean 0, variance 1 and the skewness `magnitude` replaces the outcome model's noise.
    """

    magnitude: float = 2.0
    magnitude_range = (_MIN_MAGNITUDE, 10)
    families = ("gaussian",)
    gene_types = ("snp",)

    def draw_outcomes(
        self, rng: np.random.Generator, outcome_model: OutcomeModel, panel: Panel, values: np.ndarray
    ) -> Outcomes:
        _, scale = outcome_model.draw(rng, values)
        shape = (2 / self.magnitude) ** 2
        return scale * values + (rng.gamma(shape, size=len(values)) - shape) / math.sqrt(shape), scale


@dataclass(frozen=True)
class Untyped(BundledArtifact):
    """An additive SNP inside an LD block that is no column, with the share `magnitude` of the variance."""

    magnitude: float = 0.5
    magnitude_range = (_MIN_MAGNITUDE, _MAX_VARIANCE_SHARE)
    gene_types = ("snp",)

    def draw_genes(self, rng: np.random.Generator, gene_model: GeneModel, sample_count: int) -> Panel:
        snp_model = _require_linked_snps(self, gene_model)
        if snp_model.ld == 0 or snp_model.block_size == 1:
            raise InputError(
                f"With ld={snp_model.ld} and block_size={snp_model.block_size}, no SNP is correlated with "
                "the untyped SNP. Set ld above 0 and block_size above 1."
            )
        snp_map = replace(snp_model, p=snp_model.p + 1).draw_map(rng)
        is_linked_to_next = np.diff(snp_map.block_indices) == 0
        neighbor_counts = np.convolve(is_linked_to_next, [1, 1])
        hidden_snp = int(rng.choice(np.flatnonzero(neighbor_counts == neighbor_counts.max())))
        return snp_map.build_panel(rng, snp_map.draw_genotypes(rng, sample_count), hidden_snp)

    def modify_signal(self, rng: np.random.Generator, panel: Panel, signal: Signal) -> Signal:
        return _add_background(self, signal, _get_hidden_values(panel))


@dataclass(frozen=True)
class Polygenic(BundledArtifact):
    """Small additive effects of all genes in no true term, with the share `magnitude` of the variance."""

    magnitude: float = 0.8
    magnitude_range = (_MIN_MAGNITUDE, _MAX_VARIANCE_SHARE)
    gene_types = ("snp",)

    def modify_signal(self, rng: np.random.Generator, panel: Panel, signal: Signal) -> Signal:
        columns = sorted(set(range(panel.X.shape[1])).difference(chain(*signal.truth.terms)))
        if not columns:
            raise InputError(
                f"All {panel.X.shape[1]} genes are in true terms, so none is polygenic. Increase p."
            )
        background = np.zeros(len(panel.X))
        for column in columns:
            background += rng.standard_normal() * _standardize_values(panel.center_column(column))
        return _add_background(self, signal, background)


@dataclass(frozen=True)
class _Confounder(BundledArtifact):
    """An artifact that adds `magnitude` times the panel's hidden values to the linear predictor."""

    gene_types = ("snp",)

    def draw_outcomes(
        self, rng: np.random.Generator, outcome_model: OutcomeModel, panel: Panel, values: np.ndarray
    ) -> Outcomes:
        return _draw_with_offset(self, rng, outcome_model, values, self.magnitude * _get_hidden_values(panel))


@dataclass(frozen=True)
class Structure(_Confounder):
    """Three populations, whose evenly spaced mean outcomes have the standard deviation `magnitude`.

    Their allele frequencies follow the model of Balding and Nichols (1995) with the fixation index `fst`.
    """

    magnitude: float = 0.5
    fst: float = 0.1
    magnitude_range = (0, 3)

    def draw_genes(self, rng: np.random.Generator, gene_model: GeneModel, sample_count: int) -> Panel:
        snp_map = _require_linked_snps(self, gene_model).draw_map(rng)
        snp_count = len(snp_map.frequencies)
        concentration = (1 - self.fst) / self.fst
        population_frequencies = rng.beta(
            concentration * snp_map.frequencies,
            concentration * (1 - snp_map.frequencies),
            (_POPULATION_COUNT, snp_count),
        )
        populations = rng.integers(_POPULATION_COUNT, size=sample_count)
        genotypes = np.empty((sample_count, snp_count), dtype=np.int8)
        for population, frequencies in enumerate(population_frequencies):
            rows = np.flatnonzero(populations == population)
            genotypes[rows] = replace(snp_map, frequencies=frequencies).draw_genotypes(rng, len(rows))
        pooled_map = replace(snp_map, frequencies=population_frequencies.mean(axis=0))
        population_effects = _standardize_values(np.arange(_POPULATION_COUNT))
        return replace(pooled_map.build_panel(rng, genotypes), hidden_values=population_effects[populations])


@dataclass(frozen=True)
class Relatives(_Confounder):
    """Consecutive sets of four full siblings, whose shared effect has the standard deviation `magnitude`.

    A sibling inherits each chromosome from either haplotype of each parent, without recombination.
    """

    magnitude: float = 0.5
    magnitude_range = (0, 3)

    def draw_genes(self, rng: np.random.Generator, gene_model: GeneModel, sample_count: int) -> Panel:
        snp_map = _require_linked_snps(self, gene_model).draw_map(rng)
        sibships = np.arange(sample_count) // _SIBSHIP_SIZE
        sibship_count = sibships[-1] + 1
        chromosome_count = snp_map.chromosome_indices[-1] + 1

        def draw_gametes() -> np.ndarray:
            inherits_first = rng.integers(2, size=(sample_count, chromosome_count), dtype=bool)
            return np.where(
                inherits_first[:, snp_map.chromosome_indices],
                snp_map.draw_haplotypes(rng, sibship_count)[sibships],
                snp_map.draw_haplotypes(rng, sibship_count)[sibships],
            )

        panel = snp_map.build_panel(rng, draw_gametes() + draw_gametes())
        return replace(panel, hidden_values=rng.standard_normal(sibship_count)[sibships])


@dataclass(frozen=True)
class Overdispersion(BundledArtifact):
    """Negative binomial counts, whose variance at the mean m is `m + magnitude * m**2`."""

    magnitude: float = 0.16
    families = ("poisson",)

    def draw_outcomes(
        self, rng: np.random.Generator, outcome_model: OutcomeModel, panel: Panel, values: np.ndarray
    ) -> Outcomes:
        rate_multipliers = rng.gamma(1 / self.magnitude, self.magnitude, len(values))
        return _draw_with_offset(self, rng, outcome_model, values, np.log(rate_multipliers))


@dataclass(frozen=True)
class Missingness(BundledArtifact):
    """Genotypes that are missing at the mean rate `magnitude` in cases, and a fifth of it in controls.

    Each sample has its own rate, from a beta distribution whose first shape parameter is 1.
    """

    magnitude: float = 0.05
    magnitude_range = (_MIN_MAGNITUDE, 0.5)
    families = ("binomial",)
    gene_types = ("snp",)

    def modify_data(self, rng: np.random.Generator, data: Data) -> Data:
        mean_rates = self.magnitude * np.where(data.y == 1, 1, _CONTROL_MISSING_RATIO)
        sample_rates = rng.beta(1, 1 / mean_rates - 1)
        is_missing = np.zeros(data.X.shape, dtype=bool)
        is_missing[:, data.snps] = rng.random((len(data.X), len(data.snps))) < sample_rates[:, np.newaxis]
        return replace(data, X=np.where(is_missing, np.nan, data.X))


@dataclass(frozen=True)
class Scale(BundledArtifact):
    """An outcome whose logarithm follows the model, and has the standard deviation `magnitude`."""

    magnitude: float = 0.5
    families = ("gaussian",)

    def draw_outcomes(
        self, rng: np.random.Generator, outcome_model: OutcomeModel, panel: Panel, values: np.ndarray
    ) -> Outcomes:
        y, scale = outcome_model.draw(rng, values)
        return np.exp(self.magnitude * _standardize_values(y)), scale * self.magnitude / y.std()


def _standardize_values(values: np.ndarray) -> np.ndarray:
    """Return `values` with mean 0 and variance 1, or zeros if they are constant."""
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros(len(values))


def _require_terms(artifact: ArtifactModel, signal: Signal) -> None:
    """Raise InputError if `signal` has no term, because `artifact` is relative to the genetic values."""
    if not signal.truth.terms:
        raise InputError(f"The artifact {type(artifact).__name__} needs a true term. Set mains above 0.")


def _get_main_effects(artifact: ArtifactModel, signal: Signal) -> dict[int, float]:
    """Return the main effects of `signal` by column, of which `artifact` needs at least one."""
    main_effects = {term[0]: effect for term, effect in signal.truth.effects.items() if len(term) == 1}
    if not main_effects:
        raise InputError(
            f"The artifact {type(artifact).__name__} modifies main effects, but the truth has none. "
            "Use a truth with mains above 0."
        )
    return main_effects


def _get_hidden_values(panel: Panel) -> np.ndarray:
    if panel.hidden_values is None:
        raise InputError("The panel has no hidden_values. Draw it with the artifact's draw_genes method.")
    return panel.hidden_values


def _require_linked_snps(artifact: ArtifactModel, gene_model: GeneModel) -> LinkedSnps:
    """Return `gene_model` if it has the haplotypes that `artifact` needs."""
    if not isinstance(gene_model, LinkedSnps):
        raise InputError(
            f"The artifact {type(artifact).__name__} needs the gene model LinkedSnps, not "
            f"{type(gene_model).__name__}. Set genes=snp and ld."
        )
    return gene_model


def _add_effects(panel: Panel, signal: Signal, effects: dict[tuple[int, ...], float]) -> Signal:
    """Return `signal` with the `effects` of products of centered genes added to its values and its truth."""
    values = signal.values.astype(float)
    total_effects = dict(signal.truth.effects)
    for term, effect in effects.items():
        if effect:
            values += effect * math.prod(map(panel.center_column, term))
            total_effects[term] = total_effects.get(term, 0.0) + effect
    terms = [*signal.truth.terms, *total_effects]
    return Signal(values, replace(signal.truth, terms=terms, effects=total_effects))


def _add_background(artifact: BundledArtifact, signal: Signal, background: np.ndarray) -> Signal:
    """Return `signal` plus `background`, which has the share `artifact.magnitude` of their two variances."""
    _require_terms(artifact, signal)
    deviation = signal.values.std() * math.sqrt(artifact.magnitude / (1 - artifact.magnitude))
    return replace(signal, values=signal.values + deviation * _standardize_values(background))


def _draw_with_offset(
    artifact: ArtifactModel,
    rng: np.random.Generator,
    outcome_model: OutcomeModel,
    values: np.ndarray,
    offset: np.ndarray,
) -> Outcomes:
    """Draw from `outcome_model`, with the `offset` that `artifact` adds to the linear predictor."""
    if not isinstance(outcome_model, Continuous | Binary | Counts | Survival):
        raise InputError(
            f"The artifact {type(artifact).__name__} needs the outcome model Continuous, Binary, Counts or "
            f"Survival, not {type(outcome_model).__name__}."
        )
    return outcome_model.draw(rng, values, offset)
