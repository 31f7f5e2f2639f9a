"""The sprinter estimator: boosting on main effects, pair screening by forests, and a final boosting run."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.model_selection import compute_held_out_loss, make_folds
from gxgbench_methods.base.parameters import OpenUnitInterval, PositiveInt, generate_constructor
from gxgbench_methods.base.path_estimator import MIN_PATH_TERMS, PathMethod
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.solvers.likelihoods import Ties, encode_outcome
from gxgbench_methods.solvers.pair_scan import PairScan
from gxgbench_methods.sprinter.boosting import BoostingCriterion, generate_boosting_steps
from gxgbench_methods.sprinter.forest import IN_BAG_FRACTION, compute_forest_importances

_MAX_MAIN_EFFECT_FOLDS = 10
_MAX_PATH_STEPS_FACTOR = 10  # To reach `MIN_PATH_TERMS`, `path_` may take this multiple of `max_steps`.
_MAX_TIED_PAIRS_FACTOR = 10  # Ties at the threshold may extend the candidates to this multiple of `n_pairs`.
_MIN_RESIDUAL_SD = 1e-8


@generate_constructor
class Sprinter(PathMethod):
    """CoxBoost on main effects, then on the pairs that random survival forests find together.

    Each forest flags the genes with a positive permutation importance, and the pairs that are flagged
    together most often become the candidate interactions. The method fits Cox outcomes only.

    Parameters
    ----------
    max_steps : int, default=200
        The maximum number of boosting steps of the selected model.
    step_size : float, default=0.05
        A value in (0, 1) that sets the boosting penalty to the event count times `1 / step_size - 1`.
    criterion : {"pscore", "score"}, default="pscore"
        Whether a step selects its column with the boosting penalty, or with the fixed penalty 9.
    n_pairs : int, default=1000
        The number of candidate pairs that the forests supply, not counting ties at the threshold.
    n_subsamples : int, default=25
        The number of forests. Each is grown on a separate subsample.
    n_trees : int, default=500
        The number of trees in each forest.
    min_leaf : int, default=3
        The minimum number of in-bag samples in a leaf.
    ties : {"efron", "breslow"}, default="efron"
        The approximation of the partial likelihood for tied event times.
    tuning : {"ebic", "bic", "cv"}, default="ebic"
        The rule that selects the number of steps of the final boosting run.
    gamma : float, default=1.0
        The weight of EBIC's penalty on the number of candidate terms.
    refit : bool, default=True
        Whether tuning and prediction use unpenalized refits.
    folds : int, default=5
        The number of folds for `tuning="cv"`.
    covariates : sequence of int or of str, optional
        The columns that enter every model without a penalty.
    screened_out : int, default=0
        The number of genes that a screen on the same samples removed. They count in the EBIC penalty.
    family : {"auto", "cox"}, default="auto"
        The outcome family.
    random_state : int or None, default=0
        The seed of the folds, the subsamples and the forests.

    Attributes
    ----------
    selected_ : list of tuple of int
        The terms of the selected model.
    effects_ : dict
        The effect of each selected term on the scale of the data.
    path_ : list of dict
        The models from sparse to dense. Each maps a term to its standardized effect.
    settings_ : list of int
        The number of boosting steps of each model in `path_`.
    """

    families = ("cox",)
    ties: Ties = "efron"
    max_steps: PositiveInt = 200
    step_size: OpenUnitInterval = 0.05
    criterion: BoostingCriterion = "pscore"
    n_pairs: PositiveInt = 1000
    n_subsamples: PositiveInt = 25
    n_trees: PositiveInt = 500
    min_leaf: PositiveInt = 3

    def _iterate_path(self, design: Design, grid: Sequence[int] | None) -> Iterator[PathStep]:
        """Yield the models of the final boosting run on `design`, at the step counts in `grid` if given."""
        main_genes = self._select_main_effects(design)
        pairs = [*combinations(main_genes.tolist(), 2), *self._screen_pairs(design, main_genes)]
        terms: list[Term] = [*((gene,) for gene in main_genes.tolist()), *dict.fromkeys(pairs)]
        columns = design.build_columns(terms) if terms else np.zeros((1, design.n))
        steps = generate_boosting_steps(
            design.outcome, columns, design.base_columns, self.step_size, self.criterion
        )
        previous_size = 0
        for step_count, (beta, base_beta) in enumerate(
            islice(steps, _MAX_PATH_STEPS_FACTOR * self.max_steps)
        ):
            is_eligible = step_count <= self.max_steps
            if not is_eligible and (grid is not None or previous_size >= min(MIN_PATH_TERMS, len(terms))):
                return
            active_indices = np.flatnonzero(beta).tolist()
            has_new_term = len(active_indices) > previous_size
            is_on_path = (is_eligible or has_new_term) if grid is None else step_count in grid
            if is_on_path:
                active_terms = [terms[index] for index in active_indices]
                yield PathStep(
                    step_count, active_terms, beta[active_indices], base_beta, eligible=is_eligible
                )
            previous_size = len(active_indices)

    def _select_main_effects(self, design: Design) -> np.ndarray:
        """Return the genes of `design` that are active at the boosting step with the lowest held-out loss."""
        fold_count = min(_MAX_MAIN_EFFECT_FOLDS, int(design.outcome.y.sum()))
        folds = make_folds(design.outcome, fold_count, self.random_state) if fold_count > 1 else []
        losses = np.zeros(self.max_steps + 1)
        for train_indices, _ in folds:
            train_outcome = encode_outcome(design.problem.y[train_indices], "cox", self.ties)
            for step_count, (beta, base_beta) in enumerate(self._boost_genes(design, train_indices)):
                active_genes = np.flatnonzero(beta)
                eta = beta[active_genes] @ design.genes[active_genes] + base_beta @ design.base_columns
                losses[step_count] += compute_held_out_loss(design.outcome, train_outcome, train_indices, eta)
        beta, _ = next(islice(self._boost_genes(design, np.arange(design.n)), int(losses.argmin()), None))
        return np.flatnonzero(beta)

    def _boost_genes(
        self, design: Design, sample_indices: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Return the steps up to `max_steps` of boosting on the genes of `design` at `sample_indices`."""
        outcome = encode_outcome(design.problem.y[sample_indices], "cox", self.ties)
        gene_columns = design.genes.take(sample_indices, axis=1)
        base_columns = design.base_columns.take(sample_indices, axis=1)
        steps = generate_boosting_steps(outcome, gene_columns, base_columns, self.step_size, self.criterion)
        return islice(steps, self.max_steps + 1)

    def _screen_pairs(self, design: Design, main_genes: np.ndarray) -> list[Term]:
        """Return the pairs that the forests flag most often in `design`, after adjusting for `main_genes`."""
        X = orthogonalize_genes(design, main_genes).T
        rng = np.random.default_rng(self.random_state)
        flags = np.zeros((design.p, self.n_subsamples))
        for subsample_index in range(self.n_subsamples):
            sample_indices = rng.choice(design.n, math.ceil(IN_BAG_FRACTION * design.n), replace=False)
            importances = compute_forest_importances(
                X[sample_indices], design.problem.y[sample_indices], self.n_trees, self.min_leaf, rng
            )
            flags[:, subsample_index] = importances > 0
        return find_frequent_pairs(flags, self.n_pairs)


def orthogonalize_genes(design: Design, main_genes: np.ndarray) -> np.ndarray:
    """Return the genes of `design`, with those outside `main_genes` replaced by least-squares residuals.

    The regressors are `main_genes` and the covariates.
    """
    regressors = np.vstack((design.base_columns, design.genes[main_genes]))
    genes = design.genes - design.genes @ np.linalg.pinv(regressors) @ regressors
    # A forest would otherwise split on the rounding errors of a gene that is collinear with the regressors.
    genes[genes.std(axis=1) < _MIN_RESIDUAL_SD] = 0
    genes[main_genes] = design.genes[main_genes]
    return genes


def find_frequent_pairs(flags: np.ndarray, pair_count: int) -> list[Term]:
    """Return the `pair_count` pairs of genes that are most often both 1 in `flags`, and ties with the last.

    `flags` has the shape (genes, subsamples).
    """
    subsample_count = flags.shape[1]
    # The scan centers its weights. An appended zero subsample takes the weight that makes them sum to 0.
    scan = PairScan(np.pad(flags, ((0, 0), (0, 1))), standardize=False)
    weights = np.append(np.ones(subsample_count), -subsample_count)
    pairs, scores = scan.find_top_pairs(weights, _MAX_TIED_PAIRS_FACTOR * pair_count)
    frequencies = np.rint(scores * (subsample_count + 1))
    min_frequency = frequencies[:pair_count].min(initial=subsample_count)
    return sorted(map(tuple, pairs[frequencies >= min_frequency].tolist()))
