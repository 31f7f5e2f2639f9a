"""The base classes of the logic methods: shared parameters, the annealing schedule and fitted attributes."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from gxgbench.base.terms import Term, format_implicant, get_implicant_term
from gxgbench.exceptions import InputError
from gxgbench_methods.base.estimator import BundledMethod, Columns, FamilyChoice, Problem
from gxgbench_methods.base.parameters import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    RandomSeed,
    generate_constructor,
)
from gxgbench_methods.logic.binarization import MAX_BINS, Binarizer, Cube
from gxgbench_methods.logic.importance import Importance, ImportanceMeasure, get_likelihood_measure
from gxgbench_methods.logic.model_score import score_models
from gxgbench_methods.logic.scorer import Scorer
from gxgbench_methods.logic.selection import MAX_CANDIDATE_IMPLICANTS, select_cubes_stepwise
from gxgbench_methods.logic.training_data import BinnedData, preprocess_problem
from gxgbench_methods.logic.tree_search import anneal_model, find_local_optimum
from gxgbench_methods.logic.trees import ModelShape, TreeEvaluator, make_empty_model
from gxgbench_methods.solvers.likelihoods import BINOMIAL, apply_inverse_link

_MAX_TREES = 10
_MAX_LEAVES = 40
_MIN_CLASS_FRACTION = 0.35  # Below this, loss="auto" uses the deviance.

_MAX_PREDICTION_ELEMENTS = 2**22  # The number of models times the number of samples in one batch.
_MIN_PREDICTION_BATCH_SIZE = 64

_BASE_ITERATION_COUNT = 50_000
_MIN_ITERATIONS_PER_DUMMY = 50
_MAX_ITERATIONS_PER_DATA_ELEMENT = 10  # Per sample and dummy. This limit applies to very small data sets.

# A leaf competes with about e^8 alternatives. At a temperature of its gain divided by 8, even the best leaf
# is thus both inserted and removed.
_LOG_ALTERNATIVE_COUNT = 8
_MIN_START_TEMPERATURE_FOR_ERRORS = 3.0
_MIN_START_TEMPERATURE_FOR_DEVIANCE = 6.0
_DEFAULT_END_TEMPERATURE = 0.5


@generate_constructor
class LogicMethod(BundledMethod):
    """The base class of the methods whose predictors are Boolean trees.

    A subclass sets `models_` and `coefficients_`, whose predictions `predict` averages. It also calls
    `_store_implicants` or `_select_and_store_implicants`.
    """

    family: FamilyChoice = "auto"
    n_trees: Annotated[int, Field(ge=1, le=_MAX_TREES)] = 1
    max_leaves: Annotated[int, Field(ge=1, le=_MAX_LEAVES)] = 8
    loss: Literal["auto", "errors", "deviance"] = "auto"
    n_cuts: Annotated[int, Field(ge=1, lt=MAX_BINS)] = 3
    snps: Columns = None
    factors: Columns = None
    covariates: Columns = None
    screened_out: NonNegativeInt = 0
    random_state: RandomSeed = 0

    def implicants(self) -> pd.DataFrame:
        """Return the implicants in rank order, written with the column names.

        Returns
        -------
        pandas.DataFrame
            One row per implicant, with the columns `implicant`, `importance`, `proportion` and `selected`.
        """
        column_names = self._get_column_names()
        rows = [
            (
                format_implicant(implicant, column_names),
                importance,
                self.proportions_[implicant],
                implicant in self.selected_implicants_,
            )
            for implicant, importance in self.implicants_.items()
        ]
        return pd.DataFrame(rows, columns=["implicant", "importance", "proportion", "selected"])

    @property
    def _model_shape(self) -> ModelShape:
        return ModelShape(self.n_trees, self.max_leaves)

    @property
    def _binarizer(self) -> Binarizer:
        return self.preprocessor_.binarizer

    def _preprocess_problem(self, problem: Problem) -> tuple[BinnedData, np.ndarray]:
        """Set `preprocessor_` and `measure_`. Return `problem` in binned form, and its sample order."""
        snps = self._resolve_column_indices(self.snps)
        factors = self._resolve_column_indices(self.factors)
        binarizer = Binarizer(problem.X, problem.gene_indices, snps, factors, self.n_cuts)
        self.preprocessor_, data, sample_order = preprocess_problem(problem, binarizer)
        self.measure_ = self._resolve_measure(data)
        return data, sample_order

    def _resolve_measure(self, data: BinnedData) -> ImportanceMeasure:
        """Return the importance measure that `loss` implies for `data`."""
        if data.family != BINOMIAL and self.loss == "errors":
            raise InputError(
                f"Invalid loss='errors' for a {self.family_} outcome: counting errors requires a binomial "
                "outcome. Use loss='deviance' or loss='auto'."
            )
        if data.family != BINOMIAL or self.loss == "deviance":
            return get_likelihood_measure(data)
        # If one class is rare, no tree has fewer errors than the majority class, so the count is constant.
        if self.loss == "auto" and not _MIN_CLASS_FRACTION <= data.y.mean() <= 1 - _MIN_CLASS_FRACTION:
            return "deviance"
        return "single" if self.n_trees == 1 and not data.covariates.shape[1] else "multiple"

    def _get_tree_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the entries of the last axis of `coefficients` that belong to the trees."""
        return coefficients[..., -self.n_trees :]

    def _store_implicants(
        self, importances: Mapping[Cube, Importance], selected_cubes: Iterable[Cube]
    ) -> None:
        """Set the ranking from the order of `importances`, and the selection from `selected_cubes`."""
        implicants = {
            self._binarizer.decode_cube(cube): importance for cube, importance in importances.items()
        }
        self.implicants_ = {implicant: importance.value for implicant, importance in implicants.items()}
        self.proportions_ = {implicant: importance.proportion for implicant, importance in implicants.items()}
        self.selected_implicants_ = [self._binarizer.decode_cube(cube) for cube in selected_cubes]
        self.selected_ = list(dict.fromkeys(map(get_implicant_term, self.selected_implicants_)))
        self.importances_: dict[Term, float] = {}
        for implicant, value in self.implicants_.items():
            self.importances_.setdefault(get_implicant_term(implicant), value)
        self.ranking_ = list(self.importances_)

    def _select_and_store_implicants(self, data: BinnedData, importances: Mapping[Cube, Importance]) -> None:
        """Select among the top `importances` by stepwise regression on `data`, and store the result."""
        positive_cubes = (cube for cube, importance in importances.items() if importance.value > 0)
        candidates = list(islice(positive_cubes, MAX_CANDIDATE_IMPLICANTS))
        selected_cubes = select_cubes_stepwise(data, self._binarizer, candidates, self.screened_out)
        self._store_implicants(importances, selected_cubes)
        self.tuning_ = "stepwise EBIC among the most important implicants"
        top_proportions = list(islice(self.proportions_.values(), MAX_CANDIDATE_IMPLICANTS))
        self.details_: dict[str, object] = {"measure": self.measure_, "proportions": top_proportions}

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        """Return the mean prediction of `models_` on `X`."""
        self.models_: np.ndarray
        self.coefficients_: np.ndarray
        batch_size = max(_MIN_PREDICTION_BATCH_SIZE, _MAX_PREDICTION_ELEMENTS // len(self.models_))
        predictions = []
        for start in range(0, len(X), batch_size):
            batch = X[start : start + batch_size]
            eta = self.preprocessor_.compute_linear_predictors(batch, self.models_, self.coefficients_)
            predictions.append(apply_inverse_link(self.family_, eta).mean(axis=0))
        return np.concatenate(predictions)


@generate_constructor
class LogicSearchMethod(LogicMethod):
    """The base class of the logic methods that minimize the score, by annealing or greedy descent."""

    search: Literal["anneal", "greedy"] = "anneal"
    n_iter: PositiveInt | None = None
    start_temperature: PositiveFloat | None = None
    end_temperature: PositiveFloat | None = None

    def _configure_annealing(self, data: BinnedData) -> None:
        """Set `n_iter_` and `temperatures_`, deriving the unspecified values from `data`."""
        self.n_iter_ = self.n_iter or self._compute_default_iteration_count(data)
        start_temperature = self.start_temperature or self._compute_default_start_temperature(data)
        end_temperature = self.end_temperature or min(_DEFAULT_END_TEMPERATURE, start_temperature)
        if start_temperature < end_temperature:
            raise InputError(
                f"Invalid end_temperature={end_temperature:g}: it exceeds the start temperature of "
                f"{start_temperature:g}. Decrease end_temperature or increase start_temperature."
            )
        self.temperatures_ = (float(start_temperature), float(end_temperature))

    def _compute_default_iteration_count(self, data: BinnedData) -> int:
        """Return the default number of annealing iterations for the size of `data`."""
        dummy_count = len(self._binarizer.dummies)
        iteration_count = max(_BASE_ITERATION_COUNT, _MIN_ITERATIONS_PER_DUMMY * dummy_count)
        return max(1, min(_MAX_ITERATIONS_PER_DATA_ELEMENT * len(data.y) * dummy_count, iteration_count))

    def _compute_default_start_temperature(self, data: BinnedData) -> float:
        """Return a start temperature in units of the score, from the best single leaf's gain on `data`."""
        counts_errors = self.measure_ == "single"
        evaluator = data.make_evaluator(self._binarizer, ModelShape(n_trees=1, max_leaves=1))
        # The bitset that follows those of the literals is empty, so the last score is the empty model's.
        tree_indices = np.arange(evaluator.literal_count + 1)[:, None]
        scores = score_models(data.make_scorer(1, counts_errors), evaluator.bitsets, tree_indices)
        null_score = scores[-1]
        min_temperature = _MIN_START_TEMPERATURE_FOR_DEVIANCE
        if counts_errors:
            null_score = min(null_score, len(data.y) - null_score)
            min_temperature = _MIN_START_TEMPERATURE_FOR_ERRORS
        return max((null_score - scores.min()) / _LOG_ALTERNATIVE_COUNT, min_temperature)

    def _search_model(
        self, data: BinnedData, evaluator: TreeEvaluator, max_leaves: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the search's best model of up to `max_leaves` leaves on `data`, seeded by `rng`.

        `evaluator` must belong to the samples of `data`.
        """
        scorer = self._make_search_scorer(data)
        shape = ModelShape(self.n_trees, max_leaves)
        if self.search == "greedy":
            return find_local_optimum(scorer, evaluator, make_empty_model(shape))
        return anneal_model(scorer, evaluator, shape, self.temperatures_, self.n_iter_, rng)

    def _make_search_scorer(self, data: BinnedData) -> Scorer:
        """Return the scorer on `data` that the search minimizes."""
        return data.make_scorer(self.n_trees, counts_errors=self.measure_ == "single")
