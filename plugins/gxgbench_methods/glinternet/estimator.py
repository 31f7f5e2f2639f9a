"""The glinternet estimator."""

from collections.abc import Iterator, Sequence
from typing import Literal, cast

import numpy as np

from gxgbench.exceptions import InputError
from gxgbench_methods.base.convex_estimator import ConvexMethod
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import Columns, Problem
from gxgbench_methods.base.model_selection import CandidateSet
from gxgbench_methods.base.parameters import PositiveInt, generate_constructor
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.glinternet.design import FactorDesign
from gxgbench_methods.glinternet.group_path import GroupLassoSolver
from gxgbench_methods.solvers.pair_scan import check_gene_count

MAX_LEVELS = 100
_MAX_COVARIATE_LEVELS = 2
_GENOTYPE_CODES = (0, 1, 2)


@generate_constructor
class Glinternet(ConvexMethod):
    """Overlapped group lasso: a pair enters with both its main effects; genes may be continuous or factors.

    See :doc:`/docs/methods/glinternet`.

    Parameters
    ----------
    levels : sequence of int, optional
        The number of levels of each column, which is 1 for a continuous column. It overrides `factors`,
        `snps` and `snp_coding`.
    factors : sequence of int or str, optional
        The columns that are factors.
    snps : sequence of int or str, optional
        The columns that are SNPs. By default, they are the columns that hold only 0, 1 and 2.
    snp_coding : {"dosage", "factor"}, default="dosage"
        Whether a SNP is continuous or a factor.
    lambdas : float or sequence of float, optional
        The penalties, on the scale of the R package glinternet. They replace the default grid.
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
    levels_ : dict
        The sorted values of each factor, by column index.
    level_effects_ : dict
        For each selected term with a factor, an array with one axis per factor that sums to zero on each.
    selected_, effects_, path_, ranking_, settings_, tuning_, converged_
        The attributes that all path methods share; see :doc:`/docs/tuning`.
    """

    levels: Sequence[PositiveInt] | None = None
    factors: Columns = None
    snps: Columns = None
    snp_coding: Literal["dosage", "factor"] = "dosage"

    def _get_candidate_set(self) -> CandidateSet:
        return CandidateSet("strong")

    def _fit_problem(self, problem: Problem) -> None:
        super()._fit_problem(problem)
        design = cast(FactorDesign, self.design_)
        self.levels_ = {
            int(problem.gene_indices[gene]): values for gene, values in design.level_values.items()
        }
        self.level_effects_ = design.compute_level_effects(self.model_)

    def _iterate_path(self, design: Design, grid: Sequence[float] | None) -> Iterator[PathStep]:
        solver = GroupLassoSolver(cast(FactorDesign, design), self.tol)
        return solver.iterate_path(grid, self.n_lambdas, self.lambda_ratio)

    def _build_design(self, problem: Problem) -> Design:
        check_gene_count(len(problem.gene_indices))
        design = FactorDesign(problem, self.ties, self._find_factor_columns(problem))
        for gene, values in design.level_values.items():
            self._check_level_count(problem.gene_indices[gene], len(values))
        return design

    def _find_factor_columns(self, problem: Problem) -> np.ndarray:
        """Return the indices of the columns of `problem` that are factors."""
        if self.levels is not None:
            level_counts = np.asarray(self.levels)
            self._check_levels(level_counts, problem.covariate_indices)
            return np.flatnonzero(level_counts > 1)
        factor_columns = self._resolve_column_indices(self.factors)
        if self.snp_coding == "dosage":
            return factor_columns
        if self.snps is None:
            snp_columns = np.flatnonzero(np.isin(problem.X, _GENOTYPE_CODES).all(axis=0))
        else:
            snp_columns = self._resolve_column_indices(self.snps)
        return np.union1d(factor_columns, snp_columns)

    def _check_levels(self, level_counts: np.ndarray, covariate_indices: np.ndarray) -> None:
        """Raise InputError unless `level_counts` covers X and no covariate needs several indicators."""
        if len(level_counts) != self.n_features_in_:
            raise InputError(
                f"levels has {len(level_counts)} entries for {self.n_features_in_} columns of X. "
                "Pass one entry for each column."
            )
        invalid_columns = covariate_indices[level_counts[covariate_indices] > _MAX_COVARIATE_LEVELS]
        if len(invalid_columns):
            column = invalid_columns[0]
            raise InputError(
                f"Invalid levels[{column}]={level_counts[column]}: "
                f"covariate {self._get_column_names()[column]} "
                "enters the model linearly. Encode it as indicator columns."
            )

    def _check_level_count(self, column: int, level_count: int) -> None:
        """Raise InputError if `level_count` distinct values are too many for the factor `column`."""
        max_count = MAX_LEVELS if self.levels is None else min(np.asarray(self.levels)[column], MAX_LEVELS)
        if level_count > max_count:
            raise InputError(
                f"Factor {self._get_column_names()[column]} has {level_count} distinct values, but at most "
                f"{max_count} levels are allowed. Merge levels, or treat the column as continuous."
            )
