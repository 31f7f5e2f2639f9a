"""Registration, conflicts and the isolation of broken plugins."""

from pathlib import Path

import pytest

import gxgbench
from gxgbench.discovery.registry import Registry
from tests.support.plugin_files import write_plugin


def test_broken_plugins_are_listed_and_do_not_affect_others(invoke_cli, run_toy_study, toy_plugin):
    Path("syntax.py").write_text("def (")
    Path("no_hook.py").write_text("x = 1")
    expected_errors = {
        "syntax.py": "SyntaxError",
        "no_hook.py": "hookimpl missing",
        write_plugin("misspelled.py", "register_method", "{}"): "Did you mean 'register_methods'",
        write_plugin("raises.py", "register_methods", "1 / 0"): "ZeroDivisionError",
        write_plugin("lazy.py", "register_methods", "{'lazy': 'no_such_module:Lazy'}"): "no_such_module",
        write_plugin("method.py", "register_methods", "{'invalid': dict}"): "subclass of gxgbench.Method",
        write_plugin("metric.py", "register_metrics", "{'length': len}"): "instance of gxgbench.Metric",
        write_plugin("screen.py", "register_screens", "{'three': 3}"): "must be a function",
        write_plugin("key.py", "register_defaults", "{'method': []}"): "Did you mean 'methods'",
        write_plugin("value.py", "register_defaults", "{'methods': 'iform'}"): "expected a list of methods",
    }
    errors = gxgbench.list_plugins(expected_errors).query("error != ''").set_index("owner")["error"]
    assert set(errors.index) == set(expected_errors)
    for path, expected_error in expected_errors.items():
        assert expected_error in errors[path]
    result = invoke_cli("list", "--plugin", "syntax.py")
    assert result.exit_code == 0
    assert "BROKEN: SyntaxError" in result.stdout
    assert "aplasso" in result.stdout
    assert set(run_toy_study("random_ranking", plugins=[*expected_errors, toy_plugin])["status"]) == {"ok"}


def test_name_conflict_reports_both_owners():
    registry = Registry([write_plugin("copy.py", "register_methods", "{'aplasso': 'custom:Lasso'}")])
    with pytest.raises(gxgbench.InputError, match=r"both gxgbench and copy\.py"):
        registry.load_target("method", "aplasso")
    assert registry.load_target("method", "iform").__name__ == "IFORM"


def test_plugin_default_overrides_only_its_key():
    registry = Registry([write_plugin("defaults.py", "register_defaults", "{'methods': ['boost']}")])
    assert registry.load_target("default", "methods") == ["boost"]
    assert registry.load_target("default", "screen") == "marginal"


def test_different_defaults_of_two_plugins_conflict():
    paths = [write_plugin(f"{name}.py", "register_defaults", f"{{'screen': {name!r}}}") for name in "ab"]
    with pytest.raises(gxgbench.InputError, match=r"both a\.py and b\.py"):
        Registry(paths).load_target("default", "screen")


def test_screens_are_loaded_and_listed():
    preamble = 'def compute_variances(X, y, family, covariates):\n    """Column variances."""'
    path = write_plugin("screens.py", "register_screens", "{'variance': compute_variances}", preamble)
    assert Registry([path]).load_target("screen", "variance").__name__ == "compute_variances"
    screens = gxgbench.list_plugins([path]).query("kind == 'screen'").set_index("name")["description"]
    assert screens["variance"] == "Column variances."
    assert screens["marginal"]
