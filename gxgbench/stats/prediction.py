"""Prediction accuracy for Gaussian, binomial and Poisson outcomes."""

import numpy as np

from gxgbench.exceptions import Undefined

_MIN_MEAN = 1e-15
"""The lower bound on predicted means and probabilities, which keeps the deviance finite."""

_CLASSIFICATION_THRESHOLD = 0.5


def _compute_ranks(values: np.ndarray) -> np.ndarray:
    """Compute the 1-based ranks of `values`, with ties averaged."""
    # `gxgbench list` loads this module, and scipy.stats is slow to import.
    from scipy.stats import rankdata

    return rankdata(values)


def compute_mean_squared_error(y: np.ndarray, predictions: np.ndarray) -> float:
    """Compute the mean squared difference between the outcomes `y` and `predictions`."""
    return float(np.mean((y - predictions) ** 2))


def compute_rank_correlation(y: np.ndarray, predictions: np.ndarray) -> float:
    """Compute Spearman's correlation of the outcomes `y` and `predictions`."""
    if np.ptp(predictions) == 0:
        raise Undefined("the predictions are constant")
    if np.ptp(y) == 0:
        raise Undefined("the test outcomes are constant")
    mean_rank = (len(y) + 1) / 2
    outcome_ranks = _compute_ranks(y) - mean_rank
    prediction_ranks = _compute_ranks(predictions) - mean_rank
    norm_product = np.sqrt((outcome_ranks @ outcome_ranks) * (prediction_ranks @ prediction_ranks))
    return float(outcome_ranks @ prediction_ranks / norm_product)


def compute_auc(y: np.ndarray, predictions: np.ndarray) -> float:
    """Compute the area under the ROC curve of `predictions` for the binary outcomes `y`."""
    case_count = y.sum()
    control_count = len(y) - case_count
    if case_count == 0 or control_count == 0:
        raise Undefined("the test samples are all of one class")
    mann_whitney_u = _compute_ranks(predictions) @ y - case_count * (case_count + 1) / 2
    return float(mann_whitney_u / (case_count * control_count))


def compute_error_rate(y: np.ndarray, predictions: np.ndarray) -> float:
    """Compute the proportion of binary outcomes `y` that the probabilities `predictions` misclassify."""
    return float(np.mean((predictions > _CLASSIFICATION_THRESHOLD) != y))


def compute_mean_deviance(y: np.ndarray, predictions: np.ndarray, family: str) -> float:
    """Compute the mean deviance of the predicted means `predictions` for a binomial or Poisson `family`."""
    if family == "binomial":
        likelihoods = np.where(y == 1, predictions, 1 - predictions)
        return float(-2 * np.mean(np.log(np.maximum(likelihoods, _MIN_MEAN))))
    means = np.maximum(predictions, _MIN_MEAN)
    return float(2 * np.mean(y * np.log(np.where(y > 0, y, 1) / means) - (y - means)))
