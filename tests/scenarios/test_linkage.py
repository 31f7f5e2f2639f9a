import numpy as np
import pytest
from scipy import stats

from gxgbench_scenarios import Additive, Noise, Wu
from gxgbench_scenarios.linkage import LinkedSnps
from tests.support.scenarios import compute_genetic_values, draw_data


@pytest.mark.parametrize("ld", [0.0, 0.7, 0.95])
def test_ld_of_shuffled_columns_decays_with_distance_as_documented(ld):
    data = draw_data(Noise(genes="snp", ld=ld, block_size=5, p=150, n=10_000, n_test=0))
    distances = np.abs(np.subtract.outer(data.positions, data.positions))
    is_same_block = np.equal.outer(data.chromosomes, data.chromosomes) & (distances < 500_000)
    assert (is_same_block.sum(axis=0) == 5).all()
    latent_correlations = np.where(is_same_block, ld ** (distances / 2500), 0)
    # Sheppard's formula gives the correlation of two normal values that are thresholded at the median.
    np.testing.assert_allclose(np.corrcoef(data.X.T), 2 / np.pi * np.arcsin(latent_correlations), atol=0.05)


def test_map_has_documented_chromosomes_and_spacing():
    panel = LinkedSnps(4400).draw(np.random.default_rng(0), 3)
    assert panel.chromosomes == [str(number) for number in range(1, 23) for _ in range(200)]
    distances = np.diff(np.reshape(panel.positions, (440, 10)))
    assert distances.min() > 0
    assert distances.mean() == pytest.approx(2500, rel=0.05)


def test_linked_snps_are_in_hardy_weinberg_equilibrium():
    X = LinkedSnps(3, maf=0.2).draw(np.random.default_rng(0), 50_000).X
    assert stats.chisquare(np.bincount(X[:, 2]), 50_000 * stats.binom.pmf(range(3), 2, 0.2)).pvalue > 0.001


def test_heritability_holds_with_ld_and_spectrum():
    data = draw_data(Additive(genes="snp", ld=0.95, maf=(0.05, 0.5), p=20, n=20_000, n_test=0))
    assert compute_genetic_values(data).var() / data.y.var() == pytest.approx(0.5, abs=0.02)


def test_positions_do_not_reveal_causal_snps_of_wu():
    data = draw_data(Wu(genes="snp", ld=0.9, p=200))
    assert len({data.chromosomes[term[0]] for term in data.truth.terms}) > 5


def test_snps_without_ld_have_no_map():
    data = draw_data(Noise(genes="snp", p=5))
    assert data.chromosomes == data.positions == ()
