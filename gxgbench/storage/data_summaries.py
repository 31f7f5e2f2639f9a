"""The file `data.json`, which records how each real data set was read and which one each table describes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gxgbench.exceptions import InputError, UnsupportedFormatVersionError
from gxgbench.utils.documents import read_document
from gxgbench.utils.output_directory import OutputDirectory

SUMMARIES_NAME = "data.json"
_FORMAT_VERSION = 1
_MAX_SIZE_MB = 256


def read_data_summaries(directory: Path) -> dict[str, list[str]]:
    """Return the summary lines of each data signature in `directory`."""
    return _read_file(directory)["summaries"]


def add_data_summaries(output_directory: OutputDirectory, summaries: Mapping[str, list[str]]) -> None:
    """Add `summaries`, keyed by data signature, to those in `output_directory`."""
    if summaries:
        _write_section(
            output_directory, "summaries", read_data_summaries(output_directory.path) | dict(summaries)
        )


def read_table_origins(directory: Path) -> dict[str, list[str]]:
    """Return, for each table's file name in `directory`, the name of its data set and its scenario label."""
    return _read_file(directory).get("tables", {})


def write_table_origins(output_directory: OutputDirectory, origins: Mapping[str, list[str]]) -> None:
    _write_section(output_directory, "tables", origins)


def _read_file(directory: Path) -> dict[str, Any]:
    path = directory / SUMMARIES_NAME
    try:
        document = read_document(path, json.loads, _MAX_SIZE_MB)
    except FileNotFoundError:
        return {"version": _FORMAT_VERSION, "summaries": {}}
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"'{path}' is not valid JSON ({error}). Restore it or move it.") from None
    if not isinstance(document, dict) or "version" not in document:
        raise InputError(f"'{path}' was not written by gxgbench. Move it, or choose another directory.")
    if document["version"] != _FORMAT_VERSION:
        raise UnsupportedFormatVersionError(path, document["version"])
    return document


def _write_section(output_directory: OutputDirectory, key: str, section: Mapping[str, Any]) -> None:
    document = _read_file(output_directory.path) | {key: section}
    output_directory.write_text(SUMMARIES_NAME, json.dumps(document, indent=1, ensure_ascii=False))
