"""Detection of the rows and columns that summarize a table, such as totals and means."""

import re
from collections import Counter

import numpy as np

from gxgbench.datasets.column_patterns import SAMPLE_ID
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog

_QUALIFIER = r"(:|\s*[(\[\N{PLUS-MINUS SIGN}+].*| (of|all|for|values?)\b.*)?"
_SUMMARY_LABEL = re.compile(
    r"((grand|column|row|sub|overall)[ _-]?)?(totals?|sums?|means?|averages?|avg|medians?|minimum|maximum"
    r"|variance|st(an)?d(ard)?[ ._]*(dev(iation)?|err(or)?)?\.?|stdev(\.?[sp])?|summary( statistics)?"
    rf"|summe|gesamt|mittelwert|moyenne|promedio){_QUALIFIER}",
    re.IGNORECASE,
)
_AMBIGUOUS_LABEL = re.compile(
    r"(min|max|s\.?d|s\.?e|sem|var|n|count|cv|%? ?cv ?%?|iqr|range|mode|skew(ness)?|kurt(osis)?|q[1-3]"
    r"|\d+(\.\d+)? ?%|(1st|3rd) qu(artile)?|(lower|upper) quartile|\d+(th)? percentile|n[ ._]?(missing|valid)"
    rf"|(valid|missing) n|na's|(95% )?ci)\.?{_QUALIFIER}",
    re.IGNORECASE,
)
"""Labels that need further evidence, because they can be gene symbols (MAX) or sample ids."""
_DIGITS = re.compile(r"\d+")

_LABEL_COLUMN_COUNT = 3
_MAX_BLOCK_ROWS = 20
_MIN_SAMPLE_ROWS = 2
_MIN_IDS_PER_PATTERN = 6
_MIN_PATTERNED_ID_FRACTION = 0.6
_MIN_SUMMARIZED_ROWS = 5
_MAX_TESTED_COLUMNS = 50
_MIN_MATCHED_FRACTION = 0.6
_MAX_CHANCE_PROBABILITY = 1e-6
_OUT_OF_RANGE_PROBABILITY = 1e-4
_MAX_DECIMALS = 6
_ROUNDING_TOLERANCE = 0.6  # This is in units of the last decimal.
_RELATIVE_TOLERANCE = 1e-4


def drop_summary_rows(table: RawTable, log: ReadLog) -> RawTable:
    """Drop the rows of `table` that are labeled as summaries, and a final block of statistics."""
    is_summary = _find_summary_rows(table)
    if (~is_summary).sum() < _MIN_SAMPLE_ROWS:
        return table
    locations = (
        f"{location} ({label})" if label and label not in location else location
        for location, label in zip(
            table.row_locations[is_summary], _get_labels(table)[is_summary], strict=True
        )
    )
    log.add_exclusions("row", locations, f"summary statistics or remarks in {table.source}")
    return table.take_rows(np.flatnonzero(~is_summary))


def find_summary_columns(names: list[str]) -> np.ndarray:
    """Return a mask of the last `names` if they are statistics. One ambiguous name, such as MAX, is not."""
    start = len(names)
    while start and (
        _SUMMARY_LABEL.fullmatch(names[start - 1]) or _AMBIGUOUS_LABEL.fullmatch(names[start - 1])
    ):
        start -= 1
    block_names = names[start:]
    word_count = sum(not _DIGITS.search(name) for name in block_names)
    if word_count < 2 and not any(map(_SUMMARY_LABEL.fullmatch, block_names)):
        start = len(names)
    return np.arange(len(names)) >= start


def _find_summary_rows(table: RawTable) -> np.ndarray:
    labels = _get_labels(table)
    is_summary = np.array([bool(_SUMMARY_LABEL.fullmatch(label)) for label in labels])
    is_sample_id = _find_patterned_ids(labels)
    has_patterned_ids = is_sample_id.mean() >= _MIN_PATTERNED_ID_FRACTION
    row_count = len(table)
    tail_start = max(_MIN_SAMPLE_ROWS, row_count - _MAX_BLOCK_ROWS)
    candidate_rows = [row for row in range(tail_start, row_count) if not is_sample_id[row]]
    remark_rows = [row for row in candidate_rows if _is_remark(table, row)]
    ambiguous_rows = {row for row in candidate_rows if _AMBIGUOUS_LABEL.fullmatch(labels[row])}
    block_starts = {row_count - table.last_block_size, *(row + 1 for row in remark_rows)}

    def starts_block(row: int) -> bool:
        is_after_blank_row = row in block_starts
        if row in ambiguous_rows:
            is_next_labeled = row + 1 in ambiguous_rows or (row + 1 < row_count and is_summary[row + 1])
            if has_patterned_ids or is_after_blank_row or is_next_labeled:
                return True
        if is_after_blank_row and has_patterned_ids and not any(map(_DIGITS.search, labels[row:])):
            return True
        return bool(is_summary[row]) or _equals_statistic(table, row, row, row in ambiguous_rows)

    start = next(filter(starts_block, candidate_rows), row_count)
    for row in candidate_rows:
        if row >= start and not is_summary[row]:
            is_summary[row] = (
                row == start
                or has_patterned_ids
                or start in block_starts
                or row in ambiguous_rows
                or _equals_statistic(table, row, start, is_labeled=False, includes_quartiles=True)
            )
    is_summary[remark_rows] = True
    return is_summary


def _get_labels(table: RawTable) -> np.ndarray:
    """Return each row's id, or else its first string. A level of a factor, such as "total", is no label."""
    labels = np.full(len(table), "", dtype=object)
    for column in reversed(range(min(_LABEL_COLUMN_COUNT, len(table.names)))):
        codes = table.string_codes[:, column]
        if SAMPLE_ID.fullmatch(table.names[column]):
            texts = table.get_texts(column)
            labels = np.where(texts == "", labels, texts)
            continue
        is_label = table.find_non_numbers(column)
        code_counts = np.bincount(codes[is_label], minlength=len(table.string_pool))
        if is_label.mean() > 1 / 2 and np.count_nonzero(code_counts) < len(table) / 2:
            is_label &= code_counts[codes] == 1
        labels[is_label] = table.string_pool[codes[is_label]]
    return labels


def _find_patterned_ids(labels: np.ndarray) -> np.ndarray:
    """Return a mask of the `labels` that differ from many others only in their digits, as S1 and S2 do."""
    patterns = [_DIGITS.sub("0", label) for label in labels]
    pattern_counts = Counter(patterns)
    min_count = min(_MIN_IDS_PER_PATTERN, len(labels) / 2)
    return np.array(["0" in pattern and pattern_counts[pattern] >= min_count for pattern in patterns])


def _is_remark(table: RawTable, row: int) -> bool:
    """Return whether `row` is empty, is a phrase in the first column, or repeats the header."""
    if len(table.names) < 2 or np.isfinite(table.numbers[row]).any():
        return False
    first_text, *other_texts = table.string_pool[table.string_codes[row]]
    return other_texts == table.names[1:] or (not any(other_texts) and (not first_text or " " in first_text))


def _equals_statistic(
    table: RawTable, row: int, sample_count: int, is_labeled: bool, includes_quartiles: bool = False
) -> bool:
    """Return whether most columns of `row` equal one statistic of the first `sample_count` rows.

    Unless the row `is_labeled` as a statistic, the agreement must also be improbable for a sample.
    """
    columns = np.flatnonzero(np.isfinite(table.numbers[row]))[:_MAX_TESTED_COLUMNS]
    X = table.numbers[:sample_count, columns]
    is_variable = (np.fmax.reduce(X) > np.fmin.reduce(X)) & ~np.isinf(X).any(axis=0)
    if sample_count < _MIN_SUMMARIZED_ROWS or is_variable.sum() < 2:
        return False
    X = X[:, is_variable]
    values = table.numbers[row, columns[is_variable]]
    if not is_labeled and np.unique(values, return_counts=True)[1].max() > max(1, len(values) / 2):
        return False  # An unexpressed gene equals the minimum of every sample.
    decimals = next(
        (d for d in range(_MAX_DECIMALS) if np.array_equal(values.round(d), values)), _MAX_DECIMALS
    )
    tolerances = _ROUNDING_TOLERANCE * 10.0**-decimals + _RELATIVE_TOLERANCE * np.abs(values)
    with np.errstate(over="ignore", invalid="ignore"):
        counts = np.isfinite(X).sum(axis=0)
        sums = np.nansum(X, axis=0)
        deviations = np.nanstd(X, axis=0, ddof=1)
        minimums = np.fmin.reduce(X)
        maximums = np.fmax.reduce(X)
        statistics = [counts, sums, sums / counts, minimums, maximums, deviations, deviations**2]
        statistics += [deviations * np.sqrt(1 - 1 / counts), deviations / np.sqrt(counts)]
    if includes_quartiles or is_labeled:
        statistics += list(np.nanquantile(X, (1 / 4, 1 / 2, 3 / 4), axis=0))
    for statistic in statistics:
        is_matched = np.abs(values - statistic) <= tolerances
        if is_matched.mean() > _MIN_MATCHED_FRACTION:
            tie_fractions = (np.abs(X - values) <= tolerances).sum(axis=0) / counts
            probabilities = np.clip(2 * tolerances / np.maximum(deviations, tolerances), tie_fractions, 1)
            probabilities[(values + tolerances < minimums) | (values - tolerances > maximums)] = (
                _OUT_OF_RANGE_PROBABILITY
            )
            if is_labeled or probabilities[is_matched].prod() < _MAX_CHANCE_PROBABILITY:
                return True
    return False
