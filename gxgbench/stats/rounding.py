"""Differences of scores in which floating-point rounding errors are ties."""

import numpy as np
from numpy.typing import ArrayLike

RELATIVE_TIE_TOLERANCE = 1e-9
"""The largest relative difference that is attributed to rounding."""


def subtract_scores(first: ArrayLike, second: ArrayLike, min_scale: ArrayLike = 0.0) -> np.ndarray:
    """Return `first` minus `second`, with exactly 0 where they differ only by rounding.

    The tolerance is relative to the larger magnitude, so that it does not depend on the unit of a score.
    `min_scale` is a lower bound on that magnitude, for scores such as correlations whose rounding error does
    not vanish at 0. The arguments are broadcast, and NaN propagates.
    """
    difference = np.subtract(first, second)
    scale = np.maximum(np.maximum(np.abs(first), np.abs(second)), min_scale)
    return np.where(np.abs(difference) <= RELATIVE_TIE_TOLERANCE * scale, 0.0, difference)
