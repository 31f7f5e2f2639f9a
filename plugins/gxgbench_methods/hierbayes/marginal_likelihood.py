"""A model's marginal likelihood: exact for a Gaussian outcome, and a Laplace approximation otherwise."""

import math

import numpy as np

from gxgbench_methods.hierbayes.state import (
    COLUMN_INFORMATION,
    LOG_MARGINAL_LIKELIHOOD,
    NO_GENE,
    PENALIZED_DEVIANCE,
    RIGHT_HAND_SIDE,
    SLOT_COUNT,
    SOLUTION,
    ChainState,
    PosteriorSpec,
    copy_slot,
    update_counts,
)
from gxgbench_methods.solvers.likelihoods import GAUSSIAN, evaluate_likelihood, whiten_columns
from gxgbench_methods.utils.jit import jit_force_inline, jit_kernel, jit_without_refcounts

_DECREMENT_TOLERANCE = 1e-3  # The squared Newton decrement: the squared distance to the mode, in SEs.
_MAX_HESSIAN_AGE = 6  # The number of Newton steps that may reuse one Hessian.
_MAX_NEWTON_STEPS = 100
_MAX_STEP_HALVINGS = 50
_MIN_PRODUCT_VARIANCE = 1e-10  # A product of standardized genes with no more variance is constant.


@jit_force_inline
def write_term(spec: PosteriorSpec, state: ChainState, slot: int, first_gene: int, second_gene: int) -> bool:
    """Write a term and its standardized column to `slot`. Return False if the column is constant."""
    genes = spec.genes
    columns = state.columns
    n = len(state.residual)
    state.terms[slot, 0], state.terms[slot, 1] = first_gene, second_gene
    if second_gene == NO_GENE:
        for i in range(n):
            columns[slot, i] = genes[first_gene, i]
        return True
    product_sum = 0.0
    sum_of_squares = 0.0
    for i in range(n):
        product = genes[first_gene, i] * genes[second_gene, i]
        product_sum += product
        sum_of_squares += product * product
    mean = product_sum / n
    variance = sum_of_squares / n - mean**2
    if variance <= _MIN_PRODUCT_VARIANCE:
        return False
    inverse_sd = 1.0 / math.sqrt(variance)
    for i in range(n):
        columns[slot, i] = (genes[first_gene, i] * genes[second_gene, i] - mean) * inverse_sd
    return True


@jit_without_refcounts
def compute_schur_complement(state: ChainState, whitened_columns: np.ndarray, slot: int) -> float:
    """Compute the posterior precision of the coefficient in `slot`, in the model of the slots up to it.

    This is the Schur complement of the preceding slots in the Hessian, whose likelihood part is the Gram
    matrix of `whitened_columns`. The coefficients of the regression of `slot` on the preceding slots are
    left in `state.workspace[SOLUTION]`.
    """
    workspace = state.workspace
    for j in range(slot + 1):
        dot_product = 0.0
        for i in range(whitened_columns.shape[1]):
            dot_product += whitened_columns[slot, i] * whitened_columns[j, i]
        workspace[RIGHT_HAND_SIDE, j] = dot_product
    residual_information = workspace[RIGHT_HAND_SIDE, slot]
    for row in range(slot):
        coefficient = 0.0
        for j in range(slot):
            coefficient += state.covariance[row, j] * workspace[RIGHT_HAND_SIDE, j]
        workspace[SOLUTION, row] = coefficient
        residual_information -= coefficient * workspace[RIGHT_HAND_SIDE, row]
    return state.prior_precisions[slot] + (residual_information if residual_information > 0 else 0.0)


@jit_without_refcounts
def extend_covariance(state: ChainState, slot: int, precision: float) -> None:
    """Extend `state.covariance` to `slot` by block inversion.

    `precision` is the result of the immediately preceding call of `compute_schur_complement` for `slot`.
    """
    covariance = state.covariance
    workspace = state.workspace
    for row in range(slot):
        factor = workspace[SOLUTION, row] / precision
        for j in range(slot):
            covariance[row, j] += factor * workspace[SOLUTION, j]
        covariance[row, slot] = covariance[slot, row] = -factor
    covariance[slot, slot] = 1.0 / precision


@jit_without_refcounts
def remove_term(state: ChainState, slot: int, fixed_count: int) -> None:
    """Remove the term in `slot`, and move the last term there.

    `beta` and `covariance` get a rank-one downdate, which is exact for a quadratic loss.
    """
    covariance = state.covariance
    workspace = state.workspace
    last_slot = state.counts[SLOT_COUNT] - 1
    variance = covariance[slot, slot]
    coefficient = state.beta[slot]
    for row in range(last_slot + 1):
        workspace[SOLUTION, row] = covariance[slot, row]
    for row in range(last_slot + 1):
        factor = workspace[SOLUTION, row] / variance
        state.beta[row] -= factor * coefficient
        for j in range(last_slot + 1):
            covariance[row, j] -= factor * workspace[SOLUTION, j]
    copy_slot(state, last_slot, state, slot)
    for row in range(last_slot):
        covariance[slot, row] = covariance[row, slot] = covariance[last_slot, row]
    covariance[slot, slot] = covariance[last_slot, last_slot]
    state.counts[SLOT_COUNT] = last_slot
    update_counts(state, fixed_count)


@jit_without_refcounts
def update_gaussian_residual(state: ChainState, y: np.ndarray) -> None:
    """Set `state.residual` to `y` minus the linear predictor."""
    residual = state.residual
    columns = state.columns
    for i in range(len(y)):
        residual[i] = y[i]
    for slot in range(state.counts[SLOT_COUNT]):
        coefficient = state.beta[slot]
        for i in range(len(y)):
            residual[i] -= coefficient * columns[slot, i]


@jit_force_inline
def compute_gradient(state: ChainState, slot: int, residual: np.ndarray) -> float:
    """Compute the log posterior's derivative in the coefficient in `slot`, at 0 and with this `residual`."""
    gradient = state.prior_precisions[slot] * state.prior_means[slot]
    for i in range(len(residual)):
        gradient += state.columns[slot, i] * residual[i]
    return gradient


@jit_force_inline
def estimate_noise_variance(spec: PosteriorSpec, penalized_deviance: float) -> float:
    """Estimate the Gaussian noise variance from `penalized_deviance`. It is 1 in the other families."""
    return penalized_deviance / spec.residual_df if spec.outcome.family == GAUSSIAN else 1.0


@jit_kernel
def _evaluate_penalized_deviance(
    spec: PosteriorSpec, state: ChainState, eta: np.ndarray, weights: np.ndarray
) -> float:
    """Return twice the penalized loss at `state.beta`, and fill `eta`, `weights` and `state.residual`."""
    penalty = 0.0
    columns = state.columns
    for i in range(len(eta)):
        eta[i] = 0.0
    for slot in range(state.counts[SLOT_COUNT]):
        coefficient = state.beta[slot]
        penalty += state.prior_precisions[slot] * (coefficient - state.prior_means[slot]) ** 2
        for i in range(len(eta)):
            eta[i] += coefficient * columns[slot, i]
    return 2.0 * evaluate_likelihood(spec.outcome, eta, state.residual, weights) + penalty


@jit_without_refcounts
def _compute_newton_step(state: ChainState, step: np.ndarray) -> float:
    """Fill `step` with the Newton step for `state.covariance`, and return the squared Newton decrement."""
    slot_count = state.counts[SLOT_COUNT]
    workspace = state.workspace
    for slot in range(slot_count):
        workspace[RIGHT_HAND_SIDE, slot] = (
            compute_gradient(state, slot, state.residual) - state.prior_precisions[slot] * state.beta[slot]
        )
    squared_decrement = 0.0
    for slot in range(slot_count):
        dot_product = 0.0
        for j in range(slot_count):
            dot_product += state.covariance[slot, j] * workspace[RIGHT_HAND_SIDE, j]
        step[slot] = dot_product
        squared_decrement += dot_product * workspace[RIGHT_HAND_SIDE, slot]
    return squared_decrement


@jit_without_refcounts
def _invert_hessian(state: ChainState, whitened_columns: np.ndarray) -> float:
    """Set `state.covariance` from `whitened_columns`, and return the log of the Occam factor."""
    log_occam_factor = 0.0
    for slot in range(state.counts[SLOT_COUNT]):
        precision = compute_schur_complement(state, whitened_columns, slot)
        extend_covariance(state, slot, precision)
        log_occam_factor += 0.5 * math.log(state.prior_precisions[slot] / precision)
    return log_occam_factor


@jit_kernel
def fit_model(spec: PosteriorSpec, state: ChainState) -> None:
    """Find the posterior mode, starting from `state.beta`, and set `covariance`, `residual` and `statistics`.

    The log marginal likelihood is -inf if Newton's method does not converge. A Hessian costs far more than a
    gradient, so the first steps reuse the existing `state.covariance`.
    """
    n = len(state.residual)
    slot_count = state.counts[SLOT_COUNT]
    is_gaussian = spec.outcome.family == GAUSSIAN
    eta = np.empty(n)
    weights = np.empty(n)
    step = np.empty(slot_count)
    deviance = _evaluate_penalized_deviance(spec, state, eta, weights)
    log_occam_factor = 0.0
    hessian_age = 1
    state.statistics[LOG_MARGINAL_LIKELIHOOD] = -math.inf
    for _ in range(_MAX_NEWTON_STEPS):
        if (
            is_gaussian
            or hessian_age > _MAX_HESSIAN_AGE
            or _compute_newton_step(state, step) < _DECREMENT_TOLERANCE
        ):
            if is_gaussian:
                whitened_columns = state.columns
            else:
                whitened_columns = whiten_columns(spec.outcome, eta, weights, state.columns[:slot_count])
            log_occam_factor = _invert_hessian(state, whitened_columns)
            hessian_age = 0
            if _compute_newton_step(state, step) < _DECREMENT_TOLERANCE and not is_gaussian:
                break
        for slot in range(slot_count):
            state.beta[slot] += step[slot]
        previous_deviance = deviance
        deviance = _evaluate_penalized_deviance(spec, state, eta, weights)
        hessian_age += 1
        if is_gaussian:
            break
        for _ in range(_MAX_STEP_HALVINGS):
            if deviance <= previous_deviance:
                break
            for slot in range(slot_count):
                step[slot] *= 0.5
                state.beta[slot] -= step[slot]
            deviance = _evaluate_penalized_deviance(spec, state, eta, weights)
            hessian_age = _MAX_HESSIAN_AGE + 1
    else:
        return

    # The empirical information (the squared residuals) accounts for what the model's columns explain.
    expected_information = 0.0
    empirical_information = 0.0
    for i in range(n):
        expected_information += weights[i]
        empirical_information += state.residual[i] ** 2
    if is_gaussian or expected_information < empirical_information:
        state.statistics[COLUMN_INFORMATION] = expected_information
    else:
        state.statistics[COLUMN_INFORMATION] = empirical_information
    state.statistics[PENALIZED_DEVIANCE] = deviance
    state.statistics[LOG_MARGINAL_LIKELIHOOD] = log_occam_factor - 0.5 * (
        spec.residual_df * math.log(deviance) if is_gaussian else deviance
    )
