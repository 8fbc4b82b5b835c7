"""The feed-forward network: its shape, a tiny one in full, and what ReLU adds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from encoder_lib.figures import style
from encoder_lib.figures.diagram import arrow, box, canvas, cells, label
from encoder_lib.messages import text
from encoder_lib.messages.numbers import number, with_minus


def each_position(words: Sequence[str], x: Any, before: Any, hidden: Any, output: Any) -> Figure:
    """Two words going through the same network. A cell stands for one entry in 128."""
    figure, axes = canvas(4.4)
    columns = (1.75, 4.15)
    stages = [
        (x, style.TOKEN, "m"),
        (before, style.FEED_FORWARD, "a"),
        (hidden, style.FEED_FORWARD, "u"),
        (output, style.FEED_FORWARD, "f"),
    ]
    steps = [r"$\times\, W_1 + b_1$", text("feed_forward.relu"), r"$\times\, W_2 + b_2$"]
    for i, (matrix, colour, symbol) in enumerate(stages):
        y = 0.55 + 1.18 * i
        label(axes, (0.28, y + 0.1), f"${symbol}$", fontsize=13)
        label(axes, (0.28, y - 0.12), str(matrix.shape[1]), fontsize=10, color=style.MUTED)
        for centre, row in zip(columns, matrix, strict=True):
            shown = np.asarray(row[::128])
            cells(axes, (centre, y), shown, colour, cell=(0.135, 0.24))
            for j in np.flatnonzero(shown == 0):
                at = (centre + (j + 0.5 - len(shown) / 2) * 0.135, y - 0.01)
                label(axes, at, "0", fontsize=10)
    for i, step in enumerate(steps):
        y = 1.14 + 1.18 * i
        box(axes, (sum(columns) / 2, y), (3.4, 0.34), step, style.MUTED)
        for centre in columns:
            arrow(axes, (centre, y - 0.46), (centre, y - 0.17))
            arrow(axes, (centre, y + 0.17), (centre, y + 0.46))
    for centre, word in zip(columns, words, strict=True):
        label(axes, (centre, 0.22), word, fontweight="bold")
    return figure


def tiny_network(x: Any, w1: Any, w2: Any, before: Any, hidden: Any, output: Any) -> Figure:
    """Every unit of a small network with its value. Each weight is 1, −1 or 0 (not drawn)."""
    figure, axes = canvas(3.1)
    layers = {"input": x, "before": before, "hidden": hidden, "output": output}
    places = []
    for i, (name, values) in enumerate(layers.items()):
        across = 0.55 + 1.43 * i
        heights = 1.5 - 0.75 * (np.arange(len(values)) - (len(values) - 1) / 2)
        places.append(np.array([(across, y) for y in heights]))
        label(axes, (across, 2.83), text(f"feed_forward.{name}"), fontsize=10, linespacing=1.6)
        colour = style.FEED_FORWARD if i else style.TOKEN
        for y, value in zip(heights, values, strict=True):
            fill = style.tint(colour, 0.35 if value else 0)
            axes.add_patch(Circle((across, y), 0.21, facecolor=fill, edgecolor=colour, zorder=3))
            label(axes, (across, y), number(value))
    looks: dict[int, Any] = {
        1: {"color": style.WITH},
        -1: {"color": style.WITHOUT, "linestyle": "--"},
    }
    for i, matrix in ((0, w1), (2, w2)):
        for (start, end), weight in np.ndenumerate(np.asarray(matrix)):
            if weight:
                line = np.stack([places[i][start], places[i + 1][end]]).T
                axes.plot(*line, linewidth=1.5, **looks[weight])
    for start, end in zip(places[1], places[2], strict=True):
        arrow(axes, (start[0] + 0.21, start[1]), (end[0] - 0.21, end[1]))
        label(axes, ((start[0] + end[0]) / 2, start[1] + 0.13), "ReLU", fontsize=10)
    for weight, look in looks.items():
        words = with_minus(text("feed_forward.weight", weight=weight))
        axes.plot([], [], linewidth=1.5, label=words, **look)
    axes.legend(loc="lower center", ncols=2)
    return figure


def straight_and_bent(words: Sequence[str], fractions: Any, bent: Any, straight: Any) -> Figure:
    """One entry of the output, as the input moves in a straight line from one word to the other."""
    figure, axes = style.subplots(height=2.9)
    axes.plot(fractions, bent, color=style.WITH, label=text("feed_forward.with-relu"))
    without = text("feed_forward.without-relu")
    axes.plot(fractions, straight, color=style.WITHOUT, linestyle="--", label=without)
    axes.set_xticks([0, 1], words)
    axes.set(xlabel=text("feed_forward.along"), ylabel=text("feed_forward.one-output"))
    figure.legend(loc="outside upper center", ncols=2)
    return figure
