"""The names of the real data sets in a store. One name never stands for two versions or outcomes."""

import itertools
import json
from pathlib import Path

from gxgbench.analysis.real_data_scenario import RealData
from gxgbench.analysis.saved_dataset import SavedDataset
from gxgbench.storage.records import Cell
from gxgbench.storage.store import Store
from gxgbench.utils.file_digest import compute_file_digest
from gxgbench.utils.hashing import list_data_files


def choose_dataset_name(base_name: str, outcome_name: str, data: SavedDataset, store_path: Path) -> str:
    """Return `base_name`, extended by the outcome or a version if the store uses it for other data."""
    if not store_path.exists():
        return base_name
    with Store(store_path, read_only=True) as store:
        cells = [
            cell
            for cell in store.read_cells()
            if json.loads(cell.design)["scenario_name"] == RealData.__name__
        ]
    file_digests = list(map(compute_file_digest, list_data_files(data.directory)))
    other_cells = [cell for cell in cells if _get_file_digests(cell) != file_digests]

    def find_conflicts(name: str) -> list[Cell]:
        return [
            cell for cell in other_cells if cell.scenario == name or cell.scenario.startswith(f"{name} (")
        ]

    name = base_name
    if any(_get_outcome_name(cell) != outcome_name for cell in find_conflicts(name)):
        name = f"{base_name}, outcome {outcome_name}"
    versions = (f"{name}, version {version}" for version in itertools.count(2))
    return next(itertools.filterfalse(find_conflicts, itertools.chain([name], versions)))


def _get_file_digests(cell: Cell) -> list[str]:
    _, params = json.loads(cell.scenario_identity)
    _, saved_dataset_fields = params["data"]
    (file_digests,) = saved_dataset_fields.values()
    return file_digests


def _get_outcome_name(cell: Cell) -> str | None:
    """Return the name of the outcome, which format version 1 of the store does not record."""
    return json.loads(cell.design)["scenario_params"].get("outcome")
