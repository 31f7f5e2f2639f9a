"""The format-independent document model. All strings are plain text, which each writer escapes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import pandas as pd

from gxgbench.utils.text import format_number

if TYPE_CHECKING:
    import matplotlib.figure

_MAX_FILE_NAME_LENGTH = 80


@dataclass
class Text:
    """A paragraph."""

    text: str


@dataclass
class Bullets:
    """A bulleted list, which is highlighted if `is_warning` is true."""

    items: Sequence[str]
    is_warning: bool = False


@dataclass
class Code:
    """A block of preformatted text."""

    text: str


@dataclass
class TableEntry:
    """A table entry with formatting."""

    text: str
    is_bold: bool = False
    is_muted: bool = False


type TableRow = Sequence[str | TableEntry]


@dataclass
class Table:
    """A table with a caption above it and an optional note below it."""

    name: str
    """The stem of the files tables/NAME.csv and tables/NAME.tex."""
    caption: str
    header: Sequence[str]
    rows: Sequence[TableRow]
    note: str = ""
    text_column_count: int = 1
    """The number of leading columns that contain text. The others are numeric and right-aligned."""
    is_collapsed: bool = False
    """Whether HTML and Markdown show the table collapsed."""

    @classmethod
    def from_frame(
        cls, name: str, caption: str, frame: pd.DataFrame, note: str = "", is_collapsed: bool = False
    ) -> Self:
        """Create a table of the columns of `frame`, with floats rounded to three significant digits."""
        rows = [list(map(_format_value, row)) for row in frame.itertuples(index=False, name=None)]
        is_numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
        text_column_count = is_numeric.index(True) if any(is_numeric) else len(is_numeric)
        return cls(name, caption, list(map(str, frame.columns)), rows, note, text_column_count, is_collapsed)

    @property
    def entries(self) -> list[list[TableEntry]]:
        """The rows, with each string converted to a `TableEntry`."""
        return [
            [value if isinstance(value, TableEntry) else TableEntry(value) for value in row]
            for row in self.rows
        ]


@dataclass
class Figure:
    """A figure with a caption."""

    name: str
    """The stem of the files figures/NAME.svg and figures/NAME.pdf."""
    caption: str
    draw_figure: Callable[[], matplotlib.figure.Figure]
    """A callback that `plot_style.render_figure` invokes, and only for formats that contain figures."""


type Block = Text | Bullets | Code | Table | Figure


@dataclass
class Section:
    """A sequence of blocks under a heading."""

    title: str
    blocks: list[Block] = field(default_factory=list)


@dataclass
class Document:
    """A sequence of sections under a title."""

    title: str
    subtitle: str
    sections: list[Section]

    def iterate_blocks(self) -> Iterator[Block]:
        """Yield the blocks of all sections in order."""
        for section in self.sections:
            yield from section.blocks


def make_file_name(*components: str) -> str:
    """Join `components` into a file stem that is valid on any file system.

    Different components can give the same stem, so `DocumentWriter` appends a number to duplicates.
    """
    return re.sub(r"[^a-z0-9_]+", "-", "-".join(components).lower()).strip("-")[:_MAX_FILE_NAME_LENGTH]


def _format_value(value: object) -> str:
    """Format the DataFrame element `value` for a table. A missing value gives an empty string."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format_number(value) if isinstance(value, float) else str(value)
