"""The command `gxgbench merge`."""

import sys

import click

from gxgbench.cli.terminal import print_text


@click.command("merge")
@click.argument("directories", nargs=-1, required=True, metavar="DIR...")
@click.option(
    "-o", "--output", metavar="DIR", help="The output directory.  [default: DIR, if only one is given]"
)
def command(directories: tuple[str, ...], output: str | None) -> None:
    """Combine the results of shards, or of runs on several machines."""
    from gxgbench.cli.summary_output import get_exit_status, print_summary
    from gxgbench.results.merge import merge_stores
    from gxgbench.results.summary import summarize_study

    if output is None and len(directories) > 1:
        raise click.UsageError("Name the directory for the merged results with -o.")
    with merge_stores(directories, output or directories[0]) as results:
        summary = summarize_study(results)
        missing_count = sum(
            cell.replicates - sum(1 for _ in results.store.iterate_rows(cell, range(cell.replicates)))
            for cell in results.cells
        )
    print_summary(summary)
    if missing_count:
        print_text(
            f"{missing_count} tasks are in none of the stores. To add them, run the study on the output."
        )
    sys.exit(get_exit_status(summary.cell_summaries))
