"""The covariates, and the encoding of factors."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gxgbench.datasets.cohort import Cohort
from gxgbench.datasets.column_patterns import SAMPLE_ID, match_columns
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option

_MIN_ROWS_PER_LEVEL = 3
_MAX_CASE_SENSITIVE_LENGTH = 2  # Short levels such as Aa and AA may differ only in case.


class Covariate(NamedTuple):
    values: np.ndarray
    levels: tuple[str, ...] = ()
    """The levels of a factor, which `values` index. The most frequent level is first."""


def expand_covariate_patterns(
    options: ReadOptions, data: RawTable, phenotype_tables: Sequence[RawTable]
) -> ReadOptions:
    """Replace the ranges and wildcards among the covariates and factors of `options` with column names.

    A pattern that matches in `phenotype_tables` is not applied to `data`, where `PC*` would match PCNA.
    """
    reserved_names = {*options.outcome_columns, options.id, options.phenotype_id}

    def expand_pattern(pattern: str) -> list[str]:
        if any(pattern in table.column_indices for table in (data, *phenotype_tables)):
            return [pattern]
        for tables in (phenotype_tables, [data]):
            names = [
                table.names[column]
                for table in tables
                for column in np.flatnonzero(match_columns(table.names, [pattern]))
            ]
            if names := [
                name for name in names if name not in reserved_names and not SAMPLE_ID.fullmatch(name)
            ]:
                return names
        return [pattern]

    updates = {
        field: tuple(name for pattern in getattr(options, field) for name in expand_pattern(pattern))
        for field in ("covariates", "factors")
    }
    return options.model_copy(update=updates)


def read_covariate(cohort: Cohort, name: str) -> Covariate:
    table, column = cohort.get_column(name)
    if len(set(table.get_texts(column)) - {""}) < 2:
        raise InputError(
            f"The covariate '{name}' does not vary in these rows. Remove it from the covariates."
        )
    if name in cohort.options.factors or table.is_text_column(column):
        return encode_factor(table, column)
    advice = f"If the values are categories, pass {format_option('factors', name)}."
    return Covariate(table.require_numbers(column, advice))


def encode_factor(table: RawTable, column: int) -> Covariate:
    texts = table.get_texts(column)
    level_counts = Counter(texts[texts != ""])
    if len(level_counts) > max(len(texts) / _MIN_ROWS_PER_LEVEL, 2):
        raise InputError(
            f"The column '{table.names[column]}' has {len(level_counts):,} levels in {len(texts):,} rows, "
            f"which is too many: a factor needs at least {_MIN_ROWS_PER_LEVEL} rows for each level on "
            "average."
        )
    levels = tuple(sorted(level_counts, key=lambda level: (-level_counts[level], level)))
    spellings: dict[str, str] = {}
    for level in levels:
        usual_spelling = spellings.setdefault(unicodedata.normalize("NFKC", level).lower().rstrip("."), level)
        if usual_spelling != level and len(level) > _MAX_CASE_SENSITIVE_LENGTH:
            problem = f"is spelled '{usual_spelling}' in other rows. Use one spelling."
            raise table.create_cell_error((texts == level).argmax(), column, problem)
    codes = {level: float(code) for code, level in enumerate(levels)}
    return Covariate(np.array([codes.get(text, np.nan) for text in texts]), levels)
