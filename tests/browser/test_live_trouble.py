"""A loop without end, a bad connection, a reload or a page on disk: a message, and no edit lost."""

import json
import re

import pytest
from playwright.sync_api import expect

from booktools.browser import settle
from booktools.editions import read
from booktools.live.assets import words
from tests.browser.live_cells import Cell, lasting_page

pytestmark = pytest.mark.usefixtures("needs_packages")

SAID = words("en")
PAGE = "book/en/shift-is-rotation.html"
LOOP = "print('began')\nwhile True: print('again')"


def test_a_first_visit_loads_no_python_and_no_editor(visit):
    page = visit(PAGE)
    loaded = page.evaluate("performance.getEntriesByType('resource').map(one => one.name)")
    assert sorted(
        url.rpartition("/")[2].partition("?")[0] for url in loaded if "/live/" in url
    ) == [
        "live.css",
        "live.js",
    ]
    cell = Cell.first(page)
    expect(cell.button("run")).to_have_count(1)
    expect(cell.status).to_have_count(1)
    page.emulate_media(media="print")
    expect(cell.button("run")).to_be_hidden()


def test_an_edit_survives_a_reload_and_a_reset_can_be_undone(visit):
    page = visit(PAGE)
    cell = Cell.first(page)
    book = json.loads(cell.element.get_attribute("data-live"))["code"]
    before = cell.element.bounding_box()["height"]
    cell.element.locator(".highlight pre").first.click()
    expect(cell.textbox).to_be_focused()
    assert cell.element.bounding_box()["height"] == pytest.approx(before, abs=1)  # rounding
    cell.write("mine = 1")
    page.reload()
    expect(cell.textbox).to_have_text("mine = 1")
    expect(cell.element.get_by_text(SAID["edited"])).to_be_visible()
    cell.button("reset").click()
    assert cell.code() == book
    cell.button("undo").click()
    assert cell.code() == "mine = 1"
    cell.button("reset").click()
    page.reload()
    expect(cell.button("edit")).to_be_visible()
    assert page.evaluate("Object.values(localStorage)").count("mine = 1") == 0


def test_an_edit_that_cannot_be_kept_says_so(visit):
    page = visit(PAGE)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    cell = Cell.first(page)
    cell.write("mine = 1")
    expect(cell.element.get_by_text(SAID["unsaved"])).to_be_visible()


def test_a_loop_without_end_is_stopped_by_hand_or_at_the_limit(visit):
    page = visit("book/zh/scaling.html", 375, has_touch=True)
    page.clock.install()
    cell, said = Cell.first(page, "zh"), words("zh")
    cell.start(LOOP)
    cell.says(said["cut"])
    page.clock.fast_forward(10_000)
    cell.says(said["long"].format(seconds=120))
    page.clock.fast_forward(110_000)
    cell.says(said["limit"].format(seconds=120))
    assert cell.code() == LOOP
    cell.start()
    cell.says("began")
    # Another cell, in its fold, waits for its turn.
    fold = page.locator(".claim > details:has(.live-cell)").first
    fold.locator("summary").first.click()
    other = Cell(fold.locator(".live-cell"), "zh")
    other.start()
    other.says(said["waiting"])
    cell.button("stop").click()
    cell.says(said["stopped"])
    expect(other.wait()).to_contain_text("已证明")
    assert cell.code() == LOOP


def test_a_failed_or_slow_download_is_told_and_can_be_tried_again(browser, site, site_url):
    (listing,) = site.glob("_static/live/*/files.json")
    files = json.loads(read(listing))
    size = sum(file["bytes"] for name, file in files.items() if name != "numpy.zip") / 1e6
    with lasting_page(browser, site_url, PAGE) as page:
        cell, context = Cell.first(page), page.context
        context.route(re.compile(r"editor\.js"), lambda route: route.abort(), times=1)
        cell.button("edit").click()
        cell.says(SAID["no_editor"])
        cell.write("6 * 7")

        context.route(re.compile(r"\.gzip|\.whl|\.zip"), lambda route: None)  # no answer comes
        cell.start()
        cell.says(f"{size:.1f} MB")
        expect(cell.status.get_by_role("progressbar")).to_be_visible()
        cell.says(SAID["slow"])
        cell.button("stop").click()
        context.unroute_all(behavior="ignoreErrors")

        for file in (r"worker\.js", r"files\.json", "sympy"):
            context.route(re.compile(file), lambda route: route.abort(), times=1)
            expect(cell.run()).to_have_text(SAID["failed"])
        expect(cell.run()).to_have_text("42")


def test_a_page_on_disk_says_to_serve_it(browser, site):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto((site / PAGE).as_uri())
        settle(page)
        expect(Cell.first(page).element).to_contain_text("make serve")
    assert errors == []
