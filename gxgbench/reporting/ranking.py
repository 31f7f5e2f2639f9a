"""The overall ranking of methods by their win rates in pairwise comparisons on shared scenarios."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gxgbench.reporting.criteria import Criterion
from gxgbench.reporting.paired_tests import SIGNIFICANCE_LEVEL, compute_difference_moments, compute_moments
from gxgbench.reporting.score_arrays import ScenarioResults, StudyResults
from gxgbench.stats.rounding import subtract_scores
from gxgbench.stats.standard_error import compute_standard_error

type WinRates = dict[str, np.ndarray]
"""The win rates of one method by scenario, with one element for each replicate."""

type WinRatesByCriterion = dict[str, dict[str, WinRates]]
"""The win rates by criterion name and method. A method that was compared with no other has no key."""


@dataclass
class Ranking:
    """The win rates of the methods, and the scenarios on which they are based."""

    table: pd.DataFrame
    """A row for each ranked method in order of rank, followed by the unranked methods, whose rank is NA."""
    shared_scenarios: list[str]
    """The scenarios of the overall ranking."""
    unshared_scenarios: list[str]
    """The other scenarios in which two methods were compared on an overall criterion."""
    scenarios_by_criterion: dict[str, list[str]]
    """The scenarios on which the win rates of the ranked methods are based, by criterion name."""

    @property
    def ranked_rows(self) -> pd.DataFrame:
        """The rows of the methods that have a rank."""
        return self.table[self.table["rank"].notna()]

    @property
    def unranked_rows(self) -> pd.DataFrame:
        """The rows of the methods that share too few scenarios with the ranked methods."""
        return self.table[self.table["rank"].isna()]


def rank_methods(study: StudyResults, criteria: Sequence[Criterion]) -> Ranking:
    """Rank the methods of `study` by their mean win rate on the overall criteria among `criteria`.

    The ranked methods are compared only with each other, and only on the scenarios that they share. An
    unranked method is compared with all methods in its own scenarios. A method that was never compared has
    no row. `is_best` is true for the ranked methods that are not significantly worse than the first.
    """
    all_rates = {
        criterion.name: _collect_win_rates(study, criterion, study.noncontrol_methods)
        for criterion in criteria
    }
    all_overall_rates = _average_overall_criteria(criteria, all_rates)
    methods, scenarios = select_ranked_methods(
        {method: set(rates) for method, rates in all_overall_rates.items()}
    )
    shared_rates = {}
    for criterion in criteria:
        rates = _collect_win_rates(study, criterion, methods)
        shared_rates[criterion.name] = _filter_scenarios(
            rates, scenarios if criterion.is_overall else _find_common_scenarios(rates)
        )
    overall_rates = _average_overall_criteria(criteria, shared_rates)

    ranked_methods = [method for method in study.methods if method in overall_rates]
    unranked_methods = [
        method
        for method in study.methods
        if method not in overall_rates and any(method in rates for rates in all_rates.values())
    ]
    rows = [_summarize_method(study, method, overall_rates, shared_rates) for method in ranked_methods]
    rows += [_summarize_method(study, method, all_overall_rates, all_rates) for method in unranked_methods]
    criterion_columns = list(map(get_win_rate_column, criteria))
    table = pd.DataFrame(rows, columns=["method", "scenario_count", "win_rate", "se", *criterion_columns])
    win_rates = table.win_rate.to_numpy(float)[: len(ranked_methods)]
    ranks = 1 + (subtract_scores(win_rates, win_rates[:, None]) > 0).sum(axis=1)
    table["rank"] = pd.Series(ranks, dtype="Int64")
    table = table.sort_values("rank", kind="stable", ignore_index=True)
    pair_count = math.comb(len(ranked_methods), 2)
    is_best = [
        method in overall_rates
        and not _is_significantly_better(
            study, overall_rates[table.method[0]], overall_rates[method], pair_count
        )
        for method in table.method
    ]
    table["is_best"] = np.array(is_best, dtype=bool)
    return Ranking(
        table[["rank", "method", "scenario_count", "win_rate", "se", "is_best", *criterion_columns]],
        _list_scenarios(study, overall_rates),
        [name for name in _list_scenarios(study, all_overall_rates) if name not in scenarios],
        {name: _list_scenarios(study, rates) for name, rates in shared_rates.items()},
    )


def select_ranked_methods(scenarios_by_method: Mapping[str, set[str]]) -> tuple[set[str], set[str]]:
    """Return the methods of `scenarios_by_method` to rank, and the scenarios that all of them share.

    The shared scenarios must be more than half as many as any two methods share, so that a method with few
    scenarios cannot reduce the ranking to those. Starting from each method, the method that retains the most
    scenarios is added while this holds. The group with the most methods, then scenarios, is returned. Names
    break the remaining ties, so the order of the methods has no effect.
    """
    methods = sorted(scenarios_by_method)
    max_shared_count = max(
        (len(scenarios_by_method[a] & scenarios_by_method[b]) for a in methods for b in methods if a < b),
        default=0,
    )
    groups: list[tuple[set[str], set[str]]] = []
    for first_method in methods:
        group = {first_method}
        scenarios = scenarios_by_method[first_method]
        while shared_counts := {
            method: len(scenarios & scenarios_by_method[method]) for method in methods if method not in group
        }:
            method = max(shared_counts, key=shared_counts.__getitem__)
            if 2 * shared_counts[method] <= max_shared_count:
                break
            group.add(method)
            scenarios = scenarios & scenarios_by_method[method]
        groups.append((group, scenarios))
    return max(groups, key=lambda group: tuple(map(len, group)), default=(set(), set()))


def compute_win_rates(
    study: StudyResults, scenario: ScenarioResults, metric: str, methods: Collection[str]
) -> np.ndarray:
    """Compute the proportion of the other `methods` that each outperforms on `metric` in `scenario`.

    The result has a row for each method of `scenario`, which is NaN outside `methods`, and a column for each
    replicate. A tie counts as half a win. A failed task loses to every successful task, so that failing on
    difficult data does not increase a win rate.
    """
    scores = study.get_direction_sign(metric) * scenario.get_scores(metric)
    has_score = np.isfinite(scores)
    has_no_fit = [not cell.counts.fit_count for cell in scenario.cells.values()]
    is_comparable = has_score.any(axis=1) | has_no_fit
    is_compared = has_score | (scenario.failure_mask & is_comparable[:, None])
    is_compared[[method not in methods for method in scenario.methods]] = False
    win_counts = np.zeros(scores.shape)
    for index, method_scores in enumerate(scores):
        score_signs = np.sign(subtract_scores(method_scores, scores, study.get_min_scale(metric)))
        signs = np.where(has_score[index] & has_score, score_signs, has_score[index].astype(int) - has_score)
        # The sum includes the tie of the method with itself.
        win_counts[index] = (np.sum(signs + 1, axis=0, where=is_compared) - 1) / 2
    comparison_counts = is_compared.sum(axis=0) - 1
    return np.where(
        is_compared & (comparison_counts > 0), win_counts / np.maximum(comparison_counts, 1), np.nan
    )


def get_win_rate_column(criterion: Criterion) -> str:
    """Return the name of the ranking column with the win rate on `criterion`."""
    return f"win_rate_{criterion.name}"


def _collect_win_rates(
    study: StudyResults, criterion: Criterion, methods: Collection[str]
) -> dict[str, WinRates]:
    """Compute the win rates of `methods` against each other on `criterion` in `study`, by method."""
    win_rates: dict[str, WinRates] = defaultdict(dict)
    for name, metric in criterion.metric_by_scenario.items():
        scenario = study.scenarios[name]
        scenario_rates = compute_win_rates(study, scenario, metric, methods)
        for method, rates in zip(scenario.methods, scenario_rates, strict=True):
            if np.isfinite(rates).any():
                win_rates[method][name] = rates
    return dict(win_rates)


def _find_common_scenarios(win_rates: Mapping[str, WinRates]) -> set[str]:
    """Return the scenarios in which every method of `win_rates` has a win rate."""
    return set.intersection(*map(set, win_rates.values())) if win_rates else set()


def _list_scenarios(study: StudyResults, win_rates: Mapping[str, WinRates]) -> list[str]:
    """Return the scenarios in which any method of `win_rates` has a win rate, in the order of `study`."""
    return [name for name in study.scenarios if any(name in rates for rates in win_rates.values())]


def _filter_scenarios(win_rates: Mapping[str, WinRates], scenarios: Collection[str]) -> dict[str, WinRates]:
    """Restrict `win_rates` to `scenarios`, and omit the methods that have none of them."""
    return {
        method: remaining_rates
        for method, rates in win_rates.items()
        if (remaining_rates := {name: rates[name] for name in rates if name in scenarios})
    }


def _average_overall_criteria(
    criteria: Sequence[Criterion], win_rates: WinRatesByCriterion
) -> dict[str, WinRates]:
    """Average `win_rates` over the overall criteria among `criteria`, for each method and replicate."""
    columns = defaultdict(list)
    for criterion in criteria:
        if criterion.is_overall:
            for method, method_rates in win_rates[criterion.name].items():
                for scenario, rates in method_rates.items():
                    columns[method, scenario].append(rates)
    overall_rates: dict[str, WinRates] = defaultdict(dict)
    for (method, scenario), criterion_rates in columns.items():
        overall_rates[method][scenario] = compute_moments(np.column_stack(criterion_rates)).mean
    return dict(overall_rates)


def _summarize_method(
    study: StudyResults,
    method: str,
    overall_rates: Mapping[str, WinRates],
    criterion_rates: WinRatesByCriterion,
) -> list[Any]:
    """Return the table row of `method`: its means of `overall_rates` and of each of `criterion_rates`."""
    criterion_means = [
        np.mean(list(map(np.nanmean, rates[method].values()))) if method in rates else math.nan
        for rates in criterion_rates.values()
    ]
    if method not in overall_rates:
        return [method, 0, math.nan, math.nan, *criterion_means]
    n, mean, variance = np.array([compute_moments(rates) for rates in overall_rates[method].values()]).T
    split_overlaps: Any = np.array([study.scenarios[name].split_overlap for name in overall_rates[method]])
    standard_error = np.linalg.norm(compute_standard_error(variance, n, split_overlaps)) / len(n)
    return [method, len(n), mean.mean(), standard_error, *criterion_means]


def _is_significantly_better(
    study: StudyResults, first_rates: WinRates, second_rates: WinRates, pair_count: int
) -> bool:
    """Test whether `first_rates` exceed `second_rates` on their common scenarios of `study`.

    This is a paired t-test with Satterthwaite's degrees of freedom and a Bonferroni correction for
    `pair_count` pairs.
    """
    scenario_statistics = []
    for name, rates in first_rates.items():
        if name in second_rates:
            moments = compute_difference_moments(rates, second_rates[name])
            if moments.n > 1:
                scenario_statistics.append((*moments, study.scenarios[name].split_overlap))
    if not scenario_statistics:
        return False
    n, mean, variance, split_overlap = np.array(scenario_statistics).T
    squared_errors: Any = compute_standard_error(variance, n, split_overlap) ** 2
    if not squared_errors.any():
        return False
    degrees_of_freedom = squared_errors.sum() ** 2 / (squared_errors**2 / (n - 1)).sum()
    critical_value = stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2 / pair_count)
    return mean.sum() > critical_value * np.sqrt(squared_errors.sum())
