"""Put each derivation on its page: as a `.live-cell`, or with a line that says what it needs.

`booktools.site.folds` places the folded ones, and the page's script makes the editor.
"""

import json
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging

from booktools.editions import words
from booktools.live.page import Derivation, derivations
from booktools.site.pages import language

logger = logging.getLogger(__name__)


def html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


def live(cell: nodes.Element) -> Derivation | None:
    one = cell.get("derivation")
    return one if one and not one.lacks else None


def opening(cell: nodes.Element) -> nodes.raw:
    one = cell["derivation"]
    data = {"key": one.key, "code": one.code, "prelude": one.prelude}
    data |= {"notebook": cell["notebook"], "partial": one.partial}
    quoted = escape(json.dumps(data, ensure_ascii=False), quote=False).replace("'", "&#39;")
    return html(f"<div class=\"live-cell\" data-live='{quoted}'>")


def mark(one: Derivation, said: dict[str, str]) -> str:
    """What tells a reader, from outside a fold, that its code can be run."""
    return f'<span class="live-mark">{said["run_proof" if one.proves else "run_code"]}</span>'


def notice(cells: list[nodes.Element], said: dict[str, str]) -> list[nodes.Node]:
    """The line under a listing of `cells`, if one of them is a derivation that is not live."""
    stuck = [cell for cell in cells if "derivation" in cell and not live(cell)]
    if not stuck:
        return []
    link = f'<a href="{stuck[-1]["notebook"]}" download>{said["needs_notebook"]}</a>'
    line = said["needs"].format(package=stuck[-1]["derivation"].lacks, notebook=link)
    return [html(f'<p class="needs-notebook">{line}</p>')]


def find(app: Sphinx, docname: str, source: list[str]) -> None:
    """Before the page runs, so that its author hears of a fault at once."""
    found = app.env.temp_data["derivations"] = derivations(Path(docname).name, source[0])
    for one in found:
        if one.fault:
            logger.warning(one.fault, location=(docname, one.cell.line))


def attach(app: Sphinx, doctree: nodes.document) -> None:
    found = {one.cell.index: one for one in app.env.temp_data["derivations"]}
    notebook = f"../../notebooks/{language(app.config)}/{Path(app.env.docname).name}.ipynb"
    for cell in doctree.findall(nodes.container):
        if cell.get("nb_element") == "cell_code" and cell["cell_index"] in found:
            cell["derivation"], cell["notebook"] = found[cell["cell_index"]], notebook


class MarkVisible(SphinxPostTransform):
    default_priority = 200  # once folded code has left its cell, and MyST-NB has had its turn
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        said = words(language(self.config))
        for cell in [one for one in self.document.findall(nodes.container) if "derivation" in one]:
            parts = {one.get("nb_element"): one for one in cell.findall(nodes.container)}
            if (code := parts.get("cell_code_source")) is None:
                continue
            home, at = code.parent, code.parent.index(code)
            if not live(cell):
                home[at + 1 : at + 1] = notice([cell], said)
                continue
            built = home[at + 1 :]
            built = [html('<div class="live-built">'), *built, html("</div>")] if built else []
            home[at:] = [opening(cell), code, *built, html("</div>")]


def setup(app: Sphinx) -> None:
    app.setup_extension("booktools.live.assets")
    app.connect("source-read", find)
    app.connect("doctree-read", attach)
    app.add_post_transform(MarkVisible)
