"""The verdicts of `gxgbench check` in the terminal."""

import textwrap

import pandas as pd

from gxgbench.cli.terminal import format_heading, format_tables_within_width, get_terminal_width, print_text
from gxgbench.gate.summary import (
    DETECTABLE_LOSS_LEGEND,
    build_detectable_loss_tables,
    format_conclusion,
    format_messages,
)
from gxgbench.utils.escaping import escape_line


def print_verdicts(table: pd.DataFrame) -> None:
    """Print the verdicts in `table`. The failures and the conclusion come last, where a CI log opens."""
    blocks = []
    for scenario, header, rows in build_detectable_loss_tables(table):
        blocks += [format_heading(scenario), *format_tables_within_width(header, rows)]
    if blocks:
        blocks.append(textwrap.fill(DETECTABLE_LOSS_LEGEND, get_terminal_width()))
    for passed in (True, False):
        if messages := format_messages(table, passed=passed):
            blocks.append("\n".join(messages))
    blocks.append(escape_line(format_conclusion(table)))
    print_text("\n\n".join(blocks))
