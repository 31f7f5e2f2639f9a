"""Prediction accuracy for censored outcomes, which are structured arrays with fields `time` and `event`."""

import functools
from collections.abc import Callable

import numpy as np

from gxgbench.exceptions import Undefined

type SurvivalFunction = Callable[[np.ndarray], np.ndarray]

_CASE_BLOCK_SIZE = 256
"""The number of cases that are compared with all samples at once, which bounds the memory use."""

_NO_COMPARABLE_PAIR = "no pair of test samples is comparable"


def compute_harrell_c(y: np.ndarray, risks: np.ndarray) -> float:
    """Compute Harrell's concordance index of `risks` for the outcomes `y`."""
    from lifelines.utils import concordance_index

    try:
        return float(concordance_index(y["time"], -risks, y["event"]))
    except ZeroDivisionError:
        raise Undefined(_NO_COMPARABLE_PAIR) from None


def compute_uno_c(y_train: np.ndarray, y: np.ndarray, risks: np.ndarray, tau: float | None = None) -> float:
    """Compute Uno's concordance index of `risks` for the outcomes `y`.

    Only events before `tau` count as cases; the default is the last time in `y`. The censoring
    distribution is estimated from `y_train`.
    """
    times = y["time"]
    if tau is None:
        tau = times.max()
    weights = np.where(times < tau, _compute_case_weights(y_train, y) ** 2, 0)
    concordant_weight = 0.0
    comparable_weight = 0.0
    for case_indices in _split_case_indices(weights):
        is_later = times[case_indices, None] < times
        concordance = _compare_risks(risks[case_indices], risks) * is_later
        concordant_weight += weights[case_indices] @ concordance.sum(axis=1)
        comparable_weight += weights[case_indices] @ is_later.sum(axis=1)
    if not comparable_weight:
        raise Undefined(_NO_COMPARABLE_PAIR)
    return float(concordant_weight / comparable_weight)


def compute_time_dependent_auc(
    y_train: np.ndarray, y: np.ndarray, risks: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Compute Uno's cumulative/dynamic AUC of `risks` for the outcomes `y` at each of `times`.

    The censoring distribution is estimated from `y_train`. The AUC is NaN at a time without a case or
    without a control.
    """
    order = np.argsort(y["time"], kind="stable")
    weights = _compute_case_weights(y_train, y)[order]
    sorted_risks = risks[order]
    sample_count = len(y)
    sample_indices = np.arange(sample_count)
    # At its observed time, a sample stops being a control of earlier cases and becomes a case for later
    # samples. `increments` holds the resulting change in the total weight of concordant pairs.
    increments = np.zeros(sample_count)
    for case_indices in _split_case_indices(weights):
        is_later = case_indices[:, None] < sample_indices
        concordance = _compare_risks(sorted_risks[case_indices], sorted_risks)
        pair_weights = weights[case_indices, None] * concordance * is_later
        increments[case_indices] += pair_weights.sum(axis=1)
        increments -= pair_weights.sum(axis=0)
    earlier_counts = np.searchsorted(y["time"][order], times, side="right")
    concordant_weights = np.append(0, np.cumsum(increments))[earlier_counts]
    comparable_weights = np.append(0, np.cumsum(weights))[earlier_counts] * (sample_count - earlier_counts)
    return concordant_weights / np.where(comparable_weights > 0, comparable_weights, np.nan)


def compute_integrated_auc(
    y_train: np.ndarray, y: np.ndarray, risks: np.ndarray, times: np.ndarray | None = None
) -> float:
    """Average the time-dependent AUC of `risks` over `times`, by default all event times in `y`.

    Each time is weighted by the decrease in the Kaplan-Meier estimate of `y`. Times at which the AUC is
    undefined are excluded. The censoring distribution is estimated from `y_train`.
    """
    if times is None:
        times = np.unique(y["time"][y["event"]])
    auc = compute_time_dependent_auc(y_train, y, risks, times)
    is_defined = ~np.isnan(auc)
    if not is_defined.any():
        raise Undefined(_NO_COMPARABLE_PAIR)
    survival_function = _fit_kaplan_meier(y["time"].tobytes(), y["event"].tobytes())
    survival_decrements = -np.diff(survival_function(times), prepend=1)
    return float(np.average(auc[is_defined], weights=survival_decrements[is_defined]))


def _compute_case_weights(y_train: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Compute the inverse probability of being uncensored, estimated from `y_train`, for each event in `y`.

    The weight is 0 for censored samples, and for events at which the estimated probability is 0.
    """
    censoring_function = _fit_kaplan_meier(y_train["time"].tobytes(), (~y_train["event"]).tobytes())
    probabilities = censoring_function(y["time"])
    return np.divide(y["event"], probabilities, out=np.zeros(len(y)), where=probabilities > 0)


@functools.lru_cache(maxsize=4)
def _fit_kaplan_meier(time_bytes: bytes, event_bytes: bytes) -> SurvivalFunction:
    """Fit the Kaplan-Meier estimator to the arrays serialized in `time_bytes` and `event_bytes`.

    Bytes are hashable, so all methods and metrics of a replicate share one cached estimate.
    """
    from lifelines import KaplanMeierFitter

    unique_times, time_ranks = np.unique(np.frombuffer(time_bytes), return_inverse=True)
    # The estimator receives ranks because times may be logarithms, and therefore negative.
    estimator = KaplanMeierFitter().fit(time_ranks + 1, np.frombuffer(event_bytes, dtype=bool))
    probabilities = estimator.survival_function_.to_numpy().ravel()
    return lambda times: probabilities[np.searchsorted(unique_times, times, side="right")]


def _compare_risks(case_risks: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Return a matrix with 1 where an element of `case_risks` exceeds one of `risks`, and 0.5 for ties."""
    return (1 + np.sign(case_risks[:, None] - risks)) / 2


def _split_case_indices(weights: np.ndarray) -> list[np.ndarray]:
    """Split the indices of the nonzero `weights` into blocks of at most `_CASE_BLOCK_SIZE`."""
    indices = np.flatnonzero(weights)
    return [indices[start : start + _CASE_BLOCK_SIZE] for start in range(0, len(indices), _CASE_BLOCK_SIZE)]
