"""What is kept of a replicate's data: enough to score fits, and to recognize the same data again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gxgbench.base.metric import Outcomes
from gxgbench.base.scenario import Data, Truth

_ROUNDING_TOLERANCE = 1e-9


@dataclass
class ScoringTarget:
    """The truth and outcomes against which the fits of one replicate are scored."""

    truth: Truth | None
    outcomes: Outcomes
    names: Sequence[str]
    notes: Sequence[str]
    checksum: Sequence[float]
    """Weighted sums of the data. Unlike a hash, they tolerate the rounding differences between machines."""
    scaled_checksum: Sequence[float] = ()
    """Weighted sums of the columns' roles and of the columns at equal scale. Format version 1 has none."""

    @classmethod
    def from_data(cls, data: Data) -> Self:
        outcomes = Outcomes(data.family, make_read_only(data.y_test), make_read_only(data.y))
        checksums = list(_iterate_checksums(data)), list(_iterate_scaled_checksums(data))
        return cls(data.truth, outcomes, data.names, data.notes, *checksums)

    def has_same_data(self, other: Self) -> bool:
        """Return whether `other` comes from the same data and truth, up to rounding."""
        numbers: list[tuple[Any, Any]] = [
            (self.checksum, other.checksum),
            (_flatten_outcome(self.outcomes.y_train), _flatten_outcome(other.outcomes.y_train)),
            (_flatten_outcome(self.outcomes.y), _flatten_outcome(other.outcomes.y)),
        ]
        if self.scaled_checksum and other.scaled_checksum:
            numbers.append((self.scaled_checksum, other.scaled_checksum))
        if self.truth and other.truth:
            numbers.append((list(self.truth.effects.values()), list(other.truth.effects.values())))
        return self._describe_structure() == other._describe_structure() and all(
            len(first) == len(second)
            and np.allclose(first, second, rtol=_ROUNDING_TOLERANCE, atol=_ROUNDING_TOLERANCE, equal_nan=True)
            for first, second in numbers
        )

    def _describe_structure(self) -> tuple[Any, ...]:
        truth = self.truth and (set(self.truth.terms), set(self.truth.implicants), self.truth.proxies)
        return self.outcomes.family, list(self.names), truth


def make_read_only(values: Any) -> Any:
    """Return a read-only view of `values`, so that one metric cannot change the input of the next."""
    if values is not None:
        values = values.view()
        values.flags.writeable = False
    return values


def _iterate_checksums(data: Data) -> Iterator[float]:
    for X, y in ((data.X, data.y), (data.X_test, data.y_test)):
        if X is not None and y is not None:
            row_weights, column_weights = map(_make_weights, X.shape)
            yield float(row_weights @ X @ column_weights)
            yield float(row_weights @ _flatten_outcome(y))


def _iterate_scaled_checksums(data: Data) -> Iterator[float]:
    """Yield sums in which no column's offset or scale can hide a change in another column."""
    for X in (data.X, data.X_test):
        if X is not None and X.size:
            row_weights, column_weights = map(_make_weights, X.shape)
            differences = X - X[0]
            norms = np.sqrt(np.einsum("ij,ij->j", differences, differences))
            yield float(row_weights @ differences / np.where(norms > 0, norms, 1) @ column_weights)
    for column_indices in (data.snps, data.factors, data.covariates):
        yield float(np.cos(column_indices).sum())
    yield float(data.screened_out)


def _make_weights(count: int) -> np.ndarray:
    return np.cos(np.arange(count))


def _flatten_outcome(y: np.ndarray | None) -> np.ndarray:
    """Return `y` as one number for each sample. A censored time is negated."""
    if y is None:
        return np.zeros(0)
    return np.where(y["event"], y["time"], -y["time"]) if y.dtype.names else y
