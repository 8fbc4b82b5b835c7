"""Chapter 9: each pair of the encoding as the hand of a clock."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from torch import Tensor

from encoder_lib.figures.diagram import Point, arrow, canvas, cells, label
from encoder_lib.figures.style import (
    FAINT,
    INK,
    MIXED,
    MUTED,
    POSITION,
    WEIGHTS,
    subplots,
    tint,
)
from encoder_lib.messages import text
from encoder_lib.messages.numbers import number


def _dial(axes: Axes, centre: Point, radius: float) -> None:
    axes.add_patch(Circle(centre, radius, facecolor="white", edgecolor=MUTED))
    for dx, dy in ((radius, 0), (0, radius)):
        x, y = centre
        axes.plot([x - dx, x + dx], [y - dy, y + dy], color=FAINT, linewidth=1)


def _tip(centre: Point, radius: float, pair: Tensor) -> Point:
    return centre[0] + radius * float(pair[0]), centre[1] + radius * float(pair[1])


def _hand(axes: Axes, centre: Point, radius: float, pair: Tensor, colour: str) -> None:
    arrow(axes, centre, _tip(centre, radius, pair), colour=colour, linewidth=2, mutation_scale=12)


def one_hand(pairs: Tensor) -> Figure:
    """One (sin, cos) pair at positions 0, 1, …, with the coordinates of position 1 marked."""
    figure, axes = subplots(height=3.7)
    _dial(axes, (0, 0), 1)
    for pos, pair in enumerate(pairs):
        _hand(axes, (0, 0), 1, pair, POSITION if pos == 1 else tint(POSITION, 0.4))
        label(axes, _tip((0, 0), 1.13, pair), str(pos))
    x, y = pairs[1].tolist()
    axes.plot([x, x, -1.25], [-1.25, y, y], ":", color=POSITION, linewidth=1.2)
    axes.set_xticks((-1, 0, x), ("−1", "0", f"{x:.2f}"))
    axes.set_yticks((-1, 0, y, 1), ("−1", "0", f"{y:.2f}", "1"))
    axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    axes.set(xlabel=r"$\sin(\omega\,pos)$", ylabel=r"$\cos(\omega\,pos)$")
    figure.set_size_inches(4.2, 3.7)
    return figure


def clock_hands(table: Tensor, omega: Tensor, starts: tuple[int, ...], k: int) -> Figure:
    """A row of clocks for each starting position: every hand before and after a shift by k."""
    height, radius = 1.0 + 1.6 * len(starts), 0.52
    figure, axes = canvas(height)
    xs = np.linspace(0.7, 4.7, len(omega))
    for x, (i, speed) in zip(xs, enumerate(omega), strict=True):
        label(axes, (x, height - 0.2), f"$\\omega_{i}={speed:.2g}$")
        label(axes, (x, 0.3), text("rotation.turn", angle=float((speed * k).rad2deg())))
    for row, pos in enumerate(starts):
        y = height - 1.4 - 1.6 * row
        label(axes, (2.45, y + 0.76), text("positions.at", pos=pos), color=POSITION, ha="right")
        arrow(axes, (2.55, y + 0.76), (2.85, y + 0.76))
        label(axes, (2.95, y + 0.76), text("positions.at", pos=pos + k), color=MIXED, ha="left")
        for i, x in enumerate(xs):
            _dial(axes, (x, y), radius)
            swept = np.linspace(pos, pos + k) * float(omega[i])
            rim = x + radius * np.sin(swept), y + radius * np.cos(swept)
            axes.fill([x, *rim[0]], [y, *rim[1]], color=tint(MIXED, 0.18), linewidth=0)
            for at, colour in ((pos, POSITION), (pos + k, MIXED)):
                _hand(axes, (x, y), radius, table[at, 2 * i : 2 * i + 2], colour)
    return figure


def block_diagonal(matrix: Tensor, before: Tensor, after: Tensor, pos: int, k: int) -> Figure:
    """M(k) times the encoding of `pos`, in numbers."""
    width, row = 0.56, 0.34
    size = len(matrix)
    figure, axes = canvas(size * row + 0.55)
    left, middle = 0.1, size * row / 2 + 0.08
    top = middle + size * row / 2
    look: dict[str, Any] = {"cell": (width, row), "number_format": ".2f"}
    for r, c in np.ndindex(size, size):
        at = (left + (c + 0.5) * width, top - (r + 0.5) * row)
        if r // 2 != c // 2:
            label(axes, at, f"{matrix[r, c]:g}", color=MUTED, fontsize=10)
        elif r % 2 == c % 2 == 0:
            centre = (at[0] + width / 2, at[1] - row / 2)
            cells(axes, centre, matrix[r : r + 2, c : c + 2], MUTED, **look)
    label(axes, (left + size * width / 2, top + 0.22), f"$M({k})$")
    for x, vector, at_pos, colour in ((4.05, before, pos, POSITION), (5.0, after, pos + k, MIXED)):
        cells(axes, (x, middle), vector[:, None], colour, **look)
        label(axes, (x, top + 0.22), f"$PE({at_pos})$")
    label(axes, (3.62, middle), "×")
    label(axes, (4.525, middle), "=")
    return figure


def same_sine(before: Tensor, after: Tensor) -> Figure:
    """Two hands with one sine, and where the same turn takes each."""
    figure, axes = canvas(2.75)
    panels = (("before", (1.35, 1.35), before), ("after", (4.05, 1.35), after))
    for key, centre, pairs in panels:
        _dial(axes, centre, 0.9)
        label(axes, (centre[0], 2.55), text(f"rotation.same-sine.{key}"))
        for pair, colour, name in zip(pairs, (POSITION, INK), "AB", strict=True):
            x, y = _tip(centre, 0.9, pair)
            _hand(axes, centre, 0.9, pair, colour)
            label(axes, _tip(centre, 1.1, pair), name, color=colour)
            axes.plot([x, x], [y, 0.32], ":", color=INK, linewidth=1)
        for sine in {round(float(pair[0]), 2) for pair in pairs}:
            digits = number(sine, ".2f")
            label(axes, (centre[0] + 0.9 * sine, 0.18), f"sin = {digits}", fontsize=10)
    arrow(axes, (2.5, 1.35), (2.9, 1.35))
    return figure


def dot_products(products: Tensor, offsets: Tensor, by_offset: Tensor) -> Figure:
    """The dot product of every two encodings, above the same numbers against the offset."""
    spacing = {"height_ratios": (2, 1), "hspace": 0.08}
    figure, (above, below) = subplots(2, height=5.7, gridspec_kw=spacing)
    image = above.imshow(products, cmap=WEIGHTS)
    above.set(xlabel=text("rotation.second"), ylabel=text("rotation.first"))
    figure.colorbar(image, cax=above.inset_axes((1.05, 0, 0.05, 1)), label=text("rotation.dot"))
    below.plot(offsets, by_offset, color=MIXED, linewidth=1.5)
    below.set(xlabel=text("rotation.offset"), ylabel=text("rotation.dot"))
    return figure


def score_maps(scores: Mapping[str, Tensor]) -> Figure:
    """Square tables of scores side by side, each on its own colour scale."""
    figure, panels = subplots(1, len(scores), height=3.5, sharey=True)
    for axes, (key, values) in zip(panels, scores.items(), strict=True):
        image = axes.imshow(values, cmap=WEIGHTS)
        axes.set(title=text(f"rotation.scores.{key}"), xlabel=text("rotation.key-position"))
        figure.colorbar(image, location="bottom", label=text("rotation.score"), shrink=0.9)
    panels[0].set_ylabel(text("rotation.query-position"))
    return figure
