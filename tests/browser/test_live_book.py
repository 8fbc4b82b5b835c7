"""Every live cell of the book runs as written, and ends in the kind of result that it should."""

import json
import re
from functools import cache

import pytest

from booktools.editions import read, sources
from booktools.live.page import derivations
from booktools.site.pages import parse
from tests.browser.live_cells import Cell, lasting_page

pytestmark = pytest.mark.usefixtures("needs_packages")

CHAPTERS = [page for page in sources("en") if "{code-cell}" in read(page)]
LIVE = [one for page in CHAPTERS for one in derivations(page.stem, read(page)) if not one.lacks]
PROVED = {"all", "fixed"}


@cache
def cells(site, language):
    """The markup of an edition's live cells, by key."""
    pages = (read(site / "book" / language / f"{page.stem}.html") for page in CHAPTERS)
    articles = (parse(page[page.index("<article") : page.index("</article>")]) for page in pages)
    found = [cell for article in articles for cell in article.select(".live-cell")]
    for built in (built for cell in found for built in cell.select(".live-built")):
        built.decompose()  # its formulas take long to typeset
    return {json.loads(cell["data-live"])["key"]: cell for cell in found}


@pytest.fixture(scope="module")
def all_cells(browser, site, site_url):
    """They are put on one page, so that Python starts once. Each is hidden until its turn."""
    path, opening = "book/en/embeddings.html", '<article class="bd-article">'
    hidden = (f'<div id="{key}" hidden>{cell}</div>' for key, cell in cells(site, "en").items())
    html = read(site / path).replace(opening, f"{opening}<div>{''.join(hidden)}</div>")
    with lasting_page(browser, site_url, path, html) as page:
        yield page


@pytest.mark.parametrize("one", LIVE, ids=lambda one: one.key)
def test_a_cell_runs_as_written(all_cells, one):
    cell = Cell(all_cells.locator(f'[id="{one.key}"]'))
    cell.element.evaluate(
        "shown => [...shown.parentNode.children].forEach(e => e.hidden = e != shown)"
    )
    status = cell.run()
    seen, tones = status.text_content(), set(cell.tones())
    assert not tones & {"error", "undecided", "unchecked"}, seen
    # A failure of the worker, cut output, and TeX that was not typeset.
    assert not status.locator(".live-progress > *, .live-tex, mjx-merror").count(), seen
    assert cell.said["cut"] not in seen
    assert seen.strip()
    if "raise NotImplementedError" in one.code:
        assert tones == {"unwritten"}, seen
    elif "attempt(" in one.code:
        assert tones and tones <= PROVED | {"false"}, seen
    elif "twin=" in one.code:
        assert tones & PROVED and "quiet" in tones, seen
    elif re.search(r"^(chain|prove_\w+)\(.*\)\Z", one.code, re.MULTILINE):
        assert tones & PROVED and "false" not in tones, seen
    assert status.locator(".live-card:has(> .live-formula):not(:has(mjx-container))").count() == 0


def test_the_chinese_edition_has_the_same_cells(site):
    def code(language):
        data = (json.loads(cell["data-live"]) for cell in cells(site, language).values())
        return [(one["key"], one["prelude"], one["code"]) for one in data]

    assert code("zh") == code("en") == [(one.key, one.prelude, one.code) for one in LIVE]
