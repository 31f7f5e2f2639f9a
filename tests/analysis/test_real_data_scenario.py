import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gxgbench import Data, InputError, draw_test_mask, read_data, survival
from gxgbench.analysis.real_data_scenario import RealData
from gxgbench.analysis.saved_dataset import save_dataset
from gxgbench.analysis.screening import screen_genes
from gxgbench.execution.task_runner import configure_estimator
from gxgbench_methods import IFORM, LogicRegression
from gxgbench_methods.screening import compute_score_statistics


def make_scenario(table, screen=None, **read_keywords):
    dataset = read_data(table, outcome="y", **read_keywords)
    return RealData(
        data=save_dataset(dataset, Path(tempfile.mkdtemp(dir="."))),
        genes=len(dataset.names),
        test_fraction=0.25,
        screen=screen,
        screen_function=compute_score_statistics,
    )


def test_test_samples_do_not_affect_imputation_or_screening():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(80, 40))).add_prefix("g").mask(rng.random((80, 40)) < 0.1)
    table["y"] = np.arange(80) % 2
    test_mask = draw_test_mask(table["y"].to_numpy(), np.arange(80), 0.25, np.random.default_rng(5))
    changed_table = table.copy()
    changed_table.loc[test_mask, "g20":"g39"] += 50 * table.loc[test_mask, ["y"]].to_numpy()
    original, changed = (
        make_scenario(item, screen=5).draw(np.random.default_rng(5)) for item in (table, changed_table)
    )
    assert original.names == changed.names and len(original.names) == 5
    np.testing.assert_array_equal(original.X, changed.X)


def test_screened_genes_do_not_predict_permuted_outcome():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(60, 500))).add_prefix("g").assign(y=rng.normal(size=60))
    scenario = make_scenario(table, screen=10)
    splits = [scenario.draw_split(rng.permutation(table["y"]), rng) for _ in range(150)]
    correlations = [
        np.corrcoef(data.X_test @ (data.X.T @ (data.y - data.y.mean())), data.y_test)[0, 1] for data in splits
    ]
    assert abs(np.mean(correlations)) < 3 * np.std(correlations) / np.sqrt(len(correlations))

    # The positive control screens on all samples, which leaks the test outcomes.
    X, y = table.to_numpy()[:, :-1], table["y"].to_numpy()
    leaked_X = X[:, np.argsort(-compute_score_statistics(X, y, "gaussian"))[:10]]
    assert np.corrcoef(leaked_X[45:] @ (leaked_X[:45].T @ y[:45]), y[45:])[0, 1] > 0.5


@pytest.mark.parametrize("estimator", [IFORM, LogicRegression])
def test_methods_count_screened_genes_and_select_little_from_noise(estimator):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(120, 2000))).add_prefix("g").assign(y=rng.normal(size=120))
    scenario = make_scenario(table, screen=30)
    splits = [scenario.draw_split(rng.permutation(table["y"]), rng) for _ in range(20)]
    assert splits[0].screened_out == 1970
    sizes = [
        len(configure_estimator(estimator, {}, data, 0).fit(data.X, data.y).selected_) for data in splits
    ]
    assert np.mean(sizes) < 1


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_screening_retains_signal_and_covariates_and_renumbers_columns(family):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(300, 900))
    X[:, 5] = 0.1
    X[:, 6] = 3 * X[:, 400] + 1e6
    eta = X[:, 7] - X[:, 800] + X[:, 400]
    y = {
        "gaussian": eta + rng.normal(size=300),
        "binomial": eta + rng.logistic(size=300) > 0,
        "poisson": rng.poisson(np.exp(eta / 2)),
        "cox": survival(rng.random(300) < 0.8, rng.exponential(np.exp(-eta))),
    }[family]
    data = Data(X[:250], y[:250], X[250:], y[250:], family=family, snps=[3, 800], covariates=[400])
    screened_data = screen_genes(data, 2, compute_score_statistics)
    assert screened_data.names == ("x7", "x400", "x800")
    assert (screened_data.snps, screened_data.covariates) == ((2,), (1,))
    np.testing.assert_array_equal(screened_data.X_test, X[250:, [7, 400, 800]])


def test_factors_are_encoded_as_indicators():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"y": rng.normal(size=60), "site": list("aaabbc") * 10, "g": rng.normal(size=60)})
    table["age"] = table["site"].map({"a": 30.5, "b": 40.5, "c": 50.5})
    data = make_scenario(table, covariates=["site", "age"]).draw(rng)
    assert data.names == ("g", "age", "site=b", "site=c")
    assert (data.covariates, data.factors) == ((1, 2, 3), ())
    for X in (data.X, data.X_test):
        np.testing.assert_array_equal(X[:, 1], 30.5 + X[:, 2:] @ [10, 20])


def test_split_with_too_few_cases_is_refused():
    table = pd.DataFrame({"y": [1] * 5 + [0] * 45, "g": np.random.default_rng(4).normal(size=50)})
    with pytest.raises(InputError, match="With 5 cases, there are too few"):
        make_scenario(table).check_inputs()
