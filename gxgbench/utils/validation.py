"""Validation with pydantic, with its errors reworded for users."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pydantic

from gxgbench.exceptions import InputError, UnknownNameError

_EXPECTATION_PREFIX = "Input should be "


def validate_model[Model: pydantic.BaseModel](
    model: type[Model],
    values: Mapping[str, Any],
    subject: str,
    key_kind: str,
    format_assignment: Callable[[str, Any], str] = lambda key, value: f"{key}={value!r}",
) -> Model:
    """Return `model(**values)`, or raise an InputError that names `subject` and the invalid key.

    `key_kind` is what a key is called, such as "parameter". `format_assignment` writes a key and its value.
    """
    if unknown_keys := sorted(values.keys() - model.model_fields.keys()):
        raise InputError(f"{subject}: {UnknownNameError(key_kind, unknown_keys[0], model.model_fields)}")
    try:
        return model(**values)
    except pydantic.ValidationError as error:
        details = error.errors()[0]
    if not details["loc"]:
        raise InputError(f"{subject}: {describe_validation_errors([details])}.")
    key = str(details["loc"][0])
    if details["type"] == "missing":
        raise InputError(f"{subject}: the {key_kind} '{key}' is required.")
    message = f"{subject}: invalid {format_assignment(key, details['input'])}: "
    message += f"{describe_validation_errors([details])}."
    is_type_error = details["type"].endswith(("_type", "literal_error"))
    if key_kind == "parameter" and is_type_error and isinstance(details["input"], list):
        message += f" To run several values, write {key}=a|b, or list them under `grid`."
    raise InputError(message)


def describe_validation_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return pydantic's `errors` for one value as a clause, such as `expected a valid integer or None`."""
    messages = dict.fromkeys(error["msg"].removeprefix("Value error, ").rstrip(".") for error in errors)
    clause = " or ".join(messages).replace(f"or {_EXPECTATION_PREFIX}", "or ")
    return clause.replace(_EXPECTATION_PREFIX, "expected ").replace("Input should", "the value should")
