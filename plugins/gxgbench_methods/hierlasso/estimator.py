"""The HierLasso estimator."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from operator import itemgetter
from typing import Annotated

import numpy as np
from pydantic import Field

from gxgbench_methods.base.design import Design
from gxgbench_methods.base.model_selection import CandidateSet, InformationCriterion
from gxgbench_methods.base.parameters import (
    Lambdas,
    LeftOpenUnitInterval,
    OpenUnitInterval,
    PositiveFloat,
    PositiveInt,
    generate_constructor,
)
from gxgbench_methods.base.path_estimator import MIN_PATH_TERMS, PathMethod
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.base.working_set import make_log_grid
from gxgbench_methods.hierlasso.initial_estimate import InitialEstimate
from gxgbench_methods.hierlasso.solver import HierarchicalSolver

Fractions = Annotated[Sequence[LeftOpenUnitInterval], Field(min_length=1)] | LeftOpenUnitInterval
Setting = tuple[float, float]
"""The lambda of the main effects, and that of the pairs as a fraction of the one at which a pair enters."""

_DEFAULT_PAIR_FRACTIONS = (1.0, 0.9, 0.75, 0.6, 0.45, 0.3, 0.15, 0.05, 0.01)
_MAX_TERMS_PER_MAIN_EFFECT = 3
_MAX_LOG_HAZARD_RANGE = 200.0  # Only a model that orders the event times perfectly has a larger range.


@generate_constructor
class HierLasso(PathMethod):
    """Cox model with an adaptive lasso in which an interaction vanishes with either main effect.

    See :doc:`/docs/methods/hierlasso`.

    Parameters
    ----------
    lambdas : float or sequence of float, optional
        The penalties of the main effects. They replace the default grid.
    n_lambdas : int, default=50
        The length of the default grid, which starts at the smallest lambda that selects nothing.
    lambda_ratio : float, default=0.003
        The last lambda of the default grid divided by the first.
    pair_shares : float or sequence of float, default=(1, 0.9, 0.75, 0.6, 0.45, 0.3, 0.15, 0.05, 0.01)
        The penalties of the interactions at each lambda, as fractions of the penalty at which the first
        interaction enters. `path_` holds the steps of the middle fraction.
    ridge : float, default=0.02
        The penalty, for each term, of the ridge fit that defines the adaptive weights.
    tol : float, default=1e-6
        The largest accepted violation of a stationarity condition.
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, effects_, path_, ranking_, settings_, tuning_, converged_
        The attributes that all path methods share; see :doc:`/docs/tuning`.
    """

    families = ("cox",)
    lambdas: Lambdas = None
    n_lambdas: PositiveInt = 50
    lambda_ratio: OpenUnitInterval = 0.003
    pair_shares: Fractions = _DEFAULT_PAIR_FRACTIONS
    ridge: PositiveFloat = 0.02
    tol: PositiveFloat = 1e-6

    def _get_candidate_set(self) -> CandidateSet:
        return CandidateSet("strong")

    def _build_grid(self) -> Sequence[Setting] | None:
        lambdas = super()._build_grid()
        return None if lambdas is None else list(product(lambdas, self._sort_pair_fractions()))

    def _iterate_path(self, design: Design, grid: Sequence[Setting] | None) -> Iterator[PathStep]:
        solver = HierarchicalSolver(design, InitialEstimate(design, self.ridge), self.tol)
        lambdas = make_log_grid(solver.compute_max_main_lambda() or 1.0, self.n_lambdas, self.lambda_ratio)
        settings = grid or product(lambdas, self._sort_pair_fractions())
        event_count = design.outcome.y.sum()
        main_model = solver.null_model
        for lam, lambda_settings in groupby(settings, key=itemgetter(0)):
            model = main_model = solver.fit_model(main_model, lam, np.inf)
            max_pair_lambda = solver.compute_max_pair_lambda(main_model)
            for _, fraction in lambda_settings:
                # Small fractions admit most pairs, so the default grid omits them above a model size.
                max_terms = np.inf
                if grid is None and fraction < self._get_path_fraction():
                    scaled_main_count = _MAX_TERMS_PER_MAIN_EFFECT * len(main_model.gene_indices)
                    max_terms = min(max(MIN_PATH_TERMS, scaled_main_count), event_count)
                if fraction < 1 and max_pair_lambda > 0:
                    model = solver.fit_model(model, lam, fraction * max_pair_lambda, max_terms)
                step = solver.build_step(model, (lam, fraction))
                if len(step.terms) > max_terms:
                    break
                yield step
                if grid is None and self._is_path_step(step) and _is_saturated(design, step):
                    return

    def _select_path_steps(self, steps: list[PathStep], selected_step: PathStep) -> list[PathStep]:
        return list(filter(self._is_path_step, steps))

    def _is_path_complete(self, step: PathStep, criterion: InformationCriterion) -> bool:
        return self._is_path_step(step) and super()._is_path_complete(step, criterion)

    def _sort_pair_fractions(self) -> list[float]:
        """Return the distinct `pair_shares` in descending order."""
        return sorted(set(map(float, np.atleast_1d(self.pair_shares))), reverse=True)

    def _get_path_fraction(self) -> float:
        """Return the middle value of `pair_shares`, whose steps form `path_`."""
        fractions = self._sort_pair_fractions()
        return fractions[len(fractions) // 2]

    def _is_path_step(self, step: PathStep) -> bool:
        """Return whether `step` belongs to `path_`."""
        return step.setting is None or step.setting[1] == self._get_path_fraction()


def _is_saturated(design: Design, step: PathStep) -> bool:
    """Return whether `step` has a term for every event of `design`, or orders the event times perfectly."""
    return (
        len(step.terms) >= design.outcome.y.sum() or np.ptp(step.compute_eta(design)) > _MAX_LOG_HAZARD_RANGE
    )
