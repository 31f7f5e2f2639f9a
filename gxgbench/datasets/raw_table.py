"""`RawTable`, the format-independent table of cells that every reader returns."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gxgbench.datasets.column_patterns import SAMPLE_ID
from gxgbench.datasets.formats.numbers import DASH_TOKENS, MISSING_TOKENS, PLUS_LEVEL, is_number, parse_number
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option

type Index = int | np.integer

_ANNOTATION_DTYPE = np.dtype(
    [
        ("is_snp", bool),
        ("is_dosage", bool),
        ("other_allele", object),
        ("counted_allele", object),
        ("chromosome", object),
        ("position", np.int64),
    ]
)
_MAX_EXACT_INTEGER = 1e16
_MALFORMED_NUMBER = re.compile(r"[-+<>(]?[.,]?\d[\d.,]*([eE][-+]?\d+)?[-)%]?")


def create_annotations(column_count: int) -> np.ndarray:
    """Create one empty annotation for each column. An unknown string is "", and an unknown position is 0.

    `is_snp` marks genotypes of either kind, and `is_dosage` marks those that are fractional.
    """
    return np.full(column_count, np.array((False, False, "", "", "", 0), dtype=_ANNOTATION_DTYPE))


@dataclass
class RawTable:
    """Cells with their locations. A cell has a number, a string, both (as `007` does), or neither."""

    source: str
    names: list[str]
    numbers: np.ndarray
    string_codes: np.ndarray
    """Indices into `string_pool`. The code 0 marks a cell without a string."""
    string_pool: np.ndarray
    row_locations: np.ndarray
    column_locations: np.ndarray
    annotations: np.ndarray
    """One record for each column, as `create_annotations` defines it."""
    metadata_names: Collection[str] = ()
    """The columns that the format defines as sample information."""
    is_plink: bool = False
    """Whether PLINK's missing value codes apply."""
    has_numbered_columns: bool = False
    """Whether the file has no header, so that columns are named by their numbers."""
    has_genes_in_rows: bool = False
    """Whether the file's rows are known to be genes."""
    has_read_counts: bool = False
    """Whether the columns identify the output of a read counting program."""
    last_block_size: int = 0
    """The number of rows after the file's last blank row, or 0 if no row follows one."""
    sample_table: RawTable | None = None
    """The phenotypes that the same file holds outside its matrix."""

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def has_genotypes(self) -> bool:
        return bool(self.annotations["is_snp"].any())

    @cached_property
    def column_indices(self) -> dict[str, int]:
        """The index of the first column with each name."""
        return {name: index for index, name in reversed(list(enumerate(self.names)))}

    def take_rows(self, rows: np.ndarray) -> Self:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(
            self,
            numbers=self.numbers[rows],
            string_codes=self.string_codes[rows],
            row_locations=self.row_locations[rows],
        )

    def take_columns(self, columns: np.ndarray) -> Self:
        if np.array_equal(columns, np.arange(len(self.names))):
            return self
        selector = convert_to_slice(columns)
        return replace(
            self,
            names=[self.names[column] for column in columns],
            numbers=self.numbers[:, selector],
            string_codes=self.string_codes[:, selector],
            column_locations=self.column_locations[columns],
            annotations=self.annotations[columns],
        )

    def get_texts(self, column: Index) -> np.ndarray:
        """Return the cells of `column` as strings, with "" for a missing value."""
        texts = self.string_pool[self.string_codes[:, column]]
        is_number_only = (texts == "") & ~np.isnan(self.numbers[:, column])
        texts[is_number_only] = [format_cell(value) for value in self.numbers[is_number_only, column]]
        return texts

    def find_non_numbers(self, columns: Index | slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return a mask of the cells of `columns` that are neither numbers nor missing."""
        return (self.string_codes[:, columns] > 0) & np.isnan(self.numbers[:, columns])

    def is_text_column(self, column: Index) -> bool:
        """Return whether `column` is text, as opposed to numbers with a few invalid cells."""
        return bool(self.find_non_numbers(column).sum() > np.isfinite(self.numbers[:, column]).sum())

    def has_malformed_numbers(self, column: Index) -> bool:
        """Return whether the text of `column` is mostly numbers in a form that is not read, as in `<0.1`."""
        texts = self.get_texts(column)[self.find_non_numbers(column)]
        return sum(bool(_MALFORMED_NUMBER.fullmatch(text)) for text in texts) > len(texts) / 2

    def set_missing(self, mask: np.ndarray, column: Index | slice = slice(None)) -> None:
        """Clear the cells of `column`, by default of the whole table, that `mask` selects."""
        self.numbers[:, column][mask] = np.nan
        self.string_codes[:, column][mask] = 0

    def create_cell_error(self, row: Index, column: Index, problem: str) -> InputError:
        location = f"{self.source}, {self.row_locations[row]}, {self.column_locations[column]}"
        return InputError(f"{location}: {self.get_texts(column)[row]!r} {problem}")

    def require_numbers(self, column: Index, advice: str = "") -> np.ndarray:
        """Return the values of `column`, or raise an InputError for an invalid cell, ending in `advice`."""
        is_invalid = self.find_non_numbers(column) | np.isinf(self.numbers[:, column])
        if not is_invalid.any():
            return self.numbers[:, column]
        row = is_invalid.argmax()
        text = self.get_texts(column)[row]
        is_infinite = np.isinf(self.numbers[row, column])
        if not is_infinite and is_number(text.replace(",", "").replace(".", "")):
            remedy = f"specify the decimal mark with {format_option('decimal')}"
        else:
            remedy = f"declare it missing with {format_option('na', text)}"
        problem = "is infinite" if is_infinite else "is not a number"
        raise self.create_cell_error(row, column, f"{problem}. Correct it, or {remedy}. {advice}".rstrip())


def convert_to_slice(indices: np.ndarray) -> slice | np.ndarray:
    """Convert consecutive `indices` to a slice, which selects without a copy. Return others unchanged."""
    is_consecutive = len(indices) and np.all(np.diff(indices) == 1)
    return slice(indices[0], indices[-1] + 1) if is_consecutive else indices


def format_cell(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < _MAX_EXACT_INTEGER else str(value)
    return unicodedata.normalize("NFC", " ".join(str(value).split()))


def format_column_locations(names: Sequence[str]) -> np.ndarray:
    locations = [f"column '{name}'" if name else f"column {index}" for index, name in enumerate(names, 1)]
    return np.array(locations, dtype=object)


def count_last_block(row_numbers: Sequence[int]) -> int:
    """Count the `row_numbers` after the last break in their sequence. Return 0 if they are consecutive."""
    break_indices = np.flatnonzero(np.diff(row_numbers) > 1)
    return len(row_numbers) - 1 - int(break_indices[-1]) if break_indices.size else 0


def build_table(
    frame: pd.DataFrame,
    names: list[str],
    source: str,
    row_locations: Sequence[str],
    options: ReadOptions,
    decimal: str = ".",
) -> RawTable:
    """Convert `frame`. Numeric columns are copied, and each distinct string is interpreted once."""
    is_numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes], dtype=bool)
    numbers = np.empty(frame.shape, order="F")
    for index, (_, column) in enumerate(frame.items()):
        if is_numeric[index]:
            numbers[:, index] = column.to_numpy(dtype=float, na_value=np.nan)

    flat_codes, distinct_cells = pd.factorize(frame.iloc[:, ~is_numeric].to_numpy(dtype=object).ravel())
    cells = ["", *distinct_cells]
    string_pool = np.array([format_cell(cell) for cell in cells], dtype=object)
    pool_values = np.array(
        [
            parse_number(text, decimal if isinstance(cell, str) else ".", options.decimal is not None)
            for text, cell in zip(string_pool, cells, strict=True)
        ]
    )
    codes = (flat_codes + 1).astype(np.min_scalar_type(len(cells))).reshape(len(frame), (~is_numeric).sum())
    codes[_find_missing_tokens(codes, string_pool)] = 0
    string_codes = np.zeros(frame.shape, dtype=codes.dtype, order="F")
    string_codes[:, ~is_numeric] = codes
    numbers[:, ~is_numeric] = pool_values[codes]

    table = RawTable(
        source=source,
        names=names,
        numbers=numbers,
        string_codes=string_codes,
        string_pool=string_pool,
        row_locations=np.array(row_locations, dtype=object),
        column_locations=format_column_locations(names),
        annotations=create_annotations(len(names)),
    )
    if options.na:
        id_name = options.resolve_column_case(names).id
        is_id = np.array([name == id_name or bool(SAMPLE_ID.fullmatch(name)) for name in names])
        table.set_missing(find_declared_codes(table, options.na, decimal) & ~is_id)
    return table


def find_declared_codes(table: RawTable, codes: Sequence[str], decimal: str = ".") -> np.ndarray:
    """Return a mask of the cells of `table` that equal one of the `codes`, as a string or as a number."""
    is_code = _match_pool(table.string_pool, codes)
    values = [parse_number(code.strip(), decimal) for code in codes]
    return is_code[table.string_codes] | np.isin(table.numbers, values)


def _find_missing_tokens(codes: np.ndarray, string_pool: np.ndarray) -> np.ndarray:
    """Return a mask of the missing `codes`. In a column with the level `+`, a dash is a level too."""
    missing_mask = _match_pool(string_pool, MISSING_TOKENS)[codes]
    is_plus_level = np.array(["+" in text and bool(PLUS_LEVEL.fullmatch(text)) for text in string_pool])
    if is_plus_level.any():
        missing_mask &= ~(_match_pool(string_pool, DASH_TOKENS)[codes] & is_plus_level[codes].any(axis=0))
    return missing_mask


def _match_pool(string_pool: np.ndarray, tokens: Sequence[str]) -> np.ndarray:
    lowercase_tokens = {token.strip().lower() for token in tokens}
    return np.array([text.lower() in lowercase_tokens for text in string_pool])
