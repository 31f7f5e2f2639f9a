import numpy as np
import pytest

from gxgbench_methods.utils.jit import jit_entry_point
from gxgbench_methods.utils.random import draw_bits, draw_index, draw_uniform, make_generator_state


# Python cannot call internal kernels directly, so the tests call them through these entry points.
@jit_entry_point
def call_draw_bits(state):
    return draw_bits(state)


@jit_entry_point
def call_draw_index(state, length):
    return draw_index(state, length)


@jit_entry_point
def call_draw_uniform(state):
    return draw_uniform(state)


def test_draw_bits_returns_high_bits_of_splitmix64_sequence():
    state = np.array([1234567], dtype=np.uint64)
    splitmix64_outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]
    assert [call_draw_bits(state) for _ in range(4)] == [output >> 32 for output in splitmix64_outputs]


def test_draw_index_is_uniform_on_range():
    state = make_generator_state(np.random.default_rng(0))
    counts = np.bincount([call_draw_index(state, 7) for _ in range(70_000)])
    assert counts == pytest.approx([10_000] * 7, abs=400)  # The standard deviation is 93.


def test_draw_index_returns_zero_for_zero_length():
    assert call_draw_index(make_generator_state(np.random.default_rng(0)), 0) == 0


def test_draw_uniform_is_positive_when_all_bits_are_zero():
    # The next increment wraps this state to 0, which the output function maps to 0.
    state = np.array([2**64 - 0x9E3779B97F4A7C15], dtype=np.uint64)
    assert call_draw_bits(state.copy()) == 0
    assert call_draw_uniform(state) == 2.0**-33
