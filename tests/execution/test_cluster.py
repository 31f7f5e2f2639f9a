"""Runs on Dask clusters that the tests start on the loopback interface."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import gxgbench
from tests.support.assertions import assert_same_results
from tests.support.polling import wait_until

pytest.importorskip("distributed")

EXIT_TIMEOUT_SECONDS = 180
INTERRUPT_TIMEOUT_SECONDS = 20
"""Less than Dask's connection timeout, so that a wait that ignores the interrupt fails the test."""
WORKER_NOTICE = "Waiting for a worker to join"
PLUGIN_SOURCE = """
import os
import time
from pathlib import Path

import gxgbench

class Remote(gxgbench.Method):
    def __init__(self, blocks: bool = False):
        self.blocks = blocks

    def fit(self, X, y):
        from remote_helper import COLUMN

        self.ranking_ = self.selected_ = [(COLUMN,)]
        worker_name = os.environ.get("WORKER_NAME", "client")
        directory = Path(os.environ["FIT_LOG"]).parent
        (directory / f"{worker_name}.started").write_text(str(os.getpid()))
        while self.blocks and not (directory / "unblock").exists():
            time.sleep(0.05)
        return self

@gxgbench.hookimpl
def register_methods():
    return {"remote": Remote}
"""


class Cluster:
    """A scheduler and its workers, which run in `directory`, where they cannot import any plugin."""

    def __init__(self, directory):
        self.directory = directory
        self.processes = []
        self.scheduler = self.start_process(
            "scheduler", "--port", "0", DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="1"
        )
        self.scheduler_file = directory / "scheduler.json"

    def read_address(self):
        wait_until(lambda: self.scheduler_file.exists() and self.scheduler_file.read_text().endswith("}"))
        return json.loads(self.scheduler_file.read_text())["address"]

    def start_worker(self, name):
        return self.start_process("worker", "--nthreads", "1", "--local-directory", ".", WORKER_NAME=name)

    def start_process(self, *arguments, **environment):
        loopback_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *loopback_options,
                "--scheduler-file",
                "scheduler.json",
            ],
            cwd=self.directory,
            env=os.environ | environment,
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process


def kill_process_group(process):
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "cluster").mkdir()
    cluster = Cluster(tmp_path / "cluster")
    yield cluster
    for process in cluster.processes:
        kill_process_group(process)


@pytest.fixture
def start_remote_run(start_run):
    """A function that starts `gxgbench run` with a scheduler, and writes its output to `output.log`."""
    Path("remote.py").write_text(PLUGIN_SOURCE)
    Path("remote_helper.py").write_text("COLUMN = 0")

    def start_process(address, *arguments):
        with Path("output.log").open("w") as stream:
            return start_run("--plugin", "remote.py", "--scheduler", address, *arguments, stdout=stream)

    return start_process


def read_output():
    return Path("output.log").read_text()


def list_fitting_workers():
    return {path.stem for path in Path().glob("*.started")}


def assert_exit_status(process, expected_status, timeout=EXIT_TIMEOUT_SECONDS):
    assert process.wait(timeout) == expected_status, read_output()
    assert "Traceback" not in read_output(), read_output()


def test_results_equal_local_results_after_worker_loss(cluster, start_remote_run, run_toy_study, toy_plugin):
    methods = ["random_ranking:delay=0.05", "remote"]
    process = start_remote_run(cluster.read_address(), "-m", methods[0], "-m", methods[1], "-r", 80)
    wait_until(lambda: WORKER_NOTICE in read_output())
    moved_helper = Path("remote_helper.py").rename("moved")  # The workers must use the copies that are sent.
    workers = [cluster.start_worker(name) for name in ("first", "second")]
    wait_until(Path("first.started").exists)
    wait_until(lambda: len(Path("fits.log").read_text().split()) >= 20)
    kill_process_group(workers[0])
    assert_exit_status(process, 0)
    moved_helper.rename("remote_helper.py")
    local_results = run_toy_study(methods, plugins=[toy_plugin, "remote.py"], replicates=80)
    assert_same_results(gxgbench.load_results("results"), local_results)


def test_plugin_reads_data_file_beside_it_on_shared_file_system(cluster, start_remote_run):
    cluster.start_worker("first")
    Path("remote_helper.py").write_text(
        "from pathlib import Path\nCOLUMN = int(Path(__file__).with_name('column.txt').read_text())"
    )
    for column, true_positive_count in ((0, 1), (3, 0)):
        Path("column.txt").write_text(str(column))
        assert_exit_status(start_remote_run(cluster.read_address(), "-m", "remote", "-r", 1), 0)
        assert gxgbench.load_results("results")["tp_main"].tolist() == [true_positive_count]


def test_tasks_run_on_single_thread_and_on_late_worker(cluster, start_remote_run):
    process = start_remote_run(cluster.read_address(), "-m", "remote:blocks=true", "-r", 4)
    wait_until(lambda: WORKER_NOTICE in read_output())
    for name in ("first", "second"):
        cluster.start_worker(name)
        wait_until(Path(f"{name}.started").exists)
    Path("unblock").touch()
    assert_exit_status(process, 0)
    assert list_fitting_workers() == {"first", "second"}
    assert gxgbench.load_results("results")["status"].tolist() == ["ok"] * 4


def test_wait_after_loss_of_all_workers_is_logged_and_interruptible(cluster, start_remote_run):
    worker = cluster.start_worker("first")
    process = start_remote_run(cluster.read_address(), "-m", "remote:blocks=true", "-r", 2)
    wait_until(list_fitting_workers)
    notice_count = read_output().count(WORKER_NOTICE)
    kill_process_group(worker)
    wait_until(lambda: read_output().count(WORKER_NOTICE) > notice_count)
    process.send_signal(signal.SIGINT)
    assert_exit_status(process, 130, INTERRUPT_TIMEOUT_SECONDS)
    assert list_fitting_workers() == {"first"}


def test_wait_for_scheduler_is_logged_and_interruptible(start_remote_run):
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
        process = start_remote_run(address, "-m", "remote")
        wait_until(lambda: f"Waiting for the Dask scheduler at '{address}'" in read_output())
        process.send_signal(signal.SIGINT)
        assert_exit_status(process, 130, INTERRUPT_TIMEOUT_SECONDS)


def test_task_is_stored_as_crashed_after_retry_limit(cluster, start_remote_run):
    process = start_remote_run(cluster.read_address(), "-m", "remote:blocks=true", "-r", 1)
    for name in ("first", "second"):
        worker = cluster.start_worker(name)
        wait_until(Path(f"{name}.started").exists)
        kill_process_group(worker)
    assert_exit_status(process, 1)
    assert gxgbench.load_results("results")["status"].tolist() == ["crashed"]


def test_interrupt_kills_remote_fit(cluster, start_remote_run):
    cluster.start_worker("first")
    process = start_remote_run(cluster.read_address(), "-m", "remote:blocks=true")
    wait_until(lambda: list_fitting_workers() and Path("first.started").read_text())
    fit_process_id = int(Path("first.started").read_text())
    process.send_signal(signal.SIGINT)
    assert_exit_status(process, 130, INTERRUPT_TIMEOUT_SECONDS)
    assert not psutil.pid_exists(fit_process_id)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_scheduler_loss_exits_with_message(cluster, start_remote_run, signal_number):
    process = start_remote_run(cluster.read_address(), "-m", "remote")
    wait_until(lambda: WORKER_NOTICE in read_output())
    cluster.scheduler.send_signal(signal_number)
    assert_exit_status(process, 2)
    assert "was lost" in read_output()
