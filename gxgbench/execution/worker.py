"""The worker process, which runs the tasks that it receives, one at a time, until its pipe closes."""

import contextlib
import faulthandler
import functools
import gc
import os
import pickle
import signal
import sys
import tempfile
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.storage.records import TaskResult, TaskRow
from gxgbench.utils.file_tracking import start_file_tracking
from gxgbench.utils.process import terminate_with_parent

if TYPE_CHECKING:
    from gxgbench.execution.task_runner import TaskRequest

_STANDARD_OUTPUT = 1
_STANDARD_ERROR = 2
_MAX_OOM_SCORE = 1000


def serve_tasks(pipe: Connection, log_path: str, plugins: list[Path], sizes: tuple[int, ...]) -> None:
    """Answer each task received on `pipe` with its result. All output goes to the file `log_path`."""
    scratch_directory = Path(log_path).parent
    _detach_process(log_path, scratch_directory)
    # These imports are slow, and a Ctrl-C during them can no longer print a traceback here.
    from gxgbench.execution.task_runner import TaskRunner
    from gxgbench.execution.timer import FitTimer
    from gxgbench.results.scorer import Scorer

    start_file_tracking(scratch_directory)
    runner = TaskRunner(Scorer(Registry(plugins, sizes)))
    gc.freeze()  # Otherwise a full collection during a timed fit would traverse the libraries' objects.
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            signature, payload, replicate = pipe.recv()
            os.ftruncate(_STANDARD_ERROR, 0)
            try:
                result = runner.run_task(_load_request(payload), replicate, FitTimer(pipe.send))
            except Exception as error:
                reason = f"The task could not be run: {error}"
                result = TaskResult(
                    TaskRow(signature, replicate, "error", reason=reason, traceback=traceback.format_exc())
                )
            pipe.send(result)


@functools.lru_cache(maxsize=64)
def _load_request(payload: bytes) -> TaskRequest:
    """Unpickle `payload`, and verify that this process has the code with which the run was planned."""
    from gxgbench.utils.hashing import compute_code_digest

    request = pickle.loads(payload)
    method = request.planned_cell.method
    scenario = request.planned_cell.scenario
    for component, definition in ((method, method.estimator), (scenario, type(scenario.scenario))):
        is_imported = definition.__module__ != "__main__" and definition.__module__ in sys.modules
        if is_imported and compute_code_digest(definition) != component.code_digest:
            raise InputError(
                f"the worker's code for '{component.spec.name}' is not what the run began with. It was "
                "edited during the run, or this machine has another version of it or of a library."
            )
    return request


def _detach_process(log_path: str, scratch_directory: Path) -> None:
    """Leave Ctrl-C to the parent, redirect output, and make Linux kill this process first for memory."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    descriptor = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, _STANDARD_OUTPUT)
    os.dup2(descriptor, _STANDARD_ERROR)
    # The parent removes this directory, which a killed worker could not do.
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch_directory)
    faulthandler.enable()
    if sys.platform == "linux":
        terminate_with_parent()
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text(str(_MAX_OOM_SCORE))
