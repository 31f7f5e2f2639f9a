"""The examples and the links of the Markdown pages.

A code block that follows a line such as "`mine.py`:" is saved under that file name. Other `python` and
`sh` blocks are run, in order, in an empty directory. Blocks marked `shell` or `python notest` are not run,
because they need a cluster, the reader's files or a long time, but their commands are parsed.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import click
import pytest

from gxgbench.cli import cli
from gxgbench.discovery.registry import Registry
from gxgbench.study.config import load_study
from gxgbench.study.plan import plan_study

ROOT_DIRECTORY = Path(__file__).parents[1]
MANUAL_PAGES = [
    ROOT_DIRECTORY / "README.md",
    *sorted(page for page in ROOT_DIRECTORY.glob("docs/**/*.md") if "_build" not in page.parts),
]
OTHER_PAGES = [
    ROOT_DIRECTORY / "CHANGELOG.md",
    ROOT_DIRECTORY / "CONTRIBUTING.md",
    *sorted(ROOT_DIRECTORY.glob("reports/**/README.md")),
]
CODE_BLOCK_PATTERN = re.compile(r"(?:^`([\w.-]+)`:\n\n)?^```([\w ]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!https?:|#)([^)#]+)")


class CodeBlock(NamedTuple):
    file_name: str
    language: str
    code: str


def read_examples(page):
    """Return the code blocks of `page` that are saved or run."""
    blocks = map(CodeBlock._make, CODE_BLOCK_PATTERN.findall(page.read_text(encoding="utf-8")))
    return [block for block in blocks if block.file_name or block.language in ("python", "sh")]


def format_page_id(page):
    return page.relative_to(ROOT_DIRECTORY).as_posix()


@pytest.mark.parametrize("page", list(filter(read_examples, MANUAL_PAGES)), ids=format_page_id)
def test_examples_run_without_error(page, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "example"}
    for block in read_examples(page):
        if block.language == "r" and not shutil.which("Rscript"):
            pytest.skip("Rscript is not installed.")
        if block.file_name:
            Path(block.file_name).write_text(block.code, encoding="utf-8")
        elif block.language == "python":
            exec(compile(block.code, page.name, "exec"), namespace)
        else:
            process = subprocess.run(["sh", "-ec", block.code], capture_output=True, text=True)
            assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("page", MANUAL_PAGES + OTHER_PAGES, ids=format_page_id)
def test_commands_that_are_not_run_have_valid_options(page):
    blocks = map(CodeBlock._make, CODE_BLOCK_PATTERN.findall(page.read_text(encoding="utf-8")))
    script = "".join(block.code for block in blocks if block.language == "shell").replace("\\\n", " ")
    for line in re.findall(r"^gxgbench +(.*)", script, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        with click.Context(cli) as parent_context:
            context = cli.get_command(parent_context, name).make_context(name, arguments)
        if name == "run" and not (context.params["plugins"] or "file=" in line):
            keywords = {key: context.params[key] for key in ("methods", "scenarios")}
            with contextlib.chdir(ROOT_DIRECTORY):
                assert plan_study(load_study(context.params["study"], **keywords), Registry())


@pytest.mark.parametrize("page", MANUAL_PAGES + OTHER_PAGES, ids=format_page_id)
def test_relative_link_targets_exist(page):
    prose = CODE_BLOCK_PATTERN.sub("", page.read_text(encoding="utf-8"))
    targets = RELATIVE_LINK_PATTERN.findall(prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
