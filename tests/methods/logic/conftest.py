import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from gxgbench.base.outcomes import survival


class ReferenceData(NamedTuple):
    X: np.ndarray
    """400 samples of 20 binary columns."""
    outcomes: dict[str, np.ndarray]
    """The outcome for each family except Poisson."""


@pytest.fixture(scope="session")
def reference_data(reference_directory):
    """The data set on which the R packages were run."""
    table = pd.read_csv(reference_directory / "logic" / "data.csv")
    outcomes = {
        "binomial": table["y_binary"].to_numpy(float),
        "gaussian": table["y_linear"].to_numpy(),
        "cox": survival(table["status"], table["time"]),
    }
    return ReferenceData(table.filter(regex=r"^X").to_numpy(float), outcomes)


@pytest.fixture(scope="session")
def reference_outputs(reference_directory):
    """The outputs of the R packages on `reference_data`, keyed by file stem."""
    return {
        path.stem: json.loads(path.read_text()) for path in (reference_directory / "logic").glob("*.json")
    }
