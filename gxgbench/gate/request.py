"""The arguments of a check or an update, and the defaults that a baseline supplies for them."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from gxgbench.base.metric import DEFAULT_SIZES
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.execution.options import ExecutionOptions
from gxgbench.gate.baseline import Baseline, CellKey
from gxgbench.study.config import Study, load_study
from gxgbench.study.plan import PlannedCell
from gxgbench.utils.option_names import format_option


@dataclasses.dataclass(frozen=True)
class GateRequest:
    """The parsed arguments of `gxgbench.check`."""

    study: Study
    options: ExecutionOptions
    baseline_path: Path
    tolerances: Mapping[str, str]
    selected_labels: Sequence[str]
    """The labels of the methods to check or update. An empty sequence selects all."""
    seed: int | None
    """The keyword `seed`. Unlike `study.seed`, it distinguishes an explicit 0 from the default."""
    replicate_count: int | None
    """The keyword `replicates`."""

    def apply_baseline_defaults(self, baseline: Baseline) -> Study:
        """Return the study with its default seeds and model sizes replaced by those of `baseline`."""
        study = self.study
        seed = study.seed if study.seed or self.seed is not None else baseline.seed
        method_seed = baseline.method_seed if study.method_seed is None else study.method_seed
        extra_sizes = () if study.sizes == DEFAULT_SIZES else study.sizes
        sizes = list(dict.fromkeys([*baseline.sizes, *extra_sizes]))
        return load_study(study, seed=seed, method_seed=method_seed, sizes=sizes)

    def apply_baseline_replicates(
        self, cells: Mapping[CellKey, PlannedCell], baseline: Baseline
    ) -> dict[CellKey, PlannedCell]:
        """Return `cells` with the replicate counts that they have in `baseline`."""
        updated_cells = dict(cells)
        for key, record in baseline.iterate_cells():
            if key not in cells:
                continue
            if self.replicate_count not in (None, record.replicate_count):
                raise InputError(
                    f"The baseline has {record.replicate_count} replicates of '{key.scenario}'. Omit "
                    f"{format_option('replicates', self.replicate_count)}, or rewrite the whole baseline "
                    f"with {format_option('update', True)}."
                )
            cell = cells[key].cell._replace(replicates=record.replicate_count)
            updated_cells[key] = dataclasses.replace(cells[key], cell=cell)
        return updated_cells

    def merge_tolerances(self, baseline: Baseline | None, registry: Registry) -> dict[str, str]:
        """Return the tolerances of `baseline`, overridden by the requested ones.

        Each requested tolerance must name a metric of `registry` or of `baseline`.
        """
        metrics = {*registry.entries["metric"], *(baseline.directions if baseline else ())}
        if unknown_metrics := self.tolerances.keys() - metrics:
            raise UnknownNameError("metric", min(unknown_metrics), metrics)
        return {**(baseline.tolerances if baseline else {}), **self.tolerances}
