"""Digests of source code, covering a module and everything that it imports.

Imports are read from the syntax tree, so imports inside functions count and nothing is executed. Modules
of the same package and modules outside site-packages count by their syntax trees, which exclude comments
and docstrings. Libraries count by their versions.
"""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from gxgbench.utils.file_digest import DIGEST_LENGTH

LIBRARY_DIRECTORY_NAMES = frozenset({"site-packages", "dist-packages"})
_HARNESS_PACKAGE = "gxgbench"
_IGNORED_PACKAGES = frozenset({"__main__", *sys.stdlib_module_names})
_DYNAMIC_IMPORT_FUNCTIONS = ("import_module", "__import__")
_DISTRIBUTION_ALIASES = {"sklearn": "scikit-learn"}  # avoids a scan of all distributions in every process


class _ParsedSource(NamedTuple):
    digest: str
    imports: tuple[tuple[str, str], ...]
    """Pairs of a module name and the member imported from it, which is empty for a plain import."""


def compute_source_digest(module_name: str, include_versions: bool = True) -> str:
    """Return a digest that changes when the code of `module_name`, or of a module that it imports, changes.

    With `include_versions`, it also changes when an imported library is upgraded.
    """
    source_files, libraries = find_dependencies(module_name)
    components = sorted(map(compute_syntax_digest, source_files))
    if include_versions:
        components += sorted(f"{library} {find_library_versions(library)}" for library in libraries)
    return hashlib.sha256("\n".join(components).encode()).hexdigest()[:DIGEST_LENGTH]


def compute_syntax_digest(path: Path) -> str:
    """Return the digest of a Python file's syntax tree without docstrings, or of another file's bytes."""
    return _parse_file(path).digest


def find_dependencies(module_name: str) -> tuple[set[Path], set[str]]:
    """Return the source files that `module_name` depends on, and the libraries that they import."""
    source_files, libraries = find_imported_modules(module_name)
    return set(source_files.values()), libraries


def find_imported_modules(module_name: str) -> tuple[dict[str, Path], set[str]]:
    """Return the result of `find_dependencies`, with each source file keyed by its module's name."""
    root_package = module_name.partition(".")[0]
    source_files: dict[str, Path] = {}
    libraries = {"numpy"}  # all data reach a plugin as its arrays
    pending_names = [module_name]
    visited_names = {module_name}
    while pending_names:
        name = pending_names.pop()
        package = name.partition(".")[0]
        if package != root_package:
            if package in _IGNORED_PACKAGES:
                continue
            if _is_library(package):
                libraries.add(package)
                continue
        spec = _find_spec(name)
        if spec is None or not spec.has_location or spec.origin is None:
            continue
        source_files[name] = Path(spec.origin)
        new_names = set(_iterate_imports(source_files[name], spec.parent or "")) - visited_names
        visited_names |= new_names
        pending_names += new_names
    return source_files, libraries


def find_source_file(module_name: str) -> Path | None:
    spec = _find_spec(module_name)
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def find_library_versions(package: str) -> dict[str, str]:
    """Return the version of each installed distribution that provides the top-level `package`."""
    name = _DISTRIBUTION_ALIASES.get(package, package)
    if version := _read_distribution_version(name):
        return {name: version}
    names = importlib.metadata.packages_distributions().get(package, ())
    return {name: _read_distribution_version(name) for name in sorted(names)}


def _read_distribution_version(name: str) -> str:
    """Return the version of the distribution `name`, or "" if it is not installed."""
    for distribution in importlib.metadata.distributions(name=name):
        # Parsing all of the metadata, as `distribution.version` does, takes milliseconds.
        metadata = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        if match := re.search(r"^Version: *(\S+)", metadata, re.MULTILINE):
            return match[1]
    return ""


def _is_library(package: str) -> bool:
    if package == _HARNESS_PACKAGE:
        return True
    spec = _find_spec(package)
    if spec is None:
        return False
    locations = [spec.origin] if spec.has_location else spec.submodule_search_locations or ()
    return any(LIBRARY_DIRECTORY_NAMES.intersection(Path(str(location)).parts) for location in locations)


def _find_spec(module_name: str) -> ModuleSpec | None:
    """Return what `importlib.util.find_spec` would, without importing the parents of `module_name`."""
    module = sys.modules.get(module_name)
    if spec := getattr(module, "__spec__", None):
        return spec
    if script_path := getattr(module, "__file__", None):
        return importlib.util.spec_from_file_location(module_name, script_path)
    parent_name, _, child_name = module_name.rpartition(".")
    if not parent_name:
        return None if module_name in sys.modules else importlib.util.find_spec(module_name)
    parent_spec = _find_spec(parent_name)
    if parent_spec is None or parent_spec.submodule_search_locations is None:
        return None
    spec = PathFinder.find_spec(child_name, list(parent_spec.submodule_search_locations))
    if spec is not None:
        spec.name = module_name
    return spec


def _iterate_imports(path: Path, package: str) -> Iterator[str]:
    """Yield the absolute names of the modules that the file `path` in `package` imports."""
    for imported_name, member in _parse_file(path).imports:
        if imported_name.startswith(".") and not package:
            continue
        module_name = importlib.util.resolve_name(imported_name, package)
        submodule_name = f"{module_name}.{member}"
        yield submodule_name if member and _find_spec(submodule_name) else module_name


def _parse_file(path: Path) -> _ParsedSource:
    source = path.read_bytes()
    if path.suffix != ".py":
        return _ParsedSource(hashlib.sha256(source).hexdigest(), ())
    return _parse_source(source)


@functools.cache
def _parse_source(source: bytes) -> _ParsedSource:
    tree = ast.parse(source)
    imports: list[tuple[str, str]] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports += [(alias.name, "") for alias in node.names]
            case ast.ImportFrom():
                imports += [("." * node.level + (node.module or ""), alias.name) for alias in node.names]
            case ast.Call(
                ast.Name(id=function_name) | ast.Attribute(attr=function_name), [ast.Constant(str(name))]
            ) if function_name in _DYNAMIC_IMPORT_FUNCTIONS and name:
                imports.append((name, ""))
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                node.body = [statement for statement in node.body if not _is_docstring_or_pass(statement)]
    return _ParsedSource(hashlib.sha256(ast.dump(tree).encode()).hexdigest(), tuple(imports))


def _is_docstring_or_pass(statement: ast.stmt) -> bool:
    is_literal = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_literal or isinstance(statement, ast.Pass)
