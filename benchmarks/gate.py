"""Measure the accuracy gate's false positive rate, its power and its sensitivity to rounding.

    python benchmarks/gate.py [--quick] [--baseline FILE] [accuracy] [noisy] [rounding]

`accuracy` and `noisy` fit the stochastic methods under several method seeds. Each trial then permutes
the seeds of every replicate, and assigns the first seeds to a baseline and the next one to a check.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gxgbench.discovery.registry import Registry
from gxgbench.execution.options import ExecutionOptions
from gxgbench.gate.baseline import CellKey, CellRecord, ScenarioRecord, ScoreRecord, read_baseline
from gxgbench.gate.cell_filter import plan_gate_cells
from gxgbench.gate.measurement import Measurement, add_seed_variation
from gxgbench.gate.runner import STOCHASTIC_SEED_COUNT, GateRunner
from gxgbench.gate.thresholds import is_count_metric
from gxgbench.gate.verdicts import VerdictKind, compute_verdicts
from gxgbench.study.config import Study, load_study

NOISY_STUDY = Study(
    scenarios=[
        {
            "name": "wu",
            "n": 100,
            "p": 30,
            "mains": 6,
            "pairs": 5,
            "heritability": 0.7,
            "methods": ["ptensor:n_starts=1,ranks=[2]", "iform:tuning=cv", "hierbayes:chains=2"],
        },
        {"name": "schwender2", "methods": ["logicreg:n_iter=5000", "mclogic:n_iter=20000"]},
    ],
    sizes=(15,),
)
"""Weak signals and short searches, so that the scores depend on the seed more than in `accuracy`."""

LEGACY_CPU_ENVIRONMENT = {
    "OPENBLAS_CORETYPE": "Nehalem",
    "NUMBA_CPU_NAME": "generic",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
}
"""Disables AVX and fused multiply-add in BLAS, numba and NumPy."""

FIRST_SEED_INDEX = 100
ACCURACY_SEED_COUNT = 7
NOISY_SEED_COUNT = 12
TRIAL_COUNT = 1000
QUICK_TRIAL_COUNT = 100
NOMINAL_POWER = 0.95
NEGLIGIBLE_SEED_SD = 1e-9
LISTED_COMPARISON_COUNT = 3

type CellScores = dict[str, np.ndarray]
"""The scores of one cell, by metric."""


def fit_under_seeds(
    study: Study, seed_count: int, keys: Iterable[CellKey] = ()
) -> tuple[dict[CellKey, CellScores], Measurement]:
    """Fit the cells `keys` of `study`, or all its cells, under `seed_count` method seeds.

    Return the scores as arrays of seeds by replicates, and the first measurement.
    """
    cells = plan_gate_cells(study, Registry(sizes=study.sizes)).cells
    runner = GateRunner(study, cells, ExecutionOptions(jobs=1))
    keys = list(keys) or list(cells)
    measurements = [runner.measure_cells(keys, FIRST_SEED_INDEX + index) for index in range(seed_count)]
    scores = {}
    for key in keys:
        records = [measurement.record.get_cell(key) for measurement in measurements]
        if any(record.unscored_statuses for record in records):
            raise SystemExit(f"A task of '{key.method}' on '{key.scenario}' failed or was skipped.")
        scores[key] = {
            metric: np.array([record.get_scores(metric) for record in records])
            for metric in records[0].scores
        }
    return scores, measurements[0]


def create_cell_record(scores: CellScores) -> CellRecord:
    """Create a record of `scores`, with one value for each replicate. Skip validation for speed."""
    records = {metric: ScoreRecord.model_construct(values=values) for metric, values in scores.items()}
    return CellRecord(replicate_count=len(next(iter(scores.values()))), scores=records)


def create_measurement(template: Measurement, records: Mapping[CellKey, CellRecord]) -> Measurement:
    """Create a measurement of `records` with the seeds and metrics of `template`."""
    scenarios: dict[str, ScenarioRecord] = {}
    for key, record in records.items():
        scenarios.setdefault(key.scenario, ScenarioRecord()).methods[key.method] = record
    return Measurement(template.record.model_copy(update={"scenarios": scenarios}), template.metrics)


def draw_trial(scores: CellScores, rng: np.random.Generator) -> tuple[CellRecord, CellScores]:
    """Permute the seeds of `scores` in each replicate, and split them into a baseline and a check."""
    seed_order = rng.random(next(iter(scores.values())).shape).argsort(axis=0)
    permuted_scores = {
        metric: np.take_along_axis(values, seed_order, axis=0) for metric, values in scores.items()
    }
    *baseline_scores, check_scores = (
        {metric: values[index] for metric, values in permuted_scores.items()}
        for index in range(STOCHASTIC_SEED_COUNT + 1)
    )
    baseline_record, *other_seed_records = map(create_cell_record, baseline_scores)
    add_seed_variation(baseline_record, other_seed_records)
    return baseline_record, check_scores


def add_loss(scores: np.ndarray, mean_loss: float, metadata: Mapping, rng: np.random.Generator) -> np.ndarray:
    """Worsen `scores` by `mean_loss` on average. A count changes by integers, so its losses are uneven."""
    losses = np.full(len(scores), mean_loss)
    if is_count_metric(scores, metadata["proportion"]):
        common_loss, remainder = divmod(math.ceil(mean_loss * len(scores)), len(scores))
        losses = common_loss + (rng.permutation(len(scores)) < remainder)
    return scores - losses if metadata["direction"] == "higher" else scores + losses


def measure_error_rates(scores: dict[CellKey, CellScores], template: Measurement, trial_count: int) -> None:
    """Print the false positive rate and the power over `trial_count` resamplings of `scores`."""
    rng = np.random.default_rng(0)
    false_positive_count = 0
    detection_counts: Counter[tuple[str, str, str]] = Counter()
    comparison_counts: Counter[tuple[str, str, str]] = Counter()

    def create_check(check_scores: Mapping[CellKey, CellScores]) -> Measurement:
        records = {key: create_cell_record(cell_scores) for key, cell_scores in check_scores.items()}
        return create_measurement(template, records)

    for _ in range(trial_count):
        baseline_records = {}
        check_scores = {}
        for key, cell_scores in scores.items():
            baseline_records[key], check_scores[key] = draw_trial(cell_scores, rng)
        baseline = create_measurement(template, baseline_records)
        verdicts = compute_verdicts(baseline.record, create_check(check_scores))
        false_positive_count += not all(verdict.passed for verdict in verdicts)
        # Add the detectable loss that the update prints, which does not depend on the check's scores.
        for verdict in compute_verdicts(baseline.record, baseline):
            cell_scores = check_scores[CellKey(verdict.scenario, verdict.method)]
            cell_scores[verdict.metric] = add_loss(
                cell_scores[verdict.metric], verdict.detectable_loss, template.metrics[verdict.metric], rng
            )
        for verdict in compute_verdicts(baseline.record, create_check(check_scores)):
            if verdict.pair_count:
                comparison = (verdict.scenario, verdict.method, verdict.metric)
                comparison_counts[comparison] += 1
                detection_counts[comparison] += verdict.kind == VerdictKind.REGRESSION

    power = pd.Series({key: detection_counts[key] / count for key, count in comparison_counts.items()})
    is_seed_dependent = [
        np.nanstd(scores[scenario, method][metric], axis=0).max() > NEGLIGIBLE_SEED_SD
        for scenario, method, metric in power.index
    ]
    print(f"  {len(power)} comparisons, {sum(is_seed_dependent)} seed-dependent; {trial_count} trials")
    print(f"  false positives: {false_positive_count} ({false_positive_count / trial_count:.2%})")
    print(f"  power at the detectable loss: {detection_counts.total() / comparison_counts.total():.2%}")
    print(f"  power of the seed-dependent comparisons: {power[is_seed_dependent].mean():.2%}")
    print(f"  comparisons with power below {NOMINAL_POWER:.0%}: {(power < NOMINAL_POWER).sum()}")
    print(f"  lowest power: {power.nsmallest(LISTED_COMPARISON_COUNT).round(3).to_dict()}")


def check_with_legacy_rounding(baseline_path: Path) -> None:
    """Check the study `accuracy` against `baseline_path` with the rounding of an old x86-64 processor."""
    command = [sys.executable, "-m", "gxgbench", "check", "accuracy", "--baseline", baseline_path, "-j", "1"]
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | LEGACY_CPU_ENVIRONMENT | {"NUMBA_CACHE_DIR": directory}
        process = subprocess.run(
            [*command, "-o", directory], env=environment, stdout=subprocess.PIPE, text=True
        )
        table = pd.read_csv(Path(directory) / "check.csv")
    print(f"  exit status {process.returncode}. {process.stdout.splitlines()[-1]}")
    print(f"  means that changed: {(table['loss'].abs() > 0).sum()} of {len(table)}")
    print(f"  largest loss relative to its threshold: {(table['loss'] / table['threshold']).max():.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    benchmarks = ["accuracy", "noisy", "rounding"]
    parser.add_argument("benchmarks", nargs="*", choices=benchmarks, help="The default is all three.")
    parser.add_argument("--quick", action="store_true", help="Run only `noisy`, with few seeds and trials.")
    parser.add_argument(
        "--baseline", type=Path, default=Path(__file__).parents[1] / "reports/accuracy-baseline.json"
    )
    arguments = parser.parse_args()
    if arguments.quick:
        measure_error_rates(*fit_under_seeds(NOISY_STUDY, STOCHASTIC_SEED_COUNT + 1), QUICK_TRIAL_COUNT)
        return
    for benchmark in arguments.benchmarks or benchmarks:
        print(benchmark, flush=True)
        if benchmark == "rounding":
            check_with_legacy_rounding(arguments.baseline)
        elif benchmark == "noisy":
            measure_error_rates(*fit_under_seeds(NOISY_STUDY, NOISY_SEED_COUNT), TRIAL_COUNT)
        else:
            cells = read_baseline(arguments.baseline).iterate_cells()
            keys = [key for key, record in cells if record.is_stochastic]
            measure_error_rates(
                *fit_under_seeds(load_study("accuracy"), ACCURACY_SEED_COUNT, keys), TRIAL_COUNT
            )


if __name__ == "__main__":
    main()
