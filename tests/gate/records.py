"""Synthetic baselines with one scenario, one method and ten replicates."""

import numpy as np

from gxgbench.discovery.registry import Registry
from gxgbench.gate.baseline import Baseline, CellKey, CellRecord, ScenarioRecord, ScoreRecord
from gxgbench.gate.measurement import Measurement
from gxgbench.gate.verdicts import compute_verdicts

REPLICATE_COUNT = 10
CELL_KEY = CellKey("toy", "method")
TRUE_POSITIVE_COUNTS = [3.0] * REPLICATE_COUNT
MEAN_SQUARED_ERRORS = list(np.linspace(1, 2, REPLICATE_COUNT))
METRICS = {name: Registry().load_target("metric", name).get_metadata() for name in ("tp_int", "mse")}


def create_baseline(checksum_scale=1.0, unscored_statuses=None, method=CELL_KEY.method, **scores):
    """Create a baseline in which `method` has `scores`, a sequence for each metric."""
    cell = CellRecord(
        replicate_count=REPLICATE_COUNT,
        unscored_statuses=unscored_statuses or {},
        scores={metric: ScoreRecord.from_values(values) for metric, values in scores.items()},
    )
    checksums = {replicate: [checksum_scale * (replicate + 1), 7] for replicate in range(REPLICATE_COUNT)}
    return Baseline(
        seed=0,
        method_seed=0,
        sizes=[30],
        directions={metric: metadata["direction"] for metric, metadata in METRICS.items()},
        scenarios={CELL_KEY.scenario: ScenarioRecord(checksums=checksums, methods={method: cell})},
    )


def compare_runs(baseline, current, metrics=METRICS):
    """Return the verdicts on the run `current` against `baseline`."""
    return compute_verdicts(baseline, Measurement(current, metrics))
