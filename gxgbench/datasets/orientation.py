"""Transposition of a table whose rows are genes."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gxgbench.datasets import tcga
from gxgbench.datasets.column_patterns import GENE_ANNOTATION, GENE_ID, SAMPLE_ID
from gxgbench.datasets.positions import find_locus_columns
from gxgbench.datasets.raw_table import RawTable, create_annotations
from gxgbench.datasets.read_counts import SUMMARY_COUNTER
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.datasets.sample_ids import find_row_counters, fold_id
from gxgbench.datasets.summary_rows import drop_summary_rows
from gxgbench.exceptions import InputError

_FEATURECOUNTS_COLUMNS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_MIN_ANNOTATION_TEXT_FRACTION = 0.9
_BARCODE_SAMPLE_COLUMNS = 500
_INTEGER = re.compile(r"\d{1,15}")


def orient_table(
    table: RawTable, options: ReadOptions, phenotype_ids: Collection[str], log: ReadLog
) -> RawTable:
    """Return `table` with a row for each sample. `phenotype_ids` are as `fold_id` returns them."""
    if table.has_genotypes or options.rows == "samples":
        return table
    if options.rows is None and not _has_genes_in_rows(table, options, phenotype_ids):
        return table
    log.add_note(f"Read {table.source} with genes in rows and samples in columns.")
    name_column, *other_columns = _find_annotation_columns(table, phenotype_ids)
    log.add_exclusions("column", (table.names[column] for column in other_columns), "a gene annotation")
    gene_names = table.get_texts(name_column)
    for column in other_columns:
        if GENE_ID.fullmatch(table.names[column]):  # Another identifier replaces a missing gene symbol.
            gene_names = np.where(gene_names == "", table.get_texts(column), gene_names)
    annotations = create_annotations(1 + len(table))
    _read_loci(table, annotations[1:])
    has_read_counts = table.names[: len(_FEATURECOUNTS_COLUMNS)] == _FEATURECOUNTS_COLUMNS

    table = table.take_columns(np.delete(np.arange(len(table.names)), [name_column, *other_columns]))
    if not table.names:
        raise InputError(f"{table.source} has genes in rows, but no column of a sample.")
    string_pool = np.concatenate([table.string_pool, np.array(table.names, dtype=object)])
    id_codes = np.arange(len(table.string_pool), len(string_pool), dtype=np.min_scalar_type(len(string_pool)))
    locations = [
        f"{location} ({name})" for location, name in zip(table.row_locations, gene_names, strict=True)
    ]
    transposed_table = replace(
        table,
        names=[options.id or "sample", *gene_names],
        numbers=np.column_stack([np.full(len(id_codes), np.nan), table.numbers.T]),
        string_codes=np.column_stack([id_codes, table.string_codes.T]),
        string_pool=string_pool,
        row_locations=table.column_locations,
        column_locations=np.array(["the header", *locations], dtype=object),
        annotations=annotations,
        has_genes_in_rows=True,
        has_read_counts=has_read_counts,
        last_block_size=0,
    )
    return drop_summary_rows(transposed_table, log)


def _has_genes_in_rows(table: RawTable, options: ReadOptions, phenotype_ids: Collection[str]) -> bool:
    if table.has_genes_in_rows:
        return True
    if any(name in table.column_indices for name in options.outcome_columns):
        return False
    row_labels = set(table.get_texts(0))
    if any(name in row_labels for name in options.outcome_columns):
        return True
    header_match_count = len(set(map(fold_id, table.names[1:])).intersection(phenotype_ids))
    row_match_count = len(set(map(fold_id, row_labels)).intersection(phenotype_ids))
    if header_match_count or row_match_count:
        return header_match_count > row_match_count
    gene_id_columns = [column for column, name in enumerate(table.names) if GENE_ID.fullmatch(name)]
    if gene_id_columns and None not in find_locus_columns(table):
        return True
    has_sample_ids = table.is_text_column(0) or any(
        name and SAMPLE_ID.fullmatch(name) for name in table.names
    )
    if any(
        table.is_text_column(column) and (column == 0 or not has_sample_ids) for column in gene_id_columns
    ):
        return True
    has_counters = any(map(SUMMARY_COUNTER.fullmatch, row_labels))
    return has_counters or tcga.are_mostly_barcodes(table.names[1:_BARCODE_SAMPLE_COLUMNS])


def _find_annotation_columns(table: RawTable, phenotype_ids: Collection[str]) -> list[int]:
    """Return the columns of `table` that are not samples, the one with the gene names first."""
    columns = {column for column, name in enumerate(table.names) if GENE_ANNOTATION.fullmatch(name)}
    if np.isfinite(table.numbers).mean() > 1 / 2:  # Otherwise, the samples hold genotype calls as text.
        text_fractions = table.find_non_numbers().mean(axis=0)
        columns.update(np.flatnonzero(text_fractions > _MIN_ANNOTATION_TEXT_FRACTION).tolist())
    first_values = table.numbers[:, 0]
    has_gene_names = any(GENE_ID.fullmatch(name) for name in table.names[1:])
    could_be_sample = (
        has_gene_names and not SAMPLE_ID.fullmatch(table.names[0]) and not table.is_text_column(0)
    )
    is_sample = fold_id(table.names[0]) in phenotype_ids or (first_values > np.floor(first_values)).any()
    if not is_sample and (not could_be_sample or find_row_counters(table)[0]):
        columns.add(0)  # It holds names, numeric gene ids or row numbers.
    if not columns:
        raise InputError(f"{table.source} has genes in rows, but no column with their names.")
    locus_columns = find_locus_columns(table)
    return sorted(
        columns, key=lambda column: (column in locus_columns, not table.is_text_column(column), column)
    )


def _read_loci(table: RawTable, annotations: np.ndarray) -> None:
    """Copy each row's chromosome and position to `annotations`. featureCounts lists one for each exon."""
    chromosome_column, position_column = find_locus_columns(table)
    if chromosome_column is None:
        return
    annotations["chromosome"] = [text.partition(";")[0] for text in table.get_texts(chromosome_column)]
    if position_column is not None:
        texts = [text.partition(";")[0] for text in table.get_texts(position_column)]
        annotations["position"] = [int(text) if _INTEGER.fullmatch(text) else 0 for text in texts]
