"""A SQLite connection that waits for locks visibly and can be interrupted."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gxgbench.utils.log import logger

_LOCK_TIMEOUT_SECONDS = 600.0
_LOCK_POLL_SECONDS = 0.2  # Python handles no signal while SQLite waits
_LOCK_NOTICE_SECONDS = 2.0
_PRIMARY_CODE_MASK = 0xFF


class Database:
    """The database at `path`, with a rollback journal.

    Unlike a write-ahead log, a rollback journal works on network file systems and on a full disk.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock_timeout = _LOCK_TIMEOUT_SECONDS
        self._connection = _open_connection(path)

    def close(self) -> None:
        self._connection.close()

    def switch_to_temporary_copy(self) -> None:
        """Continue on a temporary copy, so that later writes leave the file unchanged."""
        with contextlib.closing(self._connection) as original:
            self._connection = _open_connection("")
            original.backup(self._connection)

    def execute_sql(self, statement: str, *parameters: Any) -> list[Any]:
        """Execute `statement` and return its rows, waiting up to `lock_timeout` seconds for a lock."""
        start_time = time.monotonic()
        has_logged = False
        while True:
            try:
                return self._connection.execute(statement, parameters).fetchall()
            except sqlite3.OperationalError as error:
                elapsed_seconds = time.monotonic() - start_time
                if get_error_code(error) != sqlite3.SQLITE_BUSY or elapsed_seconds > self.lock_timeout:
                    raise
            if not has_logged and elapsed_seconds > _LOCK_NOTICE_SECONDS:
                logger.warning(
                    f"Waiting up to {self.lock_timeout:g} s for another process to release its lock on "
                    f"'{self.path}'. Press Ctrl-C to stop."
                )
                has_logged = True

    def read_value(self, query: str, *parameters: Any) -> Any:
        """Return the first value of the first row of `query`, or None if it has no rows."""
        rows = self.execute_sql(query, *parameters)
        return rows[0][0] if rows else None

    def insert_rows(self, table: str, rows: Iterable[Sequence[Any]], replace: bool) -> None:
        """Insert `rows`. A row whose key exists is replaced if `replace` is set, and otherwise ignored."""
        conflict_action = "REPLACE" if replace else "IGNORE"
        for row in rows:
            placeholders = ",".join("?" * len(row))
            self.execute_sql(f"INSERT OR {conflict_action} INTO {table} VALUES ({placeholders})", *row)

    @contextlib.contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Commit the block's statements together. A nested block joins the outer transaction."""
        if self._connection.in_transaction:
            yield
            return
        self.execute_sql("BEGIN IMMEDIATE")
        try:
            yield
            self.execute_sql("COMMIT")
        finally:
            self._connection.rollback()  # has no effect after the commit


def get_error_code(error: BaseException) -> int:
    """Return SQLite's primary result code for `error`."""
    return getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_MASK


def _open_connection(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_LOCK_POLL_SECONDS, isolation_level=None, check_same_thread=False)
