"""An R file as a plugin that registers one method."""

import contextlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from gxgbench.base.hooks import hookimpl
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.r.method import PredictingRMethod, RMethod
from gxgbench.r.session import RSession
from gxgbench.utils.file_snapshot import FileSnapshot
from gxgbench.utils.hashing import compute_digest

_ADAPTER_DIRECTORY = Path(__file__).with_name("adapters")
_CLASS_ATTRIBUTE = "Method"

_loaded_classes: dict[Path, tuple[type[RMethod], FileSnapshot]] = {}


class RPlugin:
    """The hook implementation for the R file at `path`."""

    def __init__(self, path: Path) -> None:
        self._method_class = r_method(path)

    @hookimpl
    def register_methods(self) -> dict[str, type[RMethod]]:
        return {self._method_class.__name__: self._method_class}


def adapter(package: str) -> type[RMethod]:
    """Return the estimator class that calls an installed R package.

    Parameters
    ----------
    package : {"glmnet", "glinternet", "hierNet", "logicFS"}
        The name of the R package.

    Returns
    -------
    type
        A subclass of `gxgbench.Method`.

    Raises
    ------
    InputError
        If there is no adapter for `package`, or if R is not installed.
    RuntimeError
        If R cannot load the package.
    """
    paths_by_package = {path.stem: path for path in _list_adapter_files()}
    if package not in paths_by_package:
        raise UnknownNameError("package", package, paths_by_package)
    return r_method(paths_by_package[package])


def r_method(path: str | Path) -> type[RMethod]:
    """Return the estimator class for an R file.

    The file is loaded again if it, a file that it read while loading, or one of its packages has changed.

    Parameters
    ----------
    path : str or Path
        An R file that defines ``fit(X, y, ...)`` and optionally ``predict(model, X)``.

    Returns
    -------
    type
        A subclass of `gxgbench.Method`. Its parameters are the further arguments of the R function `fit`,
        `family` and `random_state`. A fitted model stays in an R process, so it cannot be pickled and used
        in another process.

    Raises
    ------
    InputError
        If `path` does not exist, or if R is not installed.
    RuntimeError
        If R cannot load the file.
    """
    if not Path(path).is_file():
        raise InputError(f"The R file '{path}' does not exist.")
    path = Path(path).resolve()
    if path not in _loaded_classes or _loaded_classes[path][1].is_outdated():
        with contextlib.closing(RSession()) as session:
            metadata = session.call_function("load_plugin", path)
        input_paths = [Path(access.path).resolve() for access in session.file_accesses if not access.is_write]
        snapshot = FileSnapshot(
            [*input_paths, *map(Path, metadata["source_files"] + metadata["version_files"])]
        )
        _loaded_classes[path] = (_create_method_class(path, metadata), snapshot)
    method_class, _ = _loaded_classes[path]
    _register_module(method_class)
    return method_class


def write_adapters(directory: str | Path) -> list[Path]:
    """Copy the adapters into `directory` and return their paths. An existing file is never replaced."""
    contents_by_path = {Path(directory, path.name): path.read_bytes() for path in _list_adapter_files()}
    existing_paths = [path for path in contents_by_path if os.path.lexists(path)]
    for path in existing_paths:
        if not path.is_file() or path.read_bytes() != contents_by_path[path]:
            raise InputError(
                f"'{path}' exists and differs from the adapter. Move it, or use another directory."
            )
    Path(directory).mkdir(parents=True, exist_ok=True)
    for path, contents in contents_by_path.items():
        if path not in existing_paths:
            with path.open("xb") as stream:
                stream.write(contents)
    return list(contents_by_path)


def _list_adapter_files() -> list[Path]:
    return sorted(_ADAPTER_DIRECTORY.glob("*.R"))


def _create_method_class(path: Path, metadata: dict[str, Any]) -> type[RMethod]:
    """Return the class for the R file `path` from `metadata`, the value of `load_plugin` in `bridge.R`."""
    versions = dict(sorted(metadata["versions"].items()))
    description = metadata["description"]
    members = {
        "__module__": f"_gxgbench_plugin_{compute_digest(path.name, metadata['parsed_code'])}",
        "__qualname__": _CLASS_ATTRIBUTE,
        "__doc__": description if isinstance(description, str) else f"From {path.name}.",
        "families": tuple(metadata["families"]),
        "source_path": path,
        "source_files": frozenset(Path(source_file).resolve() for source_file in metadata["source_files"]),
        "r_defaults": dict(zip(metadata["parameters"], metadata["defaults"], strict=True)),
        "library_versions": versions,
        "code_digest": compute_digest(metadata["parsed_code"], versions),
    }
    name = metadata["name"] if isinstance(metadata["name"], str) else path.stem
    return type(name, (PredictingRMethod if metadata["has_predict"] else RMethod,), members)


def _register_module(method_class: type[RMethod]) -> None:
    """Create the module in which pickle finds `method_class`. Its name is the same on every worker."""
    spec = ModuleSpec(method_class.__module__, None, origin=str(method_class.source_path))
    spec.has_location = True  # File tracking names the inputs beside the R file relative to it.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    setattr(module, _CLASS_ATTRIBUTE, method_class)
