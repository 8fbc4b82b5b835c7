"""One palette and one look for every figure.

The colours are Okabe and Ito's, and Paul Tol's muted set for the heads; both were made for
colour-blind readers.
"""

from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from typing import Any

from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure

from encoder_lib.extras import require
from encoder_lib.figures.styled import StyledFigure
from encoder_lib.messages import language

INK, MUTED, FAINT = "#1f2430", "#667085", "#d9dde5"

TOKEN = "#009e73"  # a token's vector: x, r
QUERY, KEY, VALUE = "#cc79a7", "#e69f00", "#56b4e9"
MIXED = "#0072b2"  # attention, its weights and its output z
POSITION = "#8c6d31"
FEED_FORWARD = "#7b61b5"
NORM = MUTED
#: The two sides of a comparison: as the paper does it, and with a part taken away.
WITH, WITHOUT = "#0072b2", "#d55e00"
HEADS = ("#332288", "#cc6677", "#117733", "#ddcc77", "#88ccee", "#882255", "#44aa99", "#999933")

WEIGHTS = LinearSegmentedColormap.from_list("weights", ["white", MIXED, "#002b45"])
SIGNED = LinearSegmentedColormap.from_list("signed", [WITHOUT, "white", WITH])

#: In inches. At this width a phone still shows 10-point type legibly.
WIDTH = 5.4
#: The width of a plotted line, in points.
LINE = 2

_STYLE: dict[Any, Any] = {
    "font.size": 11,
    "axes.titlesize": 11,
    **dict.fromkeys(("legend.fontsize", "xtick.labelsize", "ytick.labelsize"), 10),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    "axes.edgecolor": MUTED,
    "grid.color": FAINT,
    "lines.linewidth": LINE,
    "image.interpolation": "none",
    "mathtext.fontset": "dejavusans",
}


def tint(colour: str, strength: float = 0.25) -> str:
    """`colour` mixed with white; a strength of 1 leaves it as it is."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


@cache
def _chinese_font() -> str:
    """Register the font that mplfonts ships. Importing mplfonts would change every setting."""
    try:
        path = distribution("mplfonts").locate_file("mplfonts/fonts/NotoSansCJKsc-Regular.otf")
    except PackageNotFoundError:
        require("mplfonts", "figures")
        raise
    name = "Noto Sans CJK of mplfonts"  # not the system's copy, so every machine draws alike
    for weight in (400, 700):  # it has no bold, and matplotlib would warn
        entry = font_manager.FontEntry(str(path), name=name, weight=weight, size="scalable")
        font_manager.fontManager.ttflist.append(entry)
    return name


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """An empty figure in the book's style, laid over the reader's own."""
    fonts = ["DejaVu Sans", _chinese_font()]
    # A label with a formula in it takes its words from the first font alone.
    settings = _STYLE | {"font.family": fonts[:: -1 if language() == "zh" else 1]}
    return StyledFigure(settings, figsize=(width, height), layout="constrained", facecolor="white")


def subplots(rows: int = 1, columns: int = 1, *, height: float = 3, **options: Any) -> Any:
    """A new figure and its axes, as `matplotlib.pyplot.subplots` gives them."""
    figure = new_figure(height)
    return figure, figure.subplots(rows, columns, **options)
