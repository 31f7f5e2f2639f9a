"""Plugins whose annotations use names that are imported only under `TYPE_CHECKING`."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import gxgbench
from gxgbench.discovery.registry import Registry

PLUGIN_SOURCE = """
import dataclasses
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pydantic

import gxgbench

if TYPE_CHECKING:
    import collections.abc as abc
    from collections.abc import Mapping, Sequence

    from numpy.random import Generator
    from numpy.typing import NDArray


class MeanMixin:
    def fit(self, X: NDArray, y: NDArray[np.float64]) -> Typed:
        self.selected_ = self.ranking_ = [(int(np.argmax(np.std(np.asarray(X), axis=0))),)]
        self.mean_ = y.mean()
        return self

    def predict(self, X: NDArray) -> NDArray:
        return np.full(len(X), self.mean_)


class Typed(MeanMixin, gxgbench.Method):
    def __init__(self, size: Size = 1, snps: Sequence[int] | None = None, weights: np.NoSuchType = None):
        self.size = size
        self.snps = snps
        self.weights = weights


Size = Annotated[int, pydantic.Field(ge=1)]


@dataclasses.dataclass(repr=False, eq=False)
class Generated(MeanMixin, gxgbench.Method):
    size: Size = 1
    snps: Sequence[int] | None = None


class TypedScenario(gxgbench.Scenario):
    n: int = 20
    shifts: Sequence[float] | None = None
    labels: abc.Mapping[str, int] = pydantic.Field(default_factory=dict)

    def draw(self, rng: Generator) -> gxgbench.Data:
        X = rng.normal(size=(self.n, 3))
        return gxgbench.Data(X, X[:, 0], X, X[:, 0], gxgbench.Truth([(0,)]))


def count_terms(fit: gxgbench.Fit, truth: Mapping, outcomes: Sequence) -> float:
    return len(fit.selected)


@gxgbench.hookimpl
def register_methods() -> Mapping[str, type]:
    return {"typed": Typed, "generated": Generated}


@gxgbench.hookimpl
def register_scenarios() -> Mapping[str, type]:
    return {"typed_scenario": TypedScenario}


@gxgbench.hookimpl
def register_metrics(sizes: Sequence[int]) -> Mapping[str, gxgbench.Metric]:
    return {"term_count": gxgbench.Metric(count_terms, "lower")}
"""
STUDY_OPTIONS = "--plugin typed.py -m typed -m generated -s typed_scenario:shifts=[1,2] -r 2 -j 1"


@pytest.fixture(autouse=True, params=["", "from __future__ import annotations"], ids=["deferred", "future"])
def plugin_path(request):
    Path("typed.py").write_text(request.param + PLUGIN_SOURCE)
    return "typed.py"


def test_run_and_check_succeed(invoke_cli):
    assert invoke_cli("run", *STUDY_OPTIONS.split()).exit_code == 0
    assert gxgbench.load_results("results", plugins=["typed.py"])["term_count"].tolist() == [1] * 4
    result = invoke_cli("check", *STUDY_OPTIONS.split(), "--baseline", "baseline.json", "--update")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("list", "typed_scenario"),
        ("list typed", "snps"),
        ("list generated", "snps"),
        ("list typed_scenario", "shifts"),
        ("plugin test typed.py", " 0 failed"),
    ],
)
def test_list_and_plugin_test_succeed(invoke_cli, arguments, expected_text):
    result = invoke_cli(*arguments.split(), "--plugin", "typed.py")
    assert result.exit_code == 0, result.output
    assert expected_text in result.stdout
    assert "BROKEN" not in result.stdout


@pytest.mark.parametrize(
    ("method", "scenario", "expected_message"),
    [
        ("typed:size=0", "typed_scenario", "invalid size=0"),
        ("generated:size=0", "typed_scenario", "invalid size=0"),
        ("typed", "typed_scenario:n=many", "invalid n='many'"),
    ],
)
def test_resolvable_annotations_are_validated(plugin_path, method, scenario, expected_message):
    with pytest.raises(gxgbench.InputError, match=expected_message):
        gxgbench.run(methods=method, scenarios=scenario, plugins=plugin_path)


@pytest.mark.parametrize("name", ["typed", "generated"])
def test_scikit_learn_introspection_succeeds(plugin_path, name):
    method = Registry([plugin_path]).load_target("method", name)(snps=[0])
    assert repr(method) == f"{name.title()}(snps=[0])"
    assert clone(method).get_params()["snps"] == [0]
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert GridSearchCV(method, {"size": [2]}, cv=2).fit(X, X[:, 0]).best_estimator_.size == 2


def test_unregistered_scenario_class_with_unresolvable_annotation_is_planned():
    class Annotated(gxgbench.Scenario):
        weights: OnlyForTypeCheckers | None = None  # noqa: F821

        def draw(self, rng):
            return gxgbench.Data(rng.normal(size=(5, 2)), rng.normal(size=5))

    assert gxgbench.simulate(Annotated)["train"].shape == (5, 3)
