"""The base class of the scenarios that read a data file, with a per-process cache of the data read."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict

import gxgbench
from gxgbench.base.scenario import Scenario
from gxgbench.utils.hashing import list_data_files
from gxgbench.utils.option_names import use_command_line_flags
from gxgbench_scenarios.constraints import Names

_MAX_CACHED_DATASETS = 2


class FileScenario(Scenario):
    """A scenario that reads a data file. Each parameter but `file` is a keyword of `gxgbench.read_data`.

    Parameters
    ----------
    file : Path
        The data file, in any format that `gxgbench.read_data` reads.
    id : str, optional
        The column of sample ids.
    genes, drop, keep : str or sequence of str, default ()
        The columns to use as genes, to exclude, and to use although an automatic rule would exclude them.
    where : str or sequence of str, default ()
        Row filters, such as "age>=50".
    one_per : str, optional
        Retain the first row for each value of this column.
    phenotypes : Path, optional
        A table of phenotypes, joined by sample id.
    phenotype_id : str, optional
        The column of sample ids in `phenotypes`.
    positions : Path, optional
        A table of the chromosome and the base-pair position of each gene.
    rows : {"samples", "genes"}, optional
        What the rows of `file` are. By default this is inferred.
    coding : {"auto", "012", "123", "none"}, default "auto"
        How genotypes are written as numbers.
    normalize : {"auto", "log-cpm", "none"}, default "auto"
        The normalization of raw counts.
    na, gene_na : str or sequence of str, default ()
        Additional codes for a missing value, in all columns and in the gene columns only.
    delimiter, decimal, encoding : str, optional
        The field delimiter, the decimal mark and the encoding of text files.
    sheet, phenotype_sheet : str, optional
        The worksheets of `file` and of `phenotypes`.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)  # A column may be named "1".

    file: Path
    id: str | None = None
    genes: Names = ()
    drop: Names = ()
    keep: Names = ()
    where: Names = ()
    one_per: str | None = None
    phenotypes: Path | None = None
    phenotype_id: str | None = None
    positions: Path | None = None
    rows: str | None = None
    # If these two defaulted to None, the command line would parse the value `none` as the default.
    coding: str = "auto"
    normalize: str = "auto"
    na: Names = ()
    gene_na: Names = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    phenotype_sheet: str | None = None

    def _read_dataset(self, *extra_parameters: str) -> gxgbench.Dataset:
        """Return the data in `file`, also passing the fields named in `extra_parameters` to `read_data`.

        The result is cached and shared between calls, so the caller must not modify it.
        """
        fields = type(self).model_fields
        options = {
            name: getattr(self, name)
            for name in (*FileScenario.model_fields, *extra_parameters)
            if name != "file" and getattr(self, name) != fields[name].default
        }
        paths = [value for value in (self.file, *options.values()) if isinstance(value, Path)]
        file_states = tuple(_read_file_state(file) for path in paths for file in list_data_files(path))
        return _read_cached_dataset(self.file.absolute(), file_states, **options)


def list_column_locations(dataset: gxgbench.Dataset) -> tuple[list[str | None], list[int | None]]:
    """Return the chromosome and the position of each column of `dataset`, or empty lists without a map."""
    names = dataset.names if dataset.chromosomes or dataset.positions else ()
    return list(map(dataset.chromosomes.get, names)), list(map(dataset.positions.get, names))


class _FileState(NamedTuple):
    path: Path
    size: int
    modification_time: int
    change_time: int
    """This differs even after a copy that preserves the size and the modification time."""


def _read_file_state(path: Path) -> _FileState:
    status = path.stat()
    return _FileState(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=_MAX_CACHED_DATASETS)
def _read_cached_dataset(path: Path, file_states: tuple[_FileState, ...], **options: Any) -> gxgbench.Dataset:
    """Read `path` with `options`. `file_states` is only a cache key, which changes if any file does."""
    with use_command_line_flags(None):  # Messages must name the scenario's parameters, which are keywords.
        return gxgbench.read_data(path, **options)
