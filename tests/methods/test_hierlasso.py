from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gxgbench import NotApplicable
from gxgbench_methods import HierLasso
from gxgbench_methods.hierlasso.initial_estimate import InitialEstimate
from gxgbench_methods.hierlasso.solver import HierarchicalSolver
from gxgbench_methods.solvers.likelihoods import compute_derivatives
from gxgbench_methods.solvers.proximal_newton import fit_lasso
from tests.methods.problems import TRUTH, compute_kkt_violation, make_design, simulate_problem


@pytest.mark.parametrize("p", [6, 18], ids=["fewer_terms_than_samples", "more_terms_than_samples"])
def test_initial_estimate_matches_ridge_fit_on_explicit_columns(p):
    design = make_design(*simulate_problem("cox", n=70, p=p + 1, tied=True), "cox", covariates=[p])
    columns = design.build_products([*combinations(range(p), 1), *combinations(range(p), 2)])
    ridge = np.append(0, np.full(len(columns), 0.02 * len(columns) / design.n))
    reference_fit = fit_lasso(
        design.outcome, np.vstack((design.base_columns, columns)), 0.0, ridge=ridge, tol=1e-10
    )
    estimate = InitialEstimate(design, 0.02)
    pair_coefficients = estimate.compute_pair_coefficients(np.arange(p))[np.triu_indices(p, 1)]
    coefficients = np.concatenate((estimate.main_coefficients, pair_coefficients))
    np.testing.assert_allclose(coefficients, reference_fit.coefficients[1:], atol=1e-6)


@given(st.integers(0, 999), st.sampled_from([0.3, 0.1, 0.03]), st.sampled_from([0.9, 0.4, 0.1]))
def test_solution_is_fixed_point_of_alternating_minimization(seed, main_fraction, pair_fraction):
    design = make_design(*simulate_problem("cox", n=120, p=16, seed=seed, tied=True), "cox", covariates=[15])
    estimate = InitialEstimate(design, 0.02)
    solver = HierarchicalSolver(design, estimate, 1e-8)
    main_lambda = main_fraction * solver.compute_max_main_lambda()
    main_model = solver.fit_model(solver.null_model, main_lambda, np.inf)
    pair_lambda = pair_fraction * solver.compute_max_pair_lambda(main_model) or np.inf
    model = solver.fit_model(main_model, main_lambda, pair_lambda)
    assert model.converged

    base_coefficients, active_beta, alpha = np.split(model.coefficients, [1, 1 + len(model.gene_indices)])
    beta = np.zeros(15)
    beta[model.gene_indices] = active_beta
    j, k = model.pairs.T
    gamma = np.zeros((15, 15))
    gamma[j, k] = gamma[k, j] = alpha / (beta[j] * beta[k])
    contributions = beta[:, None] * design.genes
    eta = base_coefficients @ design.base_columns + (contributions * (1 + gamma @ contributions / 2)).sum(
        axis=0
    )
    residual = compute_derivatives(design.outcome, eta)[1] / design.n
    assert abs(design.base_columns @ residual) < 1e-7

    beta_slopes = design.genes * (1 + gamma @ contributions) @ residual
    assert compute_kkt_violation(beta_slopes, beta, main_lambda / abs(estimate.main_coefficients)) < 1e-6
    if len(main_model.gene_indices) > 1:
        pair_indices = np.triu_indices(15, 1)
        main_products = np.outer(estimate.main_coefficients, estimate.main_coefficients)
        weights = abs(main_products / estimate.compute_pair_coefficients(np.arange(15)))[pair_indices]
        gamma_slopes = (contributions * residual @ contributions.T)[pair_indices]
        assert compute_kkt_violation(gamma_slopes, gamma[pair_indices], pair_lambda * weights) < 1e-6


@given(st.integers(0, 999))
def test_models_satisfy_strong_hierarchy(seed):
    method = HierLasso(n_lambdas=6, pair_shares=[1, 0.3]).fit(*simulate_problem("cox", n=80, p=10, seed=seed))
    assert any(len(term) == 2 for term in method.path_[-1])
    for model in [*method.path_, method.effects_]:
        assert all(model[(gene,)] != 0 for term in model for gene in term)


def test_fit_selects_true_terms_with_more_genes_than_samples():
    method = HierLasso().fit(*simulate_problem("cox", n=200, p=300))
    assert set(method.selected_) == TRUTH
    assert method.converged_
    assert len(method.path_[0]) == 0
    assert len(method.path_[-1]) >= 100


def test_path_has_one_step_per_explicit_lambda():
    X, y = simulate_problem("cox")
    method = HierLasso(lambdas=[0.001, 0.01], pair_shares=0.5).fit(X, y)
    assert method.settings_ == [(0.01, 0.5), (0.001, 0.5)]
    assert method.predict_path(X).shape == (2, len(X))


def test_fit_reports_nonconvergence_at_step_limit(monkeypatch):
    monkeypatch.setattr("gxgbench_methods.hierlasso.solver._MAX_STEPS", 1)
    assert not HierLasso(n_lambdas=3).fit(*simulate_problem("cox")).converged_


def test_fit_rejects_too_many_samples_and_terms():
    with pytest.raises(NotApplicable, match=r"10,001 samples and 10,153 main effects and pairs\. Screen"):
        HierLasso().fit(*simulate_problem("cox", n=10_001, p=142))
