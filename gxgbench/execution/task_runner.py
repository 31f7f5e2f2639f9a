"""One task as a worker runs it: draw the data, fit the method and score the fit."""

import copy
import functools
import json
import random
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gxgbench.base.fit_extraction import extract_fit, validate_predictions
from gxgbench.base.fit_result import Fit
from gxgbench.base.method import Method
from gxgbench.base.scenario import Data
from gxgbench.base.scoring_target import ScoringTarget, make_read_only
from gxgbench.datasets.imputation import impute_missing_values
from gxgbench.exceptions import NotApplicable
from gxgbench.execution.timer import FitTimer
from gxgbench.metrics.selection import compute_true_positive_curve
from gxgbench.results.scorer import Scorer
from gxgbench.storage.records import Inputs, TaskResult, TaskRow
from gxgbench.storage.serialization import encode_fit, encode_target
from gxgbench.study.plan import PlannedCell
from gxgbench.study.spec_parser import Spec
from gxgbench.utils.file_tracking import collect_inputs, record_file_access, record_named_data_files
from gxgbench.utils.source_digest import find_imported_modules

_SEED_MODULUS = 2**31  # the range that R and numpy's global generator both accept


class TaskRequest(NamedTuple):
    """What a worker is sent for each task of a cell."""

    planned_cell: PlannedCell
    draw_only: bool = False
    """Whether to return only the replicate's scoring target, to compare it with a stored one."""


class _Replicate(NamedTuple):
    key: tuple[str, int]
    data: Data
    target: ScoringTarget
    target_blob: bytes


class TaskRunner:
    """Runs tasks, caching the last replicate's data, since its methods arrive consecutively."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._cached_replicate: _Replicate | None = None

    def run_task(self, request: TaskRequest, replicate_index: int, timer: FitTimer) -> TaskResult:
        planned_cell = request.planned_cell
        row = TaskRow(planned_cell.cell.signature, replicate_index, "ok")
        result = TaskResult(row, planned_cell.cell.data_signature)
        stage = "The scenario"
        try:
            replicate = self._draw_replicate(planned_cell, 0 if planned_cell.fixed_data else replicate_index)
            result = result._replace(target=replicate.target_blob)
            stage = "The method"
            if not request.draw_only:
                fit = _fit_cell(planned_cell, replicate.data, replicate_index, timer)
                result = result._replace(row=self._score_fit(row, fit, replicate, timer), fit=encode_fit(fit))
        except NotApplicable as reason:
            result = result._replace(row=row._replace(status="skipped", reason=str(reason)))
        except (Exception, SystemExit) as error:
            message = f"{stage} raised {type(error).__name__}: {error}"
            result = result._replace(
                row=row._replace(status="error", reason=message, traceback=traceback.format_exc())
            )
        return result._replace(
            scenario_inputs=_collect_plugin_inputs(
                type(planned_cell.scenario.scenario), planned_cell.scenario.spec
            ),
            method_inputs=_collect_plugin_inputs(planned_cell.method.estimator, planned_cell.method.spec),
        )

    def _draw_replicate(self, planned_cell: PlannedCell, replicate_index: int) -> _Replicate:
        key = (planned_cell.cell.data_signature, replicate_index)
        if self._cached_replicate is None or self._cached_replicate.key != key:
            scenario = planned_cell.scenario
            seed_global_generators(
                scenario.derive_seed(planned_cell.seed, replicate_index, "global") % _SEED_MODULUS
            )
            data = impute_missing_values(scenario.draw_data(planned_cell.seed, replicate_index))
            target = ScoringTarget.from_data(data)
            self._cached_replicate = _Replicate(key, data, target, encode_target(target))
        return self._cached_replicate

    def _score_fit(self, row: TaskRow, fit: Fit, replicate: _Replicate, timer: FitTimer) -> TaskRow:
        scores, reasons = self._scorer.score(fit, replicate.target)
        truth = replicate.target.truth
        return row._replace(
            seconds=timer.seconds,
            scores=json.dumps(scores),
            undefined=json.dumps(reasons),
            metric_set=self._scorer.name,
            converged=fit.converged,
            largest_size=fit.largest_size,
            tuning=fit.tuning,
            curve=compute_true_positive_curve(fit, truth).tobytes() if truth else None,
            notes=" ".join(replicate.data.notes),
        )


def fit_method(
    estimator: type[Method],
    params: Mapping[str, Any],
    data: Data,
    seed: int,
    stored_size: int,
    timer: FitTimer,
) -> Fit:
    """Fit a new instance of `estimator` to copies of the training samples, and predict the test samples."""
    method = configure_estimator(estimator, params, data, seed)
    method.warm_up()
    X, y = data.X.copy(), data.y.copy()
    X_test = data.X_test.copy() if data.X_test is not None and hasattr(method, "predict") else None
    seed_global_generators(seed)
    with timer.measure_time():
        method.fit(X, y)
        predictions = None if X_test is None else method.predict(X_test)
    fit = extract_fit(method, data.X.shape[1], data.covariates, stored_size)
    if X_test is not None:
        fit.predictions = make_read_only(validate_predictions(predictions, len(X_test), data.family))
    return fit


def configure_estimator(estimator: type[Method], params: Mapping[str, Any], data: Data, seed: int) -> Method:
    """Instantiate `estimator` with `params` and the properties of `data` that its constructor accepts."""
    accepted_names = estimator.get_parameter_defaults()
    requested_family = params.get("family", "auto")
    if data.family not in estimator.families or requested_family not in ("auto", data.family):
        raise NotApplicable(f"The method does not fit {data.family} outcomes.")
    if data.covariates and "covariates" not in accepted_names:
        raise NotApplicable("The method cannot adjust for covariates.")
    default_arguments = {
        "random_state": seed,
        "snps": list(data.snps),
        "factors": list(data.factors),
        "covariates": list(data.covariates),
        "screened_out": data.screened_out,
    }
    fixed_arguments: dict[str, Any] = {"family": data.family}
    if estimator.uses_truth:
        if data.truth is None:
            raise NotApplicable("The method needs the true terms, which these data do not state.")
        fixed_arguments["truth"] = list(data.truth.terms)
    arguments = default_arguments | copy.deepcopy(dict(params)) | fixed_arguments
    return estimator(**{name: value for name, value in arguments.items() if name in accepted_names})


def seed_global_generators(seed: int) -> None:
    """Seed the global generators, which makes the plugins that draw from them reproducible."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _fit_cell(planned_cell: PlannedCell, data: Data, replicate_index: int, timer: FitTimer) -> Fit:
    method = planned_cell.method
    for value in method.spec.params.values():
        # Compiled code may read a file that a parameter names without calling Python's `open`.
        if isinstance(value, str) and Path(value).is_file():
            record_file_access(method.estimator.__module__, value)
    seed = (
        planned_cell.scenario.derive_seed(planned_cell.method_seed, replicate_index, "method") % _SEED_MODULUS
    )
    return fit_method(method.estimator, method.spec.params, data, seed, planned_cell.stored_size, timer)


def _collect_plugin_inputs(definition: type, spec: Spec) -> Inputs:
    """Return the inputs of a plugin's class, and of the functions among its parameters, such as a screen."""
    functions = [getattr(value, "func", value) for value in spec.params.values() if callable(value)]
    module_names = [
        name
        for item in (definition, *functions)
        for name in _find_plugin_modules(getattr(item, "__module__", None))
    ]
    return collect_inputs(definition.__module__, module_names)


@functools.cache
def _find_plugin_modules(module_name: str | None) -> list[str]:
    """Return `module_name` and its helper modules, and record the binary files that they name."""
    if module_name is None or module_name.partition(".")[0] == "gxgbench":
        return []  # The temporary files of the real-data scenario count through its identity.
    module_names = list({module_name: None} | find_imported_modules(module_name)[0])
    for name in module_names:
        record_named_data_files(name)
    return module_names
