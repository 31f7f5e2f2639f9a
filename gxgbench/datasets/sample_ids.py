"""Identification of the columns that hold sample ids."""

import re

import numpy as np

from gxgbench.datasets.column_patterns import SAMPLE_ID
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_options import ReadOptions

_MIN_DISTINCT_ID_FRACTION = 0.8
_MIN_ROWS = 4
_UNKNOWN_FAMILY_ID = "0"
_ALIGNMENT_FILE = re.compile(
    r"(.*[/\\])?(?P<id>.+?)([._]?Aligned\.(sortedByCoord\.)?out)?([._]sort(ed)?)?\.(bam|sam|cram)"
)


def find_id_columns(table: RawTable, options: ReadOptions) -> list[int]:
    """Return the columns that could identify the rows of `table`, the most probable first."""
    explicit_columns = [table.column_indices[options.id]] if options.id in table.column_indices else []
    if (iid_column := find_plink_column(table, "IID")) is not None:
        return list(dict.fromkeys([*explicit_columns, iid_column]))
    columns = [
        column
        for column, name in enumerate(table.names)
        if (name or column == 0) and SAMPLE_ID.fullmatch(name)
    ]
    distinct_count = len(set(table.get_texts(0)))
    if table.is_text_column(0) and distinct_count > max(
        _MIN_DISTINCT_ID_FRACTION * len(table), _MIN_ROWS - 1
    ):
        columns.append(0)
    is_counter = find_row_counters(table)
    columns.sort(
        key=lambda column: (
            table.names[column].upper() == "FID",
            is_counter[column],
            -len(set(table.get_texts(column))),
        )
    )
    reserved_names = {*options.outcome_columns, *options.covariate_columns, *options.keep}
    columns = [column for column in columns if table.names[column] not in reserved_names]
    return list(dict.fromkeys([*explicit_columns, *columns]))


def find_plink_column(table: RawTable, name: str) -> int | None:
    """Return the index of the column `name`, "FID" or "IID", in uppercase or lowercase."""
    return table.column_indices.get(name, table.column_indices.get(name.lower()))


def get_family_ids(table: RawTable, id_column: int) -> np.ndarray | None:
    """Return the FID of each row, if `id_column` is PLINK's IID and `table` has family ids."""
    family_column = find_plink_column(table, "FID")
    if family_column is None or id_column != find_plink_column(table, "IID"):
        return None
    family_ids = table.get_texts(family_column)
    family_ids[family_ids == ""] = _UNKNOWN_FAMILY_ID
    return family_ids


def has_families(family_ids: np.ndarray | None) -> bool:
    """Return whether `family_ids` identify families. PLINK 2 writes 0 for an absent FID."""
    return family_ids is not None and bool((family_ids != _UNKNOWN_FAMILY_ID).any())


def requires_family_ids(table: RawTable, id_column: int) -> bool:
    """Return whether several families share an id in `id_column`."""
    family_ids = get_family_ids(table, id_column)
    ids = table.get_texts(id_column)
    return family_ids is not None and len(set(zip(family_ids, ids, strict=True))) > len(set(ids))


def combine_ids(family_ids: np.ndarray, ids: np.ndarray, separator: str = "_") -> np.ndarray:
    """Return FID_IID, which is how PLINK writes a single id. It is "" where one of the `ids` is."""
    return np.where(ids == "", "", family_ids + separator + ids)


def fold_id(sample_id: str) -> str:
    """Case-fold `sample_id`. featureCounts names a sample by its file, so `bam/S1.sorted.bam` gives `s1`."""
    match = _ALIGNMENT_FILE.fullmatch(sample_id) if sample_id.endswith("am") else None
    return (match["id"] if match else sample_id).casefold()


def find_row_counters(table: RawTable) -> np.ndarray:
    """Return a mask of the columns that count the rows of `table` from 0 or 1."""
    is_counter = np.isin(table.numbers[0], (0, 1)) & (len(table) >= _MIN_ROWS)
    with np.errstate(invalid="ignore"):  # The difference of two infinities is undefined.
        for row_count in (_MIN_ROWS, len(table)):  # The first rows eliminate most columns without a copy.
            is_counter[is_counter] = (np.diff(table.numbers[:row_count, is_counter], axis=0) == 1).all(axis=0)
    return is_counter


def is_row_number_column(table: RawTable, column: int) -> bool:
    """Return whether `column` is the unnamed index that R and pandas write, which is not an id."""
    return table.names[column].lower() in ("", "unnamed: 0") and not table.is_text_column(column)
