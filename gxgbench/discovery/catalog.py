"""Descriptions of the registered methods, scenarios, metrics, studies and screens."""

import ast
import inspect
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gxgbench.discovery.registry import BUNDLED_OWNER, Registry, RegistryEntry
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.utils.source_digest import find_source_file
from gxgbench.utils.text import get_first_line

if TYPE_CHECKING:
    import pandas as pd

_LISTED_KINDS = ("method", "scenario", "metric", "study", "screen")
_STUDY_ENCODING = "utf-8-sig"


class CatalogRow(NamedTuple):
    """A row of `list_plugins`. The field names are its column names."""

    kind: str
    name: str
    owner: str
    description: str
    error: str = ""


class Documentation(NamedTuple):
    """The description of one entry."""

    kind: str
    text: str
    parameter_defaults: dict[str, Any]
    """The default of each parameter, with `inspect.Parameter.empty` for a required one."""
    families: tuple[str, ...] = ()
    """The outcome families of a method."""


def list_plugins(plugins: Iterable[str | Path] = ()) -> pd.DataFrame:
    """List the registered methods, scenarios, metrics, studies and screens, and the broken plugins.

    Parameters
    ----------
    plugins : list of str or Path, optional
        Plugin files in Python or R, which are loaded in addition to the installed plugins.

    Returns
    -------
    pandas.DataFrame
        One row for each name, with the columns `kind`, `name`, `owner`, `description` and `error`.
        `error` is empty unless the entry cannot be loaded or two plugins register its name. A plugin that
        fails as a whole has one row of the kind "plugin".

    Raises
    ------
    InputError
        If a file in `plugins` does not exist, or is neither a Python nor an R file.
    """
    import pandas as pd  # `gxgbench list` does not need it.

    return pd.DataFrame(iterate_catalog_rows(Registry(plugins)), columns=CatalogRow._fields)


def iterate_catalog_rows(registry: Registry) -> Iterator[CatalogRow]:
    """Yield a row for each name in `registry`, grouped by kind, and then for each broken plugin."""
    for kind in _LISTED_KINDS:
        for name, entries in registry.entries[kind].items():
            owners = ", ".join(entry.owner for entry in entries)
            try:
                yield CatalogRow(kind, name, owners, _read_summary(registry.get_entry(kind, name)))
            except (InputError, OSError, tomllib.TOMLDecodeError) as error:
                yield CatalogRow(kind, name, owners, "", str(error))
    for owner, message in registry.load_errors.items():
        yield CatalogRow("plugin", owner, owner, "", message)


def read_documentation(registry: Registry, name: str) -> Documentation:
    """Return the documentation of the entry `name` of `registry`. For a study, the text is its file."""
    kinds_by_name = {name: kind for kind in reversed(_LISTED_KINDS) for name in registry.entries[kind]}
    if name not in kinds_by_name:
        message = str(UnknownNameError("name", name, kinds_by_name))
        raise InputError("\n".join([message, *registry.describe_load_errors()]))
    kind = kinds_by_name[name]
    definition = registry.load_target(kind, name)
    if kind == "study":
        return Documentation(kind, definition.read_text(encoding=_STUDY_ENCODING), {})
    if kind == "metric":
        return Documentation(kind, f"{definition.description or name}; {definition.direction} is better.", {})
    docstring = inspect.cleandoc(definition.__doc__ or "")
    if kind == "method":
        return Documentation(kind, docstring, definition.get_parameter_defaults(), definition.families)
    return Documentation(kind, docstring, _get_scenario_defaults(definition) if kind == "scenario" else {})


def _get_scenario_defaults(scenario_class: Any) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for name, field in scenario_class.model_fields.items():
        if field.is_required():
            defaults[name] = inspect.Parameter.empty
        else:
            defaults[name] = field.get_default(call_default_factory=True, validated_data=defaults)
    return defaults


def _read_summary(entry: RegistryEntry) -> str:
    if entry.kind == "study":
        return tomllib.loads(entry.load_target().read_text(encoding=_STUDY_ENCODING)).get("title", "")
    if entry.kind == "metric":
        return entry.load_target().description
    # Third-party entries are imported to report their errors. Importing the bundled ones takes seconds.
    docstring = _parse_docstring(entry.target) if entry.owner == BUNDLED_OWNER else None
    return get_first_line(docstring or entry.load_target().__doc__)


def _parse_docstring(reference: str) -> str | None:
    """Return the docstring of `reference`, in the form "module:Object", without importing the module."""
    module_name, _, object_name = reference.partition(":")
    path = find_source_file(module_name)
    for node in ast.parse(path.read_bytes()).body if path else ():
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == object_name:
            return ast.get_docstring(node)
    return None
