"""The log of the reader's decisions, so that nothing is excluded or recoded silently."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gxgbench.utils.text import format_count, format_list


class Exclusion(NamedTuple):
    """An excluded line, row or column. The field names are the columns of `left_out.csv`."""

    kind: str
    name: str
    reason: str


@dataclass
class ReadLog:
    notes: list[str] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)

    def add_note(self, text: str) -> None:
        self.notes.append(text)

    def add_exclusions(self, kind: str, names: Iterable[str], reason: str) -> None:
        """Record that the items `names`, of one `kind` such as "row", are excluded for `reason`."""
        names = list(names)
        if names:
            self.add_note(f"Excluded {format_count(len(names), kind)} ({reason}): {format_list(names)}")
            self.exclusions += [Exclusion(kind, name, reason) for name in names]
