"""Execution on a Dask cluster.

Tasks are submitted to the scheduler directly. joblib's Dask backend would run them in the client's process
if the cluster had a single thread.
"""

import contextlib
import dataclasses
import itertools
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path

import distributed

from gxgbench.discovery.file_loader import find_plugin_sources
from gxgbench.exceptions import InputError
from gxgbench.execution.supervisor import Task, WorkerSetup, run_isolated_task, stop_workers
from gxgbench.storage.records import TaskResult, TaskRow
from gxgbench.utils.log import logger

_CONNECTION_NOTICE_SECONDS = 2
_MONITOR_INTERVAL_SECONDS = 1
_MIN_SUBMITTED_TASKS = 1000
"""Far more tasks are submitted than can run, so that workers that join later receive some at once."""
_SUBMITTED_TASKS_PER_THREAD = 2


class ClusterRun:
    """A connection to the scheduler at `address`, which runs tasks with `setup`."""

    def __init__(self, setup: WorkerSetup, address: str) -> None:
        self._setup = _attach_plugin_sources(setup)
        self._address = address
        self._client = _connect_client(address)
        self._thread_count = 0
        self._closing_event = threading.Event()
        threading.Thread(target=self._monitor_workers, daemon=True).start()

    def iterate_results(self, tasks: Iterator[Task]) -> Iterator[TaskResult | None]:
        """Submit `tasks`, a bounded number at a time, and yield their results in completion order."""
        tasks_by_future: dict[distributed.Future, Task] = {}
        # `with_results` would fetch in the background, and log a traceback if `close` interrupted that.
        completions = distributed.as_completed(loop=self._client.loop)
        while True:
            self._check_connection()
            capacity = _MIN_SUBMITTED_TASKS + _SUBMITTED_TASKS_PER_THREAD * self._thread_count
            for task in itertools.islice(tasks, max(0, capacity - len(tasks_by_future))):
                future = self._client.submit(run_isolated_task, self._setup, *task, pure=False)
                tasks_by_future[future] = task
                completions.add(future)
            if not tasks_by_future:
                return
            yield from self._fetch_results(
                {future: tasks_by_future.pop(future) for future in completions.next_batch()}
            )

    def close(self) -> None:
        """Kill the run's processes on all workers and disconnect, which cancels the remaining tasks."""
        self._closing_event.set()
        try:
            if self._client.status == "running":
                with contextlib.suppress(OSError):
                    self._client.run(stop_workers, self._setup.run_id, on_error="ignore")
        finally:
            # Closing a client during its reconnection attempt would log the canceled attempt's traceback.
            client_logger = logging.getLogger("distributed.client")
            client_logger.addFilter(_lacks_traceback)
            self._client.close()
            client_logger.removeFilter(_lacks_traceback)

    def _fetch_results(self, tasks_by_future: dict[distributed.Future, Task]) -> Iterable[TaskResult | None]:
        """Return the results of the completed `tasks_by_future`, in one request unless one has failed."""
        try:
            return self._client.gather(list(tasks_by_future))
        except Exception:
            return itertools.starmap(self._fetch_result, tasks_by_future.items())

    def _fetch_result(self, future: distributed.Future, task: Task) -> TaskResult | None:
        """Return the result of `task` from its `future`. Raise InputError if the cluster cannot run it."""
        self._check_connection()
        try:
            return future.result()
        except distributed.KilledWorker:
            signature, _, replicate = task
            reason = "Each Dask worker that received the task was lost, until the scheduler's retry limit."
            return TaskResult(TaskRow(signature, replicate, "crashed", reason=reason))
        except CancelledError as error:
            raise InputError(f"The Dask scheduler at '{self._address}' canceled a task: {error}") from None
        except Exception as error:
            self._check_connection()
            raise InputError(
                f"The Dask cluster at '{self._address}' cannot run a task: {error!r}. The scheduler and the "
                "workers need the same version of gxgbench as this machine."
            ) from error

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise InputError(
                f"The connection to the Dask scheduler at '{self._address}' was lost. "
                "Finished tasks are stored, so the same run resumes from them."
            )

    def _monitor_workers(self) -> None:
        """Update the cluster's thread count until `close`, and log when the run has no workers."""
        is_waiting = False
        while not self._closing_event.is_set():
            try:
                self._thread_count = sum(self._client.nthreads().values())
            except Exception:  # The main thread reports a lost connection.
                return
            if not self._thread_count and not is_waiting:
                logger.warning(
                    "Waiting for a worker to join the Dask scheduler at '%s'. Press Ctrl-C to stop.",
                    self._address,
                )
            elif self._thread_count and is_waiting:
                logger.info("A worker has joined the Dask scheduler.")
            is_waiting = not self._thread_count
            self._closing_event.wait(_MONITOR_INTERVAL_SECONDS)


def _lacks_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _connect_client(address: str) -> distributed.Client:
    """Connect to the scheduler at `address`, and log a notice if it does not respond at once."""
    message = "Waiting for the Dask scheduler at '%s' to respond. Press Ctrl-C to stop."
    notice_timer = threading.Timer(_CONNECTION_NOTICE_SECONDS, logger.warning, (message, address))
    notice_timer.start()
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to a Dask scheduler at '{address}': {error}") from None
    finally:
        notice_timer.cancel()


def _attach_plugin_sources(setup: WorkerSetup) -> WorkerSetup:
    """Return `setup` with the contents of its plugins' source files, for workers on other machines."""
    source_files = {source_file for plugin in setup.plugins for source_file in find_plugin_sources(plugin)}
    if not source_files:
        return setup
    root = Path(os.path.commonpath([source_file.parent for source_file in source_files]))
    return dataclasses.replace(
        setup,
        source_root=root,
        plugins=[plugin.relative_to(root) for plugin in setup.plugins],
        plugin_sources={path.relative_to(root).as_posix(): path.read_bytes() for path in source_files},
    )
