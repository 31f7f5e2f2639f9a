"""The lasso as a working-set solver."""

from collections.abc import Sequence

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.base.working_set import WorkingSetSolver
from gxgbench_methods.solvers.proximal_newton import fit_lasso, fit_null_model

_MAX_NEW_TERMS = 200


class LassoSolver(WorkingSetSolver):
    """The lasso on the main effects of `design`. A subclass overrides `find_top_terms` to add products.

    The `unpenalized_terms` are in every model.
    """

    def __init__(self, design: Design, tol: float = 1e-8, unpenalized_terms: Sequence[Term] = ()) -> None:
        self._unpenalized_terms = list(unpenalized_terms)
        self._unpenalized_columns = np.vstack((design.base_columns, design.build_columns(unpenalized_terms)))
        super().__init__(design, fit_null_model(design.outcome, self._unpenalized_columns), tol)
        self._active_terms: list[Term] = []
        # The coefficients of the unpenalized columns, followed by those of the active terms.
        self._coefficients = self.solution.coefficients

    def find_top_terms(self, residual: np.ndarray, max_count: int) -> tuple[list[Term], np.ndarray]:
        """Find up to `max_count` terms with the largest scores, `|column @ residual| / (n * weight)`.

        Return the terms and their scores, in descending order of score.
        """
        scores = compute_main_scores(self.design.genes, residual)
        gene_indices = np.argsort(-scores, kind="stable")[:max_count]
        return [(gene,) for gene in gene_indices.tolist()], scores[gene_indices]

    def solve_working_set(self, lam: float) -> Sequence[Term]:
        working_set = list(dict.fromkeys([*self._active_terms, *self.candidates]))
        unpenalized_count = len(self._unpenalized_columns)
        columns = np.vstack((self._unpenalized_columns, self.design.build_columns(working_set)))
        term_penalties = lam * self.compute_penalty_weights(working_set)
        penalties = np.concatenate((np.zeros(unpenalized_count), term_penalties))
        start = np.concatenate((self._coefficients, np.zeros(len(columns) - len(self._coefficients))))
        self.solution = fit_lasso(self.design.outcome, columns, penalties, start, tol=self.tol)
        coefficients = self.solution.coefficients
        active_indices = np.flatnonzero(coefficients[unpenalized_count:])
        self._active_terms = [working_set[index] for index in active_indices.tolist()]
        self._coefficients = np.concatenate(
            (coefficients[:unpenalized_count], coefficients[unpenalized_count + active_indices])
        )
        return working_set

    def scan_candidates(self, lam: float) -> tuple[list[Term], np.ndarray]:
        return self.find_top_terms(self.solution.residual, len(self._active_terms) + _MAX_NEW_TERMS)

    def compute_slopes(self, terms: Sequence[Term]) -> np.ndarray:
        return np.abs(self.design.build_columns(terms) @ self.solution.residual) / self.design.n

    def build_step(self, setting: float, converged: bool) -> PathStep:
        base_count = len(self.design.base_columns)
        terms = self._unpenalized_terms + self._active_terms
        return PathStep(
            setting, terms, self._coefficients[base_count:], self._coefficients[:base_count], converged
        )


def compute_main_scores(genes: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Return the absolute covariance of each of `genes` with `residual`."""
    return np.abs(genes @ (residual - residual.mean())) / len(residual)
