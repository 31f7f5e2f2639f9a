from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import gxgbench
from tests.reporting.synthetic_results import write_synthetic_store

CRITERION_PLUGIN = """
import gxgbench

@gxgbench.hookimpl
def register_metrics():
    return {
        "cost": gxgbench.Metric(lambda *_: 0, "lower", criterion="Economy"),
        "mae": gxgbench.Metric(lambda *_: 0, "lower", criterion="Prediction", criterion_order=39),
        "unranked": gxgbench.Metric(lambda *_: 0, "higher"),
    }
"""


def write_scores(scores, metric="mse", split_overlap=0.0):
    """Write a store of `scores`, which maps a method, or a scenario and a method, to scores or statuses."""
    cells = {}
    for key, values in scores.items():
        tasks = [value if isinstance(value, str | None) else {metric: value} for value in values]
        cells[key if isinstance(key, tuple) else ("s", key)] = tasks
    return write_synthetic_store(Path("store"), cells, split_overlap=split_overlap)


def read_table(directory, table_name, metric="mse"):
    """Return the table `table_name` for `directory`, restricted to `metric` unless it is the ranking."""
    table = gxgbench.report(directory, format=(), table=table_name)
    return table if table_name == "ranking" else table[table.score == metric]


def draw_noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def test_tables_have_documented_columns():
    directory = write_scores({"a": [1, 2], "b": [2, 4]})
    table_names = ("summary", "differences", "ranking")
    assert {name: " ".join(read_table(directory, name).columns) for name in table_names} == {
        "summary": "scenario method score mean se n best control failed skipped pending unconverged "
        "short tuning",
        "differences": "scenario score method rival n difference se low high p p_adjusted better "
        "more_replicates",
        "ranking": "rank method scenarios wins se best wins_Prediction",
    }


def test_differences_match_paired_t_test_with_bonferroni_correction():
    a, b, c = 5 + draw_noise(3, 12) + 3 * draw_noise(12, seed=1)
    row = read_table(write_scores({"a": a, "b": b, "c": c, "bound": a - 9}), "differences").iloc[0]
    expected = stats.ttest_rel(a, b)
    assert (row.method, row.rival, row.n) == ("a", "b", 12)
    assert (row.p, row.p_adjusted) == pytest.approx((expected.pvalue, min(1, 3 * expected.pvalue)))
    assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval(1 - 0.05 / 3)))


def test_partial_results_are_paired_by_replicate():
    directory = write_scores({"a": [1.5, "error", 30.5, 4.5, None], "b": [None, 20.0, 30.0, 3.0, 50.0]})
    row = read_table(directory, "differences").iloc[0]
    assert (row.n, row.difference) == (2, 1.0)
    summary = read_table(directory, "summary").set_index("method").loc["a"]
    assert (summary.n, summary.failed, summary.pending) == (3, 1, 1)
    assert summary.se == pytest.approx(stats.sem([1.5, 30.5, 4.5]))


def test_split_overlap_increases_standard_errors_and_required_replicates():
    a, b = 5 + draw_noise(2, 20)
    directory = write_scores({"a": a, "b": b}, split_overlap=0.25)
    assert read_table(directory, "summary").se.iloc[0] == pytest.approx(
        np.sqrt(a.var(ddof=1) * (1 / 20 + 0.25))
    )
    row = read_table(directory, "differences").iloc[0]
    assert row.se == pytest.approx(np.sqrt((a - b).var(ddof=1) * (1 / 20 + 0.25)))
    assert row.more_replicates == np.inf


@pytest.mark.parametrize(("metric", "sign"), [("mse", 1), ("auc", -1)])
def test_best_flag_includes_tied_methods_and_excludes_controls(metric, sign):
    replicate_effects = 10 * draw_noise(30)
    residuals = 0.1 * draw_noise(4, 30, seed=1)
    residuals -= residuals.mean(axis=1, keepdims=True)
    offsets = {"second": 0.01, "first": 0, "third": 0.5, "bound": -5}
    scores = {
        method: sign * (replicate_effects + method_residuals + offset)
        for (method, offset), method_residuals in zip(offsets.items(), residuals, strict=True)
    }
    directory = write_scores(scores, metric)
    assert list(read_table(directory, "summary", metric).query("best").method) == ["second", "first"]
    ranking = read_table(directory, "ranking")
    assert set(ranking.method[ranking.best]) == {"second", "first"}
    assert list(ranking.method)[2:] == ["third"]


def test_familywise_error_rate_is_controlled_for_equal_methods():
    values = 9 + draw_noise(300, 5, 8)
    pairs = read_table(
        write_scores({(f"s{i}", f"m{j}"): values[i, j] for i in range(300) for j in range(5)}), "differences"
    )
    error_count = (pairs.better != "").groupby(pairs.scenario).any().sum()
    assert error_count > 0
    assert stats.binomtest(error_count, 300, 0.05, "greater").pvalue > 0.05


@pytest.mark.parametrize(
    ("replicate_count", "is_significant"), [(1, False), (2, False), (3, False), (10, True)]
)
@pytest.mark.parametrize("difference", [1, 0.2])
def test_constant_difference_is_significant_only_with_enough_replicates(
    replicate_count, is_significant, difference
):
    directory = write_scores({"a": [3] * replicate_count, "b": [3 + difference] * replicate_count})
    assert (read_table(directory, "differences").better.iloc[0] == "a") == is_significant
    assert read_table(directory, "ranking").best.all() != is_significant


def test_additional_replicates_attain_nominal_power():
    differences = stats.zscore(draw_noise(10), ddof=1) + 0.4
    row = read_table(write_scores({"a": 5 + differences, "b": [5] * 10}), "differences").iloc[0]
    n = 10 + row.more_replicates
    power = stats.nct.sf(stats.t.isf(0.025, n - 1), n - 1, 0.4 * n**0.5)
    assert power == pytest.approx(0.8, abs=0.015)


def test_ranking_counts_failed_tasks_as_losses():
    scores = {
        "failing": [1, "error", "timeout", "crashed"],
        "reliable": [2, 9, 9, 9],
        "skipped": ["skipped"] * 4,
    }
    ranking = read_table(write_scores(scores), "ranking")
    assert dict(zip(ranking.method, ranking.wins, strict=True)) == {"reliable": 0.75, "failing": 0.25}


def test_ranking_weights_scenarios_equally():
    scores = {
        ("large", "a"): [1] * 50,
        ("large", "b"): [2] * 50,
        ("small", "a"): [2, 1],
        ("small", "b"): [1, 1],
    }
    assert list(read_table(write_scores(scores), "ranking").wins) == [(1 + 0.25) / 2, (0 + 0.75) / 2]


def test_ranking_uses_criteria_declared_by_plugin_metrics(tmp_path):
    plugin_path = tmp_path / "criterion_plugin.py"
    plugin_path.write_text(CRITERION_PLUGIN)
    cells = {
        ("s", "a"): [{"tp30_int": 2, "tp50_int": 2, "mse": 1, "mae": 2, "cost": 1, "unranked": 1}],
        ("s", "b"): [{"tp30_int": 1, "tp50_int": 3, "mse": 2, "mae": 1, "cost": 2, "unranked": 2}],
    }
    directory = write_synthetic_store(tmp_path / "store", cells, plugins=[plugin_path])
    win_rates = (
        gxgbench.report(directory, (), table="ranking").set_index("method").filter(like="wins_").loc["a"]
    )
    assert list(win_rates.items()) == [("wins_Interactions", 1), ("wins_Prediction", 0), ("wins_Economy", 1)]


@pytest.mark.parametrize(
    ("metric", "value", "rounding_error"), [("mse", 2.5, -3e-12), ("mse", 1e9, -1e-4), ("auc", 0, 1e-16)]
)
def test_rounding_difference_is_tie(metric, value, rounding_error):
    directory = write_scores({"a": [value] * 30, "b": [value + rounding_error] * 30}, metric)
    row = read_table(directory, "differences", metric).iloc[0]
    assert (row.difference, row.p, row.better) == (0, 1, "")
    assert read_table(directory, "summary", metric).best.all()
    ranking = gxgbench.report(directory, "md", table="ranking")
    assert ranking[["method", "rank", "wins", "best"]].to_numpy().tolist() == [
        ["a", 1, 0.5, True],
        ["b", 1, 0.5, True],
    ]
    assert "a has the best mean" in (directory / "report.md").read_text()


@pytest.mark.parametrize(("first", "second"), [(1e-12, 4e-12), (1, 1 + 1e-7)])
def test_small_difference_beyond_rounding_is_win(first, second):
    directory = write_scores({"a": [first] * 30, "b": [second] * 30})
    assert read_table(directory, "differences").better.iloc[0] == "a"
    assert list(read_table(directory, "ranking").wins) == [1, 0]


def test_mean_difference_that_cancels_is_zero():
    row = read_table(write_scores({"a": [0.1, 0.2, 0], "b": [0, 0, 0.3]}), "differences").iloc[0]
    assert (row.difference, row.more_replicates) == (0, np.inf)


def test_single_replicate_tie_names_both_methods():
    directory = write_scores({"a": [1], "b": [1 - 3e-12]})
    gxgbench.report(directory, "md")
    assert "a and b are tied for first" in (directory / "report.md").read_text()


def test_plugin_criteria_do_not_displace_figures(tmp_path):
    plugin_path = tmp_path / "criterion_plugin.py"
    plugin_path.write_text(CRITERION_PLUGIN)
    cells = {
        (f"wu:n={n}", "a"): [{"tp30_int": 2, "tp30_main": 1, "mse": 1, "cost": 1}] * 2 for n in (50, 100)
    }
    directory = write_synthetic_store(tmp_path / "store", cells, plugins=[plugin_path])
    gxgbench.report(directory, "md")
    assert {path.stem for path in directory.glob("figures/*.svg")} == {
        f"{kind}-{criterion}"
        for kind in ("distribution", "sweep-n")
        for criterion in ("interactions", "prediction", "economy")
    }
