"""The preprocessing of the logic methods, and their training data in binned form."""

from dataclasses import dataclass

import numpy as np

from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.logic.binarization import Binarizer
from gxgbench_methods.logic.model_score import fit_coefficients
from gxgbench_methods.logic.scorer import Scorer, make_scorer
from gxgbench_methods.logic.trees import (
    ModelShape,
    TreeEvaluator,
    evaluate_models,
    get_model_shape,
    make_evaluator,
)
from gxgbench_methods.solvers.likelihoods import FAMILY_CODES, order_by_descending_time
from gxgbench_methods.utils.bitset import unpack_bits


@dataclass
class Preprocessor:
    """The fitted transformations of the genes, of the covariates and of a Gaussian outcome."""

    binarizer: Binarizer
    covariate_columns: np.ndarray
    covariate_means: np.ndarray
    covariate_scales: np.ndarray
    """The scale of a constant covariate is infinite, so that it standardizes to zeros."""
    y_mean: float
    y_scale: float

    def standardize_covariates(self, X: np.ndarray) -> np.ndarray:
        """Return the covariates of `X`, standardized by the moments of the training samples."""
        return (X[:, self.covariate_columns] - self.covariate_means) / self.covariate_scales

    def compute_linear_predictors(
        self, X: np.ndarray, models: np.ndarray, coefficients: np.ndarray
    ) -> np.ndarray:
        """Return the linear predictors of `models` with `coefficients` on `X`, of shape (models, samples)."""
        shape = get_model_shape(models)
        evaluator = make_evaluator(self.binarizer.evaluate_literals(self.binarizer.assign_bins(X)), shape)
        bitsets, _ = evaluate_models(evaluator, models)
        tree_values = unpack_bits(bitsets, len(X)).reshape(len(models), shape.n_trees, -1)
        base_coefficients, tree_coefficients = np.hsplit(coefficients, [-shape.n_trees])
        base_columns = np.column_stack([np.ones(len(X)), self.standardize_covariates(X)])
        has_intercept = base_coefficients.shape[1] > len(self.covariate_columns)  # Cox has none.
        eta = np.einsum(
            "mc,sc->ms", base_coefficients, base_columns if has_intercept else base_columns[:, 1:]
        )
        eta = eta + np.einsum("mt,mts->ms", tree_coefficients, tree_values)
        return self.y_mean + self.y_scale * eta


@dataclass
class BinnedData:
    """Preprocessed training samples, possibly with repeats. For Cox, they are sorted by descending time."""

    family: int
    """One of `FAMILY_CODES`."""
    bins: np.ndarray
    """The bin indices, of shape (genes, samples)."""
    y: np.ndarray
    covariates: np.ndarray

    def take_samples(self, sample_indices: np.ndarray) -> BinnedData:
        """Return the samples at `sample_indices`. Ascending indices preserve the order of survival times."""
        bins = self.bins.take(sample_indices, axis=1)
        return BinnedData(self.family, bins, self.y[sample_indices], self.covariates[sample_indices])

    def make_scorer(self, n_trees: int, counts_errors: bool = False) -> Scorer:
        """Return a scorer for models of `n_trees` trees, by misclassification if `counts_errors` is set."""
        return make_scorer(self.family, self.y, self.covariates, n_trees, counts_errors)

    def make_evaluator(self, binarizer: Binarizer, shape: ModelShape) -> TreeEvaluator:
        """Return an evaluator on these samples for models of up to `shape` over `binarizer`'s literals."""
        return make_evaluator(binarizer.evaluate_literals(self.bins), shape)

    def fit_coefficients(self, evaluator: TreeEvaluator, models: np.ndarray) -> np.ndarray:
        """Return the coefficients of each of `models`. `evaluator` must belong to these samples."""
        scorer = self.make_scorer(get_model_shape(models).n_trees)
        return fit_coefficients(scorer, *evaluate_models(evaluator, models))


def preprocess_problem(problem: Problem, binarizer: Binarizer) -> tuple[Preprocessor, BinnedData, np.ndarray]:
    """Bin the genes of `problem` with `binarizer`, and standardize its covariates and a Gaussian outcome.

    Returns the preprocessor, the data, and the index in `problem.X` of each sample of the data.
    """
    y = problem.y
    covariates = problem.X[:, problem.covariate_indices]
    is_gaussian = problem.family == "gaussian"
    preprocessor = Preprocessor(
        binarizer=binarizer,
        covariate_columns=problem.covariate_indices,
        covariate_means=covariates.mean(axis=0),
        covariate_scales=np.where(np.ptp(covariates, axis=0) > 0, covariates.std(axis=0), np.inf),
        y_mean=float(y.mean()) if is_gaussian else 0.0,
        y_scale=(float(y.std()) or 1.0) if is_gaussian else 1.0,
    )
    if problem.family == "cox":
        # Resampling draws indices into this order, so the order of tied times is part of a seed's result.
        sample_order = order_by_descending_time(y, events_last=False)
    else:
        sample_order = np.arange(len(y))
        y = (y - preprocessor.y_mean) / preprocessor.y_scale
    data = BinnedData(
        family=FAMILY_CODES[problem.family],
        bins=binarizer.assign_bins(problem.X),
        y=y,
        covariates=preprocessor.standardize_covariates(problem.X),
    )
    return preprocessor, data.take_samples(sample_order), sample_order
