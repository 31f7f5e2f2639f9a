"""Polling for a condition."""

import time

POLL_INTERVAL_SECONDS = 0.02


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {seconds} s."
        time.sleep(POLL_INTERVAL_SECONDS)
