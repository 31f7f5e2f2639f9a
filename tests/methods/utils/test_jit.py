"""The disk cache of the kernels, tested in subprocesses because numba reads its configuration on import."""

import os
import subprocess
import sys

import pytest

RUN_KERNEL = """
from gxgbench_methods.solvers.penalties import LASSO, compute_penalty_slope
print(compute_penalty_slope(LASSO, 0.5, 2.0), compute_penalty_slope.stats.cache_hits.total())
"""
LOAD_METHODS = """
import gxgbench_methods
for name in gxgbench_methods.__all__:
    getattr(gxgbench_methods, name)
"""
FORBID_FILE_WRITES = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
"""


def run_script(script, cache_directory):
    """Run `script` with `cache_directory` as numba's only cache location, and return its output."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(cache_directory),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    process = subprocess.run([sys.executable, "-Bc", script], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def test_second_process_loads_kernel_from_cache(tmp_path):
    assert run_script(RUN_KERNEL, tmp_path) == "0.5 0"
    assert run_script(RUN_KERNEL, tmp_path) == "0.5 1"


def test_methods_load_and_kernel_runs_without_writable_cache_directory(tmp_path):
    regular_file = tmp_path / "file"
    regular_file.touch()
    assert run_script(LOAD_METHODS + RUN_KERNEL, regular_file / "cache") == "0.5 0"


@pytest.mark.skipif(os.name != "posix", reason="The file size limit requires POSIX.")
def test_kernel_runs_when_cache_write_fails(tmp_path):
    assert run_script(FORBID_FILE_WRITES + RUN_KERNEL, tmp_path) == "0.5 0"
    assert not list(tmp_path.rglob("*.nbi"))


def test_kernel_runs_when_cache_read_fails(tmp_path):
    run_script(RUN_KERNEL, tmp_path)
    (index_path,) = tmp_path.rglob("*.nbi")
    index_path.unlink()
    index_path.mkdir()
    assert run_script(RUN_KERNEL, tmp_path) == "0.5 0"
