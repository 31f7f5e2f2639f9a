"""Read access to stored results: rows, fits, targets and provenance."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Self

import pandas as pd

from gxgbench.base.fit_result import Fit
from gxgbench.base.scoring_target import ScoringTarget
from gxgbench.results.scorer import LEADING_COLUMNS, TRAILING_COLUMNS
from gxgbench.storage.records import Cell, TaskRow
from gxgbench.storage.serialization import decode_fit, decode_target
from gxgbench.storage.store import Store
from gxgbench.utils.output_directory import OutputDirectory

RESULTS_NAME = "results.csv"


class Results:
    """A view of an open `store`, which it closes when used as a context manager.

    It covers `cells`, by default all current ones, and for each the range in `replicates`, by default all.
    """

    def __init__(
        self, store: Store, cells: Sequence[Cell] | None = None, replicates: Sequence[range] | None = None
    ) -> None:
        self.store = store
        self.cells = store.read_cells() if cells is None else list(cells)
        self._replicates_by_cell = dict(zip(self.cells, replicates or (), strict=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self.store.__exit__(error_type, error, traceback)

    @functools.cached_property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """The metadata of each metric, as `Metric.get_metadata` gives it, in the order of the columns."""
        metric_sets = self.store.read_metric_sets().values()
        return {name: metadata for metric_set in metric_sets for name, metadata in metric_set.items()}

    @functools.cached_property
    def runs(self) -> list[dict[str, Any]]:
        """The provenance of each run, oldest first."""
        return list(self.store.read_runs().values())

    @property
    def columns(self) -> list[str]:
        return [*LEADING_COLUMNS, *self.metrics, *TRAILING_COLUMNS]

    def iterate_rows(self, cell: Cell) -> Iterator[TaskRow]:
        return self.store.iterate_rows(cell, self._replicates_by_cell.get(cell))

    def load_fit(self, cell: Cell, replicate: int) -> Fit | None:
        blob = self.store.read_fit(cell.signature, replicate)
        return None if blob is None else decode_fit(blob)

    def load_target(self, cell: Cell, replicate: int) -> ScoringTarget | None:
        blob = self.store.read_target(cell.data_signature, replicate)
        return None if blob is None else decode_target(blob)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows of results.csv."""
        frame = pd.DataFrame(self._iterate_records(), columns=self.columns)
        float_columns = dict.fromkeys(["seconds", *self.metrics, "largest_size"], float)
        return frame.astype(float_columns | {"replicate": int, "converged": "boolean"})

    def write_csv(self, output_directory: OutputDirectory) -> None:
        output_directory.write_rows(RESULTS_NAME, self.columns, self._iterate_records())

    def _iterate_records(self) -> Iterator[list[Any]]:
        for cell in sorted(self.cells, key=lambda cell: (cell.scenario, cell.method)):
            for row in self.iterate_rows(cell):
                scores = json.loads(row.scores)
                converged = None if row.converged is None else bool(row.converged)
                notes = " ".join(filter(None, (row.notes, _describe_undefined_scores(row.undefined))))
                yield [
                    *(cell.scenario, cell.method, row.replicate, row.status, row.seconds),
                    *map(scores.get, self.metrics),
                    *(converged, row.largest_size, row.tuning, row.reason, notes, row.traceback, row.repeat),
                ]


@functools.lru_cache(maxsize=256)
def _describe_undefined_scores(reasons_json: str) -> str:
    names_by_reason = defaultdict(list)
    for name, reason in sorted(json.loads(reasons_json).items()):
        names_by_reason[reason].append(name)
    return " ".join(
        f"No {', '.join(names)}: {reason.rstrip('.')}." for reason, names in names_by_reason.items()
    )
