"""The baseline file: JSON with one line for each metric of each cell, so that a diff shows what changed.

The aliases of the fields are the keys of the released format.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from gxgbench.base.metric import parse_tolerance
from gxgbench.exceptions import InputError, UnsupportedFormatVersionError
from gxgbench.utils.documents import read_document
from gxgbench.utils.option_names import format_option
from gxgbench.utils.output_directory import write_atomically
from gxgbench.utils.validation import describe_validation_errors

FORMAT_NAME = "gxgbench baseline"
FORMAT_VERSION = 1
MAX_BASELINE_SIZE_MB = 256
MIN_STOCHASTIC_SEED_COUNT = 2
"""The number of method seeds that it takes to show that a method is stochastic."""

_SCORE_DIGITS = 6
"""Enough significant digits for any tolerance, and few enough that other machines write the same file."""
_MEAN_DIGITS = 4
_CHECKSUM_RELATIVE_TOLERANCE = 1e-5
_MAX_INTEGER_LITERAL = 1e15


class CellKey(NamedTuple):
    """The labels that identify a cell."""

    scenario: str
    method: str


class _Record(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True)


class ScoreRecord(_Record):
    """The scores of one metric in one cell."""

    mean: float = 0.0
    """The mean of `values`, written for the reader of a diff. No comparison uses it."""
    seed_sd: Annotated[NonNegativeFloat, Field(alias="noise")] = 0.0
    """The standard deviation of one replicate's score between method seeds."""
    missing_count: Annotated[NonNegativeInt, Field(alias="gaps")] = 0
    """The number of missing scores of a stochastic method, over all replicates and method seeds."""
    values: list[float | None]
    """The score of each replicate, or None if it is missing."""

    @classmethod
    def from_values(cls, values: Sequence[float | None]) -> Self:
        """Create a record of `values`, rounded to the precision of the file."""
        rounded_values = [
            None if value is None else round_significant(value, _SCORE_DIGITS) for value in values
        ]
        mean = np.nanmean(np.array(rounded_values, dtype=float))
        return cls(mean=round_significant(mean, _MEAN_DIGITS), values=rounded_values)


class CellRecord(_Record):
    """The results of one method on one scenario."""

    replicate_count: Annotated[PositiveInt, Field(alias="replicates")]
    seed_count: Annotated[PositiveInt, Field(alias="seeds")] = 1
    """The number of method seeds under which the cell was fitted."""
    is_stochastic: Annotated[bool, Field(alias="random")] = False
    """Whether the fits differ between method seeds."""
    unscored_statuses: Annotated[dict[int, str], Field(alias="unfinished")] = {}
    """The status of each replicate whose task failed or was skipped."""
    scores: dict[str, ScoreRecord] = {}

    @pydantic.model_validator(mode="after")
    def _validate_counts(self) -> Self:
        for metric, record in self.scores.items():
            if len(record.values) != self.replicate_count:
                raise ValueError(
                    f"'{metric}' has {len(record.values)} values, but 'replicates' is {self.replicate_count}"
                )
        if self.is_stochastic and self.seed_count < MIN_STOCHASTIC_SEED_COUNT:
            raise ValueError(f"'random' is true, but 'seeds' is below {MIN_STOCHASTIC_SEED_COUNT}")
        return self

    def get_scores(self, metric: str) -> np.ndarray:
        """Return the score of `metric` in each replicate, with NaN where it is missing."""
        if metric not in self.scores:
            return np.full(self.replicate_count, np.nan)
        return np.array(self.scores[metric].values, dtype=float)


class ScenarioRecord(_Record):
    """The cells of one scenario, and the checksums of its data."""

    checksums: Annotated[dict[int, list[float]], Field(alias="data")] = {}
    """The checksums of the data and the truth, by replicate."""
    methods: dict[str, CellRecord] = {}

    def find_changed_replicates(self, other: Self) -> list[int]:
        """Return the replicates whose checksums differ from those in `other` by more than rounding."""
        return [
            replicate
            for replicate, checksums in self.checksums.items()
            if other.checksums.get(replicate)
            and not _compare_checksums(checksums, other.checksums[replicate])
        ]


class Baseline(_Record):
    """The scores of one run of a study, with the seeds and model sizes that reproduce them."""

    seed: int
    method_seed: int
    sizes: list[int]
    tolerances: dict[str, str] = {}
    """The tolerances that override the metrics' defaults."""
    directions: dict[str, Literal["higher", "lower"]]
    scenarios: dict[str, ScenarioRecord]

    @pydantic.model_validator(mode="after")
    def _validate_metrics(self) -> Self:
        metrics = {metric for _, record in self.iterate_cells() for metric in record.scores}
        if undeclared_metrics := metrics - self.directions.keys():
            raise ValueError(f"the metric '{min(undeclared_metrics)}' has no direction")
        for tolerance in self.tolerances.values():
            parse_tolerance(tolerance)
        return self

    def iterate_cells(self) -> Iterator[tuple[CellKey, CellRecord]]:
        """Yield the key and the record of every cell."""
        for scenario, scenario_record in self.scenarios.items():
            for method, record in scenario_record.methods.items():
                yield CellKey(scenario, method), record

    def get_cell(self, key: CellKey) -> CellRecord:
        """Return the record of the cell `key`."""
        return self.scenarios[key.scenario].methods[key.method]

    def get_method_labels(self) -> set[str]:
        """Return the labels of the methods in any scenario."""
        return {key.method for key, _ in self.iterate_cells()}

    def select_methods(self, labels: Collection[str]) -> Self:
        """Return a shallow copy with only the methods in `labels`, and only the scenarios that have one."""
        scenarios = {}
        for scenario, scenario_record in self.scenarios.items():
            methods = {label: record for label, record in scenario_record.methods.items() if label in labels}
            if methods:
                scenarios[scenario] = scenario_record.model_copy(update={"methods": methods})
        return self.model_copy(update={"scenarios": scenarios})


def round_significant(value: float, digits: int) -> float:
    """Round `value` to `digits` significant digits."""
    return float(f"{value:.{digits}g}")


def read_baseline(path: Path) -> Baseline:
    """Read the baseline at `path`, or raise an InputError that says why the file is not a valid one."""
    content = _read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT_NAME:
        raise InputError(
            f"'{path}' is not a gxgbench baseline: its key 'format' is not '{FORMAT_NAME}'. "
            f"The file is unchanged. Pass another path as {format_option('baseline')}."
        )
    if content.get("version") != FORMAT_VERSION:
        raise UnsupportedFormatVersionError(path, content.get("version"))
    try:
        baseline = Baseline.model_validate(content, by_alias=True, by_name=False)
    except pydantic.ValidationError as error:
        details = error.errors()[0]
        location = " / ".join(map(str, details["loc"])) or "its top level"
        raise InputError(
            f"The baseline '{path}' is invalid at {location}: {describe_validation_errors([details])}. "
            f"{_format_repair_advice()}"
        ) from None
    if not any(record.scores for _, record in baseline.iterate_cells()):
        raise InputError(f"The baseline '{path}' holds no score to compare with. {_format_repair_advice()}")
    return baseline


def write_baseline(baseline: Baseline, path: Path) -> None:
    """Write `baseline` to `path` atomically, with its scenarios and methods sorted by label."""
    content = baseline.model_dump(exclude_defaults=True)
    content["scenarios"] = dict(sorted(content["scenarios"].items()))
    for scenario_content in content["scenarios"].values():
        scenario_content["methods"] = dict(sorted(scenario_content["methods"].items()))
    text = _format_json({"format": FORMAT_NAME, "version": FORMAT_VERSION} | content)
    with write_atomically(path.resolve()) as temporary_path:
        temporary_path.write_text(text + "\n", encoding="utf-8", newline="\n")


def _compare_checksums(first: Sequence[float], second: Sequence[float]) -> bool:
    """Return whether the checksums `first` and `second` are equal up to rounding."""
    return len(first) == len(second) and np.allclose(first, second, rtol=_CHECKSUM_RELATIVE_TOLERANCE, atol=0)


def _read_json(path: Path) -> Any:
    if not path.exists():
        raise InputError(
            f"The baseline '{path}' does not exist. Write one with {format_option('update', True)}."
        )
    if not path.is_file():
        raise InputError(f"The baseline '{path}' is not a regular file. Pass the path of a JSON file.")
    try:
        return read_document(path, json.loads, MAX_BASELINE_SIZE_MB)
    except InputError:
        raise  # It names the exceeded limit, and the next clause would replace its message.
    except ValueError as error:
        raise InputError(
            f"'{path}' is not a gxgbench baseline: it is not valid JSON in UTF-8 ({error}). "
            "The file is unchanged. If it is a baseline with a merge conflict, restore it."
        ) from None


def _format_repair_advice() -> str:
    return f"Restore the file, or remove it and write a new one with {format_option('update', True)}."


def _format_json(value: Any, depth: int = 0) -> str:
    """Format `value` as JSON indented by `depth`, with each list and each `ScoreRecord` on one line."""
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_INTEGER_LITERAL:
        return str(int(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_format_json, value))}]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    items = [f"{_format_json(str(key))}: {_format_json(item, depth + 1)}" for key, item in value.items()]
    if isinstance(value.get("values"), list):
        return f"{{{', '.join(items)}}}"
    indent = "\n" + " " * depth
    return "{" + ",".join(f"{indent} {item}" for item in items) + indent + "}"
