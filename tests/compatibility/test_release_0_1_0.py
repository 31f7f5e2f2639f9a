"""Everything that release 0.1.0 stored must open whole, and its seeds must draw the same data.

`release-0.1.0/write_fixtures.py` wrote the fixtures with that release. Never regenerate them.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench.gate.baseline import read_baseline, write_baseline
from gxgbench.results.loader import open_results

FIXTURE_DIRECTORY = Path(__file__).with_name("release-0.1.0")
FIRST_VALUES = json.loads((FIXTURE_DIRECTORY / "expected/first-values.json").read_text())
KEY_COLUMNS = ["scenario", "method", "replicate"]
READ_OPTIONS = {"outcome": "y", "id": "sample", "group": "family", "covariates": ["age", "site"]}


@pytest.fixture(autouse=True)
def fixture_copies(tmp_path):
    """Work on a copy, since opening a store updates its scores."""
    shutil.copytree(FIXTURE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    shutil.copytree(FIXTURE_DIRECTORY / "inputs", tmp_path, dirs_exist_ok=True)


def assert_contains_table(actual, expected_name, key_columns=KEY_COLUMNS, ignored_columns=()):
    """Assert that `actual` has the frozen table's rows and values. It may have more columns."""
    actual.to_csv("actual.csv", index=False)
    actual, expected = (
        pd.read_csv(path).sort_values(key_columns, ignore_index=True)
        for path in ("actual.csv", FIXTURE_DIRECTORY / expected_name)
    )
    columns = expected.columns.drop(list(ignored_columns))
    pd.testing.assert_frame_equal(actual[columns], expected[columns], check_dtype=False, rtol=1e-6)


def load_targets(directory):
    with open_results(directory) as results:
        return {
            (cell.scenario, row.replicate): results.load_target(cell, row.replicate)
            for cell in results.cells
            for row in results.iterate_rows(cell)
        }


@pytest.mark.parametrize("directory", ["run", "analysis"])
def test_load_results_returns_all_stored_rows(directory):
    assert_contains_table(gxgbench.load_results(directory), f"{directory}/results.csv")


def test_stored_fits_are_scored_at_new_model_size():
    results = gxgbench.load_results("run", sizes=[4, 99]).query("status == 'ok'")
    assert (results["tp4_int"] <= results["tp5_int"]).all()
    assert (results["tp99_int"] >= results["tp30_int"]).all()
    assert results["tp4_main"].sum() > 0


@pytest.mark.parametrize("directory", ["run", "analysis"])
def test_report_returns_released_summary(directory):
    summary = gxgbench.report(directory, format=("html", "md", "latex", "csv"))
    expected_name = f"expected/{directory}-summary.csv"
    key_columns = ["scenario", "method", "score"]
    expected_scores = pd.read_csv(expected_name, keep_default_na=False)["score"]
    assert_contains_table(
        summary[summary["score"].fillna("").isin(expected_scores)], expected_name, key_columns
    )


@pytest.mark.parametrize("merge_first", [False, True])
def test_report_has_real_data_sections(merge_first):
    if merge_first:
        gxgbench.merge(["analysis"], "merged")
    directory = Path("merged" if merge_first else "analysis")
    gxgbench.report(directory)
    page = (directory / "report.html").read_text()
    for heading in ("Data", "Selected terms", "Interaction network", "Stability"):
        assert f">{heading}</h2>" in page
    released_terms = re.findall(r"rs\d\*rs\d", (FIXTURE_DIRECTORY / "analysis/report.html").read_text())
    assert released_terms and all(term in page for term in released_terms)
    for summary in json.loads(Path("analysis/data.json").read_text())["summaries"].values():
        assert all(line in page for line in summary)


@pytest.mark.parametrize(
    ("directory", "expected_name"),
    [
        ("shards", "expected/shards-results.csv"),
        ("run", "run/results.csv"),
        ("analysis", "analysis/results.csv"),
    ],
)
def test_merge_keeps_all_rows(directory, expected_name):
    assert_contains_table(gxgbench.merge([directory], "merged"), expected_name)


def test_study_file_reproduces_stored_scores():
    results = gxgbench.run("study.toml", output="repeated", jobs=1)
    assert_contains_table(results, "run/results.csv", ignored_columns=["seconds", "notes", "tuning"])


def test_baseline_round_trip_preserves_every_key():
    original = Path("baseline.json").read_text()
    assert all(f'"{key}"' in original for key in ("gaps", "noise", "unfinished", "random", "seeds"))
    write_baseline(read_baseline(Path("baseline.json")), Path("rewritten.json"))
    assert Path("rewritten.json").read_text() == original


def test_check_passes_against_released_baseline():
    verdicts = gxgbench.check("gate.toml", baseline="baseline.json", jobs=1)
    assert verdicts["passed"].all()
    assert set(verdicts["method"]) == {"iform", "noisy_screen"}


def test_check_detects_regression_against_released_baseline():
    plugin = Path("plugin.py")
    plugin.write_text(plugin.read_text().replace("np.argsort(-np.abs", "np.argsort(np.abs"))
    verdicts = gxgbench.check("gate.toml", baseline="baseline.json", jobs=1)
    assert set(verdicts.loc[~verdicts["passed"], "method"]) == {"noisy_screen"}


@pytest.mark.parametrize("record", FIRST_VALUES, ids=lambda record: f"{record['scenario']}-{record['seed']}")
def test_seed_draws_released_values(record):
    tables = gxgbench.simulate(record["scenario"], seed=record["seed"], replicate=record["replicate"])
    first_values = tables["train"].iloc[:3, :4].astype(float)
    np.testing.assert_allclose(first_values, np.array(record["train"], dtype=float), rtol=1e-7, atol=1e-9)
    assert list(tables["truth"]["term"]) == record["truth"]


def test_seed_draws_released_real_data_splits():
    options = READ_OPTIONS | {"methods": ["iform"], "seed": 2, "output": "repeated", "jobs": 1}
    gxgbench.fit("cohort.csv", subsamples=3, **options)
    gxgbench.compare("cohort.csv", splits=4, screen=6, **options)
    actual_targets, expected_targets = load_targets("repeated"), load_targets("analysis")
    assert actual_targets.keys() == expected_targets.keys()
    for key, expected in expected_targets.items():
        actual = actual_targets[key]
        assert actual.names == expected.names
        np.testing.assert_array_equal(actual.outcomes.y_train, expected.outcomes.y_train)
        np.testing.assert_allclose(actual.checksum, expected.checksum, rtol=1e-9)
