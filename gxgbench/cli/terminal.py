"""Terminal output. Every command writes through `print_text`, so that a user's text stays text."""

import math
import shutil
from collections.abc import Iterable, Sequence

import click

from gxgbench.utils.escaping import escape_line, escape_text

_FALLBACK_TERMINAL_SIZE = (120, 40)


def print_text(text: str, *, err: bool = False) -> None:
    """Write `text` and a newline, with control characters escaped. `err` selects standard error."""
    click.echo(escape_text(text), err=err)


def get_terminal_width() -> int:
    """Return the terminal's column count, or a fixed count if the output is redirected."""
    return shutil.get_terminal_size(_FALLBACK_TERMINAL_SIZE).columns


def format_heading(text: str) -> str:
    """Return `text` on one line, underlined."""
    line = escape_line(text)
    return f"{line}\n{'=' * len(line)}"


def format_table(header: Sequence[object], rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` below `header`, with the first column aligned left and the others right.

    Each cell is converted with `str` and escaped before the alignment. Numbers are not reformatted.
    """
    from tabulate import tabulate  # Importing it takes longer than the rest of `--help`.

    escaped_rows = [_escape_cells(row) for row in rows]
    return tabulate(
        escaped_rows,
        _escape_cells(header),
        disable_numparse=True,
        colglobalalign="right",
        colalign=["left"] if escaped_rows else None,
    )


def format_tables_within_width(
    header: Sequence[object], rows: Iterable[Iterable[object]], label_column_count: int = 1
) -> list[str]:
    """Split the columns over the fewest tables of about equal column count that fit the terminal.

    Every table repeats the first `label_column_count` columns of `header` and `rows`. A table with
    a single further column is returned even if it is too wide.
    """
    lines = [list(header), *map(list, rows)]
    value_column_count = max(1, len(header) - label_column_count)
    terminal_width = get_terminal_width()
    for table_count in range(1, value_column_count + 1):
        columns_per_table = math.ceil(value_column_count / table_count)
        tables = []
        for start in range(label_column_count, label_column_count + value_column_count, columns_per_table):
            table_header, *table_rows = (
                line[:label_column_count] + line[start : start + columns_per_table] for line in lines
            )
            tables.append(format_table(table_header, table_rows))
        if all(len(line) <= terminal_width for table in tables for line in table.splitlines()):
            break
    return tables


def _escape_cells(cells: Iterable[object]) -> list[str]:
    return [escape_line(str(cell)) for cell in cells]
