"""A data set that was read once and saved where the workers can memory-map it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from gxgbench.datasets.dataset import Dataset

_METADATA_NAME = "description.json"


@dataclass(frozen=True)
class SavedDataset:
    """The arrays `X`, `y` and `groups`, and the metadata, in `directory`.

    The digests of these files identify a data set in a store, so their layout is a stored format.
    """

    directory: Path

    def load_array(self, name: str) -> np.ndarray:
        return np.load(self.directory / f"{name}.npy", mmap_mode="r")

    def load_metadata(self) -> dict[str, Any]:
        return json.loads((self.directory / _METADATA_NAME).read_text())

    def __str__(self) -> str:
        return "{} rows, {} columns".format(*self.load_array("X").shape)


def save_dataset(dataset: Dataset, directory: Path) -> SavedDataset:
    assert dataset.y is not None
    groups = np.arange(len(dataset.X)) if dataset.groups is None else dataset.groups
    for name, array in {"X": dataset.X, "y": dataset.y, "groups": groups}.items():
        np.save(directory / f"{name}.npy", array)
    metadata = {
        "family": dataset.family,
        "names": dataset.names,
        "snps": dataset.snps,
        "covariates": dataset.covariates,
        "levels": dataset.levels,
        "draws_genotypes": dataset.draws_genotypes,
    }
    (directory / _METADATA_NAME).write_text(json.dumps(metadata))
    return SavedDataset(directory.absolute())
