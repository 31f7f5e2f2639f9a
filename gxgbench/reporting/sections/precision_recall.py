"""The comparison at equal error: precision-recall curves for interactions, and power at a fixed FDR."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import matplotlib.figure
import numpy as np

from gxgbench.exceptions import Undefined
from gxgbench.metrics.interactions import (
    FDR_METRIC,
    POWER_METRIC,
    POWER_METRIC_BY_FDR_PERCENT,
    compute_power_curve,
)
from gxgbench.rendering.document import Block, Figure, Table, TableRow, Text
from gxgbench.rendering.panel_grid import create_panel_grid
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.score_arrays import ScenarioResults
from gxgbench.reporting.sections.score_tables import ScoreFormatter
from gxgbench.results.view import Results

FDR_PERCENTS = range(0, 101, 5)
"""The realized false discovery rates at which the curves are evaluated."""

MAX_CURVE_FITS = 2000
"""The number of fits above which the curves use a subset of the replicates, since decoding a fit is slow."""

MIN_CURVE_REPLICATES = 8

_AXIS_LIMITS = (-0.04, 1.04)
_AXIS_TICKS = (0, 0.5, 1)
_MAX_EXPANDED_SCENARIOS = 8
_TABLE_NAME = "power-at-fdr"
_TABLE_CAPTION = "Power for interactions at a fixed realized FDR"
_INTRODUCTION = (
    "Methods select at different error rates, so their selections do not show which ranks interactions "
    "better. Here each fit's ranking of interactions is cut at the highest power for which the realized "
    "false discovery rate (FDR), the proportion of false interactions above the cutoff, stays within a "
    "bound. The cutoff uses the truth, so this power is an upper bound for any rule that meets the bound in "
    "every replicate."
)


def build_precision_recall_blocks(results: Results, comparison: Comparison) -> list[Block]:
    """Build the curves and the table for the scenarios of `comparison` that have true interactions."""
    scenarios = [
        scenario
        for scenario in comparison.study.scenarios.values()
        if set(POWER_METRIC_BY_FDR_PERCENT.values()) <= set(scenario.metric_names)
    ]
    if not scenarios:
        return []
    blocks: list[Block] = [Text(_INTRODUCTION)]
    data_signatures = {cell.scenario: cell.data_signature for cell in results.cells}
    if stored_scenarios := [
        scenario for scenario in scenarios if results.store.has_targets(data_signatures[scenario.name])
    ]:
        blocks.append(_build_figure(results, comparison, stored_scenarios))
    if len(scenarios) == 1:
        return [*blocks, _build_method_table(comparison, scenarios[0])]
    return [*blocks, _build_scenario_table(comparison, scenarios)]


def compute_mean_curves(results: Results, scenario: str, replicates: Sequence[int]) -> dict[str, np.ndarray]:
    """Compute each method's mean power at `FDR_PERCENTS` from its fits to `replicates` of `scenario`.

    Replicates without a fit in `results` or without a true interaction are excluded.
    """
    cells = [cell for cell in results.cells if cell.scenario == scenario]
    curves = defaultdict(list)
    for replicate in replicates:
        target = results.load_target(cells[0], replicate)
        if target is None or target.truth is None:
            continue
        for cell in cells:
            if (fit := results.load_fit(cell, replicate)) is not None:
                try:
                    curves[cell.method].append(compute_power_curve(fit, target.truth, FDR_PERCENTS))
                except Undefined:
                    break
    return {method: np.mean(method_curves, axis=0) for method, method_curves in curves.items()}


def _build_figure(results: Results, comparison: Comparison, scenarios: list[ScenarioResults]) -> Figure:
    """Build the figure of the curves of `scenarios`. The fits of `results` are read only if it is drawn."""
    cell_count = sum(
        bool(cell.counts.fit_count) for scenario in scenarios for cell in scenario.cells.values()
    )
    replicate_count = max(MIN_CURVE_REPLICATES, MAX_CURVE_FITS // cell_count)
    caption = (
        "Precision-recall curves for interactions. A line gives the mean power at each lower bound on the "
        "precision, and the upper right is best. A marker gives the mean power and precision of the method's "
        "own selection, in which an empty selection has precision 1."
    )
    if any(len(scenario.replicates) > replicate_count for scenario in scenarios):
        caption += (
            f" The lines use the first {replicate_count:,} replicates of each scenario; the markers and the "
            "table use all."
        )
    return Figure(
        "precision-recall", caption, partial(_draw_curves, results, comparison, scenarios, replicate_count)
    )


def _draw_curves(
    results: Results, comparison: Comparison, scenarios: list[ScenarioResults], replicate_count: int
) -> matplotlib.figure.Figure:
    """Draw a panel for each of `scenarios`, from the fits in `results` to its first `replicate_count`."""
    styles = {method: comparison.line_styles[method] for method in _list_methods(comparison, scenarios)}
    titles = [scenario.name for scenario in scenarios]
    figure, panels = create_panel_grid(titles, "Power (recall)", "Precision (1 - realized FDR)", styles)
    precisions = 1 - np.array(FDR_PERCENTS) / 100
    for axes, scenario in zip(panels, scenarios, strict=True):
        curves = compute_mean_curves(results, scenario.name, scenario.replicates[:replicate_count])
        for method, style in styles.items():
            if method in curves:
                axes.plot(curves[method], precisions, color=style.color, linestyle=style.linestyle)
            if power_row := comparison.summary_rows.get((scenario.name, method, POWER_METRIC)):
                precision = 1 - comparison.summary_rows[scenario.name, method, FDR_METRIC].mean
                axes.plot(power_row.mean, precision, **style._asdict(), markersize=6, zorder=3)
        axes.set(xlim=_AXIS_LIMITS, ylim=_AXIS_LIMITS, xticks=_AXIS_TICKS, yticks=_AXIS_TICKS)
    return figure


def _list_methods(comparison: Comparison, scenarios: list[ScenarioResults]) -> list[str]:
    """Return the methods of `comparison` that have a fit in any of `scenarios`."""
    methods = {
        method for scenario in scenarios for method, cell in scenario.cells.items() if cell.counts.fit_count
    }
    return [method for method in comparison.study.methods if method in methods]


def _build_method_table(comparison: Comparison, scenario: ScenarioResults) -> Table:
    """Build the table of methods by FDR bounds for one `scenario` of `comparison`."""
    metric_by_label = {
        f"Power at FDR {percent}%": metric for percent, metric in POWER_METRIC_BY_FDR_PERCENT.items()
    }
    metric_by_label |= {"Power of selection": POWER_METRIC, "FDR of selection": FDR_METRIC}
    formatter = ScoreFormatter(comparison)
    rows = formatter.format_method_rows(scenario, list(metric_by_label.values()))
    caption = f"{_TABLE_CAPTION} on {scenario.name}"
    return Table(_TABLE_NAME, caption, ["Method", "n", *metric_by_label], rows, formatter.format_note())


def _build_scenario_table(comparison: Comparison, scenarios: list[ScenarioResults]) -> Table:
    """Build the table with a row for each of `scenarios` and FDR bound, and a column for each method."""
    methods = _list_methods(comparison, scenarios)
    formatter = ScoreFormatter(comparison)
    rows: list[TableRow] = [
        [
            scenario.name if index == 0 else "",
            f"{percent}%",
            *formatter.format_scenario_row(scenario, methods, metric),
        ]
        for scenario in scenarios
        for index, (percent, metric) in enumerate(POWER_METRIC_BY_FDR_PERCENT.items())
    ]
    return Table(
        _TABLE_NAME,
        _TABLE_CAPTION,
        ["Scenario", "FDR", "n", *methods],
        rows,
        formatter.format_note(),
        is_collapsed=len(scenarios) > _MAX_EXPANDED_SCENARIOS,
    )
