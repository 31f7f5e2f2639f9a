"""The data structures of the MCMC kernels: the posterior specification, the proposals and the chain state.

A term is a pair of gene indices in ascending order. A main effect has `NO_GENE` as its second index.
A slot is an index into the per-coefficient arrays of `ChainState`.

A named tuple is immutable, so the mutable scalars of a chain are stored in small arrays. The constants
below name the elements of those arrays.
"""

from typing import NamedTuple

import numpy as np

from gxgbench_methods.solvers.likelihoods import EncodedOutcome
from gxgbench_methods.utils.jit import jit_force_inline, jit_without_refcounts

NO_GENE = -1

# The elements of `ChainState.counts`. The first three count the pairs by their number of parents (main
# effects of their genes) in the model, and each of these indices equals that number.
NO_PARENT_PAIRS, ONE_PARENT_PAIRS, TWO_PARENT_PAIRS, MAIN_COUNT, SLOT_COUNT = range(5)

# The elements of `ChainState.statistics`: the log marginal likelihood, twice the penalized loss at the mode,
# and an estimate of the Fisher information of a new standardized column.
LOG_MARGINAL_LIKELIHOOD, PENALIZED_DEVIANCE, COLUMN_INFORMATION = range(3)

# The rows and columns of `ChainState.slab_parameters`. In units of standard errors, a slab is an equal
# mixture of two normals with variance exp(LOG_VARIANCE) and means +-SLAB_MEAN_SCALE * (exp(LOG_SHIFT) - 1).
MAIN_SLAB, PAIR_SLAB = range(2)
LOG_VARIANCE, LOG_SHIFT = range(2)
SLAB_MEAN_SCALE = 2.0

# The rows of `ChainState.workspace`: a vector v, and the product `covariance @ v`.
RIGHT_HAND_SIDE, SOLUTION = range(2)

_INITIAL_LOG_VARIANCE = 2.0
_INITIAL_LOG_SHIFT = 0.7


class PosteriorSpec(NamedTuple):
    """The data and the prior that define the posterior distribution."""

    genes: np.ndarray
    """The standardized genes, with shape (p, n)."""
    outcome: EncodedOutcome
    fixed_count: int
    """The number of fixed columns, which are in every model: the intercept and the covariates."""
    residual_df: float
    """The sample count minus the rank of the fixed columns. It is used only for a Gaussian outcome."""
    log_prior_table: np.ndarray
    """The result of `prior.build_log_prior_table`."""
    null_information: float
    """The Fisher information (1 / squared standard error) of one standardized effect in the null model."""
    max_log_variance: float
    """The upper bound of a slab's `LOG_VARIANCE`."""


class ProposalTables(NamedTuple):
    """The proposal distributions. They affect the mixing rate, but not the stationary distribution."""

    gene_lookup_table: np.ndarray
    """Gene indices, each repeated in proportion to its proposal probability."""
    gene_probabilities: np.ndarray
    candidate_pair_keys: np.ndarray
    """The sorted keys `first_gene * p + second_gene` of the high-scoring pairs. It is never empty."""
    neighbor_indices: np.ndarray
    """For each gene, the genes with the largest absolute correlation."""
    neighbor_correlations: np.ndarray


class ChainState(NamedTuple):
    """One model and its fit. The first `fixed_count` slots hold the fixed columns, and the terms follow."""

    terms: np.ndarray
    columns: np.ndarray
    prior_means: np.ndarray
    prior_precisions: np.ndarray
    beta: np.ndarray
    """The posterior mode of the coefficients."""
    covariance: np.ndarray
    """The inverse Hessian at the mode. For a Gaussian outcome it is in units of the noise variance."""
    residual: np.ndarray
    statistics: np.ndarray
    slab_parameters: np.ndarray
    counts: np.ndarray
    main_genes: np.ndarray
    """The first `counts[MAIN_COUNT]` elements are the genes that have a main effect."""
    has_main: np.ndarray
    """For each gene, 1 if it has a main effect, and otherwise 0."""
    workspace: np.ndarray


def create_null_state(spec: PosteriorSpec, fixed_columns: np.ndarray, fixed_precision: float) -> ChainState:
    """Create the unfitted model of `fixed_columns`, whose coefficients have the prior `fixed_precision`.

    The state has one slot more than the largest model needs, to hold a proposed term.
    """
    p, n = spec.genes.shape
    capacity = spec.fixed_count + spec.log_prior_table.shape[1]
    columns = np.zeros((capacity, n))
    columns[: spec.fixed_count] = fixed_columns
    counts = np.zeros(SLOT_COUNT + 1, dtype=np.int64)
    counts[SLOT_COUNT] = spec.fixed_count
    return ChainState(
        terms=np.full((capacity, 2), NO_GENE),
        columns=columns,
        prior_means=np.zeros(capacity),
        prior_precisions=np.full(capacity, fixed_precision),
        beta=np.zeros(capacity),
        covariance=np.zeros((capacity, capacity)),
        residual=np.zeros(n),
        statistics=np.zeros(COLUMN_INFORMATION + 1),
        slab_parameters=np.tile([_INITIAL_LOG_VARIANCE, _INITIAL_LOG_SHIFT], (PAIR_SLAB + 1, 1)),
        counts=counts,
        main_genes=np.zeros(capacity, dtype=np.int64),
        has_main=np.zeros(p, dtype=np.int64),
        workspace=np.zeros((SOLUTION + 1, capacity)),
    )


@jit_without_refcounts
def update_counts(state: ChainState, fixed_count: int) -> None:
    """Recompute `main_genes`, `has_main` and the term counts of `state` from its `terms`."""
    counts = state.counts
    terms = state.terms
    for index in range(counts[MAIN_COUNT]):
        state.has_main[state.main_genes[index]] = 0
    counts[NO_PARENT_PAIRS] = counts[ONE_PARENT_PAIRS] = counts[TWO_PARENT_PAIRS] = counts[MAIN_COUNT] = 0
    for slot in range(fixed_count, counts[SLOT_COUNT]):
        if terms[slot, 1] == NO_GENE:
            state.main_genes[counts[MAIN_COUNT]] = terms[slot, 0]
            state.has_main[terms[slot, 0]] = 1
            counts[MAIN_COUNT] += 1
    for slot in range(fixed_count, counts[SLOT_COUNT]):
        if terms[slot, 1] != NO_GENE:
            parent_count = state.has_main[terms[slot, 0]] + state.has_main[terms[slot, 1]]
            counts[parent_count] += 1


@jit_force_inline
def contains_term(state: ChainState, fixed_count: int, first_gene: int, second_gene: int) -> bool:
    """Return whether the model of `state` contains the term (`first_gene`, `second_gene`)."""
    if second_gene == NO_GENE:
        return state.has_main[first_gene] == 1
    match_count = 0
    for slot in range(fixed_count, state.counts[SLOT_COUNT]):
        match_count += (state.terms[slot, 0] == first_gene) & (state.terms[slot, 1] == second_gene)
    return match_count > 0


@jit_without_refcounts
def copy_slot(source: ChainState, source_slot: int, destination: ChainState, destination_slot: int) -> None:
    """Copy the term, column, coefficient and prior in `source_slot` to `destination_slot`."""
    destination.terms[destination_slot, 0] = source.terms[source_slot, 0]
    destination.terms[destination_slot, 1] = source.terms[source_slot, 1]
    destination.beta[destination_slot] = source.beta[source_slot]
    destination.prior_precisions[destination_slot] = source.prior_precisions[source_slot]
    destination.prior_means[destination_slot] = source.prior_means[source_slot]
    for i in range(len(destination.residual)):
        destination.columns[destination_slot, i] = source.columns[source_slot, i]


@jit_without_refcounts
def copy_state(source: ChainState, destination: ChainState, fixed_count: int) -> None:
    """Overwrite the model and the fit of `destination` with those of `source`."""
    slot_count = source.counts[SLOT_COUNT]
    destination.counts[SLOT_COUNT] = slot_count
    for slot in range(slot_count):
        copy_slot(source, slot, destination, slot)
        for j in range(slot_count):
            destination.covariance[slot, j] = source.covariance[slot, j]
    for i in range(len(destination.residual)):
        destination.residual[i] = source.residual[i]
    for index in range(len(destination.statistics)):
        destination.statistics[index] = source.statistics[index]
    for slab in range(MAIN_SLAB, PAIR_SLAB + 1):
        destination.slab_parameters[slab, LOG_VARIANCE] = source.slab_parameters[slab, LOG_VARIANCE]
        destination.slab_parameters[slab, LOG_SHIFT] = source.slab_parameters[slab, LOG_SHIFT]
    update_counts(destination, fixed_count)
