"""Terms and implicants, which describe both a method's result and a scenario's truth, and their text form."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from gxgbench.exceptions import InputError

Term = tuple[int, ...]
"""Sorted column indices: the main effect (3,), the pair (3, 7), the square (3, 3), the triple (1, 2, 5)."""

_TERM_SYNTAX = re.compile(r'[*"]')
_IMPLICANT_SYNTAX = re.compile(r'[*"]|(?<!\S)(&|[<>]?=)(?!\S)')
_TERM_TOKEN = re.compile(
    r'(?:\s*"(?P<quoted_name>(?:[^"]|"")*)"\s*|(?P<plain_name>(?!\s*")[^*]*))(?P<separator>\*|\Z)'
)
_DOMINANT_BOUNDS = (1, 2)
_NON_RECESSIVE_BOUNDS = (0, 1)


class Condition(NamedTuple):
    """The condition `low <= X[:, column] <= high`.

    Attributes
    ----------
    column : int
        The column index.
    low, high : float
        The inclusive bounds. They lie in 0..2 for a genotype. For a continuous gene that is compared with
        a threshold, one of them is infinite.
    """

    column: int
    low: float
    high: float


Implicant = tuple[Condition, ...]
"""A conjunction, with one condition per column, sorted by column."""


def join_term_names(names: Sequence[str]) -> str:
    """Return the text of the term whose columns are called `names`, such as `A*B`.

    A name that contains `*` or `"` is enclosed in double quotes, and each `"` in it is doubled, as in
    `"HLA-A*02:01"*B`. `parse_term` is the inverse.
    """
    return "*".join(_quote_name(name, _TERM_SYNTAX) for name in names)


def parse_term(text: str) -> tuple[str, ...]:
    """Return the column names in `text`, a term as `join_term_names` writes it.

    Any name may be quoted. Whitespace is part of an unquoted name, and is ignored around a quoted one.
    """
    names = []
    offset = 0
    while token := _TERM_TOKEN.match(text, offset):
        quoted_name = token["quoted_name"]
        names.append(token["plain_name"] if quoted_name is None else quoted_name.replace('""', '"'))
        if not token["separator"]:
            return tuple(names)
        offset = token.end()
    raise InputError(
        f"Invalid term {text!r}: the quoted name at character {offset + 1} must end with a double quote, "
        "followed by * or the end of the term. Write a double quote inside a name twice."
    )


def format_term(term: Term, names: Sequence[str]) -> str:
    """Return the text of `term`, given the `names` of all columns."""
    return join_term_names([names[column] for column in term])


def get_implicant_term(implicant: Implicant) -> Term:
    """Return the term that consists of the columns of `implicant`."""
    return tuple(condition.column for condition in implicant)


def format_implicant(implicant: Implicant, names: Sequence[str]) -> str:
    """Return the text of `implicant`, such as `rs12 = 0 & rs40 >= 1`, given the `names` of all columns.

    A name is quoted as in a term, and also if `&`, `=`, `<=` or `>=` is a separate word in it.
    """
    return " & ".join(
        _format_condition(_quote_name(names[column], _IMPLICANT_SYNTAX), low, high)
        for column, low, high in implicant
    )


def _quote_name(name: str, syntax: re.Pattern[str]) -> str:
    """Return `name`, in double quotes if it contains a match of `syntax`."""
    if not syntax.search(name):
        return name
    escaped_name = name.replace('"', '""')
    return f'"{escaped_name}"'


def _format_condition(name: str, low: float, high: float) -> str:
    if low == high:
        return f"{name} = {low:g}"
    if high == math.inf or (low, high) == _DOMINANT_BOUNDS:
        return f"{name} >= {low:g}"
    if low == -math.inf or (low, high) == _NON_RECESSIVE_BOUNDS:
        return f"{name} <= {high:g}"
    return f"{low:g} <= {name} <= {high:g}"
