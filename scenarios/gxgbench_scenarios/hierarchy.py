"""The scenario whose interactions satisfy strong or weak hierarchy, or violate it."""

from typing import Literal, Self

from pydantic import model_validator

from gxgbench_scenarios.artifact import SimulatedWithArtifact
from gxgbench_scenarios.composed import OutcomeParameters
from gxgbench_scenarios.constraints import Proportion, TermCount
from gxgbench_scenarios.parts import TruthModel
from gxgbench_scenarios.truths import Heredity, Signs

_PAIRS_PER_TRIPLE = 3


class HeredityParameters(OutcomeParameters):
    """The parameters of the truth that `Hierarchy` documents, for any gene model."""

    kind: Literal["strong", "weak", "anti", "pure"] = "strong"
    mains: TermCount = 5
    pairs: TermCount = 3
    triples: TermCount = 0
    signs: Signs = "positive"
    heritability: Proportion | None = 0.7

    @model_validator(mode="after")
    def _validate_term_counts(self) -> Self:
        if self.kind == "pure":
            self._require_default("mains", "kind=pure has no main effects")
        self.truth_model()  # The constructor rejects counts that are impossible for `kind`.
        return self

    def truth_model(self) -> TruthModel:
        """Return the model of main effects, pairs and triples under the hierarchy `kind`."""
        if self.kind == "pure":
            return Heredity("anti", 0, self.pairs, self.triples, self.signs)
        return Heredity(self.kind, self.mains, self.pairs, self.triples, self.signs)

    def _count_terms(self) -> int:
        return self.mains + self.pairs + (1 + _PAIRS_PER_TRIPLE) * self.triples


class Hierarchy(HeredityParameters, SimulatedWithArtifact):
    """Pairs and triples in which all, some or none of the genes have main effects.

    Parameters
    ----------
    kind : {"strong", "weak", "anti", "pure"}, default "strong"
        Both genes of a pair have main effects ("strong"), one has ("weak") or neither has ("anti").
        With "pure" there are no main effects.
    mains, pairs, triples : int, default 5, 3 and 0
        The numbers of main effects, pairs and triples.
    signs : {"positive", "mixed"}, default "positive"
        With "mixed", each effect is negative with probability 1/2.
    heritability : float or None, default 0.7
        The proportion of the variance that is genetic.
    n, n_test, p, genes, correlation, maf, ld, block_size, missing, genotyping_error, r2, hide
        The parameters of the samples and genes. See `composed.Simulated`.
    family, snr, noise_df, prevalence, censoring
        The parameters of the outcome. See `composed.OutcomeParameters`.
    artifact, magnitude, outlier_size, fst
        A flaw to add to the data. See `artifact.SimulatedWithArtifact`.
    """
