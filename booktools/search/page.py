"""The Sphinx extension that makes each edition's search page, in place of Sphinx's own."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from booktools.editions import words
from booktools.reuse import digest, files_in
from booktools.search import signposts
from booktools.search.sections import sections
from booktools.site.pages import language, numbered_title, reading_order, write
from booktools.web import packages
from booktools.web.bundle import bundle

#: Their entries lead to other pages' sections, so of these two only the opening is found.
SIGNPOSTS = ("glossary", "questions")


def switch_off_sphinx_search(app: Sphinx) -> None:
    app.builder.search = False  # type: ignore[attr-defined]


def collect(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if doctree is not None:
        found, homes = sections(context["body"])
        if Path(pagename).name in SIGNPOSTS:
            del found[1:], found[0].prose[1:]
        app.env.metadata[pagename] |= {"sections": found, "homes": homes}


def book_text(app: Sphinx) -> dict:
    """The sections, and the terms and questions with the place in that list where each leads."""
    listed: list[dict] = []
    places = {}
    for name in reading_order(app.env):
        page = {"page": Path(name).name, "chapter": numbered_title(app.env, name)}
        for section in app.env.metadata[name]["sections"]:
            places[name, section.anchor] = len(listed)
            listed.append(page | asdict(section))
    leads = {
        label: places.get((name, app.env.metadata[name].get("homes", {}).get(target)))
        for label, (name, target) in app.env.domaindata["std"]["anonlabels"].items()
        if name in app.env.found_docs
    }
    book, edition = Path(app.srcdir, "book"), language(app.config)
    kinds = {"terms": signposts.terms, "questions": signposts.questions}
    return {"sections": listed} | {  # in a draft, some lead nowhere
        kind: [{**entry, "section": leads.get(entry["label"])} for entry in read(book, edition)]
        for kind, read in kinds.items()
    }


def search_page(app: Sphinx) -> Iterator[tuple[str, dict, str]]:
    edition, version = language(app.config), None
    folder = Path(app.outdir) / "book" / edition
    if packages.present():
        # Scripts, because a page opened from disk may not fetch JSON.
        text = json.dumps(book_text(app), ensure_ascii=False)
        write(folder / "search-text.js", f"const BOOK_TEXT = {text};\n")
        bundle(["search/search.js"], folder, classic=True)
        version = digest([f for f in files_in(folder) if f.suffix == ".js"], folder)
    context = {"title": words(edition)["search"], "search_version": version}
    yield f"book/{edition}/search", context, "search-page.html"


def setup(app: Sphinx) -> None:
    app.add_css_file("search.css", priority=900)
    # Before landing.js, and before MathJax takes the formulas' TeX away.
    app.add_js_file("mark.js", priority=400, loading_method="defer")
    app.connect("builder-inited", switch_off_sphinx_search)
    app.connect("html-page-context", collect)
    app.connect("html-collect-pages", search_page)
