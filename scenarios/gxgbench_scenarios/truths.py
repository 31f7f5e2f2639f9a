"""Truth models whose genetic values are sums of products of genes, and mixtures of truth models."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, count, cycle, islice, product
from typing import Literal

import numpy as np

from gxgbench.base.scenario import Truth
from gxgbench.base.terms import Term
from gxgbench.exceptions import InputError
from gxgbench_scenarios.parts import Panel, Signal, TruthModel

Pattern = Literal["complete", "hubs", "bipartite", "ring", "random"]
Signs = Literal["positive", "mixed"]
EFFECT_SIZE_RANGE = (0.6, 1.0)


@dataclass(frozen=True)
class Products:
    """The given terms, as products of centered genes, with effect sizes drawn from U(0.6, 1).

    Parameters
    ----------
    terms : sequence of Term, default ()
        The terms, in which the causal genes are numbered from 0.
    signs : {"positive", "mixed"}, default "positive"
        With "mixed", each effect is negative with probability 1/2.
    intercept : bool, default False
        Whether to add an intercept, which is drawn like an effect size.
    random_columns : bool, default False
        Whether the causal genes are random candidates of the panel. By default they are the first ones.
    standardize : bool, default False
        Whether the effect sizes are per standard deviation of each gene.
    """

    terms: Sequence[Term] = ()
    signs: Signs = "positive"
    intercept: bool = False
    random_columns: bool = False
    standardize: bool = False

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the genetic values of the samples in `panel`, with effects drawn with `rng`."""
        columns = panel.get_causal_candidates()
        causal_count = max(map(max, self.terms), default=-1) + 1
        _validate_causal_count(causal_count, panel)
        if self.random_columns:
            columns = rng.choice(columns, causal_count, replace=False).tolist()
        terms = [tuple(sorted(columns[gene] for gene in term)) for term in self.terms]
        effect_sizes = rng.uniform(*EFFECT_SIZE_RANGE, len(terms))
        if self.signs == "mixed":
            effect_sizes *= rng.choice((-1, 1), len(terms))
        if self.standardize:
            scales = {column: panel.center_column(column).std() or 1.0 for column in set(chain(*terms))}
            effect_sizes /= [math.prod(scales[column] for column in term) for term in terms]
        effects = dict(zip(terms, effect_sizes.tolist(), strict=True))
        values = np.full(len(panel.X), rng.uniform(*EFFECT_SIZE_RANGE) if self.intercept else 0.0)
        for term, effect in effects.items():
            values += effect * math.prod(map(panel.center_column, term))
        return Signal(values, Truth(terms, effects))


def _validate_causal_count(causal_count: int, panel: Panel) -> None:
    """Raise InputError if `panel` has fewer than `causal_count` columns that may be causal."""
    candidate_count = len(panel.get_causal_candidates())
    if causal_count > candidate_count:
        raise InputError(
            f"The true terms need {causal_count} genes, but only {candidate_count} may be causal. "
            "Reduce the number of terms, or increase p."
        )


@dataclass(frozen=True)
class Heredity:
    """Main effects, pairs and triples of random genes, each of which explains a similar variance.

    Parameters
    ----------
    kind : {"strong", "weak", "anti"}
        With "strong", every subset of an interaction is a term, so a triple adds its three pairs. With
        "weak", an interaction is a term of the next lower order times a gene that has no other effect.
        With "anti", the genes of an interaction have no other effect.
    mains : int
        The number of main effects.
    pairs, triples : int, default 0
        The numbers of pairs and triples.
    signs : {"positive", "mixed"}, default "positive"
        With "mixed", each effect is negative with probability 1/2.

    Raises
    ------
    InputError
        If the numbers of terms are impossible for `kind`.
    """

    kind: Literal["strong", "weak", "anti"]
    mains: int
    pairs: int = 0
    triples: int = 0
    signs: Signs = "positive"

    def __post_init__(self) -> None:
        self._validate_count("pairs", order=2, parent_parameter="mains")
        self._validate_count("triples", order=3, parent_parameter="pairs")

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the genetic values of the samples in `panel`, with terms and effects drawn with `rng`."""
        _validate_causal_count(self.mains, panel)  # This fails before the slow draw of many interactions.
        main_effects: list[Term] = [(gene,) for gene in range(self.mains)]
        unused_genes = count(self.mains)
        if self.kind == "strong":
            pairs = self._draw_interactions(rng, order=2, term_count=self.pairs)
            triples = self._draw_interactions(rng, order=3, term_count=self.triples)
            pairs = list(dict.fromkeys(chain(pairs, *(combinations(triple, 2) for triple in triples))))
        elif self.kind == "weak":
            pairs = [(*parent, next(unused_genes)) for parent in islice(cycle(main_effects), self.pairs)]
            triples = [(*parent, next(unused_genes)) for parent in islice(cycle(pairs), self.triples)]
        else:
            pairs = [tuple(islice(unused_genes, 2)) for _ in range(self.pairs)]
            triples = [tuple(islice(unused_genes, 3)) for _ in range(self.triples)]
        terms = [*main_effects, *pairs, *triples]
        return Products(terms, self.signs, random_columns=True, standardize=True).draw(rng, panel)

    def _validate_count(self, parameter: str, order: int, parent_parameter: str) -> None:
        """Validate `parameter`, the number of terms of `order`. `parent_parameter` counts the order below."""
        term_count = getattr(self, parameter)
        max_count = math.comb(self.mains, order)
        if self.kind == "strong" and term_count > max_count:
            raise InputError(
                f"{parameter}={term_count} exceeds the {max_count} {parameter} that mains={self.mains} "
                f"allows under strong hierarchy. Increase mains or reduce {parameter}."
            )
        if self.kind == "weak" and term_count and not getattr(self, parent_parameter):
            raise InputError(f"{parameter}={term_count} needs {parent_parameter} >= 1 under weak hierarchy.")

    def _draw_interactions(self, rng: np.random.Generator, order: int, term_count: int) -> list[Term]:
        """Return `term_count` distinct random sets of `order` genes that have main effects."""
        terms: dict[Term, None] = {}
        while len(terms) < term_count:
            terms[tuple(sorted(rng.choice(self.mains, order, replace=False).tolist()))] = None
        return list(terms)


@dataclass(frozen=True)
class PairedMains:
    """An intercept, main effects of the first genes, and pairs and squares of those genes.

    Parameters
    ----------
    mains : int
        The number of main effects.
    pairs : int
        The number of pairs.
    pattern : {"complete", "hubs", "bipartite", "ring", "random"}
        The graph of the pairs: a clique on as few genes as possible, the first genes with all others, one
        group with another, neighbors on a cycle, or a random graph.
    squares : int, default 0
        The number of genes, from the first, whose squares are terms.

    Raises
    ------
    InputError
        If `mains` is too small for `pairs` or `squares`.
    """

    mains: int
    pairs: int
    pattern: Pattern
    squares: int = 0

    def __post_init__(self) -> None:
        max_pairs = self.mains**2 // 4 if self.pattern == "bipartite" else math.comb(self.mains, 2)
        if self.pairs > max_pairs:
            raise InputError(
                f"pairs={self.pairs} exceeds the {max_pairs} pairs that mains={self.mains} allows with "
                f"pattern={self.pattern}. Increase mains or reduce pairs."
            )
        if self.squares > self.mains:
            raise InputError(f"squares={self.squares} exceeds mains={self.mains}. Reduce squares.")

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the genetic values of the samples in `panel`, with effects drawn with `rng`."""
        main_effects = [(gene,) for gene in range(self.mains)]
        pairs = islice(self._iterate_pairs(rng), self.pairs)
        squares = [(gene, gene) for gene in range(self.squares)]
        return Products([*main_effects, *pairs, *squares], intercept=True).draw(rng, panel)

    def _iterate_pairs(self, rng: np.random.Generator) -> Iterator[Term]:
        """Yield pairs in the order in which `pattern` uses them. `rng` is not used before the first."""
        genes = range(self.mains)
        match self.pattern:
            case "complete":
                yield from ((first, second) for second in genes for first in range(second))
            case "hubs":
                yield from combinations(genes, 2)
            case "bipartite":
                left_size = math.isqrt(self.pairs)
                right_size = math.ceil(self.pairs / left_size)
                yield from product(range(left_size), range(left_size, left_size + right_size))
            case "ring":
                for distance in range(1, self.mains // 2 + 1):
                    yield from sorted({tuple(sorted((j, (j + distance) % self.mains))) for j in genes})
            case "random":
                first_genes, second_genes = np.triu_indices(self.mains, k=1)
                for index in rng.permutation(len(first_genes)):
                    yield int(first_genes[index]), int(second_genes[index])


@dataclass(frozen=True)
class Heterogeneous:
    """Genetic heterogeneity: each sample is in one of several hidden groups with different causal genes.

    The truth has the terms of all groups. Each effect is the average over the groups, in all but one of
    which it is 0.

    Parameters
    ----------
    truth_model : TruthModel
        The model that is drawn for each group, from the candidates that no earlier group uses.
    group_count : int
        The number of groups, which are equally probable.
    """

    truth_model: TruthModel
    group_count: int

    def draw(self, rng: np.random.Generator, panel: Panel) -> Signal:
        """Return the genetic values of the samples in `panel`, with groups and truths drawn with `rng`."""
        groups = rng.integers(self.group_count, size=len(panel.X))
        values = np.empty(len(panel.X))
        terms: list[Term] = []
        effects: dict[Term, float] = {}
        for group in range(self.group_count):
            used_columns = set(chain(*terms))
            candidates = [column for column in panel.get_causal_candidates() if column not in used_columns]
            signal = self.truth_model.draw(rng, replace(panel, candidates=candidates))
            np.copyto(values, signal.values, where=groups == group)
            terms += signal.truth.terms
            effects |= {term: effect / self.group_count for term, effect in signal.truth.effects.items()}
        return Signal(values, Truth(terms, effects))
