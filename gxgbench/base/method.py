"""The method interface: a scikit-learn estimator that ranks and selects terms."""

import annotationlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Literal, cast

import numpy as np
import pandas as pd
import pydantic
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from gxgbench.base.fit_extraction import extract_fit
from gxgbench.base.fit_result import build_terms_table, rank_by_path_entry
from gxgbench.base.outcomes import infer_family, validate_outcome
from gxgbench.base.terms import Term, format_term
from gxgbench.exceptions import InputError
from gxgbench.stats.prediction import compute_mean_deviance
from gxgbench.stats.survival import compute_harrell_c
from gxgbench.utils.annotations import (
    resolve_annotations,
    stringify_member_annotations,
    stringify_unresolved_annotations,
)
from gxgbench.utils.validation import describe_validation_errors


class _PathRanking:
    """The default `ranking_`. It has no `__set__`, so a ranking that `fit` assigns takes precedence."""

    def __get__(self, method: Any, owner: type | None = None) -> Any:
        if method is None:
            return self
        if not hasattr(method, "path_"):
            raise AttributeError(f"{type(method).__name__} has no ranking_: fit() has not set it or path_.")
        return rank_by_path_entry(method.path_)


class Method(BaseEstimator):
    """The base class of methods, which rank and select terms.

    A subclass implements ``fit(X, y)``, which sets `selected_` and either `ranking_` or `path_`. It may
    implement ``predict(X)``, which returns the expected outcome, or the log relative hazard for Cox. A term
    is a sorted tuple of column indices.

    The constructor's parameters are the method's parameters, and their annotations are validated before a
    run starts. The harness passes the following ones if the constructor has them: `family`, `random_state`,
    `screened_out` (the number of genes that a screen removed), and the column indices `snps`, `factors` and
    `covariates`. A method without `covariates` is skipped on data that have any.

    Attributes
    ----------
    families : tuple of str
        Class attribute: the supported outcome families, of "gaussian" (the default), "binomial",
        "poisson" and "cox".
    uses_truth : bool
        Class attribute: whether the harness passes the true terms as the constructor argument `truth`.
    control : {"upper_bound", "null_model"} or None
        Class attribute: marks a control, which reports show but do not rank. `uses_truth` implies
        "upper_bound".
    selected_ : list of tuple
        The terms that the method selects.
    ranking_ : list of tuple
        Terms in decreasing order of evidence. If `fit` sets only `path_`, this is the order in which
        terms first enter the path.
    path_ : list of dict, optional
        Models from sparse to dense, each mapping a term to its standardized effect.
    effects_ : dict, optional
        The effect of each selected term on the data's scale.
    importances_ : dict, optional
        The statistic by which each term was ranked.
    implicants_ : dict, optional
        The importance of each implicant, a tuple of `gxgbench.Condition`, in decreasing order.
    converged_ : bool, optional
        False if a solver stopped before convergence.
    tuning_ : str, optional
        A short description of the selection rule.
    details_ : dict, optional
        Further values to store. They must be JSON-serializable.
    """

    families: ClassVar[tuple[str, ...]] = ("gaussian",)
    uses_truth: ClassVar[bool] = False
    control: ClassVar[Literal["upper_bound", "null_model"] | None] = None

    selected_: list[Term]
    ranking_: list[Term] = cast(Any, _PathRanking())

    def __init_subclass__(cls, **keywords: Any) -> None:
        # This comes first, because scikit-learn's implementation already inspects the signature of `fit`.
        stringify_member_annotations(cls, Method)
        super().__init_subclass__(**keywords)

    @classmethod
    def get_parameter_defaults(cls) -> dict[str, Any]:
        """Return the default of each constructor parameter.

        Returns
        -------
        dict
            The defaults by name, with `inspect.Parameter.empty` for a required parameter.
        """
        return dict(_get_constructor_defaults(cls.__init__))

    @classmethod
    def get_library_versions(cls) -> dict[str, str]:
        """Return the versions of the non-Python software that the method runs, for the provenance.

        Returns
        -------
        dict
            The versions by name. It is empty by default.
        """
        return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor arguments, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default True
            Whether to include the parameters of nested estimators.

        Returns
        -------
        dict
            The arguments by name.
        """
        # A class decorator such as `dataclass` adds the constructor after `__init_subclass__` has run.
        stringify_unresolved_annotations(type(self).__init__)
        return super().get_params(deep)

    def warm_up(self) -> None:
        """Do start-up work, which is excluded from `seconds`. Numba's compilation is always excluded."""

    def check_params(self) -> None:
        """Validate the constructor arguments against their annotations.

        An annotation with a name that exists only for a type checker is ignored.

        Raises
        ------
        InputError
            If an argument does not match its annotation.
        """
        defaults = _get_constructor_defaults(type(self).__init__)
        for name, validator in _build_validators(type(self).__init__).items():
            value = getattr(self, name)
            if value is defaults[name]:
                continue
            try:
                validator.validate_python(_convert_to_builtin(value), strict=True)
            except pydantic.ValidationError as error:
                expectation = describe_validation_errors(error.errors())
                raise InputError(f"{type(self).__name__}: invalid {name}={value!r}: {expectation}.") from None

    def score(self, X: Any, y: Any) -> float:
        """Score the predictions for `X`. Higher is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The test samples.
        y : array-like of shape (n_samples,)
            Their outcomes.

        Returns
        -------
        float
            R squared (Gaussian), the negative mean deviance (binomial, Poisson) or Harrell's C (Cox).
        """
        family = getattr(self, "family_", None) or getattr(self, "family", None)
        family = infer_family(y) if family in (None, "auto") else str(family)
        y = validate_outcome(y, family)
        predictions = self.predict(X)
        if family == "cox":
            return compute_harrell_c(y, predictions)
        if family == "gaussian":
            # Imported here, because sklearn.metrics doubles the import time of scikit-learn in every worker.
            from sklearn.metrics import r2_score

            return r2_score(y, predictions)
        return -compute_mean_deviance(y, predictions, family)

    @property
    def selected_names_(self) -> list[str]:
        """The terms of `selected_`, written as ``A*B`` with the column names of a DataFrame."""
        column_names = self._get_column_names()
        return [format_term(term, column_names) for term in self.selected_]

    def terms(self) -> pd.DataFrame:
        """Return the ranked terms by name.

        Returns
        -------
        pandas.DataFrame
            One row for each term, with the columns `term`, `rank`, `selected`, `score` and `effect`.
        """
        column_names = self._get_column_names()
        return pd.DataFrame(build_terms_table(extract_fit(self, len(column_names)), column_names))

    def _get_column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{column_index}" for column_index in range(self.n_features_in_)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@functools.cache
def _get_constructor_defaults(constructor: Callable[..., None]) -> dict[str, Any]:
    signature = inspect.signature(constructor, annotation_format=annotationlib.Format.FORWARDREF)
    _, *parameters = signature.parameters.values()
    return {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


@functools.cache
def _build_validators(constructor: Callable[..., None]) -> dict[str, pydantic.TypeAdapter]:
    """Return a validator for each parameter of `constructor` whose annotation can be evaluated."""
    annotations = resolve_annotations(constructor)
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    return {
        name: pydantic.TypeAdapter(annotations[name], config=config)
        for name in _get_constructor_defaults(constructor)
        if name in annotations
    }


def _convert_to_builtin(value: Any) -> Any:
    """Convert the arrays, ranges and NumPy scalars in `value` to the built-in types that annotations name."""
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return value.tolist()
    if isinstance(value, tuple):
        return tuple(map(_convert_to_builtin, value))
    if isinstance(value, list | range):
        return list(map(_convert_to_builtin, value))
    return value
