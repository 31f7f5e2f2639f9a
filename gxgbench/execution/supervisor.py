"""Runs each task in a worker process that can be killed, and converts the worker's termination to a row.

Each thread that runs tasks, locally or on a Dask worker, owns one process and replaces it after it exits.
"""

import contextlib
import multiprocessing
import signal
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from joblib.externals.loky.backend.process import LokyProcess

from gxgbench.execution.worker import serve_tasks
from gxgbench.storage.records import TaskResult, TaskRow

type Task = tuple[str, bytes, int]
"""A cell's signature, the serialized cell, and the replicate."""

_POLL_SECONDS = 0.05
_CHILD_SCAN_SECONDS = 1
"""The interval at which a worker's child processes count toward its memory. Listing them is slow."""
_MAX_UNTIMED_SECONDS = 1800
"""With a timeout, the additional time that loading, drawing, compiling or scoring may take."""
_EXIT_WAIT_SECONDS = 2
_KILL_WAIT_SECONDS = 5
_DEFAULT_MEMORY_FRACTION = 0.9
_BYTES_PER_GB = 1e9
_LOG_TAIL_BYTES = 50_000
_MAX_STORED_LOG_LENGTH = 4000
_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@dataclass(frozen=True)
class WorkerSetup:
    """The settings that all tasks of a run share."""

    run_id: str
    plugins: list[Path]
    sizes: tuple[int, ...]
    core_count: int
    """The cores of each worker, for methods that start threads."""
    timeout: float | None = None
    memory_limit_gb: float | None = None
    """The limit of one task. The default is `_DEFAULT_MEMORY_FRACTION` of the available memory."""
    plugin_sources: Mapping[str, bytes] = field(default_factory=dict)
    """For a remote worker, the contents of the source files by relative path. `plugins` are among them."""
    source_root: Path | None = None
    """The directory on the client to which those paths are relative."""


class _WorkerTerminatedError(Exception):
    """A worker exited or must be killed. The attributes are fields of its task's row."""

    def __init__(self, status: str, reason: str, seconds: float | None = None) -> None:
        self.status = status
        self.reason = reason
        self.seconds = seconds


class _Worker:
    """A worker process, its pipe, and the scratch directory that holds its log."""

    def __init__(self, setup: WorkerSetup) -> None:
        self._timeout = setup.timeout
        available_gb = psutil.virtual_memory().available / _BYTES_PER_GB
        self._memory_limit_gb = setup.memory_limit_gb or _DEFAULT_MEMORY_FRACTION * available_gb
        self._scratch_directory = tempfile.TemporaryDirectory(prefix="gxgbench-", ignore_cleanup_errors=True)
        directory = Path(self._scratch_directory.name)
        self._log_path = directory / ".log"
        self._log_path.touch()
        self._pipe, child_pipe = multiprocessing.Pipe()
        environment = dict.fromkeys(_THREAD_COUNT_VARIABLES, "1") | {
            "LOKY_MAX_CPU_COUNT": str(setup.core_count),
            "NUMBA_NUM_THREADS": str(setup.core_count),
            "PYTHONHASHSEED": "0",
        }
        # A Dask worker is a daemon, which may not start a process. This process exits with its parent.
        multiprocessing.current_process().daemon = False
        arguments = (child_pipe, str(self._log_path), _provide_plugin_files(setup, directory), setup.sizes)
        self._process = LokyProcess(target=serve_tasks, args=arguments, env=environment)
        self._process.start()
        child_pipe.close()
        self._process_handle = psutil.Process(self._process.pid)
        self._last_child_scan_time = time.monotonic()

    def run_task(self, signature: str, payload: bytes, replicate: int) -> TaskResult:
        """Send one task and wait for its result. Raise _WorkerTerminatedError if none arrives."""
        # Before the result, the worker sends True when the fit's timer starts and False when it pauses.
        is_timer_running = False
        timed_seconds = 0.0
        last_message_time = time.monotonic()
        try:
            self._pipe.send((signature, payload, replicate))
            while True:
                has_message = self._pipe.poll(_POLL_SECONDS)
                interval_seconds = time.monotonic() - last_message_time
                if not has_message:
                    fit_seconds = timed_seconds + interval_seconds if is_timer_running else 0
                    self._enforce_timeout(fit_seconds, interval_seconds)
                    self._check_process()
                    continue
                message = self._pipe.recv()
                if isinstance(message, TaskResult):
                    return message
                if is_timer_running:
                    timed_seconds += interval_seconds
                is_timer_running = message
                last_message_time = time.monotonic()
        except EOFError, OSError, psutil.NoSuchProcess:
            raise _WorkerTerminatedError("crashed", self._describe_exit()) from None

    def read_log_tail(self) -> str:
        """Return the end of what the worker printed during its last task."""
        with contextlib.suppress(OSError), self._log_path.open("rb") as stream:
            stream.seek(max(0, self._log_path.stat().st_size - _LOG_TAIL_BYTES))
            # After the traceback of a fatal error, faulthandler lists all extension modules.
            text, _, _ = stream.read().decode(errors="replace").partition("Extension modules:")
            return text[-_MAX_STORED_LOG_LENGTH:]
        return ""

    def kill_processes(self) -> None:
        """Kill the worker and its descendants, and remove the scratch directory."""
        for process in self._list_process_tree():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.join(_KILL_WAIT_SECONDS)
        self._scratch_directory.cleanup()

    def _enforce_timeout(self, fit_seconds: float, interval_seconds: float) -> None:
        """Raise if `fit_seconds`, or `interval_seconds` since the last message, exceeds its limit."""
        if self._timeout is None:
            return
        if fit_seconds > self._timeout:
            reason = f"The fit was stopped after {self._timeout:g} s."
            raise _WorkerTerminatedError("timeout", reason, self._timeout)
        if interval_seconds > self._timeout + _MAX_UNTIMED_SECONDS:
            reason = f"Loading, drawing, compiling or scoring was stopped after {interval_seconds:.0f} s."
            raise _WorkerTerminatedError("timeout", reason, self._timeout)

    def _check_process(self) -> None:
        """Raise if the worker has exited or exceeds its memory limit."""
        if self._process_handle.status() == psutil.STATUS_ZOMBIE and not self._pipe.poll():
            raise EOFError  # A child of the worker keeps the pipe open.
        processes = [self._process_handle]
        if time.monotonic() - self._last_child_scan_time > _CHILD_SCAN_SECONDS:
            processes = self._list_process_tree()
            self._last_child_scan_time = time.monotonic()
        if sum(map(_measure_resident_bytes, processes)) > self._memory_limit_gb * _BYTES_PER_GB:
            reason = f"The task was stopped for using over {self._memory_limit_gb:.3g} GB of memory."
            raise _WorkerTerminatedError("crashed", reason)

    def _describe_exit(self) -> str:
        self._process.join(_EXIT_WAIT_SECONDS)
        exit_code = self._process.exitcode
        if exit_code is None or exit_code >= 0:
            return f"The worker process exited with status {exit_code}."
        hint = " It may have run out of memory." if -exit_code == signal.SIGKILL else ""
        return f"The worker process was killed by signal {-exit_code} ({signal.strsignal(-exit_code)}).{hint}"

    def _list_process_tree(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.NoSuchProcess):
            return [self._process_handle, *self._process_handle.children(recursive=True)]
        return []


def _measure_resident_bytes(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


_workers_by_run_and_thread: dict[tuple[str, int], _Worker] = {}
_stopped_run_ids: set[str] = set()
_lock = threading.Lock()


def run_isolated_task(
    setup: WorkerSetup, signature: str, payload: bytes, replicate: int
) -> TaskResult | None:
    """Run one task in this thread's worker. Return None if the run of `setup` has been stopped."""
    key = (setup.run_id, threading.get_ident())
    with _lock:
        if setup.run_id in _stopped_run_ids:
            return None
        if key not in _workers_by_run_and_thread:
            _workers_by_run_and_thread[key] = _Worker(setup)
        worker = _workers_by_run_and_thread[key]
    try:
        return worker.run_task(signature, payload, replicate)
    except _WorkerTerminatedError as error:
        log_tail = worker.read_log_tail()
        with _lock:
            if _workers_by_run_and_thread.pop(key, None) is None:
                return None
        worker.kill_processes()
        return TaskResult(
            TaskRow(
                signature, replicate, error.status, error.seconds, reason=error.reason, traceback=log_tail
            )
        )


def stop_workers(run_id: str) -> None:
    """Kill this process's workers of the run `run_id`, and refuse its remaining tasks."""
    with _lock:
        _stopped_run_ids.add(run_id)
        keys = [key for key in _workers_by_run_and_thread if key[0] == run_id]
        workers = [_workers_by_run_and_thread.pop(key) for key in keys]
    for worker in workers:
        worker.kill_processes()


def _provide_plugin_files(setup: WorkerSetup, scratch_directory: Path) -> list[Path]:
    """Return the paths of the plugins of `setup`, copied to `scratch_directory` if this machine lacks them.

    The client's own files are preferred, because a plugin may read data files beside them.
    """
    if setup.source_root is None:
        return setup.plugins
    sources = setup.plugin_sources.items()
    with contextlib.suppress(OSError):
        if all((setup.source_root / path).read_bytes() == contents for path, contents in sources):
            return [setup.source_root / plugin for plugin in setup.plugins]
    for path, contents in sources:
        (scratch_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch_directory / path).write_bytes(contents)
    return [scratch_directory / plugin for plugin in setup.plugins]
