import contextlib
import os
import signal
import sqlite3
from pathlib import Path

import pytest

import gxgbench
from tests.support.polling import wait_until


def open_store_database():
    return contextlib.closing(sqlite3.connect("out/store.sqlite", isolation_level=None, timeout=60))


def test_store_of_later_format_is_refused(run_toy_study):
    run_toy_study("survival_only")
    with open_store_database() as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(gxgbench.InputError, match="Upgrade"):
        gxgbench.load_results("out")


def test_read_only_store_is_scored_in_temporary_copy(run_toy_study, monkeypatch):
    run_toy_study("random_ranking")
    original_bytes = Path("out/store.sqlite").read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert gxgbench.load_results("out", sizes=[2])["tp2_main"].notna().all()
    assert Path("out/store.sqlite").read_bytes() == original_bytes


@pytest.mark.parametrize("is_locked_during_fits", [False, True])
def test_wait_for_locked_store_is_reported_and_interruptible(run_toy_study, start_run, is_locked_during_fits):
    run_toy_study("survival_only")
    arguments = ("-m", "random_ranking:delay=0.2", "-r", 10, "-j", 1, "-o", "out")
    with open_store_database() as database:
        if is_locked_during_fits:
            process = start_run(*arguments)
            wait_until(Path("fits.log").exists)
            database.execute("BEGIN EXCLUSIVE")
        else:
            database.execute("BEGIN EXCLUSIVE")
            process = start_run(*arguments)
        assert any("release its lock on 'out/store.sqlite'" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
    assert "Traceback" not in process.stdout.read()


def test_run_continues_when_lock_is_released(run_toy_study, start_run):
    run_toy_study("survival_only")
    with open_store_database() as database:
        database.execute("BEGIN EXCLUSIVE")
        process = start_run("-m", "random_ranking", "-r", 2, "-j", 1, "-o", "out")
        assert any("release its lock" in line for line in process.stdout)
    process.communicate(timeout=120)
    assert process.returncode == 0
    assert gxgbench.load_results("out")["status"].value_counts()["ok"] == 2
