import numpy as np
import pytest
from lifelines.statistics import logrank_test
from scipy.optimize import minimize

from gxgbench import survival
from gxgbench_methods.screening import compute_score_statistics
from tests.methods.problems import FAMILIES, draw_outcome, simulate_problem

CUMULANT_FUNCTIONS = {
    "gaussian": lambda eta: eta**2 / 2,
    "binomial": lambda eta: np.logaddexp(0, eta),
    "poisson": np.exp,
}


def compute_log_likelihood(eta, y, family):
    """Compute the log likelihood of `y` at `eta` from its definition, with Breslow's ties for Cox."""
    if family == "cox":
        is_at_risk = y["time"][None, :] >= y["time"][:, None]
        return (eta - np.log(is_at_risk @ np.exp(eta)))[y["event"]].sum()
    return y @ eta - CUMULANT_FUNCTIONS[family](eta).sum()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("column", [1, 2])
def test_statistic_matches_score_test_by_finite_differences(family, column):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 3)) + rng.normal(size=(60, 1))
    y = draw_outcome(0.5 * X[:, 0] + 0.3 * X[:, 1], family, rng, tied=True)
    Z = X[:, :1] if family == "cox" else np.column_stack([np.ones(60), X[:, 0]])
    null_fit = minimize(
        lambda beta: -compute_log_likelihood(Z @ beta, y, family), [0] * Z.shape[1], tol=1e-10
    )
    eta = Z @ null_fit.x

    def compute_difference(direction, shift=0.0):
        upper_value = compute_log_likelihood(eta + shift + direction, y, family)
        return (upper_value - compute_log_likelihood(eta + shift - direction, y, family)) / 2

    directions = 1e-4 * np.column_stack([Z, X[:, column]]).T
    gradient = np.array([compute_difference(a) for a in directions])
    hessian = [
        [(compute_difference(a, b) - compute_difference(a, -b)) / 2 for a in directions] for b in directions
    ]
    dispersion = np.mean((y - eta) ** 2) if family == "gaussian" else 1
    expected = -gradient @ np.linalg.solve(hessian, gradient) / dispersion
    assert compute_score_statistics(X, y, family, [0])[column] == pytest.approx(expected, rel=1e-3)


def test_cox_statistic_of_two_groups_equals_log_rank_statistic():
    rng = np.random.default_rng(2)
    time = rng.exponential(size=50)
    event = rng.random(50) < 0.7
    group = rng.random(50) < 0.5
    expected = logrank_test(time[group], time[~group], event[group], event[~group]).test_statistic
    statistics = compute_score_statistics(group[:, None].astype(float), survival(event, time), "cox")
    assert statistics[0] == pytest.approx(expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_statistic_is_zero_for_constant_and_collinear_columns(family):
    X, y = simulate_problem(family, n=250, p=900)
    X[:, 5] = 0.1
    X[:, 800] = 3 * X[:, 2] + 1e6
    statistics = compute_score_statistics(X, y, family, [2, 5])
    assert np.flatnonzero(statistics == 0).tolist() == [2, 5, 800]
    assert set(np.argsort(-statistics)[:2]) == {0, 1}


@pytest.mark.parametrize("family", FAMILIES)
def test_statistics_are_invariant_to_large_offset(family):
    X, y = simulate_problem(family)
    X = np.round(X * 64) / 64  # These values stay exact when the offset is added.
    expected = compute_score_statistics(X, y, family, [2])
    np.testing.assert_allclose(compute_score_statistics(X + 1e12, y, family, [2]), expected, rtol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_statistics_are_finite_when_covariate_separates_outcome(family):
    X = np.random.default_rng(4).normal(size=(40, 5))
    y = (X[:, 0] > 0).astype(float) if family == "binomial" else survival(np.ones(40), np.exp(-X[:, 0]))
    assert np.isfinite(compute_score_statistics(X, y, family, [0])).all()
