"""Reference methods that give the metrics a scale: the true model, the null model and two simple lassos."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Annotated

import numpy as np
from pydantic import Field

from gxgbench.base.terms import Term
from gxgbench.exceptions import InputError
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.lasso_path import LassoSolver
from gxgbench_methods.base.model_selection import CandidateSet
from gxgbench_methods.base.parameters import Lambdas, generate_constructor
from gxgbench_methods.base.path_estimator import LinearMethod, PathMethod
from gxgbench_methods.base.path_step import PathStep, fit_unpenalized_step, make_null_step
from gxgbench_methods.solvers.pair_scan import PairScan, convert_to_terms

_MAIN_EFFECT_STAGE = 1
_INTERACTION_STAGE = 2


@generate_constructor
class Oracle(LinearMethod):
    """Control: the true terms, fitted without a penalty.

    The model also includes the lower-order terms of each true term, so that its predictions do not depend
    on how the genes are coded. See :doc:`/docs/methods/controls`.

    Parameters
    ----------
    truth : sequence of sequence of int, default=()
        The true terms, as column indices. The harness sets this parameter.
    family, covariates, ties
        The parameters that all linear methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, ranking_ : list of tuple of int
        The true terms that include neither a constant column nor a covariate.
    effects_ : dict
        The effect of each selected term, on the scale of the data.
    """

    uses_truth = True
    _learns_linear_main_effects = False
    truth: Sequence[Annotated[Sequence[int], Field(min_length=1)]] = ()

    def _fit_problem(self, problem: Problem) -> None:
        true_terms = self._validate_truth()
        gene_by_column = {column: gene for gene, column in enumerate(problem.gene_indices.tolist())}
        estimable_terms = [
            tuple(gene_by_column[column] for column in term)
            for term in true_terms
            if gene_by_column.keys() >= set(term)
        ]
        model_terms = {
            subterm
            for term in estimable_terms
            for order in range(1, len(term) + 1)
            for subterm in combinations(term, order)
        }
        design = self._build_design(problem)
        self._store_model(design, fit_unpenalized_step(design, sorted(model_terms)))
        self.effects_ = {term: effect for term, effect in self.effects_.items() if term in true_terms}
        self.selected_ = list(self.effects_)
        self.ranking_ = list(self.effects_)

    def _validate_truth(self) -> set[Term]:
        """Return `truth` as sorted tuples, after checking that they index columns of X."""
        true_terms = {tuple(sorted(map(int, term))) for term in self.truth}
        invalid_terms = [term for term in true_terms if term[0] < 0 or term[-1] >= self.n_features_in_]
        if invalid_terms:
            raise InputError(
                f"Invalid term {min(invalid_terms)} in truth: expected column indices from 0 to "
                f"{self.n_features_in_ - 1}."
            )
        return true_terms


@generate_constructor
class Empty(LinearMethod):
    """Control: selects nothing, and predicts from the covariates alone.

    See :doc:`/docs/methods/controls`.

    Parameters
    ----------
    family, covariates, ties
        The parameters that all linear methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, ranking_ : list
        Empty lists.
    """

    control = "null_model"
    _learns_linear_main_effects = False

    def _fit_problem(self, problem: Problem) -> None:
        self.ranking_: list[Term] = []
        self.selected_ = []
        self.constant_ = None
        if len(problem.covariate_indices):
            design = self._build_design(replace(problem, gene_indices=problem.gene_indices[:0]))
            self._store_model(design, make_null_step(design))
        else:
            self.constant_ = 0.0 if problem.family == "cox" else float(problem.y.mean())

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        return super()._predict_samples(X) if self.constant_ is None else np.full(len(X), self.constant_)


@generate_constructor
class MainLasso(PathMethod):
    """Control: the lasso on main effects alone.

    See :doc:`/docs/methods/controls`.

    Parameters
    ----------
    lambdas : float or sequence of float, optional
        The penalties, on glmnet's scale. They replace the default grid of 100 values.
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, effects_, path_, ranking_, settings_, tuning_, converged_
        The attributes that all path methods share; see :doc:`/docs/tuning`.
    """

    lambdas: Lambdas = None

    def _iterate_path(self, design: Design, grid: Sequence[float] | None) -> Iterator[PathStep]:
        return LassoSolver(design).iterate_path(grid)


@generate_constructor
class TwoStage(PathMethod):
    """Control: the lasso on main effects, then on the products of the selected genes.

    See :doc:`/docs/methods/controls`.

    Parameters
    ----------
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share; see :doc:`/docs/tuning`.

    Attributes
    ----------
    selected_, effects_, path_, ranking_, settings_, tuning_, converged_
        The attributes that all path methods share; see :doc:`/docs/tuning`.
    """

    def _get_candidate_set(self) -> CandidateSet:
        return CandidateSet("strong")

    def _iterate_path(self, design: Design, grid: Sequence[tuple[int, float]] | None) -> Iterator[PathStep]:
        """Yield the steps of both stages on `design`. Each setting of `grid` is (stage, lambda)."""
        main_steps, selected_step = self._select_main_effects(design)
        if grid is None:
            min_lambda = selected_step.setting or np.inf
            main_steps = [step for step in main_steps if step.setting >= min_lambda]
            interaction_grid = None
        else:
            main_grid = [lam for stage, lam in grid if stage == _MAIN_EFFECT_STAGE]
            main_steps = list(LassoSolver(design).iterate_path(main_grid))
            interaction_grid = [lam for stage, lam in grid if stage == _INTERACTION_STAGE]
        for step in main_steps:
            yield replace(step, setting=(_MAIN_EFFECT_STAGE, step.setting))
        for step in _SecondStageSolver(design, selected_step.terms).iterate_path(interaction_grid):
            yield replace(step, setting=(_INTERACTION_STAGE, step.setting))

    def _select_main_effects(self, design: Design) -> tuple[list[PathStep], PathStep]:
        """Return the main-effect lasso path on `design`, and the step that minimizes the criterion."""
        criterion = self._build_criterion(design)
        steps = []
        for step in LassoSolver(design).iterate_path(None):
            criterion.evaluate_step(step)
            steps.append(step)
            if criterion.exceeds_max_model_size(step):
                break
        return steps, criterion.best_step


class _SecondStageSolver(LassoSolver):
    """The lasso on the pairs of the genes in `main_effects`, which are not penalized."""

    def __init__(self, design: Design, main_effects: Sequence[Term]) -> None:
        super().__init__(design, unpenalized_terms=main_effects)
        self._gene_indices = np.array(sorted(gene for (gene,) in main_effects), dtype=np.int64)
        self._scan = PairScan(design.genes[self._gene_indices])

    def find_top_terms(self, residual: np.ndarray, max_count: int) -> tuple[list[Term], np.ndarray]:
        pairs, scores = self._scan.find_top_pairs(residual, max_count)
        return convert_to_terms(self._gene_indices[pairs]), scores
