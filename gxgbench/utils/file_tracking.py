"""Tracking of the files that plugins read, so that a stored result is recomputed when one changes.

A worker installs an audit hook, which attributes each opened file to the modules on the call stack. The
attribution lasts for the worker's lifetime, since a plugin may read a file once and cache its contents.

An input is a name and a fingerprint. The name is `file:PATH`, absolute or relative to the working
directory as the plugin wrote it, or `plugin:PATH`, relative to the plugin's source file.
"""

import contextlib
import functools
import importlib.util
import itertools
import os
import re
import shlex
import sys
import sysconfig
import threading
import traceback
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gxgbench.utils.file_digest import compute_file_digest
from gxgbench.utils.source_digest import LIBRARY_DIRECTORY_NAMES, compute_syntax_digest, find_source_file

_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC  # a plain O_RDWR is a read, as in numpy.memmap
_COMPILED_SUFFIXES = (".nbi", ".nbc", ".so")
_SYSTEM_DIRECTORIES = ("/dev", "/proc", "/sys")
_UNTRACKED_MODULES = (compute_syntax_digest.__module__, "importlib.metadata")
_BINARY_FILE_LITERAL = re.compile(
    r"""["']([^"'\n]+\.(?:arrow|bcf|bed|feather|h5|h5ad|hdf5|parquet|pgen|vcf|vcf\.gz))["']"""
)
_MISSING = "missing"
_MODIFIED_DURING_RUN = "modified during the run"

type _FileVersion = tuple[int, int] | None
"""The modification time and size of a file, or None if it is missing."""


class _FileAccess(NamedTuple):
    path: Path
    was_relative: bool
    version: _FileVersion


class _FileTracker:
    def __init__(self, scratch_directory: Path) -> None:
        self.working_directory = Path.cwd()
        harness_directory = Path(__file__).parents[1]
        self.scratch_directory = scratch_directory
        directories = (*_SYSTEM_DIRECTORIES, harness_directory, scratch_directory)
        self.ignored_prefixes = tuple(f"{directory}{os.sep}" for directory in directories)
        self.standard_library_prefix = f"{sysconfig.get_path('stdlib')}{os.sep}"
        self.accesses_by_module: defaultdict[str, set[_FileAccess]] = defaultdict(set)
        self.written_paths: set[Path] = set()

    def handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            self.record_access(_iterate_calling_modules(), path, is_write=bool(flags & _WRITE_FLAGS))
        elif event == "sqlite3.connect":
            self._record_existing_files(arguments)
        elif event == "subprocess.Popen":
            _, command, working_directory, _ = arguments
            self._record_existing_files(_split_command(command), working_directory)
        elif event == "os.system":
            self._record_existing_files(_split_command(arguments))

    def record_access(self, module_names: Iterable[str], path: Any, is_write: bool) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            return  # a file descriptor
        path = os.fsdecode(path)
        if path.endswith(".pyc"):
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        absolute_path = os.path.abspath(path)  # noqa: PTH100
        if path.endswith(_COMPILED_SUFFIXES) or absolute_path.startswith(self.ignored_prefixes):
            return
        is_library_file = any(f"{os.sep}{name}{os.sep}" in absolute_path for name in LIBRARY_DIRECTORY_NAMES)
        if (
            path.endswith(".py")
            if is_library_file
            else absolute_path.startswith(self.standard_library_prefix)
        ):
            return  # Python and its libraries count by their versions.
        file = Path(absolute_path)
        if is_write:
            self.written_paths.add(file)
            return
        access = _FileAccess(file, not Path(path).is_absolute(), _get_file_version(file))
        for module_name in module_names:
            is_package_source = file.suffix == ".py" and module_name.partition(".")[0] in file.parts
            if not is_package_source:  # which counts by the code digest, and only where it is imported
                self.accesses_by_module[module_name].add(access)

    def _record_existing_files(self, arguments: Iterable[Any], working_directory: Any = None) -> None:
        for argument in arguments:
            if isinstance(argument, str | os.PathLike):
                path = Path(os.fsdecode(working_directory or "."), argument)
                if path.is_file():
                    self.record_access(_iterate_calling_modules(), path, is_write=False)


_tracker: _FileTracker | None = None


def start_file_tracking(scratch_directory: Path) -> None:
    """Track this process's file accesses from now on, except those under `scratch_directory`."""
    global _tracker
    _tracker = _FileTracker(scratch_directory)
    sys.addaudithook(_tracker.handle_audit_event)


def record_file_access(module_name: str, path: str | Path, is_write: bool = False) -> None:
    """Record that the module `module_name` opened `path`, for accesses that Python's `open` does not see."""
    if _tracker is not None:
        _tracker.record_access([module_name], path, is_write)


def collect_inputs(plugin_module: str, module_names: Collection[str]) -> set[tuple[str, str]]:
    """Return the name and fingerprint of each file that `module_names` have read and that nothing wrote.

    `plugin_module` is the module whose directory `plugin:` names are relative to.
    """
    if _tracker is None:
        return set()
    inputs = set()
    for module_name in module_names:
        for path, was_relative, version in list(_tracker.accesses_by_module.get(module_name, ())):
            if path in _tracker.written_paths or path.is_dir():
                continue
            is_unmodified = version == _get_file_version(path)
            fingerprint = (
                _compute_cached_fingerprint(path, version) if is_unmodified else _MODIFIED_DURING_RUN
            )
            inputs |= {
                (name, fingerprint) for name in _name_input(path, was_relative, plugin_module, _tracker)
            }
    return inputs


def record_named_data_files(module_name: str) -> None:
    """Record the files of binary formats that the source of `module_name` names in string literals.

    Compiled libraries, such as pyarrow and h5py, open those without an audit event.
    """
    source_file = find_source_file(module_name)
    if source_file is None or source_file.suffix != ".py":
        return
    for file_name in _BINARY_FILE_LITERAL.findall(source_file.read_text(encoding="utf-8", errors="replace")):
        for path in filter(Path.is_file, (Path(file_name), source_file.parent / file_name)):
            record_file_access(module_name, path)


def compute_input_fingerprint(name: str, plugin_module: str) -> str:
    """Return the current fingerprint of the input `name`, which `collect_inputs` gave for `plugin_module`."""
    kind, _, path = name.partition(":")
    base_directory = _find_plugin_directory(plugin_module) if kind == "plugin" else None
    return _compute_fingerprint((base_directory or Path()) / path)


def _name_input(path: Path, was_relative: bool, plugin_module: str, tracker: _FileTracker) -> list[str]:
    """Return the names under which a later run checks the file `path`."""
    if was_relative:
        return [f"file:{path.relative_to(tracker.working_directory, walk_up=True)}"]
    plugin_directory = _find_plugin_directory(plugin_module)
    if plugin_directory is None or plugin_directory.is_relative_to(tracker.scratch_directory):
        return [f"file:{path}"]
    relative_name = f"plugin:{path.relative_to(plugin_directory, walk_up=True)}"
    # A path outside the plugin's directory may be a constant, or may derive from `__file__`.
    return [relative_name] if path.is_relative_to(plugin_directory) else [relative_name, f"file:{path}"]


def _split_command(command: Any) -> Iterator[str]:
    """Yield each argument of `command`, and the words of those that may be shell scripts."""
    for argument in map(os.fsdecode, command if isinstance(command, list | tuple) else [command]):
        yield argument
        with contextlib.suppress(ValueError):
            yield from shlex.split(argument)


def _find_plugin_directory(plugin_module: str) -> Path | None:
    # A worker's main module is not the user's script.
    source_file = None if plugin_module == "__main__" else find_source_file(plugin_module)
    return source_file.parent if source_file else None


def _iterate_calling_modules() -> Iterator[str]:
    """Yield the modules on the call stack, up to the innermost one that is being imported.

    The stack of another thread continues with that of the main thread, which runs the task.
    """
    frames = [sys._getframe()]
    if threading.current_thread() is not threading.main_thread():
        frames.append(sys._current_frames()[threading.main_thread().ident or 0])
    for frame, _ in itertools.chain.from_iterable(map(traceback.walk_stack, frames)):
        module_name = frame.f_globals.get("__name__", "")
        if module_name.startswith(_UNTRACKED_MODULES):
            return
        yield module_name
        if frame.f_code.co_name == "<module>":
            return


def _get_file_version(path: Path) -> _FileVersion:
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return status.st_mtime_ns, status.st_size


@functools.cache
def _compute_cached_fingerprint(path: Path, version: _FileVersion) -> str:
    return _compute_fingerprint(path)


def _compute_fingerprint(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.suffix == ".py":
            with contextlib.suppress(SyntaxError):
                return compute_syntax_digest(path)
        if path.is_file():
            return compute_file_digest(path)
    return _MISSING
