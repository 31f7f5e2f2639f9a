"""Merging of the stores of shards, or of runs on several machines."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gxgbench.exceptions import InputError
from gxgbench.results.view import RESULTS_NAME, Results
from gxgbench.storage.data_summaries import SUMMARIES_NAME, add_data_summaries, read_data_summaries
from gxgbench.storage.records import Cell, Inputs, TaskResult
from gxgbench.storage.serialization import is_same_target
from gxgbench.storage.store import SHARD_NAME_PATTERN, STORE_NAME, Store, find_usable_signature
from gxgbench.utils.output_directory import OutputDirectory


def merge(directories: Iterable[str | Path], output: str | Path) -> pd.DataFrame:
    """Combine the results of shards, or of runs on several machines.

    Parameters
    ----------
    directories : list of str or Path
        Output directories. Every store and shard in them is read, and none is changed.
    output : str or Path
        The directory whose store receives the results. It may be one of `directories`.

    Returns
    -------
    pandas.DataFrame
        All the rows of the merged store, with the columns of ``results.csv``.

    Raises
    ------
    InputError
        If two stores hold one label with different data, seeds, settings or method code. Nothing is merged.
    """
    with merge_stores(directories, output) as results:
        return results.to_frame()


def merge_stores(directories: Iterable[str | Path], output: str | Path) -> Results:
    """Do the work of `merge`, and return the merged results, open."""
    directories = [directories] if isinstance(directories, str | Path) else directories
    source_paths = [path for directory in directories for path in _find_stores(Path(directory))]
    output_directory = OutputDirectory(output)
    output_directory.reserve_files(RESULTS_NAME)
    merged_path = output_directory.path / STORE_NAME
    with Store(merged_path, create=True) as merged_store:
        with merged_store.open_transaction():
            summaries: dict[str, list[str]] = {}
            for path in source_paths:
                if not path.samefile(merged_path):
                    summaries |= _merge_store(path, merged_store)
            if summaries:
                output_directory.reserve_files(SUMMARIES_NAME)
        add_data_summaries(output_directory, summaries)
        Results(merged_store).write_csv(output_directory)
    return Results(Store(merged_path))


def _find_stores(directory: Path) -> list[Path]:
    paths = sorted([*directory.glob(STORE_NAME), *directory.glob(SHARD_NAME_PATTERN)])
    if not paths:
        raise InputError(f"There are no stored results in '{directory}'.")
    return paths


def _merge_store(source_path: Path, merged_store: Store) -> dict[str, list[str]]:
    """Copy the store at `source_path`, and return its data summaries under their merged signatures."""
    with Store(source_path, read_only=True) as source_store:
        merger = _StoreMerger(source_store, merged_store)
        merger.copy_results()
    return {
        merger.data_signatures[signature]: summary
        for signature, summary in read_data_summaries(source_path.parent).items()
        if signature in merger.data_signatures
    }


class _StoreMerger:
    """Copies `source` into `destination`, under the signatures that `destination` has for the same work."""

    def __init__(self, source: Store, destination: Store) -> None:
        self.source = source
        self.destination = destination
        self.data_signatures: dict[str, str] = {}
        self.start_times: dict[str, str] = {}
        cells = destination.read_cells()
        self.destination_cells = {(cell.data_signature, cell.method): cell for cell in cells}
        self.destination_versions = _group_versions(cells)

    def copy_results(self) -> None:
        for run_id, provenance in self.source.read_runs().items():
            self.destination.add_run(run_id, provenance)
        self.start_times = {run_id: run["started"] for run_id, run in self.destination.read_runs().items()}
        for digest, metrics in self.source.read_metric_sets().items():
            self.destination.add_metric_set(digest, metrics)
        cells = self.source.read_cells()
        for label, versions in _group_versions(cells).items():
            self._match_versions(label, versions)
        self.destination.declare_cells([self._copy_cell(cell) for cell in cells])

    def _copy_cell(self, cell: Cell) -> Cell:
        """Copy the tasks of `cell`, and return the cell as the destination is to list it."""
        data_signature = self.data_signatures[cell.data_signature]
        merged_cell = self._match_method(cell._replace(data_signature=data_signature))
        self.destination.add_inputs(merged_cell.signature, self.source.read_inputs(cell.signature))
        existing_runs = {row.replicate: row.run for row in self.destination.iterate_rows(merged_cell)}
        for row in self.source.iterate_rows(cell):
            fit = self.source.read_fit(cell.signature, row.replicate)
            target = self.source.read_target(cell.data_signature, row.replicate)
            result = TaskResult(row._replace(signature=merged_cell.signature), data_signature, fit, target)
            # A task that succeeded in both stores may have been recomputed by force, so the later run counts.
            existing_start_time = self.start_times.get(existing_runs.get(row.replicate, ""), "")
            is_later = self.start_times.get(row.run, "") >= existing_start_time
            self.destination.add_results([result], overwrite=row.status == "ok" and is_later)
        return merged_cell

    def _match_versions(self, label: str, versions: dict[str, list[Cell]]) -> None:
        """Find the destination's signature for each version of the data that has the requested `label`."""
        destination_versions = self.destination_versions.get(label, {})
        matches = {
            source_signature: signature
            for source_signature, (cell, *_) in versions.items()
            for signature, destination_cells in destination_versions.items()
            if self._is_same_version(cell, destination_cells)
        }
        if destination_versions and not matches:
            raise self._make_conflict_error(repr(label), "seeds, settings or data")
        for source_signature, (cell, *_) in versions.items():
            signature = matches.get(source_signature) or find_usable_signature(
                source_signature, functools.partial(self._has_same_data, cell, has_same_code=True)
            )
            self.data_signatures[source_signature] = signature
            if not self.destination.read_inputs(signature):
                self.destination.add_inputs(signature, self.source.read_inputs(source_signature))

    def _is_same_version(self, cell: Cell, destination_cells: list[Cell]) -> bool:
        has_same_code = _get_scenario_code(cell) in map(_get_scenario_code, destination_cells)
        has_same_seeds = cell.get_data_request()[1:] == destination_cells[0].get_data_request()[1:]
        return has_same_seeds and self._has_same_data(
            cell, destination_cells[0].data_signature, has_same_code
        )

    def _has_same_data(self, cell: Cell, signature: str, has_same_code: bool) -> bool:
        """Compare checksums where the stores share replicates, and otherwise the code and its inputs."""
        shared_replicates = self.source.read_drawn_replicates(cell.data_signature)
        shared_replicates &= self.destination.read_drawn_replicates(signature)
        if not shared_replicates:
            inputs = self.source.read_inputs(cell.data_signature), self.destination.read_inputs(signature)
            return has_same_code and _are_consistent(*inputs)
        return all(
            is_same_target(
                self.source.read_target(cell.data_signature, replicate),
                self.destination.read_target(signature, replicate),
            )
            for replicate in shared_replicates
        )

    def _match_method(self, cell: Cell) -> Cell:
        inputs = self.source.read_inputs(cell.signature)

        def has_same_inputs(signature: str) -> bool:
            return _are_consistent(inputs, self.destination.read_inputs(signature))

        existing_cell = self.destination_cells.get((cell.data_signature, cell.method))
        if existing_cell is None:
            return cell._replace(signature=find_usable_signature(cell.signature, has_same_inputs))
        if cell.get_method_request() != existing_cell.get_method_request() or not has_same_inputs(
            existing_cell.signature
        ):
            subject = f"{cell.scenario!r} with {cell.method!r}"
            raise self._make_conflict_error(subject, "seeds, settings, code, input files or library versions")
        return existing_cell._replace(replicates=max(cell.replicates, existing_cell.replicates))

    def _make_conflict_error(self, subject: str, causes: str) -> InputError:
        return InputError(
            f"'{self.source.path}' and the stores before it hold {subject} from different {causes}, "
            "so their results cannot be mixed. Run the outdated parts again, and merge into a new directory."
        )


def _group_versions(cells: list[Cell]) -> dict[str, dict[str, list[Cell]]]:
    """Group `cells` by requested scenario label, then by data signature."""
    groups: defaultdict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        groups[cell.requested_scenario][cell.data_signature].append(cell)
    return groups


def _get_scenario_code(cell: Cell) -> tuple[str, str]:
    return cell.scenario_identity, json.loads(cell.design)["scenario_code"]


def _are_consistent(first_inputs: Inputs, second_inputs: Inputs) -> bool:
    """Return whether every input that both sides have read has the same fingerprints on both."""
    shared_names = dict(first_inputs).keys() & dict(second_inputs).keys()
    return not any(name in shared_names for name, _ in set(first_inputs) ^ set(second_inputs))
