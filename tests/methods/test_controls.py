import numpy as np
import pytest
from sklearn.linear_model import Lasso, LinearRegression

import gxgbench
from gxgbench_methods import Empty, MainLasso, Oracle, TwoStage
from tests.methods.problems import FAMILIES, TRUTH, simulate_problem


def test_oracle_matches_least_squares_on_true_and_lower_order_terms():
    X, y = simulate_problem("gaussian")
    X += 3
    method = Oracle(truth=[(2,), (1, 0)]).fit(X, y)
    Z = np.column_stack((X[:, :3], X[:, 0] * X[:, 1]))
    reference_fit = LinearRegression().fit(Z, y)
    assert set(method.selected_) == {(2,), (0, 1)}
    assert method.effects_[0, 1] == pytest.approx(reference_fit.coef_[3])
    np.testing.assert_allclose(method.predict(X), reference_fit.predict(Z), atol=1e-6)


def test_oracle_drops_terms_with_constant_gene():
    X, y = simulate_problem("gaussian", p=4)
    X[:, 1] = 2
    assert set(Oracle(truth=sorted(TRUTH)).fit(X, y).selected_) == {(0,), (2,)}


def test_oracle_rejects_out_of_range_column():
    with pytest.raises(gxgbench.InputError, match=r"\(0, 4\) in truth: expected column indices from 0 to 3"):
        Oracle(truth=[(0, 4)]).fit(*simulate_problem("gaussian", p=4))


@pytest.mark.parametrize("family", FAMILIES)
def test_empty_predicts_constant_without_covariates(family):
    X, y = simulate_problem(family)
    method = Empty(family=family).fit(X, y)
    assert method.selected_ == method.ranking_ == []
    np.testing.assert_allclose(method.predict(X), 0 if family == "cox" else y.mean())


def test_empty_predicts_from_covariates():
    X, y = simulate_problem("gaussian")
    expected = LinearRegression().fit(X[:, [2]], y).predict(X[:, [2]])
    np.testing.assert_allclose(Empty(covariates=[2]).fit(X, y).predict(X), expected, atol=1e-7)


def test_mainlasso_matches_scikit_learn():
    X, y = simulate_problem("gaussian", n=50, p=300)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = [Lasso(lam, tol=1e-12, max_iter=100_000).fit(Z, y).predict(Z) for lam in (0.5, 0.05)]
    np.testing.assert_allclose(MainLasso(lambdas=[0.05, 0.5]).fit(X, y).predict_path(X), expected, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_twostage_adds_pairs_of_mainlasso_selection(family):
    X, y = simulate_problem(family, n=300)
    main_effects = set(MainLasso(family=family).fit(X, y).selected_)
    method = TwoStage(family=family).fit(X, y)
    assert set(method.selected_) >= TRUTH
    assert {term for term in method.path_[-1] if len(term) == 1} == main_effects
    assert all((gene,) in model for model in method.path_ for term in model for gene in term)
