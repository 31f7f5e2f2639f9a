"""The Metropolis-Hastings moves that add a term to the model (a birth) or remove one (a death).

Most proposals have a negligible acceptance probability, so the moves use delayed acceptance: a first stage
rejects on a cheap approximation of the acceptance ratio, before any fit. Let R be the exact ratio of a birth,
B its first-stage probability, and D the first-stage probability of the reverse death. The birth is accepted
with probability min(B, R D) and the death with probability min(D, B / R), which satisfies detailed balance.

Throughout, `log_odds` is the result of `_compute_log_birth_odds`, and `log_uniform` is the log of the uniform
random number with which both stages are compared.
"""

import math

from numpy.random import Generator

from gxgbench_methods.hierbayes.marginal_likelihood import (
    compute_gradient,
    compute_schur_complement,
    estimate_noise_variance,
    extend_covariance,
    fit_model,
    remove_term,
    update_gaussian_residual,
    write_term,
)
from gxgbench_methods.hierbayes.prior import compute_log_prior_odds, set_coefficient_prior
from gxgbench_methods.hierbayes.state import (
    COLUMN_INFORMATION,
    LOG_MARGINAL_LIKELIHOOD,
    MAIN_COUNT,
    NO_GENE,
    PENALIZED_DEVIANCE,
    SLOT_COUNT,
    SOLUTION,
    ChainState,
    PosteriorSpec,
    ProposalTables,
    contains_term,
    copy_slot,
    copy_state,
    update_counts,
)
from gxgbench_methods.solvers.likelihoods import GAUSSIAN
from gxgbench_methods.utils.jit import jit_force_inline, jit_kernel, jit_without_refcounts

# The probabilities of the four types of proposal, which sum to 1.
_DEATH_PROBABILITY = 0.15
_MAIN_BIRTH_PROBABILITY = 0.4
_PAIR_BIRTH_PROBABILITY = 0.4
_CANDIDATE_BIRTH_PROBABILITY = 0.05  # The birth of a pair from `candidate_pair_keys`.

# The probability that a gene of a proposed pair is drawn from the model's main effects.
_PARENT_GENE_PROBABILITY = 0.8
# The first stage assumes that this fraction of a new column's information is orthogonal to the model.
_ORTHOGONAL_FRACTION = 0.8
# This lower bound lets a column that is nearly collinear with the model pass the first stage.
_MIN_LOG_FIRST_STAGE = math.log(0.005)
_NO_REFIT = -1


@jit_force_inline
def draw_random_index(rng: Generator, count: int) -> int:
    """Draw an integer uniformly from `range(count)`."""
    return int(rng.random() * count)


@jit_force_inline
def _draw_gene(proposals: ProposalTables, rng: Generator) -> int:
    """Draw a gene with the probabilities `proposals.gene_probabilities`."""
    return proposals.gene_lookup_table[draw_random_index(rng, len(proposals.gene_lookup_table))]


@jit_force_inline
def _draw_pair_gene(proposals: ProposalTables, state: ChainState, rng: Generator) -> int:
    """Draw one gene of a proposed pair, from the main effects of `state` or from `proposals`."""
    if state.counts[MAIN_COUNT] > 0 and rng.random() < _PARENT_GENE_PROBABILITY:
        return state.main_genes[draw_random_index(rng, state.counts[MAIN_COUNT])]
    return _draw_gene(proposals, rng)


@jit_force_inline
def _compute_birth_probability(
    proposals: ProposalTables, state: ChainState, first_gene: int, second_gene: int
) -> float:
    """Compute the probability that a step proposes the birth of the term (`first_gene`, `second_gene`)."""
    if second_gene == NO_GENE:
        return _MAIN_BIRTH_PROBABILITY * proposals.gene_probabilities[first_gene]
    first_probability = proposals.gene_probabilities[first_gene]
    second_probability = proposals.gene_probabilities[second_gene]
    main_count = state.counts[MAIN_COUNT]
    if main_count > 0:
        first_probability += _PARENT_GENE_PROBABILITY * (
            state.has_main[first_gene] / main_count - first_probability
        )
        second_probability += _PARENT_GENE_PROBABILITY * (
            state.has_main[second_gene] / main_count - second_probability
        )

    # A branchless binary search for the pair's key.
    keys = proposals.candidate_pair_keys
    key = first_gene * len(state.has_main) + second_gene
    index = 0
    length = len(keys)
    while length > 1:
        half_length = length >> 1
        index += half_length * (keys[index + half_length] <= key)
        length -= half_length
    return 2.0 * _PAIR_BIRTH_PROBABILITY * first_probability * second_probability + (
        _CANDIDATE_BIRTH_PROBABILITY * (keys[index] == key) / len(keys)
    )


@jit_force_inline
def _compute_log_birth_odds(
    spec: PosteriorSpec,
    proposals: ProposalTables,
    state: ChainState,
    first_gene: int,
    second_gene: int,
    is_included: bool,
) -> float:
    """Compute the log of the prior ratio times the proposal ratio for the birth of a term.

    `is_included` says whether `state` already contains the term. The result is the same in both cases.
    """
    term_count = state.counts[SLOT_COUNT] - spec.fixed_count + 1 - is_included
    birth_probability = _compute_birth_probability(proposals, state, first_gene, second_gene)
    proposal_ratio = _DEATH_PROBABILITY / (term_count * birth_probability)
    log_prior_odds = compute_log_prior_odds(spec, state, first_gene, second_gene, is_included)
    return log_prior_odds + math.log(proposal_ratio)


@jit_force_inline
def _compute_penalty_at_zero(state: ChainState, slot: int) -> float:
    """Compute what the prior of `slot` adds to the penalized deviance when its coefficient is 0."""
    return state.prior_precisions[slot] * state.prior_means[slot] ** 2


@jit_force_inline
def _compute_birth_first_stage(
    spec: PosteriorSpec,
    state: ChainState,
    slot: int,
    log_odds: float,
    gradient: float,
    penalized_deviance: float,
    column_information: float,
) -> float:
    """Compute the log first-stage acceptance probability of the birth of the term in `slot`.

    `gradient`, `penalized_deviance` and `column_information` belong to the model without that term.
    """
    precision = state.prior_precisions[slot] + _ORTHOGONAL_FRACTION * column_information
    noise_variance = estimate_noise_variance(spec, penalized_deviance)
    reduction = (gradient * gradient / precision - _compute_penalty_at_zero(state, slot)) / noise_variance
    log_ratio = log_odds + 0.5 * (math.log(state.prior_precisions[slot] / precision) + reduction)
    if log_ratio > 0:
        return 0.0
    return _MIN_LOG_FIRST_STAGE if log_ratio < _MIN_LOG_FIRST_STAGE else log_ratio


@jit_force_inline
def _estimate_log_bayes_factor(spec: PosteriorSpec, state: ChainState, slot: int) -> float:
    """Estimate the log Bayes factor for the term in `slot` from its Wald statistic.

    The result is exact for a Gaussian outcome.
    """
    variance = state.covariance[slot, slot]
    reduction = state.beta[slot] ** 2 / variance - _compute_penalty_at_zero(state, slot)
    if spec.outcome.family == GAUSSIAN:
        reduction = spec.residual_df * math.log(1.0 + reduction / state.statistics[PENALIZED_DEVIANCE])
    return 0.5 * (reduction + math.log(state.prior_precisions[slot] * variance))


@jit_force_inline
def _compute_death_first_stage(spec: PosteriorSpec, state: ChainState, slot: int, log_odds: float) -> float:
    """Compute the log first-stage acceptance probability of the death of the term in `slot`."""
    log_ratio = -log_odds - _estimate_log_bayes_factor(spec, state, slot)
    return 0.0 if log_ratio > 0 else log_ratio


@jit_without_refcounts
def _try_gaussian_birth(
    spec: PosteriorSpec, state: ChainState, gradient: float, min_log_bayes_factor: float
) -> None:
    """Add the term in the first unused slot if its log Bayes factor exceeds `min_log_bayes_factor`."""
    slot = state.counts[SLOT_COUNT]
    precision = compute_schur_complement(state, state.columns, slot)
    reduction = gradient * gradient / precision - _compute_penalty_at_zero(state, slot)
    deviance_ratio = 1.0 - reduction / state.statistics[PENALIZED_DEVIANCE]
    log_bayes_factor = 0.5 * (
        math.log(state.prior_precisions[slot] / precision) - spec.residual_df * math.log(deviance_ratio)
    )
    if deviance_ratio > 0 and log_bayes_factor > min_log_bayes_factor:
        state.beta[slot] = gradient / precision
        for j in range(slot):
            state.beta[j] -= state.workspace[SOLUTION, j] * gradient / precision
        extend_covariance(state, slot, precision)
        state.statistics[PENALIZED_DEVIANCE] *= deviance_ratio
        state.statistics[LOG_MARGINAL_LIKELIHOOD] += log_bayes_factor
        state.counts[SLOT_COUNT] += 1
        update_counts(state, spec.fixed_count)
        update_gaussian_residual(state, spec.outcome.y)


@jit_without_refcounts
def _try_gaussian_death(
    spec: PosteriorSpec, state: ChainState, slot: int, log_odds: float, log_uniform: float
) -> None:
    """Remove the term in `slot` if `log_uniform` passes the second stage."""
    gradient = state.beta[slot] / state.covariance[slot, slot]
    log_bayes_factor = _estimate_log_bayes_factor(spec, state, slot)
    deviance = (
        state.statistics[PENALIZED_DEVIANCE]
        + gradient * state.beta[slot]
        - _compute_penalty_at_zero(state, slot)
    )
    reverse_first_stage = _compute_birth_first_stage(
        spec, state, slot, log_odds, gradient, deviance, state.statistics[COLUMN_INFORMATION]
    )
    if log_uniform < reverse_first_stage - log_odds - log_bayes_factor:
        state.statistics[PENALIZED_DEVIANCE] = deviance
        state.statistics[LOG_MARGINAL_LIKELIHOOD] -= log_bayes_factor
        remove_term(state, slot, spec.fixed_count)
        update_gaussian_residual(state, spec.outcome.y)


@jit_without_refcounts
def _run_steps_until_refit(
    spec: PosteriorSpec, proposals: ProposalTables, state: ChainState, rng: Generator, step_count: int
) -> tuple[int, int, float, float]:
    """Propose up to `step_count` births and deaths, and stop at the first one that needs a refit.

    Return the number of remaining steps (`_NO_REFIT` if no proposal needs a refit), and that proposal's
    `slot`, `log_odds` and `log_uniform`. A Gaussian model is updated in closed form and never needs a refit.
    """
    is_gaussian = spec.outcome.family == GAUSSIAN
    fixed_count = spec.fixed_count
    for remaining_steps in range(step_count - 1, -1, -1):
        slot_count = state.counts[SLOT_COUNT]
        move_uniform = rng.random()
        if move_uniform < _DEATH_PROBABILITY:
            if slot_count == fixed_count:
                continue
            slot = fixed_count + draw_random_index(rng, slot_count - fixed_count)
            first_gene, second_gene = state.terms[slot, 0], state.terms[slot, 1]
            log_odds = _compute_log_birth_odds(spec, proposals, state, first_gene, second_gene, True)
            log_uniform = math.log(rng.random())
            if log_uniform < _compute_death_first_stage(spec, state, slot, log_odds):
                if not is_gaussian:
                    return remaining_steps, slot, log_odds, log_uniform
                _try_gaussian_death(spec, state, slot, log_odds, log_uniform)
            continue

        if move_uniform < _DEATH_PROBABILITY + _MAIN_BIRTH_PROBABILITY:
            first_gene, second_gene = _draw_gene(proposals, rng), NO_GENE
        elif move_uniform < _DEATH_PROBABILITY + _MAIN_BIRTH_PROBABILITY + _PAIR_BIRTH_PROBABILITY:
            first_gene = _draw_pair_gene(proposals, state, rng)
            second_gene = _draw_pair_gene(proposals, state, rng)
            if second_gene < first_gene:
                first_gene, second_gene = second_gene, first_gene
        else:
            key = proposals.candidate_pair_keys[draw_random_index(rng, len(proposals.candidate_pair_keys))]
            first_gene, second_gene = key // len(state.has_main), key % len(state.has_main)
        has_max_terms = slot_count + 1 == len(state.beta)
        if (
            first_gene == second_gene
            or has_max_terms
            or contains_term(state, fixed_count, first_gene, second_gene)
        ):
            continue
        slot = slot_count
        if not write_term(spec, state, slot, first_gene, second_gene):
            continue
        log_odds = _compute_log_birth_odds(spec, proposals, state, first_gene, second_gene, False)
        log_uniform = math.log(rng.random())
        set_coefficient_prior(spec, state, slot, rng.random() - 0.5)
        gradient = compute_gradient(state, slot, state.residual)
        deviance = state.statistics[PENALIZED_DEVIANCE]
        information = state.statistics[COLUMN_INFORMATION]
        first_stage = _compute_birth_first_stage(spec, state, slot, log_odds, gradient, deviance, information)
        if log_uniform < first_stage:
            if not is_gaussian:
                return remaining_steps, slot, log_odds, log_uniform
            _try_gaussian_birth(spec, state, gradient, log_uniform - log_odds)
    return _NO_REFIT, 0, 0.0, 0.0


@jit_kernel
def _try_move_by_refit(
    spec: PosteriorSpec,
    state: ChainState,
    candidate: ChainState,
    slot: int,
    log_odds: float,
    log_uniform: float,
) -> None:
    """Fit the proposed model in `candidate`, and copy it to `state` if `log_uniform` passes the second stage.

    The move is a birth if `slot` is the first unused slot, and otherwise a death.
    """
    copy_state(state, candidate, spec.fixed_count)
    if slot == state.counts[SLOT_COUNT]:
        copy_slot(state, slot, candidate, slot)
        candidate.beta[slot] = 0.0
        for j in range(slot):
            candidate.covariance[slot, j] = candidate.covariance[j, slot] = 0.0
        precision = state.prior_precisions[slot] + state.statistics[COLUMN_INFORMATION]
        candidate.covariance[slot, slot] = 1.0 / precision
        candidate.counts[SLOT_COUNT] += 1
        fit_model(spec, candidate)
        log_ratio = log_odds + _compute_death_first_stage(spec, candidate, slot, log_odds)
    else:
        remove_term(candidate, slot, spec.fixed_count)
        fit_model(spec, candidate)
        gradient = compute_gradient(state, slot, candidate.residual)
        deviance = candidate.statistics[PENALIZED_DEVIANCE]
        information = candidate.statistics[COLUMN_INFORMATION]
        log_ratio = (
            _compute_birth_first_stage(spec, state, slot, log_odds, gradient, deviance, information)
            - log_odds
        )
    if log_uniform < (
        log_ratio + candidate.statistics[LOG_MARGINAL_LIKELIHOOD] - state.statistics[LOG_MARGINAL_LIKELIHOOD]
    ):
        copy_state(candidate, state, spec.fixed_count)


@jit_kernel
def run_birth_death_steps(
    spec: PosteriorSpec,
    proposals: ProposalTables,
    state: ChainState,
    candidate: ChainState,
    rng: Generator,
    step_count: int,
) -> int:
    """Advance `state` by `step_count` proposals, overwriting `candidate`. Return the number of refits."""
    refit_count = 0
    while step_count > 0:
        step_count, slot, log_odds, log_uniform = _run_steps_until_refit(
            spec, proposals, state, rng, step_count
        )
        if step_count != _NO_REFIT:
            _try_move_by_refit(spec, state, candidate, slot, log_odds, log_uniform)
            refit_count += 1
    return refit_count
