"""The estimator that wraps an R file with a `fit` function and an optional `predict` function."""

import uuid
import weakref
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from gxgbench.base.fit_extraction import InvalidFitError
from gxgbench.base.method import Method
from gxgbench.base.outcomes import infer_family, validate_outcome
from gxgbench.base.terms import Term
from gxgbench.exceptions import UnknownNameError
from gxgbench.r.session import RSession
from gxgbench.utils.file_tracking import record_file_access

_COLUMN_INDEX_PARAMETERS = frozenset({"snps", "factors", "covariates"})


class RMethod(Method):
    """The base of the class that `r_method` creates for each file.

    The parameters are those of the R function `fit` after `X` and `y`.
    """

    source_path: ClassVar[Path]
    source_files: ClassVar[frozenset[Path]]
    """`source_path` and the files that it sources."""
    r_defaults: ClassVar[dict[str, Any]]
    """The defaults of the parameters, with None where R computes the default."""
    library_versions: ClassVar[dict[str, str]]
    code_digest: ClassVar[str]
    _session: ClassVar[RSession | None] = None
    _released_model_ids: ClassVar[list[str]]
    """The models whose estimators were garbage-collected. R deletes them before the next fit."""

    family: str
    random_state: int | None

    def __init__(self, **params: Any) -> None:
        defaults = self.get_parameter_defaults()
        if unknown_names := params.keys() - defaults.keys():
            raise UnknownNameError("parameter", min(unknown_names), defaults)
        for name, value in (defaults | params).items():
            setattr(self, name, value)

    @classmethod
    def get_parameter_defaults(cls) -> dict[str, Any]:
        return cls.r_defaults | {"family": "auto", "random_state": None}

    @classmethod
    def get_library_versions(cls) -> dict[str, str]:
        return dict(cls.library_versions)

    @classmethod
    def compute_code_digest(cls) -> str:
        """Return the digest of the parsed R code and of the versions of R and the loaded packages."""
        return cls.code_digest

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.get_parameter_defaults()}

    def warm_up(self) -> None:
        self._get_session()

    def fit(self, X: Any, y: Any) -> Self:
        """Call the R function `fit` on `X` and `y`. Its return value stays in R for `predict`."""
        X = validate_data(self, X, dtype=float)
        self.family_ = infer_family(y) if self.family == "auto" else self.family
        y = validate_outcome(y, self.family_)
        session = self._get_session()
        self._model_id = uuid.uuid4().hex
        weakref.finalize(self, self._released_model_ids.append, self._model_id)
        released_ids = [self._released_model_ids.pop() for _ in range(len(self._released_model_ids))]
        session.write_array("X", X)
        session.write_array("y", np.column_stack([y["time"], y["event"]]) if self.family_ == "cox" else y)
        arguments = (*X.shape, self.family_, self.random_state, self._build_r_arguments(), released_ids)
        self._set_fitted_attributes(
            self._call_function(session, "fit_model", self._model_id, *arguments) or {}
        )
        return self

    def _build_r_arguments(self) -> dict[str, Any]:
        """Return the named arguments of the R function `fit`, with 1-based column indices."""
        params: dict[str, Any] = self.get_params() | {"family": self.family_}
        arguments = {name: params[name] for name in self.r_defaults if params[name] is not None}
        for name in _COLUMN_INDEX_PARAMETERS.intersection(self.r_defaults):
            arguments[name] = [index + 1 for index in arguments.get(name, ())]
        return arguments

    def _set_fitted_attributes(self, result: dict[str, Any]) -> None:
        """Convert `result`, the documented elements of the list that R returned."""
        if "selected" not in result or not result.keys() & {"ranking", "path"}:
            raise InvalidFitError("fit() must return a list with `selected`, and `ranking` or `path`.")
        self.selected_ = self._convert_terms(result["selected"])
        if "path" in result:
            self.path_ = [
                _zip_terms(self._convert_terms(step["terms"]), step["effects"]) for step in result["path"]
            ]
        else:
            self.ranking_ = self._convert_terms(result["ranking"])
            if result.get("importances"):
                self.importances_ = _zip_terms(self.ranking_, result["importances"])
        if result.get("effects"):
            self.effects_ = _zip_terms(self.selected_, result["effects"])
        for name in ("converged", "tuning", "details"):
            if result.get(name) is not None:
                setattr(self, f"{name}_", result[name])

    def _convert_terms(self, r_terms: list[list[Any]]) -> list[Term]:
        """Validate the 1-based `r_terms`, and return them as sorted 0-based terms."""
        for r_term in r_terms:
            if not all(type(index) is int and 1 <= index <= self.n_features_in_ for index in r_term):
                raise InvalidFitError(
                    f"Invalid term {r_term}: expected a vector of column indices in 1..{self.n_features_in_}."
                )
        return [tuple(sorted(index - 1 for index in r_term)) for r_term in r_terms]

    @classmethod
    def _get_session(cls) -> RSession:
        """Return the class's R process, and start it if it is not running."""
        if cls._session is None or not cls._session.is_running:
            session = RSession()
            cls._call_function(session, "load_plugin", cls.source_path)
            cls._session = session
            cls._released_model_ids = []
        return cls._session

    @classmethod
    def _call_function(cls, session: RSession, function_name: str, *arguments: Any) -> Any:
        """Call `function_name` in `session`, and record the files that R opened, even after an error."""
        try:
            return session.call_function(function_name, *arguments)
        finally:
            while session.file_accesses:
                path, is_write = session.file_accesses.pop()
                # Source files count by their parsed code, so that a comment recomputes nothing.
                if Path(path).resolve() not in cls.source_files:
                    record_file_access(cls.__module__, path, is_write)


class PredictingRMethod(RMethod):
    """The base class for a file that defines `predict`."""

    def predict(self, X: Any) -> np.ndarray:
        """Call the R function `predict` on the fitted model and `X`."""
        check_is_fitted(self, "selected_")
        X = validate_data(self, X, dtype=float, reset=False)
        session = self._get_session()
        session.write_array("X", X)
        self._call_function(session, "predict_outcomes", self._model_id, *X.shape)
        return session.read_array("predictions")


def _zip_terms(terms: list[Term], values: list[float]) -> dict[Term, float]:
    if len(terms) != len(values):
        raise InvalidFitError(f"fit() returned {len(values)} effects or importances for {len(terms)} terms.")
    return dict(zip(terms, values, strict=True))
