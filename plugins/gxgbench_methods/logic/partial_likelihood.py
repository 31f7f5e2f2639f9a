"""Breslow's partial likelihood and its derivatives, specialized for a design of trees, without allocation."""

import math

import numpy as np

from gxgbench_methods.logic.regression_state import (
    BETA,
    CUMULATIVE_SUM,
    ETA,
    FIRST_RISK_SET_MEAN,
    INVERSE_RISK_SUM,
    OUTCOME_SUM,
    RESIDUAL,
    RISK,
    WEIGHT,
    RegressionState,
)
from gxgbench_methods.utils.jit import jit_internal, jit_internal_inline

_LOG_BLOCK_SIZE = 32
_MIN_BLOCK_PRODUCT = 1e-280
_MAX_BLOCK_PRODUCT = 1e280


@jit_internal
def linearize_ungrouped_cox(state: RegressionState, sample_count: int) -> float:
    """Return the deviance of `state` at its `ETA`, where the units are `sample_count` samples.

    Also sets the weights, the residuals and the risk set means.
    """
    vectors = state.unit_vectors
    beta = state.coefficient_vectors[BETA]
    ends = state.risk_set_ends
    risk = vectors[RISK]
    cumulative_sums = vectors[CUMULATIVE_SUM]
    weight = vectors[WEIGHT]
    inverse_risk_sums = vectors[INVERSE_RISK_SUM]
    loss = 0.0
    for i in range(sample_count):
        loss -= vectors[OUTCOME_SUM, i] * vectors[ETA, i]
        risk[i] = 1.0
        weight[i] = 0.0
    if state.base_count:
        for i in range(sample_count):
            risk[i] = math.exp(vectors[ETA, i])
    else:  # All columns are binary, so one exponential per tree replaces one per sample.
        for j in range(len(beta)):
            column = state.design[j]
            hazard_ratio = math.exp(beta[j])
            for i in range(sample_count):
                risk[i] *= hazard_ratio if column[i] else 1.0
    total = 0.0
    for i in range(sample_count):
        total += risk[i]
        cumulative_sums[i] = total
    for event in range(len(ends)):
        inverse_risk_sums[event] = 1 / cumulative_sums[ends[event]]
        weight[ends[event]] += inverse_risk_sums[event]  # The hazard increments, until the last loop.
    loss -= sum_logarithms(inverse_risk_sums, len(ends))
    for j in range(len(beta)):
        column = state.design[j]
        means = vectors[FIRST_RISK_SET_MEAN + j]
        total = 0.0
        for i in range(sample_count):
            total += risk[i] * column[i]
            cumulative_sums[i] = total
        for event in range(len(ends)):
            means[event] = cumulative_sums[ends[event]] * inverse_risk_sums[event]
    cumulative_hazard = 0.0
    for i in range(sample_count - 1, -1, -1):
        cumulative_hazard += weight[i]
        weight[i] = risk[i] * cumulative_hazard
        vectors[RESIDUAL, i] = vectors[OUTCOME_SUM, i] - weight[i]
    return 2 * loss


@jit_internal
def linearize_grouped_cox(state: RegressionState, group_count: int) -> float:
    """Return the deviance of `state` at its `ETA`, where the units are `group_count` groups.

    Also sets the weights, the residuals and the risk set means. The sums of one event do not depend on
    those of another, so the loops over events vectorize.
    """
    vectors = state.unit_vectors
    event_count = len(state.risk_set_ends)
    inverse_risk_sums = vectors[INVERSE_RISK_SUM]  # The sums are accumulated here and inverted in place.
    loss = 0.0
    for event in range(event_count):
        inverse_risk_sums[event] = 0.0
    for i in range(group_count):
        risk = math.exp(vectors[ETA, i])
        at_risk_counts = state.at_risk_counts[i]
        vectors[RISK, i] = risk
        loss -= vectors[OUTCOME_SUM, i] * vectors[ETA, i]
        for event in range(event_count):
            inverse_risk_sums[event] += risk * at_risk_counts[event]
    loss += sum_logarithms(inverse_risk_sums, event_count)
    for event in range(event_count):
        inverse_risk_sums[event] = 1 / inverse_risk_sums[event]
    for j in range(len(state.design)):
        means = vectors[FIRST_RISK_SET_MEAN + j]
        for event in range(event_count):
            means[event] = 0.0
        for i in range(group_count):
            if state.design[j, i]:
                risk = vectors[RISK, i]
                at_risk_counts = state.at_risk_counts[i]
                for event in range(event_count):
                    means[event] += risk * at_risk_counts[event] * inverse_risk_sums[event]
    for i in range(group_count):
        at_risk_counts = state.at_risk_counts[i]
        cumulative_hazard = 0.0
        for event in range(event_count):
            cumulative_hazard += at_risk_counts[event] * inverse_risk_sums[event]
        vectors[WEIGHT, i] = vectors[RISK, i] * cumulative_hazard
        vectors[RESIDUAL, i] = vectors[OUTCOME_SUM, i] - vectors[WEIGHT, i]
    return 2 * loss


@jit_internal_inline
def sum_logarithms(values: np.ndarray, value_count: int) -> float:
    """Return the sum of the logarithms of the first `value_count` elements of `values`.

    Each block of values takes one logarithm, unless its product is close to overflow or underflow.
    """
    total = 0.0
    for start in range(0, value_count, _LOG_BLOCK_SIZE):
        block = values[start : min(start + _LOG_BLOCK_SIZE, value_count)]
        product = 1.0
        for i in range(len(block)):
            product *= block[i]
        if _MIN_BLOCK_PRODUCT < product < _MAX_BLOCK_PRODUCT:
            total += math.log(product)
        else:
            for i in range(len(block)):
                total += math.log(block[i])
    return total
