"""Logic regression (Ruczinski, Kooperberg and LeBlanc 2003)."""

from typing import Literal

import numpy as np

from gxgbench.base.terms import format_implicant
from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.base.parameters import generate_constructor
from gxgbench_methods.logic.base import LogicSearchMethod
from gxgbench_methods.logic.binarization import Cube
from gxgbench_methods.logic.importance import (
    HoldoutSplit,
    Importance,
    ImportanceAccumulator,
    get_likelihood_measure,
)
from gxgbench_methods.logic.model_score import score_models
from gxgbench_methods.logic.primes import find_oriented_primes
from gxgbench_methods.logic.selection import compute_ebic_penalty
from gxgbench_methods.logic.training_data import BinnedData
from gxgbench_methods.logic.trees import (
    AND,
    count_model_leaves,
    count_nonempty_trees,
    evaluate_models,
    get_nodes,
    make_empty_model,
)


@generate_constructor
class LogicRegression(LogicSearchMethod):
    """Logic regression: a few Boolean trees of genotypes as predictors, found by annealing.

    Parameters
    ----------
    n_trees : int, default=1
        The maximum number of trees in a model, at most 10.
    max_leaves : int, default=8
        The maximum number of leaves in all trees of a model together, at most 40.
    size : {"ebic", "max"}, default="ebic"
        "ebic" runs one search for each leaf limit up to `max_leaves`, and selects among the results by
        EBIC. "max" runs one search with the limit `max_leaves`.
    search : {"anneal", "greedy"}, default="anneal"
        Simulated annealing followed by greedy descent, or greedy descent alone.
    n_iter : int, optional
        The number of annealing iterations in each search. By default it depends on the size of the data.
    start_temperature, end_temperature : float, optional
        The annealing temperatures in units of the score. By default they are derived from the data.
    loss : {"auto", "errors", "deviance"}, default="auto"
        The loss of the search for a binomial outcome. "auto" means "errors" if each class has at least
        35% of the samples, and "deviance" otherwise.
    n_cuts : int, default=3
        The number of quantiles at which a continuous gene is split.
    snps, factors, covariates : sequence of int or of str, optional
        The columns that are genotype dosages, unordered factors, and covariates of every model.
    screened_out : int, default=0
        The number of genes that a screen on the same samples removed. They count in the EBIC penalty.
    family : {"auto", "gaussian", "binomial", "poisson", "cox"}, default="auto"
        The outcome family. "auto" infers it from `y`.
    random_state : int or None, default=0
        The seed of the random number generator.

    Attributes
    ----------
    selected_ : list of tuple of int
        The terms of `selected_implicants_`.
    ranking_ : list of tuple of int
        The terms of `implicants_`, in rank order.
    importances_ : dict
        The importance of each term, which is that of its first implicant.
    implicants_ : dict
        The importance of each prime implicant, in rank order.
    proportions_ : dict
        For each implicant, the fraction of the leaf limits whose model contains it.
    selected_implicants_ : list
        The prime implicants of the selected model.
    scores_ : dict
        The score of the best model under each leaf limit. Lower is better.
    score_ : float
        The score of the selected model.
    n_iter_ : int
        The number of annealing iterations in each search.
    temperatures_ : tuple of float
        The start and end temperatures of annealing.
    """

    size: Literal["ebic", "max"] = "ebic"

    def trees(self) -> dict[str, float]:
        """Return the non-empty trees of the selected model.

        Returns
        -------
        dict
            The coefficient of each tree, keyed by its Boolean expression in the column names.
        """
        effects = self.preprocessor_.y_scale * self._get_tree_coefficients(self.coefficients_[0])
        node_lists = map(get_nodes, self.models_[0])
        return {
            self._format_tree(nodes): float(effect)
            for nodes, effect in zip(node_lists, effects, strict=True)
            if nodes
        }

    def _fit_problem(self, problem: Problem) -> None:
        """Search `problem` under each leaf limit, and select the model with the lowest EBIC."""
        data, _ = self._preprocess_problem(problem)
        self._configure_annealing(data)
        rng = np.random.default_rng(self.random_state)
        evaluator = data.make_evaluator(self._binarizer, self._model_shape)
        leaf_limits = range(self.max_leaves + 1) if self.size == "ebic" else [self.max_leaves]
        models = np.array([make_empty_model(self._model_shape) for _ in leaf_limits])
        for model, leaf_limit in zip(models, leaf_limits, strict=True):
            if leaf_limit:
                best_model = self._search_model(data, evaluator, leaf_limit, rng)
                model[:, : best_model.shape[1]] = best_model

        bitsets, tree_indices = evaluate_models(evaluator, models)
        deviances = score_models(data.make_scorer(self.n_trees), bitsets, tree_indices)
        penalties = np.array([self._compute_model_penalty(data, model) for model in models])
        model_order = np.argsort(deviances + penalties, kind="stable")
        best_index = model_order[0]
        coefficients = data.fit_coefficients(evaluator, models)
        self.models_ = models[[best_index]]
        self.coefficients_ = coefficients[[best_index]]

        scores = score_models(self._make_search_scorer(data), bitsets, tree_indices)
        if self.family_ == "gaussian":  # Convert n log(RSS / n) back to the scale of the outcome.
            scores += 2 * len(data.y) * np.log(self.preprocessor_.y_scale)
        self.scores_ = dict(zip(leaf_limits, scores.tolist(), strict=True))
        self.score_ = float(scores[best_index])
        self._rank_implicants(data, models[model_order], coefficients[model_order])
        self.tuning_ = "EBIC over leaf caps" if self.size == "ebic" else f"at most {self.max_leaves} leaves"
        self.details_ = {"score": self.score_, "leaves": int(count_model_leaves(self.models_[0]))}

    def _compute_model_penalty(self, data: BinnedData, model: np.ndarray) -> float:
        """Return the EBIC penalty of `model` on `data`."""
        tree_count = count_nonempty_trees(model)
        leaf_count = int(count_model_leaves(model))
        return compute_ebic_penalty(data, self._binarizer, tree_count, leaf_count, self.screened_out)

    def _rank_implicants(self, data: BinnedData, models: np.ndarray, coefficients: np.ndarray) -> None:
        """Select the implicants of the first of `models`, and rank those of the later ones after them.

        `coefficients` orients the trees. Within a model, implicants are ranked by their gain on `data`.
        """
        all_indices = np.arange(len(data.y))
        split = HoldoutSplit(data, all_indices, all_indices, self.n_trees, get_likelihood_measure(data))
        importances_by_model = []
        for primes in find_oriented_primes(
            self._binarizer, models, self._get_tree_coefficients(coefficients)
        ):
            accumulator = ImportanceAccumulator(data)
            accumulator.add_models(split, [primes], np.ones(1))
            importances_by_model.append(accumulator.compute_importances())
        search_count = max(len(models) - 1, 1)  # The leaf limit 0 requires no search.
        ranked_importances: dict[Cube, Importance] = {}
        for importances in importances_by_model:
            for cube, importance in importances.items():
                model_count = sum(cube in model_importances for model_importances in importances_by_model)
                ranked_importances.setdefault(cube, Importance(importance.value, model_count / search_count))
        self._store_implicants(ranked_importances, importances_by_model[0])

    def _format_tree(self, nodes: list[int]) -> str:
        """Return the postfix `nodes` of a non-empty tree as an infix expression in the column names."""
        column_names = self._get_column_names()
        stack = []
        for node in nodes:
            if node >= 0:
                conditions = [
                    format_implicant(self._binarizer.decode_cube(cube), column_names)
                    for cube in self._binarizer.expand_literal(node)
                ]
                stack.append(conditions[0] if len(conditions) == 1 else f"({' | '.join(conditions)})")
            else:
                right = stack.pop()
                left = stack.pop()
                stack.append(f"({left} {'&' if node == AND else '|'} {right})")
        (expression,) = stack
        return expression.removeprefix("(").removesuffix(")") if len(nodes) > 1 else expression
