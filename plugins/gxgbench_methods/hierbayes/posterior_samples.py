"""The pooled draws of several chains, their summary statistics, and selection by false discovery rate."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gxgbench.base.terms import Term
from gxgbench_methods.hierbayes.state import NO_GENE, TWO_PARENT_PAIRS

# The columns of `ChainTrace.indices` and of `ChainTrace.effects`.
DRAW_INDEX, FIRST_GENE, SECOND_GENE = range(3)
MODE, SD = range(2)

MEDIAN_MODEL_THRESHOLD = 0.5
"""The median probability model consists of the terms whose inclusion probability exceeds this value."""

# A posterior is diffuse if the expected number of terms outside the median probability model exceeds
# _DIFFUSE_BASE_COUNT + _DIFFUSE_FRACTION * the size of that model.
_DIFFUSE_BASE_COUNT = 3
_DIFFUSE_FRACTION = 0.5


class ChainTrace(NamedTuple):
    """The output of one chain. `indices` and `effects` have one row for each coefficient of each draw."""

    indices: np.ndarray
    """The draw index and the two genes. Both genes of a fixed column are `NO_GENE`."""
    effects: np.ndarray
    """The posterior mode and SD of the coefficient, given the draw's model."""
    log_posteriors: np.ndarray
    """The unnormalized log posterior of each draw."""
    refit_count: int


class PosteriorSamples:
    """The pooled draws of `traces` of equal length, for `p` genes and `fixed_count` fixed columns.

    Attributes
    ----------
    term_genes : ndarray of shape (term_count, 2)
        The genes of each term that occurs in any draw.
    inclusion_probabilities : ndarray of shape (term_count,)
        The fraction of the draws that contain each term.
    fixed_modes : ndarray of shape (draw_count, fixed_count)
        The posterior modes of the fixed columns' coefficients, given each draw's model.
    """

    def __init__(self, traces: Sequence[ChainTrace], p: int, fixed_count: int) -> None:
        chain_count = len(traces)
        chain_length = len(traces[0].log_posteriors)
        self.draw_count = chain_count * chain_length
        draw_indices = np.concatenate(
            [trace.indices[:, DRAW_INDEX] + chain * chain_length for chain, trace in enumerate(traces)]
        )
        indices = np.concatenate([trace.indices for trace in traces])
        effects = np.concatenate([trace.effects for trace in traces])
        is_term = indices[:, FIRST_GENE] != NO_GENE
        self.fixed_modes = effects[~is_term, MODE].reshape(self.draw_count, fixed_count)
        self._draw_indices = draw_indices[is_term]
        self._effects = effects[is_term]

        # The second gene is offset so that its range, which includes NO_GENE, starts at 0.
        radix = p + 1
        keys = indices[is_term, FIRST_GENE] * radix + indices[is_term, SECOND_GENE] - NO_GENE
        term_keys, self._term_indices = np.unique(keys, return_inverse=True)
        self.term_genes = np.column_stack((term_keys // radix, term_keys % radix + NO_GENE))

        term_count = len(term_keys)
        inclusion_counts = np.bincount(
            self._draw_indices // chain_length * term_count + self._term_indices,
            minlength=chain_count * term_count,
        )
        self._probabilities_by_chain = inclusion_counts.reshape(chain_count, term_count) / chain_length
        self.inclusion_probabilities = self._probabilities_by_chain.mean(axis=0)

    @classmethod
    def create_empty(cls, chain_count: int, fixed_count: int) -> Self:
        """Create `chain_count` draws that have no terms and `fixed_count` coefficients of 0."""
        trace = ChainTrace(
            indices=np.tile([0, NO_GENE, NO_GENE], (fixed_count, 1)),
            effects=np.zeros((fixed_count, SD + 1)),
            log_posteriors=np.zeros(1),
            refit_count=0,
        )
        return cls([trace] * chain_count, 0, fixed_count)

    @cached_property
    def terms(self) -> list[Term]:
        """The rows of `term_genes` as terms."""
        return [
            (first_gene,) if second_gene == NO_GENE else (first_gene, second_gene)
            for first_gene, second_gene in self.term_genes.tolist()
        ]

    @cached_property
    def term_modes(self) -> sparse.csc_array:
        """The posterior modes given each draw's model, with one row per draw and one column per term."""
        return sparse.csc_array(
            (self._effects[:, MODE], (self._draw_indices, self._term_indices)),
            shape=(self.draw_count, len(self.term_genes)),
        )

    def get_modes_and_sds(self, term_index: int) -> np.ndarray:
        """Return the modes and the SDs, as two rows, of `term_index` in the draws that contain it."""
        return self._effects[self._term_indices == term_index].T

    @property
    def max_standard_error(self) -> float:
        """The largest between-chain Monte Carlo standard error of an inclusion probability."""
        max_sd = self._probabilities_by_chain.std(axis=0, ddof=1).max(initial=0.0)
        return float(max_sd / np.sqrt(len(self._probabilities_by_chain)))

    @property
    def median_model_size(self) -> int:
        """The number of terms in the median probability model."""
        return int(np.sum(self.inclusion_probabilities > MEDIAN_MODEL_THRESHOLD))

    @property
    def is_diffuse(self) -> bool:
        """Whether terms of low probability make up much of a typical model, which suggests a missed mode."""
        probabilities = self.inclusion_probabilities
        expected_count = probabilities[probabilities <= MEDIAN_MODEL_THRESHOLD].sum()
        return bool(expected_count > _DIFFUSE_BASE_COUNT + _DIFFUSE_FRACTION * self.median_model_size)

    @property
    def pair_counts_by_parents(self) -> list[float]:
        """The expected numbers of pairs with 0, 1 and 2 of their main effects in the model."""
        genes = self.term_genes[self._term_indices].T
        is_pair = genes[1] != NO_GENE
        gene_draw_keys = genes * self.draw_count + self._draw_indices
        parent_counts = np.isin(gene_draw_keys[:, is_pair], gene_draw_keys[0, ~is_pair]).sum(axis=0)
        return (np.bincount(parent_counts, minlength=TWO_PARENT_PAIRS + 1) / self.draw_count).tolist()


def select_by_fdr(inclusion_probabilities: np.ndarray, fdr: float) -> np.ndarray:
    """Return the indices of the largest set of terms whose posterior false discovery rate is at most `fdr`.

    Only terms of the median probability model are eligible.
    """
    order = np.argsort(-inclusion_probabilities, kind="stable")
    sorted_probabilities = inclusion_probabilities[order]
    expected_fdr = np.cumsum(1 - sorted_probabilities) / np.arange(1, len(order) + 1)
    return order[(expected_fdr <= fdr) & (sorted_probabilities > MEDIAN_MODEL_THRESHOLD)]
