"""`fit` and `compare`: methods on a user's data."""

from dataclasses import dataclass
from typing import Unpack

import pandas as pd

from gxgbench.analysis.runner import Analysis, AnalysisKeywords, DataSource, Resampling, prepare_analysis
from gxgbench.analysis.table_files import (
    COMPARE_TABLES,
    FIT_TABLES,
    FREQUENCIES_TABLE,
    IMPLICANTS_TABLE,
    LabeledTable,
)
from gxgbench.exceptions import InputError
from gxgbench.results import selected_terms
from gxgbench.results.selected_terms import NamedFit
from gxgbench.results.summary import (
    CellSummary,
    StudySummary,
    collect_warnings,
    summarize_cells,
    summarize_study,
)
from gxgbench.utils.escaping import escape_line
from gxgbench.utils.log import logger
from gxgbench.utils.option_names import format_option
from gxgbench.utils.signatures import expand_keywords

_SUBSAMPLE_HOLDOUT_FRACTION = 1 / 3


@dataclass
class FitResult:
    """The fit of each method to all samples, and the table that `fit` returns."""

    fits: dict[str, NamedFit]
    terms: pd.DataFrame
    cell_summaries: list[CellSummary]


@dataclass
class ComparisonResult:
    """The table that `compare` returns, with its summary and the stability of the selections."""

    scores: pd.DataFrame
    summary: StudySummary
    stability: pd.DataFrame


@expand_keywords
def fit(
    data: DataSource, *, screen: int | None = None, subsamples: int = 0, **keywords: Unpack[AnalysisKeywords]
) -> pd.DataFrame:
    """Fit each method to all the samples of a data set, and return the terms that it ranks and selects.

    The other tables and the report are written into the output directory.

    Parameters
    ----------
    data : str, Path, pandas.DataFrame or Dataset
        Anything that `read_data` reads, or its result.
    screen : int, optional
        Retain only this many genes, chosen by their marginal association with the outcome.
    subsamples : int, default 0
        Also fit this many subsamples of two thirds of the samples, to see how often each term is selected.

    Returns
    -------
    pandas.DataFrame
        The columns ``method, term, rank, selected, score, effect``, and with `subsamples` also
        ``frequency``, the proportion of subsamples in which the term was selected.
    """
    analysis = prepare_analysis(data, screen, keywords)
    _log_lines(analysis.dataset.format_summary())
    result = fit_all_samples(analysis, subsamples)
    _log_lines(collect_warnings(result.cell_summaries))
    return result.terms


@expand_keywords
def compare(
    data: DataSource,
    *,
    splits: int = 20,
    test_fraction: float = 0.25,
    screen: int | None = None,
    **keywords: Unpack[AnalysisKeywords],
) -> pd.DataFrame:
    """Score methods on the held-out samples of repeated splits, beside ``empty`` and ``mainlasso``.

    Parameters
    ----------
    data : str, Path, pandas.DataFrame or Dataset
        Anything that `read_data` reads, or its result.
    splits : int, default 20
        The number of stratified train/test splits.
    test_fraction : float, default 0.25
        The proportion of samples that each split holds out.
    screen : int, optional
        Retain only this many genes, chosen on the training samples of each split.

    Returns
    -------
    pandas.DataFrame
        A row for each method and split, with the columns of ``results.csv``.
    """
    analysis = prepare_analysis(data, screen, keywords)
    _log_lines(analysis.dataset.format_summary())
    result = compare_on_splits(analysis, splits, test_fraction)
    _log_lines(collect_warnings(result.summary.cell_summaries))
    return result.scores


def fit_all_samples(analysis: Analysis, subsamples: int) -> FitResult:
    if subsamples < 0:
        raise InputError(f"Invalid {format_option('subsamples', subsamples)}: expected an integer >= 0.")
    resamplings = [Resampling(" (all rows)", 0.0, 1)]
    table_names = list(FIT_TABLES)
    if subsamples:
        resamplings.append(Resampling(" (subsamples)", _SUBSAMPLE_HOLDOUT_FRACTION, subsamples))
        table_names.append(FREQUENCIES_TABLE)
    with analysis.run_resamplings(resamplings, analysis.study.methods, table_names, scored=False) as results:
        label = results.cells[0].scenario
        fits = {
            method: named_fit
            for method, (named_fit,) in selected_terms.load_named_fits(results, label).items()
        }
        terms = selected_terms.build_terms_frame(fits)
        frequencies = None
        subsample_label = results.cells[-1].scenario
        if subsamples:
            subsample_fits = selected_terms.load_named_fits(results, subsample_label)
            frequencies = selected_terms.build_frequencies_frame(subsample_fits)
            terms = selected_terms.add_frequency_column(terms, frequencies, subsample_fits)
        frames = (terms, selected_terms.build_overlaps_frame(fits), selected_terms.build_network_frame(fits))
        tables = {name: LabeledTable(label, frame) for name, frame in zip(FIT_TABLES, frames, strict=True)}
        implicants = selected_terms.build_implicants_frame(fits)
        tables[IMPLICANTS_TABLE] = LabeledTable(label, None if implicants.empty else implicants)
        tables[FREQUENCIES_TABLE] = LabeledTable(subsample_label, frequencies)
        analysis.write_outputs(results, tables)
        return FitResult(fits, terms, summarize_cells(results))


def compare_on_splits(analysis: Analysis, splits: int, test_fraction: float) -> ComparisonResult:
    if not 0 < test_fraction < 1:
        raise InputError(
            f"Invalid {format_option('test_fraction', test_fraction)}: expected a number between 0 and 1."
        )
    if splits < 1:
        raise InputError(f"Invalid {format_option('splits', splits)}: expected an integer >= 1.")
    methods = analysis.study.methods
    baselines = [
        name for name in analysis.registry.load_target("default", "baselines") if name not in methods
    ]
    resamplings = [Resampling("", test_fraction, splits)]
    with analysis.run_resamplings(resamplings, methods + baselines, COMPARE_TABLES, scored=True) as results:
        label = results.cells[0].scenario
        fits = selected_terms.load_named_fits(results, label)
        stability = selected_terms.build_stability_frame(fits, analysis.gene_count)
        frames = (stability, selected_terms.build_frequencies_frame(fits))
        tables = {
            name: LabeledTable(label, frame) for name, frame in zip(COMPARE_TABLES, frames, strict=True)
        }
        analysis.write_outputs(results, tables)
        return ComparisonResult(results.to_frame(), summarize_study(results), stability)


def _log_lines(lines: list[str]) -> None:
    """Log `lines` as a warning, which Python shows by default, so that no exclusion or failure is silent."""
    if lines:
        logger.warning("\n".join(map(escape_line, lines)))
