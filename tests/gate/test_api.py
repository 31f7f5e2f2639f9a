"""`gxgbench check` from end to end, on a plugin's project."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import gxgbench
from gxgbench.discovery.registry import Registry
from gxgbench.gate.baseline import read_baseline
from gxgbench.gate.measurement import Measurement
from gxgbench.gate.verdicts import compute_verdicts
from gxgbench.study.config import load_study
from gxgbench.study.plan import plan_study

STUDY = 'plugins = ["plugin.py"]\nmethods = ["deterministic", "stochastic"]\nscenarios = ["toy"]\n'
BASELINE_PATH = Path("baseline.json")
ACCURACY_BASELINE_PATH = Path(__file__).parents[2] / "reports" / "accuracy-baseline.json"


@pytest.fixture(scope="module")
def project_template(tmp_path_factory):
    """A directory with a plugin, a study and its baseline."""
    directory = tmp_path_factory.mktemp("gate")
    shutil.copy(Path(__file__).with_name("mode_plugin.py"), directory / "plugin.py")
    (directory / "study.toml").write_text(STUDY)
    (directory / "mode").write_text("")
    table = gxgbench.check(
        directory / "study.toml",
        baseline=directory / BASELINE_PATH,
        update=True,
        jobs=1,
        seed=5,
        replicates=12,
    )
    assert table["passed"].all()
    return directory


@pytest.fixture
def check_command(project_template, tmp_path, invoke_cli):
    """A function that runs `gxgbench check` with further arguments, in a copy of the project."""
    shutil.copytree(project_template, tmp_path, dirs_exist_ok=True)
    return lambda *arguments: invoke_cli(
        "check", "study.toml", "--baseline", BASELINE_PATH, "-j", 1, *arguments
    )


def set_mode(mode):
    Path("mode").write_text(mode)


def read_project_files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_update_records_which_method_is_stochastic(project_template):
    cells = read_baseline(project_template / BASELINE_PATH).scenarios["toy"].methods
    assert not cells["deterministic"].is_stochastic
    assert cells["stochastic"].is_stochastic
    assert cells["stochastic"].scores["tp_int"].seed_sd == pytest.approx(0.5, abs=0.1)


def test_check_passes_under_other_method_seed_then_fails_on_regression(check_command):
    original_baseline = BASELINE_PATH.read_bytes()
    result = check_command("--method-seed", 9, "-o", "output")
    assert result.exit_code == 0
    assert "Passed" in result.output
    assert "smallest mean loss" in result.output

    set_mode("regression")
    result = check_command("-o", "output", "--junit", "junit.xml", "--markdown", "check.md")
    assert result.exit_code == 1
    expected_message = "REGRESSION: deterministic on toy, tp_int. From 2 to 1, a loss of 1 "
    assert expected_message in result.output
    assert expected_message in Path("check.md").read_text()
    failed_names = [
        case.get("name") for case in ElementTree.parse("junit.xml").iterfind(".//testcase[failure]")
    ]
    assert "deterministic tp_int" in failed_names
    assert all(name.startswith("deterministic") for name in failed_names)
    assert BASELINE_PATH.read_bytes() == original_baseline
    assert ",".join(pd.read_csv("output/check.csv").columns) == (
        "scenario,method,score,verdict,passed,detail,n,baseline,current,loss,tolerance,threshold,detectable"
    )


@pytest.mark.usefixtures("check_command")
def test_check_reclassifies_seed_dependent_method_as_stochastic():
    set_mode("seed dependent")
    table = gxgbench.check("study.toml", baseline=BASELINE_PATH, jobs=1, only="deterministic")
    row = table.set_index("score").loc["f1"]
    assert row["tolerance"] < row["loss"] < row["threshold"]
    assert row["passed"]


@pytest.mark.parametrize(
    ("mode", "expected_message"),
    [
        (
            "exception",
            "NEW FAILURE: deterministic on toy. 12 of 12 replicates, error: The method raised RuntimeError",
        ),
        ("unregistered", "MISSING: deterministic on toy. Unknown method 'deterministic'."),
        ("shifted data", "DATA CHANGED: toy."),
    ],
)
def test_check_distinguishes_other_failures_from_regressions(check_command, mode, expected_message):
    set_mode(mode)
    result = check_command()
    assert result.exit_code == 1
    assert expected_message in result.output
    assert "REGRESSION" not in result.output


def test_partial_update_preserves_other_methods(check_command):
    original_cells = read_baseline(BASELINE_PATH).scenarios["toy"].methods
    set_mode("regression")
    assert check_command("--update", "--only", "deterministic", "--tolerance", "f1=10%").exit_code == 0
    baseline = read_baseline(BASELINE_PATH)
    cells = baseline.scenarios["toy"].methods
    assert cells["stochastic"] == original_cells["stochastic"]
    assert cells["deterministic"].scores["tp_int"].values == [1] * 12
    assert baseline.tolerances == {"f1": "10%"}


@pytest.mark.parametrize(
    ("mode", "expected_message"),
    [
        ("exception", "no task of 'deterministic' on 'toy' succeeded"),
        ("shifted data", "The data of 'toy' differ from those in the baseline. Omit --only"),
    ],
)
def test_rejected_update_preserves_baseline(check_command, mode, expected_message):
    original_baseline = BASELINE_PATH.read_bytes()
    set_mode(mode)
    result = check_command("--update", "--only", "deterministic")
    assert result.exit_code == 2
    assert expected_message in result.output
    assert BASELINE_PATH.read_bytes() == original_baseline


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("--baseline absent.json", "Write one with --update"),
        ("--baseline .", "The baseline '.' is not a regular file"),
        ("--baseline plugin.py --update", "not a gxgbench baseline"),
        ("--baseline absent.json --update --only stochastic", "does not exist. Omit --only"),
        ("--update --only stochastic --seed 6", "written with --seed 5, not --seed 6. Omit --only"),
        ("--junit baseline.json", "'baseline.json' is the baseline. Pass another path as --junit"),
        ("--markdown study.toml", "'study.toml' is the study file"),
        ("--markdown plugin.py", "'plugin.py' is a plugin file"),
        ("--junit verdicts --markdown verdicts", "'verdicts' is also written by --junit"),
        ("--markdown output/check.md -o output", "is also written by --markdown"),
        ("--junit .", "The output path '.' is not a regular file"),
        ("-r 3", "has 12 replicates"),
        ("--tolerance tp_itn=1", "Did you mean 'tp_int'"),
        ("--only stochastc", "Did you mean 'stochastic'"),
        ("-m stochastc", "Did you mean 'stochastic'"),
    ],
)
def test_invalid_usage_changes_no_file(check_command, arguments, expected_message):
    original_files = read_project_files()
    result = check_command(*arguments.split())
    assert result.exit_code == 2
    assert expected_message in result.output
    assert read_project_files() == original_files


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v limits the address space only on Linux")
@pytest.mark.parametrize("arguments", [[], ["--update"]], ids=["check", "update"])
def test_deeply_nested_baseline_gives_one_message_under_memory_limit(arguments):
    content = "[" * 200_000
    BASELINE_PATH.write_text(content)
    command = [sys.executable, "-m", "gxgbench", "check", "demo", "--baseline", BASELINE_PATH, *arguments]
    process = subprocess.run(
        ["sh", "-c", 'ulimit -v 3000000 && exec "$@"', "sh", *command], capture_output=True, text=True
    )
    assert process.returncode == 2
    assert process.stderr == "Error: 'baseline.json' exceeds the nesting limit of 32 levels.\n"
    assert BASELINE_PATH.read_text() == content


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [
        ({}, "Write one with update=True"),
        ({"shard": "1/2"}, "does not accept shard="),
        ({"only_replicate": 0}, "does not accept only_replicate="),
        ({"replicate": 3}, "Did you mean 'replicates'"),
    ],
)
def test_python_errors_name_keywords(keywords, expected_message):
    with pytest.raises(gxgbench.InputError, match=expected_message):
        gxgbench.check("demo", baseline="absent.json", **keywords)


def test_signature_and_docstring_list_every_keyword():
    parameters = inspect.signature(gxgbench.check).parameters
    assert {"baseline", "methods", "scenarios", "seed", "jobs"} <= parameters.keys()
    documented_names = {
        name for line in gxgbench.check.__doc__.splitlines() for name in line.partition(" : ")[0].split(", ")
    }
    assert parameters.keys() <= documented_names


def test_accuracy_baseline_detects_loss_of_one_interaction_for_every_bundled_method():
    registry = Registry()
    planned_cells = plan_study(load_study("accuracy"), registry)
    bundled_methods = {
        name for name, entries in registry.entries["method"].items() if entries[0].owner == "gxgbench"
    }
    assert {planned_cell.method.spec.name for planned_cell in planned_cells} == bundled_methods
    baseline = read_baseline(ACCURACY_BASELINE_PATH)
    expected_keys = {(planned_cell.cell.scenario, planned_cell.cell.method) for planned_cell in planned_cells}
    assert dict(baseline.iterate_cells()).keys() == expected_keys

    registry = Registry(sizes=baseline.sizes)
    metrics = {name: registry.load_target("metric", name).get_metadata() for name in baseline.directions}
    verdicts = compute_verdicts(baseline, Measurement(baseline, metrics))
    assert max(verdict.detectable_loss for verdict in verdicts if verdict.metric == "tp15_int") <= 1


@pytest.mark.parametrize("keyword", ["markdown", "junit"])
def test_check_replaces_only_its_own_verdict_file(keyword):
    keywords = {
        "scenarios": "noise:p=10",
        "methods": "empty",
        "replicates": 2,
        "baseline": "b.json",
        "jobs": 1,
    }
    Path("verdicts").write_text("user notes")
    with pytest.raises(gxgbench.InputError, match="would be lost"):
        gxgbench.check(update=True, **keywords, **{keyword: "verdicts"})
    assert Path("verdicts").read_text() == "user notes"
    Path("verdicts").write_text("")
    gxgbench.check(update=True, **keywords, **{keyword: "verdicts"})
    assert gxgbench.check(**keywords, **{keyword: "verdicts"})["passed"].all()
