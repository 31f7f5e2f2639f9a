"""Python plugin files, their helpers, and reloading within one process."""

from pathlib import Path

import pytest

from gxgbench.discovery.file_loader import load_plugin_file
from gxgbench.discovery.registry import Registry
from tests.support.plugin_files import write_plugin


def write_plugin_with_helper(directory, study_name, file_name="plugin.py"):
    """Write a plugin that registers a study under the name in its helper module, and return its path."""
    path = Path(directory, file_name)
    write_plugin(path, "register_studies", f"{{NAME: {directory!r}}}", "from shared_name import NAME")
    path.with_name("shared_name.py").write_text(f"NAME = {study_name!r}")
    return path


def test_helpers_with_equal_names_are_not_shared():
    paths = {name: write_plugin_with_helper(name, name) for name in "ab"}
    for name in "aba":
        assert Registry([paths[name]]).load_target("study", name) == Path(name)
    assert "Rename one" in Registry(paths.values()).load_errors["b/plugin.py"]


def test_unmodified_plugin_is_executed_once():
    path = write_plugin_with_helper("a", "first")
    assert load_plugin_file(path, []) is load_plugin_file(path, [])


@pytest.mark.parametrize("plugin_suffix", ["", "\nVERSION = 2"])
def test_modified_helper_is_executed_again(plugin_suffix):
    path = write_plugin_with_helper("a", "one")
    assert "one" in Registry([path]).entries["study"]
    write_plugin_with_helper("a", "two")
    path.write_text(path.read_text() + plugin_suffix)
    assert "two" in Registry([path]).entries["study"]


def test_new_plugin_receives_modified_helper_of_loaded_plugin():
    Registry([write_plugin_with_helper("a", "one")])
    assert "two" in Registry([write_plugin_with_helper("a", "two", "second.py")]).entries["study"]


def test_helper_of_failed_plugin_is_executed_again():
    path = write_plugin_with_helper("a", "one")
    path.with_name("shared_name.py").write_text("MISSPELLED = 'one'")
    assert "ImportError" in Registry([path]).load_errors[str(path)]
    write_plugin_with_helper("a", "two")
    assert "two" in Registry([path]).entries["study"]


def test_comment_and_docstring_keep_module_name_but_reload_plugin():
    path = write_plugin_with_helper("a", "one")
    module_name = load_plugin_file(path, []).__name__
    path.write_text(f'"""A docstring."""\n# A comment.\n{path.read_text()}')
    module = load_plugin_file(path, [])
    assert (module.__name__, module.__doc__) == (module_name, "A docstring.")
