"""The section on the statuses of the tasks, the reasons for failures, and undefined scores."""

from collections import defaultdict

from gxgbench.rendering.document import Block, Code, Section, Table, TableEntry, TableRow, Text
from gxgbench.reporting.score_arrays import CellResults, StudyResults
from gxgbench.utils.text import format_list

MAX_EXPANDED_SCENARIOS = 12
"""A table with one row per scenario is collapsed if it has more rows than this."""

_MAX_REPEAT_COMMANDS = 5
_MAX_LISTED_SCENARIOS = 3
_MAX_REASON_LENGTH = 400


def build_tasks_section(study: StudyResults) -> Section:
    """Build the section that accounts for every task of `study`."""
    blocks: list[Block] = [_build_status_table(study)]
    if rows := _build_failure_rows(study):
        header = ["Method", "Status", "Scenarios", "First reason", "Tasks"]
        blocks.append(Table("failures", "Failed and skipped tasks", header, rows, text_column_count=4))
    command_by_method = {
        cell.method: row.repeat
        for cell in study.cells
        for row in cell.counts.first_rows.values()
        if row.repeat
    }
    if commands := list(command_by_method.values())[:_MAX_REPEAT_COMMANDS]:
        blocks += [Text("To repeat a failed task:"), Code("\n".join(commands))]
    if rows := _build_undefined_score_rows(study):
        header = ["Reason", "Scores", "Methods", "Scenarios"]
        blocks.append(
            Table(
                "empty-scores",
                "Undefined scores",
                header,
                rows,
                text_column_count=len(header),
                is_collapsed=True,
            )
        )
    return Section("Replicates and failures", blocks)


def _build_status_table(study: StudyResults) -> Table:
    """Build the table of the task counts of `study`, as scenarios by methods."""
    rows: list[TableRow] = [
        [name, *(_format_status_counts(scenario.cells.get(method)) for method in study.methods)]
        for name, scenario in study.scenarios.items()
    ]
    return Table(
        "replicates",
        "Successful replicates, with the other statuses in parentheses",
        ["Scenario", *study.methods],
        rows,
        is_collapsed=len(rows) > MAX_EXPANDED_SCENARIOS,
    )


def _format_status_counts(cell: CellResults | None) -> TableEntry:
    """Format the task counts of `cell`, as in `6 (1 error, 1 pending)`."""
    if cell is None:
        return TableEntry("")
    counts = {**cell.counts.status_counts, "pending": cell.pending_count}
    phrases = [f"{count} {status}" for status, count in counts.items() if count and status != "ok"]
    text = str(cell.counts.fit_count)
    if phrases:
        text += f" ({', '.join(phrases)})"
    return TableEntry(text, is_bold=cell.counts.failure_count > 0)


def _build_failure_rows(study: StudyResults) -> list[TableRow]:
    """Build a row for each method of `study` and each status other than "ok"."""
    cell_groups = defaultdict(list)
    for cell in study.cells:
        for status in sorted(cell.counts.first_rows.keys() - {"ok"}):
            cell_groups[cell.method, status].append(cell)
    return [
        [
            method,
            status,
            _format_scenarios(cells),
            cells[0].counts.first_rows[status].reason[:_MAX_REASON_LENGTH],
            str(sum(cell.counts.status_counts[status] for cell in cells)),
        ]
        for (method, status), cells in cell_groups.items()
    ]


def _build_undefined_score_rows(study: StudyResults) -> list[TableRow]:
    """Build a row for each distinct reason why a score of `study` is undefined."""
    metrics_by_reason = defaultdict(list)
    cells_by_reason = defaultdict(list)
    for cell in study.cells:
        for metric, reason in cell.undefined_reasons.items():
            metrics_by_reason[reason].append(metric)
            cells_by_reason[reason].append(cell)
    return [
        [
            reason[:_MAX_REASON_LENGTH],
            ", ".join(dict.fromkeys(metrics_by_reason[reason])),
            ", ".join(dict.fromkeys(cell.method for cell in cells)),
            _format_scenarios(cells),
        ]
        for reason, cells in cells_by_reason.items()
    ]


def _format_scenarios(cells: list[CellResults]) -> str:
    """List the distinct scenarios of `cells`."""
    return format_list(dict.fromkeys(cell.scenario for cell in cells), _MAX_LISTED_SCENARIOS)
