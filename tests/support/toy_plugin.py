"""A plugin with a small scenario, and methods that fail in every way that the harness must handle."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import gxgbench


def append_to_log(variable, line):
    """Append `line` to the file that the environment `variable` names, if it is set."""
    if variable in os.environ:
        with Path(os.environ[variable]).open("a") as log:
            log.write(f"{line}\n")


class Toy(gxgbench.Scenario):
    n: int = 30
    broken: bool = False

    def draw(self, rng):
        if self.broken:
            raise RuntimeError("injected scenario error")
        append_to_log("DRAW_LOG", "drawn")
        X = rng.normal(size=(2 * self.n, 5))
        y = X[:, 0] + X[:, 0] * X[:, 1] + rng.normal(size=len(X))
        truth = gxgbench.Truth([(0,), (0, 1)])
        return gxgbench.Data(X[: self.n], y[: self.n], X[self.n :], y[self.n :], truth)


class RandomRanking(gxgbench.Method):
    """Rank the columns at random after `delay` seconds, and log each fit to the file that FIT_LOG names."""

    def __init__(self, delay: float = 0.0, random_state=None):
        self.delay = delay
        self.random_state = random_state

    def fit(self, X, y):
        append_to_log("FIT_LOG", type(self).__name__)
        time.sleep(self.delay)
        rng = np.random.default_rng(self.random_state)
        self.ranking_ = [(int(column),) for column in rng.permutation(X.shape[1])]
        self.selected_ = self.ranking_[:2]
        self.intercept_ = y.mean() + rng.normal()
        self.details_ = {"data": X.sum(), "seed": self.random_state}
        return self

    def predict(self, X):
        return self.intercept_ + X[:, self.ranking_[0][0]]


class SecondRanking(RandomRanking):
    pass


class Faulty(RandomRanking):
    """Fit as `RandomRanking` does, then call the method `_inject_<fault>`."""

    def __init__(self, fault="error", random_state=None):
        super().__init__(random_state=random_state)
        self.fault = fault

    def fit(self, X, y):
        super().fit(X, y)
        getattr(self, f"_inject_{self.fault}")(X, y)
        return self

    def _inject_error(self, X, y):
        raise ZeroDivisionError("injected method error")

    def _inject_data_dependent_error(self, X, y):
        if y.mean() > 0:
            self._inject_error(X, y)

    def _inject_transient_error(self, X, y):
        if "FAULT_DISABLED" not in os.environ:
            self._inject_error(X, y)

    def _inject_exit(self, X, y):
        sys.exit(0)

    def _inject_segfault(self, X, y):
        ctypes.string_at(0)

    def _inject_sigkill(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)

    def _inject_hang(self, X, y):
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        if "FIT_LOG" in os.environ:
            Path(os.environ["FIT_LOG"] + ".hanging").touch()
        ctypes.PyDLL(None).sleep(120)  # holds the GIL

    def _inject_memory_growth(self, X, y):
        self.buffers_ = [np.ones(10**7) for _ in range(15)]
        time.sleep(30)

    def _inject_nan(self, X, y):
        self.intercept_ = np.nan

    def _inject_invalid_term(self, X, y):
        self.selected_ = [(0, 5)]

    def _inject_input_mutation(self, X, y):
        X[:] = 0
        y[:] = 0

    def _inject_fit_counter(self, X, y):
        self.fit_count_ = self.details_["fit_count"] = getattr(self, "fit_count_", 0) + 1

    def _inject_thread_counter(self, X, y):
        from threadpoolctl import threadpool_info

        self.details_["thread_count"] = max(pool["num_threads"] for pool in threadpool_info())

    def _inject_global_generator(self, X, y):
        self.intercept_ = np.random.normal()  # noqa: NPY002


class SurvivalOnly(RandomRanking):
    families = ("cox",)


@gxgbench.hookimpl
def register_methods():
    return {
        "random_ranking": RandomRanking,
        "second_ranking": SecondRanking,
        "faulty": Faulty,
        "survival_only": SurvivalOnly,
    }


@gxgbench.hookimpl
def register_scenarios():
    return {"toy": Toy}
