"""`gxgbench.report`, which writes a report on the results in an output directory."""

import logging
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.rendering.writers import DOCUMENT_FILE_NAMES, DocumentWriter
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.outline import build_document
from gxgbench.reporting.ranking import get_win_rate_column
from gxgbench.results.loader import open_results
from gxgbench.results.view import Results
from gxgbench.utils.output_directory import OutputDirectory

logger = logging.getLogger("gxgbench")

_TABLE_NAMES = ("summary", "differences", "ranking")
_FILE_NAMES_BY_FORMAT = {
    format_name: [file_name] for format_name, file_name in DOCUMENT_FILE_NAMES.items()
} | {"csv": [f"{table_name}.csv" for table_name in _TABLE_NAMES]}
_PUBLIC_COLUMN_NAMES = {
    "additional_replicates": "more_replicates",
    "better_method": "better",
    "ci_lower": "low",
    "ci_upper": "high",
    "failure_count": "failed",
    "is_best": "best",
    "is_control": "control",
    "metric": "score",
    "other_method": "rival",
    "pending_count": "pending",
    "scenario_count": "scenarios",
    "short_fit_count": "short",
    "skipped_count": "skipped",
    "unconverged_count": "unconverged",
    "win_rate": "wins",
}
"""The documented names of the columns whose internal names differ. They are a released format."""


def report(
    directory: str | Path,
    format: str | Iterable[str] = "html",
    *,
    output: str | Path | None = None,
    scores: str | Iterable[str] = (),
    sizes: Iterable[int] = (),
    plugins: Iterable[str | Path] = (),
    table: str = "summary",
) -> pd.DataFrame:
    """Write a report on stored results, and return one of its tables. No method is refitted.

    Parameters
    ----------
    directory : str or Path
        The output directory of `run`, `compare`, `fit` or `merge`.
    format : str or iterable of str, default "html"
        Any of "html", "md", "latex" and "csv". With ``()``, no report file is written.
    output : str or Path, optional
        The directory for the report files. The default is `directory`.
    scores : str or iterable of str, optional
        The names of the metrics on which to rank the methods, instead of the standard criteria.
    sizes : iterable of int, optional
        Additional model sizes at which to count true terms in the stored fits.
    plugins : iterable of str or Path, optional
        Plugin files whose metrics are computed from the stored fits.
    table : {"summary", "differences", "ranking"}, default "summary"
        The table to return.

    Returns
    -------
    pandas.DataFrame
        The contents of ``summary.csv``, ``differences.csv`` or ``ranking.csv``.

    Raises
    ------
    InputError
        If `directory` contains no results, if `format`, `scores` or `table` contains an unknown name, or
        if the report would replace a file that gxgbench did not write.

    Notes
    -----
    The scores of new metrics and new model sizes are saved in the store in `directory`.
    """
    formats = _normalize_names(format)
    for name in formats:
        if name not in _FILE_NAMES_BY_FORMAT:
            raise UnknownNameError("format", name, _FILE_NAMES_BY_FORMAT)
    if table not in _TABLE_NAMES:
        raise UnknownNameError("table", table, _TABLE_NAMES)
    with open_results(directory, plugins, sizes) as results:
        if not results.cells or not results.runs:
            raise InputError(
                f"There are no stored results in '{directory}'. Pass the output directory of a run."
            )
        comparison = Comparison(results, _normalize_names(scores))
        if formats:
            output_directory = OutputDirectory(directory if output is None else output)
            _write_report(results, comparison, formats, output_directory)
    return _export_table(comparison, table)


def _normalize_names(names: str | Iterable[str]) -> list[str]:
    """Convert `names`, one string or several, to a list without duplicates."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _export_table(comparison: Comparison, table_name: str) -> pd.DataFrame:
    """Return the table `table_name` of `comparison` with the documented column names."""
    criterion_columns = {
        get_win_rate_column(criterion): f"wins_{criterion.name}" for criterion in comparison.criteria
    }
    table = comparison.ranking.table if table_name == "ranking" else getattr(comparison, table_name)
    return table.rename(columns=_PUBLIC_COLUMN_NAMES | criterion_columns)


def _write_report(
    results: Results, comparison: Comparison, formats: list[str], output_directory: OutputDirectory
) -> None:
    """Write the report on `results` and `comparison` into `output_directory` in each of `formats`."""
    file_names = [file_name for name in formats for file_name in _FILE_NAMES_BY_FORMAT[name]]
    output_directory.reserve_files(*file_names)
    DocumentWriter(build_document(results, comparison), output_directory, formats).write_files()
    if "csv" in formats:
        for table_name in _TABLE_NAMES:
            output_directory.write_table(f"{table_name}.csv", _export_table(comparison, table_name))
    for file_name in file_names:
        logger.info("Wrote %s.", output_directory.path / file_name)
