import shutil
from pathlib import Path

import pandas as pd
import pytest

import gxgbench
from gxgbench.reporting.sections import precision_recall
from gxgbench.results.loader import open_results
from gxgbench.results.view import Results
from tests.reporting.synthetic_results import write_synthetic_store

RELEASED_STORE_DIRECTORY = Path(__file__).parents[1] / "compatibility/release-0.1.0/run"
POWER_METRICS = {5: "power_int_fdr5", 25: "power_int_fdr25", 50: "power_int_fdr50"}
SCENARIO = "wu:p=20"


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    gxgbench.run(
        scenarios=[SCENARIO, "noise:n=40,p=5"],
        methods=["iform", "oracle", "empty"],
        replicates=3,
        jobs=1,
        output=directory,
    )
    return directory


def test_curves_agree_with_stored_scores(study_directory):
    scores = gxgbench.load_results(study_directory).query("scenario == @SCENARIO and method == 'iform'")
    with open_results(study_directory) as results:
        curves = precision_recall.compute_mean_curves(results, SCENARIO, range(3))
    assert set(curves["oracle"]) == {1}
    assert set(curves["empty"]) == {0}
    assert curves["iform"][0] < curves["iform"][-1]
    for percent, metric in POWER_METRICS.items():
        index = precision_recall.FDR_PERCENTS.index(percent)
        assert curves["iform"][index] == pytest.approx(scores[metric].mean())


def test_section_omits_scenario_without_true_interactions(study_directory, tmp_path):
    gxgbench.report(study_directory, ("md", "csv"), output=tmp_path)
    figure_text = (tmp_path / "figures/precision-recall.svg").read_text()
    assert "iform" in figure_text
    assert "noise" not in figure_text
    table = pd.read_csv(tmp_path / "tables/power-at-fdr.csv", index_col="Method")
    assert table.loc["oracle", "Power at FDR 5%"].startswith("1")
    assert table.loc["oracle", "FDR of selection"].startswith("0")
    assert "The lines use the first" not in (tmp_path / "report.md").read_text()


def test_large_study_reads_limited_number_of_fits(study_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(precision_recall, "MAX_CURVE_FITS", 6)
    monkeypatch.setattr(precision_recall, "MIN_CURVE_REPLICATES", 1)
    loaded_replicates = []
    load_fit = Results.load_fit

    def record_load(results, cell, replicate):
        loaded_replicates.append(replicate)
        return load_fit(results, cell, replicate)

    monkeypatch.setattr(Results, "load_fit", record_load)
    gxgbench.report(study_directory, "md", output=tmp_path)
    assert loaded_replicates == [0, 0, 0, 1, 1, 1]
    assert "The lines use the first 2 replicates" in (tmp_path / "report.md").read_text()


def test_store_without_fits_has_table_but_no_curves(tmp_path):
    task = {metric: percent / 100 for percent, metric in POWER_METRICS.items()}
    gxgbench.report(write_synthetic_store(tmp_path, {("s", "a"): [task], ("t", "a"): [task]}), ("md", "csv"))
    table = pd.read_csv(tmp_path / "tables/power-at-fdr.csv")
    assert list(zip(table.FDR, table.a, strict=True)) == [("5%", 0.05), ("25%", 0.25), ("50%", 0.5)] * 2
    assert not (tmp_path / "figures/precision-recall.svg").exists()


def test_store_of_release_0_1_0_has_curves(tmp_path):
    directory = shutil.copytree(RELEASED_STORE_DIRECTORY, tmp_path / "run")
    gxgbench.report(directory, ("md", "csv"))
    assert "iform" in (directory / "figures/precision-recall.svg").read_text()
    assert (directory / "tables/power-at-fdr.csv").exists()
