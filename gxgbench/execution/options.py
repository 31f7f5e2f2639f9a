"""The options that control how and where a study runs. None of them changes a result."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from gxgbench.exceptions import UnknownNameError
from gxgbench.study.config import Study, load_study


class WorkerKeywords(TypedDict, total=False):
    """The execution keywords of `run`, `check`, `fit` and `compare`.

    Parameters
    ----------
    jobs : int, optional
        The number of worker processes. The default, also selected by -1, is one for each core.
    memory : float, optional
        The memory limit of one task in GB. The default is 90% of the available memory.
    scheduler : str, optional
        The address of a Dask scheduler. Tasks then run on its workers.
    progress : bool, default False
        Whether to show a progress bar on standard error.
    command : str, optional
        The command line to record in the provenance.
    """

    jobs: int | None
    memory: float | None
    scheduler: str | None
    progress: bool | None
    command: str | None


class StoreKeywords(TypedDict, total=False):
    """The keywords of the functions that resume from a result store.

    Parameters
    ----------
    output : str or Path, default "results"
        The output directory. Tasks that it already holds are not recomputed.
    retry : bool, default False
        Whether to rerun timed-out tasks under the same timeout. Errors and crashes are always rerun.
    force : bool, default False
        Whether to recompute the requested tasks even if they are stored.
    """

    output: str | Path | None
    retry: bool | None
    force: bool | None


@dataclasses.dataclass(frozen=True)
class ExecutionOptions:
    """The values of the execution keywords, which `gxgbench.run` documents."""

    output: str | Path = "results"
    jobs: int | None = None
    memory: float | None = None
    scheduler: str | None = None
    shard: str | None = None
    only_replicate: int | None = None
    retry: bool = False
    force: bool = False
    progress: bool = False
    command: str = ""


def parse_run_options(
    study: Study | str | Path | None, keywords: Mapping[str, Any]
) -> tuple[Study, ExecutionOptions]:
    """Split `keywords` into overrides of `study` and execution options. None selects a default."""
    execution_names = {field.name for field in dataclasses.fields(ExecutionOptions)}
    valid_names = execution_names | Study.model_fields.keys()
    if unknown_names := sorted(keywords.keys() - valid_names):
        raise UnknownNameError("keyword", unknown_names[0], valid_names)
    study_overrides = {name: value for name, value in keywords.items() if name not in execution_names}
    execution_values = {
        name: value for name, value in keywords.items() if name in execution_names and value is not None
    }
    return load_study(study, **study_overrides), ExecutionOptions(**execution_values)
