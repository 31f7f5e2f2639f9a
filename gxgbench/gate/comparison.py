"""Checking a study against its baseline."""

from gxgbench.discovery.registry import Registry
from gxgbench.gate.baseline import MIN_STOCHASTIC_SEED_COUNT, CellKey, read_baseline
from gxgbench.gate.cell_filter import plan_gate_cells
from gxgbench.gate.measurement import Measurement
from gxgbench.gate.request import GateRequest
from gxgbench.gate.runner import GateRunner
from gxgbench.gate.verdicts import Verdict, VerdictKind, compute_verdicts
from gxgbench.utils.log import logger


def compare_with_baseline(request: GateRequest) -> tuple[Measurement, list[Verdict]]:
    """Fit the study of `request`, and return the measurement with its verdicts. No file is written."""
    baseline = read_baseline(request.baseline_path)
    study = request.apply_baseline_defaults(baseline)
    registry = Registry(study.plugins, study.sizes)
    baseline.tolerances = request.merge_tolerances(baseline, registry)
    plan = plan_gate_cells(study, registry, request.selected_labels, baseline.get_method_labels())
    runner = GateRunner(study, request.apply_baseline_replicates(plan.cells, baseline), request.options)
    if request.selected_labels:
        baseline = baseline.select_methods(request.selected_labels)

    measurement = runner.measure_cells(runner.cells)
    measurement.load_errors = plan.load_errors
    verdicts = compute_verdicts(baseline, measurement)

    # A method that seldom depends on its seed may be recorded as deterministic. Test that before failing it.
    regressed_keys = dict.fromkeys(
        CellKey(verdict.scenario, verdict.method)
        for verdict in verdicts
        if verdict.kind == VerdictKind.REGRESSION
    )
    deterministic_keys = [key for key in regressed_keys if not baseline.get_cell(key).is_stochastic]
    if not deterministic_keys:
        return measurement, verdicts
    logger.info("Refitting under another method seed to test whether the regressions depend on the seed.")
    stochastic_keys, _ = runner.find_stochastic_cells(deterministic_keys, measurement)
    for record in map(baseline.get_cell, stochastic_keys):
        record.is_stochastic = True
        record.seed_count = MIN_STOCHASTIC_SEED_COUNT
    return measurement, compute_verdicts(baseline, measurement)
