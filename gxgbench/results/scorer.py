"""Application of the registered metrics to fits, when they are made or later from the store."""

import functools
import itertools
import json
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from gxgbench.base.fit_result import Fit
from gxgbench.base.metric import Metric
from gxgbench.base.scoring_target import ScoringTarget
from gxgbench.discovery.registry import BUNDLED_OWNER, Registry
from gxgbench.exceptions import InputError, Undefined
from gxgbench.storage.records import Cell, TaskRow
from gxgbench.storage.serialization import decode_fit, decode_target
from gxgbench.storage.store import Store
from gxgbench.utils.hashing import compute_code_digest, compute_digest
from gxgbench.utils.log import logger

LEADING_COLUMNS = ("scenario", "method", "replicate", "status", "seconds")
TRAILING_COLUMNS = ("converged", "largest_size", "tuning", "reason", "notes", "traceback", "repeat")
METRIC_ERROR_PREFIX = "the metric failed"
_ROWS_PER_TRANSACTION = 2000


class Scorer:
    """The metrics of `registry`, the bundled ones first.

    `description` holds each metric's metadata and code digest, and `name` is the digest of that.
    """

    def __init__(self, registry: Registry) -> None:
        self.metrics: dict[str, Metric] = {}
        self._load_errors = registry.describe_load_errors()
        entries = [registry.get_entry("metric", name) for name in registry.entries["metric"]]
        for entry in sorted(entries, key=lambda entry: entry.owner != BUNDLED_OWNER):
            if entry.name in LEADING_COLUMNS + TRAILING_COLUMNS:
                raise InputError(f"{entry} has the name of a column of the results. Rename it.")
            try:
                self.metrics[entry.name] = entry.load_target()
            except InputError as error:
                self._load_errors.append(str(error))
        self.description = _describe_metrics(self.metrics)
        self.name = compute_digest(self.description)

    def log_load_errors(self) -> None:
        """Log a warning for each plugin or metric that could not be loaded."""
        for message in self._load_errors:
            logger.warning(message)

    def score(
        self, fit: Fit, target: ScoringTarget, metric_names: Iterable[str] | None = None
    ) -> tuple[dict[str, float], dict[str, str]]:
        """Return the scores of `fit`, and the reason for each applicable metric that has no value."""
        scores = {}
        reasons = {}
        for name in self.metrics if metric_names is None else metric_names:
            if not _is_applicable(self.metrics[name], target):
                continue
            try:
                scores[name] = _evaluate_metric(self.metrics[name], fit, target)
            except Undefined as reason:
                reasons[name] = str(reason)
            except Exception as error:
                reasons[name] = f"{METRIC_ERROR_PREFIX} with {type(error).__name__}: {error}"
        return scores, reasons

    def update_scores(self, store: Store, cells: Sequence[Cell]) -> None:
        """Compute the new and edited metrics from the stored fits of `cells`, and write them to `store`."""
        stored_metric_sets = store.read_metric_sets()

        @functools.cache
        def find_outdated_metrics(metric_set: str) -> tuple[list[str], str]:
            """Return the metrics to recompute, and the digest of the metric set that results."""
            stored_metrics = stored_metric_sets.get(metric_set) or store.read_metric_sets()[metric_set]
            names = [
                name for name, metadata in self.description.items() if stored_metrics.get(name) != metadata
            ]
            combined_metrics = stored_metrics | self.description
            if names:
                store.add_metric_set(compute_digest(combined_metrics), combined_metrics)
            return names, compute_digest(combined_metrics)

        for cell in cells:
            updated_rows = (
                self._rescore_row(store, cell, row, *find_outdated_metrics(row.metric_set))
                for row in store.iterate_rows(cell)
                if row.status == "ok" and find_outdated_metrics(row.metric_set)[0]
            )
            for batch in itertools.batched(updated_rows, _ROWS_PER_TRANSACTION, strict=False):
                store.replace_rows(batch)

    def _rescore_row(
        self, store: Store, cell: Cell, row: TaskRow, metric_names: list[str], metric_set: str
    ) -> TaskRow:
        fit_blob = store.read_fit(row.signature, row.replicate)
        target_blob = store.read_target(cell.data_signature, row.replicate)
        assert fit_blob is not None and target_blob is not None
        scores, reasons = self.score(decode_fit(fit_blob), decode_target(target_blob), metric_names)
        return row._replace(
            scores=_replace_json_items(row.scores, metric_names, scores),
            undefined=_replace_json_items(row.undefined, metric_names, reasons),
            metric_set=metric_set,
        )


def _describe_metrics(metrics: dict[str, Metric]) -> dict[str, dict[str, Any]]:
    digests_by_module: dict[str, str] = {}
    descriptions = {}
    for name, metric in metrics.items():
        module_name = getattr(metric.function, "func", metric.function).__module__
        if module_name not in digests_by_module or module_name == "__main__":
            digests_by_module[module_name] = compute_code_digest(metric.function)
        descriptions[name] = metric.get_metadata() | {"code": digests_by_module[module_name]}
    return descriptions


def _is_applicable(metric: Metric, target: ScoringTarget) -> bool:
    if metric.families and target.outcomes.family not in metric.families:
        return False
    truth = target.truth
    is_available = {
        "truth": truth is not None,
        "implicants": bool(truth and truth.implicants),
        "proxies": bool(truth and truth.proxies),
        "predictions": target.outcomes.y is not None,
    }
    return all(map(is_available.get, metric.needs))


def _evaluate_metric(metric: Metric, fit: Fit, target: ScoringTarget) -> float:
    if "predictions" in metric.needs and fit.predictions is None:
        raise Undefined("the method does not predict")
    value = float(metric.function(fit, target.truth, target.outcomes))  # type: ignore[arg-type]
    if not math.isfinite(value):
        raise Undefined(f"the metric gave {value}")
    return value


def _replace_json_items(text: str, removed_keys: Collection[str], new_items: dict[str, Any]) -> str:
    return json.dumps(
        {key: value for key, value in json.loads(text).items() if key not in removed_keys} | new_items
    )
