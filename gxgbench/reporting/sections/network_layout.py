"""Graph layout and box packing for the network figure. Arguments and results are in inches."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.sparse.csgraph import shortest_path

_EDGE_LENGTH = np.array([1.15, 0.62])
"""The target length of a horizontal and of a vertical edge. They differ because labels are wide."""

_OVERLAP_PENALTY = 6.0
_FINAL_OVERLAP_PENALTY = 60.0
_CLEARANCE_FACTOR = 1.25
_CLEARANCE_PADDING = 0.1
_DISTANCE_REGULARIZATION = 1e-12
_OVERLAP_TOLERANCE = 1e-9
_MAX_ITERATIONS = 150
_START_COUNT = 4
_MAX_SINGLE_START_NODES = 3


class _StressFunction:
    """The stress of Kamada and Kawai (1989) for `edges`, plus a penalty on overlaps of `label_sizes`.

    Its coordinates are in units of `_EDGE_LENGTH`.
    """

    def __init__(self, edges: Sequence[tuple[int, int]], label_sizes: np.ndarray) -> None:
        node_count = len(label_sizes)
        adjacency = np.zeros((node_count, node_count))
        adjacency[tuple(np.array(edges).T)] = 1
        path_lengths = shortest_path(adjacency, directed=False, unweighted=True)
        path_lengths[np.isinf(path_lengths)] = path_lengths[np.isfinite(path_lengths)].max() + 1
        self._path_lengths = path_lengths
        self._off_diagonal = ~np.eye(node_count, dtype=bool)
        self._weights = self._off_diagonal / np.maximum(path_lengths, 1) ** 2
        size_sums = label_sizes[:, None] + label_sizes[None, :]
        self._clearances = _CLEARANCE_FACTOR * size_sums / 2 / _EDGE_LENGTH + _CLEARANCE_PADDING

    def compute_value_and_gradient(self, coordinates: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        """Evaluate the function at the flattened `coordinates`, with the overlaps weighted by `penalty`."""
        offsets = coordinates.reshape(-1, 1, 2) - coordinates.reshape(1, -1, 2)
        distances = np.sqrt((offsets**2).sum(axis=2) + _DISTANCE_REGULARIZATION)
        scaled_distances = np.sqrt(((offsets / self._clearances) ** 2).sum(axis=2) + _DISTANCE_REGULARIZATION)
        residuals = distances - self._path_lengths
        overlaps = self._off_diagonal * np.maximum(1 - scaled_distances, 0)
        gradients = (self._weights * residuals / distances)[..., None] * offsets
        gradients -= penalty * (overlaps / scaled_distances)[..., None] * offsets / self._clearances**2
        value = (self._weights * residuals**2 + penalty * overlaps**2).sum() / 4
        return value, gradients.sum(axis=1).ravel()

    def find_local_minimum(self, coordinates: np.ndarray) -> OptimizeResult:
        """Minimize from `coordinates`, at first without the penalty so that labels can cross each other."""
        for penalty in (0, _OVERLAP_PENALTY):
            result = minimize(
                self.compute_value_and_gradient,
                coordinates,
                args=(penalty,),
                method="L-BFGS-B",
                jac=True,
                options={"maxiter": _MAX_ITERATIONS},
            )
            coordinates = result.x
        return result


def compute_node_positions(
    edges: Sequence[tuple[int, int]], label_sizes: np.ndarray, width: float
) -> np.ndarray:
    """Compute the center of each node, for labels whose widths and heights are the rows of `label_sizes`.

    Distances approximate the path lengths in the graph of `edges`, overlaps are penalized, and all labels
    lie within `width`.
    """
    node_count = len(label_sizes)
    stress = _StressFunction(edges, label_sizes)
    start_count = _START_COUNT if node_count > _MAX_SINGLE_START_NODES else 1
    starts = np.random.default_rng(0).normal(size=(start_count, 2 * node_count))
    points = min(map(stress.find_local_minimum, starts), key=lambda result: result.fun).x.reshape(-1, 2)
    # Rotate the principal axis to the horizontal, and scale it to satisfy the bounds.
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points).Vh.T
    x_limits = (width - label_sizes[:, 0]) / 2 / _EDGE_LENGTH[0]
    points[:, 0] -= (points[:, 0].min() + points[:, 0].max()) / 2
    points[:, 0] /= max(1, (np.abs(points[:, 0]) / x_limits).max())
    result = minimize(
        stress.compute_value_and_gradient,
        points.ravel(),
        args=(_FINAL_OVERLAP_PENALTY,),
        method="L-BFGS-B",
        jac=True,
        bounds=[bound for limit in x_limits for bound in ((-limit, limit), (None, None))],
    )
    return result.x.reshape(-1, 2) * _EDGE_LENGTH


def pack_boxes(sizes: Sequence[np.ndarray], width: float, spacing: float) -> list[np.ndarray]:
    """Return the top left corner of each box of `sizes`, packed `spacing` apart in a strip of `width`.

    The y axis points down. Each box in turn takes the topmost, then leftmost, position at which it fits.
    """
    corners: list[np.ndarray] = []
    ends: list[np.ndarray] = []
    for size in sizes:
        x_candidates = sorted(x for x in {0.0, *(end[0] for end in ends)} if x == 0 or x + size[0] <= width)
        y_candidates = sorted({0.0, *(end[1] for end in ends)})
        candidates = (np.array([x, y]) for y in y_candidates for x in x_candidates)
        corner = next(
            candidate
            for candidate in candidates
            if not _overlaps_any_box(candidate, candidate + size + spacing, corners, ends)
        )
        corners.append(corner)
        ends.append(corner + size + spacing)
    return corners


def _overlaps_any_box(
    corner: np.ndarray, end: np.ndarray, corners: Sequence[np.ndarray], ends: Sequence[np.ndarray]
) -> bool:
    """Return whether the box from `corner` to `end` overlaps any of the boxes from `corners` to `ends`."""
    return any(
        ((corner < other_end) & (end > other_corner + _OVERLAP_TOLERANCE)).all()
        for other_corner, other_end in zip(corners, ends, strict=True)
    )
