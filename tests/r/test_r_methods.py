"""R files as methods."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gxgbench
from gxgbench.r.plugin import r_method

requires_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
METHOD_SOURCE = """
source("helper.R")
fit <- function(X, y, fault = "none", lambda = 1, text = "") {
  if (fault == "stop") stop("no convergence in the \\"inner\\" loop")
  if (fault == "skip") stop(errorCondition("Unsupported data.", class = "not_applicable"))
  if (fault == "hang") Sys.sleep(120)
  if (fault == "quit") quit(status = 3)
  cat("output without a newline")
  list(ranking = list(COLUMN, c(2, 1)), selected = if (fault == "zero") list(0) else list(COLUMN),
       details = list(text = text, draw = runif(1), lambda = lambda), model = lm(y ~ V1, data.frame(X)))
}
predict <- function(model, X) predict(model$model, data.frame(X)) + rnorm(1)
"""
READER_SOURCE = """
source("helper.R")
column <- scan("load.txt", quiet = TRUE)
fit <- function(X, y) {
  read.csv("fit.csv")
  writeLines("fitted", "log.txt")
  saveRDS(X, tempfile())
  list(ranking = list(column), selected = list(column))
}
predict <- function(model, X) X[, readRDS("predict.rds")]
"""
X = np.random.default_rng(0).normal(size=(9, 2))


@pytest.fixture
def method_path():
    Path("helper.R").write_text("COLUMN <- 1")
    path = Path("custom.R")
    path.write_text(METHOD_SOURCE)
    return path


def install_r_package(library_directory, version):
    """Install `version` of an empty R package named `engine` into `library_directory`."""
    Path("engine").mkdir(exist_ok=True)
    Path("engine/NAMESPACE").touch()
    Path("engine/DESCRIPTION").write_text(f"Package: engine\nVersion: {version}\n")
    command = ["R", "CMD", "INSTALL", "--no-test-load", "-l", library_directory, "engine"]
    subprocess.run(command, check=True, capture_output=True)


@requires_r
def test_r_file_runs_with_errors_timeouts_and_seeds(run_toy_study, toy_plugin, method_path):
    methods = ["custom", *(f"custom:fault={fault}" for fault in ("stop", "skip", "quit", "zero", "hang"))]
    plugins = [toy_plugin, method_path]
    rows = run_toy_study(methods, plugins=plugins, replicates=1, timeout=3).set_index("method")
    assert rows.loc["custom", ["status", "tp_main", "tp30_int"]].tolist() == ["ok", 1, 1]
    assert 'no convergence in the "inner" loop' in rows.loc["custom:fault=stop", "reason"]
    assert rows.loc["custom:fault=skip", ["status", "reason"]].tolist() == ["skipped", "Unsupported data."]
    assert "exit status 3" in rows.loc["custom:fault=quit", "reason"]
    assert "1..5" in rows.loc["custom:fault=zero", "reason"]
    assert rows.loc["custom:fault=hang", "status"] == "timeout"

    Path("helper.R").write_text("COLUMN <- 4")
    new_rows = run_toy_study("custom", plugins=plugins, replicates=1)
    assert new_rows["tp_main"][0] == 0
    assert new_rows["mse"][0] == rows.loc["custom", "mse"]  # The seed is unchanged.


@requires_r
def test_parameters_are_passed_as_values(method_path):
    text = 'é"); stop("injected \\ \n'
    first_fit, second_fit = (
        r_method(method_path)(text=text, random_state=seed, **{"lambda": [0.5, 2]}).fit(X, X[:, 0])
        for seed in (1, 2)
    )
    assert first_fit.details_["text"] == text
    assert first_fit.details_["lambda"] == [0.5, 2]
    assert first_fit.details_["draw"] != second_fit.details_["draw"]
    assert np.ptp(first_fit.predict(X) - X[:, 0]) < 1e-9


@requires_r
def test_code_digest_ignores_comments_but_not_code(method_path):
    original_digest = r_method(method_path).compute_code_digest()
    method_path.write_text(
        f"# library(survival)\n\n{METHOD_SOURCE.replace('  cat(', '  # A comment.\n cat(')}"
    )
    Path("helper.R").write_text("COLUMN  <-  1  # A comment.")
    assert r_method(method_path).compute_code_digest() == original_digest
    Path("helper.R").write_text("COLUMN <- 1.0000000000000002")
    assert r_method(method_path).compute_code_digest() != original_digest


@requires_r
def test_source_files_include_computed_and_deferred_names():
    Path("custom.R").write_text('source(paste0("a", ".R"))\nfit <- function(X, y) source("b.R")')
    for name in ("a.R", "b.R"):
        Path(name).touch()
    assert {path.name for path in r_method("custom.R").source_files} == {"custom.R", "a.R", "b.R"}


@requires_r
def test_package_upgrade_changes_versions_and_code_digest(tmp_path, monkeypatch):
    library_directory = tmp_path / "library"
    library_directory.mkdir()
    monkeypatch.setenv("R_LIBS", str(library_directory), prepend=os.pathsep)
    Path("custom.R").write_text("fit <- function(X, y) engine::fit_model(X, y)")
    r_version = subprocess.check_output(["Rscript", "-e", "cat(format(getRversion()))"], text=True)
    digests = set()
    for version in ("1.0", "1.1"):
        install_r_package(library_directory, version)
        method_class = r_method("custom.R")
        assert method_class.get_library_versions() == {"R": r_version, "R package engine": version}
        digests.add(method_class.compute_code_digest())
    assert len(digests) == 2


@requires_r
def test_data_files_are_recorded_while_loading_fitting_and_predicting(method_path, monkeypatch):
    method_path.write_text(READER_SOURCE)
    Path("load.txt").write_text("1")
    Path("fit.csv").write_text("a\n1\n")
    subprocess.run(["Rscript", "-e", "saveRDS(1, 'predict.rds')"], check=True)
    accesses = set()
    monkeypatch.setattr("gxgbench.r.method.record_file_access", lambda *access: accesses.add(access))
    method_class = r_method(method_path)
    method_class().fit(X, X[:, 0]).predict(X)
    assert {module_name for module_name, _, _ in accesses} == {method_class.__module__}
    assert {(Path(path).name, is_write) for _, path, is_write in accesses} == {
        ("load.txt", False),
        ("fit.csv", False),
        ("predict.rds", False),
        ("log.txt", True),
    }


@requires_r
def test_run_recomputes_after_data_change_but_not_after_comment(run_toy_study, toy_plugin, method_path):
    method_path.write_text(READER_SOURCE.partition("predict <-")[0])
    Path("load.txt").write_text("1")
    Path("fit.csv").write_text("a\n1\n")

    def run_and_detect_fit():
        Path("log.txt").unlink(missing_ok=True)
        rows = run_toy_study("custom", plugins=[toy_plugin, method_path], replicates=1)
        assert rows["status"].tolist() == ["ok"]
        return Path("log.txt").exists()

    assert run_and_detect_fit()
    for path in (method_path, Path("helper.R")):
        path.write_text(f"# A comment.\n{path.read_text()}")
    assert not run_and_detect_fit()
    for name, contents in (("load.txt", "2"), ("fit.csv", "a\n2\n")):
        Path(name).write_text(contents)
        assert run_and_detect_fit()


def test_missing_r_breaks_only_r_plugin(method_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    errors = gxgbench.list_plugins([method_path]).query("error != ''")
    assert errors[["name", "error"]].to_numpy().tolist() == [
        ["custom.R", "It needs R, but Rscript is not on the PATH."]
    ]
