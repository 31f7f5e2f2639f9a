"""Recognition and normalization of raw sequencing read counts."""

import math
import re

import numpy as np

from gxgbench.datasets.genotype_coding import find_integer_columns
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count

SUMMARY_COUNTER = re.compile(
    r"(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
)
"""The names under which HTSeq, STAR and featureCounts count the reads of no gene. R prepends the X."""
MIN_READ_COUNT = 10
MIN_EXPRESSED_FRACTION = 0.1

_READS_PER_MILLION = 1e6
_MIN_COUNT_COLUMN_FRACTION = 0.8
_MIN_GENES_FOR_DEPTH_TEST = 5
_MIN_GENES_WITHOUT_DEPTH_TEST = 200
_MIN_LARGE_COUNT = 20
_MIN_LARGE_COUNT_GENE_FRACTION = 0.1
_MIN_DEPTH_CORRELATION = 0.5
_MIN_DEPTH_Z = 3


def normalize_read_counts(
    table: RawTable, gene_mask: np.ndarray, options: ReadOptions, log: ReadLog
) -> tuple[np.ndarray, np.ndarray]:
    """Replace read counts among the columns in `gene_mask` with log2(counts per million + 1), in place.

    Return two column masks: the normalized genes, and those of them with too few reads to be normalized
    reliably. Raise InputError if the values look like counts but neither the format nor `options` says so.
    """
    is_count = _find_count_columns(table, gene_mask, options)
    is_low = np.zeros_like(is_count)
    if not is_count.any():
        return is_count, is_low
    columns = np.flatnonzero(is_count)
    counts = table.numbers[:, columns]
    if (counts < 0).any():
        row, index = np.argwhere(counts < 0)[0]
        raise table.create_cell_error(
            row,
            columns[index],
            f"is not a read count. Declare it missing with {format_option('gene_na')}, or pass "
            f"{format_option('normalize', 'none')} if the values are already normalized.",
        )
    library_sizes = np.nansum(counts, axis=1)
    if not library_sizes.any():
        raise InputError(f"{table.source} has no read counts to normalize.")
    library_sizes[library_sizes == 0] = np.nan
    counts *= _READS_PER_MILLION / library_sizes[:, None]
    # Whether such a gene has any reads depends on the sequencing depth, even after normalization.
    min_cpm = MIN_READ_COUNT * _READS_PER_MILLION / np.nanmedian(library_sizes)
    is_low[columns] = (counts >= min_cpm).mean(axis=0) < MIN_EXPRESSED_FRACTION
    table.numbers[:, columns] = np.log2(counts + 1)
    log.add_note(
        f"Normalized the read counts of {format_count(len(columns), 'gene')} to log2(counts per million + "
        f"1), with library sizes from {np.nanmin(library_sizes):,.0f} to {np.nanmax(library_sizes):,.0f}. "
        f"{format_option('normalize', 'none')} uses the counts as they are."
    )
    return is_count, is_low


def _find_count_columns(table: RawTable, gene_mask: np.ndarray, options: ReadOptions) -> np.ndarray:
    """Return a mask of the columns in `gene_mask` that the format or `options` declare to be read counts."""
    no_columns = np.zeros_like(gene_mask)
    has_genotype_coding = options.coding not in (None, "none")
    if options.normalize == "none" or (has_genotype_coding and not options.normalize) or not gene_mask.any():
        return no_columns
    is_integer = find_integer_columns(table.numbers, gene_mask)
    is_mostly_integer = is_integer.sum() >= _MIN_COUNT_COLUMN_FRACTION * gene_mask.sum()
    has_counters = table.has_read_counts or any(map(SUMMARY_COUNTER.fullmatch, table.names))
    if not (is_mostly_integer or has_counters or options.normalize):
        return no_columns
    maximums = np.fmax.reduce(table.numbers)
    # Salmon and RSEM estimate fractional counts.
    is_count = (is_integer if is_mostly_integer else gene_mask) & np.isfinite(maximums)
    if options.normalize or (has_counters and is_mostly_integer):
        return is_count
    if has_counters:
        raise InputError(
            f"{table.source} has the layout of raw read counts, but its values are not integers. If a point "
            f"separates thousands, pass {format_option('decimal', ',')}. Otherwise, pass "
            f"{format_option('normalize', 'log-cpm')} for estimated counts, or "
            f"{format_option('normalize', 'none')} for values that are already normalized."
        )
    if (maximums[is_count] >= _MIN_LARGE_COUNT).sum() > _MIN_LARGE_COUNT_GENE_FRACTION * is_count.sum():
        _refuse_undeclared_counts(table.numbers[:, is_count], table.source)
    return no_columns


def _refuse_undeclared_counts(counts: np.ndarray, source: str) -> None:
    """Raise InputError if the integers `counts` have many genes, or share a factor as depth would cause."""
    counts = counts[:, np.fmin.reduce(counts) >= 0]
    # Genotypes with a missing value code such as 99 have a large maximum too, but the same in every column.
    distinct_maximums = np.unique(np.fmax.reduce(counts))
    if len(distinct_maximums) < _MIN_GENES_FOR_DEPTH_TEST:
        return
    if counts.shape[1] < _MIN_GENES_WITHOUT_DEPTH_TEST:
        log_counts = np.log1p(counts)
        half_sums = [np.nansum(log_counts[:, start::2], axis=1) for start in range(2)]
        if min(map(np.ptp, half_sums)) == 0:
            return
        if np.corrcoef(half_sums)[0, 1] < max(_MIN_DEPTH_CORRELATION, _MIN_DEPTH_Z / math.sqrt(len(counts))):
            return
    library_sizes = np.nansum(counts, axis=1)
    raise InputError(
        f"The genes of {source} look like raw read counts, with sample totals from "
        f"{library_sizes.min():,.0f} to {library_sizes.max():,.0f}, so sequencing depth could be mistaken "
        f"for expression. Pass {format_option('normalize', 'log-cpm')} to normalize them, or "
        f"{format_option('normalize', 'none')} to use the values as they are."
    )
