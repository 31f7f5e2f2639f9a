"""Measure the time and peak memory of one default fit, for every method, family, gene type and size."""

import timing  # isort: skip

import itertools
import math
import multiprocessing
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gxgbench import Data, NotApplicable
from gxgbench.base.outcomes import FAMILIES
from gxgbench.datasets.imputation import impute_missing_values
from gxgbench.discovery.registry import Registry
from gxgbench.execution.task_runner import fit_method
from gxgbench.execution.timer import FitTimer
from gxgbench.study.plan import STORED_SIZE, plan_scenarios

SEED = 31
GENE_TYPES = ("expression", "snp")
SIZES = {
    "60 x 20": {"n": 60, "p": 20, "mains": 4, "pairs": 3},
    "150 x 1,000": {"n": 150, "p": 1000},
    "1,500 x 1,000": {"n": 1500, "p": 1000},
    "150 x 10,000": {"n": 150, "p": 10_000},
}
REAL_GENES = "real genes"
REAL_GENE_FILES = {
    "expression": ("tcga_skcm/skcm.csv.gz", {"id": "sample", "drop": ["logBreslow", "age", "gender"]}),
    "snp": ("1000g_lct/LCT.bed", {}),
}
POLL_SECONDS = 0.5


class FitCase(NamedTuple):
    size: str
    family: str
    genes: str
    method: str


class RunningFit(NamedTuple):
    case: FitCase
    process: multiprocessing.Process
    deadline: float


def draw_data(case: FitCase, registry: Registry, data_directory: Path | None) -> Data:
    if case.size == REAL_GENES:
        file_name, read_params = REAL_GENE_FILES[case.genes]
        entry = {"name": "plasmode", "file": data_directory / file_name, **read_params}
    else:
        entry = {"name": "wu", "genes": case.genes, **SIZES[case.size]}
    [scenario] = plan_scenarios(entry | {"family": case.family}, registry)
    return impute_missing_values(scenario.draw_data(SEED, 0))


def measure_fit(case: FitCase, registry: Registry, data_directory: Path | None) -> dict:
    data = draw_data(case, registry, data_directory)
    timer = FitTimer()
    params = {"n_jobs": 1}  # ignored by the methods that do not take it
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = fit_method(
                registry.load_target("method", case.method), params, data, SEED, STORED_SIZE, timer
            )
    except NotApplicable:
        return {"status": "skipped"}
    return {
        "status": "ok",
        "seconds": timer.seconds,
        "megabytes": timing.get_peak_memory_mb(),
        "converged": fit.converged,
    }


def measure_in_forks(
    cases: Sequence[FitCase], measure_case: Callable[[FitCase], dict], job_count: int, timeout: float
) -> Iterator[tuple[FitCase, dict]]:
    """Measure each case in a fork, which inherits the compiled kernels and has its own peak memory."""
    context = multiprocessing.get_context("fork")
    pending_cases = deque(cases)
    running_fits: dict[Connection, RunningFit] = {}
    while pending_cases or running_fits:
        while pending_cases and len(running_fits) < job_count:
            case = pending_cases.popleft()
            receiver, sender = context.Pipe()
            process = context.Process(target=lambda case=case, sender=sender: sender.send(measure_case(case)))
            process.start()
            sender.close()
            running_fits[receiver] = RunningFit(case, process, time.monotonic() + timeout)
        ready_receivers = wait(list(running_fits), timeout=POLL_SECONDS)
        for receiver, (case, process, deadline) in list(running_fits.items()):
            if receiver in ready_receivers:
                try:
                    yield case, receiver.recv()
                except EOFError:
                    yield case, {"status": "failed"}
            elif time.monotonic() > deadline:
                yield case, {"status": "timeout", "seconds": math.inf}
            else:
                continue
            process.kill()
            process.join()
            del running_fits[receiver]


def measure_methods(
    methods: Sequence[str], sizes: Sequence[str], data_directory: Path | None, job_count: int, timeout: float
) -> pd.DataFrame:
    measure_case = partial(measure_fit, registry=Registry(), data_directory=data_directory)
    for values in itertools.product(list(SIZES)[:1], FAMILIES, GENE_TYPES, methods):
        measure_case(FitCase(*values))  # compiles
    cases = list(itertools.starmap(FitCase, itertools.product(sizes, FAMILIES, GENE_TYPES, methods)))
    rows = {}
    for case, measurements in measure_in_forks(cases, measure_case, job_count, timeout):
        print(*case, measurements, file=sys.stderr, flush=True)
        rows[case] = case._asdict() | measurements
    return pd.DataFrame([rows[case] for case in cases])


def summarize_measurements(measurements: pd.DataFrame, timeout: float) -> pd.DataFrame:
    """Return the median and maximum seconds over families and gene types, and the maximum memory."""

    def format_seconds(group: pd.DataFrame) -> str:
        if (group.status == "failed").any():
            return "failed"
        median, maximum = (
            f"over {timeout:g}" if math.isinf(value) else f"{float(f'{value:.2g}'):g}"
            for value in (group.seconds.median(), group.seconds.max())
        )
        return f"{median} ({maximum})"

    fits = measurements[measurements.status != "skipped"]
    table = fits.groupby(["method", "size"])[["status", "seconds"]].apply(format_seconds).unstack()
    table["peak MB"] = fits.groupby("method").megabytes.max().round().astype("Int64")
    return table.loc[fits.method.unique(), [*fits["size"].unique(), "peak MB"]].fillna("refused")
