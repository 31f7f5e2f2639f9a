"""Selection of the cells of a study that the gate fits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.gate.baseline import CellKey
from gxgbench.study.config import Study
from gxgbench.study.plan import PlannedCell, plan_study
from gxgbench.study.spec_parser import expand_specs


class GatePlan(NamedTuple):
    """The `cells` to fit, and the `load_errors` of the baseline's methods that cannot be loaded."""

    cells: dict[CellKey, PlannedCell]
    load_errors: dict[str, str]


def plan_gate_cells(
    study: Study,
    registry: Registry,
    selected_labels: Collection[str] = (),
    baseline_labels: Collection[str] = (),
) -> GatePlan:
    """Plan the cells of `study` for the methods in `selected_labels`, or for all methods if it is empty.

    A method that `registry` cannot load raises InputError, unless it is in `baseline_labels`. Such a
    method used to work, so the check must fail instead of reporting invalid input.
    """
    method_filter = _MethodFilter(registry, selected_labels, baseline_labels)
    filtered_study = method_filter.filter_study(study)
    is_filtered_out = bool(study.scenarios) and not filtered_study.scenarios
    planned_cells = [] if is_filtered_out else plan_study(filtered_study, registry)
    cells = {CellKey(item.cell.scenario, item.cell.method): item for item in planned_cells}
    valid_labels = {*method_filter.study_labels, *baseline_labels, *(key.method for key in cells)}
    if unknown_labels := set(selected_labels) - valid_labels:
        raise UnknownNameError("method", min(unknown_labels), valid_labels)
    if selected_labels:
        cells = {key: cell for key, cell in cells.items() if key.method in selected_labels}
    return GatePlan(cells, method_filter.load_errors)


@dataclass
class _MethodFilter:
    """Removes method entries from a study before it is planned, since planning loads every method."""

    registry: Registry
    selected_labels: Collection[str]
    baseline_labels: Collection[str]
    study_labels: set[str] = field(default_factory=set)
    load_errors: dict[str, str] = field(default_factory=dict)

    def filter_study(self, study: Study) -> Study:
        """Return `study` without the rejected methods, and without the scenarios that had only those."""
        methods = list(filter(self._accept_entry, study.methods))
        scenarios = []
        for entry in study.scenarios:
            scenario_methods = entry.get("methods") if isinstance(entry, Mapping) else None
            if scenario_methods and isinstance(scenario_methods, list):
                if accepted_methods := list(filter(self._accept_entry, scenario_methods)):
                    scenarios.append({**entry, "methods": accepted_methods})
            elif methods or scenario_methods or not study.methods:
                scenarios.append(entry)
        return study.model_copy(update={"methods": methods, "scenarios": scenarios})

    def _accept_entry(self, entry: Any) -> bool:
        """Return whether to plan the method `entry`. Record its labels and any load error."""
        name = entry.get("name") if isinstance(entry, Mapping) else entry
        if not isinstance(name, str):
            return True  # A class or an instance is already loaded, and gets its label during planning.
        specs = expand_specs(entry)
        labels = {spec.label for spec in specs}
        self.study_labels.update(labels)
        if self.selected_labels and labels.isdisjoint(self.selected_labels):
            return False
        try:
            self.registry.load_target("method", specs[0].name)
        except InputError as error:
            if not labels.issubset(self.baseline_labels):
                raise
            self.load_errors.update(dict.fromkeys(labels, str(error)))
        return labels.isdisjoint(self.load_errors)
