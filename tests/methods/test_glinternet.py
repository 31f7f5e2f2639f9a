import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from gxgbench import InputError
from gxgbench_methods import Glinternet
from gxgbench_methods.glinternet import solver
from gxgbench_methods.solvers.likelihoods import compute_derivatives
from tests.methods.problems import FAMILIES, draw_outcome, simulate_problem


def normalize_column(column):
    """Center `column` and scale it to unit norm."""
    return (column - column.mean()) / np.linalg.norm(column - column.mean())


def build_group_columns(X, levels, term):
    """Return the group of `term` as the R package defines it, with the shape (columns, samples)."""
    n = len(X)
    genes = [normalize_column(X[:, j]) for j in term if levels[j] == 1]
    indicators = [np.arange(levels[j])[:, None] == X[:, j] for j in term if levels[j] > 1]
    if len(term) == 1:
        return np.array(genes) if genes else indicators[0] / np.sqrt(n)
    if len(genes) == 2:
        return np.array([*genes, normalize_column(genes[0] * genes[1])]) / np.sqrt(3)
    if genes:
        return np.vstack((indicators[0] / np.sqrt(n), indicators[0] * genes[0])) / np.sqrt(2)
    return (indicators[0][:, None] * indicators[1]).reshape(-1, n) / np.sqrt(n)


def discretize_columns(X, levels):
    """Return a copy of `X` in which each column j with `levels[j] > 1` is cut into that many quantiles."""
    X = X.copy()
    for j in np.flatnonzero(np.array(levels) > 1):
        X[:, j] = X[:, j].argsort().argsort() * levels[j] // len(X)
    return X


@pytest.mark.parametrize("gene_type", ["continuous", "categorical", "mixed"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_path_matches_r_package(reference_directory, gene_type, family):
    table = pd.read_csv(reference_directory / f"glinternet/{gene_type}.csv")
    reference = json.loads((reference_directory / f"glinternet/{gene_type}_{family}.json").read_text())
    X, y = table.iloc[:, :20].to_numpy(), table[f"y_{family}"]
    parameters = {"family": family, "levels": reference["num_levels"]}
    method = Glinternet(lambdas=reference["lambda"], **parameters).fit(X, y)

    eta = method.predict_path(X)
    if family == "binomial":
        np.testing.assert_allclose(expit(eta), reference["fitted"], atol=5e-4, rtol=0)
    else:
        np.testing.assert_allclose(eta, reference["fitted"], atol=1e-6, rtol=0)
    np.testing.assert_allclose(method.objectives_ / len(X), reference["objective"], rtol=1e-6)
    for model, reference_step in zip(method.path_, reference["path"], strict=True):
        groups = {tuple(sorted(np.atleast_1d(group["vars"]) - 1)) for group in reference_step["groups"]}
        assert set(model) == groups | {(gene,) for group in groups for gene in group}
    default_grid = Glinternet(n_lambdas=12, lambda_ratio=0.1, **parameters).fit(X, y).settings_
    np.testing.assert_allclose(default_grid, reference["lambda"], rtol=1e-6)


@pytest.mark.parametrize(
    ("family", "levels"),
    [*product(FAMILIES, [[3, 1, 2, 1, 5] * 6]), ("cox", [1] * 135), ("poisson", [3] * 131 + [2, 1, 1])],
)
def test_duality_gap_is_zero_over_all_groups(family, levels):
    p = len(levels)
    X, y = simulate_problem(family, n=60, p=p + 1, tied=True)
    X = discretize_columns(X, levels)
    method = Glinternet(family=family, levels=[*levels, 1], covariates=[p], ties="efron", n_lambdas=4)
    method.fit(X, y)
    terms = [*combinations(range(p), 1), *combinations(range(p), 2)]
    groups = [build_group_columns(X, levels, term) for term in terms]
    columns = np.vstack(groups)
    group_starts = np.cumsum([0, *map(len, groups)])[:-1]
    assert method.converged_
    for lam, objective, model, eta in zip(
        method.settings_, method.objectives_, method.path_, method.predict_path(X), strict=True
    ):
        loss, residual, _ = compute_derivatives(method.design_.outcome, eta)
        scores = np.sqrt(np.add.reduceat((columns @ residual) ** 2, group_starts)) / len(X)
        assert abs(residual.sum()) + abs(residual @ X[:, p]) < 1e-5
        assert scores.max() < lam + 1e-7
        assert all(scores[terms.index(term)] > lam - 1e-7 for term in model if len(term) == 2)
        assert objective - loss == pytest.approx(eta @ residual, rel=1e-5, abs=1e-5)


@given(st.sampled_from(FAMILIES), st.lists(st.integers(1, 4), min_size=3, max_size=7), st.integers(0, 999))
def test_models_satisfy_strong_hierarchy(family, levels, seed):
    X, y = simulate_problem(family, n=40, p=len(levels), seed=seed)
    method = Glinternet(family=family, levels=levels, n_lambdas=6).fit(discretize_columns(X, levels), y)
    assert method.converged_
    assert any(len(term) == 2 for term in method.path_[-1])
    for model in [*method.path_, method.effects_]:
        assert all(model[(gene,)] != 0 for term in model for gene in term)


def test_level_effects_recover_sum_to_zero_decomposition():
    rng = np.random.default_rng(0)
    ternary_factor = rng.integers(3, size=3000)
    binary_factor = rng.integers(2, size=3000)
    x, noise = rng.normal(size=(2, 3000))
    x = 2 * (x - x.mean())
    cell_effects = np.array([[1, -1], [-2, 2], [1, -1]])
    slopes = np.array([0.5, 0, -0.5])
    y = (
        np.array([2, -1, -1])[ternary_factor]
        + 3 * binary_factor
        + cell_effects[ternary_factor, binary_factor]
    )
    y = y + (1 + slopes[ternary_factor]) * x + 0.1 * noise
    method = Glinternet(levels=[3, 1, 2]).fit(np.column_stack((ternary_factor, x, binary_factor)), y)
    expected = {(0,): [2, -1, -1], (2,): [-1.5, 1.5], (0, 2): cell_effects, (0, 1): slopes}
    assert method.level_effects_.keys() == expected.keys()
    for term, effects in expected.items():
        np.testing.assert_allclose(method.level_effects_[term], effects, atol=0.02)
    assert [method.effects_[(1,)], method.effects_[(2,)]] == pytest.approx([1, 3], abs=0.02)


def test_factor_coding_detects_heterozygote_interaction_under_any_genotype_codes():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.5, size=(400, 15)).astype(float)
    y = draw_outcome(np.where((X[:, 0] == 1) ^ (X[:, 1] == 1), 1.5, -1.5), "binomial", rng)
    grid_parameters = {"n_lambdas": 6, "lambda_ratio": 0.1}
    assert Glinternet(**grid_parameters).fit(X, y).selected_ == []
    method = Glinternet(snp_coding="factor", **grid_parameters).fit(X, y)
    assert method.selected_[0] == (0, 1)
    recoded_fit = Glinternet(snp_coding="factor", snps=range(15), **grid_parameters).fit(3 - X, y)
    np.testing.assert_allclose(recoded_fit.predict_path(3 - X), method.predict_path(X), atol=1e-6)


def test_unseen_level_gets_mean_effect():
    X = np.arange(60.0)[:, None] % 3
    method = Glinternet(levels=[4], family="gaussian").fit(X, X[:, 0] ** 2)
    assert method.predict([[0], [1], [2], [3]]) == pytest.approx([0, 1, 4, 5 / 3], abs=1e-6)


def test_path_excludes_pairs_of_duplicate_factors():
    X, y = simulate_problem("gaussian", p=3)
    X = discretize_columns(X, [3] * 3).repeat(2, axis=1)
    terms = set().union(*Glinternet(levels=[3] * 6).fit(X, y).path_)
    assert terms
    assert terms.isdisjoint({(0, 1), (2, 3), (4, 5)})


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"levels": [1, 1]}, "2 entries for 3 columns"),
        ({"levels": [1, 3, 1]}, "x1 has 120 distinct values"),
        ({"factors": [2]}, "at most 100 levels"),
        ({"levels": [3, 1, 1], "covariates": [0]}, r"levels\[0\]=3: covariate x0 .* indicator"),
    ],
)
def test_fit_rejects_invalid_levels(parameters, message):
    with pytest.raises(InputError, match=message):
        Glinternet(**parameters).fit(*simulate_problem("gaussian", n=120, p=3))


def test_fit_reports_nonconvergence_at_step_limit(monkeypatch):
    monkeypatch.setattr(solver, "_MAX_STEPS", 1)
    assert not Glinternet(n_lambdas=3).fit(*simulate_problem("binomial")).converged_
