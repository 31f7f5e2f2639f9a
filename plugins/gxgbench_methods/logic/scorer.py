"""The outcome in the form that the scoring kernels take, and the design matrix of a model's trees.

Kernels receive a model as `bitsets`, any array of bitsets of samples, and `tree_indices`, the indices of the
rows of `bitsets` that hold the values of its trees.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from gxgbench_methods.logic.regression_state import (
    OUTCOME_SUM,
    SAMPLE_COUNT,
    RegressionState,
    make_regression_state,
)
from gxgbench_methods.solvers.likelihoods import BINOMIAL, COX, find_risk_set_ends
from gxgbench_methods.utils.bitset import BITS_PER_WORD, pack_bits, popcount
from gxgbench_methods.utils.jit import jit_internal, jit_internal_inline

# One sum accumulates the sample count of a group in its low bits and the case count in its high bits.
_CASE_COUNT_SHIFT = 32
_SAMPLE_COUNT_MASK = (1 << _CASE_COUNT_SHIFT) - 1
_MAX_BIT_INDEX = BITS_PER_WORD - 1


class Scorer(NamedTuple):
    """An outcome and the buffers for scoring models with a fixed number of trees. It is not thread-safe."""

    regression: RegressionState
    counts_errors: bool
    """Whether the score is the number of samples that the first tree misclassifies, instead of a deviance."""
    sample_count: int
    case_bitset: np.ndarray
    """The samples whose outcome is 1."""
    outcome: np.ndarray
    """The outcome, padded with zeros to a multiple of `BITS_PER_WORD`."""
    outcome_sum: float
    group_bitsets: np.ndarray
    """A binary heap: row 1 holds all samples, and rows 2g and 2g + 1 partition row g by the next tree."""
    x_log_x: np.ndarray
    """A lookup table of x log(x) for x from 0 to `sample_count`."""


def make_scorer(
    family: int, y: np.ndarray, covariates: np.ndarray, n_trees: int, counts_errors: bool
) -> Scorer:
    """Return a scorer of `y`, with the family code `family`, on `covariates` and `n_trees` trees.

    For Cox, the samples must be sorted by descending time. `counts_errors` requires a binomial outcome.
    """
    sample_count = len(y)
    risk_set_ends = np.zeros(0, dtype=np.int64)
    if family == COX:
        risk_set_ends = find_risk_set_ends(y)
        y = y["event"].astype(float)
    regression = make_regression_state(family, y, covariates, n_trees, risk_set_ends)
    all_samples = pack_bits(np.ones(sample_count, dtype=bool))
    padded_outcome = np.zeros(BITS_PER_WORD * len(all_samples))
    padded_outcome[:sample_count] = y
    heap_size = 2 ** (n_trees + 1) if regression.is_grouped else 2
    counts = np.arange(sample_count + 1.0)
    return Scorer(
        regression=regression,
        counts_errors=counts_errors,
        sample_count=sample_count,
        case_bitset=pack_bits(y == 1),
        outcome=padded_outcome,
        outcome_sum=float(y.sum()),
        group_bitsets=np.tile(all_samples, (heap_size, 1)),
        x_log_x=xlogy(counts, counts),
    )


@jit_internal
def load_design(scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray) -> int:
    """Write the rows `tree_indices` of `bitsets` to the design of `scorer`, and return the unit count."""
    state = scorer.regression
    groups = scorer.group_bitsets
    tree_count = len(tree_indices)
    if not state.is_grouped:
        for j in range(tree_count):
            tree_bitset = bitsets[tree_indices[j]]
            column = state.design[state.base_count + j]
            for word in range(len(tree_bitset)):
                block = column[BITS_PER_WORD * word : BITS_PER_WORD * word + BITS_PER_WORD]
                bits = tree_bitset[word]
                for i in range(len(block)):
                    block[i] = 1.0 if (bits >> np.uint64(i)) & np.uint64(1) else 0.0
        return scorer.sample_count
    for j in range(tree_count):
        tree_bitset = bitsets[tree_indices[j]]
        for parent_index in range(1 << j, 2 << j):
            parent = groups[parent_index]
            false_child = groups[2 * parent_index]
            true_child = groups[2 * parent_index + 1]
            for word in range(len(tree_bitset)):
                parent_bits = parent[word]
                tree_bits = tree_bitset[word]
                false_child[word] = parent_bits & ~tree_bits
                true_child[word] = parent_bits & tree_bits
    unit_count = 0
    remaining_count = scorer.sample_count
    remaining_sum = scorer.outcome_sum
    for group_index in range(1 << tree_count, 2 << tree_count):
        group = groups[group_index]
        packed_counts = 0
        for word in range(len(group)):
            case_count = popcount(group[word] & scorer.case_bitset[word])
            packed_counts += popcount(group[word]) + (case_count << _CASE_COUNT_SHIFT)
        if packed_counts:
            sample_count = packed_counts & _SAMPLE_COUNT_MASK
            outcome_sum = float(packed_counts >> _CASE_COUNT_SHIFT)
            is_last = sample_count == remaining_count
            if state.family == COX:
                _count_at_risk(state, group, unit_count, is_last)
            elif state.family != BINOMIAL:
                outcome_sum = remaining_sum if is_last else _sum_masked_values(scorer.outcome, group)
            state.unit_vectors[SAMPLE_COUNT, unit_count] = sample_count
            state.unit_vectors[OUTCOME_SUM, unit_count] = outcome_sum
            remaining_count -= sample_count
            remaining_sum -= outcome_sum
            for j in range(tree_count):  # The lowest bit of `group_index` is the value of the last tree.
                state.design[len(state.design) - 1 - j, unit_count] = (group_index >> j) & 1
            unit_count += 1
    return unit_count


@jit_internal_inline
def _count_at_risk(state: RegressionState, group: np.ndarray, unit_index: int, is_last: bool) -> None:
    """Count the samples of the bitset `group` in each risk set, into row `unit_index` of `state`'s counts.

    If `is_last` is set, the counts follow by subtracting those of the other groups.
    """
    ends = state.risk_set_ends
    counts = state.at_risk_counts[unit_index]
    if is_last:
        for event in range(len(ends)):
            counts[event] = ends[event] + 1
        for other_index in range(unit_index):
            other_counts = state.at_risk_counts[other_index]
            for event in range(len(ends)):
                counts[event] -= other_counts[event]
        return
    event_start = 0
    prefix_count = 0
    for word in range(len(group)):
        bits = group[word]
        event_end = state.word_event_ends[word]
        word_ends = ends[event_start:event_end]
        word_counts = counts[event_start:event_end]
        for event in range(len(word_ends)):
            shift = np.uint64(_MAX_BIT_INDEX - (word_ends[event] & _MAX_BIT_INDEX))
            word_counts[event] = prefix_count + popcount(bits << shift)
        event_start = event_end
        prefix_count += popcount(bits)


@jit_internal_inline
def _sum_masked_values(values: np.ndarray, mask: np.ndarray) -> float:
    """Return the sum of the elements of `values` whose bits are set in the bitset `mask`."""
    total = 0.0
    for word in range(len(mask)):
        bits = mask[word]
        for i in range(BITS_PER_WORD):
            value = values[np.uint64(BITS_PER_WORD * word + i)]
            total += value if (bits >> np.uint64(i)) & np.uint64(1) else 0.0
    return total
