"""A reader keeps their place: across editions, from the root, and at the end of a link."""

import json
import re

import pytest
from playwright.sync_api import expect

from booktools.browser import settle
from booktools.editions import read
from booktools.explore.data.ready import SENTENCES
from booktools.site.prose import HAN

FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
GAP = """(element) => element.getBoundingClientRect().top
    - document.querySelector(".bd-header-article").getBoundingClientRect().bottom"""
#: All that a page says only to a pointer or a screen reader.
ASIDES = """() => [...document.querySelectorAll("body *")].flatMap((element) => [
    ...[...element.attributes]
        .filter(({ name }) => /(title|label|description|tooltip|-hint|alt|placeholder)$/.test(name))
        .map(({ value }) => value),
    element.matches("title, desc, .visually-hidden, .sr-only, .skip-link, [role=tooltip]")
        ? element.textContent : "",
])"""


def arrived(page, selector, room=0):
    """Whether it is just `room` pixels below the header, once the page has stopped moving."""
    page.wait_for_load_state()
    settle(page)
    page.evaluate(FRAMES)
    return 0 <= page.locator(selector).evaluate(GAP) - room < 60  # the margin, and a heading's own


def test_the_language_link_leads_to_the_section_being_read(visit):
    page = visit("book/en/detr.html#photo-to-tokens")
    section = page.locator("section:has(> h2 > .section-number:text-is('14.6.'))")
    id, link = section.get_attribute("id"), page.locator(".twin-link")
    section.evaluate("(section) => { section.scrollIntoView(); scrollBy(0, 300); }")
    page.evaluate(FRAMES)
    before = page.evaluate("scrollY")
    link.focus()
    assert page.evaluate("scrollY") == before
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/zh/detr.html#{id}")
    assert arrived(page, f"#{id}") and page.inner_text(f"#{id} > h2").startswith("14.6.")
    expect(page.locator(f"#pst-page-toc-nav a[href='#{id}']")).to_contain_text("14.6.")

    page.evaluate("scrollTo(0, 0)")
    with page.context.expect_page() as opened:
        link.click(button="middle")
    opened.value.wait_for_url("**/en/detr.html", wait_until="commit")


def test_the_language_link_carries_a_query_that_changed_after_the_page_came(visit):
    page = visit("book/en/search.html?q=mask")
    page.evaluate("history.replaceState(null, '', '?q=softmax')")
    page.click(".twin-link")
    page.wait_for_url("**/zh/search.html?q=softmax")


@pytest.mark.parametrize(
    ("languages", "edition"),
    [("zh-CN", "zh"), ("fr zh-TW en", "zh"), ("zh-HK", "zh"), ("en-GB zh", "en"), ("de", "en")],
)
def test_the_root_follows_the_browsers_languages_from_disk(browser, site, languages, edition):
    with browser.new_context() as context:
        context.route("**/book/**", lambda route: route.fulfill(content_type="text/html", body=""))
        context.add_init_script(
            f"Object.defineProperty(navigator, 'languages', {{ value: {languages.split()} }})"
        )
        page = context.new_page()
        page.goto((site / "index.html").as_uri(), wait_until="commit")
        page.wait_for_url(f"**/book/{edition}/index.html")


def test_a_chinese_reader_gets_chinese_from_the_root_and_can_go_back(visit, site_url):
    page = visit("book/en/notation.html", locale="zh-CN")
    page.goto(site_url, wait_until="commit")
    page.wait_for_url("**/book/zh/index.html")
    page.go_back()
    assert page.url.endswith("/notation.html")


def test_without_scripts_the_root_leads_to_english_and_the_ledger_is_whole(visit, site):
    page = visit("", java_script_enabled=False, locale="zh-CN")
    page.wait_for_url("**/book/en/index.html")
    expect(page.get_by_role("link", name="中文", exact=True)).to_be_visible()
    page.click(".bd-docs-nav a[href='ledger.html']")
    claims = json.loads(read(site / "claims.json"))["claims"]
    expect(page.locator(".ledger li > a:visible")).to_have_count(len(claims))
    expect(page.locator(".ledger-filter")).to_be_hidden()


@pytest.mark.parametrize("name", ["scaling", "explore"])
def test_scripts_put_no_english_label_on_a_chinese_page(visit, name):
    page = visit(f"book/zh/{name}.html")
    page.locator(".copybtn, .x-panel").first.wait_for(state="attached")
    page.hover(".theme-switch-button")
    expect(page.get_by_role("tooltip")).to_have_text(HAN)
    labels = {label for label in page.evaluate(ASIDES) if re.search("[A-Za-z]{2}", label)}
    data = re.compile(r"python [\d.]+, .*|\S+ → \S+: [\d.]+")  # versions; two tokens' weight
    labels -= set(SENTENCES)
    assert {one for one in labels if not HAN.search(one) and not data.fullmatch(one)} == set()


def test_a_glossary_link_lands_on_the_explanation(visit):
    page = visit("book/zh/glossary.html", 375)
    page.get_by_role("link", name="随机种子").click()
    page.wait_for_url("**/ablations.html#*")
    assert arrived(page, "section:has(> :target)")
    expect(page.locator("section:has(> :target) > p > strong", has_text="种子")).to_be_visible()


def test_the_place_is_held_while_the_page_grows_until_the_reader_scrolls(visit):
    page = visit("book/en/scaling.html#book/en/scaling-solution-1")
    page.add_style_tag(content="* { overflow-anchor: none }")  # as in Safari
    grow = "(height) => { document.querySelector('article h1').style.height = height; }"
    page.evaluate(grow, "500px")
    assert arrived(page, "details:target[open]")
    place = page.evaluate("scrollBy(0, -900), scrollY")
    page.evaluate(FRAMES)
    page.evaluate(grow, "700px")
    page.evaluate(FRAMES)
    assert page.evaluate("scrollY") == place


def test_the_ledger_is_filtered_and_its_link_shows_the_claim(visit, site):
    claims = json.loads(read(site / "claims.zh.json"))["claims"]
    page = visit("book/zh/ledger.html?chapter=nowhere", 375)
    shown, count = page.locator(".ledger li > a:visible"), page.locator(".ledger [role=status]")
    expect(shown).to_have_count(len(claims))
    assert not set(shown.all_inner_texts()) & {claim["id"] for claim in claims}

    def ids():
        return shown.evaluate_all("(links) => links.map((link) => link.hash.slice(1))")

    page.get_by_label("关键词").fill("<没有这个词>")
    expect(count).to_have_text(f"共 {len(claims)} 条命题，显示 0 条")
    page.get_by_role("button", name="显示全部").click()
    assert page.url.endswith("ledger.html") and len(ids()) == len(claims)
    for label, value, fits in [
        ("证据级别", "all", lambda claim: claim["level"] == "all"),
        ("章节", "scaling", lambda claim: "/scaling.html" in claim["page"]),
    ]:
        page.get_by_label(label).select_option(value)
        claims = [*filter(fits, claims)]
        assert ids() == [claim["id"] for claim in claims]
    page.get_by_label("关键词").fill("斜率 SoftMax")
    page.reload()
    assert "softmax-jacobian" in ids() and len(ids()) < len(claims)
    expect(page.locator(".ledger h2:visible")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.click("a[href$='#softmax-jacobian']")
    page.wait_for_url("**/scaling.html#softmax-jacobian")
    assert arrived(page, "#softmax-jacobian", room=160)  # for the formula that it speaks of
    expect(page.locator("#softmax-jacobian")).to_have_css("outline-style", "solid")
