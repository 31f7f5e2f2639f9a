"""The kernels of block relaxation on the two CP factors (Wu, Huang and Ma 2018, section 2).

`factors` has the shape (2, rank, 1 + p). With w = (1, genes), the linear predictor is the sum over the
components r of `(factors[0, r] @ w) * (factors[1, r] @ w)`, plus the unpenalized columns. The working column
of a factor's entry (r, j) is `w[j]` times the other factor's projection for component r.
"""

import math

import numpy as np

from gxgbench_methods.solvers.likelihoods import EncodedOutcome
from gxgbench_methods.solvers.penalties import compute_penalty_value
from gxgbench_methods.solvers.proximal_newton import solve_proximal_newton
from gxgbench_methods.utils.jit import jit_kernel

_MAX_NEWTON_STEPS = 12  # A block that needs more steps continues in the next sweep.
MIN_RELATIVE_VARIANCE = 1e-6
"""A working column whose variance is at most this fraction of its mean square is treated as constant."""


@jit_kernel
def project_factor(w: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Return `factor @ w`, skipping the zeros of the sparse `factor`."""
    projection = np.empty((len(factor), w.shape[1]))
    for r in range(len(factor)):
        for i in range(w.shape[1]):
            projection[r, i] = 0.0
        for j in range(len(w)):
            value = factor[r, j]
            if value != 0:
                for i in range(w.shape[1]):
                    projection[r, i] += value * w[j, i]
    return projection


@jit_kernel
def normalize_projection(w: np.ndarray, fixed_factor: np.ndarray, free_factor: np.ndarray) -> np.ndarray:
    """Return the projection of `fixed_factor` on `w`, with each component scaled to a mean square of 1.

    The scale moves from `fixed_factor` to `free_factor` in place, so the linear predictor does not change.
    """
    projection = project_factor(w, fixed_factor)
    for r in range(len(fixed_factor)):
        sum_of_squares = 0.0
        for i in range(w.shape[1]):
            sum_of_squares += projection[r, i] * projection[r, i]
        scale = math.sqrt(sum_of_squares / w.shape[1])
        inverse_scale = 1.0 / scale if scale > 0 else 0.0
        for i in range(w.shape[1]):
            projection[r, i] *= inverse_scale
        for j in range(len(w)):
            fixed_factor[r, j] *= inverse_scale
            free_factor[r, j] *= scale
    return projection


@jit_kernel
def update_block(
    outcome: EncodedOutcome,
    w: np.ndarray,
    base_columns: np.ndarray,
    base_coefficients: np.ndarray,
    factor: np.ndarray,
    fixed_projection: np.ndarray,
    entries: np.ndarray,
    lam: float,
    intercept_ridge: float,
    penalty_code: int,
    tol: float,
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Solve for `factor` and `base_coefficients` in place, given the other factor's `fixed_projection`.

    Only the indices (r, j) in the rows of `entries` are updated, and they must include every nonzero entry.
    Each has the penalty `penalty_code` with `lam` times the SD of its working column, except for j = 0,
    which has only the ridge penalty `intercept_ridge`. The effect of a constant working column is not
    identifiable, so its entry is fixed: at its current value for j = 0, and otherwise at 0.

    Return the linear predictor, the residuals, the loss and the value of the penalty.
    """
    n = w.shape[1]
    base_count = len(base_columns)
    column_count = base_count + len(entries)
    columns = np.empty((column_count, n))
    offset = np.empty(n)
    beta = np.empty(column_count)
    lambdas = np.empty(column_count)
    ridge_penalties = np.empty(column_count)
    column_sds = np.empty(column_count)
    for i in range(n):
        offset[i] = 0.0
    for k in range(column_count):
        lambdas[k] = 0.0
        ridge_penalties[k] = 0.0
        if k < base_count:
            beta[k] = base_coefficients[k]
            for i in range(n):
                columns[k, i] = base_columns[k, i]
            continue
        r = entries[k - base_count, 0]
        j = entries[k - base_count, 1]
        column_sum = 0.0
        sum_of_squares = 0.0
        for i in range(n):
            value = w[j, i] * fixed_projection[r, i]
            columns[k, i] = value
            column_sum += value
            sum_of_squares += value * value
        variance = sum_of_squares / n - (column_sum / n) ** 2
        column_sds[k] = math.sqrt(variance) if variance > MIN_RELATIVE_VARIANCE * sum_of_squares / n else 0.0
        if column_sds[k] == 0:
            factor[r, j] = factor[r, j] if j == 0 and sum_of_squares > 0 else 0.0
            for i in range(n):
                offset[i] += factor[r, j] * columns[k, i]
        inverse_sd = 1.0 / column_sds[k] if column_sds[k] > 0 else 0.0
        for i in range(n):
            columns[k, i] *= inverse_sd
        beta[k] = factor[r, j] * column_sds[k]
        lambdas[k] = lam if j > 0 else 0.0
        ridge_penalties[k] = intercept_ridge if j == 0 else 0.0
    eta, residual, loss, _ = solve_proximal_newton(
        outcome, columns, offset, lambdas, ridge_penalties, beta, penalty_code, tol, _MAX_NEWTON_STEPS
    )
    penalty = 0.0
    for k in range(column_count):
        if k < base_count:
            base_coefficients[k] = beta[k]
        elif column_sds[k] > 0:
            factor[entries[k - base_count, 0], entries[k - base_count, 1]] = beta[k] / column_sds[k]
            penalty += compute_penalty_value(penalty_code, lambdas[k], abs(beta[k]))
    return eta, residual, loss, penalty
