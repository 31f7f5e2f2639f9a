"""Selection of the columns that are genes or SNPs, and conversion of their cells to numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gxgbench.datasets import read_counts
from gxgbench.datasets.cohort import Cohort
from gxgbench.datasets.column_patterns import SAMPLE_ID, match_columns, require_matches
from gxgbench.datasets.covariates import encode_factor
from gxgbench.datasets.genotype_calls import decode_calls
from gxgbench.datasets.genotype_coding import decode_numeric_genotypes
from gxgbench.datasets.missing_codes import clear_gene_codes
from gxgbench.datasets.positions import assign_positions
from gxgbench.datasets.raw_table import RawTable, convert_to_slice, find_declared_codes
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.summary_rows import find_summary_columns
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count, format_list

_DATE = re.compile(r"\d\d?-(Mar|Sep|Oct|Dec)|(Mar|Sep|Oct|Dec)-\d\d|\d{4}-\d\d-\d\d.*")


@dataclass
class GeneMatrix:
    X: np.ndarray
    names: np.ndarray
    annotations: np.ndarray
    """One record for each column, as `create_annotations` defines it."""
    is_forced: np.ndarray
    """A mask of the columns that the option `keep` selects."""

    def drop_columns(self, mask: np.ndarray, reason: str, log: ReadLog) -> Self:
        """Return the matrix without the columns in `mask`, and log `reason` for them."""
        log.add_exclusions("column", self.names[mask], reason)
        if mask.all():
            raise InputError(f"No genes or SNPs remain: {format_list(self.names)} were excluded ({reason}).")
        if not mask.any():
            return self
        return type(self)(self.X[:, ~mask], self.names[~mask], self.annotations[~mask], self.is_forced[~mask])


def format_keep_reason(reason: str) -> str:
    """Append to the `reason` for an exclusion the option that overrides it."""
    return f"{reason}; {format_option('keep')} includes one"


def read_genes(cohort: Cohort) -> GeneMatrix:
    """Read the columns of `cohort.data` that have no other role. Their cells are converted in place."""
    options = cohort.options
    log = cohort.log
    is_forced = _find_forced_columns(cohort)
    is_candidate = _find_candidate_columns(cohort, is_forced)
    is_selected = is_candidate.copy()
    if options.genes:
        require_matches([cohort.data.names], options.genes)
        is_selected &= match_columns(cohort.data.names, options.genes) | is_forced
        unselected_names = np.array(cohort.data.names, dtype=object)[is_candidate & ~is_selected]
        log.add_exclusions("column", unselected_names, f"not selected by {format_option('genes')}")
    if not is_selected.any():
        raise InputError(f"{cohort.data.source} has no columns left to use as genes or SNPs.")
    if options.gene_na:
        cohort.data.set_missing(find_declared_codes(cohort.data, options.gene_na) & is_candidate)

    # The library sizes include the genes that are not selected.
    is_countable = is_candidate & ~cohort.data.annotations["is_snp"] & ~_find_text_columns(cohort.data)
    is_normalized, is_low_count = read_counts.normalize_read_counts(cohort.data, is_countable, options, log)

    columns = np.flatnonzero(is_selected)
    table = cohort.data.take_columns(columns)
    is_forced = is_forced[columns]
    decode_calls(table, np.flatnonzero(_find_text_columns(table)), log)
    is_text = _validate_numbers(table)
    is_numeric = ~table.annotations["is_snp"] & ~is_text & ~is_normalized[columns]
    if is_numeric.any():
        clear_gene_codes(table, is_numeric & ~is_forced, log)
        decode_numeric_genotypes(table, is_numeric, is_forced, options, log)
    if dosage_count := table.annotations["is_dosage"].sum():
        log.add_note(
            f"Read {format_count(dosage_count, 'SNP')} as dosages, which methods treat as continuous."
        )
    assign_positions(table.names, table.annotations, options, log)

    genes = GeneMatrix(table.numbers, _make_names_unique(table.names, log), table.annotations, is_forced)
    low_count_names = genes.names[is_low_count[columns] & ~is_forced]
    text_names = genes.names[is_text & ~is_forced]
    genes = _encode_text_columns(genes, table, np.flatnonzero(is_text & is_forced), log)
    text_reason = (
        f"text; {format_option('covariates')} adjusts for one, and {format_option('keep')} includes one"
    )
    genes = genes.drop_columns(pd.Index(genes.names).isin(text_names), text_reason, log)
    low_count_reason = format_keep_reason(
        f"{read_counts.MIN_READ_COUNT} reads in fewer than {read_counts.MIN_EXPRESSED_FRACTION:.0%} of the "
        "samples"
    )
    return genes.drop_columns(pd.Index(genes.names).isin(low_count_names), low_count_reason, log)


def _find_forced_columns(cohort: Cohort) -> np.ndarray:
    """Return which columns of the data `options.keep` selects. It may also name a phenotype in use."""
    options = cohort.options
    require_matches([table.names for table in cohort.tables], options.keep)
    for pattern in options.keep:
        if not match_columns([*cohort.data.names, *options.value_columns], [pattern]).any():
            raise InputError(
                f"Invalid {format_option('keep', pattern)}: a column of a phenotype file cannot be a gene. "
                f"Adjust for it with {format_option('covariates', pattern)}."
            )
    return match_columns(cohort.data.names, options.keep)


def _find_candidate_columns(cohort: Cohort, is_forced: np.ndarray) -> np.ndarray:
    """Return a mask of the data's columns that could be genes, and log the others that have no role."""
    table = cohort.data
    options = cohort.options
    role_names = {
        *options.outcome_columns,
        *options.covariate_columns,
        options.id,
        options.group,
        options.one_per,
    }
    is_candidate = np.array([name not in role_names for name in table.names])
    if cohort.id_column is not None:
        is_candidate[cohort.id_column] = False
    names = np.array(table.names, dtype=object)
    labels = np.where(names == "", table.column_locations, names)

    def exclude_columns(mask: np.ndarray | list[bool], reason: str) -> None:
        cohort.log.add_exclusions("column", labels[is_candidate & mask], reason)
        is_candidate[mask] = False

    require_matches([table.names for table in cohort.tables], options.drop)
    exclude_columns(match_columns(table.names, options.drop), f"selected by {format_option('drop')}")
    exclude_columns(names == "", "no name")
    is_metadata = pd.Index(names).isin(table.metadata_names)
    exclude_columns(is_metadata & ~is_forced, "PLINK's sample information")
    is_variant = table.annotations["is_snp"]
    is_id = ~is_variant & (cohort.row_counter_mask | [bool(SAMPLE_ID.fullmatch(name)) for name in names])
    exclude_columns(is_id & ~is_forced, format_keep_reason("ids or row numbers"))
    if not table.has_genes_in_rows:  # Its summaries were rows, and are already excluded.
        is_summary = find_summary_columns(table.names) & ~is_variant
        exclude_columns(is_summary & ~is_forced, format_keep_reason("summary statistics"))
    is_counter = [bool(read_counts.SUMMARY_COUNTER.fullmatch(name)) for name in names]
    exclude_columns(is_counter, "a count of the reads that were assigned to no gene")
    return is_candidate


def _find_text_columns(table: RawTable) -> np.ndarray:
    """Return a mask of the columns that have any cell that is neither a number nor missing."""
    mask = table.string_codes.any(axis=0)
    mask[mask] = table.find_non_numbers(convert_to_slice(np.flatnonzero(mask))).any(axis=0)
    return mask


def _validate_numbers(table: RawTable) -> np.ndarray:
    """Return a mask of the columns of labels, and raise InputError for an invalid cell in any other."""
    is_decoded = table.annotations["is_snp"]
    is_text = np.zeros(len(table.names), dtype=bool)
    if is_decoded.all():
        return is_text
    for column in np.flatnonzero(
        ~is_decoded & (_find_text_columns(table) | np.isinf(table.numbers).any(axis=0))
    ):
        is_text[column] = table.is_text_column(column) and not table.has_malformed_numbers(column)
        if not is_text[column]:
            name = table.names[column]
            table.require_numbers(column, f"To exclude the column, pass {format_option('drop', name)}.")
    return is_text


def _encode_text_columns(genes: GeneMatrix, table: RawTable, columns: np.ndarray, log: ReadLog) -> GeneMatrix:
    """Replace each of the text `columns` with a 0/1 indicator for each level but the most frequent."""
    if not columns.size:
        return genes
    factors = {column: encode_factor(table, column) for column in columns.tolist()}
    widths = np.ones(len(genes.names), dtype=int)
    widths[columns] = [max(1, len(factor.levels) - 1) for factor in factors.values()]
    indices = np.repeat(np.arange(len(widths)), widths)
    genes = GeneMatrix(
        genes.X[:, indices], genes.names[indices], genes.annotations[indices], genes.is_forced[indices]
    )
    for column, (codes, levels) in factors.items():
        name = table.names[column]
        for code, index in enumerate(np.flatnonzero(indices == column), 1):
            genes.X[:, index] = np.where(np.isnan(codes), np.nan, codes == code)
            if len(levels) > 2:
                genes.names[index] = f"{genes.names[index]}={levels[code]}"
        if len(levels) > 1:
            log.add_note(
                f"Encoded {name} as 0 for '{levels[0]}', with an indicator for {format_list(levels[1:])}."
            )
    return genes


def _make_names_unique(names: Sequence[str], log: ReadLog) -> np.ndarray:
    """Rename the repeats among `names` to `NAME#2`, `NAME#3` and so on."""
    if dates := [name for name in names if _DATE.fullmatch(name)]:
        log.add_note(
            f"These names look like gene symbols that a spreadsheet converted to dates: {format_list(dates)}"
        )
    original_names = set(names)
    occurrence_counts = Counter[str]()
    unique_names = []
    for name in names:
        occurrence_counts[name] += 1
        while occurrence_counts[name] > 1 and f"{name}#{occurrence_counts[name]}" in original_names:
            occurrence_counts[name] += 1
        unique_names.append(name if occurrence_counts[name] == 1 else f"{name}#{occurrence_counts[name]}")
    if numbered_names := [name for name in unique_names if name not in original_names]:
        log.add_note(f"Duplicate gene names are distinguished by a number: {format_list(numbered_names)}")
    return np.array(unique_names, dtype=object)
