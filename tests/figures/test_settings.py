"""A figure is drawn in the book's style, and the reader's own settings stay as they are."""

import io
import pickle

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from matplotlib.figure import Figure

from encoder_lib import messages
from encoder_lib.figures import style
from encoder_lib.figures.attend import token_maps
from encoder_lib.figures.export import to_png, to_svg

READERS = {"font.size": 17, "font.family": "serif", "xtick.labelsize": 20, "ytick.color": "red"}


@pytest.fixture(params=["default", ["ggplot", READERS]], ids=["default", "own"])
def readers_style(request):
    with matplotlib.style.context(request.param):
        yield


def add_to(figure):
    """As a chapter may, with no more than matplotlib's own calls."""
    left, right = figure.subplots(1, 2)
    image = left.imshow(np.arange(6.0).reshape(2, 3))
    figure.colorbar(image, cax=left.inset_axes((1.05, 0, 0.05, 1))).set_ticks([0, 2, 5])
    right.xaxis.set_ticks([0, 1], ["a", "b"])
    right.plot([0, 1], label="$x$")
    right.twinx().set(yscale="log", ylabel="y")
    right.legend()
    figure.suptitle("title")
    return figure


def saved(figure):
    buffer = io.BytesIO()
    figure.savefig(buffer, format="raw", dpi=40)
    return buffer.getvalue()


def test_drawing_and_saving_leave_the_readers_settings(readers_style):
    before = dict(matplotlib.rcParams)
    figure = token_maps(["a", "b"], {"one": np.eye(2)}, "title")
    to_svg(figure), to_png(figure)
    with pytest.raises(ValueError):
        figure.axes[0].plot([1], [1, 2])
    assert dict(matplotlib.rcParams) == before


def test_the_picture_is_what_matplotlib_draws_under_the_books_settings(readers_style):
    ours = style.new_figure(3)
    with matplotlib.rc_context(ours.settings):
        plain = Figure(figsize=(style.WIDTH, 3), layout="constrained", facecolor="white")
        expected = saved(add_to(plain))
    assert saved(add_to(ours)) == expected


def test_a_figure_keeps_its_languages_font_and_can_be_pickled(monkeypatch):
    figure, _ = style.subplots()
    monkeypatch.setattr(messages, "_language", "zh")
    style.subplots()
    (axes,) = pickle.loads(pickle.dumps(figure)).axes
    assert axes.text(0, 0, "a").get_fontfamily()[0] == "DejaVu Sans"


def test_other_kinds_of_axes_can_be_asked_for():
    assert style.new_figure(3).add_subplot(projection="polar").name == "polar"
