"""Detection of columns that leak the outcome: copies of it, and other survival endpoints."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from gxgbench.datasets.column_patterns import match_columns
from gxgbench.datasets.covariates import Covariate
from gxgbench.datasets.gene_columns import GeneMatrix, format_keep_reason
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option

_MIN_MEASUREMENT_CORRELATION = 0.99
_MIN_STATUS_CORRELATION = 0.95
_MIN_RANKED_CORRELATION = 0.4  # Ranking every column would be slow.
_MAX_CHANCE_PROBABILITY = 1e-6
_MIN_UNEXPLAINED_VARIANCE = 0.01
_MIN_RELATIVE_VARIANCE = 1e-9
_MIN_DISTINCT_VALUES = 10
_MIN_EQUAL_ROWS = 10

_TIME_UNIT_RATIOS = (1, 7, 12, 30.4375, 365.25, 1 / 7, 1 / 12, 1 / 30.4375, 1 / 365.25)
_TIME_TOLERANCE = 0.03  # This covers rounding, and months of 30 days.
_MIN_ENDPOINT_CORRELATION = 0.15
_MAX_ORDER_VIOLATION_FRACTION = 0.02
_MIN_CHANCE_VIOLATION_FRACTION = 0.15
_MIN_CHANCE_VIOLATIONS = 14  # A Poisson count with this mean is 0 with a probability below 1e-6.
_MIN_CHANCE_STATUS_VIOLATIONS = 3  # This is lower, because the endpoint's time is already evidence.

_TOKEN_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_ENDPOINT = r"os|dfs|pfs|rfs|dss|dfi|pfi|dmfs|drfs|lrfs|idfs|bcss"
_ENDPOINT_OR_GENE = rf"{_ENDPOINT}|efs|mfs|css|ttp|ttr|ttf|bcr|fu"  # EFS, TTR and BCR are also gene symbols.
_ENDPOINT_PART = r"time|t|e|days?|weeks?|months?|mos?|years?|yrs?|status|stat|event|ind|cens(or(ed)?)?|cnsr"
_ENDPOINT_NAME = re.compile(
    rf"^(y )?({_ENDPOINT})$"
    rf"|\b({_ENDPOINT_OR_GENE}) ({_ENDPOINT_PART})\b|\b({_ENDPOINT_PART}) ({_ENDPOINT_OR_GENE})\b"
    rf"|^({_ENDPOINT}|fu|surv)(time|days|months|years|status|stat|event)$"
    r"|\b(surv|survival|relapsed?|recurrence|(disease|event|progression|metastasis) free)\b"
    r"|(?<!cell )\bdeath\b(?! (domain|receptor|associated|effector))"
    rf"|\b(follow ?up|progression|metastasis|event) ({_ENDPOINT_PART})\b|^follow ?up$"
    r"|\b(time|days|weeks|months|years) (to|until) (?!birth|(initial )?(pathologic )?diagnosis|collection)"
    r"|\blast (follow ?up|contact)\b"
)
_STATUS_NAME = re.compile(
    r"\b(dead|died|deceased|alive|vital status|censor(ed|ing)?|recurred|progressed)\b|^(progression|event)$"
)
"""Names that indicate an endpoint only in a column of two values. The gene deaD has more."""


def drop_leaking_columns(
    genes: GeneMatrix, y: np.ndarray, covariates: Mapping[str, Covariate], options: ReadOptions, log: ReadLog
) -> GeneMatrix:
    """Drop the `genes` that leak `y`, and raise InputError if one of the `covariates` is a copy of it."""
    if y.dtype.names:
        components = {" or ".join(options.time): y["time"], str(options.event): y["event"].astype(float)}
    else:
        components = {str(options.outcome): y}
    for outcome_name, values in components.items():
        for name, covariate in covariates.items():
            is_forced = match_columns([name], options.keep)[0]
            if not is_forced and _find_copies(values, covariate.values[:, None])[0]:
                raise InputError(
                    f"The covariate '{name}' is nearly identical to the outcome '{outcome_name}'. Pass "
                    f"{format_option('keep', name)} to include it."
                )
        reason = format_keep_reason(f"nearly identical to the outcome {outcome_name}")
        genes = genes.drop_columns(_find_copies(values, genes.X) & ~genes.is_forced, reason, log)

    is_endpoint = np.array([_is_named_endpoint(name, genes.X[:, j]) for j, name in enumerate(genes.names)])
    if y.dtype.names:
        is_endpoint |= _find_nested_times(y["time"], genes.X)
        if is_endpoint.any():  # Without a second endpoint's time, such a column may be a prognostic marker.
            is_endpoint |= _find_nested_statuses(y["event"], genes.X)
    reason = format_keep_reason("the time or status of a survival endpoint")
    return genes.drop_columns(is_endpoint & ~genes.is_forced, reason, log)


def _is_named_endpoint(name: str, values: np.ndarray) -> bool:
    if name.isalnum() and name[-1].isdigit():  # This shortcut covers most gene symbols and SNP ids.
        return False
    words = _TOKEN_BOUNDARY.sub(" ", name).strip().lower()
    if _STATUS_NAME.search(words) and len(np.unique(values[~np.isnan(values)])) <= 2:
        return True
    return bool(_ENDPOINT_NAME.search(words))


def _find_copies(outcome: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return which columns of `X` equal `outcome`: on any scale, in most rows, or in missingness."""
    missing_mask = np.isnan(X)
    row_counts = len(X) - missing_mask.sum(axis=0)
    distinct_values, value_counts = np.unique(outcome, return_counts=True)
    if len(distinct_values) < 2:
        return np.zeros(X.shape[1], dtype=bool)
    correlations = _compute_correlations(outcome, X)
    if len(distinct_values) == 2:
        is_copy = _exceeds_correlation(correlations, row_counts, _MIN_STATUS_CORRELATION)
        is_incomplete = row_counts < len(X)
        missingness_correlations = _compute_correlations(
            outcome, missing_mask[:, is_incomplete].astype(float)
        )
        is_copy[is_incomplete] |= _exceeds_correlation(
            missingness_correlations, len(X), _MIN_STATUS_CORRELATION
        )
        return is_copy
    is_copy = _exceeds_correlation(correlations, row_counts, _MIN_MEASUREMENT_CORRELATION)
    for column in np.flatnonzero(np.abs(correlations) > _MIN_RANKED_CORRELATION):
        is_present = ~missing_mask[:, column]
        ranks = (
            pd.DataFrame({"outcome": outcome[is_present], "column": X[is_present, column]}).rank().to_numpy()
        )
        rank_correlation = _compute_correlations(ranks[:, 0], ranks[:, 1:])
        is_copy[column] |= _exceeds_correlation(rank_correlation, len(ranks), _MIN_MEASUREMENT_CORRELATION)[0]
    if len(distinct_values) > _MIN_DISTINCT_VALUES:  # Equality is then no accident, except at the mode.
        is_informative = outcome != distinct_values[value_counts.argmax()]
        equal_counts = (outcome[:, None] == X)[is_informative].sum(axis=0)
        is_copy |= equal_counts > np.maximum(_MIN_EQUAL_ROWS, (~missing_mask[is_informative]).sum(axis=0) / 2)
    return is_copy


def _find_nested_times(times: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return a mask of the columns of `X` that, in some unit of time, never exceed or never precede `times`.

    Disease-free survival never exceeds overall survival. The two must overlap, so that it is no accident.
    """
    is_nested = np.zeros(X.shape[1], dtype=bool)
    is_candidate = (np.fmin.reduce(X) >= 0) & (_compute_correlations(times, X) > _MIN_ENDPOINT_CORRELATION)
    candidates = np.flatnonzero(is_candidate)
    values = X[:, candidates]
    row_counts = np.isfinite(values).sum(axis=0)
    for unit_ratio in _TIME_UNIT_RATIOS:
        for sign in (1, -1):
            bounds = sign * times * unit_ratio * (1 + sign * _TIME_TOLERANCE)
            violation_counts = (sign * values > bounds[:, None]).sum(axis=0)
            sorted_bounds = np.sort(bounds)
            for index in np.flatnonzero(violation_counts <= _MAX_ORDER_VIOLATION_FRACTION * row_counts):
                present_values = values[~np.isnan(values[:, index]), index]
                chance_count = np.searchsorted(sorted_bounds, sign * present_values).sum() / len(times)
                min_count = max(_MIN_CHANCE_VIOLATIONS, _MIN_CHANCE_VIOLATION_FRACTION * row_counts[index])
                if chance_count >= min_count and len(np.unique(present_values)) > _MIN_DISTINCT_VALUES:
                    is_nested[candidates[index]] = True
    return is_nested


def _find_nested_statuses(is_event: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return a mask of the 0/1 columns of `X` whose events include, or are included in, `is_event`."""
    is_one = X == 1
    is_zero = X == 0
    is_binary = (is_one | is_zero | np.isnan(X)).all(axis=0)
    is_nested = np.zeros(X.shape[1], dtype=bool)
    for row_mask, value_mask in ((is_event, is_zero), (~is_event, is_one)):
        chance_counts = row_mask.mean() * value_mask.sum(axis=0)
        is_nested |= ~value_mask[row_mask].any(axis=0) & (chance_counts >= _MIN_CHANCE_STATUS_VIOLATIONS)
    return is_binary & is_nested


def _compute_correlations(outcome: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Compute Pearson's correlation of `outcome` with each column of `X`, over the rows that it has."""
    y = outcome - outcome.mean()
    X = X - np.fmin.reduce(X)
    row_counts = np.full(X.shape[1], len(y))
    y_sums = np.zeros(X.shape[1])
    y_square_sums = np.full(X.shape[1], y @ y)
    incomplete_columns = np.flatnonzero(np.isnan(X.sum(axis=0)))
    present_mask = ~np.isnan(X[:, incomplete_columns])
    row_counts[incomplete_columns] = present_mask.sum(axis=0)
    y_sums[incomplete_columns] = y @ present_mask
    y_square_sums[incomplete_columns] = y**2 @ present_mask
    X[:, incomplete_columns] = np.nan_to_num(X[:, incomplete_columns])
    x_sums = X.sum(axis=0)
    x_variations = row_counts * np.einsum("ij,ij->j", X, X) - x_sums**2
    y_variations = row_counts * y_square_sums - y_sums**2
    is_variable = (x_variations > 0) & (y_variations > _MIN_RELATIVE_VARIANCE * row_counts * y_square_sums)
    covariations = row_counts * (y @ X) - x_sums * y_sums
    return covariations / np.sqrt(np.where(is_variable, x_variations * y_variations, np.inf))


def _exceeds_correlation(
    correlations: np.ndarray, row_counts: np.ndarray | int, threshold: float
) -> np.ndarray:
    """Return which absolute `correlations` reach `threshold`, on `row_counts` that rule out chance."""
    unexplained_variances = np.clip(1 - correlations**2, _MIN_UNEXPLAINED_VARIANCE, 1)
    chance_probabilities = unexplained_variances ** (np.maximum(row_counts - 2, 0) / 2)
    return (np.abs(correlations) >= threshold) & (chance_probabilities < _MAX_CHANCE_PROBABILITY)
