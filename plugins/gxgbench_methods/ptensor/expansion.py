"""The expansion of CP factors into main effects, pairs and squares."""

from typing import Any

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.ptensor.relaxation import TensorFit
from gxgbench_methods.solvers.likelihoods import COX, compute_derivatives

_MIN_PRODUCT_VARIANCE = 1e-12


class TermExpansion:
    """The standardized main effects and products of `fit`, among the genes that have a nonzero entry."""

    def __init__(self, design: Design, fit: TensorFit) -> None:
        self.active_genes = np.flatnonzero(fit.factors[:, :, 1:].any(axis=(0, 1)))
        first_factor, second_factor = fit.factors[:, :, np.concatenate(([0], 1 + self.active_genes))]
        coefficients = first_factor.T @ second_factor
        coefficients = np.triu(coefficients) + np.tril(coefficients, -1).T
        columns = design.genes[self.active_genes]
        variances = columns**2 @ columns.T**2 / design.n - (columns @ columns.T / design.n) ** 2
        product_sds = np.sqrt(np.where(variances > _MIN_PRODUCT_VARIANCE, variances, 0.0))
        self._main_effects = coefficients[0, 1:]
        self._product_effects = coefficients[1:, 1:] * product_sds
        _, _, null_weights = compute_derivatives(design.outcome, design.null_fit.eta)
        self._mean_curvature = float(null_weights.mean())
        self._converged = fit.converged
        self._base_coefficients = fit.base_coefficients.copy()
        if design.outcome.family != COX:
            self._base_coefficients[0] = fit.eta.mean()  # Every column but the intercept has mean 0.

    def build_step(self, threshold: float, setting: Any = None) -> PathStep:
        """Return the model of the terms that exceed `threshold` and of their parents, labeled `setting`.

        `threshold` is on the scale of lambda: an effect must exceed the shrinkage that such a penalty causes.
        """
        min_effect = threshold / self._mean_curvature
        first_indices, second_indices = np.nonzero(np.abs(self._product_effects) > min_effect)
        has_main_effect = np.abs(self._main_effects) > min_effect
        has_main_effect[first_indices] = True
        has_main_effect[second_indices] = True
        genes = self.active_genes
        terms: list[Term] = [(gene,) for gene in genes[has_main_effect].tolist()]
        terms += zip(genes[first_indices].tolist(), genes[second_indices].tolist(), strict=True)
        coefficients = np.concatenate(
            (self._main_effects[has_main_effect], self._product_effects[first_indices, second_indices])
        )
        return PathStep(setting, terms, coefficients, self._base_coefficients, self._converged)
