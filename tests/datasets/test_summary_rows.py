import numpy as np
import pandas as pd
import pytest

from gxgbench import read_data

LABELED_BLOCKS = {
    "abbreviations": {"Mean": "mean", "SD": "std", "Min": "min", "Max": "max"},
    "extremes": {"Min": "min", "Max": "max"},
    "one extreme": {"Max": "max"},
    "count first": {"N": "count", "Average": "mean", "Std. Dev.": "std", "Skewness": "skew"},
    "other language": {"Durchschnitt": "mean", "Zentralwert": "median", "Streuung": "std"},
    "qualified": {"Mean (all)": "mean", "SEM": "sem"},
}


@pytest.fixture(params=["S{}", "{}", "word"])
def table(request):
    """A table whose ids have a pattern, are numbers, or are arbitrary words."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("bcdfg"), 8)) for _ in range(50)]
    ids = words if request.param == "word" else [request.param.format(row + 10) for row in range(50)]
    return pd.DataFrame(rng.normal(8, 1, (50, 6)).round(2), pd.Index(ids, name="id"), list("yABCDE"))


def assert_equals_table(data, table):
    np.testing.assert_array_equal(data.X, table.drop(columns="y"))
    np.testing.assert_array_equal(data.y, table["y"])


@pytest.mark.parametrize("separator", ["", "\n", ",,,,,,\n", "\nStatistics\n"])
@pytest.mark.parametrize("block", LABELED_BLOCKS)
def test_summary_block_is_excluded(block, separator, table, write_file):
    statistics = (
        table.agg(list(LABELED_BLOCKS[block].values())).set_axis(list(LABELED_BLOCKS[block])).round(2)
    )
    data = read_data(write_file(table.to_csv() + separator + statistics.to_csv(header=False)), outcome="y")
    assert_equals_table(data, table)


def test_describe_output_is_excluded_from_dataframe(table):
    assert_equals_table(read_data(pd.concat([table, table.describe()]).rename_axis("id"), outcome="y"), table)


def test_unlabeled_statistics_are_excluded_without_ids(table, write_file):
    frame = pd.concat([table, table.agg(["mean", "median", "std"]).round(3)])
    assert_equals_table(read_data(write_file(frame.to_csv(index=False)), outcome="y"), table)


def test_subtotals_between_samples_are_excluded(table):
    subtotal = table[:40].agg(["sum"]).set_axis(["Subtotal"])
    frame = pd.concat([table[:40], subtotal, table[40:]]).rename_axis("id")
    assert_equals_table(read_data(frame, outcome="y"), table)


def test_summary_columns_are_excluded_in_either_orientation(table, write_file):
    frame = table.assign(Mean=table.mean(axis=1), SD=table.std(axis=1))
    assert_equals_table(read_data(frame, outcome="y"), table)
    transposed = table.T.assign(Mean=table.mean(), SD=table.std()).rename_axis("gene")
    assert_equals_table(read_data(write_file(transposed.to_csv()), outcome="y"), table)


def test_samples_after_blank_row_are_retained(table, write_file):
    text = table[:45].to_csv() + "\n" + table[45:].to_csv(header=False)
    assert_equals_table(read_data(write_file(text), outcome="y"), table)


def test_gene_named_max_is_retained_in_either_orientation(table, write_file):
    table = table.rename(columns={"E": "MAX"})
    assert_equals_table(read_data(table, outcome="y"), table)
    assert_equals_table(read_data(write_file(table.T.rename_axis("gene").to_csv()), outcome="y"), table)


def test_factor_level_named_total_is_retained(table):
    frame = table.reset_index(drop=True)
    frame.insert(0, "resection", ["partial", "total"] * 25)
    assert_equals_table(read_data(frame, outcome="y"), table)
