"""The reader of GEO series matrix files."""

import csv
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from gxgbench.datasets.formats.delimited import parse_delimited
from gxgbench.datasets.raw_table import RawTable, build_table, format_cell
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option

_SAMPLE_PREFIX = "!Sample_"
_ACCESSION_FIELD = "geo_accession"
_CHARACTERISTICS_FIELD = "characteristics_ch"
_COLUMN_NAMES_BY_FIELD = {
    _ACCESSION_FIELD: _ACCESSION_FIELD,
    "title": "sample_title",
    "source_name_ch1": "source_name",
    "platform_id": "platform_id",
}
_METADATA_PREFIXES = ("!", '"!')  # A spreadsheet may quote the first cell.
_TABLE_BEGIN = "!series_matrix_table_begin"
_TABLE_END = "!series_matrix_table_end"


def is_series_matrix(lines: Sequence[str]) -> bool:
    return any(
        line.lstrip('"').startswith(_TABLE_BEGIN) for line in lines if line.startswith(_METADATA_PREFIXES)
    )


def parse_series_matrix(lines: list[str], source: str, options: ReadOptions, log: ReadLog) -> RawTable:
    """Parse the matrix in `lines`, with the phenotypes as its `sample_table`."""
    if not any(line.lstrip('"').startswith(_TABLE_END) for line in reversed(lines)):
        raise InputError(f"{source} is truncated: it has no line {_TABLE_END}. Download it again.")
    sample_table = parse_sample_table(lines, source, options) if _read_sample_fields(lines) else None
    # Blank lines replace the metadata, so that line numbers are preserved.
    lines[:] = ["\n" if line.startswith(_METADATA_PREFIXES) else line for line in lines]
    if sum(not line.isspace() for line in lines) < 2:
        raise InputError(
            f"{source} contains no expression values, as is usual for a sequencing series. Read the series' "
            f"supplementary matrix, and pass {format_option('phenotypes', source)}."
        )
    table = parse_delimited(lines, "\t", source, options, log)
    table.has_genes_in_rows = True
    table.sample_table = sample_table
    return table


def parse_sample_table(lines: Sequence[str], source: str, options: ReadOptions) -> RawTable:
    """Parse the `!Sample_` lines into a table with one column for each characteristic.

    Each cell is parsed separately, because GEO shifts a sample's cells up if it lacks a characteristic.
    """
    sample_fields = _read_sample_fields(lines)
    accessions = next((cells for _, field, cells in sample_fields if field == _ACCESSION_FIELD), None)
    if accessions is None:
        raise InputError(f"{source} has no line {_SAMPLE_PREFIX}{_ACCESSION_FIELD}.")
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(accessions))
    columns[_ACCESSION_FIELD] = accessions
    for line_number, field, cells in sample_fields:
        if len(cells) > len(accessions):
            raise InputError(
                f"{source}, line {line_number}: {len(cells):,} values for {len(accessions):,} samples."
            )
        for sample, cell in enumerate(cells):
            for name, value in _parse_cell(field, cell):
                previous_value = columns[name][sample]
                is_repeated = previous_value not in ("", value)
                columns[name][sample] = f"{previous_value}; {value}" if is_repeated else value
    row_locations = [f"sample {accession}" for accession in accessions]
    sample_source = f"the sample characteristics of {source}"
    return build_table(pd.DataFrame(columns), list(columns), sample_source, row_locations, options)


def _read_sample_fields(lines: Sequence[str]) -> list[tuple[int, str, list[str]]]:
    """Return the line number, the field name and the cells of each `!Sample_` line that is used."""
    sample_fields = []
    for line_number, line in enumerate(lines, 1):
        if line.startswith(_METADATA_PREFIXES) and line.lstrip('"').startswith(_SAMPLE_PREFIX):
            label, *cells = next(csv.reader([line.rstrip()], delimiter="\t"))
            field = label.strip().removeprefix(_SAMPLE_PREFIX)
            if field in _COLUMN_NAMES_BY_FIELD or field.startswith(_CHARACTERISTICS_FIELD):
                sample_fields.append((line_number, field, [format_cell(cell) for cell in cells]))
    return sample_fields


def _parse_cell(field: str, cell: str) -> list[tuple[str, str]]:
    """Return the column names and values in `cell`, which is `tag: value` for a characteristic."""
    if field in _COLUMN_NAMES_BY_FIELD:
        return [(_COLUMN_NAMES_BY_FIELD[field], cell)]
    if ":" not in cell:
        return [(field, cell)] if cell else []
    channel = field.removeprefix(_CHARACTERISTICS_FIELD)
    name_suffix = "" if channel == "1" else f"_ch{channel}"
    items = cell.split(";")
    if not all(":" in item for item in items):
        items = [cell]
    pairs = (item.split(":", 1) for item in items)
    return [(tag.strip() + name_suffix, value.strip()) for tag, value in pairs]
