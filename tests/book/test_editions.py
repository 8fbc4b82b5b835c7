import re
from functools import cache

import jupytext
import nbformat
import pytest
from bs4 import BeautifulSoup
from docutils.core import publish_doctree
from sphinx.errors import ExtensionError

from booktools.cells import with_code
from booktools.editions import LOCALES, read, sources
from booktools.site.anchors import Heading, check_pairing, old_anchors
from booktools.site.pages import parse
from booktools.site.prose import HAN
from encoder_lib.diagnose.catalogue import PAGES as CHECKER_LINKS

NOTEBOOKS = [page for name in LOCALES for page in sources(name) if "{code-cell}" in with_code(page)]
MYST = re.compile(r"^```\{|\{(ref|numref|eq|doc)\}`|^\([\w-]+\)=|@@cell|\[\^\w+\]", re.MULTILINE)


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("page", NOTEBOOKS, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_the_download_has_every_cell_and_no_myst(site, page):
    """So nbval, which runs the downloads, leaves no page and no cell out."""
    download = nbformat.read(site / "notebooks" / page.parent.name / f"{page.stem}.ipynb", 4)
    assert code(download)[1:] == code(jupytext.reads(with_code(page), "md:myst"))
    prose = "\n".join(cell.source for cell in download.cells if cell.cell_type == "markdown")
    assert "pip install" in code(download)[0]
    assert not MYST.search(prose)
    outputs = [output for cell in download.cells for output in cell.get("outputs", [])]
    as_html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert 'class="math' not in as_html  # Colab would not typeset it


@pytest.mark.parametrize("language", LOCALES)
def test_the_sidebar_lists_every_page_and_numbers_the_chapters_straight_through(site, language):
    page = BeautifulSoup(read(site / "book" / language / "index.html"), "html.parser")
    links = page.select(".bd-docs-nav .toctree-l1 > a")
    listed = {link["href"].removesuffix(".html") for link in links}
    assert listed | {"index"} == {source.stem for source in sources(language)}
    numbers = [int(found[1]) for link in links if (found := re.match(r"(\d+)\. ", link.text))]
    assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) >= 16
    assert page.html["lang"].startswith(language)


@pytest.mark.parametrize("language", LOCALES)
def test_the_checkers_links_land(lands, language):
    links = [f"book/{language}/{page}.html#{label}" for label, page in CHECKER_LINKS.items()]
    assert [link for link in links if not lands(link)] == []


@cache
def article(site, language, name):
    text = read(site / "book" / language / f"{name}.html")
    return parse(text[text.index("<article") : text.index("</article>")])


def named(page, id):
    """An element's further ids stand in it as empty spans."""
    element = page.find(id=id)
    return element.parent if element.name == "span" and not element.contents else element


@pytest.mark.parametrize("name", [source.stem for source in sources("en")])
def test_the_editions_share_their_ids_and_the_old_ones_name_what_they_did(site, name):
    shared = {}
    for language in LOCALES:
        page, old = article(site, language, name), old_anchors()[language].get(name, {})
        ids = [(one.name, one["id"]) for one in page.select("[id]:not(#exercise-content)")]
        assert [id for id, today in old.items() if named(page, id)["id"] != today] == []
        assert [id for _, id in ids if re.fullmatch(r"id\d+", id) and id not in old] == []
        assert len({id for _, id in ids}) == len(ids)
        shared[language] = [(tag, id) for tag, id in ids if id not in old and "/" not in id]
        for link in page.select("section > :is(h1, h2, h3) > .headerlink"):
            assert link["href"] == f"#{link.find_parent('section')['id']}"
    assert shared["zh"] == shared["en"]


@pytest.mark.parametrize(
    ("id", "title"), [("id4", "均值"), ("id11", "练习"), ("softmax", "softmax 的斜率")]
)
def test_an_anchor_of_the_release_leads_to_its_heading(site, id, title):
    assert title in named(article(site, "zh", "scaling"), id).find(["h2", "h3"]).text


def test_headings_that_do_not_pair_are_refused():
    document = publish_doctree("甲\n==\n\n乙\n--\n", settings_overrides={"doctitle_xform": False})
    english = [Heading(1, "One", "one"), Heading(2, "Two", "two")]
    check_pairing("page", document, english)
    with pytest.raises(ExtensionError, match="page: .* nothing where that has ## More"):
        check_pairing("page", document, [*english, Heading(2, "More", "more")])
    with pytest.raises(ExtensionError, match="## 乙 where that has ### Deep"):
        check_pairing("page", document, [english[0], Heading(3, "Deep", "deep")])


@pytest.mark.parametrize("language", LOCALES)
def test_the_glossary_and_the_questions_lead_past_the_top_of_a_page(site, language):
    links = [
        link["href"].partition(".html")
        for name in ("glossary", "questions")
        for link in article(site, language, name).select("td:first-child a, dt a")
    ]
    tops = [
        name
        for name, _, id in links
        if not id or named(article(site, language, name), id[1:]).find("h1")
    ]
    assert len(links) > 150 and tops == ["tour"]  # all of which answers "How does it work?"


def test_no_chinese_page_has_an_english_tooltip_or_label(site):
    attribute = re.compile(r'\s(?:[\w-]*title|aria-label|aria-description|alt|placeholder)="(.*?)"')
    names = re.compile(r"encoder_lib\.[\w.]+|python [\d.]+, .*")  # of a function; of versions
    english = {
        label
        for page in (site / "book" / "zh").glob("*.html")
        for label in attribute.findall(read(page))
        if re.search("[A-Za-z]{2}", label) and not HAN.search(label) and not names.fullmatch(label)
    }
    assert english == set()
