import itertools

import numpy as np
import pytest

from gxgbench.reporting.sections.network_layout import compute_node_positions, pack_boxes


@pytest.mark.parametrize(
    "edges",
    [
        [(0, k) for k in range(1, 25)],
        [(k, k + 1) for k in range(19)],
        list(itertools.combinations(range(9), 2)),
    ],
    ids=["star", "path", "clique"],
)
def test_node_labels_are_disjoint_and_within_width(edges):
    label_size = np.array([0.6, 0.2])
    centers = compute_node_positions(edges, np.tile(label_size, (np.max(edges) + 1, 1)), width=8)
    assert np.ptp(centers[:, 0]) + label_size[0] <= 8 + 1e-9
    for first, second in itertools.combinations(centers, 2):
        assert (np.abs(first - second) >= label_size).any()


def test_packed_boxes_are_disjoint_and_within_width():
    sizes = np.random.default_rng(1).uniform(0.5, 4, (15, 2))
    corners = np.array(pack_boxes(list(sizes), width=9, spacing=0.1))
    ends = corners + sizes
    assert ends[:, 0].max() <= 9
    for i, j in itertools.combinations(range(len(sizes)), 2):
        assert (ends[i] <= corners[j]).any() or (ends[j] <= corners[i]).any()
