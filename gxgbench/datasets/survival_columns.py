"""A survival outcome, from a status column and one or more time columns."""

import re

import numpy as np

from gxgbench.base.outcomes import survival
from gxgbench.datasets.cohort import Cohort
from gxgbench.datasets.outcome_column import parse_status
from gxgbench.datasets.read_log import ReadLog
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count, format_list

_BOOLEAN_LABELS = {"0", "1", "true", "false", "t", "f", "yes", "no", "y", "n"}
_CENSORING_NAME = re.compile("censor|cnsr|alive|survived", re.IGNORECASE)
_FOLLOW_UP_NAME = re.compile(
    r"follow|contact|last.?(seen|visit|alive|known)|censor|(^|[\W_])fu($|[\W_])", re.IGNORECASE
)
_MIN_PLACEHOLDER_ROWS = 3


def drop_missing_times(cohort: Cohort, event_name: str) -> None:
    """Exclude the rows without a time. Raise InputError if that depends on the status `event_name`."""
    options = cohort.options
    is_missing = np.isnan(_read_times(cohort, event_name, ReadLog()))
    association = cohort.describe_association(is_missing, event_name)
    if association and not options.drop_missing_times:
        advice = ""
        if len(options.time) == 1:
            advice = f"If the other times are in a second column, pass both: {_suggest_times(cohort)}. "
        raise InputError(
            f"The time ({format_list(options.time)}) is missing in {association}, so excluding those rows "
            f"would bias the fit. {advice}To exclude them anyway, pass "
            f"{format_option('drop_missing_times', True)}."
        )
    cohort.retain_rows(~is_missing, f"no time in {format_list(options.time)}")


def read_survival_outcome(cohort: Cohort, event_name: str) -> np.ndarray:
    """Return the Cox outcome of rows that all have a time and a status in the column `event_name`."""
    times = _read_times(cohort, event_name, cohort.log)
    time_names = format_list(cohort.options.time)
    if (times < 0).any():
        cohort.log.add_note(
            f"The time ({time_names}) is negative in {format_count((times < 0).sum(), 'row')}. They are "
            "retained, as for log times, because a Cox model uses only the order."
        )
    is_event = _read_events(cohort, event_name, cohort.log)
    if not is_event.any():
        raise InputError(f"The status {event_name} shows no event, so there is nothing to fit.")
    if len(np.unique(times)) <= 2 < len(times):
        raise InputError(f"The time ({time_names}) has at most two values. Check {format_option('time')}.")
    censored_times = times[~is_event]
    is_constant = len(censored_times) >= _MIN_PLACEHOLDER_ROWS and np.ptp(censored_times) == 0
    if is_constant and censored_times[0] <= min(0, times[is_event].min()):
        raise InputError(
            f"The time ({time_names}) is {censored_times[0]:g} in all {len(censored_times):,} censored rows, "
            f"so it is a placeholder. Add the column of follow-up times: {_suggest_times(cohort)}."
        )
    return survival(is_event, times)


def _read_events(cohort: Cohort, name: str, log: ReadLog) -> np.ndarray:
    is_boolean = {text.lower() for text in cohort.get_texts(name)} <= _BOOLEAN_LABELS
    if is_boolean and _CENSORING_NAME.search(name) and not cohort.options.case:
        labels = sorted(set(cohort.get_texts(name)))
        raise InputError(
            f"The name of the status {name} suggests that it marks the rows without an event. Specify the "
            f"value that is an event with {' or '.join(format_option('case', label) for label in labels)}."
        )
    return parse_status(cohort, name, "an event", log)


def _read_times(cohort: Cohort, event_name: str, log: ReadLog) -> np.ndarray:
    """Return each row's time, or NaN.

    Of several time columns, one gives the times of events, and the latest of the others gives the times of
    censoring. The event column is not named as a follow-up, and is the first whose presence best indicates an
    event.
    """
    names = cohort.options.time
    columns = [table.require_numbers(column) for table, column in map(cohort.get_column, names)]
    if len(names) == 1:
        return columns[0]
    is_event = _read_events(cohort, event_name, ReadLog())

    def rank_event_column(index: int) -> tuple[bool, int]:
        has_time = ~np.isnan(columns[index]) & (columns[index] != 0)
        return not _FOLLOW_UP_NAME.search(names[index]), int((has_time == is_event).sum())

    event_index = max(range(len(names)), key=rank_event_column)
    event_times = columns.pop(event_index)
    follow_up_names = format_list(name for name in names if name != names[event_index])
    log.add_note(
        f"Read the times of events from {names[event_index]}, and of censoring from {follow_up_names}."
    )
    return np.where(is_event, event_times, np.fmax.reduce(columns))


def _suggest_times(cohort: Cohort) -> str:
    """Format the option `time` with a second column, which is guessed from the names if possible."""
    name = cohort.options.time[0]
    table, _ = cohort.get_column(name)
    pattern = re.compile("death", re.IGNORECASE) if _FOLLOW_UP_NAME.search(name) else _FOLLOW_UP_NAME
    candidates = [
        other_name
        for column, other_name in enumerate(table.names)
        if other_name not in cohort.options.outcome_columns
        and pattern.search(other_name)
        and not table.is_text_column(column)
    ]
    return format_option("time", [name, candidates[0] if len(candidates) == 1 else "COLUMN"])
