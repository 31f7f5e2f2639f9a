"""Escaping of the characters that a terminal would interpret instead of displaying."""

import re

from gxgbench.utils.text import CONTROL_CHARACTERS

# The Unicode line separators, and the bidirectional controls, which reorder the text that follows them.
_LAYOUT_CHARACTERS = "[\u2028-\u202e\u2066-\u2069]"
_MULTILINE_PATTERN = re.compile(f"{CONTROL_CHARACTERS.pattern}|{_LAYOUT_CHARACTERS}")
_SINGLE_LINE_PATTERN = re.compile(f"{_MULTILINE_PATTERN.pattern}|[\t\n]")


def escape_text(text: str) -> str:
    r"""Write each control character of `text` as a Python escape, such as `\x1b`. Keep tabs and newlines."""
    return _MULTILINE_PATTERN.sub(_escape_match, text)


def escape_line(text: str) -> str:
    """Escape `text` as `escape_text` does, and its tabs and newlines too."""
    return _SINGLE_LINE_PATTERN.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
