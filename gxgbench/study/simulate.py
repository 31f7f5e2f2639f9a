"""One replicate of a scenario as tables, for use outside gxgbench."""

import contextlib
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxgbench.base.scenario import Data, Truth
from gxgbench.base.terms import format_implicant, format_term, get_implicant_term
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.study.plan import plan_scenarios
from gxgbench.utils.file_digest import compute_file_digest
from gxgbench.utils.hashing import compute_digest
from gxgbench.utils.memory import require_memory
from gxgbench.utils.output_directory import ARCHIVE_DIRECTORY, OutputDirectory

_FILE_NAMES = ("train.csv", "test.csv", "truth.csv")
_ARCHIVE_DIGEST_LENGTH = 8
_MAX_EXACT_INTEGER = 2**53
_TABLE_BYTES_PER_VALUE = 32


def simulate(
    scenario: Any,
    seed: int = 0,
    replicate: int = 0,
    output: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
) -> dict[str, pd.DataFrame]:
    """Return the data that `run` draws for one replicate of a scenario.

    Parameters
    ----------
    scenario : str, dict or Scenario
        One scenario, such as ``"wu:case=2,p=100"``.
    seed : int, default 0
        The seed of the study.
    replicate : int, default 0
        The replicate, numbered from 0.
    output : str or Path, optional
        A directory in which to write the tables as CSV files. Those of another simulation are moved to its
        subdirectory ``earlier``.
    plugins : list of str or Path, default ()
        Plugin files that register scenarios.

    Returns
    -------
    dict of str to pandas.DataFrame
        The table ``train`` and, if the scenario has them, ``test`` and ``truth``. The outcome is the
        column ``y``, or ``time`` and ``event``, with the prefix ``outcome_`` if a gene has such a name.
    """
    planned_scenario, *other_scenarios = itertools.islice(plan_scenarios(scenario, Registry(plugins)), 2)
    if other_scenarios:
        raise InputError(f"'{scenario}' is a grid of scenarios, but simulate takes one.")
    data = planned_scenario.draw_data(seed, replicate)
    value_count = data.X.size + (0 if data.X_test is None else data.X_test.size)
    require_memory(_TABLE_BYTES_PER_VALUE * value_count, f"Tabulating {value_count:,} values")
    tables = {"train": _build_sample_table(data, data.X, data.y)}
    if data.X_test is not None and data.y_test is not None:
        tables["test"] = _build_sample_table(data, data.X_test, data.y_test)
    if data.truth is not None:
        tables["truth"] = _build_truth_table(data, data.truth)
    if output is not None:
        _write_tables(OutputDirectory(output), tables)
    return tables


def _write_tables(output_directory: OutputDirectory, tables: dict[str, pd.DataFrame]) -> None:
    """Write `tables`. The files of an earlier, different simulation move to the archive directory."""
    output_directory.reserve_files(*(f"{name}.csv" for name in tables))
    earlier_names = list(filter(output_directory.is_generated_file, _FILE_NAMES))
    earlier_digest = _compute_files_digest(output_directory, earlier_names)
    archive_name = f"{ARCHIVE_DIRECTORY}/simulation-{earlier_digest}"
    was_archived = (output_directory.path / archive_name).exists()
    for name in earlier_names:
        output_directory.copy_file(name, archive_name)
        output_directory.remove_file(name)
    names = [output_directory.write_table(f"{name}.csv", table).name for name, table in tables.items()]
    if not was_archived and _compute_files_digest(output_directory, names) == earlier_digest:
        for name in names:
            output_directory.remove_file(f"{archive_name}/{name}")
        with contextlib.suppress(OSError):  # the archive directory may hold other simulations
            (output_directory.path / archive_name).rmdir()
            (output_directory.path / ARCHIVE_DIRECTORY).rmdir()


def _compute_files_digest(output_directory: OutputDirectory, names: list[str]) -> str:
    return compute_digest(*(compute_file_digest(output_directory.path / name) for name in names))[
        :_ARCHIVE_DIGEST_LENGTH
    ]


def _build_sample_table(data: Data, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    outcome = {"time": y["time"], "event": y["event"].astype(int)} if data.family == "cox" else {"y": y}
    while not outcome.keys().isdisjoint(data.names):
        outcome = {f"outcome_{name}": values for name, values in outcome.items()}
    table = pd.concat([pd.DataFrame(outcome), pd.DataFrame(X, columns=list(data.names))], axis=1)
    is_integer_column = (table.fillna(0) % 1 == 0).all() & (table.abs().max() < _MAX_EXACT_INTEGER)
    return table.astype(dict.fromkeys(table.columns[is_integer_column], "Int64"))


def _build_truth_table(data: Data, truth: Truth) -> pd.DataFrame:
    implicant_texts = {
        get_implicant_term(implicant): format_implicant(implicant, data.names)
        for implicant in truth.implicants
    }
    rows = [
        (format_term(term, data.names), truth.effects.get(term), implicant_texts.get(term))
        for term in truth.terms
    ]
    return pd.DataFrame(rows, columns=["term", "effect", "implicant"])
