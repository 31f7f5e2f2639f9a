"""Parsing of JSON and TOML documents within limits on size and nesting."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gxgbench.exceptions import InputError

MAX_NESTING_DEPTH = 32
_BYTES_PER_MB = 1_000_000


def read_document(path: Path, parse: Callable[[str], Any], max_size_mb: int) -> Any:
    """Return `parse` of the UTF-8 text at `path`. Syntax and decoding errors propagate as ValueError.

    A file above `max_size_mb` or `MAX_NESTING_DEPTH` raises InputError, which is a ValueError too.
    """
    if path.stat().st_size > max_size_mb * _BYTES_PER_MB:
        raise InputError(f"'{path}' exceeds the size limit of {max_size_mb:,} MB.")
    return parse_document(path.read_text(encoding="utf-8-sig"), parse, f"'{path}'")


def parse_document(text: str, parse: Callable[[str], Any], subject: str) -> Any:
    """Return `parse(text)`, or raise InputError about `subject` above `MAX_NESTING_DEPTH`."""
    depth_error = InputError(f"{subject} exceeds the nesting limit of {MAX_NESTING_DEPTH} levels.")
    try:
        document = parse(text)
    except RecursionError:
        raise depth_error from None
    values = [document]
    for _ in range(MAX_NESTING_DEPTH + 1):
        containers = [value for value in values if isinstance(value, dict | list)]
        if not containers:
            return document
        values = [
            item for value in containers for item in (value.values() if isinstance(value, dict) else value)
        ]
    raise depth_error
