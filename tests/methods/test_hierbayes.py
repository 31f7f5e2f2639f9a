"""The HierBayes estimator: selection, intervals, invariances, degenerate input and diagnostics."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from gxgbench import InputError, survival
from gxgbench_methods import HierBayes
from gxgbench_methods.hierbayes import sampler
from gxgbench_methods.hierbayes.chain import run_chain
from gxgbench_methods.hierbayes.posterior_samples import select_by_fdr
from tests.methods.problems import FAMILIES


def simulate_data(terms, family="gaussian", n=200, p=30, seed=0):
    """Simulate standard normal genes, and an outcome in which `terms` have the effects 1, -1, 1 and so on."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    eta = np.zeros(n)
    for index, term in enumerate(terms):
        eta += (-1) ** index * X[:, term].prod(axis=1)
    if family == "cox":
        return X, survival(rng.random(n) < 0.8, rng.exponential(np.exp(-eta)))
    if family == "poisson":
        return X, rng.poisson(np.exp(eta / 2))
    if family == "binomial":
        return X, 2 * eta + rng.logistic(size=n) > 0
    return X, eta + rng.normal(size=n)


@pytest.mark.parametrize(
    ("family", "min_score"), [("gaussian", 0.65), ("binomial", -1.4), ("poisson", -1.4), ("cox", 0.75)]
)
def test_fit_selects_main_effects_and_their_pair(family, min_score):
    true_terms = [(2,), (7,), (2, 7)]
    model = HierBayes(family=family).fit(*simulate_data(true_terms, family))
    assert set(model.selected_) == set(true_terms) == set(model.ranking_[:3])
    assert model.converged_
    assert model.score(*simulate_data(true_terms, family, seed=1)) > min_score


@pytest.mark.parametrize(
    ("true_terms", "expected_pair_counts"),
    [
        ([(10, 110), (20, 220), (30, 130)], [3, 0, 0]),
        ([(10,), (20,), (30,), (10, 110), (20, 220), (30, 130)], [0, 3, 0]),
        ([(10,), (20,), (30,), (10, 20), (10, 30), (20, 30)], [0, 0, 3]),
    ],
)
def test_pair_counts_by_parents_match_true_hierarchy(true_terms, expected_pair_counts):
    model = HierBayes().fit(*simulate_data(true_terms, p=300))
    assert set(model.selected_) == set(true_terms)
    assert model.details_["pairs_by_parents"] == pytest.approx(expected_pair_counts, abs=0.7)


def test_ranking_recovers_many_marginally_weak_terms():
    true_terms = [(gene,) for gene in range(10)] + [(gene, gene + 1) for gene in range(9)]
    assert set(HierBayes().fit(*simulate_data(true_terms, n=120, p=400)).ranking_[:19]) == set(true_terms)


def test_false_selection_rate_is_low_under_null():
    models = (HierBayes().fit(*simulate_data([], n=60, seed=seed)) for seed in range(40))
    assert sum(bool(model.selected_) for model in models) <= 4


def test_screened_out_corrects_selection_bias_of_screening():
    uncorrected_count = 0
    corrected_count = 0
    for seed in range(8):
        X, y = simulate_data([], n=100, p=3000, seed=seed)
        screened_X = X[:, np.argsort(-np.abs((y - y.mean()) @ X))[:20]]
        uncorrected_count += bool(HierBayes().fit(screened_X, y).selected_)
        corrected_count += bool(HierBayes(screened_out=2980).fit(screened_X, y).selected_)
    assert uncorrected_count >= 6
    assert corrected_count <= 1


def test_interval_of_large_effect_matches_least_squares():
    X, y = simulate_data([(0,)], n=40, p=1)
    y += 9 * X[:, 0]
    X *= 7
    regression = stats.linregress(X[:, 0], y)
    model = HierBayes(level=0.8).fit(X, y)
    low, high = model.intervals_[(0,)]
    assert model.effects_[(0,)] == pytest.approx(regression.slope, rel=2e-3)
    assert (high - low) / 2 == pytest.approx(stats.t.ppf(0.9, 38) * regression.stderr, rel=0.05)


def test_intervals_have_nominal_coverage():
    coverage_count = 0
    for seed in range(40):
        X, y = simulate_data([(0,), (1,), (0, 1)], n=100, p=10, seed=seed)
        low, high = HierBayes(level=0.8).fit(X, y).intervals_[0, 1]
        coverage_count += low < 1 < high
    assert 26 <= coverage_count <= 38


def test_fit_is_equivariant_under_affine_transforms():
    X, y = simulate_data([(2,), (7,), (2, 7)])
    scales = np.logspace(-6, 6, X.shape[1])
    transformed_X = (X + 5) * scales
    model = HierBayes().fit(X, y)
    transformed_model = HierBayes().fit(transformed_X, 1e-9 * (y + 100))
    assert transformed_model.importances_ == pytest.approx(model.importances_, abs=1e-9)
    assert 1e9 * transformed_model.predict(transformed_X) - 100 == pytest.approx(model.predict(X), abs=1e-5)
    assert 1e9 * transformed_model.effects_[2, 7] * scales[2] * scales[7] == pytest.approx(
        model.effects_[2, 7]
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_effects_are_invariant_to_large_gene_offset(family):
    true_terms = [(2,), (7,), (2, 7)]
    X, y = simulate_data(true_terms, family, p=10)
    X *= 0.5
    expected = HierBayes(family=family).fit(X, y).effects_
    assert set(expected) == set(true_terms)
    assert HierBayes(family=family).fit(X + 1e12, y).effects_ == pytest.approx(expected, rel=0.02)


def test_fit_is_determined_by_random_state_and_does_not_modify_inputs():
    X, y = simulate_data([(2,), (2, 7)], "cox", n=80, p=10)
    original_X, original_y = X.copy(), y.copy()
    importances = HierBayes(random_state=1).fit(X, y).importances_
    assert HierBayes(random_state=1).fit(X, y).importances_ == importances
    assert HierBayes(random_state=2).fit(X, y).importances_ != importances
    assert np.array_equal(X, original_X)
    assert np.array_equal(y, original_y)


@pytest.mark.parametrize("family", FAMILIES)
def test_covariate_adjustment_removes_confounded_gene(family):
    X, y = simulate_data([(0,), (3,)], family, p=8)
    X[:, 1] = X[:, 0] + 0.5 * X[:, 1]
    assert (1,) in HierBayes(family=family).fit(X[:, [2, 1, 3]], y).selected_
    assert HierBayes(family=family, covariates=[0]).fit(X, y).selected_ == [(3,)]


def test_duplicate_genes_have_equal_inclusion_probabilities():
    X, y = simulate_data([(0,), (1,), (0, 1)], p=10)
    X[:, 9] = X[:, 0]
    model = HierBayes(effort=4).fit(X, y)
    assert model.importances_[0, 1] == pytest.approx(model.importances_[1, 9], abs=0.15)
    assert model.importances_[0, 1] + model.importances_[1, 9] >= 1
    assert model.converged_


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_ignores_constant_and_collinear_columns(family):
    X, y = simulate_data([(0,)], family, n=80, p=6)
    X[:, 1] = 3.0
    X[:, 2] = X[:, 3] = np.arange(80) % 2  # The centered product of these two columns is constant.
    X[:, 5] = X[:, 4]
    model = HierBayes(family=family, covariates=[4, 5]).fit(X, y)
    assert model.selected_ == [(0,)]
    assert not any(1 in term for term in model.ranking_)
    assert (2, 3) not in model.importances_
    assert HierBayes(family=family).fit(X[:, :1], y).selected_ == [(0,)]

    null_model = HierBayes(family=family).fit(X[:, 1:2], y)
    assert null_model.selected_ == []
    assert np.ptp(null_model.predict(X[:, 1:2])) == 0
    assert null_model.terms().empty


def test_fit_recovers_constant_and_noiseless_outcomes():
    X, _ = simulate_data([], n=60, p=5)
    assert HierBayes().fit(X, np.full(60, 2.5)).predict(X) == pytest.approx(2.5)
    assert HierBayes().fit(X, 3 * X[:, 1]).effects_ == pytest.approx({(1,): 3}, rel=1e-4)


def test_effects_are_finite_under_separation():
    X, _ = simulate_data([], n=60, p=5)
    for y in (X[:, 1] > 0, survival(np.ones(60), np.exp(-X[:, 1]))):
        model = HierBayes().fit(X, y)
        assert model.selected_ == [(1,)]
        assert 0 < model.effects_[(1,)] < 100


def test_selection_is_empty_for_single_event():
    X, _ = simulate_data([], n=60, p=5)
    model = HierBayes().fit(X, survival(np.arange(60) == 30, np.arange(60.0)))
    assert model.selected_ == []
    assert np.isfinite(model.predict(X)).all()


def test_fit_warns_when_chains_disagree(monkeypatch):
    def run_chain_without_swaps(*arguments, **options):
        """Run a chain that cannot move between duplicate genes, so that it retains the first of each."""
        return run_chain(*arguments, **options | {"birth_death_count": 1, "swap_count": 0})

    X, y = simulate_data([(gene,) for gene in range(6)], p=12)
    X[:, 6:] = X[:, :6]
    monkeypatch.setattr(sampler, "run_chain", run_chain_without_swaps)
    with pytest.warns(ConvergenceWarning, match="chains disagree"):
        assert not HierBayes(effort=0.01).fit(X, y).converged_


def test_fit_warns_when_model_reaches_max_terms():
    with pytest.warns(ConvergenceWarning, match="max_terms=2"):
        assert not HierBayes(max_terms=2).fit(*simulate_data([(0,), (1,), (2,)], p=5)).converged_


def test_terms_table_has_column_names_and_intervals():
    X, y = simulate_data([(0,), (1,), (0, 1)], p=3)
    table = HierBayes().fit(pd.DataFrame(X, columns=list("abc")), y).terms()
    selected_rows = table[table.selected]
    assert len(table) == 6
    assert set(selected_rows.term) == {"a", "b", "a*b"}
    assert (selected_rows.low < selected_rows.effect).all()
    assert (selected_rows.effect < selected_rows.high).all()


@given(st.lists(st.floats(0, 1), max_size=20).map(np.array), st.floats(0.01, 0.5))
def test_select_by_fdr_returns_largest_set_within_rate(probabilities, fdr):
    selected_indices = select_by_fdr(probabilities, fdr)
    selected_probabilities = probabilities[selected_indices]
    assert np.sum(1 - selected_probabilities) <= fdr * len(selected_indices) + 1e-12
    assert (selected_probabilities > 0.5).all()
    next_probability = np.delete(probabilities, selected_indices).max(initial=0)
    if next_probability > 0.5:
        assert np.mean(1 - np.append(selected_probabilities, next_probability)) > fdr - 1e-12


@pytest.mark.parametrize(
    ("parameter", "value"), [("fdr", 0), ("fdr", 1.5), ("chains", 1), ("effort", 0), ("max_terms", 0)]
)
def test_invalid_parameter_raises_input_error(parameter, value):
    with pytest.raises(InputError, match=parameter):
        HierBayes(**{parameter: value}).fit(*simulate_data([], n=20, p=2))
