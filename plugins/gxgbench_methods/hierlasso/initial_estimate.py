"""The initial estimate that defines the adaptive weights: a ridge fit on all main effects and all pairs."""

import numpy as np

from gxgbench.exceptions import NotApplicable
from gxgbench_methods.base.design import Design
from gxgbench_methods.solvers.likelihoods import compute_derivatives
from gxgbench_methods.solvers.newton import factorize_gram_matrix, take_newton_step

MAX_SYSTEM_SIZE = 10_000
_MAX_STEPS = 50
_MIN_PREDICTED_DECREASE = 1e-9


class InitialEstimate:
    """The minimizer of `loss + ridge * term_count * |coefficients|^2 / 2` on `design`.

    The penalty grows with the number of terms, because thousands of terms would otherwise separate all event
    times. The fit depends on the columns only through the inner products of the samples, and each coefficient
    is proportional to the inner product of its column with the final residuals. At most n columns are built.

    Attributes
    ----------
    main_coefficients : ndarray of shape (p,)
        The coefficients of the main effects.
    converged : bool
        Whether Newton's method converged.
    """

    def __init__(self, design: Design, ridge: float) -> None:
        term_count = design.p * (design.p + 1) // 2
        if min(term_count, design.n) > MAX_SYSTEM_SIZE:
            raise NotApplicable(
                f"HierLasso needs at most {MAX_SYSTEM_SIZE:,} samples or at most {MAX_SYSTEM_SIZE:,} terms, "
                f"but X has {design.n:,} samples and {term_count:,} main effects and pairs. "
                "Screen the genes first."
            )
        self._genes = design.genes
        term_columns = self._build_all_columns() if term_count <= design.n else self._factorize_kernel()
        columns = np.vstack((design.base_columns, term_columns))
        term_penalty = ridge * term_count
        penalties = np.where(np.arange(len(columns)) < len(design.base_columns), 0.0, term_penalty)
        beta = np.pad(design.null_fit.coefficients, (0, len(term_columns)))
        eta = design.null_fit.eta
        for _ in range(_MAX_STEPS):
            beta, eta, predicted_decrease = take_newton_step(design.outcome, columns, beta, eta, penalties)
            self.converged = predicted_decrease < _MIN_PREDICTED_DECREASE
            if self.converged:
                break
        _, residual, _ = compute_derivatives(design.outcome, eta)
        self._dual_coefficients = residual / term_penalty
        self.main_coefficients = self._genes @ self._dual_coefficients

    def compute_pair_coefficients(self, gene_indices: np.ndarray) -> np.ndarray:
        """Return the coefficients of the pairs among `gene_indices`, as a symmetric matrix."""
        return (self._genes[gene_indices] * self._dual_coefficients) @ self._genes[gene_indices].T

    def _build_all_columns(self) -> np.ndarray:
        """Return the columns of all main effects and all pairs."""
        j, k = np.triu_indices(len(self._genes), 1)
        return np.vstack((self._genes, self._genes[j] * self._genes[k]))

    def _factorize_kernel(self) -> np.ndarray:
        """Return at most n columns that give the samples the same inner products as all terms do."""
        linear_kernel = self._genes.T @ self._genes
        squares = self._genes**2
        return factorize_gram_matrix(linear_kernel + (linear_kernel**2 - squares.T @ squares) / 2).T
