"""`fit` and `compare` from end to end."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.special import expit

import gxgbench
from tests.support.polling import wait_until

MARKUP_NAME = "=cmd<script>$x$"
FIT_KEYWORDS = {"methods": ["iform"], "output": "out", "jobs": 1}


class Conjunction(gxgbench.Method):
    def fit(self, X, y):
        self.ranking_ = self.selected_ = [(0, 1)]
        self.implicants_ = {(gxgbench.Condition(0, 1, 2), gxgbench.Condition(1, 0, 0)): 7.0}
        return self


class Failing(gxgbench.Method):
    def fit(self, X, y):
        raise RuntimeError("injected method error")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(5, 2, size=(160, 12))).add_prefix("g").rename(columns={"g7": MARKUP_NAME})
    table["site"] = rng.choice(["north", "south"], 160)
    first, second = (table[name] - 5 for name in ("g2", MARKUP_NAME))
    table["y"] = first - second + 0.5 * first * second + 3 * (table["site"] == "south") + rng.normal(size=160)
    table.loc[:5, "g4"] = np.nan
    return table


def write_cohort(path, **causal_genes):
    """Write six genes and, for each keyword, an outcome of that name that depends on the given gene."""
    rng = np.random.default_rng(1)
    cohort = pd.DataFrame(rng.normal(size=(60, 6))).add_prefix("g")
    for outcome, gene in causal_genes.items():
        cohort[outcome] = 2 * cohort[gene] + rng.normal(size=60)
    cohort.to_csv(path, index=False)


def read_selected_terms(path):
    return pd.read_csv(path).query("selected")["term"].tolist()


def list_scenarios():
    return gxgbench.load_results("out")["scenario"].unique().tolist()


def test_fit_reports_terms_and_effects_by_name(table, invoke_cli):
    table.to_csv("study.csv", index=False)
    options = "--outcome y --covariate site --screen 5 --subsamples 3 -m iform -m mainlasso -j 1 -o out"
    result = invoke_cli("fit", "study.csv", *options.split())
    assert result.exit_code == 0
    for expected in ("160 rows, 12 genes", "Family: gaussian", "6 missing values", f"g2*{MARKUP_NAME}"):
        assert expected in result.stdout
    terms = pd.read_csv("out/terms.csv")
    assert list(terms) == ["method", "term", "rank", "selected", "score", "effect", "frequency"]
    selection = terms.query("selected and method == 'iform'").set_index("term")
    assert set(selection.index) == {"g2", f"'{MARKUP_NAME}", f"g2*{MARKUP_NAME}"}
    assert selection.loc[f"g2*{MARKUP_NAME}", "effect"] == pytest.approx(0.5, abs=0.06)
    assert (selection["frequency"] == 1).all()
    assert pd.read_csv("out/overlaps.csv").iloc[1].tolist() == ["iform", "mainlasso", 2, 0]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Interaction network" in page and "Stability" in page and MARKUP_NAME not in page
    assert not list(Path("out").glob(".data-*"))


def test_fit_prints_escape_sequences_as_text(table, invoke_cli):
    table.rename(columns={"g2": "\x1b]0;title\x07\x1b[31mg2"}).to_csv("study.csv", index=False)
    result = invoke_cli("fit", "study.csv", "--outcome", "y", "-m", "iform", "-j", 1)
    assert r"\x1b]0;title\x07\x1b[31mg2*" in result.stdout
    assert "\x1b" not in result.output and "\x07" not in result.output


def test_fit_continues_after_failure_and_logs_it(table, monkeypatch):
    logged_lines = []
    monkeypatch.setattr("gxgbench.analysis.api._log_lines", logged_lines.extend)
    terms = gxgbench.fit(table, outcome="y", methods=[Failing, Conjunction], output="out", jobs=1)
    assert terms["term"].tolist() == ["g0*g1"]
    assert any("injected method error" in line for line in logged_lines)
    assert any("site" in line for line in logged_lines)
    assert pd.read_csv("out/implicants.csv")["implicant"].tolist() == ["g0 >= 1 & g1 = 0"]
    assert list(Path("out/figures").glob("importance-*.svg"))


def test_compare_scores_baselines_and_resumes(table, invoke_cli):
    scores = gxgbench.compare(table, splits=4, outcome="y", covariates="site", **FIT_KEYWORDS)
    errors = scores.groupby("method")["mse"].mean()
    assert errors["iform"] < 2 < errors["mainlasso"] < errors["empty"]
    stability = pd.read_csv("out/stability.csv", index_col="method")
    assert stability.loc["iform", ["fits", "selected_int", "stability_int"]].tolist() == [4, 1, 1]

    table.to_parquet("DataFrame.parquet")
    options = "--outcome y --covariate site -m iform -r 4 -o out"
    result = invoke_cli("compare", "DataFrame.parquet", *options.split())
    assert result.exit_code == 0 and "12 tasks are stored already" in result.stderr
    summary = gxgbench.report("out", format=()).set_index(["method", "score"])
    standard_deviation = scores.query("method == 'empty'")["mse"].std()
    assert summary.loc[("empty", "mse"), "se"] == pytest.approx(standard_deviation * np.sqrt(1 / 4 + 1 / 3))


@pytest.mark.parametrize(
    ("outcome_keywords", "metric"),
    [({"outcome": "status"}, "auc"), ({"time": "time", "event": "event"}, "cstat")],
)
def test_fit_and_grouped_compare_find_interaction_in_binomial_and_cox_outcomes(outcome_keywords, metric):
    rng = np.random.default_rng(2)
    cohort = pd.DataFrame(rng.normal(size=(400, 6))).add_prefix("g").assign(family=np.arange(400) // 4)
    eta = cohort["g0"] + cohort["g1"] + 1.5 * cohort["g0"] * cohort["g1"]
    if metric == "auc":
        cohort["status"] = rng.binomial(1, expit(eta))
    else:
        cohort = cohort.assign(time=rng.exponential(np.exp(-eta)), event=rng.binomial(1, 0.8, 400))
    keywords = FIT_KEYWORDS | outcome_keywords | {"group": "family"}
    assert set(gxgbench.fit(cohort, **keywords).query("selected")["term"]) == {"g0", "g1", "g0*g1"}
    means = gxgbench.compare(cohort, splits=3, **keywords).groupby("method")[metric].mean()
    assert means["iform"] > means["mainlasso"] > means["empty"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fit",), "Name the outcome with --outcome"),
        (("fit", "--outcome", "z"), "Unknown column 'z'"),
        (("fit", "--outcome", "y", "-m", "ifrom"), "Did you mean 'iform'"),
        (("compare", "--outcome", "y", "--test-fraction", 1), "between 0 and 1"),
    ],
)
def test_invalid_usage_exits_2_with_message(arguments, message, table, invoke_cli):
    table.to_csv("study.csv", index=False)
    result = invoke_cli(arguments[0], "study.csv", *arguments[1:])
    assert result.exit_code == 2 and message in result.stderr


def test_user_terms_file_is_not_overwritten(table):
    Path("terms.csv").write_text("user data")
    with pytest.raises(gxgbench.InputError, match="would be lost"):
        gxgbench.fit(table, outcome="y", output=".")
    assert Path("terms.csv").read_text() == "user data"


def test_user_file_named_like_optional_table_survives_repeated_fit():
    write_cohort("cohort.csv", y="g0")
    gxgbench.fit("cohort.csv", outcome="y", **FIT_KEYWORDS)
    Path("out/frequencies.csv").write_text("user data")
    gxgbench.fit("cohort.csv", outcome="y", **FIT_KEYWORDS)
    assert Path("out/frequencies.csv").read_text() == "user data"
    assert not Path("out/earlier").exists()


def test_second_file_keeps_results_of_first():
    write_cohort("cohort.v1.csv", y="g0")
    write_cohort("cohort.v2.csv", y="g3")
    for name in ("cohort.v1.csv", "cohort.v2.csv"):
        gxgbench.fit(name, outcome="y", **FIT_KEYWORDS)
    assert list_scenarios() == ["cohort.v1 (all rows)", "cohort.v2 (all rows)"]
    assert read_selected_terms("out/terms.csv") == ["g3"]
    (archived_path,) = Path("out/earlier").glob("cohort.v1-all-rows-*/terms.csv")
    assert read_selected_terms(archived_path) == ["g0"]


def test_second_outcome_gets_distinct_name_and_tables():
    write_cohort("cohort.csv", y="g0", z="g3")
    gxgbench.fit("cohort.csv", outcome="y", drop="z", subsamples=3, **FIT_KEYWORDS)
    gxgbench.fit("cohort.csv", outcome="z", drop="y", **FIT_KEYWORDS)
    expected_scenarios = ["cohort (all rows)", "cohort (subsamples)", "cohort, outcome z (all rows)"]
    assert list_scenarios() == expected_scenarios
    assert not Path("out/frequencies.csv").exists()
    assert len(list(Path("out/earlier").glob("cohort-subsamples-*/frequencies.csv"))) == 1
    origins = json.loads(Path("out/data.json").read_text())["tables"]
    assert {dataset_name for dataset_name, _ in origins.values()} == {"cohort, outcome z"}
    gxgbench.fit("cohort.csv", outcome="y", drop="z", **FIT_KEYWORDS)
    assert list_scenarios() == expected_scenarios
    assert read_selected_terms("out/terms.csv") == ["g0"]


def test_edited_file_gets_distinct_name():
    write_cohort("cohort.csv", y="g0")
    gxgbench.compare("cohort.csv", outcome="y", splits=2, **FIT_KEYWORDS)
    write_cohort("cohort.csv", y="g3")
    gxgbench.fit("cohort.csv", outcome="y", **FIT_KEYWORDS)
    assert list_scenarios() == ["cohort", "cohort, version 2 (all rows)"]
    assert not Path("out/stability.csv").exists()


def test_next_run_removes_data_copy_of_killed_run_only(start_command, run_toy_study, toy_plugin):
    write_cohort("cohort.csv", y="g0")
    options = (
        "--outcome",
        "y",
        "--plugin",
        toy_plugin,
        "-m",
        "random_ranking:delay=100",
        "-j",
        1,
        "-o",
        "out",
    )
    process = start_command("fit", "cohort.csv", *options)
    wait_until(Path("fits.log").exists)
    run_toy_study("random_ranking")
    assert list(Path("out").glob(".data-*/**/X.npy"))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    run_toy_study("random_ranking")
    assert not list(Path("out").glob(".data-*"))


def test_too_many_pairs_are_refused_with_advice_to_screen(monkeypatch):
    low_memory = psutil.virtual_memory()._replace(available=10**7)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: low_memory)
    wide_table = pd.DataFrame(np.random.default_rng(1).normal(size=(20, 3000)))
    with pytest.raises(gxgbench.InputError, match="screen=1000"):
        gxgbench.compare(wide_table, outcome=0)
