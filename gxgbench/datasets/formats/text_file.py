"""Decompression and decoding of text files, within the limits on their size."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from gxgbench.exceptions import InputError
from gxgbench.utils.memory import BYTES_PER_GB, require_memory
from gxgbench.utils.option_names import format_option

MAX_TEXT_BYTES = 16 * 10**9
MAX_LINE_BYTES = 128 * 10**6
MAX_COMPRESSION_RATIO = 400
RATIO_EXEMPT_BYTES = 256 * 10**6
"""Content up to this size may have any compression ratio."""
SUBSET_ADVICE = "Reduce the file to the samples and genes that you need."

_BYTES_PER_MB = 10**6
_CHUNK_BYTES = 2**20
_MEMORY_PER_TEXT_BYTE = 4
_MEMORY_PER_LINE = 400


@contextlib.contextmanager
def _open_zip_member(file: IO[bytes]) -> Iterator[IO[bytes]]:
    path = Path(file.name)
    with zipfile.ZipFile(file) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith("__MACOSX/")
        ]
        if len(members) != 1:
            raise InputError(f"{path.name} contains {len(members)} files, not 1. Extract the file to read.")
        check_content_size(path, members[0].file_size)
        with archive.open(members[0]) as stream:
            yield stream


_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip_member,
}


def strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path` that precedes any compression suffix."""
    return strip_compression_suffix(path).suffix.lower()


def check_content_size(
    path: Path, byte_count: int, max_bytes: int = MAX_TEXT_BYTES, stored_bytes: int | None = None
) -> None:
    """Raise InputError if `byte_count` bytes of content in `path` exceed `max_bytes` or the ratio limit.

    `stored_bytes` is the size of that content in the file, by default the whole file.
    """
    stored_bytes = path.stat().st_size if stored_bytes is None else stored_bytes
    if byte_count > max_bytes:
        raise InputError(
            f"The content of {path.name} exceeds the limit of {max_bytes / BYTES_PER_GB:g} GB. "
            f"{SUBSET_ADVICE}"
        )
    if byte_count > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * stored_bytes):
        raise InputError(
            f"{path.name} expands to more than {RATIO_EXEMPT_BYTES // _BYTES_PER_MB} MB and exceeds the "
            f"limit of {MAX_COMPRESSION_RATIO} on the compression ratio. If the file is valid, decompress it "
            "first."
        )


def iterate_chunks(path: Path, compression_suffix: str) -> Iterator[bytes]:
    """Yield the content of `path`, decompressed according to `compression_suffix`, such as ".gz".

    Raise InputError as soon as the content exceeds a limit.
    """
    check_content_size(path, path.stat().st_size)
    decompress = _DECOMPRESSORS.get(compression_suffix.lower(), contextlib.nullcontext)
    byte_count = 0
    line_bytes = 0
    with path.open("rb") as file, decompress(file) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            byte_count += len(chunk)
            check_content_size(path, byte_count, stored_bytes=file.tell())
            line_end = chunk.rfind(b"\n") if b"\n" in chunk else chunk.rfind(b"\r")
            line_bytes = line_bytes + len(chunk) if line_end < 0 else len(chunk) - line_end
            if line_bytes > MAX_LINE_BYTES:
                raise InputError(
                    f"{path.name} has a line that exceeds the limit of {MAX_LINE_BYTES // _BYTES_PER_MB} MB. "
                    "Check that the file is a text table."
                )
            yield chunk


class _ChunkStream(io.RawIOBase):
    """A readable stream of the bytes in `chunks`."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._current_chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if byte_count := self._current_chunk.readinto(buffer):
            return byte_count
        self._current_chunk = io.BytesIO(next(self._chunks, b""))
        return self._current_chunk.readinto(buffer)


def _iterate_chunks_within_memory(path: Path) -> Iterator[bytes]:
    """Yield the content of `path`, and raise InputError as soon as parsing it would exhaust memory."""
    check_content_size(path, path.stat().st_size)
    require_memory(_MEMORY_PER_TEXT_BYTE * path.stat().st_size, f"Reading {path.name}", SUBSET_ADVICE)
    memory_estimate = 0
    byte_count = 0
    for chunk in iterate_chunks(path, path.suffix):
        line_count = np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) or chunk.count(b"\r")
        memory_estimate += _MEMORY_PER_TEXT_BYTE * len(chunk) + _MEMORY_PER_LINE * int(line_count)
        byte_count += len(chunk)
        operation = f"Reading only the first {byte_count / _BYTES_PER_MB:,.0f} MB of text in {path.name}"
        require_memory(memory_estimate, operation, SUBSET_ADVICE)
        yield chunk


def read_lines(path: Path, encoding: str) -> list[str]:
    """Read the lines of `path`, whose line endings become newlines."""
    stream = io.BufferedReader(_ChunkStream(_iterate_chunks_within_memory(path)))
    try:
        lines = io.TextIOWrapper(stream, encoding=encoding).readlines()
    except LookupError:
        raise InputError(f"Invalid {format_option('encoding', encoding)}: no such text encoding.") from None
    except UnicodeError as error:
        if b"\0" in getattr(error, "object", b""):
            raise _create_binary_file_error(path) from None
        raise InputError(
            f"{path.name} is not valid {encoding} text ({error}). Save it as UTF-8, or specify its encoding, "
            f"as in {format_option('encoding', 'cp1252')}."
        ) from None
    if any("\0" in line for line in lines):
        raise _create_binary_file_error(path)
    return lines


def _create_binary_file_error(path: Path) -> InputError:
    return InputError(
        f"{path.name} contains NUL bytes, so it is a binary file or UTF-16 text. Export a binary file as "
        f"CSV, or give it the suffix of its format. For UTF-16, pass {format_option('encoding', 'utf-16')}."
    )
