import json
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import expit

from gxgbench_methods import HierNet
from gxgbench_methods.solvers.likelihoods import compute_derivatives
from tests.methods.problems import FAMILIES, simulate_problem


def standardize_columns(X):
    """Standardize `X` as the R package does, with the divisor n - 1."""
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def extract_coefficients(model, Z):
    """Return the main effects of `model`, and its interactions as an upper triangle, on the scale of `Z`."""
    p = Z.shape[1]
    main_effects, interactions = np.zeros(p), np.zeros((p, p))
    for term, effect in model.items():
        coefficients = main_effects if len(term) == 1 else interactions
        coefficients[term] = effect / Z[:, term].prod(axis=1).std()
    return main_effects, interactions


def compute_min_penalty(main_effects, interactions, is_strong):
    """Return the paper's penalty for `main_effects` and `interactions`, by linear programming.

    The minimum is over `beta+ + beta-` and, unless `is_strong`, the split of each interaction between
    theta_jk and theta_kj.
    """
    p = len(main_effects)
    first_genes, second_genes = np.nonzero(interactions)
    magnitudes = np.abs(interactions[first_genes, second_genes])
    interaction_count = len(magnitudes)
    incidence = np.zeros((p, 2 * interaction_count))
    incidence[first_genes, np.arange(interaction_count)] = 1
    incidence[second_genes, interaction_count + np.arange(interaction_count)] = first_genes != second_genes
    theta_bounds = [
        (magnitude, magnitude) if is_strong or j == k else (0, None)
        for j, k, magnitude in zip(first_genes, second_genes, magnitudes, strict=True)
    ]
    identity = np.eye(interaction_count)
    solution = linprog(
        np.concatenate((np.ones(p), np.zeros(2 * interaction_count))),
        A_ub=np.hstack((-np.eye(p), incidence)),
        b_ub=np.zeros(p),
        A_eq=np.hstack((np.zeros((interaction_count, p)), identity, identity)),
        b_eq=2 * magnitudes,
        bounds=[(abs(effect), None) for effect in main_effects] + 2 * theta_bounds,
    )
    return solution.fun + magnitudes.sum()


@pytest.mark.parametrize("hierarchy", ["weak", "strong"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("diagonal", ["diag", "nodiag"])
def test_path_matches_r_package(reference_directory, hierarchy, family, diagonal):
    table = pd.read_csv(reference_directory / "hiernet/data.csv")
    reference = json.loads(
        (reference_directory / f"hiernet/{hierarchy}_{family}_{diagonal}.json").read_text()
    )
    X = table.iloc[:, :20].to_numpy()
    parameters = {"family": family, "hierarchy": hierarchy, "squares": reference["diagonal"]}
    method = HierNet(lambdas=reference["lambda"], **parameters).fit(X, table[f"y_{family}"])

    for index, model in enumerate(method.path_):
        main_effects, interactions = extract_coefficients(model, standardize_columns(X))
        beta = np.subtract(reference["bp"][index], reference["bn"][index])
        theta = np.array(reference["theta"][index])
        np.testing.assert_allclose(main_effects, beta, atol=1e-4, rtol=0)
        np.testing.assert_allclose(interactions, np.triu(theta + theta.T) / 2, atol=1e-4, rtol=0)
    # The package omits the intercept of a strong binomial fit, so these values come from a conic solver.
    eta = method.predict_path(X)
    fitted_values = expit(eta) if family == "binomial" else eta
    np.testing.assert_allclose(fitted_values, reference["optimum"]["fitted"], atol=1e-4, rtol=0)
    np.testing.assert_allclose(method.objectives_, reference["optimum"]["objective"], rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("hierarchy", ["weak", "strong"])
def test_duality_gap_is_zero_over_all_pairs(family, hierarchy):
    X, y = simulate_problem(family, n=60, p=141, tied=True)
    method = HierNet(family=family, hierarchy=hierarchy, covariates=[140], ties="efron", n_lambdas=5)
    method.fit(X, y)
    Z = standardize_columns(X[:, :140])
    is_strong = hierarchy == "strong"
    assert method.converged_
    assert not method.path_[0]
    for lam, model, eta in zip(method.settings_, method.path_, method.predict_path(X), strict=True):
        residual = compute_derivatives(method.design_.outcome, eta)[1]
        assert abs(residual.sum()) + abs(residual @ X[:, 140]) < 1e-5
        # These are the largest dual-feasible multipliers of the genes' hierarchy constraints.
        multipliers = lam - np.abs(residual @ Z)
        if is_strong:
            max_slopes = lam + multipliers[:, None] + multipliers
        else:
            max_slopes = lam + 2 * np.minimum(multipliers[:, None], multipliers)
        np.fill_diagonal(max_slopes, lam + multipliers)
        assert multipliers.min() > -1e-5
        assert np.all(np.abs(Z.T * residual @ Z) <= max_slopes + 1e-5)
        penalty = lam * compute_min_penalty(*extract_coefficients(model, Z), is_strong)
        assert penalty == pytest.approx(eta @ residual, rel=1e-5, abs=1e-5)


@given(st.sampled_from(FAMILIES), st.sampled_from(["weak", "strong"]), st.booleans(), st.integers(0, 999))
def test_models_satisfy_requested_hierarchy(family, hierarchy, squares, seed):
    X, y = simulate_problem(family, n=40, p=9, seed=seed)
    method = HierNet(family=family, hierarchy=hierarchy, squares=squares, n_lambdas=8).fit(X, y)
    assert any(len(term) == 2 for term in method.path_[-1])
    for model in [*method.path_, method.effects_]:
        for term in model.keys() & set(combinations_with_replacement(range(9), 2)):
            has_parents = [model.get((gene,), 0) != 0 for gene in term]
            assert all(has_parents) if hierarchy == "strong" else any(has_parents)
            assert squares or term[0] != term[1]


def test_only_weak_hierarchy_selects_pair_with_one_main_effect():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    y = 2 * X[:, 0] + X[:, 0] * X[:, 1] + rng.normal(size=300)
    assert set(HierNet().fit(X, y).selected_) == {(0,), (0, 1)}
    assert set(HierNet(hierarchy="strong").fit(X, y).selected_) == {(0,), (1,), (0, 1)}
