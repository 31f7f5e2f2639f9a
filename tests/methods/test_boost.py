"""BOOST, compared with PLINK and with iterative proportional fitting."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import xlogy

import gxgbench
from gxgbench_methods import Boost
from gxgbench_scenarios import Additive, Noise, Penetrance
from tests.methods.scenario_data import count_replicates_with_selection
from tests.support.scenarios import draw_data


def compute_log_linear_deviance(X, y, pair):
    """Compute the deviance of the model without interaction for `pair`, by iterative proportional fitting."""
    table = np.zeros((3, 3, 2))
    np.add.at(table, (*X[:, pair].T.astype(int), y.astype(int)), 1)
    fitted_table = np.ones_like(table)
    for axis in [0, 1, 2] * 300:
        fitted_table *= table.sum(axis, keepdims=True) / (fitted_table.sum(axis, keepdims=True) + 1e-300)
    return 2 * (xlogy(table, table) - xlogy(table, fitted_table)).sum()


def test_statistics_match_plink(reference_directory):
    data = pd.read_csv(reference_directory / "pairwise" / "data.csv")
    expected = pd.read_csv(reference_directory / "pairwise" / "plink_boost.csv")
    tests = Boost(guard=False).fit(data.filter(like="snp"), data.case).tests_
    tests = tests.loc[[f"snp{a}*snp{b}" for a, b in zip(expected.SNP1, expected.SNP2, strict=True)]]
    assert len(tests) == 28
    assert tests.df.tolist() == expected.DF.tolist()
    np.testing.assert_allclose(tests.statistic, expected.STAT, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(tests.p_value, expected.P, rtol=1e-3)


@given(st.integers(0, 10**6), st.integers(10, 200), st.floats(0.1, 0.5))
def test_statistic_equals_log_linear_deviance_for_sparse_tables(seed, n, maf):
    data = draw_data(Additive(n=n, p=3, mains=2, genes="snp", maf=maf, family="binomial"), seed)
    data.y[:2] = 0, 1
    method = Boost(guard=False).fit(data.X, data.y)
    statistics = dict(zip(method.ranking_, method.tests_.statistic, strict=True))
    for pair in combinations(range(3), 2):
        # If the optimum is at infinity, proportional fitting converges slowly, and from above.
        difference = compute_log_linear_deviance(data.X, data.y, pair) - statistics.get(pair, 0)
        assert -1e-6 < difference < 0.05


@pytest.mark.parametrize("guard", [True, False])
def test_pruning_by_upper_bound_preserves_ranking(guard):
    data = draw_data(Additive(n=130, p=270, genes="snp", maf=0.25, family="binomial", heritability=0.8))
    data.X[:110, 200:] = data.X[:110, :70]
    pruned_tests = Boost(n_terms=100, guard=guard).fit(data.X, data.y).tests_
    all_tests = Boost(n_terms=40_000, guard=guard).fit(data.X, data.y).tests_
    np.testing.assert_array_equal(pruned_tests.p_value, all_tests.p_value[:100])


def test_scan_selects_pair_beyond_first_tile():
    X = draw_data(Noise(n=300, p=600, genes="snp")).X
    assert Boost().fit(X, (X[:, 270] + X[:, 599]) % 2).selected_[0] == (270, 599)


@pytest.mark.parametrize("n", [100, 600])
@pytest.mark.parametrize("scenario_class", [Noise, Additive])
def test_family_wise_error_rate_is_at_most_alpha(scenario_class, n):
    scenario = scenario_class(n=n, p=50, n_test=0, genes="snp", family="binomial")
    false_positive_count = count_replicates_with_selection(Boost(n_terms=1), scenario, 300)
    assert false_positive_count <= stats.binom.ppf(0.999, 300, 0.05)


def test_fit_selects_and_predicts_pure_epistasis():
    data = draw_data(Penetrance(heritability=0.05))
    method = Boost().fit(data.X, data.y)
    assert method.selected_ == list(data.truth.terms)
    assert method.score(data.X_test, data.y_test) > -1.33  # A constant probability of 1/2 scores -1.386.


def test_statistics_are_invariant_to_genotype_coding():
    data = draw_data(Penetrance(p=10))
    expected = Boost().fit(data.X, data.y).tests_
    for X in data.X + 1, 2 - data.X, data.X**3, data.X + 1e12:
        pd.testing.assert_frame_equal(Boost().fit(X, data.y).tests_, expected, rtol=1e-4)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_continuous_columns_are_binned_at_tertiles(offset):
    X = draw_data(Noise(p=4)).X
    y = X[:, 0] * X[:, 1] > 0
    tertile_codes = (stats.rankdata(X, axis=0) - 1) // 50
    pd.testing.assert_frame_equal(Boost().fit(X + offset, y).tests_, Boost().fit(tertile_codes, y).tests_)


def test_larger_of_two_outcome_values_marks_cases():
    data = draw_data(Penetrance(p=10))
    method = Boost().fit(data.X, data.y + 1)
    assert method.classes_.tolist() == [1, 2]
    np.testing.assert_array_equal(
        method.predict_proba(data.X)[:, 1], Boost().fit(data.X, data.y).predict(data.X)
    )


def test_gaussian_outcome_is_not_applicable():
    data = draw_data(Noise(p=3))
    with pytest.raises(gxgbench.NotApplicable, match="gaussian"):
        Boost().fit(data.X, data.y)


def test_factor_with_more_than_three_levels_is_not_applicable():
    data = draw_data(Noise(p=3))
    with pytest.raises(gxgbench.NotApplicable, match="up to 3 levels"):
        Boost(factors=[0]).fit(data.X.round(), data.y > 0)
