"""The tables of mean scores that `run`, `merge` and `compare` print."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gxgbench.cli.terminal import format_heading, format_tables_within_width, print_text
from gxgbench.results.summary import CellSummary, StudySummary, collect_warnings

_LEGEND = "Mean (Monte Carlo standard error) over the n replicates that succeeded; [k]: defined in only k."


def print_summary(summary: StudySummary) -> None:
    summaries_by_scenario = defaultdict(list)
    for cell_summary in summary.cell_summaries:
        summaries_by_scenario[cell_summary.cell.scenario].append(cell_summary)
    paragraphs = []
    for scenario, cell_summaries in summaries_by_scenario.items():
        paragraphs.append(format_heading(scenario))
        paragraphs += _format_score_tables(cell_summaries, summary.headline_metrics)
        notes = [
            *collect_warnings(cell_summaries),
            *_describe_tuning_rules(cell_summaries),
            *_describe_short_fits(cell_summaries, summary.sizes),
        ]
        if notes:
            paragraphs.append("\n".join(notes))
    print_text("\n\n".join([*paragraphs, _LEGEND]))
    print_text(f"Every row is in {summary.results_path}.")


def get_exit_status(summaries: Sequence[CellSummary]) -> int:
    """Return 1 if a task of `summaries` failed, and otherwise 0."""
    return int(any(summary.counts.failure_count for summary in summaries))


def _format_score_tables(summaries: Sequence[CellSummary], headline_metrics: Sequence[str]) -> list[str]:
    metric_names = [
        name
        for name in (*headline_metrics, "seconds")
        if any(name in summary.score_moments for summary in summaries)
    ]
    rows = [
        [summary.cell.method, summary.counts.fit_count, *map(summary.format_score, metric_names)]
        for summary in summaries
    ]
    return format_tables_within_width(["method", "n", *metric_names], rows, label_column_count=2)


def _describe_tuning_rules(summaries: Sequence[CellSummary]) -> Iterator[str]:
    methods_by_rule = defaultdict(list)
    for summary in summaries:
        if (row := summary.counts.first_rows.get("ok")) and row.tuning:
            methods_by_rule[row.tuning].append(summary.cell.method)
    for rule, methods in methods_by_rule.items():
        yield f"Chosen by {rule}: {', '.join(methods)}."


def _describe_short_fits(summaries: Sequence[CellSummary], sizes: Sequence[int]) -> Iterator[str]:
    """Yield, for a scenario with a truth, the methods whose largest models are smaller than each size."""
    first_rows = [summary.counts.first_rows.get("ok") for summary in summaries]
    if not any(row and row.curve for row in first_rows):
        return
    for size in sizes:
        counts = {summary.cell.method: summary.counts.count_short_fits(size) for summary in summaries}
        if methods := [f"{method} ({count})" for method, count in counts.items() if count]:
            yield f"Fits below {size} terms are scored at their largest model: {', '.join(methods)}."
