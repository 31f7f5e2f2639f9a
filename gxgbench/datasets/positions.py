"""The chromosomes and base-pair positions of genes and SNPs."""

import re
from pathlib import Path

import numpy as np

from gxgbench.datasets.column_patterns import CHROMOSOME, GENE_ID, POSITION
from gxgbench.datasets.formats.dispatch import convert_read_errors, read_table
from gxgbench.datasets.formats.genotype_table import Variant
from gxgbench.datasets.formats.plink import VARIANT_FILE_SUFFIXES, read_variant_file
from gxgbench.datasets.formats.text_file import get_format_suffix
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions, Source
from gxgbench.datasets.summary_rows import drop_summary_rows
from gxgbench.exceptions import InputError
from gxgbench.utils.text import format_count, format_list

type _Locus = tuple[str, int]

_LOCUS_IN_NAME = re.compile(
    r"(?:(?:.*_)?(?P<prefixed>chr(?:\d+|[IVXYM]+T?))[:_]|(?P<bare>\d\d?|X|Y|MT):)(?P<position>\d{1,15})(?:[:_].*)?",
    re.IGNORECASE,
)
_MAX_EXAMPLE_NAMES = 3
_MAX_POSITION = 2**53


def find_locus_columns(table: RawTable) -> tuple[int | None, int | None]:
    """Return the chromosome column and the position column of `table`, or None for an absent one."""
    return _find_column(table, CHROMOSOME), _find_column(table, POSITION)


def assign_positions(names: list[str], annotations: np.ndarray, options: ReadOptions, log: ReadLog) -> None:
    """Complete the `annotations` of the columns `names`, from SNP names and from `options.positions`."""
    for column in np.flatnonzero(annotations["is_snp"] & (annotations["position"] == 0)).tolist():
        if match := _LOCUS_IN_NAME.fullmatch(names[column]):
            annotations["chromosome"][column] = match["prefixed"] or match["bare"]
            annotations["position"][column] = int(match["position"])
    if options.positions is None:
        return
    source = options.positions.name if isinstance(options.positions, Path) else "the DataFrame"
    loci_by_name = _read_loci(options.positions, options, log)
    matched_columns = [column for column, name in enumerate(names) if name in loci_by_name]
    if not matched_columns:
        raise InputError(
            f"No name in {source} ({format_list(loci_by_name, _MAX_EXAMPLE_NAMES)}) is a gene or SNP of the "
            f"data ({format_list(names, _MAX_EXAMPLE_NAMES)})."
        )
    for column in matched_columns:
        loci = loci_by_name[names[column]]
        if len(loci) > 1:
            raise InputError(f"{source} has {len(loci)} positions for '{names[column]}'. Delete all but one.")
        annotations["chromosome"][column], annotations["position"][column] = min(loci)
    log.add_note(
        f"Read the positions of {len(matched_columns):,} of {format_count(len(names), 'column')} from "
        f"{source}."
    )


def _find_column(table: RawTable, pattern: re.Pattern[str]) -> int | None:
    return next((column for column, name in enumerate(table.names) if pattern.fullmatch(name)), None)


def _read_loci(source: Source, options: ReadOptions, log: ReadLog) -> dict[str, set[_Locus]]:
    if isinstance(source, Path) and get_format_suffix(source) in VARIANT_FILE_SUFFIXES:
        with convert_read_errors(source):
            frame = read_variant_file(source, options)
        variants = list(map(Variant, frame["ID"], frame["CHROM"], frame["POS"].clip(lower=0), strict=True))
    else:
        table_options = ReadOptions(encoding=options.encoding, decimal=options.decimal)
        variants = _parse_position_table(drop_summary_rows(read_table(source, table_options, log), log))
    loci_by_name: dict[str, set[_Locus]] = {}
    for variant in variants:
        if variant.name and variant.known_chromosome:
            loci_by_name.setdefault(variant.name, set()).add((variant.chromosome, variant.position))
    return loci_by_name


def _parse_position_table(table: RawTable) -> list[Variant]:
    chromosome_column, position_column = find_locus_columns(table)
    name_columns = [
        column for column in range(len(table.names)) if column not in (chromosome_column, position_column)
    ]
    if chromosome_column is None or position_column is None or not name_columns:
        raise InputError(
            f"{table.source} needs a column of names, a column 'chromosome' and a column 'position', but it "
            f"has {format_list(table.names)}."
        )
    name_column = max(
        name_columns,
        key=lambda column: (
            bool(GENE_ID.fullmatch(table.names[column])) or table.names[column].lower() in ("id", "name"),
            table.is_text_column(column),
        ),
    )
    positions = np.nan_to_num(table.require_numbers(position_column))
    is_invalid = (positions % 1 != 0) | (positions < 0) | (positions > _MAX_POSITION)
    if is_invalid.any():
        problem = "is not a base-pair position, which is a non-negative integer."
        raise table.create_cell_error(is_invalid.argmax(), position_column, problem)
    columns = (
        table.get_texts(name_column),
        table.get_texts(chromosome_column),
        positions.astype(np.int64).tolist(),
    )
    return list(map(Variant, *columns, strict=True))
