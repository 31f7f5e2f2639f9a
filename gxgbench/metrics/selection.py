"""Metrics of term selection. An interaction is any term of two or more columns, including a square."""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from gxgbench.base.fit_result import Fit
from gxgbench.base.metric import (
    INTERACTIONS_CRITERION,
    MAINS_CRITERION,
    SPECIFICITY_CRITERION,
    Metric,
    Outcomes,
)
from gxgbench.base.terms import Term
from gxgbench.exceptions import Undefined
from gxgbench.metrics.tolerances import COUNT_TOLERANCE, SELECTION_TOLERANCE

if TYPE_CHECKING:
    from gxgbench.base.scenario import Truth

type TermKind = Literal["main", "int"]

CURVE_SIZE = 100
"""The largest model size in a true-positive curve, and the number of terms in the average precision."""


def filter_terms(terms: Iterable[Term], kind: TermKind) -> list[Term]:
    """Return the main effects or the interactions among `terms`, according to `kind`."""
    return [term for term in terms if (len(term) == 1) == (kind == "main")]


def count_true_positives(fit: Fit, truth: Truth, _: Outcomes, kind: TermKind, size: int | None = None) -> int:
    """Count the true terms of `kind` in the model of `size` terms, or by default in the selected model."""
    terms = fit.selected if size is None else fit.model(size)
    return len(filter_terms(set(terms).intersection(truth.terms), kind))


def count_false_positives(fit: Fit, truth: Truth, _: Outcomes, kind: TermKind) -> int:
    """Count the terms of `kind` that `fit` selects and that are not in `truth`."""
    return len(filter_terms(set(fit.selected).difference(truth.terms), kind))


def has_false_interaction(fit: Fit, truth: Truth, outcomes: Outcomes) -> bool:
    """Return whether `fit` selects an interaction that is not in `truth`."""
    return count_false_positives(fit, truth, outcomes, "int") > 0


def compute_false_discovery_proportion(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the proportion of the terms selected by `fit` that are not in `truth`.

    The result is 0 for an empty selection, as in the definition of the false discovery rate.
    """
    return len(set(fit.selected).difference(truth.terms)) / max(len(fit.selected), 1)


def compute_f1(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the F1 score of the terms selected by `fit` against the terms of `truth`."""
    if not truth.terms:
        raise Undefined("there is no true term")
    return 2 * len(set(fit.selected).intersection(truth.terms)) / (len(fit.selected) + len(truth.terms))


def compute_average_precision(fit: Fit, truth: Truth, _: Outcomes) -> float:
    """Compute the average precision of the first `CURVE_SIZE` terms ranked by `fit`, against `truth`."""
    if not truth.terms:
        raise Undefined("there is no true term")
    true_terms = set(truth.terms)
    true_ranks = [rank for rank, term in enumerate(fit.ranking[:CURVE_SIZE], 1) if term in true_terms]
    return sum(true_count / rank for true_count, rank in enumerate(true_ranks, 1)) / len(true_terms)


def count_hierarchy_violations(fit: Fit, *_: object) -> int:
    """Count the interactions that `fit` selects without selecting all their main effects."""
    selected_terms = set(fit.selected)
    return sum(any((column,) not in selected_terms for column in term) for term in selected_terms)


def _matches_true_term(term: Term, true_term: Term, truth: Truth) -> bool:
    """Return whether `term` equals `true_term` after replacing columns by their proxies in `truth`."""
    return len(term) == len(true_term) and any(
        all(
            column == causal_column or column in truth.proxies.get(causal_column, ())
            for column, causal_column in zip(permutation, true_term, strict=True)
        )
        for permutation in itertools.permutations(term)
    )


def count_true_positives_by_proxy(fit: Fit, truth: Truth, _: Outcomes, kind: TermKind) -> int:
    """Count the terms of `kind` in `truth` that `fit` selects directly or through proxies."""
    return sum(
        any(_matches_true_term(term, true_term, truth) for term in fit.selected)
        for true_term in filter_terms(truth.terms, kind)
    )


def count_false_positives_by_proxy(fit: Fit, truth: Truth, _: Outcomes, kind: TermKind) -> int:
    """Count the terms of `kind` selected by `fit` that match no term of `truth`, even through proxies."""
    return sum(
        not any(_matches_true_term(term, true_term, truth) for true_term in truth.terms)
        for term in filter_terms(fit.selected, kind)
    )


def compute_true_positive_curve(fit: Fit, truth: Truth) -> np.ndarray:
    """Count the terms of `truth` in the models of `fit` with sizes from 1 to `CURVE_SIZE`.

    The result has one row per size, and columns for main effects and interactions.
    """
    true_terms = set(truth.terms)
    curve = np.zeros((CURVE_SIZE, 2), dtype=np.uint8)
    # All sizes that are truncated from one model share its term order, so each model is sorted only once.
    if fit.path:
        model_sizes = sorted(set(itertools.accumulate(map(len, fit.path), max)))
    else:
        model_sizes = [fit.largest_size]
    previous_size = 0
    for size in model_sizes:
        if previous_size < min(size, CURVE_SIZE):
            indicators = [
                (term in true_terms and len(term) == 1, term in true_terms and len(term) > 1)
                for term in fit.model(size)
            ]
            counts = np.cumsum(indicators[:CURVE_SIZE], axis=0)
            curve[previous_size : len(counts)] = counts[previous_size:]
            curve[len(counts) :] = counts[-1]
            previous_size = size
    return curve


_create_count_metric: Callable[..., Metric] = partial(Metric, needs=("truth",), tolerance=COUNT_TOLERANCE)
_create_proxy_metric = partial(_create_count_metric, needs=("proxies",))
_create_proportion_metric: Callable[..., Metric] = partial(
    Metric, needs=("truth",), headline=False, tolerance=SELECTION_TOLERANCE, proportion=True
)

_SIZE_INDEPENDENT_METRICS = {
    "tp_main": _create_count_metric(
        partial(count_true_positives, kind="main"), "higher", "True main effects selected"
    ),
    "tp_int": _create_count_metric(
        partial(count_true_positives, kind="int"), "higher", "True interactions selected"
    ),
    "fp_main": _create_count_metric(
        partial(count_false_positives, kind="main"), "lower", "False main effects selected"
    ),
    "fp_int": _create_count_metric(
        partial(count_false_positives, kind="int"),
        "lower",
        "False interactions selected",
        criterion=SPECIFICITY_CRITERION,
        criterion_order=16,
    ),
    "tp_main_ld": _create_proxy_metric(
        partial(count_true_positives_by_proxy, kind="main"),
        "higher",
        "True main effects selected, directly or by proxy",
    ),
    "tp_int_ld": _create_proxy_metric(
        partial(count_true_positives_by_proxy, kind="int"),
        "higher",
        "True interactions selected, directly or by proxy",
    ),
    "fp_main_ld": _create_proxy_metric(
        partial(count_false_positives_by_proxy, kind="main"),
        "lower",
        "Selected main effects that are neither true nor a proxy",
    ),
    "fp_int_ld": _create_proxy_metric(
        partial(count_false_positives_by_proxy, kind="int"),
        "lower",
        "Selected interactions that are neither true nor a proxy",
    ),
    "any_fp_int": _create_count_metric(
        has_false_interaction, "lower", "Whether any false interaction is selected", headline=False
    ),
    "fdr": _create_proportion_metric(
        compute_false_discovery_proportion, "lower", "Proportion of the selected terms that are false"
    ),
    "f1": _create_proportion_metric(compute_f1, "higher", "Harmonic mean of precision and recall"),
    "average_precision": _create_proportion_metric(
        compute_average_precision, "higher", f"Average precision of the first {CURVE_SIZE} terms"
    ),
    "hierarchy_violations": _create_count_metric(
        count_hierarchy_violations,
        "lower",
        "Selected interactions that lack a main effect",
        needs=(),
        headline=False,
    ),
}


def build_metrics(sizes: Iterable[int]) -> dict[str, Metric]:
    """Build the selection metrics by name, with true-positive counts at each model size in `sizes`."""
    metrics = {}
    for size in map(int, sizes):
        metrics[f"tp{size}_main"] = _create_count_metric(
            partial(count_true_positives, kind="main", size=size),
            "higher",
            f"True main effects in the model of size {size}",
            criterion=MAINS_CRITERION,
            criterion_order=20,
            model_size=size,
        )
        metrics[f"tp{size}_int"] = _create_count_metric(
            partial(count_true_positives, kind="int", size=size),
            "higher",
            f"True interactions in the model of size {size}",
            criterion=INTERACTIONS_CRITERION,
            criterion_order=11,
            model_size=size,
        )
    return metrics | _SIZE_INDEPENDENT_METRICS
