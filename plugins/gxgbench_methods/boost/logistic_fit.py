"""The logistic model without interaction for one 3 x 3 genotype table, fitted by Newton's method.

A table is indexed by [status, level of the first SNP, level of the second SNP]. The model has one effect for
each row and one for each column. The kernels allocate nothing, because they run once for each pair.
"""

import math

import numpy as np

from gxgbench_methods.exhaustive.discretization import LEVEL_COUNT
from gxgbench_methods.utils.jit import jit_inline, jit_kernel

CONTROL, CASE = range(2)
"""The values of the status index."""

CELL_COUNT = LEVEL_COUNT**2
_EFFECT_COUNT = 2 * LEVEL_COUNT

# The workspace holds the Hessian in its first rows, and then these three vectors.
_STEP_ROW, _EFFECTS_ROW, _GRADIENT_ROW = range(_EFFECT_COUNT, _EFFECT_COUNT + 3)
WORKSPACE_SHAPE = (_GRADIENT_ROW + 1, _EFFECT_COUNT)

_MAX_ITERATIONS = 200  # Newton steps and step halvings together.
_DECREMENT_TOLERANCE = 1e-8
_HESSIAN_RIDGE = 1e-9  # The effects are not identifiable, and their estimates are not always finite.
_MIN_WEIGHT = 1e-300  # Prevents a division by zero in an empty cell.


@jit_kernel
def compute_goodness_of_fit(table: np.ndarray, workspace: np.ndarray) -> tuple[float, float]:
    """Return the deviance and Pearson's statistic for `table`. `workspace` has `WORKSPACE_SHAPE`."""
    hessian = workspace[:_EFFECT_COUNT]
    step = workspace[_STEP_ROW]
    effects = workspace[_EFFECTS_ROW]
    gradient = workspace[_GRADIENT_ROW]
    saturated_log_likelihood = 0.0
    for cell in range(CELL_COUNT):
        controls, cases = table[CONTROL].flat[cell], table[CASE].flat[cell]
        if controls > 0 and cases > 0:
            saturated_log_likelihood -= cases * math.log1p(controls / cases) + controls * math.log1p(
                cases / controls
            )
    for i in range(_EFFECT_COUNT):
        effects[i] = step[i] = 0.0
    min_loss = math.inf
    pearson_statistic = math.inf
    for _ in range(_MAX_ITERATIONS):
        loss, pearson_statistic = _evaluate_model(table, effects, gradient, hessian)
        if loss > min_loss:
            for i in range(_EFFECT_COUNT):
                step[i] /= 2
                effects[i] -= step[i]
            continue
        min_loss = loss
        if _solve_newton_system(hessian, gradient, step) < _DECREMENT_TOLERANCE:
            break
        for i in range(_EFFECT_COUNT):
            effects[i] += step[i]
    return max(2 * (min_loss + saturated_log_likelihood), 0.0), pearson_statistic


@jit_inline
def _evaluate_model(
    table: np.ndarray, effects: np.ndarray, gradient: np.ndarray, hessian: np.ndarray
) -> tuple[float, float]:
    """Return the loss and Pearson's statistic at `effects`.

    Fill `gradient` with the gradient of the log likelihood, and `hessian` with the Hessian of the loss.
    """
    for i in range(_EFFECT_COUNT):
        gradient[i] = 0.0
        for j in range(_EFFECT_COUNT):
            hessian[i, j] = _HESSIAN_RIDGE if i == j else 0.0
    loss = 0.0
    pearson_statistic = 0.0
    for row in range(LEVEL_COUNT):
        for column in range(LEVEL_COUNT):
            j = LEVEL_COUNT + column  # The index of the column's effect.
            controls, cases = table[CONTROL, row, column], table[CASE, row, column]
            sample_count = controls + cases
            logit = effects[row] + effects[j]
            odds = math.exp(-abs(logit))
            min_probability = odds / (1 + odds)
            loss += sample_count * math.log1p(odds) + (controls if logit > 0 else cases) * abs(logit)
            if logit > 0:
                residual = sample_count * min_probability - controls
            else:
                residual = cases - sample_count * min_probability
            weight = sample_count * min_probability * (1 - min_probability)
            pearson_statistic += residual * residual / (weight + _MIN_WEIGHT)
            gradient[row] += residual
            gradient[j] += residual
            hessian[row, row] += weight
            hessian[j, j] += weight
            hessian[row, j] = hessian[j, row] = weight
    return loss, pearson_statistic


@jit_inline
def _solve_newton_system(hessian: np.ndarray, gradient: np.ndarray, step: np.ndarray) -> float:
    """Solve `hessian @ step = gradient` by Gaussian elimination, which overwrites both inputs.

    Return the squared Newton decrement, which is the predicted decrease of the deviance.
    """
    squared_decrement = 0.0
    for i in range(_EFFECT_COUNT):
        squared_decrement += gradient[i] * gradient[i] / hessian[i, i]
        for j in range(i + 1, _EFFECT_COUNT):
            factor = hessian[j, i] / hessian[i, i]
            gradient[j] -= factor * gradient[i]
            for k in range(i + 1, _EFFECT_COUNT):
                hessian[j, k] -= factor * hessian[i, k]
    for i in range(_EFFECT_COUNT - 1, -1, -1):
        for j in range(i + 1, _EFFECT_COUNT):
            gradient[i] -= hessian[i, j] * step[j]
        step[i] = gradient[i] / hessian[i, i]
    return squared_decrement
