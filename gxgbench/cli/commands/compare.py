"""The command `gxgbench compare`."""

import sys
from typing import Any

import click

from gxgbench.cli import data_options, options
from gxgbench.cli.terminal import print_text


@click.command("compare")
@data_options.data_options
@click.option(
    "-r",
    "--splits",
    "--replicates",
    type=click.IntRange(1),
    default=20,
    metavar="N",
    help="The number of train/test splits.  [default: 20]",
)
@click.option(
    "--test-fraction",
    default=0.25,
    metavar="FRACTION",
    show_default=True,
    help="The proportion of samples held out.",
)
@data_options.file_options
@options.force_option
def command(data: str, screen: int | None, splits: int, test_fraction: float, **keywords: Any) -> None:
    """Compare methods on your own data, by prediction on held-out samples and stability of selection.

    DATA is read as by `fit`. Without -m, the methods are ptensor, aplasso and iform; `empty` and
    `mainlasso` always run beside them.
    """
    from gxgbench.analysis.api import compare_on_splits
    from gxgbench.analysis.runner import REPORT_NAME, prepare_analysis
    from gxgbench.cli.analysis_output import print_dataset_summary, print_stability
    from gxgbench.cli.summary_output import get_exit_status, print_summary

    analysis = prepare_analysis(
        data, screen, keywords | {"progress": True, "command": options.get_command_line()}
    )
    print_dataset_summary(analysis.dataset)
    result = compare_on_splits(analysis, splits, test_fraction)
    print_summary(result.summary)
    print_text("The standard errors allow for the overlap between splits.\n")
    print_stability(result.stability)
    print_text(
        f"The paired comparisons and the figures are in {analysis.output_directory.path / REPORT_NAME}."
    )
    sys.exit(get_exit_status(result.summary.cell_summaries))
