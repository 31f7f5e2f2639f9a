"""The tables of the mean scores."""

import itertools
import math
from collections.abc import Iterator, Sequence

from gxgbench.metrics.interactions import POWER_METRIC_BY_FDR_PERCENT
from gxgbench.rendering.document import Table, TableEntry, TableRow, make_file_name
from gxgbench.reporting.comparison import Comparison, SummaryRow
from gxgbench.reporting.score_arrays import CellResults, ScenarioResults, StudyResults
from gxgbench.utils.text import format_mean

_MAX_METRICS_PER_TABLE = 6
_SHORT_FIT_MARK = "†"
_UNCONVERGED_MARK = "‡"


def build_score_tables(comparison: Comparison) -> Iterator[Table]:
    """Yield a table of scenarios by methods for each metric of `comparison`.

    For a single scenario, yield tables of methods by metrics instead. Power at a fixed FDR has a separate
    section.
    """
    headline_metrics = comparison.headline_metrics
    excluded_metrics = {*headline_metrics, *POWER_METRIC_BY_FDR_PERCENT.values()}
    other_metrics = [metric for metric in comparison.study.metrics if metric not in excluded_metrics]
    if len(comparison.study.scenarios) > 1:
        for metric in dict.fromkeys(comparison.criterion_metrics + headline_metrics + other_metrics):
            yield _build_metric_table(comparison, metric)
        return
    names = (f"scores-{number}" for number in itertools.count(1))
    for metrics in _split_metrics(headline_metrics):
        yield _build_scenario_table(comparison, next(names), metrics, is_headline=True)
    for metrics in _split_metrics(other_metrics):
        yield _build_scenario_table(comparison, next(names), metrics, is_headline=False)


def _split_metrics(metrics: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Split `metrics` into the fewest batches of at most `_MAX_METRICS_PER_TABLE`, of similar length."""
    if metrics:
        table_count = math.ceil(len(metrics) / _MAX_METRICS_PER_TABLE)
        yield from itertools.batched(metrics, math.ceil(len(metrics) / table_count), strict=False)


def _build_metric_table(comparison: Comparison, metric: str) -> Table:
    """Build the table of scenarios by methods for one `metric` of `comparison`."""
    study = comparison.study
    scenarios = [scenario for scenario in study.scenarios.values() if metric in scenario.metric_names]
    methods = [method for method in study.methods if any(method in scenario.cells for scenario in scenarios)]
    formatter = ScoreFormatter(comparison)
    rows: list[TableRow] = [
        [scenario.name, *formatter.format_scenario_row(scenario, methods, metric)] for scenario in scenarios
    ]
    return Table(
        make_file_name(metric),
        _describe_metric(study, metric),
        ["Scenario", "n", *methods],
        rows,
        note=formatter.format_note(),
        is_collapsed=metric not in comparison.criterion_metrics,
    )


def _build_scenario_table(
    comparison: Comparison, name: str, metrics: Sequence[str], is_headline: bool
) -> Table:
    """Build the table `name` of methods by `metrics` for the only scenario of `comparison`."""
    [scenario] = comparison.study.scenarios.values()
    formatter = ScoreFormatter(comparison)
    rows = formatter.format_method_rows(scenario, metrics)
    descriptions = [f"{_describe_metric(comparison.study, metric)}." for metric in metrics]
    return Table(
        name,
        f"{'Scores' if is_headline else 'Additional scores'} on {scenario.name}",
        ["Method", "n", *metrics],
        rows,
        note=" ".join([formatter.format_note(), *descriptions]),
        is_collapsed=not is_headline,
    )


def _describe_metric(study: StudyResults, metric: str) -> str:
    """Return the name, description and direction of `metric` in `study`."""
    description = study.metrics[metric]["description"]
    title = f"{metric}: {description}" if description else metric
    return f"{title} ({study.metrics[metric]['direction']} is better)"


def _describe_missing_score(cell: CellResults) -> str:
    """Return the reason why `cell` has no score, in one word."""
    if cell.counts.fit_count:
        return "n/a"
    if cell.counts.failure_count:
        return "failed"
    return "skipped" if cell.counts.status_counts else "pending"


class ScoreFormatter:
    """A formatter of the entries of one table, which records the marks that the note must explain."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._summary_rows: list[SummaryRow] = []
        self._has_unequal_counts = False

    def format_method_rows(self, scenario: ScenarioResults, metrics: Sequence[str]) -> list[TableRow]:
        """Format a row for each method of `scenario`: its name, its fit count and its means of `metrics`."""
        rows: list[TableRow] = []
        for method, cell in scenario.cells.items():
            n = cell.counts.fit_count
            rows.append([method, str(n), *(self._format_entry(cell, metric, n) for metric in metrics)])
        return rows

    def format_scenario_row(self, scenario: ScenarioResults, methods: Sequence[str], metric: str) -> TableRow:
        """Format the replicate count of `scenario`, and the mean of `metric` for each of `methods`."""
        summary_rows = (
            self._comparison.summary_rows.get((scenario.name, method, metric)) for method in methods
        )
        n = max(row.n for row in summary_rows if row)
        return [str(n), *(self._format_entry(scenario.cells.get(method), metric, n) for method in methods)]

    def _format_entry(self, cell: CellResults | None, metric: str, row_replicate_count: int) -> TableEntry:
        """Format the mean of `metric` in `cell`, with its count if that is not `row_replicate_count`."""
        if cell is None:
            return TableEntry("")
        row = self._comparison.summary_rows.get((cell.scenario, cell.method, metric))
        if row is None:
            return TableEntry(_describe_missing_score(cell), is_muted=True)
        self._summary_rows.append(row)
        text = format_mean(row.mean, row.se)
        if row.short_fit_count:
            text += _SHORT_FIT_MARK
        if row.unconverged_count:
            text += _UNCONVERGED_MARK
        if row.n != row_replicate_count:
            text += f" [{row.n}]"
            self._has_unequal_counts = True
        return TableEntry(text, is_bold=row.is_best, is_muted=row.is_control)

    def format_note(self) -> str:
        """Explain the notation of the entries formatted so far."""
        rows = self._summary_rows
        sentences = ["Mean (Monte Carlo standard error) over n replicates."]
        if any(row.is_best for row in rows):
            sentences.append("Bold: the best mean, and those not significantly worse; controls are excluded.")
        if self._has_unequal_counts:
            sentences.append("[k]: over k replicates.")
        metrics = self._comparison.study.metrics
        if sizes := sorted({metrics[row.metric]["model_size"] for row in rows if row.short_fit_count}):
            sentences.append(
                f"{_SHORT_FIT_MARK} Some fits have fewer than {' or '.join(map(str, sizes))} terms, and are "
                "scored at their largest model."
            )
        if any(row.unconverged_count for row in rows):
            sentences.append(f"{_UNCONVERGED_MARK} Some fits did not converge.")
        return " ".join(sentences)
