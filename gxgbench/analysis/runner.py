"""What `fit` and `compare` share: reading the data, and running it through the study runner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gxgbench.analysis.dataset_names import choose_dataset_name
from gxgbench.analysis.real_data_scenario import RealData
from gxgbench.analysis.saved_dataset import save_dataset
from gxgbench.analysis.table_files import DATASET_TABLES, LabeledTable, build_dataset_tables, write_tables
from gxgbench.datasets.dataset import Dataset
from gxgbench.datasets.loader import read_data
from gxgbench.datasets.read_options import ReadKeywords, parse_read_options
from gxgbench.discovery.registry import Registry
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.execution.data_copies import create_data_directory
from gxgbench.execution.options import ExecutionOptions, StoreKeywords, WorkerKeywords, parse_run_options
from gxgbench.execution.runner import execute_study
from gxgbench.reporting.api import report
from gxgbench.results.view import RESULTS_NAME, Results
from gxgbench.storage.data_summaries import SUMMARIES_NAME, add_data_summaries
from gxgbench.storage.store import STORE_NAME
from gxgbench.study.config import Study
from gxgbench.study.keywords import MethodKeywords
from gxgbench.utils.log import logger
from gxgbench.utils.memory import require_memory
from gxgbench.utils.option_names import format_option
from gxgbench.utils.output_directory import OutputDirectory
from gxgbench.utils.validation import validate_model

REPORT_NAME = "report.html"
_MIN_SAMPLE_COUNT = 3
_EXAMPLE_SCREEN_SIZE = 1000

type DataSource = str | Path | pd.DataFrame | Dataset


class AnalysisKeywords(ReadKeywords, MethodKeywords, WorkerKeywords, StoreKeywords, total=False):
    """The keywords that `fit` and `compare` share."""


class Resampling(NamedTuple):
    """One scenario of an analysis, labeled with the data set's name followed by `label_suffix`."""

    label_suffix: str
    test_fraction: float
    replicates: int


@dataclass
class Analysis:
    """A data set, with the study and the options for fitting methods to it."""

    dataset: Dataset
    study: Study
    options: ExecutionOptions
    screen: int | None
    registry: Registry
    dataset_name: str
    """The data set's name in the output directory, which `run_resamplings` may extend to keep it distinct."""

    @property
    def gene_count(self) -> int:
        return len(self.dataset.names) - len(self.dataset.covariates)

    @property
    def output_directory(self) -> OutputDirectory:
        return OutputDirectory(self.options.output)

    def run_resamplings(
        self,
        resamplings: Sequence[Resampling],
        methods: Sequence[Any],
        table_names: Sequence[str],
        scored: bool,
    ) -> Results:
        """Fit `methods` on each of the `resamplings`, and return the results, open.

        `table_names` are reserved first. With `scored`, the held-out samples are a test set.
        """
        output_directory = self.output_directory
        output_directory.reserve_files(
            RESULTS_NAME, SUMMARIES_NAME, REPORT_NAME, *DATASET_TABLES, *table_names
        )
        with create_data_directory(output_directory.path) as data_directory:
            data = save_dataset(self.dataset, data_directory)
            outcome_name = self.dataset.outcome_name
            self._assign_name(
                choose_dataset_name(self.dataset.name, outcome_name, data, output_directory.path / STORE_NAME)
            )
            params = {"data": data, "genes": self.gene_count, "scored": scored, "outcome": outcome_name}
            if self.screen is not None:
                screen_function = self.registry.load_target(
                    "screen", self.registry.load_target("default", "screen")
                )
                params |= {"screen": self.screen, "screen_function": screen_function}
            scenarios = [
                {
                    "name": validate_model(
                        RealData,
                        params | {"test_fraction": test_fraction},
                        "The data",
                        "option",
                        format_option,
                    ),
                    "label": f"{self.dataset_name}{label_suffix}",
                    "replicates": replicates,
                }
                for label_suffix, test_fraction, replicates in resamplings
            ]
            settings = {"title": self.dataset_name, "methods": list(methods), "scenarios": scenarios}
            return execute_study(self.study.model_copy(update=settings), self.options)

    def write_outputs(self, results: Results, tables: Mapping[str, LabeledTable]) -> None:
        """Write the data summary for `results`, the data set's tables, `tables` and the report."""
        signatures = sorted({cell.data_signature for cell in results.cells})
        add_data_summaries(self.output_directory, dict.fromkeys(signatures, self.dataset.format_summary()))
        dataset_tables = build_dataset_tables(self.dataset, self.dataset_name)
        write_tables(self.output_directory, self.dataset_name, dataset_tables | dict(tables))
        report(self.output_directory.path, plugins=self.study.plugins)

    def _assign_name(self, name: str) -> None:
        self.dataset_name = name
        if name != self.dataset.name:
            logger.warning(
                f"'{self.options.output}' already holds other data named {self.dataset.name!r}, whose "
                f"results are kept. These data are named {name!r}."
            )


def prepare_analysis(data: DataSource, screen: int | None, keywords: Mapping[str, Any]) -> Analysis:
    """Read `data`, and check that the methods that `keywords` name can be fitted to it."""
    if unknown_names := sorted(keywords.keys() - AnalysisKeywords.__optional_keys__):
        raise UnknownNameError("keyword", unknown_names[0], AnalysisKeywords.__optional_keys__)
    read_keywords = {
        name: value for name, value in keywords.items() if name in ReadKeywords.__optional_keys__
    }
    study, options = parse_run_options(
        None, {name: keywords[name] for name in keywords.keys() - read_keywords}
    )
    dataset = _load_dataset(data, read_keywords)
    registry = Registry(study.plugins)
    study = study.model_copy(
        update={"methods": study.methods or list(registry.load_target("default", "methods"))}
    )
    analysis = Analysis(dataset, study, options, screen, registry, dataset.name)
    baselines = registry.load_target("default", "baselines")
    if screen is None and any(method not in baselines for method in study.methods):
        pair_count = analysis.gene_count * (analysis.gene_count - 1) // 2
        require_memory(
            np.dtype(float).itemsize * pair_count,
            f"A number for each pair of {analysis.gene_count:,} genes",
            f"Screen the genes first, for example with {format_option('screen', _EXAMPLE_SCREEN_SIZE)}.",
        )
    return analysis


def _load_dataset(data: DataSource, read_keywords: dict[str, Any]) -> Dataset:
    if isinstance(data, Dataset):
        if names := [name for name, value in read_keywords.items() if value is not None]:
            raise InputError(f"These data are read already, so pass {', '.join(names)} to read_data.")
        dataset = data
    elif parse_read_options(read_keywords).outcome_columns:
        dataset = read_data(data, **read_keywords)
    else:
        outcome, time, event = map(format_option, ("outcome", "time", "event"))
        raise InputError(f"Name the outcome with {outcome}, or with {time} and {event}.")
    if dataset.y is None:
        raise InputError("These data were read without an outcome.")
    if len(dataset.y) < _MIN_SAMPLE_COUNT:
        raise InputError(
            f"{dataset.source} leaves {len(dataset.y)} rows, but a fit needs {_MIN_SAMPLE_COUNT}."
        )
    return dataset
