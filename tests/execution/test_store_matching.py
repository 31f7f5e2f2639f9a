"""A stored result is reused exactly when its data, and everything that its method read, are unchanged."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench.execution import store_matching
from gxgbench.results.loader import open_results
from tests.support.assertions import assert_same_results
from tests.support.distributions import install_distribution

BOTH_METHODS = ["random_ranking", "second_ranking"]
METHOD_PLUGIN = """
import functools, importlib, os, subprocess, sys
from pathlib import Path

import gxgbench

{module_code}

class Mine(gxgbench.Method):
    def fit(self, X, y):
        with open(os.environ["FIT_LOG"], "a") as log:
            log.write("Mine\\n")
        self.ranking_ = self.selected_ = [(int({column_expression}),)]
        return self

@gxgbench.hookimpl
def register_methods():
    return {{"mine": Mine}}
"""
SCREEN_SOURCE = """
def read_scores(X, y, family, covariates):
    return list(map(float, Path("scores.txt").read_text().split()))

@gxgbench.hookimpl
def register_screens():
    return {"from_file": read_scores}

@gxgbench.hookimpl
def register_defaults():
    return {"screen": "from_file"}
"""
SCENARIO_PLUGIN = """
import os
from pathlib import Path

import numpy as np

import gxgbench

class Custom(gxgbench.Scenario):
    def draw(self, rng):
        X = rng.normal(size=(20, 5))
        y = X[:, 0] + rng.normal(size=20)
        truth = gxgbench.Truth([(0,)])
        snps = []
        {statement}
        return gxgbench.Data(X[:10], y[:10], X[10:], y[10:], truth, snps=snps)

@gxgbench.hookimpl
def register_scenarios():
    return {{"custom": Custom}}
"""


@pytest.fixture
def run_custom_method(run_toy_study, toy_plugin):
    """A function that returns the true main effects of the plugin's method: 1 for column 0, otherwise 0."""

    def run_method(**keywords):
        rows = run_toy_study(["mine", "random_ranking"], plugins=[toy_plugin, "mine.py"], **keywords)
        return rows.query("method == 'mine'")["tp_main"].tolist()

    return run_method


@pytest.fixture
def run_custom_scenario(run_toy_study, toy_plugin):
    def run_scenario(methods, statement="pass", **keywords):
        Path("custom.py").write_text(SCENARIO_PLUGIN.format(statement=statement))
        return run_toy_study(methods, scenarios="custom", plugins=[toy_plugin, "custom.py"], **keywords)

    return run_scenario


def write_method_plugin(column_expression, module_code=""):
    Path("mine.py").write_text(
        METHOD_PLUGIN.format(column_expression=column_expression, module_code=module_code)
    )


def count_stored_rows():
    return gxgbench.load_results("out").groupby(["scenario", "method"]).size().to_dict()


@pytest.mark.parametrize(
    ("file_name", "template", "column_expression", "module_code"),
    [
        ("column.txt", "{}", "Path(__file__).with_name('column.txt').read_text()", ""),
        ("column.txt", "{}", "COLUMN", "COLUMN = Path('column.txt').read_text()"),
        ("column.txt", "{}", "subprocess.check_output(['cat', 'column.txt'])", ""),
        ("column.txt", "{}", "subprocess.check_output('cat ../column.txt', shell=True, cwd='out')", ""),
        ("column.txt", "{}", "np.memmap('column.txt')[0] - ord('0')", "import numpy as np"),
        (
            "column.txt",
            "{}",
            "next(futures.ThreadPoolExecutor().map(Path.read_text, [Path('column.txt')]))",
            "from concurrent import futures",
        ),
        ("column.parquet", "{}", "pyarrow.OSFile('column.parquet').read()", "import pyarrow"),
        ("column_helper.py", "COLUMN = {}", "column_helper.COLUMN", "import column_helper"),
        ("column_helper.py", "COLUMN = {}", "importlib.import_module('column' + '_helper').COLUMN", ""),
    ],
    ids=[
        "read-in-fit",
        "read-on-import",
        "subprocess",
        "shell",
        "memmap",
        "thread",
        "compiled-reader",
        "imported",
        "imported-dynamically",
    ],
)
def test_changed_input_recomputes_only_its_method(
    run_custom_method, pop_fit_log, file_name, template, column_expression, module_code
):
    write_method_plugin(column_expression, module_code)
    Path(file_name).write_text(template.format(0))
    assert run_custom_method() == [1, 1, 1]
    pop_fit_log()
    Path(file_name).write_text(template.format(3))
    assert run_custom_method(replicates=2) == [0, 0]
    assert pop_fit_log() == ["Mine"] * 2
    assert count_stored_rows() == {("toy", "mine"): 2, ("toy", "random_ranking"): 3}
    Path(file_name).write_text(template.format(0))
    assert run_custom_method() == [1, 1, 1]
    assert pop_fit_log() == []


def test_copied_project_checks_its_own_data_file(run_toy_study, toy_plugin):
    write_method_plugin("(Path(__file__).parents[1] / 'column.txt').read_text()")
    for project, column, true_positive_count in (("original", 0, 1), ("copy", 3, 0)):
        Path(project, "methods").mkdir(parents=True)
        Path(project, "column.txt").write_text(str(column))
        plugin_path = Path("mine.py").copy_into(Path(project, "methods"))
        rows = run_toy_study("mine", plugins=[toy_plugin, plugin_path], replicates=1)
        assert rows["tp_main"].tolist() == [true_positive_count]


def test_file_read_by_screen_is_an_input():
    write_method_plugin("0", SCREEN_SOURCE)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=["y", "a", "b", "c"])
    for scores, expected_term in (("9 0 0", "a"), ("0 0 9", "c")):
        Path("scores.txt").write_text(scores)
        terms = gxgbench.fit(table, outcome="y", screen=1, methods="mine", plugins="mine.py", jobs=1)
        assert terms["term"].tolist() == [expected_term]


def test_cells_fitted_with_other_method_code_get_distinct_label(run_toy_study, toy_plugin):
    def list_method_labels(column, scenarios):
        write_method_plugin(column)
        run_toy_study("mine", scenarios=scenarios, plugins=[toy_plugin, "mine.py"], replicates=1)
        return gxgbench.load_results("out")["method"].tolist()

    assert list_method_labels(0, ["toy", "toy:n=20"]) == ["mine", "mine"]
    current_label, earlier_label = list_method_labels(3, "toy")
    assert current_label == "mine" and earlier_label.startswith("mine (code ")
    assert list_method_labels(3, "toy:n=20") == ["mine", "mine"]


def test_bundled_plugins_record_no_file_inputs():
    gxgbench.run(scenarios="wu:p=20,family=cox", methods="iform", replicates=1, jobs=1)
    with open_results("results") as results:
        (cell,) = results.cells
        assert results.store.read_inputs(cell.signature) == []
        assert dict(results.store.read_inputs(cell.data_signature)).keys() == {"code"}


def test_upgraded_library_recomputes_method(run_custom_method, pop_fit_log, tmp_path, monkeypatch):
    site_directory = tmp_path / "site-packages"
    install_distribution(site_directory, "column_library", "1", {"column_library.py": "COLUMN = 0"})
    monkeypatch.syspath_prepend(site_directory)
    write_method_plugin("column_library.COLUMN", "import column_library")
    assert run_custom_method() == [1, 1, 1]
    pop_fit_log()
    install_distribution(site_directory, "column_library", "2", {"column_library.py": "COLUMN = 3"})
    assert run_custom_method() == [0, 0, 0]
    assert pop_fit_log() == ["Mine"] * 3


def test_script_variable_read_from_file_recomputes_method():
    write_method_plugin("COLUMN", "COLUMN = Path('column.txt').read_text()")
    with Path("mine.py").open("a") as script:
        script.write(
            "print(gxgbench.run(methods=Mine, scenarios='noise:p=10', replicates=1, jobs=1).status[0])"
        )
    for column in ("0", "3", "3"):
        Path("column.txt").write_text(column)
        assert subprocess.check_output([sys.executable, "mine.py"], text=True) == "ok\n"
    assert Path("fits.log").read_text().split() == ["Mine"] * 2


def test_comment_and_docstring_in_method_recompute_nothing(run_custom_method, pop_fit_log):
    write_method_plugin("0")
    run_custom_method()
    pop_fit_log()
    source = Path("mine.py").read_text().replace("Method):\n", 'Method):\n    """A docstring."""\n')
    Path("mine.py").write_text(f"# A comment.\n{source}")
    assert run_custom_method() == [1, 1, 1]
    assert pop_fit_log() == []


def test_force_recomputes_requested_tasks(run_custom_method, pop_fit_log, monkeypatch):
    write_method_plugin("os.environ['COLUMN']")
    monkeypatch.setenv("COLUMN", "0")
    assert run_custom_method() == [1, 1, 1]
    pop_fit_log()
    monkeypatch.setenv("COLUMN", "3")
    assert run_custom_method(force=True) == [0, 0, 0]
    assert pop_fit_log() == ["Mine"] * 3 + ["RandomRanking"] * 3
    assert count_stored_rows() == {("toy", "mine"): 3, ("toy", "random_ranking"): 3}


@pytest.mark.parametrize("statement", ["pass  # a comment", "unused_mean = X.mean()", "X *= 1 + 1e-15"])
def test_scenario_edit_that_keeps_data_keeps_all_rows(run_custom_scenario, pop_fit_log, statement):
    run_custom_scenario("random_ranking")
    pop_fit_log()
    run_custom_scenario("second_ranking", statement)
    run_custom_scenario("random_ranking", statement)
    assert pop_fit_log() == ["SecondRanking"] * 3
    assert count_stored_rows() == {("custom", "random_ranking"): 3, ("custom", "second_ranking"): 3}


@pytest.mark.parametrize(
    "statement",
    ["X[17, 3] += 1e-3", "truth = gxgbench.Truth([(1,)])", "snps = [4]", "y[0] += y[1] < -1"],
    ids=["one-value", "truth", "column-role", "some-replicates"],
)
def test_scenario_edit_that_changes_data_keeps_both_versions(run_custom_scenario, pop_fit_log, statement):
    original_rows = run_custom_scenario(BOTH_METHODS, replicates=20)
    assert set(run_custom_scenario("random_ranking", statement)["scenario"]) == {"custom (version 2)"}
    assert count_stored_rows() == {
        ("custom", "random_ranking"): 20,
        ("custom", "second_ranking"): 20,
        ("custom (version 2)", "random_ranking"): 3,
    }
    pop_fit_log()
    assert_same_results(run_custom_scenario(BOTH_METHODS, replicates=20), original_rows)
    assert pop_fit_log() == []


def test_file_read_by_scenario_is_an_input(run_custom_scenario):
    labels = []
    for scale in ("1", "1.0", "2"):
        Path("scale.txt").write_text(scale)
        rows = run_custom_scenario("random_ranking", "y *= float(Path('scale.txt').read_text())")
        labels.append(rows["scenario"][0])
    assert labels == ["custom", "custom", "custom (version 2)"]


def test_repaired_scenario_keeps_its_label(run_custom_scenario):
    assert set(run_custom_scenario("random_ranking", "1 / 0")["status"]) == {"error"}
    assert set(run_custom_scenario("random_ranking")["status"]) == {"ok"}
    assert count_stored_rows() == {("custom", "random_ranking"): 3}


def test_undetected_data_change_is_an_error_until_forced(run_custom_scenario, monkeypatch):
    statement = "y *= int(os.environ['SCALE'])"
    monkeypatch.setenv("SCALE", "1")
    run_custom_scenario("random_ranking", statement)
    monkeypatch.setenv("SCALE", "2")
    rows = run_custom_scenario("second_ranking", statement)
    assert set(rows["status"]) == {"error"} and "force=True" in rows["reason"][0]
    rows = run_custom_scenario("second_ranking", statement, force=True)
    assert set(rows["status"]) == {"ok"} and set(rows["scenario"]) == {"custom (version 2)"}


def test_changed_reader_makes_file_scenario_compare_its_data(run_toy_study, monkeypatch, caplog):
    pd.DataFrame(np.random.default_rng(0).normal(size=(60, 20))).add_prefix("g").to_csv(
        "genes.csv", index=False
    )
    scenarios = ["plasmode:file=genes.csv", "toy"]
    run_toy_study("random_ranking", scenarios=scenarios)
    compute_digest = store_matching.compute_source_digest
    monkeypatch.setattr(
        store_matching,
        "compute_source_digest",
        lambda name: "edited" if name == "gxgbench.datasets.loader" else compute_digest(name),
    )
    monkeypatch.setattr(store_matching.logger, "propagate", True)
    with caplog.at_level("INFO", "gxgbench"):
        run_toy_study("random_ranking", scenarios=scenarios)
    assert "Drawing 3 stored replicates again" in caplog.text


@pytest.mark.parametrize(
    ("keywords", "expected_key"),
    [
        ({"seed": 5}, ("toy (seed 5)", "random_ranking")),
        ({"fixed_data": True}, ("toy (fixed data)", "random_ranking")),
        ({"method_seed": 5}, ("toy", "random_ranking (method seed 5)")),
        ({"scenarios": {"name": "toy", "n": 20, "label": "toy"}}, ("toy (n=20)", "random_ranking")),
    ],
)
def test_other_seeds_or_settings_get_a_distinct_label(run_toy_study, pop_fit_log, keywords, expected_key):
    first_rows = run_toy_study(BOTH_METHODS)
    second_rows = run_toy_study("random_ranking", **keywords)
    assert set(first_rows["mse"][1:3]).isdisjoint(second_rows["mse"])
    expected_counts = {("toy", "random_ranking"): 3, ("toy", "second_ranking"): 3, expected_key: 3}
    assert count_stored_rows() == expected_counts
    pop_fit_log()
    assert_same_results(run_toy_study(BOTH_METHODS), first_rows)
    assert_same_results(run_toy_study("random_ranking", **keywords), second_rows)
    assert pop_fit_log() == []
    assert count_stored_rows() == expected_counts
    summary = gxgbench.report("out")
    assert set(zip(summary["scenario"], summary["method"], strict=True)) == expected_counts.keys()
