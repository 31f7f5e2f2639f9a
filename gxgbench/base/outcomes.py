"""The four outcome families, and the validation of an outcome `y` in each."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from gxgbench.exceptions import InputError, UnknownNameError

Family = Literal["gaussian", "binomial", "poisson", "cox"]
FAMILIES: tuple[Family, ...] = get_args(Family)

_SURVIVAL_FIELDS = ("event", "time")


def survival(event: ArrayLike, time: ArrayLike) -> np.ndarray:
    """Return a Cox outcome: a structured array with the fields `event` and `time`, as in scikit-survival.

    Parameters
    ----------
    event : array-like of shape (sample_count,)
        1 or True for an observed event, and 0 or False for a censored sample.
    time : array-like of shape (sample_count,)
        The time of the event or of censoring.

    Returns
    -------
    ndarray of shape (sample_count,)
        The outcome, with the Boolean field `event` and the float field `time`.

    Raises
    ------
    InputError
        If an event is not 0 or 1, if a time is not finite, or if the shapes differ.
    """
    event = np.asarray(event)
    time = np.asarray(time, dtype=float)
    if time.ndim != 1 or event.shape not in (time.shape, ()):
        raise InputError(
            f"event has the shape {event.shape} and time has the shape {time.shape}: expected one value of "
            "each per sample."
        )
    _validate_values("event", event, np.isin(event, (0, 1)), "0, 1, False or True, as in (event, time)")
    _validate_values("time", time, np.isfinite(time), "a finite survival time, not NaN or infinity")
    y = np.empty(len(time), dtype=[("event", bool), ("time", float)])
    y["event"] = event
    y["time"] = time
    return y


def infer_family(y: ArrayLike) -> Family:
    """Return "cox" if `y` is a structured array, "binomial" if it holds only 0 and 1, or else "gaussian"."""
    y = np.asarray(y)
    if y.dtype.names:
        return "cox"
    return "binomial" if np.isin(y, (0, 1)).all() else "gaussian"


def validate_outcome(y: Any, family: str) -> np.ndarray:
    """Return `y` as floats or, if `family` is "cox", as `survival` builds it.

    A Cox outcome whose two fields have other names is read as the event followed by the time.
    """
    if family not in FAMILIES:
        raise UnknownNameError("family", family, FAMILIES)
    y = np.asarray(y)
    field_names = list(y.dtype.names or ())
    if family == "cox":
        if len(field_names) != len(_SURVIVAL_FIELDS):
            raise InputError(
                f"Invalid y of dtype {y.dtype}: family='cox' needs a structured array with two fields. "
                "Use gxgbench.survival(event, time)."
            )
        event_field, time_field = _SURVIVAL_FIELDS if set(field_names) == {*_SURVIVAL_FIELDS} else field_names
        return survival(y[event_field], y[time_field])
    if field_names:
        raise InputError(f"y is a survival outcome, which needs family='cox', not family='{family}'.")
    y = np.ascontiguousarray(y, dtype=float)
    if y.ndim != 1:
        raise InputError(f"Invalid y of shape {y.shape}: expected a one-dimensional array.")
    _validate_values("y", y, np.isfinite(y), "a finite outcome, not NaN or infinity")
    if family == "binomial":
        _validate_values("y", y, np.isin(y, (0, 1)), "0 or 1 for family='binomial'")
    if family == "poisson":
        _validate_values("y", y, y >= 0, "a non-negative count for family='poisson'")
    return y


def _validate_values(name: str, values: np.ndarray, is_valid: np.ndarray, expectation: str) -> None:
    """Raise InputError for the first of `values`, the argument `name`, for which `is_valid` is False."""
    if not is_valid.all():
        index = int(np.argmin(is_valid))
        raise InputError(f"Invalid {name}[{index}]={values.item(index)!r}: expected {expectation}.")
