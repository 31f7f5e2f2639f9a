"""The tables of the overall ranking, and the text that states what the ranking is based on."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gxgbench.base.metric import SPECIFICITY_CRITERION
from gxgbench.rendering.document import Table, TableEntry, TableRow
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.criteria import INTERACTION_CRITERIA
from gxgbench.reporting.ranking import get_win_rate_column
from gxgbench.reporting.sections.captions import append_real_data_labels, join_labels
from gxgbench.utils.text import format_count, format_list


def describe_ranking_basis(comparison: Comparison) -> str:
    """State on which criteria and scenarios the overall ranking of `comparison` is based."""
    overall_criteria = [criterion for criterion in comparison.criteria if criterion.is_overall]
    other_names = [criterion.name for criterion in comparison.criteria if not criterion.is_overall]
    titles = [criterion.title for criterion in overall_criteria]
    text = f"The overall ranking is based on {format_list(titles, len(titles))}"
    if len(comparison.study.scenarios) > 1:
        scenario_count = len(comparison.ranking.shared_scenarios)
        text += (
            f", in {scenario_count} of the {len(comparison.study.scenarios)} scenarios: those to which "
            f"{'this criterion applies' if len(titles) == 1 else 'these criteria apply'} and that all ranked "
            "methods share"
        )
    text += "."
    if other_names:
        text += f" It does not include {format_list(other_names, len(other_names))}."
    is_on_interactions = any(overall_criteria[0].name in names for names in INTERACTION_CRITERIA)
    if not is_on_interactions and not comparison.has_requested_metrics:
        text += " It is not a ranking on interactions, because no score on interactions is informative here."
    return text


def build_ranking_tables(comparison: Comparison) -> Iterator[Table]:
    """Yield the table of the ranked methods of `comparison`, and that of the unranked methods if any."""
    ranking = comparison.ranking
    header = ["Method", "Overall", *(criterion.name for criterion in comparison.criteria), "Scenarios"]
    if not ranking.ranked_rows.empty:
        yield Table(
            "ranking",
            "Overall ranking: percentage of paired comparisons won",
            ["Rank", *header],
            [
                [str(record["rank"]), *_format_row(comparison, record)]
                for record in ranking.ranked_rows.to_dict("records")
            ],
            note=append_real_data_labels(
                _describe_ranking_table(comparison, ranking.ranked_rows),
                comparison.study,
                comparison.criteria,
            ),
            text_column_count=2,
        )
    if not ranking.unranked_rows.empty:
        yield Table(
            "unranked",
            "Methods without a rank: percentage of paired comparisons won in their own scenarios",
            header,
            [_format_row(comparison, record) for record in ranking.unranked_rows.to_dict("records")],
            note="Ranking one of these methods would leave at most half of the scenarios that two methods "
            "share. Each is compared with all other methods in its own scenarios, so its percentages are not "
            "comparable with those of any other row. Having no rank is not evidence of low accuracy.",
        )


def _describe_ranking_table(comparison: Comparison, ranked_rows: pd.DataFrame) -> str:
    """Build the note of the table of `ranked_rows`, which belong to `comparison`."""
    overall_criteria = [criterion for criterion in comparison.criteria if criterion.is_overall]
    overall_names = [criterion.name for criterion in overall_criteria]
    sentences = [
        f"Overall is based on {format_list(overall_names, len(overall_names))} only.",
        "Each comparison is between two ranked methods on one replicate and criterion. A tie counts as half "
        "a win, and a failed task as a loss. Scenarios have equal weights, and controls are excluded. "
        "In parentheses: the Monte Carlo standard error. Bold: the best method, and those that are not "
        "significantly worse.",
    ]
    for criterion in comparison.criteria:
        details = [] if comparison.has_requested_metrics else [", ".join(criterion.metric_names)]
        if len(comparison.study.scenarios) > 1:
            scenarios = comparison.ranking.scenarios_by_criterion[criterion.name]
            details.append(format_count(len(scenarios), "shared scenario"))
        if criterion.name == SPECIFICITY_CRITERION:
            details[-1] += " without a true interaction"
        if details:
            sentences.append(f"{criterion.name}: {' in '.join(details)}.")
    if ranked_rows[list(map(get_win_rate_column, overall_criteria))].isna().any(axis=None):
        sentences.append("Some methods lack an overall criterion, so the win rates are not fully comparable.")
    if comparison.ranking.unshared_scenarios:
        labels = join_labels(comparison.ranking.unshared_scenarios)
        sentences.append(f"Excluded because a ranked method has no score: {labels}.")
    return " ".join(sentences)


def _format_row(comparison: Comparison, record: dict[Any, Any]) -> TableRow:
    """Format the method, win rates and scenario count of `record`, a row of the ranking of `comparison`."""
    overall_rate = _format_percentage(record["win_rate"])
    if not math.isnan(record["se"]):
        overall_rate += f" ({100 * record['se']:.1f})"
    return [
        record["method"],
        TableEntry(overall_rate, is_bold=record["is_best"]),
        *(_format_percentage(record[get_win_rate_column(criterion)]) for criterion in comparison.criteria),
        str(record["scenario_count"]),
    ]


def _format_percentage(proportion: float) -> str:
    return "" if math.isnan(proportion) else f"{100 * proportion:.0f}"
