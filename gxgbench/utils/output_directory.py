"""Writing into an output directory: atomically, and never over a file that gxgbench did not write."""

import contextlib
import csv
import math
import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gxgbench.exceptions import InputError
from gxgbench.utils.file_digest import compute_file_digest

if TYPE_CHECKING:
    import pandas as pd

ARCHIVE_DIRECTORY = "earlier"
"""The subdirectory for files that would otherwise be lost."""
_UNVERIFIED_ARCHIVE = f"{ARCHIVE_DIRECTORY}/release-0.1.0"
_MANIFEST_NAME = ".gxgbench-files"
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


class OutputDirectory:
    """A directory with a manifest, which lists the name and digest of every file written through this class.

    File names are relative to the directory and may include subdirectories.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest_path = self.path / _MANIFEST_NAME
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"The output directory '{path}' is a file.")

    def reserve_files(self, *names: str) -> None:
        """Create the directory, and raise InputError if writing any of `names` would destroy a user's file.

        Call this before long computations, so that a conflict is reported at once.
        """
        for name in names:
            if os.path.lexists(self.path / name) and not self.is_generated_file(name):
                raise InputError(
                    f"'{self.path / name}' was not written by gxgbench, or was modified afterwards, and "
                    "would be lost. Move it, or choose another output directory."
                )
        self.path.mkdir(parents=True, exist_ok=True)

    def is_generated_file(self, name: str) -> bool:
        """Return whether the file `name` exists exactly as gxgbench wrote it."""
        path = self.path / name
        if not path.is_file() or path.is_symlink():
            return False
        # The digest is computed first, since a concurrent run extends the manifest before it replaces a file.
        return compute_file_digest(path) in self._read_manifest().get(name, ())

    def list_generated_files(self) -> list[str]:
        """Return the names of the files that exist exactly as gxgbench wrote them."""
        return [name for name in self._read_manifest() if self.is_generated_file(name)]

    def remove_file(self, name: str) -> None:
        """Delete the file `name` if it exists exactly as gxgbench wrote it."""
        if self.is_generated_file(name):
            (self.path / name).unlink(missing_ok=True)

    def copy_file(self, name: str, directory_name: str) -> None:
        """Copy the file `name` into the subdirectory `directory_name`."""
        with self.write_file(f"{directory_name}/{name}") as copy_path:
            shutil.copyfile(self.path / name, copy_path)

    @contextlib.contextmanager
    def write_file(self, name: str) -> Iterator[Path]:
        """Yield a temporary path, which replaces the file `name` when the block succeeds."""
        self.reserve_files(name)
        with write_atomically(self.path / name) as temporary_path:
            yield temporary_path
            digest = compute_file_digest(temporary_path)
            if digest not in self._read_manifest().get(name, ()):
                with self._manifest_path.open("a", encoding="utf-8") as manifest:
                    manifest.write(f"{name}\t{digest}\n")

    def write_text(self, name: str, text: str) -> Path:
        with self.write_file(name) as path:
            path.write_text(text, encoding="utf-8")
        return self.path / name

    def write_rows(self, name: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Path:
        """Write `header` and `rows` as a CSV file in which no text acts as a spreadsheet formula."""
        with self.write_file(name) as path, path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow(map(_escape_csv_value, header))
            writer.writerows(map(_escape_csv_value, row) for row in rows)
        return self.path / name

    def write_table(self, name: str, table: pd.DataFrame) -> Path:
        values = table.astype(object).where(table.notna(), None)
        return self.write_rows(name, list(table.columns), values.itertuples(index=False, name=None))

    def _read_manifest(self) -> dict[str, set[str]]:
        """Return, for each file name, the digests of all the versions that were written."""
        if not self._manifest_path.exists():
            return {}
        lines = self._manifest_path.read_text(encoding="utf-8").splitlines()
        if lines and not any("\t" in line for line in lines):
            lines = self._migrate_manifest(lines)
        digests_by_name = defaultdict(set)
        for line in lines:
            name, _, digest = line.partition("\t")
            digests_by_name[name].add(digest)
        return digests_by_name

    def _migrate_manifest(self, names: list[str]) -> list[str]:
        """Add digests to a manifest of release 0.1.0, which lists only `names`, and return its lines.

        The user may have edited any of those files, so each is first copied to the archive directory.
        """
        lines = []
        for name in names:
            if (self.path / name).is_file() and (self.path / name).resolve().is_relative_to(
                self.path.resolve()
            ):
                with write_atomically(self.path / _UNVERIFIED_ARCHIVE / name) as copy_path:
                    shutil.copyfile(self.path / name, copy_path)
                lines.append(f"{name}\t{compute_file_digest(self.path / name)}")
        with write_atomically(self._manifest_path) as temporary_path:
            temporary_path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return lines


@contextlib.contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the directory and suffix of `path`, which it replaces on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _escape_csv_value(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_PREFIXES) else value
    return None if isinstance(value, float) and math.isnan(value) else value
