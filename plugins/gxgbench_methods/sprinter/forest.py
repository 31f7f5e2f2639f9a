"""The permutation importances of a random survival forest (Ishwaran et al. 2008). No tree is stored."""

import math

import numpy as np

from gxgbench_methods.solvers.likelihoods import order_by_descending_time
from gxgbench_methods.sprinter.log_rank import (
    NO_GENE,
    SplitWorkspace,
    SurvivalOutcome,
    make_split_workspace,
    make_survival_outcome,
)
from gxgbench_methods.sprinter.survival_tree import OUT_OF_BAG, SurvivalTree, allocate_tree, grow_tree
from gxgbench_methods.utils.jit import jit_kernel
from gxgbench_methods.utils.random import draw_index, make_generator_state

IN_BAG_FRACTION = 0.632
_MAX_OUT_OF_BAG_SAMPLES = 250  # Concordance compares all pairs of samples, so its cost is quadratic.
_NO_NODE = -1


def compute_forest_importances(
    X: np.ndarray, y: np.ndarray, n_trees: int, min_leaf: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the mean decrease in a tree's out-of-bag concordance when each column of `X` is permuted.

    The forest, which `rng` seeds, has `n_trees` trees on the survival outcome `y`. Each leaf has at least
    `min_leaf` in-bag samples.
    """
    n, p = X.shape
    time_order = order_by_descending_time(y)
    in_bag_count = math.ceil(IN_BAG_FRACTION * n)
    permutations = rng.permuted(np.tile(np.arange(n), (n_trees, 1)), axis=1)
    in_bag_indices = np.sort(permutations[:, :in_bag_count])
    out_of_bag_indices = np.sort(permutations[:, in_bag_count : in_bag_count + _MAX_OUT_OF_BAG_SAMPLES])
    importance_sums = np.zeros(p)
    _grow_forest(
        np.ascontiguousarray(X[time_order], np.float32),
        make_survival_outcome(y[time_order]),
        np.hstack((in_bag_indices, out_of_bag_indices)),
        in_bag_count,
        min_leaf,
        allocate_tree(in_bag_count, n),
        make_split_workspace(in_bag_count, p),
        make_generator_state(rng),
        importance_sums,
    )
    return importance_sums / n_trees


@jit_kernel
def _grow_forest(
    X: np.ndarray,
    outcome: SurvivalOutcome,
    tree_samples: np.ndarray,
    in_bag_count: int,
    min_leaf: int,
    tree: SurvivalTree,
    workspace: SplitWorkspace,
    generator_state: np.ndarray,
    importance_sums: np.ndarray,
) -> None:
    """Grow one tree for each row of `tree_samples`, and add its importances to `importance_sums`.

    The other parameters are as in `grow_tree`.
    """
    first_splits = np.full(X.shape[1], _NO_NODE)
    for tree_index in range(len(tree_samples)):
        sample_indices = tree_samples[tree_index]
        node_count = grow_tree(
            tree, X, outcome, sample_indices, in_bag_count, min_leaf, workspace, generator_state
        )
        pair_signs, comparable_count = _compare_survival_times(outcome, sample_indices[in_bag_count:])
        if comparable_count > 0:
            weight = 0.5 / comparable_count  # `_update_risk` counts each pair twice.
            _add_tree_importances(
                tree,
                node_count,
                X,
                sample_indices,
                pair_signs,
                first_splits,
                generator_state,
                weight,
                importance_sums,
            )


@jit_kernel
def _compare_survival_times(outcome: SurvivalOutcome, sample_indices: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the matrix of pair signs of `sample_indices` in `outcome`, and the number of comparable pairs.

    Entry (i, j) is 1 if sample i is observed to fail before sample j, -1 for the reverse, and 0 otherwise.
    """
    sample_count = len(sample_indices)
    times = np.empty(sample_count)
    has_event = np.empty(sample_count, np.bool_)
    for i in range(sample_count):
        times[i] = outcome.time[sample_indices[i]]
        has_event[i] = outcome.event[sample_indices[i]] > 0
    pair_signs = np.empty((sample_count, sample_count), np.int8)
    comparable_count = 0
    for i in range(sample_count):
        for j in range(sample_count):
            i_fails_first = has_event[i] & (times[i] <= times[j])
            j_fails_first = has_event[j] & (times[j] <= times[i])
            pair_signs[i, j] = np.int8(i_fails_first) - np.int8(j_fails_first)
            comparable_count += i_fails_first & ~j_fails_first
    return pair_signs, comparable_count


@jit_kernel
def _add_tree_importances(
    tree: SurvivalTree,
    node_count: int,
    X: np.ndarray,
    sample_indices: np.ndarray,
    pair_signs: np.ndarray,
    first_splits: np.ndarray,
    generator_state: np.ndarray,
    weight: float,
    importance_sums: np.ndarray,
) -> None:
    """Permute each split gene of `tree` out of bag, and add `weight` times its loss to `importance_sums`.

    `node_count` and `sample_indices` are the results of `grow_tree`, and `pair_signs` compares the
    out-of-bag samples. `first_splits` is a buffer that holds `_NO_NODE` for every gene before and after the
    call.
    """
    out_of_bag_count = len(pair_signs)
    in_bag_count = len(sample_indices) - out_of_bag_count
    risks = np.empty(out_of_bag_count, np.float32)
    permuted_risks = np.empty(out_of_bag_count, np.float32)
    permuted_samples = np.empty(out_of_bag_count, np.int64)
    last_permuted_genes = np.empty(out_of_bag_count, np.int64)
    next_splits = np.empty(node_count, np.int64)  # A linked list of the nodes that split on each gene.
    for node in range(node_count - 1, -1, -1):
        gene = tree.split_genes[node]
        if gene != NO_GENE:
            next_splits[node] = first_splits[gene]
            first_splits[gene] = node
            continue
        start = tree.sample_starts[node, OUT_OF_BAG] - in_bag_count
        for i in range(start, tree.sample_ends[node, OUT_OF_BAG] - in_bag_count):
            risks[i] = tree.mortalities[node]
            permuted_samples[i] = sample_indices[in_bag_count + i]
            last_permuted_genes[i] = NO_GENE
    for node in range(node_count):
        gene = tree.split_genes[node]
        if gene == NO_GENE or first_splits[gene] != node:
            continue
        first_splits[gene] = _NO_NODE
        for i in range(out_of_bag_count):
            permuted_risks[i] = risks[i]
        draw_count = 0
        concordance_loss = 0
        split_node = node
        while split_node != _NO_NODE:  # Only a sample that reaches a split on the gene can change its leaf.
            start = tree.sample_starts[split_node, OUT_OF_BAG] - in_bag_count
            for i in range(start, tree.sample_ends[split_node, OUT_OF_BAG] - in_bag_count):
                if last_permuted_genes[i] == gene:
                    continue
                # One step of a Fisher-Yates shuffle draws the sample that supplies the gene's value.
                k = draw_count + draw_index(generator_state, out_of_bag_count - draw_count)
                source_sample = permuted_samples[k]
                permuted_samples[k] = permuted_samples[draw_count]
                permuted_samples[draw_count] = source_sample
                leaf = split_node
                while tree.split_genes[leaf] >= 0:
                    split_gene = tree.split_genes[leaf]
                    sample = source_sample if split_gene == gene else sample_indices[in_bag_count + i]
                    leaf = tree.left_children[leaf] + (X[sample, split_gene] > tree.cuts[leaf])
                concordance_loss += _update_risk(pair_signs, permuted_risks, i, tree.mortalities[leaf])
                last_permuted_genes[i] = gene
                draw_count += 1
            split_node = next_splits[split_node]
        importance_sums[gene] += weight * concordance_loss


@jit_kernel
def _update_risk(pair_signs: np.ndarray, risks: np.ndarray, i: int, new_risk: float) -> int:
    """Set `risks[i]` to `new_risk`, and return twice the decrease in the number of concordant pairs.

    `pair_signs` gives the observed order of each pair. A pair with tied risks counts as half concordant.
    """
    old_risk = risks[i]
    concordance_loss = 0
    if new_risk != old_risk:
        for j in range(len(risks)):
            old_sign = np.int32(old_risk > risks[j]) - np.int32(old_risk < risks[j])
            new_sign = np.int32(new_risk > risks[j]) - np.int32(new_risk < risks[j])
            concordance_loss += pair_signs[i, j] * (old_sign - new_sign)
        risks[i] = new_risk
    return concordance_loss
