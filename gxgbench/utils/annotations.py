"""Support for plugins whose annotations use names that are imported only under `TYPE_CHECKING`.

Python evaluates annotations on first access. For such names, `inspect.signature` then raises NameError, and
so do scikit-learn, pluggy and cloudpickle, which call it or read `__annotations__`.
"""

import annotationlib
import contextlib
import inspect
import types
import typing
from collections.abc import Callable
from typing import Any

# AttributeError comes from `package.module.Name` if only the type checker imports the submodule.
_RESOLUTION_ERRORS = (NameError, AttributeError)


def resolve_annotations(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the annotations of `function` that can be evaluated, and omit the others."""
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    annotations = annotationlib.get_annotations(function, format=annotationlib.Format.FORWARDREF)
    resolved_annotations: dict[str, Any] = {}
    for name, annotation in annotations.items():
        holder = types.SimpleNamespace(__annotations__={name: annotation})
        with contextlib.suppress(*_RESOLUTION_ERRORS):
            resolved_annotations |= typing.get_type_hints(holder, namespace, include_extras=True)
    return resolved_annotations


def stringify_unresolved_annotations(function: object) -> None:
    """Replace each annotation of `function` that cannot be evaluated with its source text, in place.

    `function` may be a method. Any other object is ignored.
    """
    function = getattr(function, "__func__", function)
    if not inspect.isfunction(function):
        return
    stringify_unresolved_annotations(getattr(function, "__wrapped__", None))
    try:
        annotationlib.get_annotations(function)
    except _RESOLUTION_ERRORS:
        source_texts = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
        function.__annotations__ = source_texts | resolve_annotations(function)


def stringify_member_annotations(definition: type, trusted_base: type) -> None:
    """Apply `stringify_unresolved_annotations` to the methods of `definition`, inherited ones included.

    The methods of `trusted_base` and of its bases are skipped.
    """
    for base in definition.__mro__:
        if base not in trusted_base.__mro__:
            for member in vars(base).values():
                if isinstance(member, types.FunctionType | classmethod | staticmethod):
                    stringify_unresolved_annotations(member)


def complete_model(model: Any) -> None:
    """Build the pydantic `model`, with a type that accepts any value in place of each undefined name."""
    import pydantic  # Importing it would delay `gxgbench list`.

    stringify_member_annotations(model, pydantic.BaseModel)
    placeholders: dict[str, type] = {}
    while True:
        try:
            model.model_rebuild(_types_namespace=placeholders)
        except pydantic.PydanticUndefinedAnnotation as error:
            if error.name is None or error.name in placeholders:
                raise
            placeholders[error.name] = _UnresolvedType
        else:
            return


class _UnresolvedTypeMeta(type):
    """Makes `Name[int]` and `module.Name` evaluate to the placeholder too."""

    def __getitem__(cls, arguments: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class _UnresolvedType(metaclass=_UnresolvedTypeMeta):
    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return handler(Any)
