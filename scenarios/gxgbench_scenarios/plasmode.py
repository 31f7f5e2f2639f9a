"""The scenario that simulates known effects on a real expression or genotype matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gxgbench.exceptions import InputError
from gxgbench_scenarios.constraints import (
    MIN_TRAINING_SIZE,
    GeneCount,
    SquaredCorrelation,
    TestSize,
    TrainingSize,
)
from gxgbench_scenarios.file_scenario import FileScenario, list_column_locations
from gxgbench_scenarios.hierarchy import HeredityParameters
from gxgbench_scenarios.parts import GeneModel, Panel
from gxgbench_scenarios.transforms import compute_column_means, normalize_columns

_MAX_CANDIDATES = 200
_MAX_MISSING_RATE = 0.1
_MIN_NON_MEDIAN_RATE = 0.1  # For a SNP, this is a minor allele frequency of about 0.05.
_MAX_CANDIDATE_R2 = 0.5
_DEFAULT_TEST_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class RealGenes:
    """Samples drawn from a matrix without replacement.

    Parameters
    ----------
    X : ndarray of shape (sample_count, gene_count)
        The expression values or genotypes. NaN is a missing value.
    names : sequence of str, default ()
        The column names.
    snps : sequence of int, default ()
        The indices of the columns that hold genotypes.
    p : int, optional
        The number of adjacent columns to take, from a random offset. By default all columns are taken.
    chromosomes, positions : sequence, default ()
        The chromosome and the base-pair position of each column, as in `gxgbench.Data`.
    """

    X: np.ndarray
    names: Sequence[str] = ()
    snps: Sequence[int] = ()
    p: int | None = None
    chromosomes: Sequence[str | None] = ()
    positions: Sequence[int | None] = ()

    def draw(self, rng: np.random.Generator, sample_count: int) -> Panel:
        """Return the genes of `sample_count` distinct samples, drawn with `rng`."""
        row_count, column_count = self.X.shape
        gene_count = self.p or column_count
        _validate_subset_shape(self.X, sample_count, gene_count)
        start = int(rng.integers(column_count - gene_count + 1))
        stop = start + gene_count
        X = self.X[rng.permutation(row_count)[:sample_count], start:stop]
        return Panel(
            X,
            snps=[column - start for column in self.snps if start <= column < stop],
            means=compute_column_means(X),
            names=self.names[start:stop],
            candidates=_draw_causal_candidates(rng, X),
            chromosomes=self.chromosomes[start:stop],
            positions=self.positions[start:stop],
        )


def _validate_subset_shape(X: np.ndarray, sample_count: int, gene_count: int) -> None:
    """Raise InputError unless `X` has at least `sample_count` rows and `gene_count` columns."""
    row_count, column_count = X.shape
    if sample_count > row_count:
        raise InputError(
            f"n + n_test = {sample_count} exceeds the {row_count} samples in the data. Reduce n or n_test."
        )
    if gene_count > column_count:
        raise InputError(f"p={gene_count} exceeds the {column_count} genes in the data. Reduce p.")


def _draw_causal_candidates(rng: np.random.Generator, X: np.ndarray) -> list[int]:
    """Return random columns of `X` that have few missing values, vary, and are not highly correlated."""
    candidates: list[int] = []
    candidate_vectors = np.empty((min(_MAX_CANDIDATES, X.shape[1]), len(X)))
    for column in rng.permutation(X.shape[1]).tolist():
        observed_values = X[:, column][~np.isnan(X[:, column])]
        if len(observed_values) < (1 - _MAX_MISSING_RATE) * len(X):
            continue
        if np.mean(observed_values != np.median(observed_values)) < _MIN_NON_MEDIAN_RATE:
            continue
        unit_vector = normalize_columns(X[:, [column]]).ravel()
        if ((candidate_vectors[: len(candidates)] @ unit_vector) ** 2 < _MAX_CANDIDATE_R2).all():
            candidate_vectors[len(candidates)] = unit_vector
            candidates.append(column)
        if len(candidates) == _MAX_CANDIDATES:
            break
    return candidates


class Plasmode(FileScenario, HeredityParameters):
    """Known effects simulated on your own expression or genotype matrix.

    Parameters
    ----------
    file : Path
        The data file, in any format that `gxgbench.read_data` reads.
    n : int, optional
        The number of training samples. By default, all samples that are not test samples.
    n_test : int, optional
        The number of test samples. By default, a quarter of the samples or, if `n` is given, the remainder.
    p : int, optional
        The number of adjacent columns to take, from a random offset. By default all columns are taken.
    r2 : float or None, default 0.8
        The squared correlation with a causal gene from which another gene is its proxy.
    id, genes, drop, where, phenotypes, na, ...
        The reading options. See `file_scenario.FileScenario`.
    kind, mains, pairs, triples, signs, heritability
        The parameters of the truth. See `Hierarchy`.
    family, snr, noise_df, prevalence, censoring, missing, genotyping_error, hide
        See `composed.OutcomeParameters`.
    """

    n: TrainingSize | None = None  # type: ignore[assignment]
    n_test: TestSize | None = None  # type: ignore[assignment]
    p: GeneCount | None = None
    r2: SquaredCorrelation | None = 0.8

    def check_inputs(self) -> None:
        """Raise InputError if the file cannot be read or is too small, or if a trial draw fails."""
        X = self._read_dataset().X
        training_size, test_size = self._get_sample_sizes()
        if training_size < MIN_TRAINING_SIZE:
            raise InputError(
                f"'{self.file.name}' has too few samples: n_test={test_size} of {len(X)} leaves "
                f"{max(training_size, 0)} for training, and the minimum is {MIN_TRAINING_SIZE}."
            )
        _validate_subset_shape(X, training_size + test_size, self._count_genes())
        super().check_inputs()

    def gene_model(self) -> GeneModel:
        """Return the model that draws samples from `file`."""
        dataset = self._read_dataset()
        return RealGenes(dataset.X, dataset.names, dataset.snps, self.p, *list_column_locations(dataset))

    def _get_sample_sizes(self) -> tuple[int, int]:
        sample_count = len(self._read_dataset().X)
        if self.n is None:
            test_size = int(_DEFAULT_TEST_FRACTION * sample_count) if self.n_test is None else self.n_test
            return sample_count - test_size, test_size
        test_size = max(sample_count - self.n, 0) if self.n_test is None else self.n_test
        return self.n, test_size

    def _count_genes(self) -> int:
        return self.p or self._read_dataset().X.shape[1]
