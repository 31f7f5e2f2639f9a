"""Termination of child processes together with their parent."""

import ctypes
import signal

_PR_SET_PDEATHSIG = 1


def terminate_with_parent() -> None:
    """Make Linux kill this process when the thread that started it exits, even during a fit."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
