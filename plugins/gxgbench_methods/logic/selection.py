"""Model selection for the logic methods, by an extended BIC that penalizes the choice among the literals."""

import math
from collections.abc import Sequence

import numpy as np

from gxgbench_methods.logic.binarization import Binarizer, Cube, evaluate_cubes, get_cube_genes
from gxgbench_methods.logic.model_score import score_models
from gxgbench_methods.logic.training_data import BinnedData

MAX_CANDIDATE_IMPLICANTS = 100

# Deviances are rounded, so that subsets with the same fit tie and the order of the candidates decides.
_DEVIANCE_DECIMALS = 2


def compute_ebic_penalty(
    data: BinnedData, binarizer: Binarizer, coefficient_count: int, condition_count: int, screened_out: int
) -> float:
    """Return the penalty on the deviance for `coefficient_count` coefficients and `condition_count` literals.

    A coefficient costs log(n), where n is the size of `data`. A literal costs twice the log of the number of
    literals of `binarizer`, which is extrapolated to include the `screened_out` genes.
    """
    sample_count = len(data.y)
    if coefficient_count and 2 * (coefficient_count + data.covariates.shape[1]) >= sample_count:
        return math.inf  # The deviance of a nearly saturated model is uninformative.
    literal_count = 2 * len(binarizer.dummies) * (1 + screened_out / max(len(binarizer.genes), 1))
    return coefficient_count * math.log(sample_count) + condition_count * 2 * math.log(max(literal_count, 1))


def select_cubes_stepwise(
    data: BinnedData, binarizer: Binarizer, cubes: Sequence[Cube], screened_out: int
) -> list[Cube]:
    """Return the elements of `cubes` that stepwise regression on `data` selects, in their input order.

    `binarizer` and `screened_out` determine the penalty, as in `compute_ebic_penalty`.
    """
    bitsets = evaluate_cubes(data.bins, cubes)
    condition_counts = [len(get_cube_genes(cube)) for cube in cubes]

    def compute_subset_penalty(subset: list[int]) -> float:
        condition_count = sum(condition_counts[index] for index in subset)
        return compute_ebic_penalty(data, binarizer, len(subset), condition_count, screened_out)

    def find_best_subset(subsets: list[list[int]]) -> tuple[float, list[int]]:
        """Return the minimum criterion and its subset among `subsets`, which all have the same length."""
        if not subsets:
            return math.inf, []
        deviances = score_models(
            data.make_scorer(len(subsets[0])), bitsets, np.array(subsets, dtype=np.int64)
        )
        return min(
            (deviance + compute_subset_penalty(subset), subset)
            for deviance, subset in zip(deviances.round(_DEVIANCE_DECIMALS).tolist(), subsets, strict=True)
        )

    criterion, active_set = find_best_subset([[]])
    while True:
        removals = [[index for index in active_set if index != removed_index] for removed_index in active_set]
        additions = [[*active_set, index] for index in range(len(cubes)) if index not in active_set]
        next_criterion, next_active_set = min(find_best_subset(removals), find_best_subset(additions))
        if not next_criterion < criterion:
            return [cubes[index] for index in sorted(active_set)]
        criterion = next_criterion
        active_set = next_active_set
