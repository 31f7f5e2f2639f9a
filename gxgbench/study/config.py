"""The configuration of a study: its methods, scenarios, replicates and seeds."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import pydantic

from gxgbench.base.metric import DEFAULT_SIZES
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError, UnsupportedFormatVersionError
from gxgbench.utils.documents import read_document
from gxgbench.utils.option_names import format_option
from gxgbench.utils.validation import validate_model

FORMAT_VERSION = 1
MAX_REPLICATES = 10_000_000
_MAX_MODEL_SIZE = 10_000
_MAX_FILE_SIZE_MB = 16
_LIST_FIELDS = ("methods", "scenarios", "plugins", "sizes")

type _ModelSize = Annotated[int, pydantic.Field(ge=1, le=_MAX_MODEL_SIZE)]


class Study(pydantic.BaseModel):
    """The methods and scenarios to run, with the same keys as a study file.

    Parameters
    ----------
    version : int, default 1
        The format version of the study file.
    title : str, default ""
        The heading of the report.
    methods : list, default []
        Specifications such as ``"ptensor:n_starts=4"``, `Method` subclasses or instances, or dicts with
        ``name``, ``label``, ``grid`` and parameters. ``name`` may hold a class or an instance.
    scenarios : list, default []
        Scenarios in the same forms. A dict may also set ``methods``, ``replicates`` and ``fixed_data``.
    replicates : int, default 10
        The number of data sets drawn from each scenario.
    seed : int, default 0
        The seed of all data and methods.
    method_seed : int, optional
        A separate seed for the methods, which leaves the data unchanged.
    fixed_data : bool, default False
        Whether every replicate uses the data of the first, to repeat a stochastic method on one data set.
    sizes : tuple of int, default (30, 50)
        The model sizes at which true terms are counted.
    timeout : float, optional
        The time limit of one fit in seconds, excluding compilation.
    plugins : list of Path, default []
        Plugin files in Python or R.
    folder : Path, default "."
        The directory against which the scenarios' relative paths are resolved.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    version: int = FORMAT_VERSION
    title: str = ""
    methods: list[Any] = []
    scenarios: list[Any] = []
    replicates: Annotated[int, pydantic.Field(ge=1, le=MAX_REPLICATES)] = 10
    seed: int = 0
    method_seed: int | None = None
    fixed_data: bool = False
    sizes: Annotated[tuple[_ModelSize, ...], pydantic.Field(min_length=1)] = DEFAULT_SIZES
    timeout: pydantic.PositiveFloat | None = None
    plugins: list[Path] = []
    folder: Path = Path()  # a key of study file 1

    @property
    def effective_method_seed(self) -> int:
        """The value of `method_seed`, or of `seed` if that is not set."""
        return self.seed if self.method_seed is None else self.method_seed


def load_study(study: Study | str | Path | None = None, **overrides: Any) -> Study:
    """Load `study` from a file or by its registered name, and replace its fields with `overrides`.

    An override that is None or empty is ignored, and `plugins` are added to the study's.
    """
    overrides = {
        key: _convert_to_list(value) if key in _LIST_FIELDS else value for key, value in overrides.items()
    }
    overrides = {key: value for key, value in overrides.items() if value is not None and value != []}
    if isinstance(study, str | Path):
        study = _read_study_file(_find_study_file(study, overrides.get("plugins", ())))
    values = dict(study or Study())
    values["plugins"] = [*values["plugins"], *overrides.pop("plugins", ())]
    values["scenarios"] = [_remove_keys(entry, overrides) for entry in values["scenarios"]]
    if "scenarios" in overrides:
        values["folder"] = Path()
    return validate_model(Study, values | overrides, "The study", "key", format_option)


def _remove_keys(entry: Any, overrides: Mapping[str, Any]) -> Any:
    """Return a scenario's `entry` without the settings that `overrides` replace."""
    if not isinstance(entry, Mapping):
        return entry
    return {key: value for key, value in entry.items() if key not in overrides}


def _convert_to_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _find_study_file(study: str | Path, plugins: Sequence[str | Path]) -> Path:
    path = Path(study)
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"The study file '{study}' does not exist.")
    return Registry(plugins).load_target("study", str(study))


def _read_study_file(path: Path) -> Study:
    try:
        values = read_document(path, tomllib.loads, _MAX_FILE_SIZE_MB)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The study file '{path}' is not valid TOML in UTF-8: {error}") from None
    if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
        raise UnsupportedFormatVersionError(path, version)
    study = validate_model(Study, {"title": path.stem} | values, f"The study file '{path}'", "key")
    plugins = [path.parent / plugin for plugin in study.plugins]
    return study.model_copy(update={"plugins": plugins, "folder": path.parent / study.folder})
