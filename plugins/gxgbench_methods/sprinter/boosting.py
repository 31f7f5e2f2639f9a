"""CoxBoost: componentwise boosting of the partial likelihood (Binder and Schumacher 2008)."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from gxgbench_methods.solvers.likelihoods import EncodedOutcome, compute_derivatives, whiten_columns
from gxgbench_methods.solvers.newton import take_newton_step

BoostingCriterion = Literal["pscore", "score"]
_SCORE_CRITERION_PENALTY = 9.0


def generate_boosting_steps(
    outcome: EncodedOutcome,
    columns: np.ndarray,
    base_columns: np.ndarray,
    step_size: float,
    criterion: BoostingCriterion = "pscore",
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the coefficients of `columns` and of `base_columns` at step 0 and after each step, indefinitely.

    `columns` must have a standard deviation of 1 with the divisor n. With a column's score U and information
    I for `outcome`, a step selects the largest `U^2 / (I + penalty)` and adds `U / (I + penalty)` to that
    coefficient, where `step_size` determines the penalty. If `criterion` is "score", the selection uses a
    small fixed penalty instead. `base_columns` take one unpenalized Newton step between boosting steps.
    """
    n = columns.shape[1]
    variance_ratio = n / (n - 1)  # The R package's penalty assumes columns scaled with the divisor n - 1.
    update_penalty = variance_ratio * outcome.y.sum() * (1 / step_size - 1)
    selection_penalty = update_penalty if criterion == "pscore" else variance_ratio * _SCORE_CRITERION_PENALTY
    beta = np.zeros(len(columns))
    base_beta, eta, _ = take_newton_step(outcome, base_columns, np.zeros(len(base_columns)), np.zeros(n))
    yield beta.copy(), base_beta
    while True:
        _, residual, weight = compute_derivatives(outcome, eta)
        scores = columns @ residual
        # The information is expensive but never negative, so the score alone excludes most columns.
        max_score_index = np.abs(scores).argmax()
        information = _compute_information(outcome, eta, weight, columns[[max_score_index]])
        shrinkage = math.sqrt(selection_penalty / (selection_penalty + information[0]))
        candidate_indices = np.flatnonzero(np.abs(scores) >= abs(scores[max_score_index]) * shrinkage)
        if len(candidate_indices) > 1:
            information = _compute_information(outcome, eta, weight, columns[candidate_indices])
        best_candidate = (scores[candidate_indices] ** 2 / (information + selection_penalty)).argmax()
        column_index = candidate_indices[best_candidate]
        increment = scores[column_index] / (information[best_candidate] + update_penalty)
        beta[column_index] += increment
        yield beta.copy(), base_beta
        eta = eta + increment * columns[column_index]
        base_beta, eta, _ = take_newton_step(outcome, base_columns, base_beta, eta)


def _compute_information(
    outcome: EncodedOutcome, eta: np.ndarray, weight: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Return the observed information of each of `columns` for `outcome`, at `eta` and its IRLS `weight`."""
    whitened_columns = whiten_columns(outcome, eta, weight, columns)
    return np.einsum("ji,ji->j", whitened_columns, whitened_columns)
