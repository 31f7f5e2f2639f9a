"""The comparison of a measurement with a baseline: a verdict for each scenario, method and metric."""

import enum
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxgbench.gate.baseline import Baseline, CellKey, CellRecord
from gxgbench.gate.measurement import Measurement
from gxgbench.gate.thresholds import (
    LossBounds,
    MissingScoreCounts,
    compute_absolute_tolerance,
    compute_deterministic_bounds,
    compute_stochastic_bounds,
    has_excess_missing_scores,
    is_count_metric,
)
from gxgbench.storage.records import FAILURE_STATUSES


class VerdictKind(enum.StrEnum):
    """The values of the column `verdict`, which docs/gate.md defines."""

    OK = "ok"
    IMPROVED = "improved"
    NEW = "new"
    KNOWN_FAILURE = "known failure"
    REGRESSION = "regression"
    NEW_FAILURE = "new failure"
    MISSING_METHOD = "missing"
    MISSING_SCORE = "emptied"
    DATA_CHANGED = "data changed"


_PASSING_KINDS = (VerdictKind.OK, VerdictKind.IMPROVED, VerdictKind.NEW, VerdictKind.KNOWN_FAILURE)

_ATTRIBUTES_BY_COLUMN = {
    "scenario": "scenario",
    "method": "method",
    "score": "metric",
    "verdict": "kind",
    "passed": "passed",
    "detail": "detail",
    "n": "pair_count",
    "baseline": "baseline_mean",
    "current": "current_mean",
    "loss": "loss",
    "tolerance": "tolerance",
    "threshold": "threshold",
    "detectable": "detectable_loss",
}
"""The attribute of `Verdict` for each column of check.csv, which is a released format."""


class Verdict(NamedTuple):
    """One row of a check. `method` and `metric` are empty if it concerns a whole scenario or cell."""

    scenario: str
    method: str
    metric: str
    kind: VerdictKind
    detail: str = ""
    pair_count: int = 0
    """The number of replicates that have a score in both runs."""
    baseline_mean: float = math.nan
    current_mean: float = math.nan
    loss: float = math.nan
    """The mean loss. A positive value is worse, whatever the metric's direction."""
    tolerance: float = math.nan
    threshold: float = math.nan
    detectable_loss: float = math.nan

    @property
    def passed(self) -> bool:
        return self.kind in _PASSING_KINDS


def compute_verdicts(baseline: Baseline, measurement: Measurement) -> list[Verdict]:
    """Compare `measurement` with `baseline`, replicate by replicate."""
    return list(_Comparison(baseline, measurement).iterate_verdicts())


def tabulate_verdicts(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    """Return `verdicts` as a table with the columns of check.csv."""
    rows = [[getattr(verdict, name) for name in _ATTRIBUTES_BY_COLUMN.values()] for verdict in verdicts]
    table = pd.DataFrame(rows, columns=list(_ATTRIBUTES_BY_COLUMN))
    return table.assign(verdict=table["verdict"].map(str)).astype({"passed": bool})


class _Comparison:
    def __init__(self, baseline: Baseline, measurement: Measurement) -> None:
        self.baseline = baseline
        self.measurement = measurement
        self.baseline_cells = dict(baseline.iterate_cells())
        self.current_cells = dict(measurement.record.iterate_cells())
        self.stochastic_comparison_count = sum(
            len(record.scores) for record in self.baseline_cells.values() if record.is_stochastic
        )

    def iterate_verdicts(self) -> Iterator[Verdict]:
        """Yield the verdicts on the scenarios' data, followed by those on each cell of either run."""
        data_verdicts = list(self._compare_checksums())
        yield from data_verdicts
        changed_scenarios = {verdict.scenario for verdict in data_verdicts}
        for key in self.baseline_cells | self.current_cells:
            if key not in self.current_cells:
                default_detail = "The cell is in the baseline but not in the study."
                detail = self.measurement.load_errors.get(key.method, default_detail)
                yield Verdict(*key, "", VerdictKind.MISSING_METHOD, detail)
                continue
            yield from self._compare_statuses(key)
            if key not in self.baseline_cells:
                detail = "The cell is not in the baseline, so its scores are not checked."
                yield Verdict(*key, "", VerdictKind.NEW, detail)
            elif key.scenario not in changed_scenarios:
                yield from self._compare_metrics(key)

    def _compare_checksums(self) -> Iterator[Verdict]:
        current_scenarios = self.measurement.record.scenarios
        for label, scenario in self.baseline.scenarios.items():
            if label not in current_scenarios:
                continue
            if replicates := scenario.find_changed_replicates(current_scenarios[label]):
                detail = (
                    f"The data differ from the baseline's in {len(replicates)} of {len(scenario.checksums)} "
                    "replicates, so no score of this scenario was compared."
                )
                yield Verdict(label, "", "", VerdictKind.DATA_CHANGED, detail)

    def _compare_statuses(self, key: CellKey) -> Iterator[Verdict]:
        """Yield at most one verdict on the new failures of the cell `key`, and one on its known failures."""
        baseline_cell = self.baseline_cells.get(key)
        current_cell = self.current_cells[key]
        replicates_by_kind: dict[VerdictKind, list[int]] = {
            VerdictKind.NEW_FAILURE: [],
            VerdictKind.KNOWN_FAILURE: [],
        }
        for replicate, status in current_cell.unscored_statuses.items():
            # A cell that is not in the baseline may be skipped, but must not fail.
            baseline_status = (
                baseline_cell.unscored_statuses.get(replicate, "ok") if baseline_cell else "skipped"
            )
            if baseline_status in FAILURE_STATUSES:
                replicates_by_kind[VerdictKind.KNOWN_FAILURE].append(replicate)
            elif status != baseline_status:
                replicates_by_kind[VerdictKind.NEW_FAILURE].append(replicate)
        for kind, replicates in replicates_by_kind.items():
            if replicates:
                status = current_cell.unscored_statuses[replicates[0]]
                reason = self.measurement.task_reasons.get((key, replicates[0]), "")
                detail = f"{len(replicates)} of {current_cell.replicate_count} replicates, {status}: {reason}"
                yield Verdict(*key, "", kind, detail)

    def _compare_metrics(self, key: CellKey) -> Iterator[Verdict]:
        baseline_cell = self.baseline_cells[key]
        current_cell = self.current_cells[key]
        has_fit = ~np.isin(np.arange(baseline_cell.replicate_count), list(current_cell.unscored_statuses))
        for metric in baseline_cell.scores:
            baseline_scores = baseline_cell.get_scores(metric)
            current_scores = current_cell.get_scores(metric)
            is_expected = np.isfinite(baseline_scores) & has_fit
            is_paired = is_expected & np.isfinite(current_scores)
            missing_count = is_expected.sum() - is_paired.sum()
            if missing_count and not self._is_missingness_due_to_seed(key, metric):
                reason = self.measurement.missing_score_reasons.get((key, metric), "no metric computes it")
                detail = (
                    f"The score is missing in {missing_count} of {is_expected.sum()} replicates: {reason}."
                )
                yield Verdict(*key, metric, VerdictKind.MISSING_SCORE, detail)
            if is_paired.any():
                yield self._compare_scores(key, metric, baseline_scores[is_paired], current_scores[is_paired])
        if new_metrics := [metric for metric in current_cell.scores if metric not in baseline_cell.scores]:
            detail = f"These metrics are not in the baseline: {', '.join(new_metrics)}."
            yield Verdict(*key, "", VerdictKind.NEW, detail)

    def _is_missingness_due_to_seed(self, key: CellKey, metric: str) -> bool:
        """Return whether the cell `key` is stochastic and has no excess of missing scores of `metric`."""
        baseline_cell = self.baseline_cells[key]
        if not baseline_cell.is_stochastic:
            return False
        return not has_excess_missing_scores(
            _count_missing_scores(self.current_cells[key], metric),
            MissingScoreCounts(
                baseline_cell.scores[metric].missing_count,
                baseline_cell.seed_count * baseline_cell.replicate_count,
            ),
            self.stochastic_comparison_count,
        )

    def _compare_scores(
        self, key: CellKey, metric: str, baseline_scores: np.ndarray, current_scores: np.ndarray
    ) -> Verdict:
        """Return the verdict on `metric` in the cell `key`. The two arrays of scores are paired."""
        is_higher_better = self.baseline.directions[metric] == "higher"
        losses = baseline_scores - current_scores if is_higher_better else current_scores - baseline_scores
        metadata = self.measurement.metrics[metric]
        tolerance = compute_absolute_tolerance(
            self.baseline.tolerances.get(metric, metadata["tolerance"]), baseline_scores
        )
        bounds = compute_deterministic_bounds(baseline_scores, tolerance)
        baseline_cell = self.baseline_cells[key]
        if baseline_cell.is_stochastic:
            bounds = compute_stochastic_bounds(
                losses,
                bounds,
                seed_sd=baseline_cell.scores[metric].seed_sd,
                seed_count=baseline_cell.seed_count,
                comparison_count=self.stochastic_comparison_count,
                is_count=is_count_metric(baseline_scores, metadata["proportion"]),
            )
        baseline_mean = baseline_scores.mean()
        current_mean = current_scores.mean()
        kind, detail = _classify_losses(losses, bounds, baseline_mean, current_mean)
        return Verdict(
            *key,
            metric,
            kind,
            detail,
            pair_count=len(losses),
            baseline_mean=baseline_mean,
            current_mean=current_mean,
            loss=float(losses.mean()),
            tolerance=tolerance,
            threshold=bounds.threshold,
            detectable_loss=bounds.detectable_loss,
        )


def _count_missing_scores(record: CellRecord, metric: str) -> MissingScoreCounts:
    """Count the successful fits of `record`, and those among them that have no score of `metric`."""
    fit_count = record.replicate_count - len(record.unscored_statuses)
    return MissingScoreCounts(fit_count - int(np.isfinite(record.get_scores(metric)).sum()), fit_count)


def _classify_losses(
    losses: np.ndarray, bounds: LossBounds, baseline_mean: float, current_mean: float
) -> tuple[VerdictKind, str]:
    """Return the kind of verdict on the mean of `losses` under `bounds`, and its detail text."""
    mean_loss = losses.mean()
    if abs(mean_loss) <= bounds.threshold:
        return VerdictKind.OK, ""
    kind, change = (VerdictKind.REGRESSION, "loss") if mean_loss > 0 else (VerdictKind.IMPROVED, "gain")
    return kind, (
        f"From {baseline_mean:.4g} to {current_mean:.4g}, a {change} of {abs(mean_loss):.3g} "
        f"(threshold {bounds.threshold:.3g}); worse in {(losses > 0).sum()} of {len(losses)} replicates."
    )
