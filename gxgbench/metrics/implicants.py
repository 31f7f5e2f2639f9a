"""Metrics of implicant recovery. An implicant is true only if all its SNPs and genotypes match exactly."""

import functools
from statistics import fmean
from typing import TYPE_CHECKING

from gxgbench.base.metric import Metric, Outcomes
from gxgbench.exceptions import Undefined
from gxgbench.metrics.tolerances import COUNT_TOLERANCE

if TYPE_CHECKING:
    from gxgbench.base.fit_result import Fit
    from gxgbench.base.scenario import Truth
    from gxgbench.base.terms import Implicant


def find_true_ranks(fit: Fit, truth: Truth) -> dict[Implicant, int]:
    """Return the 1-based rank in `fit` of each implicant of `truth` that `fit` contains."""
    if not truth.implicants:
        raise Undefined("there is no true implicant")
    if not fit.implicants:
        raise Undefined("the method gives no implicants")
    return {
        implicant: rank for rank, implicant in enumerate(fit.implicants, 1) if implicant in truth.implicants
    }


def _require_true_ranks(fit: Fit, truth: Truth) -> dict[Implicant, int]:
    """Return `find_true_ranks(fit, truth)`, or raise `Undefined` if it is empty."""
    ranks = find_true_ranks(fit, truth)
    if not ranks:
        raise Undefined("no true implicant was found")
    return ranks


def count_true_implicants(fit: Fit, truth: Truth, _: Outcomes) -> int:
    """Count the implicants of `truth` that `fit` ranks."""
    return len(find_true_ranks(fit, truth))


def has_all_true_implicants(fit: Fit, truth: Truth, _: Outcomes) -> bool:
    """Return whether `fit` ranks every implicant of `truth`."""
    return len(find_true_ranks(fit, truth)) == len(truth.implicants)


def has_true_implicants_first(fit: Fit, truth: Truth, _: Outcomes) -> bool:
    """Return whether `fit` ranks every implicant of `truth` before all false implicants."""
    return list(find_true_ranks(fit, truth).values()) == list(range(1, len(truth.implicants) + 1))


def compute_mean_rank(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the mean rank of the implicants of `truth` that `fit` ranks."""
    return fmean(_require_true_ranks(fit, truth).values())


def compute_mean_importance(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the mean importance of the implicants of `truth` that `fit` ranks."""
    return fmean(fit.implicants[implicant] for implicant in _require_true_ranks(fit, truth))


_create_metric = functools.partial(Metric, needs=("implicants",), headline=False)
_create_count_metric = functools.partial(_create_metric, tolerance=COUNT_TOLERANCE)

METRICS: dict[str, Metric] = {
    "implicants_found": _create_count_metric(
        count_true_implicants, "higher", "True implicants in the ranking", headline=True
    ),
    "implicants_all": _create_count_metric(
        has_all_true_implicants, "higher", "Whether every true implicant is in the ranking"
    ),
    "implicants_first": _create_count_metric(
        has_true_implicants_first, "higher", "Whether the true implicants have the first ranks"
    ),
    "implicant_rank": _create_count_metric(
        compute_mean_rank, "lower", "Mean rank of the true implicants in the ranking"
    ),
    "implicant_importance": _create_metric(
        compute_mean_importance, "higher", "Mean importance of the true implicants in the ranking"
    ),
}
