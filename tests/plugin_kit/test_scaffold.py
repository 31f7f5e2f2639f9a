"""The package that `plugin new` writes."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import gxgbench


def write_distribution_metadata(directory, package_name, entry_point):
    """Write the metadata into `directory` that pip would write for `package_name`."""
    metadata_directory = directory / f"{package_name}.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package_name}\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(f"[gxgbench]\n{entry_point}")
    importlib.invalidate_caches()


def test_new_package_is_discovered_and_satisfies_contract(invoke_cli, tmp_path, monkeypatch):
    assert invoke_cli("plugin", "new", "my-method").exit_code == 0
    assert invoke_cli("plugin", "new", "my-method").exit_code == 2
    assert 'my-method = "gxgbench_my_method"' in Path("my-method/pyproject.toml").read_text()
    subprocess.run([sys.executable, "-m", "pytest"], cwd="my-method", check=True, capture_output=True)
    write_distribution_metadata(
        tmp_path / "my-method", "gxgbench_my_method", "my-method = gxgbench_my_method"
    )
    monkeypatch.syspath_prepend(tmp_path / "my-method")
    assert invoke_cli("plugin", "test", "my-method").exit_code == 0
    assert gxgbench.run(scenarios="wu:p=20", methods="my-method", replicates=1)["tp_main"][0] > 0


def test_existing_file_is_not_replaced():
    readme_path = Path("package/README.md")
    readme_path.parent.mkdir()
    readme_path.write_text("original")
    with pytest.raises(gxgbench.InputError, match=r"not an empty directory.*directory="):
        gxgbench.new_plugin("custom", directory="package")
    assert list(Path("package").iterdir()) == [readme_path]
    assert readme_path.read_text() == "original"


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("1st", "Invalid name='1st'"), ("iform", "already registered"), ("methods", "reserved")],
)
def test_invalid_name_is_rejected(name, expected_message):
    with pytest.raises(gxgbench.InputError, match=expected_message):
        gxgbench.new_plugin(name)
    assert not Path(name).exists()
