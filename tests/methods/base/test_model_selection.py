import math

import numpy as np
import pytest

import gxgbench
import gxgbench_methods
from gxgbench_methods import IFORM, MainLasso
from gxgbench_methods.base.model_selection import (
    CandidateSet,
    InformationCriterion,
    apply_one_standard_error_rule,
    make_folds,
)
from gxgbench_methods.base.path_step import fit_unpenalized_step
from gxgbench_methods.solvers.likelihoods import encode_outcome
from tests.methods.problems import FAMILIES, TRUTH, draw_outcome, make_design, simulate_problem

PATH_METHOD_NAMES = ["APLasso", "IFORM", "IFORT", "MainLasso", "TwoStage", "PTensor"]


def make_method(class_name, **parameters):
    """Construct the bundled estimator `class_name`, with a reduced grid for PTensor."""
    grid_parameters = {"ranks": (1, 2), "n_starts": 2} if class_name == "PTensor" else {}
    return getattr(gxgbench_methods, class_name)(**grid_parameters, **parameters)


@pytest.mark.parametrize(
    ("candidates", "product_count"),
    [
        (CandidateSet(), 45),
        (CandidateSet("weak"), 6 + 24),
        (CandidateSet("strong"), 6),
        (CandidateSet("strong", squares=True), 10),
    ],
)
def test_model_count_treats_main_effects_and_interactions_separately(candidates, product_count):
    terms = [(0,), (1,), (2,), (3,), (0, 1), (0, 2)]
    expected = math.log(math.comb(10, 4) * math.comb(product_count, 2))
    assert candidates.compute_log_model_count(terms, 10) == pytest.approx(expected)


def test_criterion_matches_documented_formula():
    X, y = simulate_problem("gaussian")
    design = make_design(X, y, "gaussian")
    criterion = InformationCriterion(design, CandidateSet("strong"), gamma=0.5)
    step = fit_unpenalized_step(design, sorted(TRUTH))
    criterion.evaluate_step(step)
    deviance = 100 * math.log(np.mean((y - step.compute_eta(design)) ** 2))
    assert criterion.best_value == pytest.approx(deviance + 4 * math.log(100) * 100 / 96 + math.log(220 * 3))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("class_name", PATH_METHOD_NAMES)
def test_default_rule_selects_less_than_one_term_on_average_under_noise(class_name, family):
    problems = [simulate_problem(family, 60, 30, seed, signal=0) for seed in range(6)]
    model_sizes = [len(make_method(class_name, family=family).fit(X, y).selected_) for X, y in problems]
    assert np.mean(model_sizes) < 1


@pytest.mark.parametrize("class_name", PATH_METHOD_NAMES)
@pytest.mark.parametrize(("tuning", "refit"), [("bic", True), ("ebic", False), ("cv", True), ("cv", False)])
def test_tuning_rules_select_strong_main_effects(class_name, tuning, refit):
    X, y = simulate_problem("gaussian", n=150, p=8)
    method = make_method(class_name, tuning=tuning, refit=refit, folds=3).fit(X, y)
    assert {(0,), (1,), (2,)} <= set(method.selected_)
    assert ("refits" in method.tuning_) == refit


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_cross_validation_selects_true_terms_in_non_gaussian_families(family):
    method = IFORM(family=family, tuning="cv").fit(*simulate_problem(family, n=200, p=6))
    assert set(method.selected_) >= TRUTH


def test_criterion_never_selects_saturated_model():
    method = IFORM(tuning="bic").fit(*simulate_problem("gaussian", n=30, p=200, signal=0))
    assert len(method.path_[-1]) == 28
    assert len(method.selected_) <= 15


@pytest.mark.parametrize("class_name", PATH_METHOD_NAMES)
def test_exact_fit_selects_no_terms_for_rounding_error(class_name):
    X, _ = simulate_problem("gaussian")
    assert set(make_method(class_name).fit(X, X[:, 0] + 2 * X[:, 1]).selected_) == {(0,), (1,)}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("class_name", PATH_METHOD_NAMES)
def test_covariates_are_adjusted_for_and_never_selected(class_name, family):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 6))
    X[:, 1] += X[:, 0]  # Gene 1 is associated with the outcome only through covariate 0.
    y = draw_outcome(X[:, 0] + X[:, 4], family, rng)
    X[:, 5] = 2 * X[:, 0]
    assert make_method(class_name, family=family, covariates=[0, 5]).fit(X, y).selected_ == [(4,)]


@pytest.mark.parametrize("class_name", PATH_METHOD_NAMES)
def test_selection_is_invariant_to_affine_transforms(class_name):
    X, y = simulate_problem("gaussian", p=8)
    reference_fit = make_method(class_name).fit(X, y)
    transformed_fit = make_method(class_name).fit(1e3 * X + 5e3, 1e-6 * y + 1e-3)
    assert transformed_fit.selected_ == reference_fit.selected_
    for term, effect in reference_fit.effects_.items():
        expected = effect * 1e-6 / 1e3 ** len(term)
        assert transformed_fit.effects_[term] == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("value", [0.0, 3.0])
@pytest.mark.parametrize("class_name", PATH_METHOD_NAMES)
def test_constant_outcome_selects_nothing(class_name, family, value):
    X, _ = simulate_problem("gaussian", n=30, p=4)
    method = make_method(class_name, family=family).fit(X, np.full(30, value))
    assert method.selected_ == []
    np.testing.assert_allclose(method.predict(X), value, atol=1e-6)


def test_folds_partition_samples_and_stratify_events():
    outcome = encode_outcome(gxgbench.survival(np.arange(53) < 5, np.arange(53.0)), "cox")
    folds = make_folds(outcome, 5, 0)
    assert sorted(np.concatenate([held_out_indices for _, held_out_indices in folds])) == list(range(53))
    for training_indices, held_out_indices in folds:
        assert outcome.y[held_out_indices].sum() == 1
        assert outcome.y[training_indices].sum() == 4


def test_cross_validation_rejects_fewer_events_than_folds():
    X, _ = simulate_problem("gaussian", n=40)
    with pytest.raises(gxgbench.InputError, match="folds=5 needs at least 5 events, but there are 3"):
        MainLasso(tuning="cv").fit(X, gxgbench.survival(np.arange(40) < 3, np.arange(40.0)))


def test_one_standard_error_rule_prefers_smaller_model_unless_it_is_unstable():
    losses = np.array([[1e6, 11.0, 10.0], [9.0, 11.2, 12.0], [9.0, 14.1, 14.0]])
    assert apply_one_standard_error_rule(losses, [0, 1, 2]) == 1


def test_criterion_counts_screened_out_genes_as_candidates():
    model_sizes = []
    for seed in range(6):
        X, y = simulate_problem("gaussian", p=3000, seed=seed, signal=0)
        screened_X = X[:, np.argsort(-np.abs(X.T @ y))[:10]]
        fits = [MainLasso(screened_out=count).fit(screened_X, y) for count in (0, 2990)]
        model_sizes.append([len(fit.selected_) for fit in fits])
    uncorrected_size, corrected_size = np.mean(model_sizes, axis=0)
    assert corrected_size < 1 < uncorrected_size
