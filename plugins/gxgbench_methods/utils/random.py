"""The SplitMix64 generator, for kernels in which a call to a numpy generator would dominate a step.

The state is a uint64 array of length 1, which each draw advances in place. Only kernels can call the
`draw_` functions.
"""

import numpy as np

from gxgbench_methods.utils.jit import jit_internal_inline

_OUTPUT_BITS = 32
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_SHIFT = np.uint64(30)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_SHIFT = np.uint64(27)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_FINAL_SHIFT = np.uint64(31)


def make_generator_state(rng: np.random.Generator) -> np.ndarray:
    """Return a new SplitMix64 state that is seeded by one draw from `rng`."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@jit_internal_inline
def draw_bits(state: np.ndarray) -> int:
    """Advance `state` and return the high 32 bits of its output, as a non-negative int64."""
    state[0] += _INCREMENT
    output = (state[0] ^ (state[0] >> _FIRST_SHIFT)) * _FIRST_MULTIPLIER
    output = (output ^ (output >> _SECOND_SHIFT)) * _SECOND_MULTIPLIER
    output ^= output >> _FINAL_SHIFT
    return np.int64(output >> np.uint64(_OUTPUT_BITS))  # type: ignore[return-value]


@jit_internal_inline
def draw_index(state: np.ndarray, length: int) -> int:
    """Advance `state` and return an integer in `range(length)`, or 0 if `length` is 0.

    `length` must not exceed 2**31. The relative bias of each value is at most `length / 2**32`.
    """
    return (draw_bits(state) * length) >> _OUTPUT_BITS


@jit_internal_inline
def draw_uniform(state: np.ndarray) -> float:
    """Advance `state` and return a float in the open interval (0, 1), whose logarithm is thus finite."""
    return (draw_bits(state) + 0.5) / 2**_OUTPUT_BITS
