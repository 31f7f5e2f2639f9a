"""Failing tasks, interrupts and full disks."""

import os
import random
import resource
import shlex
import signal
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import gxgbench
from tests.support.assertions import assert_same_results
from tests.support.polling import wait_until

BOTH_METHODS = ["random_ranking", "second_ranking"]
BOTH_METHOD_OPTIONS = ("-m", "random_ranking", "-m", "second_ranking")
STATUS_AND_REASON_BY_FAULT = {
    "error": ("error", "ZeroDivisionError: injected method error"),
    "exit": ("error", "SystemExit"),
    "nan": ("error", "NaN"),
    "invalid_term": ("error", "(0, 5)"),
    "segfault": ("crashed", "Segmentation fault"),
    "sigkill": ("crashed", "signal 9"),
    "memory_growth": ("crashed", "0.9 GB"),
}
SLOW_COMPILATION_PLUGIN = """
import time, numba, gxgbench
from numba.extending import overload

def get_column(): ...

@overload(get_column)
def compile_slowly():
    time.sleep(3)
    return lambda: 0

class Compiling(gxgbench.Method):
    def fit(self, X, y):
        self.ranking_ = self.selected_ = [(numba.njit(lambda: get_column())(),)]

@gxgbench.hookimpl
def register_methods():
    return {"compiling": Compiling}
"""


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_each_fault_gives_one_failed_row(run_toy_study):
    methods = [f"faulty:fault={fault}" for fault in STATUS_AND_REASON_BY_FAULT]
    rows = run_toy_study([*methods, "random_ranking"], replicates=1, memory=0.9).set_index("method")
    assert rows.loc["random_ranking", "status"] == "ok"
    for method, (status, reason) in zip(methods, STATUS_AND_REASON_BY_FAULT.values(), strict=True):
        assert rows.loc[method, "status"] == status
        assert reason in rows.loc[method, "reason"]
        assert pd.isna(rows.loc[method, "mse"])
    assert "_inject_segfault" in rows.loc["faulty:fault=segfault", "traceback"]


def test_error_exits_1_and_records_command_that_repeats_its_task(invoke_cli, toy_plugin):
    options = ("--plugin", toy_plugin, "-s", "toy:n=20", "-s", "toy:broken=true", "--seed", 3, "-j", 1)
    result = invoke_cli("run", *options, "-m", "faulty:fault=data_dependent_error", "-r", 8)
    assert result.exit_code == 1
    assert "The scenario raised RuntimeError: injected scenario error" in result.stdout
    rows = pd.read_csv("results/results.csv").query("scenario == 'toy:n=20'")
    assert set(rows["status"]) == {"ok", "error"}
    failed_row = rows.query("status == 'error'").iloc[-1]
    assert "in _inject_data_dependent_error" in failed_row["traceback"]
    assert invoke_cli(*shlex.split(failed_row["repeat"])[1:]).exit_code == 1
    repeated_rows = pd.read_csv("repeat/results.csv")
    assert repeated_rows[["replicate", "status"]].to_numpy().tolist() == [[failed_row["replicate"], "error"]]


def test_failed_tasks_are_retried(run_toy_study, monkeypatch):
    assert set(run_toy_study("faulty:fault=transient_error")["status"]) == {"error"}
    monkeypatch.setenv("FAULT_DISABLED", "1")
    assert set(run_toy_study("faulty:fault=transient_error")["status"]) == {"ok"}


def test_timed_out_fit_is_killed_and_retried_with_longer_timeout(run_toy_study, pop_fit_log):
    slow_method = "random_ranking:delay=3"
    rows = run_toy_study(["faulty:fault=hang", slow_method], replicates=1, timeout=0.5)
    assert list(rows["status"]) == ["timeout", "timeout"]
    pop_fit_log()
    run_toy_study(slow_method, replicates=1, timeout=0.5)
    assert pop_fit_log() == []
    run_toy_study(slow_method, replicates=1, timeout=0.5, retry=True)
    assert pop_fit_log() == ["RandomRanking"]
    assert list(run_toy_study(slow_method, replicates=1, timeout=60)["status"]) == ["ok"]


def test_compilation_is_excluded_from_seconds_and_timeout(run_toy_study, toy_plugin):
    Path("compiling.py").write_text(SLOW_COMPILATION_PLUGIN)
    row = run_toy_study("compiling", plugins=[toy_plugin, "compiling.py"], replicates=1, timeout=2).iloc[0]
    assert row["status"] == "ok" and row["seconds"] < 2


@pytest.mark.parametrize(("signal_number", "job_count"), [(signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_interrupt_keeps_finished_tasks_and_stops_all_processes(start_run, signal_number, job_count):
    process = start_run(*BOTH_METHOD_OPTIONS, "-m", "faulty:fault=hang", "-j", job_count, "-o", "out")
    wait_until(Path("fits.log.hanging").exists)
    wait_until(lambda: len(gxgbench.load_results("out")) >= 2)
    descendants = psutil.Process(process.pid).children(recursive=True)
    send_signal = os.killpg if signal_number == signal.SIGINT else os.kill
    send_signal(process.pid, signal_number)
    output, _ = process.communicate(timeout=15)
    assert process.returncode == 130
    assert "run the same command again" in output and "Traceback" not in output
    wait_until(lambda: not any(map(is_running, descendants)), seconds=15)
    assert set(gxgbench.load_results("out")["status"]) == {"ok"}


def test_killed_run_resumes_to_same_results(start_run, run_toy_study):
    """GXGBENCH_KILLS sets the number of trials."""
    expected = run_toy_study(BOTH_METHODS, replicates=150, output="uninterrupted")
    log_path = Path("fits.log")
    full_log_size = log_path.stat().st_size
    rng = random.Random(0)
    for trial in range(int(os.environ.get("GXGBENCH_KILLS", 2))):
        log_path.unlink(missing_ok=True)
        process = start_run(*BOTH_METHOD_OPTIONS, "-r", 150, "-j", 1 + trial % 2, "-o", trial)
        if trial % 5 == 4:  # during the creation of the store
            wait_until(Path(str(trial)).exists)
            time.sleep(rng.uniform(0, 0.02))
        else:
            log_size = rng.randrange(full_log_size)
            wait_until(lambda log_size=log_size: log_path.exists() and log_path.stat().st_size > log_size)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        assert_same_results(run_toy_study(BOTH_METHODS, replicates=150, output=str(trial)), expected)


def test_concurrent_runs_share_output_directory(start_run, run_toy_study):
    processes = [
        start_run("-m", "random_ranking", "-m", method, "-r", 200, "-j", 1, "-o", "shared")
        for method in BOTH_METHODS
    ]
    for process in processes:
        output, _ = process.communicate()
        assert process.returncode == 0, output
    assert_same_results(gxgbench.load_results("shared"), run_toy_study(BOTH_METHODS, replicates=200))


def test_full_disk_gives_message_and_leaves_store_readable(start_run, run_toy_study, monkeypatch):
    monkeypatch.delenv("FIT_LOG")
    stored_rows = run_toy_study("random_ranking", output="full")
    size_limit = Path("full/store.sqlite").stat().st_size + 100_000
    process = start_run(
        *("-m", "random_ranking", "-r", 2000, "-j", 1, "-o", "full"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
    )
    output, _ = process.communicate()
    assert process.returncode == 2
    assert "disk may be full" in output and "Traceback" not in output
    assert_same_results(gxgbench.load_results("full").head(3), stored_rows)


@pytest.mark.parametrize("name", ["results.csv", "store.sqlite"])
def test_user_file_is_not_overwritten(run_toy_study, name):
    Path("out").mkdir()
    Path("out", name).write_text("user data, " * 20)
    with pytest.raises(gxgbench.InputError, match=name):
        run_toy_study("random_ranking")
    assert Path("out", name).read_text() == "user data, " * 20


def test_unrelated_files_in_output_directory_are_preserved(run_toy_study):
    paths = [Path("out/notes.txt"), Path("out/.data-backup/cohort.csv")]
    paths[1].parent.mkdir(parents=True)
    for path in paths:
        path.write_text("user data")
    assert len(run_toy_study("random_ranking")) == 3
    assert [path.read_text() for path in paths] == ["user data"] * 2
