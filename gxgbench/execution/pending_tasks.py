"""The tasks of a run that the store does not hold yet."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cloudpickle
import numpy as np

from gxgbench.exceptions import InputError
from gxgbench.execution.backends import Batch
from gxgbench.execution.options import ExecutionOptions
from gxgbench.execution.task_runner import TaskRequest
from gxgbench.storage.store import Store
from gxgbench.study.plan import PlannedCell
from gxgbench.utils.option_names import format_option


class Shard(NamedTuple):
    """Part `number` of `total`, counted from 1."""

    number: int
    total: int


class PendingTasks:
    """The requested tasks of `cells` that are not completed in `store`, held as one byte for each task."""

    def __init__(
        self, cells: Sequence[PlannedCell], store: Store, options: ExecutionOptions, timeout: float | None
    ) -> None:
        self.cells = {planned_cell.cell.signature: planned_cell for planned_cell in cells}
        self._pending_masks: dict[str, np.ndarray] = {}
        requested_count = 0
        for signature, planned_cell in self.cells.items():
            pending_mask = _build_request_mask(planned_cell, options)
            requested_count += int(pending_mask.sum())
            if not options.force:
                for replicate in store.read_completed_replicates(
                    planned_cell.cell, None if options.retry else timeout
                ):
                    pending_mask[replicate : replicate + 1] = False
            self._pending_masks[signature] = pending_mask
        self.count = sum(int(mask.sum()) for mask in self._pending_masks.values())
        self.stored_count = requested_count - self.count

    def iterate_batches(self) -> Iterator[Batch]:
        """Yield the pending tasks, grouped by the replicate whose data they share."""
        for _, group in itertools.groupby(
            self.cells.values(), key=lambda planned: planned.cell.data_signature
        ):
            payloads = {planned.cell.signature: cloudpickle.dumps(TaskRequest(planned)) for planned in group}
            masks = [self._pending_masks[signature] for signature in payloads]
            for replicate in range(max(map(len, masks))):
                if batch := [
                    (signature, payload, replicate)
                    for (signature, payload), mask in zip(payloads.items(), masks, strict=True)
                    if replicate < len(mask) and mask[replicate]
                ]:
                    yield batch


def get_requested_replicates(planned_cell: PlannedCell, options: ExecutionOptions) -> range:
    if options.only_replicate is None:
        return range(planned_cell.cell.replicates)
    return range(options.only_replicate, options.only_replicate + 1)


def parse_shard(text: str | None) -> Shard:
    """Parse `I/N`. None stands for the whole study."""
    match = re.fullmatch(r"(\d+)/(\d{1,6})", text or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(
            f"Invalid {format_option('shard', text)}: expected I/N with I from 1 to N, such as 3/10."
        )
    return Shard(int(match[1]), int(match[2]))


def _build_request_mask(planned_cell: PlannedCell, options: ExecutionOptions) -> np.ndarray:
    """Return whether `options` request each replicate of `planned_cell`."""
    replicates = get_requested_replicates(planned_cell, options)
    shard = parse_shard(options.shard)
    # The offset depends only on the scenario, so machines agree on it whatever the order of the study.
    offset = (shard.number - 1 + sum(planned_cell.cell.scenario_identity.encode())) % shard.total
    mask = np.zeros(replicates.stop, dtype=bool)
    mask[offset :: shard.total] = True
    mask[: replicates.start] = False
    return mask
