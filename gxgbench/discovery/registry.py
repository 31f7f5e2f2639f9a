"""The registry of everything that plugins provide. A broken plugin does not affect the others."""

import functools
import importlib.metadata
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from gxgbench.base import hooks
from gxgbench.base.metric import DEFAULT_SIZES
from gxgbench.discovery.file_loader import check_plugin_file, load_plugin_file
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.utils.annotations import complete_model, stringify_unresolved_annotations
from gxgbench.utils.log import logger

BUNDLED_OWNER = "gxgbench"
"""The owner of the entries that are distributed with the harness."""

_HOOK_NAMES_BY_KIND = {
    "method": "register_methods",
    "scenario": "register_scenarios",
    "metric": "register_metrics",
    "study": "register_studies",
    "screen": "register_screens",
    "default": "register_defaults",
}


class _Interface(NamedTuple):
    base_class: str
    """A reference in the form "module:Class", since importing the class can take seconds."""
    is_instance: bool
    description: str


_INTERFACES_BY_KIND = {
    "method": _Interface("gxgbench.base.method:Method", False, "a subclass of gxgbench.Method"),
    "scenario": _Interface("gxgbench.base.scenario:Scenario", False, "a subclass of gxgbench.Scenario"),
    "metric": _Interface("gxgbench.base.metric:Metric", True, "an instance of gxgbench.Metric"),
    "screen": _Interface("collections.abc:Callable", True, "a function (X, y, family, covariates)"),
}
_DEFAULT_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "methods": ((list, tuple), "a list of methods"),
    "baselines": ((list, tuple), "a list of methods"),
    "screen": ((str,), "the name of a screen"),
}
"""The accepted types of each key of `register_defaults`, and their description."""


@dataclass(frozen=True)
class RegistryEntry:
    """One item of the dict that a hook returned. `owner` is a distribution's name or a plugin file's path."""

    kind: str
    name: str
    owner: str
    target: Any
    """The object, or a reference in the form "module:Object"."""

    def load_target(self) -> Any:
        """Return the registered object. Raise InputError if it cannot be imported or has an invalid type."""
        if self.kind == "study":
            return Path(self.target)
        if self.kind == "default":
            return self.target
        try:
            definition = pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
        except (Exception, SystemExit) as error:
            raise InputError(f"{self} cannot be loaded: {_describe_error(error)}") from error
        interface = _INTERFACES_BY_KIND[self.kind]
        if not _implements_interface(definition, interface):
            raise InputError(f"{self} must be {interface.description}, not {definition!r}.")
        if self.kind == "scenario":
            complete_model(definition)
        return definition

    def __str__(self) -> str:
        return f"The {self.kind} '{self.name}' of {self.owner}"


class Registry:
    """The entries of the installed plugins and of the plugin `files`. Metrics receive the model `sizes`."""

    def __init__(self, files: Iterable[str | Path] = (), sizes: Iterable[int] = DEFAULT_SIZES) -> None:
        self.sizes = tuple(sizes)
        self.entries: dict[str, dict[str, list[RegistryEntry]]] = {kind: {} for kind in _HOOK_NAMES_BY_KIND}
        """The entries by kind and name. More than one entry under a name is a conflict."""
        self.load_errors: dict[str, str] = {}
        """The error message of each plugin that failed to load, by owner."""
        entry_points = importlib.metadata.entry_points(group="gxgbench")
        for entry_point in sorted(entry_points, key=lambda entry_point: entry_point.value):
            self._add_plugin(
                entry_point.dist.name if entry_point.dist else entry_point.name, entry_point.load
            )
        paths_by_resolved_path = {Path(file).resolve(): Path(file) for file in files}
        for path in paths_by_resolved_path.values():
            check_plugin_file(path)
            self._add_plugin(str(path), functools.partial(load_plugin_file, path, paths_by_resolved_path))
        for entries in self.entries["default"].values():
            if overriding_entries := [entry for entry in entries if entry.owner != BUNDLED_OWNER]:
                entries[:] = overriding_entries

    def get_entry(self, kind: str, name: str) -> RegistryEntry:
        """Return the entry of this `kind` and `name`. Raise InputError unless there is exactly one."""
        entries = self.entries[kind].get(name)
        if not entries:
            message = str(UnknownNameError(kind, name, self.entries[kind]))
            raise InputError("\n".join([message, *self.describe_load_errors()]))
        if len(entries) > 1:
            owners = " and ".join(entry.owner for entry in entries)
            remedy = "Remove one." if kind == "default" else "Rename one."
            raise InputError(f"The {kind} '{name}' is registered by both {owners}. {remedy}")
        return entries[0]

    def load_target(self, kind: str, name: str) -> Any:
        """Return the object that is registered under this `kind` and `name`."""
        return self.get_entry(kind, name).load_target()

    def describe_load_errors(self) -> list[str]:
        """Return one sentence for each plugin that failed to load."""
        return [f"The plugin {owner} is broken: {message}" for owner, message in self.load_errors.items()]

    def _add_plugin(self, owner: str, load_plugin: Callable[[], object]) -> None:
        try:
            new_entries = self._call_hooks(owner, load_plugin())
        except (Exception, SystemExit) as error:
            logger.debug("The plugin %s failed to load.", owner, exc_info=True)
            self.load_errors[owner] = _describe_error(error)
            return
        for new_entry in new_entries:
            entries = self.entries[new_entry.kind].setdefault(new_entry.name, [])
            if all(entry.target != new_entry.target for entry in entries):
                entries.append(new_entry)

    def _call_hooks(self, owner: str, plugin: object) -> list[RegistryEntry]:
        manager = _create_plugin_manager(plugin)
        entries = []
        for kind, hook_name in _HOOK_NAMES_BY_KIND.items():
            arguments = {"sizes": self.sizes} if kind == "metric" else {}
            for targets in getattr(manager.hook, hook_name)(**arguments):
                if not isinstance(targets, Mapping) or not all(isinstance(name, str) for name in targets):
                    raise InputError(f"{hook_name} must return a dict with names as keys.")
                if kind == "default":
                    _check_defaults(targets)
                entries += [RegistryEntry(kind, name, owner, target) for name, target in targets.items()]
        return entries


def _create_plugin_manager(plugin: object) -> pluggy.PluginManager:
    """Return a manager for `plugin` alone, because an exception in one plugin would end a shared call."""
    for hook_name in _HOOK_NAMES_BY_KIND.values():
        stringify_unresolved_annotations(getattr(plugin, hook_name, None))
    manager = pluggy.PluginManager("gxgbench")
    manager.add_hookspecs(hooks)
    manager.register(plugin, "plugin")
    hook_names = {caller.name for caller in manager.get_hookcallers(plugin) or ()}
    if not hook_names:
        raise InputError("It implements no hook. Is @gxgbench.hookimpl missing?")
    if unknown_names := hook_names.difference(_HOOK_NAMES_BY_KIND.values()):
        raise UnknownNameError("hook", min(unknown_names), _HOOK_NAMES_BY_KIND.values())
    return manager


def _check_defaults(defaults: Mapping[str, Any]) -> None:
    for key, value in defaults.items():
        if key not in _DEFAULT_TYPES:
            raise UnknownNameError("default", key, _DEFAULT_TYPES)
        accepted_types, description = _DEFAULT_TYPES[key]
        if not isinstance(value, accepted_types):
            raise InputError(f"Invalid default {key}={value!r}: expected {description}.")


def _implements_interface(definition: Any, interface: _Interface) -> bool:
    base_class = pkgutil.resolve_name(interface.base_class)
    if interface.is_instance:
        return isinstance(definition, base_class)
    return isinstance(definition, type) and issubclass(definition, base_class)


def _describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
