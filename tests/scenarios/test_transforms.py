import numpy as np
import pytest
from scipy import stats

from gxgbench import Data, Truth
from gxgbench_scenarios import Additive, Wu
from gxgbench_scenarios.transforms import add_proxies
from tests.support.scenarios import draw_data


def test_genotyping_errors_have_given_rates_and_do_not_affect_outcome():
    parameters = {"n": 50_000, "p": 1, "mains": 1, "genes": "snp"}
    exact_data = draw_data(Additive(**parameters))
    data = draw_data(Additive(**parameters, missing=0.1, genotyping_error=0.05))
    np.testing.assert_array_equal(data.y, exact_data.y)
    is_observed = ~np.isnan(data.X)
    assert is_observed.mean() == pytest.approx(0.9, abs=0.005)
    assert np.mean(data.X[is_observed] != exact_data.X[is_observed]) == pytest.approx(0.05, abs=0.004)
    assert set(data.X[is_observed]) == {0, 1, 2}


def test_shuffled_causal_column_index_is_uniform():
    columns = [draw_data(Wu(p=20, n=3, n_test=0), seed).truth.terms[0][0] for seed in range(400)]
    assert stats.chisquare(np.bincount(columns, minlength=20)).pvalue > 0.001


def test_add_proxies_finds_copy_of_each_of_many_causal_columns():
    X = np.random.default_rng(0).normal(size=(30, 100))
    data = Data(np.hstack([X, -X]), X[:, 0], truth=Truth([(column,) for column in range(100)]))
    assert add_proxies(data, 1.0).truth.proxies == {column: (100 + column,) for column in range(100)}
