"""Stratified, grouped train/test splits."""

import numpy as np

_QUARTILES = (0.25, 0.5, 0.75)


def draw_test_mask(
    y: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw the test rows: whole `groups`, and the same `fraction` of each status or quartile of `y`."""
    values = y["event"] if y.dtype.names else y
    group_means = np.bincount(groups, values) / np.bincount(groups)
    quartile_indices = np.searchsorted(np.quantile(group_means, _QUARTILES), group_means)
    strata = group_means if np.isin(values, (0, 1)).all() else quartile_indices
    group_order = np.lexsort((rng.random(len(strata)), strata))
    # Systematic sampling along the strata prevents their rounding errors from accumulating.
    cumulative_counts = np.floor(np.arange(len(group_order) + 1) * fraction + rng.random())
    return np.isin(groups, group_order[np.diff(cumulative_counts) > 0])
