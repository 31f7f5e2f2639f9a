import numpy as np
import pytest
from scipy import stats

from gxgbench_scenarios.genes import Expression, Snps
from gxgbench_scenarios.linkage import LinkedSnps


@pytest.mark.parametrize(
    ("correlation", "covariances_by_lag"),
    [
        ("ar", [1, 0.3, 0.09, 0.027]),
        ("band", [1, 0.33, 0, 0]),
        ("none", [1, 0, 0, 0]),
        (0.8, [1, 0.8, 0.64, 0.512]),
        (-0.5, [1, -0.5, 0.25, -0.125]),
    ],
)
def test_expression_is_normal_with_documented_covariance(correlation, covariances_by_lag):
    X = Expression(4, correlation).draw(np.random.default_rng(0), 100_000).X
    lags = np.abs(np.subtract.outer(range(4), range(4)))
    np.testing.assert_allclose(np.cov(X.T), np.take(covariances_by_lag, lags), atol=0.015)
    assert stats.kstest(X[:, 3], "norm").pvalue > 0.001


@pytest.mark.parametrize("maf", [0.5, 0.1])
def test_snps_are_in_hardy_weinberg_equilibrium(maf):
    X = Snps(Expression(3), maf).draw(np.random.default_rng(0), 50_000).X
    assert stats.chisquare(np.bincount(X[:, 2]), 50_000 * stats.binom.pmf(range(3), 2, maf)).pvalue > 0.001


@pytest.mark.parametrize("model", [Snps(Expression(1000), (0.01, 0.4)), LinkedSnps(1000, (0.01, 0.4))])
def test_allele_frequencies_follow_neutral_spectrum(model):
    panel = model.draw(np.random.default_rng(0), 2000)
    frequencies = panel.means / 2
    grid = np.linspace(0.01, 0.4, 10_000)
    cumulative_density = np.cumsum(1 / (grid * (1 - grid)))
    quantiles = np.interp(frequencies, grid, cumulative_density / cumulative_density[-1])
    assert stats.kstest(quantiles, "uniform").pvalue > 0.001
    z_scores = (panel.X.mean(axis=0) / 2 - frequencies) / np.sqrt(frequencies * (1 - frequencies) / 4000)
    assert np.mean(z_scores**2) == pytest.approx(1, abs=0.25)
