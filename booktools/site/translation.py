"""Give a Chinese page its code as Sphinx reads it."""

from pathlib import Path

from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from booktools.cells import with_code


def fill(app: Sphinx, docname: str, source: list[str]) -> None:
    try:
        source[0] = with_code(Path(app.env.doc2path(docname)))
    except (ValueError, OSError) as error:
        raise ExtensionError(f"{docname} could not be read. {error}") from None


def setup(app: Sphinx) -> None:
    app.connect("source-read", fill, priority=100)  # before all else that reads a source
