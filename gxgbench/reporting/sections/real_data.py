"""The sections on real data sets, which are built from the stored fits and data summaries alone.

An output directory can contain several data sets and outcomes, so every block names its scenario label.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from gxgbench.base.terms import format_implicant, get_implicant_term
from gxgbench.rendering.document import Block, Bullets, Figure, Section, Table, Text, make_file_name
from gxgbench.rendering.plot_style import LineStyles
from gxgbench.reporting.score_arrays import ScenarioResults
from gxgbench.reporting.sections.captions import join_labels
from gxgbench.reporting.sections.network_figure import draw_network
from gxgbench.reporting.sections.real_data_figures import draw_frequencies, draw_importances
from gxgbench.results import selected_terms
from gxgbench.results.selected_terms import NamedFit, NamedTerm
from gxgbench.results.view import Results
from gxgbench.storage.data_summaries import read_data_summaries
from gxgbench.utils.text import format_count, format_list

# These keys of the stored `scenario_params` are part of the store format.
_GENE_COUNT_KEY = "genes"
_TEST_FRACTION_KEY = "test_fraction"

_MAX_SELECTED_TERMS = 100
_MAX_UNSELECTED_TERMS = 10
_MAX_EXPANDED_TERM_TABLES = 3
_MAX_PLOTTED_INTERACTIONS = 80
_MAX_UNSELECTED_NETWORKS = 3
_MAX_FIGURE_ROWS = 20
_MAX_LISTED_METHODS = 20
_STABILITY_DECIMALS = 2
_STABILITY_HEADER = (
    "method",
    "fits",
    "main effects",
    "main stability",
    "interactions",
    "interaction stability",
)


def build_real_data_sections(
    results: Results, scenarios: Sequence[ScenarioResults], styles: LineStyles
) -> list[Section]:
    """Build the sections on the real-data `scenarios` of `results`. Some sections may be empty."""
    data_section = Section("Data", list(_build_data_summaries(results, scenarios)))
    terms_section = Section("Selected terms")
    network_section = Section("Interaction network")
    importance_section = Section("Importance")
    stability_section = Section("Stability")
    for scenario in scenarios:
        fits_by_method = selected_terms.load_named_fits(results, scenario.name)
        if not fits_by_method:
            continue
        params = scenario.design["scenario_params"]
        if test_fraction := params[_TEST_FRACTION_KEY]:
            stability_section.blocks += [
                _build_stability_table(scenario.name, fits_by_method, params[_GENE_COUNT_KEY], test_fraction),
                *_build_frequency_figures(scenario.name, fits_by_method),
            ]
        else:
            fits = {method: fit for method, [fit] in fits_by_method.items()}
            terms_section.blocks.append(_build_overlap_table(scenario.name, fits))
            terms_section.blocks += _build_term_tables(scenario.name, fits)
            network_section.blocks += _build_network_blocks(scenario.name, fits)
            importance_section.blocks += _build_importance_figures(scenario.name, fits, styles)
    return [data_section, terms_section, network_section, importance_section, stability_section]


def _build_data_summaries(results: Results, scenarios: Sequence[ScenarioResults]) -> Iterator[Block]:
    """Yield each distinct data summary of `results` once, with the labels of the `scenarios` it describes."""
    summaries = read_data_summaries(results.store.path.parent)
    labels_by_summary = defaultdict(list)
    for scenario in scenarios:
        signatures = (cell.data_signature for cell in scenario.cells.values())
        if summary := next(filter(None, map(summaries.get, signatures)), None):
            labels_by_summary[tuple(summary)].append(scenario.name)
    for lines, labels in labels_by_summary.items():
        yield Text(f"Data of {join_labels(labels)}:")
        yield Bullets(lines)


def _build_overlap_table(scenario: str, fits: Mapping[str, NamedFit]) -> Table:
    """Build the table of the numbers of terms that each pair of `fits` on `scenario` has in common."""
    matrix = selected_terms.build_overlap_matrix(fits)
    return Table(
        make_file_name("overlaps", scenario),
        f"Main effects / interactions selected on {scenario}",
        ["method", *matrix.columns],
        list(matrix.itertuples(name=None)),
        note="The diagonal counts the terms of one method, and the other entries those that both selected.",
    )


def _build_term_tables(scenario: str, fits: Mapping[str, NamedFit]) -> Iterator[Table]:
    """Yield a table of the selected and the highest-ranked other terms of each of `fits` on `scenario`."""
    for method, named_fit in fits.items():
        terms = selected_terms.build_terms_frame({method: named_fit}).drop(columns="method")
        if terms.empty:
            continue
        is_selected = terms["selected"]
        frame = pd.concat(
            [terms[is_selected][:_MAX_SELECTED_TERMS], terms[~is_selected][:_MAX_UNSELECTED_TERMS]]
        )
        frame = frame.dropna(axis="columns", how="all")
        note = "The selected terms, then the highest-ranked other terms. This data set's terms.csv has all."
        if "effect" in frame:
            note += " Effects are on the scale of the data."
            if terms["score"].equals(terms["effect"]):
                frame = frame.drop(columns="score")
        caption = f"{method} on {scenario}: {format_count(is_selected.sum(), 'term')} selected"
        if named_fit.fit.tuning:
            caption += f" by {named_fit.fit.tuning}"
        name = make_file_name("terms", scenario, method)
        yield Table.from_frame(name, caption, frame, note, is_collapsed=len(fits) > _MAX_EXPANDED_TERM_TABLES)


def _build_network_blocks(scenario: str, fits: Mapping[str, NamedFit]) -> Iterator[Block]:
    """Yield a network of the interactions that each of `fits` on `scenario` selected.

    If no method selected any, the networks show the highest-ranked pairs of a few methods instead.
    """
    interactions_by_method = {
        method: {term: effect for term, effect in named_fit.selected.items() if len(set(term)) > 1}
        for method, named_fit in fits.items()
    }
    if methods := [method for method, interactions in interactions_by_method.items() if not interactions]:
        method_list = format_list(methods, _MAX_LISTED_METHODS)
        yield Text(f"On {scenario}, {method_list} selected no interaction between genes.")
    is_selected = any(interactions_by_method.values())
    if not is_selected:
        interactions_by_method = {method: _get_top_pairs(named_fit) for method, named_fit in fits.items()}
    methods = [method for method, interactions in interactions_by_method.items() if interactions]
    for method in methods if is_selected else methods[:_MAX_UNSELECTED_NETWORKS]:
        yield _build_network_figure(
            scenario, method, fits[method], interactions_by_method[method], is_selected
        )


def _get_top_pairs(named_fit: NamedFit) -> dict[NamedTerm, float]:
    """Return the highest-ranked pairs of distinct genes in `named_fit`, each with a NaN effect."""
    pairs = (named_fit.get_names(term) for term in named_fit.fit.ranking if len(set(term)) == len(term) == 2)
    return dict.fromkeys(islice(pairs, _MAX_UNSELECTED_TERMS), np.nan)


def _build_network_figure(
    scenario: str, method: str, named_fit: NamedFit, interactions: dict[NamedTerm, float], is_selected: bool
) -> Figure:
    """Build the network of `interactions`, which `method` selected if `is_selected`, or else only ranked."""
    clusters = selected_terms.find_clusters(interactions)
    plotted_interactions = dict(islice(interactions.items(), _MAX_PLOTTED_INTERACTIONS))
    count_text = format_count(len(interactions), "interaction")
    if is_selected:
        caption = (
            f"Selected by {method} on {scenario}: {count_text} in {format_count(len(clusters), 'cluster')}."
        )
    else:
        caption = f"Ranked highest by {method} on {scenario}: {count_text}, which may be false positives."
    if len(plotted_interactions) < len(interactions):
        caption += f" The first {len(plotted_interactions)} are drawn; this data set's network.csv has all."
    main_effect_genes = {term[0] for term in named_fit.selected if len(term) == 1}
    return Figure(
        make_file_name("network", scenario, method),
        caption,
        partial(draw_network, plotted_interactions, clusters, main_effect_genes, is_selected),
    )


def _build_importance_figures(
    scenario: str, fits: Mapping[str, NamedFit], styles: LineStyles
) -> Iterator[Figure]:
    """Yield a figure of the most important implicants of each of `fits` on `scenario` that has any."""
    for method, named_fit in fits.items():
        importances = dict(islice(named_fit.fit.implicants.items(), _MAX_FIGURE_ROWS))
        if not importances:
            continue
        names = [format_implicant(implicant, named_fit.names) for implicant in importances]
        is_selected = [get_implicant_term(implicant) in named_fit.fit.selected for implicant in importances]
        yield Figure(
            make_file_name("importance", scenario, method),
            f"The most important implicants of {method} on {scenario}. "
            "A point is filled if the method selected that set of genes.",
            partial(draw_importances, names, list(importances.values()), is_selected, styles[method].color),
        )


def _build_stability_table(
    scenario: str, fits_by_method: Mapping[str, list[NamedFit]], gene_count: int, test_fraction: float
) -> Table:
    """Build the table of selection stability on `scenario`, whose fits each exclude `test_fraction`."""
    frame = selected_terms.build_stability_frame(fits_by_method, gene_count).round(_STABILITY_DECIMALS)
    return Table.from_frame(
        make_file_name("stability", scenario),
        f"Mean numbers of selected terms, and their stability, on {scenario}",
        frame.set_axis(_STABILITY_HEADER, axis="columns"),
        note=f"Each fit used {1 - test_fraction:.0%} of the samples. Stability (Nogueira, Sechidis and "
        "Brown, 2018) is 1 if all fits select the same terms, and 0 if they agree no more than by chance. "
        "The fits share samples, so a spurious association can also recur.",
    )


def _build_frequency_figures(scenario: str, fits_by_method: Mapping[str, list[NamedFit]]) -> Iterator[Figure]:
    """Yield the figure of selection frequencies on `scenario`, unless `fits_by_method` selected nothing."""
    frequencies = selected_terms.build_frequencies_frame(fits_by_method)
    is_main_effect = frequencies["order"] == 1
    matrices = {}
    for title, mask in (("Main effects", is_main_effect), ("Interactions", ~is_main_effect)):
        if mask.any():
            matrix = frequencies[mask].pivot_table("frequency", "term", "method", fill_value=0)
            terms = matrix.sum(axis="columns").sort_values(ascending=False, kind="stable").index
            methods = [method for method in fits_by_method if method in matrix]
            matrices[title] = matrix.loc[terms[:_MAX_FIGURE_ROWS], methods]
    if matrices:
        yield Figure(
            make_file_name("frequencies", scenario),
            f"The percentage of fits on {scenario} that selected each of the most frequent terms. "
            "A panel omits the methods that never selected a term of its kind.",
            partial(draw_frequencies, matrices),
        )
