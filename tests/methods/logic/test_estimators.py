import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from gxgbench import InputError
from gxgbench.base.fit_extraction import extract_fit, validate_predictions
from gxgbench.base.outcomes import FAMILIES, survival
from gxgbench_methods import LogicFS, LogicRegression, MCLogic

METHODS = {
    "anneal": LogicRegression(n_iter=3000, max_leaves=4),
    "greedy": LogicRegression(search="greedy", n_trees=2),
    "bootstrap": LogicFS(n_bootstrap=10, n_iter=3000, max_leaves=4, n_jobs=1),
    "subsample": LogicFS(
        n_bootstrap=10, n_iter=3000, max_leaves=4, n_trees=2, sampling="subsample", n_jobs=1
    ),
    "mcmc": MCLogic(n_iter=20_000, n_trees=2),
}


@pytest.fixture(params=METHODS)
def method(request):
    return clone(METHODS[request.param])


def draw_outcome(family, eta, rng):
    """Draw an outcome of `family` from the linear predictor `eta`. Survival times have ties."""
    if family == "cox":
        return survival(rng.random(len(eta)) < 0.8, np.ceil(20 * rng.exponential(np.exp(-eta))))
    if family == "binomial":
        return (rng.logistic(size=len(eta)) < 1.5 * eta - 1).astype(float)
    return rng.poisson(np.exp(eta)) if family == "poisson" else 50 + eta + rng.normal(size=len(eta))


def evaluate_true_implicant(X):
    return ((X.rs2 == 0) & (X.rs5 >= 1)).to_numpy()


def simulate_snp_data(family="binomial", n=400):
    """Return `n` samples of 8 SNPs, and an outcome of `family` that depends on the true implicant."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, 0.3, (n, 8)), columns=[f"rs{j}" for j in range(8)])
    return X, draw_outcome(family, 2.0 * evaluate_true_implicant(X), rng)


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_ranks_true_implicant_first_and_estimates_its_effect(method, family):
    X, y = simulate_snp_data(family)
    method.set_params(family=family).fit(X, y)
    assert method.implicants().implicant[0] == "rs2 = 0 & rs5 >= 1"
    assert method.selected_names_ == ["rs2*rs5"]
    is_carrier = evaluate_true_implicant(X)
    predictions = method.predict(X)
    if family == "cox":
        assert predictions[is_carrier].mean() - predictions[~is_carrier].mean() == pytest.approx(2, abs=0.5)
    else:
        assert predictions[is_carrier].mean() == pytest.approx(y[is_carrier].mean(), abs=0.05 * np.ptp(y))


def test_fit_adjusts_for_confounding_covariate(method):
    X, _ = simulate_snp_data()
    rng = np.random.default_rng(1)
    X["age"] = 40 + 10 * (X.rs0 + rng.normal(size=400) / 2)
    y = draw_outcome("gaussian", (X.age / 4 + 2 * (X.rs3 >= 1)).to_numpy(), rng)
    method.set_params(covariates=["age"]).fit(X, y)
    assert method.selected_names_ == ["rs3"]
    assert np.std(y - method.predict(X)) < 1.1


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_selects_few_terms_under_null_model(method, family):
    rng = np.random.default_rng(2)
    method.set_params(family=family)
    false_positive_count = 0
    for _ in range(4):
        method.fit(rng.normal(size=(100, 20)), draw_outcome(family, np.full(100, 0.7), rng))
        false_positive_count += len(method.selected_)
    assert false_positive_count <= 2


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("case", ["constant genes", "three samples", "minimal outcome variance"])
def test_fit_returns_valid_result_for_degenerate_input(method, family, case):
    X, y = simulate_snp_data(family, n=60)
    X = X.to_numpy(float)
    is_first_sample = np.arange(60) == 0
    if case == "constant genes":
        X[:] = 1
    elif case == "three samples":
        X = X[:3]
        y = survival([1, 0, 0], [1, 2, 3]) if family == "cox" else np.array([0.0, 1, 0])
    elif family == "cox":
        y = survival(is_first_sample, np.ones(60))
    else:
        y = is_first_sample.astype(float) if family == "binomial" else np.zeros(60)
    method.set_params(family=family).fit(X, y)
    validate_predictions(method.predict(X), len(X), family)
    fit = extract_fit(method, X.shape[1])
    assert np.isfinite(list(fit.implicants.values())).all()
    assert not any(np.ptp(X[:, column]) == 0 for term in fit.ranking for column in term)


def test_fit_is_invariant_to_shift_of_genotype_codes(method):
    X, y = simulate_snp_data()
    original_fit = clone(method).fit(X, y)
    shifted_fit = clone(method).fit(X + 1, y)
    assert original_fit.importances_ == shifted_fit.importances_
    assert np.array_equal(original_fit.predict(X), shifted_fit.predict(X + 1))
    assert shifted_fit.implicants().implicant[0] == "rs2 = 1 & rs5 >= 2"


def test_fit_splits_continuous_genes_at_quartiles_and_factors_by_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"gene": rng.permutation(400), "site": rng.integers(5, size=400), "noise": rng.random(400)}
    )
    y = 3.0 * ((X.gene >= 200) & (X.site == 3)) + rng.normal(size=400)
    method = LogicRegression(factors=["site"], n_iter=3000, max_leaves=3).fit(X, y)
    assert method.implicants().query("selected").implicant.tolist() == ["gene >= 199.5 & site = 3"]


def test_trees_returns_expression_and_effect_on_outcome_scale():
    X, y = simulate_snp_data("gaussian")
    ((expression, effect),) = LogicRegression(search="greedy", n_trees=1).fit(X, y).trees().items()
    is_carrier = evaluate_true_implicant(X)
    difference = y[is_carrier].mean() - y[~is_carrier].mean()
    # The search may return the complement of the true implicant, with the opposite sign.
    if effect > 0:
        assert set(expression.split(" & ")) == {"rs2 = 0", "rs5 >= 1"}
    else:
        assert set(expression.split(" | ")) == {"rs2 >= 1", "rs5 = 0"}
    assert abs(effect) == pytest.approx(difference)


def test_auto_loss_uses_deviance_for_imbalanced_classes():
    X, _ = simulate_snp_data(n=2000)
    y = np.random.default_rng(0).random(2000) < np.where(evaluate_true_implicant(X), 0.2, 0.02)
    method = LogicFS(n_bootstrap=10, n_iter=3000, max_leaves=3, n_jobs=1).fit(X, y)
    assert method.measure_ == "deviance"
    assert method.selected_names_ == ["rs2*rs5"]


@pytest.mark.parametrize(("family", "expected_error"), [("binomial", 0.24), ("gaussian", 1.0), ("cox", 0.33)])
def test_logicfs_reports_gene_importances_and_oob_error_for_any_job_count(family, expected_error):
    X, y = simulate_snp_data(family)
    serial_fit, parallel_fit = (
        LogicFS(n_bootstrap=20, n_iter=2000, max_leaves=3, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2)
    )
    assert serial_fit.implicants_ == parallel_fit.implicants_
    assert set(serial_fit.gene_importances().index[:2]) == {"rs2", "rs5"}
    assert serial_fit.oob_error_ == pytest.approx(expected_error, abs=0.06)


def test_logicfs_imports_lifelines_before_fit_is_timed():
    code = "import sys; from gxgbench_methods import LogicFS; print('lifelines.utils' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True"


def test_logicfs_recovers_implicants_of_r_package_example(external_data_directory):
    table = pd.read_csv(external_data_directory / "logic" / "data_logicfs.csv.gz")
    implicants = LogicFS(n_bootstrap=20, max_leaves=10).fit(table.drop(columns="cl"), table.cl).implicants()
    expected = {"SNP1 = 3", "SNP2 = 1 & SNP4 = 3", "SNP3 = 3 & SNP5 = 3 & SNP6 = 1"}
    assert set(implicants.implicant[:3]) == expected
    assert implicants.selected.tolist() == [True] * 3 + [False] * (len(implicants) - 3)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogicFS(max_leaves=41), "max_leaves=41"),
        (LogicFS(loss="errors"), "loss='errors' for a gaussian outcome.*binomial"),
        (LogicFS(start_temperature=1, end_temperature=2), "end_temperature=2: it exceeds the start"),
        (LogicFS(snps=[0]), "Column 0 is in snps, but its values range from 0 to 299"),
        (LogicFS(factors=[0]), "Column 0 is in factors and has 300 levels"),
        (MCLogic(n_iter=10, n_kept=11), "n_kept=11: it exceeds n_iter=10"),
    ],
)
def test_fit_rejects_invalid_parameter_by_name(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(np.arange(300.0)[:, None], np.arange(300.0))
