"""Fitting for the gate. Each run uses a new temporary store, so a stale result cannot pass a check."""

import dataclasses
import tempfile
from collections.abc import Iterable, Mapping

from gxgbench.execution.options import ExecutionOptions
from gxgbench.execution.runner import execute_cells
from gxgbench.gate.baseline import MIN_STOCHASTIC_SEED_COUNT, Baseline, CellKey
from gxgbench.gate.measurement import Measurement, add_seed_variation
from gxgbench.study.config import Study
from gxgbench.study.plan import PlannedCell, replace_method_seed

STOCHASTIC_SEED_COUNT = 4
"""The number of method seeds under which an update fits a stochastic method."""

_SEED_STRIDE = 1_000_003
"""The distance between successive method seeds. It is large so that they differ from users' seeds."""


@dataclasses.dataclass
class GateRunner:
    """Fits the planned `cells` of `study` under one or more method seeds."""

    study: Study
    cells: Mapping[CellKey, PlannedCell]
    options: ExecutionOptions

    def measure_cells(self, keys: Iterable[CellKey], seed_index: int = 0) -> Measurement:
        """Fit the cells `keys` under the method seed number `seed_index`. Index 0 is the study's seed."""
        method_seed = self.study.effective_method_seed + _SEED_STRIDE * seed_index
        record = Baseline(
            seed=self.study.seed,
            method_seed=method_seed,
            sizes=list(self.study.sizes),
            directions={},
            scenarios={},
        )
        measurement = Measurement(record)
        cells = [replace_method_seed(self.cells[key], method_seed) for key in keys]
        if not cells:
            return measurement
        # The study supplies the method seed of the commands that repeat failed tasks.
        study = self.study.model_copy(update={"method_seed": method_seed})
        with (
            tempfile.TemporaryDirectory(prefix="gxgbench-") as directory,
            execute_cells(study, cells, dataclasses.replace(self.options, output=directory)) as results,
        ):
            measurement.add_results(results)
        return measurement

    def find_stochastic_cells(
        self, keys: Iterable[CellKey], measurement: Measurement
    ) -> tuple[list[CellKey], Measurement]:
        """Refit the cells `keys` under a second method seed.

        Return the cells whose fits differ from those in `measurement`, and the second measurement.
        """
        second_measurement = self.measure_cells(keys, seed_index=1)
        stochastic_keys = [
            key
            for key, digest in second_measurement.fit_digests.items()
            if digest != measurement.fit_digests[key]
        ]
        return stochastic_keys, second_measurement

    def measure_seed_variation(self, measurement: Measurement) -> None:
        """Refit under further method seeds, and store the variation of the scores in `measurement`."""
        records = dict(measurement.record.iterate_cells())
        scored_keys = [key for key, record in records.items() if record.scores]
        stochastic_keys, second_measurement = self.find_stochastic_cells(scored_keys, measurement)
        other_measurements = [second_measurement]
        for seed_index in range(MIN_STOCHASTIC_SEED_COUNT, STOCHASTIC_SEED_COUNT):
            other_measurements.append(self.measure_cells(stochastic_keys, seed_index))
        for record in records.values():
            record.seed_count = MIN_STOCHASTIC_SEED_COUNT
        for key in stochastic_keys:
            add_seed_variation(records[key], [other.record.get_cell(key) for other in other_measurements])
