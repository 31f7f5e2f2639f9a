"""The `plugin` command and its subcommands."""

import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from gxgbench.cli import options
from gxgbench.cli.terminal import print_text

if TYPE_CHECKING:
    import pandas as pd

_STATUSES_BY_PRECEDENCE = ("failed", "passed", "skipped")
_STATUS_WIDTH = 8


@click.group("plugin")
def command() -> None:
    """Create a plugin, or test a method against the contract."""


@command.command("new")
@click.argument("name")
@click.option("-o", "--output", "directory", metavar="DIR", help="The package's directory.  [default: NAME]")
def create_package(name: str, directory: str | None) -> None:
    """Write a working package for the method NAME, with its test."""
    from gxgbench.plugin_kit.scaffold import new_plugin

    package_directory = new_plugin(name, directory)
    print_text(
        f"Wrote the package in {package_directory}. Install it there with `pip install -e .`, "
        "then see its README.md."
    )


@command.command("test")
@click.argument("name")
@options.plugin_option
def check_contract(name: str, plugins: tuple[str, ...]) -> None:
    """Check the method NAME, or all methods of a plugin file or package, against the contract."""
    from gxgbench.plugin_kit.method_checks import check_method

    checks = check_method(name, plugins)
    print_text("\n".join(_iterate_report_lines(checks)))
    sys.exit(int((checks["status"] == "failed").any()))


@command.command("adapters")
@click.argument("directory", metavar="DIR")
def copy_adapters(directory: str) -> None:
    """Write the example R files that call glmnet, glinternet, hierNet and logicFS."""
    from gxgbench.r.plugin import write_adapters

    for path in write_adapters(directory):
        print_text(f"Wrote {path}. Use it with --plugin {shlex.quote(str(path))}.")


def _iterate_report_lines(checks: pd.DataFrame) -> Iterator[str]:
    """Yield the status of each method and check in `checks`, each reason below it, and the totals."""
    for (method, check), check_rows in checks.groupby(["method", "check"], sort=False):
        status = min(check_rows["status"], key=_STATUSES_BY_PRECEDENCE.index)
        yield f"{status:{_STATUS_WIDTH}} {method}: {check}"
        for reason, rows in check_rows[check_rows["status"] != "passed"].groupby("reason", sort=False):
            datasets = f"{'/'.join(rows['family'].unique())}, {'/'.join(rows['genes'].unique())}"
            yield f"{'':{_STATUS_WIDTH}}   {rows['status'].iloc[0]} for {datasets}: {reason}"
    status_counts = checks["status"].value_counts()
    yield ", ".join(f"{status_counts.get(status, 0)} {status}" for status in ("passed", "failed", "skipped"))
