"""The Sphinx extension that makes the site. Each module is an extension with one job."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

MODULES = (
    "translation",
    "anchors",
    "place",
    "tooltips",
    "execution",
    "theme",
    "icons",
    "mathjax",
    "prose",
    "solutions",
    "folds",
    "figure_files",
    "encoder_map",
    "ledger",
    "download",
    "worksheet",
    "worksheet_table",
    "offered",
    "wheel",
    "api",
)


def setup(app: Sphinx) -> ExtensionMetadata:
    for module in MODULES:
        app.setup_extension(f"{__name__}.{module}")
    return {}
