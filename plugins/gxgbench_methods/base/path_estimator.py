"""The base classes of the linear and path methods.

A new path method declares its parameters and yields its steps::

    @generate_constructor
    class CustomLasso(PathMethod):
        lambdas: Lambdas = None

        def _get_candidate_set(self):
            return CandidateSet("strong")

        def _iterate_path(self, design, grid):
            for lam in make_default_grid(design) if grid is None else grid:
                yield PathStep(lam, terms, coefficients, base_coefficients, converged)
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from gxgbench.base.fit_result import rank_by_path_entry
from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import BundledMethod, Columns, FamilyChoice, Problem
from gxgbench_methods.base.model_selection import (
    CandidateSet,
    InformationCriterion,
    apply_one_standard_error_rule,
    compute_held_out_loss,
    make_folds,
)
from gxgbench_methods.base.parameters import (
    NonNegativeFloat,
    NonNegativeInt,
    RandomSeed,
    generate_constructor,
)
from gxgbench_methods.base.path_step import PathStep, make_null_step
from gxgbench_methods.solvers.likelihoods import Ties, apply_inverse_link

MIN_PATH_TERMS = 100
"""A default path continues to at least this many terms, if the data allow it."""


@generate_constructor
class LinearMethod(BundledMethod):
    """A method whose result is one linear model in terms.

    Parameters
    ----------
    family : {"auto", "gaussian", "binomial", "poisson", "cox"}, default="auto"
        The outcome family. "auto" is Cox for a survival array, binomial for 0/1 and otherwise Gaussian.
    covariates : sequence of int or str, optional
        The columns that are in every model without a penalty, and in no term.
    ties : {"breslow", "efron"}, default="breslow"
        The treatment of tied event times.

    Attributes
    ----------
    selected_ : list of tuple of int
        The selected terms, in descending order of absolute standardized effect.
    effects_ : dict
        The effect of each selected term, on the scale of the data.
    """

    _learns_linear_main_effects = True

    family: FamilyChoice = "auto"
    covariates: Columns = None
    ties: Ties = "breslow"

    def _build_design(self, problem: Problem) -> Design:
        """Return the design of `problem`, which is the training set or one of its folds."""
        return Design(problem, self.ties)

    def _store_model(self, design: Design, step: PathStep) -> None:
        """Make `step`, fitted on `design`, the model behind `selected_`, `effects_` and `predict`."""
        self.design_ = design
        self.model_ = step
        standardized_effects = step.compute_effects(design)
        effects = standardized_effects / design.compute_effect_scales(step.terms)
        order = np.argsort(-np.abs(standardized_effects), kind="stable")
        self.effects_ = {
            design.convert_to_input_term(step.terms[index]): float(effects[index]) for index in order
        }
        self.selected_ = list(self.effects_)

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        return apply_inverse_link(self.family_, self.model_.compute_eta(self.design_, X))


@generate_constructor
class PathMethod(LinearMethod):
    """A method that fits a path of models, from sparse to dense, and selects one of them.

    Parameters
    ----------
    tuning : {"ebic", "bic", "cv"}, default="ebic"
        The model selection rule.
    gamma : float, default=1.0
        The weight that EBIC gives to the number of possible models.
    refit : bool, default=True
        Whether to evaluate, report and predict with the unpenalized refit of each model's terms.
    folds : int, default=5
        The number of folds for `tuning="cv"`.
    screened_out : int, default=0
        The number of genes that a screen on the same samples removed. EBIC counts them as candidates.
    random_state : int or None, default=0
        The seed of the folds and of any random starts.

    Attributes
    ----------
    path_ : list of dict
        The penalized standardized effect of each term, at each step.
    ranking_ : list of tuple of int
        The terms in the order of their first entry into `path_`.
    settings_ : list
        The grid value of each step, usually its lambda.
    tuning_ : str
        A description of the model selection rule.
    converged_ : bool
        Whether the selected model and every step of `path_` converged.
    """

    tuning: Literal["ebic", "bic", "cv"] = "ebic"
    gamma: NonNegativeFloat = 1.0
    refit: bool = True
    folds: Annotated[int, Field(ge=2)] = 5
    screened_out: NonNegativeInt = 0
    random_state: RandomSeed = 0

    def predict_path(self, X: Any) -> np.ndarray:
        """Predict with the penalized model of each step of `path_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The samples, with the columns of the training data.

        Returns
        -------
        ndarray of shape (n_steps, n_samples)
            The linear predictors.
        """
        X = self._validate_samples(X)
        return np.array([step.compute_eta(self.design_, X) for step in self.steps_])

    def _iterate_path(self, design: Design, grid: Sequence[Any] | None) -> Iterator[PathStep]:
        """Yield one step on `design` for each setting of `grid` or of the default grid, sparse to dense.

        The caller stops reading a default path once it is long enough, so compute the steps lazily. A default
        path may also end early by itself. Cross-validation calls this method on each fold with the settings
        of the full path, so it must not modify `self`. `design` has at least one gene, but in a fold a gene
        may be constant (all zeros).
        """
        raise NotImplementedError

    def _get_candidate_set(self) -> CandidateSet:
        """Return the set of interactions that the method can select, which EBIC counts."""
        return CandidateSet()

    def _build_grid(self) -> Sequence[Any] | None:
        """Return the user's settings, by default `lambdas` in descending order, or None if there are none."""
        lambdas = getattr(self, "lambdas", None)
        return None if lambdas is None else sorted(map(float, np.atleast_1d(lambdas)), reverse=True)

    def _scale_fold_grid(self, settings: Sequence[Any], sample_fraction: float) -> Sequence[Any]:
        """Adapt `settings` to a fold with `sample_fraction` of the samples. A summed loss must scale them."""
        return settings

    def _build_criterion(self, design: Design) -> InformationCriterion:
        """Return a new information criterion on `design`."""
        gamma = 0.0 if self.tuning == "bic" else self.gamma
        return InformationCriterion(design, self._get_candidate_set(), gamma, self.refit, self.screened_out)

    def _is_path_complete(self, step: PathStep, criterion: InformationCriterion) -> bool:
        """Return whether a default path may end at `step`, given the state of `criterion`."""
        if len(step.terms) < MIN_PATH_TERMS:
            return False
        if self.tuning == "cv":
            return self.refit and len(step.coefficients) > criterion.max_df
        return criterion.exceeds_max_model_size(step)

    def _select_path_steps(self, steps: list[PathStep], selected_step: PathStep) -> list[PathStep]:
        """Return the `steps` that form `path_`. A method whose grid has several dimensions overrides this."""
        return steps

    def _fit_problem(self, problem: Problem) -> None:
        design = self._build_design(problem)
        criterion = self._build_criterion(design)
        steps = self._compute_steps(design, criterion)
        if self.tuning == "cv":
            selected_step = self._select_by_cross_validation(design, steps, criterion.max_df)
        else:
            selected_step = criterion.best_step
        self._store_model(design, selected_step)
        self.steps_ = self._select_path_steps(steps, selected_step)
        self.settings_ = [step.setting for step in self.steps_]
        self.path_ = _convert_to_path(design, self.steps_)
        self.ranking_ = rank_by_path_entry(self.path_)
        self.converged_ = selected_step.converged and all(step.converged for step in self.steps_)
        self.tuning_ = self._describe_tuning()
        self.details_ = {"setting": selected_step.setting}

    def _compute_steps(self, design: Design, criterion: InformationCriterion) -> list[PathStep]:
        """Fit the path on `design`, and update `criterion` with each step unless `tuning` is "cv"."""
        grid = self._build_grid()
        if design.p:
            path = self._iterate_path(design, grid)
        else:
            path = (make_null_step(design, setting) for setting in grid or [None])
        steps = []
        for step in path:
            steps.append(step)
            if self.tuning != "cv":
                criterion.evaluate_step(step)
            if grid is None and self._is_path_complete(step, criterion):
                break
        return steps

    def _select_by_cross_validation(self, design: Design, steps: list[PathStep], max_df: int) -> PathStep:
        """Return the sparsest of `steps` within one standard error of the lowest held-out loss on `design`.

        With `refit`, steps with more than `max_df` parameters are excluded.
        """
        problem = design.problem
        folds = make_folds(design.outcome, self.folds, self.random_state)
        max_size = max_df if self.refit else np.inf
        steps = [step for step in steps if step.eligible and len(step.coefficients) <= max_size]
        if not steps or not design.p:
            return make_null_step(design)
        settings = [step.setting for step in steps]
        steps = [make_null_step(design), *steps]
        losses = np.full((len(folds), len(steps)), np.inf)
        for fold_index, (training_indices, _) in enumerate(folds):
            fold_problem = replace(problem, X=problem.X[training_indices], y=problem.y[training_indices])
            fold_design = self._build_design(fold_problem)
            fold_grid = self._scale_fold_grid(settings, len(training_indices) / design.n)
            fold_steps = [make_null_step(fold_design), *self._iterate_path(fold_design, fold_grid)]
            for step_index, step in enumerate(fold_steps):
                eta = self._apply_refit(fold_design, step).compute_eta(fold_design, problem.X)
                losses[fold_index, step_index] = compute_held_out_loss(
                    design.outcome, fold_design.outcome, training_indices, eta
                )
        selected_index = apply_one_standard_error_rule(losses, [len(step.coefficients) for step in steps])
        return self._apply_refit(design, steps[selected_index])

    def _apply_refit(self, design: Design, step: PathStep) -> PathStep:
        """Return the unpenalized refit of `step` on `design` if `refit` is set, and otherwise `step`."""
        return step.refit_unpenalized(design)[0] if self.refit else step

    def _describe_tuning(self) -> str:
        """Return the value of `tuning_`. Result directories store this text, so its spelling is fixed."""
        rule = {"ebic": f"EBIC({self.gamma:g})", "bic": "BIC", "cv": f"{self.folds}-fold CV"}[self.tuning]
        return f"{rule} on {'refits' if self.refit else 'penalised fits'}"


def _convert_to_path(design: Design, steps: list[PathStep]) -> list[dict[Term, float]]:
    """Return the standardized effects of each of `steps`, keyed by terms in the column indices of X."""
    input_terms = {
        term: design.convert_to_input_term(term) for term in set().union(*(step.terms for step in steps))
    }
    return [
        dict(
            zip(map(input_terms.__getitem__, step.terms), step.compute_effects(design).tolist(), strict=True)
        )
        for step in steps
    ]
