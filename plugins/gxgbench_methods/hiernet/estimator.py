"""The hierNet estimator."""

from collections.abc import Iterator, Sequence
from typing import Literal

from gxgbench_methods.base.convex_estimator import ConvexMethod
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.model_selection import CandidateSet
from gxgbench_methods.base.parameters import generate_constructor
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.hiernet.extreme_rays import RayDesign, RaySolver


@generate_constructor
class HierNet(ConvexMethod):
    """Hierarchical lasso: a gene's interactions are bounded by its main effect (weak or strong hierarchy).

    See :doc:`/docs/methods/hiernet`.

    Parameters
    ----------
    hierarchy : {"weak", "strong"}, default="weak"
        Whether an interaction requires one or both of its main effects.
    squares : bool, default=True
        Whether the squares of genes are candidates.
    lambdas : float or sequence of float, optional
        The penalties, on the scale of the R package hierNet, whose loss is summed over the samples.
    n_lambdas : int, default=50
        The length of the default grid, which starts at the smallest lambda that selects nothing.
    lambda_ratio : float, default=0.01
        The last lambda of the default grid divided by the first.
    tol : float, default=1e-8
        The largest accepted KKT violation, relative to the SD of the outcome (1 for Cox).
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, effects_, path_, ranking_, settings_, tuning_, converged_
        The attributes that all path methods share; see :doc:`/docs/tuning`.
    """

    hierarchy: Literal["weak", "strong"] = "weak"
    squares: bool = True

    def _get_candidate_set(self) -> CandidateSet:
        return CandidateSet(self.hierarchy, self.squares)

    def _scale_fold_grid(self, settings: Sequence[float], sample_fraction: float) -> Sequence[float]:
        return [lam * sample_fraction for lam in settings]

    def _iterate_path(self, design: Design, grid: Sequence[float] | None) -> Iterator[PathStep]:
        ray_design = RayDesign(design.problem, self.ties)
        solver = RaySolver(ray_design, self.tol, self.hierarchy == "strong", self.squares)
        return map(ray_design.expand_rays, solver.iterate_path(grid, self.n_lambdas, self.lambda_ratio))
