"""The command `gxgbench report`."""

from typing import Any

import click

from gxgbench.cli import options


@click.command("report")
@click.argument("directory", metavar="DIR")
@click.option(
    "--format",
    type=click.Choice(["html", "md", "latex", "csv"]),
    multiple=True,
    default=["html"],
    show_default=True,
    help="The output format. Repeat the option for several. Figures are SVG, or PDF for latex.",
)
@click.option(
    "--score",
    "scores",
    multiple=True,
    metavar="NAME",
    help="Rank the methods on this metric instead of the standard criteria. Repeat the option for several.",
)
@options.size_option
@options.plugin_option
@click.option("-o", "--output", metavar="DIR", help="The directory for the report files.  [default: DIR]")
def command(directory: str, **keywords: Any) -> None:
    """Write tables, paired comparisons and figures from the stored results in DIR."""
    from gxgbench.reporting.api import report

    report(directory, **keywords)
