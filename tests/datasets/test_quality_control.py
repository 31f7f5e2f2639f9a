import numpy as np
import pandas as pd

from gxgbench import read_data


def test_genica_preset_applies_its_thresholds(get_exclusions):
    X = np.tile(np.resize([0.0, 1, 2, 0], 201)[:, None], 12)
    X[0, :6] = X[1, :5] = np.nan  # The first sample is excluded, and 200 remain.
    X[1:22, 6] = X[1:21, 7] = np.nan
    X[1, 6:8] = 0
    X[22, 6] = np.nan
    X[:, 8:11] = 0
    X[1:30, 8] = X[1:31, 9] = 1
    X[1:41, 10] = [2] * 9 + [1] * 31
    table = pd.DataFrame(X).add_prefix("s")
    data = read_data(table, qc="genica")
    assert list(get_exclusions(data)) == ["row 1", "s6", "s8"]
    assert data.to_frame()["s10"].value_counts().to_dict() == {0: 160, 1: 40}
    assert data.draws_genotypes
    assert "s8" in read_data(table, qc="genica", min_carriers=29).names
    assert "s9" not in read_data(table, min_maf=0.1).names


def test_hwe_filter_tests_controls_and_reports_it():
    equilibrium = np.repeat([0, 1, 2], [25, 50, 25])
    homozygotes = np.repeat([0, 2], 50)
    table = pd.DataFrame(
        {
            "y": np.repeat([0, 1], 100),
            "valid": np.tile(equilibrium, 2),
            "fails_in_cases": np.concatenate([equilibrium, homozygotes]),
            "fails_in_controls": np.concatenate([homozygotes, equilibrium]),
            "X:500": np.tile(homozygotes, 2),
        }
    )
    data = read_data(table, outcome="y", min_hwe_p=1e-6)
    assert data.names == ("valid", "fails_in_cases", "X:500")
    assert "100 controls only, so this filter depends on the outcome" in str(data)
    data = read_data(table, outcome="y", min_hwe_p=1e-6, hwe_samples="all")
    assert data.names == ("valid", "X:500")
    assert "depends on the outcome" not in str(data)
