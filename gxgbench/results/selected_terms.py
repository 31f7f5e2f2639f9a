"""Tables of the terms that stored fits selected. Terms go by gene name, since screening renumbers columns."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gxgbench.base.fit_result import Fit, build_terms_table
from gxgbench.base.terms import Term, format_implicant, join_term_names
from gxgbench.results.view import Results

type NamedTerm = tuple[str, ...]
"""A term as the names of its columns."""

_TERM_COLUMN_TYPES = {
    "method": object,
    "term": object,
    "rank": int,
    "selected": bool,
    "score": float,
    "effect": float,
}
_MIN_CHANCE_VARIANCE = 1e-12


@dataclass(frozen=True)
class NamedFit:
    """A fit with the names of the columns that its method saw."""

    fit: Fit
    names: Sequence[str]

    @property
    def selected(self) -> dict[NamedTerm, float]:
        """The selected terms in order of rank, with their effects, or NaN if the method gives none."""
        selected_terms = set(self.fit.selected)
        ranked_terms = [term for term in self.fit.ranking if term in selected_terms]
        return {
            self.get_names(term): self.fit.effects.get(term, np.nan)
            for term in dict.fromkeys([*ranked_terms, *self.fit.selected])
        }

    def get_names(self, term: Term) -> NamedTerm:
        return tuple(self.names[column] for column in term)


def load_named_fits(results: Results, scenario: str) -> dict[str, list[NamedFit]]:
    """Return the fits on the replicates of `scenario`, for each method that has any."""
    fits_by_method = defaultdict(list)
    names_by_replicate: dict[int, Sequence[str]] = {}
    for cell in results.cells:
        if cell.scenario != scenario:
            continue
        for row in results.iterate_rows(cell):
            if (fit := results.load_fit(cell, row.replicate)) is None:
                continue
            if row.replicate not in names_by_replicate and (
                target := results.load_target(cell, row.replicate)
            ):
                names_by_replicate[row.replicate] = target.names
            fits_by_method[cell.method].append(NamedFit(fit, names_by_replicate[row.replicate]))
    return dict(fits_by_method)


def build_terms_frame(fits: Mapping[str, NamedFit]) -> pd.DataFrame:
    rows = [
        (method, *row)
        for method, named_fit in fits.items()
        for row in zip(*build_terms_table(named_fit.fit, named_fit.names).values(), strict=True)
    ]
    return pd.DataFrame(rows, columns=list(_TERM_COLUMN_TYPES)).astype(_TERM_COLUMN_TYPES)


def build_implicants_frame(fits: Mapping[str, NamedFit]) -> pd.DataFrame:
    rows = [
        (method, format_implicant(implicant, named_fit.names), rank, importance)
        for method, named_fit in fits.items()
        for rank, (implicant, importance) in enumerate(named_fit.fit.implicants.items(), 1)
    ]
    return pd.DataFrame(rows, columns=["method", "implicant", "rank", "importance"])


def build_overlaps_frame(fits: Mapping[str, NamedFit]) -> pd.DataFrame:
    """Count the main effects and interactions that each pair of methods shares, itself included."""
    selections = {method: named_fit.selected.keys() for method, named_fit in fits.items()}
    rows = []
    for method, other_method in itertools.combinations_with_replacement(selections, 2):
        shared_terms = selections[method] & selections[other_method]
        main_count = sum(len(term) == 1 for term in shared_terms)
        rows.append((method, other_method, main_count, len(shared_terms) - main_count))
    return pd.DataFrame(rows, columns=["method", "other", "mains", "interactions"])


def build_overlap_matrix(fits: Mapping[str, NamedFit]) -> pd.DataFrame:
    """Return the overlaps as an upper triangle of "main effects / interactions"."""
    matrix = pd.DataFrame("", index=list(fits), columns=list(fits))
    for method, other_method, main_count, interaction_count in build_overlaps_frame(fits).itertuples(
        index=False
    ):
        matrix.loc[method, other_method] = f"{main_count} / {interaction_count}"
    return matrix


def find_clusters(terms: Collection[NamedTerm]) -> list[list[str]]:
    """Return the connected components of the genes in `terms`, largest first, each by descending degree."""
    edges = [pair for term in terms for pair in iterate_gene_pairs(term)]
    degrees = Counter(gene for pair in set(edges) for gene in pair)
    genes = sorted(degrees, key=lambda gene: (-degrees[gene], gene))
    if not genes:
        return []
    gene_indices = {gene: index for index, gene in enumerate(genes)}
    endpoints = np.array([[gene_indices[gene] for gene in pair] for pair in edges]).T
    graph = coo_array((np.ones(len(edges)), tuple(endpoints)), shape=(len(genes), len(genes)))
    genes_by_component = defaultdict(list)
    for gene, component in zip(genes, connected_components(graph, directed=False)[1], strict=True):
        genes_by_component[component].append(gene)
    return sorted(genes_by_component.values(), key=len, reverse=True)


def iterate_gene_pairs(term: NamedTerm) -> Iterator[tuple[str, str]]:
    """Yield the edges of `term`: none for a main effect or a square, and three for a triple."""
    return itertools.combinations(dict.fromkeys(term), 2)


def build_network_frame(fits: Mapping[str, NamedFit]) -> pd.DataFrame:
    """Return a row for each edge, in the form that Cytoscape and igraph read."""
    rows = []
    for method, named_fit in fits.items():
        effects = named_fit.selected
        clusters = enumerate(find_clusters(effects), 1)
        cluster_numbers = {gene: number for number, genes in clusters for gene in genes}
        rows += [
            (method, *pair, join_term_names(term), effect, cluster_numbers[pair[0]])
            for term, effect in effects.items()
            for pair in iterate_gene_pairs(term)
        ]
    return pd.DataFrame(rows, columns=["method", "source", "target", "term", "effect", "cluster"])


def build_frequencies_frame(fits: Mapping[str, Sequence[NamedFit]]) -> pd.DataFrame:
    """Return the proportion of each method's fits that selected each term, most frequent first."""
    rows = []
    for method, method_fits in fits.items():
        term_counts = Counter(term for named_fit in method_fits for term in named_fit.selected)
        rows += [
            (method, join_term_names(term), len(term), count / len(method_fits), len(method_fits))
            for term, count in term_counts.most_common()
        ]
    return pd.DataFrame(rows, columns=["method", "term", "order", "frequency", "fits"])


def add_frequency_column(
    terms: pd.DataFrame, frequencies: pd.DataFrame, methods: Collection[str]
) -> pd.DataFrame:
    """Add `frequency` to `terms`: 0 for a term never selected, and NaN for a method not in `methods`."""
    frequency_by_term = {(row.method, row.term): row.frequency for row in frequencies.itertuples()}
    values = [
        frequency_by_term.get((method, term), 0.0 if method in methods else np.nan)
        for method, term in zip(terms["method"], terms["term"], strict=True)
    ]
    return terms.assign(frequency=values)


def build_stability_frame(fits: Mapping[str, Sequence[NamedFit]], gene_count: int) -> pd.DataFrame:
    """Return the mean number and the stability of the main effects and interactions that methods select."""
    rows = []
    for method, method_fits in fits.items():
        selections = [named_fit.selected for named_fit in method_fits]
        main_effects: list[set[NamedTerm]] = [
            {term for term in terms if len(term) == 1} for terms in selections
        ]
        interactions = [{term for term in terms if len(term) > 1} for terms in selections]
        interaction_count = max(gene_count * (gene_count + 1) // 2, len(set().union(*interactions)))
        main_effect_stability = _compute_stability(main_effects, gene_count)
        interaction_stability = _compute_stability(interactions, interaction_count)
        rows.append((method, len(method_fits), *main_effect_stability, *interaction_stability))
    columns = ["method", "fits", "selected_main", "stability_main", "selected_int", "stability_int"]
    return pd.DataFrame(rows, columns=columns)


def _compute_stability(selections: Sequence[set[NamedTerm]], candidate_count: int) -> tuple[float, float]:
    """Return the mean size of `selections`, and the index of Nogueira, Sechidis and Brown (2018).

    The index is 1 if all selections agree, and 0 if they agree only by chance.
    """
    fit_count = len(selections)
    frequencies = np.array(list(Counter(itertools.chain(*selections)).values())) / fit_count
    mean_size = frequencies.sum()
    chance_variance = mean_size * (1 - mean_size / candidate_count)
    if fit_count < 2 or chance_variance < _MIN_CHANCE_VARIANCE:
        return mean_size, np.nan
    return mean_size, 1 - fit_count / (fit_count - 1) * (frequencies @ (1 - frequencies)) / chance_variance
