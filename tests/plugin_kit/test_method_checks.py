"""The contract checks, on methods with known faults and on the bundled methods."""

import numpy as np
import pytest

import gxgbench
from gxgbench.discovery.registry import Registry
from tests.support.plugin_files import write_plugin

FAST_PARAMETERS = {
    "glinternet": ":n_lambdas=20",
    "hierlasso": ":n_lambdas=20,pair_shares=[1.0,0.5,0.1]",
    "logicfs": ":n_bootstrap=5",
    "mclogic": ":n_iter=50000",
    "ptensor": ":ranks=[1,2],n_starts=2,thresholds=[0.25,1.0]",
    "sprinter": ":n_subsamples=5,n_trees=100",
}


class VarianceRanker(gxgbench.Method):
    """Ranks columns by variance. `fault` selects one violation of the contract."""

    def __init__(self, fault=""):
        self.fault = fault

    def fit(self, X, y):
        column_names = list(getattr(X, "columns", ()))
        X = np.asarray(X)
        order = np.argsort(X.std(axis=0) * (1 if self.fault == "selects_constant" else -1))
        if self.fault == "ignores_seed":
            order = np.random.default_rng().permutation(X.shape[1])
        if self.fault == "uses_names" and column_names:
            order = np.argsort(column_names)
        if self.fault == "modifies_input":
            y -= y.mean()
        self.ranking_ = [(int(index),) for index in order]
        self.selected_ = [self.ranking_[1 if self.fault == "needs_two_columns" else 0]]
        return self


@pytest.mark.parametrize(
    ("fault", "expected_check"),
    [
        ("ignores_seed", "the same result for the same seed"),
        ("modifies_input", "inputs untouched"),
        ("uses_names", "no dependence on column names"),
        ("selects_constant", "a constant column"),
        ("needs_two_columns", "one predictor"),
    ],
)
def test_faulty_method_fails_corresponding_check(fault, expected_check):
    failures = gxgbench.check_method(VarianceRanker(fault)).query("status == 'failed'")
    assert expected_check in set(failures["check"])


def test_valid_method_fails_no_check():
    assert "failed" not in set(gxgbench.check_method(VarianceRanker)["status"])


def test_plugin_file_selects_its_methods():
    write_plugin("plugin.py", "register_methods", "{'custom': 'gxgbench_methods.controls:Empty'}")
    assert set(gxgbench.check_method("./plugin.py")["method"]) == {"custom"}


@pytest.mark.parametrize("name", Registry().entries["method"])
def test_bundled_method_satisfies_contract(name):
    failures = gxgbench.check_method(name + FAST_PARAMETERS.get(name, "")).query("status == 'failed'")
    assert failures.empty, failures.to_string()
