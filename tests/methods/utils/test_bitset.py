import numba
import numpy as np
import pytest

from gxgbench_methods.utils.bitset import count_words, pack_bits, popcount, unpack_bits


@pytest.mark.parametrize("bit_count", [0, 1, 63, 64, 65, 200])
def test_packing_round_trips_and_pads_with_zeros(bit_count):
    flags = np.random.default_rng(bit_count).random((bit_count, 3)).T < 0.5
    words = pack_bits(flags)
    assert words.shape == (3, count_words(bit_count))
    assert np.array_equal(unpack_bits(words, bit_count), flags)
    assert np.array_equal(np.bitwise_count(words).sum(axis=1), flags.sum(axis=1))


def test_popcount_counts_set_bits():
    count_bits = numba.njit(lambda word: popcount(word))
    assert [count_bits(np.uint64(word)) for word in (0, 5, 2**63, 2**64 - 1)] == [0, 2, 1, 64]
