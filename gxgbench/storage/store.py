"""The result store: one SQLite file in the output directory.

Tasks are stored under signatures, so returning to earlier code finds its results again. The table `cells`
lists the current signatures and their labels.
"""

import itertools
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

from gxgbench.exceptions import InputError
from gxgbench.storage.database import Database, get_error_code
from gxgbench.storage.labels import combine_cells
from gxgbench.storage.records import Cell, Inputs, TaskResult, TaskRow
from gxgbench.storage.schema import FORMAT_VERSION, create_tables, migrate_tables, read_format_version
from gxgbench.utils.file_digest import DIGEST_LENGTH

STORE_NAME = "store.sqlite"
SHARD_NAME_TEMPLATE = "store-{}-of-{}.sqlite"
SHARD_NAME_PATTERN = SHARD_NAME_TEMPLATE.format("*", "*")
_ALL_REPLICATES = range(2**62)
_PAGE_ROW_COUNT = 2000


class Store:
    """The store at `path`. As a context manager, it closes itself and turns SQLite's errors into InputError.

    With `create`, a missing store is created. A store of an earlier format is migrated; if it is opened
    `read_only` or cannot be written, only a temporary copy is.
    """

    def __init__(self, path: Path, create: bool = False, read_only: bool = False) -> None:
        self.path = path
        if not create and not path.is_file():
            has_shards = any(path.parent.glob(SHARD_NAME_PATTERN))
            advice = " It holds shards: run `gxgbench merge` first." if has_shards else ""
            raise InputError(f"There are no stored results in '{path.parent}'.{advice}")
        try:
            self._database = Database(path)
        except sqlite3.DatabaseError as error:
            raise self._convert_error(error) from error
        try:
            self._prepare_tables(create, read_only)
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self._database.close()
        if error is not None and type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
            raise self._convert_error(error) from error

    def open_transaction(self) -> AbstractContextManager[None]:
        return self._database.open_transaction()

    def set_lock_timeout(self, seconds: float) -> None:
        """Limit the wait for another process's lock, including a wait in progress in another thread."""
        self._database.lock_timeout = seconds

    def declare_cells(self, cells: Sequence[Cell]) -> list[Cell]:
        """Make `cells` current, and return them with labels that differ from those of other data or seeds."""
        with self.open_transaction():
            data_by_request = {cell.get_data_request(): cell.data_signature for cell in cells}
            # An earlier version of a scenario that never drew any data does not keep its label.
            stored_cells = [
                cell
                for cell in self.read_cells()
                if data_by_request.get(cell.get_data_request(), cell.data_signature) == cell.data_signature
                or self.has_targets(cell.data_signature)
            ]
            remaining_cells, labeled_cells = combine_cells(stored_cells, cells)
            self._database.execute_sql("DELETE FROM cells")
            self._database.insert_rows("cells", remaining_cells + labeled_cells, replace=True)
        return labeled_cells

    def add_run(self, run_id: str, provenance: dict[str, Any]) -> None:
        self._database.insert_rows("runs", [(run_id, json.dumps(provenance))], replace=True)

    def add_metric_set(self, digest: str, metrics: dict[str, dict[str, Any]]) -> None:
        self._database.insert_rows("metric_sets", [(digest, json.dumps(metrics))], replace=False)

    def add_results(self, results: Sequence[TaskResult], overwrite: bool = False) -> None:
        """Store all `results` or none. Without `overwrite`, a stored success is never replaced."""
        with self.open_transaction():
            for result in results:
                key = (result.row.signature, result.row.replicate)
                query = "SELECT status FROM tasks WHERE signature = ? AND replicate = ?"
                if not overwrite and self._database.read_value(query, *key) == "ok":
                    continue
                self._database.insert_rows("tasks", [result.row], replace=True)
                self._database.insert_rows("fits", [(*key, result.fit)], replace=True)
                if result.target is not None:
                    target_row = (result.data_signature, result.row.replicate, result.target)
                    self._database.insert_rows("targets", [target_row], replace=False)
                self.add_inputs(result.data_signature, result.scenario_inputs)
                self.add_inputs(result.row.signature, result.method_inputs)

    def replace_rows(self, rows: Sequence[TaskRow]) -> None:
        with self.open_transaction():
            self._database.insert_rows("tasks", rows, replace=True)

    def add_inputs(self, signature: str, inputs: Inputs) -> None:
        """Record `inputs` for the signature of a cell or of its data."""
        self._database.insert_rows("inputs", [(signature, *item) for item in inputs], replace=False)

    def replace_inputs(self, signature: str, inputs: Inputs) -> None:
        with self.open_transaction():
            self._database.execute_sql("DELETE FROM inputs WHERE signature = ?", signature)
            self.add_inputs(signature, inputs)

    def read_inputs(self, signature: str) -> Inputs:
        return self._database.execute_sql(
            "SELECT name, fingerprint FROM inputs WHERE signature = ?", signature
        )

    def read_cells(self) -> list[Cell]:
        return list(map(Cell._make, self._database.execute_sql("SELECT * FROM cells ORDER BY rowid")))

    def iterate_rows(self, cell: Cell, replicates: range | None = None) -> Iterator[TaskRow]:
        """Yield the rows of `cell` in order of replicate. They are read in pages, to keep locks short."""
        replicates = _ALL_REPLICATES if replicates is None else replicates
        query = f"""SELECT * FROM tasks WHERE signature = ? AND replicate >= ? AND replicate < ?
                    ORDER BY replicate LIMIT {_PAGE_ROW_COUNT}"""
        start = replicates.start
        while page := self._database.execute_sql(query, cell.signature, start, replicates.stop):
            rows = list(map(TaskRow._make, page))
            yield from rows
            start = rows[-1].replicate + 1

    def read_completed_replicates(self, cell: Cell, timeout: float | None) -> list[int]:
        """Return the replicates of `cell` that succeeded, were skipped, or exceeded at least `timeout`."""
        query = """SELECT replicate FROM tasks WHERE signature = ?
                   AND (status IN ('ok', 'skipped') OR (status = 'timeout' AND seconds >= ?))"""
        return [replicate for (replicate,) in self._database.execute_sql(query, cell.signature, timeout)]

    def read_drawn_replicates(self, data_signature: str) -> set[int]:
        """Return the replicates that have a target under `data_signature`."""
        query = "SELECT replicate FROM targets WHERE data_signature = ?"
        return {replicate for (replicate,) in self._database.execute_sql(query, data_signature)}

    def has_targets(self, data_signature: str) -> bool:
        query = "SELECT 1 FROM targets WHERE data_signature = ? LIMIT 1"
        return bool(self._database.read_value(query, data_signature))

    def read_fit(self, signature: str, replicate: int) -> bytes | None:
        query = "SELECT fit FROM fits WHERE signature = ? AND replicate = ?"
        return self._database.read_value(query, signature, replicate)

    def read_target(self, data_signature: str, replicate: int) -> bytes | None:
        query = "SELECT target FROM targets WHERE data_signature = ? AND replicate = ?"
        return self._database.read_value(query, data_signature, replicate)

    def read_metric_sets(self) -> dict[str, dict[str, dict[str, Any]]]:
        return self._read_documents("metric_sets")

    def read_runs(self) -> dict[str, dict[str, Any]]:
        return self._read_documents("runs")

    def _read_documents(self, table: str) -> dict[str, Any]:
        rows = self._database.execute_sql(f"SELECT * FROM {table} ORDER BY rowid")
        return {key: json.loads(text) for key, text in rows}

    def _prepare_tables(self, create: bool, read_only: bool) -> None:
        if create:
            create_tables(self._database)
        needs_migration = read_format_version(self._database) < FORMAT_VERSION
        is_writable = all(os.access(path, os.W_OK) for path in (self.path, self.path.parent))
        if not create and (needs_migration if read_only else not is_writable):
            self._database.switch_to_temporary_copy()
        if needs_migration:
            migrate_tables(self._database)

    def _convert_error(self, error: BaseException) -> InputError:
        message = f"The store '{self.path}' cannot be used: {error}."
        if get_error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            message += " The disk may be full. Stored results are safe: free some space and run again."
        return InputError(message)


def find_usable_signature(signature: str, is_usable: Callable[[str], bool]) -> str:
    """Return `signature`, or the first of its numbered variants for which `is_usable` is true."""
    variants = (f"{signature[:DIGEST_LENGTH]}-{number}" for number in itertools.count(2))
    return next(filter(is_usable, itertools.chain([signature], variants)))
