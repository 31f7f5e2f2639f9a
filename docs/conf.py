"""The Sphinx configuration. `make docs` builds the site into docs/_build.

The source directory is the root of the repository, so that a relative link between any two pages works
both in the site and on GitHub.
"""

import importlib
import inspect
import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

import gxgbench

PACKAGE_NAMES = ("gxgbench", "gxgbench_methods", "gxgbench_scenarios")
RST_COMMENT = re.compile(r"^<!-- rst\n(.*?)^-->$", re.MULTILINE | re.DOTALL)
"""Sphinx directives are written inside such a comment, which GitHub does not display."""
UNCLOSED_METAVAR = re.compile(r"^(\.\. option:: .*\[[^\]]*)>$")

project = "gxgbench"
release = gxgbench.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**.md", "reports/**.md"]
exclude_patterns = [".*", "docs/_build", "results", "reports/**/report.md"]
source_suffix = {".md": "markdown"}
myst_heading_anchors = 4
smartquotes = False  # It would turn the two hyphens of a flag into a dash.

default_role = "literal"
toc_object_entries_show_parents = "hide"
autodoc_default_options = {"members": True}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"  # The docstrings give the types.
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"gxgbench {release}"
html_show_copyright = False
html_copy_source = False

logger = logging.getLogger(__name__)


def expand_rst_comments(app: Sphinx, document_name: str, source: list[str]) -> None:
    """Replace each `RST_COMMENT` in `source` with a block that MyST evaluates."""
    source[0] = RST_COMMENT.sub(r"```{eval-rst}\n\1```", source[0])
    if document_name == "CONTRIBUTING":
        # That page only links to the contributor's guide, so it is not in the navigation.
        source[0] = "---\norphan: true\n---\n" + source[0]


def load_lazy_exports(app: Sphinx) -> None:
    """Import every export of the packages, because autodoc finds only the names that `dir` lists."""
    for package in map(importlib.import_module, PACKAGE_NAMES):
        for name in package.__all__:
            setattr(package, name, getattr(package, name))


def omit_module_docstring(
    app: Sphinx, object_type: str, name: str, member: Any, options: Any, lines: list[str]
) -> None:
    """Clear the docstring `lines` of a module, because docs/api.md introduces each module itself."""
    if object_type == "module":
        lines.clear()


def skip_third_party_member(
    app: Sphinx, object_type: str, name: str, member: Any, is_skipped: bool, options: Any
) -> bool | None:
    """Omit a `member` of a class that scikit-learn, pydantic or Python defines. None defers to autodoc."""
    if object_type == "module" or is_skipped:
        return None
    definition = member.fget if isinstance(member, property) else member
    module_name = getattr(inspect.unwrap(definition), "__module__", None) or ""
    return None if module_name.partition(".")[0] in PACKAGE_NAMES else True


def restore_metavar_brackets(app: Sphinx, context: Any, lines: list[str]) -> None:
    """Restore the final bracket of a metavar such as `NAME[:KEY=VALUE]`, which sphinx-click strips."""
    lines[:] = [UNCLOSED_METAVAR.sub(r"\1]>", line) for line in lines]


def warn_about_undocumented_exports(app: Sphinx, environment: BuildEnvironment) -> None:
    """Warn about each export of the packages that has no entry in `environment`."""
    documented_names = environment.domains.python_domain.objects
    for package_name in PACKAGE_NAMES:
        for name in importlib.import_module(package_name).__all__:
            if f"{package_name}.{name}" not in documented_names:
                logger.warning("The export %s.%s is not in the API reference.", package_name, name)


def write_root_redirect(app: Sphinx, exception: Exception | None) -> None:
    """Write an index.html at the root of the site that redirects to `root_doc`."""
    if exception is None:
        Path(app.outdir, "index.html").write_text(
            f'<!doctype html>\n<meta http-equiv="refresh" content="0; url={root_doc}.html">\n',
            encoding="utf-8",
        )


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", load_lazy_exports)
    app.connect("source-read", expand_rst_comments)
    app.connect("autodoc-process-docstring", omit_module_docstring)
    app.connect("autodoc-skip-member", skip_third_party_member)
    app.connect("sphinx-click-process-options", restore_metavar_brackets)
    app.connect("env-check-consistency", warn_about_undocumented_exports)
    app.connect("build-finished", write_root_redirect)
