"""Text that the captions of several sections share."""

from collections.abc import Iterable, Sequence

from gxgbench.reporting.criteria import Criterion
from gxgbench.reporting.score_arrays import StudyResults


def join_labels(scenario_labels: Iterable[str]) -> str:
    """Join all `scenario_labels` with semicolons, since a label may contain commas."""
    return "; ".join(scenario_labels)


def append_real_data_labels(text: str, study: StudyResults, criteria: Sequence[Criterion]) -> str:
    """Append to `text` the labels of the real-data scenarios of `study` to which any of `criteria` applies.

    This is for tables and figures that aggregate over scenarios, and would not otherwise name their data.
    """
    labels = [
        name
        for name, scenario in study.scenarios.items()
        if scenario.is_real_data and any(name in criterion.metric_by_scenario for criterion in criteria)
    ]
    return f"{text} Real data: {join_labels(labels)}." if labels else text


def build_panel_labels(
    study: StudyResults, criterion: Criterion, scenario_by_title: dict[str, str]
) -> tuple[list[str], str]:
    """Return the panel titles and the axis label for a figure of `criterion` in `study`.

    `scenario_by_title` maps each panel's title to a scenario that it shows. If the panels show different
    metrics, each title is extended with its metric.
    """
    if len(criterion.metric_names) == 1:
        [metric] = criterion.metric_names
        return list(scenario_by_title), study.metrics[metric]["description"] or metric
    titles = [f"{title} ({criterion.metric_by_scenario[name]})" for title, name in scenario_by_title.items()]
    return titles, "Score"
