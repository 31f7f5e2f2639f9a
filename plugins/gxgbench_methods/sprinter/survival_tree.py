"""One tree of a random survival forest, grown breadth first into preallocated arrays."""

from typing import NamedTuple

import numpy as np

from gxgbench_methods.sprinter.log_rank import (
    NO_GENE,
    SplitWorkspace,
    SurvivalOutcome,
    compute_node_statistics,
    find_best_split,
)
from gxgbench_methods.utils.jit import jit_internal, jit_internal_inline

# Column indices of `SurvivalTree.sample_starts` and `SurvivalTree.sample_ends`.
IN_BAG = 0
OUT_OF_BAG = 1
_SUBSET_COUNT = 2

_ROOT = 0


class SurvivalTree(NamedTuple):
    """The arrays of a tree, indexed by node. Each tree of a forest overwrites the previous one."""

    split_genes: np.ndarray
    """`NO_GENE` marks a leaf."""
    cuts: np.ndarray
    left_children: np.ndarray
    """The child for values up to the cut point. The right child has the next index."""
    mortalities: np.ndarray
    sample_starts: np.ndarray
    """The start of the node's `IN_BAG` and `OUT_OF_BAG` ranges in the tree's array of sample indices."""
    sample_ends: np.ndarray
    partition_buffer: np.ndarray
    """A buffer for the sample indices of a right child. It is not indexed by node."""


def allocate_tree(in_bag_count: int, sample_count: int) -> SurvivalTree:
    """Allocate a tree for `sample_count` samples, of which `in_bag_count` are in bag."""
    max_node_count = 2 * in_bag_count
    return SurvivalTree(
        split_genes=np.zeros(max_node_count, np.int64),
        cuts=np.zeros(max_node_count, np.float32),
        left_children=np.zeros(max_node_count, np.int64),
        mortalities=np.zeros(max_node_count, np.float32),
        sample_starts=np.zeros((max_node_count, _SUBSET_COUNT), np.int64),
        sample_ends=np.zeros((max_node_count, _SUBSET_COUNT), np.int64),
        partition_buffer=np.zeros(sample_count, np.int64),
    )


@jit_internal
def grow_tree(
    tree: SurvivalTree,
    X: np.ndarray,
    outcome: SurvivalOutcome,
    sample_indices: np.ndarray,
    in_bag_count: int,
    min_leaf: int,
    workspace: SplitWorkspace,
    generator_state: np.ndarray,
) -> int:
    """Grow `tree` on `X` and `outcome` with at least `min_leaf` samples per leaf, and return its node count.

    The first `in_bag_count` elements of `sample_indices` are in bag, and the others are out of bag. Both
    ranges must be sorted, and are partitioned by node in place. `workspace` and `generator_state` are as in
    `find_best_split`.
    """
    tree.sample_starts[_ROOT, IN_BAG] = 0
    tree.sample_ends[_ROOT, IN_BAG] = tree.sample_starts[_ROOT, OUT_OF_BAG] = in_bag_count
    tree.sample_ends[_ROOT, OUT_OF_BAG] = len(sample_indices)
    node_count = 1
    node = _ROOT
    while node < node_count:
        node_samples = sample_indices[tree.sample_starts[node, IN_BAG] : tree.sample_ends[node, IN_BAG]]
        tree.mortalities[node] = compute_node_statistics(outcome, node_samples, workspace)
        tree.split_genes[node] = NO_GENE
        if len(node_samples) >= 2 * min_leaf and tree.mortalities[node] > 0:
            tree.split_genes[node], tree.cuts[node], _ = find_best_split(
                X, node_samples, min_leaf, workspace, generator_state
            )
        if tree.split_genes[node] != NO_GENE:
            tree.left_children[node] = node_count
            node_count += 2
            _partition_samples(tree, node, X, sample_indices)
        node += 1
    return node_count


@jit_internal_inline
def _partition_samples(tree: SurvivalTree, node: int, X: np.ndarray, sample_indices: np.ndarray) -> None:
    """Partition both ranges of `node` in `sample_indices` between its children, by its split on `X`.

    The partition is stable, so the samples of each child remain sorted by time.
    """
    left_child = tree.left_children[node]
    right_child = left_child + 1
    for subset in (IN_BAG, OUT_OF_BAG):
        start = tree.sample_starts[node, subset]
        end = tree.sample_ends[node, subset]
        left_end = start
        for i in range(start, end):  # Writing each sample to both sides avoids a branch.
            sample = sample_indices[i]
            sample_indices[left_end] = tree.partition_buffer[i - left_end] = sample
            left_end += X[sample, tree.split_genes[node]] <= tree.cuts[node]
        for i in range(left_end, end):
            sample_indices[i] = tree.partition_buffer[i - left_end]
        tree.sample_starts[left_child, subset] = start
        tree.sample_ends[left_child, subset] = tree.sample_starts[right_child, subset] = left_end
        tree.sample_ends[right_child, subset] = end
