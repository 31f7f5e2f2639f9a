import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data


def test_duplicate_ids_require_option(study):
    study.loc[9, "id"] = "0003"
    with pytest.raises(InputError, match=r"the id '0003' 2 times \(row 1 \(0003\) and row 10"):
        read_data(study, outcome="y")
    assert read_data(study, outcome="y", one_per="id").y.tolist() == study["y"].drop(9).tolist()
    groups = read_data(study, outcome="y", group="id").groups
    assert groups[9] == groups[0]
    assert len(set(groups)) == 29


@pytest.mark.parametrize(
    ("condition", "expected_rows"),
    [
        ("site=A", [0, 3]),
        ("site != a", [1, 2]),
        ("site=b,c", [1]),
        ("site=a,d", [0, 2, 3]),
        ("age>=50", [2, 3, 4]),
    ],
)
def test_filter_retains_matching_rows(condition, expected_rows):
    table = pd.DataFrame(
        {"g": [0.5, 1.5, 2.5, 3.5, 4.5], "site": ["a", "b,c", "d", "a", None], "age": [30, 999, 50, 60, 70]}
    )
    table = pd.concat([table, table.assign(g=table["g"] + 5)], ignore_index=True)
    expected = [row + offset for offset in (0.5, 5.5) for row in expected_rows]
    assert read_data(table, where=condition).X[:, 0].tolist() == expected


def test_filter_on_absent_value_is_rejected(study):
    with pytest.raises(InputError, match="Did you mean 'white'"):
        read_data(study.assign(race=["white", "asian"] * 15), where="race=whte")


def test_filter_on_outcome_is_reported(study):
    assert "selects rows by their outcome" in str(read_data(study, outcome="y", where="y>-2"))


def test_exclusion_is_reported_only_if_associated_with_outcome(study):
    table = study.assign(is_high=study["y"] > 0, is_odd=np.arange(30) % 2).drop(columns="rs1")
    assert "depends on the outcome" in str(read_data(table, outcome="y", where="is_high=1"))
    assert "depends on the outcome" not in str(read_data(table, outcome="y", where="is_odd=1"))
    table["status"] = ["case"] * 15 + ["control"] * 15
    table["site"] = ["a"] * 13 + ["b"] * 17
    summary = str(read_data(table, outcome="status", where="site=b"))
    assert "13 of 15 rows with status 'case' and 0 of 15 rows with status 'control'" in summary
