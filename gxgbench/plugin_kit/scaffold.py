"""Generation of a plugin package from templates."""

import keyword
import os
import re
from pathlib import Path

import jinja2

from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option

_NAME_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")
_BUNDLED_PACKAGES = ("gxgbench_methods", "gxgbench_scenarios")


def new_plugin(name: str, directory: str | Path | None = None) -> Path:
    """Write an installable plugin package with a working method and its test.

    Parameters
    ----------
    name : str
        The method's name: a letter, followed by letters, digits and single hyphens or underscores.
    directory : str or Path, optional
        The package's directory, which must be new or empty. The default is `name`.

    Returns
    -------
    pathlib.Path
        The package's directory.

    Raises
    ------
    InputError
        If `name` is invalid, reserved or already registered, or if `directory` is not empty.
    """
    if not _NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"Invalid name={name!r}: expected a letter, followed by letters, digits, '-' or '_'."
        )
    if entries := Registry().entries["method"].get(name):
        raise InputError(
            f"The method '{name}' is already registered by {entries[0].owner}. Use another name."
        )
    words = re.split("[_-]", name)
    package_name = "_".join(["gxgbench", *words]).lower()
    class_name = "".join(word.title() for word in words)
    if package_name in _BUNDLED_PACKAGES or keyword.iskeyword(class_name):
        raise InputError(f"The name '{name}' is reserved. Use another name.")
    root = Path(directory or name)
    if os.path.lexists(root) and (not root.is_dir() or any(root.iterdir())):
        raise InputError(
            f"'{root}' exists and is not an empty directory. Name another with {format_option('directory')}."
        )
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), keep_trailing_newline=True)
    template_names_by_path = {
        root / "pyproject.toml": "pyproject.toml.jinja",
        root / "README.md": "README.md.jinja",
        root / package_name / "__init__.py": "hooks.py.jinja",
        root / package_name / "method.py": "method.py.jinja",
        root / "tests" / "test_contract.py": "test_contract.py.jinja",
    }
    for path, template_name in template_names_by_path.items():
        template = environment.get_template(template_name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as stream:
            stream.write(template.render(name=name, package_name=package_name, class_name=class_name))
    return root
