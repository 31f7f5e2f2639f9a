"""The provenance of a run: the command, versions and hardware that a reader needs to repeat it."""

import datetime
import importlib.metadata
import os
import platform
import shlex
from collections.abc import Sequence
from typing import Any

import gxgbench
from gxgbench.base.metric import DEFAULT_SIZES
from gxgbench.discovery.registry import BUNDLED_OWNER, Registry
from gxgbench.study.config import Study
from gxgbench.study.plan import PlannedCell
from gxgbench.study.spec_parser import format_spec
from gxgbench.utils.source_digest import find_dependencies, find_library_versions

_NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas", "lifelines", "joblib")


def collect_provenance(
    study: Study, registry: Registry, command: str, job_count: int, cells: Sequence[PlannedCell] = ()
) -> dict[str, Any]:
    """Return the provenance of a run of `cells` as a JSON object."""
    return {
        "title": study.title,
        "command": command,
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "sizes": study.sizes,
        "timeout": study.timeout,
        "plugins": list(map(str, study.plugins)),
        "versions": _collect_versions(study, registry, cells),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "jobs": job_count,
    }


def format_run_command(study: Study, cells: Sequence[PlannedCell], *extra_arguments: str) -> str:
    """Return the `gxgbench run` command for exactly these `cells`, or "" if there is none."""
    scenarios = dict.fromkeys(
        format_spec(cell.scenario.spec.name, cell.scenario.spec.params) for cell in cells
    )
    methods = dict.fromkeys(format_spec(cell.method.spec.name, cell.method.spec.params) for cell in cells)
    are_registered = all(cell.scenario.is_registered and cell.method.is_registered for cell in cells)
    have_same_settings = len({(cell.fixed_data, cell.cell.replicates) for cell in cells}) == 1
    if not (are_registered and have_same_settings and len(cells) == len(scenarios) * len(methods)):
        return ""
    first_cell = cells[0]
    options = [
        *(("--plugin", plugin) for plugin in study.plugins),
        *(("-s", scenario) for scenario in scenarios),
        *(("-m", method) for method in methods),
        *(("--size", size) for size in study.sizes if study.sizes != DEFAULT_SIZES),
        ("--seed", first_cell.seed),
        ("--method-seed", None if first_cell.method_seed == first_cell.seed else first_cell.method_seed),
        ("--timeout", study.timeout),
    ]
    arguments = [text for flag, value in options if value is not None for text in (flag, str(value))]
    if first_cell.fixed_data:
        arguments.append("--fixed-data")
    return shlex.join(["gxgbench", "run", *arguments, *extra_arguments])


def _collect_versions(study: Study, registry: Registry, cells: Sequence[PlannedCell]) -> dict[str, str]:
    owners = {claims[0].owner for entries in registry.entries.values() for claims in entries.values()}
    plugin_distributions = sorted(owners - set(map(str, study.plugins)) - {BUNDLED_OWNER})
    versions = {"gxgbench": gxgbench.__version__, "python": platform.python_version()}
    versions |= {
        name: importlib.metadata.version(name) for name in (*_NUMERICAL_LIBRARIES, *plugin_distributions)
    }
    estimators = dict.fromkeys(cell.method.estimator for cell in cells)
    modules = {
        definition.__module__
        for definition in (*estimators, *(type(cell.scenario.scenario) for cell in cells))
    }
    libraries = {library for module in modules for library in find_dependencies(module)[1]}
    for library in sorted(libraries - {"gxgbench"}):
        versions |= find_library_versions(library)
    for estimator in estimators:
        versions |= estimator.get_library_versions()
    return versions
