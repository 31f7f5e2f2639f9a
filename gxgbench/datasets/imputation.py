"""Imputation of missing values, which is fitted on the training rows and applied to all rows."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gxgbench.utils.text import format_count

if TYPE_CHECKING:
    from gxgbench.base.scenario import Data


def impute_missing_values(data: Data, rng: np.random.Generator | None = None) -> Data:
    """Replace each NaN in `data` with its column's training median, or the mode for a SNP or a factor.

    With `rng`, SNPs and factors are drawn from their training distribution instead.
    """
    matrices = [data.X] if data.X_test is None else [data.X, data.X_test]
    if not any(np.isnan(matrix.sum()) for matrix in matrices):
        return data
    X = np.concatenate(matrices)
    training_count = len(data.X)
    missing_mask = np.isnan(X)
    if not missing_mask.any():  # Infinities of both signs also sum to NaN.
        return data
    categorical_columns = {*data.snps, *data.factors}
    incomplete_columns = np.flatnonzero(missing_mask.any(axis=0))
    for column in incomplete_columns:
        is_missing = missing_mask[:, column]
        training_values = X[:training_count, column][~is_missing[:training_count]]
        if not training_values.size:
            X[is_missing, column] = 0
        elif column not in categorical_columns:
            X[is_missing, column] = np.median(training_values)
        elif rng is None:
            X[is_missing, column] = np.bincount(training_values.astype(np.intp)).argmax()
        else:
            X[is_missing, column] = rng.choice(training_values, is_missing.sum())
    note = (
        f"Imputed {format_count(missing_mask.sum(), 'missing value')} in "
        f"{format_count(len(incomplete_columns), 'column')} from the training rows."
    )
    X_test = None if data.X_test is None else X[training_count:]
    return replace(data, X=X[:training_count], X_test=X_test, notes=(*data.notes, note))
