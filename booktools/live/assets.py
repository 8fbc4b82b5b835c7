"""The Sphinx extension that gives live cells their script, style, words and Python."""

import html
import io
import json
import re
import shutil
from functools import cache
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from docutils import nodes
from sphinx.application import Sphinx

from booktools import editions
from booktools.editions import ROOT, read
from booktools.live import python
from booktools.reuse import digest, files_in
from booktools.site import wheel
from booktools.site.pages import language, makes_shared_files, write
from booktools.web import packages
from booktools.web.bundle import bundle

CELL = re.compile(r"""<div class="live-cell\b[^"]*"(?:"[^"]*"|'[^']*'|[^"'>])*>""")
SOURCE, RUNTIME = packages.SOURCE / "live", Path(__file__).with_name("runtime")


def words(edition: str) -> dict[str, str]:
    return editions.words(edition, Path(__file__).parent)


@cache
def version() -> str:
    """It names the folder of the scripts, so that a browser never mixes two builds' files."""
    ours = files_in(SOURCE, packages.SOURCE / "shared", Path(__file__).parent)
    return digest(ours, ROOT, packages.pins(), wheel.version(ROOT))[:10]


def attach(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if not CELL.search(context.get("body", "")):
        return
    said = words(language(app.config))
    app.add_css_file(f"live/{version()}/live.css", priority=900)  # after the book's own
    if packages.present():
        data = json.dumps(said, ensure_ascii=False).replace("<", r"\u003c")
        app.add_js_file(None, body=data, type="application/json", id="live-words")
        app.add_js_file(f"live/{version()}/live.js", loading_method="defer")
    else:
        note = f'<p class="live-note">{html.escape(said["not_built"])}</p>'
        context["body"] = CELL.sub(lambda opening: opening[0] + note, context["body"])


def runtime() -> bytes:
    """`booktools.live.runtime` as an archive that Python can import from."""
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for package in ("booktools", "booktools/live"):
            archive.writestr(ZipInfo(f"{package}/__init__.py"), "")
        for file in files_in(RUNTIME):
            archive.writestr(ZipInfo(file.relative_to(ROOT).as_posix()), file.read_bytes())
    return content.getvalue()


def publish(site: Path) -> None:
    """Into a site that has the library's wheel. `files.json` lists what the worker downloads."""
    shared = site / "_static" / "live"
    shutil.rmtree(shared, ignore_errors=True)
    own = shared / version()
    write(own / "live.css", read(SOURCE / "cell.css") + read(SOURCE / "result.css"))
    if not packages.present():
        return
    bundle(["live/live.js"], own, classic=True)
    bundle(["live/editor.js", "live/worker.js"], own)
    files = {role: Path(shutil.copy(file, shared)) for role, file in python.files().items()}
    files["runtime"] = shared / python.stamped("runtime.zip", content := runtime())
    files["runtime"].write_bytes(content)
    files["library"] = site / wheel.FOLDER / wheel.file_name(ROOT)
    listed = {
        role: {"url": file.relative_to(site).as_posix(), "bytes": file.stat().st_size}
        for role, file in files.items()
    }
    write(own / "files.json", json.dumps(listed))


def add_to_site(app: Sphinx, exception: Exception | None) -> None:
    if not exception and makes_shared_files(app.config):
        publish(Path(app.outdir))


def setup(app: Sphinx) -> None:
    # Late: the search and the notebooks must not see the note, and the wheel must be built.
    app.connect("html-page-context", attach, priority=900)
    app.connect("build-finished", add_to_site, priority=800)
