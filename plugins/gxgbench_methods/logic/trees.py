"""The array encoding of logic trees, their evaluation on bitsets of samples, and their edit operations.

A tree is an int32 array that holds its node count, then its nodes in postfix order, then zero padding. A node
is `AND`, `OR` or a literal: 2d for dummy variable d, and 2d + 1 for its negation. A model is a 2-D array with
one tree per row. A tree may be empty.
"""

from typing import NamedTuple

import numpy as np

from gxgbench_methods.utils.jit import jit_entry_point, jit_internal_inline

AND = -1
OR = -2

# Indices into a tree array.
NODE_COUNT = 0
FIRST_NODE = 1


class ModelShape(NamedTuple):
    """The number of trees of a model, and the maximum number of leaves in all of them together."""

    n_trees: int
    max_leaves: int


class TreeEvaluator(NamedTuple):
    """The values of all literals on a set of samples, and the buffers for evaluating trees on them."""

    bitsets: np.ndarray
    """One row per literal, one empty bitset, one row per operator, and one row per tree of a model."""
    literal_count: int
    operand_stack: np.ndarray


def make_evaluator(literal_bitsets: np.ndarray, shape: ModelShape) -> TreeEvaluator:
    """Return an evaluator over `literal_bitsets` with buffers for models of up to `shape`."""
    buffers = np.zeros((shape.max_leaves + shape.n_trees, literal_bitsets.shape[1]), dtype=np.uint64)
    return TreeEvaluator(
        bitsets=np.concatenate([literal_bitsets, buffers]),
        literal_count=len(literal_bitsets),
        operand_stack=np.zeros(shape.max_leaves, dtype=np.int64),
    )


def make_empty_model(shape: ModelShape) -> np.ndarray:
    """Return a model of `shape` in which every tree is empty."""
    return np.zeros((shape.n_trees, 2 * shape.max_leaves), dtype=np.int32)


def get_model_shape(models: np.ndarray) -> ModelShape:
    """Return the shape of `models`, which is one model or an array of models."""
    return ModelShape(n_trees=models.shape[-2], max_leaves=models.shape[-1] // 2)


def count_model_leaves(models: np.ndarray) -> np.ndarray:
    """Return the number of leaves of `models`, which is one model or an array of models."""
    return ((models[..., NODE_COUNT] + 1) // 2).sum(axis=-1)


def count_nonempty_trees(model: np.ndarray) -> int:
    """Return the number of trees of `model` that have a leaf."""
    return int(np.count_nonzero(model[:, NODE_COUNT]))


def get_nodes(tree: np.ndarray) -> list[int]:
    """Return the nodes of `tree` in postfix order."""
    return tree[FIRST_NODE : FIRST_NODE + tree[NODE_COUNT]].tolist()


def encode_trees(node_lists: list[list[int]], max_leaves: int) -> np.ndarray:
    """Return a tree array with capacity for `max_leaves` leaves for each postfix list in `node_lists`."""
    trees = np.zeros((len(node_lists), 2 * max_leaves), dtype=np.int32)
    for tree, nodes in zip(trees, node_lists, strict=True):
        tree[NODE_COUNT] = len(nodes)
        tree[FIRST_NODE : FIRST_NODE + len(nodes)] = nodes
    return trees


def evaluate_models(evaluator: TreeEvaluator, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evaluate every tree of `models` with `evaluator`.

    Returns one bitset per tree, of the samples on which it is true, and the indices of these bitsets as an
    array of shape (models, trees).
    """
    trees = models.reshape(-1, models.shape[2])
    bitsets = np.empty((len(trees), evaluator.bitsets.shape[1]), dtype=np.uint64)
    _evaluate_trees(evaluator, trees, bitsets)
    return bitsets, np.arange(len(bitsets)).reshape(models.shape[:2])


@jit_entry_point
def _evaluate_trees(evaluator: TreeEvaluator, trees: np.ndarray, bitsets: np.ndarray) -> None:
    """Write the value of each of `trees` to the same row of `bitsets`."""
    for index in range(len(trees)):
        copy_array(evaluator.bitsets[evaluate_tree(evaluator, trees[index])], bitsets[index])


@jit_internal_inline
def copy_array(source: np.ndarray, destination: np.ndarray) -> None:
    """Copy the 1-D array `source` to `destination`, without the allocation of a slice assignment."""
    for index in range(len(destination)):
        destination[index] = source[index]


@jit_internal_inline
def evaluate_tree(evaluator: TreeEvaluator, tree: np.ndarray) -> int:
    """Return the index of the row of `evaluator.bitsets` that holds `tree`'s value until the next call."""
    bitsets = evaluator.bitsets
    stack = evaluator.operand_stack
    depth = 0
    result_index = evaluator.literal_count
    stack[0] = result_index  # An empty tree evaluates to the empty bitset.
    for offset in range(tree[NODE_COUNT]):
        node = tree[FIRST_NODE + offset]
        if node >= 0:
            stack[depth] = node
            depth += 1
            continue
        depth -= 1
        result_index += 1
        left = bitsets[stack[depth - 1]]
        right = bitsets[stack[depth]]
        result = bitsets[result_index]
        or_mask = np.uint64(np.int64(node) - AND)  # All ones for OR and zero for AND, which avoids a branch.
        for word in range(len(result)):
            result[word] = (left[word] & right[word]) | (or_mask & (left[word] | right[word]))
        stack[depth - 1] = result_index
    return stack[0]


@jit_internal_inline
def count_leaves(tree: np.ndarray) -> int:
    """Return the number of leaves of `tree`."""
    return (tree[NODE_COUNT] + 1) >> 1


@jit_internal_inline
def find_node(tree: np.ndarray, is_leaf: bool, rank: int) -> int:
    """Return the index in `tree` of the leaf (if `is_leaf`) or operator with the zero-based `rank`."""
    node_index = FIRST_NODE
    match_count = 0
    for offset in range(tree[NODE_COUNT]):
        match_count += (tree[FIRST_NODE + offset] >= 0) == is_leaf
        node_index += match_count <= rank
    return node_index


@jit_internal_inline
def replace_leaf(tree: np.ndarray, result: np.ndarray, node_index: int, literal: int) -> None:
    """Copy `tree` to `result` with `literal` at `node_index`. This is the move "change leaf"."""
    copy_array(tree, result)
    result[node_index] = literal


@jit_internal_inline
def toggle_operator(tree: np.ndarray, result: np.ndarray, node_index: int) -> None:
    """Copy `tree` to `result` with the other operator at `node_index`. This is the move "change operator"."""
    copy_array(tree, result)
    result[node_index] = AND + OR - tree[node_index]


@jit_internal_inline
def insert_leaf(
    tree: np.ndarray, result: np.ndarray, node_index: int, literal: int, operator: int, on_left: bool
) -> None:
    """Copy `tree` to `result` with `literal` joined by `operator` to the node at `node_index`.

    The new leaf is the left operand if `on_left` is set. This is the move "split leaf" at a leaf, and
    "grow branch" at an operator.
    """
    if tree[NODE_COUNT] == 0:
        copy_array(tree, result)
        result[NODE_COUNT] = 1
        result[FIRST_NODE] = literal
        return
    leaf_index = node_index + 1
    pending_operands = np.int64(on_left)
    while pending_operands:  # Scan backward to the start of the subtree.
        leaf_index -= 1
        pending_operands += 1 - 2 * (tree[leaf_index] >= 0)
    for index in range(len(tree) - 2):
        result[index + (index >= leaf_index) + (index > node_index)] = tree[index]
    result[NODE_COUNT] = tree[NODE_COUNT] + 2
    result[leaf_index] = literal
    result[node_index + 2] = operator


@jit_internal_inline
def remove_leaf(tree: np.ndarray, result: np.ndarray, node_index: int) -> None:
    """Copy `tree` to `result` without the leaf at `node_index`, whose sibling replaces their parent.

    This is the move "delete leaf" if the sibling is a leaf, and "prune branch" otherwise.
    """
    parent_index = node_index + 1
    stack_depth = 0  # The number of operands above the leaf on the evaluation stack.
    while parent_index <= tree[NODE_COUNT] and (tree[parent_index] >= 0 or stack_depth > 1):
        stack_depth += 2 * (tree[parent_index] >= 0) - 1
        parent_index += 1
    for index in range(len(tree) - 2):
        result[index] = tree[index + (index >= node_index) + (index + 1 >= parent_index)]
    result[len(tree) - 2] = result[len(tree) - 1] = 0
    result[NODE_COUNT] = max(tree[NODE_COUNT] - 2, 0)
