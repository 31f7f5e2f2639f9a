"""MDR, compared with scikit-mdr and with a brute-force search."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gxgbench
from gxgbench_methods import MDR
from gxgbench_methods.mdr.search import ExhaustiveSearch
from gxgbench_scenarios import Noise, Penetrance
from tests.support.scenarios import draw_data


def compute_pooled_correlation(X, y, term):
    """Compute the correlation between `y` and the indicator of the high-risk cells of `term`."""
    cell_means = pd.Series(y).groupby([X[:, snp] for snp in term]).transform("mean")
    return np.corrcoef(cell_means > y.mean(), y)[0, 1]


@pytest.mark.parametrize("outcome_name", ["case", "trait"])
def test_statistics_match_scikit_mdr(reference_directory, outcome_name):
    data = pd.read_csv(reference_directory / "pairwise" / "data.csv")
    reference = pd.read_csv(reference_directory / "pairwise" / "scikit_mdr.csv")
    reference = reference[reference.outcome == outcome_name]
    expected_statistics = {
        tuple(map(int, term.split())): statistic
        for term, statistic in zip(reference.term, reference.score, strict=True)
    }
    X, y = data.filter(like="snp").to_numpy(np.int8), data[outcome_name].to_numpy(float)
    statistics = MDR().fit(X, y).statistics_
    assert len(statistics) > 10
    assert statistics == pytest.approx({term: expected_statistics[term] for term in statistics}, rel=1e-4)

    # The ranking omits some terms, so the search's own scores are compared too.
    is_binary = outcome_name == "case"
    search = ExhaustiveSearch(X, y[:, None], is_binary, order=3, max_count=100)
    scores = {
        tuple(term): score
        for top_terms in search.top_terms
        for term, score in zip(top_terms.indices.tolist(), top_terms.scores, strict=True)
    }
    for term, statistic in expected_statistics.items():
        expected_score = (
            statistic - 0.5 if is_binary else statistic / np.hypot(statistic, np.sqrt(len(y) - 2))
        )
        assert scores[term] == pytest.approx(expected_score, abs=1e-5)


def test_max_scores_match_brute_force_search_for_each_permutation():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, [0.1, 0.3, 0.5, 0.7, 0.9], (60, 5)).astype(np.int8)
    y = rng.normal(size=60)
    outcomes = np.column_stack([rng.permutation(y) for _ in range(4)])
    expected = [
        [
            max(compute_pooled_correlation(X, outcome, term) for term in combinations(range(5), size))
            for outcome in outcomes.T
        ]
        for size in (1, 2, 3)
    ]
    search = ExhaustiveSearch(X, outcomes, is_binary=False, order=3, max_count=1)
    np.testing.assert_allclose(search.max_scores, expected, atol=1e-5)


@pytest.mark.parametrize("loci", [2, 3])
def test_selection_has_true_interaction_order(loci):
    data = draw_data(Penetrance(p=20, model="xor", maf=0.5, loci=loci, heritability=0.05))
    method = MDR().fit(data.X, data.y)
    assert method.selected_ == list(data.truth.terms)
    assert np.mean((method.predict(data.X_test) > 0.5) == data.y_test) > 0.62


def test_single_main_effect_is_selected_without_interaction():
    data = draw_data(Noise(n=400, p=15, genes="snp"))
    assert MDR().fit(data.X, data.y + 2 * (data.X[:, 7] > 0)).selected_ == [(7,)]


@pytest.mark.parametrize("genes", ["expression", "snp"])
def test_statistics_are_invariant_to_large_gene_offset(genes):
    data = draw_data(Noise(p=5, genes=genes))
    expected = MDR().fit(data.X, data.y).statistics_
    assert expected
    assert MDR().fit(data.X + 1e12, data.y).statistics_ == expected


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_permutation_p_values_are_calibrated_under_null(family):
    scenario = Noise(p=6, n_test=0, genes="snp", family=family)
    p_values = np.empty(300)
    for replicate in range(300):
        data = draw_data(scenario, 1000 + replicate)
        p_values[replicate] = MDR(random_state=replicate).fit(data.X, data.y).p_value_
    assert stats.binomtest(int((p_values <= 0.05).sum()), 300, 0.05).pvalue > 0.001
    assert p_values.mean() == pytest.approx(0.51, abs=0.06)


@pytest.mark.parametrize(
    ("order", "snp_count", "message"),
    [(3, 1600, "at most 1,500"), (2, 30_001, "at most 30,000"), ("auto", 30_001, "at most 30,000")],
)
def test_snp_count_above_limit_is_not_applicable(order, snp_count, message):
    rng = np.random.default_rng(0)
    with pytest.raises(gxgbench.NotApplicable, match=message):
        MDR(order=order).fit(rng.normal(size=(5, snp_count)), rng.normal(size=5))


def test_alpha_below_smallest_p_value_raises_input_error():
    data = draw_data(Noise(n=5, p=3))
    with pytest.raises(gxgbench.InputError, match="at least 99"):
        MDR(alpha=0.01).fit(data.X, data.y)
