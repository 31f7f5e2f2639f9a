"""The reader of spreadsheets."""

import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from gxgbench.datasets.formats.header import MAX_INSPECTED_ROWS, find_header, parse_column_names
from gxgbench.datasets.formats.numbers import infer_decimal_mark
from gxgbench.datasets.formats.text_file import check_content_size
from gxgbench.datasets.raw_table import RawTable, build_table, count_last_block, format_cell
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.exceptions import InputError, MissingDependencyError, UnknownNameError
from gxgbench.utils.memory import require_memory
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_list

MAX_WORKBOOK_BYTES = 2 * 10**9

_MEMORY_PER_XML_BYTE = 4
_MEMORY_PER_CELL = 120
_CHUNK_BYTES = 2**22
_CELL_REFERENCE = re.compile(rb'<c [^>]*?\br="(?P<column>[A-Z]{1,3})(?P<row>\d{1,7})"')
_LETTER_COUNT = 26
_EXPORT_ADVICE = "Delete any stray cells outside the table, or export the sheet as CSV."


def read_workbook(path: Path, sheet_name: str | None, options: ReadOptions, log: ReadLog) -> RawTable:
    """Read the sheet `sheet_name` of the workbook at `path`, by default the largest visible sheet."""
    sheet = _load_sheet(path, sheet_name, log)
    require_memory(_MEMORY_PER_CELL * sheet.height * sheet.width, f"Reading {path.name}", _EXPORT_ADVICE)
    first_row_number = sheet.start[0] + 1 if sheet.start else 1
    rows_by_number = {
        number: row
        for number, row in enumerate(sheet.to_python(), first_row_number)
        if row.count("") < len(row)
    }
    row_numbers = list(rows_by_number)
    rows = list(rows_by_number.values())
    first_rows = [[format_cell(cell) for cell in row] for row in rows[:MAX_INSPECTED_ROWS]]
    header_index = find_header(first_rows, path.name)
    log.add_exclusions("line", map(str, row_numbers[:header_index]), f"above the header of {path.name}")
    del rows[: header_index + 1], row_numbers[: header_index + 1]
    if not rows:
        raise InputError(f"{path.name} has a header but no rows.")
    string_cells = (cell for row in rows[:MAX_INSPECTED_ROWS] for cell in row if isinstance(cell, str))
    decimal = options.decimal or infer_decimal_mark(string_cells, path.name)
    frame = pd.DataFrame([[None if cell == "" else cell for cell in row] for row in rows])
    names = parse_column_names(first_rows[header_index])
    table = build_table(
        frame, names, path.name, [f"row {number}" for number in row_numbers], options, decimal
    )
    table.last_block_size = count_last_block(row_numbers)
    return table


def _load_sheet(path: Path, sheet_name: str | None, log: ReadLog) -> Any:
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise MissingDependencyError("Reading a spreadsheet", "python-calamine") from None
    _check_workbook_size(path)
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            if sheet_name is not None and sheet_name not in workbook.sheet_names:
                raise UnknownNameError("sheet", sheet_name, workbook.sheet_names)
            visible_names = [
                sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            names = [sheet_name] if sheet_name else visible_names or workbook.sheet_names
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            other_names = list(workbook.sheet_names)
    except CalamineError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    largest_sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    ignored_names = {largest_sheet.name, *(sheet.name for sheet in sheets if not sheet.height)}
    other_names = [name for name in other_names if name not in ignored_names]
    if other_names and sheet_name is None:
        log.add_note(
            f"Read '{largest_sheet.name}', the largest visible sheet of {path.name}, and not "
            f"{format_list(other_names)}. {format_option('sheet')} or {format_option('phenotype_sheet')} "
            "selects another."
        )
    return largest_sheet


def _check_workbook_size(path: Path) -> None:
    """Raise InputError if `path` is too large, because calamine aborts the process if an allocation fails."""
    operation = f"Reading {path.name}"
    check_content_size(path, path.stat().st_size, MAX_WORKBOOK_BYTES)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        byte_count = sum(member.file_size for member in archive.infolist())
        check_content_size(path, byte_count, MAX_WORKBOOK_BYTES)
        require_memory(_MEMORY_PER_XML_BYTE * byte_count, operation, _EXPORT_ADVICE)
        cell_count = sum(_count_spanned_cells(archive, member) for member in archive.infolist())
    require_memory(_MEMORY_PER_CELL * cell_count, operation, _EXPORT_ADVICE)


def _count_spanned_cells(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Count the cells of the rectangle that the values of `member` span, all of which calamine allocates.

    Reading `member` to its end also verifies its declared size, through its checksum.
    """
    column_labels: set[bytes] = set()
    row_count = 0
    with archive.open(member) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            for row in chunk.split(b"</row>"):
                last_cell_start = row.rfind(b"<c ", 0, max(0, row.rfind(b"</c>")))
                if last_cell_start >= 0 and (match := _CELL_REFERENCE.match(row, last_cell_start)):
                    column_labels.add(match["column"])
                    row_count = max(row_count, int(match["row"]))
    column_count = 0
    for letter in max(column_labels, key=lambda label: (len(label), label), default=b""):
        column_count = column_count * _LETTER_COUNT + letter - ord("A") + 1
    return row_count * column_count
