import numpy as np
import pandas as pd
import pydantic
import pytest

from gxgbench_scenarios import Penetrance
from gxgbench_scenarios.parts import Panel
from gxgbench_scenarios.truths import Heterogeneous, Products
from tests.support.scenarios import draw_data, list_causal_columns


def compute_cell_means(data, columns):
    """Return each sample's mean outcome among the samples with the same genotypes in `columns`."""
    return pd.Series(data.y).groupby(list(data.X[:, columns].T)).transform("mean").to_numpy()


def compute_explained_variance(data, columns):
    return compute_cell_means(data, columns).var() / data.y.var()


@pytest.mark.parametrize("loci", [2, 3])
@pytest.mark.parametrize("model", ["pure", "additive", "multiplicative", "threshold", "xor"])
def test_quantitative_trait_attains_heritability(model, loci):
    data = draw_data(Penetrance(family="gaussian", model=model, loci=loci, heritability=0.3, n=30_000, p=4))
    assert data.family == "gaussian"
    assert compute_explained_variance(data, list_causal_columns(data)) == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize(
    ("model", "compute_score", "term_count"),
    [
        ("additive", lambda a, b: a + b, 2),
        ("multiplicative", lambda a, b: a * b, 3),
        ("threshold", lambda a, b: (a > 0) & (b > 0), 3),
        ("xor", lambda a, b: (a == 1) != (b == 1), 3),
    ],
)
def test_quantitative_trait_follows_model(model, compute_score, term_count):
    data = draw_data(Penetrance(family="gaussian", model=model, heritability=0.9999, p=4))
    assert len(data.truth.terms) == term_count
    assert np.corrcoef(compute_score(*data.X[:, list_causal_columns(data)].T), data.y)[0, 1] > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_pure_quantitative_trait_has_no_marginal_effect(seed):
    data = draw_data(Penetrance(family="gaussian", heritability=0.5, n=30_000, p=4), seed)
    [pair] = data.truth.terms
    assert max(compute_explained_variance(data, [column]) for column in pair) < 0.002


@pytest.mark.parametrize("parameters", [{"family": "gaussian"}, {"prevalence": 0.5}])
def test_each_pair_of_two_groups_explains_quarter_of_heritability(parameters):
    data = draw_data(
        Penetrance(model="xor", maf=0.5, heterogeneity=2, heritability=0.4, n=40_000, p=6, **parameters)
    )
    assert (len(data.truth.terms), len(list_causal_columns(data))) == (2, 4)
    for pair in data.truth.terms:
        assert compute_explained_variance(data, list(pair)) == pytest.approx(0.1, abs=0.012)


def test_heterogeneous_effects_are_population_averages():
    rng = np.random.default_rng(0)
    panel = Panel(rng.standard_normal((50_000, 3)))
    signal = Heterogeneous(Products([(0,)]), 3).draw(rng, panel)
    slopes = np.linalg.lstsq(panel.X, signal.values)[0]
    np.testing.assert_allclose(slopes, [signal.truth.effects[column,] for column in range(3)], atol=0.02)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"family": "gaussian", "prevalence": 0.2}, "prevalence=0.2 has no effect"),
        ({"family": "gaussian", "cases": 0.2}, "cases=0.2 has no effect"),
        ({"heterogeneity": 3, "p": 5}, "needs 6 SNPs"),
    ],
)
def test_invalid_combination_is_rejected(parameters, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        Penetrance(**parameters)
