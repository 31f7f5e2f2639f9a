"""Comparison of estimates with published values, and writing of the resulting tables into a page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import stats
from tabulate import tabulate

from gxgbench import Data
from gxgbench.discovery.registry import Registry
from gxgbench.study.plan import plan_scenarios

BOOTSTRAP_COUNT = 2000
NORMAL_QUANTILE = 1.96
MAX_ERROR_FOR_THREE_DECIMALS = 0.02


def draw_data(scenario: str, seed: int, replicate: int) -> Data:
    """Return the data that a study with this `seed` gives its methods."""
    [planned_scenario] = plan_scenarios(scenario, Registry())
    return planned_scenario.draw_data(seed, replicate)


def compute_estimate(values: Iterable[float], median: bool = False) -> tuple[float, float]:
    """Return the mean or the `median` of the non-missing `values`, and its Monte Carlo standard error."""
    sample = np.array([value for value in values if not np.isnan(value)])
    if not median:
        return sample.mean(), stats.sem(sample)
    resamples = np.random.default_rng(0).choice(sample, (BOOTSTRAP_COUNT, len(sample)))
    return np.median(sample), np.median(resamples, axis=1).std()


def format_estimate(values: Iterable[float], median: bool = False) -> str:
    estimate, standard_error = compute_estimate(values, median)
    decimals = 3 if 0 < standard_error < MAX_ERROR_FOR_THREE_DECIMALS else 2
    return f"{estimate:.{decimals}f} ± {standard_error:.{decimals}f}"


def format_proportion(successes: Sequence[bool]) -> str:
    interval = stats.binomtest(int(np.sum(successes)), len(successes)).proportion_ci()
    return f"{np.sum(successes)} of {len(successes)} ({interval.low:.0%} to {interval.high:.0%})"


def format_verdict(agrees: bool, is_higher: bool) -> str:
    if agrees:
        return "agrees"
    return "higher" if is_higher else "lower"


def compare_with_published(values: Iterable[float], published_value: float, median: bool = False) -> str:
    """Return the verdict on `values`, allowing for the rounding of `published_value`.

    The papers report no standard errors, so theirs are assumed to equal those of `values`.
    """
    estimate, standard_error = compute_estimate(values, median)
    rounding_error = 0.5 * 10.0 ** -len(f"{published_value}".partition(".")[2])
    margin = NORMAL_QUANTILE * np.sqrt(2) * standard_error + rounding_error
    return format_verdict(abs(estimate - published_value) <= margin, estimate > published_value)


def write_table(page: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace the text between the comments `<!-- name -->` and `<!-- end -->` in `page`."""
    table = tabulate(list(rows), header, "github", disable_numparse=True)
    pattern = re.compile(rf"<!-- {re.escape(name)} -->.*?<!-- end -->", re.DOTALL)
    text, match_count = pattern.subn(
        lambda _: f"<!-- {name} -->\n\n{table}\n\n<!-- end -->", page.read_text(encoding="utf-8")
    )
    if match_count != 1:
        raise SystemExit(f"{page} has {match_count} markers for the table '{name}', but needs exactly one.")
    page.write_text(text, encoding="utf-8")
