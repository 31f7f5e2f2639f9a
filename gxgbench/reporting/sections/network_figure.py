"""The figure of an interaction network. Coordinates are in inches, with the y axis pointing down."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.typing import LineStyleType

from gxgbench.rendering.plot_style import (
    COLORS,
    DARK_GRAY,
    FIGURE_WIDTH,
    GRAY,
    LIGHT_GRAY,
    MIN_FIGURE_WIDTH,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    THIN_LINE_WIDTH,
    truncate_label,
)
from gxgbench.reporting.sections.network_layout import compute_node_positions, pack_boxes
from gxgbench.results.selected_terms import NamedTerm, iterate_gene_pairs

_NEGATIVE_COLOR = COLORS[0]
_POSITIVE_COLOR = COLORS[1]
_MAIN_EFFECT_COLOR = "#FBE9B7"
_MARGIN = 0.1
_MAX_CLUSTER_WIDTH = FIGURE_WIDTH - 4 * _MARGIN
_TITLE_HEIGHT = 0.2
_TITLE_OFFSET = 0.07
_LEGEND_HEIGHT = 0.32
_CHARACTER_WIDTH = 0.07
_LABEL_PADDING = 0.1
_LABEL_HEIGHT = 0.2
_MAX_GENE_LABEL_LENGTH = 20


class _ClusterLayout(NamedTuple):
    """The title and size of a cluster's box, and the gene positions relative to its top left corner."""

    title: str
    size: np.ndarray
    positions: dict[str, np.ndarray]


def draw_network(
    interactions: Mapping[NamedTerm, float],
    clusters: Sequence[Sequence[str]],
    main_effect_genes: Collection[str],
    is_selected: bool,
) -> Figure:
    """Draw `interactions`, a mapping from terms to effects, with a box around each of `clusters`.

    `clusters` may also contain genes that occur in none of `interactions`; those are not drawn. The nodes
    of `main_effect_genes` are shaded. If `is_selected` is false, the edges are gray and dashed.
    """
    plotted_genes = {gene for term in interactions for gene in term}
    layouts = []
    for number, cluster in enumerate(clusters, 1):
        if genes := [gene for gene in cluster if gene in plotted_genes]:
            title = f"Cluster {number}: {len(cluster)} genes" if is_selected else f"{len(genes)} genes"
            layouts.append(_compute_cluster_layout(title, genes, interactions))
    sizes = [layout.size for layout in layouts]
    corners = pack_boxes(sizes, max(FIGURE_WIDTH, *(size[0] for size in sizes)), _MARGIN)
    width, height = np.max(np.add(corners, sizes), axis=0)
    width = max(width, MIN_FIGURE_WIDTH)
    figure = Figure((width, height + _LEGEND_HEIGHT))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, -_LEGEND_HEIGHT))
    axes.set_axis_off()

    positions: dict[str, np.ndarray] = {}
    for layout, corner in zip(layouts, corners, strict=True):
        _draw_cluster_box(axes, layout, corner)
        positions |= {gene: corner + position for gene, position in layout.positions.items()}
    handles = _draw_edges(axes, interactions, positions, is_selected)
    _draw_nodes(axes, positions, main_effect_genes)
    if not plotted_genes.isdisjoint(main_effect_genes):
        handles["main effect selected"] = Patch(
            facecolor=_MAIN_EFFECT_COLOR, edgecolor=TEXT_COLOR, linewidth=THIN_LINE_WIDTH
        )
    axes.legend(
        handles.values(), handles, loc="upper left", ncols=len(handles), borderaxespad=0.1, fontsize=8
    )
    return figure


def _compute_cluster_layout(
    title: str, genes: list[str], interactions: Collection[NamedTerm]
) -> _ClusterLayout:
    """Compute the layout of the cluster `title` of `genes`, whose edges are among `interactions`."""
    index_by_gene = {gene: index for index, gene in enumerate(genes)}
    edges = [
        (index_by_gene[source], index_by_gene[target])
        for term in interactions
        for source, target in iterate_gene_pairs(term)
        if source in index_by_gene
    ]
    label_sizes = np.array(
        [(_LABEL_PADDING + _CHARACTER_WIDTH * len(_format_gene(gene)), _LABEL_HEIGHT) for gene in genes]
    )
    centers = compute_node_positions(edges, label_sizes, _MAX_CLUSTER_WIDTH)
    centers += (_MARGIN, _MARGIN + _TITLE_HEIGHT) - (centers - label_sizes / 2).min(axis=0)
    size = (centers + label_sizes / 2).max(axis=0) + _MARGIN
    return _ClusterLayout(title, size, dict(zip(genes, centers, strict=True)))


def _format_gene(gene: str) -> str:
    return truncate_label(gene, _MAX_GENE_LABEL_LENGTH)


def _draw_cluster_box(axes: Axes, layout: _ClusterLayout, corner: np.ndarray) -> None:
    """Draw the background and the title of `layout` on `axes`, with its top left at `corner`."""
    x, y = corner
    width, height = layout.size
    box_style = "round,pad=0,rounding_size=0.08"
    axes.add_patch(
        FancyBboxPatch((x, y), width, height, box_style, facecolor=LIGHT_GRAY, linewidth=0, zorder=0)
    )
    axes.text(
        x + _MARGIN, y + _TITLE_OFFSET, layout.title, va="top", fontsize=SMALL_FONT_SIZE, color=DARK_GRAY
    )


def _draw_edges(
    axes: Axes,
    interactions: Mapping[NamedTerm, float],
    positions: Mapping[str, np.ndarray],
    is_selected: bool,
) -> dict[str, Line2D | Patch]:
    """Draw `interactions` between the genes at `positions`, and return the legend handles by label."""
    handles: dict[str, Line2D | Patch] = {}
    for term, effect in interactions.items():
        label, color = _classify_edge(effect, is_selected)
        linestyle: LineStyleType = "-" if is_selected else "--"
        handles[label] = Line2D([], [], color=color, linestyle=linestyle)
        pairs = list(iterate_gene_pairs(term))
        if is_selected and len(pairs) > 1:
            linestyle = ":"
            handles["three or more genes"] = Line2D([], [], color=TEXT_COLOR, linestyle=linestyle)
        for source, target in pairs:
            x, y = np.transpose([positions[source], positions[target]])
            axes.plot(x, y, color=color, linestyle=linestyle, zorder=1)
    return {label: handles[label] for label in sorted(handles)}


def _classify_edge(effect: float, is_selected: bool) -> tuple[str, str]:
    """Return the legend label and the color of an interaction with `effect`, which is NaN if unknown."""
    if not is_selected:
        return "ranked, but not selected", GRAY
    if np.isnan(effect):
        return "interaction", DARK_GRAY
    if effect > 0:
        return "positive interaction", _POSITIVE_COLOR
    return "negative interaction", _NEGATIVE_COLOR


def _draw_nodes(axes: Axes, positions: Mapping[str, np.ndarray], main_effect_genes: Collection[str]) -> None:
    """Draw a label for each gene at its position in `positions`, shaded if it is in `main_effect_genes`."""
    for gene, (x, y) in positions.items():
        box = {
            "boxstyle": "round,pad=0.3",
            "facecolor": _MAIN_EFFECT_COLOR if gene in main_effect_genes else "white",
            "edgecolor": TEXT_COLOR,
            "linewidth": THIN_LINE_WIDTH,
        }
        axes.text(
            x, y, _format_gene(gene), ha="center", va="center", fontsize=SMALL_FONT_SIZE, bbox=box, zorder=2
        )
