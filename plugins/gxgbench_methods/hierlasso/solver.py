"""A stationary point of the Cox loss under strong hierarchy and two adaptive penalties.

Let `alpha_jk = gamma_jk beta_j beta_k` be the coefficient of a pair, and let b and a be the initial estimates
of the main effects and the pairs. The objective is

    loss / n + main_lambda * sum |beta_j / b_j|
             + pair_lambda * sum |alpha_jk / a_jk| * |b_j / beta_j| * |b_k / beta_k|

Each step solves a lasso in all coefficients at once, with the last two factors expanded around the current
main effects. Once the support is stable, it is a Newton step instead. The fixed points are those of
alternating between beta and gamma.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.hierlasso.initial_estimate import InitialEstimate
from gxgbench_methods.solvers.active_set import solve_quadratic_lasso
from gxgbench_methods.solvers.likelihoods import compute_derivatives, whiten_columns
from gxgbench_methods.solvers.line_search import backtrack_step

_MAX_STEPS = 500
_MAX_NEW_TERMS = 30  # The limit applies to main effects and to pairs separately, in each step.
_MIN_COEFFICIENT = 1e-9
_OBJECTIVE_TOLERANCE = 1e-13


@dataclass(frozen=True)
class HierarchicalModel:
    """A model with the main effects `gene_indices` and the unstandardized products `pairs`."""

    gene_indices: np.ndarray
    pairs: np.ndarray
    coefficients: np.ndarray
    """The coefficients of the unpenalized columns, then of the main effects, then of the pairs."""
    converged: bool = True

    def find_parent_indices(self) -> np.ndarray:
        """Return `pairs` with each gene replaced by its index in `gene_indices`."""
        order = np.argsort(self.gene_indices)
        return order[np.searchsorted(self.gene_indices, self.pairs, sorter=order)]


class _Iterate(NamedTuple):
    """A coefficient vector with its linear predictor and likelihood derivatives."""

    coefficients: np.ndarray
    eta: np.ndarray
    loss: float
    residual: np.ndarray
    weight: np.ndarray


class HierarchicalSolver:
    """The solver on `design`, with adaptive weights from `initial_estimate` and the tolerance `tol`."""

    def __init__(self, design: Design, initial_estimate: InitialEstimate, tol: float) -> None:
        self._design = design
        self._initial_estimate = initial_estimate
        self._tol = tol
        self._base_count = len(design.base_columns)
        self._initial_magnitudes = np.abs(initial_estimate.main_coefficients)
        self.null_model = HierarchicalModel(
            np.zeros(0, np.int64), np.zeros((0, 2), np.int64), design.null_fit.coefficients
        )

    def compute_max_main_lambda(self) -> float:
        """Return the smallest `main_lambda` that selects nothing."""
        slopes = self._design.genes @ self._design.null_fit.residual / self._design.n
        return float(np.max(np.abs(slopes) * self._initial_magnitudes))

    def compute_max_pair_lambda(self, model: HierarchicalModel) -> float:
        """Return the smallest `pair_lambda` at which no pair enters `model`, which has only main effects."""
        residual = self._evaluate_coefficients(model.coefficients, self._build_columns(model)).residual
        scores = self._compute_pair_slopes(model, residual) * self._compute_inverse_pair_weights(model)
        return float(np.max(scores, initial=0))

    def build_step(self, model: HierarchicalModel, setting: tuple[float, float]) -> PathStep:
        """Return `model` as the step for the grid value `setting`."""
        base_count = self._base_count
        terms = [*((gene,) for gene in model.gene_indices.tolist()), *map(tuple, model.pairs.tolist())]
        effects = model.coefficients[base_count:] * self._build_columns(model)[base_count:].std(axis=1)
        converged = model.converged and self._initial_estimate.converged
        return PathStep(setting, terms, effects, model.coefficients[:base_count], converged)

    def fit_model(
        self, model: HierarchicalModel, main_lambda: float, pair_lambda: float, max_terms: float = np.inf
    ) -> HierarchicalModel:
        """Descend from `model` to a stationary point for `main_lambda` and `pair_lambda`.

        An infinite `pair_lambda` admits no pair. The descent stops unconverged above `max_terms` terms.
        """
        n = self._design.n
        max_violation = n * self._tol
        iterate = self._evaluate_coefficients(model.coefficients, self._build_columns(model))
        for _ in range(_MAX_STEPS):
            working_model = self._add_violating_terms(model, iterate.residual, main_lambda, pair_lambda)
            columns = self._build_columns(working_model)
            start = working_model.coefficients
            is_support_stable = len(start) == len(model.coefficients)
            penalty = _AdaptivePenalty(
                self._initial_estimate, working_model, self._base_count, n * main_lambda, n * pair_lambda
            )
            l1_penalties, penalty_slopes, curvatures = penalty.compute_expansion(start)
            slopes = columns @ iterate.residual + penalty_slopes
            net_slopes = slopes - np.sign(start) * l1_penalties
            if is_support_stable and np.all(np.abs(net_slopes) <= max_violation):
                return replace(model, converged=True)

            whitened_columns = whiten_columns(self._design.outcome, iterate.eta, iterate.weight, columns)
            direction = None
            if is_support_stable:
                direction = self._compute_newton_direction(whitened_columns, penalty, start, net_slopes)
            if direction is None:
                lasso_solution = solve_quadratic_lasso(
                    whitened_columns, slopes, start, l1_penalties, curvatures, max_violation / 2
                )
                direction = lasso_solution - start
            next_iterate = backtrack_step(
                partial(self._evaluate_step, columns, penalty, start, direction),
                iterate.loss + penalty.compute_value(start),
                _OBJECTIVE_TOLERANCE,
            )
            if next_iterate is None:
                break
            iterate = next_iterate
            model = self._drop_zero_terms(working_model, iterate.coefficients)
            if len(model.gene_indices) + len(model.pairs) > max_terms:
                break
        return replace(model, converged=False)

    def _evaluate_coefficients(self, coefficients: np.ndarray, columns: np.ndarray) -> _Iterate:
        """Evaluate the likelihood at these `coefficients` of `columns`."""
        eta = coefficients @ columns
        return _Iterate(coefficients, eta, *compute_derivatives(self._design.outcome, eta))

    def _evaluate_step(
        self,
        columns: np.ndarray,
        penalty: _AdaptivePenalty,
        start: np.ndarray,
        direction: np.ndarray,
        step_length: float,
    ) -> tuple[float, _Iterate]:
        """Return the objective and the iterate at `start + step_length * direction`."""
        coefficients = start + step_length * direction
        # Partial steps only scale a coefficient whose target is zero, so it is truncated once it is tiny.
        coefficients[(start + direction == 0) & (np.abs(coefficients) < _MIN_COEFFICIENT)] = 0
        iterate = self._evaluate_coefficients(coefficients, columns)
        return iterate.loss + penalty.compute_value(coefficients), iterate

    def _compute_newton_direction(
        self, whitened_columns: np.ndarray, penalty: _AdaptivePenalty, start: np.ndarray, slopes: np.ndarray
    ) -> np.ndarray | None:
        """Return the Newton step from `start`, or None if the Hessian is indefinite or a sign changes."""
        hessian = whitened_columns @ whitened_columns.T + penalty.compute_hessian(start)
        _, direction, error_code = lapack.dposv(hessian, slopes)
        if error_code or np.any((start * (start + direction))[self._base_count :] <= 0):
            return None
        return direction

    def _build_columns(self, model: HierarchicalModel) -> np.ndarray:
        """Return the column of each coefficient of `model`."""
        genes = self._design.genes
        products = genes[model.pairs[:, 0]] * genes[model.pairs[:, 1]]
        return np.vstack((self._design.base_columns, genes[model.gene_indices], products))

    def _compute_pair_slopes(self, model: HierarchicalModel, residual: np.ndarray) -> np.ndarray:
        """Return the absolute slopes at `residual` of the pairs of `model`'s genes, as an upper triangle."""
        genes = self._design.genes[model.gene_indices]
        return np.abs(np.triu((genes * residual) @ genes.T, 1)) / self._design.n

    def _compute_inverse_pair_weights(self, model: HierarchicalModel) -> np.ndarray:
        """Return the divisor of `pair_lambda` in the penalty of each pair of the genes of `model`."""
        beta = model.coefficients[self._base_count : self._base_count + len(model.gene_indices)]
        ratios = beta / self._initial_magnitudes[model.gene_indices]
        initial_coefficients = self._initial_estimate.compute_pair_coefficients(model.gene_indices)
        return np.abs(initial_coefficients * np.outer(ratios, ratios))

    def _add_violating_terms(
        self, model: HierarchicalModel, residual: np.ndarray, main_lambda: float, pair_lambda: float
    ) -> HierarchicalModel:
        """Extend `model` with zero coefficients for the terms with the largest violations at `residual`."""
        design = self._design
        gene_count = len(model.gene_indices)
        main_scores = (np.abs(design.genes @ residual) / design.n - self._tol) * self._initial_magnitudes
        main_scores[model.gene_indices] = 0
        new_genes = _find_top_indices(main_scores, main_lambda)
        new_pairs = self.null_model.pairs
        if pair_lambda < np.inf:
            pair_slopes = self._compute_pair_slopes(model, residual)
            pair_scores = (pair_slopes - self._tol) * self._compute_inverse_pair_weights(model)
            j, k = model.find_parent_indices().T
            pair_scores[j, k] = pair_scores[k, j] = 0
            flat_indices = _find_top_indices(pair_scores.ravel(), pair_lambda)
            new_pairs = np.sort(model.gene_indices[np.column_stack(np.divmod(flat_indices, gene_count))])
        base_and_beta, alpha = np.split(model.coefficients, [self._base_count + gene_count])
        return HierarchicalModel(
            np.concatenate((model.gene_indices, new_genes)),
            np.vstack((model.pairs, new_pairs)),
            np.concatenate((base_and_beta, np.zeros(len(new_genes)), alpha, np.zeros(len(new_pairs)))),
        )

    def _drop_zero_terms(self, model: HierarchicalModel, coefficients: np.ndarray) -> HierarchicalModel:
        """Return `model` with these `coefficients`, and without the terms whose coefficient is zero."""
        mask = coefficients != 0
        mask[: self._base_count] = True
        gene_mask, pair_mask = np.split(mask[self._base_count :], [len(model.gene_indices)])
        return HierarchicalModel(model.gene_indices[gene_mask], model.pairs[pair_mask], coefficients[mask])


class _AdaptivePenalty:
    """The penalty as a function of the coefficients of `model`, whose first `base_count` are unpenalized."""

    def __init__(
        self,
        initial_estimate: InitialEstimate,
        model: HierarchicalModel,
        base_count: int,
        main_lambda: float,
        pair_lambda: float,
    ) -> None:
        j, k = model.find_parent_indices().T
        main_magnitudes = np.abs(initial_estimate.main_coefficients[model.gene_indices])
        pair_magnitudes = np.abs(initial_estimate.compute_pair_coefficients(model.gene_indices)[j, k])
        self._main_weights = np.concatenate((np.zeros(base_count), main_lambda / main_magnitudes))
        self._pair_weights = pair_lambda * main_magnitudes[j] * main_magnitudes[k] / pair_magnitudes
        self._pair_start = len(self._main_weights)
        self._first_parents = base_count + j
        self._second_parents = base_count + k

    def compute_value(self, coefficients: np.ndarray) -> float:
        """Return the penalty at `coefficients`. It is infinite if a nonzero pair has a zero parent."""
        main_magnitudes = np.abs(coefficients[: self._pair_start])
        pair_magnitudes = np.abs(coefficients[self._pair_start :])
        parent_products = main_magnitudes[self._first_parents] * main_magnitudes[self._second_parents]
        is_active = pair_magnitudes > 0
        if not parent_products[is_active].all():
            return np.inf
        gamma_magnitudes = pair_magnitudes[is_active] / parent_products[is_active]
        return self._main_weights @ main_magnitudes + self._pair_weights[is_active] @ gamma_magnitudes

    def compute_expansion(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the L1 penalty of each of `coefficients`, and the remainder's negative slope and curvature.

        The remainder is the dependence of the pairs' penalties on their parents.
        """
        count = len(coefficients)
        parent_products = np.abs(coefficients[self._first_parents] * coefficients[self._second_parents])
        pair_l1_penalties = self._pair_weights / parent_products
        pair_values = pair_l1_penalties * np.abs(coefficients[self._pair_start :])
        parent_sums = np.bincount(self._first_parents, pair_values, count)
        parent_sums += np.bincount(self._second_parents, pair_values, count)
        divisors = np.where(parent_sums > 0, coefficients, 1.0)
        l1_penalties = np.concatenate((self._main_weights, pair_l1_penalties))
        return l1_penalties, parent_sums / divisors, 2 * parent_sums / divisors**2

    def compute_hessian(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the Hessian of the penalty at `coefficients`, in which no term's coefficient is zero."""
        l1_penalties, _, curvatures = self.compute_expansion(coefficients)
        pair_indices = np.arange(self._pair_start, len(coefficients))
        pair_values = (l1_penalties * np.abs(coefficients))[pair_indices]
        half_hessian = np.diag(curvatures / 2)
        for rows, columns, sign in (
            (self._first_parents, self._second_parents, 1),
            (self._first_parents, pair_indices, -1),
            (self._second_parents, pair_indices, -1),
        ):
            half_hessian[rows, columns] = sign * pair_values / (coefficients[rows] * coefficients[columns])
        return half_hessian + half_hessian.T


def _find_top_indices(scores: np.ndarray, min_score: float) -> np.ndarray:
    """Return the indices of up to `_MAX_NEW_TERMS` of the largest `scores` above `min_score`."""
    indices = np.flatnonzero(scores > min_score)
    return indices[np.argsort(-scores[indices], kind="stable")[:_MAX_NEW_TERMS]]
