"""Boxes, arrows and grids of numbers, placed in inches from the bottom left corner."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from matplotlib.path import Path

from encoder_lib.figures.style import INK, MUTED, WIDTH, new_figure, tint
from encoder_lib.messages.numbers import number

Point = tuple[float, float]
Look = dict[str, Any]


def canvas(height: float) -> tuple[Figure, Axes]:
    """A blank figure, `WIDTH` by `height` inches, whose axes count in inches."""
    figure = new_figure(height)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, height))
    axes.set_axis_off()
    return figure, axes


def label(axes: Axes, at: Point, words: str, **options: Any) -> None:
    """`words`, centred on `at` unless the options say otherwise."""
    look: Look = {"ha": "center", "va": "center", "linespacing": 1.35, "zorder": 4}
    axes.text(*at, words, **look | options)


def box(
    axes: Axes, centre: Point, size: Point, words: str = "", colour: str = MUTED, **options: Any
) -> None:
    """A rounded box in a tint of `colour`, with `words` in it."""
    corner = (centre[0] - size[0] / 2, centre[1] - size[1] / 2)
    look: Look = {
        "facecolor": tint(colour, 0.18),
        "edgecolor": colour,
        "linewidth": 1.3,
        "zorder": 2,
    }
    axes.add_patch(
        FancyBboxPatch(corner, *size, "round,pad=0,rounding_size=0.07", **look | options)
    )
    label(axes, centre, words, fontsize=10)


def arrow(axes: Axes, *points: Point, colour: str = INK, **options: Any) -> None:
    """An arrow along straight lines through `points`."""
    look: Look = {"arrowstyle": "-|>", "mutation_scale": 10, "linewidth": 1.2, "zorder": 3}
    axes.add_patch(FancyArrowPatch(path=Path(points), color=colour, **look | options))


def cells(
    axes: Axes,
    centre: Point,
    values: Any,
    colour: str,
    *,
    cell: Point = (0.2, 0.2),
    number_format: str = "",
    more: bool = False,
) -> None:
    """A vector or a matrix as cells, shaded by size. `more` adds "…" for the columns left out."""
    grid = np.atleast_2d(np.array(values.tolist() if hasattr(values, "tolist") else values))
    (rows, columns), (width, height) = grid.shape, cell
    left, top = centre[0] - (columns + more) * width / 2, centre[1] + rows * height / 2
    shades = 0.1 + 0.45 * np.abs(grid) / (np.abs(grid).max() or 1)
    for (row, column), value in np.ndenumerate(grid):
        x, y = left + column * width, top - (row + 1) * height
        fill = tint(colour, shades[row, column])
        axes.add_patch(Rectangle((x, y), *cell, facecolor=fill, edgecolor=colour, zorder=2))
        if number_format:
            digits = number(value, number_format)
            label(axes, (x + width / 2, y + height / 2), digits, fontsize=10)
    if more:
        label(axes, (left + (columns + 0.55) * width, centre[1]), "…")
