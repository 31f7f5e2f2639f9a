"""The group lasso on explicit columns, for every family, by Newton steps on the norms of the groups.

Block coordinate descent converges slowly here, because overlapping groups share columns. For fixed norms,
however, the problem is a ridge regression, whose minimum is a smooth convex function of those norms (the
variational form of the penalty). A few Newton steps minimize that function exactly.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse import csr_array

from gxgbench_methods.solvers.active_set import solve_quadratic_lasso
from gxgbench_methods.solvers.likelihoods import EncodedOutcome, compute_derivatives, whiten_columns
from gxgbench_methods.solvers.line_search import backtrack_step
from gxgbench_methods.solvers.newton import factorize_gram_matrix
from gxgbench_methods.solvers.proximal_newton import Solution

_MAX_STEPS = 100
_CONSTRAINT_PENALTY_FACTOR = 100  # The exact penalty on a negative norm, relative to the largest slope.


@dataclass
class Groups:
    """A partition of columns into consecutive groups with the positive lengths `sizes`."""

    sizes: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """The index of the first column of each group."""
        return np.cumsum(self.sizes) - self.sizes

    def compute_norms(self, column_values: np.ndarray) -> np.ndarray:
        """Return the Euclidean norm of `column_values` within each group."""
        return np.sqrt(np.add.reduceat(column_values**2, self.starts))

    def repeat_per_column(self, group_values: np.ndarray) -> np.ndarray:
        """Repeat each of `group_values` for every column of its group."""
        return group_values.repeat(self.sizes)

    def combine_columns(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the sum of `columns` times their `weights` within each group."""
        column_count = len(weights)
        csr_components = (weights, np.arange(column_count), np.append(self.starts, column_count))
        return csr_array(csr_components, shape=(len(self.sizes), column_count)) @ columns

    def compute_kkt_violation(self, beta: np.ndarray, slopes: np.ndarray, penalty: float) -> float:
        """Return the largest violation of a group's KKT condition at `beta`, for `slopes` and `penalty`."""
        norms = self.compute_norms(beta)
        penalty_gradient = beta * self.repeat_per_column(penalty / np.where(norms > 0, norms, 1.0))
        violations = self.compute_norms(slopes - penalty_gradient) - np.where(norms == 0, penalty, 0.0)
        return float(np.max(violations, initial=0))


class _Iterate(NamedTuple):
    """A coefficient vector with its linear predictor, likelihood derivatives and penalized objective."""

    beta: np.ndarray
    eta: np.ndarray
    loss: float
    residual: np.ndarray
    weight: np.ndarray
    objective: float


def fit_group_lasso(
    outcome: EncodedOutcome, columns: np.ndarray, groups: Groups, lam: float, start: np.ndarray, tol: float
) -> Solution:
    """Minimize `loss / n + lam * sum of group norms` from the coefficients `start`, to the tolerance `tol`.

    `groups` partitions the last of `columns`. The columns before the first group are not penalized.
    """
    n = columns.shape[1]
    base_count = len(columns) - int(groups.sizes.sum())
    penalty = n * lam
    max_violation = tol * outcome.residual_scale * n

    def evaluate_coefficients(beta: np.ndarray) -> _Iterate:
        eta = beta @ columns
        loss, residual, weight = compute_derivatives(outcome, eta)
        objective = loss + penalty * groups.compute_norms(beta[base_count:]).sum()
        return _Iterate(beta, eta, loss, residual, weight, objective)

    def evaluate_step(beta: np.ndarray, direction: np.ndarray, step_length: float) -> tuple[float, _Iterate]:
        trial = evaluate_coefficients(beta + step_length * direction)
        return trial.objective, trial

    iterate = evaluate_coefficients(start)
    converged = False
    for _ in range(_MAX_STEPS):
        slopes = columns @ iterate.residual
        group_violation = groups.compute_kkt_violation(
            iterate.beta[base_count:], slopes[base_count:], penalty
        )
        converged = bool(max(group_violation, np.abs(slopes[:base_count]).max(initial=0)) <= max_violation)
        if converged:
            break
        whitened_columns = whiten_columns(outcome, iterate.eta, iterate.weight, columns)
        direction = _compute_newton_direction(
            whitened_columns, slopes, iterate.beta, base_count, groups, penalty, max_violation / 2
        )
        next_iterate = backtrack_step(partial(evaluate_step, iterate.beta, direction), iterate.objective)
        if next_iterate is None:
            break
        iterate = next_iterate
    return Solution(iterate.beta, iterate.eta, iterate.residual, iterate.loss, converged)


def _compute_newton_direction(
    columns: np.ndarray,
    slopes: np.ndarray,
    beta: np.ndarray,
    base_count: int,
    groups: Groups,
    penalty: float,
    tolerance: float,
) -> np.ndarray:
    """Return the step from `beta` to the minimum of the quadratic model on the whitened `columns`.

    The first `base_count` columns are not penalized, and are profiled out.
    """
    base_columns, group_columns = columns[:base_count], columns[base_count:]
    base_slopes, group_slopes = slopes[:base_count], slopes[base_count:]
    start = beta[base_count:]
    inverse_gram = np.linalg.pinv(base_columns @ base_columns.T, hermitian=True)
    loadings = group_columns @ base_columns.T @ inverse_gram
    projected_columns = group_columns - loadings @ base_columns
    if 0 < len(projected_columns) < projected_columns.shape[1]:
        # Only the inner products matter, and a Cholesky factor represents them with fewer entries.
        projected_columns = factorize_gram_matrix(projected_columns @ projected_columns.T)
    slopes_at_zero = group_slopes - loadings @ base_slopes + projected_columns @ (start @ projected_columns)
    model = _QuadraticModel(projected_columns, slopes_at_zero, groups, penalty)
    group_direction = model.find_minimum(groups.compute_norms(start), tolerance) - start
    return np.concatenate((inverse_gram @ base_slopes - group_direction @ loadings, group_direction))


class _RidgeFit(NamedTuple):
    """The minimum of the variational objective for fixed group `norms`."""

    norms: np.ndarray
    objective: float
    beta: np.ndarray
    slopes: np.ndarray
    cholesky_factor: np.ndarray


@dataclass
class _QuadraticModel:
    """The objective `|beta @ columns|^2 / 2 - slopes_at_zero @ beta + penalty * sum of group norms`."""

    columns: np.ndarray
    slopes_at_zero: np.ndarray
    groups: Groups
    penalty: float

    def find_minimum(self, start_norms: np.ndarray, tolerance: float) -> np.ndarray:
        """Return the coefficients that minimize the objective to `tolerance`, starting at `start_norms`."""
        fit = self._fit_ridge(start_norms)
        for _ in range(_MAX_STEPS):
            scores = self.groups.compute_norms(fit.slopes)
            violations = scores - self.penalty
            is_free = (fit.norms > 0) | (violations > tolerance)
            if np.abs(violations[is_free]).max(initial=0) <= tolerance:
                break
            direction = np.zeros(len(fit.norms))
            direction[is_free] = (
                self._compute_next_norms(fit, scores, is_free, tolerance) - fit.norms[is_free]
            )
            next_fit = backtrack_step(partial(self._evaluate_step, fit.norms, direction), fit.objective)
            if next_fit is None:
                break
            fit = next_fit
        return fit.beta

    def _evaluate_step(
        self, norms: np.ndarray, direction: np.ndarray, step_length: float
    ) -> tuple[float, _RidgeFit]:
        """Return the objective and the ridge fit at `norms + step_length * direction`."""
        fit = self._fit_ridge(norms + step_length * direction)
        return fit.objective, fit

    def _fit_ridge(self, norms: np.ndarray) -> _RidgeFit:
        """Minimize the objective with each `|beta_g|` replaced by `(|beta_g|^2 / norms_g + norms_g) / 2`."""
        variances = self.groups.repeat_per_column(norms / self.penalty)
        scaled_columns = self.columns[variances > 0] * np.sqrt(variances[variances > 0, None])
        system = scaled_columns.T @ scaled_columns
        system.flat[:: len(system) + 1] += 1
        factor, _ = lapack.dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
        fitted_values, _ = lapack.dpotrs(factor, (variances * self.slopes_at_zero) @ self.columns, lower=True)
        slopes = self.slopes_at_zero - self.columns @ fitted_values
        beta = variances * slopes
        # The objective is evaluated at beta, where the solve's rounding error has only a second-order effect.
        eta = beta @ self.columns
        objective = (eta @ eta + beta @ slopes + self.penalty * norms.sum()) / 2 - self.slopes_at_zero @ beta
        return _RidgeFit(norms, objective, beta, slopes, factor)

    def _compute_next_norms(
        self, fit: _RidgeFit, scores: np.ndarray, is_free: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Return the norms of the groups in the mask `is_free` after one nonnegative Newton step from `fit`.

        `scores` holds the norm of each group's slopes.
        """
        directions = self.groups.combine_columns(fit.slopes / self.penalty, self.columns)[is_free]
        whitened_directions = blas.dtrsm(1.0, fit.cholesky_factor, directions.T, lower=True).T
        slopes = self.penalty * ((scores[is_free] / self.penalty) ** 2 - 1) / 2
        # A large lasso penalty that a linear term cancels on the positive side enforces nonnegativity.
        penalties = np.full(len(slopes), _CONSTRAINT_PENALTY_FACTOR * (self.penalty + np.abs(slopes).max()))
        ridge = np.zeros(len(slopes))
        norms = solve_quadratic_lasso(
            whitened_directions, slopes + penalties, fit.norms[is_free], penalties, ridge, tolerance / 2
        )
        return np.maximum(norms, 0)
