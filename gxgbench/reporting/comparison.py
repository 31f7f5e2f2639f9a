"""The statistics of a report, computed once for all its tables, figures and text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from gxgbench.exceptions import UnknownNameError
from gxgbench.rendering.plot_style import assign_line_styles
from gxgbench.reporting.criteria import Criterion, select_criteria
from gxgbench.reporting.paired_tests import (
    add_reversed_pairs,
    compute_mean_scores,
    compute_paired_differences,
)
from gxgbench.reporting.ranking import rank_methods
from gxgbench.reporting.score_arrays import CellResults, collect_results
from gxgbench.results.view import Results
from gxgbench.stats.rounding import subtract_scores

type SummaryRow = Any
"""A named tuple with the columns of `Comparison.summary`."""

type DifferenceRow = Any
"""A named tuple with the columns of `Comparison.differences`."""

_SUMMARY_COLUMNS = [
    *("scenario", "method", "metric", "mean", "se", "n", "is_best", "is_control", "failure_count"),
    *("skipped_count", "pending_count", "unconverged_count", "short_fit_count", "tuning"),
]


class Comparison:
    """The comparison of the methods in `results`, on `requested_metrics` or else on the declared criteria."""

    def __init__(self, results: Results, requested_metrics: Sequence[str] = ()) -> None:
        self.study = collect_results(results)
        self.runs = results.runs
        for metric in requested_metrics:
            if metric not in self.study.metrics:
                raise UnknownNameError("score", metric, self.study.metrics)
        self.has_requested_metrics = bool(requested_metrics)
        self.line_styles = assign_line_styles(self.study.methods, self.study.controls)
        self.criteria = select_criteria(self.study, requested_metrics, min(self.runs[-1]["sizes"]))
        self.criterion_metrics = list(
            dict.fromkeys(metric for criterion in self.criteria for metric in criterion.metric_names)
        )
        self.headline_metrics = list(requested_metrics) or [
            metric
            for metric, description in self.study.metrics.items()
            if description["headline"] or metric in self.criterion_metrics
        ]
        self.differences = compute_paired_differences(self.study)
        self.ranking = rank_methods(self.study, self.criteria)
        mean_scores = compute_mean_scores(self.study)
        self._differences_from_best = self._find_differences_from_best(mean_scores)
        self.summary = self._build_summary(mean_scores)
        self.summary_rows: dict[tuple[str, str, str], SummaryRow] = {
            (row.scenario, row.method, row.metric): row for row in self.summary.itertuples(index=False)
        }
        """The rows of `summary` by scenario, method and metric."""

    def get_differences_from_best(self, criterion: Criterion) -> dict[str, list[DifferenceRow]]:
        """Return, by scenario, the differences on `criterion` between the best method and each other method.

        The best method has the best mean. Controls are excluded, and the smallest advantage comes first.
        """
        return {
            scenario: rows
            for scenario, metric in criterion.metric_by_scenario.items()
            if (rows := self._differences_from_best.get((scenario, metric)))
        }

    def get_criterion_differences(self, criterion: Criterion) -> pd.DataFrame:
        """Return the rows of `differences` whose metric measures `criterion` in their scenario."""
        criterion_metrics = self.differences.scenario.map(criterion.metric_by_scenario)
        return self.differences[self.differences.metric == criterion_metrics]

    def _find_differences_from_best(
        self, mean_scores: pd.DataFrame
    ) -> dict[tuple[str, str], list[DifferenceRow]]:
        """Group the differences from the best method in `mean_scores` by scenario and metric.

        There is a key for each scenario and metric with scores of two or more methods, excluding controls.
        Among means that are equal up to rounding, the first method of the study is the best.
        """
        candidates = mean_scores[~mean_scores.method.isin(self.study.controls)]
        signed_means = candidates["mean"] * candidates.metric.map(self.study.get_direction_sign)
        groups = signed_means.astype(float).groupby([candidates.scenario, candidates.metric])
        min_scales = candidates.metric.map(self.study.get_min_scale)
        deficits = subtract_scores(
            *(values.to_numpy(float) for values in (groups.transform("max"), signed_means, min_scales))
        )
        best_methods = candidates.loc[
            (deficits == 0) & (groups.transform("size") > 1), ["scenario", "metric", "method"]
        ].drop_duplicates(["scenario", "metric"])
        rows_by_key: dict[tuple[str, str], list[DifferenceRow]] = {
            key: [] for key in zip(best_methods.scenario, best_methods.metric, strict=True)
        }
        differences = add_reversed_pairs(self.differences).merge(best_methods)
        differences["advantage"] = differences.difference * differences.metric.map(
            self.study.get_direction_sign
        )
        for row in differences.sort_values("advantage", kind="stable").itertuples(index=False):
            if row.other_method not in self.study.controls:
                rows_by_key[row.scenario, row.metric].append(row)
        return rows_by_key

    def _is_best(self, scenario: str, method: str, metric: str) -> bool:
        """Return whether `method` is not significantly worse than the best on `metric` in `scenario`."""
        rows = self._differences_from_best.get((scenario, metric))
        if rows is None or method in self.study.controls:
            return False
        return not any(row.other_method == method and row.better_method == row.method for row in rows)

    def _build_summary(self, mean_scores: pd.DataFrame) -> pd.DataFrame:
        """Extend `mean_scores` with `is_best` and the task counts of each cell."""
        rows = []
        for row in mean_scores.itertuples(index=False):
            cell = self.study.scenarios[row.scenario].cells[row.method]
            model_size = self.study.metrics[row.metric]["model_size"]
            is_best = self._is_best(row.scenario, row.method, row.metric)
            rows.append((*row, is_best, *_summarize_tasks(cell, model_size)))
        # A cell without any fit also gets a row, so that its failures appear in the table.
        for cell in self.study.cells:
            if not cell.counts.fit_count:
                rows.append((cell.scenario, cell.method, None, None, None, 0, False, *_summarize_tasks(cell)))
        return pd.DataFrame(rows, columns=_SUMMARY_COLUMNS).astype({"mean": float, "se": float})


def _summarize_tasks(cell: CellResults, model_size: int | None = None) -> tuple[Any, ...]:
    """Return the summary values of `cell` from `is_control` onward, for a metric with `model_size`."""
    return (
        cell.is_control,
        cell.counts.failure_count,
        cell.counts.status_counts["skipped"],
        cell.pending_count,
        cell.counts.unconverged_count,
        cell.counts.count_short_fits(model_size) if model_size else 0,
        max(cell.tuning_counts, key=cell.tuning_counts.__getitem__, default=""),
    )
