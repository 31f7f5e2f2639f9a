import numpy as np
import pytest

from gxgbench.base.terms import get_implicant_term
from gxgbench_scenarios.schwender import Schwender1, Schwender2, evaluate_implicant
from tests.support.scenarios import draw_data


def evaluate_true_implicants(X, truth):
    """Return a Boolean matrix with one row per implicant of `truth` and one column per sample of `X`."""
    return np.array([evaluate_implicant(X, implicant) for implicant in truth.implicants])


def test_simulation_1_cases_satisfy_one_implicant_and_controls_none():
    data = draw_data(Schwender1())
    for X, y in (data.X, data.y), (data.X_test, data.y_test):
        is_satisfied = evaluate_true_implicants(X, data.truth)
        assert is_satisfied.sum(axis=1).tolist() == [100, 150, 100, 150]
        np.testing.assert_array_equal(is_satisfied.sum(axis=0), y)
    assert tuple(map(get_implicant_term, data.truth.implicants)) == data.truth.terms
    assert data.truth.terms[1] != (1, 2)
    allele_frequencies = np.delete(data.X, np.concatenate(data.truth.terms), axis=1).mean(axis=0) / 2
    assert 0.17 < allele_frequencies.min() < 0.24
    assert 0.36 < allele_frequencies.max() < 0.43


def test_simulation_2_risks_match_logistic_model():
    data = draw_data(Schwender2(n=100_000, n_test=0, p=10))
    is_satisfied = evaluate_true_implicants(data.X, data.truth)
    assert is_satisfied.mean(axis=1) == pytest.approx([0.2461, 0.1780], abs=0.005)
    risks = [data.y[is_satisfied.sum(axis=0) == match_count].mean() for match_count in range(3)]
    assert risks == pytest.approx([0.378, 0.731, 0.924], abs=0.012)
