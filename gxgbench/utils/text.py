"""Formatting of counts, lists and numbers for messages and tables."""

import math
import re
from collections.abc import Iterable
from typing import SupportsInt

CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
"""The characters that XML forbids or that terminals interpret. Tab and newline are not among them."""

_MIN_FIXED_POINT_MEAN = 1e-4
_MAX_FIXED_POINT_MEAN = 1e6
_NEGLIGIBLE_RELATIVE_ERROR = 1e-9
_MAX_SIGNIFICANT_DIGITS = 4
_MAX_DECIMALS_ABOVE_ONE = 2
_MAX_DECIMALS_BELOW_ONE = 6
_MIN_GROUPED_NUMBER = 1e3
_MAX_GROUPED_NUMBER = 1e9


def format_count(count: SupportsInt, noun: str) -> str:
    """Return `count` followed by `noun` in the singular or the plural, as in `1,200 rows`."""
    suffix = "" if count == 1 else "s"
    return f"{int(count):,} {noun}{suffix}"


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join `items` as `a, b and c`. With `max_items=2`, that is `a, b and 1 more`."""
    texts = [str(item) for item in items]
    if len(texts) > max_items:
        texts[max_items:] = [f"{len(texts) - max_items:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_mean(mean: float, standard_error: float) -> str:
    """Return `2.54 (0.08)`, with the decimals that `standard_error` supports. A NaN error is omitted."""
    if mean and not _MIN_FIXED_POINT_MEAN <= abs(mean) < _MAX_FIXED_POINT_MEAN:
        return f"{mean:.2e}" if math.isnan(standard_error) else f"{mean:.2e} ({standard_error:.0e})"
    exponent = math.floor(math.log10(abs(mean))) if mean else 0
    if standard_error > _NEGLIGIBLE_RELATIVE_ERROR * abs(mean):
        error_decimals = 1 - math.floor(math.log10(standard_error))
        mean_decimals = _MAX_SIGNIFICANT_DIGITS - 1 - exponent
        max_decimals = _MAX_DECIMALS_ABOVE_ONE if exponent >= 0 else _MAX_DECIMALS_BELOW_ONE
        decimals = max(0, min(error_decimals, mean_decimals, max_decimals))
        return f"{mean:.{decimals}f} ({standard_error:.{decimals}f})"
    text = f"{round(mean, max(0, _MAX_DECIMALS_ABOVE_ONE - exponent)):g}"
    return text if math.isnan(standard_error) else f"{text} (0)"


def format_number(value: float) -> str:
    """Return `value` with three significant digits, or as a whole number from a thousand to a billion."""
    if _MIN_GROUPED_NUMBER <= abs(value) < _MAX_GROUPED_NUMBER:
        return f"{value:,.0f}"
    return f"{value:z.3g}"


def replace_control_characters(text: str) -> str:
    """Replace each of the `CONTROL_CHARACTERS` in `text` with U+FFFD."""
    return CONTROL_CHARACTERS.sub("\ufffd", text)


def get_first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]
