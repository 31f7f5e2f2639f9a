"""The method contract, checked on small data sets for every declared family."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from gxgbench.base.fit_extraction import InvalidFitError, extract_fit
from gxgbench.base.fit_result import Fit
from gxgbench.base.method import Method
from gxgbench.base.scenario import Data
from gxgbench.discovery.file_loader import PLUGIN_SUFFIXES
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError, NotApplicable
from gxgbench.execution.task_runner import configure_estimator, fit_method, seed_global_generators
from gxgbench.execution.timer import FitTimer
from gxgbench.plugin_kit.check_datasets import (
    CONSTANT_COLUMN_INDEX,
    SEPARATING_COLUMN_INDEX,
    DatasetFactory,
    GeneType,
)
from gxgbench.study.plan import STORED_SIZE, PlannedMethod, plan_methods

type _Check = Callable[[], object]

_SEED = 7
_UNSORTED_COLUMN_NAMES = ("rs0", "rs6", "rs12", "rs5", "rs11", "rs4", "rs10", "rs3")


def check_method(method: Any, plugins: Iterable[str | Path] = ()) -> pd.DataFrame:
    """Check a method against the contract, on small expression and SNP data of each declared family.

    Parameters
    ----------
    method : str, Path, Method or type
        A method specification such as ``"ptensor:n_starts=2"``, a `Method` subclass or instance, or a
        plugin file or the name of an installed plugin package, which selects all of its methods.
    plugins : list of str or Path, optional
        Plugin files in Python or R that register `method`.

    Returns
    -------
    pandas.DataFrame
        One row for each check and data type, with the columns `method`, `family`, `genes`, `check`,
        `status` and `reason`. `status` is "passed", "failed" or "skipped".

    Raises
    ------
    InputError
        If `method` is unknown, has an invalid parameter, or is a file that registers no method.
    """
    is_file = isinstance(method, str | Path) and Path(method).suffix.lower() in PLUGIN_SUFFIXES
    registry = Registry([*plugins, method] if is_file else plugins)
    owner = str(Path(method) if is_file else method)
    method_names = [
        name
        for name, entries in registry.entries["method"].items()
        if any(entry.owner == owner for entry in entries)
    ]
    if is_file and not method_names:
        raise InputError("\n".join(registry.describe_load_errors()) or f"'{method}' registers no method.")
    with warnings.catch_warnings(action="ignore"):
        rows = [
            (planned_method.spec.label, family, *row)
            for planned_method in plan_methods(method_names or [method], registry)
            for family in planned_method.estimator.families
            for row in _check_family(planned_method, family)
        ]
    return pd.DataFrame(rows, columns=["method", "family", "genes", "check", "status", "reason"])


def _check_family(method: PlannedMethod, family: Any) -> Iterator[tuple[str, str, str, str]]:
    """Yield the gene type, name, status and reason of each check of `method` for `family`."""
    is_applicable = False
    for gene_type in get_args(GeneType):
        suite = _CheckSuite(method, DatasetFactory(family, gene_type))
        status, reason = _run_check(suite.check_regular_fit)
        yield gene_type, "valid terms and predictions", status, reason
        is_applicable |= status != "skipped"
        if status == "passed":
            for name, check in suite.list_further_checks().items():
                yield gene_type, name, *_run_check(check)
    if not is_applicable:
        yield "", "the declared family", "failed", "The method fits neither expression nor SNP data."


def _run_check(check: _Check) -> tuple[str, str]:
    """Call `check`, and return its status and the reason."""
    try:
        check()
    except NotApplicable as error:
        return "skipped", str(error)
    except InvalidFitError as error:
        return "failed", str(error)
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"
    return "passed", ""


class _CheckSuite:
    """The checks of `method` on the data sets of `factory`. A check fails by raising an exception."""

    def __init__(self, method: PlannedMethod, factory: DatasetFactory) -> None:
        self._method = method
        self._factory = factory

    def check_regular_fit(self) -> None:
        self._fit_data(self._factory.create_regular_data())

    def list_further_checks(self) -> dict[str, _Check]:
        """Return, by name, the checks that run if `check_regular_fit` passes."""
        factory = self._factory
        checks: dict[str, _Check] = {
            "the same result for the same seed": self._check_reproducibility,
            "inputs untouched": self._check_inputs_unmodified,
            "no dependence on column names": self._check_name_independence,
            "a constant column": self._check_constant_column,
            "duplicate columns": lambda: self._fit_data(factory.create_duplicate_column_data()),
            "one predictor": lambda: self._fit_data(factory.create_single_column_data()),
            "a covariate": lambda: self._fit_data(factory.create_covariate_data()),
        }
        if factory.family in ("binomial", "cox"):
            checks["perfect separation"] = self._check_separation
            checks["few events"] = self._check_rare_events
        if factory.family == "cox":
            checks["tied times"] = lambda: self._fit_data(factory.create_tied_time_data())
        return checks

    def _fit_data(self, data: Data) -> Fit:
        """Fit the method to copies of the arrays of `data`, as a task does."""
        method = self._method
        return fit_method(method.estimator, method.spec.params, data, _SEED, STORED_SIZE, FitTimer())

    def _fit_estimator(self, X: Any, data: Data) -> Method:
        """Return the estimator fitted to `X` and to the outcome of `data`, neither of which is copied."""
        seed_global_generators(_SEED)
        estimator = configure_estimator(self._method.estimator, self._method.spec.params, data, _SEED)
        estimator.fit(X, data.y)
        return estimator

    def _check_reproducibility(self) -> None:
        first_fit = self._fit_data(self._factory.create_regular_data())
        self._fit_data(self._factory.create_duplicate_column_data())  # This exposes state shared by fits.
        second_fit = self._fit_data(self._factory.create_regular_data())
        if (
            first_fit.ranking != second_fit.ranking
            or first_fit.selected != second_fit.selected
            or not np.array_equal(np.asarray(first_fit.predictions), np.asarray(second_fit.predictions))
        ):
            raise InvalidFitError(
                "Two fits with the same seed differ. Derive all random numbers from the constructor "
                "argument `random_state`, and share no state between fits."
            )

    def _check_inputs_unmodified(self) -> None:
        data = self._factory.create_regular_data()
        estimator = self._fit_estimator(data.X, data)
        if hasattr(estimator, "predict"):
            estimator.predict(data.X_test)
        original_data = self._factory.create_regular_data()
        for name in ("X", "y", "X_test"):
            if not np.array_equal(getattr(data, name), getattr(original_data, name)):
                raise InvalidFitError(f"{name} was modified in place.")

    def _check_name_independence(self) -> None:
        data = self._factory.create_regular_data()
        results = []
        has_error = False
        for column_names in (data.names, data.names[::-1], _UNSORTED_COLUMN_NAMES):
            try:
                estimator = self._fit_estimator(pd.DataFrame(data.X, columns=list(column_names)), data)
                fit = extract_fit(estimator, len(column_names))
                results.append((fit.ranking, fit.selected))
            except Exception:
                has_error = True
        if not results:
            raise NotApplicable("The method does not accept a DataFrame, so it receives no column names.")
        if has_error or any(result != results[0] for result in results):
            raise InvalidFitError("Renaming the columns changed the result.")

    def _check_constant_column(self) -> None:
        fit = self._fit_data(self._factory.create_constant_column_data())
        if any(CONSTANT_COLUMN_INDEX in term for term in fit.selected):
            raise InvalidFitError(f"The constant column {CONSTANT_COLUMN_INDEX} was selected.")

    def _check_separation(self) -> None:
        fit = self._fit_data(self._factory.create_separated_data())
        ranks_main_effects = any(len(term) == 1 for term in fit.ranking)
        if ranks_main_effects and SEPARATING_COLUMN_INDEX not in fit.ranking[0]:
            raise InvalidFitError(
                f"Column {SEPARATING_COLUMN_INDEX} determines the outcome, but {fit.ranking[0]} ranks first."
            )

    def _check_rare_events(self) -> None:
        try:
            self._fit_data(self._factory.create_rare_event_data())
        except InputError as error:
            raise NotApplicable(f"The method rejected the data: {error}") from None
