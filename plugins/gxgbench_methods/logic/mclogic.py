"""Monte Carlo logic regression (Kooperberg and Ruczinski 2005), with Schwender and Ickstadt's importances."""

import math
from collections import Counter
from itertools import chain, combinations
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from gxgbench.base.terms import Term, format_term
from gxgbench.exceptions import InputError
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.parameters import (
    NonNegativeFloat,
    PositiveInt,
    RightOpenUnitInterval,
    generate_constructor,
)
from gxgbench_methods.logic.base import LogicMethod
from gxgbench_methods.logic.binarization import Cube
from gxgbench_methods.logic.importance import HoldoutSplit, Importance, ImportanceAccumulator
from gxgbench_methods.logic.primes import Primes, find_oriented_primes
from gxgbench_methods.logic.training_data import BinnedData
from gxgbench_methods.logic.tree_search import sample_models
from gxgbench_methods.logic.trees import FIRST_NODE, NODE_COUNT, count_model_leaves

_MAX_RECORDED_ITERATIONS = 1_000_000
_ITERATIONS_PER_RECORDED_ITERATION = 5  # By default, the last fifth of the chain is recorded.
_MAX_PREDICTION_MODELS = 500


@generate_constructor
class MCLogic(LogicMethod):
    """Monte Carlo logic regression: a reversible-jump chain over logic trees, with held-out importances.

    Parameters
    ----------
    n_iter : int, default=500000
        The total number of iterations.
    n_kept : int, optional
        The number of final iterations whose models are recorded, at most 1,000,000. The default is a fifth
        of `n_iter`.
    size_penalty : float, default=log(2)
        The decrease in the log prior of the model size for each leaf.
    holdout : float, default=0.368
        The fraction of the samples that are held out to compute importances. With 0, the chain uses all
        samples, and implicants are ranked by the fraction of the recorded models that contain them.
    n_trees : int, default=1
        The maximum number of trees in a model, at most 10.
    max_leaves : int, default=8
        The maximum number of leaves in all trees of a model together, at most 40.
    loss : {"auto", "errors", "deviance"}, default="auto"
        The loss of the importances for a binomial outcome. "auto" means "errors" if each class has at least
        35% of the samples, and "deviance" otherwise.
    n_cuts : int, default=3
        The number of quantiles at which a continuous gene is split.
    snps, factors, covariates : sequence of int or of str, optional
        The columns that are genotype dosages, unordered factors, and covariates of every model.
    screened_out : int, default=0
        The number of genes that a screen on the same samples removed. They count in the EBIC penalty.
    family : {"auto", "gaussian", "binomial", "poisson", "cox"}, default="auto"
        The outcome family. "auto" infers it from `y`.
    random_state : int or None, default=0
        The seed of the random number generator.

    Attributes
    ----------
    selected_ : list of tuple of int
        The terms of `selected_implicants_`.
    ranking_ : list of tuple of int
        The terms of `implicants_`, in rank order.
    importances_ : dict
        The importance of each term, which is that of its first implicant.
    implicants_ : dict
        The importance of each prime implicant, in rank order.
    proportions_ : dict
        For each implicant, the fraction of the recorded models that contain it.
    selected_implicants_ : list
        The top-ranked implicants that stepwise regression with EBIC selects.
    size_frequencies_ : numpy.ndarray of shape (max_leaves + 1,)
        The fraction of the recorded models with each number of leaves.
    visits_ : collections.Counter
        The number of recorded iterations, keyed by the column indices in each tree of the model.
    measure_ : {"single", "multiple", "deviance", "log_mse"}
        The importance measure.
    """

    n_iter: PositiveInt = 500_000
    n_kept: Annotated[int, Field(ge=1, le=_MAX_RECORDED_ITERATIONS)] | None = None
    size_penalty: NonNegativeFloat = math.log(2)
    holdout: RightOpenUnitInterval = 0.368

    def frequencies(self, order: int = 1) -> pd.Series:
        """Return the fraction of the recorded models in which each set of genes occurs in one tree.

        Parameters
        ----------
        order : int, default=1
            The number of genes in a set.

        Returns
        -------
        pandas.Series
            The nonzero fractions in descending order, indexed by term name.
        """
        term_counts: Counter[Term] = Counter()
        for tree_columns, visit_count in self.visits_.items():
            for term in set(chain(*(combinations(columns, order) for columns in tree_columns))):
                term_counts[term] += visit_count
        column_names = self._get_column_names()
        total_count = self.visits_.total()
        frequencies = {
            format_term(term, column_names): count / total_count for term, count in term_counts.most_common()
        }
        return pd.Series(frequencies, name="frequency", dtype=float)

    def _fit_problem(self, problem: Problem) -> None:
        """Run the chain on a training split of `problem`, and rank implicants on the remaining samples."""
        recorded_count = self._resolve_recorded_count()
        data, _ = self._preprocess_problem(problem)
        rng = np.random.default_rng(self.random_state)
        test_indices, train_indices = np.split(
            rng.permutation(len(data.y)), [int(self.holdout * len(data.y))]
        )
        split = HoldoutSplit(data, np.sort(train_indices), np.sort(test_indices), self.n_trees, self.measure_)
        evaluator = split.train.make_evaluator(self._binarizer, self._model_shape)
        scorer = split.train.make_scorer(self.n_trees)
        models, visit_counts = sample_models(
            scorer, evaluator, self._model_shape, self.size_penalty, self.n_iter, recorded_count, rng
        )
        coefficients = split.train.fit_coefficients(evaluator, models)

        importances = self._compute_importances(data, split, models, coefficients, visit_counts)
        self._select_and_store_implicants(data, importances)
        self._store_frequencies(models, visit_counts)
        self.details_["moves_accepted"] = (len(models) - 1) / recorded_count

        iterations = np.linspace(
            0, recorded_count, min(recorded_count, _MAX_PREDICTION_MODELS), endpoint=False
        )
        model_indices = np.searchsorted(np.cumsum(visit_counts), iterations, side="right")
        self.models_ = models[model_indices]
        self.coefficients_ = coefficients[model_indices]

    def _resolve_recorded_count(self) -> int:
        """Return `n_kept` or its default, after validating it against `n_iter`."""
        if self.n_kept is None:
            return min(math.ceil(self.n_iter / _ITERATIONS_PER_RECORDED_ITERATION), _MAX_RECORDED_ITERATIONS)
        if self.n_kept > self.n_iter:
            raise InputError(
                f"Invalid n_kept={self.n_kept}: it exceeds n_iter={self.n_iter}. "
                "Decrease n_kept or increase n_iter."
            )
        return self.n_kept

    def _compute_importances(
        self,
        data: BinnedData,
        split: HoldoutSplit,
        models: np.ndarray,
        coefficients: np.ndarray,
        visit_counts: np.ndarray,
    ) -> dict[Cube, Importance]:
        """Return the importances on `split` of `data`, with `models` weighted by `visit_counts`.

        `coefficients` orients the trees.
        """
        model_primes = find_oriented_primes(
            self._binarizer, models, self._get_tree_coefficients(coefficients)
        )
        model_weights: Counter[tuple[Primes, ...]] = Counter()
        for primes, visit_count in zip(model_primes, visit_counts.tolist(), strict=True):
            model_weights[primes] += visit_count
        accumulator = ImportanceAccumulator(data)
        accumulator.add_models(
            split, list(model_weights), np.array(list(model_weights.values()), dtype=float)
        )
        importances = accumulator.compute_importances()
        if len(split.test_indices):
            return importances
        # Without test samples every gain is 0, so the importances are already sorted by proportion.
        return {
            cube: Importance(value=importance.proportion, proportion=importance.proportion)
            for cube, importance in importances.items()
        }

    def _store_frequencies(self, models: np.ndarray, visit_counts: np.ndarray) -> None:
        """Set `size_frequencies_` and `visits_` from `models` and their `visit_counts`."""
        size_counts = np.bincount(count_model_leaves(models), visit_counts, self.max_leaves + 1)
        self.size_frequencies_ = size_counts / visit_counts.sum()
        dummy_columns = [self._binarizer.genes[dummy.gene].column for dummy in self._binarizer.dummies]
        self.visits_: Counter[tuple[Term, ...]] = Counter()
        for model, visit_count in zip(models, visit_counts.tolist(), strict=True):
            tree_columns = (
                {
                    dummy_columns[node // 2]
                    for node in tree[FIRST_NODE : FIRST_NODE + tree[NODE_COUNT]]
                    if node >= 0
                }
                for tree in model.tolist()
            )
            self.visits_[tuple(tuple(sorted(columns)) for columns in tree_columns)] += visit_count
