"""Stored rows as arrays that are aligned by replicate, so that methods can be paired."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gxgbench.results.cell_counts import CellCounts
from gxgbench.results.view import Results
from gxgbench.storage.records import FAILURE_STATUSES, Cell, TaskRow

TIME_METRIC = "seconds"
"""The name under which a report treats the time of a task as a metric."""

_TIME_DESCRIPTION = {
    "direction": "lower",
    "description": "Seconds to fit and predict",
    "headline": True,
    "proportion": False,
    "criterion": None,
    "model_size": None,
}
_REAL_DATA_SCENARIO_NAME = "RealData"
"""The stored `scenario_name` of `fit` and `compare`. It is part of the store format."""

CURVE_COLUMNS = {"main effects": 0, "interactions": 1}
"""The column index of each kind of term in a stored true-positive curve."""


class CellResults:
    """The stored `rows` of `cell`, which is one method on one scenario."""

    def __init__(self, cell: Cell, rows: list[TaskRow]) -> None:
        self.scenario = cell.scenario
        self.method = cell.method
        self.data_signature = cell.data_signature
        self.design: dict[str, Any] = json.loads(cell.design)
        self.is_control = self.design["control"] is not None
        self.counts = CellCounts()
        for row in rows:
            self.counts.add_row(row)
        self.failed_replicates = [row.replicate for row in rows if row.status in FAILURE_STATUSES]
        self.pending_count = cell.replicates - sum(row.replicate < cell.replicates for row in rows)

        fit_rows = [row for row in rows if row.status == "ok"]
        self.tuning_counts = Counter(row.tuning for row in fit_rows if row.tuning)
        self.note_counts = Counter(row.notes for row in fit_rows if row.notes)
        self.undefined_reasons: dict[str, str] = {}
        """One reason for each metric that is undefined for at least one fit."""
        for reasons_json in dict.fromkeys(row.undefined for row in fit_rows):
            self.undefined_reasons |= json.loads(reasons_json)
        self.mean_curve = _compute_mean_curve(fit_rows)
        self.scores = pd.DataFrame(
            [json.loads(row.scores) | {TIME_METRIC: row.seconds} for row in fit_rows],
            index=[row.replicate for row in fit_rows],
            dtype=float,
        )


class ScenarioResults:
    """The `cells` of one scenario, with their scores in one array."""

    def __init__(self, cells: list[CellResults]) -> None:
        self.name = cells[0].scenario
        self.design = cells[0].design
        self.is_real_data = self.design["scenario_name"] == _REAL_DATA_SCENARIO_NAME
        self.split_overlap: float = self.design["split_overlap"]
        self.cells = {cell.method: cell for cell in cells}
        self.methods = list(self.cells)
        self.control_mask = np.array([cell.is_control for cell in cells])
        self.metric_names = list(dict.fromkeys(name for cell in cells for name in cell.scores))
        self.replicates: list[int] = sorted(
            {index for cell in cells for index in (*cell.scores.index, *cell.failed_replicates)}
        )
        self.failure_mask = np.array([np.isin(self.replicates, cell.failed_replicates) for cell in cells])
        """Whether each task failed, with shape (methods, replicates)."""
        scores_by_method = [
            cell.scores.reindex(self.replicates, columns=self.metric_names).to_numpy(float).T
            for cell in cells
        ]
        self.scores = np.stack(scores_by_method, axis=1)
        """The scores, with shape (metrics, methods, replicates) and NaN for missing values."""

    def get_scores(self, metric: str) -> np.ndarray:
        """Return the scores of `metric`, with shape (methods, replicates)."""
        return self.scores[self.metric_names.index(metric)]


@dataclass
class StudyResults:
    """The results of all scenarios of an output directory."""

    scenarios: dict[str, ScenarioResults]
    methods: list[str]
    """All methods in the order of the study, with the controls last."""
    controls: set[str]
    metrics: dict[str, dict[str, Any]]
    """The stored description of each metric that has at least one score."""

    @property
    def cells(self) -> list[CellResults]:
        """The cells of all scenarios."""
        return [cell for scenario in self.scenarios.values() for cell in scenario.cells.values()]

    @property
    def noncontrol_methods(self) -> list[str]:
        """The methods that are not controls."""
        return [method for method in self.methods if method not in self.controls]

    def get_direction_sign(self, metric: str) -> int:
        """Return 1 if higher scores of `metric` are better, and -1 if lower scores are."""
        return 1 if self.metrics[metric]["direction"] == "higher" else -1

    def get_min_scale(self, metric: str) -> float:
        """Return the `min_scale` of `subtract_scores` for `metric`: 1 for a proportion, and otherwise 0."""
        return float(self.metrics[metric]["proportion"])


def collect_results(results: Results) -> StudyResults:
    """Read all rows of `results` and group them by scenario and method."""
    cells = [CellResults(cell, list(results.iterate_rows(cell))) for cell in results.cells]
    controls = {cell.method for cell in cells if cell.is_control}
    methods = sorted(dict.fromkeys(cell.method for cell in cells), key=lambda method: method in controls)
    cells_by_scenario = defaultdict(list)
    for cell in cells:
        cells_by_scenario[cell.scenario].append(cell)
    scenarios = {
        name: ScenarioResults(sorted(scenario_cells, key=lambda cell: methods.index(cell.method)))
        for name, scenario_cells in cells_by_scenario.items()
    }
    scored_metrics = {name for scenario in scenarios.values() for name in scenario.metric_names}
    descriptions = results.metrics | {TIME_METRIC: _TIME_DESCRIPTION}
    metrics = {name: description for name, description in descriptions.items() if name in scored_metrics}
    return StudyResults(scenarios, methods, controls, metrics)


def _compute_mean_curve(fit_rows: list[TaskRow]) -> np.ndarray | None:
    """Average the true-positive curves of `fit_rows`, or return None if they have no curves.

    The result has one row for each model size from 1, and the columns `CURVE_COLUMNS`.
    """
    curves = np.frombuffer(b"".join(row.curve or b"" for row in fit_rows), np.uint8)
    if not curves.size:
        return None
    return curves.reshape(len(fit_rows), -1, len(CURVE_COLUMNS)).mean(axis=0)
