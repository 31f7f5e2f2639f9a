"""Discretization of columns into three levels, for the methods that work on genotype tables."""

from collections.abc import Sequence

import numpy as np

from gxgbench.exceptions import NotApplicable
from gxgbench_methods.base.estimator import Problem

LEVEL_COUNT = 3

_ELEMENTS_PER_BLOCK = 2**16  # Rows are checked in blocks that fit in the CPU cache.


def check_factor_levels(
    problem: Problem, factor_indices: np.ndarray, max_levels: int, method_name: str
) -> None:
    """Raise NotApplicable if a gene among `factor_indices` has more than `max_levels` distinct values."""
    for column in np.intersect1d(factor_indices, problem.gene_indices):
        level_count = len(np.unique(problem.X[:, column]))
        if level_count > max_levels:
            raise NotApplicable(
                f"{method_name} supports factors of up to {max_levels} levels, but column {column} has"
                f" {level_count}. Merge its levels, or remove the column."
            )


def encode_genotypes(X: np.ndarray) -> np.ndarray | None:
    """Return `X` coded as 0, 1 and 2 if every column is a linearly coded genotype, and otherwise None."""
    minima, maxima = X.min(axis=0), X.max(axis=0)
    if not _detect_genotype_columns(X, minima, maxima).all():
        return None
    return (minima < X).view(np.int8) + (maxima == X)


def _detect_genotype_columns(X: np.ndarray, minima: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """Return a mask of the columns of `X` that hold only their minimum, their maximum and the midpoint."""
    midpoints = (minima + maxima) / 2
    is_genotype = np.ones(X.shape[1], dtype=bool)
    for rows in np.array_split(X, X.size // _ELEMENTS_PER_BLOCK + 1):
        is_genotype &= ((rows == minima) | (rows == midpoints) | (rows == maxima)).all(axis=0)
    return is_genotype


class Discretizer:
    """Thresholds that map each column of `X` to the levels 0, 1 and 2.

    A column with up to three distinct values keeps them as its levels. Any other column is binned at its
    tertiles, and `binned_column_count` is the number of such columns.
    """

    def __init__(self, X: np.ndarray) -> None:
        minima, maxima = X.min(axis=0), X.max(axis=0)
        quarter_ranges = (maxima - minima) / 4
        self._lower_thresholds = minima + quarter_ranges
        self._upper_thresholds = maxima - quarter_ranges
        self.binned_column_count = 0
        for column in np.flatnonzero(~_detect_genotype_columns(X, minima, maxima)):
            values, counts = np.unique(X[:, column], return_counts=True)
            # The thresholds bisect the two distinct intervals between values that are nearest the tertiles.
            cumulative_fractions = np.cumsum(counts[:-1]) / len(X)
            lower_index = np.abs(cumulative_fractions[:-1] - 1 / LEVEL_COUNT).argmin()
            upper_offset = np.abs(cumulative_fractions[lower_index + 1 :] - 2 / LEVEL_COUNT).argmin()
            upper_index = lower_index + 1 + upper_offset
            self._lower_thresholds[column] = values[lower_index : lower_index + 2].mean()
            self._upper_thresholds[column] = values[upper_index : upper_index + 2].mean()
            if len(values) > LEVEL_COUNT:
                self.binned_column_count += 1

    def encode_levels(self, X: np.ndarray, columns: slice | list[int] = slice(None)) -> np.ndarray:
        """Return the level of each element in the given `columns` of `X`, as int8."""
        values = X[:, columns]
        exceeds_lower = values > self._lower_thresholds[columns]
        exceeds_upper = values > self._upper_thresholds[columns]
        return exceeds_lower.view(np.int8) + exceeds_upper

    def compute_cell_indices(self, X: np.ndarray, term: Sequence[int]) -> np.ndarray:
        """Return the index of each row of `X` in the flattened genotype table of the columns of `term`."""
        return self.encode_levels(X, list(term)) @ LEVEL_COUNT ** np.arange(len(term))


def compute_smoothed_means(group_indices: np.ndarray, y: np.ndarray, group_count: int) -> np.ndarray:
    """Compute the mean of `y` in each of `group_count` groups, given each sample's `group_indices`.

    Each group gets one pseudo-observation at the overall mean, which keeps a probability away from 0 and 1.
    """
    sums = np.bincount(group_indices, weights=y, minlength=group_count)
    return (sums + y.mean()) / (np.bincount(group_indices, minlength=group_count) + 1)
