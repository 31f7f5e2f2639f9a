"""The PTensor estimator and its grid of lambdas, ranks and thresholds."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from gxgbench_methods.base.design import Design
from gxgbench_methods.base.model_selection import CandidateSet, InformationCriterion
from gxgbench_methods.base.parameters import (
    Lambdas,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    generate_constructor,
)
from gxgbench_methods.base.path_estimator import PathMethod
from gxgbench_methods.base.path_step import PathStep, make_null_step
from gxgbench_methods.ptensor.expansion import TermExpansion
from gxgbench_methods.ptensor.grid_search import GridSearch
from gxgbench_methods.ptensor.initialization import Initializer
from gxgbench_methods.ptensor.relaxation import BlockRelaxation
from gxgbench_methods.solvers.penalties import Penalty

_MAX_RANK = 50

Rank = Annotated[int, Field(ge=1, le=_MAX_RANK)]
Thresholds = Annotated[Sequence[NonNegativeFloat], Field(min_length=1)] | NonNegativeFloat


class Setting(NamedTuple):
    """One point of the grid. `threshold` is a multiple of `lam`."""

    lam: float
    rank: int
    threshold: float


@generate_constructor
class PTensor(PathMethod):
    """Penalized tensor regression: a sparse, low-rank matrix of effects, under strong hierarchy.

    The method of Wu, Huang and Ma (2018). Each of `ranks` is fitted at each of `lambdas` from `n_starts`
    starting points. Each fit is expanded into terms at each of `thresholds`, and the tuning rule selects one
    of the resulting models.

    Parameters
    ----------
    ranks : int or sequence of int, default=(1, 2, 3, 4, 5, 6)
        The candidate ranks, each at most 50.
    lambdas : float or sequence of float, optional
        The penalties, on the scale of the authors' code. By default, up to 22 values decrease to 0.01 times
        the largest absolute gradient of the null model.
    n_starts : int, default=5
        The number of starting points for each rank and lambda. It includes the warm start, but at least one
        new starting point is always tried.
    penalty : {"lasso", "mcp", "scad"}, default="lasso"
        The penalty on the factor entries.
    thresholds : float or sequence of float, default=(0.05, 0.25, 0.5, 1.0, 2.0)
        The candidate thresholds for the standardized effects, as multiples of lambda.
    tol : float, default=0.001
        The relative change in deviance below which the sweeps stop.
    max_sweeps : int, default=100
        The largest number of sweeps in one fit. A fit that needs more is not converged.
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share. See `PathMethod`.

    Attributes
    ----------
    selected_ : list of tuple of int
        The selected terms.
    effects_ : dict
        The effect of each selected term, on the scale of the data.
    path_ : list of dict
        The standardized effects for each lambda, at the largest rank and the smallest threshold.
    details_ : dict
        The entry "setting" holds the selected lambda, rank and threshold.
    converged_ : bool
        Whether the selected fit and every fit of `path_` converged.
    """

    ranks: Annotated[Sequence[Rank], Field(min_length=1)] | Rank = (1, 2, 3, 4, 5, 6)
    lambdas: Lambdas = None
    n_starts: PositiveInt = 5
    penalty: Penalty = "lasso"
    thresholds: Thresholds = (0.05, 0.25, 0.5, 1.0, 2.0)
    tol: PositiveFloat = 1e-3
    max_sweeps: PositiveInt = 100

    def _get_candidate_set(self) -> CandidateSet:
        return CandidateSet("strong", squares=True)

    def _build_grid(self) -> list[Setting] | None:
        lambdas = super()._build_grid()
        return None if lambdas is None else self._build_settings(lambdas)

    def _build_settings(self, lambdas: Sequence[float]) -> list[Setting]:
        """Return the settings for `lambdas`, by increasing rank and then by decreasing threshold."""
        ranks = np.unique(self.ranks).tolist()
        thresholds = np.unique(self.thresholds)[::-1].tolist()
        return [Setting(*values) for values in product(lambdas, ranks, thresholds)]

    def _select_path_steps(self, steps: list[PathStep], selected_step: PathStep) -> list[PathStep]:
        rank_and_threshold = (np.max(self.ranks), np.min(self.thresholds))
        return [step for step in steps if step.setting is None or step.setting[1:] == rank_and_threshold]

    def _is_path_complete(self, step: PathStep, criterion: InformationCriterion) -> bool:
        return False  # All fits are complete before the first step is yielded, so stopping saves nothing.

    def _iterate_path(self, design: Design, grid: Sequence[Setting] | None) -> Iterator[PathStep]:
        search = GridSearch(
            BlockRelaxation(design, self.penalty, self.tol, self.max_sweeps),
            Initializer(design, self.random_state),
            max_rank=int(np.max(self.ranks)),
            start_count=self.n_starts,
        )
        lambdas = None if grid is None else list(dict.fromkeys(setting.lam for setting in grid))
        fits_by_lambda = search.fit_lambdas(lambdas)
        if grid is None and not fits_by_lambda:
            yield make_null_step(design)
        settings = self._build_settings(list(fits_by_lambda)) if grid is None else grid
        for (lam, rank), group in groupby(settings, lambda setting: (setting.lam, setting.rank)):
            expansion = TermExpansion(design, fits_by_lambda[lam][rank - 1])
            for setting in group:
                yield expansion.build_step(setting.threshold * lam, setting)
