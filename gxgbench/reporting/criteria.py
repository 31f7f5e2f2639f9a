"""The criteria on which a report ranks the methods."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gxgbench.base.metric import INTERACTIONS_CRITERION, SELECTION_CRITERION, SPECIFICITY_CRITERION
from gxgbench.metrics.interactions import POWER_METRIC
from gxgbench.reporting.score_arrays import ScenarioResults, StudyResults

INTERACTION_CRITERIA = ((INTERACTIONS_CRITERION, SELECTION_CRITERION), (SPECIFICITY_CRITERION,))
"""The criteria of the overall ranking: the first group of which any criterion applies to the study.

Specificity is not averaged with the others, because a method that never selects an interaction is best on it.
"""


class Criterion(NamedTuple):
    """A named criterion, with the metric that measures it in each scenario to which it applies."""

    name: str
    metric_by_scenario: dict[str, str]
    is_overall: bool = True
    """Whether the criterion enters the overall ranking."""

    @property
    def metric_names(self) -> list[str]:
        """The distinct metrics that measure the criterion."""
        return list(dict.fromkeys(self.metric_by_scenario.values()))

    @property
    def title(self) -> str:
        """The name followed by the metrics, unless it is itself the name of the only metric."""
        if self.metric_names == [self.name]:
            return self.name
        return f"{self.name} ({', '.join(self.metric_names)})"


def select_criteria(
    study: StudyResults, requested_metrics: Sequence[str], model_size: int
) -> list[Criterion]:
    """Return one criterion for each of `requested_metrics`, or else the criteria declared in `study`.

    A metric that declares a model size is used only if that size equals `model_size`. The criteria of the
    overall ranking come first. They are all criteria if none of `INTERACTION_CRITERIA` applies.
    """
    if requested_metrics:
        candidates_by_criterion = {metric: [metric] for metric in requested_metrics}
    else:
        candidates_by_criterion = _group_metrics_by_criterion(study, model_size)
    criteria = []
    for name, candidates in candidates_by_criterion.items():
        metric_by_scenario = {}
        for scenario in study.scenarios.values():
            metric = next((metric for metric in candidates if metric in scenario.metric_names), None)
            if metric is None or (name == SPECIFICITY_CRITERION and _has_true_interactions(scenario)):
                continue
            # A score that is always 0, such as the number of true terms under a null scenario, would only
            # add ties to the ranking.
            if requested_metrics or np.nan_to_num(scenario.get_scores(metric)).any():
                metric_by_scenario[scenario.name] = metric
        if metric_by_scenario:
            criteria.append(Criterion(name, metric_by_scenario))
    for names in INTERACTION_CRITERIA:
        if overall_criteria := [criterion for criterion in criteria if criterion.name in names]:
            return overall_criteria + [
                criterion._replace(is_overall=False) for criterion in criteria if criterion.name not in names
            ]
    return criteria


def _has_true_interactions(scenario: ScenarioResults) -> bool:
    """Return whether the power is defined in `scenario`, or any fit selected a true interaction."""
    if POWER_METRIC in scenario.metric_names:
        return True
    return "tp_int" in scenario.metric_names and bool((scenario.get_scores("tp_int") > 0).any())


def _group_metrics_by_criterion(study: StudyResults, model_size: int) -> dict[str, list[str]]:
    """Group the metrics of `study` that apply at `model_size` by criterion, sorted by `criterion_order`."""
    metric_names = [
        name
        for name, description in study.metrics.items()
        if description["criterion"] and description["model_size"] in (None, model_size)
    ]
    metrics_by_criterion = defaultdict(list)
    for name in sorted(metric_names, key=lambda name: study.metrics[name]["criterion_order"]):
        metrics_by_criterion[study.metrics[name]["criterion"]].append(name)
    return metrics_by_criterion
