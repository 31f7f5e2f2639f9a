"""The layout of a cBioPortal study directory, which its meta files describe."""

from collections.abc import Sequence
from pathlib import Path

from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import Source
from gxgbench.exceptions import InputError
from gxgbench.utils.text import format_list

_MAX_META_FILE_BYTES = 100_000
_CLINICAL_DATATYPES = {"sample": "SAMPLE_ATTRIBUTES", "patient": "PATIENT_ATTRIBUTES"}


def find_expression_file(directory: Path, log: ReadLog) -> Path:
    """Return the expression file of the study in `directory`. Z-scores are used only if there is no other."""
    datatypes_by_name = {
        name: metadata.get("datatype")
        for name, metadata in _read_meta_files(directory).items()
        if metadata.get("genetic_alteration_type") == "MRNA_EXPRESSION"
    }
    if not datatypes_by_name:
        raise InputError(
            f"{directory} is a directory, but not a cBioPortal study with expression. Pass a file."
        )
    names = [name for name, datatype in datatypes_by_name.items() if datatype != "Z-SCORE"]
    names = names or list(datatypes_by_name)
    if len(names) > 1:
        raise InputError(f"{directory} has several expression files. Pass one of them: {format_list(names)}.")
    log.add_note(f"Read {names[0]} from the cBioPortal study.")
    return directory / names[0]


def find_clinical_files(data: Source) -> list[Path]:
    """Return the sample and patient files of the study that `data` belongs to, if it belongs to one."""
    if not isinstance(data, Path):
        return []
    meta_files = _read_meta_files(data.parent)
    if data.name not in meta_files and not data.name.startswith("data_"):
        return []
    paths = (path for level in _CLINICAL_DATATYPES for path in _find_files(data.parent, level, meta_files))
    return [path for path in paths if path.name != data.name]


def add_sample_file(phenotypes: Sequence[Source]) -> list[Source]:
    """If `phenotypes` is only a study's patient file, add the sample file that maps samples to patients."""
    if len(phenotypes) == 1 and isinstance(path := phenotypes[0], Path):
        meta_files = _read_meta_files(path.parent)
        if path in _find_files(path.parent, "patient", meta_files):
            return [*_find_files(path.parent, "sample", meta_files), path]
    return list(phenotypes)


def _find_files(directory: Path, level: str, meta_files: dict[str, dict[str, str]]) -> list[Path]:
    """Return the clinical files of `level` that `meta_files` declare, or else those with the usual name."""
    datatype = _CLINICAL_DATATYPES[level]
    paths = [
        directory / name for name, metadata in meta_files.items() if metadata.get("datatype") == datatype
    ]
    return [path for path in paths if path.is_file()] or sorted(directory.glob(f"data_clinical_{level}*.txt"))


def _read_meta_files(directory: Path) -> dict[str, dict[str, str]]:
    """Return the fields of each meta file in `directory`, by the name of the data file that it describes."""
    meta_files = {}
    for path in sorted(directory.glob("*meta*", case_sensitive=False)):
        if not path.is_file() or path.stat().st_size > _MAX_META_FILE_BYTES:
            continue
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        metadata = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
        if "data_filename" in metadata:
            meta_files[Path(metadata["data_filename"]).name] = metadata
    return meta_files
