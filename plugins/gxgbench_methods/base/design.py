"""The standardized design: genes, unpenalized columns, and the columns of any term, built on demand."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.solvers.likelihoods import Ties, compute_saturated_loss, encode_outcome
from gxgbench_methods.solvers.proximal_newton import Solution, fit_null_model
from gxgbench_methods.utils.standardization import (
    DATA_RELATIVE_TOLERANCE,
    PRODUCT_RELATIVE_TOLERANCE,
    Standardizer,
    compute_moments,
)

_SATURATED_DEVIANCE_FRACTION = 1e-3


class Design:
    """One training set, `problem`, with the Cox tie method `ties`.

    Terms index the genes from 0 to p - 1, and `convert_to_input_term` converts them to column indices of X.
    The column of a term is the product of its standardized genes, standardized again. For terms that span
    several columns, such as factors, a subclass overrides `build_products`, `count_term_columns` and
    `compute_effect_scales`.

    Attributes
    ----------
    genes : ndarray of shape (p, n)
        The genes with SD 1 (divisor n) and, if `center` is set, mean 0.
    base_columns : ndarray of shape (q, n)
        The unpenalized columns: an intercept (except for Cox), then the standardized covariates.
    gene_sds : ndarray of shape (p,)
        The SD of each gene in X. It is infinite for a constant gene.
    """

    def __init__(self, problem: Problem, ties: Ties = "breslow", center: bool = True) -> None:
        self.problem = problem
        self.outcome = encode_outcome(problem.y, problem.family, ties)
        self.n = len(problem.X)
        self.p = len(problem.gene_indices)
        gene_columns = problem.X.T[problem.gene_indices]
        self._gene_standardizer = Standardizer(gene_columns, center)
        self._covariate_standardizer = Standardizer(problem.X.T[problem.covariate_indices])
        self._relative_tolerance = PRODUCT_RELATIVE_TOLERANCE if center else DATA_RELATIVE_TOLERANCE
        self.gene_sds = self._gene_standardizer.sds
        self.genes = self._gene_standardizer.transform_columns(gene_columns)
        self.base_columns = self.build_base_columns(problem.X)

    @cached_property
    def null_fit(self) -> Solution:
        """The fit on the unpenalized columns alone."""
        return fit_null_model(self.outcome, self.base_columns)

    @cached_property
    def saturated_loss(self) -> float:
        """The loss of the saturated model."""
        return compute_saturated_loss(self.outcome)

    def is_saturated(self, loss: float) -> bool:
        """Return whether a fit with this `loss` leaves so little deviance that it nearly interpolates."""
        return loss - self.saturated_loss < _SATURATED_DEVIANCE_FRACTION * (
            self.null_fit.loss - self.saturated_loss
        )

    def convert_to_input_term(self, term: Term) -> Term:
        """Convert the gene indices of `term` to column indices of X."""
        return tuple(int(self.problem.gene_indices[gene]) for gene in term)

    def build_base_columns(self, X: np.ndarray) -> np.ndarray:
        """Return the unpenalized columns for the samples `X`."""
        covariates = self._covariate_standardizer.transform_columns(X.T[self.problem.covariate_indices])
        if self.problem.family == "cox":
            return covariates
        return np.vstack((np.ones(len(X)), covariates))

    def build_products(self, terms: Sequence[Term], X: np.ndarray | None = None) -> np.ndarray:
        """Multiply the standardized genes of each of `terms`, for the samples `X` or the training samples."""
        products = np.ones((len(terms), self.n if X is None else len(X)))
        for factor_index in range(max(map(len, terms), default=0)):
            term_indices = [index for index, term in enumerate(terms) if len(term) > factor_index]
            gene_indices = np.array([terms[index][factor_index] for index in term_indices])
            products[term_indices] *= self._standardize_genes(gene_indices, X)
        return products

    def build_columns(self, terms: Sequence[Term], X: np.ndarray | None = None) -> np.ndarray:
        """Return the columns of `terms` for the samples `X` or the training samples.

        Each has mean 0 and SD 1 on the training samples. A constant column is all zeros.
        """
        training_products = self.build_products(terms)
        means, sds = self.compute_product_moments(training_products)
        products = training_products if X is None else self.build_products(terms, X)
        return (products - means[:, None]) / sds[:, None]

    def compute_product_moments(self, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and SDs of `products`. The SD is infinite if it is only rounding error."""
        return compute_moments(products, self._relative_tolerance)

    def count_term_columns(self, term: Term) -> int:
        """Return the number of columns, and therefore of degrees of freedom, of `term`."""
        return 1

    def compute_effect_scales(self, terms: Sequence[Term]) -> np.ndarray:
        """Return the divisors that convert the standardized effects of `terms` to the scale of the data."""
        gene_sds = self.gene_sds.tolist()
        gene_scales = [math.prod(gene_sds[gene] for gene in term) for term in terms]
        _, product_sds = self.compute_product_moments(self.build_products(terms))
        return product_sds * gene_scales

    def _standardize_genes(self, gene_indices: np.ndarray, X: np.ndarray | None) -> np.ndarray:
        """Return the standardized genes `gene_indices`, for the samples `X` or the training samples."""
        if X is None:
            return self.genes[gene_indices]
        return self._gene_standardizer.transform_columns(
            X.T[self.problem.gene_indices[gene_indices]], gene_indices
        )
