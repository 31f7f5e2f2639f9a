"""A figure with a grid of panels. All lengths are in inches.

The margins are computed here because matplotlib's layout engines take seconds for thirty panels.
"""

import math
import re
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gxgbench.rendering.plot_style import FIGURE_WIDTH, MIN_FIGURE_WIDTH, LineStyles, truncate_label

TICK_STEPS = (1, 2, 5, 10)
MAX_TICK_INTERVALS = 6
ROW_AXIS_PADDING = 0.6
"""The space above the first row and below the last row of a categorical axis, in rows."""

_MAX_COLUMNS = 4
_COLUMN_COUNT_BY_PANEL_COUNT = {5: 3, 6: 3, 9: 3}
"""The panel counts for which fewer than `_MAX_COLUMNS` columns leave fewer empty positions."""

_CHARACTER_WIDTH = 0.068
_RIGHT_MARGIN = 0.2
_BOTTOM_MARGIN = 0.25
_NUMERIC_LEFT_MARGIN = 0.7
_NUMERIC_COLUMN_SPACING = 0.55
_CATEGORICAL_SPACING = 0.25
_LABEL_PADDING = 0.08
_X_LABEL_BASELINE = 0.14
_X_TICKS_HEIGHT = 0.32
_ROW_HEIGHT = 0.16
_ROWS_PADDING = 0.2
_PANEL_ASPECT_RATIO = 0.9
_MAX_PANEL_HEIGHT = 2.8
_TITLE_PADDING = 0.12
_TITLE_LINE_HEIGHT = 0.14
_LEGEND_PADDING = 0.05
_LEGEND_LINE_HEIGHT = 0.19
_LEGEND_HANDLE_WIDTH = 0.65

_NARROW_PANEL_WIDTH = 2.0
_MAX_NARROW_TICK_INTERVALS = 4
_MIN_TICK_COUNT = 3
_MAX_TITLE_LINES = 4
_MAX_ROW_LABEL_LENGTH = 36
_MAX_LEGEND_LABEL_LENGTH = 48
_MAX_X_LABEL_LENGTH = 80


def create_panel_grid(
    titles: Sequence[str],
    x_label: str = "",
    y_label: str = "",
    legend_styles: LineStyles | None = None,
    row_labels: Sequence[str] = (),
) -> tuple[Figure, list[Axes]]:
    """Create a figure with one panel for each of `titles`, and return it with the panels' axes.

    `x_label`, `y_label` and the legend of `legend_styles` are shared by all panels. If `row_labels` is
    given, the y axis is categorical, with these labels at 0, 1, ... from the top.
    """
    column_count = _COLUMN_COUNT_BY_PANEL_COUNT.get(len(titles), min(len(titles), _MAX_COLUMNS))
    figure_width = FIGURE_WIDTH if column_count > 1 else MIN_FIGURE_WIDTH
    row_labels = [truncate_label(label, _MAX_ROW_LABEL_LENGTH) for label in row_labels]
    if row_labels:
        left_margin = _CATEGORICAL_SPACING + _CHARACTER_WIDTH * max(map(len, row_labels))
        column_spacing = _CATEGORICAL_SPACING
    else:
        left_margin = _NUMERIC_LEFT_MARGIN
        column_spacing = _NUMERIC_COLUMN_SPACING
    grid_width = figure_width - left_margin - _RIGHT_MARGIN
    panel_width = (grid_width - column_spacing * (column_count - 1)) / column_count
    if row_labels:
        panel_height = _ROWS_PADDING + _ROW_HEIGHT * len(row_labels)
    else:
        panel_height = min(_MAX_PANEL_HEIGHT, _PANEL_ASPECT_RATIO * panel_width)

    titles = [_wrap_label(title, panel_width + column_spacing / 2) for title in titles]
    title_height = _TITLE_PADDING + _TITLE_LINE_HEIGHT * max(title.count("\n") + 1 for title in titles)
    grid_row_height = title_height + panel_height + _X_TICKS_HEIGHT
    grid_top = _BOTTOM_MARGIN + grid_row_height * math.ceil(len(titles) / column_count)
    legend_labels = [truncate_label(name, _MAX_LEGEND_LABEL_LENGTH) for name in legend_styles or ()]
    legend_column_count = _count_legend_columns(legend_labels, figure_width)
    legend_row_count = math.ceil(len(legend_labels) / legend_column_count)
    figure_height = grid_top + _LEGEND_PADDING + _LEGEND_LINE_HEIGHT * legend_row_count

    figure = Figure((figure_width, figure_height))
    panels = []
    for index, title in enumerate(titles):
        row_index, column_index = divmod(index, column_count)
        x = left_margin + column_index * (panel_width + column_spacing)
        y = grid_top - row_index * grid_row_height - title_height - panel_height
        axes = figure.add_axes(
            (x / figure_width, y / figure_height, panel_width / figure_width, panel_height / figure_height)
        )
        axes.set_title(title)
        _set_tick_locators(axes, panel_width)
        if row_labels:
            _hide_y_axis(axes, len(row_labels))
            if column_index == 0:
                _draw_row_labels(axes, row_labels, panel_width)
        panels.append(axes)

    center_x = (left_margin + grid_width / 2) / figure_width
    center_y = (grid_top - title_height + _BOTTOM_MARGIN + _X_TICKS_HEIGHT) / 2 / figure_height
    x_label = truncate_label(x_label, _MAX_X_LABEL_LENGTH)
    y_label = _wrap_label(y_label, figure_height)
    figure.text(center_x, _X_LABEL_BASELINE / figure_height, x_label, ha="center")
    figure.text(_LABEL_PADDING / figure_width, center_y, y_label, rotation="vertical", va="center")
    if legend_styles:
        figure.legend(
            [Line2D([], [], **style._asdict()) for style in legend_styles.values()],
            legend_labels,
            loc="upper center",
            ncols=legend_column_count,
            borderaxespad=0.1,
            columnspacing=1.4,
        )
    return figure, panels


def set_row_limits(axes: Axes, row_count: int) -> None:
    """Set the y limits of `axes` for `row_count` categorical rows, with row 0 at the top."""
    axes.set_ylim(row_count - 1 + ROW_AXIS_PADDING, -ROW_AXIS_PADDING)


def _count_legend_columns(labels: Sequence[str], figure_width: float) -> int:
    """Count the legend columns of `labels` that fit in `figure_width`. The result is at least 1."""
    column_width = _LEGEND_HANDLE_WIDTH + _CHARACTER_WIDTH * max(map(len, labels), default=0)
    return max(1, min(len(labels), int(figure_width / column_width)))


def _set_tick_locators(axes: Axes, panel_width: float) -> None:
    """Limit the number of ticks of `axes` according to `panel_width`."""
    interval_count = _MAX_NARROW_TICK_INTERVALS if panel_width < _NARROW_PANEL_WIDTH else MAX_TICK_INTERVALS
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(interval_count, steps=TICK_STEPS, min_n_ticks=_MIN_TICK_COUNT))


def _hide_y_axis(axes: Axes, row_count: int) -> None:
    """Hide the y axis of `axes`, and scale it to `row_count` categorical rows."""
    set_row_limits(axes, row_count)
    axes.spines["left"].set_visible(False)
    axes.yaxis.set_visible(False)


def _draw_row_labels(axes: Axes, labels: Sequence[str], panel_width: float) -> None:
    """Draw `labels` to the left of the rows of `axes`, whose width is `panel_width`."""
    x = -_LABEL_PADDING / panel_width
    for index, label in enumerate(labels):
        axes.text(x, index, label, ha="right", va="center", transform=axes.get_yaxis_transform())


def _wrap_label(label: str, width: float) -> str:
    """Wrap `label` to `width` inches. Lines may also break after the commas and colons of a spec."""
    line_length = int(width / _CHARACTER_WIDTH)
    label = truncate_label(label, _MAX_TITLE_LINES * line_length)
    return "\n".join(textwrap.wrap(re.sub(r"([,:])(?=[^\s\d])", r"\1 ", label), line_length))
