"""The verdicts of a check as Markdown for a pull request, and as JUnit XML for a CI server."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from gxgbench.gate.summary import (
    DETECTABLE_LOSS_LEGEND,
    build_detectable_loss_tables,
    format_conclusion,
    format_message,
    format_messages,
)
from gxgbench.rendering import writers
from gxgbench.rendering.document import Bullets, Document, Section, Table, Text
from gxgbench.utils.text import replace_control_characters

_MAX_MARKDOWN_MESSAGES = 60
"""The limit for one section, because a comment on a pull request has a maximum length."""

_MARKDOWN_TITLE = "Accuracy check"
_JUNIT_SUITE_NAME = "gxgbench check"
_HEADER_BYTE_COUNT = 500


def format_markdown(table: pd.DataFrame) -> str:
    """Return the verdicts in `table` as a Markdown document."""
    sections = []
    for title, passed in (("Failures", False), ("Notes", True)):
        messages = format_messages(table, passed=passed)
        if len(messages) > _MAX_MARKDOWN_MESSAGES:
            messages[_MAX_MARKDOWN_MESSAGES:] = [f"And {len(messages) - _MAX_MARKDOWN_MESSAGES} more."]
        if messages:
            sections.append(Section(title, [Bullets(messages)]))
    loss_tables = [
        Table("detectable-losses", scenario, header, rows, is_collapsed=True)
        for scenario, header, rows in build_detectable_loss_tables(table)
    ]
    if loss_tables:
        sections.append(Section("Detectable losses", [Text(DETECTABLE_LOSS_LEGEND), *loss_tables]))
    return writers.format_markdown(Document(_MARKDOWN_TITLE, format_conclusion(table), sections))


def format_junit(table: pd.DataFrame) -> str:
    """Return the verdicts in `table` as JUnit XML, with one test suite for each scenario."""
    root = ElementTree.Element("testsuites", _count_test_cases(table), name=_JUNIT_SUITE_NAME)
    for scenario, rows in table.groupby("scenario", sort=False):
        suite = ElementTree.SubElement(root, "testsuite", _count_test_cases(rows), name=scenario)
        suite.extend(_build_test_case(row) for row in rows.itertuples())
    ElementTree.indent(root)
    document = f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
    return replace_control_characters(document)


def _count_test_cases(rows: pd.DataFrame) -> dict[str, str]:
    """Return the count attributes of the JUnit element that contains `rows`."""
    return {"tests": str(len(rows)), "failures": str((~rows["passed"]).sum()), "errors": "0"}


def _build_test_case(row: Any) -> ElementTree.Element:
    is_comparison = row.n > 0
    # The name of a comparison omits its verdict, so that a CI server can show its history.
    name = " ".join(filter(None, [row.method, row.score, "" if is_comparison else row.verdict]))
    test_case = ElementTree.Element("testcase", classname=row.scenario, name=name)
    if not row.passed:
        failure = ElementTree.SubElement(test_case, "failure", type=row.verdict, message=format_message(row))
        failure.text = row.detail
    output = ElementTree.SubElement(test_case, "system-out")
    if is_comparison:
        output.text = f"Loss {row.loss:.3g}; smallest detectable loss {row.detectable:g}."
    else:
        output.text = row.detail
    return test_case


def is_verdict_file(path: Path) -> bool:
    """Return whether the file `path` is empty, or begins as the Markdown or JUnit file of a check does."""
    with path.open("rb") as stream:
        header = stream.read(_HEADER_BYTE_COUNT).decode(errors="replace")
    return not header or header.startswith(f"# {_MARKDOWN_TITLE}") or f'name="{_JUNIT_SUITE_NAME}"' in header
