"""The adapters for the original R packages. A test is skipped if its package is not installed."""

import functools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit

import gxgbench
from gxgbench.r.plugin import adapter
from gxgbench_methods import APLasso
from gxgbench_scenarios import Wu


@functools.cache
def is_package_installed(package):
    command = ["Rscript", "-e", f"find.package('{package}')"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


def load_adapter(package):
    if not is_package_installed(package):
        pytest.skip(f"the R package {package} is not installed")
    return adapter(package)


def draw_genotype_data():
    """Return genotypes, and a binary outcome that depends on the pair of columns 1 and 4."""
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.4, (400, 6)).astype(float)
    return X, ((X[:, 1] > 0) & (X[:, 4] > 0)) ^ (rng.random(400) < 0.05)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_glmnet_agrees_with_aplasso(family):
    data = Wu(p=16, family=family).draw(np.random.default_rng(0))
    r_fit = load_adapter("glmnet")(family=family, lambdas=[0.2, 0.1], nfolds=0, thresh=1e-14)
    r_fit.fit(data.X, data.y)
    python_fit = APLasso(family=family, lambdas=[0.2, 0.1], tol=1e-10).fit(data.X, data.y)
    assert r_fit.path_[-1] == pytest.approx(python_fit.path_[-1], abs=1e-4)
    link = {"binomial": logit, "poisson": np.log}.get(family, np.asarray)
    assert np.ptp(link(r_fit.predict(data.X_test)) - python_fit.predict_path(data.X_test)[-1]) < 1e-3


def test_glmnet_fit_is_invariant_to_logarithm_of_times():
    data = Wu(p=16, family="cox").draw(np.random.default_rng(0))
    log_times = np.log(data.y["time"] / np.median(data.y["time"]))
    method = load_adapter("glmnet")(lambdas=[0.2, 0.1], nfolds=3, random_state=0)
    expected_effects = method.fit(data.X, data.y).effects_
    assert method.fit(data.X, gxgbench.survival(data.y["event"], log_times)).effects_ == expected_effects


@pytest.mark.parametrize(
    ("package", "params"),
    [
        ("glmnet", {"nlambda": 10, "nfolds": 3}),
        ("glinternet", {"nlambda": 5, "nfolds": 3, "factors": [1, 2]}),
        ("hierNet", {"nlambda": 4, "nfolds": 3}),
        ("logicFS", {"n_bootstrap": 8, "n_iter": 3000}),
    ],
)
def test_adapter_selects_strong_pair_and_predicts_single_row(package, params):
    X, y = draw_genotype_data()
    method = load_adapter(package)(random_state=0, **params).fit(X, y)
    predictions = method.predict(X)
    assert (1, 4) in method.selected_
    assert np.mean((predictions > 0.5) == y) > 0.85
    assert method.predict(X[:1]) == pytest.approx(predictions[:1])


@pytest.mark.parametrize("package", ["glmnet", "glinternet", "hierNet"])
def test_constant_column_only_shifts_column_indices(package):
    X, y = draw_genotype_data()
    method = load_adapter(package)(nlambda=4, nfolds=3, random_state=0).fit(X, y)
    expected_terms = [tuple(index + 1 for index in term) for term in method.selected_]
    expected_predictions = method.predict(X)
    X_extended = np.column_stack([np.full(len(X), 0.1), X])
    assert method.fit(X_extended, y).selected_ == expected_terms
    assert method.predict(X_extended) == pytest.approx(expected_predictions)
    with pytest.raises(gxgbench.NotApplicable, match="2 nonconstant columns"):
        method.fit(X_extended[:, :2], y)


def test_hiernet_fits_column_that_is_constant_in_one_fold():
    X, y = draw_genotype_data()
    X[:, 0] = np.arange(len(X)) == 0
    assert (1, 4) in load_adapter("hierNet")(nlambda=4, nfolds=3, random_state=0).fit(X, y).selected_


def test_glinternet_averages_levels_for_unseen_level():
    X, y = draw_genotype_data()
    X[X[:, 1] == 2, 1] = 3
    method = load_adapter("glinternet")(nlambda=5, nfolds=0, factors=[1, 4]).fit(X, y)

    def predict_log_odds(level_pairs):
        X_test = np.tile(X[0], (len(level_pairs), 1))
        X_test[:, [1, 4]] = level_pairs
        return logit(method.predict(X_test))

    log_odds = predict_log_odds([(i, j) for i in (0, 1, 3) for j in (0, 1, 2)]).reshape(3, 3)
    expected = [log_odds[:, 1].mean(), log_odds[2, 2], log_odds[0].mean(), log_odds.mean()]
    assert predict_log_odds([(2, 1), (3, 2), (0, 7), (9, 9)]) == pytest.approx(expected)


def test_unknown_package_is_rejected():
    with pytest.raises(gxgbench.InputError, match="Did you mean 'hierNet'"):
        adapter("hiernet")


def test_adapters_command_never_replaces_a_file(invoke_cli):
    for _ in range(2):
        assert invoke_cli("plugin", "adapters", "copies").exit_code == 0
    assert {path.stem for path in Path("copies").iterdir()} == {"glinternet", "glmnet", "hierNet", "logicFS"}
    Path("copies/glmnet.R").write_text("modified")
    assert invoke_cli("plugin", "adapters", "copies").exit_code == 2
    assert Path("copies/glmnet.R").read_text() == "modified"


def test_adapters_command_does_not_write_through_dangling_link(invoke_cli):
    Path("glmnet.R").symlink_to("target.R")
    assert invoke_cli("plugin", "adapters", ".").exit_code == 2
    assert not Path("target.R").exists()
