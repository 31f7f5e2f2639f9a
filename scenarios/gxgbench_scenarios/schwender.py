"""The two simulations of Schwender and Ickstadt (2008), whose truths are Boolean expressions of SNPs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import expit

from gxgbench.base.scenario import Truth
from gxgbench.base.terms import Condition, Implicant, get_implicant_term
from gxgbench_scenarios.composed import ComposedScenario
from gxgbench_scenarios.constraints import AlleleFrequency, Dimension, TestSize
from gxgbench_scenarios.genes import Expression, Snps
from gxgbench_scenarios.outcomes import Disease
from gxgbench_scenarios.parts import GeneModel, OutcomeModel, Panel, Signal, TruthModel

_MAJOR_HOMOZYGOTE = (0.0, 0.0)
_MINOR_CARRIER = (1.0, 2.0)
_MINOR_HOMOZYGOTE = (2.0, 2.0)
_SIMULATION_1_MAF_RANGE = (0.2, 0.4)


def _build_implicant(bounds_by_snp: Mapping[int, tuple[float, float]]) -> Implicant:
    """Return the implicant for `bounds_by_snp`, whose keys are the paper's SNP numbers, starting at 1."""
    return tuple(Condition(snp - 1, *bounds) for snp, bounds in bounds_by_snp.items())


_SIMULATION_1_PROPORTIONS = {
    _build_implicant({1: _MINOR_HOMOZYGOTE}): 0.10,
    _build_implicant({2: _MAJOR_HOMOZYGOTE, 3: _MINOR_HOMOZYGOTE}): 0.15,
    _build_implicant({4: _MINOR_HOMOZYGOTE, 5: _MINOR_HOMOZYGOTE, 6: _MINOR_HOMOZYGOTE}): 0.10,
    _build_implicant({7: _MINOR_HOMOZYGOTE, 8: _MINOR_HOMOZYGOTE}): 0.15,
}
"""The proportion of the samples that satisfies each implicant."""
_SIMULATION_2_IMPLICANTS = (
    _build_implicant({6: _MINOR_CARRIER, 7: _MAJOR_HOMOZYGOTE}),
    _build_implicant({3: _MAJOR_HOMOZYGOTE, 9: _MAJOR_HOMOZYGOTE, 10: _MAJOR_HOMOZYGOTE}),
)


def evaluate_implicant(X: np.ndarray, implicant: Implicant) -> np.ndarray:
    """Return whether each row of `X` satisfies `implicant`."""
    return np.all([(low <= X[:, column]) & (X[:, column] <= high) for column, low, high in implicant], axis=0)


@dataclass(frozen=True)
class ImplicantRisk:
    """A truth model whose genetic value is a disease probability that depends on Boolean expressions.

    Parameters
    ----------
    implicants : tuple of Implicant
        The expressions.
    intercept : float, default 0.0
        The log odds of a sample that satisfies no implicant.
    effect : float, optional
        The increase in the log odds for each satisfied implicant. By default the probability is 1 if any
        implicant is satisfied, and 0 otherwise.
    """

    implicants: tuple[Implicant, ...]
    intercept: float = 0.0
    effect: float | None = None

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the disease probabilities of the samples in `panel`. `rng` is not used."""
        match_counts = np.sum([evaluate_implicant(panel.X, implicant) for implicant in self.implicants], 0)
        if self.effect is None:
            probabilities = (match_counts > 0).astype(float)
        else:
            probabilities = expit(self.intercept + self.effect * match_counts)
        terms = [get_implicant_term(implicant) for implicant in self.implicants]
        return Signal(probabilities, Truth(terms, implicants=self.implicants))


@dataclass(frozen=True)
class _Simulation1Genotypes:
    """`p` SNPs on which each implicant holds in an exact proportion of the training and the test samples."""

    training_size: int
    p: int

    def draw(self, rng: np.random.Generator, sample_count: int) -> Panel:
        maf = rng.uniform(*_SIMULATION_1_MAF_RANGE, self.p)
        X = rng.binomial(2, maf, (sample_count, self.p))
        sample_sizes = self.training_size, sample_count - self.training_size
        quantiles = np.concatenate([(rng.permutation(size) + 0.5) / max(size, 1) for size in sample_sizes])
        implicant_indices = np.searchsorted(np.cumsum(list(_SIMULATION_1_PROPORTIONS.values())), quantiles)
        for index, implicant in enumerate(_SIMULATION_1_PROPORTIONS):
            columns = np.array(get_implicant_term(implicant))
            # Rejection sampling makes the implicant false in all rows, before it is set in its own cases.
            while (rows := np.flatnonzero(evaluate_implicant(X, implicant))).size:
                X[np.ix_(rows, columns)] = rng.binomial(2, maf[columns], (len(rows), len(columns)))
            X[np.ix_(implicant_indices == index, columns)] = [condition.low for condition in implicant]
        return Panel(X, snps=range(self.p))


class _SchwenderScenario(ComposedScenario):
    n: Annotated[Dimension, Field(ge=10)] = 1000
    n_test: TestSize = 1000

    def outcome_model(self) -> OutcomeModel:
        """Return the model that draws disease status from its probability."""
        return Disease()


class Schwender1(_SchwenderScenario):
    """Schwender and Ickstadt's Simulation 1: each case satisfies one of four SNP expressions.

    No control satisfies any of them. Half of the samples are cases.

    Parameters
    ----------
    n, n_test : int, default 1000
        The numbers of training samples and test samples.
    p : int, default 50
        The number of SNPs, at least 8.
    missing, genotyping_error, r2, hide
        See `composed.ComposedScenario`.
    """

    p: Annotated[Dimension, Field(ge=8)] = 50

    def gene_model(self) -> GeneModel:
        """Return the model of SNPs on which each expression holds in a fixed proportion of the samples."""
        return _Simulation1Genotypes(self.n, self.p)

    def truth_model(self) -> TruthModel:
        """Return the model in which a sample is a case if it satisfies any of the four expressions."""
        return ImplicantRisk(tuple(_SIMULATION_1_PROPORTIONS))


class Schwender2(_SchwenderScenario):
    """Schwender and Ickstadt's Simulation 2: expressions of two and of three SNPs raise the risk.

    Parameters
    ----------
    n, n_test : int, default 1000
        The numbers of training samples and test samples.
    p : int, default 50
        The number of SNPs, at least 10.
    maf : float, default 0.25
        The minor allele frequency of every SNP.
    intercept : float, default -0.5
        The log odds of a sample that satisfies neither expression.
    effect : float, default 1.5
        The increase in the log odds for each satisfied expression.
    missing, genotyping_error, r2, hide
        See `composed.ComposedScenario`.
    """

    p: Annotated[Dimension, Field(ge=10)] = 50
    maf: AlleleFrequency = 0.25
    intercept: float = -0.5
    effect: PositiveFloat = 1.5

    def gene_model(self) -> GeneModel:
        """Return the model of `p` independent SNPs."""
        return Snps(Expression(self.p, "none"), self.maf)

    def truth_model(self) -> TruthModel:
        """Return the logistic model of the two expressions."""
        return ImplicantRisk(_SIMULATION_2_IMPLICANTS, self.intercept, self.effect)
