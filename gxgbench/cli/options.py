"""The options that several commands share. Their names are the keywords of `gxgbench.run`."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

type Decorator = Callable[[Any], Any]


def combine_decorators(*decorators: Decorator) -> Decorator:
    """Return one decorator that applies `decorators` as if they were stacked in this order."""

    def apply_decorators(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply_decorators


method_option = click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[:KEY=VALUE,...]",
    help="A method. Repeatable.",
)
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE",
    help="A plugin file in Python or R. Repeatable.",
)
seed_option = click.option("--seed", type=int, help="The seed of all data and methods.  [default: 0]")
size_option = click.option(
    "--size",
    "sizes",
    type=int,
    multiple=True,
    help="A model size at which true terms are counted. Repeatable.  [default: 30, 50]",
)
output_option = click.option(
    "-o", "--output", metavar="DIR", default="results", show_default=True, help="The output directory."
)
force_option = click.option(
    "--force", is_flag=True, help="Recompute the requested tasks even if they are stored."
)
execution_options = combine_decorators(
    click.option("-j", "--jobs", type=int, help="The number of worker processes.  [default: the core count]"),
    click.option("--timeout", type=float, metavar="SECONDS", help="The time limit of one fit."),
    click.option(
        "--memory",
        type=click.FloatRange(0, min_open=True),
        metavar="GB",
        help="The memory limit of one task.  [default: 90% of the available memory]",
    ),
    plugin_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
)
study_options = combine_decorators(
    click.argument("study", required=False),
    method_option,
    click.option(
        "-s",
        "--scenario",
        "scenarios",
        multiple=True,
        metavar="NAME[:KEY=VALUE,...]",
        help="A scenario. Repeatable. KEY=A|B makes a grid.",
    ),
    click.option(
        "-r", "--replicates", type=int, help="The number of data sets for each scenario.  [default: 10]"
    ),
    seed_option,
    click.option(
        "--method-seed", type=int, help="A separate seed for the methods, which leaves the data unchanged."
    ),
    click.option(
        "--fixed-data", is_flag=True, default=None, help="Give every replicate the data of the first."
    ),
    size_option,
)


def get_command_line() -> str:
    """Return this process's command line, quoted for a shell."""
    return shlex.join(["gxgbench", *sys.argv[1:]])
