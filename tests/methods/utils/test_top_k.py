import numpy as np

from gxgbench_methods.utils.top_k import TopK


def test_top_k_retains_highest_positive_scores_in_insertion_order():
    top_k = TopK(3, 1)
    top_k.add_candidates(np.array([2.0, 0.0, -1.0]), np.array([[0], [1], [2]]))
    assert top_k.indices.tolist() == [[0]]
    assert top_k.min_score == 0
    top_k.add_candidates(np.array([2.0, 5.0, 2.0]), np.array([[3], [4], [5]]))
    assert top_k.indices.tolist() == [[4], [0], [3]]
    assert top_k.scores.tolist() == [5, 2, 2]
    assert top_k.min_score == 2
