"""The schedule of the chains: rounds of doubling length, until they converge or the budget is exhausted.

Short exploration rounds come first. They use a less sparse prior, to find modes whose terms are each
marginally weak. Proposals adapt and chains restart only between rounds, and only the draws of the last round
are returned.
"""

import math
from typing import NamedTuple

import numpy as np

from gxgbench_methods.hierbayes.chain import run_chain
from gxgbench_methods.hierbayes.cost_model import compute_budget, estimate_cost
from gxgbench_methods.hierbayes.posterior_samples import ChainTrace, PosteriorSamples
from gxgbench_methods.hierbayes.prior import MIN_LOG_VARIANCE
from gxgbench_methods.hierbayes.proposals import ProposalBuilder
from gxgbench_methods.hierbayes.state import NO_PARENT_PAIRS, PosteriorSpec, copy_state, create_null_state
from gxgbench_methods.solvers.likelihoods import GAUSSIAN, EncodedOutcome, compute_derivatives

# The prior. The two "Laplace" values apply to all families but the Gaussian.
_MAX_GAUSSIAN_SLAB_VARIANCE = 1e7  # In squared standard errors.
_MAX_LAPLACE_SLAB_SD = 2.5  # Under separation, the likelihood does not bound an effect.
_MIN_LOG_VARIANCE_RANGE = 1
_GAUSSIAN_FIXED_PRECISION = 1e-6
_LAPLACE_FIXED_PRECISION = 1e-2

# The number of proposals in one sweep is a base count plus one for every so many genes.
_BASE_BIRTH_DEATH_COUNT = 10
_GENES_PER_BIRTH_DEATH = 2
_BASE_SWAP_COUNT = 2
_GENES_PER_SWAP = 250

# The exploration rounds. Their number is proportional to p / n.
_EXPLORATION_SWEEPS = 64
_EXPLORATION_ROUNDS_PER_RATIO = 4
_MAX_EXPLORATION_ROUNDS = 32
_EXPLORATION_BUDGET_FRACTION = 0.5
_EXPLORATION_LOG_PRIOR_INCREMENT = 0.55  # It is added for each main effect.
_EXPLORATION_VARIANCE_FRACTION = 0.25  # Exploration can stop below this fraction of the null variance.

# The sampling rounds. All lengths are per chain.
_INITIAL_SWEEPS = 16
_MIN_FINAL_SWEEPS = 64  # The last round has at least this length, whatever the budget.
_MIN_CONVERGED_SWEEPS = 256  # At effort=1, a shorter round never counts as converged.
_MAX_DRAWS = 1024  # Longer rounds are thinned.
_STANDARD_ERROR_TOLERANCE = 0.04  # At effort=1, the Monte Carlo error at which sampling can stop.

# The restarts.
_RECENT_DRAW_COUNT = 8  # The number of final draws whose median is a chain's current log posterior.
_RESTART_LOG_POSTERIOR_MARGIN = 5
_MAX_EXTRA_ROUNDS = 2  # Rounds beyond the budget, as burn-in for chains that restarted at its end.


class _RoundResult(NamedTuple):
    samples: PosteriorSamples
    log_posteriors: np.ndarray
    """One row per chain and one column per draw."""
    cost: float
    """The result of `cost_model.estimate_cost`."""


class Sampler:
    """Runs `chain_count` chains on one `outcome`, whose SD must be near 1 if it is Gaussian.

    `genes` and `fixed_columns` have one column of the design in each row. `initial_coefficients` is the null
    fit on `fixed_columns`, and `log_prior_table` is the result of `prior.build_log_prior_table`.

    Attributes
    ----------
    residual : ndarray of shape (n,)
        The residual of the chain that had the highest log posterior in the latest round.
    restart_count : int
        The number of times that a chain was restarted from the state of another.
    """

    def __init__(
        self,
        genes: np.ndarray,
        fixed_columns: np.ndarray,
        outcome: EncodedOutcome,
        initial_coefficients: np.ndarray,
        log_prior_table: np.ndarray,
        chain_count: int,
        rng: np.random.Generator,
    ) -> None:
        p, n = genes.shape
        fixed_count = len(fixed_columns)
        _, self.residual, weights = compute_derivatives(outcome, initial_coefficients @ fixed_columns)
        null_information = max(float(weights.sum()), 1.0)
        if outcome.family == GAUSSIAN:
            max_variance = _MAX_GAUSSIAN_SLAB_VARIANCE
            fixed_precision = _GAUSSIAN_FIXED_PRECISION
        else:
            max_variance = _MAX_LAPLACE_SLAB_SD**2 * null_information
            fixed_precision = _LAPLACE_FIXED_PRECISION
        fixed_rank = np.linalg.matrix_rank(fixed_columns) if fixed_count else 0
        self.spec = PosteriorSpec(
            genes=genes,
            outcome=outcome,
            fixed_count=fixed_count,
            residual_df=float(max(n - fixed_rank, 1)),
            log_prior_table=log_prior_table,
            null_information=null_information,
            max_log_variance=max(math.log(max_variance), MIN_LOG_VARIANCE + _MIN_LOG_VARIANCE_RANGE),
        )
        self.proposal_builder = ProposalBuilder(genes)
        self.restart_count = 0
        self._rng = rng
        self._birth_death_count = _BASE_BIRTH_DEATH_COUNT + p // _GENES_PER_BIRTH_DEATH
        self._swap_count = _BASE_SWAP_COUNT + p // _GENES_PER_SWAP
        self._candidate = create_null_state(self.spec, fixed_columns, fixed_precision)
        self._states = [
            create_null_state(self.spec, fixed_columns, fixed_precision) for _ in range(chain_count)
        ]
        for state in self._states:
            state.beta[:fixed_count] = initial_coefficients

    def draw_samples(self, effort: float) -> PosteriorSamples:
        """Run the chains, with lengths and a budget in proportion to `effort`, and return the last round."""
        p, n = self.spec.genes.shape
        budget = compute_budget(n, p, effort)
        samples, exploration_cost = self._explore_modes(
            max_rounds=int(effort * min(_EXPLORATION_ROUNDS_PER_RATIO * p / n, _MAX_EXPLORATION_ROUNDS)),
            budget=_EXPLORATION_BUDGET_FRACTION * budget,
        )
        budget -= exploration_cost
        sweep_count = _INITIAL_SWEEPS
        extra_round_count = 0
        while True:
            samples, log_posteriors, cost = self._run_round(self.spec, samples, sweep_count)
            budget -= cost
            has_restarted = self._restart_low_posterior_chains(log_posteriors)
            is_precise = (
                sweep_count >= effort * _MIN_CONVERGED_SWEEPS
                and samples.max_standard_error <= _STANDARD_ERROR_TOLERANCE / math.sqrt(effort)
            )
            if is_precise and not has_restarted and not samples.is_diffuse:
                return samples
            if budget > cost or sweep_count < _MIN_FINAL_SWEEPS:
                sweep_count *= 2
            elif has_restarted and extra_round_count < _MAX_EXTRA_ROUNDS:
                sweep_count = max(sweep_count // 2, _MIN_FINAL_SWEEPS)
                extra_round_count += 1
            else:
                return samples

    def _explore_modes(self, max_rounds: int, budget: float) -> tuple[PosteriorSamples | None, float]:
        """Run exploration rounds until the median chain has a small residual variance and is not diffuse.

        Stop earlier after `max_rounds` rounds, or when `budget` is exhausted. Return the samples of the last
        round, or None if there was none, and the total cost.
        """
        table = self.spec.log_prior_table.copy()
        main_counts = np.arange(table.shape[1])[:, None]
        table[NO_PARENT_PAIRS] += _EXPLORATION_LOG_PRIOR_INCREMENT * main_counts
        exploration_spec = self.spec._replace(log_prior_table=table)
        variance_threshold = _EXPLORATION_VARIANCE_FRACTION * self.residual.var()
        samples = None
        total_cost = 0.0
        for _ in range(max_rounds):
            samples, log_posteriors, cost = self._run_round(exploration_spec, samples, _EXPLORATION_SWEEPS)
            total_cost += cost
            self.residual = self._states[log_posteriors[:, -1].argmax()].residual.copy()
            median_variance = np.median([state.residual.var() for state in self._states])
            if total_cost > budget or (median_variance < variance_threshold and not samples.is_diffuse):
                break
        return samples, total_cost

    def _run_round(
        self, spec: PosteriorSpec, previous_samples: PosteriorSamples | None, sweep_count: int
    ) -> _RoundResult:
        """Adapt the proposals to `previous_samples`, and advance each chain by `sweep_count` sweeps."""
        proposals = self.proposal_builder.build_tables(self.residual, previous_samples)
        draw_count = min(sweep_count, _MAX_DRAWS)
        traces = [
            ChainTrace._make(
                run_chain(
                    spec,
                    proposals,
                    state,
                    self._candidate,
                    self._rng,
                    birth_death_count=self._birth_death_count,
                    swap_count=self._swap_count,
                    sweeps_per_draw=sweep_count // draw_count,
                    draw_count=draw_count,
                )
            )
            for state in self._states
        ]
        p, n = spec.genes.shape
        samples = PosteriorSamples(traces, p, spec.fixed_count)
        cost = estimate_cost(
            n,
            model_size=float(samples.inclusion_probabilities.sum()) + spec.fixed_count,
            is_gaussian=spec.outcome.family == GAUSSIAN,
            proposal_count=sweep_count * self._birth_death_count,
            refit_count=float(np.mean([trace.refit_count for trace in traces])),
        )
        return _RoundResult(samples, np.array([trace.log_posteriors for trace in traces]), cost)

    def _restart_low_posterior_chains(self, log_posteriors: np.ndarray) -> bool:
        """Copy the state of the highest chain to each chain whose `log_posteriors` all lie far below it.

        Return whether any chain was restarted.
        """
        recent_medians = np.median(log_posteriors[:, -_RECENT_DRAW_COUNT:], axis=1)
        highest_state = self._states[recent_medians.argmax()]
        threshold = recent_medians.max() - _RESTART_LOG_POSTERIOR_MARGIN
        restart_indices = np.flatnonzero(log_posteriors.max(axis=1) < threshold)
        for chain_index in restart_indices:
            copy_state(highest_state, self._states[chain_index], self.spec.fixed_count)
        self.restart_count += len(restart_indices)
        self.residual = highest_state.residual.copy()
        return len(restart_indices) > 0
