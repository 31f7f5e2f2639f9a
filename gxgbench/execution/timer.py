"""Timing of a fit, excluding the time that numba spends compiling or loading its cache."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from numba.core import event


class FitTimer(event.Listener):
    """Accumulates `seconds`, and calls `on_state_change(is_running)` so that a timeout can follow it."""

    def __init__(self, on_state_change: Callable[[bool], None] = lambda is_running: None) -> None:
        self.seconds = 0.0
        self._on_state_change = on_state_change
        self._start_time = 0.0
        self._pause_depth = 1
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def measure_time(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            self._resume_timing()
            try:
                yield
            finally:
                self._pause_timing()

    def on_start(self, _: event.Event) -> None:
        self._pause_timing()

    def on_end(self, _: event.Event) -> None:
        self._resume_timing()

    def _pause_timing(self) -> None:
        with self._lock:
            self._pause_depth += 1
            if self._pause_depth == 1:
                self.seconds += time.perf_counter() - self._start_time
                self._on_state_change(False)

    def _resume_timing(self) -> None:
        with self._lock:
            self._pause_depth -= 1
            if self._pause_depth == 0:
                self._on_state_change(True)
                self._start_time = time.perf_counter()
