"""The construction of a `RawTable` from a genotype file's samples, variants and allele counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxgbench.datasets.raw_table import RawTable, build_table, create_annotations, format_column_locations
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.memory import require_memory
from gxgbench.utils.text import format_list

MULTIALLELIC_REASON = "more than two alleles; split them with bcftools norm"
FAILED_FILTER_REASON = "failed FILTER"

_MEMORY_PER_GENOTYPE = 28  # This covers the table, the data set that is selected from it, and masks.
_MEMORY_PER_VARIANT = 800
_UNKNOWN_CHROMOSOME = "0"


class Variant(NamedTuple):
    id: str | None
    chromosome: str
    position: int
    other_allele: str = ""
    counted_allele: str = ""

    @property
    def name(self) -> str:
        return f"{self.chromosome}:{self.position}" if self.id is None or self.id == "." else self.id

    @property
    def known_chromosome(self) -> str:
        """The chromosome, or "" for PLINK's code of an unknown one."""
        return "" if self.chromosome == _UNKNOWN_CHROMOSOME else self.chromosome


def require_genotype_memory(sample_count: int, variant_count: int, source: str) -> None:
    require_memory(
        variant_count * (_MEMORY_PER_GENOTYPE * sample_count + _MEMORY_PER_VARIANT),
        f"Reading {variant_count:,} variants of {sample_count:,} samples from {source}",
        "Select fewer variants with PLINK or bcftools first.",
    )


def log_excluded_variants(
    names_by_reason: Mapping[str, Sequence[str]], remaining_count: int, source: str, log: ReadLog
) -> None:
    """Log the variants of `names_by_reason`, and raise InputError if `remaining_count` is 0."""
    for reason, names in names_by_reason.items():
        log.add_exclusions("column", names, reason)
    if not remaining_count:
        reasons = [
            f"{len(names):,} excluded ({reason})" for reason, names in names_by_reason.items() if names
        ]
        raise InputError(f"{source} contains no usable variants: {format_list(reasons) or 'it has none'}.")


def build_sample_table(samples: pd.DataFrame, source: str, options: ReadOptions) -> RawTable:
    """Convert `samples`, whose columns are sample information and not genes."""
    row_locations = [f"sample {row + 1}" for row in range(len(samples))]
    table = build_table(samples, list(samples.columns), source, row_locations, options)
    table.metadata_names = tuple(table.names)
    return table


def build_genotype_table(
    sample_table: RawTable, variants: Sequence[Variant], allele_counts: np.ndarray, source: str
) -> RawTable:
    """Append the `allele_counts` of the `variants` to `sample_table`. A negative count is missing."""
    start = len(sample_table.names)
    names = [*sample_table.names, *(variant.name for variant in variants)]
    numbers = np.empty((len(sample_table), len(names)), order="F")
    numbers[:, :start] = sample_table.numbers
    numbers[:, start:] = allele_counts
    numbers[:, start:][allele_counts < 0] = np.nan
    string_codes = np.zeros(numbers.shape, dtype=sample_table.string_codes.dtype, order="F")
    string_codes[:, :start] = sample_table.string_codes

    annotations = create_annotations(len(names))
    variant_annotations = annotations[start:]
    variant_annotations["is_snp"] = True
    if allele_counts.dtype.kind == "f":
        variant_annotations["is_dosage"] = (numbers[:, start:] % 1 > 0).any(axis=0)
    for field in ("other_allele", "counted_allele", "position"):
        variant_annotations[field] = [getattr(variant, field) for variant in variants]
    variant_annotations["chromosome"] = [variant.known_chromosome for variant in variants]
    return replace(
        sample_table,
        source=source,
        names=names,
        numbers=numbers,
        string_codes=string_codes,
        column_locations=format_column_locations(names),
        annotations=annotations,
    )
