import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def expression_file(tmp_path):
    """A table of the genes A to F, with mean 50 and different scales, and the outcome y = (A-50)(B-50)."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 6)) * [1, 10, 100, 1, 1, 1] + 50, columns=list("ABCDEF"))
    path = tmp_path / "expression.csv"
    table.assign(y=(table["A"] - 50) * (table["B"] - 50)).to_csv(path, index=False)
    return path
