"""One step of a path: a fitted linear model in terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.solvers.likelihoods import compute_loss
from gxgbench_methods.solvers.proximal_newton import fit_unpenalized


@dataclass(frozen=True)
class PathStep:
    """A linear model on the unpenalized columns of a design and the standardized columns of `terms`."""

    setting: Any
    """The grid value, usually a lambda, from which `_iterate_path` can refit this step on other samples."""
    terms: Sequence[Term]
    """The selected terms, in the design's gene indices. A listed term counts even if its effect is zero."""
    coefficients: np.ndarray
    """One coefficient for each column of the terms."""
    base_coefficients: np.ndarray
    """One coefficient for each unpenalized column."""
    converged: bool = True
    eligible: bool = True
    """False for a step that only extends the path, and that model selection must not select."""

    def compute_eta(self, design: Design, X: np.ndarray | None = None) -> np.ndarray:
        """Return the linear predictor for the samples `X`, or for the training samples of `design`."""
        unpenalized_columns = design.base_columns if X is None else design.build_base_columns(X)
        return self.base_coefficients @ unpenalized_columns + self.coefficients @ design.build_columns(
            self.terms, X
        )

    def compute_loss(self, design: Design) -> float:
        """Return the loss summed over the training samples of `design`."""
        return compute_loss(design.outcome, self.compute_eta(design))

    def compute_effects(self, design: Design) -> np.ndarray:
        """Return one standardized effect for each term.

        The effect of a term with several columns in `design` is the SD of its contribution to eta.
        """
        if len(self.coefficients) == len(self.terms):
            return self.coefficients
        column_counts = np.array([design.count_term_columns(term) for term in self.terms])
        starts = column_counts.cumsum() - column_counts
        contributions = np.add.reduceat(self.coefficients[:, None] * design.build_columns(self.terms), starts)
        return np.where(column_counts == 1, self.coefficients[starts], contributions.std(axis=1))

    def refit_unpenalized(self, design: Design) -> tuple[PathStep, float]:
        """Fit the same terms on `design` without a penalty, and return that step and its summed loss."""
        columns = np.vstack((design.base_columns, design.build_columns(self.terms)))
        solution = fit_unpenalized(
            design.outcome, columns, np.concatenate((self.base_coefficients, self.coefficients))
        )
        base_coefficients, coefficients = np.split(solution.coefficients, [len(self.base_coefficients)])
        return replace(self, coefficients=coefficients, base_coefficients=base_coefficients), solution.loss


@dataclass(frozen=True)
class PenalizedPathStep(PathStep):
    """A step that stores its penalty, which cannot be computed from its coefficients."""

    penalty: float = 0.0
    """The value of the penalty, on the scale of the summed loss."""


def make_null_step(design: Design, setting: Any = None) -> PathStep:
    """Return the model of `design` that has no terms, labeled with `setting`."""
    return PathStep(setting, [], np.zeros(0), design.null_fit.coefficients)


def fit_unpenalized_step(design: Design, terms: Sequence[Term], setting: Any = None) -> PathStep:
    """Fit `terms` on `design` without a penalty, and label the step with `setting`."""
    start = np.zeros(sum(map(design.count_term_columns, terms)))
    return PathStep(setting, terms, start, design.null_fit.coefficients).refit_unpenalized(design)[0]
