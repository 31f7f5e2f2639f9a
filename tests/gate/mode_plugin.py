"""A plugin whose behavior is selected by the file `mode` beside it, so that its source never changes."""

from pathlib import Path

import gxgbench

TRUE_TERMS = [(0,), (0, 1), (1, 2)]


def read_mode():
    return Path(__file__).with_name("mode").read_text()


class ToyScenario(gxgbench.Scenario):
    def draw(self, rng):
        offset = 1 if read_mode() == "shifted data" else 0
        X = rng.normal(size=(20, 4)) + offset
        return gxgbench.Data(X, X[:, 0], truth=gxgbench.Truth(TRUE_TERMS))


class DeterministicMethod(gxgbench.Method):
    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y):
        mode = read_mode()
        if mode == "exception":
            raise RuntimeError("The mode is 'exception'.")
        omits_term = mode == "regression" or (mode == "seed dependent" and self.random_state % 4 == 0)
        self.ranking_ = self.selected_ = TRUE_TERMS[:-1] if omits_term else TRUE_TERMS
        return self


class StochasticMethod(DeterministicMethod):
    def fit(self, X, y):
        self.ranking_ = self.selected_ = TRUE_TERMS if self.random_state % 2 else TRUE_TERMS[:-1]
        return self


@gxgbench.hookimpl
def register_methods():
    if read_mode() == "unregistered":
        return {"stochastic": StochasticMethod}
    return {"stochastic": StochasticMethod, "deterministic": DeterministicMethod}


@gxgbench.hookimpl
def register_scenarios():
    return {"toy": ToyScenario}
