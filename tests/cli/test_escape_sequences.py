"""No command passes a control character of a user's text to the terminal."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gxgbench
from tests.support.plugin_files import write_plugin

# click removes color sequences from redirected output, but not this one, which sets the window's title.
SEQUENCE = "\x1b]0;title\x07"
ESCAPED_SEQUENCE = r"\x1b]0;title\x07"
METHODS = f"""
class Passing(gxgbench.Method):
    {SEQUENCE!r}

    def fit(self, X, y):
        self.selected_ = self.ranking_ = [(0,)]
        self.tuning_ = {SEQUENCE!r}
        return self

class Failing(gxgbench.Method):
    def fit(self, X, y):
        raise ValueError({SEQUENCE!r})
"""


@pytest.fixture(autouse=True)
def input_files():
    targets = f"{{'passing': Passing, 'failing': Failing, {'x' + SEQUENCE!r}: Passing}}"
    write_plugin("methods.py", "register_methods", targets, METHODS)
    write_plugin("broken.py", "register_methods", "{}", f"raise ValueError({SEQUENCE!r})")
    X = np.random.default_rng(0).normal(size=(40, 4))
    pd.DataFrame(X, columns=[f"gene{SEQUENCE}", "b", "c", "y"]).to_csv("data.csv", index=False)


@pytest.mark.parametrize(
    "arguments",
    [
        "{}",
        "--{}",
        "run --{}",
        "run {}",
        "list {}",
        "list --plugin methods.py",
        "list passing --plugin methods.py",
        "list --plugin broken.py",
        "plugin {}",
        "plugin new custom -o {}",
        "plugin adapters {}",
        "plugin test failing --plugin methods.py",
        "simulate noise:p=10 -o {}",
        "run -s noise:p=10 -m passing -m failing -r 1 -j 1 --plugin methods.py --plugin broken.py",
        "check -s noise:p=10 -m failing -r 2 -j 1 --plugin methods.py --baseline {}.json --update",
        "fit data.csv --outcome y -m passing -j 1 --plugin methods.py",
        "compare data.csv --outcome y -m passing -r 2 -j 1 --plugin methods.py",
        "report {}",
        "merge {}",
    ],
)
def test_command_escapes_control_characters(invoke_cli, arguments):
    output = invoke_cli(*arguments.format(SEQUENCE).split()).output
    assert ESCAPED_SEQUENCE in output
    assert not {"\x1b", "\x07"} & set(output)


def test_tracebacks_and_warnings_are_escaped():
    scenario = f"""
import warnings
class Failing(gxgbench.Scenario):
    def draw(self, rng):
        warnings.warn("warning " + {SEQUENCE!r})
        raise ValueError("error " + {SEQUENCE!r})
"""
    path = write_plugin("scenario.py", "register_scenarios", "{'failing': Failing}", scenario)
    command = [sys.executable, "-m", "gxgbench", "simulate", "failing", "--plugin", path, "-o", "output"]
    error_output = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"warning {ESCAPED_SEQUENCE}" in error_output
    assert f"error {ESCAPED_SEQUENCE}" in error_output
    assert "\x1b" not in error_output


def test_python_log_records_are_escaped(caplog):
    gxgbench.run(scenarios="noise:p=10", methods="empty", replicates=1, jobs=1, plugins="broken.py")
    assert f"The plugin broken.py is broken: ValueError: {ESCAPED_SEQUENCE}" in caplog.messages


def test_only_terminal_module_writes_output():
    package_directory = Path(gxgbench.__file__).parent
    writer_paths = {
        path.relative_to(package_directory).as_posix()
        for path in package_directory.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("print", "click.echo", "click.secho")
    }
    assert writer_paths == {"cli/terminal.py"}
