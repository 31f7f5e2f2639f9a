"""The split of a node of a survival tree by the log-rank statistic.

A node's samples are sorted by descending time, with the censored samples first among tied times. Each risk
set is then a prefix, so the statistic of a split takes one pass and no sorting.
"""

import math
from typing import NamedTuple

import numpy as np

from gxgbench_methods.utils.jit import jit_without_refcounts
from gxgbench_methods.utils.random import draw_index

NO_GENE = -1
_CUTS_PER_GENE = 10


class SurvivalOutcome(NamedTuple):
    """A survival outcome in the form that the forest's kernels take."""

    time: np.ndarray
    event: np.ndarray
    """1.0 for an event and 0.0 for a censored sample."""
    remaining_time_counts: np.ndarray
    """For each sample, the number of distinct event times that are not earlier than its time."""


class SplitWorkspace(NamedTuple):
    """The buffers of the split search. A node's samples occupy a prefix of each array indexed by sample."""

    residuals: np.ndarray
    """For each sample, its observed minus its expected number of events."""
    variance_weights: np.ndarray
    """For each sample, the weight of the product of the children's at-risk counts in the variance."""
    gene_order: np.ndarray
    """A permutation of the genes, whose first elements are the node's candidate genes."""
    candidate_values: np.ndarray
    """The values of the candidate genes, of shape (samples, candidates)."""
    cuts: np.ndarray
    """For each candidate gene, the current cut point. The next three arrays describe these splits."""
    left_counts: np.ndarray
    left_residual_sums: np.ndarray
    variances: np.ndarray


def make_survival_outcome(y: np.ndarray) -> SurvivalOutcome:
    """Convert the structured survival array `y`, preserving the order of its samples."""
    event_times = np.unique(y["time"][y["event"]])
    return SurvivalOutcome(
        time=y["time"].copy(),
        event=y["event"].astype(float),
        remaining_time_counts=len(event_times) - np.searchsorted(event_times, y["time"]),
    )


def make_split_workspace(sample_count: int, gene_count: int) -> SplitWorkspace:
    """Allocate a workspace for nodes of up to `sample_count` samples, with sqrt(`gene_count`) candidates."""
    candidate_count = math.ceil(math.sqrt(gene_count))
    return SplitWorkspace(
        residuals=np.empty(sample_count, np.float32),
        variance_weights=np.empty(sample_count, np.float32),
        gene_order=np.arange(gene_count),
        candidate_values=np.empty((sample_count, candidate_count), np.float32),
        cuts=np.empty(candidate_count, np.float32),
        left_counts=np.empty(candidate_count, np.float32),
        left_residual_sums=np.empty(candidate_count, np.float32),
        variances=np.empty(candidate_count, np.float32),
    )


@jit_without_refcounts
def compute_node_statistics(
    outcome: SurvivalOutcome, sample_indices: np.ndarray, workspace: SplitWorkspace
) -> float:
    """Write the residuals and variance weights of the node with `sample_indices` to `workspace`.

    Returns the node's mortality: its Nelson-Aalen estimate, summed over the event times of `outcome`.
    """
    cumulative_hazard = 0.0
    mortality = 0.0
    tie_end = len(sample_indices)
    while tie_end > 0:  # Each iteration handles the samples of one time, from the earliest to the latest.
        last_sample = sample_indices[tie_end - 1]
        at_risk_count = float(tie_end)
        event_count = 0.0
        tie_start = tie_end
        while tie_start > 0 and outcome.time[sample_indices[tie_start - 1]] == outcome.time[last_sample]:
            tie_start -= 1
            event_count += outcome.event[sample_indices[tie_start]]
        cumulative_hazard += event_count / at_risk_count
        mortality += event_count / at_risk_count * outcome.remaining_time_counts[last_sample]
        for i in range(tie_start, tie_end):
            workspace.residuals[i] = outcome.event[sample_indices[i]] - cumulative_hazard
            workspace.variance_weights[i] = 0.0
        if tie_end > 1:
            denominator = at_risk_count * at_risk_count * (at_risk_count - 1.0)
            workspace.variance_weights[tie_end - 1] = (
                event_count * (at_risk_count - event_count) / denominator
            )
        tie_end = tie_start
    return mortality


@jit_without_refcounts
def find_best_split(
    X: np.ndarray,
    sample_indices: np.ndarray,
    min_leaf: int,
    workspace: SplitWorkspace,
    generator_state: np.ndarray,
) -> tuple[int, float, float]:
    """Return the gene, cut point and log-rank statistic of the best random split of `X[sample_indices]`.

    The gene is `NO_GENE` if no split with a positive statistic leaves `min_leaf` samples in each child.
    `compute_node_statistics` must have filled `workspace`. The draws advance `generator_state`.
    """
    residuals, variance_weights, gene_order, values, cuts, left_counts, residual_sums, variances = workspace
    sample_count = len(sample_indices)
    candidate_count = values.shape[1]
    for j in range(candidate_count):  # A partial Fisher-Yates shuffle.
        k = j + draw_index(generator_state, len(gene_order) - j)
        gene_order[j], gene_order[k] = gene_order[k], gene_order[j]
    for i in range(sample_count):
        for j in range(candidate_count):
            values[i, j] = X[sample_indices[i], gene_order[j]]
    best_gene = NO_GENE
    best_cut = 0.0
    best_statistic = 0.0
    for _ in range(_CUTS_PER_GENE):
        for j in range(candidate_count):
            cuts[j] = values[draw_index(generator_state, sample_count), j]
            left_counts[j] = residual_sums[j] = variances[j] = 0.0
        for i in range(sample_count):
            at_risk_count = np.float32(i + 1)
            residual = residuals[i]
            variance_weight = variance_weights[i]
            for j in range(candidate_count):
                is_left = np.float32(values[i, j] <= cuts[j])
                left_count = left_counts[j] + is_left
                left_counts[j] = left_count
                residual_sums[j] += is_left * residual
                variances[j] += variance_weight * left_count * (at_risk_count - left_count)
        for j in range(candidate_count):
            if (
                min_leaf <= left_counts[j] <= sample_count - min_leaf
                and variances[j] > 0
                and residual_sums[j] ** 2 > best_statistic * variances[j]
            ):
                best_gene = gene_order[j]
                best_cut = cuts[j]
                best_statistic = residual_sums[j] ** 2 / variances[j]
    return best_gene, best_cut, best_statistic
