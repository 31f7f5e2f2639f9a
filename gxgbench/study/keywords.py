"""The keywords of the Python API that set or override the fields of a `Study`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict


class MethodKeywords(TypedDict, total=False):
    """The keywords that select and seed the methods.

    Parameters
    ----------
    methods : str, Method or list, optional
        Method specifications such as ``"ptensor:n_starts=4"``, `Method` subclasses or instances, or dicts
        with ``name``, ``label``, ``grid`` and parameters.
    seed : int, default 0
        The seed of all data and methods.
    method_seed : int, optional
        A separate seed for the methods, which leaves the data unchanged. The default is `seed`.
    timeout : float, optional
        The time limit of one fit in seconds, excluding compilation.
    plugins : str, Path or list, optional
        Plugin files in Python or R.
    """

    methods: Any
    seed: int | None
    method_seed: int | None
    timeout: float | None
    plugins: str | Path | Sequence[str | Path] | None


class StudyKeywords(MethodKeywords, total=False):
    """The keywords that override a study file.

    Parameters
    ----------
    scenarios : str, Scenario or list, optional
        Scenario specifications such as ``"wu:p=500|1000"``, in any of the forms that `methods` takes.
    replicates : int, default 10
        The number of data sets drawn from each scenario.
    fixed_data : bool, default False
        Whether every replicate uses the data of the first, to repeat a stochastic method on one data set.
    sizes : int or list of int, default (30, 50)
        The model sizes at which true terms are counted.
    title : str, optional
        The heading of the report.
    """

    scenarios: Any
    replicates: int | None
    fixed_data: bool | None
    sizes: int | Sequence[int] | None
    title: str | None
