"""The data and the preallocated buffers of a regression on a few trees.

A unit is one observation of the regression. It is a sample or, in a grouped regression, the group of all
samples on which every tree has the same value.

Numba passes each array of a tuple to a kernel as several separate arguments. To keep the calls of the search
loop short, the vectors are rows of two matrices, addressed by the indices below.
"""

from typing import NamedTuple

import numpy as np

from gxgbench_methods.solvers.likelihoods import COX
from gxgbench_methods.utils.bitset import BITS_PER_WORD, count_words

# Row indices of `RegressionState.unit_vectors`.
SAMPLE_COUNT = 0
OUTCOME_SUM = 1
ETA = 2
WEIGHT = 3
RESIDUAL = 4
RISK = 5
"""Cox only: exp(eta)."""
CUMULATIVE_SUM = 6
"""Cox only: a buffer for cumulative sums over the samples."""
INVERSE_RISK_SUM = 7
"""Cox only, indexed by event: the reciprocal of the total risk in the event's risk set."""
FIRST_RISK_SET_MEAN = 8
"""Cox only, indexed by event: this row and the next ones hold each design column's mean in the risk set."""

# Row indices of `RegressionState.coefficient_vectors`.
BETA = 0
WHITENED_GRADIENT = 1
"""The gradient of the log-likelihood, multiplied by the inverse of the Hessian's Cholesky factor."""
NEWTON_STEP = 2
WARM_START = 3
"""The coefficients of the last fit that converged, or infinity before the first one."""
ETA_SENSITIVITY = 4
"""An upper bound on the change in eta that a change of 1 in the coefficient causes."""
_COEFFICIENT_VECTOR_COUNT = 5

_MAX_GROUPED_TREES = 5
_MAX_GROUPED_COX_TREES = 2


class RegressionState(NamedTuple):
    """The arguments that the regression kernels share. Build it with `make_regression_state`."""

    family: int
    """A family code of `gxgbench_methods.solvers.likelihoods`."""
    base_count: int
    """The number of coefficients before those of the trees: the intercept (except for Cox) and covariates."""
    is_grouped: bool
    outcome_sum_of_squares: float
    design: np.ndarray
    """The design matrix, of shape (coefficients, units)."""
    unit_vectors: np.ndarray
    coefficient_vectors: np.ndarray
    cholesky_factor: np.ndarray
    """The lower Cholesky factor of the Hessian, with the reciprocals of its diagonal."""
    risk_set_ends: np.ndarray
    """For each event, the index of the last sample at risk. Samples are sorted by descending time."""
    word_event_ends: np.ndarray
    """For each word of a bitset, the number of risk sets that end in that word or an earlier one."""
    at_risk_counts: np.ndarray
    """Grouped Cox only: the number of samples at risk, of shape (groups, events)."""


def make_regression_state(
    family: int, y: np.ndarray, covariates: np.ndarray, n_trees: int, risk_set_ends: np.ndarray
) -> RegressionState:
    """Allocate the regression of `y` on `covariates` and `n_trees` trees for the family code `family`.

    For Cox, `y` is the event indicator. For the other families, `risk_set_ends` is empty.
    """
    covariate_count = covariates.shape[1]
    max_grouped_trees = _MAX_GROUPED_COX_TREES if family == COX else _MAX_GROUPED_TREES
    is_grouped = not covariate_count and n_trees <= max_grouped_trees
    base_count = covariate_count if family == COX else covariate_count + 1
    coefficient_count = base_count + n_trees
    unit_count = 2**n_trees if is_grouped else len(y)
    event_count = len(risk_set_ends)

    design = np.ones((coefficient_count, unit_count))
    unit_vectors = np.ones((FIRST_RISK_SET_MEAN + coefficient_count, max(unit_count, event_count)))
    coefficient_vectors = np.ones((_COEFFICIENT_VECTOR_COUNT, coefficient_count))
    coefficient_vectors[WARM_START] = np.inf
    if not is_grouped:
        unit_vectors[OUTCOME_SUM] = y
        design[base_count - covariate_count : base_count] = covariates.T
        max_magnitudes = np.abs(design[:base_count]).max(axis=1, initial=0)
        # The partial likelihood depends on differences of eta, whose bound is twice as large.
        sensitivities = 2 * max_magnitudes if family == COX else max_magnitudes
        coefficient_vectors[ETA_SENSITIVITY, :base_count] = sensitivities
    return RegressionState(
        family=family,
        base_count=base_count,
        is_grouped=is_grouped,
        outcome_sum_of_squares=float(y @ y),
        design=design,
        unit_vectors=unit_vectors,
        coefficient_vectors=coefficient_vectors,
        cholesky_factor=np.zeros((coefficient_count, coefficient_count)),
        risk_set_ends=risk_set_ends,
        word_event_ends=np.searchsorted(risk_set_ends, BITS_PER_WORD * np.arange(1, count_words(len(y)) + 1)),
        at_risk_counts=np.zeros((unit_count if is_grouped else 0, event_count)),
    )
