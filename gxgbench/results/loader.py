"""Opening of an output directory's results."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from gxgbench.base.metric import DEFAULT_SIZES
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError
from gxgbench.results.scorer import Scorer
from gxgbench.results.view import Results
from gxgbench.storage.records import Cell
from gxgbench.storage.store import STORE_NAME, Store
from gxgbench.utils.option_names import format_option


def load_results(
    directory: str | Path, plugins: Iterable[str | Path] = (), sizes: Iterable[int] = ()
) -> pd.DataFrame:
    """Return all the results in an output directory, without refitting.

    Scores for a new or edited metric, or a new model size, are computed from the stored fits and saved in
    the store.

    Parameters
    ----------
    directory : str or Path
        The output directory of `run`, `fit`, `compare` or `merge`.
    plugins : list of str or Path, default ()
        Plugin files that register further metrics.
    sizes : list of int, default ()
        Further model sizes at which to count true terms.

    Returns
    -------
    pandas.DataFrame
        A row for each scenario, method and replicate, with the columns of ``results.csv``.
    """
    with open_results(directory, plugins, sizes) as results:
        return results.to_frame()


def open_results(
    directory: str | Path, plugins: Iterable[str | Path] = (), sizes: Iterable[int] = ()
) -> Results:
    """Open the results in `directory`, and update their scores for the metrics of `plugins` and `sizes`."""
    results = Results(Store(Path(directory) / STORE_NAME))
    try:
        stored_sizes = results.runs[-1]["sizes"] if results.runs else DEFAULT_SIZES
        all_sizes = sorted({*stored_sizes, *sizes})
        _check_sizes(results.cells, all_sizes)
        scorer = Scorer(Registry(plugins, all_sizes))
        scorer.log_load_errors()
        scorer.update_scores(results.store, results.cells)
    except BaseException as error:
        results.__exit__(type(error), error, None)
        raise
    return results


def _check_sizes(cells: Sequence[Cell], sizes: Sequence[int]) -> None:
    stored_size = max((json.loads(cell.design)["stored_size"] for cell in cells), default=max(sizes))
    if invalid_sizes := [size for size in sizes if not 1 <= size <= stored_size]:
        raise InputError(
            f"Invalid {format_option('sizes', invalid_sizes)}: the stored fits give model sizes from 1 to "
            f"{stored_size}. For a larger size, pass it when running the study."
        )
