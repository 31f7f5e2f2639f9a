"""The figures of the comparison. Each is a grid of panels, which scales with the number of scenarios."""

from collections.abc import Iterator
from functools import partial

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gxgbench.rendering.document import Figure, make_file_name
from gxgbench.rendering.panel_grid import MAX_TICK_INTERVALS, TICK_STEPS, create_panel_grid
from gxgbench.rendering.plot_style import GRAY, THIN_LINE_WIDTH, LineStyle, LineStyles
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.criteria import Criterion
from gxgbench.reporting.ranking import get_win_rate_column
from gxgbench.reporting.score_arrays import CURVE_COLUMNS, TIME_METRIC, CellResults, ScenarioResults
from gxgbench.reporting.sections.captions import append_real_data_labels, build_panel_labels

_PLOTTED_SIZES = np.array([*range(1, 20), *range(20, 50, 2), *range(50, 101, 5)])
_MARKER_SIZES = np.array([12, 48, 84])
"""The model sizes at which the first curve of a panel has markers."""
_MAX_MARKER_OFFSET = 30
_SIZE_AXIS_LIMITS = (0, 102)
_COUNT_AXIS_PADDING = 0.03
_PERCENT_AXIS_LIMITS = (-5, 105)
_QUARTER_TICKS = (0, 25, 50, 75, 100)
_DISTRIBUTION_QUANTILES = (0.5, 0.05, 0.95, 0.25, 0.75)
"""The center, the thin interval and the thick interval of a distribution."""
_MIN_PLOTTED_SECONDS = 1e-6
_TIME_AXES_MARGIN = 0.12
_MIN_LOG_AXIS_RATIO = 3
_MIN_RATIO_FOR_DECADE_TICKS = 50
_MIN_RATIO_FOR_HALF_DECADE_TICKS = 8
_MAX_DECADE_TICKS = 5


def build_curve_figures(comparison: Comparison) -> Iterator[Figure]:
    """Yield the figures of true interactions and true main effects against model size in `comparison`."""
    for kind in ("interactions", "main effects"):
        scenarios = [
            scenario
            for scenario in comparison.study.scenarios.values()
            if any(
                cell.mean_curve is not None and cell.mean_curve[:, CURVE_COLUMNS[kind]].any()
                for cell in scenario.cells.values()
            )
        ]
        if scenarios:
            yield Figure(
                make_file_name("size", kind),
                f"Mean number of true {kind} against the model size, which counts main effects and "
                "interactions together. A fit without a model of some size is scored at its largest model, "
                "and a line is lighter where this applies to most fits.",
                partial(_draw_curves, comparison.line_styles, scenarios, kind),
            )


def build_distribution_figure(comparison: Comparison, criterion: Criterion) -> Figure:
    """Build the figure of the quantiles of the scores on `criterion` in `comparison`."""
    return Figure(
        make_file_name("distribution", criterion.name),
        f"{criterion.title} over the replicates: the median, the interquartile range (thick) and the "
        "central 90% (thin).",
        partial(_draw_distributions, comparison, criterion),
    )


def build_difference_figure(comparison: Comparison, criterion: Criterion) -> Figure:
    """Build the figure of the differences on `criterion` from the best method in `comparison`."""
    return Figure(
        make_file_name("differences", criterion.name),
        f"{criterion.title}: each method minus the scenario's best method, with simultaneous 95% intervals. "
        "A method whose interval contains zero does not differ significantly from the best.",
        partial(_draw_differences, comparison, criterion),
    )


def build_time_figure(comparison: Comparison) -> Figure:
    """Build the figure of accuracy against time for the ranked methods of `comparison`."""
    caption = "Accuracy against the time to fit and predict. "
    if len(comparison.study.scenarios) == 1:
        caption += "Bars are one standard error."
    else:
        caption += "Time is the geometric mean over the shared scenarios; the upper left is best."
    caption = append_real_data_labels(caption, comparison.study, comparison.criteria)
    return Figure("time", caption, partial(_draw_times, comparison))


def _draw_curves(styles: LineStyles, scenarios: list[ScenarioResults], kind: str) -> matplotlib.figure.Figure:
    """Draw the mean number of true terms of `kind` against the model size, for each of `scenarios`."""
    cells_by_panel = [
        [
            cell
            for cell in scenario.cells.values()
            if cell.mean_curve is not None and cell.counts.count_short_fits(1) < cell.counts.fit_count
        ]
        for scenario in scenarios
    ]
    methods = {cell.method for cells in cells_by_panel for cell in cells}
    legend_styles = {method: style for method, style in styles.items() if method in methods}
    titles = [scenario.name for scenario in scenarios]
    figure, panels = create_panel_grid(titles, "Model size", f"True {kind}", legend_styles)
    for axes, cells in zip(panels, cells_by_panel, strict=True):
        for index, cell in enumerate(cells):
            # Markers are staggered, so that coinciding lines remain distinguishable.
            _draw_curve(axes, cell, kind, styles[cell.method], _MAX_MARKER_OFFSET * index / len(cells))
        y_min = -_COUNT_AXIS_PADDING * axes.get_ylim()[1]
        axes.set(xlim=_SIZE_AXIS_LIMITS, ylim=(y_min, None), xticks=_QUARTER_TICKS)
    return figure


def _draw_curve(axes: Axes, cell: CellResults, kind: str, style: LineStyle, marker_offset: float) -> None:
    """Draw the mean curve of `cell` for terms of `kind`, with its markers shifted by `marker_offset`."""
    assert cell.mean_curve is not None
    counts = cell.mean_curve[_PLOTTED_SIZES - 1, CURVE_COLUMNS[kind]]
    is_attained = [cell.counts.count_short_fits(size) <= cell.counts.fit_count / 2 for size in _PLOTTED_SIZES]
    last_index = max(0, sum(is_attained) - 1)
    marker_indices = np.unique(np.searchsorted(_PLOTTED_SIZES[:last_index], _MARKER_SIZES + marker_offset))
    head = slice(last_index + 1)
    axes.plot(_PLOTTED_SIZES[head], counts[head], **style._asdict(), markevery=marker_indices.tolist())
    if not all(is_attained):
        tail = slice(last_index, None)
        axes.plot(
            _PLOTTED_SIZES[tail], counts[tail], color=style.color, linestyle=style.linestyle, alpha=0.35
        )


def _draw_distributions(comparison: Comparison, criterion: Criterion) -> matplotlib.figure.Figure:
    """Draw the quantiles of each method's scores on `criterion`, for each scenario of `comparison`."""
    study = comparison.study
    methods = _filter_scored_methods(comparison, criterion, study.methods)
    titles, label = build_panel_labels(
        study, criterion, {name: name for name in criterion.metric_by_scenario}
    )
    figure, panels = create_panel_grid(titles, label, row_labels=methods)
    for axes, (name, metric) in zip(panels, criterion.metric_by_scenario.items(), strict=True):
        scores = study.scenarios[name].get_scores(metric)
        quantiles = {
            method: np.nanquantile(method_scores, _DISTRIBUTION_QUANTILES)
            for method, method_scores in zip(study.scenarios[name].methods, scores, strict=True)
            if (name, method, metric) in comparison.summary_rows
        }
        _draw_intervals(axes, quantiles, methods, comparison.line_styles)
        if (np.nan_to_num(scores) % 1 == 0).all():
            locator = MaxNLocator(MAX_TICK_INTERVALS, steps=TICK_STEPS, integer=True, min_n_ticks=1)
            axes.xaxis.set_major_locator(locator)
    return figure


def _draw_differences(comparison: Comparison, criterion: Criterion) -> matplotlib.figure.Figure:
    """Draw each method's difference on `criterion` from the best method, per scenario of `comparison`."""
    differences = comparison.get_differences_from_best(criterion)
    methods = _filter_scored_methods(comparison, criterion, comparison.study.noncontrol_methods)
    titles, label = build_panel_labels(comparison.study, criterion, {name: name for name in differences})
    figure, panels = create_panel_grid(titles, f"{label}, minus the best", row_labels=methods)
    for axes, rows in zip(panels, differences.values(), strict=True):
        intervals = {rows[0].method: np.zeros(3)}
        intervals |= {
            row.other_method: -np.array([row.difference, row.ci_upper, row.ci_lower]) for row in rows
        }
        axes.axvline(0, color=GRAY, linewidth=THIN_LINE_WIDTH)
        _draw_intervals(axes, intervals, methods, comparison.line_styles)
    return figure


def _filter_scored_methods(comparison: Comparison, criterion: Criterion, methods: list[str]) -> list[str]:
    """Return those of `methods` that have a score on `criterion` in any scenario of `comparison`."""
    return [method for method in methods if _find_scored_scenarios(comparison, criterion, method)]


def _find_scored_scenarios(comparison: Comparison, criterion: Criterion, method: str) -> list[str]:
    """Return the scenarios of `comparison` in which `method` has a score on `criterion`."""
    return [
        scenario
        for scenario, metric in criterion.metric_by_scenario.items()
        if (scenario, method, metric) in comparison.summary_rows
    ]


def _draw_intervals(
    axes: Axes, intervals: dict[str, np.ndarray], row_labels: list[str], styles: LineStyles
) -> None:
    """Draw the `intervals` of each method in its row of `row_labels`, with its color in `styles`.

    Each array has a center, the two ends of a thin line, and optionally the two ends of a thick line.
    """
    row_indices = [row_labels.index(method) for method in intervals]
    colors = [styles[method].color for method in intervals]
    centers, thin_start, thin_end, *thick_ends = np.array(list(intervals.values())).T
    axes.hlines(row_indices, thin_start, thin_end, colors=colors, linewidth=1.1)
    if thick_ends:
        thick_start, thick_end = thick_ends
        axes.hlines(row_indices, thick_start, thick_end, colors=colors, linewidth=4.5, alpha=0.5)
    axes.scatter(centers, row_indices, s=20, c=colors, linewidths=0, zorder=3)


def _draw_times(comparison: Comparison) -> matplotlib.figure.Figure:
    """Draw accuracy against time for each criterion of `comparison`.

    Accuracy is the mean score for a single scenario, and the win rate for several.
    """
    study = comparison.study
    ranking = comparison.ranking.ranked_rows.set_index("method")
    styles = {method: comparison.line_styles[method] for method in study.methods if method in ranking.index}
    has_one_scenario = len(study.scenarios) == 1
    criteria = [
        criterion
        for criterion in comparison.criteria
        if ranking[get_win_rate_column(criterion)].notna().any()
    ]
    y_label = "Mean score" if has_one_scenario else "Win rate (%)"
    figure, panels = create_panel_grid(
        [criterion.title for criterion in criteria], "Seconds", y_label, styles
    )
    for axes, criterion in zip(panels, criteria, strict=True):
        for method, style in styles.items():
            scenarios = [
                name
                for name in _find_scored_scenarios(comparison, criterion, method)
                if name in comparison.ranking.scenarios_by_criterion[criterion.name]
            ]
            if not scenarios:
                continue
            seconds = [comparison.summary_rows[scenario, method, TIME_METRIC].mean for scenario in scenarios]
            geometric_mean = np.exp(np.log(np.maximum(seconds, _MIN_PLOTTED_SECONDS)).mean())
            if has_one_scenario:
                row = comparison.summary_rows[scenarios[0], method, criterion.metric_names[0]]
                accuracy = row.mean
                standard_error = row.se
            else:
                accuracy = 100 * ranking.at[method, get_win_rate_column(criterion)]
                standard_error = None
            axes.errorbar(
                geometric_mean, accuracy, standard_error, **style._asdict(), markersize=7, elinewidth=1
            )
        axes.margins(_TIME_AXES_MARGIN)
        _set_log_x_axis(axes)
        if not has_one_scenario:
            axes.set(ylim=_PERCENT_AXIS_LIMITS, yticks=_QUARTER_TICKS)
    return figure


def _set_log_x_axis(axes: Axes) -> None:
    """Give `axes` a logarithmic x axis with decimal tick labels."""
    axes.set_xscale("log")
    x_min, x_max = axes.get_xlim()
    axes.set_xlim(min(x_min, x_max / _MIN_LOG_AXIS_RATIO), max(x_max, x_min * _MIN_LOG_AXIS_RATIO))
    if x_max / x_min > _MIN_RATIO_FOR_DECADE_TICKS:
        locator = LogLocator(subs=(1,), numticks=_MAX_DECADE_TICKS)
    elif x_max / x_min > _MIN_RATIO_FOR_HALF_DECADE_TICKS:
        locator = LogLocator(subs=(1, 3))
    else:
        locator = LogLocator(subs=(1, 2, 5))
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
