"""Marginal screening by the score statistic of each column."""

from collections.abc import Sequence

import numpy as np

from gxgbench.base.outcomes import Family
from gxgbench_methods.solvers.likelihoods import compute_derivatives, encode_outcome, whiten_columns
from gxgbench_methods.solvers.proximal_newton import fit_null_model
from gxgbench_methods.utils.standardization import Standardizer

_BLOCK_VALUE_COUNT = 2**17  # A block of this many values fits in the CPU cache.
_MIN_BLOCK_COLUMNS = 16
_MIN_RELATIVE_EIGENVALUE = 1e-10  # A smaller eigenvalue means that covariates are collinear.
_MIN_RELATIVE_VARIANCE = 1e-9  # A smaller adjusted variance means that the covariates explain a column.


def compute_score_statistics(
    X: np.ndarray, y: np.ndarray, family: Family, covariates: Sequence[int] = ()
) -> np.ndarray:
    """Return Rao's chi-squared statistic for adding each column of `X` to the null model of `y` in `family`.

    The null model holds the columns with the indices `covariates`, and treats tied event times by Breslow's
    method. The statistic is 0 for a column that is constant or that the covariates explain.
    """
    outcome = encode_outcome(y, family)
    covariate_columns = X.T[list(covariates)].astype(float)
    base_columns = Standardizer(covariate_columns).transform_columns(covariate_columns)
    if family != "cox":
        base_columns = np.vstack((np.ones(len(X)), base_columns))
    eta = fit_null_model(outcome, base_columns).eta
    _, residual, weight = compute_derivatives(outcome, eta)
    whitened_base = whiten_columns(outcome, eta, weight, base_columns)
    weighted_base = weight * base_columns
    inverse_information = np.linalg.pinv(
        whitened_base @ whitened_base.T, rcond=_MIN_RELATIVE_EIGENVALUE, hermitian=True
    )
    # This step is zero at a maximum-likelihood fit, but not at the ridge fit that is used under separation.
    base_newton_step = inverse_information @ (base_columns @ residual)

    statistics = np.zeros(X.shape[1])
    block_size = max(_MIN_BLOCK_COLUMNS, _BLOCK_VALUE_COUNT // len(X))
    for start in range(0, X.shape[1], block_size):
        block_slice = np.s_[start : start + block_size]
        # Subtracting the first sample makes a constant column exactly 0, and removes a large offset.
        block = np.subtract(X[:, block_slice], X[0, block_slice], dtype=float)
        scores = residual @ block
        if family == "cox":
            whitened_columns = whiten_columns(outcome, eta, weight, np.ascontiguousarray(block.T))
            cross_information = whitened_base @ whitened_columns.T
            information = np.vecdot(whitened_columns, whitened_columns)
        else:
            # The Hessian is `diag(weight)`, so the transposed copy that `whiten_columns` needs is avoidable.
            cross_information = weighted_base @ block
            information = weight @ np.square(block, out=block)
        scores -= base_newton_step @ cross_information
        loadings = inverse_information @ cross_information
        variances = information - np.einsum("kj,kj->j", loadings, cross_information)
        is_testable = variances > _MIN_RELATIVE_VARIANCE * information
        np.divide(scores**2, variances, out=statistics[block_slice], where=is_testable)
    dispersion = np.mean(residual**2) if family == "gaussian" else 1.0
    return statistics / (dispersion or 1.0)
