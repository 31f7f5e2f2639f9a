"""Model selection for all path methods: BIC, EBIC or cross-validation. See docs/tuning.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gxgbench.base.terms import Term
from gxgbench.exceptions import InputError
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.path_step import PathStep, make_null_step
from gxgbench_methods.solvers.likelihoods import (
    BINOMIAL,
    COX,
    GAUSSIAN,
    EncodedOutcome,
    compute_loss,
    count_effective_samples,
)

Hierarchy = Literal["none", "weak", "strong"]

_MIN_EFFECTIVE_SAMPLES = 2  # Keeps the BIC penalty, the log of this count, positive.
_MIN_RELATIVE_LOSS = 1e-12  # A smaller Gaussian loss is rounding error, which must not rank exact fits.

# A model is not expected to be selected if its size exceeds `factor * size of the best model + margin`.
_SEARCH_SIZE_FACTOR = 3
_SEARCH_SIZE_MARGIN = 50


def _compute_log_binomial(candidate_count: int, selected_count: int) -> float:
    """Return log C(`candidate_count`, `selected_count`), held at its maximum so that it never decreases."""
    k = min(selected_count, candidate_count // 2)
    return math.lgamma(candidate_count + 1) - math.lgamma(k + 1) - math.lgamma(candidate_count - k + 1)


@dataclass(frozen=True)
class CandidateSet:
    """The interactions that a method can select, given its main effects."""

    hierarchy: Hierarchy = "none"
    squares: bool = False

    def compute_log_model_count(self, terms: Sequence[Term], p: int) -> float:
        """Return the log count of the models on `p` genes with as many terms of each kind as `terms`."""
        main_count = sum(len(term) == 1 for term in terms)
        parent_count = p if self.hierarchy == "none" else main_count
        product_count = math.comb(parent_count, 2)
        if self.squares:
            product_count += parent_count
        if self.hierarchy == "weak":
            product_count += main_count * (p - main_count)
        interaction_count = len(terms) - main_count
        return _compute_log_binomial(p, main_count) + _compute_log_binomial(product_count, interaction_count)


class InformationCriterion:
    """The running minimum of EBIC over the steps of a path on `design`. `gamma=0` gives BIC.

    With `refit`, each step is evaluated on its unpenalized refit. `screened_out` is the number of genes that
    a screen on the same outcome removed, which count as candidates.

    Attributes
    ----------
    best_step : PathStep
        The step with the lowest criterion so far, refitted if `refit` is set. It starts as the null model.
    best_value : float
        The criterion of that step.
    max_df : int
        The largest number of parameters that can be selected. Larger models are too close to saturation.
    """

    def __init__(
        self,
        design: Design,
        candidates: CandidateSet,
        gamma: float = 1.0,
        refit: bool = True,
        screened_out: int = 0,
    ) -> None:
        self._design = design
        self._candidates = candidates
        self._gamma = gamma
        self._refit = refit
        self._gene_count = design.p + screened_out
        self._sample_count = max(count_effective_samples(design.outcome), _MIN_EFFECTIVE_SAMPLES)
        self._residual_df = self._sample_count - len(design.problem.covariate_indices)
        self._min_loss = _MIN_RELATIVE_LOSS * design.n * design.outcome.residual_scale**2
        self._min_deviance = self._compute_deviance(design.saturated_loss)
        self._refitted_supports: set[frozenset[Term]] = set()
        self.max_df = self._residual_df // 2
        self.best_step = make_null_step(design)
        self.best_value = self._compute_deviance(design.null_fit.loss)

    def evaluate_step(self, step: PathStep) -> None:
        """Evaluate `step`, and store it if its criterion is the lowest so far."""
        penalty = self._compute_penalty(step)
        if not step.eligible or self._min_deviance + penalty >= self.best_value:
            return
        if self._refit:
            support = frozenset(step.terms)
            if support in self._refitted_supports:
                return
            self._refitted_supports.add(support)
            step, summed_loss = step.refit_unpenalized(self._design)
        else:
            summed_loss = step.compute_loss(self._design)
        value = self._compute_deviance(summed_loss) + penalty
        if value < self.best_value:
            self.best_step = step
            self.best_value = value

    def exceeds_max_model_size(self, step: PathStep) -> bool:
        """Return whether `step` is so large that neither it nor a larger model is expected to be selected."""
        max_search_size = _SEARCH_SIZE_FACTOR * len(self.best_step.coefficients) + _SEARCH_SIZE_MARGIN
        return len(step.coefficients) > min(self.max_df, max_search_size)

    def _compute_deviance(self, summed_loss: float) -> float:
        """Convert `summed_loss` to minus twice the log likelihood, up to a constant."""
        if self._design.outcome.family == GAUSSIAN:
            return self._design.n * math.log(2 * max(summed_loss, self._min_loss) / self._design.n)
        return 2 * summed_loss

    def _compute_penalty(self, step: PathStep) -> float:
        """Return the penalty for the parameters of `step` and for the number of models of its size."""
        df = len(step.coefficients)
        if df > max(self.max_df, 0):
            return math.inf
        inflation = self._residual_df / (self._residual_df - df) if df else 1.0
        log_model_count = self._candidates.compute_log_model_count(step.terms, self._gene_count)
        return df * math.log(self._sample_count) * inflation + 2 * self._gamma * log_model_count


def make_folds(
    outcome: EncodedOutcome, fold_count: int, seed: int | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and held-out sample indices of `fold_count` folds that are drawn with `seed`.

    The folds are stratified by the class or the event indicator of `outcome`.
    """
    _check_fold_count(outcome, fold_count)
    order = np.random.default_rng(seed).permutation(len(outcome.y))
    if outcome.family in (BINOMIAL, COX):
        order = order[np.argsort(outcome.y[order], kind="stable")]
    held_out_sets = [np.sort(order[fold_index::fold_count]) for fold_index in range(fold_count)]
    return [(np.setdiff1d(order, indices), indices) for indices in held_out_sets]


def _check_fold_count(outcome: EncodedOutcome, fold_count: int) -> None:
    """Raise InputError unless each of `fold_count` folds gets an informative sample of `outcome`."""
    n = len(outcome.y)
    nonzero_count = int(np.count_nonzero(outcome.y))
    counts_by_family = {
        COX: (nonzero_count, "events"),
        BINOMIAL: (min(nonzero_count, n - nonzero_count), "samples of the minority class"),
    }
    available_count, description = counts_by_family.get(outcome.family, (n, "samples"))
    if available_count < fold_count:
        raise InputError(
            f"Cross-validation with folds={fold_count} needs at least {fold_count} {description}, but there "
            f"are {available_count}. Decrease folds, or use tuning='ebic'."
        )


def compute_held_out_loss(
    full_outcome: EncodedOutcome,
    training_outcome: EncodedOutcome,
    training_indices: np.ndarray,
    eta: np.ndarray,
) -> float:
    """Return the loss of the samples outside `training_indices`, given `eta` for all samples.

    It is the loss of `full_outcome` minus that of `training_outcome`, which is also valid for Cox risk sets
    (Verweij and van Houwelingen 1993).
    """
    return compute_loss(full_outcome, eta) - compute_loss(training_outcome, eta[training_indices])


def apply_one_standard_error_rule(losses: np.ndarray, model_sizes: Sequence[int]) -> int:
    """Return the index of the smallest model whose mean loss is within one standard error of the minimum.

    `losses` has the shape (folds, models), and `model_sizes` has one entry for each model. The standard error
    is that of the paired difference from the best model, because all models share the folds.
    """
    model_indices = np.flatnonzero(np.isfinite(losses).all(axis=0))
    if not len(model_indices):
        return 0
    losses = losses[:, model_indices]
    best_losses = losses[:, losses.mean(axis=0).argmin()]
    differences = losses - best_losses[:, None]
    mean_differences = differences.mean(axis=0)
    # The best model's SD is an upper bound, so that an unstable model cannot qualify by its large variance.
    sds = np.minimum(differences.std(axis=0, ddof=1), best_losses.std(ddof=1))
    eligible_indices = np.flatnonzero(mean_differences <= sds / math.sqrt(len(losses))).tolist()
    selected_index = min(
        eligible_indices, key=lambda index: (model_sizes[int(model_indices[index])], mean_differences[index])
    )
    return int(model_indices[selected_index])
