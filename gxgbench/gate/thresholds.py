"""Tolerances, regression thresholds and minimum detectable losses. docs/gate.md explains the statistics."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, stdtrit
from scipy.stats import hypergeom

from gxgbench.base.metric import parse_tolerance
from gxgbench.exceptions import InputError
from gxgbench.gate.baseline import round_significant

type Tolerances = Mapping[str, str | float] | Iterable[str]

FAMILYWISE_ERROR_RATE = 0.01
"""The type I error rate of a whole check, divided equally among the comparisons of stochastic methods."""
RELATIVE_ROUNDING_ERROR = 2e-5
"""A bound on the relative change in a score that rounding to the baseline's precision can cause."""

_ABSOLUTE_ROUNDING_ERROR = 1e-12
_TYPE_II_ERROR_RATE = 0.05
_MAX_BERNOULLI_VARIANCE = 0.25
_STRICT_INEQUALITY_FACTOR = 1.001
"""A loss must exceed the threshold to be a regression, so a detectable loss lies slightly above it."""
_DETECTABLE_LOSS_DIGITS = 2


class LossBounds(NamedTuple):
    """A mean loss above `threshold` is a regression. One of `detectable_loss` is detected with 95% power."""

    threshold: float
    detectable_loss: float


class MissingScoreCounts(NamedTuple):
    """The number of missing scores among `fit_count` fits."""

    missing_count: int
    fit_count: int


def parse_tolerances(tolerances: Tolerances) -> dict[str, str]:
    """Validate `tolerances`, a mapping or strings `METRIC=AMOUNT`, and return the amounts by metric."""
    if isinstance(tolerances, str):
        tolerances = [tolerances]
    if not isinstance(tolerances, Mapping):
        assignments = (text.partition("=") for text in tolerances)
        tolerances = {metric: amount for metric, _, amount in assignments}
    amounts = {metric.strip(): str(amount).strip() for metric, amount in tolerances.items()}
    for metric, amount in amounts.items():
        try:
            parse_tolerance(amount)
        except InputError as error:
            raise InputError(f"Cannot set the tolerance of '{metric}'. {error}") from None
    return amounts


def compute_absolute_tolerance(tolerance: str | float, baseline_scores: np.ndarray) -> float:
    """Convert `tolerance` to a loss. A percentage refers to the mean magnitude of `baseline_scores`."""
    amount, is_percentage = parse_tolerance(tolerance)
    return amount * (float(np.abs(baseline_scores).mean()) / 100) if is_percentage else amount


def is_count_metric(scores: np.ndarray, is_proportion: bool) -> bool:
    """Return whether `scores` are counts. With `is_proportion` they are not, even if all are 0 or 1."""
    return not is_proportion and not (scores % 1).any()


def compute_deterministic_bounds(baseline_scores: np.ndarray, tolerance: float) -> LossBounds:
    """Compute the bounds for a method that ignores its seed, where any loss is due to a change of code.

    The threshold is `tolerance`, or the rounding error of `baseline_scores` if that is larger.
    """
    rounding_error = (
        RELATIVE_ROUNDING_ERROR * float(np.abs(baseline_scores).mean()) + _ABSOLUTE_ROUNDING_ERROR
    )
    threshold = max(tolerance, rounding_error)
    return LossBounds(threshold, _round_detectable_loss(threshold + rounding_error))


def compute_stochastic_bounds(
    losses: np.ndarray,
    min_bounds: LossBounds,
    *,
    seed_sd: float,
    seed_count: int,
    comparison_count: int,
    is_count: bool,
) -> LossBounds:
    """Compute the bounds of a one-sided paired t-test on `losses`, but no less than `min_bounds`.

    The test pools the variance of `losses` with the variance between method seeds, which `seed_sd`
    estimates from `seed_count` seeds. Its level is divided among `comparison_count` comparisons.
    `is_count` says whether the scores change in integer steps.
    """
    pair_count = len(losses)
    seed_df = pair_count * (seed_count - 1)
    pooled_df = seed_df + pair_count - 1
    critical_value = stdtrit(pooled_df, 1 - FAMILYWISE_ERROR_RATE / comparison_count)
    seed_variance = 2 * seed_sd**2  # A loss is the difference between the scores under two seeds.

    def compute_threshold(loss_variance: float) -> float:
        pooled_variance = (seed_df * seed_variance + (pair_count - 1) * loss_variance) / pooled_df
        return max(min_bounds.threshold, critical_value * math.sqrt(pooled_variance / pair_count))

    observed_variance = float(losses.var(ddof=1)) if pair_count > 1 else 0.0
    # Split the type II error rate equally between the quantiles of a future run's variance and mean.
    quantile = 1 - _TYPE_II_ERROR_RATE / 2
    future_variance = seed_variance * fdtri(max(pair_count - 1, 1), seed_df, quantile)
    if is_count:
        # A count has a fractional mean loss only if some replicates lose one more than the others.
        future_variance += _MAX_BERNOULLI_VARIANCE
    future_threshold = compute_threshold(max(future_variance, observed_variance))
    sampling_margin = stdtrit(seed_df, quantile) * math.sqrt(seed_variance / pair_count)
    detectable_loss = _round_detectable_loss(_STRICT_INEQUALITY_FACTOR * future_threshold + sampling_margin)
    return LossBounds(compute_threshold(observed_variance), max(min_bounds.detectable_loss, detectable_loss))


def has_excess_missing_scores(
    current: MissingScoreCounts, baseline: MissingScoreCounts, comparison_count: int
) -> bool:
    """Return whether scores are missing more often in `current` than in `baseline`, by Fisher's exact test.

    The level is divided among `comparison_count` comparisons. No test is needed if the score is always
    missing in `current` and never in `baseline`.
    """
    if current.missing_count == current.fit_count and not baseline.missing_count:
        return True
    p_value = hypergeom.sf(
        current.missing_count - 1,
        current.fit_count + baseline.fit_count,
        current.missing_count + baseline.missing_count,
        current.fit_count,
    )
    return bool(p_value < FAMILYWISE_ERROR_RATE / comparison_count)


def _round_detectable_loss(loss: float) -> float:
    """Round `loss` up to `_DETECTABLE_LOSS_DIGITS` significant digits."""
    unit = 10.0 ** (math.floor(math.log10(loss)) + 1 - _DETECTABLE_LOSS_DIGITS)
    return round_significant(math.ceil(loss / unit) * unit, _DETECTABLE_LOSS_DIGITS)
