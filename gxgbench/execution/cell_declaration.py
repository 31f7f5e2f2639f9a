"""Declaration of a run's cells in the store, with a notice for each effect on labels or earlier results."""

from collections.abc import Sequence
from dataclasses import replace

from gxgbench.storage.records import Cell
from gxgbench.storage.store import Store
from gxgbench.study.plan import PlannedCell
from gxgbench.utils.log import logger
from gxgbench.utils.text import format_count, format_list


def declare_cells(planned_cells: Sequence[PlannedCell], store: Store) -> list[PlannedCell]:
    """Make `planned_cells` current in `store`, and return them under their final labels."""
    earlier_cells = store.read_cells()
    requested_cells = [planned_cell.cell for planned_cell in planned_cells]
    labeled_cells = store.declare_cells(requested_cells)
    if changes := _list_label_changes(requested_cells, labeled_cells):
        logger.warning(
            f"'{store.path.parent}' already holds results from other data or seeds, which are kept. "
            f"These results are stored as {format_list(repr(label) for _, label in changes)}."
        )
    _log_effects_on_earlier_cells(earlier_cells, store)
    return [replace(planned, cell=cell) for planned, cell in zip(planned_cells, labeled_cells, strict=True)]


def _log_effects_on_earlier_cells(earlier_cells: Sequence[Cell], store: Store) -> None:
    current_cells = store.read_cells()
    cells_by_signature = {cell.signature: cell for cell in current_cells}
    current_labels = {(cell.signature, cell.scenario, cell.method) for cell in current_cells}
    renamed_cells = [
        cell
        for cell in earlier_cells
        if cell.signature in cells_by_signature
        and (cell.signature, cell.scenario, cell.method) not in current_labels
    ]
    if changes := _list_label_changes(
        renamed_cells, [cells_by_signature[cell.signature] for cell in renamed_cells]
    ):
        logger.warning(
            f"Stored results are relabeled: {format_list(f'{old!r} as {new!r}' for old, new in changes)}."
        )
    superseded_cells = [cell for cell in earlier_cells if cell.signature not in cells_by_signature]
    if task_count := sum(
        len(store.read_completed_replicates(cell, timeout=None)) for cell in superseded_cells
    ):
        methods = format_list(dict.fromkeys(cell.method for cell in superseded_cells))
        logger.warning(
            f"The code, inputs, libraries or settings of {methods} have changed, so the tables no longer "
            f"include {format_count(task_count, 'earlier task')}. They reappear if the change is reverted."
        )


def _list_label_changes(old_cells: Sequence[Cell], new_cells: Sequence[Cell]) -> list[tuple[str, str]]:
    """Return the distinct pairs of an old and a new label that differ between corresponding cells."""
    label_pairs = dict.fromkeys(
        pair
        for old_cell, new_cell in zip(old_cells, new_cells, strict=True)
        for pair in ((old_cell.scenario, new_cell.scenario), (old_cell.method, new_cell.method))
    )
    return [(old_label, new_label) for old_label, new_label in label_pairs if old_label != new_label]
