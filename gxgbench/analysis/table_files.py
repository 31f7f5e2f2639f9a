"""The tables of `fit` and `compare`. Those at the top of an output directory describe one data set."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxgbench.datasets.dataset import Dataset
from gxgbench.datasets.read_log import Exclusion
from gxgbench.storage.data_summaries import read_table_origins, write_table_origins
from gxgbench.utils.hashing import compute_digest
from gxgbench.utils.output_directory import ARCHIVE_DIRECTORY, OutputDirectory

DATASET_TABLES = ("columns.csv", "left_out.csv")
FIT_TABLES = ("terms.csv", "overlaps.csv", "network.csv")
IMPLICANTS_TABLE = "implicants.csv"
FREQUENCIES_TABLE = "frequencies.csv"
COMPARE_TABLES = ("stability.csv", "split_frequencies.csv")
_ALL_TABLES = (*DATASET_TABLES, *FIT_TABLES, IMPLICANTS_TABLE, FREQUENCIES_TABLE, *COMPARE_TABLES)
_UNKNOWN_ORIGIN = ("", "unnamed")
_MAX_LABEL_LENGTH = 60
_LABEL_DIGEST_LENGTH = 6


class LabeledTable(NamedTuple):
    label: str
    """The scenario label of the results that the table describes."""
    frame: pd.DataFrame | None
    """None if the table does not apply to this analysis."""


def write_tables(
    output_directory: OutputDirectory, dataset_name: str, tables: Mapping[str, LabeledTable]
) -> None:
    """Write `tables`, after moving those of other data sets, outcomes or seeds to the archive directory."""
    frames = {name: table.frame for name, table in tables.items() if table.frame is not None}
    output_directory.reserve_files(*frames)
    origins = read_table_origins(output_directory.path)
    for name in filter(output_directory.is_generated_file, _ALL_TABLES):
        stored_dataset_name, stored_label = origins.get(name, _UNKNOWN_ORIGIN)
        is_superseded = name in tables and (name not in frames or tables[name].label != stored_label)
        if stored_dataset_name != dataset_name or is_superseded:
            _archive_table(output_directory, name, stored_label)
            origins.pop(name, None)
    write_table_origins(
        output_directory, origins | {name: [dataset_name, tables[name].label] for name in frames}
    )
    for name, frame in frames.items():
        output_directory.write_table(name, frame)


def build_dataset_tables(dataset: Dataset, dataset_name: str) -> dict[str, LabeledTable]:
    """Return the `DATASET_TABLES`: the columns that were used, and everything that was excluded."""
    kinds = dict.fromkeys((*dataset.snps, *dataset.dosages), "SNP") | dict.fromkeys(
        dataset.covariates, "covariate"
    )
    columns = pd.DataFrame(
        {
            "name": dataset.names,
            "kind": [kinds.get(column, "gene") for column in range(len(dataset.names))],
            "counted_allele": list(map(dataset.alleles.get, dataset.names)),
            "missing": np.isnan(dataset.X).sum(axis=0),
        }
    )
    if dataset.positions:
        columns["chromosome"] = list(map(dataset.chromosomes.get, dataset.names))
        columns["position"] = pd.array(list(map(dataset.positions.get, dataset.names)), dtype="Int64")
    exclusions = pd.DataFrame(dataset.left_out, columns=Exclusion._fields)
    frames = zip(DATASET_TABLES, (columns, exclusions), strict=True)
    return {name: LabeledTable(dataset_name, frame) for name, frame in frames}


def _archive_table(output_directory: OutputDirectory, name: str, label: str) -> None:
    safe_label = re.sub(r"[^\w.]+", "-", label).strip("-.")[:_MAX_LABEL_LENGTH]
    directory_name = f"{safe_label}-{compute_digest(label)[:_LABEL_DIGEST_LENGTH]}"
    output_directory.copy_file(name, f"{ARCHIVE_DIRECTORY}/{directory_name}")
    output_directory.remove_file(name)
