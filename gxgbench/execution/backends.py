"""The backends that run tasks: this machine's cores, or a Dask cluster."""

import contextlib
import itertools
import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

import joblib

from gxgbench.exceptions import MissingDependencyError
from gxgbench.execution.supervisor import Task, WorkerSetup, run_isolated_task, stop_workers
from gxgbench.storage.records import TaskResult
from gxgbench.utils.option_names import format_option

type Batch = list[Task]
"""Tasks that use the same data."""


class _TaskDispatcher:
    """Assigns each batch to one thread, so that its data are drawn once.

    After the last batch has been assigned, an idle thread takes tasks from the longest queue.
    """

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = iter(batches)
        self._queues_by_thread: defaultdict[int, deque[Task]] = defaultdict(deque)
        self._lock = threading.Lock()

    def get_next_task(self) -> Task:
        with self._lock:
            queue = self._queues_by_thread[threading.get_ident()]
            if not queue:
                queue.extend(next(self._batches, ()))
            return queue.popleft() if queue else max(self._queues_by_thread.values(), key=len).pop()


@contextlib.contextmanager
def run_tasks_locally(
    batches: Iterable[Batch], setup: WorkerSetup, task_count: int, job_count: int
) -> Iterator[Iterator[TaskResult | None]]:
    """Run the `task_count` tasks of `batches` in `job_count` workers, and yield the results as they end."""
    dispatcher = _TaskDispatcher(batches)
    run_next_task = joblib.delayed(lambda: run_isolated_task(setup, *dispatcher.get_next_task()))
    parallel = joblib.Parallel(job_count, backend="threading", return_as="generator_unordered", batch_size=1)
    results = parallel(run_next_task() for _ in range(task_count))
    try:
        yield results
    finally:
        stop_workers(setup.run_id)
        with warnings.catch_warnings(action="ignore"):  # joblib warns about unconsumed results.
            results.close()


@contextlib.contextmanager
def run_tasks_on_cluster(
    batches: Iterable[Batch], setup: WorkerSetup, address: str
) -> Iterator[Iterator[TaskResult | None]]:
    """Run `batches` through the Dask scheduler at `address`, and yield their results in completion order."""
    try:
        from gxgbench.execution.cluster import ClusterRun  # It imports the optional package.
    except ModuleNotFoundError:
        raise MissingDependencyError(format_option("scheduler"), "distributed") from None
    with contextlib.closing(ClusterRun(setup, address)) as cluster_run:
        yield cluster_run.iterate_results(itertools.chain.from_iterable(batches))
