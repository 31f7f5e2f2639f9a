"""The stored result of fitting a method, from which any score is computed without a refit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gxgbench.base.terms import Implicant, Term, format_term

TermEffects = Mapping[Term, float]


@dataclass
class Fit:
    """The result of fitting a method to one replicate, as a metric receives it.

    Attributes
    ----------
    selected : sequence of term
        The terms that the method selected. A term is a sorted tuple of column indices.
    ranking : sequence of term
        The terms in order of decreasing evidence. For a path, this is the order of first entry.
    path : sequence of mapping of term to float
        The models from sparse to dense, with standardized effects. It is empty for a ranking method.
    effects : mapping of term to float
        The effects of the selected terms on the scale of the data, if the method estimates them.
    importances : mapping of term to float
        The importances of the ranked and selected terms, if the method computes them.
    implicants : mapping of tuple of Condition to float
        The implicants of a logic method with their importances, in decreasing order.
    predictions : ndarray of shape (test_sample_count,) or None
        The expected outcomes of the test samples or, for a Cox outcome, their log relative hazards.
    converged : bool
        Whether the method's solver converged.
    tuning : str
        The description of the tuning rule.
    details : mapping of str to JSON value
        The method's `details_`.
    """

    selected: Sequence[Term]
    ranking: Sequence[Term]
    path: Sequence[TermEffects] = ()
    effects: TermEffects = field(default_factory=dict)
    importances: TermEffects = field(default_factory=dict)
    implicants: Mapping[Implicant, float] = field(default_factory=dict)
    predictions: np.ndarray | None = None
    converged: bool = True
    tuning: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def largest_size(self) -> int:
        """The number of terms in the largest model, which bounds the length of what `model` returns."""
        return max(map(len, self.path)) if self.path else len(self.ranking)

    def model(self, size: int) -> list[Term]:
        """Return the model with `size` terms, or the largest model if none has that many.

        If a path has no model of exactly that size, its first larger model is truncated. The terms of the
        preceding model take priority, and then the largest standardized effects.

        Parameters
        ----------
        size : int
            The number of terms, with main effects and interactions counted together.

        Returns
        -------
        list of term
            At most `size` terms.
        """
        if not self.path:
            return list(self.ranking[:size])
        size = min(size, self.largest_size)
        index = next(index for index, model in enumerate(self.path) if len(model) >= size)
        model = self.path[index]
        previous_model = self.path[index - 1] if index else {}
        return sorted(model, key=lambda term: (term not in previous_model, -abs(model[term])))[:size]


def rank_by_path_entry(path: Sequence[TermEffects]) -> list[Term]:
    """Return the terms of `path` in order of first entry, and within one model by decreasing effect size."""
    ranking: dict[Term, None] = {}
    for model in path:
        new_entries = [(-abs(effect), term) for term, effect in model.items() if term not in ranking]
        ranking.update((term, None) for _, term in sorted(new_entries))
    return list(ranking)


def build_terms_table(fit: Fit, names: Sequence[str]) -> dict[str, list[Any]]:
    """Return the ranked and selected terms of `fit` as table columns, given the column `names` of the data.

    The column `score` holds the importances or, if `fit` has none, the effects.
    """
    terms = list(dict.fromkeys([*fit.ranking, *fit.selected]))
    selected_terms = set(fit.selected)
    scores = fit.importances or fit.effects
    return {
        "term": [format_term(term, names) for term in terms],
        "rank": list(range(1, len(terms) + 1)),
        "selected": [term in selected_terms for term in terms],
        "score": [scores.get(term, np.nan) for term in terms],
        "effect": [fit.effects.get(term, np.nan) for term in terms],
    }
