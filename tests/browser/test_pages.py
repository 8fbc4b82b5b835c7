from pathlib import Path

import pytest

from booktools.editions import LOCALES, read, sources

INSPECT = read(Path(__file__).with_name("inspect.js"))
PAPER = 642  # A4 less its margins, in pixels
WIDEST = [f"book/en/{name}.html" for name in ("api", "explore", "feed-forward")]
PAGES = [
    f"book/{language}/{name}.html"
    for language in LOCALES
    for name in [*(source.stem for source in sources(language)), "search"]
]


@pytest.mark.parametrize("path", PAGES)
def test_page(visit, site_url, lands, path):
    page = visit(path)  # loaded once, since typesetting is most of the time
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        seen = page.evaluate(INSPECT)
        assert seen["faults"] == [], f"at {width} px"
    if path in WIDEST:
        page.emulate_media(media="print")
        page.set_viewport_size({"width": PAPER, "height": 800})
        assert page.evaluate(INSPECT)["faults"] == [], "on paper"
    assert 0 < seen["bytes"] < 2_500_000
    inner = {link.removeprefix(site_url) for link in seen["links"] if "127.0.0.1" in link}
    assert inner
    assert [link for link in inner if not lands(link)] == []


def test_the_inspection_finds_each_kind_of_fault(visit):
    page = visit("book/en/glossary.html", 375)
    page.evaluate(
        r"""async () => {
            const article = document.querySelector("article");
            article.insertAdjacentHTML("beforeend", "<p>\\(\\nosuchmacro\\)</p>");
            await MathJax.typesetPromise();
            article.insertAdjacentHTML(
                "beforeend", '<p style="width: 900px">\\(x\\)</p><img src="data:,">');
            article.insertAdjacentHTML(
                "beforeend", '<div style="overflow: auto"><table width="900"><td>1</table></div>');
        }"""
    )
    faults = " | ".join(page.evaluate(INSPECT)["faults"])
    for kind in (
        "not typeset",
        "TeX error",
        "broken",
        "no alt text",
        "scrolls sideways",
        "cut off",
    ):
        assert kind in faults
