"""A persistent R process, so that R starts once for many fits. `bridge.R` is the other end."""

import collections
import json
import math
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gxgbench.exceptions import InputError, NotApplicable
from gxgbench.utils.process import terminate_with_parent

_BRIDGE_PATH = Path(__file__).with_name("bridge.R")
_MAX_REPORTED_OUTPUT_LINES = 15
_EXIT_WAIT_SECONDS = 2


class RError(RuntimeError):
    """An error in R, with R's message."""


class FileAccess(NamedTuple):
    """A file that R code opened. A relative `path` refers to the initial working directory."""

    path: str
    is_write: bool


class RSession:
    """An R process, and the temporary directory through which it exchanges requests and arrays."""

    def __init__(self) -> None:
        rscript_path = shutil.which("Rscript")
        if rscript_path is None:
            raise InputError("It needs R, but Rscript is not on the PATH.")
        self.file_accesses: set[FileAccess] = set()
        """The files that R code has opened in this process, except those of R and its packages."""
        self._directory = Path(tempfile.mkdtemp(prefix="gxgbench-r-"))
        self._end_marker = uuid.uuid4().hex
        # Linux kills the child when the starting thread exits, and only the main thread outlives a fit.
        is_linux_main_thread = (
            sys.platform == "linux" and threading.current_thread() is threading.main_thread()
        )
        self._process = subprocess.Popen(
            [rscript_path, _BRIDGE_PATH, self._directory, self._end_marker],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=_configure_child_process if is_linux_main_thread else None,
        )
        self.close = weakref.finalize(self, _stop_process, self._process, self._directory)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def write_array(self, name: str, values: np.ndarray) -> None:
        """Write `values` as column-major doubles to the exchange file `name`."""
        (self._directory / name).write_bytes(values.astype(float, copy=False).tobytes(order="F"))

    def read_array(self, name: str) -> np.ndarray:
        """Return the doubles in the exchange file `name`."""
        return np.fromfile(self._directory / name)

    def call_function(self, function_name: str, *arguments: Any) -> Any:
        """Call `function_name` of `bridge.R` with `arguments`, and return its value.

        Raise NotApplicable for an R condition of the class `not_applicable`, and RError for other errors.
        """
        request = f"{function_name}({', '.join(map(_format_literal, arguments))})\n"
        (self._directory / "request.R").write_text(request, encoding="utf-8")
        self._wait_for_reply()
        reply_text = (self._directory / "reply.json").read_text(encoding="utf-8", errors="replace")
        reply = json.loads(reply_text, strict=False)
        self.file_accesses.update(FileAccess(**access) for access in reply["file_accesses"])
        if "skip_reason" in reply:
            raise NotApplicable(reply["skip_reason"])
        if "error" in reply:
            raise RError(reply["error"])
        return reply["value"]

    def _wait_for_reply(self) -> None:
        """Signal that a request is ready, and consume R's output up to the end marker."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()
        output_lines: collections.deque[bytes] = collections.deque(maxlen=_MAX_REPORTED_OUTPUT_LINES)
        for line in self._process.stdout:
            if line.strip() == self._end_marker.encode():
                return
            output_lines.append(line)
        output = b"".join(output_lines).decode(errors="replace").strip()
        raise RError(f"R terminated with exit status {self._process.wait()}. {output}")


def _format_literal(value: Any) -> str:
    """Return `value` as R source code. Text always becomes a string constant."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case float() if not math.isfinite(value):
            return repr(value).replace("inf", "Inf").replace("nan", "NaN")
        case int() | float():
            return repr(value)
        case Mapping():
            items = (f"{_format_literal(str(key))} = {_format_literal(item)}" for key, item in value.items())
            return f"list({', '.join(items)})"
        case list() | tuple() | range():
            return f"c({', '.join(map(_format_literal, value))})" if value else "integer(0)"
        case _:
            return json.dumps(str(value), ensure_ascii=False)


def _configure_child_process() -> None:
    import resource  # Windows does not have it.

    terminate_with_parent()
    # hierNet allocates p x p arrays on the stack.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (hard_limit, hard_limit))


def _stop_process(process: subprocess.Popen[bytes], directory: Path) -> None:
    try:
        # Closing R's input lets R remove its temporary files.
        process.communicate(timeout=_EXIT_WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
    shutil.rmtree(directory, ignore_errors=True)
