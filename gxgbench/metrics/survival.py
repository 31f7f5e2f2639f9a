"""Metrics of the predicted risks of the test samples, for censored survival outcomes."""

import functools
from collections.abc import Callable

from gxgbench.base.metric import PREDICTION_CRITERION, Metric
from gxgbench.metrics.tolerances import PREDICTION_TOLERANCE
from gxgbench.stats.survival import compute_harrell_c, compute_integrated_auc, compute_uno_c

_create_metric: Callable[..., Metric] = functools.partial(
    Metric, needs=("predictions",), families=("cox",), tolerance=PREDICTION_TOLERANCE, proportion=True
)

METRICS = {
    "cstat": _create_metric(
        lambda fit, _, outcomes: compute_integrated_auc(outcomes.y_train, outcomes.y, fit.predictions),
        "higher",
        "Time-integrated AUC with censoring weights",
        criterion=PREDICTION_CRITERION,
        criterion_order=40,
    ),
    "harrell_c": _create_metric(
        lambda fit, _, outcomes: compute_harrell_c(outcomes.y, fit.predictions), "higher", "Harrell's C"
    ),
    "uno_c": _create_metric(
        lambda fit, _, outcomes: compute_uno_c(outcomes.y_train, outcomes.y, fit.predictions),
        "higher",
        "Uno's C",
    ),
}
