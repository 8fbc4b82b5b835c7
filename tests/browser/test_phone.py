"""The drawers, and what is wider than a phone."""

from playwright.sync_api import expect

PHONE = {"has_touch": True, "is_mobile": True}


def test_a_drawers_entry_for_this_page_closes_it_and_lands_there(visit):
    page = visit("book/zh/encoder-stack.html", 375, **PHONE)
    page.locator(".secondary-toggle:visible").tap()
    entry = page.locator("dialog[open] .toc-h2 > a").nth(2)
    heading = page.locator(f"[id='{entry.get_attribute('href')[1:]}'] > h2")
    entry.tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(heading).to_be_focused()
    expect(heading).to_be_in_viewport(ratio=1)
    header = page.locator(".bd-header-article").bounding_box()
    assert heading.bounding_box()["y"] >= header["y"] + header["height"]

    page.locator(".primary-toggle:visible").tap()
    page.locator("dialog[open] a.current").tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("article h1")).to_be_focused()
    expect(page.locator("article h1")).to_be_in_viewport()


def test_a_table_shrinks_to_fit_and_a_listing_shows_that_it_scrolls(visit):
    page = visit("book/en/positional-encoding.html", 375, **PHONE)
    number = page.locator("table.numbers td", has_text="0.99995").first
    for width in (375, 320):
        page.set_viewport_size({"width": width, "height": 800})
        number.evaluate("cell => scrollBy(0, cell.getBoundingClientRect().top - 300)")
        expect(number).to_be_in_viewport(ratio=0.99)

    listing = page.locator("pre[data-more]:visible").first
    arrows = "pre => getComputedStyle(pre, '::before').backgroundImage.split('<svg').length - 1"
    expect(listing).to_have_attribute("data-more", "right")
    expect(listing).to_have_attribute("tabindex", "0")
    assert listing.evaluate(arrows) == 1
    listing.press("ArrowRight")
    expect(listing).to_have_attribute("data-more", "left right")
    assert listing.evaluate(arrows) == 2

    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator("[data-shrunk]")).to_have_count(0)
