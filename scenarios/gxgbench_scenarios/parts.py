"""The protocols of the parts of a composed scenario, and the objects that they exchange."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gxgbench.base.outcomes import Family
from gxgbench.base.scenario import Data, Truth


@dataclass
class Panel:
    """The genes of all samples, training and test, before the columns are shuffled.

    Parameters
    ----------
    X : ndarray of shape (sample_count, gene_count)
        The expression values or genotypes. NaN is a missing value.
    snps : sequence of int, default ()
        The indices of the columns that hold genotypes, coded 0/1/2.
    means : float or ndarray of shape (gene_count,), default 0.0
        The column means. Effects act on `X - means`, so that a product has no main effect.
    names : sequence of str, default ()
        The column names. Without them, the columns are named x0, x1, ... after the shuffle.
    candidates : sequence of int, optional
        The indices of the columns that may be causal. By default all columns may be.
    chromosomes, positions : sequence, default ()
        The chromosome and the base-pair position of each column, as in `gxgbench.Data`.
    hidden_values : ndarray of shape (sample_count,), optional
        A variable that no method receives, such as an untyped genotype, for use by an `ArtifactModel`.
    """

    X: np.ndarray
    snps: Sequence[int] = ()
    means: np.ndarray | float = 0.0
    names: Sequence[str] = ()
    candidates: Sequence[int] | None = None
    chromosomes: Sequence[str | None] = ()
    positions: Sequence[int | None] = ()
    hidden_values: np.ndarray | None = None

    def get_causal_candidates(self) -> Sequence[int]:
        """Return the indices of the columns that may be causal."""
        return range(self.X.shape[1]) if self.candidates is None else self.candidates

    def center_column(self, column: int) -> np.ndarray:
        """Return the values of `column` minus its mean, with 0 for a missing value."""
        return np.nan_to_num(self.X[:, column] - self.get_mean(column))

    def get_mean(self, column: int) -> float:
        """Return the mean of `column`."""
        return np.broadcast_to(self.means, self.X.shape[1])[column]


@dataclass
class Signal:
    """The genetic value of each sample, and the terms that determine it.

    Parameters
    ----------
    values : ndarray of shape (sample_count,)
        The genetic values, from which the outcome model draws the outcomes.
    truth : Truth
        The true terms, as column indices of the `Panel`. Its effects are on the scale of `values`.
    """

    values: np.ndarray
    truth: Truth


class GeneModel(Protocol):
    """The part that draws the genes."""

    def draw(self, rng: np.random.Generator, sample_count: int, /) -> Panel:
        """Return the genes of `sample_count` samples, drawn with `rng`."""


class TruthModel(Protocol):
    """The part that draws the true terms and computes the genetic values."""

    def draw(self, rng: np.random.Generator, panel: Panel, /) -> Signal:
        """Return the genetic values of the samples in `panel`, with true terms drawn with `rng`."""


class OutcomeModel(Protocol):
    """The part that draws the outcomes."""

    @property
    def family(self) -> Family:
        """The family of the outcomes."""

    def draw(self, rng: np.random.Generator, values: np.ndarray, /) -> tuple[np.ndarray, float]:
        """Return outcomes drawn with `rng`, and the factor by which the genetic `values` were multiplied."""


class ArtifactModel:
    """The optional part that adds a flaw, but no interaction, to the data.

    The scenario calls the four methods in order. Each default adds no flaw and draws nothing of its own, so
    a subclass overrides only the steps that it changes.
    """

    def draw_genes(self, rng: np.random.Generator, gene_model: GeneModel, sample_count: int) -> Panel:
        """Return the genes of `sample_count` samples from `gene_model`."""
        return gene_model.draw(rng, sample_count)

    def modify_signal(self, rng: np.random.Generator, panel: Panel, signal: Signal) -> Signal:
        """Return `signal`, which the truth model drew for `panel`, with any further genetic effects."""
        return signal

    def draw_outcomes(
        self, rng: np.random.Generator, outcome_model: OutcomeModel, panel: Panel, values: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return outcomes from `outcome_model`, and the factor by which `values` were multiplied."""
        return outcome_model.draw(rng, values)

    def modify_data(self, rng: np.random.Generator, data: Data) -> Data:
        """Return `data`, whose first rows become the training samples, with any errors of measurement."""
        return data
