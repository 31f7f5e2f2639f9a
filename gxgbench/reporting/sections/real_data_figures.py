"""The figures of implicant importances and of selection frequencies. All lengths are in inches."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gxgbench.rendering.panel_grid import set_row_limits
from gxgbench.rendering.plot_style import (
    COLORS,
    LIGHT_GRAY,
    MEDIUM_LINE_WIDTH,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    truncate_label,
)

_ROW_HEIGHT = 0.19

_MAX_IMPLICANT_LENGTH = 90
_IMPLICANT_CHARACTER_WIDTH = 0.062
_IMPORTANCE_AXES_WIDTH = 3.8
_IMPORTANCE_AXIS_HEIGHT = 0.6
_NEGATIVE_LIMIT_FACTOR = 1.1

_MAX_LABEL_LENGTH = 40
_TERM_CHARACTER_WIDTH = 0.07
_ROTATED_CHARACTER_HEIGHT = 0.045
_HEATMAP_COLUMN_WIDTH = 0.42
_HEATMAP_PADDING = 0.3
_MIN_HEATMAP_ROWS = 5
"""The height that the vertical title of a heatmap requires, in rows."""
_HEADER_PADDING = 0.4
_MAX_DARK_TEXT_FREQUENCY = 0.6
_TEXT_ROW_OFFSET = 0.55


def draw_importances(
    names: Sequence[str], importances: Sequence[float], is_selected: Sequence[bool], color: str
) -> Figure:
    """Draw the `importances` of the implicants `names` in `color`, with filled points where `is_selected`."""
    labels = [
        truncate_label(name.replace(">=", "≥").replace("<=", "≤"), _MAX_IMPLICANT_LENGTH) for name in names
    ]
    width = _IMPORTANCE_AXES_WIDTH + _IMPLICANT_CHARACTER_WIDTH * max(map(len, labels))
    figure = Figure((width, _IMPORTANCE_AXIS_HEIGHT + _ROW_HEIGHT * len(labels)), layout="constrained")
    axes = figure.add_subplot()
    row_indices = np.arange(len(labels))
    axes.hlines(row_indices, 0, importances, color=color, linewidth=MEDIUM_LINE_WIDTH)
    fill_colors = np.where(is_selected, color, "white")
    axes.scatter(importances, row_indices, s=22, c=fill_colors, edgecolors=color, linewidths=0.9, zorder=3)
    axes.set_yticks(row_indices, labels)
    set_row_limits(axes, len(labels))
    axes.set_xlabel("Importance")
    axes.set_xlim(left=min(0, _NEGATIVE_LIMIT_FACTOR * min(importances)))
    axes.tick_params(axis="y", length=0)
    return figure


def draw_frequencies(matrices: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw a heatmap for each title in `matrices`, whose rows are terms and whose columns are methods."""
    column_counts = [len(matrix.columns) for matrix in matrices.values()]
    row_count = max(_MIN_HEATMAP_ROWS, *map(len, matrices.values()))
    method_label_length = max(_get_max_label_length(matrix.columns) for matrix in matrices.values())
    # The method labels are rotated, so they extend both above and to the right of a heatmap.
    header_size = _HEADER_PADDING + _ROTATED_CHARACTER_HEIGHT * method_label_length
    width = _HEATMAP_COLUMN_WIDTH * sum(column_counts) + sum(
        _HEATMAP_PADDING + header_size + _TERM_CHARACTER_WIDTH * _get_max_label_length(matrix.index)
        for matrix in matrices.values()
    )
    figure = Figure((width, header_size + _ROW_HEIGHT * row_count), layout="constrained")
    [panels] = figure.subplots(1, len(matrices), squeeze=False, width_ratios=column_counts)
    for axes, (title, matrix) in zip(panels, matrices.items(), strict=True):
        _draw_heatmap(axes, matrix)
        axes.set_ylim(row_count, 0)
        axes.set_ylabel(title, fontweight="bold", loc="top")
    return figure


def _get_max_label_length(labels: pd.Index) -> int:
    """Return the length of the longest of `labels` after truncation."""
    return min(_MAX_LABEL_LENGTH, max(map(len, labels)))


def _draw_heatmap(axes: Axes, matrix: pd.DataFrame) -> None:
    """Draw the frequencies in `matrix` on `axes`, with each nonzero one annotated as a percentage."""
    frequencies = matrix.to_numpy()
    colormap = LinearSegmentedColormap.from_list("frequencies", [LIGHT_GRAY, COLORS[0]])
    axes.pcolormesh(
        frequencies, cmap=colormap, vmin=0, vmax=1, edgecolors="white", linewidth=MEDIUM_LINE_WIDTH
    )
    for (row_index, column_index), frequency in np.ndenumerate(frequencies):
        if frequency:
            axes.text(
                column_index + 0.5,
                row_index + _TEXT_ROW_OFFSET,
                f"{100 * frequency:.0f}",
                ha="center",
                va="center",
                color="white" if frequency > _MAX_DARK_TEXT_FREQUENCY else TEXT_COLOR,
                fontsize=SMALL_FONT_SIZE,
            )
    terms = [truncate_label(term, _MAX_LABEL_LENGTH) for term in matrix.index]
    methods = [truncate_label(method, _MAX_LABEL_LENGTH) for method in matrix.columns]
    axes.set_yticks(np.arange(len(terms)) + 0.5, terms)
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(len(methods)) + 0.5, methods, rotation=40, ha="left", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
