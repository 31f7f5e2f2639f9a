"""Writes task results from a separate thread, so that disk latency delays no worker."""

import queue
import threading
from typing import Self

from gxgbench.storage.records import TaskResult, TaskRow
from gxgbench.storage.serialization import is_same_target
from gxgbench.storage.store import Store
from gxgbench.utils.option_names import format_option

_MAX_QUEUED_RESULTS = 1000
_INTERRUPTED_LOCK_TIMEOUT_SECONDS = 1.0


class StoreWriter:
    """Commits each result at once, together with any that arrived during the previous commit.

    With `overwrite`, results replace stored successes.
    """

    def __init__(self, store: Store, overwrite: bool = False) -> None:
        self._store = store
        self._overwrite = overwrite
        self._queue: queue.Queue[TaskResult] = queue.Queue(maxsize=_MAX_QUEUED_RESULTS)
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._write_results, daemon=True)
        self._finished = threading.Event()
        self._mismatch_reason = (
            "The scenario drew other data for this replicate than the stored results were fitted to. "
            "It must use no source of randomness but its `rng` argument. If it was changed on purpose, "
            f"run again with {format_option('force', True)}."
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self._queue.shutdown()
        try:
            if error is None:
                self._finished.wait()
        finally:
            # After an interrupt, queued results are still written, but a lock is no longer awaited.
            if not self._finished.is_set():
                self._store.set_lock_timeout(_INTERRUPTED_LOCK_TIMEOUT_SECONDS)
                self._finished.wait()
        if error is None:
            self._raise_write_error()

    def add_result(self, result: TaskResult) -> None:
        self._raise_write_error()
        self._queue.put(result)

    def _raise_write_error(self) -> None:
        if self._error is not None:
            raise self._error

    def _write_results(self) -> None:
        try:
            while True:
                batch = [self._queue.get() for _ in range(max(1, self._queue.qsize()))]
                if self._error is None:
                    self._write_batch(batch)
        except queue.ShutDown:
            self._finished.set()

    def _write_batch(self, batch: list[TaskResult]) -> None:
        try:
            with self._store.open_transaction():
                for result in batch:
                    self._store.add_results([self._reject_unpaired_result(result)], self._overwrite)
        except Exception as error:
            self._error = error

    def _reject_unpaired_result(self, result: TaskResult) -> TaskResult:
        """Return `result`, or an error in its place if other methods saw other data in its replicate."""
        row = result.row
        stored_target = self._store.read_target(result.data_signature, row.replicate)
        if result.target is None or stored_target is None or is_same_target(result.target, stored_target):
            return result
        return TaskResult(
            TaskRow(row.signature, row.replicate, "error", reason=self._mismatch_reason, run=row.run)
        )
