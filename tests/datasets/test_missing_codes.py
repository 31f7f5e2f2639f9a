import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {"y": rng.normal(size=200), "age": rng.integers(30, 70, 200), "g": rng.normal(8, 2, 200)}
    return pd.DataFrame(columns | {"h": rng.normal(size=200)}).round(2).astype(float)


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("code", [-9, -99, -999, -9999, 999, 9999, -999.9])
def test_distant_code_is_missing_in_outcome_covariate_and_gene(code, count, table):
    for index, name in enumerate(table):
        table.loc[40 * index : 40 * index + count - 1, name] = code
    data = read_data(table, outcome="y", covariates="age")
    expected = table.replace(code, np.nan)[count:]
    np.testing.assert_array_equal(data.y, expected["y"])
    np.testing.assert_array_equal(data.X, expected[["g", "h", "age"]])
    assert f"Read {code} as missing" in str(data)


def test_several_codes_in_one_column_are_missing(table):
    table.loc[:2, "g"] = [-9, -99, 999]
    assert np.isnan(read_data(table).to_frame()["g"]).sum() == 3


@pytest.mark.parametrize(
    ("code", "values"),
    [(-9, np.arange(-20, 20)), (-9, np.arange(-9, 31)), (99, np.arange(60, 100)), (999, 37 * np.arange(40))],
)
def test_code_within_range_is_value(code, values, table):
    table["y"] = np.resize(values, 200)
    table["g"] = np.random.default_rng(1).permutation(table["y"])
    data = read_data(table, outcome="y", family="gaussian")
    assert (data.y == code).sum() == (data.to_frame()["g"] == code).sum() == 5


def test_keep_retains_code(table):
    table.loc[:9, ["y", "g"]] = -9
    data = read_data(table, outcome="y", keep=["y", "g"])
    assert (data.y[0], data.to_frame()["g"].iloc[0]) == (-9, -9)


def test_frequent_code_near_other_values_requires_option(table):
    table["y"] = (5 * table["y"]).round(2) + 0.001
    table.loc[:29, "y"] = -9
    with pytest.raises(InputError, match=r"'-9' occurs 30 times.*na='-9'.*keep='y'"):
        read_data(table, outcome="y")
    assert len(read_data(table, outcome="y", na="-9").y) == 170
    assert len(read_data(table, outcome="y", keep="y").y) == 200


def test_outlier_equal_to_code_by_chance_is_value():
    counts = np.random.default_rng(0).poisson(np.linspace(5, 120, 50), size=(60, 50))
    counts[0, 0] = 99
    data = read_data(pd.DataFrame(counts).add_prefix("g"), normalize="none")
    np.testing.assert_array_equal(data.X, counts)


def test_positive_factor_level_is_not_code(table):
    table["site"] = [1, 2, 99, -9] * 50
    assert read_data(table, factors="site").levels == {4: ("1", "2", "99")}
