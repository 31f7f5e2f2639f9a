"""Generation of small plugin files."""

from pathlib import Path


def write_plugin(path, hook_name, return_expression, preamble=""):
    """Write a plugin whose hook `hook_name` returns `return_expression`, and return `path`."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    hook = f"@gxgbench.hookimpl\ndef {hook_name}():\n    return {return_expression}\n"
    Path(path).write_text(f"import gxgbench\n{preamble}\n{hook}")
    return path
