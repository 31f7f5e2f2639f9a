"""The reader of VCF and BCF files."""

import contextlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
from gxgbench.datasets.formats.text_file import iterate_chunks
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError, MissingDependencyError

_GZIP_MAGIC = b"\x1f\x8b"
_HTSLIB_UNSUPPORTED_SUFFIXES = (".bz2", ".xz", ".zip")
_VERSION_WITH_LEADING_PHASE = re.compile(rb"##fileformat=VCFv4\.[4-9]")
_LEADING_PHASE_MARK = re.compile(rb"\t[|/](?=[\d.])")
_MEMORY_CHECK_GENOTYPES = 10**6
_MISSING_COUNT = -1
_COUNTS_BY_ALLELES = np.full((4, 4), _MISSING_COUNT, dtype=np.int8)
"""Indexed by the two alleles of a call: 0, 1, -2 for the padding of a haploid call, or -1 if missing."""
_COUNTS_BY_ALLELES[:2, :3] = [[0, 1, 0], [1, 2, 2]]
_MAX_PLOIDY = 2
_DOSAGE_DECIMALS = 6  # htslib stores single-precision floats.
_MAX_DOSAGE_ROUNDING_ERROR = 0.01
_DIPLOID_GENOTYPE_COUNT = 3


class _UnusableSiteError(Exception):
    """The site is excluded, for the reason that the message gives."""


def read_vcf(path: Path, options: ReadOptions, log: ReadLog) -> RawTable:
    """Read the ALT allele counts of `path`, from `GT` or else from the dosages `DS` or `GP`.

    With `options.coding == "dosage"`, dosages take precedence.
    """
    try:
        from cyvcf2 import VCF
    except ImportError:
        raise MissingDependencyError("Reading VCF", "cyvcf2") from None
    field_order = ("DS", "GP", "GT") if options.coding == "dosage" else ("GT", "DS", "GP")
    variants: list[Variant] = []
    count_rows = []
    names_by_reason = defaultdict(list)
    context = ""
    with _prepare_input(path) as htslib_input:
        try:
            with contextlib.closing(VCF(htslib_input)) as reader:
                sample_ids = list(reader.samples)
                if not sample_ids:
                    raise InputError(f"{path.name} contains no samples.")
                check_interval = _MEMORY_CHECK_GENOTYPES // (len(sample_ids) + 1) + 1
                for site_count, site in enumerate(reader, 1):
                    if not site.FORMAT:  # cyvcf2 crashes on other attributes of a blank or truncated line.
                        raise ValueError("a line has no genotypes")
                    variant = Variant(site.ID, site.CHROM, site.POS, site.REF, (site.ALT or ["."])[0])
                    context = f" after the variant {variant.name}"
                    try:
                        count_rows.append(_read_allele_counts(site, field_order))
                        variants.append(variant)
                    except _UnusableSiteError as error:
                        names_by_reason[str(error)].append(variant.name)
                    if site_count % check_interval == 0:
                        require_genotype_memory(len(sample_ids), site_count, path.name)
        except InputError, MemoryError:
            raise
        except Exception as error:  # cyvcf2 raises a plain Exception for a line that it cannot parse.
            raise InputError(
                f"Cannot read {path}{context}: {error}. Check for a blank, truncated or malformed line. A "
                "genotype may start with a phase mark, as in |0|1, only if the file declares VCFv4.4 or "
                "later."
            ) from None
    log_excluded_variants(names_by_reason, len(variants), path.name, log)
    sample_table = build_sample_table(pd.DataFrame({"IID": sample_ids}), path.name, options)
    return build_genotype_table(sample_table, variants, np.array(count_rows).T, path.name)


@contextlib.contextmanager
def _prepare_input(path: Path) -> Iterator[str | int]:
    """Check `path` against the size limits, and yield a path or a file descriptor that htslib can parse."""
    with path.open("rb") as stream:
        is_gzip = stream.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    needs_decompression = path.suffix.lower() in _HTSLIB_UNSUPPORTED_SUFFIXES
    compression_suffix = path.suffix if needs_decompression else ""
    # htslib detects gzip from the content, whatever the suffix.
    chunks = iterate_chunks(path, ".gz" if is_gzip else compression_suffix)
    pending_bytes = next(chunks, b"")
    if not needs_decompression and not _VERSION_WITH_LEADING_PHASE.match(pending_bytes):
        for _ in chunks:
            pass  # The iteration enforces the limits, which htslib does not.
        yield str(path.resolve())
        return
    # htslib rejects the leading phase marks of VCF 4.4, which do not affect allele counts.
    with tempfile.TemporaryFile() as copy:
        for chunk in chunks:
            complete_fields, tab, last_field = pending_bytes.rpartition(b"\t")
            copy.write(_LEADING_PHASE_MARK.sub(b"\t", complete_fields))
            pending_bytes = tab + last_field + chunk
        copy.write(_LEADING_PHASE_MARK.sub(b"\t", pending_bytes))
        copy.seek(0)
        yield os.dup(copy.fileno())  # htslib closes the descriptor.


def _read_allele_counts(site: Any, field_order: tuple[str, ...]) -> np.ndarray:
    """Return the ALT allele count of each sample at `site`, from the first field of `field_order` it has."""
    if site.FILTER is not None:
        raise _UnusableSiteError(FAILED_FILTER_REASON)
    if len(site.ALT) > 1:
        raise _UnusableSiteError(MULTIALLELIC_REASON)
    site_fields = site.FORMAT
    field = next((field for field in field_order if field in site_fields), None)
    if field is None:
        raise _UnusableSiteError("no GT, DS or GP field")
    allele_counts = _read_calls(site) if field == "GT" else _read_dosages(site, field)
    if "FT" in site_fields:
        allele_counts[~np.isin(site.format("FT"), ("PASS", ".", ""))] = _MISSING_COUNT
    return allele_counts


def _read_calls(site: Any) -> np.ndarray:
    """Count the ALT alleles in `GT`. A haploid call is homozygous, and a half call is missing."""
    calls = site.genotype.array()  # Each row holds the allele indices, followed by a 0/1 phase flag.
    if calls.shape[1] - 1 > _MAX_PLOIDY:
        raise _UnusableSiteError(f"calls with a ploidy above {_MAX_PLOIDY}")
    if calls.max() > 1:
        raise _UnusableSiteError("calls of an allele that ALT does not list")
    return _COUNTS_BY_ALLELES[calls[:, 0].astype(np.intp), calls[:, -2].astype(np.intp)]


def _read_dosages(site: Any, field: str) -> np.ndarray:
    """Return the dosages `DS`, or the expected ALT count under the genotype probabilities `GP`."""
    values = site.format(field)
    if values.dtype.kind not in "fi":
        raise _UnusableSiteError(f"the header does not declare {field} with Type=Float")
    with np.errstate(invalid="ignore"):  # htslib marks a missing value with a signaling NaN.
        values = values.astype(float)
    if field == "GP" and values.shape[1] != _DIPLOID_GENOTYPE_COUNT:
        raise _UnusableSiteError("GP does not have three probabilities")
    dosages = values[:, 1] + 2 * values[:, 2] if field == "GP" else values[:, 0]
    dosages[dosages == np.iinfo(np.int32).min] = np.nan  # This is htslib's missing integer.
    if ((dosages < 0) | (dosages > 2 + _MAX_DOSAGE_ROUNDING_ERROR)).any():
        raise _UnusableSiteError(f"{field} gives dosages outside 0 to 2")
    return np.minimum(dosages, 2).round(_DOSAGE_DECIMALS)
