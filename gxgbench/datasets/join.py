"""Joins of phenotype tables to the cohort, by sample id and never by row order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gxgbench.datasets import tcga
from gxgbench.datasets.cohort import Cohort
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.datasets.sample_ids import (
    combine_ids,
    find_id_columns,
    find_plink_column,
    fold_id,
    get_family_ids,
    has_families,
    is_row_number_column,
    requires_family_ids,
)
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count, format_list

_PARENT_ID_PREFIXES = ("patient", "subject", "fid")
_MAX_EXAMPLE_IDS = 3
_COMPOSITE_KEY_NAME = "FID and IID"


class _Key(NamedTuple):
    name: str
    ids: np.ndarray
    is_text: bool


@dataclass
class _Join:
    """The rows of `table` that match each sample, when `data_key` is compared with `phenotype_key`."""

    table: RawTable
    data_key: _Key
    phenotype_key: _Key

    def __post_init__(self) -> None:
        self.matches = _match_ids(self.data_key.ids, self.phenotype_key.ids)
        self.match_count = sum(map(bool, self.matches))
        self.unique_match_count = sum(len(rows) == 1 for rows in self.matches)

    @property
    def evidence(self) -> tuple[bool, bool]:
        """Whether text ids match, or else the column names. Numbers of different meaning match by chance."""
        is_text = self.data_key.is_text and self.phenotype_key.is_text
        has_same_name = _normalize_name(self.data_key.name) == _normalize_name(self.phenotype_key.name)
        return is_text, has_same_name and not is_text

    def conflicts_with(self, other: _Join) -> bool:
        return any(
            rows and other_rows and rows != other_rows
            for rows, other_rows in zip(self.matches, other.matches, strict=True)
        )


def join_phenotypes(cohort: Cohort, tables: Sequence[RawTable]) -> None:
    """Join `tables` to `cohort`, best match first, because a table may supply the key of another."""
    if tables and (cohort.id_column is None or is_row_number_column(cohort.data, cohort.id_column)):
        raise InputError(
            f"Files are joined by sample id, but {cohort.data.source} has no recognizable column of ids. "
            f"Name it with {format_option('id')}."
        )
    pending_tables = list(tables)
    while pending_tables:
        candidate_joins = [_list_joins(cohort, table) for table in pending_tables]
        index = max(range(len(pending_tables)), key=lambda index: candidate_joins[index][0].match_count)
        del pending_tables[index]
        _require_unambiguous_join(cohort, candidate_joins[index])
        _apply_join(cohort, candidate_joins[index][0])


def find_phenotype_id_columns(table: RawTable, options: ReadOptions) -> list[int]:
    """Return the columns of the phenotype `table` that may be its join key."""
    for name in (options.phenotype_id, options.id):
        if name in table.column_indices:
            return [table.column_indices[name]]
    columns = [
        column for column in find_id_columns(table, options) if not is_row_number_column(table, column)
    ]
    return columns or ([0] if table.is_text_column(0) else [])


def _list_joins(cohort: Cohort, table: RawTable) -> list[_Join]:
    """Return the possible joins of `table` to `cohort`, the most reliable first."""
    joins = [_Join(table, *keys) for keys in _iterate_key_pairs(cohort, table)]
    if not joins:
        raise InputError(
            f"{table.source} has no recognizable column of sample ids. Name it with "
            f"{format_option('phenotype_id')}. Its columns are {format_list(filter(None, table.names))}."
        )
    return sorted(
        joins,
        key=lambda join: (
            join.unique_match_count > 0,
            join.match_count > 0,
            join.evidence,
            join.unique_match_count,
        ),
        reverse=True,
    )


def _iterate_key_pairs(cohort: Cohort, table: RawTable) -> Iterator[tuple[_Key, _Key]]:
    data = cohort.data
    data_columns = find_id_columns(data, cohort.options)
    if cohort.options.id in data.column_indices:
        data_columns = data_columns[:1]
    for column in find_phenotype_id_columns(table, cohort.options):
        name = table.names[column]
        if name.lower().startswith(_PARENT_ID_PREFIXES) and cohort.has_column(name):
            yield _create_key(*cohort.get_column(name)), _create_key(table, column)
        for data_column in data_columns:
            if not is_row_number_column(data, data_column):
                yield from _iterate_column_keys(cohort, data_column, table, column)


def _iterate_column_keys(
    cohort: Cohort, data_column: int, table: RawTable, column: int
) -> Iterator[tuple[_Key, _Key]]:
    """Yield the keys that compare `data_column` with `column`, which include the FID as PLINK specifies."""
    data_key = _create_key(cohort.data, data_column)
    phenotype_key = _create_key(table, column)
    data_families = get_family_ids(cohort.data, data_column)
    phenotype_families = get_family_ids(table, column)
    is_iid_ambiguous = requires_family_ids(cohort.data, data_column) or requires_family_ids(table, column)
    ignores_families = data_key.name == cohort.options.id and not is_iid_ambiguous
    if has_families(data_families) and has_families(phenotype_families) and not ignores_families:
        assert data_families is not None and phenotype_families is not None
        yield (
            _Key(_COMPOSITE_KEY_NAME, combine_ids(data_families, data_key.ids, " "), True),
            _Key(_COMPOSITE_KEY_NAME, combine_ids(phenotype_families, phenotype_key.ids, " "), True),
        )
        return
    if not is_iid_ambiguous:
        yield data_key, phenotype_key
    if data_families is not None:
        yield _Key("FID_IID", combine_ids(data_families, data_key.ids), True), phenotype_key
    if phenotype_families is not None:
        yield data_key, _Key("FID_IID", combine_ids(phenotype_families, phenotype_key.ids), True)


def _create_key(table: RawTable, column: int) -> _Key:
    return _Key(table.names[column], table.get_texts(column), table.is_text_column(column))


def _normalize_name(name: str) -> str:
    """Return the same string for `sample`, `Sample ID` and `sample_id`."""
    return re.sub(r"[ ._-]|(?<=...)id$", "", name.casefold())


def _require_unambiguous_join(cohort: Cohort, joins: Sequence[_Join]) -> None:
    """Raise InputError if the first of the `joins` matches nothing, or another is equally plausible."""
    join = joins[0]
    table = join.table
    if not join.match_count:
        raise InputError(
            f"No sample id of {cohort.data.source} ({format_list(join.data_key.ids, _MAX_EXAMPLE_IDS)}) is "
            f"in {table.source} ({format_list(join.phenotype_key.ids, _MAX_EXAMPLE_IDS)}). "
            + _format_join_advice(cohort, join)
        )
    for other in joins[1:]:
        is_plausible = other.evidence == join.evidence and other.match_count > join.match_count / 2
        if is_plausible and not join.evidence[0] and join.conflicts_with(other):
            raise InputError(
                f"The join of {cohort.data.source} and {table.source} is ambiguous: '{join.data_key.name}' "
                f"matches '{join.phenotype_key.name}', and '{other.data_key.name}' matches "
                f"'{other.phenotype_key.name}', with different results. Name the columns with "
                f"{format_option('id')} and {format_option('phenotype_id')}."
            )


def _format_join_advice(cohort: Cohort, join: _Join) -> str:
    for table in (cohort.data, join.table):
        iid_column = find_plink_column(table, "IID")
        if iid_column is not None and requires_family_ids(table, iid_column):
            return (
                f"Several families share an IID in {table.source}, so both files need the same FID and IID "
                "columns, or ids of the form FID_IID."
            )
    if join.data_key.name == _COMPOSITE_KEY_NAME:
        return f"They are compared by FID and IID. To compare IID alone, pass {format_option('id', 'IID')}."
    return (
        f"Name the columns of ids with {format_option('id')} and {format_option('phenotype_id')}, or the "
        f"orientation with {format_option('rows')}. Both files need a header."
    )


def _apply_join(cohort: Cohort, join: _Join) -> None:
    table = join.table
    phenotype_ids = join.phenotype_key.ids
    used_names = [name for name in cohort.options.value_columns if name in table.column_indices]
    used_columns = [table.get_texts(table.column_indices[name]) for name in used_names]
    repeated_rows = {rows[0]: rows for rows in join.matches if len(rows) > 1}
    for first_row, rows in repeated_rows.items():
        if any(len(set(texts[rows])) > 1 for texts in used_columns):
            raise InputError(
                f"{table.source} has rows that disagree for the id '{phenotype_ids[first_row]}' "
                f"({format_list(table.row_locations[rows])}). Delete all but one of them, or name another "
                f"column of ids with {format_option('phenotype_id')}."
            )
    log = cohort.log
    if repeated_rows:
        log.add_note(
            f"{table.source} has several rows for {format_list(phenotype_ids[list(repeated_rows)])}. "
            "They agree in the columns that are used."
        )
    unmatched_count = len(table) - len({row for rows in join.matches for row in rows})
    log.add_note(
        f"Joined {format_count(join.match_count, 'sample')} to {table.source} on "
        f"{join.phenotype_key.name or 'its first column'}; it has "
        f"{format_count(unmatched_count, 'other row')}."
    )
    for name in filter(cohort.has_column, used_names):
        log.add_note(f"Read '{name}' from {table.source}, although another table has it too.")
    cohort.retain_rows(np.array([bool(rows) for rows in join.matches]), f"not in {table.source}")
    cohort.tables.append(table.take_rows(np.array([rows[0] for rows in join.matches if rows])))


def _match_ids(data_ids: np.ndarray, phenotype_ids: np.ndarray) -> list[list[int]]:
    """Return the indices of the `phenotype_ids` that equal each of the `data_ids`.

    Barcodes match at the finest level that both have. Case matters only if it distinguishes two ids.
    """
    spelling_counts = Counter(map(fold_id, set(data_ids))) | Counter(map(fold_id, set(phenotype_ids)))

    def normalize_id(sample_id: str) -> str:
        folded_id = fold_id(sample_id)
        return sample_id if spelling_counts[folded_id] > 1 else folded_id

    rows_by_id = defaultdict(list)
    rows_by_prefix = defaultdict(list)
    for row, sample_id in enumerate(phenotype_ids):
        barcode = tcga.parse_barcode(sample_id)
        if sample_id:
            rows_by_id[barcode or normalize_id(sample_id)].append(row)
        for prefix in tcga.list_barcode_prefixes(barcode) if barcode else ():
            rows_by_prefix[prefix].append(row)

    def find_rows(sample_id: str) -> list[int]:
        barcode = tcga.parse_barcode(sample_id)
        if barcode is None:
            return rows_by_id.get(normalize_id(sample_id), [])
        prefix_rows = (
            rows_by_id[prefix] for prefix in tcga.list_barcode_prefixes(barcode) if prefix in rows_by_id
        )
        return next(prefix_rows, rows_by_prefix.get(barcode, []))

    return [find_rows(sample_id) for sample_id in data_ids]
