"""Bit sets of samples. Sample i is bit i % 64 of word i // 64, and the bits after the last sample are 0."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

BITS_PER_WORD = 64
_BYTES_PER_WORD = 8


def count_words(bit_count: int) -> int:
    """Return the number of uint64 words that hold `bit_count` bits."""
    return (bit_count + BITS_PER_WORD - 1) // BITS_PER_WORD


def pack_bits(flags: np.ndarray) -> np.ndarray:
    """Pack the last axis of the boolean array `flags` into uint64 words."""
    packed_bytes = np.packbits(flags, axis=-1, bitorder="little")
    byte_count = _BYTES_PER_WORD * count_words(flags.shape[-1])
    padded_bytes = np.zeros((*flags.shape[:-1], byte_count), dtype=np.uint8)
    padded_bytes[..., : packed_bytes.shape[-1]] = packed_bytes
    return padded_bytes.view(np.uint64)


def unpack_bits(words: np.ndarray, bit_count: int) -> np.ndarray:
    """Unpack the last axis of `words` into `bit_count` booleans. This inverts `pack_bits`."""
    packed_bytes = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(packed_bytes, axis=-1, count=bit_count, bitorder="little").view(bool)


def _define_popcount(typing_context: Any, word: Any) -> Any:
    """Return the signature and the code generator of the intrinsic that counts the set bits of `word`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate_code


popcount: Any = intrinsic(_define_popcount)
"""The number of set bits of a uint64, as an int64, for kernels. Python code uses `np.bitwise_count`."""
