"""The HierBayes estimator, which derives terms, effects and predictions from the posterior."""

import warnings
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import BundledMethod, Columns, FamilyChoice, Problem
from gxgbench_methods.base.parameters import (
    NonNegativeInt,
    OpenUnitInterval,
    PositiveFloat,
    PositiveInt,
    RandomSeed,
    generate_constructor,
)
from gxgbench_methods.base.path_estimator import MIN_PATH_TERMS
from gxgbench_methods.hierbayes.posterior import sample_posterior
from gxgbench_methods.hierbayes.posterior_samples import select_by_fdr
from gxgbench_methods.hierbayes.prior import build_log_prior_table
from gxgbench_methods.solvers.likelihoods import Ties, apply_inverse_link, count_effective_samples

_MAX_TERMS_LIMIT = 2000

# By default, `max_terms` is proportional to the effective sample size, within these bounds.
_SAMPLES_PER_TERM = 2
_MIN_DEFAULT_TERMS = 2
_MAX_DEFAULT_TERMS = 200

# The thresholds of the convergence warnings. If one of four chains always contains a term that the others
# never contain, the standard error is 0.25.
_MAX_STANDARD_ERROR = 0.15
_MAX_MODEL_SIZE_FRACTION = 0.9

_PREDICTION_BLOCK_SIZE = 512  # The number of samples, and of terms, that are evaluated at a time.


@generate_constructor
class HierBayes(BundledMethod):
    """This project's own method, not from the literature: spike-and-slab with a learned hierarchy.

    It samples models of main effects and pairs by MCMC, selects terms at a posterior false discovery rate,
    and predicts by Bayesian model averaging.

    Parameters
    ----------
    family : {"auto", "gaussian", "binomial", "poisson", "cox"}, default="auto"
        The outcome family. "auto" infers it from `y`.
    covariates : sequence of int or str, optional
        The columns that are in every model and in no term.
    ties : {"breslow", "efron"}, default="breslow"
        The approximation for tied event times in the Cox family.
    fdr : float, default=0.1
        The posterior false discovery rate, applied separately to main effects and to pairs.
    level : float, default=0.95
        The probability of the credible intervals.
    chains : int, default=4
        The number of Markov chains, at least 2.
    effort : float, default=1.0
        A factor on the length of the chains.
    max_terms : int, optional
        The maximum model size, up to 2,000. The default is half the effective sample size, up to 200.
    screened_out : int, default=0
        The number of genes that a screen on the same samples removed. The prior counts them as inactive.
    random_state : int or None, default=0
        The seed of the sampler.

    Attributes
    ----------
    importances_ : dict of term to float
        The posterior inclusion probability of each sampled term.
    ranking_ : list of term
        The sampled terms by inclusion probability, then other terms by their correlation with the residual.
    selected_ : list of term
        The terms that are selected at the rate `fdr`.
    effects_ : dict of term to float
        The posterior mean effect of each selected term on the data's scale, given its inclusion.
    intervals_ : dict of term to tuple of float
        The equal-tailed credible intervals of the selected and the highest-ranked terms, given inclusion.
    converged_ : bool
        False if the chains disagree or the model size approaches `max_terms`. `fit` then also issues a
        `ConvergenceWarning`.
    details_ : dict
        The diagnostics of the sampler.
    """

    _learns_linear_main_effects = True

    family: FamilyChoice = "auto"
    covariates: Columns = None
    ties: Ties = "breslow"
    fdr: OpenUnitInterval = 0.1
    level: OpenUnitInterval = 0.95
    chains: Annotated[int, Field(ge=2)] = 4
    effort: PositiveFloat = 1.0
    max_terms: Annotated[PositiveInt, Field(le=_MAX_TERMS_LIMIT)] | None = None
    screened_out: NonNegativeInt = 0
    random_state: RandomSeed = 0

    def terms(self) -> pd.DataFrame:
        """Return the ranked terms by name, with their credible intervals.

        Returns
        -------
        pandas.DataFrame
            The columns `term`, `rank`, `selected`, `score` (the inclusion probability) and `effect`, and the
            bounds `low` and `high` of the effect.
        """
        table = super().terms()
        table[["low", "high"]] = np.reshape(
            [self.intervals_.get(term, (np.nan, np.nan)) for term in self.ranking_], (-1, 2)
        )
        return table

    def _fit_problem(self, problem: Problem) -> None:
        rng = np.random.default_rng(self.random_state)
        self.design_ = Design(problem, self.ties)
        max_terms = self.max_terms or _compute_default_max_terms(self.design_)
        log_prior_table = build_log_prior_table(self.design_.p + self.screened_out, max_terms)
        self.posterior_ = sample_posterior(self.design_, log_prior_table, self.chains, self.effort, rng)
        self._summarize_posterior(rng)
        self._record_diagnostics(max_terms)
        self.tuning_ = f"posterior FDR {self.fdr:g}"

    def _summarize_posterior(self, rng: np.random.Generator) -> None:
        """Set the ranking, the selection, the effects and the intervals, which are simulated with `rng`."""
        design = self.design_
        posterior = self.posterior_
        probabilities = posterior.samples.inclusion_probabilities
        terms = [design.convert_to_input_term(term) for term in posterior.samples.terms]
        order = np.lexsort((-np.abs(posterior.term_modes.mean(axis=0)), -probabilities))
        self.importances_ = {terms[index]: float(probabilities[index]) for index in order}
        residual_ranking = map(design.convert_to_input_term, posterior.residual_ranking)
        self.ranking_ = list(dict.fromkeys([*self.importances_, *residual_ranking]))

        # With one rate for all terms, main effects of probability 1 would admit improbable pairs.
        is_selected = np.zeros(len(terms), dtype=bool)
        is_main = np.array([len(term) == 1 for term in terms], dtype=bool)
        for indices in (np.flatnonzero(is_main), np.flatnonzero(~is_main)):
            is_selected[indices[select_by_fdr(probabilities[indices], self.fdr)]] = True
        self.selected_ = [terms[index] for index in order[is_selected[order]]]

        self.effects_: dict[Term, float] = {}
        self.intervals_: dict[Term, tuple[float, float]] = {}
        for index in order[is_selected[order] | (np.arange(len(order)) < MIN_PATH_TERMS)]:
            column_scale = design.compute_effect_scales([posterior.samples.terms[index]])[0]
            mean, low, high = (posterior.summarize_effect(index, self.level, rng) / column_scale).tolist()
            self.intervals_[terms[index]] = (low, high)
            if is_selected[index]:
                self.effects_[terms[index]] = mean

    def _record_diagnostics(self, max_terms: int) -> None:
        """Set `converged_` and `details_`, and warn if the chains disagree or the size nears `max_terms`."""
        samples = self.posterior_.samples
        messages = []
        if samples.max_standard_error > _MAX_STANDARD_ERROR:
            messages.append(
                "The chains disagree: the Monte Carlo standard error of an inclusion probability is"
                f" {samples.max_standard_error:.2f} at effort={self.effort:g}. Increase effort."
            )
        if samples.median_model_size >= _MAX_MODEL_SIZE_FRACTION * max_terms:
            messages.append(
                f"The model size reached {_MAX_MODEL_SIZE_FRACTION:.0%} of max_terms={max_terms}."
                " Increase max_terms."
            )
        self.converged_ = not messages
        self.details_ = {
            "disagreement": samples.max_standard_error,
            "diffuse": samples.is_diffuse,
            "draws": samples.draw_count,
            "restarts": self.posterior_.restart_count,
            "pairs_by_parents": samples.pair_counts_by_parents,
            "intervals": [[*term, *self.intervals_[term]] for term in self.selected_],
        }
        for message in messages:
            warnings.warn(f"HierBayes: {message}", ConvergenceWarning, stacklevel=4)

    def _predict_samples(self, X: np.ndarray) -> np.ndarray:
        terms = self.posterior_.samples.terms
        fixed_modes = self.posterior_.fixed_modes
        term_modes = self.posterior_.term_modes
        if self.family_ in ("gaussian", "cox"):
            # The prediction is linear in the coefficients, so their mean can replace the draws.
            fixed_modes = fixed_modes.mean(axis=0)[None]
            term_modes = term_modes.mean(axis=0)[None]
        prediction_blocks = []
        for row_start in range(0, len(X), _PREDICTION_BLOCK_SIZE):
            rows = X[row_start : row_start + _PREDICTION_BLOCK_SIZE]
            eta = fixed_modes @ self.design_.build_base_columns(rows)
            for term_start in range(0, len(terms), _PREDICTION_BLOCK_SIZE):
                term_block = slice(term_start, term_start + _PREDICTION_BLOCK_SIZE)
                eta += term_modes[:, term_block] @ self.design_.build_columns(terms[term_block], rows)
            prediction_blocks.append(apply_inverse_link(self.family_, eta).mean(axis=0))
        return np.concatenate(prediction_blocks)


def _compute_default_max_terms(design: Design) -> int:
    """Compute the default of `max_terms` from the effective sample size of `design`."""
    term_count = count_effective_samples(design.outcome) // _SAMPLES_PER_TERM
    return min(max(term_count, _MIN_DEFAULT_TERMS), _MAX_DEFAULT_TERMS)
