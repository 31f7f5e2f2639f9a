"""The regression test of all pairs, compared with PLINK and with independent regression fits."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

import gxgbench
from gxgbench_methods import Epistasis
from gxgbench_scenarios import Additive, Hierarchy, Noise
from tests.methods.problems import FAMILIES
from tests.methods.scenario_data import count_replicates_with_selection
from tests.support.scenarios import draw_data


def compute_t_squared(X, y, pair, covariates):
    """Compute t^2 for the product of `pair` by least squares, adjusted for its genes and `covariates`."""
    columns = np.column_stack([np.ones(len(y)), X[:, [*covariates, *pair]], X[:, pair].prod(axis=1)])
    coefficients, [rss], *_ = np.linalg.lstsq(columns, y)
    noise_variance = rss / (len(y) - columns.shape[1])
    return coefficients[-1] ** 2 / (noise_variance * np.linalg.inv(columns.T @ columns)[-1, -1])


def compute_poisson_deviance(columns, counts):
    """Compute the deviance of scikit-learn's unpenalized Poisson regression of `counts` on `columns`."""
    means = PoissonRegressor(alpha=0, tol=1e-9).fit(columns, counts).predict(columns)
    return len(counts) * mean_poisson_deviance(counts, means)


@pytest.mark.parametrize(
    ("outcome_name", "file_name"), [("trait", "plink_linear.csv"), ("case", "plink_logistic.csv")]
)
def test_statistics_and_effects_match_plink(reference_directory, outcome_name, file_name):
    data = pd.read_csv(reference_directory / "pairwise" / "data.csv")
    expected = pd.read_csv(reference_directory / "pairwise" / file_name)
    tests = Epistasis().fit(data.filter(like="snp"), data[outcome_name]).tests_
    tests = tests.loc[[f"snp{a}*snp{b}" for a, b in zip(expected.SNP1, expected.SNP2, strict=True)]]
    assert len(tests) == 28
    np.testing.assert_allclose(tests.statistic, expected.STAT, rtol=1e-4, atol=1e-5)
    expected_effects = expected.BETA_INT if outcome_name == "trait" else np.log(expected.OR_INT)
    np.testing.assert_allclose(tests.effect, expected_effects, atol=2e-5)


@pytest.mark.parametrize(
    ("gene_options", "covariates"),
    [
        ({"genes": "expression"}, []),
        ({"genes": "snp", "maf": 0.3}, []),
        ({"genes": "snp", "maf": 0.3}, [3, 4]),
        ({"genes": "expression"}, [0]),
    ],
)
def test_gaussian_ranking_matches_brute_force_search(gene_options, covariates):
    data = draw_data(Hierarchy(n=70, p=40, **gene_options))
    X = data.X + 0.5 * data.X[:, [3]] if covariates else data.X
    pairs = combinations(sorted(set(range(40)) - set(covariates)), 2)
    expected = pd.Series({pair: compute_t_squared(X, data.y, pair, covariates) for pair in pairs})
    expected = expected.nlargest(20)
    method = Epistasis(n_terms=20, covariates=covariates).fit(X, data.y)
    assert method.ranking_ == list(expected.index)
    np.testing.assert_allclose(method.tests_.statistic, expected, rtol=1e-8)


@pytest.mark.parametrize("genes", ["expression", "snp"])
def test_scan_selects_pairs_beyond_first_block(genes):
    X = draw_data(Noise(n=200, p=300, genes=genes)).X
    y = X[:, 130] * X[:, 299] + X[:, 1] * X[:, 257] + 0.1 * np.random.default_rng(0).normal(size=200)
    assert set(Epistasis().fit(X, y).selected_[:2]) == {(130, 299), (1, 257)}


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_score_scan_preserves_top_pairs_of_exact_ranking(family):
    data = draw_data(Hierarchy(n=200, p=50, family=family))
    ranking = Epistasis(n_terms=50, family=family).fit(data.X, data.y).ranking_
    exact_ranking = Epistasis(n_terms=1225, family=family).fit(data.X, data.y).ranking_
    assert ranking[:20] == exact_ranking[:20]


def test_cox_statistic_equals_likelihood_ratio():
    data = draw_data(Hierarchy(n=200, p=3, mains=2, pairs=1, family="cox"))
    method = Epistasis(covariates=[2]).fit(data.X, data.y)
    frame = pd.DataFrame(data.X).assign(time=data.y["time"], event=data.y["event"])
    reduced_fit = CoxPHFitter().fit(frame, "time", "event")
    full_fit = CoxPHFitter().fit(frame.assign(product=frame[0] * frame[1]), "time", "event")
    likelihood_ratio = 2 * (full_fit.log_likelihood_ - reduced_fit.log_likelihood_)
    expected = [full_fit.params_["product"], likelihood_ratio]
    assert method.tests_[["effect", "statistic"]].iloc[0].tolist() == pytest.approx(expected, rel=1e-3)


def test_poisson_statistic_equals_likelihood_ratio_unless_overdispersed():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (300, 2))
    product = X.prod(axis=1)

    def compute_relative_statistic(counts):
        full_deviance = compute_poisson_deviance(np.column_stack([X, product]), counts)
        likelihood_ratio = compute_poisson_deviance(X, counts) - full_deviance
        return Epistasis(family="poisson").fit(X, counts).tests_.statistic.iloc[0] / likelihood_ratio

    underdispersed_counts = rng.binomial(10, 0.5 + 0.1 * product)
    overdispersed_counts = rng.geometric(0.1, 300)
    assert compute_relative_statistic(underdispersed_counts) == pytest.approx(1, rel=1e-4)
    assert compute_relative_statistic(overdispersed_counts) < 0.2


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scenario_class", [Noise, Additive])
def test_family_wise_error_rate_is_at_most_alpha(scenario_class, family):
    scenario = scenario_class(p=10, n_test=0, family=family)
    false_positive_count = count_replicates_with_selection(Epistasis(family=family, alpha=0.1), scenario, 100)
    assert false_positive_count <= stats.binom.ppf(0.999, 100, 0.1)


def test_separating_pair_ranks_first_with_finite_effect():
    X = draw_data(Noise(p=30)).X
    method = Epistasis().fit(X, X[:, 4] * X[:, 9] > 0)
    assert method.selected_[0] == (4, 9)
    assert 0 < method.effects_[4, 9] < 100


def test_noiseless_additive_pair_is_not_selected():
    X = draw_data(Noise(p=10, genes="snp")).X
    assert (0, 1) not in Epistasis().fit(X, X[:, 0] + 2 * X[:, 1]).selected_


def test_statistics_are_invariant_to_genotype_coding():
    data = draw_data(Hierarchy(p=30, genes="snp"))
    expected = Epistasis(n_terms=30).fit(data.X, data.y).tests_
    pd.testing.assert_frame_equal(Epistasis(n_terms=30).fit(3 - data.X, data.y).tests_, expected)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("genes", ["expression", "snp"])
def test_statistics_are_invariant_to_large_gene_offset(genes, family):
    data = draw_data(Hierarchy(n=200, p=20, genes=genes, family=family))
    shifted_X = data.X + 1e12
    # Subtracting the offset is exact, so both matrices have the same rounding error.
    expected = Epistasis(n_terms=10, family=family).fit(shifted_X - 1e12, data.y).tests_
    tests = Epistasis(n_terms=10, family=family).fit(shifted_X, data.y).tests_
    assert len(tests) >= 10
    pd.testing.assert_frame_equal(tests, expected, rtol=1e-3)


def test_selection_includes_significant_pairs_beyond_n_terms():
    data = draw_data(Hierarchy(n=1000, p=30, kind="pure", pairs=6))
    assert set(Epistasis(n_terms=2).fit(data.X, data.y).selected_) >= set(data.truth.terms)


def test_predictions_use_selected_pairs():
    data = draw_data(Hierarchy(n=400, p=30, kind="pure"))
    assert Epistasis().fit(data.X, data.y).score(data.X_test, data.y_test) > 0.6


def test_factor_with_three_levels_is_not_applicable():
    data = draw_data(Noise(p=3, genes="snp"))
    with pytest.raises(gxgbench.NotApplicable, match="column 1 has 3"):
        Epistasis(factors=[1]).fit(data.X, data.y)
