"""A live cell as a reader works it, and a page that keeps its Python from one test to the next."""

from contextlib import contextmanager

from playwright.sync_api import expect

from booktools.browser import settle
from booktools.live.assets import words

PATIENCE = 240_000  # ms, for a busy machine


class Cell:
    def __init__(self, element, language="en"):
        self.element, self.said = element, words(language)
        self.status = element.get_by_role("status")
        self.textbox = element.get_by_role("textbox", name=self.said["editor"])

    @classmethod
    def first(cls, page, language="en"):
        return cls(page.locator(".live-cell:visible").first, language)

    def button(self, key):
        return self.element.get_by_role("button", name=self.said[key])

    def write(self, code):
        if self.button("edit").is_visible():
            self.button("edit").click()
        self.textbox.fill(code)

    def code(self):
        return "\n".join(self.textbox.locator(".cm-line").all_text_contents())

    def start(self, code=None):
        if code is not None:
            self.write(code)
        self.button("run").click()

    def wait(self):
        self.element.locator(".live-run[aria-disabled=false]").wait_for(timeout=PATIENCE)
        return self.status

    def run(self, code=None):
        self.start(code)
        return self.wait()

    def says(self, text):
        expect(self.status).to_contain_text(text, timeout=PATIENCE)

    def tones(self):
        """The kind of each verdict in the result."""
        return self.status.locator(".live-card").evaluate_all("all => all.map(c => c.dataset.tone)")


@contextmanager
def lasting_page(browser, site_url, path, html=None):
    """The page at `path`, or `html` in its place. It may neither throw nor ask another host."""
    with browser.new_context(
        viewport={"width": 1280, "height": 800}, reduced_motion="reduce"
    ) as context:
        faults = []
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(f"script error: {error.stack}"))
        ours = (site_url, "blob:", "data:")
        context.on("request", lambda one: one.url.startswith(ours) or faults.append(one.url))
        if html:
            page.route(
                site_url + path, lambda route: route.fulfill(content_type="text/html", body=html)
            )
        page.goto(site_url + path)
        settle(page)
        yield page
    assert faults == [], faults
