"""Specifications of methods and scenarios: `name:key=value,...` or a table, either with a grid."""

import itertools
import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gxgbench.exceptions import InputError
from gxgbench.utils.documents import MAX_NESTING_DEPTH

MAX_CELLS = 100_000
"""The limit on the points of one grid, and on the cells of one study."""
_KEYWORD_VALUES = {"true": True, "false": False, "none": None, "null": None}
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""")
_UNQUOTED_TEXT = re.compile(r"[\w./@+*-]+")


@dataclass(frozen=True)
class Spec:
    """A method or scenario by name, with one value for each parameter that is set."""

    name: str
    params: Mapping[str, Any] = field(default_factory=dict)
    label: str = ""
    """The name under which its results appear."""
    is_from_text: bool = False
    """Whether it was parsed from text, in which `none` may stand for the string "none"."""


def expand_specs(entry: str | Mapping[str, Any]) -> list[Spec]:
    """Return one specification for each point of the grid of `entry`."""
    table = _parse_spec(entry) if isinstance(entry, str) else dict(entry)
    name = table.pop("name", None)
    label = table.pop("label", None)
    grid = table.pop("grid", {})
    if not isinstance(name, str) or not name:
        raise InputError(f"The method or scenario {entry!r} has no name.")
    if not isinstance(grid, Mapping) or not all(isinstance(axis, list) and axis for axis in grid.values()):
        raise InputError(f"Invalid grid={grid!r} for '{name}': expected a list of values for each parameter.")
    if (point_count := math.prod(map(len, grid.values()))) > MAX_CELLS:
        raise InputError(
            f"The grid of '{name}' has {point_count:,} points, above the limit of {MAX_CELLS:,} cells."
        )
    specs = []
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        params = table | point
        point_label = format_spec(name, params) if label is None else format_spec(str(label), point)
        specs.append(Spec(name, params, point_label, is_from_text=isinstance(entry, str)))
    return specs


def format_spec(name: str, params: Mapping[str, Any]) -> str:
    """Return the text that `expand_specs` parses as `name` with `params`."""
    assignments = ",".join(f"{key}={format_value(value)}" for key, value in params.items())
    return f"{name}:{assignments}" if assignments else name


def format_value(value: Any) -> str:
    """Return `value` as it is written in a specification."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{json.dumps(key)}={json.dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, str) and (not _UNQUOTED_TEXT.fullmatch(value) or _parse_value(value) != value):
        return json.dumps(value, ensure_ascii=False)
    return getattr(value, "__qualname__", None) or str(value)


def _parse_spec(text: str) -> dict[str, Any]:
    name, _, assignments = text.partition(":")
    table: dict[str, Any] = {"name": name.strip()}
    grid = {}
    for assignment in filter(None, _split_at_top_level(assignments, ",")):
        key, equals_sign, value_text = map(str.strip, assignment.partition("="))
        if not (key and equals_sign and value_text):
            raise InputError(
                f"'{assignment}' in '{text}' is not key=value. A list is key=[1,2] and a grid key=1|2."
            )
        if key in table or key == "grid":
            raise InputError(f"The key '{key}' cannot be set again in '{text}'.")
        values = list(map(_parse_value, _split_at_top_level(value_text, "|")))
        table[key] = values[0]
        if len(values) > 1:
            grid[key] = values
    return table | {"grid": grid}


def _split_at_top_level(text: str, separator: str) -> Iterator[str]:
    """Split `text` at each `separator` that is outside brackets and quotes."""
    depth = 0
    start = 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        elif token[0] == separator and depth == 0:
            yield text[start : token.start()].strip()
            start = token.end()
        if depth > MAX_NESTING_DEPTH:
            raise InputError(f"A parameter's value exceeds the nesting limit of {MAX_NESTING_DEPTH} levels.")
    yield text[start:].strip()


def _parse_value(text: str) -> Any:
    if text.lower() in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text.lower()]
    if text.startswith("[") and text.endswith("]"):
        return [_parse_value(item) for item in _split_at_top_level(text[1:-1], ",") if item]
    literal = f"0{text}" if text.startswith(".") else text
    try:
        value = tomllib.loads(f"value = {literal}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, str | int | float | dict) else text
