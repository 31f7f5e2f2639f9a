import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.special import logsumexp

import gxgbench
from gxgbench_methods.solvers.likelihoods import (
    compute_derivatives,
    compute_loss,
    compute_saturated_loss,
    encode_outcome,
    find_risk_set_ends,
    order_by_descending_time,
    whiten_columns,
)
from gxgbench_methods.solvers.proximal_newton import fit_unpenalized
from tests.methods.problems import FAMILIES, simulate_problem


@pytest.mark.parametrize(
    ("family", "ties", "tied"),
    [*((family, "breslow", False) for family in FAMILIES), ("cox", "breslow", True), ("cox", "efron", True)],
)
def test_gradient_and_hessian_match_finite_differences(family, ties, tied):
    X, y = simulate_problem(family, n=30, tied=tied)
    outcome = encode_outcome(y, family, ties)
    eta = X[:, 3].copy()
    increments = 1e-5 * np.eye(30)
    _, residual, weight = compute_derivatives(outcome, eta)
    gradient = [(compute_loss(outcome, eta + h) - compute_loss(outcome, eta - h)) / 2e-5 for h in increments]
    np.testing.assert_allclose(-residual, gradient, atol=1e-7)
    hessian = [
        (compute_derivatives(outcome, eta - h)[1] - compute_derivatives(outcome, eta + h)[1]) / 2e-5
        for h in increments
    ]
    factor = whiten_columns(outcome, eta, weight, np.eye(30))
    np.testing.assert_allclose(factor @ factor.T, hessian, atol=1e-7)
    assert np.linalg.eigvalsh(np.diag(weight) - factor @ factor.T).min() > -1e-10


def test_breslow_loss_equals_sum_over_risk_sets():
    X, y = simulate_problem("cox", tied=True)
    eta = 20 * X[:, 0]
    expected = sum(logsumexp(eta[y["time"] >= y["time"][i]]) - eta[i] for i in np.flatnonzero(y["event"]))
    assert compute_loss(encode_outcome(y, "cox"), eta) == pytest.approx(expected)


def test_efron_fit_matches_lifelines():
    X, y = simulate_problem("cox", p=4, tied=True)
    table = pd.DataFrame(X).assign(time=y["time"] - y["time"].min() + 1, event=y["event"])
    reference_fit = CoxPHFitter().fit(table, "time", "event", fit_options={"precision": 1e-10})
    solution = fit_unpenalized(encode_outcome(y, "cox", "efron"), X.T)
    np.testing.assert_allclose(solution.coefficients, reference_fit.params_, atol=1e-4)
    assert -solution.loss == pytest.approx(reference_fit.log_likelihood_)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_perfect_ordering_approaches_saturated_loss(ties):
    time = np.array([1.0, 1, 1, 2, 3, 3])
    outcome = encode_outcome(gxgbench.survival(np.ones(6), time), "cox", ties)
    assert compute_loss(outcome, -40 * time) == pytest.approx(compute_saturated_loss(outcome))


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_derivatives_are_finite_for_extreme_predictors(family):
    X, y = simulate_problem(family)
    loss, residual, weight = compute_derivatives(encode_outcome(y, family), 1e4 * X[:, 0])
    assert np.isfinite([loss, *residual, *weight]).all()


@pytest.mark.parametrize(("events_last", "expected"), [(True, [3, 2, 1, 4, 0]), (False, [3, 1, 2, 4, 0])])
def test_time_order_is_descending_and_stable(events_last, expected):
    y = gxgbench.survival([1, 1, 0, 0, 1], [1, 2, 2, 5, 2])
    assert order_by_descending_time(y, events_last=events_last).tolist() == expected


def test_risk_sets_include_all_tied_samples():
    assert find_risk_set_ends(gxgbench.survival([0, 1, 0, 1, 1], [5, 2, 2, 2, 1])).tolist() == [3, 3, 4]
