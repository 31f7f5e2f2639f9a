"""`read_data`, which converts a user's files to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gxgbench.base.outcomes import Family
from gxgbench.datasets.cohort import Cohort
from gxgbench.datasets.covariates import expand_covariate_patterns, read_covariate
from gxgbench.datasets.dataset import Dataset
from gxgbench.datasets.formats import cbioportal
from gxgbench.datasets.formats.dispatch import get_dataset_name, read_table
from gxgbench.datasets.formats.plink_tables import apply_plink_conventions
from gxgbench.datasets.gene_columns import GeneMatrix, read_genes
from gxgbench.datasets.join import find_phenotype_id_columns, join_phenotypes
from gxgbench.datasets.leakage import drop_leaking_columns
from gxgbench.datasets.missing_codes import clear_value_codes
from gxgbench.datasets.orientation import orient_table
from gxgbench.datasets.outcome_column import clear_unknown_statuses, read_outcome
from gxgbench.datasets.quality_control import apply_column_filters, drop_incomplete_samples
from gxgbench.datasets.raw_table import RawTable, format_column_locations
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadKeywords, ReadOptions, Source, parse_read_options
from gxgbench.datasets.sample_ids import fold_id
from gxgbench.datasets.summary_rows import drop_summary_rows
from gxgbench.datasets.survival_columns import drop_missing_times, read_survival_outcome
from gxgbench.exceptions import UnknownNameError
from gxgbench.utils.signatures import expand_keywords


@expand_keywords
def read_data(data: str | Path | pd.DataFrame, **options: Unpack[ReadKeywords]) -> Dataset:
    """Read genes or SNPs, and optionally an outcome and covariates, from files or DataFrames.

    The keywords are the data options of ``gxgbench fit``.

    Parameters
    ----------
    data : str, Path or DataFrame
        A text table, a spreadsheet, a Parquet file, a PLINK fileset, a VCF file, a GEO series matrix, a
        cBioPortal study directory, or a DataFrame, which is not modified.

    Returns
    -------
    Dataset
        The matrix, the outcome if one was named, and a log of everything that was excluded or recoded.

    Raises
    ------
    InputError
        If a keyword is invalid, or a file is corrupt, ambiguous or too large.
    """
    source = data if isinstance(data, pd.DataFrame) else Path(data)
    log = ReadLog()
    cohort = _read_cohort(source, parse_read_options(options), log)
    _select_samples(cohort)
    read_options = cohort.options
    genes = drop_incomplete_samples(read_genes(cohort), cohort)
    covariates = {name: read_covariate(cohort, name) for name in read_options.covariate_columns}
    y, family = _read_any_outcome(cohort)
    if y is not None:
        genes = drop_leaking_columns(genes, y, covariates, read_options, log)
    is_control = y == 0 if y is not None and family == "binomial" else None
    genes = apply_column_filters(genes, is_control, read_options, log)
    cohort.report_mixed_tissues()
    groups = cohort.assign_groups()

    covariates_by_column = dict(enumerate(covariates.values(), len(genes.names)))
    is_dosage = genes.annotations["is_dosage"]
    return Dataset(
        source=cohort.data.source,
        name=get_dataset_name(source),
        X=np.ascontiguousarray(np.column_stack([genes.X, *(values for values, _ in covariates.values())])),
        y=y,
        family=family,
        outcome_name=", ".join(read_options.outcome_columns),
        names=(*genes.names, *covariates),
        ids=tuple(cohort.ids),
        snps=tuple(np.flatnonzero(genes.annotations["is_snp"] & ~is_dosage).tolist()),
        dosages=tuple(np.flatnonzero(is_dosage).tolist()),
        covariates=tuple(covariates_by_column),
        levels={column: levels for column, (_, levels) in covariates_by_column.items() if levels},
        alleles=_map_annotation(genes, "counted_allele"),
        chromosomes=_map_annotation(genes, "chromosome"),
        positions=_map_annotation(genes, "position"),
        groups=groups,
        draws_genotypes=read_options.qc == "genica",
        notes=tuple(log.notes),
        left_out=tuple(log.exclusions),
    )


def _map_annotation(genes: GeneMatrix, field: str) -> dict[str, Any]:
    """Return the annotation `field` by column name, for the `genes` that have it."""
    return {
        name: value
        for name, value in zip(genes.names, genes.annotations[field].tolist(), strict=True)
        if value
    }


def _read_cohort(source: Source, options: ReadOptions, log: ReadLog) -> Cohort:
    """Read `source` and the phenotype files, and join them. The cohort's options name exact columns."""
    if isinstance(source, Path) and source.is_dir():
        source = cbioportal.find_expression_file(source, log)
    data = _clean_table(read_table(source, options, log, options.sheet), options, log)
    embedded_tables = [] if data.sample_table is None else [data.sample_table]
    phenotype_tables = _read_phenotype_tables(source, data, options, log)
    tables = [data, *embedded_tables, *phenotype_tables]

    # If the rows are genes, the first column holds their names.
    column_names = {*data.get_texts(0), *(name for table in tables for name in table.names)}
    if len(options.time) == 1 and options.time[0] not in column_names:
        options = options.model_copy(update={"time": tuple(map(str.strip, options.time[0].split(",")))})
    options = options.resolve_column_case(column_names)
    phenotype_names = {name for table in tables[1:] for name in table.names}
    if options.phenotype_id is not None and options.phenotype_id not in phenotype_names:
        raise UnknownNameError("phenotype column", options.phenotype_id, phenotype_names)
    phenotype_ids = {
        fold_id(sample_id)
        for table in tables[1:]
        for column in find_phenotype_id_columns(table, options)
        for sample_id in table.get_texts(column)
        if sample_id
    }
    data = orient_table(data, options, phenotype_ids, log)
    options = expand_covariate_patterns(options, data, tables[1:])
    options.validate_roles()

    cohort = Cohort(data, options, log)
    join_phenotypes(cohort, embedded_tables)  # These come first, so that the user's files take precedence.
    join_phenotypes(cohort, phenotype_tables)
    if options.id is not None and not cohort.has_column(options.id):
        raise UnknownNameError("column", options.id, filter(None, {*data.names, *phenotype_names}))
    return cohort


def _read_phenotype_tables(
    source: Source, data: RawTable, options: ReadOptions, log: ReadLog
) -> list[RawTable]:
    """Read `options.phenotypes`, or else a cBioPortal study's clinical files if `data` lacks a column."""
    sources: Sequence[Source] = cbioportal.add_sample_file(options.phenotypes)
    used_names = options.resolve_column_case(data.names).value_columns
    if not sources and any(name not in data.column_indices for name in used_names):
        sources = cbioportal.find_clinical_files(source)
    tables = [read_table(source, options, log, options.phenotype_sheet, data) for source in sources]
    numbered_indices = [index for index, table in enumerate(tables) if table.has_numbered_columns]
    if len(numbered_indices) > 1:
        for index in numbered_indices:
            table = tables[index]
            names = [f"{table.source}:{name}" if name.isdigit() else name for name in table.names]
            tables[index] = replace(table, names=names, column_locations=format_column_locations(names))
        log.add_note(f"Several files have no header, so their columns are named as in {names[-1]}.")
    return [_clean_table(table, options, log) for table in tables]


def _clean_table(table: RawTable, options: ReadOptions, log: ReadLog) -> RawTable:
    """Drop the empty columns and the summary rows of `table`, and apply PLINK's conventions."""
    is_empty = [not name and not any(table.get_texts(column)) for column, name in enumerate(table.names)]
    table = drop_summary_rows(table.take_columns(np.flatnonzero(np.logical_not(is_empty))), log)
    return apply_plink_conventions(table, options, log)


def _select_samples(cohort: Cohort) -> None:
    """Clear the missing value codes of the phenotypes, and apply the row filters."""
    options = cohort.options
    for name in options.value_columns:
        clear_value_codes(*cohort.get_column(name), options, cohort.log)
    for condition in options.where:
        cohort.apply_filter(condition)
    if status_name := options.event or options.outcome:
        clear_unknown_statuses(cohort, status_name)
        cohort.retain_rows(cohort.get_texts(status_name) != "", f"{status_name} is missing")
    if options.event is not None:
        drop_missing_times(cohort, options.event)
    if options.one_per is not None:
        cohort.retain_first_rows(options.one_per)
    cohort.require_distinct_ids()


def _read_any_outcome(cohort: Cohort) -> tuple[np.ndarray, Family] | tuple[None, None]:
    if cohort.options.event is not None:
        return read_survival_outcome(cohort, cohort.options.event), "cox"
    if cohort.options.outcome is not None:
        return read_outcome(cohort, cohort.options.outcome)
    return None, None
