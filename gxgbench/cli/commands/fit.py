"""The command `gxgbench fit`."""

import sys
from typing import Any

import click

from gxgbench.cli import data_options, options
from gxgbench.cli.terminal import print_text


@click.command("fit")
@data_options.data_options
@click.option(
    "--subsamples",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Also fit N subsamples of two thirds of the samples, to see how often each term is selected.",
)
@data_options.file_options
@options.force_option
def command(data: str, screen: int | None, subsamples: int, **keywords: Any) -> None:
    """Fit methods to your own data and show the genes and interactions that they select.

    DATA is a table (CSV, TSV, spreadsheet or Parquet), a PLINK fileset, a VCF, a GEO series matrix or the
    directory of a cBioPortal study. Without -m, the methods are ptensor, aplasso and iform.
    """
    from gxgbench.analysis.api import fit_all_samples
    from gxgbench.analysis.runner import REPORT_NAME, prepare_analysis
    from gxgbench.cli.analysis_output import print_dataset_summary, print_fit_result
    from gxgbench.cli.summary_output import get_exit_status

    analysis = prepare_analysis(
        data, screen, keywords | {"progress": True, "command": options.get_command_line()}
    )
    print_dataset_summary(analysis.dataset)
    result = fit_all_samples(analysis, subsamples)
    print_fit_result(result)
    directory = analysis.output_directory.path
    print_text(f"\nEvery term is in {directory / 'terms.csv'}, and the figures in {directory / REPORT_NAME}.")
    sys.exit(get_exit_status(result.cell_summaries))
