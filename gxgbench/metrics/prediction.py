"""Metrics of the predictions for the test samples, for Gaussian, binomial and Poisson outcomes."""

import functools
from collections.abc import Callable

from gxgbench.base.metric import PREDICTION_CRITERION, Metric
from gxgbench.metrics.tolerances import PREDICTION_TOLERANCE
from gxgbench.stats.prediction import (
    compute_auc,
    compute_error_rate,
    compute_mean_deviance,
    compute_mean_squared_error,
    compute_rank_correlation,
)

_create_metric: Callable[..., Metric] = functools.partial(Metric, needs=("predictions",))
_create_proportion_metric = functools.partial(_create_metric, tolerance=PREDICTION_TOLERANCE, proportion=True)

METRICS = {
    "mse": _create_metric(
        lambda fit, _, outcomes: compute_mean_squared_error(outcomes.y, fit.predictions),
        "lower",
        "Mean squared error on the test samples",
        families=("gaussian", "binomial", "poisson"),
        criterion=PREDICTION_CRITERION,
        criterion_order=43,
    ),
    "rank_corr": _create_proportion_metric(
        lambda fit, _, outcomes: compute_rank_correlation(outcomes.y, fit.predictions),
        "higher",
        "Spearman correlation of test outcomes and predictions",
        families=("gaussian", "poisson"),
    ),
    "auc": _create_proportion_metric(
        lambda fit, _, outcomes: compute_auc(outcomes.y, fit.predictions),
        "higher",
        "Area under the ROC curve",
        families=("binomial",),
        criterion=PREDICTION_CRITERION,
        criterion_order=41,
    ),
    "error_rate": _create_proportion_metric(
        lambda fit, _, outcomes: compute_error_rate(outcomes.y, fit.predictions),
        "lower",
        "Proportion of test samples misclassified at a probability of 0.5",
        families=("binomial",),
    ),
    "deviance": _create_metric(
        lambda fit, _, outcomes: compute_mean_deviance(outcomes.y, fit.predictions, outcomes.family),
        "lower",
        "Mean deviance on the test samples",
        families=("binomial", "poisson"),
        criterion=PREDICTION_CRITERION,
        criterion_order=42,
    ),
}
