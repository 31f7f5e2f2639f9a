"""Escaping of plain text for Markdown and LaTeX."""

import re

from gxgbench.utils.text import CONTROL_CHARACTERS, replace_control_characters

# An underscore inside a word does not start emphasis, and metric names are more legible unescaped.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
_MARKDOWN_LIST_PREFIX = re.compile(r"^(\d+(?=[.)]( |$))|(?=[-+]+( |$)))")
_MIN_FENCE_LENGTH = 3
_WORD_JOINER = "\u2060"
_LATEX_TRANSLATIONS = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Without braces, these characters would be parsed as arguments of a preceding \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"\textsuperscript{\dag}",
        "‡": r"\textsuperscript{\ddag}",
    }
)


def collapse_whitespace(text: str) -> str:
    """Strip `text` and replace each run of whitespace in it with one space."""
    return " ".join(text.split())


def escape_markdown(text: str) -> str:
    """Escape `text` so that GitHub Flavored Markdown renders it literally, on one line."""
    escaped_text = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", replace_control_characters(collapse_whitespace(text)))
    escaped_text = _MARKDOWN_LIST_PREFIX.sub(r"\1\\", escaped_text)
    # GitHub would parse @name as a mention and notify that user.
    return escaped_text.replace("@", f"@{_WORD_JOINER}")


def format_markdown_code(text: str) -> str:
    """Enclose `text` in a code fence that is longer than any run of backticks in it."""
    fence = "`" * max([_MIN_FENCE_LENGTH, *(len(backticks) + 1 for backticks in re.findall("`+", text))])
    return f"{fence}\n{replace_control_characters(text)}\n{fence}"


def escape_latex(text: str) -> str:
    """Escape `text` so that LaTeX typesets it literally, on one line and without dash ligatures."""
    line = collapse_whitespace(CONTROL_CHARACTERS.sub(" ", text))
    return re.sub("-(?=-)", "-{}", line.translate(_LATEX_TRANSLATIONS))
