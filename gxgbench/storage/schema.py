"""The tables of the result store, and the migrations from earlier format versions."""

import json
import re
from typing import Any

from gxgbench.exceptions import InputError, UnsupportedFormatVersionError
from gxgbench.storage.database import Database

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"GxGb")
_CREATE_INPUTS_TABLE = (
    "CREATE TABLE inputs (signature, name, fingerprint, PRIMARY KEY (signature, name, fingerprint))"
)
_CREATE_STATEMENTS = (
    """CREATE TABLE cells (scenario, method, scenario_identity, method_identity, data_signature, signature,
       replicates, design, PRIMARY KEY (scenario, method))""",
    """CREATE TABLE tasks (signature, replicate, status, seconds, scores, undefined, metric_set, converged,
       largest_size, tuning, curve, reason, notes, traceback, repeat, run,
       PRIMARY KEY (signature, replicate))""",
    "CREATE TABLE fits (signature, replicate, fit, PRIMARY KEY (signature, replicate))",
    "CREATE TABLE targets (data_signature, replicate, target, PRIMARY KEY (data_signature, replicate))",
    "CREATE TABLE metric_sets (id PRIMARY KEY, metrics)",
    "CREATE TABLE runs (id PRIMARY KEY, provenance)",
    _CREATE_INPUTS_TABLE,
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_VERSION_1_CONTROLS = {"oracle": "upper_bound", "empty": "null_model"}
_VERSION_1_SIZED_METRIC = re.compile(r"tp(\d+)_(?:main|int)")
_VERSION_2_METRIC_DEFAULTS = {
    "tolerance": "2%",
    "proportion": False,
    "criterion": None,
    "criterion_order": 100,
}


def create_tables(database: Database) -> None:
    """Create the tables if `database` is empty."""
    with database.open_transaction():
        if not database.read_value("SELECT count(*) FROM sqlite_master"):
            for statement in _CREATE_STATEMENTS:
                database.execute_sql(statement)


def read_format_version(database: Database) -> int:
    """Return the format version of `database`, or raise InputError if this release cannot read it."""
    if database.read_value("PRAGMA application_id") != _APPLICATION_ID:
        raise InputError(f"'{database.path}' is not a gxgbench store. Choose another directory.")
    version = database.read_value("PRAGMA user_version")
    if not 1 <= version <= FORMAT_VERSION:
        raise UnsupportedFormatVersionError(database.path, version)
    return version


def migrate_tables(database: Database) -> None:
    """Bring `database` to `FORMAT_VERSION` in one transaction."""
    with database.open_transaction():
        if read_format_version(database) == 1:
            _migrate_from_version_1(database)


def _migrate_from_version_1(database: Database) -> None:
    database.execute_sql(_CREATE_INPUTS_TABLE)
    cells = database.execute_sql("SELECT rowid, data_signature, signature, design FROM cells")
    for row_id, data_signature, signature, design_text in cells:
        design = json.loads(design_text)
        control = (
            "upper_bound" if design.get("uses_truth") else _VERSION_1_CONTROLS.get(design["method_name"])
        )
        design |= {
            "control": control,
            # Version 1 hashed the code into the signatures, so only equal signatures show equal code.
            "scenario_code": data_signature,
            "method_code": signature,
        }
        database.execute_sql("UPDATE cells SET design = ? WHERE rowid = ?", json.dumps(design), row_id)
    for metric_set, metrics_text in database.execute_sql("SELECT * FROM metric_sets"):
        metrics = {
            name: _migrate_metric(name, metadata) for name, metadata in json.loads(metrics_text).items()
        }
        database.execute_sql(
            "UPDATE metric_sets SET metrics = ? WHERE id = ?", json.dumps(metrics), metric_set
        )
    database.execute_sql("PRAGMA user_version = 2")


def _migrate_metric(name: str, metadata: dict[str, Any]) -> dict[str, Any]:
    """Add the fields of version 2. Version 1 stated a metric's model size only in its name."""
    size_match = _VERSION_1_SIZED_METRIC.fullmatch(name)
    return _VERSION_2_METRIC_DEFAULTS | {"model_size": size_match and int(size_match[1])} | metadata
