"""Expansion of `**keywords: Unpack[SomeTypedDict]`, so that `help()` shows each keyword."""

import inspect
import typing
from collections.abc import Callable, Iterator
from typing import Any

_PARAMETERS_HEADING = "Parameters\n----------\n"
_RETURNS_HEADING = "\n\nReturns\n-------\n"


def expand_keywords[Function: Callable[..., Any]](function: Function) -> Function:
    """Add the keys of the TypedDict that `function` unpacks to its signature and its docstring.

    The docstrings of the TypedDict and of its bases describe the keys in a numpydoc `Parameters` section.
    They are inserted before the `Returns` section of `function`. None selects a keyword's default.
    """
    signature = inspect.signature(function)
    *named_parameters, variadic_parameter = signature.parameters.values()
    (keywords,) = typing.get_args(variadic_parameter.annotation)
    expanded_parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in typing.get_type_hints(keywords).items()
    ]
    function.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=named_parameters + expanded_parameters
    )
    description, heading, remainder = (inspect.getdoc(function) or "").partition(_RETURNS_HEADING)
    function.__doc__ = "\n".join([description, *_iterate_parameter_sections(keywords)]) + heading + remainder
    return function


def _iterate_parameter_sections(keywords: Any) -> Iterator[str]:
    for base in keywords.__orig_bases__:
        if typing.is_typeddict(base):
            yield from _iterate_parameter_sections(base)
    if section := inspect.cleandoc(keywords.__doc__ or "").partition(_PARAMETERS_HEADING)[2]:
        yield section
