"""One PTensor fit: sweeps over a working set of factor entries, with optimality checked on all entries."""

import math
from dataclasses import dataclass

import numpy as np

from gxgbench_methods.base.design import Design
from gxgbench_methods.ptensor.blocks import (
    MIN_RELATIVE_VARIANCE,
    normalize_projection,
    project_factor,
    update_block,
)
from gxgbench_methods.solvers.likelihoods import GAUSSIAN
from gxgbench_methods.solvers.penalties import PENALTIES, Penalty
from gxgbench_methods.solvers.proximal_newton import compute_weak_ridge_penalty
from gxgbench_methods.utils.jit import jit_kernel

_MAX_NEW_ENTRIES = 30  # This applies to each factor in each scan.
_MIN_RELATIVE_ENTRY_SCORE = 0.7  # An entry joins the working set above this multiple of lambda.
_SWEEPS_PER_SCAN = 3
_BLOCK_TOLERANCE_RATIO = 0.01
_NULL_DEVIANCE_WEIGHT = 0.01  # This keeps the stopping tolerance positive when the deviance approaches 0.


@dataclass(frozen=True)
class TensorFit:
    """The parameters of a tensor model, with its linear predictor, residuals and summed loss."""

    factors: np.ndarray
    """The two CP factors, of shape (2, rank, 1 + p)."""
    base_coefficients: np.ndarray
    eta: np.ndarray
    residual: np.ndarray
    loss: float
    penalty: float = 0.0
    """The value of the penalty, summed over both factors."""
    converged: bool = True

    @property
    def rank(self) -> int:
        return self.factors.shape[1]


class BlockRelaxation:
    """The solver for one lambda and one starting point. Its parameters are those of `PTensor`."""

    def __init__(self, design: Design, penalty: Penalty, tol: float, max_sweeps: int) -> None:
        self.design = design
        self.w = np.vstack((np.ones(design.n), design.genes))
        self._penalty_code = PENALTIES.index(penalty)
        self._tol = tol
        self._max_sweeps = max_sweeps
        self._w_float32 = np.ascontiguousarray(self.w.T, dtype=np.float32)
        self._w_squared_float32 = self._w_float32**2
        # Each factor's first entry scales the other factor without a penalty, which can cause separation.
        is_gaussian = design.outcome.family == GAUSSIAN
        self._intercept_ridge = 0.0 if is_gaussian else compute_weak_ridge_penalty(design.n)

    def make_null_fit(self) -> TensorFit:
        """Return the fit of rank 0."""
        null_fit = self.design.null_fit
        factors = np.zeros((2, 0, len(self.w)))
        return TensorFit(factors, null_fit.coefficients, null_fit.eta, null_fit.residual, null_fit.loss)

    def fit_factors(self, start: TensorFit, lam: float) -> TensorFit:
        """Update the factors in turn from `start`, until the loss converges and no entry enters at `lam`."""
        design = self.design
        factors = start.factors.copy()
        base_coefficients = start.base_coefficients.copy()
        # Each block's optimality is checked at its own solution, because the unpenalized entries of the
        # other block undo part of its shrinkage.
        fixed_projections = [project_factor(self.w, factors[1]), project_factor(self.w, factors[0])]
        residuals = [start.residual, start.residual]
        working_set = np.zeros(factors.shape, dtype=bool)
        eta = start.eta
        loss = np.inf
        penalty = 0.0
        sweep_count = 0
        is_loss_stable = False
        while True:
            scores = self._compute_entry_scores(np.array(fixed_projections), np.array(residuals))
            converged = is_loss_stable and not np.any(scores[~working_set] > lam * (1 + self._tol))
            if converged or sweep_count >= self._max_sweeps:
                return TensorFit(factors, base_coefficients, eta, residuals[1], loss, penalty, converged)
            working_set = _select_working_set(factors, scores, lam)
            entries = [np.column_stack(np.divmod(np.flatnonzero(mask), len(self.w))) for mask in working_set]
            for _ in range(min(_SWEEPS_PER_SCAN, self._max_sweeps - sweep_count)):
                previous_loss = loss
                penalty = 0.0
                for block in range(2):
                    fixed_projections[block] = normalize_projection(
                        self.w, factors[1 - block], factors[block]
                    )
                    eta, residuals[block], loss, block_penalty = update_block(
                        design.outcome,
                        self.w,
                        design.base_columns,
                        base_coefficients,
                        factors[block],
                        fixed_projections[block],
                        entries[block],
                        lam,
                        self._intercept_ridge,
                        self._penalty_code,
                        _BLOCK_TOLERANCE_RATIO * self._tol,
                    )
                    penalty += block_penalty
                sweep_count += 1
                is_loss_stable = self._is_loss_stable(loss, previous_loss)
                if is_loss_stable:
                    break

    def _is_loss_stable(self, loss: float, previous_loss: float) -> bool:
        """Return whether the change from `previous_loss` to `loss` is within the relative tolerance."""
        saturated_loss = self.design.saturated_loss
        scale = loss - saturated_loss + _NULL_DEVIANCE_WEIGHT * (self.design.null_fit.loss - saturated_loss)
        return bool(abs(loss - previous_loss) <= self._tol * scale)

    def _compute_entry_scores(self, projections: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Return the absolute gradient of the mean loss along the standardized working column of each entry.

        `projections` and `residuals` hold one item per block. Both blocks are scanned in the same matrix
        products, because reading `w` is most of the cost.
        """
        n = self.design.n
        outcome_scale = self.design.outcome.residual_scale
        max_values = np.abs(projections).max(axis=2, keepdims=True)
        scaled_projections = projections / np.where(max_values > 0, max_values, 1.0)
        weighted_residuals = scaled_projections * residuals[:, None] / outcome_scale
        row_vectors = np.array((scaled_projections, weighted_residuals), dtype=np.float32).reshape(-1, n)
        column_sums, gradients = (row_vectors @ self._w_float32).reshape(2, -1, len(self.w))
        sums_of_squares = row_vectors[: len(column_sums)] ** 2 @ self._w_squared_float32
        scores = _standardize_gradients(gradients, column_sums, sums_of_squares, n, outcome_scale)
        return scores.reshape(2, -1, len(self.w))


@jit_kernel
def _standardize_gradients(
    gradients: np.ndarray, column_sums: np.ndarray, sums_of_squares: np.ndarray, n: int, outcome_scale: float
) -> np.ndarray:
    """Return `outcome_scale * abs(gradients) / (n * SD)`, or 0 for a constant working column.

    The SD of each column follows from its entries in `column_sums` and `sums_of_squares`.
    """
    scores = np.empty(gradients.shape)
    for r in range(len(scores)):
        for j in range(gradients.shape[1]):
            scaled_variance = n * sums_of_squares[r, j] - column_sums[r, j] * column_sums[r, j]
            scores[r, j] = (
                outcome_scale * abs(gradients[r, j]) / math.sqrt(scaled_variance)
                if scaled_variance > MIN_RELATIVE_VARIANCE * n * sums_of_squares[r, j]
                else 0.0
            )
    return scores


def _select_working_set(factors: np.ndarray, scores: np.ndarray, lam: float) -> np.ndarray:
    """Return a mask of the entries of `factors` that are unpenalized, nonzero or have `scores` near `lam`."""
    working_set = factors != 0
    working_set[:, :, 0] = True
    for mask, block_scores in zip(working_set, scores, strict=True):
        candidates = np.flatnonzero((block_scores > _MIN_RELATIVE_ENTRY_SCORE * lam) & ~mask)
        order = np.argsort(-block_scores.flat[candidates], kind="stable")
        mask.flat[candidates[order[:_MAX_NEW_ENTRIES]]] = True
    return working_set
