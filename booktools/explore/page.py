"""The Sphinx extension that turns the steps of the page `explore` into the explorer."""

import json
import shutil
from html import escape
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from booktools.editions import read, words
from booktools.reuse import digest, files_in
from booktools.site.encoder_map import draw
from booktools.site.execution import kept_folder, version
from booktools.site.pages import language, write
from booktools.web import packages
from booktools.web.bundle import bundle
from encoder_lib.figures import style

OPENING = '<div class="explorer docutils">'
FOLDER = "_static/explore"
COLOURS = {
    "token": style.TOKEN,
    "query": style.QUERY,
    "key": style.KEY,
    "value": style.VALUE,
    "mixed": style.MIXED,
    "position": style.POSITION,
    "feed-forward": style.FEED_FORWARD,
    "norm": style.NORM,
    "above": style.WITH,
    "below": style.WITHOUT,
}


def add_files(app: Sphinx) -> None:
    target = Path(app.outdir, FOLDER)
    name = f"explore-{digest([packages.FETCHED], packages.FOLDER)}"  # the data holds the runtime
    manifest = "null"
    if data := kept_folder(app, name, "booktools.explore.data"):
        shutil.copytree(data, target / "data", dirs_exist_ok=True)
        manifest = read(data / "manifest.json")
    write(target / "manifest.js", f"window.explorerManifest = {manifest};\n")
    bundle(["explore/main.js"], target, classic=True)
    bundle(["explore/engine/worker.js"], target)


def scripts(app: Sphinx, said: dict[str, str]) -> str:
    folder = f"../../{FOLDER}"
    stamp = digest(files_in(packages.SOURCE), packages.SOURCE, version(app))  # for the browser
    settings = {"words": said, "folder": f"{folder}/data/", "worker": f"{folder}/worker.js?{stamp}"}
    data = json.dumps(settings, ensure_ascii=False).replace("<", "\\u003c")
    return (
        f'<link rel="stylesheet" href="{folder}/main.css?{stamp}">'
        f'<script type="application/json">{data}</script>'
        f'<script defer src="{folder}/manifest.js?{stamp}"></script>'
        f'<script defer src="{folder}/main.js?{stamp}"></script>'
    )


def attach(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if OPENING not in context.get("body", ""):
        return
    edition = language(app.config)
    said = words(edition, Path(__file__).parent)
    colours = "; ".join(f"--{name}: {colour}" for name, colour in COLOURS.items())
    notice = said["needs_script" if packages.present() else "no_packages"]
    html = f'<div class="explorer" style="{colours}"><p class="x-notice">{escape(notice)}</p>'
    if packages.present():
        html += f"<template>{draw(app, set(), steps=True)}</template>{scripts(app, said)}"
        # The editions build side by side, and the English one makes all the other shared files.
        if edition == "zh" or not app.config.book_has_twin:
            add_files(app)
    context["body"] = context["body"].replace(OPENING, html)


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", attach, priority=900)  # after the search has read the page
