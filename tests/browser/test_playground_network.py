"""The interactive figures on a network whose answers come when the test says, or never."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.panels import built

DATA = re.compile(r"playground/data/[\w-]+/([\w.-]+)")


class Slow:
    """A page on a phone. Its panel's requests are held, and its clock moves only in `rest`."""

    def __init__(self, page, url):
        self.page, self.held, self.asked = page, {}, []
        self.panel = page.locator(".playground")
        self.status = self.panel.get_by_role("status")
        self.notice = self.panel.locator(".try-notice > div").last
        page.route(DATA, self.hold)
        page.route("**/mathjax/**", lambda route: route.abort())  # slow, and no panel needs it
        page.clock.install(time=0)
        page.goto(url)
        page.clock.pause_at(3600)
        self.panel.locator(".try-stage").last.scroll_into_view_if_needed()
        expect(self.panel).to_have_attribute("data-state", "loading")

    def hold(self, route):
        name = DATA.search(route.request.url)[1]
        self.asked.append(name)
        self.held[name] = route

    def take(self, name):
        """Let time pass until this file is asked for."""
        for _ in range(1000):
            if name in self.held:
                return self.held.pop(name)
            self.rest()
        pytest.fail(f"{name} was never asked for")

    def rest(self, milliseconds=400):
        self.page.clock.run_for(milliseconds)

    def answer(self, *names):
        for name in names:
            self.take(name).continue_()

    def says(self, words):
        """On the picture and on the screen, and to a screen reader."""
        expect(self.notice).to_contain_text(words)
        expect(self.notice).to_be_in_viewport(ratio=1)
        expect(self.status).to_contain_text(words)

    def shows(self, words):
        expect(self.status).to_contain_text(words)
        expect(self.panel.locator(".try-notice:visible")).to_have_count(0)


@pytest.fixture
def slow(browser, site, site_url):
    with browser.new_page(viewport={"width": 375, "height": 667}) as page:
        yield lambda name, language="en": Slow(page, site_url + built(site, name, language))


def test_the_photograph(slow):
    it = slow("detr")
    it.says("Loading")
    expect(it.panel.locator(".try-notice:visible")).to_have_count(2)
    it.answer("numbers.js", "photo.jpg")
    expect(it.panel.locator(".try-notice:visible")).to_have_count(1)  # the map's
    it.answer("3.png", "3.js")
    it.shows("In layer 3")

    it.asked.clear()
    it.panel.locator("[name=layer]:checked").focus()
    for _ in range(3):
        it.page.keyboard.press("ArrowLeft")
        it.rest(200)
    it.says("Loading")
    expect(it.panel.locator("canvas")).to_have_css("opacity", "0")  # not layer 3's map
    picture, peaks = it.take("0.png"), it.take("0.js")
    assert sorted(it.asked) == ["0.js", "0.png"]

    with it.page.expect_event("requestfailed", lambda request: request == picture.request):
        it.panel.locator("[name=layer][value='3']").check()  # the browser stops that download
    with it.page.expect_event("requestfailed", lambda request: request == peaks.request):
        peaks.abort()
    it.shows("In layer 3")

    it.panel.locator("[name=head][value='2']").check()
    it.take("3-2.png").abort()
    it.answer("3-2.js")
    it.says("could not be loaded")
    it.notice.get_by_role("button", name="Try again").press("Enter")
    it.says("Loading")
    expect(it.panel.locator(".try-stage").last).to_be_focused()
    it.answer("3-2.png")
    it.shows("In layer 3 (head 2)")


def test_the_sentences(slow):
    it = slow("attention-idea")
    sentence = it.panel.locator("[name=sentence]")
    it.says("Loading")
    it.answer("0.js")
    it.shows("“animal”")
    first = it.status.text_content()

    sentence.press("ArrowDown")
    it.rest(200)
    sentence.press("ArrowDown")
    late = it.take("2.js")
    it.says("Loading")
    assert it.asked == ["0.js", "2.js"]
    sentence.select_option(index=1)
    it.take("1.js").fulfill(body="")  # an answer with no numbers in it
    it.says("could not be loaded")
    sentence.select_option(index=0)
    with it.page.expect_event("requestfinished"):
        late.continue_()
    it.shows(first)


@pytest.mark.parametrize("name", ["scaling", "shift-is-rotation"])
def test_a_first_load_that_fails(slow, name):
    it = slow(name, "zh")
    it.says("正在加载")
    it.take("numbers.js").abort()
    it.says("加载失败")
    it.notice.get_by_role("button", name="重试").click()
    it.answer("numbers.js")
    it.shows(re.compile(r"\d"))
