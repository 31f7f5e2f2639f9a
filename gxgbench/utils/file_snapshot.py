"""Detection of modified files, so that a long-lived process reloads a plugin."""

from collections.abc import Iterable
from pathlib import Path

from gxgbench.utils.file_digest import compute_file_digest


class FileSnapshot:
    """The contents of the files at `paths` at the time of construction. A file may be missing."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._digests_by_path = {path: _compute_optional_digest(path) for path in paths}

    def is_outdated(self) -> bool:
        """Return whether one of the files has been modified, created or removed since."""
        return any(_compute_optional_digest(path) != digest for path, digest in self._digests_by_path.items())


def _compute_optional_digest(path: Path) -> str | None:
    return compute_file_digest(path) if path.is_file() else None
