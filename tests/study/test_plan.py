import shutil
from pathlib import Path

import pytest

from gxgbench.discovery.registry import Registry
from gxgbench.study.config import load_study
from gxgbench.study.plan import plan_methods, plan_study

STUDY = """
replicates = 7
plugins = ["../toy_plugin.py"]
methods = ["random_ranking", { name = "second_ranking", label = "second", grid = { delay = [0, 1] } }]

[[scenarios]]
name = "toy"
grid = { n = [10, 20] }

[[scenarios]]
name = "toy"
label = "overridden"
methods = ["second_ranking"]
replicates = 2
"""
HUNDRED_VALUES = list(range(100, 200))


def plan_study_file(toy_plugin, **overrides):
    """Return the scenario, method and replicate count of each cell of `STUDY`, saved with a BOM and CRLF."""
    shutil.copy(toy_plugin, ".")
    Path("studies").mkdir()
    Path("studies/study.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    study = load_study("studies/study.toml", **overrides)
    cells = [planned_cell.cell for planned_cell in plan_study(study, Registry(study.plugins))]
    return [(cell.scenario, cell.method, cell.replicates) for cell in cells]


def test_none_is_a_string_only_where_default_is_a_string(toy_plugin):
    (method,) = plan_methods(["faulty:fault=none,random_state=none"], Registry([toy_plugin]))
    assert method.spec.params == {"fault": "none", "random_state": None}


def test_study_file_expands_grids_and_per_scenario_settings(toy_plugin):
    methods = ("random_ranking", "second:delay=0", "second:delay=1")
    grid_cells = [(f"toy:n={n}", method, 7) for n in (10, 20) for method in methods]
    assert plan_study_file(toy_plugin) == [*grid_cells, ("overridden", "second_ranking", 2)]


def test_keywords_override_study_file(toy_plugin):
    expected = [(scenario, "random_ranking", 1) for scenario in ("toy:n=10", "toy:n=20", "overridden")]
    assert plan_study_file(toy_plugin, methods=["random_ranking"], replicates=1) == expected


@pytest.mark.parametrize("name", Registry().entries["study"])
def test_built_in_study_has_cells(name):
    assert plan_study(load_study(name), Registry())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods = " + "[" * 5000 + "]" * 5000, "nesting limit of 32"),
        ("methods = " + "[" * 40 + "]" * 40, "nesting limit of 32"),
        ("methods = ['iform:x=" + "[" * 5000 + "']\nscenarios = ['wu']", "nesting limit of 32"),
        ("#" * 17_000_000, "size limit of 16 MB"),
        (
            f"methods = ['empty']\n[[scenarios]]\nname = 'wu'\n"
            f"grid = {{n = {HUNDRED_VALUES}, p = {HUNDRED_VALUES}, n_test = {HUNDRED_VALUES}}}",
            "1,000,000 points, above the limit of 100,000",
        ),
        (
            f"methods = [{{name = 'aplasso', grid = {{folds = {HUNDRED_VALUES}}}}}]\n"
            f"[[scenarios]]\nname = 'wu'\ngrid = {{n = {HUNDRED_VALUES}, p = {HUNDRED_VALUES}}}",
            "1,000,000 cells",
        ),
    ],
    ids=["recursion", "depth", "spec-depth", "size", "grid", "cells"],
)
def test_study_above_limit_is_refused(invoke_cli, text, message):
    Path("study.toml").write_text(text)
    result = invoke_cli("run", "study.toml")
    assert result.exit_code == 2
    assert message in result.stderr
