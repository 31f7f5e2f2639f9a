"""The working-set loop of the convex methods, which have more candidate terms than can be built.

At each lambda, the problem is solved on a small working set of terms. A scan of all candidates then checks
the KKT conditions, and the violators enter the next working set.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.solvers.pair_scan import FLOAT32_SCORE_MARGIN
from gxgbench_methods.solvers.proximal_newton import Solution

_MAX_SCANS = 100


def make_log_grid(max_lambda: float, count: int, ratio: float) -> list[float]:
    """Return `count` log-spaced lambdas from `max_lambda` down to `ratio * max_lambda`."""
    return (max_lambda * np.geomspace(1, ratio, count)).tolist()


class WorkingSetSolver(ABC):
    """A solver on `design` that starts each lambda from the last solution, beginning with `null_solution`.

    A term is optimal at zero if its slope is at most lambda times its penalty weight. A violation of up to
    `tol` times the outcome's residual scale is accepted.
    """

    lambda_scale = 1.0
    """The factor that converts a grid value to the lambda that multiplies the penalty of the mean loss."""

    def __init__(self, design: Design, null_solution: Solution, tol: float) -> None:
        self.design = design
        self.solution = null_solution
        self.tol = tol
        self.candidates: list[Term] = []
        self.candidate_scores = np.zeros(0)

    @abstractmethod
    def solve_working_set(self, lam: float) -> Sequence[Term]:
        """Update `solution` at `lam` on the active terms and `candidates`, and return that working set."""

    @abstractmethod
    def scan_candidates(self, lam: float) -> tuple[list[Term], np.ndarray]:
        """Return the terms with the largest scores at `solution`, and those scores, in descending order.

        A score is a slope divided by its penalty weight, and may have single precision. Terms whose scores
        are far below `lam` may be omitted.
        """

    @abstractmethod
    def compute_slopes(self, terms: Sequence[Term]) -> np.ndarray:
        """Return the norm of the mean loss's gradient in each of `terms` at `solution`, as doubles."""

    @abstractmethod
    def build_step(self, setting: float, converged: bool) -> PathStep:
        """Return `solution` as the step for the grid value `setting`."""

    def compute_penalty_weights(self, terms: Sequence[Term]) -> np.ndarray:
        """Return the factor on lambda in the penalty of each of `terms`."""
        return np.ones(len(terms))

    def iterate_path(
        self, grid: Sequence[float] | None, lambda_count: int = 100, lambda_ratio: float = 0.01
    ) -> Iterator[PathStep]:
        """Yield the step for each value of `grid`, or for a default grid if `grid` is None.

        The default grid has `lambda_count` values, from the smallest that selects nothing down to
        `lambda_ratio` times that value. It ends early at a saturated fit.
        """
        self.candidates, self.candidate_scores = self.scan_candidates(0.0)
        slopes = self.compute_slopes(self.candidates)
        max_lambda = float(np.max(slopes / self.compute_penalty_weights(self.candidates), initial=0))
        max_setting = max_lambda / self.lambda_scale
        if grid is None and slopes.max(initial=0) <= self._max_violation:
            yield self.build_step(max_setting or 1.0, converged=True)
            return
        previous_lambda = max_lambda
        for setting in make_log_grid(max_setting, lambda_count, lambda_ratio) if grid is None else grid:
            lam = setting * self.lambda_scale
            converged = self.solve_lambda(lam, previous_lambda)
            yield self.build_step(setting, converged)
            if grid is None and self.design.is_saturated(self.solution.loss):
                return
            previous_lambda = min(previous_lambda, lam)

    def solve_lambda(self, lam: float, previous_lambda: float) -> bool:
        """Move `solution` from `previous_lambda` to `lam`, and return whether it is optimal for all terms."""
        min_score = self.compute_min_candidate_score(lam, previous_lambda)
        for _ in range(_MAX_SCANS):
            self.candidates = self._filter_candidates(min_score)
            working_set = self.solve_working_set(lam)
            self.candidates, self.candidate_scores = self.scan_candidates(lam)
            if not self._has_violation(list(set(self._filter_candidates(lam)).difference(working_set)), lam):
                return self.solution.converged
        return False

    def compute_min_candidate_score(self, lam: float, previous_lambda: float) -> float:
        """Return the score that admits a candidate to a working set at `lam`, after `previous_lambda`."""
        return -np.inf

    @property
    def _max_violation(self) -> float:
        return self.tol * self.design.outcome.residual_scale

    def _filter_candidates(self, min_score: float) -> list[Term]:
        """Return the candidates whose exact scores may exceed `min_score`."""
        count = np.count_nonzero(self.candidate_scores > min_score * (1 - FLOAT32_SCORE_MARGIN))
        return self.candidates[:count]

    def _has_violation(self, inactive_terms: Sequence[Term], lam: float) -> bool:
        """Return whether any of `inactive_terms` violates its KKT condition at `lam`."""
        if not inactive_terms:
            return False
        max_slopes = lam * self.compute_penalty_weights(inactive_terms) + self._max_violation
        return not np.all(self.compute_slopes(inactive_terms) <= max_slopes)
