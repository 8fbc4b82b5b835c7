import re

import jupytext
import nbformat
import pytest
from bs4 import BeautifulSoup

from booktools.cells import with_code
from booktools.editions import LOCALES, read, sources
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


def test_the_root_leads_to_the_english_edition(site):
    assert "url=book/en/index.html" in read(site / "index.html")
