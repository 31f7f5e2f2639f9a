"""Statistical tests that each flaw is present at its documented magnitude."""

import numpy as np
import pytest
from scipy import stats

from gxgbench import InputError, Truth
from gxgbench_scenarios import Artifact
from gxgbench_scenarios.artifact_models import Structure, Untyped
from gxgbench_scenarios.genes import Expression, Snps
from gxgbench_scenarios.linkage import LinkedSnps
from gxgbench_scenarios.outcomes import Binary, Continuous, Counts, Disease, Survival
from gxgbench_scenarios.parts import Panel, Signal
from tests.support.scenarios import compute_genetic_values, draw_data, list_causal_columns


def draw_artifact(kind, **parameters):
    return draw_data(Artifact(kind=kind, **{"n": 40_000, "n_test": 0, "p": 20} | parameters))


def compute_centered_values(data):
    """Return the centered sum of the true terms of `data`, with the sample means for the population means."""
    values = compute_genetic_values(data, data.X.mean(axis=0))
    return values - values.mean()


def fit_least_squares(X, y):
    """Return the slopes and the fitted values of a regression with an intercept."""
    design = np.column_stack([np.ones(len(y)), X])
    coefficients = np.linalg.lstsq(design, y)[0]
    return coefficients[1:], design @ coefficients


@pytest.mark.parametrize("pairs", [0, 2])
@pytest.mark.parametrize("kind", ["heteroscedastic", "outliers", "curvature", "dominance", "rare", "scale"])
def test_true_effects_explain_stated_heritability(kind, pairs):
    data = draw_artifact(kind, pairs=pairs)
    y = np.log(data.y) if kind == "scale" else data.y
    values = compute_centered_values(data)
    assert values.var() / y.var() == pytest.approx(0.3, abs=0.02)
    assert fit_least_squares(values, y)[0] == pytest.approx([1], abs=0.05)


@pytest.mark.parametrize(("magnitude", "expected_slope"), [(None, 0.3), (0.6, 0.6)])
def test_heteroscedastic_noise_has_stated_slope(magnitude, expected_slope):
    data = draw_artifact("heteroscedastic", magnitude=magnitude)
    values = compute_genetic_values(data)
    slopes, _ = fit_least_squares(stats.zscore(values), np.log(np.abs(data.y - values)))
    assert slopes == pytest.approx([expected_slope], abs=0.02)


def test_outliers_genes_are_log_normal_with_unit_variance():
    X = draw_artifact("outliers", outlier_size=0).X
    np.testing.assert_allclose(np.log(X).std(axis=0), 0.5, atol=0.01)
    np.testing.assert_allclose(X.std(axis=0), 1, atol=0.04)
    assert stats.normaltest(np.log(X[:, 0])).pvalue > 0.001


@pytest.mark.parametrize(("family", "outcome_shift"), [("gaussian", 4), ("binomial", 0)])
def test_outliers_shifts_exactly_one_sample(family, outcome_shift):
    data = draw_artifact("outliers", n=200, family=family, magnitude=0)
    reference = draw_artifact("outliers", n=200, family=family, magnitude=0, outlier_size=0)
    expected_shifts = np.zeros((200, 21))
    expected_shifts[0] = [*[4] * 20, outcome_shift]
    reference_table = np.column_stack([reference.X, reference.y])
    shifts = (np.column_stack([data.X, data.y]) - reference_table) / reference_table.std(axis=0)
    np.testing.assert_allclose(shifts, expected_shifts, atol=1e-9)


def test_curvature_has_stated_ratio_on_correlated_gene():
    data = draw_artifact("curvature", mains=1)
    [(column,), square] = data.truth.terms
    assert square == (column, column)
    gene = data.X[:, column]
    (linear_effect, square_effect), _ = fit_least_squares(np.column_stack([gene, gene**2]), data.y)
    assert square_effect / linear_effect == pytest.approx(0.5, abs=0.03)
    assert np.sort(np.corrcoef(data.X.T)[column])[-2] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("magnitude", "heterozygote_value"), [(None, 2), (-1, 0), (0.5, 1.5)])
def test_dominance_gives_heterozygote_stated_value(magnitude, heterozygote_value):
    data = draw_artifact("dominance", mains=1, magnitude=magnitude, heritability=0.999)
    [column] = list_causal_columns(data)
    assert data.truth.terms == ((column,), (column, column))
    means = [data.y[data.X[:, column] == genotype].mean() for genotype in range(3)]
    assert 2 * (means[1] - means[0]) / (means[2] - means[0]) == pytest.approx(heterozygote_value, abs=0.01)


def test_rare_has_rare_variants_and_skewed_noise():
    data = draw_artifact("rare")
    frequencies = data.X.mean(axis=0) / 2
    assert 0.004 < frequencies.min() < 0.01 < 0.03 < frequencies.max() < 0.053
    assert stats.skew(data.y - compute_genetic_values(data)) == pytest.approx(2, abs=0.15)


def test_untyped_snp_is_tagged_but_not_observed():
    panel = Untyped().draw_genes(np.random.default_rng(0), LinkedSnps(29, maf=0.3), 20_000)
    assert panel.X.shape[1] == len(panel.positions) == 29
    r2_values = np.corrcoef(panel.hidden_values, panel.X.T)[0, 1:] ** 2
    assert 0.3 < r2_values.max() < 0.99
    assert np.sum(r2_values > 0.01) == 9


def test_untyped_snp_has_additive_effect_with_stated_share():
    rng = np.random.default_rng(0)
    panel = Panel(rng.standard_normal((20_000, 1)), hidden_values=rng.binomial(2, 0.3, 20_000))
    signal = Untyped(0.2).modify_signal(rng, panel, Signal(panel.X[:, 0], Truth([(0,)])))
    hidden_effects = signal.values - panel.X[:, 0]
    assert hidden_effects.var() / signal.values.var() == pytest.approx(0.2, abs=0.01)
    assert np.corrcoef(hidden_effects, panel.hidden_values)[0, 1] == pytest.approx(1)


def test_polygenic_background_is_additive_with_stated_share():
    data = draw_artifact("polygenic", ld=0, p=50)
    slopes, fitted_values = fit_least_squares(data.X, data.y)
    assert fitted_values.var() / data.y.var() == pytest.approx(0.3, abs=0.015)
    assert compute_genetic_values(data).var() / fitted_values.var() == pytest.approx(0.2, abs=0.015)
    assert np.sum(np.abs(slopes * data.X.std(axis=0)) > 0.02) > 30


@pytest.mark.parametrize("fst", [0.01, 0.1])
def test_structure_has_stated_fixation_index(fst):
    panel = Structure(fst=fst).draw_genes(np.random.default_rng(0), LinkedSnps(1500, ld=0), 1500)
    rows = [panel.hidden_values == value for value in np.unique(panel.hidden_values)]
    frequencies = np.array([panel.X[is_member].mean(axis=0) / 2 for is_member in rows])
    assert len(frequencies) == 3
    # This is Hudson's estimator, with about 1,000 alleles in each population.
    within_heterozygosity = np.mean(frequencies * (1 - frequencies)) * 1000 / 999
    between_heterozygosity = np.mean([frequencies * (1 - np.roll(frequencies, shift, 0)) for shift in (1, 2)])
    assert 1 - within_heterozygosity / between_heterozygosity == pytest.approx(fst, rel=0.1)


def test_structure_confounds_outcome_with_ancestry():
    data = draw_artifact("structure", mains=0, n=4000, p=400, ld=0, fst=0.3)
    centered_X = data.X - data.X.mean(axis=0)
    components = centered_X @ np.linalg.eigh(centered_X.T @ centered_X)[1][:, -2:]
    assert fit_least_squares(components, data.y)[1].std() == pytest.approx(0.5, abs=0.05)


def test_relatives_share_half_of_genotypes_and_stated_effect():
    data = draw_artifact("relatives", mains=0, maf=0.3)
    genotypes = stats.zscore(data.X).reshape(-1, 4, 20)
    assert np.mean(genotypes[:, 0] * genotypes[:, 3]) == pytest.approx(0.5, abs=0.025)
    assert np.mean(genotypes[1:, 0] * genotypes[:-1, 3]) == pytest.approx(0, abs=0.025)
    covariances = np.cov(data.y.reshape(-1, 4).T)
    np.testing.assert_allclose(covariances, np.eye(4) + 0.5**2, atol=0.06)


@pytest.mark.parametrize(("magnitude", "dispersion"), [(None, 0.16), (0.5, 0.5)])
def test_overdispersion_has_negative_binomial_variance(magnitude, dispersion):
    data = draw_artifact("overdispersion", magnitude=magnitude)
    means = 20 * np.exp(compute_centered_values(data))
    assert np.mean(data.y / means) == pytest.approx(1, abs=0.015)
    assert np.mean(((data.y - means) ** 2 - means) / means**2) == pytest.approx(dispersion, rel=0.05)


def test_missingness_differs_by_status_and_between_samples():
    data = draw_artifact("missingness")
    is_missing = np.isnan(data.X)
    assert is_missing[data.y == 1].mean() == pytest.approx(0.05, rel=0.05)
    assert is_missing[data.y == 0].mean() == pytest.approx(0.01, rel=0.08)
    # Rates from Beta(1, 19) give the missing values of two SNPs the correlation 1/21.
    correlations = np.corrcoef(is_missing[data.y == 1].T)[np.triu_indices(20, 1)]
    assert correlations.mean() == pytest.approx(1 / 21, abs=0.005)


def test_scale_outcome_is_log_normal():
    log_y = np.log(draw_artifact("scale").y)
    assert log_y.std() == pytest.approx(0.5)
    assert stats.normaltest(log_y).pvalue > 0.001


@pytest.mark.parametrize(
    ("model", "compute_predictor"),
    [
        (Continuous(), np.mean),
        (Binary(), lambda y: np.log(y.mean() / (1 - y.mean()))),
        (Counts(), lambda y: np.log(y.mean())),
        (Survival(), lambda y: np.log(y["event"].sum() / y["time"].sum())),
    ],
)
def test_offset_shifts_linear_predictor(model, compute_predictor):
    offset = np.repeat([0.0, 0.7], 20_000)
    y, _ = model.draw(np.random.default_rng(0), np.zeros(40_000), offset)
    assert compute_predictor(y[20_000:]) - compute_predictor(y[:20_000]) == pytest.approx(0.7, abs=0.06)


def test_structure_rejects_parts_that_it_cannot_modify():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="needs the gene model LinkedSnps, not Snps"):
        Structure().draw_genes(rng, Snps(Expression(5)), 10)
    with pytest.raises(InputError, match="has no hidden_values"):
        Structure().draw_outcomes(rng, Binary(), LinkedSnps(5).draw(rng, 10), np.zeros(10))
    with pytest.raises(InputError, match="Survival, not Disease"):
        Structure().draw_outcomes(
            rng, Disease(), Structure().draw_genes(rng, LinkedSnps(5), 10), np.zeros(10)
        )
