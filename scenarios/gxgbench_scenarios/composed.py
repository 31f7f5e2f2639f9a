"""The base classes of scenarios that are composed of a gene model, a truth model and an outcome model."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from gxgbench.base.outcomes import Family
from gxgbench.base.scenario import Data, Scenario, Truth
from gxgbench.exceptions import InputError
from gxgbench.utils.memory import require_memory
from gxgbench.utils.text import format_count
from gxgbench_scenarios.constraints import (
    Correlation,
    FrequencyOrRange,
    GeneCount,
    Proportion,
    Rate,
    SquaredCorrelation,
    TestSize,
    TrainingSize,
)
from gxgbench_scenarios.genes import Expression, Snps
from gxgbench_scenarios.linkage import LinkedSnps
from gxgbench_scenarios.memory import estimate_draw_memory
from gxgbench_scenarios.outcomes import Binary, Continuous, Counts, Survival
from gxgbench_scenarios.parts import ArtifactModel, GeneModel, OutcomeModel, Panel, TruthModel
from gxgbench_scenarios.transforms import (
    add_genotyping_errors,
    add_proxies,
    hide_causal_columns,
    shuffle_columns,
    split_samples,
)


class Cohort(NamedTuple):
    """The genes, the outcomes and the truth of all samples, before any transform."""

    panel: Panel
    y: np.ndarray
    truth: Truth


class ComposedScenario(Scenario):
    """A scenario composed of a gene model, a truth model and an outcome model.

    A subclass replaces a part by overriding `gene_model`, `truth_model`, `outcome_model` or
    `artifact_model`.

    Parameters
    ----------
    n : int, default 150
        The number of training samples.
    n_test : int, default 500
        The number of test samples.
    missing : float, default 0.0
        The probability that a genotype is replaced with a missing value.
    genotyping_error : float, default 0.0
        The probability that a genotype is replaced with one of the other two.
    r2 : float, optional
        The squared correlation with a causal gene from which another gene is its proxy.
    hide : {"causal", "proxies"}, optional
        Remove the causal genes, or the causal genes and their proxies, after the outcome is drawn.
    """

    n: TrainingSize = 150
    n_test: TestSize = 500
    missing: Rate = 0.0
    genotyping_error: Rate = 0.0
    r2: SquaredCorrelation | None = None
    hide: Literal["causal", "proxies"] | None = None

    @abstractmethod
    def gene_model(self) -> GeneModel:
        """Return the part that draws the genes."""

    @abstractmethod
    def truth_model(self) -> TruthModel:
        """Return the part that draws the true terms and computes the genetic values."""

    @abstractmethod
    def outcome_model(self) -> OutcomeModel:
        """Return the part that draws the outcomes."""

    def artifact_model(self) -> ArtifactModel:
        """Return the part that adds a flaw to the data. The default adds none."""
        return ArtifactModel()

    def draw(self, rng: np.random.Generator) -> Data:
        """Return one replicate, drawn with `rng`."""
        training_size, test_size = self._get_sample_sizes()
        panel, y, truth = self._draw_cohort(rng, training_size + test_size)
        data = Data(
            panel.X,
            y,
            truth=truth,
            family=self.outcome_model().family,
            names=panel.names,
            snps=panel.snps,
            chromosomes=panel.chromosomes,
            positions=panel.positions,
        )
        has_names = len(panel.names) > 0
        del panel  # Release its matrix before the transforms copy `data.X`.
        if self.r2 is not None:
            data = add_proxies(data, self.r2)
        if self.hide is not None:
            data = hide_causal_columns(data, keep_proxies=self.hide == "causal")
        data = self.artifact_model().modify_data(rng, data)
        if self.genotyping_error or self.missing:
            data = add_genotyping_errors(data, rng, self.genotyping_error, self.missing)
        return split_samples(shuffle_columns(data, rng, reset_names=not has_names), training_size)

    def check_inputs(self) -> None:
        """Raise InputError if a replicate exceeds the available memory, or if a trial draw fails."""
        training_size, test_size = self._get_sample_sizes()
        require_memory(
            self._estimate_memory(),
            f"Drawing n={training_size} and n_test={test_size} samples of "
            f"{format_count(self._count_genes(), 'gene')}",
            self._get_memory_advice(),
        )
        self.draw(np.random.default_rng(0))

    def _get_sample_sizes(self) -> tuple[int, int]:
        """Return the numbers of training samples and test samples."""
        return self.n, self.n_test

    def _count_genes(self) -> int:
        """Return the number of genes, or the lower bound 1 if the scenario has no parameter `p`."""
        return getattr(self, "p", 1)

    def _count_terms(self) -> int:
        """Return an upper bound on the number of true terms, or 0 if no parameter sets that number."""
        return 0

    def _estimate_memory(self) -> int:
        """Return the peak bytes that `draw` allocates."""
        return estimate_draw_memory(sum(self._get_sample_sizes()), self._count_genes(), self._count_terms())

    def _get_memory_advice(self) -> str:
        return "Reduce n, n_test or p."

    def _draw_cohort(self, rng: np.random.Generator, sample_count: int) -> Cohort:
        """Return a simple random sample of `sample_count` individuals from the population."""
        panel = self.artifact_model().draw_genes(rng, self.gene_model(), sample_count)
        return self._draw_outcomes(rng, panel)

    def _draw_outcomes(self, rng: np.random.Generator, panel: Panel) -> Cohort:
        """Draw the truth and the outcomes for `panel`, with the effects on the linear predictor's scale."""
        artifact_model = self.artifact_model()
        signal = artifact_model.modify_signal(rng, panel, self.truth_model().draw(rng, panel))
        y, scale = artifact_model.draw_outcomes(rng, self.outcome_model(), panel, signal.values)
        effects = {tuple(sorted(term)): scale * effect for term, effect in signal.truth.effects.items()}
        return Cohort(panel, y, replace(signal.truth, effects=effects))

    def _require_default(self, parameter: str, reason: str) -> None:
        """Raise InputError if `parameter`, which has no effect for the given `reason`, is not its default."""
        value = getattr(self, parameter)
        if value != type(self).model_fields[parameter].default:
            raise InputError(f"{parameter}={value} has no effect: {reason}.")


class OutcomeParameters(ComposedScenario):
    """A composed scenario with an outcome of any family.

    Parameters
    ----------
    family : {"gaussian", "binomial", "poisson", "cox"}, default "gaussian"
        The family of the outcome.
    heritability : float, optional
        The proportion of the variance that is genetic, `snr / (1 + snr)`.
    snr : float, optional
        The variance of the linear predictor divided by the noise variance.
    noise_df : float, optional
        The degrees of freedom of Student's t noise, for `family="gaussian"`. By default the noise is normal.
    prevalence : float, default 0.5
        The expected proportion of cases, for `family="binomial"`.
    censoring : float, default 0.2
        The expected proportion of censored samples, for `family="cox"`.
    n, n_test, missing, genotyping_error, r2, hide
        See `ComposedScenario`.
    """

    family: Family = "gaussian"
    heritability: Proportion | None = None
    snr: PositiveFloat | None = None
    noise_df: Annotated[float, Field(gt=2)] | None = None
    prevalence: Proportion = 0.5
    censoring: Rate = 0.2

    @model_validator(mode="after")
    def _validate_outcome_parameters(self) -> Self:
        if self.snr is not None:
            self._require_default("heritability", f"snr={self.snr} overrides it, so set only one of them")
        for parameter, family in ("noise_df", "gaussian"), ("prevalence", "binomial"), ("censoring", "cox"):
            if self.family != family:
                self._require_default(parameter, f"it applies only to family={family}")
        return self

    def outcome_model(self) -> OutcomeModel:
        """Return the outcome model of `family`."""
        snr = self.snr
        if snr is None and self.heritability is not None:
            snr = self.heritability / (1 - self.heritability)
        models_by_family: dict[Family, OutcomeModel] = {
            "gaussian": Continuous(snr, self.noise_df),
            "binomial": Binary(snr, self.prevalence),
            "poisson": Counts(snr),
            "cox": Survival(snr, self.censoring),
        }
        return models_by_family[self.family]


class Simulated(OutcomeParameters):
    """A composed scenario with simulated genes and an outcome of any family.

    A subclass implements `truth_model`.

    Parameters
    ----------
    p : int, default 500
        The number of genes.
    genes : {"expression", "snp"}, default "expression"
        Standard normal values, or the same values discretized to genotypes.
    correlation : {"ar", "band", "none"} or float, default "ar"
        The correlation structure of the normal values. See `genes.Expression`.
    maf : float or tuple of float, default 0.5
        The minor allele frequency, or the two bounds of a neutral spectrum, for `genes="snp"`.
    ld : float, optional
        Draw SNPs in LD blocks, with chromosomes and positions, and with this latent correlation between
        SNPs at the mean spacing. It replaces `correlation`. See `linkage.LinkedSnps`.
    block_size : int, default 10
        The number of SNPs in an LD block.
    family, heritability, snr, noise_df, prevalence, censoring
        See `OutcomeParameters`.
    n, n_test, missing, genotyping_error, r2, hide
        See `ComposedScenario`.
    """

    p: GeneCount = 500
    genes: Literal["expression", "snp"] = "expression"
    correlation: Correlation = "ar"
    maf: FrequencyOrRange = 0.5
    ld: Rate | None = None
    block_size: GeneCount = 10

    @model_validator(mode="after")
    def _validate_gene_parameters(self) -> Self:
        if self.genes != "snp":
            for parameter in "maf", "ld", "missing", "genotyping_error":
                self._require_default(parameter, "it applies only to genes=snp")
        if self.ld is None:
            self._require_default("block_size", "it applies only if ld is set")
        else:
            self._require_default("correlation", f"ld={self.ld} determines the correlation of the SNPs")
        return self

    def gene_model(self) -> GeneModel:
        """Return the model of expression values or SNPs, according to `genes` and `ld`."""
        if self.ld is not None:
            return LinkedSnps(self.p, self.maf, self.ld, self.block_size)
        expression = Expression(self.p, self.correlation)
        return Snps(expression, self.maf) if self.genes == "snp" else expression
