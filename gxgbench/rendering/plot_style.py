"""The style that all figures share, the line style of each method, and rendering to SVG and PDF."""

import io
import itertools
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from gxgbench.utils.text import replace_control_characters

# The palette of Okabe and Ito, then that of Paul Tol. No set of twelve colors is distinguishable under
# every color vision deficiency, so the markers differ too.
COLORS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#117733", "#AA4499", "#661100"),
)
TEXT_COLOR = "#222222"
DARK_GRAY = "#555555"
GRAY = "#8A8A8A"
LIGHT_GRAY = "#F3F4F6"
SMALL_FONT_SIZE = 7.5
THIN_LINE_WIDTH = 0.6
MEDIUM_LINE_WIDTH = 0.8

FIGURE_WIDTH = 9.0
"""The width of a full figure, in inches."""
MIN_FIGURE_WIDTH = 6.0

_MARKERS = "os^Dv<>PXph*d"
_DATE_METADATA_KEYS = {"svg": "Date", "pdf": "CreationDate"}
_RC_PARAMS: Any = {
    "font.size": 8.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # Names that contain dollar signs must not be parsed as formulas.
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 5,
    "axes.linewidth": THIN_LINE_WIDTH,
    "axes.edgecolor": DARK_GRAY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gxgbench",
    "pdf.fonttype": 42,  # Embed TrueType fonts.
}


class LineStyle(NamedTuple):
    """The style of one method, for use as `axes.plot(x, y, **style._asdict())`."""

    color: str
    marker: str
    linestyle: str


type LineStyles = Mapping[str, LineStyle]

_CONTROL_STYLES = (LineStyle(TEXT_COLOR, "*", "--"), LineStyle(GRAY, "X", ":"), LineStyle(GRAY, "d", "-."))


def assign_line_styles(methods: Iterable[str], controls: Collection[str] = ()) -> dict[str, LineStyle]:
    """Assign a style to each of `methods`. Those in `controls` get black or gray, nonsolid lines."""
    method_styles = map(LineStyle, itertools.cycle(COLORS), itertools.cycle(_MARKERS), itertools.repeat("-"))
    control_styles = itertools.cycle(_CONTROL_STYLES)
    return {method: next(control_styles if method in controls else method_styles) for method in methods}


def render_figure(draw_figure: Callable[[], Figure], image_formats: Iterable[str]) -> dict[str, bytes]:
    """Call `draw_figure` once in the shared style, and render it in each of `image_formats` ("svg", "pdf").

    The images contain no timestamp, so equal figures give equal bytes.
    """
    images = {}
    with matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():
        # An SVG viewer uses its own fonts, which may have the glyphs that matplotlib's fonts lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw_figure()
        for image_format in image_formats:
            stream = io.BytesIO()
            figure.savefig(stream, format=image_format, metadata={_DATE_METADATA_KEYS[image_format]: None})
            images[image_format] = stream.getvalue()
    return images


def truncate_label(label: str, max_length: int) -> str:
    """Truncate `label` to `max_length` characters in the middle, since grid labels differ at the end."""
    label = replace_control_characters(label)
    if len(label) <= max_length:
        return label
    prefix_length = max_length // 2
    suffix_length = max_length - prefix_length - 1
    return f"{label[:prefix_length]}…{label[-suffix_length:]}"
