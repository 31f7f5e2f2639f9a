"""Run the study `schwender2008` and rewrite the README's tables."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import stats

from gxgbench import Data, Fit
from gxgbench.base.terms import Implicant, Term
from gxgbench.execution.options import ExecutionOptions
from gxgbench.execution.runner import execute_study
from gxgbench.study.config import Study, load_study
from gxgbench.utils.text import format_count
from reports.reproduction import (
    compare_with_published,
    draw_data,
    format_estimate,
    format_proportion,
    format_verdict,
    write_table,
)

README = Path(__file__).with_name("README.md")
STUDY = load_study("schwender2008")
SIMULATION_1_SEEDS = (2008, STUDY.seed)
SIMULATION_1_IMPLICANTS = ("S1 = 2", "S2 = 0 & S3 = 2", "S4 = 2 & S5 = 2 & S6 = 2", "S7 = 2 & S8 = 2")
TRIPLE_INDEX = 2
NON_TRIPLE_INDICES = [0, 1, 3]
PUBLISHED_LOGICFS_IMPORTANCES = (37, 55.5, 55.5)
PUBLISHED_MC_IMPORTANCES = (39.06, 52.42, 50.67)
PUBLISHED_MIN_MC_FREQUENCY = 0.99
PUBLISHED_RUN_COUNT = 50
SIGNIFICANCE_LEVEL = 0.05
MODEL_SIZES = (30, 50, 10_000)
"""An implicant counts as found anywhere in the ranking, so the stored fits must keep all of it."""

type Row = tuple[str, str, str, str]
"""A quantity, its published value, the reproduced value and the verdict."""


@dataclass
class MethodRuns:
    """One method's runs on one scenario. The arrays are runs by true implicants, with NaN where not found."""

    fits: list[Fit]
    truths: list[Sequence[Implicant]]

    @property
    def importances(self) -> np.ndarray:
        return self._select_true_implicants([fit.implicants for fit in self.fits])

    @property
    def ranks(self) -> np.ndarray:
        ranks = [{implicant: rank for rank, implicant in enumerate(fit.implicants, 1)} for fit in self.fits]
        return self._select_true_implicants(ranks)

    @property
    def proportions(self) -> np.ndarray:
        proportions = [
            dict(zip(fit.implicants, fit.details["proportions"], strict=False)) for fit in self.fits
        ]
        return self._select_true_implicants(proportions)

    @property
    def is_found(self) -> np.ndarray:
        return ~np.isnan(self.importances)

    def count_runs_by_implicant(self) -> Counter[Implicant]:
        return Counter(implicant for fit in self.fits for implicant in fit.implicants)

    def _select_true_implicants(self, values_by_run: Sequence[Mapping[Implicant, float]]) -> np.ndarray:
        runs = zip(values_by_run, self.truths, strict=True)
        return np.array([[values.get(implicant, np.nan) for implicant in truth] for values, truth in runs])


def compare_rate(
    quantity: str, successes: np.ndarray, published_text: str, published_count: int | None = None
) -> Row:
    """Without `published_count`, the paper gives only a description, and the row has no verdict."""
    verdict = ""
    if published_count is not None:
        counts = [
            [successes.sum(), (~successes).sum()],
            [published_count, PUBLISHED_RUN_COUNT - published_count],
        ]
        test = stats.fisher_exact(counts)
        verdict = format_verdict(test.pvalue > SIGNIFICANCE_LEVEL, test.statistic > 1)
    return quantity, published_text, format_proportion(successes), verdict


def compare_average(
    quantity: str, values: np.ndarray, published_value: float, qualifier: str = "", median: bool = False
) -> Row:
    published_text = f"{qualifier} {published_value:g}".strip()
    return (
        quantity,
        published_text,
        format_estimate(values, median),
        compare_with_published(values, published_value, median),
    )


def compare_count(quantity: str, count: int, published_count: int) -> Row:
    return (
        quantity,
        str(published_count),
        str(count),
        format_verdict(count == published_count, count > published_count),
    )


def compare_simulation_1_logicfs(single_tree: MethodRuns, multiple_trees: MethodRuns) -> Iterator[Row]:
    for label, runs in (("1 tree", single_tree), ("3 trees", multiple_trees)):
        yield compare_rate(
            f"logicFS, {label}: finds all four", runs.is_found.all(axis=1), "every run", PUBLISHED_RUN_COUNT
        )
    for index, published_value in zip(NON_TRIPLE_INDICES, PUBLISHED_LOGICFS_IMPORTANCES, strict=True):
        quantity = f"1 tree: importance of {SIMULATION_1_IMPLICANTS[index]}"
        yield compare_average(quantity, single_tree.importances[:, index], published_value, "just under")
    run_counts = single_tree.count_runs_by_implicant()
    always_positive = {
        implicant
        for implicant in run_counts
        if all(fit.implicants.get(implicant, 0) > 0 for fit in single_tree.fits)
    }
    truth = single_tree.truths[0]
    inner_pairs = set(combinations(truth[TRIPLE_INDEX], 2))
    yield compare_count("1 tree: true implicants always positive", len(always_positive & set(truth)), 4)
    yield compare_count(
        "1 tree: pairs inside the triple always positive", len(always_positive & inner_pairs), 3
    )
    yield compare_count("1 tree: others always positive", len(always_positive - inner_pairs - set(truth)), 0)
    histogram = Counter(run_counts.values())
    yield compare_count("1 tree: implicants found in every run", histogram[len(single_tree.fits)], 9)
    yield compare_count("1 tree: implicants found in exactly one run", histogram[1], 72)
    yield compare_count("1 tree: implicants found in exactly two runs", histogram[2], 15)
    histogram = Counter(multiple_trees.count_runs_by_implicant().values())
    yield compare_count("3 trees: implicants found in every run", histogram[len(multiple_trees.fits)], 16)
    has_top_ranks = (multiple_trees.ranks[:, NON_TRIPLE_INDICES] <= len(NON_TRIPLE_INDICES)).all(axis=1)
    yield compare_rate(
        "3 trees: S1 = 2 and the true pairs rank first to third", has_top_ranks, "yes", PUBLISHED_RUN_COUNT
    )
    yield compare_average(
        "3 trees: median rank of the triple", multiple_trees.ranks[:, TRIPLE_INDEX], 6, median=True
    )


def compare_simulation_1_mclogic(label: str, runs: MethodRuns, qualifier: str) -> Iterator[Row]:
    for index, published_value in zip(NON_TRIPLE_INDICES, PUBLISHED_MC_IMPORTANCES, strict=True):
        quantity = f"MC, {label}: median importance of {SIMULATION_1_IMPLICANTS[index]}"
        yield compare_average(quantity, runs.importances[:, index], published_value, qualifier, median=True)
    min_frequency = np.median(np.nan_to_num(runs.proportions[:, NON_TRIPLE_INDICES]), axis=0).min()
    yield (
        f"MC, {label}: median share of models with each of these, least",
        f"{qualifier} over 99%".strip(),
        f"{min_frequency:.1%}",
        format_verdict(min_frequency > PUBLISHED_MIN_MC_FREQUENCY, is_higher=False),
    )
    yield compare_rate(
        f"MC, {label}: finds the triple", runs.is_found[:, TRIPLE_INDEX], f"{qualifier} never".strip(), 0
    )


def compare_simulation_1(runs: dict[str, MethodRuns]) -> Iterator[Row]:
    yield from compare_simulation_1_logicfs(runs["logicFS single"], runs["logicFS multiple"])
    yield from compare_simulation_1_mclogic("1 tree", runs["MC single"], "")
    yield from compare_simulation_1_mclogic("3 trees", runs["MC multiple"], "like")


def compare_simulation_2(runs_by_method: dict[str, MethodRuns]) -> Iterator[Row]:
    for label, variant, published_means in (
        ("1 tree", "single", (18.88, 12.21)),
        ("2 trees", "multiple", (15.19, 6.44)),
    ):
        runs = runs_by_method[f"logicFS {variant}"]
        prefix = f"logicFS, {label}:"
        yield compare_rate(
            f"{prefix} finds L1 and L2", runs.is_found.all(axis=1), "50 of 50", PUBLISHED_RUN_COUNT
        )
        yield compare_rate(
            f"{prefix} they take the first two ranks", (runs.ranks <= 2).all(axis=1), "nearly always"
        )
        yield compare_rate(f"{prefix} L1 first and L2 second", (runs.ranks == [1, 2]).all(axis=1), "mostly")
        for index, published_mean in enumerate(published_means):
            yield compare_average(
                f"{prefix} mean importance of L{index + 1}", runs.importances[:, index], published_mean
            )
    for label, variant, published_text, published_count in (
        ("1 tree", "single", "always", 50),
        ("2 trees", "multiple", "about 60%", 30),
    ):
        runs = runs_by_method[f"MC {variant}"]
        yield compare_rate(f"MC, {label}: finds L1", runs.is_found[:, 0], published_text, published_count)
        yield compare_rate(f"MC, {label}: finds L2", runs.is_found[:, 1], "about 40%", 20)
        is_first = runs.ranks[runs.is_found[:, 0], 0] == 1
        yield compare_rate(f"MC, {label}: L1, when found, is first", is_first, "about half", 25)


def run_study(study: Study, output_directory: Path, scenario: str) -> dict[str, MethodRuns]:
    """Run `study`, and return each method's runs on the scenario whose label starts with `scenario`."""
    runs_by_method = {}
    options = ExecutionOptions(output_directory, progress=True)
    with execute_study(load_study(study, sizes=MODEL_SIZES), options) as results:
        for cell in (cell for cell in results.cells if cell.scenario.startswith(scenario)):
            replicates = range(cell.replicates)
            fits = [results.load_fit(cell, replicate) for replicate in replicates]
            if None in fits:
                raise SystemExit(f"A task of {cell.method} on {scenario} failed: see results.csv.")
            truths = [results.load_target(cell, replicate).truth.implicants for replicate in replicates]
            runs_by_method[cell.method] = MethodRuns(fits, truths)
    return runs_by_method


def get_true_triple(data: Data) -> Term:
    return next(term for term in data.truth.terms if len(term) == 3)


def count_informative_controls(seed: int, replicate: int) -> int:
    """Return the fewest controls that have two of the triple's genotypes. With none, a pair fits as well."""
    data = draw_data("schwender1", seed, replicate)
    is_homozygous = data.X[data.y == 0] == 2
    return min(
        int(is_homozygous[:, pair].all(axis=1).sum()) for pair in combinations(get_true_triple(data), 2)
    )


def stratify_by_informative_controls(runs_by_method: dict[str, MethodRuns]) -> Iterator[list[str]]:
    counts = np.array(
        [count_informative_controls(STUDY.seed, replicate) for replicate in range(PUBLISHED_RUN_COUNT)]
    )
    for label, mask in (("none", counts == 0), ("1", counts == 1), ("2 or more", counts > 1)):
        yield [
            label,
            *(format_proportion(runs.is_found[mask].all(axis=1)) for runs in runs_by_method.values()),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("results/schwender2008"), help="The output directory."
    )
    output_directory = parser.parse_args().output
    simulation_1 = STUDY.scenarios[0]

    header = ["", "paper"]
    tables = []
    for seed in SIMULATION_1_SEEDS:
        study = load_study(STUDY, seed=seed, scenarios=[simulation_1])
        tables.append(
            list(compare_simulation_1(run_study(study, output_directory / str(seed), "schwender1")))
        )
        header += [
            f"seed {seed}, {format_count(count_informative_controls(seed, 0), 'informative control')}",
            "verdict",
        ]
    write_table(
        README, "simulation 1", header, (first + second[2:] for first, second in zip(*tables, strict=True))
    )

    varying_data = simulation_1 | {"fixed_data": False, "methods": simulation_1["methods"][:2]}
    runs = run_study(
        load_study(STUDY, scenarios=[varying_data]), output_directory / "varying-data", "schwender1"
    )
    write_table(
        README,
        "data sets",
        ("informative controls", "1 tree", "3 trees"),
        stratify_by_informative_controls(runs),
    )

    runs = run_study(STUDY, output_directory / str(STUDY.seed), "schwender2")
    write_table(README, "simulation 2", ("", "paper", "ours", "verdict"), compare_simulation_2(runs))


if __name__ == "__main__":
    main()
