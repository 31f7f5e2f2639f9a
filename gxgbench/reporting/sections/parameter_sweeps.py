"""Figures of parameter sweeps, which are sets of scenarios that differ in one numeric parameter only."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes

from gxgbench.rendering.document import Figure, make_file_name
from gxgbench.rendering.panel_grid import MAX_TICK_INTERVALS, create_panel_grid
from gxgbench.rendering.plot_style import MEDIUM_LINE_WIDTH
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.criteria import Criterion
from gxgbench.reporting.score_arrays import StudyResults
from gxgbench.reporting.sections.captions import build_panel_labels
from gxgbench.study.spec_parser import format_spec

type Sweep = dict[float, str]
"""The scenario at each value of the parameter, in ascending order of the values."""

_MIN_SWEEP_VALUES = 3
_MIN_LOG_SCALE_RATIO = 8
_MAX_LOG_SCALE_RELATIVE_MEDIAN = 0.4


def find_sweeps(study: StudyResults) -> dict[str, dict[str, Sweep]]:
    """Find the sweeps of `study`, keyed by the parameter and then by the spec of the fixed parameters.

    A parameter with two values may be a categorical code, so it is a sweep only if no other one varies.
    Real data sets form no sweep, since they also differ in their contents.
    """
    designs = {
        name: scenario.design for name, scenario in study.scenarios.items() if not scenario.is_real_data
    }
    distinct_values = defaultdict(set)
    for design in designs.values():
        for parameter, value in design["scenario_params"].items():
            distinct_values[design["scenario_name"], parameter].add(value)

    candidates: dict[tuple[str, str], Sweep] = defaultdict(dict)
    for scenario, design in designs.items():
        generator = design["scenario_name"]
        varying_params = {
            parameter: value
            for parameter, value in design["scenario_params"].items()
            if len(distinct_values[generator, parameter]) > 1
        }
        for parameter, value in varying_params.items():
            has_enough_values = len(distinct_values[generator, parameter]) >= _MIN_SWEEP_VALUES
            if type(value) in (int, float) and (has_enough_values or len(varying_params) == 1):
                fixed_params = {
                    name: fixed_value
                    for name, fixed_value in varying_params.items()
                    if name != parameter and fixed_value is not None
                }
                candidates[parameter, format_spec(generator, fixed_params)][value] = scenario

    sweeps: dict[str, dict[str, Sweep]] = {}
    for (parameter, title), sweep in candidates.items():
        if len(sweep) > 1:
            sweeps.setdefault(parameter, {})[title] = dict(sorted(sweep.items()))
    return sweeps


def build_sweep_figures(comparison: Comparison, criteria: list[Criterion]) -> Iterator[Figure]:
    """Yield a figure for each swept parameter of `comparison` and each of `criteria`."""
    for parameter, sweeps in find_sweeps(comparison.study).items():
        for criterion in criteria:
            scored_sweeps = {}
            for title, sweep in sweeps.items():
                points = {
                    value: name for value, name in sweep.items() if name in criterion.metric_by_scenario
                }
                if len(points) > 1:
                    scored_sweeps[title] = points
            if scored_sweeps:
                yield Figure(
                    make_file_name("sweep", parameter, criterion.name),
                    f"{criterion.title} as {parameter} varies: means, with bars of one standard error.",
                    partial(_draw_sweeps, comparison, criterion, parameter, scored_sweeps),
                )


def _draw_sweeps(
    comparison: Comparison, criterion: Criterion, parameter: str, sweeps: dict[str, Sweep]
) -> matplotlib.figure.Figure:
    """Draw the mean scores on `criterion` against `parameter`, with a panel for each of `sweeps`."""
    first_scenarios = {title: next(iter(sweep.values())) for title, sweep in sweeps.items()}
    titles, y_label = build_panel_labels(comparison.study, criterion, first_scenarios)
    points_by_panel = [
        _collect_points(comparison, sweep, criterion.metric_by_scenario[first_scenarios[title]])
        for title, sweep in sweeps.items()
    ]
    styles = {
        method: style
        for method, style in comparison.line_styles.items()
        if any(method in points_by_method for points_by_method in points_by_panel)
    }
    figure, panels = create_panel_grid(titles, parameter, y_label, styles)
    for axes, sweep, points_by_method in zip(panels, sweeps.values(), points_by_panel, strict=True):
        for method, points in points_by_method.items():
            x, mean, se = np.array(points).T
            axes.plot(x, mean, **styles[method]._asdict())
            axes.vlines(x, mean - se, mean + se, color=styles[method].color, linewidth=MEDIUM_LINE_WIDTH)
        _set_parameter_axis(axes, list(sweep))
    return figure


def _collect_points(
    comparison: Comparison, sweep: Sweep, metric: str
) -> dict[str, list[tuple[float, float, float]]]:
    """Return, by method, the parameter value, mean and standard error of `metric` along `sweep`."""
    points_by_method = defaultdict(list)
    for value, scenario in sweep.items():
        for method in comparison.study.methods:
            if row := comparison.summary_rows.get((scenario, method, metric)):
                points_by_method[method].append((value, row.mean, row.se))
    return points_by_method


def _set_parameter_axis(axes: Axes, values: list[float]) -> None:
    """Set the x ticks of `axes` at the sorted `values`, on a log scale if they are strongly skewed."""
    has_wide_range = values[0] > 0 and values[-1] / values[0] >= _MIN_LOG_SCALE_RATIO
    if has_wide_range and np.median(values) < _MAX_LOG_SCALE_RELATIVE_MEDIAN * values[-1]:
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = values[:: math.ceil(len(values) / MAX_TICK_INTERVALS)]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
