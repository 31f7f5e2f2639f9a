"""Importance: the increase in the models' held-out loss when an implicant or a gene is removed.

VIM_Single and VIM_Multiple are equations 4.1 and 4.2 of Schwender and Ickstadt (2008).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched, chain, count
from typing import Literal

import numpy as np
from sklearn.utils import gen_batches

from gxgbench_methods.logic.binarization import Binarizer, Cube, evaluate_cubes
from gxgbench_methods.logic.model_score import (
    MIN_MEAN_SQUARED_ERROR,
    compute_losses,
    fit_coefficients,
    score_models,
)
from gxgbench_methods.logic.primes import Primes
from gxgbench_methods.logic.training_data import BinnedData
from gxgbench_methods.logic.trees import (
    TreeEvaluator,
    encode_trees,
    evaluate_models,
    get_model_shape,
    get_nodes,
)
from gxgbench_methods.solvers.likelihoods import GAUSSIAN
from gxgbench_methods.utils.bitset import unpack_bits
from gxgbench_methods.utils.jit import jit_entry_point

type ImportanceMeasure = Literal["single", "multiple", "deviance", "log_mse"]
"""The loss behind an importance. "single" counts the samples that the tree itself misclassifies. The others
follow a refit: the misclassification count, the deviance, and log2 of the mean squared error."""

_BATCH_SIZE = 1024


class HoldoutSplit:
    """Fits models of `n_trees` trees on `train_indices` of `data`, and takes `measure` on `test_indices`."""

    def __init__(
        self,
        data: BinnedData,
        train_indices: np.ndarray,
        test_indices: np.ndarray,
        n_trees: int,
        measure: ImportanceMeasure,
    ) -> None:
        self.train = data.take_samples(train_indices)
        self.test = data.take_samples(test_indices)
        self.test_indices = test_indices
        self.measure = measure
        self._train_scorer = self.train.make_scorer(n_trees)
        self._test_scorer = self.test.make_scorer(n_trees, counts_errors=measure == "single")

    def compute_test_losses(
        self, train_bitsets: np.ndarray, test_bitsets: np.ndarray, tree_indices: np.ndarray
    ) -> np.ndarray:
        """Return each model's test loss. `tree_indices` indexes both `train_bitsets` and `test_bitsets`."""
        if self.measure == "single":
            return score_models(self._test_scorer, test_bitsets, tree_indices)
        coefficients = fit_coefficients(self._train_scorer, train_bitsets, tree_indices)
        deviances, error_counts = compute_losses(self._test_scorer, test_bitsets, tree_indices, coefficients)
        if self.measure == "log_mse":
            return np.log2(np.maximum(deviances / max(len(self.test_indices), 1), MIN_MEAN_SQUARED_ERROR))
        return error_counts if self.measure == "multiple" else deviances


def get_likelihood_measure(data: BinnedData) -> ImportanceMeasure:
    """Return the importance measure that corresponds to the likelihood of `data`."""
    return "log_mse" if data.family == GAUSSIAN else "deviance"


@dataclass
class Importance:
    """The statistics of one implicant over a weighted set of models."""

    value: float
    proportion: float
    """The weighted fraction of the models that contain the implicant."""


class ImportanceAccumulator:
    """Sums the gains of the implicants over weighted models, which are fitted on subsets of `data`."""

    def __init__(self, data: BinnedData) -> None:
        self._data = data
        self._total_weight = 0.0
        self._removal_gains: Counter[Cube] = Counter()
        self._inclusion_weights: Counter[Cube] = Counter()
        # Adding an implicant to a tree makes the tree true on the samples that satisfy the implicant, so
        # VIM_Single's gain from the addition is a sum over those samples.
        self._addition_gains = np.zeros(len(data.y))

    def add_models(
        self, split: HoldoutSplit, models: Sequence[tuple[Primes, ...]], weights: np.ndarray
    ) -> None:
        """Add the gains on `split` of `models`, given as the primes of each tree, with their `weights`."""
        self._total_weight += weights.sum()
        for batch in gen_batches(len(models), _BATCH_SIZE):
            self._add_batch(split, models[batch], weights[batch])

    def merge_totals(self, other: ImportanceAccumulator) -> None:
        """Add the totals of the accumulator `other` to this one."""
        self._total_weight += other._total_weight
        self._removal_gains.update(other._removal_gains)
        self._inclusion_weights.update(other._inclusion_weights)
        self._addition_gains += other._addition_gains

    def compute_importances(self) -> dict[Cube, Importance]:
        """Return the importances in descending order, omitting implicants that no sample satisfies."""
        importances = {}
        for cubes in batched(self._inclusion_weights, _BATCH_SIZE, strict=False):
            sample_masks = unpack_bits(evaluate_cubes(self._data.bins, cubes), len(self._data.y))
            addition_gains = np.einsum("cs,s->c", sample_masks, self._addition_gains).tolist()
            for cube, gain, has_samples in zip(cubes, addition_gains, sample_masks.any(axis=1), strict=True):
                if has_samples:
                    importances[cube] = Importance(
                        value=float((self._removal_gains[cube] + gain) / self._total_weight),
                        proportion=float(self._inclusion_weights[cube] / self._total_weight),
                    )

        def get_sort_key(cube: Cube) -> tuple[float, float, int, list[int]]:
            return -importances[cube].value, -importances[cube].proportion, len(cube), sorted(cube)

        return {cube: importances[cube] for cube in sorted(importances, key=get_sort_key)}

    def _add_batch(
        self, split: HoldoutSplit, models: Sequence[tuple[Primes, ...]], weights: np.ndarray
    ) -> None:
        """Add the gains on `split` of one batch of `models` with their `weights`."""
        # The indices follow the layout of the result of `_evaluate_reduced_trees`.
        trees = list(dict.fromkeys(chain(*models)))
        index_counter = count()
        full_indices = {tree: next(index_counter) for tree in trees}
        reduced_indices = {tree: {cube: next(index_counter) for cube in tree} for tree in trees}

        # The variants are each full model, followed by each model without each of its implicants.
        variants = [[full_indices[tree] for tree in model] for model in models]
        model_indices = []
        removed_cubes = []
        for model_index, model in enumerate(models):
            index_pairs = [(reduced_indices[tree], full_indices[tree]) for tree in model]
            for cube in frozenset().union(*model):
                variants.append([indices.get(cube, full_index) for indices, full_index in index_pairs])
                model_indices.append(model_index)
                removed_cubes.append(cube)
        tree_indices = np.array(variants, dtype=np.int64)

        train_bitsets, test_bitsets = _evaluate_reduced_trees(split, trees)
        losses = split.compute_test_losses(train_bitsets, test_bitsets, tree_indices)
        variant_weights = weights[model_indices]
        gains = variant_weights * (losses[len(models) :] - losses[model_indices])
        for cube, gain, weight in zip(removed_cubes, gains.tolist(), variant_weights.tolist(), strict=True):
            self._removal_gains[cube] += gain
            self._inclusion_weights[cube] += weight
        if split.measure == "single":
            is_false = ~unpack_bits(test_bitsets[tree_indices[: len(models), 0]], len(split.test_indices))
            class_signs = 2 * split.test.y - 1
            self._addition_gains[split.test_indices] += np.einsum("m,ms->s", weights, is_false) * class_signs


def _evaluate_reduced_trees(split: HoldoutSplit, trees: list[Primes]) -> tuple[np.ndarray, np.ndarray]:
    """Return bitsets of the training samples and of the test samples of `split`.

    Their rows are each of `trees`, followed by each tree without each of its primes.
    """
    indices_by_cube = {cube: index for index, cube in enumerate(dict.fromkeys(chain(*trees)))}
    cube_indices = np.array([indices_by_cube[cube] for cube in chain(*trees)], dtype=np.int64)
    tree_offsets = np.cumsum([0, *map(len, trees)])

    def compute_unions(data: BinnedData) -> np.ndarray:
        cube_bitsets = evaluate_cubes(data.bins, list(indices_by_cube))
        unions = np.empty((len(trees) + len(cube_indices), cube_bitsets.shape[1]), dtype=np.uint64)
        _fill_unions(cube_bitsets, cube_indices, tree_offsets, unions)
        return unions

    return compute_unions(split.train), compute_unions(split.test)


@jit_entry_point
def _fill_unions(
    cube_bitsets: np.ndarray, cube_indices: np.ndarray, tree_offsets: np.ndarray, unions: np.ndarray
) -> None:
    """Write to `unions` the union of each tree's `cube_bitsets`, followed by all leave-one-out unions.

    Tree t consists of the cubes `cube_indices[tree_offsets[t]:tree_offsets[t + 1]]`.
    """
    tree_count = len(tree_offsets) - 1
    for tree_index in range(tree_count):
        for word in range(cube_bitsets.shape[1]):
            in_any_cube = in_multiple_cubes = np.uint64(0)
            for index in range(tree_offsets[tree_index], tree_offsets[tree_index + 1]):
                in_multiple_cubes |= in_any_cube & cube_bitsets[cube_indices[index], word]
                in_any_cube |= cube_bitsets[cube_indices[index], word]
            unions[tree_index, word] = in_any_cube
            for index in range(tree_offsets[tree_index], tree_offsets[tree_index + 1]):
                in_other_cubes_only = in_any_cube & ~cube_bitsets[cube_indices[index], word]
                unions[tree_count + index, word] = in_multiple_cubes | in_other_cubes_only


def compute_gene_gains(
    split: HoldoutSplit, binarizer: Binarizer, train_evaluator: TreeEvaluator, model: np.ndarray
) -> dict[int, float]:
    """Return, for each gene in `model`, the increase in the test loss of `split` without its leaves.

    `train_evaluator` holds the literals of `binarizer` on the training samples of `split`.
    """
    shape = get_model_shape(model)
    trees = [get_nodes(tree) for tree in model]
    genes = sorted({binarizer.get_gene(node) for node in chain(*trees) if node >= 0})
    reduced_trees = [_remove_gene(nodes, gene, binarizer) for gene in genes for nodes in trees]
    variants = encode_trees(trees + reduced_trees, shape.max_leaves).reshape(-1, *model.shape)
    train_bitsets, tree_indices = evaluate_models(train_evaluator, variants)
    test_bitsets, _ = evaluate_models(split.test.make_evaluator(binarizer, shape), variants)
    losses = split.compute_test_losses(train_bitsets, test_bitsets, tree_indices)
    return dict(zip(genes, (losses[1:] - losses[0]).tolist(), strict=True))


def _remove_gene(nodes: list[int], gene: int, binarizer: Binarizer) -> list[int]:
    """Return the postfix `nodes` without the leaves that `binarizer` assigns to `gene`."""
    stack: list[list[int]] = []
    for node in nodes:
        if node >= 0:
            stack.append([] if binarizer.get_gene(node) == gene else [node])
        else:
            right = stack.pop()
            left = stack.pop()
            stack.append([*left, *right, node] if left and right else left + right)
    return stack[0] if stack else []
