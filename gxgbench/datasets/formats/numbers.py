"""The interpretation of one cell's text as a missing value, a number or a string."""

import math
import re
from collections.abc import Iterable

from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option

DASH_TOKENS = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
"""Missing values, except in a column that also has a `PLUS_LEVEL`."""
MISSING_TOKENS = (
    *("", "NA", "N/A", "n.a.", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", "missing", ".", "'--", "?"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Pending]", "[Discrepancy]"),
    *DASH_TOKENS,
)
PLUS_LEVEL = re.compile(r"\(?[\d/-]*\+[+/-]*\)?")

_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_GROUPED_NUMBER = re.compile(
    r"[-+]?[1-9]\d{0,2}([,'\N{RIGHT SINGLE QUOTATION MARK}\s])\d{3}(\1\d{3})*(\.\d+)?"
)
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_SWAP_MARKS = str.maketrans(",.", ".,")


def parse_number(text: str, decimal: str = ".", is_decimal_explicit: bool = False) -> float:
    """Return the value of the stripped `text`, or NaN if it is not a number.

    `1,234` is read with a thousands separator only if `is_decimal_explicit`.
    """
    text = text.replace("\N{MINUS SIGN}", "-")
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    match = _GROUPED_NUMBER.fullmatch(text)
    if match and (is_decimal_explicit or not _AMBIGUOUS_NUMBER.fullmatch(text)):
        return float(text.replace(match[1], ""))
    return _BOOLEAN_VALUES.get(text.lower(), math.nan)


def is_number(text: str, decimal: str = ".") -> bool:
    return not math.isnan(parse_number(text.strip(), decimal))


def infer_decimal_mark(cells: Iterable[str], source: str, is_point_ambiguous: bool = False) -> str:
    """Return the decimal mark that more of the `cells` require.

    If no cell requires either, `1,234` raises an InputError, as does `1.234` if `is_point_ambiguous`.
    """
    cell_counts = {".": 0, ",": 0}
    ambiguous_examples: dict[str, str] = {}
    for cell in sorted({cell.strip() for cell in cells}):
        if match := _AMBIGUOUS_NUMBER.fullmatch(cell):
            ambiguous_examples.setdefault(match["mark"], cell)
            continue
        valid_marks = [mark for mark in cell_counts if is_number(cell, mark)]
        if len(valid_marks) == 1:
            cell_counts[valid_marks[0]] += 1
    if any(cell_counts.values()):
        return max(cell_counts, key=cell_counts.__getitem__)
    if example := ambiguous_examples.get(",") or (is_point_ambiguous and ambiguous_examples.get(".")):
        raise InputError(
            f"{source}: '{example}' could contain a decimal mark or a thousands separator. Specify the "
            f"decimal mark with {format_option('decimal', '.')} or {format_option('decimal', ',')}"
        )
    return "."
