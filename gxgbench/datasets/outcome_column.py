"""A one-column outcome: its family, and which values of a status are cases or events."""

import re
from collections import Counter

import numpy as np

from gxgbench.base.outcomes import Family
from gxgbench.datasets.cohort import Cohort, match_values
from gxgbench.datasets.raw_table import RawTable, format_cell
from gxgbench.datasets.read_log import ReadLog
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count, format_list

_CASE_LABEL = re.compile(
    r"1|1:.*|true|t|yes|y|\+|pos|positive|cases?|affected|diseased?|dead|deceased|died|death|event|recurred"
    r"|recurrence|progressed|relapsed?|tumou?r|cancer",
    re.IGNORECASE,
)
_CONTROL_LABEL = re.compile(
    r"0|0:.*|false|f|no|n|[-\N{EN DASH}\N{MINUS SIGN}]|neg|negative|controls?|ctrl|unaffected|healthy|alive"
    r"|living|censored|disease ?free|normal",
    re.IGNORECASE,
)
_UNKNOWN_LABEL = re.compile(r"unk(nown)?|not[ _](reported|known|available|evaluated)", re.IGNORECASE)
_MAX_STATUS_CODES = 5


def clear_unknown_statuses(cohort: Cohort, name: str) -> None:
    """Read a label such as "unknown" in the column `name` as missing, so that it is not a control."""
    table, column = cohort.get_column(name)
    case_labels = {label.lower() for label in cohort.options.case}
    texts = table.get_texts(column)
    for label in sorted(set(texts)):
        if _UNKNOWN_LABEL.fullmatch(label) and label.lower() not in case_labels:
            is_label = texts == label
            table.set_missing(is_label, column)
            cohort.log.add_note(
                f"Read '{label}' as missing in {format_count(is_label.sum(), 'row')} of {name}."
            )


def read_outcome(cohort: Cohort, name: str) -> tuple[np.ndarray, Family]:
    """Return the values and the family of the column `name`, which has no missing values."""
    options = cohort.options
    table, column = cohort.get_column(name)
    texts = table.get_texts(column)
    if len(set(texts)) == 1:
        raise InputError(f"The outcome {name} is '{texts[0]}' in every row, so there is nothing to fit.")
    family = options.family or ("binomial" if options.case else _infer_family(table, column, cohort.log))
    if family == "binomial":
        is_case = parse_status(cohort, name, "a case", cohort.log)
        if is_case.all() or not is_case.any():
            raise InputError(f"The outcome {name} has only one class, so there is nothing to fit.")
        return is_case.astype(float), family
    values = table.require_numbers(column).copy()
    is_not_count = (values < 0) | (values % 1 != 0)
    if family == "poisson" and is_not_count.any():
        problem = "is not a count, as the family poisson requires."
        raise table.create_cell_error(is_not_count.argmax(), column, problem)
    return values, family


def parse_status(cohort: Cohort, name: str, meaning: str, log: ReadLog) -> np.ndarray:
    """Return a mask of the rows in which the column `name` has the `meaning` "a case" or "an event"."""
    table, column = cohort.get_column(name)
    texts = table.get_texts(column)
    values = table.numbers[:, column]
    if cohort.options.case:
        is_case = match_values(table, column, cohort.options.case)
    elif np.isin(values, (0, 1)).all():
        return values == 1
    elif np.isfinite(values).all() and len(np.unique(values)) == 2 and values.min() in (-1, 1):
        is_case = values == values.max()  # The coding is -1/1, or 1/2 as in PLINK and R's survival package.
    else:
        is_case = np.array([bool(_CASE_LABEL.fullmatch(text)) for text in texts])
        is_unknown = ~is_case & np.array([not _CONTROL_LABEL.fullmatch(text) for text in texts])
        if is_unknown.any():
            level_counts = Counter(texts)
            row = min(np.flatnonzero(is_unknown), key=lambda row: level_counts[texts[row]])
            raise table.create_cell_error(
                row,
                column,
                f"is not a known status. The column contains {format_list(level_counts)}. Name each value "
                f"that is {meaning} with {format_option('case')}. All other values are not, unless a filter "
                f"such as {format_option('where', f'{name}!={texts[row]}')} excludes them.",
            )
    log.add_note(
        f"Read as {meaning} in {name}: {format_list(sorted(set(texts[is_case]))) or 'nothing'}. "
        f"Not: {format_list(sorted(set(texts[~is_case]))) or 'nothing'}."
    )
    return is_case


def _infer_family(table: RawTable, column: int, log: ReadLog) -> Family:
    if table.is_text_column(column) and not table.has_malformed_numbers(column):
        return "binomial"
    name = table.names[column]
    values = np.unique(table.require_numbers(column))
    if len(values) == 2:
        return "binomial"
    if (values % 1 != 0).any():
        return "gaussian"
    if len(values) <= _MAX_STATUS_CODES or values[0] in (0, 1):
        exclusion = format_option("where", f"{name}!={format_cell(float(values[0]))}")
        raise InputError(
            f"The outcome {name} contains the integers {format_list(map(format_cell, values.tolist()))}, "
            f"which could be a measurement, a count or a status. Pass {format_option('family', 'gaussian')} "
            f"or {format_option('family', 'poisson')}. For a status, name the cases with "
            f"{format_option('case')}, and exclude any code for a missing value, as in {exclusion}."
        )
    if values[0] > 0:
        log.add_note(
            f"{name} contains integers and is read as a measurement; {format_option('family', 'poisson')} "
            "reads it as a count."
        )
    return "gaussian"
