"""The text that all outputs of a check share. Each function takes the table that `check` returns."""

import math
from typing import Any, NamedTuple

import pandas as pd

from gxgbench.gate.thresholds import RELATIVE_ROUNDING_ERROR
from gxgbench.gate.verdicts import VerdictKind
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count, format_list

DETECTABLE_LOSS_LEGEND = (
    "Each entry is the smallest mean loss that the comparison detects in 95% of checks. "
    "The loss in this run, if any, follows in parentheses. A negative loss is a gain."
)
_NOUNS_BY_KIND: dict[str, str] = {
    VerdictKind.MISSING_METHOD: "missing method",
    VerdictKind.MISSING_SCORE: "missing score",
    VerdictKind.DATA_CHANGED: "changed scenario",
}


class DetectableLossTable(NamedTuple):
    """The detectable losses of one scenario, with a row for each metric and a column for each method."""

    scenario: str
    header: list[str]
    rows: list[list[str]]


def format_conclusion(table: pd.DataFrame) -> str:
    """Return the overall result of the check or update that produced `table`."""
    comparisons = format_count((table["n"] > 0).sum(), "comparison")
    if table.attrs.get("updated"):
        return f"The baseline was written, with {comparisons} from this run."
    failures = table[~table["passed"]]
    if failures.empty:
        return f"Passed: no regression in {comparisons}."
    description = format_list(
        format_count(count, _NOUNS_BY_KIND.get(kind, kind))
        for kind, count in failures["verdict"].value_counts().items()
    )
    if methods := [method for method in failures["method"].unique() if method]:
        description += f" in {format_list(methods)}"
    return f"Failed: {description}. If that is intended, run again with {format_option('update', True)}."


def format_messages(table: pd.DataFrame, *, passed: bool) -> list[str]:
    """Return a message for each row of `table` that has this value of `passed`, except the `ok` rows."""
    rows = table[(table["passed"] == passed) & (table["verdict"] != VerdictKind.OK)]
    return [format_message(row) for row in rows.itertuples()]


def format_message(row: Any) -> str:
    """Return the verdict in `row` on one line. The kind of a failure is in uppercase."""
    subject = f"{row.method} on {row.scenario}" if row.method else row.scenario
    if row.score:
        subject += f", {row.score}"
    kind = row.verdict if row.passed else row.verdict.upper()
    return " ".join(f"{kind}: {subject}. {row.detail}".splitlines())


def build_detectable_loss_tables(table: pd.DataFrame) -> list[DetectableLossTable]:
    """Build one table for each scenario of `table` in which a score was compared."""
    loss_tables = []
    for scenario, comparisons in table[table["n"] > 0].groupby("scenario", sort=False):
        entries = {(row.score, row.method): _format_entry(row) for row in comparisons.itertuples()}
        methods = list(comparisons["method"].unique())
        rows = [
            [metric, *(entries.get((metric, method), "") for method in methods)]
            for metric in comparisons["score"].unique()
        ]
        loss_tables.append(DetectableLossTable(scenario, ["metric", *methods], rows))
    return loss_tables


def _format_entry(row: Any) -> str:
    """Return the detectable loss of `row`, followed by its observed loss if that exceeds rounding."""
    if math.isclose(row.baseline, row.current, rel_tol=RELATIVE_ROUNDING_ERROR):
        return f"{row.detectable:g}"
    return f"{row.detectable:g} ({row.loss:.2g})"
