"""The command `gxgbench run`."""

import sys
from typing import Any

import click

from gxgbench.cli import options


@click.command("run")
@options.study_options
@options.execution_options
@click.option(
    "--shard", metavar="I/N", help="Run only part I of N, in a job array. `merge` combines the parts."
)
@click.option("--only-replicate", type=int, metavar="K", help="Run only this replicate, numbered from 0.")
@click.option("--retry", is_flag=True, help="Rerun timed-out tasks. Errors and crashes are always rerun.")
@options.force_option
@options.output_option
def command(study: str | None, **keywords: Any) -> None:
    """Run methods on scenarios and print the comparison.

    STUDY is a TOML file or a built-in name such as `demo`; options override its settings.
    Running again with the same output directory computes only what is new or has changed.
    """
    from gxgbench.cli.summary_output import get_exit_status, print_summary
    from gxgbench.execution.options import parse_run_options
    from gxgbench.execution.runner import execute_study
    from gxgbench.results.summary import summarize_study

    keywords |= {"progress": True, "command": options.get_command_line()}
    with execute_study(*parse_run_options(study, keywords)) as results:
        summary = summarize_study(results)
    print_summary(summary)
    sys.exit(get_exit_status(summary.cell_summaries))
