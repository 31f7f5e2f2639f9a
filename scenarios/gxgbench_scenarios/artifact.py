"""The scenario whose data have one ordinary flaw, and the parameters that add such a flaw to any truth."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gxgbench.exceptions import InputError
from gxgbench_scenarios import artifact_models
from gxgbench_scenarios.composed import Simulated
from gxgbench_scenarios.constraints import (
    Correlation,
    FrequencyOrRange,
    GeneCount,
    Proportion,
    TermCount,
    TrainingSize,
)
from gxgbench_scenarios.linkage import LinkedSnps
from gxgbench_scenarios.parts import ArtifactModel, TruthModel
from gxgbench_scenarios.truths import Heredity, Signs

ArtifactKind = Literal[
    "heteroscedastic",
    "outliers",
    "curvature",
    "dominance",
    "rare",
    "untyped",
    "structure",
    "relatives",
    "polygenic",
    "overdispersion",
    "missingness",
    "scale",
]
_MODELS_BY_KIND: dict[str, type[artifact_models.BundledArtifact]] = {
    "heteroscedastic": artifact_models.Heteroscedastic,
    "outliers": artifact_models.Outliers,
    "curvature": artifact_models.Curvature,
    "dominance": artifact_models.Dominance,
    "rare": artifact_models.Rare,
    "untyped": artifact_models.Untyped,
    "structure": artifact_models.Structure,
    "relatives": artifact_models.Relatives,
    "polygenic": artifact_models.Polygenic,
    "overdispersion": artifact_models.Overdispersion,
    "missingness": artifact_models.Missingness,
    "scale": artifact_models.Scale,
}
_KINDS_BY_PARAMETER = {"outlier_size": "outliers", "fst": "structure"}
_MIN_RARE_FREQUENCY = 0.005
_MAX_RARE_FREQUENCY = 0.05


class _ArtifactParameters(Simulated):
    """The parameters of a bundled artifact, whose kind is in the field that `_kind_parameter` names."""

    _kind_parameter: ClassVar[str]

    magnitude: float | None = None
    outlier_size: Annotated[float, Field(ge=0, le=1000)] = artifact_models.Outliers.outlier_size
    fst: Annotated[float, Field(ge=0.001, le=0.5)] = artifact_models.Structure.fst

    @model_validator(mode="before")
    @classmethod
    def _add_kind_defaults(cls, parameters: Any) -> Any:
        """Return `parameters` with the values that the kind needs, unless they are given.

        A study omits each parameter of a scenario instance that equals its field's default. A default may
        therefore be replaced here only if `_validate_artifact` rejects it for this kind.
        """
        if not isinstance(parameters, Mapping):
            return parameters
        kind = parameters.get(cls._kind_parameter, cls.model_fields[cls._kind_parameter].default)
        if not isinstance(kind, str) or kind not in _MODELS_BY_KIND:
            return parameters
        model = _MODELS_BY_KIND[kind]
        defaults: dict[str, Any] = {"family": model.families[0], "genes": model.gene_types[0]}
        if parameters.get("genes", defaults["genes"]) == defaults["genes"] == "snp":
            defaults["ld"] = LinkedSnps.ld
            if kind == "rare":
                defaults |= {"ld": 0.0, "maf": (_MIN_RARE_FREQUENCY, _MAX_RARE_FREQUENCY)}
        return defaults | dict(parameters)

    @model_validator(mode="after")
    def _validate_artifact(self) -> Self:
        kind = getattr(self, self._kind_parameter)
        for parameter, required_kind in _KINDS_BY_PARAMETER.items():
            if kind != required_kind:
                self._require_default(parameter, f"it applies only to {self._kind_parameter}={required_kind}")
        if kind is None:
            self._require_default("magnitude", f"it applies only if {self._kind_parameter} is set")
            return self
        setting = f"{self._kind_parameter}={kind}"
        model = _MODELS_BY_KIND[kind]
        for parameter, valid_values in ("family", model.families), ("genes", model.gene_types):
            if (value := getattr(self, parameter)) not in valid_values:
                raise InputError(f"{setting} needs {parameter}={' or '.join(valid_values)}, not {value}.")
        if model.gene_types == ("snp",) and self.ld is None:
            raise InputError(f"{setting} needs a number for ld. For independent SNPs, set ld=0.")
        if kind == "rare":
            self._require_default("noise_df", f"{setting} replaces the noise")
            if np.max(self.maf) > _MAX_RARE_FREQUENCY:
                raise InputError(f"{setting} needs maf of at most {_MAX_RARE_FREQUENCY}, not {self.maf}.")
        self.artifact_model()  # The constructor rejects a magnitude outside the range of the kind.
        return self

    def artifact_model(self) -> ArtifactModel:
        """Return the bundled artifact model that the parameters select."""
        kind = getattr(self, self._kind_parameter)
        if kind is None:
            return super().artifact_model()
        options = {name: getattr(self, name) for name, owner in _KINDS_BY_PARAMETER.items() if owner == kind}
        if self.magnitude is not None:
            options["magnitude"] = self.magnitude
        return _MODELS_BY_KIND[kind](**options)


class SimulatedWithArtifact(_ArtifactParameters):
    """A `composed.Simulated` scenario to which a parameter adds any of the flaws of `Artifact`.

    A subclass implements `truth_model`.

    Parameters
    ----------
    artifact : str, optional
        A `kind` of `Artifact`. It also sets the defaults of `family`, `genes` and `ld` that the kind needs.
    magnitude, outlier_size, fst
        The size of the flaw. See `Artifact`.
    """

    _kind_parameter = "artifact"

    artifact: ArtifactKind | None = None


class Artifact(_ArtifactParameters):
    """Main effects and one ordinary flaw of real data, such as outliers or population structure.

    Parameters
    ----------
    kind : str, default "heteroscedastic"
        The flaw: "heteroscedastic", "outliers", "curvature", "dominance", "rare", "untyped", "structure",
        "relatives", "polygenic", "overdispersion", "missingness" or "scale". It also sets the defaults of
        `family`, `genes` and `ld`, and for "rare" that of `maf`.
    magnitude : float, optional
        The size of the flaw. Its unit and its default depend on `kind`. See `artifact_models`.
    outlier_size : float, default 4.0
        The shift of the outlying sample in standard deviations, for `kind="outliers"`.
    fst : float, default 0.1
        The fixation index of the populations, for `kind="structure"`.
    mains, pairs : int, default 5 and 0
        The numbers of main effects, and of true pairs among their genes.
    signs : {"positive", "mixed"}, default "positive"
        With "mixed", each effect is negative with probability 1/2.
    heritability : float or None, default 0.3
        The proportion of the variance that is genetic, before any non-genetic variance is added.
    n, p : int, default 500 and 100
        The numbers of training samples and genes.
    correlation : {"ar", "band", "none"} or float, default 0.5
        The correlation of adjacent genes, unless `ld` is set.
    maf : float or tuple of float, default (0.05, 0.5)
        The minor allele frequency, or the bounds of its spectrum.
    n_test, genes, ld, block_size, missing, genotyping_error, r2, hide
        The other parameters of the samples and genes. See `composed.Simulated`.
    family, snr, noise_df, prevalence, censoring
        The parameters of the outcome. See `composed.OutcomeParameters`.
    """

    _kind_parameter = "kind"

    kind: ArtifactKind = "heteroscedastic"
    mains: TermCount = 5
    pairs: TermCount = 0
    signs: Signs = "positive"
    heritability: Proportion | None = 0.3
    n: TrainingSize = 500
    p: GeneCount = 100
    correlation: Correlation = 0.5
    maf: FrequencyOrRange = LinkedSnps.maf

    @model_validator(mode="after")
    def _validate_term_counts(self) -> Self:
        self.truth_model()  # The constructor rejects more pairs than `mains` allows.
        return self

    def truth_model(self) -> TruthModel:
        """Return the model of `mains` main effects and `pairs` pairs under strong hierarchy."""
        return Heredity("strong", self.mains, self.pairs, signs=self.signs)

    def _count_terms(self) -> int:
        return self.mains + self.pairs
