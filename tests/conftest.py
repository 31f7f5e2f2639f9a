import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import gxgbench
from gxgbench.cli import cli

TOY_PLUGIN = Path(__file__).parent / "support" / "toy_plugin.py"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def single_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FIT_LOG", str(tmp_path / "fits.log"))


@pytest.fixture(scope="session")
def reference_directory():
    """The stored outputs of the original programs."""
    return Path(__file__).parent / "reference"


@pytest.fixture(scope="session")
def external_data_directory(pytestconfig):
    """Third-party data, which is not part of this project."""
    name = os.environ.get("GXGBENCH_DATA")
    if not name or not (directory := pytestconfig.invocation_params.dir / name).is_dir():
        pytest.skip("GXGBENCH_DATA names no directory")
    return directory.resolve()


@pytest.fixture
def toy_plugin():
    return TOY_PLUGIN


@pytest.fixture
def run_toy_study():
    """A function that runs methods on the toy scenario, into the directory `out`."""

    def run_study(methods, **keywords):
        defaults = {"scenarios": "toy", "plugins": TOY_PLUGIN, "replicates": 3, "jobs": 1, "output": "out"}
        return gxgbench.run(methods=methods, **defaults | keywords)

    return run_study


@pytest.fixture
def pop_fit_log(tmp_path):
    """A function that returns the sorted class names of the toy methods fitted since its last call."""

    def pop_names():
        log_path = tmp_path / "fits.log"
        names = log_path.read_text().split() if log_path.exists() else []
        log_path.unlink(missing_ok=True)
        return sorted(names)

    return pop_names


@pytest.fixture
def invoke_cli():
    return lambda *arguments: CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def start_command():
    """A function that starts a `gxgbench` command in its own process group."""
    processes = []

    def start_process(*arguments, **popen_keywords):
        command = [sys.executable, "-m", "gxgbench", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        processes.append(subprocess.Popen(command, start_new_session=True, **pipes | popen_keywords))
        return processes[-1]

    yield start_process
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def start_run(start_command):
    """A function that starts `gxgbench run` on the toy scenario."""
    return lambda *arguments, **popen_keywords: start_command(
        "run", "--plugin", TOY_PLUGIN, "-s", "toy", *arguments, **popen_keywords
    )
