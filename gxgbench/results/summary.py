"""Summaries of cells: means with Monte Carlo standard errors, accumulated in constant memory."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gxgbench.results.cell_counts import CellCounts
from gxgbench.results.scorer import METRIC_ERROR_PREFIX
from gxgbench.results.view import RESULTS_NAME, Results
from gxgbench.stats.standard_error import compute_standard_error
from gxgbench.storage.records import Cell, TaskRow
from gxgbench.utils.text import format_mean


@dataclass
class _RunningMoments:
    """The mean and variance of a stream of values, by Welford's algorithm."""

    count: int = 0
    mean: float = 0.0
    sum_of_squares: float = 0.0

    @property
    def variance(self) -> float:
        return self.sum_of_squares / (self.count - 1) if self.count > 1 else math.nan

    def add_value(self, value: float) -> None:
        self.count += 1
        deviation = value - self.mean
        self.mean += deviation / self.count
        self.sum_of_squares += deviation * (value - self.mean)


class CellSummary:
    """The task counts and mean scores of the `rows` of `cell`."""

    def __init__(self, cell: Cell, rows: Iterable[TaskRow]) -> None:
        self.cell = cell
        self.counts = CellCounts()
        self.score_moments: defaultdict[str, _RunningMoments] = defaultdict(_RunningMoments)
        self._metric_errors: dict[str, str] = {}
        for row in rows:
            self.counts.add_row(row)
            if row.status == "ok":
                self._add_scores(row)

    def format_score(self, metric_name: str) -> str:
        """Return `mean (standard error)`, followed by `[k]` if only k of the fits have the score."""
        if metric_name not in self.score_moments:
            return ""
        moments = self.score_moments[metric_name]
        split_overlap = json.loads(self.cell.design)["split_overlap"]
        text = format_mean(
            moments.mean, compute_standard_error(moments.variance, moments.count, split_overlap)
        )
        return f"{text} [{moments.count}]" if moments.count < self.counts.fit_count else text

    def iterate_warnings(self) -> Iterator[str]:
        """Yield a line for each kind of skipped or failed task, for non-convergence and for metric errors."""
        method = self.cell.method
        counts = self.counts
        for status, row in counts.first_rows.items():
            if status != "ok":
                yield f"{method}: {counts.status_counts[status]} {status}. {row.reason}"
            if row.repeat:
                yield f"  To repeat replicate {row.replicate}: {row.repeat}"
        if counts.unconverged_count:
            yield f"{method}: {counts.unconverged_count} of {counts.fit_count} fits did not converge."
        for name, reason in self._metric_errors.items():
            yield f"{method}: no {name}, {reason}"

    def _add_scores(self, row: TaskRow) -> None:
        for name, value in (json.loads(row.scores) | {"seconds": row.seconds}).items():
            self.score_moments[name].add_value(value)
        if METRIC_ERROR_PREFIX in row.undefined:
            reasons = json.loads(row.undefined).items()
            self._metric_errors |= {
                name: reason for name, reason in reasons if reason.startswith(METRIC_ERROR_PREFIX)
            }


@dataclass
class StudySummary:
    """The summary of each cell of a run, with the metrics and model sizes to show."""

    cell_summaries: list[CellSummary]
    headline_metrics: list[str]
    sizes: list[int]
    results_path: Path


def summarize_cells(results: Results) -> list[CellSummary]:
    return [CellSummary(cell, results.iterate_rows(cell)) for cell in results.cells]


def collect_warnings(summaries: Iterable[CellSummary]) -> list[str]:
    """Return the distinct warnings of `summaries`."""
    return list(dict.fromkeys(line for summary in summaries for line in summary.iterate_warnings()))


def summarize_study(results: Results) -> StudySummary:
    headline_metrics = [name for name, metadata in results.metrics.items() if metadata["headline"]]
    sizes = results.runs[-1]["sizes"] if results.runs else []
    return StudySummary(
        summarize_cells(results), headline_metrics, sizes, results.store.path.with_name(RESULTS_NAME)
    )
