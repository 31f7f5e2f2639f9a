"""Standardization of columns that may be constant or have a large offset.

Every array of columns has the shape (columns, samples), and every SD has the divisor n.
"""

import numpy as np

DATA_RELATIVE_TOLERANCE = 4 * float(np.finfo(float).eps)
"""An input column is constant if its SD is at most this fraction of its mean: its representation error."""

PRODUCT_RELATIVE_TOLERANCE = 1e-12
"""The same for a product of centered columns, which also carries the rounding error of the centering."""

_MAX_OFFSET_IN_SDS = 100.0  # Above this, the rounding error of a mean is corrected in a second pass.


def compute_moments(
    columns: np.ndarray, relative_tolerance: float = DATA_RELATIVE_TOLERANCE
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the SD of each of `columns`.

    A column is constant if its SD is at most `relative_tolerance` times its absolute mean. Its SD is then
    returned as infinity, so that it standardizes to zeros.
    """
    means, sds = columns.mean(axis=1), columns.std(axis=1)
    has_large_offset = _has_large_offset(means, sds)
    if has_large_offset.any():
        sds[has_large_offset] = (columns[has_large_offset] - means[has_large_offset, None]).std(axis=1)
    return means, np.where(sds > relative_tolerance * np.abs(means), sds, np.inf)


def _has_large_offset(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Return a mask of the columns for which the rounding error of `means` matters relative to `sds`."""
    return np.abs(means) > _MAX_OFFSET_IN_SDS * sds


class Standardizer:
    """The transform that gives the training `columns` the SD 1 and, if `center` is set, the mean 0."""

    def __init__(self, columns: np.ndarray, center: bool = True) -> None:
        means, self.sds = compute_moments(columns)
        self._centers = means if center else np.zeros(len(columns))
        # A mean near 1e12 is stored with an error near 1e-4, which is subtracted separately.
        self._center_errors = np.zeros(len(columns))
        if center:
            mask = _has_large_offset(means, self.sds)
            self._center_errors[mask] = (columns[mask] - means[mask, None]).mean(axis=1)

    def transform_columns(self, columns: np.ndarray, indices: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """Standardize `columns`, which hold samples of the training columns with these `indices`."""
        deviations = np.subtract(columns, self._centers[indices, None], order="C")
        deviations -= self._center_errors[indices, None]
        deviations /= self.sds[indices, None]
        return deviations
