"""The search over ranks and lambdas. The problem has many local optima, so fits warm-start each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from gxgbench_methods.base.path_estimator import MIN_PATH_TERMS
from gxgbench_methods.base.working_set import make_log_grid
from gxgbench_methods.ptensor.expansion import TermExpansion
from gxgbench_methods.ptensor.initialization import Initializer
from gxgbench_methods.ptensor.relaxation import BlockRelaxation, TensorFit
from gxgbench_methods.solvers.likelihoods import count_effective_samples

_LAMBDA_COUNT = 22
_MIN_LAMBDA_RATIO = 0.01
_MIN_RELATIVE_GRADIENT = 1e-8  # A gradient below this fraction of the outcome's scale is rounding error.
_MAX_ENTRIES_PER_SAMPLE = 2
_PATH_THRESHOLD = 0.05  # This is the smallest default threshold, which determines the size of `path_`.
_MIN_LAMBDA_STANDARD_ERRORS = 1.5  # Any effect that the tuning rule could select enters above this lambda.
_BASE_GENE_LIMIT = 75
_GENE_LIMIT_PER_LARGE_TERM = 3


@dataclass
class GridSearch:
    """Fits each rank up to `max_rank` at each lambda, from `start_count` starting points."""

    solver: BlockRelaxation
    initializer: Initializer
    max_rank: int
    start_count: int

    def fit_lambdas(self, lambdas: Sequence[float] | None) -> dict[float, list[TensorFit]]:
        """Return the fits of the ranks 1, 2, ... for each of the decreasing `lambdas`, or of the defaults."""
        fits_by_lambda: dict[float, list[TensorFit]] = {}
        fits: list[TensorFit] = []
        for lam in self._make_default_lambdas() if lambdas is None else lambdas:
            fits = self._fit_ranks(fits, lam)
            fits_by_lambda[lam] = fits
            if lambdas is None and self._is_path_complete(fits[-1], lam):
                break
        # A component that first appears at a small lambda often improves the fits at larger lambdas too.
        for smaller_lam, lam in pairwise(reversed(fits_by_lambda)):
            fits = fits_by_lambda[lam]
            for index, start in enumerate(fits_by_lambda[smaller_lam]):
                fits[index] = self._select_fit((fits[index], self.solver.fit_factors(start, lam)))
        return fits_by_lambda

    def _make_default_lambdas(self) -> list[float]:
        """Return lambdas that decrease from the null model's largest gradient, or none if that is 0."""
        design = self.solver.design
        max_main_effect_score = np.abs(design.genes @ design.null_fit.residual).max() / design.n
        max_lambda = max(max_main_effect_score, self.initializer.max_pair_score)
        if max_lambda > _MIN_RELATIVE_GRADIENT * design.outcome.residual_scale:
            return make_log_grid(max_lambda, _LAMBDA_COUNT, _MIN_LAMBDA_RATIO)
        return []

    def _fit_ranks(self, previous_fits: list[TensorFit], lam: float) -> list[TensorFit]:
        """Fit each rank at `lam`, from its entry in `previous_fits` and from the next lower rank."""
        fits = [self.solver.make_null_fit()]
        for index in range(self.max_rank):
            warm_starts = previous_fits[index : index + 1]
            new_start_count = max(self.start_count - len(warm_starts), 1)
            starts = [*warm_starts, *islice(self.initializer.generate_starts(fits[-1]), new_start_count)]
            fits.append(self._select_fit(self.solver.fit_factors(start, lam) for start in starts))
        return fits[1:]

    def _select_fit(self, fits: Iterable[TensorFit]) -> TensorFit:
        """Return the one of `fits` with the lowest penalized loss, preferring those that converged."""
        n = self.solver.design.n
        return min(fits, key=lambda fit: (not fit.converged, fit.loss / n + fit.penalty))

    def _is_path_complete(self, fit: TensorFit, lam: float) -> bool:
        """Return whether the default path may end with `fit` at `lam`.

        It may if smaller lambdas would not affect the scored model sizes, and would offer the tuning rule
        only noise terms or models that are too large to be selected.
        """
        design = self.solver.design
        entry_count = np.count_nonzero(fit.factors[:, :, 1:])
        if design.is_saturated(fit.loss) or entry_count > _MAX_ENTRIES_PER_SAMPLE * design.n:
            return True
        expansion = TermExpansion(design, fit)
        if len(expansion.build_step(_PATH_THRESHOLD * lam).terms) < MIN_PATH_TERMS:
            return False
        if lam < _MIN_LAMBDA_STANDARD_ERRORS * fit.residual.std() / design.n**0.5:
            return True
        large_term_count = len(expansion.build_step(lam).terms)
        max_gene_count = min(
            count_effective_samples(design.outcome) // 2,
            _BASE_GENE_LIMIT + _GENE_LIMIT_PER_LARGE_TERM * large_term_count,
        )
        return len(expansion.active_genes) > max_gene_count
