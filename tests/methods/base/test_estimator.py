import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench import InputError, NotApplicable
from gxgbench_methods import HierLasso, MainLasso
from tests.methods.problems import simulate_problem


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(100), "only one class: all 100 values are 1"),
        (gxgbench.survival(np.zeros(100), np.arange(100)), "no events: all 100 samples are censored"),
    ],
)
def test_fit_rejects_uninformative_outcome(y, message):
    X, _ = simulate_problem("gaussian")
    with pytest.raises(InputError, match=message):
        MainLasso().fit(X, y)


def test_fit_rejects_unsupported_family():
    with pytest.raises(NotApplicable, match=r"does not fit gaussian outcomes\. Supported families: cox"):
        HierLasso().fit(*simulate_problem("gaussian"))


@pytest.mark.parametrize("column", [-1, 3, "D"])
def test_fit_rejects_unknown_covariate(column):
    X, y = simulate_problem("gaussian", p=3)
    with pytest.raises(InputError, match=f"Unknown column {column!r}: expected an index from 0 to 2"):
        MainLasso(covariates=[column]).fit(pd.DataFrame(X, columns=list("ABC")), y)


def test_covariates_accept_column_names():
    X, y = simulate_problem("gaussian", p=3)
    method = MainLasso(covariates=["B"]).fit(pd.DataFrame(X, columns=list("ABC")), y)
    assert set(method.selected_names_) == {"A", "C"}
