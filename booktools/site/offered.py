"""A link with `download` saves its file from a page that was opened from disk, too.

There a browser shows a text file in place of saving it, and lets no script read it. But it does run
a script, so one beside the file holds a copy, which `offered.js` loads on the click.
"""

import base64
import gzip
from pathlib import Path

from sphinx.application import Sphinx

from booktools.site.pages import write


def offer(file: Path) -> None:
    """Let any `<a download>` to this file of the built site work from `file://`."""
    packed = base64.b64encode(gzip.compress(file.read_bytes(), 6, mtime=0)).decode()
    write(file.with_name(f"{file.name}.js"), f'document.currentScript.packed = "{packed}";\n')


def offer_downloads(app: Sphinx, exception: Exception | None) -> None:
    """The files that pages name in `{download}`."""
    if not exception:
        for _, copy in app.env.dlfiles.values():
            offer(Path(app.outdir, "_downloads", copy))


def setup(app: Sphinx) -> None:
    app.add_js_file("offered.js", loading_method="defer")
    app.connect("build-finished", offer_downloads)
