"""The parser of CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from gxgbench.datasets.formats.header import (
    MAX_INSPECTED_ROWS,
    find_header,
    find_label_columns,
    parse_column_names,
)
from gxgbench.datasets.formats.numbers import DASH_TOKENS, MISSING_TOKENS, infer_decimal_mark
from gxgbench.datasets.formats.text_file import SUBSET_ADVICE
from gxgbench.datasets.raw_table import RawTable, build_table, count_last_block
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError
from gxgbench.utils.memory import require_memory
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count

_DELIMITERS = "\t;,|"  # The order breaks ties between delimiters that split every line equally.
_QUOTED_FIELD = re.compile(r'"[^"]*"')
_PLUS_WITHOUT_NUMBER = re.compile(rb"\+(?![\d.])")
_DELIMITER_SAMPLE_LINES = 30
_MIN_INSPECTED_ROWS = 12
_MAX_INSPECTED_CELLS = 200_000
_DECIMAL_SAMPLE_COLUMNS = 100
_MEMORY_PER_CELL = 48  # This covers pandas' tokens and columns, and the table that is built from them.
_MEMORY_PER_COLUMN = 2000
_MEMORY_PER_SPLIT_CHARACTER = 32


class _Record(NamedTuple):
    line_number: int
    text: str
    cell_count: int


def sample_lines(lines: list[str], source: str) -> list[str]:
    """Return the first `lines` that are neither blank nor comments, with quoted fields masked."""
    content_lines = (line for line in lines if line.strip() and not line.startswith(("#", "!")))
    first_lines = list(islice(content_lines, _DELIMITER_SAMPLE_LINES))
    max_length = max(map(len, lines), default=0)
    require_memory(_MEMORY_PER_SPLIT_CHARACTER * max_length, f"Reading {source}", SUBSET_ADVICE)
    return [_QUOTED_FIELD.sub("q", line) for line in first_lines]


def count_consistent_lines(lines: list[str], delimiter: str) -> int:
    """Count the largest set of `lines` that `delimiter` splits into the same number of cells, above 1."""
    delimiter_counts = Counter(
        len(line.split()) - 1 if delimiter == " " else line.count(delimiter) for line in lines
    )
    return max((line_count for count, line_count in delimiter_counts.items() if count), default=0)


def infer_delimiter(line_sample: list[str]) -> str:
    """Return the delimiter that splits the most lines of `line_sample` equally. " " means any whitespace."""
    line_counts = {delimiter: count_consistent_lines(line_sample, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(line_counts, key=line_counts.__getitem__)
    return delimiter if line_counts[delimiter] >= count_consistent_lines(line_sample, " ") / 2 else " "


def parse_delimited(
    lines: list[str],
    delimiter: str,
    source: str,
    options: ReadOptions,
    log: ReadLog,
    names: list[str] | None = None,
) -> RawTable:
    """Parse `lines`, and empty the list to release its memory. Pass `names` if there is no header."""
    if delimiter == " ":
        lines[:] = [line.replace("\t", " ").strip() + "\n" for line in lines]
    records = list(_iterate_records(lines, delimiter, source))
    lines.clear()
    max_cell_count = max((record.cell_count for record in records), default=1)
    memory_estimate = _MEMORY_PER_CELL * sum(record.cell_count for record in records)
    require_memory(memory_estimate + _MEMORY_PER_COLUMN * max_cell_count, f"Reading {source}", SUBSET_ADVICE)

    inspected_count = min(MAX_INSPECTED_ROWS, _MIN_INSPECTED_ROWS + _MAX_INSPECTED_CELLS // max_cell_count)
    first_rows = [split_record(record.text, delimiter) for record in records[:inspected_count]]
    if names is None:
        header_index = find_header(first_rows, source)
        title_lines = (str(record.line_number) for record in records[:header_index])
        log.add_exclusions("line", title_lines, f"above the header of {source}")
        names = parse_column_names(first_rows[header_index])
        del first_rows[: header_index + 1], records[: header_index + 1]
    if not records:
        raise InputError(f"{source} has a header but no rows.")
    names = _align_header(names, records, first_rows)
    records = _drop_remarks(records, len(names), source, log)
    if ragged_record := next((record for record in records if record.cell_count != len(names)), None):
        raise InputError(
            f"{source}, line {ragged_record.line_number}: {format_count(ragged_record.cell_count, 'cell')}, "
            f"but the header has {len(names):,}. Correct the line, or set {format_option('delimiter')} if "
            f"the delimiter is not {delimiter!r}."
        )

    cell_sample = [
        cell for row in first_rows for cell in row[:_DECIMAL_SAMPLE_COLUMNS] + row[-_DECIMAL_SAMPLE_COLUMNS:]
    ]
    decimal = options.decimal or infer_decimal_mark(cell_sample, source, is_point_ambiguous=delimiter == ";")
    if decimal == ",":
        log.add_note(f"Read the commas in the numbers of {source} as decimal marks.")
    content = "".join(record.text for record in records).encode()
    line_numbers = [record.line_number for record in records]
    del records
    # If a column may have the levels + and -, `build_table` decides for each column whether - is missing.
    level_tokens = DASH_TOKENS if _PLUS_WITHOUT_NUMBER.search(content) else ()
    frame = pd.read_csv(
        io.BytesIO(content),
        sep=delimiter,
        header=None,
        decimal=decimal,
        na_values=[token for token in MISSING_TOKENS if token not in level_tokens],
        keep_default_na=False,
        skipinitialspace=True,
        converters=dict.fromkeys(find_label_columns(names, options), str),
        low_memory=False,  # One pass over each column is faster on wide tables, and infers one type for it.
    )
    table = build_table(frame, names, source, [f"line {number}" for number in line_numbers], options, decimal)
    table.last_block_size = count_last_block(line_numbers)
    return table


def _iterate_records(lines: list[str], delimiter: str, source: str) -> Iterator[_Record]:
    """Yield the non-empty records of `lines` with their cell counts, because pandas pads a short record."""
    next_index = 0
    while next_index < len(lines):
        start_index = next_index
        text = lines[start_index]
        next_index += 1
        if not text.strip(f"{delimiter} \t\n"):
            continue
        if '"' not in text or text.startswith("#"):
            cell_count = len(text.split()) if delimiter == " " else text.count(delimiter) + 1
            yield _Record(start_index + 1, text, cell_count)
            continue
        remaining_lines = (lines[index] for index in range(start_index, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True)
        location = f"{source}, line {start_index + 1}"
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(f"{location}: {error}. Check for an unclosed quotation mark.") from None
        next_index = start_index + reader.line_num
        text = "".join(lines[start_index:next_index])
        if reader.line_num > 1 and text.count('"') % 2:
            raise InputError(f"{location}: a quotation mark is not closed.")
        if any(cells):
            yield _Record(start_index + 1, text, len(cells))


def split_record(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def _align_header(names: list[str], records: list[_Record], first_rows: list[list[str]]) -> list[str]:
    """Pad or trim `names` to the most frequent width of the `records`, where empty names explain it."""
    width = Counter(record.cell_count for record in records).most_common(1)[0][0]
    if width == len(names) + 1:
        has_trailing_delimiter = all(row[-1] == "" for row in first_rows if len(row) == width)
        return [*names, ""] if has_trailing_delimiter else ["", *names]  # R does not name its row names.
    name_count = len(names)
    while name_count > width and not names[name_count - 1]:
        name_count -= 1
    return names[:name_count]


def _drop_remarks(records: list[_Record], width: int, source: str, log: ReadLog) -> list[_Record]:
    """Drop comments, and single cells at the end or at the start of the last block.

    Any other record that is not `width` cells wide is a corrupt row.
    """
    end = len(records)
    while end > 1 and records[end - 1].cell_count == 1 < width:
        end -= 1
    remark_lines = {record.line_number for record in records[end:]}
    remark_lines |= {
        record.line_number for record in records if record.cell_count != width and record.text.startswith("#")
    }
    if block_size := count_last_block([record.line_number for record in records[:end]]):
        heading = records[end - block_size]
        if heading.cell_count == 1 < width:
            remark_lines.add(heading.line_number)
    log.add_exclusions("line", map(str, sorted(remark_lines)), f"remarks in {source}")
    return [record for record in records if record.line_number not in remark_lines]
