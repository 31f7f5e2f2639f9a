"""The scenario that takes genes and an outcome from a file, with true terms that the user declares."""

from collections.abc import Mapping, Sequence

import numpy as np

from gxgbench import draw_test_mask
from gxgbench.base.outcomes import Family
from gxgbench.base.scenario import Data, Truth
from gxgbench.base.terms import Term, join_term_names, parse_term
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.utils.memory import require_memory
from gxgbench_scenarios.constraints import Names, Rate, SquaredCorrelation
from gxgbench_scenarios.file_scenario import FileScenario, list_column_locations
from gxgbench_scenarios.memory import estimate_draw_memory
from gxgbench_scenarios.transforms import add_proxies, shuffle_columns, split_samples

_READING_PARAMETERS = ("outcome", "time", "event", "family", "case", "drop_missing_times", "group")
_MAX_INTERPRETATIONS = 2  # Two are enough to show that a term is ambiguous.


class Declared(FileScenario):
    """Your own file of genes and outcomes, with the true terms given by name, as in `truth=[A*B,C]`.

    Parameters
    ----------
    file : Path
        The data file, in any format that `gxgbench.read_data` reads.
    truth : str or sequence of str
        The true terms. A column name that contains `*` is written in double quotes, which may be omitted
        if the columns allow only one interpretation.
    outcome : str, optional
        The outcome column.
    time : str or sequence of str, optional
        The column of survival times, or the columns of event times and of follow-up times.
    event : str, optional
        The column that states whether each time ended in an event.
    family : {"gaussian", "binomial", "poisson", "cox"}, optional
        The family of the outcome. By default it is inferred.
    case : str or sequence of str, default ()
        The values that denote a case or an event.
    drop_missing_times : bool, default False
        Whether to exclude samples without a survival time even if that depends on `event`.
    group : str, optional
        Samples with the same value in this column are on the same side of each split.
    test_fraction : float, default 0.2
        The proportion of the samples that each replicate holds out for testing.
    r2 : float, optional
        The squared correlation with a causal gene from which another gene is its proxy.
    id, genes, drop, where, phenotypes, na, ...
        The reading options. See `file_scenario.FileScenario`.
    """

    truth: Names
    outcome: str | None = None
    time: str | tuple[str, ...] | None = None
    event: str | None = None
    family: Family | None = None
    case: Names = ()
    drop_missing_times: bool = False
    group: str | None = None
    test_fraction: Rate = 0.2
    r2: SquaredCorrelation | None = None

    @property
    def split_overlap(self) -> float:
        """The number of test samples per training sample."""
        return self.test_fraction / (1 - self.test_fraction)

    def check_inputs(self) -> None:
        """Raise InputError if the file cannot be read or exceeds the memory, or if `truth` is invalid."""
        sample_count, gene_count = self._read_dataset(*_READING_PARAMETERS).X.shape
        require_memory(
            estimate_draw_memory(sample_count, gene_count),
            f"Splitting the {sample_count:,} samples of {gene_count:,} genes in '{self.file.name}'",
            "Select fewer columns with genes= or drop=.",
        )
        self.draw(np.random.default_rng(0))

    def draw(self, rng: np.random.Generator) -> Data:
        """Return the data with a split and a column order drawn with `rng`."""
        dataset = self._read_dataset(*_READING_PARAMETERS)
        if dataset.y is None or dataset.family is None:
            raise InputError("The scenario 'declared' needs outcome=COLUMN, or time=COLUMN and event=COLUMN.")
        column_indices = {name: index for index, name in enumerate(dataset.names)}
        truth = Truth([_resolve_term(text, column_indices) for text in self.truth])
        groups = np.arange(len(dataset.y)) if dataset.groups is None else dataset.groups
        is_test = draw_test_mask(dataset.y, groups, self.test_fraction, rng)
        sample_order = np.argsort(is_test, kind="stable")
        chromosomes, positions = list_column_locations(dataset)
        data = Data(
            dataset.X[sample_order],
            dataset.y[sample_order],
            truth=truth,
            family=dataset.family,
            names=dataset.names,
            snps=dataset.snps,
            chromosomes=chromosomes,
            positions=positions,
        )
        if self.r2 is not None:
            data = add_proxies(data, self.r2)
        return split_samples(shuffle_columns(data, rng), int((~is_test).sum()))


def _resolve_term(text: str, column_indices: Mapping[str, int]) -> Term:
    """Return the term that `text` denotes, given the `column_indices` by name.

    If `parse_term` gives a name that is not a column and `text` has no quotes, a `*` may be part of a name.
    """
    names = [name.strip() for name in parse_term(text)]
    unknown_names = [name for name in names if name not in column_indices]
    if unknown_names:
        interpretations = [] if '"' in text else _find_interpretations(names, column_indices)
        if not interpretations:
            raise UnknownNameError("gene in truth", unknown_names[0], column_indices)
        if len(interpretations) > 1:
            alternatives = " or ".join(map(join_term_names, interpretations))
            raise InputError(f"The term {text} in truth is ambiguous. Write {alternatives}.")
        [names] = interpretations
    return tuple(column_indices[name] for name in names)


def _find_interpretations(tokens: Sequence[str], column_indices: Mapping[str, int]) -> list[list[str]]:
    """Return up to two ways to join adjacent `tokens` with `*` so that each result is a column name."""
    interpretations_by_length: list[list[list[str]]] = [[[]]]
    for stop in range(1, len(tokens) + 1):
        interpretations = [
            [*prefix, name]
            for start in range(stop)
            for prefix in interpretations_by_length[start]
            if (name := "*".join(tokens[start:stop])) in column_indices
        ]
        interpretations_by_length.append(interpretations[:_MAX_INTERPRETATIONS])
    return interpretations_by_length[-1]
