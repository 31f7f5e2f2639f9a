"""The terms and stability tables that `fit` and `compare` print."""

import math
from collections.abc import Iterator

import pandas as pd

from gxgbench.analysis.api import FitResult
from gxgbench.base.terms import format_term, join_term_names
from gxgbench.cli.terminal import format_heading, format_table, print_text
from gxgbench.datasets.dataset import Dataset
from gxgbench.results import selected_terms
from gxgbench.results.selected_terms import NamedFit
from gxgbench.results.summary import collect_warnings
from gxgbench.utils.escaping import escape_line
from gxgbench.utils.text import format_count, format_list

_MAX_TERMS_PER_KIND = 15
_MAX_UNSELECTED_TERMS = 5
_MAX_CLUSTERS = 5
_MAX_IMPLICANTS = 5
_MIN_CLUSTER_SIZE = 3
_STABILITY_LEGEND = (
    "selected: mean number of terms. stability: 1 if all splits agree, 0 if no better than chance."
)


def print_dataset_summary(dataset: Dataset) -> None:
    print_text("\n".join(map(escape_line, dataset.format_summary())) + "\n")


def print_fit_result(result: FitResult) -> None:
    paragraphs: list[str] = []
    for method, named_fit in result.fits.items():
        terms = result.terms[result.terms["method"] == method]
        paragraphs += _format_selected_terms(method, named_fit, terms)
        paragraphs.append("\n".join(map(escape_line, _describe_fit(method, named_fit, terms))))
    if len(result.fits) > 1:
        matrix = selected_terms.build_overlap_matrix(result.fits)
        paragraphs.append(format_heading("Selected by both: mains / interactions"))
        paragraphs.append(format_table(["", *matrix.columns], matrix.itertuples(name=None)))
    paragraphs.append("\n".join(collect_warnings(result.cell_summaries)))
    print_text("\n\n".join(filter(None, paragraphs)))


def print_stability(stability: pd.DataFrame) -> None:
    print_text(f"{_format_frame(stability, 'z.2f')}\n\n{_STABILITY_LEGEND}")


def _format_selected_terms(method: str, named_fit: NamedFit, terms: pd.DataFrame) -> Iterator[str]:
    """Yield the heading for `method`, and the table of its highest-ranked selected `terms`."""
    selection = named_fit.selected
    main_effects = [join_term_names(term) for term in selection if len(term) == 1]
    interactions = [join_term_names(term) for term in selection if len(term) > 1]
    counts = f"{format_count(len(main_effects), 'main')}, {format_count(len(interactions), 'interaction')}"
    tuning_rule = f" ({named_fit.fit.tuning})" if named_fit.fit.tuning else ""
    yield format_heading(f"{method}: {counts}{tuning_rule}")
    table = terms[terms["term"].isin(main_effects[:_MAX_TERMS_PER_KIND] + interactions[:_MAX_TERMS_PER_KIND])]
    if table.empty:
        return
    omitted_columns = ["method", "selected"]
    if table["score"].equals(table["effect"]):
        omitted_columns.append("score")
    text = _format_frame(table.drop(columns=omitted_columns).dropna(axis=1, how="all"), ".4g")
    omitted_count = len(selection) - len(table)
    yield f"{text}\n... and {omitted_count:,} more" if omitted_count > 0 else text


def _describe_fit(method: str, named_fit: NamedFit, terms: pd.DataFrame) -> Iterator[str]:
    """Yield lines for the clusters, the implicants and the highest-ranked unselected `terms`."""
    for number, genes in enumerate(selected_terms.find_clusters(named_fit.selected)[:_MAX_CLUSTERS], 1):
        if len(genes) >= _MIN_CLUSTER_SIZE:
            yield f"Cluster {number} ({len(genes)} genes): {format_list(genes)}"
    for row in selected_terms.build_implicants_frame({method: named_fit})[:_MAX_IMPLICANTS].itertuples():
        yield f"Importance {row.importance:.3g}: {row.implicant}"
    unselected_terms = terms.loc[~terms["selected"], "term"]
    interactions = {format_term(term, named_fit.names) for term in named_fit.fit.ranking if len(term) > 1}
    is_interaction = unselected_terms.isin(interactions)
    for kind, names in (
        ("mains", unselected_terms[~is_interaction]),
        ("interactions", unselected_terms[is_interaction]),
    ):
        if len(names):
            yield f"Best {kind} not selected: {', '.join(names[:_MAX_UNSELECTED_TERMS])}"


def _format_frame(frame: pd.DataFrame, number_format: str) -> str:
    def format_cell(value: object) -> str:
        if isinstance(value, float):
            return "" if math.isnan(value) else format(value, number_format)
        return str(value)

    rows = [list(map(format_cell, row)) for row in frame.itertuples(index=False)]
    return format_table(list(frame.columns), rows) if rows else ""
