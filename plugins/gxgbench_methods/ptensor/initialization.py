"""Starting points for block relaxation.

Dense random factors rarely converge to a good optimum if there are more genes than samples. Each new
component therefore starts from the genes whose products best explain the residuals of the other components.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gxgbench_methods.base.design import Design
from gxgbench_methods.ptensor.relaxation import TensorFit
from gxgbench_methods.solvers.pair_scan import PairScan

_TOP_GENE_COUNT = 30
_TOP_PAIR_COUNT = 3
_MIN_RELATIVE_LOADING = 0.4  # Eigenvector entries below this fraction of the largest start at 0.


class Initializer:
    """Generates starting points on `design`. `seed` determines the order of the random ones."""

    def __init__(self, design: Design, seed: int | None) -> None:
        self._design = design
        self._rng = np.random.default_rng(seed)
        # The genes of a strong pair may have no marginal effects. One scan of all pairs finds them.
        pairs, pair_scores = PairScan(design.genes).find_top_pairs(design.null_fit.residual, _TOP_PAIR_COUNT)
        self.max_pair_score = float(pair_scores.max(initial=0))
        self._pair_scores_by_gene = np.zeros(design.p)
        np.maximum.at(self._pair_scores_by_gene, pairs, pair_scores[:, None])

    def generate_starts(self, fit: TensorFit) -> Iterator[TensorFit]:
        """Yield copies of `fit` with one more component, in order of priority."""
        design = self._design
        if fit.rank == 0:
            yield _add_component(fit, np.zeros(1, dtype=int), np.ones(1))  # This fits only main effects.
        first_factor, second_factor = fit.factors
        main_effects = first_factor[:, 0] @ second_factor[:, 1:] + second_factor[:, 0] @ first_factor[:, 1:]
        gene_scores = np.abs(main_effects) + np.abs(design.genes @ fit.residual) / design.n
        gene_scores = np.maximum(gene_scores, self._pair_scores_by_gene) / design.outcome.residual_scale
        top_genes = np.argsort(-gene_scores, kind="stable")[:_TOP_GENE_COUNT]
        weighted_columns = design.genes[top_genes] * np.sqrt(gene_scores[top_genes, None])
        pair_gradients = (
            weighted_columns * (fit.residual / design.outcome.residual_scale)
        ) @ weighted_columns.T

        eigenvalues, eigenvectors = np.linalg.eigh(pair_gradients - np.diag(np.diag(pair_gradients)))
        loadings = eigenvectors[:, np.abs(eigenvalues).argmax()]
        is_large = np.abs(loadings) >= _MIN_RELATIVE_LOADING * np.abs(loadings).max()
        yield _add_component(fit, 1 + top_genes[is_large], loadings[is_large])

        # Single hub genes are sampled without replacement, weighted by the gradients of their products.
        sampling_weights = (pair_gradients**2).sum(axis=1) ** 2
        sampling_keys = sampling_weights / self._rng.exponential(size=len(top_genes))
        for hub_index in np.argsort(-sampling_keys, kind="stable"):
            yield _add_component(fit, 1 + top_genes[[hub_index]], np.ones(1))


def _add_component(fit: TensorFit, indices: np.ndarray, values: np.ndarray) -> TensorFit:
    """Return `fit` with a component whose first factor is 0 and whose second has `values` at `indices`."""
    component = np.zeros((2, 1, fit.factors.shape[2]))
    component[1, 0, indices] = values
    return replace(fit, factors=np.concatenate((fit.factors, component), axis=1))
