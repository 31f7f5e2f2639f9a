"""Detection of numeric codes for a missing value, such as -9 and 999, in tables that do not define any."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from gxgbench.datasets.column_patterns import SAMPLE_ID, match_columns
from gxgbench.datasets.formats.numbers import parse_number
from gxgbench.datasets.raw_table import RawTable, format_cell
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ROW_FILTER, ReadOptions
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count, format_list

_CATEGORICAL_CODE = 9
_MAX_CATEGORY = 3
_UNSIGNED_CODES = (
    _CATEGORICAL_CODE,
    99,
    999,
    9999,
    99999,
    999999,
    99.9,
    99.99,
    999.9,
    999.99,
    9999.9,
    9999.99,
)
MISSING_CODES = (*_UNSIGNED_CODES, *(-code for code in _UNSIGNED_CODES))

_MIN_SINGLE_DISTANCE = 3  # Distances from the other values' range are in standard deviations.
_MIN_REPEATED_DISTANCE = 1
_MIN_REPEATED_COUNT = 3
_MIN_RELATIVE_DISTANCE = 0.12
_NEIGHBOR_OFFSETS = np.array([-2, -1, 1, 2])
_MIN_SPIKE_COUNT = 5
_MIN_SPIKE_RATIO = 5
_BLOCK_COLUMNS = 1024


def clear_value_codes(table: RawTable, column: int, options: ReadOptions, log: ReadLog) -> None:
    """Clear the codes in `column`, which is an outcome, a covariate or the subject of a row filter.

    A factor's positive levels are not codes, nor are values that `options` name as cases or select.
    """
    name = table.names[column]
    if SAMPLE_ID.fullmatch(name) or match_columns([name], options.keep)[0]:
        return
    named_texts = list(options.case) if name in (options.outcome, options.event) else []
    for match in filter(None, map(ROW_FILTER.fullmatch, options.where)):
        if match["column"] == name and match["operator"] in ("=", "=="):
            named_texts += match["value"].split(",")
    named_values = {parse_number(text.strip()) for text in named_texts}
    is_factor = name in options.factors
    codes = [code for code in MISSING_CODES if code not in named_values and (code < 0 or not is_factor)]
    for code, _, is_distant, _ in _iterate_codes(table.numbers[:, [column]], codes):
        if is_distant[0]:
            _clear_code(table, code, [column], log)
        elif not is_factor:
            _refuse_spike(table, column, code, "na")


def clear_gene_codes(table: RawTable, column_mask: np.ndarray, log: ReadLog) -> None:
    """Clear the codes in the genes of `table` that `column_mask` selects."""
    X = table.numbers
    has_extreme_code = np.isin(np.fmin.reduce(X), MISSING_CODES) | np.isin(np.fmax.reduce(X), MISSING_CODES)
    candidates = np.flatnonzero(column_mask & has_extreme_code)
    columns_by_code: dict[float, list[int]] = defaultdict(list)
    impossible_columns_by_code: dict[float, list[int]] = defaultdict(list)
    nearby_columns_by_code: dict[float, list[int]] = defaultdict(list)
    for start in range(0, len(candidates), _BLOCK_COLUMNS):
        columns = candidates[start : start + _BLOCK_COLUMNS]
        for code, counts, is_distant, has_wrong_sign in _iterate_codes(X[:, columns], MISSING_CODES):
            columns_by_code[code] += columns[is_distant].tolist()
            impossible_columns_by_code[code] += columns[has_wrong_sign].tolist()
            nearby_columns_by_code[code] += columns[~is_distant & (counts >= _MIN_SPIKE_COUNT)].tolist()
    for code, distant_columns in columns_by_code.items():
        if not distant_columns and not nearby_columns_by_code[code]:
            continue
        # Among thousands of genes, an outlier can equal a code by chance. Its neighbors then occur as often.
        neighbor_count = sum(np.equal(X, code + offset).sum() for offset in _NEIGHBOR_OFFSETS)
        if np.equal(X, code).sum() <= neighbor_count:
            _clear_code(table, code, impossible_columns_by_code[code], log)
            continue
        _clear_code(table, code, distant_columns, log)
        for column in nearby_columns_by_code[code]:
            _refuse_spike(table, column, code, "gene_na")


def _iterate_codes(
    X: np.ndarray, codes: Sequence[float]
) -> Iterator[tuple[float, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each of the `codes` that occurs in `X`, with three arrays over the columns.

    They are its count, whether it is far outside the other values, and whether it is negative unlike them.
    """
    is_code = np.isin(X, codes)
    if not is_code.any():
        return
    is_value = ~is_code & np.isfinite(X)
    values = np.where(is_value, X, np.nan)
    minimums = np.fmin.reduce(values)
    maximums = np.fmax.reduce(values)
    value_counts = np.maximum(is_value.sum(axis=0), 1)
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.nansum(values, axis=0) / value_counts
        deviations = np.sqrt(np.nansum((values - means) ** 2, axis=0) / value_counts)
    is_categorical = (minimums >= 0) & (minimums < maximums) & (maximums <= _MAX_CATEGORY)
    is_categorical &= ~(values % 1 > 0).any(axis=0)
    for code in np.unique(X[is_code]).tolist():
        counts = np.equal(X, code).sum(axis=0)
        distances = np.maximum(minimums - code, code - maximums)
        factors = np.where(counts >= _MIN_REPEATED_COUNT, _MIN_REPEATED_DISTANCE, _MIN_SINGLE_DISTANCE)
        is_distant = distances > np.maximum(factors * deviations, _MIN_RELATIVE_DISTANCE * abs(code))
        if code == _CATEGORICAL_CODE:
            is_distant &= is_categorical
        has_wrong_sign = (code < 0) & (minimums >= 0) & (counts > 0)
        yield code, counts, (is_distant & (counts > 0)) | has_wrong_sign, has_wrong_sign


def _clear_code(table: RawTable, code: float, columns: list[int], log: ReadLog) -> None:
    cell_count = 0
    for column in columns:
        is_code = table.numbers[:, column] == code
        cell_count += is_code.sum()
        table.set_missing(is_code, column)
    if columns:
        log.add_note(
            f"Read {format_cell(code)} as missing in {format_count(cell_count, 'cell')}, because it is far "
            f"outside the other values of {format_list(table.names[column] for column in columns)}. "
            f"{format_option('keep')} retains it in a column."
        )


def _refuse_spike(table: RawTable, column: int, code: float, keyword: str) -> None:
    """Raise InputError if `code` is far more frequent than any other value in `column`.

    The message suggests the option `keyword` for declaring it missing.
    """
    values = table.numbers[:, column]
    is_code = values == code
    other_counts = np.unique(values[~is_code & ~np.isnan(values)], return_counts=True)[1]
    if len(other_counts) < _MIN_SPIKE_COUNT:
        return  # The levels of a categorical column can have any frequencies.
    if is_code.sum() >= max(_MIN_SPIKE_COUNT, _MIN_SPIKE_RATIO * other_counts.max()):
        raise table.create_cell_error(
            is_code.argmax(),
            column,
            f"occurs {is_code.sum():,} times, as a code for a missing value would, but it is close to the "
            f"other values. Pass {format_option(keyword, format_cell(float(code)))} if it is a code, or "
            f"{format_option('keep', table.names[column])} if it is a value.",
        )
