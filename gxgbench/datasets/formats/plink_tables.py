"""The conventions of PLINK's text tables: phenotype, covariate, .eigenvec and .raw files."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gxgbench.datasets.column_patterns import SAMPLE_ID, match_columns
from gxgbench.datasets.formats.numbers import MISSING_TOKENS, is_number
from gxgbench.datasets.formats.plink import PEDIGREE_COLUMNS
from gxgbench.datasets.raw_table import RawTable
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.utils.text import format_count, format_list

TABLE_SUFFIXES = (".pheno", ".phen", ".phe", ".cov", ".covar", ".qcovar", ".eigenvec", ".raw")

_ID_COLUMNS = ("FID", "IID", "SID", "PAT", "MAT")
_MISSING_NUMBER = -9
_MISSING_CATEGORY = "NONE"
_CASE_CODE = 2
_RAW_COLUMN = re.compile(r"(?P<id>.+)_(?P<counted>[ACGTDIB]+|[0-4*.-]|<\w+>)(\(/(?P<other>.+)\))?")
_DOMINANCE_SUFFIX = "_HET"


def has_plink_header(first_line: str) -> bool:
    return first_line.lstrip("#").split()[:1] in (["FID"], ["IID"])


def infer_column_names(
    fields: list[str], suffix: str, sample_ids: Collection[str], is_plink: bool
) -> list[str] | None:
    """Name the columns of a phenotype file whose first line, `fields`, is data. Return None for a header.

    The line is data if it starts with one of the `sample_ids`, or if the file `is_plink` and its values are
    all numbers. A value column is named by its number in the file.
    """
    if len(fields) < 2:
        return None
    has_family_id = len(fields) > 2 and (fields[1] in sample_ids or fields[0] not in sample_ids)
    id_names = ["FID", "IID"] if has_family_id else ["IID"]
    id_fields = fields[: len(id_names)]
    values = fields[len(id_names) :]
    if any(SAMPLE_ID.fullmatch(field) for field in id_fields):
        return None
    is_numeric = all(is_number(value) or value in MISSING_TOKENS for value in values)
    if id_fields[-1] not in sample_ids and not (is_plink and is_numeric):
        return None
    if suffix == ".eigenvec":
        return [*id_names, *(f"PC{number}" for number in range(1, len(values) + 1))]
    return [*id_names, *map(str, range(len(id_names) + 1, len(fields) + 1))]


def apply_plink_conventions(table: RawTable, options: ReadOptions, log: ReadLog) -> RawTable:
    """Mark the sample information of `table` and clear PLINK's missing value codes, if it has an IID."""
    leading_names = [name.upper() for name in table.names[:2]]
    has_pedigree = all(name in table.column_indices for name in ("IID", "PAT", "MAT"))
    if "IID" not in leading_names and not has_pedigree:
        return table
    table.metadata_names = table.metadata_names or [
        name for name in table.names if name in {*PEDIGREE_COLUMNS, *_ID_COLUMNS}
    ]
    if has_pedigree:
        table = _annotate_raw_genotypes(table, log)
    if table.is_plink or leading_names == ["FID", "IID"] or "PHENOTYPE" in table.column_indices:
        _clear_missing_codes(table, options.resolve_column_case(table.names), log)
    return table


def _clear_missing_codes(table: RawTable, options: ReadOptions, log: ReadLog) -> None:
    is_value_column = np.array([name.upper() not in _ID_COLUMNS for name in table.names])
    is_value_column &= ~table.annotations["is_snp"]
    is_exempt = match_columns(table.names, options.keep)
    is_missing_category = table.string_pool == _MISSING_CATEGORY
    status_names = {options.event, options.outcome if options.family in (None, "binomial") else None}
    names_by_code: dict[str, list[str]] = {}
    for column in np.flatnonzero(is_value_column):
        name = table.names[column]
        values = table.numbers[:, column]
        masks_by_code = {_MISSING_CATEGORY: is_missing_category[table.string_codes[:, column]]}
        if not is_exempt[column]:
            masks_by_code[str(_MISSING_NUMBER)] = values == _MISSING_NUMBER
        if name.upper() == "SEX" or name in status_names:
            is_coded = np.isin(values, (_MISSING_NUMBER, 0, 1, _CASE_CODE)) | np.isnan(values)
            is_pedigree_sex = name == "SEX" and "PAT" in table.column_indices
            # Without any 2, a column of 0 and 1 is an indicator, as with PLINK's flag --1.
            if is_pedigree_sex or (is_coded.all() and _CASE_CODE in values and "0" not in options.case):
                masks_by_code["0"] = values == 0
        for code, mask in masks_by_code.items():
            if mask.any():
                table.set_missing(mask, column)
                if not mask.all():
                    names_by_code.setdefault(code, []).append(f"{name} ({format_count(mask.sum(), 'row')})")
    for code, names in names_by_code.items():
        log.add_note(f"Read {code} as missing, as PLINK does, in {table.source}: {format_list(names)}")


def _annotate_raw_genotypes(table: RawTable, log: ReadLog) -> RawTable:
    """Split the headings of a .raw file, such as `rs1_G`, into the variant and its counted allele."""
    names = list(table.names)
    for column, match in enumerate(map(_RAW_COLUMN.fullmatch, table.names)):
        if match is None:
            continue
        values = table.numbers[:, column]
        is_missing = values == _MISSING_NUMBER
        is_invalid = ((values < 0) & ~is_missing) | (values > 2) | table.find_non_numbers(column)
        if is_invalid.any():
            if match["counted"].isdigit():
                continue  # The column is a phenotype with a name such as bmi_1.
            problem = "is not an allele count from 0 to 2. Correct it."
            raise table.create_cell_error(is_invalid.argmax(), column, problem)
        table.set_missing(is_missing, column)
        names[column] = match["id"]
        annotation = table.annotations[column]
        annotation["is_snp"] = True
        annotation["is_dosage"] = (values > np.floor(values)).any()
        annotation["counted_allele"] = match["counted"]
        annotation["other_allele"] = match["other"] or ""
    is_dominance = np.array([name.endswith(_DOMINANCE_SUFFIX) for name in names])
    dominance_names = (names[column] for column in np.flatnonzero(is_dominance))
    log.add_exclusions("column", dominance_names, "the dominance component of a SNP")
    return replace(table, names=names).take_columns(np.flatnonzero(~is_dominance))
