"""Time a report on 12 methods, 32 scenarios and 100,000 rows of synthetic scores.

python -m benchmarks.report [--quick] [--output DIR]
"""

from benchmarks import timing  # isort: skip

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

import gxgbench
from tests.reporting.synthetic_results import write_synthetic_store

METHODS = "ptensor aplasso iform ifort hiernet glinternet hierlasso sprinter hierbayes twostage oracle empty"
CONTROL_ACCURACIES = {"oracle": 2, "empty": -1}
SCENARIO_GRID = {
    "case": (1, 2),
    "genes": ("expression", "snp"),
    "correlation": ("ar", "band"),
    "n": (100, 200, 400, 800),
}
REPLICATES = 261
MODEL_SIZES = {"30": 30, "50": 50, "": 20}
"""The model size behind each suffix of the `tp` scores."""
SLOW_FIT_SECONDS = 20
SLOW_FIT_TIMEOUT_RATE = 0.01


def draw_task(rng: np.random.Generator, mean_accuracy: float, seconds: float) -> dict | str:
    """Return plausible scores for an accuracy between 0 and 1, or occasionally the status of a timeout."""
    if seconds > SLOW_FIT_SECONDS and rng.random() < SLOW_FIT_TIMEOUT_RATE:
        return "timeout"
    accuracy = np.clip(rng.normal(mean_accuracy, 0.1), 0, 1)
    curve = np.round(np.outer(1 - np.exp(-np.arange(1, 101) / 15), [15 * accuracy**0.5, 10 * accuracy]))
    scores = {
        f"tp{suffix}_{kind}": curve[size - 1, column]
        for suffix, size in MODEL_SIZES.items()
        for column, kind in enumerate(("main", "int"))
    }
    scores |= {name: rng.poisson(2) for name in ("fp_main", "fp_int", "hierarchy_violations")}
    scores |= {"fdr": 1 - accuracy, "f1": accuracy, "average_precision": accuracy, "rank_corr": accuracy**0.3}
    scores |= {"mse": 1 + 20 * (1 - accuracy) * rng.lognormal(0, 0.2), "seconds": seconds}
    return scores | {"curve": curve.astype(np.uint8).tobytes(), "tuning": "EBIC on refits"}


def draw_cells(scenario_count: int | None) -> dict[tuple[str, str], list]:
    rng = np.random.default_rng(0)
    cells = {}
    for values in itertools.islice(itertools.product(*SCENARIO_GRID.values()), scenario_count):
        params = dict(zip(SCENARIO_GRID, values, strict=True))
        scenario = "wu:" + ",".join(f"{name}={value}" for name, value in params.items())
        for index, method in enumerate(METHODS.split()):
            accuracy = 0.2 + params["n"] ** 0.5 / 50 - 0.03 * index + rng.normal(0, 0.04)
            accuracy = CONTROL_ACCURACIES.get(method, accuracy)
            seconds = params["n"] / 5000 * 2 ** (7 * index % 10)
            cells[scenario, method] = [draw_task(rng, accuracy, seconds) for _ in range(REPLICATES)]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Use 4 scenarios.")
    parser.add_argument("--output", type=Path, help="A directory in which to keep the store and the reports.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.output or Path(temporary_directory)
        cells = draw_cells(4 if arguments.quick else None)
        write_synthetic_store(directory, cells, "Synthetic scores")
        print(f"{sum(map(len, cells.values())):,} rows")
        cells.clear()
        for format_name in ("csv", "html", "md"):
            start_time = time.process_time()
            gxgbench.report(directory, format_name)
            print(f"{format_name}: {time.process_time() - start_time:.1f} s of CPU")
        byte_count = sum(
            path.stat().st_size for path in (directory / "report.md", *directory.glob("figures/*.svg"))
        )
    print(f"Markdown with figures: {byte_count / timing.BYTES_PER_MB:.2f} MB")
    print(f"Peak memory: {timing.get_peak_memory_mb():.0f} MB")


if __name__ == "__main__":
    main()
