"""Studies of a disease risk or a trait mean that is a table over the genotypes of two or three SNPs."""

import math
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gxgbench.exceptions import InputError
from gxgbench_scenarios.composed import Cohort, ComposedScenario
from gxgbench_scenarios.constraints import AlleleFrequency, Dimension, Proportion, TrainingSize
from gxgbench_scenarios.genes import Expression, Snps
from gxgbench_scenarios.outcomes import Continuous, Disease
from gxgbench_scenarios.parts import GeneModel, OutcomeModel, TruthModel
from gxgbench_scenarios.tables import PenetranceModel, PenetranceTable, QuantitativeTable
from gxgbench_scenarios.truths import Heterogeneous

_BYTES_PER_INDIVIDUAL = 60  # This is the measured peak for the population and one group, rounded up.
_MAX_GROUP_COUNT = 100
_OVERSAMPLING_FACTOR = 1.2
_POPULATION_MULTIPLIERS = (1, 2, 4, 8)  # Each is tried in turn until there are enough cases and controls.


class Penetrance(ComposedScenario):
    """A two- or three-locus disease or quantitative trait: additive, threshold, XOR and others.

    Parameters
    ----------
    n : int, default 1000
        The number of training samples.
    p : int, default 100
        The number of SNPs, which are independent.
    model : {"pure", "additive", "multiplicative", "threshold", "xor"}, default "pure"
        The form of the penetrance table. See `tables.PenetranceTable`.
    loci : {2, 3}, default 2
        The number of causal SNPs.
    maf : float, default 0.3
        The minor allele frequency of every SNP.
    prevalence : float, default 0.1
        The proportion of cases in the population.
    heritability : float, default 0.02
        The variance of the penetrance divided by `prevalence * (1 - prevalence)`. For a quantitative trait,
        the proportion of its variance that is genetic.
    cases : float, default 0.5
        The exact proportion of cases in the training samples and in the test samples.
    family : {"binomial", "gaussian"}, default "binomial"
        A case-control study, or a quantitative trait in a random sample. See `tables.QuantitativeTable`.
    heterogeneity : int, default 1
        The number of hidden groups of samples, each with its own `loci` causal SNPs. `heritability` holds
        within each group.
    n_test, missing, genotyping_error, r2, hide
        See `composed.ComposedScenario`.
    """

    n: TrainingSize = 1000
    p: Annotated[Dimension, Field(ge=2)] = 100
    model: PenetranceModel = "pure"
    loci: Annotated[int, Field(ge=2, le=3)] = 2
    maf: AlleleFrequency = 0.3
    prevalence: Annotated[float, Field(ge=0.001, le=0.999)] = 0.1
    heritability: Proportion = 0.02
    cases: Proportion = 0.5
    family: Literal["binomial", "gaussian"] = "binomial"
    heterogeneity: Annotated[int, Field(ge=1, le=_MAX_GROUP_COUNT)] = 1

    @model_validator(mode="after")
    def _validate_design(self) -> Self:
        if self.p < self.loci:
            raise InputError(f"loci={self.loci} exceeds p={self.p}. Increase p.")
        if self.p < self._count_causal_snps():
            raise InputError(
                f"heterogeneity={self.heterogeneity} with loci={self.loci} needs {self._count_causal_snps()} "
                f"SNPs, which exceeds p={self.p}. Increase p."
            )
        if self.family != "binomial":
            for parameter in "prevalence", "cases":
                self._require_default(parameter, "it applies only to family=binomial")
        if not 0 < round(self.cases * self.n) < self.n:
            raise InputError(
                f"cases={self.cases} gives no cases or no controls among n={self.n} samples. Increase n."
            )
        self.truth_model()  # The constructor rejects a heritability that the model cannot attain.
        return self

    def gene_model(self) -> GeneModel:
        """Return the model of `p` independent SNPs."""
        return Snps(Expression(self.p, "none"), self.maf)

    def truth_model(self) -> TruthModel:
        """Return the table of `family`, or a mixture of `heterogeneity` such tables."""
        table: TruthModel
        if self.family == "binomial":
            table = PenetranceTable(self.model, self.loci, self.maf, self.prevalence, self.heritability)
        else:
            table = QuantitativeTable(self.model, self.loci, self.maf)
        return table if self.heterogeneity == 1 else Heterogeneous(table, self.heterogeneity)

    def outcome_model(self) -> OutcomeModel:
        """Return the model that draws disease status from the penetrance, or that adds normal noise."""
        if self.family == "binomial":
            return Disease()
        return Continuous(snr=self.heritability / (1 - self.heritability))

    def _count_causal_snps(self) -> int:
        return self.loci * self.heterogeneity

    def _estimate_memory(self) -> int:
        if self.family != "binomial":
            return super()._estimate_memory()
        sample_count = self.n + self.n_test
        case_count = round(self.cases * sample_count)
        population_size = self._compute_population_size(case_count, sample_count - case_count)
        return super()._estimate_memory() + _BYTES_PER_INDIVIDUAL * self.heterogeneity * population_size

    def _get_memory_advice(self) -> str:
        if self.family != "binomial":
            return super()._get_memory_advice()
        return f"Reduce n, n_test or p, or set cases={self.cases} closer to prevalence={self.prevalence}."

    def _compute_population_size(self, case_count: int, control_count: int) -> int:
        """Return a population size that is likely to supply `case_count` and `control_count` samples."""
        expected_size = max(case_count / self.prevalence, control_count / (1 - self.prevalence))
        return math.ceil(_OVERSAMPLING_FACTOR * expected_size)

    def _draw_population(self, rng: np.random.Generator, case_count: int, control_count: int) -> Cohort:
        """Draw the causal loci and outcomes of at least `case_count` cases and `control_count` controls."""
        population_size = self._compute_population_size(case_count, control_count)
        locus_model = Snps(Expression(self._count_causal_snps(), "none"), self.maf)
        for multiplier in _POPULATION_MULTIPLIERS:
            population = self._draw_outcomes(rng, locus_model.draw(rng, multiplier * population_size))
            if np.sum(population.y == 1) >= case_count and np.sum(population.y == 0) >= control_count:
                return population
        raise InputError(
            f"The proportion of cases in the population is {population.y.mean():.3g}, which is too far from "
            f"prevalence={self.prevalence} to sample {case_count} cases and {control_count} controls."
        )

    def _draw_cohort(self, rng: np.random.Generator, sample_count: int) -> Cohort:
        """Sample cases and controls from a population, whose causal loci become the first columns."""
        if self.outcome_model().family != "binomial":
            return super()._draw_cohort(rng, sample_count)
        is_case = np.concatenate(
            [rng.permutation(size) < round(self.cases * size) for size in (self.n, sample_count - self.n)]
        )
        case_count = int(is_case.sum())
        control_count = sample_count - case_count
        population = self._draw_population(rng, case_count, control_count)
        sample_indices = np.empty(sample_count, dtype=int)
        sample_indices[is_case] = np.flatnonzero(population.y == 1)[:case_count]
        sample_indices[~is_case] = np.flatnonzero(population.y == 0)[:control_count]
        panel = self.gene_model().draw(rng, sample_count)
        X = panel.X.astype(float)
        X[:, : self._count_causal_snps()] = population.panel.X[sample_indices]
        snps = sorted({*panel.snps, *range(self._count_causal_snps())})
        return Cohort(replace(panel, X=X, snps=snps), population.y[sample_indices], population.truth)
