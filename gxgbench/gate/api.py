"""`gxgbench.check`: compare a new run of a study with a baseline, or write the baseline."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

import pandas as pd

from gxgbench.exceptions import InputError
from gxgbench.execution.options import WorkerKeywords, parse_run_options
from gxgbench.gate.comparison import compare_with_baseline
from gxgbench.gate.request import GateRequest
from gxgbench.gate.thresholds import parse_tolerances
from gxgbench.gate.update import update_baseline
from gxgbench.gate.verdicts import tabulate_verdicts
from gxgbench.gate.writers import format_junit, format_markdown, is_verdict_file
from gxgbench.study.config import Study
from gxgbench.study.keywords import StudyKeywords
from gxgbench.utils.option_names import format_option
from gxgbench.utils.output_directory import OutputDirectory, write_atomically
from gxgbench.utils.signatures import expand_keywords

_VERDICTS_FILE_NAME = "check.csv"
_MARKDOWN_FILE_NAME = "check.md"
_RESULTS_FILE_NAME = "check-results.csv"
_OUTPUT_FILE_NAMES = (_VERDICTS_FILE_NAME, _MARKDOWN_FILE_NAME, _RESULTS_FILE_NAME)


class CheckKeywords(StudyKeywords, WorkerKeywords, total=False):
    """The keywords that `check` shares with `run`."""


@expand_keywords
def check(
    study: Study | str | Path | None = None,
    *,
    baseline: str | Path,
    update: bool = False,
    tolerances: Mapping[str, str | float] | Iterable[str] = (),
    only: str | Iterable[str] = (),
    junit: str | Path | None = None,
    markdown: str | Path | None = None,
    output: str | Path | None = None,
    **keywords: Unpack[CheckKeywords],
) -> pd.DataFrame:
    """Refit a study and compare its scores with a baseline, or write the baseline.

    Stored results are never used. Unless the whole baseline is being written, it supplies the replicate
    counts and the defaults of `seed`, `method_seed` and `sizes`.

    Parameters
    ----------
    study : Study, str or Path, optional
        A study, the path of a study file, or a registered name such as ``"accuracy"``.
    baseline : str or Path
        The path of the baseline, a JSON file.
    update : bool, default False
        Whether to write the baseline instead of comparing with it.
    tolerances : dict or list of str, optional
        The mean loss to allow for each metric, as ``{"tp_int": 0.5, "mse": "5%"}`` or
        ``["tp_int=0.5", "mse=5%"]``. With `update`, they are stored in the baseline.
    only : str or list of str, optional
        The labels of the methods to check or update. The default is all methods.
    junit : str or Path, optional
        A file to which the verdicts are written as JUnit XML.
    markdown : str or Path, optional
        A file to which the verdicts are written as Markdown.
    output : str or Path, optional
        A directory to which check.csv, check.md and check-results.csv are written.

    Returns
    -------
    pandas.DataFrame
        One row for each verdict, with the columns `scenario`, `method`, `score`, `verdict`, `passed`,
        `detail`, `n`, `baseline`, `current`, `loss`, `tolerance`, `threshold` and `detectable`. The check
        has passed if `passed` is true in every row.

    Raises
    ------
    InputError
        If an argument or the baseline is invalid, or if `update` is set and a method fails in every
        replicate of a scenario. A regression raises no exception.
    """
    resolved_study, options = parse_run_options(study, keywords)
    if options.shard is not None or options.only_replicate is not None:
        keyword = "only_replicate" if options.shard is None else "shard"
        raise InputError(
            f"A check needs every replicate, so it does not accept {format_option(keyword)}. "
            f"To check fewer methods, use {format_option('only')}."
        )
    request = GateRequest(
        study=resolved_study,
        options=options,
        baseline_path=Path(baseline),
        tolerances=parse_tolerances(tolerances),
        selected_labels=[only] if isinstance(only, str) else list(only),
        seed=keywords.get("seed"),
        replicate_count=keywords.get("replicates"),
    )
    output_directory = None if output is None else OutputDirectory(output)
    output_files = [
        (keyword, Path(path))
        for keyword, path in (("junit", junit), ("markdown", markdown))
        if path is not None
    ]
    if output_directory is not None:
        output_files += [("output", output_directory.path / name) for name in _OUTPUT_FILE_NAMES]
    _validate_output_files(output_files, _describe_input_files(request, study))
    if output_directory is not None:
        output_directory.reserve_files(*_OUTPUT_FILE_NAMES)

    measurement, verdicts = update_baseline(request) if update else compare_with_baseline(request)
    table = tabulate_verdicts(verdicts)
    table.attrs["updated"] = update

    if junit is not None:
        _write_text(Path(junit), format_junit(table))
    if markdown is not None:
        _write_text(Path(markdown), format_markdown(table))
    if output_directory is not None:
        output_directory.write_table(_VERDICTS_FILE_NAME, table)
        output_directory.write_text(_MARKDOWN_FILE_NAME, format_markdown(table))
        output_directory.write_table(_RESULTS_FILE_NAME, measurement.rows)
    return table


def _describe_input_files(request: GateRequest, study: Study | str | Path | None) -> dict[Path, str]:
    """Return a description of each file that `request` and `study` name, by resolved path."""
    descriptions = {path.resolve(): "a plugin file" for path in request.study.plugins}
    if isinstance(study, str | Path):
        descriptions[Path(study).resolve()] = "the study file"
    descriptions[request.baseline_path.resolve()] = "the baseline"
    return descriptions


def _validate_output_files(
    output_files: Iterable[tuple[str, Path]], input_descriptions: Mapping[Path, str]
) -> None:
    """Raise InputError if a path in `output_files` is an input, another output or not a regular file.

    Each path is paired with the keyword that names it. `input_descriptions` maps the resolved paths of
    the inputs to their descriptions.
    """
    descriptions = dict(input_descriptions)
    for keyword, path in output_files:
        option = format_option(keyword)
        if description := descriptions.get(path.resolve()):
            raise InputError(f"The output path '{path}' is {description}. Pass another path as {option}.")
        if path.exists() and not path.is_file():
            raise InputError(
                f"The output path '{path}' is not a regular file. Pass another path as {option}."
            )
        if keyword != "output" and path.exists() and not is_verdict_file(path):
            raise InputError(
                f"'{path}' was not written by gxgbench and would be lost. Pass another path as {option}."
            )
        descriptions[path.resolve()] = f"also written by {option}"


def _write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")
