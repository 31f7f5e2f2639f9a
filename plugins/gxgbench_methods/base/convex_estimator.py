"""The base class of the convex path methods whose steps store their penalty."""

import numpy as np

from gxgbench_methods.base.parameters import (
    Lambdas,
    OpenUnitInterval,
    PositiveFloat,
    PositiveInt,
    generate_constructor,
)
from gxgbench_methods.base.path_estimator import PathMethod


@generate_constructor
class ConvexMethod(PathMethod):
    """A path method that minimizes a convex objective, to the tolerance `tol`, at each of `lambdas`.

    The default grid has `n_lambdas` values, from the smallest lambda that selects nothing down to
    `lambda_ratio` times that lambda.
    """

    lambdas: Lambdas = None
    n_lambdas: PositiveInt = 50
    lambda_ratio: OpenUnitInterval = 0.01
    tol: PositiveFloat = 1e-8

    @property
    def objectives_(self) -> np.ndarray:
        """The summed loss plus the penalty, for each step of `path_`."""
        return np.array(
            [step.compute_loss(self.design_) + getattr(step, "penalty", 0.0) for step in self.steps_]
        )
