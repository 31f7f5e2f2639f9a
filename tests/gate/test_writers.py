"""The verdicts as JUnit XML, Markdown and terminal text."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from gxgbench.cli.check_output import print_verdicts
from gxgbench.gate.verdicts import Verdict, VerdictKind, tabulate_verdicts
from gxgbench.gate.writers import format_junit, format_markdown
from tests.gate.records import REPLICATE_COUNT, TRUE_POSITIVE_COUNTS, compare_runs, create_baseline

MARKUP_LABEL = "<b>a|b</b> *x* \x1b[2J"


@pytest.fixture
def regression_table():
    """The verdicts on a regression of a method whose label contains markup and an escape sequence."""
    baseline = create_baseline(method=MARKUP_LABEL, tp_int=TRUE_POSITIVE_COUNTS)
    current = create_baseline(method=MARKUP_LABEL, tp_int=[0] * REPLICATE_COUNT)
    return tabulate_verdicts(compare_runs(baseline, current))


def test_junit_escapes_labels(regression_table):
    test_case = ElementTree.fromstring(format_junit(regression_table)).find(".//testcase")
    assert test_case.get("name") == "<b>a|b</b> *x* \ufffd[2J tp_int"


def test_markdown_escapes_labels(regression_table):
    html = MarkdownIt("commonmark").enable("table").render(format_markdown(regression_table))
    assert "<b>" not in html
    assert "<em>" not in html
    assert "&lt;b&gt;a|b&lt;/b&gt; *x*" in html


def test_terminal_output_escapes_labels(regression_table, capsys):
    print_verdicts(regression_table)
    output = capsys.readouterr().out
    assert r"REGRESSION: <b>a|b</b> *x* \x1b[2J on toy" in output
    assert "\x1b" not in output


def test_markdown_truncates_long_failure_list():
    verdicts = [Verdict("toy", f"method{index}", "", VerdictKind.MISSING_METHOD) for index in range(65)]
    markdown = format_markdown(tabulate_verdicts(verdicts))
    assert markdown.count("MISSING") == 60
    assert "And 5 more." in markdown
