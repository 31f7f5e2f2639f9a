"""The results of one run in the form that the gate compares with a baseline."""

import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gxgbench.base.scoring_target import ScoringTarget
from gxgbench.gate.baseline import (
    Baseline,
    CellKey,
    CellRecord,
    ScenarioRecord,
    ScoreRecord,
    round_significant,
)
from gxgbench.results.view import Results
from gxgbench.storage.records import Cell

_CHECKSUM_DIGITS = 7
_TRUTH_CHECKSUM_MODULUS = 10_000
_SEED_SD_DIGITS = 3
_NEGLIGIBLE_RELATIVE_SD = 1e-12


@dataclass
class Measurement:
    """The scores of one run as a baseline, with the details that a baseline does not store."""

    record: Baseline
    metrics: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The result of `Metric.get_metadata` for each metric."""
    task_reasons: dict[tuple[CellKey, int], str] = field(default_factory=dict)
    """The reason why a task has no scores, by cell and replicate."""
    missing_score_reasons: dict[tuple[CellKey, str], str] = field(default_factory=dict)
    """The reason why a score is missing, by cell and metric."""
    load_errors: Mapping[str, str] = field(default_factory=dict)
    """The error of each method that could not be loaded, by label."""
    fit_digests: dict[CellKey, str] = field(default_factory=dict)
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The rows of results.csv."""

    def add_results(self, results: Results) -> None:
        """Record every cell of `results`."""
        self.metrics = results.metrics
        self.rows = results.to_frame()
        for cell in results.cells:
            self._add_cell(results, cell)
        scored_metrics = {metric for _, record in self.record.iterate_cells() for metric in record.scores}
        self.record.directions = {
            metric: metadata["direction"]
            for metric, metadata in results.metrics.items()
            if metric in scored_metrics
        }

    def _add_cell(self, results: Results, cell: Cell) -> None:
        key = CellKey(cell.scenario, cell.method)
        record = CellRecord(replicate_count=cell.replicates)
        scenario = self.record.scenarios.setdefault(cell.scenario, ScenarioRecord())
        scenario.methods[cell.method] = record
        fit_digest = hashlib.sha256()
        replicate_scores = []
        for row in results.iterate_rows(cell):
            fit_digest.update(results.store.read_fit(cell.signature, row.replicate) or b"")
            replicate_scores.append(json.loads(row.scores))
            for metric, reason in json.loads(row.undefined).items():
                self.missing_score_reasons[key, metric] = reason
            if row.status != "ok":
                record.unscored_statuses[row.replicate] = row.status
                repeat_hint = f" To repeat: {row.repeat}" if row.repeat else ""
                self.task_reasons[key, row.replicate] = row.reason + repeat_hint
            elif row.replicate not in scenario.checksums:
                target = results.load_target(cell, row.replicate)
                if target is not None:
                    scenario.checksums[row.replicate] = _compute_checksums(target)
        scenario.checksums = dict(sorted(scenario.checksums.items()))
        for metric in results.metrics:
            if any(metric in scores for scores in replicate_scores):
                values = [scores.get(metric) for scores in replicate_scores]
                record.scores[metric] = ScoreRecord.from_values(values)
        self.fit_digests[key] = fit_digest.hexdigest()


def add_seed_variation(record: CellRecord, other_seed_records: Sequence[CellRecord]) -> None:
    """Mark `record` as stochastic, and store how its scores vary between method seeds.

    `other_seed_records` hold the same cell under the other seeds.
    """
    records = [record, *other_seed_records]
    record.is_stochastic = True
    record.seed_count = len(records)
    for metric, score_record in record.scores.items():
        scores = np.array([seed_record.get_scores(metric) for seed_record in records])
        score_record.seed_sd = _compute_seed_sd(scores)
        score_record.missing_count = int(np.isnan(scores).sum())


def _compute_seed_sd(scores: np.ndarray) -> float:
    """Compute the pooled standard deviation within the replicates of `scores`, seeds by replicates."""
    score_counts = np.isfinite(scores).sum(axis=0)
    replicate_means = np.nansum(scores, axis=0) / np.maximum(score_counts, 1)
    degrees_of_freedom = np.maximum(score_counts - 1, 0).sum()
    seed_sd = np.sqrt(np.nansum((scores - replicate_means) ** 2) / max(degrees_of_freedom, 1))
    if seed_sd <= _NEGLIGIBLE_RELATIVE_SD * np.nanmax(np.abs(scores)):
        return 0.0
    return round_significant(seed_sd, _SEED_SD_DIGITS)


def _compute_checksums(target: ScoringTarget) -> list[float]:
    """Return the checksums of the data of `target`, followed by one of its true terms."""
    true_terms = sorted(target.truth.terms) if target.truth else None
    truth_checksum = zlib.crc32(repr(true_terms).encode()) % _TRUTH_CHECKSUM_MODULUS
    return [*(round_significant(value, _CHECKSUM_DIGITS) for value in target.checksum), truth_checksum]
