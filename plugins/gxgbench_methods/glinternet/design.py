"""The design for a mix of continuous genes and factors.

Each gene has consecutive basis functions: one for each level of a factor, or two for a continuous gene. An
additional gene with index p is the constant and has one basis function, so that a main effect is a pair
with it. Every column is the product of two basis functions, in one of two bases:

    basis    continuous    factor
    group    1, x          the indicators I_0, I_1, ...
    term     1, x          1, I_1 - I_0, I_2 - I_0, ...    (effects that sum to zero over the levels)
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.glinternet.solver import Groups
from gxgbench_methods.solvers.likelihoods import Ties

_CONTINUOUS_BASIS_SIZE = 2
_CONTRAST_SCALE = 0.5  # Converts the effect of a -1/+1 contrast to the effect of a 0/1 indicator.


class FactorDesign(Design):
    """A design in which the columns of X with the indices `factor_columns` are factors.

    Attributes
    ----------
    level_values : dict
        The sorted distinct values of each factor, by gene index.
    level_counts : ndarray of shape (p + 1,)
        The number of levels of each gene. It is 1 for a continuous gene and for the constant.
    """

    def __init__(self, problem: Problem, ties: Ties, factor_columns: np.ndarray) -> None:
        super().__init__(problem, ties)
        self.level_values = {
            gene: np.unique(problem.X[:, problem.gene_indices[gene]])
            for gene in np.flatnonzero(np.isin(problem.gene_indices, factor_columns)).tolist()
        }
        self.level_counts = np.ones(self.p + 1, dtype=np.int64)
        self.level_counts[list(self.level_values)] = [len(values) for values in self.level_values.values()]
        self._basis_sizes = np.append(np.maximum(self.level_counts[:-1], _CONTINUOUS_BASIS_SIZE), 1)
        self._basis_starts = np.cumsum(self._basis_sizes) - self._basis_sizes
        self._gene_by_basis = np.arange(self.p + 1).repeat(self._basis_sizes)
        self._level_by_basis = np.zeros(len(self._gene_by_basis))
        for gene, values in self.level_values.items():
            start = self._basis_starts[gene]
            self._level_by_basis[start : start + len(values)] = values
        self._gene_dfs = (self._basis_sizes - 1).tolist()

    def count_term_columns(self, term: Term) -> int:
        return self._gene_dfs[term[0]] * (self._gene_dfs[term[1]] if len(term) > 1 else 1)

    def build_products(self, terms: Sequence[Term], X: np.ndarray | None = None) -> np.ndarray:
        _, left_indices, right_indices = self.list_term_columns(terms)
        return self._evaluate_term_basis(left_indices, X) * self._evaluate_term_basis(right_indices, X)

    def compute_effect_scales(self, terms: Sequence[Term]) -> np.ndarray:
        """Return the divisors that convert the standardized effects of `terms` to the scale of the data.

        A two-level factor is scaled as a 0/1 indicator. A term with several columns has the divisor 1.
        """
        column_counts, left_indices, right_indices = self.list_term_columns(terms)
        gene_scales = np.where(self.level_counts > 1, _CONTRAST_SCALE, np.append(self.gene_sds, 1.0))
        basis_scales = gene_scales[self._gene_by_basis]
        _, product_sds = self.compute_product_moments(self.build_products(terms))
        column_scales = product_sds * basis_scales[left_indices] * basis_scales[right_indices]
        return np.where(column_counts > 1, 1.0, column_scales[Groups(column_counts).starts])

    def compute_level_effects(self, step: PathStep) -> dict[Term, np.ndarray]:
        """Return the data-scale effects of each term of `step` that has a factor, one axis per factor."""
        _, product_sds = self.compute_product_moments(self.build_products(step.terms))
        term_ends = np.cumsum([self.count_term_columns(term) for term in step.terms])
        term_coefficients = np.split(step.coefficients / product_sds, term_ends)[:-1]
        level_effects = {}
        for term, coefficients in zip(step.terms, term_coefficients, strict=True):
            factor_genes = [gene for gene in term if self.level_counts[gene] > 1]
            if not factor_genes:
                continue
            table = coefficients.reshape(self.level_counts[factor_genes] - 1)
            for axis in range(table.ndim):
                table = np.concatenate((-table.sum(axis, keepdims=True), table), axis)
            scale = np.prod([self.gene_sds[gene] for gene in term if gene not in factor_genes])
            level_effects[self.convert_to_input_term(term)] = table / scale
        return level_effects

    def build_indicators(self, gene_indices: np.ndarray, level_index: int) -> np.ndarray:
        """Return the training indicators of the level `level_index` of the factors `gene_indices`."""
        return self.evaluate_group_basis(self._basis_starts[gene_indices] + level_index)

    def convert_to_pairs(self, terms: Sequence[Term]) -> np.ndarray:
        """Return `terms` as rows of two gene indices, where a main effect is paired with the constant."""
        return np.array([(*term, self.p)[:2] for term in terms], dtype=np.int64).reshape(-1, 2)

    def list_group_columns(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the column count of the group of each of `pairs`, and both basis indices of each column."""
        return _list_index_products(self._basis_starts[pairs], self._basis_sizes[pairs])

    def list_term_columns(self, terms: Sequence[Term]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the column count of each of `terms`, and both basis indices of each column.

        A term omits the first basis function of each of its genes, which is the constant.
        """
        pairs = self.convert_to_pairs(terms)
        offsets = np.where(pairs < self.p, 1, 0)
        return _list_index_products(self._basis_starts[pairs] + offsets, self._basis_sizes[pairs] - offsets)

    def evaluate_group_basis(self, basis_indices: np.ndarray, X: np.ndarray | None = None) -> np.ndarray:
        """Evaluate the group basis functions `basis_indices` on the samples `X` or the training samples."""
        samples = self.problem.X if X is None else X
        gene_indices = self._gene_by_basis[basis_indices]
        is_indicator = self.level_counts[gene_indices] > 1
        is_linear = ~is_indicator & (basis_indices > self._basis_starts[gene_indices])
        values = np.ones((len(basis_indices), len(samples)))
        values[is_linear] = self._standardize_genes(gene_indices[is_linear], X)
        factor_values = samples.T[self.problem.gene_indices[gene_indices[is_indicator]]]
        values[is_indicator] = factor_values == self._level_by_basis[basis_indices[is_indicator], None]
        return values

    def _evaluate_term_basis(self, basis_indices: np.ndarray, X: np.ndarray | None) -> np.ndarray:
        """Evaluate the term basis functions `basis_indices` on the samples `X` or the training samples."""
        values = self.evaluate_group_basis(basis_indices, X)
        gene_indices = self._gene_by_basis[basis_indices]
        is_contrast = self.level_counts[gene_indices] > 1
        values[is_contrast] -= self.evaluate_group_basis(self._basis_starts[gene_indices[is_contrast]], X)
        return values

    @cached_property
    def change_of_basis(self) -> csr_array:
        """The matrix whose row b expresses group basis function b in the term basis.

        The constant function of every gene maps to the basis index of the constant gene.
        """
        diagonal_pairs = np.arange(self.p + 1).repeat(2).reshape(-1, 2)
        _, group_indices, term_indices = self.list_group_columns(diagonal_pairs)
        level_counts = self.level_counts[self._gene_by_basis[group_indices]]
        is_constant = term_indices == self._basis_starts[self._gene_by_basis[term_indices]]
        identity_entries = np.where(group_indices == term_indices, 1.0, 0.0)
        factor_entries = np.where(is_constant, 1 / level_counts, identity_entries - 1 / level_counts)
        entries = np.where(level_counts > 1, factor_entries, identity_entries)
        column_indices = np.where(is_constant, self._basis_starts[-1], term_indices)
        return csr_array((entries, (group_indices, column_indices)))


def _list_index_products(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Enumerate the Cartesian product of the two index ranges in each row of `starts` and `sizes`.

    Return the size of each product, and the left and right index of every element.
    """
    products = Groups(sizes[:, 0] * sizes[:, 1])
    element_indices = np.arange(products.sizes.sum()) - products.repeat_per_column(products.starts)
    left_offsets, right_offsets = np.divmod(element_indices, products.repeat_per_column(sizes[:, 1]))
    left_indices = products.repeat_per_column(starts[:, 0]) + left_offsets
    right_indices = products.repeat_per_column(starts[:, 1]) + right_offsets
    return products.sizes, left_indices, right_indices
