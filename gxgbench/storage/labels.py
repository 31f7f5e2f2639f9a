"""The labels of a store's cells. Other data or seeds never take over a label that is in use."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from gxgbench.storage.records import Cell

_MAX_PARAMS_IN_LABEL = 2
_CODE_LABEL_LENGTH = 6
_CODE_SUFFIX = re.compile(rf" \(code [0-9a-f]{{{_CODE_LABEL_LENGTH}}}\)$")


def combine_cells(stored_cells: Sequence[Cell], new_cells: Sequence[Cell]) -> tuple[list[Cell], list[Cell]]:
    """Return the `stored_cells` that remain current, and the `new_cells` under their final labels.

    A new cell supersedes a stored one with the same data, method seed, and method label or identity. Data
    that are stored under another label take the new one. A remaining cell whose method has other code than
    the new cells of that method is marked in its label.
    """
    new_cells = _label_scenarios(stored_cells, new_cells)
    new_cells = _label_methods(stored_cells, new_cells)
    superseded_keys = {key for cell in new_cells for key in _get_method_keys(cell)}
    new_cells_by_data = {cell.data_signature: cell for cell in new_cells}
    remaining_cells = [
        _copy_scenario_label(new_cells_by_data.get(cell.data_signature, cell), cell)
        for cell in stored_cells
        if superseded_keys.isdisjoint(_get_method_keys(cell))
    ]
    return _mark_other_code(remaining_cells, new_cells), new_cells


def _label_scenarios(stored_cells: Sequence[Cell], new_cells: Sequence[Cell]) -> list[Cell]:
    cells_by_label = {cell.scenario: cell for cell in stored_cells}
    labels = {(cell.data_signature, cell.requested_scenario): cell.scenario for cell in stored_cells}
    labeled_cells = []
    for cell in new_cells:
        key = (cell.data_signature, cell.requested_scenario)
        if key not in labels:
            labels[key] = next(
                label
                for label in _generate_scenario_labels(cell, cells_by_label.get(cell.scenario, cell))
                if cells_by_label.setdefault(label, cell).data_signature == cell.data_signature
            )
        labeled_cells.append(cell._replace(scenario=labels[key]))
    return labeled_cells


def _generate_scenario_labels(cell: Cell, label_owner: Cell) -> Iterator[str]:
    """Yield the label of `cell`, then variants that state how it differs from `label_owner`."""
    yield cell.scenario
    differences = _describe_differences(json.loads(cell.design), json.loads(label_owner.design))
    if differences:
        yield f"{cell.scenario} ({', '.join(differences)})"
    for version in itertools.count(2):
        yield f"{cell.scenario} ({', '.join([*differences, f'version {version}'])})"


def _describe_differences(design: dict[str, Any], other_design: dict[str, Any]) -> list[str]:
    differences = []
    if design["seed"] != other_design["seed"]:
        differences.append(f"seed {design['seed']}")
    if design["fixed_data"] != other_design["fixed_data"]:
        differences.append("fixed data" if design["fixed_data"] else "varying data")
    changed_params = [
        f"{name}={value}"
        for name, value in design["scenario_params"].items()
        if isinstance(value, int | float) and value != other_design["scenario_params"].get(name, value)
    ]
    return differences + changed_params[:_MAX_PARAMS_IN_LABEL]


def _label_methods(stored_cells: Sequence[Cell], new_cells: Sequence[Cell]) -> list[Cell]:
    seeds_by_label: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    labels = {}
    for cell in stored_cells:
        seed = json.loads(cell.design)["method_seed"]
        label = _CODE_SUFFIX.sub("", cell.method)
        seeds_by_label[cell.data_signature, label].add(seed)
        labels[cell.data_signature, cell.requested_method, seed] = label
    labeled_cells = []
    for cell in new_cells:
        seed = json.loads(cell.design)["method_seed"]
        has_other_seed = seeds_by_label[cell.data_signature, cell.method] - {seed}
        label = f"{cell.method} (method seed {seed})" if has_other_seed else cell.method
        labeled_cells.append(
            cell._replace(method=labels.get((cell.data_signature, cell.requested_method, seed), label))
        )
    return labeled_cells


def _mark_other_code(remaining_cells: Sequence[Cell], new_cells: Sequence[Cell]) -> list[Cell]:
    """Return `remaining_cells`, labeled so that no report pools two versions of a method's code."""
    current_sources = {cell.method: json.loads(cell.design).get("method_source") for cell in new_cells}
    marked_cells = []
    for cell in remaining_cells:
        label = _CODE_SUFFIX.sub("", cell.method)
        source = json.loads(cell.design).get("method_source")  # format version 1 does not record it
        if source and current_sources.get(label):
            suffix = "" if source == current_sources[label] else f" (code {source[:_CODE_LABEL_LENGTH]})"
            cell = cell._replace(method=f"{label}{suffix}")
        marked_cells.append(cell)
    return marked_cells


def _get_method_keys(cell: Cell) -> Collection[tuple[Any, ...]]:
    seed = json.loads(cell.design)["method_seed"]
    return (cell.data_signature, _CODE_SUFFIX.sub("", cell.method)), (
        cell.data_signature,
        cell.method_identity,
        seed,
    )


def _copy_scenario_label(source: Cell, cell: Cell) -> Cell:
    if source.scenario == cell.scenario:
        return cell
    design = json.loads(cell.design) | {"scenario_label": source.requested_scenario}
    return cell._replace(scenario=source.scenario, design=json.dumps(design))
