"""Error reporting, imports and introspection of the command group."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from gxgbench.cli import cli
from gxgbench.utils.option_names import format_option


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("run -s wu -m aplaso", "Did you mean 'aplasso'"),
        ("run -s Wu -m empty", "Did you mean 'wu'"),
        ("run -s wu -m ptensor:n_start=2", "Did you mean 'n_starts'"),
        ("run -s wu -m ptensor:n_starts=many", "invalid n_starts='many'"),
        ("run -s wu:patern=ring -m empty", "Did you mean 'pattern'"),
        ("run -s wu:case=3 -m empty", "invalid case=3"),
        ("run -s wu:p=500,1000 -m empty", "key=value"),
        ("run -s wu -m empty -r 0", "replicates.0"),
        ("run -s wu -m empty --shard 3/2", "I from 1 to N"),
        ("run -s wu", "no method"),
        ("run dem", "Did you mean 'demo'"),
        ("run absent.toml", "does not exist"),
        ("run demo --plugin absent.py", "does not exist"),
        ("run typo.toml", "Did you mean 'replicates'"),
        ("rn", "Did you mean 'run'"),
    ],
)
def test_invalid_input_exits_before_writing_output(invoke_cli, arguments, expected_message):
    Path("typo.toml").write_text("replicate = 3")
    result = invoke_cli(*arguments.split())
    assert result.exit_code == 2
    assert re.search(expected_message, result.stderr)
    assert not Path("results").exists()


def test_help_and_list_do_not_import_numerical_libraries():
    program = (
        "import sys; from gxgbench.cli import cli\n"
        "for arguments in (['--help'], ['list']): cli(arguments, standalone_mode=False)\n"
        "print({'sklearn', 'numba', 'pandas', 'lifelines'} & set(sys.modules), file=sys.stderr)"
    )
    process = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True)
    assert process.stderr == "set()\n"


def test_command_lookup_has_no_side_effects():
    context = click.Context(cli)
    names = cli.list_commands(context)
    assert [cli.get_command(context, name).name for name in names] == sorted(names)
    assert cli.get_command(context, "absent") is None
    assert format_option("seed") == "seed="


def test_subcommand_error_names_flag(invoke_cli):
    Path("existing").touch()
    assert "Name another with --output." in invoke_cli("plugin", "new", "existing").stderr
