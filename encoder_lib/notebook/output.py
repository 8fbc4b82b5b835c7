"""Figures, tables and result lines as a cell's output."""

import html
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from encoder_lib.extras import require
from encoder_lib.messages import text
from encoder_lib.messages.numbers import number, with_minus

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def publish(page: str | None, markdown: str, plain: str) -> None:
    """One output: as HTML for the site and Jupyter, as Markdown, and as plain text.

    Colab typesets formulas in Markdown but not in HTML, so it is not offered the HTML.
    """
    forms = {"text/markdown": markdown, "text/plain": plain}
    if page and "google.colab" not in sys.modules:
        forms["text/html"] = page
    _display(forms)


def _display(forms: Mapping[str, object]) -> None:
    require("IPython.display", "notebooks").display(forms, raw=True)


def formula(latex: str) -> str:
    return f'<span class="math">\\({html.escape(latex)}\\)</span>'


def inline_html(words: str) -> str:
    """`words` as HTML: escaped, with each $…$ as a formula that keeps its punctuation with it."""

    def unbroken(found: re.Match[str]) -> str:
        return f'<span class="unbroken">{formula(html.unescape(found[1]))}{found[2]}</span>'

    return re.sub(r"\$([^$]+)\$([,.;:)，。；：、）]*)", unbroken, html.escape(words))


def inline_markdown(words: str) -> str:
    """`words` as Markdown: each $…$ stays a formula, and nothing else is taken for markup."""

    def literal(found: re.Match[str]) -> str:
        if found[1]:  # in a table, a bar would end the cell
            return found[1].replace(r"\|", r"\Vert ").replace("|", r"\vert ").replace(" $", "{}$")
        return f"&#{ord(found[0])};"

    return re.sub(r"(\$[^$]+\$)|[\\`*_~<>&|#$\[\]\n]", literal, words)


def markdown_formula(latex: str) -> str:
    """A formula on a line of its own."""
    return f"$${' '.join(latex.splitlines())}$$"


def say(key: str, /, **values: object) -> None:
    """One result line: the catalogue's message `key`, filled with `values`."""
    words = text(key, **values)
    publish(f'<p class="said">{inline_html(words)}</p>', inline_markdown(words), words)


def show(figure: "Figure") -> None:
    """A figure. Jupyter shows no SVG in a notebook that it has not run, so a PNG goes with it.

    Only the forms in IPython's `DisplayFormatter.active_types` are made. With neither, the figure
    is still drawn, so that a fault in it shows.
    """
    from encoder_lib.figures.export import to_png, to_svg

    shell = require("IPython", "notebooks").get_ipython()
    wanted = shell.display_formatter.active_types if shell else ()
    makers = {"image/svg+xml": to_svg, "image/png": to_png}
    if forms := {kind: make(figure) for kind, make in makers.items() if kind in wanted}:
        _display(forms)
    else:
        figure.draw_without_rendering()
        _display({"text/plain": repr(figure)})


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
    publish(f'<div class="scroll">{content}</div>', _markdown_table(head, body), plain)


def _markdown_table(head: list[list[str]], body: list[list[str]]) -> str:
    titles = head[0] if head else [""] * len(body[0])  # Markdown has no table without a header
    rows = [titles, [":--", *["--:"] * (len(titles) - 1)], *body]
    return "\n".join(f"| {' | '.join(map(inline_markdown, cells))} |" for cells in rows)


def _cell(value: Any, number_format: str) -> str:
    if isinstance(value, str):
        return value
    value = value.item() if hasattr(value, "item") else value
    return with_minus(f"{value:,}") if isinstance(value, Integral) else number(value, number_format)
