"""Writing a baseline, either whole or for selected methods."""

from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.gate.baseline import Baseline, read_baseline, write_baseline
from gxgbench.gate.cell_filter import plan_gate_cells
from gxgbench.gate.measurement import Measurement
from gxgbench.gate.request import GateRequest
from gxgbench.gate.runner import GateRunner
from gxgbench.gate.verdicts import Verdict, compute_verdicts
from gxgbench.storage.records import FAILURE_STATUSES
from gxgbench.utils.log import logger
from gxgbench.utils.option_names import format_option


def update_baseline(request: GateRequest) -> tuple[Measurement, list[Verdict]]:
    """Fit the study of `request` and write its baseline.

    Return the measurement and its verdicts against itself, which give the detectable losses.
    """
    measurement, baseline = (
        _update_selected_methods(request) if request.selected_labels else _update_all_methods(request)
    )
    write_baseline(baseline, request.baseline_path)
    logger.info("Wrote %s.", request.baseline_path)
    return measurement, compute_verdicts(measurement.record, measurement)


def _update_all_methods(request: GateRequest) -> tuple[Measurement, Baseline]:
    """Measure the whole study of `request`. Only the tolerances of an existing baseline are retained."""
    path = request.baseline_path
    is_new = not path.exists() or (path.is_file() and path.stat().st_size == 0)
    # Reading an existing file also ensures that only a baseline is ever replaced.
    previous = None if is_new else read_baseline(path)
    registry = Registry(request.study.plugins, request.study.sizes)
    tolerances = request.merge_tolerances(previous, registry)
    cells = plan_gate_cells(request.study, registry).cells
    measurement = _measure_baseline(GateRunner(request.study, cells, request.options), tolerances)
    return measurement, measurement.record


def _update_selected_methods(request: GateRequest) -> tuple[Measurement, Baseline]:
    """Measure the selected methods of `request`, and merge them into the existing baseline."""
    if not request.baseline_path.exists():
        raise _create_partial_update_error(f"The baseline '{request.baseline_path}' does not exist.")
    previous = read_baseline(request.baseline_path)
    study = request.apply_baseline_defaults(previous)
    _require_unchanged("seed", previous.seed, study.seed)
    _require_unchanged("method_seed", previous.method_seed, study.effective_method_seed)
    _require_unchanged("sizes", previous.sizes, list(study.sizes))
    registry = Registry(study.plugins, study.sizes)
    tolerances = request.merge_tolerances(previous, registry)
    cells = plan_gate_cells(study, registry, request.selected_labels).cells
    runner = GateRunner(study, request.apply_baseline_replicates(cells, previous), request.options)
    measurement = _measure_baseline(runner, tolerances)
    return measurement, _merge_baselines(previous, measurement.record)


def _measure_baseline(runner: GateRunner, tolerances: dict[str, str]) -> Measurement:
    """Fit every cell of `runner` under several method seeds, and store `tolerances` in the record."""
    measurement = runner.measure_cells(runner.cells)
    for key, record in measurement.record.iterate_cells():
        failed_replicates = [
            replicate for replicate, status in record.unscored_statuses.items() if status in FAILURE_STATUSES
        ]
        if failed_replicates and not record.scores:
            raise InputError(
                f"The baseline was not written: no task of '{key.method}' on '{key.scenario}' succeeded. "
                f"{measurement.task_reasons[key, failed_replicates[0]]}"
            )
    if not measurement.record.directions:
        raise InputError(
            "The baseline was not written: no task produced a score. Run the study to see each task's reason."
        )
    logger.info("Refitting under other method seeds to measure the variation of the scores.")
    runner.measure_seed_variation(measurement)
    measurement.record.tolerances = tolerances
    return measurement


def _merge_baselines(previous: Baseline, partial: Baseline) -> Baseline:
    """Return `previous` with the methods of `partial` replaced or added."""
    baseline = previous.select_methods(previous.get_method_labels() - partial.get_method_labels())
    for label, partial_scenario in partial.scenarios.items():
        scenario = baseline.scenarios.setdefault(label, partial_scenario)
        if scenario.find_changed_replicates(partial_scenario):
            raise _create_partial_update_error(f"The data of '{label}' differ from those in the baseline.")
        scenario.checksums = partial_scenario.checksums | scenario.checksums
        scenario.methods = scenario.methods | partial_scenario.methods
    baseline.tolerances = partial.tolerances
    baseline.directions = previous.directions | partial.directions
    return baseline


def _require_unchanged(keyword: str, previous_value: object, value: object) -> None:
    """Raise InputError unless `value` equals `previous_value`, since `keyword` affects every method."""
    if value != previous_value:
        raise _create_partial_update_error(
            f"The baseline was written with {format_option(keyword, previous_value)}, "
            f"not {format_option(keyword, value)}."
        )


def _create_partial_update_error(cause: str) -> InputError:
    return InputError(f"{cause} Omit {format_option('only')} to update all methods.")
