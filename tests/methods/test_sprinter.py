import json
from itertools import combinations, islice

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test

import gxgbench
from gxgbench.stats.survival import compute_harrell_c
from gxgbench_methods import Sprinter
from gxgbench_methods.solvers.likelihoods import compute_loss, order_by_descending_time
from gxgbench_methods.sprinter.boosting import generate_boosting_steps
from gxgbench_methods.sprinter.estimator import find_frequent_pairs, orthogonalize_genes
from gxgbench_methods.sprinter.forest import compute_forest_importances
from gxgbench_methods.sprinter.log_rank import (
    compute_node_statistics,
    find_best_split,
    make_split_workspace,
    make_survival_outcome,
)
from tests.methods.problems import draw_outcome, make_design, simulate_problem


@pytest.mark.parametrize("case", ["untied", "tied", "untied_score", "untied_mandatory"])
def test_boosting_steps_match_coxboost(reference_directory, case):
    table = pd.read_csv(reference_directory / "coxboost/data.csv")
    reference = json.loads((reference_directory / "coxboost/expected.json").read_text())[case]
    X = table.iloc[:, :25].to_numpy()
    y = gxgbench.survival(table["status"], table["time_tied" if case == "tied" else "time"])
    covariates = np.array(reference["mandatory"], dtype=int) - 1
    design = make_design(X, y, "cox", covariates=covariates, ties="efron")
    steps = generate_boosting_steps(
        design.outcome, design.genes, design.base_columns, 0.1, reference["criterion"]
    )
    for (beta, base_beta), expected_coefficients, expected_log_likelihood in zip(
        islice(steps, 51), reference["coef"], reference["loglik"], strict=True
    ):
        coefficients = np.zeros(25)
        coefficients[design.problem.gene_indices] = beta
        coefficients[covariates] = base_beta
        rescaled_coefficients = coefficients / X.std(axis=0) * reference["sd"]
        np.testing.assert_allclose(rescaled_coefficients, expected_coefficients, atol=1e-7, rtol=0)
        eta = beta @ design.genes + base_beta @ design.base_columns
        assert -compute_loss(design.outcome, eta) == pytest.approx(expected_log_likelihood, abs=1e-7)


@pytest.mark.parametrize("has_ties", [False, True])
def test_split_statistic_matches_log_rank_test(has_ties):
    X, y = simulate_problem("cox", n=90, p=9, tied=has_ties)
    time_order = order_by_descending_time(y)
    X, y = X[time_order].astype(np.float32), y[time_order]
    sample_indices = np.arange(0, 90, 2)
    min_leaf = 8
    workspace = make_split_workspace(*X.shape)
    compute_node_statistics(make_survival_outcome(y), sample_indices, workspace)
    gene, cut, statistic = find_best_split(X, sample_indices, min_leaf, workspace, np.ones(1, np.uint64))
    is_left = X[sample_indices, gene] <= cut
    left, right = y[sample_indices][is_left], y[sample_indices][~is_left]
    assert min(len(left), len(right)) >= min_leaf
    expected = logrank_test(left["time"], right["time"], left["event"], right["event"]).test_statistic
    assert statistic == pytest.approx(expected, rel=1e-4)


def test_importance_of_single_gene_equals_concordance_minus_half():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(300, 1)).astype(float)
    y = draw_outcome(2 * X[:, 0], "cox", rng, tied=True)
    (importance,) = compute_forest_importances(X, y, n_trees=1000, min_leaf=3, rng=rng)
    assert importance == pytest.approx(compute_harrell_c(y, X[:, 0]) - 0.5, abs=0.005)


def test_importances_detect_genes_of_pure_interaction():
    rng = np.random.default_rng(0)
    X = np.column_stack((rng.normal(size=(300, 15)), np.ones(300)))
    y = draw_outcome(2 * X[:, 0] * X[:, 1], "cox", rng)
    importances = compute_forest_importances(X, y, n_trees=300, min_leaf=3, rng=rng)
    assert importances[:2].min() > 3 * np.abs(importances[2:]).max()
    assert importances[15] == 0


def test_orthogonalize_genes_removes_main_effects_and_covariates():
    X, y = simulate_problem("cox", p=6)
    X[:, 3] += X[:, 0]
    X[:, 4] = 2 * X[:, 1]
    design = make_design(X, y, "cox", covariates=[5])
    genes = orthogonalize_genes(design, np.array([0, 1]))
    np.testing.assert_array_equal(genes[:2], design.genes[:2])
    np.testing.assert_allclose(genes[2:] @ X[:, [0, 1, 5]], 0, atol=1e-9)
    assert genes[2:].any(axis=1).tolist() == [True, True, False]


@pytest.mark.parametrize("pair_count", [40, 1000, 20_000])
def test_find_frequent_pairs_includes_ties_at_threshold(pair_count):
    flags = (np.random.default_rng(0).random((150, 25)) < 0.3).astype(float)
    frequencies = {(i, j): flags[i] @ flags[j] for i, j in combinations(range(150), 2)}
    min_frequency = max(sorted(frequencies.values(), reverse=True)[:pair_count][-1], 1)
    expected = [pair for pair, frequency in frequencies.items() if frequency >= min_frequency]
    assert find_frequent_pairs(flags, pair_count) == expected


@pytest.mark.parametrize("seed", range(3))
def test_fit_selects_interaction_without_main_effects(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 20))
    y = draw_outcome(X[:, 0] - X[:, 1] + 1.5 * X[:, 2] * X[:, 3], "cox", rng)
    method = Sprinter(n_pairs=30).fit(X, y)
    assert set(method.selected_) == {(0,), (1,), (2, 3)}


def test_steps_after_max_steps_extend_path_but_are_not_selected():
    method = Sprinter(max_steps=5, n_trees=10).fit(*simulate_problem("cox", n=200, signal=2.0))
    assert method.details_["setting"] <= 5 < method.settings_[-1]
