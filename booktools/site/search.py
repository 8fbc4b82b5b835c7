"""Each edition's search page, and the text that `_static/search.js` looks through.

Sphinx's own search cuts a Chinese query differently from its index, and ranks a passing mention
with a whole chapter. A book this small needs no index: the page searches the text itself.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from booktools.editions import words
from booktools.site.pages import language, numbered_title, parse, reading_order, write

NOT_TEXT = (
    ".headerlink, .section-number, .toctree-wrapper, .cell_output pre, summary, script, style,"
    " .needs-notebook"
)


def sections(body: str) -> list[dict[str, str]]:
    """The anchor, heading and own text of each section of a page."""
    soup = parse(body)
    for element in soup.select(f"{NOT_TEXT}, .math"):
        element.replace_with(" … " if "math" in element.get_attribute_list("class") else "")
    found = []
    for section in reversed(soup.select("section:has(> :is(h1, h2, h3, h4)), dl.py")):
        section.extract()  # inner ones first, so that no text is counted twice
        heading = section.select("h1, h2, h3, h4, .sig-name")[0].extract()
        anchor = section.get("id") or section.select(".sig")[0].get("id", "")
        text = " ".join(section.get_text().split())
        found.append({"anchor": str(anchor), "heading": heading.get_text(), "text": text})
    return found[::-1]


def switch_off_sphinx_search(app: Sphinx) -> None:
    app.builder.search = False  # type: ignore[attr-defined]


def collect(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if doctree is not None:
        app.env.metadata[pagename]["sections"] = sections(context["body"])


def search_page(app: Sphinx) -> Iterator[tuple[str, dict, str]]:
    edition = language(app.config)
    pages = [
        {
            "name": Path(name).name,
            "title": numbered_title(app.env, name),
            "sections": app.env.metadata[name]["sections"],
        }
        for name in reading_order(app.env)
    ]
    # A script, because a page opened from disk may not fetch JSON.
    script = f"const BOOK_TEXT = {json.dumps(pages, ensure_ascii=False)};\n"
    write(Path(app.outdir) / "book" / edition / "search-text.js", script)
    yield f"book/{edition}/search", {"title": words(edition)["search"]}, "search-page.html"


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", switch_off_sphinx_search)
    app.connect("html-page-context", collect)
    app.connect("html-collect-pages", search_page)
