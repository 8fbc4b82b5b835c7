"""On the built site, every derivation can be run or says what it needs."""

import json
from functools import cache

import pytest

from booktools.editions import LOCALES, read, sources, words
from booktools.live.page import derivations
from booktools.site.folds import without_imports
from booktools.site.pages import parse

CHAPTERS = [page for page in sources("en") if "{code-cell}" in read(page)]
each_chapter = pytest.mark.parametrize("source", CHAPTERS, ids=lambda page: page.stem)


@cache
def article(site, language, name):
    page = read(site / "book" / language / f"{name}.html")
    return parse(page[page.index("<article") : page.index("</article>")])


@cache
def derivations_of(source):
    return derivations(source.stem, read(source))


@each_chapter
@pytest.mark.parametrize("language", LOCALES)
def test_every_derivation_is_live_or_says_that_it_needs_torch(site, lands, language, source):
    page, expected = article(site, language, source.stem), derivations_of(source)
    notebook = f"../../notebooks/{language}/{source.stem}.ipynb"
    assert lands(f"book/{language}/{notebook}")
    shown = [(json.loads(one["data-live"]), one.pre.text) for one in page.select(".live-cell")]
    assert [(data["key"], data["code"], data["prelude"], code.strip()) for data, code in shown] == [
        (one.key, one.code, one.prelude, one.cell.code) for one in expected if not one.lacks
    ]
    notices = page.select(f".needs-notebook:has(a[href='{notebook}'])")
    listed = [one.find_previous("pre").text for one in notices if "PyTorch" in one.text]
    for one in expected:
        if one.lacks:
            assert any(without_imports(one.cell.code) in without_imports(x) for x in listed), (
                one.key
            )


@each_chapter
def test_a_closed_fold_shows_that_its_code_can_be_run(site, source):
    page = article(site, "en", source.stem)
    folds = [one for one in page.select("details:not(.solution)") if one.select_one(".live-cell")]
    assert folds == [mark.find_parent("details") for mark in page.select("summary .live-mark")]


@pytest.mark.parametrize("language", LOCALES)
@pytest.mark.parametrize("name", ["scaling", "shift-is-rotation"])
def test_the_variance_and_the_rotation_have_a_live_cell_in_view(site, language, name):
    assert article(site, language, name).select(".live-cell:not(details .live-cell)")


@pytest.mark.parametrize("language", LOCALES)
def test_search_and_the_notebooks_have_none_of_the_markups_words(site, language):
    said = words(language)
    own = [f">{said[key]}<" for key in ("run_proof", "run_code", "more_code")]
    own += [
        f"SymPy {said['run_proof']}",
        said["needs"].split("{notebook}")[0].format(package="PyTorch"),
    ]
    files = [site / "book" / language / "search-text.js", *site.glob(f"notebooks/{language}/*")]
    for file in files:
        text = read(file)
        assert [words for words in own if words in text] == [], file.name
