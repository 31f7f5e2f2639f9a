import numpy as np
import pytest
from scipy.optimize import minimize

from gxgbench.base.outcomes import survival
from gxgbench_methods.logic.model_score import fit_coefficients, score_models
from gxgbench_methods.logic.partial_likelihood import sum_logarithms
from gxgbench_methods.logic.regression import minimize_deviance
from gxgbench_methods.logic.regression_state import WARM_START
from gxgbench_methods.logic.trees import ModelShape, evaluate_models, get_model_shape
from gxgbench_methods.solvers.likelihoods import compute_loss, encode_outcome
from gxgbench_methods.utils.bitset import unpack_bits
from gxgbench_methods.utils.jit import jit_entry_point
from tests.methods.logic.helpers import make_binned_data, parse_model

EXPRESSIONS = ["X1 & !X3", "(X5 & X7) | X12", "X9", "X13 | X4", "X15", "!X17"]


# Python cannot call internal kernels directly, so the tests call them through these entry points.
@jit_entry_point
def call_minimize_deviance(state, unit_count, cutoff):
    return minimize_deviance(state, unit_count, cutoff, 0.0)


@jit_entry_point
def call_sum_logarithms(values, value_count):
    return sum_logarithms(values, value_count)


def make_outcome(reference_data, family):
    """Return an outcome of `family` for `reference_data`. Survival times are rounded to create ties."""
    if family == "poisson":
        return np.random.default_rng(0).poisson(np.exp(reference_data.outcomes["gaussian"])).astype(float)
    y = reference_data.outcomes[family]
    return survival(y["event"], y["time"].round(1)) if family == "cox" else y


def evaluate_expressions(expressions, data, binarizer):
    """Return the bitsets on `data` and the tree indices of the one model that consists of `expressions`."""
    models = parse_model(expressions)[None]
    return evaluate_models(data.make_evaluator(binarizer, get_model_shape(models)), models)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.parametrize(("n_trees", "covariate_count"), [(1, 0), (2, 0), (3, 0), (2, 2), (6, 0)])
def test_score_and_coefficients_match_generic_optimizer(reference_data, family, n_trees, covariate_count):
    n, p = reference_data.X.shape
    noise = np.random.default_rng(1).normal(size=(n, covariate_count))
    X = np.hstack([reference_data.X, noise + reference_data.outcomes["gaussian"][:, None] / 4])
    y = make_outcome(reference_data, family)
    binarizer, data = make_binned_data(X, y, family, covariates=range(p, p + covariate_count))
    bitsets, tree_indices = evaluate_expressions(EXPRESSIONS[:n_trees], data, binarizer)
    design = np.column_stack([data.covariates, unpack_bits(bitsets, n).T])
    if family != "cox":
        design = np.column_stack([np.ones(n), design])
    if family == "gaussian":
        expected_beta, (residual_sum_of_squares,), _, _ = np.linalg.lstsq(design, data.y)
        expected_score = n * np.log(residual_sum_of_squares / n)
    else:
        outcome = encode_outcome(data.y, family)
        optimum = minimize(lambda beta: 2 * compute_loss(outcome, design @ beta), np.zeros(design.shape[1]))
        expected_beta = optimum.x
        expected_score = optimum.fun
    scorer = data.make_scorer(n_trees)
    assert score_models(scorer, bitsets, tree_indices) == pytest.approx(expected_score, abs=1e-4)
    assert fit_coefficients(scorer, bitsets, tree_indices)[0] == pytest.approx(expected_beta, abs=1e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("covariates", [(), (0,)])
def test_newton_method_stops_early_only_if_minimum_exceeds_cutoff(reference_data, family, covariates):
    y = make_outcome(reference_data, family)
    binarizer, data = make_binned_data(reference_data.X, y, family, covariates)
    bitsets = data.make_evaluator(binarizer, ModelShape(1, 1)).bitsets
    scorer = data.make_scorer(6)
    early_stop_count = 0
    for tree_indices in np.random.default_rng(0).integers(36, size=(50, 1, 6)):
        (min_deviance,) = score_models(scorer, bitsets, tree_indices)
        for margin in 1e-3, -20:
            scorer.regression.coefficient_vectors[WARM_START] = np.inf
            deviance = call_minimize_deviance(scorer.regression, len(y), min_deviance + margin)
            if margin < 0 and deviance == np.inf:
                early_stop_count += 1
            else:
                assert deviance == pytest.approx(min_deviance, abs=1e-3)
    assert early_stop_count > 25


def test_coefficients_are_finite_under_separation_and_aliasing(reference_data):
    X = reference_data.X
    binarizer, data = make_binned_data(X, np.maximum(X[:, 0], X[:, 2]), "binomial")
    bitsets, tree_indices = evaluate_expressions(["X1", "X3", "!X3", None], data, binarizer)
    assert score_models(data.make_scorer(4), bitsets, tree_indices) == pytest.approx(0, abs=1e-3)
    (coefficients,) = fit_coefficients(data.make_scorer(4), bitsets, tree_indices)
    assert np.sign(coefficients[1:]).tolist() == [1, 1, -1, 0]
    assert np.abs(coefficients).max() < 30


@pytest.mark.parametrize("scale", [1e-200, 1e-5, 1, 1e200])
def test_sum_logarithms_avoids_overflow_and_underflow(scale):
    values = scale * np.random.default_rng(0).uniform(1, 100, 75)
    assert call_sum_logarithms(values, 70) == pytest.approx(np.log(values[:70]).sum())
