"""A real data set as a scenario, whose replicates are all its samples or stratified splits of them."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from gxgbench.analysis.saved_dataset import SavedDataset
from gxgbench.analysis.screening import screen_genes
from gxgbench.base.scenario import Data, Scenario
from gxgbench.base.screen import Screen
from gxgbench.datasets.imputation import impute_missing_values
from gxgbench.datasets.split import draw_test_mask
from gxgbench.exceptions import InputError

_MIN_TEST_COUNT = 2
_MIN_TRAINING_COUNT = 4


class RealData(Scenario):
    """Imputation and screening see only each replicate's training samples.

    Stores record the name of this class and of its fields, and reports read them back.
    """

    data: SavedDataset
    genes: int
    """The number of genes before screening."""
    test_fraction: Annotated[float, pydantic.Field(ge=0, lt=1)]
    scored: bool = True
    """Whether the held-out samples are a test set. In a subsample they are discarded."""
    outcome: str = ""
    screen: pydantic.PositiveInt | None = None
    """The number of genes that `screen_function` retains."""
    screen_function: Screen | None = None

    @property
    def split_overlap(self) -> float:
        return self.test_fraction / (1 - self.test_fraction)

    @property
    def seed_name(self) -> str:
        """A constant, so that the splits stay the same when the genes or the screening change."""
        return "real data"

    def check_inputs(self) -> None:
        if not self.test_fraction:
            return
        for unit, count in self._count_split_units().items():
            test_count = count * self.test_fraction
            if test_count < _MIN_TEST_COUNT or count - test_count < _MIN_TRAINING_COUNT:
                raise InputError(
                    f"With {count} {unit}, there are too few to hold out {self.test_fraction:.0%}: a split "
                    f"needs {_MIN_TEST_COUNT} to test on and {_MIN_TRAINING_COUNT} to train on."
                )

    def draw(self, rng: np.random.Generator) -> Data:
        return self.draw_split(self.data.load_array("y"), rng)

    def draw_split(self, y: np.ndarray, rng: np.random.Generator) -> Data:
        """Return a replicate with the outcome `y`."""
        X = self.data.load_array("X")
        metadata = self.data.load_metadata()
        levels = {int(column): names for column, names in metadata["levels"].items()}
        test_mask = draw_test_mask(y, self.data.load_array("groups"), self.test_fraction, rng)
        data = Data(
            X[~test_mask],
            y[~test_mask],
            X[test_mask] if self.scored else None,
            y[test_mask] if self.scored else None,
            family=metadata["family"],
            names=metadata["names"],
            snps=metadata["snps"],
            factors=list(levels),
            covariates=metadata["covariates"],
        )
        data = impute_missing_values(data, rng if metadata["draws_genotypes"] else None)
        data = _encode_factors(data, levels)
        if self.screen is None or self.screen_function is None:
            return data
        return screen_genes(data, self.screen, self.screen_function)

    def _count_split_units(self) -> dict[str, int]:
        """Return the number of groups, overall and in each status, that a split distributes."""
        y = self.data.load_array("y")
        groups = self.data.load_array("groups")
        family = self.data.load_metadata()["family"]
        masks = {"rows" if len(np.unique(groups)) == len(y) else "groups": np.ones(len(y), dtype=bool)}
        if family == "cox":
            masks["events"] = y["event"]
        elif family == "binomial":
            masks |= {"cases": y == 1, "controls": y == 0}
        return {unit: len(np.unique(groups[mask])) for unit, mask in masks.items()}


def _encode_factors(data: Data, levels: dict[int, list[str]]) -> Data:
    """Replace each factor in `levels` by indicators for all its training levels but the first."""
    if not levels:
        return data
    numeric_columns = [column for column in range(data.X.shape[1]) if column not in levels]
    indicators = [(column, int(code)) for column in levels for code in np.unique(data.X[:, column])[1:]]

    def encode_matrix(X: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [X[:, numeric_columns], *(X[:, column] == code for column, code in indicators)]
        )

    names = [data.names[column] for column in numeric_columns]
    names += [f"{data.names[column]}={levels[column][code]}" for column, code in indicators]
    return replace(
        data,
        X=encode_matrix(data.X),
        X_test=None if data.X_test is None else encode_matrix(data.X_test),
        names=names,
        factors=(),
        covariates=range(min(data.covariates), len(names)),  # the covariates of a Dataset come last
    )
