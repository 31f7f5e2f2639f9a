"""The four likelihoods as functions of the linear predictor `eta`, for both kernels and Python callers.

The loss is summed over the samples. It is RSS/2 for the Gaussian family, and otherwise the negative log
(partial) likelihood without its constant.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, xlogy

from gxgbench.base.outcomes import Family
from gxgbench_methods.utils.jit import jit_kernel

Ties = Literal["breslow", "efron"]

GAUSSIAN, BINOMIAL, POISSON, COX = range(4)
FAMILY_CODES: dict[Family, int] = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "poisson": POISSON, "cox": COX}
"""The integer code by which kernels identify each family."""

_MIN_LOG_RISK = -300.0  # Keeps the square of a risk-set sum above zero.
_MAX_LOG_MEAN = 300.0  # Keeps a predicted count, and its square, finite.
_MIN_RELATIVE_SCALE = 1e-6  # Gives a constant outcome a residual scale above its rounding error.


class EncodedOutcome(NamedTuple):
    """An outcome in the form that kernels take, as `encode_outcome` builds it."""

    family: int
    """One of `FAMILY_CODES`."""
    y: np.ndarray
    """The outcome in sample order. For Cox, it is 1.0 for an event and 0.0 for a censored sample."""
    residual_scale: float
    """The typical magnitude of a residual. Tolerances are relative to it."""
    time_order: np.ndarray
    """For Cox, the sample indices from `order_by_descending_time`."""
    block_starts: np.ndarray
    """For Cox, block b is `time_order[block_starts[b]:block_starts[b + 1]]`.

    A block holds either one censored sample or all the events at one time.
    """
    uses_efron: bool


def order_by_descending_time(y: np.ndarray, *, events_last: bool = True) -> np.ndarray:
    """Return the sample indices of the Cox outcome `y`, ordered so that every risk set is a prefix.

    Among tied times, the events follow the censored samples if `events_last` is set. Samples that are
    still tied keep their input order.
    """
    return np.lexsort((y["event"], -y["time"]) if events_last else (-y["time"],))


def find_risk_set_ends(sorted_y: np.ndarray) -> np.ndarray:
    """Return the index of the last sample at risk for each event of `sorted_y`, in descending time order."""
    negated_times = -sorted_y["time"]
    return np.searchsorted(negated_times, negated_times[sorted_y["event"]], side="right") - 1


def encode_outcome(y: np.ndarray, family: Family, ties: Ties = "breslow") -> EncodedOutcome:
    """Encode `y`, as `validate_outcome` returns it for `family`. Only the Cox family uses `ties`."""
    if family != "cox":
        values = np.array(y, dtype=float)
        no_indices = np.zeros(0, dtype=np.int64)
        residual_scale = max(float(values.std()), _MIN_RELATIVE_SCALE * float(np.abs(values).max())) or 1.0
        return EncodedOutcome(FAMILY_CODES[family], values, residual_scale, no_indices, no_indices, False)
    time_order = order_by_descending_time(y)
    event, time = y["event"][time_order], y["time"][time_order]
    continues_block = event[1:] & event[:-1] & (time[1:] == time[:-1])
    block_starts = np.flatnonzero(np.concatenate(([True], ~continues_block, [True])))
    return EncodedOutcome(COX, y["event"].astype(float), 1.0, time_order, block_starts, ties == "efron")


@jit_kernel
def evaluate_likelihood(
    outcome: EncodedOutcome, eta: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> float:
    """Return the loss at `eta`, and write its negative gradient to `residual` and IRLS weights to `weight`.

    The weights are the diagonal of the Hessian. For Cox they are the expected event counts, which form a
    diagonal upper bound on the Hessian; `whiten_columns` gives the exact Hessian.
    """
    y = outcome.y
    loss = 0.0
    if outcome.family == GAUSSIAN:
        for i in range(len(y)):
            residual[i] = y[i] - eta[i]
            weight[i] = 1.0
            loss += 0.5 * residual[i] * residual[i]
    elif outcome.family == BINOMIAL:
        for i in range(len(y)):
            odds = math.exp(-abs(eta[i]))
            min_probability = odds / (1.0 + odds)
            residual[i] = y[i] - 1.0 + min_probability if eta[i] > 0 else y[i] - min_probability
            weight[i] = min_probability * (1.0 - min_probability)
            loss += math.log1p(odds) + ((1.0 - y[i]) * eta[i] if eta[i] > 0 else -y[i] * eta[i])
    elif outcome.family == POISSON:
        for i in range(len(y)):
            weight[i] = math.exp(eta[i])
            residual[i] = y[i] - weight[i]
            loss += weight[i] - y[i] * eta[i]
    else:
        loss, risks, cumulative_hazards, _ = _accumulate_risk_sets(outcome, eta)
        for block in range(len(outcome.block_starts) - 1):
            for sorted_index in range(outcome.block_starts[block], outcome.block_starts[block + 1]):
                i = outcome.time_order[sorted_index]
                weight[i] = risks[sorted_index] * cumulative_hazards[block]
                residual[i] = y[i] - weight[i]
    return loss


@jit_kernel
def _accumulate_risk_sets(
    outcome: EncodedOutcome, eta: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Return the Cox loss at `eta`, the relative risks in time order, and two arrays indexed by block.

    These hold the block's cumulative hazard, and the curvature of the contrast between the block and all
    later times.
    """
    time_order, block_starts = outcome.time_order, outcome.block_starts
    block_count = len(block_starts) - 1
    risks = np.empty(len(eta))
    hazards, cumulative_hazards = np.empty(block_count), np.empty(block_count)
    contrast_weights, contrast_curvatures = np.empty(block_count), np.empty(block_count)
    max_eta = eta[0]
    for i in range(len(eta)):
        max_eta = eta[i] if eta[i] > max_eta else max_eta
    loss = 0.0
    later_risk = 0.0
    for block in range(block_count):
        block_risk = 0.0
        block_size = block_starts[block + 1] - block_starts[block]
        for i in range(block_starts[block], block_starts[block + 1]):
            log_risk = eta[time_order[i]] - max_eta
            risks[i] = math.exp(_MIN_LOG_RISK if log_risk < _MIN_LOG_RISK else log_risk)
            block_risk += risks[i]
            loss -= outcome.y[time_order[i]] * log_risk
        hazards[block] = cumulative_hazards[block] = contrast_curvatures[block] = 0.0
        if outcome.y[time_order[block_starts[block]]] > 0:
            for event_index in range(block_size):
                fraction_at_risk = 1.0 - event_index / block_size if outcome.uses_efron else 1.0
                risk_sum = later_risk + fraction_at_risk * block_risk
                loss += math.log(risk_sum)
                hazards[block] += 1.0 / risk_sum
                cumulative_hazards[block] += fraction_at_risk / risk_sum
                contrast_curvatures[block] += (
                    later_risk * fraction_at_risk * block_risk / (risk_sum * risk_sum)
                )
        contrast_weights[block] = later_risk * block_risk / (later_risk + block_risk)
        later_risk += block_risk
    earlier_hazard = 0.0
    for block in range(block_count - 1, -1, -1):
        cumulative_hazards[block] += earlier_hazard
        contrast_curvatures[block] += earlier_hazard * contrast_weights[block]
        earlier_hazard += hazards[block]
    return loss, risks, cumulative_hazards, contrast_curvatures


@jit_kernel
def whiten_columns(
    outcome: EncodedOutcome, eta: np.ndarray, weight: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Transform `columns`, of shape (columns, samples), so that their Gram matrix is the Hessian at `eta`.

    Outside the Cox family, this multiplies by the square root of the `weight` from `evaluate_likelihood`.
    The Cox Hessian is a sum of variances over nested risk sets, which Welford's recursion writes as a sum
    of n squares.
    """
    column_count, n = columns.shape
    whitened_columns = np.empty((column_count, n))
    root_weights = np.empty(n)
    if outcome.family != COX:
        for i in range(n):
            root_weights[i] = math.sqrt(weight[i])
        for j in range(column_count):
            for i in range(n):
                whitened_columns[j, i] = root_weights[i] * columns[j, i]
        return whitened_columns
    time_order, block_starts = outcome.time_order, outcome.block_starts
    _, risks, cumulative_hazards, contrast_curvatures = _accumulate_risk_sets(outcome, eta)
    risk_fractions = np.empty(n)
    later_risk = 0.0
    for block in range(len(block_starts) - 1):
        start = block_starts[block]
        block_risk = risks[start]
        for i in range(start + 1, block_starts[block + 1]):
            risk_fractions[i] = risks[i] / (block_risk + risks[i])
            root_weights[i] = math.sqrt(cumulative_hazards[block] * block_risk * risk_fractions[i])
            block_risk += risks[i]
        later_risk += block_risk
        risk_fractions[start] = block_risk / later_risk
        root_weights[start] = math.sqrt(contrast_curvatures[block])
    for j in range(column_count):
        later_mean = 0.0
        for block in range(len(block_starts) - 1):
            start = block_starts[block]
            block_mean = columns[j, time_order[start]]
            for i in range(start + 1, block_starts[block + 1]):
                deviation = columns[j, time_order[i]] - block_mean
                whitened_columns[j, i] = root_weights[i] * deviation
                block_mean += risk_fractions[i] * deviation
            whitened_columns[j, start] = root_weights[start] * (block_mean - later_mean)
            later_mean += risk_fractions[start] * (block_mean - later_mean)
    return whitened_columns


def compute_derivatives(outcome: EncodedOutcome, eta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the loss, the residuals and the weights of `outcome` at `eta`; see `evaluate_likelihood`."""
    residual, weight = np.empty(len(eta)), np.empty(len(eta))
    loss = evaluate_likelihood(outcome, np.ascontiguousarray(eta, dtype=float), residual, weight)
    return loss, residual, weight


def compute_loss(outcome: EncodedOutcome, eta: np.ndarray) -> float:
    """Return the summed loss of `outcome` at the linear predictor `eta`."""
    return compute_derivatives(outcome, eta)[0]


def compute_saturated_loss(outcome: EncodedOutcome) -> float:
    """Return the loss of the saturated model of `outcome`. The deviance is twice the excess over it."""
    if outcome.family == POISSON:
        return float(np.sum(outcome.y - xlogy(outcome.y, outcome.y)))
    if outcome.family != COX:
        return 0.0
    block_sizes = np.diff(outcome.block_starts)
    tie_sizes = block_sizes[block_sizes > 1].tolist()
    if outcome.uses_efron:
        return float(sum(math.lgamma(size + 1) for size in tie_sizes))
    return float(sum(size * math.log(size) for size in tie_sizes))


def count_effective_samples(outcome: EncodedOutcome) -> int:
    """Return the effective sample size of `outcome`.

    It is the event count for Cox, twice the size of the minority class for binomial, and otherwise n.
    """
    n = len(outcome.y)
    outcome_sum = outcome.y.sum()
    if outcome.family == BINOMIAL:
        return int(2 * min(outcome_sum, n - outcome_sum))
    return int(outcome_sum) if outcome.family == COX else n


def apply_inverse_link(family: Family, eta: np.ndarray) -> np.ndarray:
    """Convert `eta` to the scale of `predict`. For the Gaussian and Cox `family`, that is `eta` itself."""
    if family == "binomial":
        return expit(eta)
    return np.exp(np.minimum(eta, _MAX_LOG_MEAN)) if family == "poisson" else eta
