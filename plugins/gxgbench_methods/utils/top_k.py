"""Streaming selection of the highest scores among more candidates than can be stored."""

import numpy as np


class TopK:
    """The `max_count` highest positive `scores` in descending order, each with a row of `indices`.

    Ties keep their insertion order.
    """

    def __init__(self, max_count: int, indices_per_candidate: int) -> None:
        self.max_count = max_count
        self.scores = np.zeros(0)
        self.indices = np.zeros((0, indices_per_candidate), dtype=np.int64)

    @property
    def min_score(self) -> float:
        """The score that a new candidate must exceed."""
        return float(self.scores[-1]) if len(self.scores) == self.max_count else 0.0

    def add_candidates(self, scores: np.ndarray, indices: np.ndarray) -> None:
        """Merge the candidates with these `scores` and rows of `indices` into the selection."""
        all_scores = np.concatenate((self.scores, scores))
        count = min(self.max_count, np.count_nonzero(all_scores > 0))
        order = np.argsort(-all_scores, kind="stable")[:count]
        self.scores = all_scores[order]
        self.indices = np.vstack((self.indices, indices))[order]

    def add_pair_block(self, start: int, block: np.ndarray, min_score: float = 0.0) -> None:
        """Add the scores in `block` above `min_score`, where `block[a, b]` is for (start + a, start + b)."""
        scores = block.ravel()
        flat_indices = np.flatnonzero(scores > max(min_score, self.min_score))
        if len(flat_indices) > self.max_count:
            partition = np.argpartition(scores[flat_indices], -self.max_count)
            flat_indices = flat_indices[partition[-self.max_count :]]
        pairs = start + np.column_stack(np.divmod(flat_indices, block.shape[1]))
        self.add_candidates(scores[flat_indices], pairs)
