"""The Sphinx extension that puts a "Try it" panel after some of the chapters' still figures."""

import shutil
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

from booktools.playground.panels import PANELS, Panel, render
from booktools.site.execution import kept_folder, version
from booktools.site.pages import language, makes_shared_files

logger = logging.getLogger(__name__)


def copy_data(app: Sphinx, panel: Panel) -> bool:
    """Put a panel's data into the site, and say whether its model could be had."""
    if data := kept_folder(app, f"playground-{panel.page}", __name__, panel.page):
        target = Path(app.outdir, "_static", "playground", "data", panel.page)
        shutil.copytree(data, target, dirs_exist_ok=True)
    return data is not None


def attach(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if doctree is None or not (panel := PANELS.get(Path(pagename).name)):
        return
    body, edition = context["body"], language(app.config)
    start = body.find(f' id="{panel.still}"')
    if start < 0:
        if 'class="not-run"' not in body:
            logger.warning(
                f"the interactive figure needs a figure {panel.still}", location=pagename
            )
        return
    if makes_shared_files(app.config) and not copy_data(app, panel):
        return
    html = render(panel, edition, version(app))
    context["body"] = body[:start] + body[start:].replace("</figure>", f"</figure>\n{html}", 1)
    app.add_css_file("playground/playground.css")
    for script in ("files", "playground", panel.kind):
        app.add_js_file(f"playground/{script}.js", loading_method="defer")


def setup(app: Sphinx) -> None:
    app.add_js_file("playground/sliders.js", loading_method="defer")  # for the explorer's too
    # Late, so that neither the search nor the notebooks to download see a panel.
    app.connect("html-page-context", attach, priority=900)
