"""Running and resuming studies."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench.results.loader import open_results
from tests.support.assertions import assert_same_results

BOTH_METHODS = ["random_ranking", "second_ranking"]
METRIC_PLUGIN = """
import gxgbench

def compute_bias(fit, truth, outcomes):
    return (fit.predictions - outcomes.y).mean()

@gxgbench.hookimpl
def register_metrics():
    return {
        "bias": gxgbench.Metric(compute_bias, "lower"),
        "broken": gxgbench.Metric(lambda *_: 1 / 0, "lower"),
    }
"""


def load_details(directory, key):
    with open_results(directory) as results:
        return {
            cell.method: [
                results.load_fit(cell, row.replicate).details.get(key) for row in results.iterate_rows(cell)
            ]
            for cell in results.cells
        }


def test_results_independent_of_job_count_and_method_order(run_toy_study):
    methods = ["random_ranking", "iform", "faulty:fault=global_generator", "ptensor"]
    serial = run_toy_study(methods, output="serial")
    parallel = run_toy_study(["faulty:fault=input_mutation", *reversed(methods)], jobs=2, output="parallel")
    assert set(serial["status"]) == {"ok"}
    assert_same_results(serial, parallel[parallel["method"].isin(methods)].reset_index(drop=True))


def test_tasks_share_data_and_get_distinct_seeds_new_estimators_and_one_thread(run_toy_study, toy_plugin):
    run_toy_study(["random_ranking", "faulty:fault=fit_counter", "faulty:fault=thread_counter"])
    data_sums = load_details("out", "data")["random_ranking"]
    seeds = load_details("out", "seed")["random_ranking"]
    assert load_details("out", "data")["faulty:fault=fit_counter"] == data_sums
    assert len(set(data_sums)) == len(set(seeds)) == 3
    assert load_details("out", "fit_count")["faulty:fault=fit_counter"] == [1, 1, 1]
    assert load_details("out", "thread_count")["faulty:fault=thread_counter"] == [1, 1, 1]
    tables = gxgbench.simulate("toy", replicate=2, plugins=[toy_plugin])
    assert tables["train"].drop(columns="y").to_numpy().sum() == pytest.approx(data_sums[2])

    run_toy_study("random_ranking", method_seed=5, output="reseeded")
    assert load_details("reseeded", "data")["random_ranking"] == data_sums
    assert set(load_details("reseeded", "seed")["random_ranking"]).isdisjoint(seeds)

    run_toy_study("random_ranking", fixed_data=True, output="fixed")
    assert load_details("fixed", "data")["random_ranking"] == data_sums[:1] * 3
    assert load_details("fixed", "seed")["random_ranking"] == seeds


def test_two_workers_draw_each_replicate_once_except_the_last(run_toy_study, monkeypatch):
    monkeypatch.setenv("DRAW_LOG", "draws.log")
    rows = run_toy_study(["random_ranking:delay=0.05", "second_ranking:delay=0.05"], replicates=20, jobs=2)
    assert list(rows["status"]) == ["ok"] * 40
    assert len(Path("draws.log").read_text().split()) in (20, 21)


def test_recorded_command_states_replicates_or_is_empty(run_toy_study):
    def get_recorded_command(*scenarios):
        run_toy_study("random_ranking", scenarios=list(scenarios))
        with open_results("out") as results:
            return results.runs[-1]["command"]

    assert get_recorded_command("toy", "toy:n=20").endswith(" -r 3")
    assert get_recorded_command({"name": "toy", "replicates": 2}).endswith(" -r 2")
    assert get_recorded_command("toy", {"name": "toy", "n": 20, "replicates": 2}) == ""


def test_resumed_run_computes_only_missing_tasks(run_toy_study, pop_fit_log, monkeypatch):
    first_rows = run_toy_study("random_ranking")
    assert pop_fit_log() == ["RandomRanking"] * 3
    run_toy_study(BOTH_METHODS[::-1], replicates=4)
    assert pop_fit_log() == ["RandomRanking"] + ["SecondRanking"] * 4
    monkeypatch.setenv("DRAW_LOG", "draws.log")
    repeated_rows = run_toy_study(["random_ranking:delay=0", "second_ranking"], scenarios="toy:n=30")
    assert pop_fit_log() == []
    assert not Path("draws.log").exists()
    assert list(repeated_rows["mse"][:3]) == list(first_rows["mse"])
    stored_rows = pd.read_csv("out/results.csv")
    assert list(stored_rows.columns[:6]) == [
        "scenario",
        "method",
        "replicate",
        "status",
        "seconds",
        "tp30_main",
    ]
    assert stored_rows.groupby(["scenario", "method"]).size().tolist() == [4, 4]


def test_new_metrics_and_sizes_are_scored_from_stored_fits(run_toy_study, pop_fit_log, toy_plugin):
    Path("bias.py").write_text(METRIC_PLUGIN)
    expected = run_toy_study("random_ranking", plugins=[toy_plugin, "bias.py"], sizes=[2], output="direct")
    run_toy_study("random_ranking")
    pop_fit_log()
    actual = gxgbench.load_results("out", plugins=["bias.py"], sizes=[2])
    assert pop_fit_log() == []
    assert actual[["bias", "tp2_main"]].equals(expected[["bias", "tp2_main"]])
    assert actual["bias"].notna().all() and actual["notes"].str.contains("ZeroDivisionError").all()
    assert gxgbench.load_results("out")["bias"].equals(expected["bias"])


def test_classes_and_instances_run_without_registration(run_toy_study):
    class Constant(gxgbench.Method):
        def __init__(self, column=0):
            self.column = column

        def fit(self, X, y):
            self.ranking_ = self.selected_ = [(self.column,)]
            return self

    methods = [Constant, Constant(column=2), {"name": Constant(column=3), "label": "=third"}]
    rows = run_toy_study(methods, replicates=1).set_index("method")
    assert rows["tp_main"].to_dict() == {"Constant": 1, "Constant:column=2": 0, "=third": 0}
    assert "'=third" in set(pd.read_csv("out/results.csv")["method"])


def test_summary_prints_mean_and_standard_error(invoke_cli, toy_plugin):
    methods = ("-m", "random_ranking", "-m", "survival_only")
    result = invoke_cli("run", "--plugin", toy_plugin, "-s", "toy", *methods, "-r", 8, "-j", 1)
    assert result.exit_code == 0
    mse = pd.read_csv("results/results.csv")["mse"].dropna()
    assert f"{mse.mean():.2f} ({mse.std() / np.sqrt(8):.2f})" in result.stdout
    assert "survival_only: 8 skipped. The method does not fit gaussian outcomes." in result.stdout
    with open_results("results") as results:
        assert results.runs[0]["versions"]["numpy"] == np.__version__
        assert "threadpoolctl" in results.runs[0]["versions"]
        assert json.loads(results.cells[0].design)["scenario_params"]["n"] == 30


@pytest.mark.parametrize("name", ["run", "fit", "compare", "check", "read_data"])
def test_public_function_shows_and_documents_each_keyword(name):
    function = getattr(gxgbench, name)
    parameters = inspect.signature(function).parameters.values()
    assert len(parameters) > 10
    for parameter in parameters:
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert any(
            parameter.name in line.partition(" : ")[0].split(", ")
            for line in inspect.getdoc(function).splitlines()
        )


def test_errors_name_keyword_in_python_and_flag_on_command_line(invoke_cli):
    with pytest.raises(gxgbench.InputError, match="Invalid jobs=0"):
        gxgbench.run("demo", jobs=0)
    with pytest.raises(gxgbench.InputError, match="Did you mean 'replicates'"):
        gxgbench.run("demo", replicate=2)
    assert "Invalid --jobs 0" in invoke_cli("run", "demo", "-j", 0).stderr
