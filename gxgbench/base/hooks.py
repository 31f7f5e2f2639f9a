"""The plugin hooks. Each returns a dict whose keys are names.

In place of a method, a scenario, a metric or a screen, a value may be the string `"module:Object"`, which is
imported on first use.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("gxgbench")
hookimpl = pluggy.HookimplMarker("gxgbench")


@hookspec
def register_methods() -> Mapping[str, Any] | None:
    """Return subclasses of `gxgbench.Method` by name."""


@hookspec
def register_scenarios() -> Mapping[str, Any] | None:
    """Return subclasses of `gxgbench.Scenario` by name."""


@hookspec
def register_metrics(sizes: tuple[int, ...]) -> Mapping[str, Any] | None:
    """Return instances of `gxgbench.Metric` by name.

    `sizes` are the model sizes that the study requests. An implementation may omit the parameter.
    """


@hookspec
def register_studies() -> Mapping[str, str | Path] | None:
    """Return the paths of study files by name."""


@hookspec
def register_screens() -> Mapping[str, Any] | None:
    """Return screens by name. A screen is a function `(X, y, family, covariates)` that scores each column."""


@hookspec
def register_defaults() -> Mapping[str, Any] | None:
    """Return defaults of `fit` and `compare`, which override the bundled ones.

    The keys `methods` and `baselines` take a list of method specifications, and `screen` takes a name.
    """
