"""Detection of a table's header among title and comment rows."""

from collections.abc import Sequence

from gxgbench.datasets.column_patterns import SAMPLE_ID, match_columns
from gxgbench.datasets.formats.numbers import MISSING_TOKENS, is_number, parse_number
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError

MAX_INSPECTED_ROWS = 100

_COMMENT_PREFIXES = ("#", "!")
_COMMENTED_HEADERS = ("#FID", "#IID", "#CHROM")


def find_header(rows: Sequence[Sequence[str]], source: str) -> int:
    """Return the index of the first of the `rows` that is nearly as wide as the widest and is no comment."""
    cell_counts = [len(row) - list(map(str.strip, row)).count("") for row in rows]
    max_cell_count = max(
        (count for row, count in zip(rows, cell_counts, strict=True) if not _is_comment(row)), default=0
    )
    if not max_cell_count:
        raise InputError(f"{source} contains no table.")
    for index, row in enumerate(rows):
        lacks_only_first_cell = cell_counts[index] == max_cell_count - 1 > 0 and not row[0].strip()
        if cell_counts[index] <= max_cell_count / 2 and not lacks_only_first_cell:
            continue
        next_row, second_next_row = [*rows[index + 1 : index + 3], [], []][:2]
        if cell_counts[index] < max_cell_count and _has_only_names(next_row) and _has_number(second_next_row):
            continue  # The row is a title that contains delimiters, or labels groups of columns.
        if not _is_comment(row) or row[0].strip() in _COMMENTED_HEADERS:
            break
        if not _is_comment(next_row) and _has_number(next_row):
            break  # NumPy writes the header as a comment.
    if _is_data_row(row):
        raise InputError(f"{source} starts with a row of numbers. Add a header that names the columns.")
    return index


def parse_column_names(header: Sequence[str]) -> list[str]:
    names = [" ".join(name.split()) for name in header]
    return [names[0].lstrip("# "), *names[1:]]


def find_label_columns(names: Sequence[str], options: ReadOptions) -> list[int]:
    """Return the columns that may hold ids or levels. They are read as strings, so that `007` is not `7`."""
    options = options.resolve_column_case(names)
    label_names = {options.id, options.phenotype_id, options.group, options.one_per}
    is_factor = match_columns(names, options.factors)
    return [
        index
        for index, name in enumerate(names)
        if index == 0 or name in label_names or is_factor[index] or SAMPLE_ID.fullmatch(name)
    ]


def _is_data_row(row: Sequence[str]) -> bool:
    """Return whether `row` is mostly numbers that, unlike numeric column names, repeat or have fractions."""
    values = [parse_number(cell.strip()) for cell in row if is_number(cell)]
    if len(values) <= len(row) / 2:
        return False
    return len(set(values)) < len(values) / 2 or any(value % 1 for value in values)


def _has_number(row: Sequence[str]) -> bool:
    return any(map(is_number, row))


def _has_only_names(row: Sequence[str]) -> bool:
    return bool(row) and not _has_number(row) and set(MISSING_TOKENS).isdisjoint(map(str.strip, row))


def _is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith(_COMMENT_PREFIXES) and row[0].strip() != "#"
