"""The base class of the bundled methods: input validation and the scikit-learn interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.special import logit
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from gxgbench.base.method import Method
from gxgbench.base.outcomes import FAMILIES, Family, infer_family, validate_outcome
from gxgbench.exceptions import InputError, NotApplicable

FamilyChoice = Literal["auto", Family]
Columns = Sequence[int] | Sequence[str] | None
"""Column indices, or column names when X is a DataFrame."""

_MIN_SAMPLES = 3
_MAX_LOG_ODDS = 750.0  # Exceeds the absolute log odds of every float strictly between 0 and 1.


@dataclass(frozen=True)
class Problem:
    """The validated training data that a method receives."""

    X: np.ndarray
    """All input columns, as C-ordered finite floats. It may be the caller's array, so never modify it."""
    y: np.ndarray
    family: Family
    gene_indices: np.ndarray
    """The indices of the columns that terms may use: neither covariates nor constant. It may be empty."""
    covariate_indices: np.ndarray
    """The indices of the covariate columns."""


class BundledMethod(Method):
    """A method with validated input. A subclass has the parameters `family` and `covariates`.

    It implements `_fit_problem` and `_predict_samples`.

    The scikit-learn estimator type follows the family. A binomial estimator is a classifier, because scorers
    such as "roc_auc" select the positive class's probability only for classifiers; `predict` still returns
    that probability, not a label. A Gaussian or Poisson estimator is a regressor, and a Cox estimator is
    neither. Before `fit`, `family="auto"` is a regressor if the method supports Gaussian outcomes.

    Attributes
    ----------
    family_ : str
        The family that was fitted.
    classes_ : ndarray of shape (2,)
        The class labels, in the order of the columns of `predict_proba`. Only a binomial fit has it.
    """

    families: ClassVar[tuple[str, ...]] = FAMILIES
    family: FamilyChoice
    covariates: Columns
    _learns_linear_main_effects: ClassVar[bool] = False
    """Whether `fit` selects and estimates linear main effects. If not, the tag `poor_score` is set."""

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the method to the training data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The genes and the covariates, without missing values.
        y : array-like of shape (n_samples,)
            The outcome. For the Cox family, it is the structured array from `gxgbench.survival`.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the outcome is invalid.
        NotApplicable
            If the method does not support the family or the size of the data.
        """
        self.check_params()
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = validate_data(self, X, dtype=np.float64, order="C", ensure_min_samples=_MIN_SAMPLES)
        y = np.asarray(y)
        if not y.dtype.names:
            y = column_or_1d(y, warn=True)
        family = infer_family(y) if self.family == "auto" else self.family
        if family not in self.families:
            raise NotApplicable(
                f"{type(self).__name__} does not fit {family} outcomes. "
                f"Supported families: {', '.join(self.families)}."
            )
        y = validate_outcome(y, family)
        check_consistent_length(X, y)
        _check_outcome_is_informative(y, family)
        covariate_indices = self._resolve_column_indices(self.covariates)
        gene_indices = np.setdiff1d(np.flatnonzero(np.ptp(X, axis=0) > 0), covariate_indices)

        self.family_ = family
        if family == "binomial":
            self.classes_ = np.array([0, 1])
        elif hasattr(self, "classes_"):
            del self.classes_
        self._fit_problem(
            Problem(_ensure_writable(X), _ensure_writable(y), family, gene_indices, covariate_indices)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the expected outcome, or the log relative hazard for the Cox family.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The samples, with the columns of the training data.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions. For the binomial family, they are probabilities of class 1, not labels.
        """
        return self._predict_samples(self._validate_samples(X))

    def _get_family(self) -> FamilyChoice:
        """Return the fitted family, or the `family` parameter before `fit`."""
        return getattr(self, "family_", self.family)

    def _is_binomial(self) -> bool:
        return self._get_family() == "binomial"

    @available_if(_is_binomial)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the class probabilities. Only a binomial estimator has this method.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The samples, with the columns of the training data.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The probability of each class in `classes_`. The second column equals `predict(X)`.
        """
        probabilities = self.predict(X)
        return np.column_stack((1 - probabilities, probabilities))

    # A meta-estimator such as GridSearchCV copies the type of the unfitted estimator, which is "regressor"
    # for `family="auto"`. Ranking scorers can then use only this one-dimensional response.
    @available_if(_is_binomial)
    def decision_function(self, X: Any) -> np.ndarray:
        """Predict the log odds of the second class. Only a binomial estimator has this method.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The samples, with the columns of the training data.

        Returns
        -------
        ndarray of shape (n_samples,)
            The logit of `predict(X)`, which is clipped so that the probabilities 0 and 1 are finite.
        """
        return np.clip(logit(self.predict(X)), -_MAX_LOG_ODDS, _MAX_LOG_ODDS)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        family = self._get_family()
        if family == "binomial":
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=False)
        elif family in ("gaussian", "poisson") or (family == "auto" and "gaussian" in self.families):
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags(poor_score=not self._learns_linear_main_effects)
        elif self.families == ("binomial",):
            # scikit-learn's checks supply a binary outcome only to an estimator that has this tag.
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _fit_problem(self, problem: Problem) -> None:
        """Fit `problem`, and set `selected_`, `ranking_` and the state that `_predict_samples` uses."""
        raise NotImplementedError

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        """Return the predictions for the validated samples `X`."""
        raise NotImplementedError

    def _validate_samples(self, X: Any) -> np.ndarray:
        """Return `X` as a float array, after checking that its columns are those of the training data."""
        check_is_fitted(self, "selected_")
        return _ensure_writable(validate_data(self, X, dtype=np.float64, order="C", reset=False))

    def _resolve_column_indices(self, columns: Columns) -> np.ndarray:
        """Return the sorted unique indices of `columns`, which are indices or names."""
        index_by_name = {name: index for index, name in enumerate(getattr(self, "feature_names_in_", ()))}
        indices = []
        for column in () if columns is None else columns:
            index = index_by_name.get(column) if isinstance(column, str) else column
            if index is None or not 0 <= index < self.n_features_in_:
                raise InputError(
                    f"Unknown column {column!r}: expected an index from 0 to {self.n_features_in_ - 1}, "
                    "or a column name if X is a DataFrame."
                )
            indices.append(index)
        return np.unique(np.array(indices, dtype=np.int64))


def _check_outcome_is_informative(y: np.ndarray, family: Family) -> None:
    """Raise InputError if the likelihood of `y` in `family` cannot identify any effect."""
    if family == "cox" and not y["event"].any():
        raise InputError(
            f"The survival outcome y has no events: all {len(y)} samples are censored. "
            "Check that events are coded as 1."
        )
    if family == "binomial" and np.ptp(y) == 0:
        raise InputError(
            f"The binomial outcome y has only one class: all {len(y)} values are {y[0]:g}. "
            "Provide samples of both classes."
        )


def _ensure_writable(array: np.ndarray) -> np.ndarray:
    """Copy `array` if it is read-only, because numba would compile every kernel again for that type."""
    return np.require(array, requirements="W")
