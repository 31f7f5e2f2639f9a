"""The readers of DataFrames and Parquet files."""

from pathlib import Path

import pandas as pd

from gxgbench.datasets.formats.header import find_label_columns
from gxgbench.datasets.formats.text_file import SUBSET_ADVICE
from gxgbench.datasets.raw_table import RawTable, build_table, format_cell
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError, MissingDependencyError
from gxgbench.utils.memory import require_memory

_MEMORY_PER_CELL = 32


def read_dataframe(frame: pd.DataFrame, source: str, options: ReadOptions, log: ReadLog) -> RawTable:
    """Convert `frame` without modifying it. An index that has a name or holds strings becomes a column."""
    is_nested = [
        not pd.api.types.is_numeric_dtype(dtype) and _has_nested_values(frame.iloc[:, column])
        for column, dtype in enumerate(frame.dtypes)
    ]
    if any(is_nested):
        log.add_exclusions(
            "column", map(format_cell, frame.columns[is_nested]), "lists or other nested values"
        )
        frame = frame.loc[:, [not flag for flag in is_nested]]
    if frame.empty:
        raise InputError(f"There are no rows or no columns in {source}.")
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    names = [format_cell(name) for name in frame.columns]
    frame = frame.copy(deep=False)
    for column in find_label_columns(names, options):
        frame.isetitem(column, frame.iloc[:, column].astype(object))  # A float cannot hold a long integer id.
    row_locations = [f"row {row + 1}" for row in range(len(frame))]
    return build_table(frame, names, source, row_locations, options, options.decimal or ".")


def read_parquet(path: Path, options: ReadOptions, log: ReadLog) -> RawTable:
    try:
        from pyarrow.parquet import read_metadata
    except ImportError:
        raise MissingDependencyError("Reading Parquet", "pyarrow") from None
    metadata = read_metadata(path)
    data_bytes = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    memory_estimate = _MEMORY_PER_CELL * metadata.num_rows * metadata.num_columns + data_bytes
    require_memory(memory_estimate, f"Reading {path.name}", SUBSET_ADVICE)
    return read_dataframe(pd.read_parquet(path), path.name, options, log)


def _has_nested_values(column: pd.Series) -> bool:
    values = column.to_numpy(dtype=object)
    return pd.api.types.infer_dtype(values) != "string" and any(map(pd.api.types.is_list_like, values))
