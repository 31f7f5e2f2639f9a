from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest

from gxgbench_methods import IFORM, IFORT
from gxgbench_methods.base.path_step import fit_unpenalized_step
from gxgbench_methods.iform import forward_selection
from gxgbench_methods.solvers.likelihoods import compute_derivatives, whiten_columns
from tests.methods.problems import FAMILIES, TRUTH, simulate_problem


def list_candidates(model_terms, gene_count):
    """Return the terms that strong hierarchy allows to enter a model that has `model_terms`."""
    model_genes = sorted(term[0] for term in model_terms if len(term) == 1)
    terms = [(gene,) for gene in range(gene_count)] + list(combinations_with_replacement(model_genes, 2))
    return [term for term in terms if term not in model_terms]


def test_gaussian_step_minimizes_residual_sum_of_squares():
    method = IFORM().fit(*simulate_problem("gaussian", n=40, p=10))
    design = method.design_
    for step, next_step in pairwise(method.steps_[:25]):
        candidate_losses = [
            fit_unpenalized_step(design, [*step.terms, term]).compute_loss(design)
            for term in list_candidates(step.terms, 10)
        ]
        assert next_step.compute_loss(design) == pytest.approx(min(candidate_losses))


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_non_gaussian_step_maximizes_score_statistic(family):
    method = IFORM(family=family, covariates=[7]).fit(*simulate_problem(family, n=150, p=8, signal=0.5))
    design = method.design_
    for step, next_step in pairwise(method.steps_[:10]):
        eta = step.compute_eta(design)
        _, residual, weights = compute_derivatives(design.outcome, eta)
        statistics = {}
        for term in list_candidates(step.terms, 7):
            columns = np.vstack((design.base_columns, design.build_columns([*step.terms, term])))
            whitened_columns = whiten_columns(design.outcome, eta, weights, columns)
            score = columns @ residual
            statistics[term] = score @ np.linalg.solve(whitened_columns @ whitened_columns.T, score)
        assert next_step.terms[-1] == max(statistics, key=statistics.get)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("sample_count", [60, 600])
def test_reusing_weights_does_not_change_path(family, sample_count, monkeypatch):
    X, y = simulate_problem(family, n=sample_count, p=30, signal=0.5)
    terms = IFORM(family=family).fit(X, y).steps_[-1].terms
    monkeypatch.setattr(forward_selection, "_MAX_WEIGHT_DISTORTION", 0)
    assert terms == IFORM(family=family).fit(X, y).steps_[-1].terms


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("estimator_class", [IFORM, IFORT])
def test_path_is_nested_and_hierarchical_up_to_100_terms(estimator_class, family):
    method = estimator_class(family=family).fit(*simulate_problem(family, n=200, p=30))
    assert set(method.selected_) >= TRUTH
    assert [len(model) for model in method.path_] == list(range(101))
    assert all(set(model) < set(next_model) for model, next_model in pairwise(method.path_))
    assert all((gene,) in model for model in method.path_ for term in model for gene in term)


def test_only_iform_selects_main_effect_masked_by_interaction():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10))
    y = 2 * (X[:, 0] + X[:, 1]) + 4 * X[:, 0] * X[:, 1] + 0.1 * X[:, 2] + 0.1 * rng.normal(size=200)
    assert (2,) in IFORM().fit(X, y).selected_
    assert (2,) not in IFORT().fit(X, y).selected_


def test_squares_false_excludes_squares():
    X, noise = simulate_problem("gaussian", signal=0, p=5)
    y = 2 * X[:, 0] + 2 * X[:, 0] ** 2 + noise
    assert (0, 0) in IFORM().fit(X, y).selected_
    assert len(IFORM(squares=False).fit(X, y).path_[-1]) == 5 + 10


def test_duplicate_column_and_square_of_binary_column_never_enter():
    X, y = simulate_problem("gaussian", p=4)
    X[:, 3] = X[:, 0]
    X[:, 2] = X[:, 2] > 0.5
    largest_model = IFORM().fit(X, y).path_[-1]
    assert set(largest_model) == {(0,), (1,), (2,), (0, 0), (1, 1), (0, 1), (0, 2), (1, 2)}
