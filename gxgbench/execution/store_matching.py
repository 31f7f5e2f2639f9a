"""Matching of planned cells to the stored data and fits that are still valid for them.

Stored data match a scenario if its code and inputs are unchanged. Otherwise its stored replicates are
drawn again, and the data match if the checksums do. Stored fits match if the data do, and the method's
parameters, code and inputs are unchanged.
"""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cloudpickle

from gxgbench.execution.backends import Batch
from gxgbench.execution.task_runner import TaskRequest
from gxgbench.storage.records import Cell, Inputs, TaskResult
from gxgbench.storage.serialization import is_same_target
from gxgbench.storage.store import Store, find_usable_signature
from gxgbench.study.plan import PlannedCell, replace_data_signature
from gxgbench.utils.file_tracking import compute_input_fingerprint
from gxgbench.utils.hashing import compute_digest
from gxgbench.utils.log import logger
from gxgbench.utils.source_digest import compute_source_digest
from gxgbench.utils.text import format_count

type TaskExecutor = Callable[[Iterable[Batch], int], AbstractContextManager[Iterator[TaskResult]]]
"""Runs batches with the given total number of tasks, and provides their results."""

_CODE_INPUT_NAME = "code"
_IMPUTATION_MODULE = "gxgbench.datasets.imputation"
_READER_MODULE = "gxgbench.datasets.loader"


@dataclass
class _Verification:
    """A scenario to draw again, with the replicates of each stored data signature that may still match."""

    planned_cell: PlannedCell
    candidates: dict[str, set[int]]
    inputs: set[tuple[str, str]] = field(default_factory=set)


def match_stored_results(
    cells: Sequence[PlannedCell], store: Store, execute_tasks: TaskExecutor, force: bool
) -> list[PlannedCell]:
    """Return `cells` with the signatures under which `store` holds, or is to hold, their results.

    With `force`, stored data are always drawn again and compared.
    """
    matcher = _StoreMatcher(store)
    data_signatures = matcher.match_data(cells, execute_tasks, force)
    return [matcher.match_method(planned, data_signatures[planned.cell.data_signature]) for planned in cells]


class _StoreMatcher:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.get_fingerprint = functools.cache(compute_input_fingerprint)
        self.get_source_digest = functools.cache(compute_source_digest)
        self.signatures_by_request: dict[tuple[Any, ...], str] = {}
        self.data_signatures_by_key: defaultdict[tuple[Any, ...], dict[str, None]] = defaultdict(dict)

    def match_data(
        self, cells: Sequence[PlannedCell], execute_tasks: TaskExecutor, force: bool
    ) -> dict[str, str]:
        """Map each planned data signature of `cells` to a stored one with the same data, or a new one."""
        matches = {}
        verifications = {}
        with self.store.open_transaction():
            self._index_stored_cells()
            for signature, planned_cell in {
                planned.cell.data_signature: planned for planned in cells
            }.items():
                candidates = self._find_candidates(planned_cell)
                unchanged = [
                    name for name in candidates if not force and self._is_data_current(planned_cell, name)
                ]
                if unchanged:
                    matches[signature] = unchanged[-1]
                elif candidates:
                    replicates = {name: self.store.read_drawn_replicates(name) for name in candidates}
                    verifications[signature] = _Verification(planned_cell, replicates)
                else:
                    matches[signature] = self._record_match(_Verification(planned_cell, {}))
        if verifications:
            self._compare_checksums(verifications, execute_tasks)
        return matches | {signature: self._record_match(item) for signature, item in verifications.items()}

    def match_method(self, planned_cell: PlannedCell, data_signature: str) -> PlannedCell:
        def is_current(signature: str) -> bool:
            return self._are_inputs_current(self.store.read_inputs(signature), planned_cell.method.estimator)

        cell = replace_data_signature(planned_cell.cell, data_signature)
        signature = self.signatures_by_request.get((data_signature, *cell.get_method_request()))
        if signature is None or not is_current(signature):
            signature = find_usable_signature(cell.signature, is_current)
        return replace(planned_cell, cell=cell._replace(signature=signature))

    def _index_stored_cells(self) -> None:
        for cell in self.store.read_cells():
            self.signatures_by_request[cell.data_signature, *cell.get_method_request()] = cell.signature
            for key in (cell.get_data_request(), _get_label_key(cell)):
                self.data_signatures_by_key[key][cell.data_signature] = None

    def _find_candidates(self, planned_cell: PlannedCell) -> list[str]:
        """Return the signatures of the stored data that were drawn from the same seeds."""
        signatures = self.data_signatures_by_key[planned_cell.cell.get_data_request()]
        if planned_cell.scenario.scenario.seed_name is not None:
            signatures = self.data_signatures_by_key[_get_label_key(planned_cell.cell)] | signatures
        return list(filter(self.store.has_targets, signatures))

    def _is_data_current(self, planned_cell: PlannedCell, data_signature: str) -> bool:
        inputs = set(self.store.read_inputs(data_signature))
        code_input = self._get_code_input(planned_cell)
        scenario_class = type(planned_cell.scenario.scenario)
        return code_input in inputs and self._are_inputs_current(inputs - {code_input}, scenario_class)

    def _are_inputs_current(self, inputs: Inputs, definition: type) -> bool:
        return all(
            self.get_fingerprint(name, definition.__module__) == fingerprint for name, fingerprint in inputs
        )

    def _get_code_input(self, planned_cell: PlannedCell) -> tuple[str, str]:
        """Return the input that covers the scenario's parameters and code, and the harness's data code."""
        scenario = planned_cell.scenario
        harness_modules = [_IMPUTATION_MODULE]
        if any(isinstance(value, Path) for _, value in scenario.scenario):
            harness_modules.append(_READER_MODULE)
        harness_digests = map(self.get_source_digest, harness_modules)
        return _CODE_INPUT_NAME, compute_digest(scenario.identity, scenario.code_digest, *harness_digests)

    def _compare_checksums(
        self, verifications: dict[str, _Verification], execute_tasks: TaskExecutor
    ) -> None:
        """Draw the stored replicates again, and remove every candidate whose data differ."""
        replicates = {
            signature: sorted(set().union(*item.candidates.values()))
            for signature, item in verifications.items()
        }
        task_count = sum(map(len, replicates.values()))
        logger.info(f"Drawing {format_count(task_count, 'stored replicate')} again, to compare the data.")
        batches = (
            batch
            for signature, item in verifications.items()
            for batch in _iterate_draw_batches(item.planned_cell, replicates[signature])
        )
        with execute_tasks(batches, task_count) as results:
            for result in results:
                verification = verifications[result.row.signature]
                verification.inputs.update(result.scenario_inputs)
                replicate = result.row.replicate
                verification.candidates = {
                    signature: stored_replicates
                    for signature, stored_replicates in verification.candidates.items()
                    if replicate not in stored_replicates
                    or is_same_target(result.target, self.store.read_target(signature, replicate))
                }

    def _record_match(self, verification: _Verification) -> str:
        """Return the matching data signature or an unused one, and record the inputs for which it holds."""
        planned_cell = verification.planned_cell
        if verification.candidates:
            *_, signature = verification.candidates
        else:
            signature = find_usable_signature(
                planned_cell.cell.data_signature, lambda signature: not self.store.has_targets(signature)
            )
        self.store.replace_inputs(signature, {self._get_code_input(planned_cell), *verification.inputs})
        return signature


def _get_label_key(cell: Cell) -> tuple[Any, ...]:
    design = json.loads(cell.design)
    return design["scenario_name"], cell.requested_scenario, design["seed"], design["fixed_data"]


def _iterate_draw_batches(planned_cell: PlannedCell, replicates: Iterable[int]) -> Iterator[Batch]:
    """Yield draw-only tasks, whose rows carry the planned data signature as their signature."""
    signature = planned_cell.cell.data_signature
    request = TaskRequest(
        replace(planned_cell, cell=planned_cell.cell._replace(signature=signature)), draw_only=True
    )
    payload = cloudpickle.dumps(request)
    for replicate in replicates:
        yield [(signature, payload, replicate)]
