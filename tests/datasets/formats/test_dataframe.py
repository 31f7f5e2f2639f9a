import numpy as np
import pandas as pd

from gxgbench import read_data


def test_parquet_index_gives_ids(study, assert_equals_study):
    study.set_index("id").to_parquet("data.parquet")
    assert_equals_study(read_data("data.parquet", outcome="y"))


def test_nested_columns_are_excluded(study, assert_equals_study, get_exclusions):
    study.assign(tags=[[1, 2]] * 30, fields=[{"a": 1}] * 30).to_parquet("data.parquet")
    data = read_data("data.parquet", outcome="y")
    assert_equals_study(data)
    assert get_exclusions(data) == dict.fromkeys(["tags", "fields"], "lists or other nested values")


def test_nullable_dtypes_are_read(study, assert_equals_study):
    data = read_data(study.convert_dtypes(), outcome="y")
    assert_equals_study(data)
    assert (data.name, data.outcome_name) == ("DataFrame", "y")


def test_input_frame_is_not_modified(study, assert_equals_study):
    frame = study.assign(rs1=study["rs1"] + 1)
    original_frame = frame.copy()
    assert_equals_study(read_data(frame, outcome="y", coding="123"))
    pd.testing.assert_frame_equal(frame, original_frame)


def test_long_integer_ids_are_exact(study):
    ids = 10**17 + 3 * np.arange(30)
    assert read_data(study.assign(id=ids)).ids == tuple(map(str, ids))
