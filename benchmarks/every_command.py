"""Time every command, through the command line and through Python, on a small and a large input."""

import timing  # isort: skip

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd

import gxgbench
from gxgbench.study.config import load_study

METHODS = ["aplasso", "iform", "glinternet"]
METHOD_OPTIONS = [argument for name in METHODS for argument in ("-m", name)]
SCENARIO_AND_REPLICATES = {"small": ("wu:n=60,p=20,mains=4,pairs=3", 5), "large": ("wu:n=400,p=700", 10)}
SEED = 31
SECONDS_PER_HOUR = 3600


class Operation(NamedTuple):
    """A command's `arguments`, and the Python `function` that does the same."""

    arguments: list[object]
    function: Callable[[], object]


@contextlib.contextmanager
def use_empty_directory() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        yield


def build_operations(scenario: str, replicates: int) -> dict[str, Operation]:
    """Return the operations in order. Each uses the files that earlier ones wrote."""
    study_options = ["-s", scenario, *METHOD_OPTIONS, "-r", replicates]
    study_keywords = {"scenarios": scenario, "methods": METHODS, "replicates": replicates}
    data_options = ["data/train.csv", "--outcome", "y", *METHOD_OPTIONS]
    data_keywords = {"data": "data/train.csv", "outcome": "y", "methods": METHODS}
    check_arguments = ["check", *study_options, "--baseline", "baseline.json"]
    check_function = partial(gxgbench.check, **study_keywords, baseline="baseline.json")
    run_operation = Operation(
        ["run", *study_options, "-o", "out"], partial(gxgbench.run, **study_keywords, output="out")
    )
    return {
        "list": Operation(["list"], gxgbench.list_plugins),
        "simulate": Operation(
            ["simulate", scenario, "-o", "data"], partial(gxgbench.simulate, scenario, output="data")
        ),
        "run": run_operation,
        "resume": run_operation,
        "report": Operation(["report", "out"], partial(gxgbench.report, "out")),
        "check --update": Operation([*check_arguments, "--update"], partial(check_function, update=True)),
        "check": Operation(check_arguments, check_function),
        "fit": Operation(
            ["fit", *data_options, "-o", "fit"], partial(gxgbench.fit, **data_keywords, output="fit")
        ),
        "compare": Operation(
            ["compare", *data_options, "-r", replicates, "-o", "compare"],
            partial(gxgbench.compare, **data_keywords, splits=replicates, output="compare"),
        ),
    }


def time_operations() -> pd.DataFrame:
    """Return the wall seconds of each operation on all cores, for each input size and interface."""
    with use_empty_directory():
        gxgbench.run(scenarios=SCENARIO_AND_REPLICATES["small"][0], methods=METHODS, replicates=1)  # compiles
    columns = {}
    for size, (scenario, replicates) in SCENARIO_AND_REPLICATES.items():
        operations = build_operations(scenario, replicates)
        with use_empty_directory():
            columns[f"{size}, command"] = {
                name: timing.time_command(*item.arguments) for name, item in operations.items()
            }
        with use_empty_directory():
            columns[f"{size}, Python"] = {
                name: timing.time_call(item.function) for name, item in operations.items()
            }
    columns["small, command"]["--help"] = timing.time_command("--help")
    return pd.DataFrame(columns).reindex(["--help", *operations])


def time_second_worker(replicates: int, repeat_count: int) -> pd.DataFrame:
    """Return the wall seconds of one study with one worker and with two, measured alternately."""
    arguments = ["run", "-s", "wu:p=700", *METHOD_OPTIONS, "-r", replicates]
    with use_empty_directory():
        seconds = [
            [
                timing.time_command(*arguments, "-j", job_count, "-o", f"{repeat}-{job_count}")
                for job_count in (1, 2)
            ]
            for repeat in range(repeat_count)
        ]
    table = pd.DataFrame(seconds, columns=["one worker", "two workers"])
    return table.assign(ratio=table["one worker"] / table["two workers"])


def project_wu_study_hours(job_count: int = 2) -> pd.Series:
    """Return the hours that each method needs for `wu2018`, projected from one replicate of each scenario."""
    with use_empty_directory():
        start_time = time.perf_counter()
        rows = gxgbench.run("wu2018", replicates=1, seed=SEED, jobs=job_count)
        wall_seconds = time.perf_counter() - start_time
    assert (rows.status == "ok").all()
    seconds = rows.groupby("method").seconds.sum() / job_count
    seconds["all, with drawing, scoring and storing"] = wall_seconds
    return seconds * load_study("wu2018").replicates / SECONDS_PER_HOUR
