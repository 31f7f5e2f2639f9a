"""What the benchmark scripts share: thread limits, timers, peak memory and the table of speed ratios.

Import this module before numpy, so that the thread limits apply here and in every peer started from here.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_variable] = "1"

COMMAND = [sys.executable, "-m", "gxgbench"]
BYTES_PER_MB = 2**20
_RUSAGE_UNIT_BYTES = 1 if sys.platform == "darwin" else 2**10


@dataclass
class Comparison:
    """The times of a peer and of gxgbench on one task, with a `note` on the accuracy of both."""

    task: str
    peer: str
    peer_seconds: float
    gxgbench_seconds: float
    note: str = ""


def time_call(function: Callable[[], Any]) -> float:
    """Return the wall time of one call of `function` in seconds."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_median_time(function: Callable[[], Any], repeat_count: int = 3) -> float:
    """Return the median wall time of `function`, after one untimed call that compiles its kernels."""
    function()
    return statistics.median(time_call(function) for _ in range(repeat_count))


def time_command(*arguments: object) -> float:
    """Return the wall time of the gxgbench command with these `arguments`."""
    return time_call(
        lambda: subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    )


def get_peak_memory_mb() -> float:
    """Return the peak resident memory of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RUSAGE_UNIT_BYTES / BYTES_PER_MB


def print_comparisons(comparisons: list[Comparison]) -> None:
    rows = [
        (
            item.task,
            item.peer,
            item.peer_seconds,
            item.gxgbench_seconds,
            item.peer_seconds / item.gxgbench_seconds,
            item.note,
        )
        for item in comparisons
    ]
    header = ("task", "peer", "peer (s)", "gxgbench (s)", "ratio", "note")
    print(tabulate(rows, header, tablefmt="github", floatfmt=".3g"))
    print(f"\nPeak memory of this process: {get_peak_memory_mb():.0f} MB")
