"""The small data sets, regular and degenerate, on which the contract checks fit a method."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gxgbench.base.outcomes import Family, survival
from gxgbench.base.scenario import Data, Truth

GeneType = Literal["expression", "SNP"]

CONSTANT_COLUMN_INDEX = 2
SEPARATING_COLUMN_INDEX = 4

_SEED = 1
_TRAINING_SAMPLE_COUNT = 120
_TEST_SAMPLE_COUNT = 20
_COLUMN_COUNT = 8
_ALLELE_FREQUENCY = 0.4
_CONSTANT_EXPRESSION = 0.1
"""It has no exact binary representation, so the centered column can differ from zero by rounding."""
_COVARIATE_INDEX = 1
_ORIGINAL_INDICES = [0, 4]
_DUPLICATE_INDICES = [3, 5]
_SEPARATION_THRESHOLD = 0.5
_RARE_EVENT_COUNT = 3
_EVENT_PROBABILITY = 0.8
_POISSON_SCALE_DIVISOR = 3
_QUARTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class DatasetFactory:
    """Creates the data sets of one outcome `family` and one `gene_type`. Each call returns a new copy."""

    family: Family
    gene_type: GeneType

    def create_regular_data(self) -> Data:
        """Return data in which columns 0 and 1 have main effects and an interaction."""
        rng = np.random.default_rng(_SEED)
        shape = (_TRAINING_SAMPLE_COUNT + _TEST_SAMPLE_COUNT, _COLUMN_COUNT)
        is_snp = self.gene_type == "SNP"
        X = rng.binomial(2, _ALLELE_FREQUENCY, shape).astype(float) if is_snp else rng.normal(size=shape)
        Z = (X - X.mean(axis=0)) / X.std(axis=0)
        y = self._draw_outcome(Z[:, 0] + Z[:, 1] + Z[:, 0] * Z[:, 1], rng)
        X_train, X_test = np.split(X, [_TRAINING_SAMPLE_COUNT])
        y_train, y_test = np.split(y, [_TRAINING_SAMPLE_COUNT])
        truth = Truth([(0,), (1,), (0, 1)])
        snps = range(_COLUMN_COUNT) if is_snp else ()
        return Data(X_train, y_train, X_test, y_test, truth, self.family, snps=snps)

    def create_constant_column_data(self) -> Data:
        """Return data in which one column is constant, or monomorphic, in the training samples."""
        data = self.create_regular_data()
        data.X[:, CONSTANT_COLUMN_INDEX] = 0 if self.gene_type == "SNP" else _CONSTANT_EXPRESSION
        return data

    def create_duplicate_column_data(self) -> Data:
        """Return data with a copy of a causal column and a copy of a noncausal column."""
        data = self.create_regular_data()
        data.X[:, _DUPLICATE_INDICES] = data.X[:, _ORIGINAL_INDICES]
        return data

    def create_single_column_data(self) -> Data:
        data = self.create_regular_data()
        assert data.X_test is not None
        return replace(
            data,
            X=data.X[:, :1],
            X_test=data.X_test[:, :1],
            truth=Truth([(0,)]),
            names=(),
            snps=data.snps[:1],
        )

    def create_covariate_data(self) -> Data:
        data = self.create_regular_data()
        snps = [index for index in data.snps if index != _COVARIATE_INDEX]
        return replace(data, covariates=[_COVARIATE_INDEX], truth=Truth([(0,)]), snps=snps)

    def create_separated_data(self) -> Data:
        """Return data in which one column determines a binomial or Cox outcome."""
        data = self.create_regular_data()
        column = data.X[:, SEPARATING_COLUMN_INDEX]
        if self.family == "cox":
            y = survival(np.ones(_TRAINING_SAMPLE_COUNT), np.exp(-column))
        else:
            y = column > _SEPARATION_THRESHOLD
        return replace(data, y=y, truth=Truth([(SEPARATING_COLUMN_INDEX,)]))

    def create_rare_event_data(self) -> Data:
        data = self.create_regular_data()
        events = np.arange(_TRAINING_SAMPLE_COUNT) < _RARE_EVENT_COUNT
        return replace(data, y=survival(events, data.y["time"]) if self.family == "cox" else events)

    def create_tied_time_data(self) -> Data:
        data = self.create_regular_data()
        quartile_indices = np.searchsorted(np.quantile(data.y["time"], _QUARTILES), data.y["time"])
        return replace(data, y=survival(data.y["event"], 1 + quartile_indices))

    def _draw_outcome(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.family == "gaussian":
            return eta + rng.normal(size=len(eta))
        if self.family == "binomial":
            return eta > rng.logistic(size=len(eta))
        if self.family == "poisson":
            return rng.poisson(np.exp(eta / _POISSON_SCALE_DIVISOR))
        return survival(rng.random(len(eta)) < _EVENT_PROBABILITY, rng.exponential(np.exp(-eta)))
