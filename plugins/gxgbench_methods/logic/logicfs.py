"""logicFS and logic bagging (Schwender and Ickstadt 2008)."""

import math
from collections import Counter
from typing import Literal, NamedTuple

import joblib

# `compute_harrell_c` imports lifelines on its first call, which would count toward the time of a Cox fit.
import lifelines.utils  # noqa: F401
import numpy as np
import pandas as pd

from gxgbench.exceptions import Undefined
from gxgbench.stats.survival import compute_harrell_c
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.parameters import PositiveInt, generate_constructor
from gxgbench_methods.logic.base import LogicSearchMethod
from gxgbench_methods.logic.importance import HoldoutSplit, ImportanceAccumulator, compute_gene_gains
from gxgbench_methods.logic.primes import find_oriented_primes
from gxgbench_methods.logic.training_data import BinnedData
from gxgbench_methods.solvers.likelihoods import apply_inverse_link

_SUBSAMPLE_FRACTION = 0.632
_ALL_CORES = -1


class _ResampleFit(NamedTuple):
    model: np.ndarray
    coefficients: np.ndarray
    out_of_bag_indices: np.ndarray
    accumulator: ImportanceAccumulator
    gene_gains: dict[int, float]


@generate_constructor
class LogicFS(LogicSearchMethod):
    """logicFS: logic regression on bootstrap samples, ranking prime implicants by out-of-bag importance.

    Parameters
    ----------
    n_bootstrap : int, default=100
        The number of resamples. One model is fitted to each.
    sampling : {"bootstrap", "subsample"}, default="bootstrap"
        "bootstrap" draws n samples with replacement, and "subsample" draws 63.2% without replacement.
    n_jobs : int, optional
        The number of threads. None and -1 use all cores available to joblib. It does not affect the result.
    n_trees : int, default=1
        The maximum number of trees in a model, at most 10.
    max_leaves : int, default=8
        The maximum number of leaves in all trees of a model together, at most 40.
    search : {"anneal", "greedy"}, default="anneal"
        Simulated annealing followed by greedy descent, or greedy descent alone.
    n_iter : int, optional
        The number of annealing iterations in each search. By default it depends on the size of the data.
    start_temperature, end_temperature : float, optional
        The annealing temperatures in units of the score. By default they are derived from the data.
    loss : {"auto", "errors", "deviance"}, default="auto"
        The loss to minimize for a binomial outcome. "auto" means "errors" if each class has at least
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
        For each implicant, the fraction of the models that contain it.
    selected_implicants_ : list
        The top-ranked implicants that stepwise regression with EBIC selects.
    gene_importances_ : numpy.ndarray of shape (n_features,)
        The importance of each column; see `gene_importances`.
    measure_ : {"single", "multiple", "deviance", "log_mse"}
        The importance measure.
    oob_error_ : float
        The out-of-bag misclassification rate, root mean squared error, or one minus Harrell's C. It is NaN
        where it is undefined.
    n_iter_ : int
        The number of annealing iterations in each search.
    temperatures_ : tuple of float
        The start and end temperatures of annealing.
    """

    n_bootstrap: PositiveInt = 100
    sampling: Literal["bootstrap", "subsample"] = "bootstrap"
    n_jobs: PositiveInt | Literal[-1] | None = None

    def gene_importances(self) -> pd.Series:
        """Return the mean increase in out-of-bag loss when the leaves of each gene are removed.

        Returns
        -------
        pandas.Series
            The importances in descending order, indexed by column name.
        """
        importances = pd.Series(self.gene_importances_, index=self._get_column_names(), name="importance")
        return importances.sort_values(ascending=False, kind="stable")

    def _fit_problem(self, problem: Problem) -> None:
        """Fit one model to each resample of `problem`, and aggregate their importances."""
        data, sample_order = self._preprocess_problem(problem)
        self._configure_annealing(data)
        fits = joblib.Parallel(self.n_jobs or _ALL_CORES, require="sharedmem")(
            joblib.delayed(self._fit_resample)(data, rng)
            for rng in np.random.default_rng(self.random_state).spawn(self.n_bootstrap)
        )
        self.models_ = np.array([fit.model for fit in fits])
        self.coefficients_ = np.array([fit.coefficients for fit in fits])
        accumulator = ImportanceAccumulator(data)
        gene_gains: Counter[int] = Counter()
        for fit in fits:
            accumulator.merge_totals(fit.accumulator)
            gene_gains.update(fit.gene_gains)
        self._select_and_store_implicants(data, accumulator.compute_importances())
        self.gene_importances_ = np.zeros(self.n_features_in_)
        for gene, gain in gene_gains.items():
            self.gene_importances_[self._binarizer.genes[gene].column] = gain / len(fits)
        out_of_bag_indices = [sample_order[fit.out_of_bag_indices] for fit in fits]
        self.oob_error_ = self._compute_out_of_bag_error(problem, out_of_bag_indices)
        self.details_["oob_error"] = None if math.isnan(self.oob_error_) else self.oob_error_

    def _fit_resample(self, data: BinnedData, rng: np.random.Generator) -> _ResampleFit:
        """Fit one model to a resample of `data` drawn from `rng`, and compute its out-of-bag gains."""
        n = len(data.y)
        if self.sampling == "bootstrap":
            in_bag_indices = rng.integers(n, size=n)
        else:
            in_bag_indices = rng.permutation(n)[: math.ceil(_SUBSAMPLE_FRACTION * n)]
        out_of_bag_indices = np.flatnonzero(np.bincount(in_bag_indices, minlength=n) == 0)
        split = HoldoutSplit(data, np.sort(in_bag_indices), out_of_bag_indices, self.n_trees, self.measure_)
        evaluator = split.train.make_evaluator(self._binarizer, self._model_shape)
        model = self._search_model(split.train, evaluator, self.max_leaves, rng)
        coefficients = split.train.fit_coefficients(evaluator, model[None])
        # A classification tree predicts the class itself, so it is never complemented.
        signs = np.ones((1, 1)) if self.measure_ == "single" else self._get_tree_coefficients(coefficients)
        accumulator = ImportanceAccumulator(data)
        accumulator.add_models(split, find_oriented_primes(self._binarizer, model[None], signs), np.ones(1))
        gene_gains = compute_gene_gains(split, self._binarizer, evaluator, model)
        return _ResampleFit(model, coefficients[0], out_of_bag_indices, accumulator, gene_gains)

    def _compute_out_of_bag_error(self, problem: Problem, out_of_bag_indices: list[np.ndarray]) -> float:
        """Return `oob_error_` on `problem`, given the `out_of_bag_indices` of each model."""
        eta = self.preprocessor_.compute_linear_predictors(problem.X, self.models_, self.coefficients_)
        if self.family_ == "cox":  # The log relative hazards of each model have an arbitrary offset.
            eta -= eta.mean(axis=1, keepdims=True)
        predictions = np.sign(eta) if self.family_ == "binomial" else apply_inverse_link(self.family_, eta)
        prediction_sums = np.zeros(len(problem.y))
        model_counts = np.zeros(len(problem.y))
        for model_predictions, sample_indices in zip(predictions, out_of_bag_indices, strict=True):
            prediction_sums[sample_indices] += model_predictions[sample_indices]
            model_counts[sample_indices] += 1
        has_prediction = model_counts > 0
        if not has_prediction.any():
            return math.nan
        y = problem.y[has_prediction]
        mean_predictions = prediction_sums[has_prediction] / model_counts[has_prediction]
        if self.family_ == "cox":
            return _compute_discordance(y, mean_predictions)
        if self.family_ == "binomial":  # A tied majority vote counts as half an error.
            return float(np.abs(y - (np.sign(mean_predictions) + 1) / 2).mean())
        return math.sqrt(np.mean((y - mean_predictions) ** 2))


def _compute_discordance(y: np.ndarray, risks: np.ndarray) -> float:
    """Return one minus Harrell's C of `risks` for the survival outcome `y`, or NaN if it is undefined."""
    try:
        return 1 - compute_harrell_c(y, risks)
    except Undefined:
        return math.nan
