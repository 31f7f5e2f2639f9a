"""Normalization of a study's entries, which are texts, tables, classes or instances, to specifications."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from gxgbench.base.method import Method
from gxgbench.base.scenario import Scenario
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.study.spec_parser import Spec, expand_specs
from gxgbench.utils.annotations import complete_model
from gxgbench.utils.hashing import get_field_defaults, is_same_value


class ResolvedEntry(NamedTuple):
    definition: Any
    """The subclass of `Method` or `Scenario`."""
    specs: list[Spec]
    """One specification for each point of the entry's grid."""
    is_registered: bool
    """Whether a command line can name `definition`."""


def resolve_entry(entry: Any, kind: Literal["method", "scenario"], registry: Registry) -> ResolvedEntry:
    target = entry.get("name") if isinstance(entry, Mapping) else entry
    if isinstance(target, str) or target is None:
        specs = expand_specs(entry)
        return ResolvedEntry(registry.load_target(kind, specs[0].name), specs, is_registered=True)
    definition = target if isinstance(target, type) else type(target)
    if not issubclass(definition, Method if kind == "method" else Scenario):
        raise InputError(f"{target!r} is neither the name of a {kind} nor a gxgbench.{kind.title()}.")
    if kind == "scenario":
        complete_model(definition)
    references = (definition, f"{definition.__module__}:{definition.__qualname__}")
    names = [name for name, entries in registry.entries[kind].items() if entries[0].target in references]
    table = {**_get_non_default_params(target), **(entry if isinstance(entry, Mapping) else {})}
    specs = expand_specs(table | {"name": names[0] if names else definition.__name__})
    return ResolvedEntry(definition, specs, is_registered=bool(names))


def restore_none_strings(spec: Spec, defaults: Mapping[str, Any]) -> Spec:
    """Read `none` as a string for each parameter whose default is a string, as in `penalty=none`."""
    if not spec.is_from_text:
        return spec
    params = {
        name: "none" if value is None and isinstance(defaults.get(name), str) else value
        for name, value in spec.params.items()
    }
    return replace(spec, params=params)


def _get_non_default_params(target: Any) -> dict[str, Any]:
    if isinstance(target, Scenario):
        values = dict(target)
        defaults = get_field_defaults(target)
    elif isinstance(target, Method):
        values = target.get_params(deep=False)
        defaults = target.get_parameter_defaults()
    else:
        return {}
    return {
        name: value
        for name, value in values.items()
        if name not in defaults or not is_same_value(value, defaults[name])
    }
