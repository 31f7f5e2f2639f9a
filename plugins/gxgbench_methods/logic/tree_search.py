"""Searches over logic models: simulated annealing, greedy descent and the reversible-jump Markov chain."""

import math
from typing import NamedTuple

import numpy as np

from gxgbench_methods.logic.model_score import score_model
from gxgbench_methods.logic.proposals import propose_move
from gxgbench_methods.logic.scorer import Scorer
from gxgbench_methods.logic.trees import (
    AND,
    FIRST_NODE,
    NODE_COUNT,
    OR,
    ModelShape,
    TreeEvaluator,
    copy_array,
    count_leaves,
    count_model_leaves,
    evaluate_tree,
    get_model_shape,
    insert_leaf,
    make_empty_model,
    remove_leaf,
    replace_leaf,
    toggle_operator,
)
from gxgbench_methods.utils.bitset import popcount
from gxgbench_methods.utils.jit import jit_entry_point, jit_internal_inline
from gxgbench_methods.utils.random import draw_index, draw_uniform, make_generator_state

_LEAF_COST = 1e-3  # It breaks ties in the score in favor of the model with fewer leaves.
_POSTERIOR_TEMPERATURE = 2.0  # The likelihood is exp(-score / 2).

# The minimum mass of a tree is min(15, n // 20), as in the R package LogicReg.
_MIN_MASS_CAP = 15
_MIN_MASS_DIVISOR = 20

# Greedy descent numbers the moves at a node: -1 takes no literal, and each literal has three moves.
_REMOVE_OR_TOGGLE = -1
_INSERT_WITH_AND = 0
_REPLACE_LEAF = 2
_MOVES_PER_LITERAL = 3


class _SearchState(NamedTuple):
    model: np.ndarray
    tree_indices: np.ndarray
    """The indices of the rows of `TreeEvaluator.bitsets` that hold the values of the model's trees."""
    proposal: np.ndarray
    best_model: np.ndarray
    max_leaves: int
    min_mass: int
    """A tree must be true on this many samples, be false on as many, and differ from the other trees and
    their complements. The value 0 disables these constraints."""


class _Chain(NamedTuple):
    iteration_count: int
    start_temperature: float
    cooling_factor: float
    is_reversible: bool
    size_costs: np.ndarray
    """For a reversible chain, the negative log prior of one model with each number of leaves."""
    generator_state: np.ndarray
    recorded_models: np.ndarray
    """The output buffer for the models of the last `len(recorded_models)` iterations."""
    visit_counts: np.ndarray
    """The number of consecutive iterations that the chain spent in each of `recorded_models`."""


def anneal_model(
    scorer: Scorer,
    evaluator: TreeEvaluator,
    shape: ModelShape,
    temperatures: tuple[float, float],
    iteration_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Minimize the score under `scorer` over models of `shape` on the literals of `evaluator`.

    The temperature falls geometrically from `temperatures[0]` to `temperatures[1]` in `iteration_count`
    iterations, which `rng` seeds. Returns the best visited model after greedy descent.
    """
    state = _make_search_state(scorer, evaluator, make_empty_model(shape))
    if evaluator.literal_count:
        start_temperature, end_temperature = map(float, temperatures)
        chain = _Chain(
            iteration_count=int(iteration_count),
            start_temperature=start_temperature,
            cooling_factor=(end_temperature / start_temperature) ** (1 / iteration_count),
            is_reversible=False,
            size_costs=np.zeros(0),
            generator_state=make_generator_state(rng),
            recorded_models=np.zeros((0, *state.model.shape), dtype=np.int32),
            visit_counts=np.zeros(0, dtype=np.int64),
        )
        _run_chain(scorer, evaluator, state, chain)
    return find_local_optimum(scorer, evaluator, state.best_model)


def find_local_optimum(scorer: Scorer, evaluator: TreeEvaluator, model: np.ndarray) -> np.ndarray:
    """Descend greedily from `model` over the literals of `evaluator`, and return the final model.

    The descent ends when no move lowers the score under `scorer`, or preserves it with fewer leaves.
    """
    visited_models = set()  # Rounding errors in the scores could otherwise cause a cycle.
    while model.tobytes() not in visited_models:
        visited_models.add(model.tobytes())
        state = _make_search_state(scorer, evaluator, model)
        _find_best_neighbor(scorer, evaluator, state, int(count_model_leaves(model)))
        model = state.best_model
    return model


def sample_models(
    scorer: Scorer,
    evaluator: TreeEvaluator,
    shape: ModelShape,
    size_penalty: float,
    iteration_count: int,
    recorded_count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Sample models of `shape` on the literals of `evaluator` from their posterior under `scorer`.

    The log prior falls by `size_penalty` per leaf. The chain, which `rng` seeds, runs for `iteration_count`
    iterations. Returns the models of the last `recorded_count` iterations in order, and the number of
    consecutive iterations spent in each.
    """
    state = _make_search_state(scorer, evaluator, make_empty_model(shape))
    if not evaluator.literal_count:
        return state.model[None], np.array([recorded_count])
    log_model_counts = compute_log_model_counts(shape, evaluator.literal_count)
    chain = _Chain(
        iteration_count=int(iteration_count),
        start_temperature=_POSTERIOR_TEMPERATURE,
        cooling_factor=1.0,
        is_reversible=True,
        size_costs=size_penalty * np.arange(shape.max_leaves + 1) + log_model_counts,
        generator_state=make_generator_state(rng),
        recorded_models=np.zeros((recorded_count, *state.model.shape), dtype=np.int32),
        visit_counts=np.zeros(recorded_count, dtype=np.int64),
    )
    _run_chain(scorer, evaluator, state, chain)
    model_count = np.count_nonzero(chain.visit_counts)
    return chain.recorded_models[:model_count].copy(), chain.visit_counts[:model_count].copy()


def compute_log_model_counts(shape: ModelShape, literal_count: int) -> np.ndarray:
    """Return the log of the number of models of `shape` over `literal_count` literals, by leaf count.

    The trees of a model and the children of a node are ordered.
    """
    # A tree with k operators has Catalan(k) topologies and 2^k assignments of the operators.
    tree_counts = [math.comb(2 * k, k) / (k + 1) * 2.0**k for k in range(shape.max_leaves)]
    model_counts = np.polynomial.polynomial.polypow([1.0, *tree_counts], shape.n_trees)
    leaf_counts = np.arange(shape.max_leaves + 1)
    return np.log(model_counts[leaf_counts]) + leaf_counts * math.log(literal_count)


def _make_search_state(scorer: Scorer, evaluator: TreeEvaluator, model: np.ndarray) -> _SearchState:
    """Return a state that starts at `model` and stores its trees' values in the last rows of `evaluator`."""
    min_mass = max(1, min(_MIN_MASS_CAP, scorer.sample_count // _MIN_MASS_DIVISOR))
    return _SearchState(
        model=model,
        tree_indices=np.arange(len(evaluator.bitsets) - len(model), len(evaluator.bitsets)),
        proposal=model[0].copy(),
        best_model=model.copy(),
        max_leaves=get_model_shape(model).max_leaves,
        min_mass=0 if scorer.counts_errors else min_mass,
    )


@jit_entry_point
def _run_chain(scorer: Scorer, evaluator: TreeEvaluator, state: _SearchState, chain: _Chain) -> None:
    """Run the Metropolis-Hastings iterations of `chain` on `state`, whose model must start empty."""
    model = state.model
    generator_state = chain.generator_state
    temperature = chain.start_temperature
    current_score = best_score = _score_current_model(scorer, evaluator, state)
    leaf_count = 0
    record_index = -1
    has_moved = True
    for iteration in range(chain.iteration_count):
        tree_index = draw_index(generator_state, len(model))
        # An empty tree has no move when the model is full. Only annealing may redraw the tree.
        while (
            not chain.is_reversible and leaf_count == state.max_leaves and model[tree_index, NODE_COUNT] == 0
        ):
            tree_index = draw_index(generator_state, len(model))
        capacity = state.max_leaves - leaf_count
        size_change, proposal_ratio = propose_move(
            model[tree_index], state.proposal, evaluator.literal_count, capacity, generator_state
        )
        # The acceptance threshold is drawn first, so that the fit of a rejected proposal can stop early.
        margin = -math.log(draw_uniform(generator_state) / (proposal_ratio if chain.is_reversible else 1.0))
        if chain.is_reversible:
            margin += chain.size_costs[leaf_count] - chain.size_costs[leaf_count + size_change]
        cutoff = current_score + temperature * margin
        bitset_index = evaluate_tree(evaluator, state.proposal)
        score = _score_proposal(scorer, evaluator, state, tree_index, bitset_index, current_score, cutoff)
        if score < cutoff:
            copy_array(state.proposal, model[tree_index])
            copy_array(evaluator.bitsets[bitset_index], evaluator.bitsets[state.tree_indices[tree_index]])
            current_score = score
            leaf_count += size_change
            has_moved = True
            if current_score + _LEAF_COST * leaf_count < best_score:
                best_score = current_score + _LEAF_COST * leaf_count
                _copy_model(model, state.best_model)
        if iteration >= chain.iteration_count - len(chain.recorded_models):
            if has_moved:
                record_index += 1
                has_moved = False
                _copy_model(model, chain.recorded_models[record_index])
            chain.visit_counts[record_index] += 1
        temperature *= chain.cooling_factor


@jit_entry_point
def _find_best_neighbor(
    scorer: Scorer, evaluator: TreeEvaluator, state: _SearchState, leaf_count: int
) -> None:
    """Set `state.best_model` to the best neighbor that improves on the model of `leaf_count` leaves."""
    current_score = _score_current_model(scorer, evaluator, state)
    best_score = current_score - _LEAF_COST / 2
    for tree_index in range(len(state.model)):
        tree = state.model[tree_index]
        for node_index in range(FIRST_NODE, FIRST_NODE + max(tree[NODE_COUNT], 1)):
            for move in range(_REMOVE_OR_TOGGLE, _MOVES_PER_LITERAL * evaluator.literal_count):
                if not _build_neighbor(tree, state.proposal, node_index, move, leaf_count < state.max_leaves):
                    continue
                size_cost = _LEAF_COST * (count_leaves(state.proposal) - count_leaves(tree))
                bitset_index = evaluate_tree(evaluator, state.proposal)
                score = size_cost + _score_proposal(
                    scorer, evaluator, state, tree_index, bitset_index, current_score, best_score - size_cost
                )
                if score < best_score:
                    best_score = score
                    _copy_model(state.model, state.best_model)
                    copy_array(state.proposal, state.best_model[tree_index])


@jit_internal_inline
def _build_neighbor(
    tree: np.ndarray, neighbor: np.ndarray, node_index: int, move: int, can_insert: bool
) -> bool:
    """Write the result of `move` at `node_index` of `tree` to `neighbor`, and return whether it applies.

    An insertion applies only if `can_insert` is set.
    """
    is_empty = tree[NODE_COUNT] == 0
    is_leaf = not is_empty and tree[node_index] >= 0
    if move == _REMOVE_OR_TOGGLE:
        if is_leaf:
            remove_leaf(tree, neighbor, node_index)
        elif not is_empty:
            toggle_operator(tree, neighbor, node_index)
        return not is_empty
    literal, move_type = divmod(move, _MOVES_PER_LITERAL)
    if move_type == _REPLACE_LEAF:
        if is_leaf:
            replace_leaf(tree, neighbor, node_index, literal)
        return is_leaf
    if can_insert:
        insert_leaf(tree, neighbor, node_index, literal, AND if move_type == _INSERT_WITH_AND else OR, False)
    return can_insert


@jit_internal_inline
def _score_current_model(scorer: Scorer, evaluator: TreeEvaluator, state: _SearchState) -> float:
    """Store the values of the trees of `state.model` in `evaluator`, and return its score under `scorer`."""
    for tree_index in range(len(state.model)):
        bitset_index = evaluate_tree(evaluator, state.model[tree_index])
        copy_array(evaluator.bitsets[bitset_index], evaluator.bitsets[state.tree_indices[tree_index]])
    return score_model(scorer, evaluator.bitsets, state.tree_indices, math.inf)


@jit_internal_inline
def _score_proposal(
    scorer: Scorer,
    evaluator: TreeEvaluator,
    state: _SearchState,
    tree_index: int,
    bitset_index: int,
    current_score: float,
    cutoff: float,
) -> float:
    """Return the score with tree `tree_index` replaced by the proposal, whose value is at `bitset_index`.

    The result is infinity if the proposal violates a constraint of `state.min_mass`, and `current_score` if
    its value equals that of the replaced tree. `cutoff` is as in `score_model`.
    """
    bitsets = evaluator.bitsets
    tree_indices = state.tree_indices
    if state.min_mass and state.proposal[NODE_COUNT]:
        mass = 0
        for word in range(bitsets.shape[1]):
            mass += popcount(bitsets[bitset_index, word])
        if min(mass, scorer.sample_count - mass) < state.min_mass:
            return math.inf
        for other_index in range(len(tree_indices)):
            distance = 0
            for word in range(bitsets.shape[1]):
                distance += popcount(bitsets[bitset_index, word] ^ bitsets[tree_indices[other_index], word])
            if other_index == tree_index and distance == 0:
                return current_score
            if other_index != tree_index and (distance == 0 or distance == scorer.sample_count):
                return math.inf
    original_index = tree_indices[tree_index]
    tree_indices[tree_index] = bitset_index
    score = score_model(scorer, bitsets, tree_indices, cutoff)
    tree_indices[tree_index] = original_index
    return score


@jit_internal_inline
def _copy_model(source: np.ndarray, destination: np.ndarray) -> None:
    """Copy each tree of the model `source` to `destination`."""
    for tree_index in range(len(source)):
        copy_array(source[tree_index], destination[tree_index])
