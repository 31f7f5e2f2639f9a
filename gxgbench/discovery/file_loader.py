"""Loading of plugins that are single files, in Python or R.

A Python plugin may import helpers, the modules in its own directory. It is executed once in each process,
and again after it or a helper has been modified.
"""

import contextlib
import hashlib
import importlib.util
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from gxgbench.exceptions import InputError
from gxgbench.utils.file_digest import DIGEST_LENGTH
from gxgbench.utils.file_snapshot import FileSnapshot
from gxgbench.utils.source_digest import compute_syntax_digest, find_imported_modules

PLUGIN_SUFFIXES = (".py", ".r")
"""The suffixes of plugin files, in lowercase."""


class _LoadedPlugin(NamedTuple):
    module: ModuleType
    helper_names: set[str]
    snapshot: FileSnapshot


_plugins_by_path: dict[Path, _LoadedPlugin] = {}
_added_directories: set[str] = set()


def check_plugin_file(path: Path) -> None:
    """Raise InputError unless `path` is a Python or R file."""
    if not path.is_file():
        raise InputError(f"The plugin file '{path}' does not exist.")
    if path.suffix.lower() not in PLUGIN_SUFFIXES:
        raise InputError(f"The plugin file '{path}' must end in .py or .R.")


def load_plugin_file(path: Path, plugin_paths: Iterable[Path]) -> object:
    """Return the object that holds the hook implementations of the file `path`.

    `plugin_paths` are the resolved paths of all plugin files of the run, whose helpers share `sys.modules`.
    """
    if _is_r_file(path):
        from gxgbench.r.plugin import RPlugin  # It imports scikit-learn.

        return RPlugin(path)
    path = path.resolve()
    plugin = _import_plugin(path)
    directories = {plugin_path.parent for plugin_path in plugin_paths if not _is_r_file(plugin_path)}
    for directory in sorted(directories - {path.parent}):
        if duplicate_names := _select_local_modules(plugin.helper_names, directory):
            raise InputError(
                f"It imports the module '{min(duplicate_names)}', which is in both '{path.parent}' and "
                f"'{directory}'. Rename one."
            )
    return plugin.module


def find_plugin_sources(path: Path) -> set[Path]:
    """Return the plugin file `path` and the source files outside libraries that it imports or sources."""
    if _is_r_file(path):
        from gxgbench.r.plugin import r_method

        return set(r_method(path).source_files)
    source_files, _ = find_imported_modules(_import_plugin(path.resolve()).module.__name__)
    return {source_file.resolve() for source_file in source_files.values()}


def _is_r_file(path: Path) -> bool:
    return path.suffix.lower() == ".r"


def _import_plugin(path: Path) -> _LoadedPlugin:
    """Return the plugin at the resolved `path`, and execute it unless it is loaded and unmodified."""
    module_name = _derive_module_name(path)
    for loaded_path, plugin in list(_plugins_by_path.items()):
        occupies_name = loaded_path != path and plugin.module.__name__ == module_name
        shadows_helper = loaded_path.parent != path.parent and _select_local_modules(
            plugin.helper_names, path.parent
        )
        if occupies_name or shadows_helper or plugin.snapshot.is_outdated():
            del _plugins_by_path[loaded_path]
            _unload_modules({plugin.module.__name__, *plugin.helper_names})
    _add_search_directory(str(path.parent))
    if path not in _plugins_by_path:
        _plugins_by_path[path] = _execute_plugin(path, module_name)
    return _plugins_by_path[path]


def _derive_module_name(path: Path) -> str:
    """Return a name for `path` that is the same on every worker, and independent of comments."""
    digest = hashlib.sha256(f"{path.name!r}{compute_syntax_digest(path)}".encode()).hexdigest()
    return f"_gxgbench_plugin_{digest[:DIGEST_LENGTH]}"


def _execute_plugin(path: Path, module_name: str) -> _LoadedPlugin:
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec is not None
    previous_names = set(sys.modules)
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        # The spec's loader would write a bytecode cache into the user's directory.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        source_files, _ = find_imported_modules(module_name)
    except BaseException:
        _unload_modules({module_name, *_select_local_modules(set(sys.modules) - previous_names, path.parent)})
        raise
    local_names = [name for name, file in source_files.items() if file.is_relative_to(path.parent)]
    helper_names = _select_local_modules(local_names, path.parent)
    return _LoadedPlugin(module, helper_names, FileSnapshot(source_files.values()))


def _add_search_directory(directory: str) -> None:
    """Put `directory` on `sys.path`, after the installed packages and before earlier plugin directories."""
    if directory in _added_directories or directory not in sys.path:
        _added_directories.add(directory)
        original_entries = [entry for entry in sys.path if entry not in _added_directories]
        added_entries = [entry for entry in sys.path if entry in _added_directories - {directory}]
        sys.path[:] = [*original_entries, directory, *added_entries]
    importlib.invalidate_caches()


def _select_local_modules(module_names: Iterable[str], directory: Path) -> set[str]:
    """Return the top-level names of those `module_names` that `directory` provides."""
    return {
        name.partition(".")[0]
        for name in module_names
        if directory.joinpath(*name.split("."), "__init__.py").is_file()
        or (directory / f"{name.replace('.', '/')}.py").is_file()
    }


def _unload_modules(top_level_names: Collection[str]) -> None:
    """Remove the modules `top_level_names` and their submodules, so that the next import executes them."""
    for name in [name for name in sys.modules if name.partition(".")[0] in top_level_names]:
        spec = getattr(sys.modules.pop(name), "__spec__", None)
        # Python would reuse the bytecode after an edit that keeps the size and the second of modification.
        if spec is not None and spec.cached and spec.cached != spec.origin:
            with contextlib.suppress(OSError):
                Path(spec.cached).unlink()
