"""The search, as people type into it."""

import re
import tomllib
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from playwright.sync_api import expect

from booktools.browser import settle
from booktools.editions import LOCALES, read

FIELD = ".bd-search-container input"
QUERIES = tomllib.loads(read(Path(__file__).with_name("queries.toml")))
ASK = """([selector, query]) => {
    const field = document.querySelector(selector);
    field.value = query;
    field.form.requestSubmit();
    return [...document.querySelectorAll("#search-hits a")].map(a => a.getAttribute("href"));
}"""
IN_VIEW = """element => {
    const { top, bottom } = element.getBoundingClientRect();
    const header = document.querySelector(".bd-header-article").getBoundingClientRect();
    return top >= header.bottom - 1 && bottom <= innerHeight;
}"""
#: A query, and how its first hit starts.
FIRST = {
    "en": {
        "atention": "attention-idea#",
        "layer nrom": "layer-norm#",
        "feedforward": "feed-forward#",
        "causal mask": "decoder#why-does-the-decoder-need-a-causal-mask",
        "Why divide by √dₖ?": "scaling#why-divide-by-dk",
        "multihead attention": "multi-head#",
        "Layer Normalization": "layer-norm#",
        "softmax": "attention-steps#step-4",
        "14.6": "detr#what-a-point-attends-to",
        "rotation": "shift-is-rotation#",
        "RMS norm": "since-2017#how-does-rmsnorm",
        "positionalencoding": "positional-encoding#",
        "skip connections": "residual#",
        "EncoderConfig": "api#encoder_lib.EncoderConfig",
        "残差": "residual#",
    },
    "zh": {
        "为什么除以根号": "scaling#",
        "为什么除以平方根": "scaling#",
        "√dk": "scaling#",
        "注意力机制": "attention-idea#",
        "什么是位置编码": "positional-encoding#",
        "词嵌入": "embeddings#",
        "前馈神经网络": "feed-forward#",
        "旋转矩阵": "shift-is-rotation#",
        "层归一化": "layer-norm#",
        "标准化": "layer-norm#",
        "残查连接": "residual#",
        "ｓｋｉｐ　ｃｏｎｎｅｃｔｉｏｎ": "residual#",
    },
}


def search(page, query):
    """The hits, each as page#section."""
    return [re.sub(r"\.html\?[^#]*", "", link) for link in page.evaluate(ASK, [FIELD, query])]


@pytest.mark.parametrize("language", LOCALES)
def test_the_first_hit_explains_the_thing(visit, language):
    page = visit(f"book/{language}/search.html")
    found = {query: search(page, query)[0] for query in FIRST[language]}
    assert {q: hit for q, hit in found.items() if not hit.startswith(FIRST[language][q])} == {}
    assert "layer-norm#the-formula" in search(page, "layernorm")[:2]


@pytest.mark.parametrize("language", LOCALES)
def test_nine_in_ten_of_other_peoples_queries_are_in_the_first_three(visit, lands, language):
    page, missed = visit(f"book/{language}/search.html"), {}
    assert len(QUERIES[language]) >= 30
    for query, answers in (entry.values() for entry in QUERIES[language]):
        hits = search(page, query)
        links = [f"book/{language}/{hit.replace('#', '.html#')}" for hit in hits + answers]
        assert [link for link in links if not lands(link)] == []
        if not set(hits[:3]) & set(answers):
            missed[query] = hits[:3]
    assert len(missed) <= len(QUERIES[language]) / 10, missed


@pytest.mark.parametrize("language", LOCALES)
def test_each_pages_own_title_finds_it_first(visit, language):
    page = visit(f"book/{language}/search.html")
    links = page.locator(".bd-docs-nav .toctree-l1 > a")
    titles = links.evaluate_all("all => all.map(a => [a.getAttribute('href'), a.textContent])")
    assert len(titles) > 25
    for file, title in titles:
        [first, *_] = search(page, re.sub(r"^\d+\. ", "", title.strip()))
        assert first.startswith(file.replace(".html", "#")), title


@pytest.mark.parametrize("language", LOCALES)
def test_only_the_prose_in_view_is_quoted(visit, language):
    page = visit(f"book/{language}/search.html?q=sqrt+d_k")
    sections = page.evaluate("BOOK_TEXT.sections")
    quotable = " ".join(text for section in sections for text in section["prose"])
    assert not re.search(r"from encoder_lib\S* import|^import |the … ", quotable)
    chapter = visit(f"book/{language}/scaling.html", java_script_enabled=False)
    shown, folded = (
        [" ".join(text.split()) for text in chapter.locator(selector).all_text_contents()]
        for selector in (".exercise p:not(.admonition-title)", "details.solution p")
    )
    assert shown[0] in quotable
    assert folded and not any(text in quotable for text in folded if len(text) > 40)
    expect(page.locator(".search-excerpt mjx-container").first).to_be_visible()
    assert not re.search(r"\\[(a-z]", page.inner_text("#search-hits"))
    # A table's cells stay apart.
    assert "RoPE · RoPE" in quotable


@pytest.mark.parametrize(
    ("language", "width", "query"), [("en", 1280, "repeat_interleave"), ("zh", 375, "匈牙利")]
)
def test_a_hit_is_marked_in_view_and_back_keeps_the_last_query(visit, language, width, query):
    page = visit(f"book/{language}/search.html?q=dropout", width)
    page.fill(FIELD, query)
    page.wait_for_url(f"**/search.html?q={quote(query)}")
    first = page.locator("#search-hits a").first
    link = first.get_attribute("href")
    first.click()
    page.wait_for_url("**/*.html?mark=*")
    settle(page)
    marks = page.locator(f"[id='{urlsplit(link).fragment}'] mark.found")
    assert query[:3] in "".join(marks.all_inner_texts())
    page.wait_for_function(f"[...document.querySelectorAll('mark.found')].some({IN_VIEW})")
    page.go_back()
    expect(page.locator(FIELD)).to_have_value(query)
    expect(first).to_have_attribute("href", link)


def test_a_formula_is_marked_and_typeset_and_with_no_word_the_heading_is_marked(visit):
    formula = quote(r"\(\sqrt{d_k}\)")
    page = visit(f"book/en/scaling.html?mark={formula}#why-divide-by-dk")
    assert page.locator("mark.found mjx-container").count() > 0
    page = visit(f"book/en/notation.html?mark={quote('<img src=x>(')}#positions")
    assert page.locator("mark.found").all_inner_texts() == ["Positions"]


def test_a_query_stays_text_and_nonsense_finds_nothing(visit):
    query = "<img src=x onerror=alert(1)> \\(x\\) $& {count} atention"
    page = visit(f"book/en/search.html?q={quote(query)}")
    assert page.input_value(FIELD) == query
    assert page.locator(".bd-search-container img").count() == 0
    assert "“atention” was read as “attention”" in page.inner_text("#search-status")
    for nonsense in ("(((*\\zzz", "qqqq zzzz", "banana", "constructor __proto__ zz", "火锅"):
        hits = search(page, nonsense)
        assert parse_qs(urlsplit(page.url).query) == {"q": [nonsense]}
        assert not hits or "constructor" in nonsense
    assert "Nothing matches" in page.inner_text("#search-status")


def test_a_section_without_the_words_is_shown_by_the_question_that_leads_to_it(visit):
    page = visit("book/en/search.html?q=beginner")
    expect(page.locator(".search-excerpt").first).to_contain_text("Where should a beginner start")


def test_more_hits_are_shown_when_asked(visit):
    page = visit("book/en/search.html?q=attention")
    expect(page.locator("#search-hits li")).to_have_count(10)
    page.click("#search-more")
    expect(page.locator("#search-hits li:nth-child(11) a")).to_be_focused()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_magnifier_covers_no_letter(visit, width):
    for name, form in (("search", ".bd-search-container form"), ("glossary", "dialog[open] form")):
        page = visit(f"book/en/{name}.html", width)
        page.locator(".search-button__button:visible").first.click()
        icon, field = (page.locator(f"{form} {part}").bounding_box() for part in ("i", "input"))
        assert icon["width"] > 0 and icon["x"] + icon["width"] <= field["x"]


def test_search_works_from_disk(browser, site):
    page = browser.new_page()
    page.goto(f"{(site / 'book/zh/search.html').as_uri()}?q={quote('因果掩码')}")
    page.locator("#search-hits a").first.click()
    expect(page.locator("mark.found").first).to_have_text("因果掩码")
    page.close()
