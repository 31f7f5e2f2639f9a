"""Recognition of genotypes that are written as numbers."""

import numpy as np

from gxgbench.datasets.raw_table import RawTable, convert_to_slice, format_cell
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count

_LOWEST_CODES = {"012": 0, "123": 1, "-101": -1}
_GENOTYPE_COUNT = 3
_PRESCREEN_ROWS = 20
_MIN_SNP_FRACTION = 0.7
_MIN_ONE_BASED_COLUMNS = 5


def find_integer_columns(X: np.ndarray, column_mask: np.ndarray) -> np.ndarray:
    """Return a mask of the columns of `X` in `column_mask` whose values are all integers or missing."""
    is_integer = column_mask.copy()
    for row_count in (_PRESCREEN_ROWS, len(X)):  # The first rows eliminate most columns without a copy.
        values = X[:row_count, convert_to_slice(np.flatnonzero(is_integer))]
        is_integer[is_integer] = ~(values > np.floor(values)).any(axis=0)
    return is_integer


def decode_numeric_genotypes(
    table: RawTable, is_numeric: np.ndarray, is_exempt: np.ndarray, options: ReadOptions, log: ReadLog
) -> None:
    """Annotate the genotypes among the columns in `is_numeric`, and shift their codes to 0/1/2.

    An invalid genotype raises an InputError, except in the columns in `is_exempt`.
    """
    if options.coding == "none" or not is_numeric.any():
        return
    is_integer = find_integer_columns(table.numbers, is_numeric)
    if options.coding == "dosage":
        _annotate_dosages(table, is_numeric, is_integer)
        return
    columns = np.flatnonzero(is_integer)
    if not columns.size:
        return
    X = table.numbers[:, convert_to_slice(columns)]
    has_code = {code: np.equal(X, code).any(axis=0) for code in range(-1, _GENOTYPE_COUNT + 1)}
    coding = options.coding or _infer_coding(has_code)
    lowest_code = _LOWEST_CODES[coding]
    codes = range(lowest_code, lowest_code + _GENOTYPE_COUNT)
    is_invalid = np.less(X, codes[0]) | np.greater(X, codes[-1])
    invalid_counts = is_invalid.sum(axis=0)
    genotype_counts = np.sum([has_code[code] for code in codes], axis=0)
    is_snp = (invalid_counts == 0) & (genotype_counts > 0)

    # A typing error or an unknown missing value code is one invalid value in a column of genotypes.
    is_candidate = (invalid_counts > 0) & (invalid_counts < len(X) / 2) & (genotype_counts > 1)
    if coding == "123":  # A 0/1 indicator among such genotypes is not corrupt.
        is_candidate &= has_code[2] | has_code[3]
    corrupt_indices = [
        index for index in np.flatnonzero(is_candidate) if np.ptp(X[is_invalid[:, index], index]) == 0
    ]
    is_mostly_snps = is_snp.sum() + len(corrupt_indices) >= _MIN_SNP_FRACTION * is_numeric.sum()
    if is_mostly_snps or options.coding:
        index = next((index for index in corrupt_indices if not is_exempt[columns[index]]), None)
        if index is not None:
            raise _create_genotype_error(table, int(is_invalid[:, index].argmax()), columns[index], codes)
    else:
        # In read counts, a barely expressed gene also stays below 3. A lone column of 1/2/3 is often a grade.
        has_read_counts = (~is_snp).sum() > is_numeric.sum() / 2
        complete_count = (is_snp & (genotype_counts == _GENOTYPE_COUNT)).sum()
        if has_read_counts or complete_count < (_MIN_ONE_BASED_COLUMNS if coding == "123" else 1):
            return
    snp_columns = columns[is_snp]
    table.annotations["is_snp"][snp_columns] = True
    if lowest_code and snp_columns.size:
        table.numbers[:, snp_columns] -= lowest_code
        log.add_note(
            f"Read the genotypes {'/'.join(map(str, codes))} as 0/1/2 in "
            f"{format_count(len(snp_columns), 'column')}."
        )


def _infer_coding(has_code: dict[int, np.ndarray]) -> str:
    one_based_count = (~has_code[0] & has_code[1] & has_code[2] & has_code[3]).sum()
    return "123" if one_based_count > (has_code[0] & ~has_code[3]).sum() else "012"


def _annotate_dosages(table: RawTable, is_numeric: np.ndarray, is_integer: np.ndarray) -> None:
    is_snp = is_numeric & (np.fmin.reduce(table.numbers) >= 0) & (np.fmax.reduce(table.numbers) <= 2)
    table.annotations["is_snp"] |= is_snp
    table.annotations["is_dosage"] |= is_snp & ~is_integer


def _create_genotype_error(table: RawTable, row: int, column: int, codes: range) -> InputError:
    value = table.numbers[row, column]
    name = table.names[column]
    advice = f"Correct it, or declare it missing with {format_option('gene_na', format_cell(float(value)))}."
    if value == -1 and not np.equal(table.numbers[:, column], 2).any():
        advice += f" If the genotypes are -1/0/1, pass {format_option('coding', '-101')}."
    advice += (
        f" If the column is not a SNP, pass {format_option('keep', name)} or {format_option('drop', name)}; "
        f"if none is, pass {format_option('coding', 'none')}."
    )
    return table.create_cell_error(row, column, f"is not a genotype {'/'.join(map(str, codes))}. {advice}")
