"""Temporary directories for the copy of a data set that workers read.

They lie in the output directory, which a cluster's workers can see, unlike a node's temporary directory.
Each is locked while its run lives, so the next run can remove one that a killed run left behind.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

_PREFIX = ".data-"
_LOCK_NAME = "lock"
_DATA_FILE_NAMES = frozenset({"X.npy", "y.npy", "groups.npy", "description.json"})


@contextlib.contextmanager
def create_data_directory(output_directory: Path) -> Iterator[Path]:
    """Yield an empty directory under `output_directory`, which is removed when the block ends."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=output_directory) as directory:
        data_directory = Path(directory, "data").absolute()
        with filelock.FileLock(Path(directory, _LOCK_NAME)):
            data_directory.mkdir()
            yield data_directory


def remove_abandoned_data(output_directory: Path) -> None:
    """Remove the data copies under `output_directory` that no running process has locked."""
    for directory in output_directory.glob(f"{_PREFIX}*/"):
        file_names = {path.name for path in directory.rglob("*") if not path.is_dir()} - {_LOCK_NAME}
        if not file_names or not file_names <= _DATA_FILE_NAMES or directory.is_symlink():
            continue  # a run that is just starting, or a directory of the user's
        with contextlib.suppress(filelock.Timeout):
            with filelock.FileLock(directory / _LOCK_NAME, timeout=0):
                pass
            shutil.rmtree(directory, ignore_errors=True)
