"""The progress bar, with an estimate of the remaining time."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

_LOG_INTERVAL_SECONDS = 60
_SPEED_ESTIMATE_SECONDS = 3600
_REFRESHES_PER_SECOND = 2


@contextlib.contextmanager
def show_progress(task_count: int, is_visible: bool) -> Iterator[Callable[[], None]]:
    """Show the progress of `task_count` tasks if `is_visible`, and yield the function to call after each.

    If standard error is not a terminal, one line is written each minute instead.
    """
    console = Console(stderr=True, quiet=not is_visible)
    progress_bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "tasks,",
        progress.TimeElapsedColumn(),
        "elapsed,",
        progress.TimeRemainingColumn(),
        "remaining",
        console=console,
        speed_estimate_period=_SPEED_ESTIMATE_SECONDS,
        refresh_per_second=_REFRESHES_PER_SECOND,
        disable=not is_visible,
    )
    bar_id = progress_bar.add_task("", total=task_count)
    last_log_time = time.monotonic()

    def advance_progress() -> None:
        nonlocal last_log_time
        progress_bar.advance(bar_id)
        if not console.is_terminal and time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
            console.print(progress_bar.get_renderable())
            last_log_time = time.monotonic()

    with progress_bar if is_visible else contextlib.nullcontext():
        yield advance_progress
