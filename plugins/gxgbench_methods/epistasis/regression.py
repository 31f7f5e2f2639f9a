"""The exact test of one product, in the model with its two genes and the covariates."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from gxgbench_methods.base.design import Design
from gxgbench_methods.epistasis.score_scan import COLLINEARITY_TOLERANCE, MIN_WEIGHT
from gxgbench_methods.solvers.likelihoods import compute_derivatives, whiten_columns
from gxgbench_methods.solvers.proximal_newton import Solution, fit_lasso, fit_unpenalized

# The last three columns of the model are the two genes and their product.
_PAIR_COLUMN_COUNT = 3
_FIRST_GENE, _SECOND_GENE, _PRODUCT = range(-_PAIR_COLUMN_COUNT, 0)

_RANK_TOLERANCE = 1e-8  # On the singular values of the covariates, relative to the norm of a column.
_SEPARATION_THRESHOLD = 15.0  # A linear predictor this far from that of the null model is diverging.
_NEWTON_TOLERANCE = 1e-9
_MAX_NEWTON_STEPS = 30

# Lower bounds on the residual sum of squares, which keep rounding error from being significant when the main
# effects fit exactly. They are relative to the null model's sum of squares and to the outcome's scale.
_MIN_RSS_FRACTION = 1e-12
_MIN_RELATIVE_RESIDUAL_SD = 1e-6


class ProductTest(NamedTuple):
    """The result of the test of one product."""

    statistic: float
    """The square of t or of Wald's z, or a likelihood ratio statistic."""
    effect: float
    """The coefficient of the product, on the data's scale."""


class PairRegression:
    """Tests the products of pairs of genes of `design`, with `residual_df` residual degrees of freedom."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._family = design.problem.family
        # Removing redundant covariates keeps the Hessian nonsingular and the degrees of freedom correct.
        _, singular_values, singular_vectors = np.linalg.svd(design.base_columns, full_matrices=False)
        column_norm = math.sqrt(design.n)
        basis = singular_vectors[singular_values > _RANK_TOLERANCE * column_norm] * column_norm
        self._columns = np.vstack((basis, np.empty((_PAIR_COLUMN_COUNT, design.n))))
        self._initial_coefficients = np.concatenate(
            (basis @ design.null_fit.eta / design.n, np.zeros(_PAIR_COLUMN_COUNT))
        )
        self.residual_df = design.n - len(self._columns)

    def test_product(self, first_gene: int, second_gene: int) -> ProductTest | None:
        """Test the product of `first_gene` and `second_gene`. Return None if it or a gene is collinear."""
        design = self._design
        columns = self._columns
        columns[_FIRST_GENE], columns[_SECOND_GENE] = design.genes[first_gene], design.genes[second_gene]
        product = np.multiply(columns[_FIRST_GENE], columns[_SECOND_GENE], out=columns[_PRODUCT])
        product_sum_of_squares = product @ product
        product -= product.mean()
        cholesky_factor, is_singular = dpotrf(columns @ columns.T, lower=True)
        if is_singular:
            return None
        pivots = cholesky_factor.diagonal() ** 2
        min_orthogonal_fraction = min(
            pivots[_FIRST_GENE] / design.n,
            pivots[_SECOND_GENE] / design.n,
            pivots[_PRODUCT] / product_sum_of_squares,
        )
        if min_orthogonal_fraction <= COLLINEARITY_TOLERANCE:
            return None
        if self._family == "gaussian":
            statistic, coefficient = self._test_linear_model(cholesky_factor)
        else:
            statistic, coefficient = self._test_generalized_model()
        product_scale = design.gene_sds[first_gene] * design.gene_sds[second_gene]
        return ProductTest(statistic, coefficient / product_scale)

    def _test_linear_model(self, cholesky_factor: np.ndarray) -> tuple[float, float]:
        """Return the product's t^2 and coefficient, given the `cholesky_factor` of the Gram matrix."""
        residual = self._design.null_fit.residual
        projections = np.linalg.solve(cholesky_factor, self._columns @ residual)
        null_rss = residual @ residual
        rss = max(
            null_rss - projections @ projections,
            _MIN_RSS_FRACTION * null_rss,
            self._design.n * (_MIN_RELATIVE_RESIDUAL_SD * self._design.outcome.residual_scale) ** 2,
        )
        projection = projections[_PRODUCT]
        return projection**2 * self.residual_df / rss, projection / cholesky_factor[_PRODUCT, _PRODUCT]

    def _test_generalized_model(self) -> tuple[float, float]:
        """Return the product's Wald or likelihood ratio statistic, and its coefficient."""
        outcome = self._design.outcome
        columns = self._columns
        full_fit = self._fit_model(columns)
        coefficient = full_fit.coefficients[_PRODUCT]
        is_separated = (
            not full_fit.converged
            or np.abs(full_fit.eta - self._design.null_fit.eta).max() > _SEPARATION_THRESHOLD
        )
        _, _, weights = compute_derivatives(outcome, full_fit.eta)
        if self._family == "binomial" and not is_separated:
            whitened_columns = whiten_columns(outcome, full_fit.eta, weights, columns)
            cholesky_factor, is_singular = dpotrf(whitened_columns @ whitened_columns.T, lower=True)
            if not is_singular:
                return (coefficient * cholesky_factor[_PRODUCT, _PRODUCT]) ** 2, coefficient
        reduced_fit = self._fit_model(columns[:_PRODUCT])
        statistic = max(2 * (reduced_fit.loss - full_fit.loss), 0.0)
        if self._family == "poisson":
            statistic /= self._estimate_variance_inflation(full_fit.residual, weights + MIN_WEIGHT)
        if is_separated:
            coefficient = fit_unpenalized(outcome, columns, self._initial_coefficients).coefficients[_PRODUCT]
        return statistic, coefficient

    def _estimate_variance_inflation(self, residual: np.ndarray, means: np.ndarray) -> float:
        """Estimate the factor by which overdispersion inflates the variance of the product's coefficient.

        Genes outside the pair multiply the Poisson rate, which gives a count the variance
        `mean + dispersion * mean^2`. `residual` and the fitted `means` are those of the full model.
        """
        squared_residuals = residual**2 * len(means) / self.residual_df
        dispersion = max(np.sum(squared_residuals / means - 1) / means.sum(), 0.0)
        partial_leverages = np.linalg.qr((self._columns * np.sqrt(means)).T).Q[:, _PRODUCT] ** 2
        return 1 + dispersion * max(partial_leverages @ means, means.mean())

    def _fit_model(self, columns: np.ndarray) -> Solution:
        """Fit `columns`, a prefix of the full model's columns, by maximum likelihood."""
        start = self._initial_coefficients[: len(columns)]
        return fit_lasso(
            self._design.outcome, columns, 0.0, start, tol=_NEWTON_TOLERANCE, max_steps=_MAX_NEWTON_STEPS
        )
