"""Every figure can be taken away, under its own name and with its terms."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from skimage import data

from booktools.editions import LOCALES, read, words

FIGURE = re.compile(r"<figure.*?</figure>", re.DOTALL)


@pytest.mark.parametrize("language", LOCALES)
def test_every_figure_offers_its_own_two_files_and_names_its_terms(site, language):
    names = []
    for page in (site / "book" / language).glob("*.html"):
        html = read(page)
        figures = [BeautifulSoup(one, "html.parser").figure for one in FIGURE.findall(html)]
        figures = [figure for figure in figures if figure.img]
        assert len(figures) == html.count("/_images/"), page
        for figure in figures:
            name = figure["id"].removeprefix("fig-") + {"en": "", "zh": ".zh"}[language]
            png, svg = (page.parent / link["href"] for link in figure.select("a[download]"))
            assert (png.name, svg.name) == (f"{name}.png", f"{name}.svg")
            drawing = read(svg)
            assert drawing == read(page.parent / figure.img["src"])
            assert "<text" not in drawing  # so it needs no font
            assert re.search(r'id="patch_1">\s*<path[^>]*fill: #ffffff', drawing)  # its own ground
            with Image.open(png) as picture:
                assert picture.width >= 1919 or picture.height >= 1079  # a side may be rounded down
            terms = figure.select_one(".figure-download").text
            assert "MIT" in terms and ("CC0" in terms) == ("image/jpeg" in drawing)
            names.append(name)
    assert len(names) == len(set(names)) > 0
    for notebook in (site / "notebooks" / language).glob("*.ipynb"):
        assert words(language)["figure_licence"] not in read(notebook)


@pytest.mark.parametrize(
    ("photo", "source", "facts"),
    [
        ("cup", data.coffee, ["Rachel Michetti", "CC0"]),
        ("cat", data.chelsea, ["Stefan van der Walt", "CC0"]),
        ("astronaut", data.astronaut, ["Eileen Collins", "NASA", "public domain"]),
    ],
)
def test_a_photographs_credit_is_that_of_its_source(photo, source, facts):
    for fact in facts:
        assert fact in source.__doc__ and fact in words("en")[f"photo_{photo}"]


def test_from_disk_a_figure_is_saved_and_looks_as_on_the_page(browser, site):
    with browser.new_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((site / "book/zh/encoder-stack.html").as_uri())
        assert not [url for url in asked if "/figures/" in url]
        figure, saved = page.locator("#fig-translator"), {}
        for kind in ("png", "svg"):
            with page.expect_download() as download:
                figure.get_by_role("link", name=f"下载此图（{kind.upper()}）").click()
            assert download.value.suggested_filename == f"translator.zh.{kind}"
            saved[kind] = Path(download.value.path()).read_bytes()
        shown = Image.open(io.BytesIO(figure.locator("img").screenshot()))
    assert saved["svg"] == (site / "figures/translator.zh.svg").read_bytes()
    png = Image.open(io.BytesIO(saved["png"]))
    assert png.convert("RGBA").getchannel("A").getextrema() == (255, 255)
    ours, chromiums = (np.asarray(one.convert("L").resize((100, 100))) for one in (png, shown))
    # Two renderers differ at the edges of lines, so not 1.
    assert np.corrcoef(ours.ravel(), chromiums.ravel())[0, 1] > 0.95
