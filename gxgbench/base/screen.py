"""The screen contract: a function that scores columns, so that the lowest can be removed before fitting."""

from collections.abc import Callable, Sequence

import numpy as np

Screen = Callable[[np.ndarray, np.ndarray, str, Sequence[int]], np.ndarray]
"""`screen(X, y, family, covariates)` returns one score for each column of `X`. Higher scores are retained.

`X` holds only training rows and has no missing values. `covariates` are column indices.
"""
