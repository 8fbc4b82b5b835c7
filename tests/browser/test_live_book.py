"""Every live cell of the book runs as written, and ends in the kind of result that its code asks."""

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
    found = (cell for page in pages for cell in parse(page).select(".live-cell"))
    return {json.loads(cell["data-live"])["key"]: cell for cell in found}


@pytest.fixture(scope="module")
def all_cells(browser, site, site_url):
    """They are put on one page, so that Python starts once."""
    path = "book/en/scaling.html"
    before, _, rest = read(site / path).partition('<article class="bd-article">')
    article = "".join(f'<div id="{key}">{cell}</div>' for key, cell in cells(site, "en").items())
    html = f'{before}<article class="bd-article">{article}{rest[rest.index("</article>") :]}'
    with lasting_page(browser, site_url, path, html) as page:
        yield page


@pytest.mark.parametrize("one", LIVE, ids=lambda one: one.key)
def test_a_cell_runs_as_written(all_cells, one):
    cell = Cell(all_cells.locator(f'[id="{one.key}"] > .live-cell'))
    status = cell.run()
    seen, tones = status.text_content(), set(cell.tones())
    print("SEEN", one.key, cell.tones(), seen[:80] if not tones else "")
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
