"""The overlapped group lasso as a working-set solver."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gxgbench.base.terms import Term
from gxgbench_methods.base.path_step import PathStep, PenalizedPathStep
from gxgbench_methods.base.working_set import WorkingSetSolver
from gxgbench_methods.glinternet.design import FactorDesign
from gxgbench_methods.glinternet.group_scan import GroupScan
from gxgbench_methods.glinternet.solver import Groups, fit_group_lasso

_MAX_NEW_GROUPS = 100
_MIN_LAMBDA_RATIO = 0.75  # A larger decrease of lambda is split into intermediate solves.
# The group of two identical factors equals the group of their main effect. This factor breaks that tie in
# favor of the main effect.
_PAIR_SCALE = 1 - 1e-11


class GroupColumns:
    """The centered columns of the groups of `terms`, which are the R package's columns times sqrt(n)."""

    def __init__(self, design: FactorDesign, terms: Sequence[Term]) -> None:
        self._design = design
        self.terms = terms
        pairs = design.convert_to_pairs(terms)
        group_sizes, left_indices, right_indices = design.list_group_columns(pairs)
        group_indices = np.arange(len(terms)).repeat(group_sizes)
        columns = design.evaluate_group_basis(left_indices) * design.evaluate_group_basis(right_indices)
        means, sds = design.compute_product_moments(columns)

        is_continuous = (design.level_counts[pairs] == 1) & (pairs < design.p)
        continuous_counts = is_continuous.sum(axis=1)[group_indices]
        is_pair = pairs[group_indices, 1] < design.p
        scales = np.where(continuous_counts == 2, 1 / sds, 1.0)
        scales *= np.where(is_pair, _PAIR_SCALE / np.sqrt(1 + continuous_counts), 1.0)

        # Constant columns are dropped, except the last of each group, because no group may be empty.
        column_mask = np.isfinite(sds)
        column_mask[np.cumsum(group_sizes) - 1] = True
        self.groups = Groups(np.bincount(group_indices[column_mask], minlength=len(terms)))
        self._basis_indices = (left_indices[column_mask], right_indices[column_mask])
        self._scales = scales[column_mask]
        self.columns = (columns[column_mask] - means[column_mask, None]) * self._scales[:, None]

    def split_active_groups(self, beta: np.ndarray) -> dict[Term, np.ndarray]:
        """Return the coefficients of each group that is nonzero in `beta`, by term."""
        starts, sizes = self.groups.starts, self.groups.sizes
        return {
            self.terms[index]: beta[starts[index] : starts[index] + sizes[index]]
            for index in np.flatnonzero(self.groups.compute_norms(beta)).tolist()
        }

    def convert_to_term_basis(self, beta: np.ndarray) -> tuple[list[Term], np.ndarray]:
        """Sum the group coefficients `beta` into the terms and standardized coefficients of a `PathStep`."""
        design = self._design
        active_terms = list(self.split_active_groups(beta))
        if not active_terms:
            return [], np.zeros(0)
        main_effects = [(gene,) for term in active_terms for gene in term]
        terms = list(dict.fromkeys([*main_effects, *active_terms]))
        change_of_basis = design.change_of_basis
        group_table = csr_array((beta * self._scales, self._basis_indices), change_of_basis.shape)
        term_table = change_of_basis.T @ group_table @ change_of_basis
        _, left_indices, right_indices = design.list_term_columns(terms)
        coefficients = (term_table + term_table.T)[left_indices, right_indices]
        return terms, coefficients * design.build_products(terms).std(axis=1)


class GroupLassoSolver(WorkingSetSolver):
    """The group lasso on all main effects and pairs of `design`. Grid values are on the R package's scale."""

    design: FactorDesign

    def __init__(self, design: FactorDesign, tol: float) -> None:
        super().__init__(design, design.null_fit, tol)
        self.lambda_scale = math.sqrt(design.n)
        self._scan = GroupScan(design)
        self._working_set = GroupColumns(design, [])
        self._active_groups: dict[Term, np.ndarray] = {}

    def solve_lambda(self, lam: float, previous_lambda: float) -> bool:
        while lam < (intermediate_lambda := _MIN_LAMBDA_RATIO * previous_lambda):
            super().solve_lambda(intermediate_lambda, previous_lambda)
            previous_lambda = intermediate_lambda
        return super().solve_lambda(lam, previous_lambda)

    def compute_min_candidate_score(self, lam: float, previous_lambda: float) -> float:
        """Return the threshold of the sequential strong rule for the step from `previous_lambda` to `lam`."""
        return 2 * lam - max(previous_lambda, lam)

    def solve_working_set(self, lam: float) -> Sequence[Term]:
        design = self.design
        base_count = len(design.base_columns)
        working_set = GroupColumns(design, list(dict.fromkeys([*self._active_groups, *self.candidates])))
        columns = np.vstack((design.base_columns, working_set.columns))
        start = np.concatenate((self.solution.coefficients[:base_count], *self._active_groups.values()))
        start = np.concatenate((start, np.zeros(len(columns) - len(start))))
        self.solution = fit_group_lasso(design.outcome, columns, working_set.groups, lam, start, self.tol)
        self._working_set = working_set
        self._active_groups = working_set.split_active_groups(self.solution.coefficients[base_count:])
        return working_set.terms

    def scan_candidates(self, lam: float) -> tuple[list[Term], np.ndarray]:
        max_count = len(self._active_groups) + _MAX_NEW_GROUPS
        return self._scan.find_top_groups(self.solution.residual, max_count, _MIN_LAMBDA_RATIO * lam)

    def compute_slopes(self, terms: Sequence[Term]) -> np.ndarray:
        group_columns = GroupColumns(self.design, terms)
        column_slopes = group_columns.columns @ self.solution.residual
        return group_columns.groups.compute_norms(column_slopes) / self.design.n

    def build_step(self, setting: float, converged: bool) -> PathStep:
        base_coefficients, beta = np.split(self.solution.coefficients, [len(self.design.base_columns)])
        terms, coefficients = self._working_set.convert_to_term_basis(beta)
        norm_sum = self._working_set.groups.compute_norms(beta).sum()
        penalty = self.design.n * setting * self.lambda_scale * norm_sum
        return PenalizedPathStep(setting, terms, coefficients, base_coefficients, converged, penalty=penalty)
