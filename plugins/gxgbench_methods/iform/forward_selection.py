"""Forward selection by score statistics, with a candidate set that may grow between steps."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.linalg

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_step import PathStep, make_null_step
from gxgbench_methods.solvers.likelihoods import COX, EncodedOutcome, compute_derivatives, whiten_columns
from gxgbench_methods.solvers.proximal_newton import fit_unpenalized

_COLLINEARITY_TOLERANCE = 1e-8  # A column with at most this fraction of residual information is collinear.
_TIE_RATIO = 1 - 1e-9
_MAX_WEIGHT_DISTORTION = 4.0
_MIN_WEIGHT = 1e-100  # The ratios of smaller weights may overflow.
_ORTHOGONALIZATION_PASSES = 2  # The second pass removes the rounding error of the first.
_BUFFER_GROWTH_FACTOR = 1.5


class _WeightedBasis:
    """A basis of `model_columns` that is orthonormal under the Hessian of the loss at `eta`."""

    def __init__(self, outcome: EncodedOutcome, eta: np.ndarray, model_columns: np.ndarray) -> None:
        self._outcome = outcome
        self._eta = eta
        _, _, self._weights = compute_derivatives(outcome, eta)
        whitened_columns = whiten_columns(outcome, eta, self._weights, model_columns)
        q, r = np.linalg.qr(whitened_columns.T)
        squared_norms = (whitened_columns**2).sum(axis=1)[: len(r)]
        if np.any(np.diag(r) ** 2 <= _COLLINEARITY_TOLERANCE * squared_norms):
            q = scipy.linalg.orth(whitened_columns.T, _COLLINEARITY_TOLERANCE**0.5)
        self._vectors = q.T

    def compute_information(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the total information of each of `columns`, and its information given the basis."""
        whitened_columns = whiten_columns(self._outcome, self._eta, self._weights, columns)
        coordinates = whitened_columns @ self._vectors.T
        total_information = np.einsum("ij,ij->i", whitened_columns, whitened_columns)
        return total_information, total_information - np.einsum("ij,ij->i", coordinates, coordinates)

    def add_column(self, column: np.ndarray, candidate_columns: np.ndarray) -> np.ndarray:
        """Add `column`, and return the decrease in the residual information of each of `candidate_columns`.

        This requires a diagonal Hessian, so it does not apply to the Cox family.
        """
        sqrt_weights = np.sqrt(self._weights)
        vector = sqrt_weights * column
        for _ in range(_ORTHOGONALIZATION_PASSES):
            vector -= (self._vectors @ vector) @ self._vectors
        self._vectors = np.vstack((self._vectors, vector / np.linalg.norm(vector)))
        return (candidate_columns @ (sqrt_weights * self._vectors[-1])) ** 2

    def compute_distortion(self, new_weights: np.ndarray) -> float:
        """Return the largest factor by which `new_weights` change the information ratio of two columns."""
        if self._outcome.family == COX or min(new_weights.min(), self._weights.min()) < _MIN_WEIGHT:
            return np.inf
        weight_ratios = new_weights / self._weights
        return float(weight_ratios.max() / weight_ratios.min())


class ForwardSelection:
    """Repeatedly adds the candidate with the largest score statistic given the model, and refits.

    For a Gaussian outcome, that statistic is the decrease in the residual sum of squares. Projecting every
    candidate under new weights is most of the cost. The old weights are therefore reused while they give
    tight bounds on the statistics, and only candidates that could have the largest one are projected again.

    The model starts from `initial_step`, or from the null model of `design`.
    """

    def __init__(self, design: Design, initial_step: PathStep | None = None) -> None:
        self.current_step = initial_step or make_null_step(design, 0)
        self._design = design
        self._model_columns = np.vstack((design.base_columns, design.build_columns(self.current_step.terms)))
        self._candidate_terms: list[Term] = []
        self._column_buffer = np.empty((0, design.n))
        self._total_information = np.zeros(0)
        self._residual_information = np.zeros(0)
        self._eta = self.current_step.compute_eta(design)
        _, self._residual, _ = compute_derivatives(design.outcome, self._eta)
        self._rebuild_basis()

    @property
    def _candidate_columns(self) -> np.ndarray:
        return self._column_buffer[: len(self._candidate_terms)]

    def add_candidates(self, terms: Iterable[Term]) -> None:
        """Make `terms` candidates for the following steps."""
        start = len(self._candidate_terms)
        self._candidate_terms += terms
        if len(self._candidate_terms) > len(self._column_buffer):
            capacity = int(_BUFFER_GROWTH_FACTOR * len(self._candidate_terms))
            new_buffer = np.empty((capacity, self._design.n))
            new_buffer[:start] = self._column_buffer[:start]
            self._column_buffer = new_buffer
        new_columns = self._candidate_columns[start:]
        new_columns[:] = self._design.build_columns(self._candidate_terms[start:])
        total_information, residual_information = self._basis.compute_information(new_columns)
        self._total_information = np.append(self._total_information, total_information)
        self._residual_information = np.append(self._residual_information, residual_information)

    def generate_steps(self) -> Iterator[PathStep]:
        """Yield growing models, until the model is saturated or every candidate is collinear with it."""
        while len(self._model_columns) < self._design.n - 1:
            index = self._select_candidate()
            if index is None:
                return
            self._add_to_model(index)
            yield self.current_step

    def _select_candidate(self) -> int | None:
        """Return the index of the candidate with the largest score statistic, or None if there is none."""
        indices = np.flatnonzero(
            self._residual_information > _COLLINEARITY_TOLERANCE * self._total_information
        )
        if not len(indices):
            return None
        squared_scores = (self._candidate_columns @ self._residual) ** 2
        statistics = squared_scores[indices] / self._residual_information[indices]
        indices = indices[statistics >= _TIE_RATIO / self._weight_distortion * statistics.max()]
        if len(indices) > 1 and self._weight_distortion > 1:
            exact_basis = _WeightedBasis(self._design.outcome, self._eta, self._model_columns)
            _, residual_information = exact_basis.compute_information(self._candidate_columns[indices])
            statistics = squared_scores[indices] / residual_information
            indices = indices[statistics >= _TIE_RATIO * statistics.max()]
        return int(indices[0])  # Among tied candidates, such as duplicate columns, the first one enters.

    def _add_to_model(self, index: int) -> None:
        """Move the candidate at `index` into the model, refit, and update the other candidates."""
        outcome = self._design.outcome
        self._model_columns = np.vstack((self._model_columns, self._candidate_columns[index]))
        self._candidate_columns[index] = 0.0
        self._total_information[index] = 0.0
        self._residual_information[index] = 0.0

        step = self.current_step
        initial_coefficients = np.concatenate((step.base_coefficients, step.coefficients, [0]))
        solution = fit_unpenalized(outcome, self._model_columns, initial_coefficients)
        terms = [*step.terms, self._candidate_terms[index]]
        base_count = len(step.base_coefficients)
        beta = solution.coefficients
        self.current_step = PathStep(
            len(terms), terms, beta[base_count:], beta[:base_count], solution.converged
        )

        self._eta = solution.eta
        _, self._residual, weights = compute_derivatives(outcome, self._eta)
        self._weight_distortion = self._basis.compute_distortion(weights)
        if self._weight_distortion > _MAX_WEIGHT_DISTORTION:
            self._rebuild_basis()
        else:
            new_column = self._model_columns[-1]
            self._residual_information -= self._basis.add_column(new_column, self._candidate_columns)

    def _rebuild_basis(self) -> None:
        """Compute the basis and the information of all candidates under the current weights."""
        self._basis = _WeightedBasis(self._design.outcome, self._eta, self._model_columns)
        self._weight_distortion = 1.0
        self._total_information, self._residual_information = self._basis.compute_information(
            self._candidate_columns
        )
