"""Selection of the reader for a file or a DataFrame."""

import contextlib
import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gxgbench.datasets.formats import delimited, geo, plink, plink_tables
from gxgbench.datasets.formats.dataframe import read_dataframe, read_parquet
from gxgbench.datasets.formats.excel import read_workbook
from gxgbench.datasets.formats.text_file import (
    SUBSET_ADVICE,
    get_format_suffix,
    read_lines,
    strip_compression_suffix,
)
from gxgbench.datasets.formats.vcf import read_vcf
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions, Source
from gxgbench.datasets.sample_ids import find_id_columns
from gxgbench.exceptions import InputError
from gxgbench.utils.text import format_list

_READERS_BY_SUFFIX = {
    **dict.fromkeys((".bed", ".bim", ".fam"), plink.read_bed),
    **dict.fromkeys((".pgen", ".pvar", ".psam"), plink.read_pgen),
    **dict.fromkeys((".ped", ".map"), plink.read_ped),
    **dict.fromkeys((".vcf", ".bcf"), read_vcf),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}
_FILESET_SUFFIXES = (".bed", ".pgen", ".ped")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_CSV_ADVICE = "Export the table as CSV."
_UNSUPPORTED_FORMATS = {
    ".rds": ("an R data file", 'In R, export the table with write.csv(readRDS(FILE), "data.csv").'),
    **dict.fromkeys(
        (".rda", ".rdata"),
        ("an R data file", 'In R, export the table with write.csv(get(load(FILE)), "data.csv").'),
    ),
    **dict.fromkeys((".h5", ".hdf5", ".h5ad", ".loom"), ("an HDF5 file", _CSV_ADVICE)),
    **dict.fromkeys((".sav", ".dta", ".sas7bdat", ".xpt", ".mat"), ("a binary data file", _CSV_ADVICE)),
    **dict.fromkeys(
        (".pkl", ".pickle", ".npy", ".npz", ".feather", ".arrow"),
        ("a binary data file", "Load it in Python and pass a DataFrame, or export the table as CSV."),
    ),
    **dict.fromkeys(
        (".bgen", ".gen", ".tped"), ("a genotype file", "Convert it with plink2 and its flag --make-pgen.")
    ),
    **dict.fromkeys(
        (".bam", ".cram", ".fastq", ".cel", ".idat"),
        ("a raw assay file", "Process it into a matrix of expression values or genotypes first."),
    ),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar", ".zst"), ("an archive", "Extract it first.")),
}


def get_dataset_name(source: Source) -> str:
    """Return the file name of `source` without its format and compression suffixes."""
    if isinstance(source, pd.DataFrame):
        return "DataFrame"
    return strip_compression_suffix(source).stem if source.is_file() else source.resolve().name


def read_table(
    source: Source,
    options: ReadOptions,
    log: ReadLog,
    sheet_name: str | None = None,
    data_table: RawTable | None = None,
) -> RawTable:
    """Read `source` according to its suffix. For a phenotype file, pass its `data_table`."""
    if isinstance(source, pd.DataFrame):
        return read_dataframe(source, "the DataFrame", options, log)
    path = _resolve_path(source)
    suffix = get_format_suffix(path)
    if suffix in _UNSUPPORTED_FORMATS:
        description, advice = _UNSUPPORTED_FORMATS[suffix]
        raise InputError(f"{path.name} is {description} in a format that gxgbench does not read. {advice}")
    with convert_read_errors(path):
        if data_table is not None and suffix in plink.SAMPLE_FILE_SUFFIXES:
            return plink.read_sample_file(path, options)
        if suffix in _READERS_BY_SUFFIX:
            return _READERS_BY_SUFFIX[suffix](path, options, log)
        if suffix in _WORKBOOK_SUFFIXES:
            return read_workbook(path, sheet_name, options, log)
        return _read_text_table(path, options, log, data_table)


@contextlib.contextmanager
def convert_read_errors(path: Path) -> Iterator[None]:
    """Convert the exceptions that libraries raise for a corrupt file at `path` to InputError."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"Reading {path.name} exceeded the memory limit. {SUBSET_ADVICE}") from None
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        csv.Error,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _resolve_path(path: Path) -> Path:
    """Return `path`, or the genotype file of the PLINK fileset whose prefix it is."""
    for candidate in (path, *(Path(f"{path}{suffix}") for suffix in _FILESET_SUFFIXES)):
        if candidate.exists():
            return candidate
    raise InputError(f"The file {path} does not exist.")


def _read_text_table(path: Path, options: ReadOptions, log: ReadLog, data_table: RawTable | None) -> RawTable:
    lines = read_lines(path, options.encoding)
    if geo.is_series_matrix(lines):
        if data_table is None:
            return geo.parse_series_matrix(lines, path.name, options, log)
        return geo.parse_sample_table(lines, path.name, options)

    line_sample = delimited.sample_lines(lines, path.name)
    delimiter = delimited.infer_delimiter(line_sample)
    if options.delimiter is not None:
        # A phenotype file often has another delimiter than the data.
        consistent_count = delimited.count_consistent_lines(line_sample, options.delimiter)
        if data_table is None or consistent_count > len(line_sample) / 2:
            delimiter = options.delimiter
    if not line_sample:
        return delimited.parse_delimited(lines, delimiter, path.name, options, log)

    first_line = next(line for line in lines if line.strip() and not line.startswith("##"))
    is_whitespace = delimiter in " \t"
    has_plink_header = is_whitespace and plink_tables.has_plink_header(first_line)
    # PLINK does not distinguish between spaces and tabs, so one line may have both.
    has_equal_widths = (
        is_whitespace
        and " " in first_line
        and all(len(line.split()) == len(first_line.split()) for line in line_sample)
    )
    names = None
    if data_table is not None and not first_line.startswith("#"):
        line = first_line.replace("\t", " ").strip() if has_equal_widths else first_line.rstrip("\n")
        fields = delimited.split_record(line, " " if has_equal_widths else delimiter)
        suffix = get_format_suffix(path)
        is_plink = is_whitespace and (suffix in plink_tables.TABLE_SUFFIXES or data_table.has_genotypes)
        id_columns = find_id_columns(data_table, options)
        sample_ids = {text for column in id_columns for text in data_table.get_texts(column) if text}
        names = plink_tables.infer_column_names(fields, suffix, sample_ids, is_plink)
    if names is not None:
        log.add_note(f"{path.name} has no header, so its columns are named {format_list(names)}.")
    is_plink_table = has_plink_header or (is_whitespace and names is not None)
    delimiter = " " if is_plink_table and has_equal_widths else delimiter
    table = delimited.parse_delimited(lines, delimiter, path.name, options, log, names)
    table.is_plink = is_plink_table
    table.has_numbered_columns = names is not None and names[-1].isdigit()
    return table
