"""`Dataset`, the result of `read_data`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gxgbench.base.outcomes import Family
from gxgbench.datasets.read_log import Exclusion
from gxgbench.utils.text import format_count, format_list


@dataclass(repr=False)
class Dataset:
    """A user's data as a matrix and an outcome, with a log of how they were read.

    Attributes
    ----------
    source : str
        The data's file name, for messages.
    X : ndarray of shape (n_samples, n_columns)
        The genes and SNPs, followed by the covariates. Genotypes are 0, 1 or 2, factors are indices into
        `levels`, and a missing value is NaN.
    y : ndarray or None
        The outcome, or None if none was named. A survival outcome has the fields ``event`` and ``time``.
    family : {"gaussian", "binomial", "poisson", "cox"} or None
        The family of `y`.
    names : tuple of str
        The column names of `X`.
    ids : tuple of str
        The sample ids.
    snps : tuple of int
        The indices of the columns that hold genotype calls.
    covariates : tuple of int
        The indices of the covariates.
    levels : dict of int to tuple of str
        The levels of each factor, by column index. The most frequent level is first, and is the reference.
    alleles : dict of str to str
        The counted allele of each SNP whose file names it.
    groups : ndarray or None
        For each sample, the index of the group that a split must not divide.
    draws_genotypes : bool
        Whether missing genotypes are imputed by random draws, as the GENICA rules specify.
    notes : tuple of str
        The reader's decisions, as sentences.
    left_out : tuple of Exclusion
        The ``kind``, ``name`` and ``reason`` of every excluded line, row and column.
    name : str
        The file name without its format and compression suffixes.
    outcome_name : str
        The names of the outcome's columns, separated by commas.
    chromosomes : dict of str to str
        The chromosome of each column that has one, as its file spells it.
    positions : dict of str to int
        The base-pair position of each column that has one.
    dosages : tuple of int
        The indices of the SNPs that hold fractional allele dosages. Methods treat them as continuous.
    """

    source: str
    X: np.ndarray
    y: np.ndarray | None
    family: Family | None
    names: tuple[str, ...]
    ids: tuple[str, ...]
    snps: tuple[int, ...] = ()
    covariates: tuple[int, ...] = ()
    levels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    alleles: dict[str, str] = field(default_factory=dict)
    groups: np.ndarray | None = None
    draws_genotypes: bool = False
    notes: tuple[str, ...] = ()
    left_out: tuple[Exclusion, ...] = ()
    name: str = "data"
    outcome_name: str = ""
    chromosomes: dict[str, str] = field(default_factory=dict)
    positions: dict[str, int] = field(default_factory=dict)
    dosages: tuple[int, ...] = ()

    def format_summary(self) -> list[str]:
        """Describe the data, and everything that was excluded, recoded or will be imputed.

        Returns
        -------
        list of str
            The lines of the summary.
        """
        snp_columns = sorted((*self.snps, *self.dosages))
        non_gene_columns = {*snp_columns, *self.covariates}
        names_by_kind = {
            "gene": [name for column, name in enumerate(self.names) if column not in non_gene_columns],
            "SNP": [self.names[column] for column in snp_columns],
            "covariate": [self._format_covariate(column) for column in self.covariates],
        }
        column_counts = ", ".join(format_count(len(names), kind) for kind, names in names_by_kind.items())
        lines = [f"{self.source}: {format_count(len(self.X), 'row')}, {column_counts}"]
        if self.y is not None:
            lines.append(f"Outcome: {self.outcome_name}")
            lines.append(f"Family: {self.family}, {_describe_outcome(self.y, self.family)}")
        for kind, names in names_by_kind.items():
            if names:
                lines.append(f"{kind[0].upper()}{kind[1:]}s: {format_list(names)}")
        missing_counts = np.isnan(self.X).sum(axis=0)
        if missing_counts.any():
            incomplete_names = [self.names[column] for column in np.flatnonzero(missing_counts)]
            lines.append(
                f"{format_count(missing_counts.sum(), 'missing value')} will be imputed from the training "
                f"rows, in {format_count(len(incomplete_names), 'column')}: {format_list(incomplete_names)}"
            )
        return [*lines, *self.notes]

    def to_frame(self) -> pd.DataFrame:
        """Label `X` with the column names and the sample ids.

        Returns
        -------
        DataFrame
            One row for each sample.
        """
        return pd.DataFrame(self.X, index=pd.Index(self.ids, name="id"), columns=self.names)

    def __repr__(self) -> str:
        return "\n".join(self.format_summary())

    def _format_covariate(self, column: int) -> str:
        if column not in self.levels:
            return self.names[column]
        levels = self.levels[column]
        return f"{self.names[column]} (factor, {len(levels)} levels, reference {levels[0]})"


def _describe_outcome(y: np.ndarray, family: Family | None) -> str:
    if family == "cox":
        return f"{format_count(y['event'].sum(), 'event')}, median time {np.median(y['time']):.4g}"
    if family == "binomial":
        return f"{format_count(y.sum(), 'case')} and {format_count((1 - y).sum(), 'control')}"
    return f"mean {y.mean():.4g}, from {y.min():.4g} to {y.max():.4g}"
