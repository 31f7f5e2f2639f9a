"""Writing of a document as an HTML page, Markdown, LaTeX or CSV files."""

import base64
import functools
import html
from collections.abc import Collection, Iterator
from importlib import resources

import jinja2

from gxgbench.rendering.document import Block, Bullets, Code, Document, Figure, Table, TableEntry, Text
from gxgbench.rendering.escape import collapse_whitespace, escape_latex, escape_markdown, format_markdown_code
from gxgbench.rendering.plot_style import render_figure
from gxgbench.utils.output_directory import OutputDirectory
from gxgbench.utils.text import replace_control_characters

DOCUMENT_FILE_NAMES = {"html": "report.html", "md": "report.md", "latex": "report.tex"}

_IMAGE_FORMATS = {"html": "svg", "md": "svg", "latex": "pdf"}
_MAX_UNWRAPPED_LATEX_LENGTH = 38
_LATEX_WRAPPED_COLUMN = r">{\raggedright\arraybackslash}p{8.5cm}"
_LATEX_ROWS_PER_PAGE = 34


class DocumentWriter:
    """A writer of `document` into `output_directory` in each of `formats` ("html", "md", "latex", "csv").

    Each figure is drawn once, regardless of the number of formats that contain it. Duplicate names of the
    tables and figures in `document` are made unique in place.
    """

    def __init__(
        self, document: Document, output_directory: OutputDirectory, formats: Collection[str]
    ) -> None:
        self._document = document
        self._output_directory = output_directory
        self._formats = formats
        self._tables = [block for block in document.iterate_blocks() if isinstance(block, Table)]
        self._figures = [block for block in document.iterate_blocks() if isinstance(block, Figure)]
        _make_names_unique(self._tables)
        _make_names_unique(self._figures)

    def write_files(self) -> None:
        """Write all files, and remove the tables and figures that only an earlier document contained."""
        images = self._write_figures()
        if "html" in self._formats:
            self._write_html(images)
        if "md" in self._formats:
            self._output_directory.write_text(DOCUMENT_FILE_NAMES["md"], format_markdown(self._document))
        if "latex" in self._formats:
            self._write_latex()
        if "csv" in self._formats:
            self._write_csv()
        # A Markdown file that this call has not replaced still links to its SVG files.
        has_markdown_file = (self._output_directory.path / DOCUMENT_FILE_NAMES["md"]).exists()
        if "md" in self._formats or ("html" in self._formats and not has_markdown_file):
            self._remove_stale_files("figures/*.svg", self._figures)

    def _write_figures(self) -> dict[str, dict[str, bytes]]:
        """Write the figure files, and return their contents by figure name and image format."""
        image_formats = sorted({_IMAGE_FORMATS[name] for name in self._formats if name in _IMAGE_FORMATS})
        if not image_formats:
            return {}
        images = {figure.name: render_figure(figure.draw_figure, image_formats) for figure in self._figures}
        for name, contents_by_format in images.items():
            for image_format, contents in contents_by_format.items():
                with self._output_directory.write_file(f"figures/{name}.{image_format}") as path:
                    path.write_bytes(contents)
        return images

    def _write_html(self, images: dict[str, dict[str, bytes]]) -> None:
        """Write the HTML page, with the SVG contents of `images` embedded."""
        page = _load_template("page.html.jinja").render(
            document=self._document,
            images={name: base64.b64encode(contents["svg"]).decode() for name, contents in images.items()},
            css=resources.read_text("gxgbench.rendering", "templates", "page.css", encoding="utf-8"),
        )
        self._output_directory.write_text(DOCUMENT_FILE_NAMES["html"], replace_control_characters(page))

    def _write_latex(self) -> None:
        for table in self._tables:
            self._output_directory.write_text(f"tables/{table.name}.tex", _format_latex_table(table))
        source = _load_template("report.tex.jinja").render(document=self._document)
        self._output_directory.write_text(DOCUMENT_FILE_NAMES["latex"], source)
        self._remove_stale_files("tables/*.tex", self._tables)
        self._remove_stale_files("figures/*.pdf", self._figures)

    def _write_csv(self) -> None:
        for table in self._tables:
            rows = (map(_format_csv_entry, row) for row in table.entries)
            self._output_directory.write_rows(f"tables/{table.name}.csv", table.header, rows)
        self._remove_stale_files("tables/*.csv", self._tables)

    def _remove_stale_files(self, pattern: str, blocks: list[Table] | list[Figure]) -> None:
        """Remove the files that match the glob `pattern` and belong to none of `blocks`.

        `OutputDirectory.remove_file` skips files that gxgbench did not write or that were modified.
        """
        current_names = {block.name for block in blocks}
        root = self._output_directory.path
        for path in sorted(root.glob(pattern)):
            if path.stem not in current_names:
                self._output_directory.remove_file(path.relative_to(root).as_posix())


def format_markdown(document: Document) -> str:
    """Format `document` as GitHub Flavored Markdown."""
    paragraphs = [f"# {escape_markdown(document.title)}", escape_markdown(document.subtitle)]
    for section in document.sections:
        paragraphs.append(f"## {escape_markdown(section.title)}")
        for block in section.blocks:
            paragraphs.extend(_format_markdown_block(block))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _format_markdown_block(block: Block) -> list[str]:
    """Format `block` as Markdown paragraphs."""
    match block:
        case Text(text):
            return [escape_markdown(text)]
        case Bullets(items, is_warning):
            lines = [f"- {escape_markdown(item)}" for item in items]
            if is_warning:
                lines = [f"> {line}" for line in ["[!WARNING]", *lines]]
            return ["\n".join(lines)]
        case Code(text):
            return [format_markdown_code(text)]
        case Table():
            return _format_markdown_table(block)
        case Figure(name, caption):
            return [f"![{name}](figures/{name}.svg)", f"*{escape_markdown(caption)}*"]


def _format_markdown_table(table: Table) -> list[str]:
    """Format `table` as Markdown paragraphs: the caption, the rows and the note."""
    alignments = ["---" if index < table.text_column_count else "--:" for index in range(len(table.header))]
    rows = [
        map(escape_markdown, table.header),
        alignments,
        *(map(_format_markdown_entry, row) for row in table.entries),
    ]
    paragraphs = ["\n".join(f"| {' | '.join(row)} |" for row in rows), escape_markdown(table.note)]
    if table.is_collapsed:
        summary = html.escape(collapse_whitespace(replace_control_characters(table.caption)))
        return [f"<details><summary>{summary}</summary>", *paragraphs, "</details>"]
    return [f"**{escape_markdown(table.caption)}**", *paragraphs]


def _format_markdown_entry(entry: TableEntry) -> str:
    text = escape_markdown(entry.text)
    return f"**{text}**" if entry.is_bold and text else text


def _format_latex_table(table: Table) -> str:
    """Format `table` as LaTeX, with one float for each page of rows."""
    rows = table.entries
    column_spec = "".join(_iterate_latex_column_types(table))
    return "".join(
        _load_template("table.tex.jinja").render(
            table=table,
            column_spec=column_spec,
            rows=rows[start : start + _LATEX_ROWS_PER_PAGE],
            is_continuation=start > 0,
        )
        for start in range(0, len(rows) or 1, _LATEX_ROWS_PER_PAGE)
    )


def _iterate_latex_column_types(table: Table) -> Iterator[str]:
    """Yield the `tabular` column type of each column of `table`. Columns with long text are wrapped."""
    rows = table.entries
    for index in range(len(table.header)):
        if index >= table.text_column_count:
            yield "r"
        elif any(len(row[index].text) > _MAX_UNWRAPPED_LATEX_LENGTH for row in rows):
            yield _LATEX_WRAPPED_COLUMN
        else:
            yield "l"


def _format_csv_entry(entry: TableEntry) -> str:
    """Format `entry` for CSV, where an asterisk marks bold text."""
    return f"{entry.text} *" if entry.is_bold else entry.text


def _make_names_unique(blocks: list[Table] | list[Figure]) -> None:
    """Append -2, -3, ... to each name in `blocks` that an earlier block already has."""
    used_names: set[str] = set()
    for block in blocks:
        stem = block.name or "unnamed"
        block.name = stem
        suffix = 1
        while block.name in used_names:
            suffix += 1
            block.name = f"{stem}-{suffix}"
        used_names.add(block.name)


@functools.cache
def _load_template(name: str) -> jinja2.Template:
    """Load the template called `name`. Only HTML templates are escaped automatically."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gxgbench.rendering"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["escape_latex"] = escape_latex
    environment.filters["get_type_name"] = lambda block: type(block).__name__
    return environment.get_template(name)
