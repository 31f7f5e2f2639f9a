import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench_methods import APLasso
from gxgbench_methods.base import working_set
from gxgbench_methods.solvers.likelihoods import compute_derivatives
from tests.methods.problems import FAMILIES, TRUTH, compute_kkt_violation, simulate_problem


def list_all_terms(p):
    """Return the main effects and the pairs of `p` genes."""
    return [*combinations(range(p), 1), *combinations(range(p), 2)]


@pytest.mark.parametrize(
    "case_name", ["gaussian", "gaussian_unstandardized", "binomial", "poisson", "cox", "cox_tied"]
)
def test_path_matches_glmnet(reference_directory, case_name):
    table = pd.read_csv(reference_directory / "aplasso/data.csv")
    reference = json.loads((reference_directory / f"aplasso/{case_name}.json").read_text())
    family = reference["family"]
    X = table.iloc[:, :20].to_numpy()
    time = table["time_tied" if case_name == "cox_tied" else "time"]
    y = gxgbench.survival(table["status"], time) if family == "cox" else table[f"y_{family}"]
    parameters = {"family": family, "center": False, "standardize": reference["standardize"]}
    method = APLasso(lambdas=reference["lambda"], **parameters).fit(X, y)

    terms = list_all_terms(20)
    Z = np.column_stack([X[:, term].prod(axis=1) for term in terms])
    beta = np.array([[model.get(term, 0) for term in terms] for model in method.path_]) / Z.std(axis=0)
    np.testing.assert_allclose(beta, reference["beta"], atol=1e-6, rtol=0)
    expected_eta = np.array(reference["beta"]) @ Z.T
    intercepts = -expected_eta.mean(axis=1) if family == "cox" else np.array(reference["intercept"])
    np.testing.assert_allclose(method.predict_path(X), expected_eta + intercepts[:, None], atol=1e-6, rtol=0)
    default_grid = APLasso(n_lambdas=15, lambda_ratio=0.1, **parameters).fit(X, y).settings_
    np.testing.assert_allclose(default_grid, reference["lambda"], rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("uses_genotypes", [False, True])
def test_coarse_path_is_optimal_over_all_pairs(family, uses_genotypes):
    X, y = simulate_problem(family, n=60, p=140, tied=True)
    if uses_genotypes:
        X = np.digitize(X, [0.8, 2]).astype(float)
    method = APLasso(family=family, covariates=[3], ties="efron", n_lambdas=5).fit(X, y)
    design = method.design_
    terms = list_all_terms(design.p)
    columns = design.build_columns(terms)
    assert method.converged_
    for step in method.steps_:
        residual = compute_derivatives(design.outcome, step.compute_eta(design))[1] / 60
        model = dict(zip(step.terms, step.coefficients, strict=True))
        coefficients = np.array([model.get(term, 0) for term in terms])
        assert compute_kkt_violation(columns @ residual, coefficients, step.setting) < 1e-6
        assert np.abs(design.base_columns @ residual).max() < 1e-6


def test_effects_are_on_data_scale():
    X, y = simulate_problem("gaussian", n=2000, p=6)
    method = APLasso().fit(pd.DataFrame(X * [2, 5, 1, 1, 1, 1], columns=list("ABCDEF")), y)
    assert set(method.selected_names_) == {"A", "B", "C", "A*B"}
    assert method.effects_ == pytest.approx({(0,): 0.5, (1,): -0.2, (2,): 1, (0, 1): 0.1}, rel=0.1)


def test_default_path_ends_at_first_model_with_100_terms():
    method = APLasso().fit(*simulate_problem("gaussian", n=400, p=40))
    assert len(method.path_[0]) == 0
    assert len(method.path_[-2]) < 100 <= len(method.path_[-1])
    assert set(method.selected_) == TRUTH


def test_fit_reports_nonconvergence_at_scan_limit(monkeypatch):
    monkeypatch.setattr(working_set, "_MAX_SCANS", 1)
    assert not APLasso(lambdas=0.01).fit(*simulate_problem("gaussian", p=100)).converged_
