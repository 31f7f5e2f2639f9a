"""The `simulate` command."""

import click

from gxgbench.cli import options
from gxgbench.cli.terminal import print_text


@click.command("simulate")
@click.argument("scenario")
@options.seed_option
@click.option(
    "--replicate", type=click.IntRange(0), default=0, show_default=True, help="The replicate to draw."
)
@options.plugin_option
@click.option("-o", "--output", metavar="DIR", required=True, help="The output directory.")
def command(scenario: str, seed: int | None, replicate: int, plugins: tuple[str, ...], output: str) -> None:
    """Write one replicate of SCENARIO as train.csv, test.csv and truth.csv."""
    from gxgbench.study.simulate import simulate

    tables = simulate(scenario, seed=seed or 0, replicate=replicate, output=output, plugins=plugins)
    for name, table in tables.items():
        row_count, column_count = table.shape
        print_text(f"Wrote {output}/{name}.csv: {row_count} rows, {column_count} columns.")
