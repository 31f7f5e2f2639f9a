"""Option names in messages: keywords for a Python caller, and flags on the command line."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

_flags_by_keyword: ContextVar[Mapping[str, str] | None] = ContextVar("flags_by_keyword", default=None)


def format_option(keyword: str, value: object = None) -> str:
    """Name the option `keyword`, optionally with a `value`, as the current caller would write it.

    `format_option("covariates", "age")` is `covariates='age'` in Python and `--covariate age` on the
    command line. A list repeats the flag, and True gives the flag alone.
    """
    flag = (_flags_by_keyword.get() or {}).get(keyword)
    if flag is None:
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    if value is None or value is True:
        return flag
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in values)


@contextlib.contextmanager
def use_command_line_flags(flags_by_keyword: Mapping[str, str] | None) -> Iterator[None]:
    """Make `format_option` return these flags. None restores keywords, as in a scenario's parameters."""
    token = _flags_by_keyword.set(flags_by_keyword)
    try:
        yield
    finally:
        _flags_by_keyword.reset(token)
