"""The lasso on all main effects and all pairs, which never builds the matrix of products."""

from collections.abc import Iterator, Sequence

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.lasso_path import LassoSolver, compute_main_scores
from gxgbench_methods.base.parameters import (
    Lambdas,
    OpenUnitInterval,
    PositiveFloat,
    PositiveInt,
    generate_constructor,
)
from gxgbench_methods.base.path_estimator import PathMethod
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.solvers.pair_scan import PairScan, convert_to_terms


@generate_constructor
class APLasso(PathMethod):
    """All-pairs lasso: one penalty on every main effect and every product, with no hierarchy.

    See :doc:`/docs/methods/aplasso`.

    Parameters
    ----------
    lambdas : float or sequence of float, optional
        The penalties, on glmnet's scale. They replace the default grid.
    n_lambdas : int, default=100
        The length of the default grid, which starts at the smallest lambda that selects nothing.
    lambda_ratio : float, default=0.01
        The last lambda of the default grid divided by the first.
    center : bool, default=True
        Whether to center the genes before multiplying them.
    standardize : bool, default=True
        Whether to penalize standardized effects. If False, effects are penalized on the scale of the data.
    tol : float, default=1e-8
        The largest accepted KKT violation, relative to the SD of the outcome (1 for Cox).
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, effects_, path_, ranking_, settings_, tuning_, converged_
        The attributes that all path methods share; see :doc:`/docs/tuning`.
    """

    lambdas: Lambdas = None
    n_lambdas: PositiveInt = 100
    lambda_ratio: OpenUnitInterval = 0.01
    center: bool = True
    standardize: bool = True
    tol: PositiveFloat = 1e-8

    def _build_design(self, problem: Problem) -> Design:
        return Design(problem, self.ties, self.center)

    def _iterate_path(self, design: Design, grid: Sequence[float] | None) -> Iterator[PathStep]:
        solver = _AllPairsSolver(design, self.tol, self.standardize)
        return solver.iterate_path(grid, self.n_lambdas, self.lambda_ratio)


class _AllPairsSolver(LassoSolver):
    """The lasso on all main effects and pairs, which penalizes standardized effects if `standardize`."""

    def __init__(self, design: Design, tol: float, standardize: bool) -> None:
        super().__init__(design, tol)
        self._standardize = standardize
        self._genes = design.genes
        if not standardize:
            self._genes = design.genes * np.nan_to_num(design.gene_sds, posinf=0.0)[:, None]
        self._scan = PairScan(self._genes, standardize)

    def compute_penalty_weights(self, terms: Sequence[Term]) -> np.ndarray:
        if self._standardize:
            return super().compute_penalty_weights(terms)
        return 1 / np.nan_to_num(self.design.compute_effect_scales(terms), posinf=1.0)

    def find_top_terms(self, residual: np.ndarray, max_count: int) -> tuple[list[Term], np.ndarray]:
        main_scores = compute_main_scores(self._genes, residual)
        top_terms = self._scan.merge_with_main_effects(residual, main_scores, max_count)
        return convert_to_terms(top_terms.indices), top_terms.scores
