import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gxgbench
from gxgbench_methods.solvers.likelihoods import encode_outcome
from gxgbench_methods.solvers.penalties import PENALTIES, compute_penalty_slope, compute_penalty_value
from gxgbench_methods.solvers.proximal_newton import fit_lasso, fit_unpenalized
from tests.methods.problems import FAMILIES, compute_kkt_violation, make_design, simulate_problem


@pytest.mark.parametrize("family", FAMILIES)
@given(
    seed=st.integers(0, 999),
    p=st.integers(3, 120),
    lam=st.floats(0.003, 0.5),
    ridge=st.sampled_from([0, 0.1]),
)
def test_lasso_is_optimal_from_any_start_with_duplicate_and_constant_columns(family, seed, p, lam, ridge):
    rng = np.random.default_rng(seed)
    X, y = simulate_problem(family, n=40, p=p, seed=seed, tied=True)
    design = make_design(np.column_stack((X, X[:, 0], -X[:, 1], np.ones(40))), y, family, ties="efron")
    columns = np.vstack((design.base_columns, design.genes))
    penalties = np.concatenate((np.zeros(len(design.base_columns)), lam * rng.uniform(1, 2, design.p)))
    start = 0.1 * rng.normal(size=len(columns))
    offset = 0.1 * X[:, 2]
    solution = fit_lasso(design.outcome, columns, penalties, start, offset=offset, ridge=ridge, tol=1e-9)
    assert solution.converged
    np.testing.assert_allclose(solution.eta, offset + solution.coefficients @ columns, atol=1e-8)
    slopes = columns @ solution.residual / 40 - ridge * solution.coefficients
    assert compute_kkt_violation(slopes, solution.coefficients, penalties) < 1e-7


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [
        ("lasso", [0, 0.5, 1.5, 4]),
        ("mcp", [0, 0.75, 2.25, 5]),
        ("scad", [0, 0.5, (2.7 * 2.5 - 3.7) / 1.7, 5]),
    ],
)
def test_orthogonal_columns_give_closed_form_thresholds(penalty, expected):
    columns = 2 * np.eye(4)
    outcome = encode_outcome(np.array([0.5, 1.5, 2.5, 5]) @ columns, "gaussian")
    solution = fit_lasso(outcome, columns, 1.0, penalty=penalty, tol=1e-10)
    np.testing.assert_allclose(solution.coefficients, expected, atol=1e-7)


@pytest.mark.parametrize("penalty_code", range(len(PENALTIES)), ids=PENALTIES)
@pytest.mark.parametrize("magnitude", [0.2, 0.9, 3.0])
def test_penalty_value_equals_integral_of_slope(penalty_code, magnitude):
    grid = np.linspace(0, magnitude, 2001)
    integral = np.trapezoid([compute_penalty_slope(penalty_code, 0.5, point) for point in grid], grid)
    assert compute_penalty_value(penalty_code, 0.5, magnitude) == pytest.approx(integral, abs=1e-6)


def test_lasso_reports_nonconvergence_at_step_limit():
    design = make_design(*simulate_problem("cox"), "cox")
    assert not fit_lasso(design.outcome, design.genes, 0.01, max_steps=1).converged


@pytest.mark.parametrize("family", FAMILIES)
def test_unpenalized_fit_solves_score_equations_with_collinear_columns(family):
    design = make_design(*simulate_problem(family, p=5), family)
    columns = np.vstack((design.base_columns, design.genes, design.genes[0] + design.genes[1]))
    assert np.abs(columns @ fit_unpenalized(design.outcome, columns).residual).max() < 1e-5


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_unpenalized_fit_is_finite_under_separation(family):
    X = np.random.default_rng(0).normal(size=(50, 3))
    y = (X[:, 1] > 0).astype(float) if family == "binomial" else gxgbench.survival(np.ones(50), -X[:, 1])
    design = make_design(X, y, family)
    effects = fit_unpenalized(design.outcome, np.vstack((design.base_columns, design.genes))).coefficients[
        -3:
    ]
    assert 3 * np.abs(effects[[0, 2]]).max() < effects[1] < 30
