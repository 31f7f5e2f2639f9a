"""`Cohort`, the samples of the data with their phenotypes, and the row filters."""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gxgbench.datasets import tcga
from gxgbench.datasets.formats.numbers import parse_number
from gxgbench.datasets.missing_codes import MISSING_CODES
from gxgbench.datasets.raw_table import RawTable, build_table
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ROW_FILTER, ReadOptions
from gxgbench.datasets.sample_ids import (
    combine_ids,
    find_id_columns,
    find_row_counters,
    get_family_ids,
    requires_family_ids,
)
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_list

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MIN_ASSOCIATION_Z = 3.29  # This is a two-sided p-value of 0.001.
_MAX_STATUS_LEVELS = 5
_MAX_LISTED_ROWS = 4


class Cohort:
    """Tables whose rows are the same samples in the same order. The first table is the data."""

    def __init__(self, data: RawTable, options: ReadOptions, log: ReadLog) -> None:
        self.options = options
        self.log = log
        self.tables = [data]
        self.id_column = next(iter(find_id_columns(data, options)), None)
        self.row_counter_mask = find_row_counters(data)
        if self.id_column is None:
            self.ids = data.row_locations
            return
        self.ids = data.get_texts(self.id_column)
        family_ids = get_family_ids(data, self.id_column)
        if family_ids is not None and requires_family_ids(data, self.id_column):
            self.ids = combine_ids(family_ids, self.ids)
            log.add_note(f"Several families share an IID in {data.source}, so the sample ids are FID_IID.")
        elif data.names[self.id_column] != options.id:
            log.add_note(
                f"Read the sample ids from {data.column_locations[self.id_column]} of {data.source}."
            )
        row_locations = [
            location if not sample_id or f"'{sample_id}'" in location else f"{location} ({sample_id})"
            for location, sample_id in zip(data.row_locations, self.ids, strict=True)
        ]
        self.tables = [replace(data, row_locations=np.array(row_locations, dtype=object))]
        if tcga.are_mostly_barcodes(self.ids):
            frame = pd.DataFrame(tcga.derive_barcode_columns(self.ids))
            self.tables.append(build_table(frame, list(frame), "the ids", row_locations, ReadOptions()))

    @property
    def data(self) -> RawTable:
        return self.tables[0]

    def has_column(self, name: str) -> bool:
        return any(name in table.column_indices for table in self.tables)

    def get_column(self, name: str) -> tuple[RawTable, int]:
        """Return the table and the index of the column `name`. A phenotype table takes precedence."""
        for table in reversed(self.tables):
            if name in table.column_indices:
                if table.names.count(name) > 1:
                    raise InputError(
                        f"{table.source} has several columns named '{name}'. Rename all but one."
                    )
                return table, table.column_indices[name]
        raise UnknownNameError(
            "column", name, (name for table in self.tables for name in table.names if name)
        )

    def get_texts(self, name: str) -> np.ndarray:
        table, column = self.get_column(name)
        return table.get_texts(column)

    def get_labels(self, name: str) -> np.ndarray:
        """Return the column `name` for grouping rows. The id column gives the ids, which include any FID."""
        is_id_column = self.id_column is not None and name == self.data.names[self.id_column]
        return self.ids if is_id_column else self.get_texts(name)

    def retain_rows(self, mask: np.ndarray, reason: str) -> None:
        """Exclude the rows outside `mask` for `reason`, and report it if that depends on the outcome."""
        if mask.all():
            return
        self.log.add_exclusions(
            "row", np.where(self.ids == "", self.data.row_locations, self.ids)[~mask], reason
        )
        if not mask.any():
            raise InputError(f"No rows remain: the last {len(mask):,} were excluded ({reason}).")
        outcome_name = self.options.event or self.options.outcome
        has_outcome = outcome_name is not None and self.has_column(outcome_name)
        if has_outcome and (association := self.describe_association(~mask, str(outcome_name))):
            self.log.add_note(
                "That exclusion depends on the outcome, which can bias the results: it removes "
                f"{association}."
            )
        rows = np.flatnonzero(mask)
        self.tables = [table.take_rows(rows) for table in self.tables]
        self.ids = self.ids[rows]

    def describe_association(self, mask: np.ndarray, name: str) -> str | None:
        """Describe the rows in `mask` by the column `name`, or return None if the two are not associated."""
        table, column = self.get_column(name)
        texts = table.get_texts(column)
        is_present = texts != ""
        mask = mask[is_present]
        texts = texts[is_present]
        if mask.all() or not mask.any():
            return None
        levels = sorted(set(texts))
        if len(levels) > _MAX_STATUS_LEVELS:
            values = table.numbers[is_present, column]
            if not np.isfinite(values).all() or not _is_associated(mask, pd.Series(values).rank().to_numpy()):
                return None
            medians = np.median(values[mask]), np.median(values[~mask])
            return f"rows with a median {name} of {medians[0]:.4g}, against {medians[1]:.4g} in the others"
        level_masks = {level: texts == level for level in levels}
        if not any(
            _is_associated(mask, is_level) or (mask[is_level].all() and is_level.sum() > 1)
            for is_level in level_masks.values()
        ):
            return None
        return format_list(
            f"{mask[is_level].sum():,} of {is_level.sum():,} rows with {name} '{level}'"
            for level, is_level in level_masks.items()
        )

    def apply_filter(self, condition: str) -> None:
        """Retain the rows that satisfy `condition`, which a missing value never does."""
        match = ROW_FILTER.fullmatch(condition)
        option = format_option("where", condition)
        if not match:
            raise InputError(f"Invalid {option}: expected a form such as race=white, stage!=3,4 or age>=50.")
        table, column = self.get_column(match["column"])
        operand = match["value"].strip("'\"")
        texts = table.get_texts(column)
        values = [operand] if operand in texts else operand.split(",")
        if match["operator"] in _COMPARISONS:
            if math.isnan(parse_number(operand)):
                raise InputError(f"Invalid {option}: '{operand}' is not a number.")
            mask = _COMPARISONS[match["operator"]](table.require_numbers(column), parse_number(operand))
        elif match["operator"] == "!=":
            if "" in texts:  # A missing value code no longer occurs once it has been read as missing.
                values = [
                    value
                    for value in values
                    if parse_number(value.strip()) not in (0, *MISSING_CODES)
                    or parse_number(value.strip()) in table.numbers[:, column]
                ]
            mask = ~match_values(table, column, values) & (texts != "")
        else:
            mask = match_values(table, column, values)
        if match["column"] in self.options.outcome_columns and not mask[texts != ""].all():
            self.log.add_note(f"The filter {option} selects rows by their outcome.")
        self.retain_rows(mask, f"not {condition}")

    def retain_first_rows(self, name: str) -> None:
        """Retain the first row for each value of the column `name`, and the rows in which it is missing."""
        labels = self.get_labels(name)
        self.retain_rows(~pd.Index(labels).duplicated() | (labels == ""), f"not the first row of its {name}")

    def require_distinct_ids(self) -> None:
        if self.id_column is None:
            return
        if "" in self.ids:
            row = (self.ids == "").argmax()
            raise self.data.create_cell_error(row, self.id_column, "is not an id. Every sample needs one.")
        name = self.data.names[self.id_column]
        sample_id, count = Counter(self.ids).most_common(1)[0]
        if count > 1 and name != self.options.group:
            locations = format_list(self.data.row_locations[self.ids == sample_id], _MAX_LISTED_ROWS)
            raise InputError(
                f"{self.data.source} has the id '{sample_id}' {count} times ({locations}). If the column "
                f"'{name}' is not the sample id, name the right one with {format_option('id')}. Otherwise, "
                f"retain the first row of each id with {format_option('one_per', name)}, or assign its rows "
                f"to the same side of each split with {format_option('group', name)}."
            )

    def assign_groups(self) -> np.ndarray | None:
        """Return each row's group by `options.group`, or else by patient. Return None if all are distinct."""
        patient_columns = filter(self.has_column, ("PATIENT_ID", tcga.PATIENT_COLUMN))
        name = self.options.group or next(patient_columns, None)
        if name is None:
            return None
        labels = self.get_labels(name)
        groups, distinct_labels = pd.factorize(np.where(labels == "", self.data.row_locations, labels))
        if len(distinct_labels) == len(groups):
            return None
        self.log.add_note(
            f"The {len(groups):,} rows form {len(distinct_labels):,} groups by {name}, which splits do not "
            f"divide. Fits treat rows as independent; {format_option('one_per', name)} retains one row of "
            "each."
        )
        return groups

    def report_mixed_tissues(self) -> None:
        if not self.has_column(tcga.TISSUE_COLUMN):
            return
        tissue_counts = Counter(self.get_texts(tcga.TISSUE_COLUMN))
        if len(tissue_counts) > 1:
            counts = format_list(
                f"{count} {tissue or 'unknown'}" for tissue, count in tissue_counts.most_common()
            )
            option = format_option("where", f"{tcga.TISSUE_COLUMN}=primary")
            self.log.add_note(f"The barcodes show several tissue types: {counts}. {option} selects one.")


def match_values(table: RawTable, column: int, values: Sequence[str]) -> np.ndarray:
    """Return a mask of the rows in which `column` equals one of the `values`, ignoring case.

    Raise UnknownNameError for a value that does not occur.
    """
    texts = table.get_texts(column)
    lowercase_texts = np.array([text.lower() for text in texts], dtype=object)
    mask = np.zeros(len(table), dtype=bool)
    for value in map(str.strip, values):
        is_equal = (lowercase_texts == value.lower()) | (table.numbers[:, column] == parse_number(value))
        if not is_equal.any():
            raise UnknownNameError(f"value of {table.names[column]}", value, set(texts) - {""})
        mask |= is_equal
    return mask


def _is_associated(mask: np.ndarray, values: np.ndarray) -> bool:
    """Test whether `values` differ between the rows inside and outside `mask`, by their correlation."""
    if values.min() == values.max():
        return False
    return bool(abs(np.corrcoef(mask, values)[0, 1]) * math.sqrt(len(mask)) > _MIN_ASSOCIATION_Z)
