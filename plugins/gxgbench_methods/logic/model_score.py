"""The score of a logic model: its number of misclassified samples, or its minimum deviance.

The functions on several models take `bitsets`, any array of bitsets of samples, and `tree_indices`, an array
of shape (models, trees) that gives the row of `bitsets` for each tree.
"""

import math

import numpy as np

from gxgbench_methods.logic.regression import linearize_likelihood, minimize_deviance
from gxgbench_methods.logic.regression_state import BETA, ETA, OUTCOME_SUM, SAMPLE_COUNT
from gxgbench_methods.logic.scorer import Scorer, load_design
from gxgbench_methods.logic.trees import copy_array
from gxgbench_methods.solvers.likelihoods import BINOMIAL, COX, GAUSSIAN
from gxgbench_methods.utils.bitset import popcount
from gxgbench_methods.utils.jit import jit_entry_point, jit_internal, jit_internal_inline

MIN_MEAN_SQUARED_ERROR = 1e-10
"""A Gaussian outcome is scaled to variance 1, so a smaller mean squared error is rounding error."""

# The penalty bounds the held-out losses and the predictions where a tree separates the samples.
_REFIT_RIDGE = 1e-3


def score_models(scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray) -> np.ndarray:
    """Return the score under `scorer` of each model given by `bitsets` and `tree_indices`."""
    scores = np.empty(len(tree_indices))
    _fill_scores(scorer, bitsets, tree_indices, scores)
    return scores


def fit_coefficients(scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray) -> np.ndarray:
    """Return the coefficients under `scorer` of each model given by `bitsets` and `tree_indices`.

    Their order is the intercept (except for Cox), the covariates, and the trees.
    """
    coefficients = np.empty((len(tree_indices), len(scorer.regression.design)))
    ridge = 0.0 if scorer.regression.family == GAUSSIAN else _REFIT_RIDGE
    _fill_coefficients(scorer, bitsets, tree_indices, ridge, coefficients)
    return coefficients


def compute_losses(
    scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray, coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Evaluate each model given by `bitsets` and `tree_indices` at `coefficients`, on `scorer`'s outcome.

    Returns the deviances (for Gaussian, the residual sums of squares) and the misclassification counts.
    """
    deviances = np.empty(len(tree_indices))
    error_counts = np.zeros(len(tree_indices))
    _fill_losses(scorer, bitsets, tree_indices, coefficients, deviances, error_counts)
    return deviances, error_counts


@jit_entry_point
def _fill_scores(scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray, scores: np.ndarray) -> None:
    """Write the result of `score_models` to `scores`."""
    for index in range(len(tree_indices)):
        scores[index] = score_model(scorer, bitsets, tree_indices[index], math.inf)


@jit_entry_point
def _fill_coefficients(
    scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray, ridge: float, coefficients: np.ndarray
) -> None:
    """Write the result of `fit_coefficients` under the penalty `ridge` to `coefficients`."""
    for index in range(len(tree_indices)):
        unit_count = load_design(scorer, bitsets, tree_indices[index])
        minimize_deviance(scorer.regression, unit_count, math.inf, ridge)
        copy_array(scorer.regression.coefficient_vectors[BETA], coefficients[index])


@jit_entry_point
def _fill_losses(
    scorer: Scorer,
    bitsets: np.ndarray,
    tree_indices: np.ndarray,
    coefficients: np.ndarray,
    deviances: np.ndarray,
    error_counts: np.ndarray,
) -> None:
    """Write the results of `compute_losses` to `deviances` and to `error_counts`, which starts at zero."""
    vectors = scorer.regression.unit_vectors
    for index in range(len(tree_indices)):
        unit_count = load_design(scorer, bitsets, tree_indices[index])
        copy_array(coefficients[index], scorer.regression.coefficient_vectors[BETA])
        deviances[index] = linearize_likelihood(scorer.regression, unit_count)
        for i in range(unit_count):
            case_count = vectors[OUTCOME_SUM, i]
            error_counts[index] += (
                vectors[SAMPLE_COUNT, i] - case_count if vectors[ETA, i] > 0 else case_count
            )


@jit_internal_inline
def score_model(scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray, cutoff: float) -> float:
    """Return the score under `scorer` of the model whose trees are the rows `tree_indices` of `bitsets`.

    Lower is better. In place of a score above `cutoff`, the result may be any value above `cutoff`.
    """
    if not scorer.counts_errors:
        return _compute_likelihood_score(scorer, bitsets, tree_indices, cutoff)
    tree_bitset = bitsets[tree_indices[0]]
    error_count = 0
    for word in range(len(tree_bitset)):
        error_count += popcount(tree_bitset[word] ^ scorer.case_bitset[word])
    return float(error_count)


@jit_internal
def _compute_likelihood_score(
    scorer: Scorer, bitsets: np.ndarray, tree_indices: np.ndarray, cutoff: float
) -> float:
    """Compute `score_model` for a `scorer` that uses the likelihood."""
    state = scorer.regression
    unit_count = load_design(scorer, bitsets, tree_indices)
    if state.is_grouped and state.family != COX:
        # One free mean per group gives a lower bound in closed form, which is exact for up to two groups.
        lower_bound = _convert_deviance_to_score(scorer, _compute_saturated_deviance(scorer, unit_count))
        if unit_count <= 2 or lower_bound > cutoff:
            return lower_bound
    return _convert_deviance_to_score(scorer, minimize_deviance(state, unit_count, cutoff, 0.0))


@jit_internal_inline
def _compute_saturated_deviance(scorer: Scorer, group_count: int) -> float:
    """Return the deviance of a model with one mean for each of the `group_count` groups of `scorer`."""
    state = scorer.regression
    x_log_x = scorer.x_log_x
    deviance = state.outcome_sum_of_squares if state.family == GAUSSIAN else 0.0
    for i in range(group_count):
        sample_count = state.unit_vectors[SAMPLE_COUNT, i]
        outcome_sum = state.unit_vectors[OUTCOME_SUM, i]
        if state.family == BINOMIAL:
            control_count = int(sample_count - outcome_sum)
            deviance += 2 * (x_log_x[int(sample_count)] - x_log_x[int(outcome_sum)] - x_log_x[control_count])
        elif state.family == GAUSSIAN:
            deviance -= outcome_sum * outcome_sum / sample_count
        elif outcome_sum > 0:
            deviance += 2 * outcome_sum * (1 - math.log(outcome_sum / sample_count))
    return deviance


@jit_internal_inline
def _convert_deviance_to_score(scorer: Scorer, deviance: float) -> float:
    """Return n log(`deviance` / n) if the family of `scorer` is Gaussian, and `deviance` otherwise."""
    if scorer.regression.family == GAUSSIAN:
        return scorer.sample_count * math.log(max(deviance / scorer.sample_count, MIN_MEAN_SQUARED_ERROR))
    return deviance
