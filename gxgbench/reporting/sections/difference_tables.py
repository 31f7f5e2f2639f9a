"""The tables of paired differences between methods."""

import math

from gxgbench.rendering.document import Table, TableEntry, TableRow, make_file_name
from gxgbench.reporting.comparison import Comparison, DifferenceRow
from gxgbench.reporting.criteria import Criterion
from gxgbench.reporting.paired_tests import POWER
from gxgbench.reporting.sections.captions import append_real_data_labels
from gxgbench.utils.text import format_number

MAX_REPORTED_REPLICATES = 100_000
"""A larger required replicate count indicates only that the methods are practically equal."""

_MAX_DIFFERENCE_ROWS = 24
_MIN_REPORTED_P_VALUE = 0.001
_MIN_FIXED_POINT_WIDTH = 1e-6
_MAX_FIXED_POINT_WIDTH = 1e6
_TEXT_COLUMNS = ("Scenario", "Score", "Best method", "Other method")
_NUMERIC_COLUMNS = ("Pairs", "Difference", "95% interval", "p", "More replicates")


def build_difference_table(comparison: Comparison, criterion: Criterion) -> Table:
    """Build the table of the differences on `criterion` from each scenario's best method in `comparison`.

    If several scenarios would exceed `_MAX_DIFFERENCE_ROWS`, only the smallest difference of each is listed.
    """
    row_groups = list(comparison.get_differences_from_best(criterion).values())
    if len(row_groups) == 1 or sum(map(len, row_groups)) <= _MAX_DIFFERENCE_ROWS:
        subtrahend = "each other method"
    else:
        subtrahend = "the second best"
        row_groups = [group[:1] for group in row_groups]
    rows: list[TableRow] = []
    for first_row, *other_rows in row_groups:
        rows.append([first_row.scenario, first_row.metric, first_row.method, *_format_test(first_row)])
        rows.extend(["", "", "", *_format_test(row)] for row in other_rows)
    return Table(
        make_file_name("differences", criterion.name),
        f"{criterion.title}: the best method minus {subtrahend}",
        [*_TEXT_COLUMNS, *_NUMERIC_COLUMNS],
        rows,
        note="Intervals and p-values are corrected for all pairs of methods in the scenario (Bonferroni). "
        "Bold: a significant difference. More replicates: the number required to detect a difference of the "
        f"observed size with {POWER:.0%} power.",
        text_column_count=len(_TEXT_COLUMNS),
        is_collapsed=len(rows) > _MAX_DIFFERENCE_ROWS and criterion is not comparison.criteria[0],
    )


def build_head_to_head_table(comparison: Comparison, criterion: Criterion) -> Table:
    """Build the table that counts significant differences on `criterion` for each pair in `comparison`."""
    methods = list(comparison.ranking.table.method)
    pairs = comparison.get_criterion_differences(criterion)
    outcomes_by_pair = pairs.groupby(["method", "other_method"]).better_method.agg(list).to_dict()

    def format_pair(method: str, other_method: str) -> TableEntry:
        outcomes = outcomes_by_pair.get((method, other_method)) or outcomes_by_pair.get(
            (other_method, method)
        )
        if not outcomes:
            return TableEntry("")
        win_count = outcomes.count(method)
        loss_count = outcomes.count(other_method)
        return TableEntry(f"{win_count}:{loss_count}", is_bold=win_count > loss_count)

    note = (
        "The numbers of scenarios in which the row's method is significantly better and significantly worse "
        "than the column's."
    )
    return Table(
        make_file_name("head-to-head", criterion.name),
        f"{criterion.title}: significant differences by pair of methods",
        ["Method", *methods],
        [[method, *(format_pair(method, other_method) for other_method in methods)] for method in methods],
        note=append_real_data_labels(note, comparison.study, [criterion]),
        is_collapsed=criterion is not comparison.criteria[0],
    )


def format_difference(difference: float, ci_lower: float, ci_upper: float) -> tuple[str, str]:
    """Format `difference` and its interval from `ci_lower` to `ci_upper`.

    The number of decimals gives the half-width two significant digits. An undefined interval is empty.
    """
    if math.isnan(ci_lower):
        return format_number(difference), ""
    width = ci_upper - ci_lower
    if not _MIN_FIXED_POINT_WIDTH < width < _MAX_FIXED_POINT_WIDTH:
        return format_number(difference), f"{format_number(ci_lower)} to {format_number(ci_upper)}"
    decimals = max(0, 1 - math.floor(math.log10(width / 2)))
    return f"{difference:.{decimals}f}", f"{ci_lower:.{decimals}f} to {ci_upper:.{decimals}f}"


def _format_test(row: DifferenceRow) -> TableRow:
    """Format the other method of `row` and the `_NUMERIC_COLUMNS`."""
    difference, interval = format_difference(row.difference, row.ci_lower, row.ci_upper)
    return [
        row.other_method,
        str(row.n),
        TableEntry(difference, is_bold=bool(row.better_method)),
        interval,
        _format_p_value(row.p_adjusted),
        _format_additional_replicates(row.additional_replicates),
    ]


def _format_p_value(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return f"<{_MIN_REPORTED_P_VALUE}" if p_value < _MIN_REPORTED_P_VALUE else f"{p_value:.3f}"


def _format_additional_replicates(replicate_count: float) -> str:
    if math.isnan(replicate_count):
        return ""
    if replicate_count == 0:
        return "not needed"
    if math.isinf(replicate_count):
        return "unattainable"
    if replicate_count > MAX_REPORTED_REPLICATES:
        return f">{MAX_REPORTED_REPLICATES:,}"
    return f"{replicate_count:,.0f}"
