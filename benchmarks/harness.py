"""Measure the overhead of the harness: an empty task, a resumed study and the start of a million tasks."""

import timing  # isort: skip

import argparse
import contextlib
import math
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

import gxgbench

PLUGIN_SOURCE = """
import gxgbench

class Minimal(gxgbench.Scenario):
    def draw(self, rng):
        X, y = rng.normal(size=(40, 5)), rng.normal(size=40)
        return gxgbench.Data(X[:20], y[:20], X[20:], y[20:], gxgbench.Truth([(0,)]))

class Constant(gxgbench.Method):
    def fit(self, X, y):
        self.ranking_ = self.selected_ = [(0,)]
        return self

    def predict(self, X):
        return X[:, 0]

@gxgbench.hookimpl
def register_scenarios():
    return {"minimal": Minimal}

@gxgbench.hookimpl
def register_methods():
    return {"constant": Constant}
"""
RUN_ARGUMENTS = ("run", "--plugin", "plugin.py", "-s", "minimal", "-m", "constant")
MAX_EMPTY_STORE_BYTES = 100_000
OBSERVATION_SECONDS = 10
POLL_SECONDS = 0.05


def measure_task_overhead(task_count: int) -> None:
    single_task_seconds = timing.time_command(*RUN_ARGUMENTS, "-r", 1, "-j", 1, "-o", "single")
    study_arguments = (*RUN_ARGUMENTS, "-r", task_count, "-j", 1, "-o", "command")
    command_seconds = timing.time_command(*study_arguments)
    resume_seconds = timing.time_command(*study_arguments)
    keywords = {
        "plugins": "plugin.py",
        "scenarios": "minimal",
        "methods": "constant",
        "replicates": task_count,
    }
    python_seconds = timing.time_call(lambda: gxgbench.run(**keywords, jobs=1, output="python"))
    seconds_per_task = (command_seconds - single_task_seconds) / (task_count - 1)
    print(f"a run of one task: {single_task_seconds:.2f} s")
    print(f"an empty task, drawn, scored and stored: {1000 * seconds_per_task:.2f} ms")
    print(f"resuming {task_count} finished tasks: {resume_seconds:.2f} s")
    print(f"{task_count} tasks from Python: {python_seconds:.2f} s (command: {command_seconds:.2f} s)")


def measure_million_tasks(observation_seconds: float) -> None:
    """Start a million tasks, and stop after `observation_seconds` once the first results are stored."""
    start_time = time.perf_counter()
    command = [*timing.COMMAND, *RUN_ARGUMENTS, "-r", "1000000", "-o", "million"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    store_path = Path("million/store.sqlite")
    first_result_seconds = math.nan
    peak_bytes = 0
    while process.poll() is None:
        elapsed_seconds = time.perf_counter() - start_time
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        if math.isnan(first_result_seconds):
            if store_path.exists() and store_path.stat().st_size > MAX_EMPTY_STORE_BYTES:
                first_result_seconds = elapsed_seconds
        elif elapsed_seconds > observation_seconds:
            process.terminate()
            process.wait()
        time.sleep(POLL_SECONDS)
    print(
        f"a study of a million tasks: first results after {first_result_seconds:.1f} s; "
        f"{peak_bytes / timing.BYTES_PER_MB:.0f} MB in the main process over {elapsed_seconds:.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Time 500 tasks instead of 10,000.")
    parser.add_argument("--million", action="store_true", help="Run the million tasks to completion.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        Path("plugin.py").write_text(PLUGIN_SOURCE)
        measure_task_overhead(500 if arguments.quick else 10_000)
        measure_million_tasks(math.inf if arguments.million else OBSERVATION_SECONDS)


if __name__ == "__main__":
    main()
