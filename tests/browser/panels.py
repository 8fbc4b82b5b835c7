"""A "Try it" panel as a reader works it."""

import re

import pytest
from playwright.sync_api import expect

from booktools.editions import read
from encoder_lib.messages import catalogue

expect.set_options(timeout=30_000)  # as long as Playwright waits for anything else

# Each number or label that takes two lines, or leaves its box. Sentences may wrap.
MISFITS = """panel => {
    const faults = [], walker = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT);
    const range = new Range(), sentences = "p, legend, select, .visually-hidden";
    for (let text; (text = walker.nextNode()); ) {
        const parent = text.parentElement;
        if (parent.closest(sentences) || !parent.checkVisibility({visibilityProperty: true}))
            continue;
        range.selectNode(text);
        const lines = [...range.getClientRects()].filter(line => line.width);
        const cell = ".try-bars > *, .try-slider > *, label, .try-clock, .try-stage, .playground";
        const box = parent.closest(cell).getBoundingClientRect();
        const out = line => line.left < box.left - 1 || line.right > box.right + 1;
        if (lines.some(line => line.top !== lines[0].top || out(line))) faults.push(text.data);
    }
    for (const menu of panel.querySelectorAll("select")) {
        const whole = menu.cloneNode(true);
        whole.style.cssText = "position: absolute; max-width: none";
        menu.after(whole);
        if (whole.offsetWidth > menu.offsetWidth) faults.push(menu.name);
        whole.remove();
    }
    const form = panel.querySelector("form");
    return form.scrollWidth > form.clientWidth ? [...faults, "form"] : faults;
}"""


def built(site, name, language="en"):
    if 'class="not-run"' in read(site / "book" / language / f"{name}.html"):
        pytest.skip(f"{name} was built without its model")
    return f"book/{language}/{name}.html"


class Figure:
    """A page's panel, scrolled into view."""

    def __init__(self, page, language):
        self.page, self.language = page, language
        self.panel = page.locator(".playground")
        self.panel.scroll_into_view_if_needed()
        expect(self.panel.get_by_role("status")).to_contain_text(re.compile(r"\d"))

    def say(self, key, **values):
        return catalogue()[f"playground.{key}"][self.language].format(**values)

    def reads(self, key, **values):
        expect(self.panel.get_by_role("status")).to_have_text(self.say(key, **values))

    def press(self, selector, *keys):
        self.panel.locator(selector).focus()
        for key in keys:
            self.page.keyboard.press(key)

    def tap_end(self, slider):
        control = self.panel.locator(f"[name={slider}]")
        control.tap(position={"x": control.bounding_box()["width"] - 2, "y": 18})

    def numbers(self, selector):
        text = " ".join(self.panel.locator(selector).all_text_contents()).replace("−", "-")
        return [float(number) for number in re.findall(r"-?\d*\.?\d+", text)]

    def shows(self, selector, values):
        """Half of the last digit shown, and float32's rounding."""
        assert self.numbers(selector) == pytest.approx(values.flatten().tolist(), abs=0.005 + 1e-5)

    def fits(self):
        """No number or label wraps or is clipped, on a phone or on a desktop."""
        for width in (1280, 1024, 320, 375):
            self.page.set_viewport_size({"width": width, "height": 800})
            assert self.panel.evaluate(MISFITS) == [], width
