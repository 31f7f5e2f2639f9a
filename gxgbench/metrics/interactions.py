"""Metrics on interactions alone. Main effects are removed from the selection, the ranking and the truth."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from gxgbench.base.metric import INTERACTIONS_CRITERION, SELECTION_CRITERION, Metric, Outcomes
from gxgbench.exceptions import Undefined
from gxgbench.metrics.selection import CURVE_SIZE, filter_terms
from gxgbench.metrics.tolerances import SELECTION_TOLERANCE

if TYPE_CHECKING:
    from gxgbench.base.fit_result import Fit
    from gxgbench.base.scenario import Truth
    from gxgbench.base.terms import Term

POWER_METRIC = "power_int"
FDR_METRIC = "fdr_int"
POWER_METRIC_BY_FDR_PERCENT = {percent: f"power_int_fdr{percent}" for percent in (5, 25, 50)}
"""The bounds are far apart, because close bounds give equal scores if there are few true interactions."""


def _require_true_interactions(truth: Truth) -> set[Term]:
    """Return the interactions of `truth`, or raise `Undefined` if it has none."""
    true_interactions = set(filter_terms(truth.terms, "int"))
    if not true_interactions:
        raise Undefined("there is no true interaction")
    return true_interactions


def _find_true_ranks(fit: Fit, true_interactions: set[Term]) -> list[int]:
    """Return the 1-based ranks of `true_interactions` among the interactions that `fit` ranks.

    Only the first `CURVE_SIZE` terms are used, so that the result does not depend on the stored model size.
    """
    ranking = filter_terms(fit.ranking[:CURVE_SIZE], "int")
    return [rank for rank, term in enumerate(ranking, 1) if term in true_interactions]


def compute_power(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the proportion of the interactions of `truth` that `fit` selects."""
    true_interactions = _require_true_interactions(truth)
    return len(true_interactions.intersection(fit.selected)) / len(true_interactions)


def compute_false_discovery_proportion(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the proportion of the interactions selected by `fit` that are not in `truth`.

    The result is 0 if no interaction is selected, as in the definition of the false discovery rate.
    """
    selected_interactions = set(filter_terms(fit.selected, "int"))
    return len(selected_interactions.difference(truth.terms)) / max(len(selected_interactions), 1)


def compute_f1(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the F1 score of the interactions selected by `fit` against those of `truth`."""
    true_interactions = _require_true_interactions(truth)
    selected_interactions = filter_terms(fit.selected, "int")
    true_positive_count = len(true_interactions.intersection(selected_interactions))
    return 2 * true_positive_count / (len(selected_interactions) + len(true_interactions))


def compute_average_precision(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the average precision of the interactions ranked by `fit`, against those of `truth`."""
    true_interactions = _require_true_interactions(truth)
    true_ranks = _find_true_ranks(fit, true_interactions)
    return sum(true_count / rank for true_count, rank in enumerate(true_ranks, 1)) / len(true_interactions)


def compute_power_curve(fit: Fit, truth: Truth, fdr_percents: Iterable[int]) -> list[float]:
    """Compute the power of `fit` for the interactions of `truth` at each of `fdr_percents`.

    This is the highest recall of any prefix of the ranked interactions in which at most that percentage is
    false. Integer arithmetic keeps a prefix that is exactly at the bound.
    """
    true_interactions = _require_true_interactions(truth)
    prefixes = list(enumerate(_find_true_ranks(fit, true_interactions), 1))
    return [
        max((count for count, length in prefixes if 100 * (length - count) <= percent * length), default=0)
        / len(true_interactions)
        for percent in fdr_percents
    ]


def compute_power_at_fdr(fit: Fit, truth: Truth, _: Outcomes, fdr_percent: int) -> float:
    """Compute the point of the power curve of `fit` and `truth` at `fdr_percent`."""
    return compute_power_curve(fit, truth, [fdr_percent])[0]


_create_metric: Callable[..., Metric] = partial(
    Metric, needs=("truth",), headline=False, tolerance=SELECTION_TOLERANCE, proportion=True
)

METRICS = {
    POWER_METRIC: _create_metric(compute_power, "higher", "Proportion of the true interactions selected"),
    FDR_METRIC: _create_metric(
        compute_false_discovery_proportion, "lower", "Proportion of the selected interactions that are false"
    ),
    "f1_int": _create_metric(
        compute_f1,
        "higher",
        "F1 score of the selected interactions",
        criterion=SELECTION_CRITERION,
        criterion_order=15,
    ),
    "average_precision_int": _create_metric(
        compute_average_precision,
        "higher",
        "Average precision of the ranked interactions",
        criterion=INTERACTIONS_CRITERION,
        criterion_order=10,
    ),
} | {
    name: _create_metric(
        partial(compute_power_at_fdr, fdr_percent=percent),
        "higher",
        f"Power for interactions at a realized FDR of at most {percent}%",
    )
    for percent, name in POWER_METRIC_BY_FDR_PERCENT.items()
}
