"""Properties that HierNet, Glinternet, HierLasso and Sprinter share."""

import numpy as np
import pytest
from sklearn.base import clone

import gxgbench
from gxgbench_methods import Glinternet, HierLasso, HierNet, Sprinter
from tests.methods.problems import draw_outcome, simulate_problem

METHODS = {
    "hiernet_weak": HierNet(n_lambdas=15),
    "hiernet_strong": HierNet(n_lambdas=15, hierarchy="strong"),
    "glinternet": Glinternet(n_lambdas=15),
    "hierlasso": HierLasso(n_lambdas=15, pair_shares=[1, 0.5, 0.1]),
    "sprinter": Sprinter(n_trees=10, n_subsamples=5, max_steps=50),
}


@pytest.fixture(params=METHODS)
def method(request):
    return clone(METHODS[request.param])


def test_default_rule_selects_less_than_one_term_on_average_under_noise(method):
    problems = [simulate_problem("cox", p=40, seed=seed, signal=0.0) for seed in range(8)]
    assert np.mean([len(method.fit(X, y).selected_) for X, y in problems]) < 1


def test_predictions_are_invariant_to_affine_transforms(method):
    X, y = simulate_problem("cox")
    transformed_X = X * np.geomspace(0.01, 100, X.shape[1]) + 7
    expected = method.fit(X, y).predict(X)
    np.testing.assert_allclose(
        clone(method).fit(transformed_X, y).predict(transformed_X), expected, atol=1e-5
    )
    assert method.selected_


def test_cross_validation_selects_main_effects_and_excludes_covariate(method):
    method.set_params(tuning="cv", folds=3, covariates=[2]).fit(*simulate_problem("cox", n=200))
    assert {(0,), (1,)} <= set(method.selected_)
    assert all(2 not in term for model in method.path_ for term in model)


@pytest.mark.parametrize(
    "case_name", ["duplicate_and_constant", "one_gene", "separation", "three_events", "heavy_tails"]
)
def test_fit_converges_on_degenerate_data(method, case_name):
    rng = np.random.default_rng(0)
    X = rng.standard_cauchy((60, 6)) if case_name == "heavy_tails" else rng.normal(size=(60, 6))
    y = draw_outcome(2 * np.clip(X[:, 0], -3, 3), "cox", rng, tied=True)
    match case_name:
        case "duplicate_and_constant":
            X[:, 2] = X[:, 1]
            X[:, 5] = 3.0
        case "one_gene":
            X = X[:, :1]
        case "separation":
            y = gxgbench.survival(np.ones(60), -X[:, 0])
        case "three_events":
            y = gxgbench.survival(np.arange(60) < 3, y["time"])
    method.fit(X, y)
    assert method.converged_
    assert np.isfinite(method.predict_path(X)).all()
    assert case_name in ("three_events", "heavy_tails") or (0,) in method.selected_
    assert all(np.ptp(X[:, gene]) > 0 for model in method.path_ for term in model for gene in term)
