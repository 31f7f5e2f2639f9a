"""Identities, from which seeds derive, and digests, which decide whether a stored result is current."""

import dataclasses
import hashlib
import inspect
import json
import sys
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
import pydantic

from gxgbench.exceptions import InputError
from gxgbench.utils.file_digest import DIGEST_LENGTH, compute_file_digest
from gxgbench.utils.source_digest import compute_source_digest

_BED_SUFFIXES = (".bed", ".bim", ".fam")
_PED_SUFFIXES = (".ped", ".map")
_PGEN_SUFFIXES = (".pgen", ".pvar", ".psam", ".bim", ".fam")
_FILESET_SUFFIXES = {
    **dict.fromkeys(_BED_SUFFIXES, _BED_SUFFIXES),
    **dict.fromkeys(_PED_SUFFIXES, _PED_SUFFIXES),
    **dict.fromkeys((".pgen", ".pvar"), _PGEN_SUFFIXES),
}
_MAX_INLINE_ARRAY_SIZE = 1000
_DATA_TYPES = (str, bytes, int, float, list, tuple, dict)


def compute_digest(*components: Any) -> str:
    """Return the digest of `components`, which must be JSON values."""
    return hashlib.sha256(json.dumps(components, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def format_identity(name: str, params: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """Return `name` and the `params` that differ from `defaults` as JSON, however they were written."""
    return json.dumps([name, _select_changed_params(params, defaults)], sort_keys=True)


def get_field_defaults(model: pydantic.BaseModel) -> dict[str, Any]:
    return {
        name: field.get_default(call_default_factory=True)
        for name, field in type(model).model_fields.items()
        if not field.is_required()
    }


def compute_code_digest(definition: Any, include_versions: bool = True) -> str:
    """Return a digest of the code of a class or function and, with `include_versions`, of its libraries."""
    if hasattr(definition, "compute_code_digest"):
        return definition.compute_code_digest()
    definition = getattr(definition, "func", definition)  # unwraps functools.partial
    if not getattr(sys.modules.get(definition.__module__), "__file__", None):
        return hashlib.sha256(cloudpickle.dumps(definition)).hexdigest()  # defined in a notebook or a shell
    source_digest = compute_source_digest(definition.__module__, include_versions)
    if definition.__module__ == "__main__":
        # Workers receive a script's variables by value, so they never open the files that it read.
        return compute_digest(source_digest, joblib.hash(dict(_iterate_referenced_data(definition))))
    return source_digest


def is_same_value(first: Any, second: Any) -> bool:
    return first is second or json.dumps(_canonicalize_value(first)) == json.dumps(
        _canonicalize_value(second)
    )


def list_data_files(path: Path) -> list[Path]:
    """Return the existing files that `path` stands for: itself, a directory's files or a PLINK fileset."""
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.is_file())
    if path.suffix in _FILESET_SUFFIXES:
        candidates = [path.with_suffix(suffix) for suffix in _FILESET_SUFFIXES[path.suffix]]
    elif path.exists():
        candidates = [path]
    else:
        is_bed_prefix = Path(f"{path}.bed").exists()
        suffixes = _BED_SUFFIXES if is_bed_prefix else _PED_SUFFIXES + _PGEN_SUFFIXES
        candidates = [Path(f"{path}{suffix}") for suffix in suffixes]
    return [file for file in candidates if file.exists()]


def _iterate_referenced_data(definition: Any) -> Iterator[tuple[str, Any]]:
    """Yield the data in a script's class attributes, and in the global variables that its functions name."""
    script_variables = vars(sys.modules["__main__"])
    pending_items = [(definition.__name__, definition)]
    visited_names = set()
    while pending_items:
        name, value = pending_items.pop()
        if name in visited_names:
            continue
        visited_names.add(name)
        if isinstance(value, _DATA_TYPES) or (hasattr(value, "__array__") and not inspect.isclass(value)):
            yield name, value
        elif isinstance(value, types.CodeType):
            pending_items += [
                (key, script_variables[key]) for key in value.co_names if key in script_variables
            ]
            nested_code = filter(inspect.iscode, value.co_consts)
            pending_items += [(f"{name}.{index}", code) for index, code in enumerate(nested_code)]
        elif inspect.isfunction(value) and value.__module__ == "__main__":
            pending_items += [(f"{name}.code", value.__code__), (f"{name}.defaults", value.__defaults__)]
        elif inspect.isclass(value) and value.__module__ == "__main__":
            pending_items += [(base.__name__, base) for base in value.__bases__]
            pending_items += [
                (f"{name}.{key}", member)
                for key, member in vars(value).items()
                if inspect.isfunction(member) or not key.startswith(("__", "model_"))
            ]


def _select_changed_params(params: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: _canonicalize_value(value) for name, value in params.items()}
    return {
        name: value
        for name, value in values.items()
        if name not in defaults or value != _canonicalize_value(defaults[name])
    }


def _canonicalize_value(value: Any) -> Any:
    """Return `value` as a JSON value that is the same for equivalent spellings. A path counts by contents."""
    if isinstance(value, np.generic) or (
        isinstance(value, np.ndarray) and value.size <= _MAX_INLINE_ARRAY_SIZE
    ):
        value = value.tolist()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path):
        if not (files := list_data_files(value)):
            raise InputError(f"The file '{value}' does not exist.")
        return list(map(compute_file_digest, files))
    if isinstance(value, pydantic.BaseModel):
        return [type(value).__name__, _select_changed_params(dict(value), get_field_defaults(value))]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return [type(value).__name__, _canonicalize_value(fields)]
    if isinstance(value, Mapping):
        return {str(key): _canonicalize_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_canonicalize_value(item) for item in value]
    if hasattr(value, "__qualname__"):
        return [value.__qualname__, compute_code_digest(value, include_versions=False)]
    return joblib.hash(value)
