import functools

import numpy as np
import pydantic
import pytest
from scipy import stats
from scipy.special import logit

from gxgbench_scenarios import Penetrance
from gxgbench_scenarios.genes import Expression, Snps
from gxgbench_scenarios.outcomes import Disease
from gxgbench_scenarios.tables import PenetranceTable
from tests.support.scenarios import draw_data

MODELS = ["additive", "multiplicative", "threshold", "xor", "pure"]


def compute_genotype_frequencies(maf, locus_count):
    return functools.reduce(np.multiply.outer, [stats.binom.pmf(range(3), 2, maf)] * locus_count)


def draw_table(model, locus_count=2, maf=0.3, seed=0):
    truth_model = PenetranceTable(model, locus_count, maf, prevalence=0.1, heritability=0.02)
    return truth_model.draw_table(np.random.default_rng(seed))


@pytest.mark.parametrize("maf", [0.2, 0.5])
@pytest.mark.parametrize("locus_count", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_table_attains_prevalence_and_heritability(model, locus_count, maf):
    table = draw_table(model, locus_count, maf)
    frequencies = compute_genotype_frequencies(maf, locus_count)
    assert 0 <= table.min() <= table.max() <= 1
    assert (frequencies * table).sum() == pytest.approx(0.1)
    assert (frequencies * (table - 0.1) ** 2).sum() / 0.09 == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("model", "genotype_scores"),
    [
        ("additive", [[0, 1, 2], [1, 2, 3], [2, 3, 4]]),
        ("multiplicative", [[0, 0, 0], [0, 1, 2], [0, 2, 4]]),
        ("threshold", [[0, 0, 0], [0, 1, 1], [0, 1, 1]]),
        ("xor", [[0, 1, 0], [1, 0, 1], [0, 1, 0]]),
    ],
)
def test_log_odds_are_linear_in_genotype_scores(model, genotype_scores):
    log_odds = logit(draw_table(model)).ravel()
    assert np.corrcoef(log_odds, np.ravel(genotype_scores))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("locus_count", [2, 3])
def test_pure_tables_vary_by_seed_and_have_constant_marginals(locus_count):
    tables = [draw_table("pure", locus_count, seed=seed) for seed in range(5)]
    assert not np.allclose(tables[0], tables[1])
    frequencies = compute_genotype_frequencies(0.3, 1)
    for table in tables:
        for locus in range(locus_count):
            np.testing.assert_allclose(np.average(table, axis=locus, weights=frequencies), 0.1)


@pytest.mark.parametrize(
    ("model", "maf", "expected_orders"),
    [
        ("additive", 0.3, [1, 1]),
        ("threshold", 0.3, [1, 1, 2]),
        ("xor", 0.3, [1, 1, 2]),
        ("xor", 0.5, [2]),
        ("pure", 0.3, [2]),
    ],
)
def test_truth_lists_nonzero_variance_components(model, maf, expected_orders):
    truth = draw_data(Penetrance(model=model, maf=maf)).truth
    assert list(map(len, truth.terms)) == expected_orders


def test_population_attains_prevalence_and_heritability():
    rng = np.random.default_rng(0)
    panel = Snps(Expression(3, "none"), 0.3).draw(rng, 200_000)
    probabilities = PenetranceTable("pure", 3, 0.3, 0.2, 0.05).draw(rng, panel).values
    y, _ = Disease().draw(rng, probabilities)
    assert y.mean() == pytest.approx(0.2, abs=0.003)
    assert np.corrcoef(probabilities, y)[0, 1] ** 2 == pytest.approx(0.05, abs=0.003)


def test_case_control_genotype_frequencies_follow_bayes_rule():
    data = draw_data(Penetrance(model="threshold", n=20_000, p=4, cases=0.25))
    assert (data.y.mean(), data.y_test.mean()) == (0.25, 0.25)
    genotype_indices = (data.X[:, data.truth.terms[-1]] @ [3, 1]).astype(int)
    table = draw_table("threshold")
    for status, likelihoods in enumerate((1 - table, table)):
        joint_probabilities = (compute_genotype_frequencies(0.3, 2) * likelihoods).ravel()
        counts = np.bincount(genotype_indices[data.y == status])
        expected_counts = joint_probabilities / joint_probabilities.sum() * counts.sum()
        assert stats.chisquare(counts, expected_counts).pvalue > 0.001


@pytest.mark.parametrize("model", ["pure", "xor"])
def test_unattainable_heritability_is_rejected_with_limit(model):
    with pytest.raises(pydantic.ValidationError, match="heritability of at most"):
        Penetrance(model=model, heritability=0.6)
