"""A finger that scrolls over a panel or a slider changes nothing."""

import re

from playwright.sync_api import expect

from tests.browser.panels import Figure, built


def swipe(target, across, down):
    """A real finger, which comes down a third of the way along `target`. Gives the scroll."""
    page = target.page
    target.evaluate("e => e.scrollIntoView({block: 'center', behavior: 'instant'})")
    target.hover(trial=True)  # waits until it stands still
    box, before = target.bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 3, box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    for step in (*range(7), 6):  # it rests at the end, so that the page does not fly on
        finger = {"x": x + across * step / 6, "y": y + down * step / 6}
        event = {"type": "touchMove" if step else "touchStart", "touchPoints": [finger]}
        session.send("Input.dispatchTouchEvent", event)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return page.evaluate("scrollY") - before


def test_a_scrolling_finger_leaves_the_point_and_the_sliders(visit, site):
    it = Figure(visit(built(site, "detr"), 375, has_touch=True), "en")
    it.panel.evaluate("panel => { window.inputs = 0; panel.oninput = () => inputs++; }")
    controls = it.panel.locator(".try-picture, .try-chips, [type=range]").all()
    assert len(controls) == 6
    for control in controls:
        assert swipe(control, 20, -120) > 50
    expect(it.panel.get_by_role("status")).to_contain_text("row 18, column 23 attends")
    assert it.page.evaluate("inputs") == 0  # nor did anything jump and come back
    assert swipe(it.panel.locator("[name=column]"), 200, 6) == 0
    expect(it.panel.get_by_role("status")).to_contain_text("row 18, column 38 attends")


def test_a_scrolling_finger_leaves_the_explorers_slider(visit, site):
    page = visit(f"{built(site, 'explore')}#step=qkv", 375, has_touch=True)
    slider = page.get_by_role("slider").first
    assert swipe(slider, 20, 120) < -50
    assert slider.input_value() == "0" and not re.search("column=[1-9]", page.url)
    swipe(slider, 60, 0)
    expect(page).to_have_url(re.compile("column=[1-9]"))
