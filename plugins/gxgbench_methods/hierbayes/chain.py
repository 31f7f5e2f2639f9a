"""One Markov chain. A sweep consists of births and deaths, slab moves, a sign move and gene swaps.

Each `_propose_*` function writes its proposal to `candidate`, and returns whether the proposal is valid.
All of these proposals are symmetric.
"""

import math

import numpy as np
from numpy.random import Generator

from gxgbench_methods.hierbayes.birth_death import draw_random_index, run_birth_death_steps
from gxgbench_methods.hierbayes.marginal_likelihood import estimate_noise_variance, fit_model, write_term
from gxgbench_methods.hierbayes.posterior_samples import DRAW_INDEX, FIRST_GENE, MODE, SD, SECOND_GENE
from gxgbench_methods.hierbayes.prior import (
    compute_log_model_prior,
    compute_log_slab_prior,
    set_coefficient_prior,
)
from gxgbench_methods.hierbayes.state import (
    LOG_MARGINAL_LIKELIHOOD,
    LOG_SHIFT,
    LOG_VARIANCE,
    MAIN_COUNT,
    NO_GENE,
    PAIR_SLAB,
    PENALIZED_DEVIANCE,
    SLOT_COUNT,
    ChainState,
    PosteriorSpec,
    ProposalTables,
    contains_term,
    copy_state,
    update_counts,
)
from gxgbench_methods.utils.jit import jit_kernel, jit_without_refcounts

# After the births and deaths, moves MAIN_SLAB and PAIR_SLAB update those slabs. The other moves follow.
_SIGN_MOVE = PAIR_SLAB + 1
_FIRST_SWAP_MOVE = _SIGN_MOVE + 1

_GLOBAL_SWAP_PROBABILITY = 0.5  # The probability that a swap applies to all terms instead of one.

# The widths of the uniform random-walk proposals for a slab that has no terms.
_LOG_VARIANCE_STEP_WIDTH = 6.0
_LOG_SHIFT_STEP_WIDTH = 2.0


@jit_without_refcounts
def _swap_gene(gene: int, gene_a: int, gene_b: int) -> int:
    """Map `gene` by the transposition of `gene_a` and `gene_b`."""
    if gene == gene_a:
        return gene_b
    return gene_a if gene == gene_b else gene


@jit_without_refcounts
def _propose_swap(
    spec: PosteriorSpec, proposals: ProposalTables, state: ChainState, candidate: ChainState, rng: Generator
) -> bool:
    """Exchange a gene of `state` with one of its neighbors in `proposals`, in one term or in all terms."""
    fixed_count = spec.fixed_count
    slot_count = state.counts[SLOT_COUNT]
    neighbors = proposals.neighbor_indices
    if slot_count == fixed_count:
        return False
    selected_slot = fixed_count + draw_random_index(rng, slot_count - fixed_count)
    is_main = state.terms[selected_slot, 1] == NO_GENE
    old_gene = state.terms[selected_slot, 0 if is_main else draw_random_index(rng, 2)]
    neighbor_index = draw_random_index(rng, neighbors.shape[1])
    new_gene = neighbors[old_gene, neighbor_index]
    is_reversible = False
    for index in range(neighbors.shape[1]):
        is_reversible |= neighbors[new_gene, index] == old_gene
    correlation = proposals.neighbor_correlations[old_gene, neighbor_index]
    if not is_reversible or rng.random() >= correlation**2:
        return False

    is_global = rng.random() < _GLOBAL_SWAP_PROBABILITY
    start_slot = fixed_count if is_global else selected_slot
    stop_slot = slot_count if is_global else selected_slot + 1
    copy_state(state, candidate, fixed_count)
    for slot in range(start_slot, stop_slot):
        first_gene, second_gene = state.terms[slot, 0], state.terms[slot, 1]
        # If exactly one factor is replaced by a negatively correlated gene, the effect changes its sign.
        if correlation < 0 and (first_gene in (old_gene, new_gene)) != (second_gene in (old_gene, new_gene)):
            candidate.prior_means[slot] = -state.prior_means[slot]
            candidate.beta[slot] = -state.beta[slot]
        first_gene = _swap_gene(first_gene, old_gene, new_gene)
        second_gene = _swap_gene(second_gene, old_gene, new_gene)
        if second_gene != NO_GENE and second_gene < first_gene:
            first_gene, second_gene = second_gene, first_gene
        if not is_global and contains_term(state, fixed_count, first_gene, second_gene):
            return False
        if not write_term(spec, candidate, slot, first_gene, second_gene):
            return False
    update_counts(candidate, fixed_count)
    return True


@jit_without_refcounts
def _propose_slab(
    spec: PosteriorSpec, state: ChainState, candidate: ChainState, rng: Generator, slab: int
) -> bool:
    """Take a random-walk step in the parameters of `slab`, which is `MAIN_SLAB` or `PAIR_SLAB`."""
    copy_state(state, candidate, spec.fixed_count)
    main_count = state.counts[MAIN_COUNT]
    pair_count = state.counts[SLOT_COUNT] - spec.fixed_count - main_count
    step_scale = 1.0 / math.sqrt(1.0 + (pair_count if slab == PAIR_SLAB else main_count))
    parameters = candidate.slab_parameters
    parameters[slab, LOG_VARIANCE] += _LOG_VARIANCE_STEP_WIDTH * step_scale * (rng.random() - 0.5)
    parameters[slab, LOG_SHIFT] += _LOG_SHIFT_STEP_WIDTH * step_scale * (rng.random() - 0.5)
    for slot in range(spec.fixed_count, state.counts[SLOT_COUNT]):
        set_coefficient_prior(spec, candidate, slot, state.prior_means[slot])
    return compute_log_slab_prior(parameters, spec.max_log_variance) > -math.inf


@jit_without_refcounts
def _propose_sign(spec: PosteriorSpec, state: ChainState, candidate: ChainState, rng: Generator) -> bool:
    """Assign a random term of `state` to the slab component with the opposite mean."""
    term_count = state.counts[SLOT_COUNT] - spec.fixed_count
    if term_count == 0:
        return False
    copy_state(state, candidate, spec.fixed_count)
    candidate.prior_means[spec.fixed_count + draw_random_index(rng, term_count)] *= -1.0
    return True


@jit_without_refcounts
def _compute_log_posterior(spec: PosteriorSpec, state: ChainState) -> float:
    """Compute the unnormalized log posterior of `state`. Each term's sign has the prior probability 1/2."""
    term_count = state.counts[SLOT_COUNT] - spec.fixed_count
    log_effect_prior = (
        compute_log_slab_prior(state.slab_parameters, spec.max_log_variance) - math.log(2.0) * term_count
    )
    log_model_prior = compute_log_model_prior(spec.log_prior_table, state.counts)
    return state.statistics[LOG_MARGINAL_LIKELIHOOD] + log_model_prior + log_effect_prior


@jit_kernel
def _run_sweep(
    spec: PosteriorSpec,
    proposals: ProposalTables,
    state: ChainState,
    candidate: ChainState,
    rng: Generator,
    birth_death_count: int,
    swap_count: int,
) -> int:
    """Advance `state` by one sweep, and return the number of refits."""
    refit_count = run_birth_death_steps(spec, proposals, state, candidate, rng, birth_death_count)
    for move in range(_FIRST_SWAP_MOVE + swap_count):
        if move < _SIGN_MOVE:
            is_valid = _propose_slab(spec, state, candidate, rng, move)
        elif move == _SIGN_MOVE:
            is_valid = _propose_sign(spec, state, candidate, rng)
        else:
            is_valid = _propose_swap(spec, proposals, state, candidate, rng)
        if is_valid:
            fit_model(spec, candidate)
            refit_count += 1
            log_uniform = math.log(rng.random())
            if log_uniform < _compute_log_posterior(spec, candidate) - _compute_log_posterior(spec, state):
                copy_state(candidate, state, spec.fixed_count)
    return refit_count


@jit_kernel
def run_chain(
    spec: PosteriorSpec,
    proposals: ProposalTables,
    state: ChainState,
    candidate: ChainState,
    rng: Generator,
    birth_death_count: int,
    swap_count: int,
    sweeps_per_draw: int,
    draw_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Advance `state` and record `draw_count` draws. Return the fields of a `ChainTrace`.

    Each sweep proposes `birth_death_count` births or deaths and `swap_count` swaps. `candidate` is
    overwritten.
    """
    max_record_count = draw_count * len(state.beta)
    indices = np.empty((max_record_count, SECOND_GENE + 1), np.int64)
    effects = np.empty((max_record_count, SD + 1))
    log_posteriors = np.empty(draw_count)
    record_count = 0
    refit_count = 0
    fit_model(spec, state)
    for draw_index in range(draw_count):
        for _ in range(sweeps_per_draw):
            refit_count += _run_sweep(spec, proposals, state, candidate, rng, birth_death_count, swap_count)
        log_posteriors[draw_index] = _compute_log_posterior(spec, state)
        noise_variance = estimate_noise_variance(spec, state.statistics[PENALIZED_DEVIANCE])
        for slot in range(state.counts[SLOT_COUNT]):
            indices[record_count, DRAW_INDEX] = draw_index
            indices[record_count, FIRST_GENE] = state.terms[slot, 0]
            indices[record_count, SECOND_GENE] = state.terms[slot, 1]
            effects[record_count, MODE] = state.beta[slot]
            effects[record_count, SD] = math.sqrt(noise_variance * abs(state.covariance[slot, slot]))
            record_count += 1
    return indices[:record_count], effects[:record_count], log_posteriors, refit_count
