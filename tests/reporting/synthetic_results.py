"""Stores with given scores and no fits, for testing reports on studies of any shape."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gxgbench.discovery.registry import Registry
from gxgbench.results.scorer import Scorer
from gxgbench.storage.records import Cell, TaskResult, TaskRow
from gxgbench.storage.store import STORE_NAME, Store
from gxgbench.study.config import Study
from gxgbench.study.provenance import collect_provenance
from gxgbench.study.spec_parser import expand_specs

type Task = Mapping[str, Any] | str | None
"""The scores and other row fields of a successful task, the status of any other task, or None if pending."""

CONTROL_BY_METHOD = {"bound": "upper_bound", "null": "null_model"}
"""The synthetic controls. Their names differ from the bundled ones, which a report must not depend on."""


def write_synthetic_store(
    directory: Path,
    cells: Mapping[tuple[str, str], list[Task]],
    title: str = "",
    split_overlap: float = 0.0,
    plugins: Iterable[Path] = (),
) -> Path:
    """Write a store into `directory`. `cells` maps a scenario and a method to one task per replicate."""
    study = Study(title=title, plugins=list(plugins))
    registry = Registry(study.plugins)
    scorer = Scorer(registry)
    declared_cells = []
    results = []
    for (scenario, method), tasks in cells.items():
        design = json.dumps(_build_design(scenario, method, split_overlap))
        signature = json.dumps([scenario, method])
        declared_cells.append(
            Cell(scenario, method, scenario, method, scenario, signature, len(tasks), design)
        )
        results += [
            TaskResult(_build_row(signature, replicate, task, scorer.name))
            for replicate, task in enumerate(tasks)
            if task is not None
        ]
    directory.mkdir(parents=True, exist_ok=True)
    with Store(directory / STORE_NAME, create=True) as store:
        store.add_metric_set(scorer.name, scorer.description)
        store.add_run("run", collect_provenance(study, registry, "gxgbench run study.toml", 1))
        store.declare_cells(declared_cells)
        store.add_results(results)
    return directory


def _build_design(scenario: str, method: str, split_overlap: float) -> dict[str, Any]:
    return {
        "scenario_name": scenario.partition(":")[0],
        "scenario_params": expand_specs(scenario)[0].params,
        "method_name": method,
        "method_description": "",
        "method_params": {},
        "control": CONTROL_BY_METHOD.get(method),
        "seed": 0,
        "method_seed": 0,
        "fixed_data": False,
        "stored_size": 100,
        "split_overlap": split_overlap,
    }


def _build_row(signature: str, replicate: int, task: Mapping[str, Any] | str, metric_set: str) -> TaskRow:
    if isinstance(task, str):
        return TaskRow(signature, replicate, task, reason=f"Synthetic status: {task}.")
    fields = {name: value for name, value in task.items() if name in TaskRow._fields}
    scores = {name: float(value) for name, value in task.items() if name not in fields}
    row = TaskRow(signature, replicate, "ok", 1.0, metric_set=metric_set, converged=True, largest_size=100)
    return row._replace(scores=json.dumps(scores), **fields)
