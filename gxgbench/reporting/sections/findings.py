"""The first section of a report: the conclusions of the comparison, and warnings about the results."""

from collections import Counter
from collections.abc import Callable, Iterator

from gxgbench.base.metric import PREDICTION_CRITERION
from gxgbench.rendering.document import Block, Bullets, Text
from gxgbench.reporting.comparison import Comparison, DifferenceRow
from gxgbench.reporting.criteria import Criterion
from gxgbench.reporting.score_arrays import CellResults, StudyResults
from gxgbench.reporting.sections.difference_tables import MAX_REPORTED_REPLICATES, format_difference
from gxgbench.reporting.sections.ranking_tables import describe_ranking_basis
from gxgbench.utils.text import format_count, format_list, format_mean

_MAX_LISTED_SCENARIOS = 4


def build_findings(comparison: Comparison) -> list[Block]:
    """Build a paragraph on the overall ranking of `comparison`, and a list item for each criterion."""
    blocks: list[Block] = [Text(_describe_ranking(comparison))]
    if not comparison.ranking.ranked_rows.empty:
        blocks.append(Text(describe_ranking_basis(comparison) + _describe_unranked_methods(comparison)))
    items = [
        text for criterion in comparison.criteria if (text := _describe_criterion(comparison, criterion))
    ]
    items.extend(_compare_with_null_model(comparison))
    if items:
        blocks.append(Bullets(items))
    return blocks


def build_warnings(study: StudyResults) -> list[Block]:
    """Build a list of the pending, failed and unconverged tasks of `study`, and its fixed data sets."""
    items = []
    if counts := _count_by_method(study, lambda cell: cell.pending_count):
        items.append(
            f"These results are partial, with {format_count(counts.total(), 'pending task')}: "
            f"{_format_method_counts(counts)}."
        )
    if counts := _count_by_method(study, lambda cell: cell.counts.failure_count):
        items.append(
            f"{format_count(counts.total(), 'task')} failed: {_format_method_counts(counts)}. "
            "Means exclude failed tasks."
        )
    if counts := _count_by_method(study, lambda cell: cell.counts.unconverged_count):
        items.append(
            f"{format_count(counts.total(), 'fit')} did not converge: {_format_method_counts(counts)}. "
            "Means include their scores."
        )
    if names := [name for name, scenario in study.scenarios.items() if scenario.design["fixed_data"]]:
        items.append(
            f"All replicates of {format_list(names, _MAX_LISTED_SCENARIOS)} share one data set, so their "
            "standard errors and intervals cover only the randomness of the methods."
        )
    return [Bullets(items, is_warning=True)] if items else []


def _count_by_method(study: StudyResults, get_count: Callable[[CellResults], int]) -> Counter[str]:
    """Sum `get_count` over each method's cells in `study`, omitting methods whose sum is 0."""
    counts: Counter[str] = Counter()
    for cell in study.cells:
        counts[cell.method] += get_count(cell)
    return +counts


def _format_method_counts(counts: Counter[str]) -> str:
    return format_list(f"{method} ({count:,})" for method, count in counts.most_common())


def _describe_ranking(comparison: Comparison) -> str:
    """State which method is first in the ranking of `comparison`, and whether significantly."""
    ranking = comparison.ranking.ranked_rows
    if ranking.empty:
        return "There is no ranking, which requires two noncontrol methods with scores on the same data."
    first = ranking.iloc[0]
    second = ranking.iloc[1]
    if ranking.se.isna().all():
        first_methods = list(ranking.method[ranking["rank"] == 1])
        verb = "ranks" if len(first_methods) == 1 else "are tied for"
        return (
            "One replicate is insufficient to test differences. "
            f"On it, {format_list(first_methods)} {verb} first."
        )
    if tied_methods := list(ranking.method[ranking.is_best])[1:]:
        return (
            f"No method is significantly best overall: {first.method} wins {first.win_rate:.0%} of its "
            f"paired comparisons, but does not differ significantly from {format_list(tied_methods)}."
        )
    return (
        f"The best method overall is {first.method}: it wins {first.win_rate:.0%} of its paired comparisons, "
        f"against {second.win_rate:.0%} for {second.method}."
    )


def _describe_unranked_methods(comparison: Comparison) -> str:
    """Return a sentence, after a space, on the methods of `comparison` without a rank, if there are any."""
    rows = comparison.ranking.unranked_rows
    if rows.empty:
        return ""
    names = [
        f"{method} ({format_count(count, 'scenario')})"
        for method, count in zip(rows.method, rows.scenario_count, strict=True)
    ]
    return f" Too few scenarios are shared to rank {format_list(names, len(names))}."


def _describe_criterion(comparison: Comparison, criterion: Criterion) -> str:
    """State which methods of `comparison` are best on `criterion`. The text is empty without any pair."""
    differences = comparison.get_differences_from_best(criterion)
    scenario_count = len(differences)
    if scenario_count == 0:
        return ""
    if scenario_count == 1:
        [rows] = differences.values()
        best_row = comparison.summary_rows[rows[0].scenario, rows[0].method, rows[0].metric]
        scope = f" on {best_row.scenario}" if len(comparison.study.scenarios) > 1 else ""
        return (
            f"{criterion.title}{scope}: {best_row.method} has the best mean, "
            f"{format_mean(best_row.mean, best_row.se)}, {_describe_advantage(rows)}"
        )
    best_counts = Counter(
        rows[0].method
        for rows in differences.values()
        if all(row.better_method == row.method for row in rows)
    )
    if not best_counts:
        return f"{criterion.title}: no method is significantly best in any of the {scenario_count} scenarios."
    [(first_method, first_count)] = best_counts.most_common(1)
    if first_count == scenario_count:
        return f"{criterion.title}: {first_method} is significantly best in all {scenario_count} scenarios."
    phrases = [f"{method} in {count}" for method, count in best_counts.most_common()]
    text = (
        f"{criterion.title}: of {scenario_count} scenarios, the significantly best method is "
        f"{format_list(phrases, len(phrases))}"
    )
    if inconclusive_count := scenario_count - best_counts.total():
        text += f"; there is none in the other {inconclusive_count}"
    return f"{text}."


def _describe_advantage(rows: list[DifferenceRow]) -> str:
    """Complete a sentence on the best method of one scenario, from its differences `rows`."""
    tied_rows = [row for row in rows if row.better_method != row.method]
    if not tied_rows:
        row = rows[0]
        advantage, interval = format_difference(
            row.advantage, *sorted([abs(row.ci_lower), abs(row.ci_upper)])
        )
        return f"better than {row.other_method} by {advantage} (95% interval {interval})."
    text = f"but does not differ significantly from {format_list(row.other_method for row in tied_rows)}."
    replicate_count = tied_rows[0].additional_replicates
    if 0 < replicate_count <= MAX_REPORTED_REPLICATES:
        text += (
            f" Detecting the smallest difference would require about "
            f"{format_count(replicate_count, 'more replicate')}."
        )
    return text


def _compare_with_null_model(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence if, in some scenario of `comparison`, no method predicts better than the null model.

    A ranking by prediction is uninformative in such a scenario.
    """
    study = comparison.study
    null_models = {cell.method for cell in study.cells if cell.design["control"] == "null_model"}
    for criterion in comparison.criteria:
        if criterion.name != PREDICTION_CRITERION:
            continue
        pairs = comparison.get_criterion_differences(criterion)
        pairs = pairs[pairs.other_method.isin(null_models) & (pairs.n > 1)]
        has_better_method = (pairs.better_method == pairs.method).groupby(pairs.scenario, sort=False).any()
        if names := list(has_better_method.index[~has_better_method]):
            scope = f" on {format_list(names, _MAX_LISTED_SCENARIOS)}" if len(study.scenarios) > 1 else ""
            yield f"No method predicts significantly better than the null model{scope}."
