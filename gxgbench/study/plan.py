"""Planning of a study's cells. Names and parameters are validated here, before any task runs."""

import functools
import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gxgbench.base.method import Method
from gxgbench.base.outcomes import FAMILIES
from gxgbench.base.scenario import Data, Scenario
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.storage.records import Cell
from gxgbench.study.config import Study, load_study
from gxgbench.study.entries import ResolvedEntry, resolve_entry, restore_none_strings
from gxgbench.study.seeds import SeedRole, derive_seed
from gxgbench.study.spec_parser import MAX_CELLS, Spec, format_value
from gxgbench.utils.hashing import compute_code_digest, compute_digest, format_identity, get_field_defaults
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import get_first_line
from gxgbench.utils.validation import validate_model

STORED_SIZE = 100
"""Rankings and paths are stored up to this many terms, or up to the largest size that the study scores."""
_PER_SCENARIO_KEYS = ("methods", "replicates", "fixed_data")
_MAX_PARAM_TEXT_LENGTH = 200

type _DigestFunction = Callable[..., str]


@dataclass(frozen=True)
class PlannedScenario:
    spec: Spec
    scenario: Scenario
    identity: str
    code_digest: str
    """The digest of the scenario's code and of the versions of its libraries."""
    is_registered: bool

    def derive_seed(self, study_seed: int, replicate: int, role: SeedRole) -> int:
        return derive_seed(study_seed, self.scenario.seed_name or self.identity, replicate, role)

    def draw_data(self, study_seed: int, replicate: int) -> Data:
        data = self.scenario.draw(np.random.default_rng(self.derive_seed(study_seed, replicate, "data")))
        if not isinstance(data, Data):
            raise InputError(f"draw() must return a gxgbench.Data, not a {type(data).__name__}.")
        return data


@dataclass(frozen=True)
class PlannedMethod:
    spec: Spec
    estimator: type[Method]
    identity: str
    code_digest: str
    """The digest of the method's code and of the versions of its libraries."""
    source_digest: str
    """The digest of the code alone."""
    is_registered: bool


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    scenario: PlannedScenario
    method: PlannedMethod
    seed: int
    method_seed: int
    fixed_data: bool
    stored_size: int


def plan_study(study: Study, registry: Registry) -> list[PlannedCell]:
    """Return a cell for each scenario and method of `study`."""
    if not study.scenarios:
        raise InputError(f"There is no scenario to run. Name a study, or give {format_option('scenarios')}.")
    get_code_digest = functools.cache(compute_code_digest)
    cells: dict[tuple[str, str], PlannedCell] = {}
    data_signatures: dict[str, str] = {}
    for entry, settings, method_entries in _resolve_study(study, registry):
        methods = [method for item in method_entries for method in _plan_method_grid(item, get_code_digest)]
        for scenario in _plan_scenario_grid(entry, study.folder, get_code_digest):
            for method in methods:
                planned_cell = _plan_cell(scenario, method, settings)
                cell = planned_cell.cell
                if cells.setdefault((cell.scenario, cell.method), planned_cell).cell != cell:
                    raise InputError(
                        f"'{cell.method}' on '{cell.scenario}' is in the study twice, with other settings."
                    )
                if data_signatures.setdefault(cell.scenario, cell.data_signature) != cell.data_signature:
                    raise InputError(
                        f"Two different scenarios are labeled '{cell.scenario}'. Give each its own label."
                    )
    return list(cells.values())


def plan_scenarios(entry: Any, registry: Registry) -> Iterator[PlannedScenario]:
    """Yield a scenario for each point of the grid of `entry`."""
    return _plan_scenario_grid(resolve_entry(entry, "scenario", registry), Path(), compute_code_digest)


def plan_methods(entries: list[Any], registry: Registry) -> list[PlannedMethod]:
    """Return a method for each point of the grid of each of the `entries`."""
    resolved_entries = [resolve_entry(entry, "method", registry) for entry in entries]
    return [method for entry in resolved_entries for method in _plan_method_grid(entry, compute_code_digest)]


def replace_method_seed(planned_cell: PlannedCell, method_seed: int) -> PlannedCell:
    design = json.loads(planned_cell.cell.design) | {"method_seed": method_seed}
    cell = planned_cell.cell._replace(design=json.dumps(design))
    return replace(
        planned_cell, cell=replace_data_signature(cell, cell.data_signature), method_seed=method_seed
    )


def replace_data_signature(cell: Cell, data_signature: str) -> Cell:
    """Return `cell` on the data with `data_signature`, and with the signature that follows from that."""
    signature = compute_digest(data_signature, *cell.get_method_request())
    return cell._replace(data_signature=data_signature, signature=signature)


def _resolve_study(
    study: Study, registry: Registry
) -> list[tuple[ResolvedEntry, Study, list[ResolvedEntry]]]:
    """Return each scenario entry of `study` with its settings and method entries, within `MAX_CELLS`."""
    shared_methods = [resolve_entry(method, "method", registry) for method in study.methods]
    resolved_entries = []
    cell_count = 0
    for entry in study.scenarios:
        settings = study
        methods = shared_methods
        if isinstance(entry, Mapping) and (
            overrides := {key: entry[key] for key in _PER_SCENARIO_KEYS if key in entry}
        ):
            settings = load_study(study.model_copy(update={"scenarios": []}), **overrides)
            methods = [resolve_entry(method, "method", registry) for method in settings.methods]
            entry = {key: value for key, value in entry.items() if key not in overrides}
        if not methods:
            raise InputError(
                f"There is no method to run. Give {format_option('methods')}; `gxgbench list` names them."
            )
        scenarios = resolve_entry(entry, "scenario", registry)
        cell_count += len(scenarios.specs) * sum(len(method.specs) for method in methods)
        if cell_count > MAX_CELLS:
            raise InputError(
                f"The study has at least {cell_count:,} cells (scenarios times methods), above the limit of "
                f"{MAX_CELLS:,}. Split it into several studies."
            )
        resolved_entries.append((scenarios, settings, methods))
    return resolved_entries


def _plan_scenario_grid(
    entry: ResolvedEntry, base_directory: Path, get_code_digest: _DigestFunction
) -> Iterator[PlannedScenario]:
    definition = entry.definition
    if inspect.isabstract(definition):
        raise InputError(f"The scenario '{entry.specs[0].name}' has no draw method.")
    defaults = {name: field.default for name, field in definition.model_fields.items()}
    for spec in entry.specs:
        spec = restore_none_strings(spec, defaults)
        scenario = validate_model(definition, spec.params, f"The scenario '{spec.name}'", "parameter")
        paths = {name: base_directory / value for name, value in scenario if isinstance(value, Path)}
        scenario = scenario.model_copy(update={name: path.absolute() for name, path in paths.items()})
        spec = Spec(spec.name, {**spec.params, **paths}, spec.label)
        identity = format_identity(spec.name, dict(scenario), get_field_defaults(scenario))
        scenario.check_inputs()
        yield PlannedScenario(spec, scenario, identity, get_code_digest(definition), entry.is_registered)


def _plan_method_grid(entry: ResolvedEntry, get_code_digest: _DigestFunction) -> Iterator[PlannedMethod]:
    estimator = entry.definition
    name = entry.specs[0].name
    _check_estimator_class(name, estimator)
    defaults = estimator.get_parameter_defaults()
    required_names = {key for key, default in defaults.items() if default is inspect.Parameter.empty}
    for spec in entry.specs:
        spec = restore_none_strings(spec, defaults)
        if unknown_names := sorted(spec.params.keys() - defaults.keys()):
            raise InputError(
                f"The method '{name}': {UnknownNameError('parameter', unknown_names[0], defaults)}"
            )
        if missing_names := sorted(required_names - spec.params.keys()):
            raise InputError(f"The method '{name}' needs a value or a default for '{missing_names[0]}'.")
        estimator(**spec.params).check_params()
        identity = format_identity(name, spec.params, defaults)
        digests = get_code_digest(estimator), get_code_digest(estimator, include_versions=False)
        yield PlannedMethod(spec, estimator, identity, *digests, entry.is_registered)


def _check_estimator_class(name: str, estimator: type[Method]) -> None:
    if not hasattr(estimator, "fit"):
        raise InputError(f"The method '{name}' has no fit method.")
    if isinstance(estimator.families, str):
        raise InputError(f"The method '{name}': families must be a tuple, such as ('{estimator.families}',).")
    if unknown_families := sorted(set(estimator.families) - set(FAMILIES)):
        raise InputError(f"The method '{name}': {UnknownNameError('family', unknown_families[0], FAMILIES)}")


def _plan_cell(scenario: PlannedScenario, method: PlannedMethod, study: Study) -> PlannedCell:
    stored_size = max(STORED_SIZE, *study.sizes)
    estimator = method.estimator
    design = {
        "scenario_name": scenario.spec.name,
        "scenario_label": scenario.spec.label,
        "scenario_params": _describe_params(dict(scenario.scenario) | dict(scenario.spec.params)),
        "scenario_code": scenario.code_digest,
        "method_name": method.spec.name,
        "method_label": method.spec.label,
        "method_description": get_first_line(estimator.__doc__),
        "method_params": _describe_params(method.spec.params),
        "method_code": method.code_digest,
        "method_source": method.source_digest,
        "uses_truth": estimator.uses_truth,
        "control": estimator.control or ("upper_bound" if estimator.uses_truth else None),
        "seed": study.seed,
        "method_seed": study.effective_method_seed,
        "fixed_data": study.fixed_data,
        "split_overlap": scenario.scenario.split_overlap,
        "stored_size": stored_size,
    }
    cell = Cell(
        scenario=scenario.spec.label,
        method=method.spec.label,
        scenario_identity=scenario.identity,
        method_identity=method.identity,
        data_signature="",
        signature="",
        replicates=study.replicates,
        design=json.dumps(design),
    )
    cell = replace_data_signature(cell, compute_digest(*cell.get_data_request(), scenario.code_digest))
    return PlannedCell(
        cell, scenario, method, study.seed, study.effective_method_seed, study.fixed_data, stored_size
    )


def _describe_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return `params` as JSON scalars."""
    return {
        name: value
        if isinstance(value, str | int | float | None)
        else format_value(value)[:_MAX_PARAM_TEXT_LENGTH]
        for name, value in params.items()
    }
