from collections import Counter
from itertools import chain

import numpy as np
import pydantic
import pytest
from scipy import stats

from gxgbench_scenarios import Wu
from tests.support.scenarios import build_true_design, draw_data, get_true_effects


@pytest.mark.parametrize(
    ("parameters", "main_effect_count", "expected_degrees"),
    [
        ({"case": 1}, 15, [4] * 5),
        ({"case": 2}, 10, [9, 7, 2, 2, 2, 2, 2, 2, 1, 1]),
        ({"case": 2, "pattern": "bipartite"}, 10, [5] * 3 + [3] * 5),
        ({"case": 2, "pattern": "ring", "pairs": 10}, 10, [2] * 10),
        ({"case": 2, "pattern": "ring", "pairs": 20}, 10, [4] * 10),
    ],
)
def test_pattern_determines_degree_sequence(parameters, main_effect_count, expected_degrees):
    terms = draw_data(Wu(p=40, **parameters)).truth.terms
    assert sum(len(term) == 1 for term in terms) == main_effect_count
    degrees = Counter(chain.from_iterable(term for term in terms if len(term) == 2))
    assert sorted(degrees.values(), reverse=True) == expected_degrees


@pytest.mark.parametrize("pattern", ["complete", "hubs", "bipartite", "ring", "random"])
@pytest.mark.parametrize("pair_count", [0, 1, 7, 11, 12])
def test_truth_has_given_term_counts_under_strong_hierarchy(pattern, pair_count):
    truth = draw_data(Wu(p=20, n_test=0, mains=7, pairs=pair_count, squares=2, pattern=pattern)).truth
    assert len(truth.terms) == 7 + pair_count + 2
    assert all((column,) in truth.terms for term in truth.terms for column in term)
    assert all(0.6 <= effect <= 1 for effect in truth.effects.values())


@pytest.mark.parametrize(("genes", "column_mean"), [("expression", 0), ("snp", 1)])
def test_least_squares_recovers_effects_and_unit_noise(genes, column_mean):
    data = draw_data(Wu(p=30, n=20_000, genes=genes, squares=5))
    design = np.column_stack([build_true_design(data, column_mean), np.ones(20_000)])
    coefficients = np.linalg.lstsq(design, data.y)[0]
    np.testing.assert_allclose(coefficients[:-1], get_true_effects(data), atol=0.06)
    assert stats.kstest(data.y - design @ coefficients, "norm").pvalue > 0.001


def test_case_1_outcome_variance_matches_theory():
    # The variance is 32.3 if every effect is 0.8, and the variance of the effects adds about 0.35.
    variances = [draw_data(Wu(p=15, n=2000, n_test=0), seed).y.var() for seed in range(200)]
    assert np.mean(variances) == pytest.approx(32.65, abs=3 * stats.sem(variances))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"p": 10}, "mains=15 exceeds p=10"),
        ({"mains": 4}, "pairs=10 exceeds the 6 pairs"),
        ({"squares": 16}, "squares=16 exceeds mains=15"),
    ],
)
def test_impossible_term_counts_are_rejected(parameters, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        Wu(**parameters)
