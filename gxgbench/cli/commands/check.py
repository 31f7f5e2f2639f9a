"""The command `gxgbench check`."""

import sys
from typing import Any

import click

from gxgbench.cli import options


@click.command("check")
@options.study_options
@click.option("--baseline", metavar="FILE", required=True, help="The JSON file of scores to compare with.")
@click.option("--update", is_flag=True, help="Write the baseline instead of comparing with it.")
@click.option(
    "--tolerance",
    "tolerances",
    multiple=True,
    metavar="METRIC=AMOUNT",
    help="The mean loss to allow, such as tp_int=0.5 or mse=5%. An update stores it in the baseline.",
)
@click.option(
    "--only", multiple=True, metavar="METHOD", help="Check or update only this method. Can be repeated."
)
@click.option("--junit", metavar="FILE", help="Write the verdicts as JUnit XML.")
@click.option("--markdown", metavar="FILE", help="Write the verdicts as Markdown, for a pull request.")
@options.execution_options
@click.option("-o", "--output", metavar="DIR", help="Write the verdicts and the results to this directory.")
def command(study: str | None, **keywords: Any) -> None:
    """Refit a study and fail if its accuracy is below a baseline.

    STUDY is a TOML file or a built-in name such as `accuracy`. Stored results are never used. The exit
    status is 1 if the check fails, or if an update records a failed task.
    """
    from gxgbench.cli.check_output import print_verdicts
    from gxgbench.gate.api import check
    from gxgbench.gate.verdicts import VerdictKind

    table = check(study, progress=True, command=options.get_command_line(), **keywords)
    print_verdicts(table)
    has_failed_task = keywords["update"] and (table["verdict"] == VerdictKind.KNOWN_FAILURE).any()
    if has_failed_task or not table["passed"].all():
        sys.exit(1)
