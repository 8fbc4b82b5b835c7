"""A reader edits a live cell and runs it. These tests share one page, and so one Python."""

import re

import pytest
from playwright.sync_api import expect

from booktools.live.assets import words
from tests.browser.live_cells import Cell, lasting_page

pytestmark = pytest.mark.usefixtures("needs_packages")

SAID = words("en")
MATH = "from IPython.display import HTML, Math\n"
WRONG_ATTENTION = """\
import numpy as np
from encoder_lib.diagnose import diagnose

def attention(q, k, v):
    weights = np.exp(q @ k.swapaxes(1, 2) / q.shape[-1])
    return weights / weights.sum(-1, keepdims=True) @ v

diagnose("attention", attention)"""


@pytest.fixture(scope="module")
def page(browser, site_url):
    with lasting_page(browser, site_url, "book/en/shift-is-rotation.html") as page:
        yield page


@pytest.fixture
def cell(page):
    """The rotation, with the book's code."""
    cell = Cell.first(page)
    yield cell
    if cell.button("reset").is_visible():
        cell.button("reset").click()


def test_a_flipped_sign_gives_a_typeset_counterexample(cell):
    built = cell.element.locator(".live-built")
    expect(built).to_be_visible()
    expect(cell.run()).to_contain_text("Proved")
    expect(built).to_be_hidden()
    cell.button("edit").click()
    expect(cell.textbox).to_be_focused()
    cell.write(cell.code().replace("-sin(beta)", "sin(beta)"))
    cell.says(SAID["stale"])
    cell.textbox.press("Shift+Enter")
    cell.says("counterexample")
    assert cell.wait().locator("mjx-container").count() == 1
    assert cell.tones() == ["false"]
    expect(cell.status).not_to_contain_text(re.compile(f"Proved|{SAID['stale']}"))
    cell.button("reset").click()
    expect(built).to_be_visible()


def test_an_error_shows_and_marks_the_readers_line(cell):
    status = cell.run("import sympy\n\nsympy.Matrix([1, 2]).det()\nprint('not reached')")
    expect(status.locator(".live-badge")).to_have_text("NonSquareMatrixError")
    expect(status.locator(".live-place")).to_have_text(["Line 3 sympy.Matrix([1, 2]).det()"])
    expect(cell.element.locator(".live-fault")).to_have_text("sympy.Matrix([1, 2]).det()")


@pytest.mark.parametrize(
    "code",
    [
        "import torch",
        "from encoder_lib import Encoder",
        "from encoder_lib.proof import *\nrun_on_symbols(abs, symbol_tensor('x', 2))",
    ],
)
def test_code_that_needs_torch_says_so_and_offers_the_notebook(cell, code):
    expect(cell.run(code)).to_contain_text(SAID["torch"])
    link = cell.status.get_by_role("link", name=SAID["notebook"])
    expect(link).to_have_attribute("href", "../../notebooks/en/shift-is-rotation.ipynb")


def test_the_checker_names_the_mistake_in_numpy(cell, site_url, lands):
    status = cell.run(WRONG_ATTENTION)
    assert cell.tones() == ["wrong"]
    expect(status.locator("code").first).to_have_text("scale-by-d-k")
    assert lands(status.get_by_role("link").first.get_attribute("href").removeprefix(site_url))
    cell.run(WRONG_ATTENTION.replace("q.shape[-1]", "q.shape[-1] ** 0.5"))
    assert cell.tones() == ["correct"]


def test_markup_stays_text(cell):
    markup = '<img src="x" onerror="alert(1)"><a href="x">'
    code = f"{MATH}m = {markup!r}\nprint(m)\ndisplay(m, HTML(m), Math(r'\\text{{%s}}' % m))"
    status = cell.run(f"{code}\nraise ValueError(m)")
    assert status.text_content().count(markup) >= 4
    expect(status.locator("img, a")).to_have_count(0)


def test_tex_makes_only_formulas(cell, page):
    refused = [
        r"\href{https://example.org}{x}",
        r"\require{html}",
        r"\style{color:red}{x}",
        r"\class{a}{x}",
        r"\cssId{a}{x}",
        r"\bbox[color:red]{x}",
        r"\color{red}{x}",
        r"\unicode[Arial]{x41}",
        r'\mmlToken{mi}[href="x"]{x}',
        r"\ref{a}",
        r"x\tag{1}\label{a}",
        r"\def\alpha{y}",
        r"\newcommand{\alpha}{y}",
        r"\DeclareMathOperator{\alpha}{y}",
        r"\frac{",
    ]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    formulas = [*refused, r"\boldsymbol{\alpha}"]
    status = cell.run(f"{MATH}display(*map(Math, {formulas!r}))")
    expect(status.locator(".live-tex")).to_have_text(refused)
    expect(status.locator("mjx-container")).to_have_count(1)
    expect(status.locator("a, [href], [id]")).to_have_count(0)
    assert [url for url in asked if "extensions" in url and "boldsymbol" not in url] == []
    assert "3B1" in page.evaluate(r"MathJax.tex2mml('\\alpha')")


def test_wide_output_scrolls_inside_the_cell_on_a_phone(cell, page):
    page.set_viewport_size({"width": 375, "height": 800})
    cell.run(f"{MATH}print('word' * 99)\nMath('x + ' * 99 + 'y')")
    is_wider = "element => element.scrollWidth > element.clientWidth"
    assert cell.status.locator("mjx-container").evaluate(is_wider)
    assert not page.locator("html").evaluate(is_wider)
    page.set_viewport_size({"width": 1280, "height": 800})


def test_keys_go_to_the_editor_and_tab_is_no_trap(cell):
    cell.write("x")
    cell.textbox.press_sequentially("/2")
    cell.textbox.press("Tab")
    assert cell.code() == "    x/2"
    cell.textbox.press("Escape")
    cell.textbox.press("Tab")
    expect(cell.button("run")).to_be_focused()


def test_a_changed_module_does_not_reach_the_next_verdict(cell):
    cell.run("import sympy\nsympy.sin = sympy.cos")
    cell.button("reset").click()
    cell.run()
    assert set(cell.tones()) <= {"all", "fixed"} and cell.tones()


def test_a_crash_of_python_is_told(cell):
    code = "import os\nos.abort()"
    expect(cell.run(code)).to_contain_text(SAID["crashed"])
    assert cell.code() == code
