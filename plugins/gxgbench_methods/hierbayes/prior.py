"""The prior over models and slab parameters. The inclusion rates are integrated out."""

import math

import numpy as np
from scipy.special import betaln

from gxgbench_methods.hierbayes.state import (
    LOG_SHIFT,
    LOG_VARIANCE,
    MAIN_COUNT,
    MAIN_SLAB,
    NO_GENE,
    NO_PARENT_PAIRS,
    ONE_PARENT_PAIRS,
    PAIR_SLAB,
    SLAB_MEAN_SCALE,
    SLOT_COUNT,
    TWO_PARENT_PAIRS,
    ChainState,
    PosteriorSpec,
)
from gxgbench_methods.utils.jit import jit_force_inline, jit_without_refcounts

MIN_LOG_VARIANCE = math.log(4.0)
"""The lower bound of `LOG_VARIANCE`. An effect within two standard errors of 0 resembles the spike."""

_LOG_VARIANCE_DIFFERENCE_SD = 1.5  # The prior SD of the difference between the two slabs' log variances.
_VARIANCE_PARETO_SHAPE = 0.25


def build_log_prior_table(p: int, max_terms: int) -> np.ndarray:
    """Tabulate the log prior of the models of `p` genes that have at most `max_terms` terms.

    `table[c, m, k]` is the log prior of one set of k pairs with c parents each, given m main effects. Each
    inclusion rate has a Beta(1, b) prior. The log prior of the main effects is added to
    `table[NO_PARENT_PAIRS]`. The entries for impossible counts hold arbitrary finite values.
    """
    term_counts = np.arange(max_terms + 1.0)
    main_counts = np.minimum(term_counts, p)[:, None]
    no_parent_candidates = (p - main_counts) * (p - main_counts - 1) / 2
    one_parent_candidates = main_counts * (p - main_counts)
    two_parent_candidates = main_counts * (main_counts - 1) / 2
    return np.stack(
        (
            _compute_log_subset_prior(term_counts, no_parent_candidates, 1 + no_parent_candidates)
            + _compute_log_subset_prior(main_counts, p, 1 + p),
            _compute_log_subset_prior(term_counts, one_parent_candidates, 1 + one_parent_candidates),
            _compute_log_subset_prior(term_counts, two_parent_candidates, 1 + main_counts / 2),
        )
    )


def _compute_log_subset_prior(
    subset_size: np.ndarray, candidate_count: np.ndarray | int, b: np.ndarray | float
) -> np.ndarray:
    """Compute the log probability of one subset of `subset_size` candidates under a Beta(1, `b`) rate."""
    return betaln(1 + subset_size, b + np.maximum(candidate_count - subset_size, 0)) + np.log(b)


@jit_force_inline
def compute_log_model_prior(table: np.ndarray, counts: np.ndarray) -> float:
    """Compute the log prior of a model from its `ChainState.counts` and the log prior `table`."""
    main_count = counts[MAIN_COUNT]
    return (
        table[NO_PARENT_PAIRS, main_count, counts[NO_PARENT_PAIRS]]
        + table[ONE_PARENT_PAIRS, main_count, counts[ONE_PARENT_PAIRS]]
        + table[TWO_PARENT_PAIRS, main_count, counts[TWO_PARENT_PAIRS]]
    )


@jit_force_inline
def compute_log_prior_odds(
    spec: PosteriorSpec, state: ChainState, first_gene: int, second_gene: int, is_included: bool
) -> float:
    """Compute the log prior ratio of the models with and without the term (`first_gene`, `second_gene`).

    `is_included` says whether `state` is the model with the term.
    """
    table = spec.log_prior_table
    counts = state.counts
    main_count = counts[MAIN_COUNT]
    if second_gene != NO_GENE:
        parent_count = state.has_main[first_gene] + state.has_main[second_gene]
        other_count = counts[parent_count] - is_included
        return table[parent_count, main_count, other_count + 1] - table[parent_count, main_count, other_count]

    # A main effect adds one parent to each pair that contains its gene.
    pair_count = 0
    other_parent_count = 0
    for slot in range(spec.fixed_count, counts[SLOT_COUNT]):
        gene_a, gene_b = state.terms[slot, 0], state.terms[slot, 1]
        if (gene_b == first_gene) | ((gene_a == first_gene) & (gene_b != NO_GENE)):
            pair_count += 1
            other_parent_count += state.has_main[gene_a + gene_b - first_gene]
    sign = -1 if is_included else 1
    new_main_count = main_count + sign
    no_parent_count = counts[NO_PARENT_PAIRS] - sign * (pair_count - other_parent_count)
    one_parent_count = counts[ONE_PARENT_PAIRS] + sign * (pair_count - 2 * other_parent_count)
    two_parent_count = counts[TWO_PARENT_PAIRS] + sign * other_parent_count
    new_log_prior = (
        table[NO_PARENT_PAIRS, new_main_count, no_parent_count]
        + table[ONE_PARENT_PAIRS, new_main_count, one_parent_count]
        + table[TWO_PARENT_PAIRS, new_main_count, two_parent_count]
    )
    return sign * (new_log_prior - compute_log_model_prior(table, counts))


@jit_without_refcounts
def compute_log_slab_prior(slab_parameters: np.ndarray, max_log_variance: float) -> float:
    """Compute the unnormalized log prior of `slab_parameters`, which is -inf outside their bounds.

    The shifts and the variances have Pareto tails, and the difference of the two log variances is normal.
    """
    difference = slab_parameters[MAIN_SLAB, LOG_VARIANCE] - slab_parameters[PAIR_SLAB, LOG_VARIANCE]
    log_prior = -0.5 * (difference / _LOG_VARIANCE_DIFFERENCE_SD) ** 2
    for slab in range(MAIN_SLAB, PAIR_SLAB + 1):
        log_variance = slab_parameters[slab, LOG_VARIANCE]
        log_shift = slab_parameters[slab, LOG_SHIFT]
        if not (
            MIN_LOG_VARIANCE <= log_variance <= max_log_variance
            and 0 <= log_shift <= _compute_max_log_shift(max_log_variance)
        ):
            return -math.inf
        log_prior -= _VARIANCE_PARETO_SHAPE * log_variance + log_shift
    return log_prior


@jit_without_refcounts
def _compute_max_log_shift(max_log_variance: float) -> float:
    """Compute the `LOG_SHIFT` at which the slab's means equal the SD that `max_log_variance` gives."""
    return math.log1p(math.exp(0.5 * max_log_variance) / SLAB_MEAN_SCALE)


@jit_force_inline
def set_coefficient_prior(spec: PosteriorSpec, state: ChainState, slot: int, sign: float) -> None:
    """Set the prior of the coefficient in `slot` to the slab component whose mean has the sign of `sign`."""
    slab = MAIN_SLAB if state.terms[slot, 1] == NO_GENE else PAIR_SLAB
    shift = SLAB_MEAN_SCALE * (math.exp(state.slab_parameters[slab, LOG_SHIFT]) - 1.0)
    state.prior_means[slot] = math.copysign(shift / math.sqrt(spec.null_information), sign)
    state.prior_precisions[slot] = spec.null_information * math.exp(
        -state.slab_parameters[slab, LOG_VARIANCE]
    )
