"""Outcome models, which draw outcomes of the four families from genetic values.

`snr` is the variance of the genetic values divided by the noise variance, on the scale of the linear
predictor. If it is None, the genetic values are not scaled. Scales, intercepts and censoring rates are
solved on the drawn samples, training and test together, so they hold for any gene model and truth model.
An `offset` is a non-genetic addition to the linear predictor, which does not affect the scale.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from gxgbench.base.outcomes import Family, survival
from gxgbench.exceptions import InputError

_LOGISTIC_VARIANCE = math.pi**2 / 3
_GUMBEL_VARIANCE = math.pi**2 / 6
_DEFAULT_POISSON_SNR = 5.0
_BRACKET_MARGIN = 1.0  # The margin keeps the root strictly inside the bracket if all log odds are equal.
_MAX_ROOT_ITERATIONS = 1000


@dataclass(frozen=True)
class Continuous:
    """A linear model with noise of variance 1.

    Parameters
    ----------
    snr : float, optional
        The signal-to-noise ratio to which the genetic values are scaled. By default they are not scaled.
    df : float, optional
        The degrees of freedom of Student's t noise, above 2. By default the noise is normal.
    """

    snr: float | None = None
    df: float | None = None
    family: ClassVar[Family] = "gaussian"

    def draw(
        self, rng: np.random.Generator, values: np.ndarray, offset: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, float]:
        """Return outcomes for the linear predictor `scale * values + offset`, and the factor `scale`."""
        scale = _compute_scale(values, self.snr, noise_variance=1.0)
        if self.df is None:
            noise = rng.standard_normal(len(values))
        else:
            noise = rng.standard_t(self.df, len(values)) * math.sqrt(1 - 2 / self.df)
        return scale * values + offset + noise, scale


@dataclass(frozen=True)
class Binary:
    """A logistic model.

    Parameters
    ----------
    snr : float, optional
        The signal-to-noise ratio to which the genetic values are scaled. By default they are not scaled.
    prevalence : float, default 0.5
        The expected proportion of cases.
    """

    snr: float | None = None
    prevalence: float = 0.5
    family: ClassVar[Family] = "binomial"

    def draw(
        self, rng: np.random.Generator, values: np.ndarray, offset: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, float]:
        """Return outcomes for the linear predictor `scale * values + offset`, and the factor `scale`."""
        scale = _compute_scale(values, self.snr, _LOGISTIC_VARIANCE)
        log_odds = scale * values + offset
        log_odds += solve_logistic_intercept(log_odds, self.prevalence)
        return (log_odds > rng.logistic(size=len(values))).astype(float), scale


@dataclass(frozen=True)
class Disease:
    """A binary outcome whose probabilities are the genetic values themselves."""

    family: ClassVar[Family] = "binomial"

    def draw(self, rng: np.random.Generator, values: np.ndarray) -> tuple[np.ndarray, float]:
        """Return outcomes drawn with `rng` from the probabilities `values`, and the scale factor 1."""
        if values.min() < 0 or values.max() > 1:
            raise InputError(
                f"Disease needs genetic values between 0 and 1, but they range from {values.min():.3g} to "
                f"{values.max():.3g}. For log odds, use Binary."
            )
        return (rng.random(len(values)) < values).astype(float), 1.0


@dataclass(frozen=True)
class Counts:
    """A log-linear Poisson model.

    Parameters
    ----------
    snr : float, optional
        The signal-to-noise ratio to which the genetic values are scaled, by default 5. They are always
        scaled, because values that suit a linear model would give counts of many orders of magnitude.
    baseline_count : float, default 20.0
        The expected count at the mean genetic value.
    """

    snr: float | None = None
    baseline_count: float = 20.0
    family: ClassVar[Family] = "poisson"

    def draw(
        self, rng: np.random.Generator, values: np.ndarray, offset: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, float]:
        """Return outcomes for the linear predictor `scale * values + offset`, and the factor `scale`."""
        log_count_variance = math.log1p(1 / self.baseline_count)
        snr = _DEFAULT_POISSON_SNR if self.snr is None else self.snr
        scale = _compute_scale(values, snr, log_count_variance)
        expected_counts = self.baseline_count * np.exp(scale * (values - values.mean()) + offset)
        return rng.poisson(expected_counts).astype(float), scale


@dataclass(frozen=True)
class Survival:
    """A Cox model with a baseline hazard of 1 and exponential censoring times.

    Parameters
    ----------
    snr : float, optional
        The signal-to-noise ratio to which the genetic values are scaled. By default they are not scaled.
    censoring : float, default 0.2
        The expected proportion of censored samples.
    """

    snr: float | None = None
    censoring: float = 0.2
    family: ClassVar[Family] = "cox"

    def draw(
        self, rng: np.random.Generator, values: np.ndarray, offset: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, float]:
        """Return outcomes for the linear predictor `scale * values + offset`, and the factor `scale`."""
        scale = _compute_scale(values, self.snr, _GUMBEL_VARIANCE)
        log_hazards = scale * values + offset
        event_times = rng.exponential(np.exp(-log_hazards))
        if self.censoring == 0:
            return survival(np.ones(len(values)), event_times), scale
        # At the censoring rate c, censoring precedes the event with probability expit(log c - log hazard).
        log_censoring_rate = solve_logistic_intercept(-log_hazards, self.censoring)
        censoring_times = rng.exponential(math.exp(-log_censoring_rate), len(values))
        return survival(event_times <= censoring_times, np.minimum(event_times, censoring_times)), scale


def solve_logistic_intercept(
    log_odds: np.ndarray, mean_probability: float, weights: np.ndarray | None = None
) -> float:
    """Return the intercept at which `expit(log_odds + intercept)` has the mean `mean_probability`.

    The mean is weighted by `weights`, if they are given.
    """

    def compute_error(intercept: float) -> float:
        return np.average(expit(log_odds + intercept), weights=weights) - mean_probability

    lower_bound = logit(mean_probability) - log_odds.max() - _BRACKET_MARGIN
    upper_bound = logit(mean_probability) - log_odds.min() + _BRACKET_MARGIN
    return brentq(compute_error, lower_bound, upper_bound, maxiter=_MAX_ROOT_ITERATIONS)


def _compute_scale(values: np.ndarray, snr: float | None, noise_variance: float) -> float:
    """Return the factor that gives `values` the variance `snr * noise_variance`, or 1 if there is none."""
    if snr is None or np.ptp(values) == 0:
        return 1.0
    return math.sqrt(snr * noise_variance / values.var())
