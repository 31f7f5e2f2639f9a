"""The readers of PLINK's filesets: .bed/.bim/.fam, .ped/.map and .pgen/.pvar/.psam."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from gxgbench.datasets.formats.genotype_table import (
    FAILED_FILTER_REASON,
    MULTIALLELIC_REASON,
    Variant,
    build_genotype_table,
    build_sample_table,
    log_excluded_variants,
    require_genotype_memory,
)
from gxgbench.datasets.formats.text_file import get_format_suffix, read_lines, strip_compression_suffix
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError, MissingDependencyError
from gxgbench.utils.text import format_count

PEDIGREE_COLUMNS = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")
SAMPLE_FILE_SUFFIXES = (".fam", ".psam")
VARIANT_FILE_SUFFIXES = (".bim", ".map", ".pvar")

_BIM_LAYOUTS = (("CHROM", "ID", "CM", "POS", "ALT", "REF"), ("CHROM", "ID", "POS", "ALT", "REF"))
_MAP_LAYOUTS = (("CHROM", "ID", "CM", "POS"), ("CHROM", "ID", "POS"))
_BED_HEADER_BYTES = 3
_GENOTYPES_PER_BED_BYTE = 4
_MISSING_ALLELES = ("0", "N", ".", "?", "-9")
_MISSING_COUNT = -1
_PGEN_DOSAGE_DECIMALS = 4  # A .pgen file stores dosages in steps of 1/16384.
_MAX_POSITION = 2**53


def read_bed(path: Path, options: ReadOptions, log: ReadLog) -> RawTable:
    """Read the .bed fileset to which `path` belongs."""
    try:
        from bed_reader import open_bed
    except ImportError:
        raise MissingDependencyError("Reading a PLINK .bed file", "bed-reader") from None
    bed_path = _find_companion(path, ".bed")
    sample_table = read_sample_file(_find_companion(path, ".fam"), options)
    variant_frame = read_variant_file(_find_companion(path, ".bim"), options)
    sample_count = len(sample_table)
    variant_count = len(variant_frame)
    require_genotype_memory(sample_count, variant_count, bed_path.name)
    expected_bytes = _BED_HEADER_BYTES + variant_count * math.ceil(sample_count / _GENOTYPES_PER_BED_BYTE)
    if bed_path.stat().st_size != expected_bytes:
        raise InputError(
            f"{bed_path.name} has {bed_path.stat().st_size:,} bytes, but the {sample_count:,} samples and "
            f"{format_count(variant_count, 'variant')} of its .fam and .bim files require "
            f"{expected_bytes:,}. Check that the three files are from the same fileset."
        )
    variant_indices, variants = _select_variants(variant_frame, bed_path.name, log)
    with open_bed(bed_path, iid_count=sample_count, sid_count=variant_count, num_threads=1) as bed:
        allele_counts = bed.read(np.s_[:, variant_indices], dtype="int8")
    return build_genotype_table(sample_table, variants, allele_counts, bed_path.name)


def read_pgen(path: Path, options: ReadOptions, log: ReadLog) -> RawTable:
    """Read the .pgen fileset to which `path` belongs: its dosages, or with `coding="012"` its hard calls."""
    try:
        from pgenlib import PgenReader
    except ImportError:
        raise MissingDependencyError("Reading a PLINK 2 .pgen file", "pgenlib") from None
    pgen_path = _find_companion(path, ".pgen")
    sample_table = read_sample_file(_find_companion(path, ".psam", ".fam"), options)
    variant_frame = read_variant_file(_find_companion(path, ".pvar", ".bim"), options)
    require_genotype_memory(len(sample_table), len(variant_frame), pgen_path.name)
    variant_indices, variants = _select_variants(variant_frame, pgen_path.name, log)
    allele_offsets = np.cumsum([0, *(variant_frame["ALT"].str.count(",") + 2)], dtype=np.uintp)
    is_hard_call = options.coding == "012"
    allele_counts = np.empty((len(variants), len(sample_table)), np.int8 if is_hard_call else np.float32)
    try:
        with PgenReader(
            os.fsencode(pgen_path), len(sample_table), len(variant_frame), allele_idx_offsets=allele_offsets
        ) as reader:
            read_counts = reader.read_list if is_hard_call else reader.read_dosages_list
            read_counts(variant_indices.astype(np.uint32), allele_counts)
    except RuntimeError as error:
        raise InputError(
            f"Cannot read {pgen_path}: {str(error).strip()} Check that it is complete, and from the same "
            "fileset as its sample and variant files."
        ) from None
    if not is_hard_call:
        allele_counts = allele_counts.astype(float).round(_PGEN_DOSAGE_DECIMALS)
    return build_genotype_table(sample_table, variants, allele_counts.T, pgen_path.name)


def read_ped(path: Path, options: ReadOptions, log: ReadLog) -> RawTable:
    """Read the .ped fileset to which `path` belongs. A genotype is two fields, or one of two characters."""
    ped_path = path if get_format_suffix(path) == ".ped" else _find_companion(path, ".ped")
    variant_frame = read_variant_file(_find_companion(path, ".map"), options)
    lines_by_number = _read_content_lines(ped_path, options)[1]
    require_genotype_memory(2 * len(lines_by_number), len(variant_frame), ped_path.name)
    allele_field_count = 2 * len(variant_frame)
    pedigree_rows = []
    allele_rows = []
    for line_number, line in lines_by_number.items():
        fields = line.split()
        alleles: Sequence[str] = fields[len(PEDIGREE_COLUMNS) :]
        if len(alleles) == len(variant_frame) and all(len(genotype) == 2 for genotype in alleles):
            alleles = "".join(alleles)
        if len(alleles) != allele_field_count:
            raise InputError(
                f"{ped_path.name}, line {line_number}: {format_count(len(fields), 'field')}, but the "
                f"{format_count(len(variant_frame), 'variant')} of its .map file require "
                f"{len(PEDIGREE_COLUMNS) + allele_field_count:,}."
            )
        pedigree_rows.append(fields[: len(PEDIGREE_COLUMNS)])
        allele_rows.append(alleles)
    codes, allele_names = pd.factorize(np.fromiter(chain.from_iterable(allele_rows), dtype=object))
    del allele_rows
    is_missing_allele = np.isin(allele_names, [*_MISSING_ALLELES, *options.na, *options.gene_na])
    codes = codes.astype(np.min_scalar_type(len(allele_names))).reshape(len(pedigree_rows), -1, 2)
    is_called = ~is_missing_allele[codes].any(axis=2, keepdims=True)
    max_codes = codes.max(axis=(0, 2), where=is_called, initial=0)
    min_codes = codes.min(axis=(0, 2), where=is_called, initial=len(allele_names) - 1)
    is_counted = codes == max_codes[:, None]
    is_multiallelic = (is_called & ~is_counted & (codes != min_codes[:, None])).any(axis=(0, 2))
    allele_counts = np.where(is_called[:, :, 0], is_counted.sum(axis=2, dtype=np.int8), _MISSING_COUNT)

    # The alleles are stored in the notation of a .pvar file, in which a comma separates further alleles.
    variant_frame["REF"] = allele_names[min_codes]
    variant_frame["ALT"] = np.where(is_multiallelic, ",", allele_names[max_codes])
    variant_indices, variants = _select_variants(variant_frame, ped_path.name, log)
    samples = pd.DataFrame(pedigree_rows, columns=PEDIGREE_COLUMNS)
    sample_table = _build_plink_sample_table(samples, ped_path.name, options)
    return build_genotype_table(sample_table, variants, allele_counts[:, variant_indices], ped_path.name)


def read_sample_file(path: Path, options: ReadOptions) -> RawTable:
    """Read a .fam or .psam file."""
    layouts = (PEDIGREE_COLUMNS, PEDIGREE_COLUMNS[:-1])
    samples = _read_fields(path, ("#FID", "#IID"), layouts, options)
    if "IID" not in samples:
        raise InputError(f"The header of {path.name} has no column IID.")
    return _build_plink_sample_table(samples, path.name, options)


def read_variant_file(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Read a .bim, .map or .pvar file, with the column names of a .pvar file and an integer `POS`."""
    layouts = _MAP_LAYOUTS if get_format_suffix(path) == ".map" else _BIM_LAYOUTS
    frame = _read_fields(path, ("#CHROM",), layouts, options)
    if absent_names := [name for name in layouts[-1] if name not in frame]:
        raise InputError(f"The header of {path.name} has no column {absent_names[0]}.")
    positions = pd.to_numeric(frame["POS"], errors="coerce")
    is_invalid = (positions % 1 != 0) | (positions.abs() > _MAX_POSITION)
    if is_invalid.any():
        line_number = is_invalid.idxmax()
        raise InputError(
            f"{path.name}, line {line_number}: {frame['POS'][line_number]!r} is not a base-pair position."
        )
    return frame.assign(POS=positions.astype(np.int64))


def _find_companion(path: Path, *suffixes: str) -> Path:
    """Return the existing file that has the stem of `path` and the first possible of the `suffixes`."""
    candidates = [strip_compression_suffix(path).with_suffix(suffix) for suffix in suffixes]
    if companion := next((candidate for candidate in candidates if candidate.is_file()), None):
        return companion
    raise InputError(f"The PLINK fileset of {path.name} is incomplete: {candidates[0]} does not exist.")


def _read_content_lines(path: Path, options: ReadOptions) -> tuple[str, dict[int, str]]:
    """Return the last leading comment of `path`, and its other non-blank lines by line number."""
    last_comment = ""
    lines_by_number: dict[int, str] = {}
    for line_number, line in enumerate(read_lines(path, options.encoding), 1):
        if line.startswith("#"):
            last_comment = last_comment if lines_by_number else line
        elif not line.isspace():
            lines_by_number[line_number] = line
    if not lines_by_number:
        raise InputError(f"{path.name} contains no rows.")
    return last_comment, lines_by_number


def _read_fields(
    path: Path, header_prefixes: tuple[str, ...], layouts: Sequence[Sequence[str]], options: ReadOptions
) -> pd.DataFrame:
    """Read whitespace-delimited fields, indexed by line number.

    A comment that starts with one of the `header_prefixes` names the columns. Otherwise, the one of the
    `layouts` that has the width of the first line does.
    """
    last_comment, lines_by_number = _read_content_lines(path, options)
    rows = [line.split() for line in lines_by_number.values()]
    if last_comment.startswith(header_prefixes):
        names: Sequence[str] = last_comment[1:].split()
        if "INFO" in names:  # That field may contain spaces, and no later field is used.
            names = names[: names.index("INFO")]
            rows = [row[: len(names)] for row in rows]
    else:
        names = next((layout for layout in layouts if len(layout) == len(rows[0])), layouts[0])
    for line_number, row in zip(lines_by_number, rows, strict=True):
        if len(row) != len(names):
            raise InputError(
                f"{path.name}, line {line_number}: {format_count(len(row), 'field')}, expected {len(names)}."
            )
    return pd.DataFrame(rows, index=list(lines_by_number), columns=names, dtype=object)


def _build_plink_sample_table(samples: pd.DataFrame, source: str, options: ReadOptions) -> RawTable:
    samples = samples.drop(columns=["PAT", "MAT"], errors="ignore")
    if "SEX" in samples:
        sex_codes = {"1": "1", "M": "1", "m": "1", "2": "2", "F": "2", "f": "2"}
        samples["SEX"] = [sex_codes.get(text, "") for text in samples["SEX"]]
    table = build_sample_table(samples, source, options)
    table.is_plink = True
    return table


def _select_variants(frame: pd.DataFrame, source: str, log: ReadLog) -> tuple[np.ndarray, list[Variant]]:
    """Return the indices and the descriptions of the usable variants of `frame`, and log the others."""
    filters = frame["FILTER"] if "FILTER" in frame else ["PASS"] * len(frame)
    all_variants = map(Variant._make, frame[["ID", "CHROM", "POS", "REF", "ALT"]].to_numpy().tolist())
    names_by_reason = defaultdict(list)
    variants_by_index = {}
    for index, (variant, filter_status) in enumerate(zip(all_variants, filters, strict=True)):
        if variant.position < 0:
            names_by_reason["a negative position, with which PLINK excludes a variant"].append(variant.name)
        elif filter_status not in ("PASS", "."):
            names_by_reason[FAILED_FILTER_REASON].append(variant.name)
        elif "," in variant.counted_allele:
            names_by_reason[MULTIALLELIC_REASON].append(variant.name)
        else:
            variants_by_index[index] = variant
    log_excluded_variants(names_by_reason, len(variants_by_index), source, log)
    return np.array(list(variants_by_index)), list(variants_by_index.values())
