"""The digest of a file's contents."""

import hashlib
from pathlib import Path

DIGEST_LENGTH = 24
"""The number of hexadecimal digits in a digest. Seeds derive from digests, so it cannot change."""


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:DIGEST_LENGTH]
