"""The posterior of a design, on the scale of the linear predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_estimator import MIN_PATH_TERMS
from gxgbench_methods.hierbayes.posterior_samples import PosteriorSamples
from gxgbench_methods.hierbayes.sampler import Sampler
from gxgbench_methods.solvers.likelihoods import GAUSSIAN, encode_outcome

_MIN_QUANTILE_COUNT = 2000
_MIN_RELATIVE_RESIDUAL_SD = 1e-7  # At or below this, the null model fits the outcome exactly.


@dataclass(frozen=True)
class Posterior:
    """Posterior samples, and the transformation from the sampler's scale to that of the linear predictor."""

    samples: PosteriorSamples
    fixed_offset: np.ndarray
    """The samples describe `(eta - fixed_offset @ design.base_columns) / scale`."""
    scale: float = 1.0
    residual_df: float = np.inf
    """The degrees of freedom of the t distribution that an effect follows, given the model."""
    restart_count: int = 0
    residual_ranking: Sequence[Term] = ()
    """The terms most correlated with the final residual. They follow the sampled terms in the ranking."""

    @property
    def fixed_modes(self) -> np.ndarray:
        """`samples.fixed_modes` on the scale of the linear predictor."""
        return self.fixed_offset + self.scale * self.samples.fixed_modes

    @property
    def term_modes(self) -> sparse.csc_array:
        """`samples.term_modes` on the scale of the linear predictor."""
        return self.scale * self.samples.term_modes

    def summarize_effect(self, term_index: int, level: float, rng: np.random.Generator) -> np.ndarray:
        """Return the mean and the `level` credible interval of the standardized effect of `term_index`.

        The three values (mean, lower bound, upper bound) are conditional on the inclusion of the term.
        """
        modes, sds = self.samples.get_modes_and_sds(term_index)
        count = len(self._t_quantiles)
        effects = np.resize(modes, count) + np.resize(sds, count) * rng.permutation(self._t_quantiles)
        bounds = np.quantile(effects, [(1 - level) / 2, (1 + level) / 2])
        return self.scale * np.array([modes.mean(), *bounds])

    @cached_property
    def _t_quantiles(self) -> np.ndarray:
        count = max(self.samples.draw_count, _MIN_QUANTILE_COUNT)
        return special.stdtrit(self.residual_df, (np.arange(count) + 0.5) / count)


def sample_posterior(
    design: Design, log_prior_table: np.ndarray, chain_count: int, effort: float, rng: np.random.Generator
) -> Posterior:
    """Sample the posterior of `design` with `chain_count` chains, whose lengths scale with `effort`."""
    outcome = design.outcome
    null_fit = design.null_fit
    residual_sd = float(null_fit.residual.std())
    if not design.p or residual_sd <= _MIN_RELATIVE_RESIDUAL_SD * outcome.residual_scale:
        return Posterior(
            PosteriorSamples.create_empty(chain_count, len(design.base_columns)), null_fit.coefficients
        )

    is_gaussian = outcome.family == GAUSSIAN
    if is_gaussian:
        scale = residual_sd
        initial_coefficients = np.zeros(len(null_fit.coefficients))
        outcome = encode_outcome(null_fit.residual / scale, "gaussian")
    else:
        scale = 1.0
        initial_coefficients = null_fit.coefficients
    sampler = Sampler(
        design.genes, design.base_columns, outcome, initial_coefficients, log_prior_table, chain_count, rng
    )
    samples = sampler.draw_samples(effort)
    return Posterior(
        samples=samples,
        fixed_offset=null_fit.coefficients - initial_coefficients,
        scale=scale,
        residual_df=sampler.spec.residual_df if is_gaussian else np.inf,
        restart_count=sampler.restart_count,
        residual_ranking=sampler.proposal_builder.rank_terms(sampler.residual, MIN_PATH_TERMS),
    )
