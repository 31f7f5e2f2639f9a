import os

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import gxgbench
from gxgbench.utils.option_names import format_option, use_command_line_flags
from gxgbench_scenarios import Declared, Plasmode
from tests.support.scenarios import draw_data


@pytest.fixture
def read_calls(monkeypatch, expression_file):
    """The keywords of each call of `gxgbench.read_data`, replaced with a mock that returns a fixed table."""
    dataset = gxgbench.read_data(expression_file)
    calls = []

    def read_data(path, **options):
        calls.append(options)
        return dataset

    monkeypatch.setattr(gxgbench, "read_data", read_data)
    return calls


def test_rewritten_file_is_read_again(expression_file):
    scenario = Declared(file=expression_file, outcome="y", truth="A*B", test_fraction=0)
    assert len(draw_data(scenario).y) == 100
    pd.read_csv(expression_file)[:50].to_csv(expression_file, index=False)
    assert len(draw_data(scenario).y) == 50


def test_renamed_snp_is_read_despite_same_size_and_modification_time(tmp_path):
    genotypes = np.random.default_rng(0).binomial(2, 0.4, (60, 8)).astype(float)
    to_bed(tmp_path / "cohort.bed", genotypes, {"sid": [f"rs{index}" for index in range(8)]})
    scenario = Plasmode(file=tmp_path / "cohort.bed")
    assert "rs7" in draw_data(scenario).names
    variant_file = tmp_path / "cohort.bim"
    status = variant_file.stat()
    variant_file.write_text(variant_file.read_text().replace("rs7", "rs9"))
    os.utime(variant_file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "rs9" in draw_data(scenario).names


@pytest.mark.parametrize(
    ("file_name", "companion_name"),
    [
        ("cohort.bed", "cohort.bim"),
        ("cohort.bed", "cohort.fam"),
        ("cohort", "cohort.bed"),
        ("cohort.ped", "cohort.map"),
        ("cohort.pgen", "cohort.pvar"),
        ("cohort.pgen", "cohort.psam"),
        (".", "data_clinical_patient.txt"),
        ("cohort.csv", "phenotypes.csv"),
    ],
)
def test_cache_is_invalidated_only_by_changed_companion_file(tmp_path, read_calls, file_name, companion_name):
    companion_file = tmp_path / companion_name
    companion_file.write_text("1")
    scenario = Plasmode(file=tmp_path / file_name, phenotypes=tmp_path / "phenotypes.csv")
    draw_data(scenario, 0)
    draw_data(scenario, 1)
    assert len(read_calls) == 1
    companion_file.write_text("22")
    draw_data(scenario)
    assert len(read_calls) == 2


def test_reading_errors_name_parameters_instead_of_flags(monkeypatch, expression_file):
    def read_data(path, **options):
        raise gxgbench.InputError(f"Pass {format_option('na', '-9')}.")

    monkeypatch.setattr(gxgbench, "read_data", read_data)
    with use_command_line_flags({"na": "--na"}), pytest.raises(gxgbench.InputError, match="Pass na='-9'"):
        Plasmode(file=expression_file).check_inputs()


def test_na_parameter_marks_missing_values(expression_file):
    table = pd.read_csv(expression_file)
    table.loc[:2, "C"] = 50
    table.to_csv(expression_file, index=False)
    tables = gxgbench.simulate(f"declared:file={expression_file},outcome=y,truth=A*B,test_fraction=0,na=50.0")
    assert tables["train"]["C"].isna().sum() == 3


@pytest.mark.parametrize("coding", ["012", "123", "none"])
def test_coding_parameter_reaches_reader_as_string(expression_file, read_calls, coding):
    gxgbench.simulate(f"plasmode:file={expression_file},coding={coding}")
    assert read_calls == [{"coding": coding}]
