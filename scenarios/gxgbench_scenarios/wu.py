"""The simulations of Wu, Huang and Ma (2018), Statistics in Medicine 37:598, section 3."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from gxgbench.exceptions import InputError
from gxgbench_scenarios.artifact import SimulatedWithArtifact
from gxgbench_scenarios.constraints import TermCount
from gxgbench_scenarios.parts import TruthModel
from gxgbench_scenarios.truths import PairedMains, Pattern

_TRUTH_MODELS_BY_CASE = {
    1: PairedMains(mains=15, pairs=10, pattern="complete"),
    2: PairedMains(mains=10, pairs=15, pattern="hubs"),
}
_BYTES_PER_CANDIDATE_PAIR = 24  # The random pattern holds two gene indices and a permutation index.


class Wu(SimulatedWithArtifact):
    """Wu, Huang and Ma (2018): main effects, and pairs among them, under strong hierarchy.

    Parameters
    ----------
    case : {1, 2}, default 1
        Case I has 15 main effects and 10 pairs in the pattern "complete". Case II has 10 main effects and
        15 pairs in the pattern "hubs".
    pattern : {"complete", "hubs", "bipartite", "ring", "random"}, optional
        The graph of the pairs, by default that of `case`. See `truths.PairedMains`.
    mains, pairs : int, optional
        The numbers of main effects and pairs, by default those of `case`.
    squares : int, default 0
        The number of genes with main effects whose squares are also terms.
    n, n_test, p, genes, correlation, maf, ld, block_size, missing, genotyping_error, r2, hide
        The parameters of the samples and genes. See `composed.Simulated`.
    family, heritability, snr, noise_df, prevalence, censoring
        The parameters of the outcome. See `composed.OutcomeParameters`.
    artifact, magnitude, outlier_size, fst
        A flaw to add to the data. See `artifact.SimulatedWithArtifact`.
    """

    case: Annotated[int, Field(ge=1, le=2)] = 1
    pattern: Pattern | None = None
    mains: TermCount | None = None
    pairs: TermCount | None = None
    squares: TermCount = 0

    @model_validator(mode="after")
    def _validate_term_counts(self) -> Self:
        main_effect_count = self._build_paired_mains().mains
        if main_effect_count > self.p:
            raise InputError(f"mains={main_effect_count} exceeds p={self.p}. Increase p or reduce mains.")
        return self

    def truth_model(self) -> TruthModel:
        """Return the model of `case`, modified by `mains`, `pairs`, `pattern` and `squares`."""
        return self._build_paired_mains()

    def _build_paired_mains(self) -> PairedMains:
        defaults = _TRUTH_MODELS_BY_CASE[self.case]
        return PairedMains(
            mains=defaults.mains if self.mains is None else self.mains,
            pairs=defaults.pairs if self.pairs is None else self.pairs,
            pattern=self.pattern or defaults.pattern,
            squares=self.squares,
        )

    def _count_terms(self) -> int:
        model = self._build_paired_mains()
        return model.mains + model.pairs + model.squares

    def _estimate_memory(self) -> int:
        byte_count = super()._estimate_memory()
        if self.pattern == "random":
            byte_count += _BYTES_PER_CANDIDATE_PAIR * math.comb(self._build_paired_mains().mains, 2)
        return byte_count

    def _get_memory_advice(self) -> str:
        return "Reduce n, n_test, p or mains." if self.pattern == "random" else super()._get_memory_advice()
