"""Extraction of a `Fit` from a fitted estimator, with validation against the method contract."""

import json
import math
import operator
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from gxgbench.base.fit_result import Fit, rank_by_path_entry
from gxgbench.base.terms import Condition, Implicant, Term


class InvalidFitError(ValueError):
    """A method's fitted attributes or predictions violate the method contract."""


def extract_fit(
    method: Any, column_count: int, covariates: Collection[int] = (), max_size: int | None = None
) -> Fit:
    """Return the validated result of `method`, which was fitted to `column_count` columns.

    No term may contain one of `covariates`. With `max_size`, a path ends at its first model with that many
    terms, and a ranking is truncated to `max_size` terms or the number of selected terms, if that is larger.
    """
    if not hasattr(method, "selected_"):
        raise InvalidFitError("fit() did not set selected_.")
    if not hasattr(method, "path_") and not hasattr(method, "ranking_"):
        raise InvalidFitError("fit() set neither ranking_ nor path_.")
    validator = _TermValidator(column_count, frozenset(covariates))
    selected_terms = validator.validate_terms(method.selected_, "selected_")
    path = []
    for model in getattr(method, "path_", ()):
        path.append(validator.validate_model(model, "path_"))
        if max_size is not None and len(model) >= max_size:
            break
    max_rank = None if max_size is None else max(max_size, len(selected_terms))
    ranking = rank_by_path_entry(path)
    if not ranking:
        ranking = validator.validate_terms(islice(getattr(method, "ranking_", ()), max_rank), "ranking_")
    importances = getattr(method, "importances_", {})
    implicant_items = islice(getattr(method, "implicants_", {}).items(), max_rank)
    return Fit(
        selected=selected_terms,
        ranking=ranking,
        path=path if any(path) else (),
        effects=validator.validate_model(getattr(method, "effects_", {}), "effects_"),
        importances={
            term: float(importances[term]) for term in (*ranking, *selected_terms) if term in importances
        },
        implicants={_convert_implicant(implicant): float(value) for implicant, value in implicant_items},
        converged=bool(getattr(method, "converged_", True)),
        tuning=str(getattr(method, "tuning_", "")),
        details=json.loads(json.dumps(getattr(method, "details_", {}), default=_convert_numpy_value)),
    )


def validate_predictions(predictions: Any, sample_count: int, family: str) -> np.ndarray:
    """Return `predictions` as a vector of `sample_count` floats, if they are valid for `family`."""
    values = np.asarray(predictions, dtype=float)
    if values.shape not in ((sample_count,), (sample_count, 1)):
        raise InvalidFitError(f"predict() returned the shape {values.shape} for {sample_count} samples.")
    if non_finite_count := np.count_nonzero(~np.isfinite(values)):
        raise InvalidFitError(
            f"predict() returned NaN or infinity for {non_finite_count} of {sample_count} samples."
        )
    if family == "binomial" and (values.min() < 0 or values.max() > 1):
        raise InvalidFitError(
            f"predict() returned values from {values.min():.3g} to {values.max():.3g}: expected "
            "probabilities for a binomial outcome."
        )
    if family == "poisson" and values.min() < 0:
        raise InvalidFitError(
            f"predict() returned {values.min():.3g}: expected non-negative mean counts for a Poisson outcome."
        )
    return values.ravel()


def _convert_implicant(conditions: Iterable[tuple[Any, Any, Any]]) -> Implicant:
    """Return the implicant whose `conditions` are (column, low, high) triples of any numeric type."""
    return tuple(Condition(int(column), float(low), float(high)) for column, low, high in conditions)


def _convert_numpy_value(value: Any) -> Any:
    """Return the NumPy array or scalar `value` as a list or number that JSON can encode."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InvalidFitError(f"details_ contains a {type(value).__name__}, which is not JSON serializable.")


class _TermValidator:
    """Validates the terms of one fit. The `attribute` parameter of each method is named in its errors."""

    def __init__(self, column_count: int, covariates: frozenset[int]) -> None:
        self._column_count = column_count
        self._covariates = covariates
        self._term_cache: dict[Term, Term] = {}  # A path repeats each term many times.

    def validate_term(self, value: Any, attribute: str) -> Term:
        """Return `value` as a sorted tuple of column indices."""
        if isinstance(value, tuple) and value in self._term_cache:
            return self._term_cache[value]
        try:
            term = tuple(sorted(map(operator.index, value)))
        except TypeError:
            message = f"{attribute} contains {value!r}, but a term is a tuple of column indices."
            raise InvalidFitError(message) from None
        if not term or term[0] < 0 or term[-1] >= self._column_count:
            raise InvalidFitError(
                f"{attribute} contains the term {term}, but the columns are 0..{self._column_count - 1}."
            )
        if not self._covariates.isdisjoint(term):
            raise InvalidFitError(f"{attribute} contains the term {term}, which includes a covariate.")
        self._term_cache[term] = term
        return term

    def validate_terms(self, values: Iterable[Any], attribute: str) -> list[Term]:
        """Return `values` as a list of distinct terms."""
        terms = [self.validate_term(value, attribute) for value in values]
        if len(set(terms)) < len(terms):
            [(duplicate_term, _)] = Counter(terms).most_common(1)
            raise InvalidFitError(f"{attribute} contains the term {duplicate_term} more than once.")
        return terms

    def validate_model(self, value: Any, attribute: str) -> dict[Term, float]:
        """Return `value` as a dictionary from terms to finite effects."""
        if not isinstance(value, Mapping):
            raise InvalidFitError(
                f"{attribute} has a {type(value).__name__} where a mapping from terms to effects is expected."
            )
        model = dict(zip(self.validate_terms(value, attribute), map(float, value.values()), strict=True))
        if not all(map(math.isfinite, model.values())):
            raise InvalidFitError(f"{attribute} contains an effect that is NaN or infinite.")
        return model
