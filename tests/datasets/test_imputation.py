import numpy as np
import pytest
from numpy import nan

from gxgbench import Data
from gxgbench.datasets.imputation import impute_missing_values


def test_complete_data_are_returned_unchanged():
    data = Data(np.eye(3), np.arange(3.0))
    assert impute_missing_values(data) is data


def test_imputation_uses_only_training_rows():
    X = np.array([[1, 2, nan], [2, 2, nan], [9, 0, nan], [nan, nan, nan], [nan, 1, nan]])
    X_test = np.array([[nan, nan, nan], [500, 0, 7], [500, 0, 7], [500, 0, 7]])
    data = Data(X, np.arange(5.0), X_test, np.arange(4.0), snps=[1])
    imputed_data = impute_missing_values(data)
    assert imputed_data.X[3].tolist() == imputed_data.X_test[0].tolist() == [2, 2, 0]
    assert "11 missing" in imputed_data.notes[-1]
    assert np.isnan(data.X).sum() == 8


def test_drawn_genotypes_follow_training_distribution():
    X = np.array([0, 0, 0, 2] + [nan] * 4000)[:, None]
    imputed_data = impute_missing_values(Data(X, np.zeros(len(X)), snps=[0]), np.random.default_rng(0))
    assert set(imputed_data.X.ravel()) == {0, 2}
    assert np.mean(imputed_data.X == 2) == pytest.approx(0.25, abs=0.03)
