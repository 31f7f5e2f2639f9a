"""Penalized and unpenalized fits on explicit columns, for every family, by proximal Newton steps.

An array of columns has the shape (columns, samples), is C-ordered and has approximately unit scale.
An intercept is a column of ones with the penalty 0.
"""

import math
from typing import NamedTuple

import numpy as np

from gxgbench_methods.solvers.active_set import solve_quadratic_lasso
from gxgbench_methods.solvers.likelihoods import (
    BINOMIAL,
    COX,
    GAUSSIAN,
    POISSON,
    EncodedOutcome,
    evaluate_likelihood,
    whiten_columns,
)
from gxgbench_methods.solvers.line_search import OBJECTIVE_TOLERANCE
from gxgbench_methods.solvers.penalties import PENALTIES, Penalty, compute_penalty_slope
from gxgbench_methods.utils.jit import jit_kernel

_MIN_STEP_LENGTH = 1e-15
_MIN_MEAN = 1e-12  # Keeps the initial intercept finite for a constant outcome.
_PRIOR_SD = 2.5  # The prior SD of a standardized effect whose maximum-likelihood estimate is infinite.

_LEAST_SQUARES_TOLERANCE = 1e-8
_MAX_LEAST_SQUARES_STEPS = 20
_RIDGE_TOLERANCE = 1e-6
_LIKELIHOOD_TOLERANCE = 1e-9
# From the ridge fit, this many steps reach a finite optimum but not the tolerance of a divergent one.
_MAX_LIKELIHOOD_STEPS = 7


class Solution(NamedTuple):
    """The result of a fit on explicit columns."""

    coefficients: np.ndarray
    eta: np.ndarray
    residual: np.ndarray
    loss: float
    """The loss summed over the samples, without the penalty."""
    converged: bool


@jit_kernel
def solve_proximal_newton(
    outcome: EncodedOutcome,
    columns: np.ndarray,
    offset: np.ndarray,
    penalties: np.ndarray,
    ridge: np.ndarray,
    beta: np.ndarray,
    penalty_code: int,
    tol: float,
    max_steps: int,
) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """Minimize `loss(offset + beta @ columns) / n + penalties @ |beta| + ridge @ beta^2 / 2` in place.

    Stop after `max_steps` steps, or when no KKT violation exceeds `tol * outcome.residual_scale`.
    `penalty_code` is LASSO, MCP or SCAD. The last two are linearized at each step, which converges to a
    stationary point. Return eta, the residuals, the summed loss and whether the solver converged.
    """
    column_count, n = columns.shape
    eta, trial_eta, eta_direction = np.empty(n), np.empty(n), np.empty(n)
    residual, weight = np.empty(n), np.empty(n)
    slopes = np.empty(column_count)
    l1_penalties, l2_penalties = np.empty(column_count), np.empty(column_count)
    for i in range(n):
        eta[i] = offset[i]
    for j in range(column_count):
        l2_penalties[j] = n * ridge[j]
        coefficient = beta[j]
        if coefficient != 0:
            for i in range(n):
                eta[i] += coefficient * columns[j, i]
    loss = evaluate_likelihood(outcome, eta, residual, weight)
    max_violation = tol * outcome.residual_scale * n
    for step_count in range(max_steps + 1):
        is_optimal = True
        objective = loss
        for j in range(column_count):
            slope = -l2_penalties[j] * beta[j]
            for i in range(n):
                slope += columns[j, i] * residual[i]
            slopes[j] = slope
            l1_penalties[j] = n * compute_penalty_slope(penalty_code, penalties[j], abs(beta[j]))
            if beta[j] == 0:
                violation = abs(slope) - l1_penalties[j]
            else:
                violation = abs(slope - math.copysign(l1_penalties[j], beta[j]))
            is_optimal = is_optimal and violation <= max_violation
            objective += l1_penalties[j] * abs(beta[j]) + 0.5 * l2_penalties[j] * beta[j] * beta[j]
        if is_optimal or step_count == max_steps:
            return eta, residual, loss, is_optimal

        whitened_columns = (
            columns if outcome.family == GAUSSIAN else whiten_columns(outcome, eta, weight, columns)
        )
        target_beta = solve_quadratic_lasso(
            whitened_columns, slopes, beta, l1_penalties, l2_penalties, 0.5 * max_violation
        )
        for i in range(n):
            eta_direction[i] = 0.0
        for j in range(column_count):
            change = target_beta[j] - beta[j]
            if change != 0:
                for i in range(n):
                    eta_direction[i] += change * columns[j, i]

        # This repeats `backtrack_step`, because numba cannot cache a kernel that takes a function argument.
        step_length = 1.0
        while True:
            for i in range(n):
                trial_eta[i] = eta[i] + step_length * eta_direction[i]
            trial_objective = loss = evaluate_likelihood(outcome, trial_eta, residual, weight)
            for j in range(column_count):
                value = beta[j] + step_length * (target_beta[j] - beta[j])
                trial_objective += l1_penalties[j] * abs(value) + 0.5 * l2_penalties[j] * value * value
            if trial_objective <= objective + OBJECTIVE_TOLERANCE * abs(objective):
                break
            step_length *= 0.5
            if step_length < _MIN_STEP_LENGTH:
                return eta, residual, evaluate_likelihood(outcome, eta, residual, weight), False
        for j in range(column_count):
            if step_length == 1:
                beta[j] = target_beta[j]
            else:
                beta[j] += step_length * (target_beta[j] - beta[j])
        eta, trial_eta = trial_eta, eta
    return eta, residual, loss, False


def fit_lasso(
    outcome: EncodedOutcome,
    columns: np.ndarray,
    penalties: np.ndarray | float,
    start: np.ndarray | None = None,
    *,
    offset: np.ndarray | None = None,
    ridge: np.ndarray | float = 0.0,
    penalty: Penalty = "lasso",
    tol: float = 1e-7,
    max_steps: int = 200,
) -> Solution:
    """Run `solve_proximal_newton` from the coefficients `start`, or from zeros, and modify no argument.

    A scalar `penalties` or `ridge` applies to all `columns`.
    """
    column_count, n = columns.shape
    beta = np.zeros(column_count) if start is None else np.array(start, dtype=float)
    eta, residual, loss, converged = solve_proximal_newton(
        outcome,
        np.ascontiguousarray(columns, dtype=float),
        np.zeros(n) if offset is None else np.ascontiguousarray(offset, dtype=float),
        np.full(column_count, penalties, dtype=float),
        np.full(column_count, ridge, dtype=float),
        beta,
        PENALTIES.index(penalty),
        float(tol),
        max_steps,
    )
    return Solution(beta, eta, residual, loss, converged)


def compute_weak_ridge_penalty(n: int) -> float:
    """Return the ridge penalty, for `n` samples, of the weak normal prior that keeps an effect finite."""
    return 1 / (_PRIOR_SD**2 * n)


def fit_unpenalized(
    outcome: EncodedOutcome, columns: np.ndarray, start: np.ndarray | None = None
) -> Solution:
    """Fit `outcome` on `columns` by maximum likelihood, or with a weak normal prior under separation.

    Collinear columns split their effect. `start` should hold at least the intercept of the null model.
    """
    if outcome.family == GAUSSIAN:
        return fit_lasso(
            outcome, columns, 0.0, start, tol=_LEAST_SQUARES_TOLERANCE, max_steps=_MAX_LEAST_SQUARES_STEPS
        )
    is_intercept = (columns == 1).all(axis=1)
    ridge = np.where(is_intercept, 0.0, compute_weak_ridge_penalty(columns.shape[1]))
    ridge_fit = fit_lasso(outcome, columns, 0.0, start, ridge=ridge, tol=_RIDGE_TOLERANCE)
    likelihood_fit = fit_lasso(
        outcome,
        columns,
        0.0,
        ridge_fit.coefficients,
        tol=_LIKELIHOOD_TOLERANCE,
        max_steps=_MAX_LIKELIHOOD_STEPS,
    )
    return likelihood_fit if likelihood_fit.converged else ridge_fit


def fit_null_model(outcome: EncodedOutcome, base_columns: np.ndarray) -> Solution:
    """Fit `outcome` on the unpenalized `base_columns`, of which the first is the intercept except for Cox."""
    start = np.zeros(len(base_columns))
    if outcome.family != COX:
        start[0] = _estimate_intercept(outcome)
    return fit_unpenalized(outcome, base_columns, start)


def _estimate_intercept(outcome: EncodedOutcome) -> float:
    """Apply the link function to the mean of `outcome`."""
    mean = outcome.y.mean()
    if outcome.family == BINOMIAL:
        return math.log(max(mean, _MIN_MEAN) / max(1 - mean, _MIN_MEAN))
    return math.log(max(mean, _MIN_MEAN)) if outcome.family == POISSON else mean
