"""The random moves of annealing and of the reversible-jump chain, with their proposal ratios."""

import numpy as np

from gxgbench_methods.logic.trees import (
    AND,
    FIRST_NODE,
    copy_array,
    count_leaves,
    find_node,
    insert_leaf,
    remove_leaf,
    replace_leaf,
    toggle_operator,
)
from gxgbench_methods.utils.jit import jit_internal_inline
from gxgbench_methods.utils.random import draw_bits, draw_index

# The move weights are those of the R package LogicReg. An insertion combines its "split leaf" and
# "grow branch", and a removal its "delete leaf" and "prune branch", which have a weight of 3 each.
_CHANGE_LEAF_WEIGHT = 10
_REMOVAL_WEIGHT = 6
_CHANGE_OPERATOR_WEIGHT = 1
_INSERTION_WEIGHT = 6

# The bits of one draw that select the operator and the side of an insertion.
_OPERATOR_BIT = 1
_SIDE_BIT = 2
_INSERTION_VARIANT_COUNT = 4


@jit_internal_inline
def propose_move(
    tree: np.ndarray, proposal: np.ndarray, literal_count: int, capacity: int, generator_state: np.ndarray
) -> tuple[int, float]:
    """Write a random neighbor of `tree` over `literal_count` literals to `proposal`.

    `capacity` is the number of leaves that the model can still add, and `generator_state` is advanced.
    Returns the change in the leaf count, and the probability of the reverse move divided by that of this one.
    """
    leaf_count = count_leaves(tree)
    if leaf_count == 0 and capacity == 0:
        copy_array(tree, proposal)
        return 0, 0.0
    # The intervals of `move` are, in ascending order: change leaf, removal, change operator, insertion.
    move = draw_index(generator_state, _sum_move_weights(leaf_count, capacity))
    if leaf_count == 0 or (capacity > 0 and move >= _sum_move_weights(leaf_count, 0)):
        node_index = FIRST_NODE + draw_index(generator_state, max(2 * leaf_count - 1, 0))
        variant = draw_bits(generator_state)
        literal = draw_index(generator_state, literal_count)
        operator = AND - (variant & _OPERATOR_BIT)
        insert_leaf(tree, proposal, node_index, literal, operator, variant & _SIDE_BIT > 0)
        return 1, _compute_insertion_ratio(leaf_count, capacity, literal_count)
    is_leaf = move < _CHANGE_LEAF_WEIGHT + _REMOVAL_WEIGHT
    rank = draw_index(generator_state, leaf_count if is_leaf else leaf_count - 1)
    node_index = find_node(tree, is_leaf, rank)
    if not is_leaf:
        toggle_operator(tree, proposal, node_index)
        return 0, 1.0
    if move < _CHANGE_LEAF_WEIGHT:
        replace_leaf(tree, proposal, node_index, draw_index(generator_state, literal_count))
        return 0, 1.0
    remove_leaf(tree, proposal, node_index)
    return -1, 1 / _compute_insertion_ratio(leaf_count - 1, capacity + 1, literal_count)


@jit_internal_inline
def _sum_move_weights(leaf_count: int, capacity: int) -> int:
    """Return the total weight of the moves on a tree of `leaf_count` leaves that can add `capacity` more."""
    operator_weight = _CHANGE_OPERATOR_WEIGHT if leaf_count > 1 else 0
    insertion_weight = _INSERTION_WEIGHT if capacity > 0 else 0
    return _CHANGE_LEAF_WEIGHT + _REMOVAL_WEIGHT + operator_weight + insertion_weight


@jit_internal_inline
def _compute_insertion_ratio(leaf_count: int, capacity: int, literal_count: int) -> float:
    """Return the proposal ratio of an insertion into a tree of `leaf_count` leaves with spare `capacity`.

    An insertion draws a node, a side, an operator and one of `literal_count` literals. The reverse move
    draws the inserted leaf.
    """
    reverse_weight = _sum_move_weights(leaf_count + 1, capacity - 1)
    reverse_probability = _REMOVAL_WEIGHT / (reverse_weight * (leaf_count + 1))
    if leaf_count == 0:
        return reverse_probability * literal_count
    insertion_count = (2 * leaf_count - 1) * _INSERTION_VARIANT_COUNT * literal_count
    forward_weight = _sum_move_weights(leaf_count, capacity)
    return reverse_probability * (forward_weight * insertion_count) / _INSERTION_WEIGHT
