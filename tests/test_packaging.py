"""The declared dependencies, the exports, and the scripts that use private modules."""

import ast
import importlib
import importlib.metadata
import os
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import gxgbench
import gxgbench_methods
import gxgbench_scenarios

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DEVELOPMENT_EXTRAS = ("dev", "docs")
LOCAL_PACKAGES = {"gxgbench", "gxgbench_methods", "gxgbench_scenarios", "tests"}


def normalize_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def find_declared_distributions(extras):
    requirements = [
        *PROJECT["dependencies"],
        *(item for extra in extras for item in PROJECT["optional-dependencies"][extra]),
    ]
    return set(map(normalize_name, requirements)) - {"gxgbench"}


def find_imported_distributions(*directories):
    packages = set()
    for path in (path for directory in directories for path in (ROOT / directory).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                packages |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                packages.add(node.module.partition(".")[0])
    distributions = importlib.metadata.packages_distributions()
    third_party_packages = packages - sys.stdlib_module_names - LOCAL_PACKAGES
    return {normalize_name(distributions.get(package, [package])[0]) for package in third_party_packages}


def test_source_declares_exactly_what_it_imports():
    user_extras = PROJECT["optional-dependencies"].keys() - DEVELOPMENT_EXTRAS
    assert find_imported_distributions("gxgbench", "plugins", "scenarios") == find_declared_distributions(
        user_extras
    )


def test_tests_import_only_declared_distributions():
    assert find_imported_distributions("tests") <= find_declared_distributions(
        PROJECT["optional-dependencies"]
    )


def test_constraints_pin_every_declared_distribution():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned_names = {normalize_name(line) for line in lines if not line.startswith("#")}
    assert find_declared_distributions(PROJECT["optional-dependencies"]) <= pinned_names


@pytest.mark.parametrize("name", gxgbench.__all__)
def test_export_is_listed_and_documented(name):
    assert name in dir(gxgbench)
    assert getattr(gxgbench, name).__doc__


@pytest.mark.parametrize(
    ("package", "hook"), [(gxgbench_methods, "register_methods"), (gxgbench_scenarios, "register_scenarios")]
)
def test_plugin_package_exports_what_it_registers(package, hook):
    registered_classes = set(map(pkgutil.resolve_name, getattr(package, hook)().values()))
    assert registered_classes == {getattr(package, name) for name in package.__all__}


def test_benchmark_and_report_scripts_import():
    paths = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("reports/**/*.py")]
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths}
    modules.remove("benchmarks.hierarchical_adelie")  # it runs in the peer's environment
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "benchmarks")))}
    command = [sys.executable, "-c", f"import {', '.join(sorted(modules))}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
