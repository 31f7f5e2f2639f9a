"""The discretization of genes into bins, the dummy variables on those bins, and conjunctions of them."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from gxgbench.base.terms import Condition, Implicant
from gxgbench.exceptions import InputError
from gxgbench_methods.utils.bitset import count_words, pack_bits

MAX_BINS = 256

type Cube = frozenset[int]
"""A conjunction, as the set of the bins that it excludes. Bin b of gene g has the code `g * MAX_BINS + b`.

Conjunctions that are equivalent as conditions on genes are thus equal, and a subset is a weaker condition.
"""

_BATCH_SIZE = 1024
_GENOTYPES = frozenset({0, 1, 2})
_MAX_GENOTYPE = max(_GENOTYPES)
_GENOTYPE_CUTS = np.array([0.5, 1.5])


class BinnedGene(NamedTuple):
    """A column of X and the cut points between its bins."""

    column: int
    cuts: list[float]
    bin_values: list[float] | None = None
    """The value in each bin, if every bin holds a single value."""
    is_genotype: bool = False
    is_factor: bool = False


class Dummy(NamedTuple):
    """The indicator that a gene's bin lies in a closed range: above a cut, or at one level of a factor."""

    gene: int
    min_bin: int
    max_bin: int


class Binarizer:
    """The bins and dummy variables of the non-constant genes among `columns` of `X`.

    `snps` and `factors` are column indices, and `n_cuts` is the number of cut points of a continuous gene.
    A gene is identified by its index in `genes`.
    """

    def __init__(
        self, X: np.ndarray, columns: np.ndarray, snps: np.ndarray, factors: np.ndarray, n_cuts: int
    ) -> None:
        snp_columns = set(snps.tolist())
        factor_columns = set(factors.tolist())
        genes = (
            _discretize_column(column, X[:, column], column in snp_columns, column in factor_columns, n_cuts)
            for column in columns.tolist()
        )
        self.genes = [gene for gene in genes if gene.cuts]
        self.dummies = [
            Dummy(gene_index, min_bin, min_bin if gene.is_factor else len(gene.cuts))
            for gene_index, gene in enumerate(self.genes)
            for min_bin in range(0 if gene.is_factor else 1, len(gene.cuts) + 1)
        ]
        self._dummy_genes = np.array([dummy.gene for dummy in self.dummies], dtype=np.int64)
        self._min_bins = np.array([dummy.min_bin for dummy in self.dummies], dtype=np.uint8)
        self._max_bins = np.array([dummy.max_bin for dummy in self.dummies], dtype=np.uint8)

    def assign_bins(self, X: np.ndarray) -> np.ndarray:
        """Return the bin indices of `X`, as an array of shape (genes, samples)."""
        bins = np.empty((len(self.genes), len(X)), dtype=np.uint8)
        for gene_index, gene in enumerate(self.genes):
            bins[gene_index] = np.searchsorted(gene.cuts, X[:, gene.column], side="right")
        return bins

    def evaluate_literals(self, bins: np.ndarray) -> np.ndarray:
        """Return the bitsets of the samples in `bins` for each dummy and its negation, interleaved."""
        sample_count = bins.shape[1]
        bitsets = np.empty((2 * len(self.dummies), count_words(sample_count)), dtype=np.uint64)
        dummy_bitsets = bitsets[::2]
        for start in range(0, len(self.dummies), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            gene_bins = bins[self._dummy_genes[batch]]
            in_range = (gene_bins >= self._min_bins[batch, None]) & (gene_bins <= self._max_bins[batch, None])
            dummy_bitsets[batch] = pack_bits(in_range)
        bitsets[1::2] = dummy_bitsets ^ pack_bits(np.ones(sample_count, dtype=bool))
        return bitsets

    def get_gene(self, literal: int) -> int:
        """Return the index of the gene of `literal`."""
        return self.dummies[literal // 2].gene

    def expand_literal(self, literal: int) -> list[Cube]:
        """Return the cubes whose disjunction is `literal`: two for a negated inner factor level, else one."""
        gene, min_bin, max_bin = self.dummies[literal // 2]
        is_negated = literal % 2
        last_bin = len(self.genes[gene].cuts)
        bin_ranges = [(0, min_bin - 1), (max_bin + 1, last_bin)] if is_negated else [(min_bin, max_bin)]
        return [
            self.encode_bins(gene) - self.encode_bins(gene, low, high)
            for low, high in bin_ranges
            if low <= high
        ]

    def encode_bins(self, gene: int, min_bin: int = 0, max_bin: int | None = None) -> frozenset[int]:
        """Return the codes of the bins of `gene` from `min_bin` to `max_bin`, by default of all its bins."""
        if max_bin is None:
            max_bin = len(self.genes[gene].cuts)
        return frozenset(range(gene * MAX_BINS + min_bin, gene * MAX_BINS + max_bin + 1))

    def decode_cube(self, cube: Cube) -> Implicant:
        """Return `cube` as conditions on the columns of X."""
        conditions = []
        for gene in sorted(get_cube_genes(cube)):
            codes = self.encode_bins(gene) - cube
            conditions.append(_make_condition(self.genes[gene], min(codes) % MAX_BINS, max(codes) % MAX_BINS))
        return tuple(conditions)


def get_cube_genes(cube: Cube) -> set[int]:
    """Return the indices of the genes that `cube` constrains."""
    return {code // MAX_BINS for code in cube}


def evaluate_cubes(bins: np.ndarray, cubes: Sequence[Cube]) -> np.ndarray:
    """Return the bitset of the samples in `bins` that satisfy each of `cubes`, none of which may be empty."""
    sample_count = bins.shape[1]
    bitsets = np.empty((len(cubes), count_words(sample_count)), dtype=np.uint64)
    if not cubes:
        return bitsets
    all_samples = pack_bits(np.ones(sample_count, dtype=bool))
    for batch in gen_batches(len(cubes), _BATCH_SIZE):
        codes, code_indices = np.unique_inverse(np.fromiter(chain(*cubes[batch]), dtype=np.int64))
        bin_bitsets = pack_bits(bins[codes // MAX_BINS] == (codes % MAX_BINS).astype(np.uint8)[:, None])
        cube_offsets = np.cumsum([0, *map(len, cubes[batch][:-1])])
        bitsets[batch] = np.bitwise_or.reduceat(bin_bitsets[code_indices], cube_offsets) ^ all_samples
    return bitsets


def _discretize_column(column: int, x: np.ndarray, is_snp: bool, is_factor: bool, n_cuts: int) -> BinnedGene:
    """Return the bins of `x`, the values of `column`: genotypes, distinct values, or `n_cuts` quantiles.

    `is_snp` and `is_factor` tell whether the user declared the column as such.
    """
    values = np.unique(x)
    is_dosage = is_snp and values[0] >= 0 and values[-1] <= _MAX_GENOTYPE
    is_genotype = len(values) <= len(_GENOTYPES) and _GENOTYPES.issuperset(values.tolist())
    if not is_factor and (is_dosage or is_genotype):
        genotypes = np.unique(np.searchsorted(_GENOTYPE_CUTS, values, side="right"))
        return BinnedGene(column, _GENOTYPE_CUTS[genotypes[:-1]].tolist(), is_genotype=True)
    if is_factor and len(values) > MAX_BINS:
        raise InputError(
            f"Column {column} is in factors and has {len(values)} levels: expected at most {MAX_BINS}. "
            "Merge levels, or remove the column from factors."
        )
    if is_snp and len(values) > len(_GENOTYPES):
        raise InputError(
            f"Column {column} is in snps, but its values range from {values[0]:g} to {values[-1]:g}: "
            f"expected dosages from 0 to {_MAX_GENOTYPE}. Recode the column, or remove it from snps."
        )
    midpoints = values[:-1] / 2 + values[1:] / 2
    if is_factor or len(values) <= max(len(_GENOTYPES), n_cuts + 1):
        # A factor with two levels needs one dummy only, as an ordered gene does.
        return BinnedGene(
            column, midpoints.tolist(), values.tolist(), is_factor=is_factor and len(values) > 2
        )
    quantiles = np.sort(x)[(np.arange(1, n_cuts + 1) * len(x) - 1) // (n_cuts + 1)]
    midpoint_indices = np.minimum(np.searchsorted(values, quantiles), len(midpoints) - 1)
    return BinnedGene(column, midpoints[np.unique(midpoint_indices)].tolist())


def _make_condition(gene: BinnedGene, min_bin: int, max_bin: int) -> Condition:
    """Return the condition that `gene` lies in a bin from `min_bin` to `max_bin`, on the data's scale."""
    edges = [-math.inf, *gene.cuts, math.inf]
    lower_edge = edges[min_bin]
    upper_edge = edges[max_bin + 1]
    if gene.is_genotype:
        min_genotype = math.ceil(max(lower_edge, 0))
        max_genotype = math.floor(min(upper_edge, _MAX_GENOTYPE))
        return Condition(gene.column, float(min_genotype), float(max_genotype))
    if gene.bin_values and min_bin == max_bin:
        return Condition(gene.column, gene.bin_values[min_bin], gene.bin_values[min_bin])
    if gene.bin_values and min_bin == 0:
        return Condition(gene.column, lower_edge, gene.bin_values[max_bin])
    if gene.bin_values and max_bin == len(gene.cuts):
        return Condition(gene.column, gene.bin_values[min_bin], upper_edge)
    return Condition(gene.column, lower_edge, upper_edge)
