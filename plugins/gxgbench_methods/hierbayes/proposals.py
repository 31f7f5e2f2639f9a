"""Adaptive proposal distributions, built from the previous round's draws and the gradient of all pairs."""

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.hierbayes.posterior_samples import PosteriorSamples
from gxgbench_methods.hierbayes.state import NO_GENE, ProposalTables
from gxgbench_methods.solvers.pair_scan import PairScan

_NEIGHBOR_COUNT = 8
_GENES_PER_BLOCK = 256
_MAX_GENE_WEIGHT = 0.2  # A gene with a higher inclusion probability needs no further proposals.

# The candidate pairs are those with the largest gradients, and those that the previous round sampled often.
_BASE_CANDIDATE_COUNT = 10
_GENES_PER_CANDIDATE = 4
_MIN_CANDIDATE_PROBABILITY = 0.02
_SENTINEL_KEY = 0  # The key of (0, 0), which is not a valid pair. It keeps the array of keys non-empty.


class ProposalBuilder:
    """Builds the proposal distributions for the standardized `genes`, which have the shape (p, n)."""

    def __init__(self, genes: np.ndarray) -> None:
        self._genes = genes
        self._pair_scan = PairScan(genes)
        self._neighbor_indices, self._neighbor_correlations = _find_neighbors(genes)

    def build_tables(self, residual: np.ndarray, previous_samples: PosteriorSamples | None) -> ProposalTables:
        """Build the proposals from the current `residual` and from `previous_samples`, if there are any.

        Half of the genes' probability mass is uniform, and half follows their inclusion probabilities.
        """
        p = len(self._genes)
        repeat_counts = np.ones(p, dtype=np.int64)
        pairs = self._pair_scan.find_top_pairs(residual, _BASE_CANDIDATE_COUNT + p // _GENES_PER_CANDIDATE)[0]
        if previous_samples is not None:
            term_genes = previous_samples.term_genes
            probabilities = previous_samples.inclusion_probabilities
            is_main = term_genes[:, 1] == NO_GENE
            weights = np.minimum(probabilities[is_main], _MAX_GENE_WEIGHT)
            repeat_counts[term_genes[is_main, 0]] += np.round(p * weights / weights.sum()).astype(np.int64)
            pairs = np.vstack((pairs, term_genes[~is_main & (probabilities > _MIN_CANDIDATE_PROBABILITY)]))
        return ProposalTables(
            gene_lookup_table=np.repeat(np.arange(p), repeat_counts),
            gene_probabilities=repeat_counts / repeat_counts.sum(),
            candidate_pair_keys=np.union1d(pairs @ [p, 1], [_SENTINEL_KEY]),
            neighbor_indices=self._neighbor_indices,
            neighbor_correlations=self._neighbor_correlations,
        )

    def rank_terms(self, residual: np.ndarray, max_count: int) -> list[Term]:
        """Return up to `max_count` terms by their correlation with `residual`: main effects, then pairs."""
        genes = np.argsort(-np.abs(self._genes @ residual), kind="stable")[:max_count].tolist()
        pair_count = max_count - len(genes)
        pairs = self._pair_scan.find_top_pairs(residual, pair_count)[0].tolist() if pair_count else []
        return [(gene,) for gene in genes] + list(map(tuple, pairs))


def _find_neighbors(genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each of `genes`, the indices and correlations of the genes most correlated with it."""
    p, n = genes.shape
    genes = genes.astype(np.float32)
    neighbor_count = min(_NEIGHBOR_COUNT, p)
    indices = np.empty((p, neighbor_count), dtype=np.int64)
    correlations = np.empty((p, neighbor_count))
    for start in range(0, p, _GENES_PER_BLOCK):
        rows = slice(start, start + _GENES_PER_BLOCK)
        block = genes[rows] @ genes.T / n
        np.fill_diagonal(block[:, start:], 0.0)
        indices[rows] = np.argpartition(np.abs(block), -neighbor_count, axis=1)[:, -neighbor_count:]
        correlations[rows] = np.take_along_axis(block, indices[rows], axis=1)
    return indices, correlations
