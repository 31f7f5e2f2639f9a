"""Scenarios without interactions, in which every interaction that a method selects is a false positive."""

from typing import Self

from pydantic import model_validator

from gxgbench_scenarios.composed import Simulated
from gxgbench_scenarios.constraints import Proportion, TermCount
from gxgbench_scenarios.parts import TruthModel
from gxgbench_scenarios.truths import Heredity, Products, Signs


class Noise(Simulated):
    """An outcome that is independent of all genes.

    Parameters
    ----------
    n, n_test, p, genes, correlation, maf, ld, block_size, missing, genotyping_error, r2, hide
        The parameters of the samples and genes. See `composed.Simulated`.
    family, noise_df, prevalence, censoring
        The parameters of the outcome. See `composed.OutcomeParameters`.
    heritability, snr : None
        Any other value is rejected, because there are no effects to scale.
    """

    @model_validator(mode="after")
    def _reject_effect_scale(self) -> Self:
        for parameter in "heritability", "snr":
            self._require_default(parameter, "it applies only to scenarios with effects")
        return self

    def truth_model(self) -> TruthModel:
        """Return the model without terms."""
        return Products()


class Additive(Simulated):
    """Main effects only.

    Parameters
    ----------
    mains : int, default 5
        The number of main effects.
    signs : {"positive", "mixed"}, default "positive"
        With "mixed", each effect is negative with probability 1/2.
    heritability : float or None, default 0.5
        The proportion of the variance that is genetic.
    n, n_test, p, genes, correlation, maf, ld, block_size, missing, genotyping_error, r2, hide
        The parameters of the samples and genes. See `composed.Simulated`.
    family, snr, noise_df, prevalence, censoring
        The parameters of the outcome. See `composed.OutcomeParameters`.
    """

    mains: TermCount = 5
    signs: Signs = "positive"
    heritability: Proportion | None = 0.5

    def truth_model(self) -> TruthModel:
        """Return the model of `mains` main effects."""
        return Heredity("strong", self.mains, signs=self.signs)

    def _count_terms(self) -> int:
        return self.mains
