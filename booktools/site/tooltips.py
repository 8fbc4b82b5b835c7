"""Translate the tooltips and labels that Sphinx, the theme and MyST-NB write in English.

Most of them are not in any message catalogue, so they are replaced in the finished pages.
"""

import re
from pathlib import Path

from sphinx.application import Sphinx

from booktools.editions import read, words
from booktools.site.pages import language, write

LABEL = re.compile(r'\b(title|aria-label)="([A-Z][^"]*)"')


def translate(app: Sphinx, exception: Exception | None) -> None:
    said = words(language(app.config))
    for page in Path(app.outdir, "book").rglob("*.html"):
        write(page, LABEL.sub(lambda m: f'{m[1]}="{said.get(m[2], m[2])}"', read(page)))


def setup(app: Sphinx) -> None:
    app.connect("build-finished", translate)
