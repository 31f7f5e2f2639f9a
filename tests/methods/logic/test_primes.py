import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gxgbench.base.terms import format_implicant
from gxgbench_methods.logic.binarization import evaluate_cubes
from gxgbench_methods.logic.primes import PrimeFinder
from gxgbench_methods.logic.trees import AND, OR, ModelShape, encode_trees, evaluate_models
from gxgbench_methods.utils.bitset import unpack_bits
from tests.methods.logic.helpers import make_binned_data, parse_expression


def make_tree_strategy(literal_count):
    """Return a strategy for the postfix nodes of trees over `literal_count` literals."""

    def join_subtrees(subtrees):
        operators = st.sampled_from([AND, OR])
        return st.builds(
            lambda left, right, operator: [*left, *right, operator], subtrees, subtrees, operators
        )

    leaves = st.integers(0, literal_count - 1).map(lambda literal: [literal])
    return st.recursive(leaves, join_subtrees, max_leaves=16)


def make_factorial_data(level_counts, factors=()):
    """Return the binarizer and the binned data with one sample per combination of the genes' levels."""
    X = np.array(list(itertools.product(*map(range, level_counts))), dtype=float)
    return make_binned_data(X, X[:, 0], "gaussian", factors=factors)


def enumerate_maximal_boxes(truth_table):
    """Return the flat indices of each maximal box on which `truth_table` is true, except the whole table."""
    intervals = [list(itertools.combinations(range(length + 1), 2)) for length in truth_table.shape]
    true_boxes = []
    for bounds in itertools.product(*intervals):
        mask = np.zeros(truth_table.shape, dtype=bool)
        mask[tuple(itertools.starmap(slice, bounds))] = True
        if truth_table[mask].all():
            true_boxes.append(frozenset(np.flatnonzero(mask).tolist()))
    return {
        box
        for box in true_boxes
        if len(box) < truth_table.size and not any(box < other_box for other_box in true_boxes)
    }


def test_primes_are_complete_and_include_those_of_r_package(reference_directory):
    binarizer, _ = make_factorial_data([2] * 9)
    finder = PrimeFinder(binarizer)
    for case in json.loads((reference_directory / "prime_implicants" / "expected.json").read_text())["cases"]:
        expected_primes, r_primes = (
            {cube for prime in case[key] for cube in finder.find_primes(parse_expression(prime))}
            for key in ("all_primes", "peer_primes")
        )
        assert finder.find_primes(parse_expression(case["expr"])) == expected_primes
        assert expected_primes >= r_primes
        assert len(expected_primes) == len(case["all_primes"])


@pytest.mark.parametrize(
    ("level_counts", "factors", "literal_count"),
    [((2,) * 5, (), 10), ((3, 3, 3), (), 12), ((4, 3, 4), (2,), 18)],
)
@settings(max_examples=60)
@given(example=st.data(), is_negated=st.booleans())
def test_primes_match_exhaustive_enumeration(level_counts, factors, literal_count, example, is_negated):
    binarizer, data = make_factorial_data(level_counts, factors)
    subtrees = make_tree_strategy(literal_count)
    nodes = [*example.draw(subtrees), *example.draw(subtrees), OR]
    evaluator = data.make_evaluator(binarizer, ModelShape(1, 40))
    bitsets, _ = evaluate_models(evaluator, encode_trees([nodes], 40)[None])
    truth_table = unpack_bits(bitsets, len(data.y)).reshape(level_counts) != is_negated
    primes = list(PrimeFinder(binarizer).find_primes(nodes, is_negated))
    masks = unpack_bits(evaluate_cubes(data.bins, primes), len(data.y))
    assert {frozenset(np.flatnonzero(mask).tolist()) for mask in masks} == enumerate_maximal_boxes(
        truth_table
    )


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("X1 & X2 & !X3", {"a = 2 & b = 0"}),
        ("X2 & !X3", {"a = 2 & b = 0"}),
        ("X1 & !X2", {"a = 1"}),
        ("(X2 & X3) | (X1 & X3)", {"a >= 1 & b >= 1"}),
        ("!X1 & X2", set()),
        ("X1 | !X2", set()),
    ],
)
def test_primes_merge_dummies_of_one_snp_into_genotype_conditions(expression, expected):
    """X1 and X2 are the dominant and recessive dummies of SNP a, and X3 is the dominant dummy of SNP b."""
    binarizer, _ = make_factorial_data((3, 3))
    primes = PrimeFinder(binarizer).find_primes(parse_expression(expression))
    assert {format_implicant(binarizer.decode_cube(cube), ["a", "b"]) for cube in primes} == expected
