"""Running a study: find the tasks that the store lacks, run them in parallel and store each result."""

import contextlib
import functools
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Unpack

import joblib
import pandas as pd

from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.execution.backends import Batch, run_tasks_locally, run_tasks_on_cluster
from gxgbench.execution.cell_declaration import declare_cells
from gxgbench.execution.data_copies import remove_abandoned_data
from gxgbench.execution.options import ExecutionOptions, StoreKeywords, WorkerKeywords, parse_run_options
from gxgbench.execution.pending_tasks import PendingTasks, get_requested_replicates, parse_shard
from gxgbench.execution.progress import show_progress
from gxgbench.execution.store_matching import match_stored_results
from gxgbench.execution.supervisor import WorkerSetup
from gxgbench.results.scorer import Scorer
from gxgbench.results.view import RESULTS_NAME, Results
from gxgbench.storage.records import FAILURE_STATUSES, TaskResult
from gxgbench.storage.store import SHARD_NAME_TEMPLATE, STORE_NAME, Store
from gxgbench.storage.writer import StoreWriter
from gxgbench.study.config import MAX_REPLICATES, Study
from gxgbench.study.keywords import StudyKeywords
from gxgbench.study.plan import PlannedCell, plan_study
from gxgbench.study.provenance import collect_provenance, format_run_command
from gxgbench.utils.log import logger
from gxgbench.utils.option_names import format_option
from gxgbench.utils.output_directory import OutputDirectory
from gxgbench.utils.signatures import expand_keywords

_MAX_TASKS = 100_000_000
_ALL_CORES = -1


class RunKeywords(StudyKeywords, WorkerKeywords, StoreKeywords, total=False):
    """The keywords of `run`.

    Parameters
    ----------
    shard : str, optional
        ``"I/N"`` runs only part I of N, counted from 1, into a store of its own. `merge` combines the parts.
    only_replicate : int, optional
        Run only this replicate, numbered from 0.
    """

    shard: str | None
    only_replicate: int | None


@expand_keywords
def run(study: Study | str | Path | None = None, **keywords: Unpack[RunKeywords]) -> pd.DataFrame:
    """Run every method of a study on every scenario, and store and return the scores.

    Parameters
    ----------
    study : Study, str or Path, optional
        A study, the path of a study file, or a registered name such as ``"demo"``. The keywords below
        override its settings, except that `plugins` add to it.

    Returns
    -------
    pandas.DataFrame
        A row for each requested scenario, method and replicate, with the columns of ``results.csv``.

    Raises
    ------
    InputError
        If a name, parameter or file is invalid. A task that fails gives a row with its status instead.
    """
    with execute_study(*parse_run_options(study, keywords)) as results:
        return results.to_frame()


def execute_study(study: Study, options: ExecutionOptions) -> Results:
    """Run `study` and return its part of the store, open. Use the result as a context manager."""
    return execute_cells(study, plan_study(study, Registry(study.plugins, study.sizes)), options)


def execute_cells(study: Study, cells: Sequence[PlannedCell], options: ExecutionOptions) -> Results:
    """Run `cells` with the plugins, sizes and timeout of `study`, and return their results, open."""
    _check_workload(cells, options)
    registry = Registry(study.plugins, study.sizes)
    scorer = Scorer(registry)
    scorer.log_load_errors()
    store_name = (
        STORE_NAME if options.shard is None else SHARD_NAME_TEMPLATE.format(*parse_shard(options.shard))
    )
    command = options.command or format_run_command(study, cells, "-r", str(cells[0].cell.replicates))
    provenance = collect_provenance(study, registry, command, _get_job_count(options.jobs), cells)
    output_directory = OutputDirectory(options.output)
    output_directory.reserve_files(RESULTS_NAME)
    remove_abandoned_data(output_directory.path)
    with Store(output_directory.path / store_name, create=True) as store:
        cells = match_stored_results(
            cells, store, functools.partial(_execute_tasks, study, options), options.force
        )
        run_id = _generate_run_id()
        with store.open_transaction():
            cells = declare_cells(cells, store)
            store.add_metric_set(scorer.name, scorer.description)
            store.add_run(run_id, provenance)
        _complete_tasks(PendingTasks(cells, store, options, study.timeout), store, study, options, run_id)
        scorer.update_scores(store, store.read_cells())
        Results(store).write_csv(output_directory)
    replicates = [get_requested_replicates(planned_cell, options) for planned_cell in cells]
    return Results(Store(store.path), [planned_cell.cell for planned_cell in cells], replicates)


def _check_workload(cells: Sequence[PlannedCell], options: ExecutionOptions) -> None:
    if options.only_replicate is not None and not 0 <= options.only_replicate <= MAX_REPLICATES:
        option = format_option("only_replicate", options.only_replicate)
        raise InputError(f"Invalid {option}: expected an integer from 0 to {MAX_REPLICATES:,}.")
    task_count = sum(get_requested_replicates(planned_cell, options).stop for planned_cell in cells)
    if task_count > _MAX_TASKS:
        raise InputError(f"The study has {task_count:,} tasks, above the limit of {_MAX_TASKS:,}.")


def _complete_tasks(
    pending: PendingTasks, store: Store, study: Study, options: ExecutionOptions, run_id: str
) -> None:
    if pending.stored_count:
        logger.info(f"{pending.stored_count} tasks are stored already; {pending.count} to do.")
    if not pending.count:
        return
    try:
        with (
            StoreWriter(store, overwrite=options.force) as writer,
            _execute_tasks(study, options, pending.iterate_batches(), pending.count) as results,
        ):
            for result in results:
                row = result.row._replace(run=run_id)
                if row.status in FAILURE_STATUSES:
                    arguments = ("--only-replicate", str(row.replicate), "-o", "repeat")
                    command = format_run_command(study, [pending.cells[row.signature]], *arguments)
                    row = row._replace(repeat=command or options.command)
                writer.add_result(result._replace(row=row))
    except KeyboardInterrupt:
        logger.warning("Interrupted. Finished tasks are stored: run the same command again to resume.")
        raise


@contextlib.contextmanager
def _execute_tasks(
    study: Study, options: ExecutionOptions, batches: Iterable[Batch], task_count: int
) -> Iterator[Iterator[TaskResult]]:
    """Start workers for `batches`, which hold `task_count` tasks, and yield an iterator over the results."""
    requested_job_count = _get_job_count(options.jobs)
    job_count = min(requested_job_count, task_count)
    cores_per_job = (
        1 if options.scheduler else max(1, min(joblib.cpu_count(), requested_job_count) // job_count)
    )
    plugins = [plugin.resolve() for plugin in study.plugins]
    setup = WorkerSetup(
        _generate_run_id(), plugins, study.sizes, cores_per_job, study.timeout, options.memory
    )
    if options.scheduler:
        backend = run_tasks_on_cluster(batches, setup, options.scheduler)
    else:
        backend = run_tasks_locally(batches, setup, task_count, job_count)
    with show_progress(task_count, options.progress) as advance_progress, backend as results:

        def iterate_results() -> Iterator[TaskResult]:
            for result in filter(None, results):
                yield result
                advance_progress()

        yield iterate_results()


def _get_job_count(jobs: int | None) -> int:
    if jobs is None or jobs == _ALL_CORES:
        return joblib.cpu_count()
    if jobs < 1:
        raise InputError(
            f"Invalid {format_option('jobs', jobs)}: expected an integer >= 1, or -1 for all cores."
        )
    return jobs


def _generate_run_id() -> str:
    return uuid.uuid4().hex
