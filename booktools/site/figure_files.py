"""Each figure as a PNG and an SVG under its own name, and a line that offers them with its terms.

The PNG is drawn from the page's own SVG, and kept for the next build.
"""

import hashlib
from html import escape
from pathlib import Path

from docutils import nodes
from resvg_py import svg_to_bytes
from sphinx.application import Sphinx
from sphinx.util import logging

from booktools.editions import words
from booktools.site.offered import offer
from booktools.site.pages import language

logger = logging.getLogger(__name__)

FOLDER = "figures"  # in the site
SLIDE = (1920, 1080)  # a PNG is as large as fits in this
#: The photographs in each figure. Their credits in words.toml follow `skimage.data`'s docstrings.
PHOTOGRAPHS = {
    "fig-detr-pipeline": ["cup"],
    "fig-detr-padding": ["cup", "astronaut"],
    "fig-detr-objects": ["cup", "astronaut"],
    "fig-detr-attention": ["cup"],
    "fig-detr-your-own": ["cat"],
    "fig-decoder-looks": ["cup"],
    "fig-decoder-matching": ["cup"],
}


def as_png(svg: bytes, kept: Path) -> bytes:
    file = kept / f"{hashlib.sha256(svg + str(SLIDE).encode()).hexdigest()}.png"
    if not file.exists():
        png = svg_to_bytes(
            svg.decode(),
            width=SLIDE[0],
            height=SLIDE[1],
            dpi=96,  # or it cannot read a size in points
            background="white",
            skip_system_fonts=True,
        )
        kept.mkdir(exist_ok=True)
        unfinished = file.with_suffix(".part")
        unfinished.write_bytes(png)
        unfinished.replace(file)
    return file.read_bytes()


def line(name: str, files: list[str], said: dict[str, str]) -> nodes.raw:
    links = []
    for file in files:
        kind = file.rpartition(".")[2].upper()
        title = escape(said["figure_download"].format(kind=kind))
        links.append(
            f'<a href="../../{FOLDER}/{file}" download="{file}" title="{title}"'
            f' aria-label="{title}">{kind}</a>'
        )
    links.append(f'<a href="../../licences.txt">{said["figure_licence"]}</a>')
    credits = [f"<span>{said[f'photo_{photo}']}</span>" for photo in PHOTOGRAPHS.get(name, [])]
    icon = '<i class="fa-solid fa-download" aria-hidden="true"></i>'
    html = f'<div class="figure-download">{icon} {" ".join(links + credits)}</div>'
    return nodes.raw("", html, format="html")


def add_files(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    edition, folder = language(app.config), Path(app.outdir, FOLDER)
    for image in doctree.findall(nodes.image):
        figure, file = image.parent, Path(app.srcdir, image["uri"])
        if not (isinstance(figure, nodes.figure) and figure["names"] and file.suffix == ".svg"):
            logger.warning("to be downloaded, a figure needs a name and an SVG", location=figure)
            continue
        name, svg = figure["names"][0], file.read_bytes()
        if b"data:image/jpeg" in svg and name not in PHOTOGRAPHS:
            logger.warning(f"{name} holds a photograph: credit it in {__name__}", location=figure)
        png = as_png(svg, Path(app.config.nb_execution_cache_path, FOLDER))
        stem = name.removeprefix("fig-") + ("" if edition == "en" else f".{edition}")
        files = {f"{stem}.png": png, f"{stem}.svg": svg}
        folder.mkdir(parents=True, exist_ok=True)
        for copy, content in files.items():
            (folder / copy).write_bytes(content)
            offer(folder / copy)
        figure.insert(1, line(name, [*files], words(edition)))


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", add_files)
