"""The `list` command."""

import inspect
import itertools
import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from gxgbench.cli import options
from gxgbench.cli.terminal import format_table, print_text
from gxgbench.utils.escaping import escape_line

if TYPE_CHECKING:
    from gxgbench.discovery.catalog import CatalogRow, Documentation

_HEADINGS_BY_KIND = {
    "method": "Methods",
    "scenario": "Scenarios",
    "metric": "Metrics",
    "study": "Studies",
    "screen": "Screens",
    "plugin": "Broken plugins",
}
_INDENT = "  "
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_INLINE_MARKUP = re.compile(r"(?::[\w:]+:)?(``?)([^`]+)\1")
_CITATION_MARKUP = re.compile(r"^\.\. (?=\[\w+\])|(?<=\])_(?!\w)", re.MULTILINE)


@click.command("list")
@click.argument("name", required=False)
@options.plugin_option
def command(name: str | None, plugins: tuple[str, ...]) -> None:
    """List the methods, scenarios, metrics, studies and screens, or describe the one called NAME."""
    from gxgbench.discovery.catalog import iterate_catalog_rows, read_documentation
    from gxgbench.discovery.registry import Registry

    registry = Registry(plugins)
    if name is not None:
        print_text(_format_documentation(read_documentation(registry, name)))
        return
    for kind, rows in itertools.groupby(iterate_catalog_rows(registry), key=lambda row: row.kind):
        print_text(f"{_HEADINGS_BY_KIND[kind]}\n{_format_rows(list(rows))}\n")
    print_text("`gxgbench list NAME` shows the parameters.")


def _format_rows(rows: Sequence[CatalogRow]) -> str:
    """Return one indented line for each of `rows`, with the descriptions aligned."""
    from gxgbench.discovery.registry import BUNDLED_OWNER

    name_width = max(len(escape_line(row.name)) for row in rows)
    lines = []
    for row in rows:
        summary = f"BROKEN: {row.error}" if row.error else _remove_markup(row.description)
        if row.owner not in (BUNDLED_OWNER, row.name):
            summary += f" [{row.owner}]"
        lines.append(f"{_INDENT}{escape_line(row.name):{name_width}}  {escape_line(summary)}".rstrip())
    return "\n".join(lines)


def _format_documentation(documentation: Documentation) -> str:
    from gxgbench.study.spec_parser import format_value

    if documentation.kind == "study":
        return documentation.text
    blocks = [_format_docstring(documentation.text)]
    if documentation.families:
        blocks.append(f"Outcomes: {', '.join(documentation.families)}")
    if documentation.parameter_defaults:
        rows = [
            (name, "required" if default is inspect.Parameter.empty else format_value(default))
            for name, default in documentation.parameter_defaults.items()
        ]
        blocks.append(format_table(("parameter", "default"), rows))
    return "\n\n".join(filter(None, blocks))


def _format_docstring(docstring: str) -> str:
    """Return the numpydoc `docstring` as plain text, with each section indented below its heading."""
    description, *sections = _SECTION_HEADING.split(_remove_markup(docstring))
    blocks = [description.strip()]
    for heading, body in itertools.batched(sections, 2, strict=True):
        blocks.append(f"{heading}:\n{textwrap.indent(body.rstrip(), _INDENT)}")
    return "\n\n".join(blocks)


def _remove_markup(text: str) -> str:
    return _CITATION_MARKUP.sub("", _INLINE_MARKUP.sub(r"\2", text))
