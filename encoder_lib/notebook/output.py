"""Figures, tables and result lines as a cell's output."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from encoder_lib.extras import require
from encoder_lib.messages import text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def publish(kind: str, content: str, plain: str) -> None:
    """Output `content` of the MIME type `kind`, with `plain` for where that cannot be shown."""
    _display({kind: content, "text/plain": plain})


def _display(forms: Mapping[str, object]) -> None:
    require("IPython.display", "notebooks").display(forms, raw=True)


def formula(latex: str) -> str:
    return f'<span class="math">\\({html.escape(latex)}\\)</span>'


def inline_html(words: str) -> str:
    """`words` as HTML: escaped, with each $…$ as a formula that keeps its punctuation with it."""

    def unbroken(found: re.Match[str]) -> str:
        return f'<span class="unbroken">{formula(html.unescape(found[1]))}{found[2]}</span>'

    return re.sub(r"\$([^$]+)\$([,.;:)，。；：、）]*)", unbroken, html.escape(words))


def say(key: str, /, **values: object) -> None:
    """One result line: the catalogue's message `key`, filled with `values`."""
    words = text(key, **values)
    publish("text/html", f'<p class="said">{inline_html(words)}</p>', words)


def show(figure: "Figure") -> None:
    """A figure. Jupyter shows no SVG in a notebook that it has not run, so a PNG goes with it."""
    from encoder_lib.figures.export import to_png, to_svg

    _display({"image/svg+xml": to_svg(figure), "image/png": to_png(figure)})


def table(
    rows: Mapping[str, Iterable[Any]], header: Sequence[str] = (), number_format: str = ".2f"
) -> None:
    """Labelled rows of numbers or words. `header` names the columns, the labels' own or not."""
    body = [[label, *(_cell(v, number_format) for v in row)] for label, row in rows.items()]
    head = [[""] * (len(body[0]) - len(header)) + list(header)] if header else []

    def line(cells: list[str], first: str, rest: str) -> str:
        tags = [first] + [rest] * (len(cells) - 1)
        pairs = zip(tags, map(inline_html, cells), strict=True)
        return "<tr>" + "".join(f"<{t}>{cell}</{t[:2]}>" for t, cell in pairs) + "</tr>"

    top = "".join(line(cells, 'th scope="col"', 'th scope="col"') for cells in head)
    below = "".join(line(cells, 'th scope="row"', "td") for cells in body)
    content = f'<table class="numbers"><thead>{top}</thead><tbody>{below}</tbody></table>'
    plain = "\n".join("  ".join(cells) for cells in head + body)
    publish("text/html", f'<div class="scroll">{content}</div>', plain)


def _cell(value: Any, number_format: str) -> str:
    if isinstance(value, str):
        return value
    value = value.item() if hasattr(value, "item") else value
    digits = f"{value:,}" if isinstance(value, Integral) else f"{float(value):z{number_format}}"
    return digits.replace("-", "−")
