"""The Sphinx extension that puts a "Try it" panel after some of the chapters' still figures."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

from booktools.playground.panels import PANELS, Panel, render
from booktools.site.execution import new_log, project, record_of
from booktools.site.pages import language, makes_shared_files

logger = logging.getLogger(__name__)


def copy_data(app: Sphinx, panel: Panel) -> bool:
    """Put a panel's data into the site, and say whether its model could be had.

    The data is kept as a chapter's outputs are, so it is made in a process under the recorder.
    """
    name = f"playground-{panel.page}"
    cached, record = Path(app.config.nb_execution_cache_path, name), record_of(app, name)
    if not project(app).matches(record):
        shutil.rmtree(cached, ignore_errors=True)
        log = new_log(app)
        command = [sys.executable, "-m", __name__, panel.page, str(cached)]
        subprocess.run(command, env=os.environ | {"BOOK_USES": str(log)}, check=True)
        if not cached.is_dir():
            return False
        project(app).keep(log, record)
    target = Path(app.outdir, "_static", "playground", "data", panel.page)
    shutil.copytree(cached, target, dirs_exist_ok=True)
    return True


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
    # For the browser's cache.
    version = project(app).everything + Path(app.config.nb_execution_cache_path).name
    html = render(panel, edition, version)
    context["body"] = body[:start] + body[start:].replace("</figure>", f"</figure>\n{html}", 1)
    app.add_css_file("playground/playground.css")
    for script in ("playground", panel.kind):
        app.add_js_file(f"playground/{script}.js", loading_method="defer")


def setup(app: Sphinx) -> None:
    # Late, so that neither the search nor the notebooks to download see a panel.
    app.connect("html-page-context", attach, priority=900)
