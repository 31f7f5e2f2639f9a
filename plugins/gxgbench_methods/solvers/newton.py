"""Newton steps on BLAS, which is faster than the lasso kernel when hundreds of columns are active."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from gxgbench_methods.solvers.likelihoods import (
    EncodedOutcome,
    compute_derivatives,
    compute_loss,
    whiten_columns,
)
from gxgbench_methods.solvers.line_search import backtrack_step

# The damping keeps a step finite when columns are collinear or separate the outcome.
_ABSOLUTE_DAMPING = 1e-9
_RELATIVE_DAMPING = 1e-12


def take_newton_step(
    outcome: EncodedOutcome,
    columns: np.ndarray,
    beta: np.ndarray,
    eta: np.ndarray,
    ridge: np.ndarray | float = 0.0,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Decrease `loss(eta) + ridge @ beta^2 / 2` by one damped Newton step in the coefficients of `columns`.

    Return the new `beta`, the new `eta` and the decrease that the quadratic model predicts for the full
    step, which is 0 at the optimum.
    """
    if not len(columns):
        return beta, eta, 0.0
    loss, residual, weight = compute_derivatives(outcome, eta)
    slopes = columns @ residual - ridge * beta
    whitened_columns = whiten_columns(outcome, eta, weight, columns)
    hessian = whitened_columns @ whitened_columns.T
    hessian.flat[:: len(beta) + 1] += ridge + (_ABSOLUTE_DAMPING + _RELATIVE_DAMPING * hessian.diagonal())
    direction = cho_solve(cho_factor(hessian.T, overwrite_a=True), slopes)
    eta_direction = direction @ columns

    def evaluate_step(step_length: float) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
        trial_beta, trial_eta = beta + step_length * direction, eta + step_length * eta_direction
        objective = compute_loss(outcome, trial_eta) + (ridge * trial_beta) @ trial_beta / 2
        return objective, (trial_beta, trial_eta)

    new_beta, new_eta = backtrack_step(evaluate_step, loss + (ridge * beta) @ beta / 2) or (beta, eta)
    return new_beta, new_eta, float(direction @ slopes / 2)


def factorize_gram_matrix(gram: np.ndarray) -> np.ndarray:
    """Return a factor with `factor @ factor.T == gram` and as few columns as the rank of `gram` allows."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, lower=True)
    return np.tril(factor)[np.argsort(pivots), : max(rank, 1)]
