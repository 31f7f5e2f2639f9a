"""Checks that refuse work at once if it would not fit in memory."""

import psutil

from gxgbench.exceptions import InputError

BYTES_PER_GB = 1e9


def get_available_memory() -> float:
    """Return the bytes that this process can still allocate, within any `ulimit -v`."""
    available_bytes = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space_limit != psutil.RLIM_INFINITY:
            return max(0, min(available_bytes, address_space_limit - process.memory_info().vms))
    return available_bytes


def require_memory(byte_count: float, operation: str, advice: str = "") -> None:
    """Raise InputError, naming `operation` and giving `advice`, unless `byte_count` bytes are available."""
    available_bytes = get_available_memory()
    if byte_count > available_bytes:
        raise InputError(
            f"{operation} needs about {byte_count / BYTES_PER_GB:,.1f} GB of memory, but the limit is the "
            f"{available_bytes / BYTES_PER_GB:,.1f} GB that is available. {advice}".rstrip()
        )
