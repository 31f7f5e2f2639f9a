"""Mean scores, and paired differences between methods with simultaneous confidence intervals."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from gxgbench.reporting.score_arrays import ScenarioResults, StudyResults
from gxgbench.stats.rounding import RELATIVE_TIE_TOLERANCE, subtract_scores
from gxgbench.stats.standard_error import compute_standard_error

SIGNIFICANCE_LEVEL = 0.05
POWER = 0.8

_DIFFERENCE_COLUMNS = [
    *("scenario", "metric", "method", "other_method", "n", "difference", "se", "ci_lower", "ci_upper"),
    *("p", "p_adjusted", "better_method", "additional_replicates"),
]


class Moments(NamedTuple):
    """The count, mean and sample variance of scores, as scalars or as arrays of one shape."""

    n: Any
    mean: Any
    variance: Any


def compute_moments(values: np.ndarray) -> Moments:
    """Compute the moments of `values` along the last axis, ignoring NaN."""
    n = np.isfinite(values).sum(axis=-1)
    mean = np.nansum(values, axis=-1) / np.where(n > 0, n, np.nan)
    variance = np.nansum((values - mean[..., None]) ** 2, axis=-1) / np.where(n > 1, n - 1, np.nan)
    return Moments(n, mean, variance)


def compute_difference_moments(first: np.ndarray, second: np.ndarray, min_scale: ArrayLike = 0.0) -> Moments:
    """Compute the moments of `first` minus `second` along the last axis, with a lower bound on the variance.

    Differences within rounding are 0, and so is a mean that cancels up to rounding (see `subtract_scores`
    for `min_scale`). The bound prevents a few coincidentally equal differences from being significant. It is
    the variance that results if one replicate deviates by one step. The step is 1 for integer differences
    with a nonzero mean, and the difference itself for equal noninteger differences.
    """
    differences = subtract_scores(first, second, min_scale)
    n, mean, variance = compute_moments(differences)
    mean_magnitude = np.nansum(np.abs(differences), axis=-1) / np.maximum(n, 1)
    mean = subtract_scores(mean, 0, mean_magnitude)
    is_integer = (np.nan_to_num(differences) % 1 == 0).all(axis=-1)
    is_constant = variance <= (RELATIVE_TIE_TOLERANCE * mean) ** 2
    step = np.where(is_integer, mean != 0, np.where(is_constant, mean, 0))
    return Moments(n, mean, np.maximum(variance, step**2 / np.maximum(n, 1)))


def compute_mean_scores(study: StudyResults) -> pd.DataFrame:
    """Compute the mean score and its standard error for each scenario, method and metric of `study`."""
    rows = []
    for scenario in study.scenarios.values():
        n, mean, variance = compute_moments(scenario.scores)
        standard_error: Any = compute_standard_error(variance, np.maximum(n, 1), scenario.split_overlap)
        for index in zip(*np.nonzero(n), strict=True):
            metric_index, method_index = index
            key = (scenario.name, scenario.methods[method_index], scenario.metric_names[metric_index])
            rows.append((*key, mean[index], standard_error[index], n[index]))
    return pd.DataFrame(rows, columns=["scenario", "method", "metric", "mean", "se", "n"])


def compute_paired_differences(study: StudyResults) -> pd.DataFrame:
    """Test `method` minus `other_method` on their common replicates, per scenario and metric of `study`.

    The Bonferroni correction covers the pairs of one scenario and metric. Pairs with a control form a
    separate family, so that adding a control changes no test between the other methods.
    """
    frames = [
        frame
        for scenario in study.scenarios.values()
        if (frame := _compute_pair_moments(study, scenario)) is not None
    ]
    if not frames:
        return pd.DataFrame(columns=_DIFFERENCE_COLUMNS)
    pairs = pd.concat(frames, ignore_index=True).query("n > 0")
    family_size = pairs.groupby(["scenario", "metric", "has_control"])["n"].transform("size")
    degrees_of_freedom = (pairs.n - 1).where(pairs.n > 1)
    se = compute_standard_error(pairs.variance, pairs.n, pairs.split_overlap)
    half_width = se * stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2 / family_size)
    p = (2 * stdtr(degrees_of_freedom, -(pairs.difference / se).abs())).mask(se == 0, 1.0)
    is_significant = p * family_size < SIGNIFICANCE_LEVEL
    is_first_better = pairs.difference * pairs.metric.map(study.get_direction_sign) > 0
    return pairs.assign(
        se=se,
        ci_lower=pairs.difference - half_width,
        ci_upper=pairs.difference + half_width,
        p=p,
        p_adjusted=(p * family_size).clip(upper=1),
        better_method=pairs.method.where(is_first_better, pairs.other_method).where(is_significant, ""),
        additional_replicates=_estimate_additional_replicates(pairs, family_size).mask(is_significant, 0),
    )[_DIFFERENCE_COLUMNS].reset_index(drop=True)


def add_reversed_pairs(differences: pd.DataFrame) -> pd.DataFrame:
    """Return `differences` followed by the same rows with `method` and `other_method` swapped."""
    reversed_pairs = differences.rename(
        columns={
            "method": "other_method",
            "other_method": "method",
            "ci_lower": "ci_upper",
            "ci_upper": "ci_lower",
        }
    )
    reversed_pairs[["difference", "ci_lower", "ci_upper"]] *= -1
    return pd.concat([differences, reversed_pairs], ignore_index=True)


def _compute_pair_moments(study: StudyResults, scenario: ScenarioResults) -> pd.DataFrame | None:
    """Compute the moments of the differences for each metric and pair of methods in `scenario` of `study`.

    Pairs of two controls are excluded. The result is None if there is no pair or no metric.
    """
    index_pairs = [
        (i, j)
        for i, j in itertools.combinations(range(len(scenario.methods)), 2)
        if not scenario.control_mask[i]
    ]
    if not index_pairs or not scenario.metric_names:
        return None
    min_scales = np.array([[study.get_min_scale(metric)] for metric in scenario.metric_names])
    moments = [
        compute_difference_moments(scenario.scores[:, i], scenario.scores[:, j], min_scales)
        for i, j in index_pairs
    ]
    n, mean, variance = (np.array(moment).T.ravel() for moment in zip(*moments, strict=True))
    first_indices, second_indices = np.tile(np.array(index_pairs).T, len(scenario.metric_names))
    methods = np.array(scenario.methods, dtype=object)
    return pd.DataFrame(
        {
            "scenario": scenario.name,
            "metric": np.repeat(scenario.metric_names, len(index_pairs)),
            "method": methods[first_indices],
            "other_method": methods[second_indices],
            "has_control": scenario.control_mask[second_indices],
            "split_overlap": scenario.split_overlap,
            "n": n,
            "difference": mean,
            "variance": variance,
        }
    )


def _estimate_additional_replicates(pairs: pd.DataFrame, family_size: pd.Series) -> pd.Series:
    """Estimate the additional replicates that detect each difference in `pairs` with probability `POWER`.

    This is the normal approximation at the Bonferroni level for `family_size` tests, with the correction of
    Guenther (1981) for an estimated variance. The result is infinite if no replicate count is sufficient.
    """
    critical_value = ndtri(1 - SIGNIFICANCE_LEVEL / 2 / family_size)
    squared_effect_size = (pairs.difference**2 / pairs.variance).mask(pairs.variance == 0, 0.0)
    inverse_count = squared_effect_size / (critical_value + ndtri(POWER)) ** 2 - pairs.split_overlap
    required_count = np.ceil(1 / inverse_count + critical_value**2 / 2)
    return (required_count - pairs.n).clip(lower=1).mask(inverse_count <= 0, np.inf)
