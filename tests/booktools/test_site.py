"""The site's machinery, on a book of two pages."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock, call
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from IPython.core.inputtransformer2 import TransformerManager
from pypdf import PdfReader

from booktools.browser import NO_CHROMIUM, find_chromium, serve
from booktools.cells import without_code
from booktools.editions import read
from booktools.reuse import files_in
from booktools.site.output_links import relink
from booktools.site.wheel import version

TOC = """
format: jb-book
root: book/en/index
parts:
  - {caption: Appendices, numbered: 2, chapters: [{file: book/en/chapter}]}
"""
PLAIN_ROUTE = ("-c", "from jupyter_book.cli.main import main; main()", "build", ".")


def tiny_book(new_checkout):
    checkout = new_checkout()
    for language in ("en", "zh"):
        shutil.rmtree(checkout.root / "book" / language)
        shutil.copytree(Path(__file__).with_name("tiny"), checkout.root / "book" / language)
    chinese = checkout.root / "book" / "zh" / "chapter.md"
    chinese.write_text(without_code(read(chinese)).replace("A box.", "方框。"), encoding="utf-8")
    (checkout.root / "_toc.yml").write_text(TOC, encoding="utf-8")
    return checkout


@pytest.fixture(scope="module")
def published(new_checkout):
    """Both editions, built as for a site with an address and a repository."""
    checkout = tiny_book(new_checkout)
    result = checkout.run(
        "-m",
        "booktools.build",
        BOOK_REPOSITORY_URL="https://github.com/OWNER/NAME.git",
        BOOK_SITE_URL="https://example.org/book/",
    )
    assert result.returncode == 0, result.stderr
    return checkout


def built(checkout, path):
    return read(checkout.root / "_build" / "html" / path)


def test_the_ledger_holds_what_ran_and_nothing_typed(published):
    claim = {"id": "it-ran", "level": "all", "status": "holds"}
    assert json.loads(built(published, "claims.json")) == {
        "format": 1,
        "claims": [claim | {"page": "book/en/chapter.html#it-ran"}],
    }


def test_a_line_break_is_a_space_only_beside_latin_text_or_a_formula(published):
    text = BeautifulSoup(built(published, "book/zh/chapter.html"), "html.parser").get_text()
    assert r"位置编码，旋转矩阵和 \(x\) 与 LayerNorm。" in " ".join(text.split())


def test_the_chinese_page_has_the_english_code_and_its_own_words(published):
    page = BeautifulSoup(built(published, "book/zh/chapter.html"), "html.parser")
    assert page.select_one("#fig-box img")["alt"] == "方框。"
    assert "1 + 1" in page.get_text()


@pytest.mark.parametrize(("language", "name"), [("en", "Exercise 1.1"), ("zh", "练习 1.1")])
def test_a_starter_is_a_live_cell_in_its_exercise(published, language, name):
    page = BeautifulSoup(built(published, f"book/{language}/chapter.html"), "html.parser")
    assert page.select_one("#ex-add.exercise .caption-number").text.strip() == name
    assert page.select_one("a[href='#ex-add']").text == name
    (cell,) = page.select("#ex-add .live-cell")
    assert json.loads(cell["data-live"]) == {
        "key": "chapter/ex-add",
        "code": cell.select_one(".cell_input").text.strip(),
        "prelude": "import json",
        "notebook": f"../../notebooks/{language}/chapter.ipynb",
        "partial": False,
    }
    assert "s 3>" in cell.select_one(".live-built > .cell_output").text


def test_a_page_links_to_its_twin_notebook_source_and_colab(published):
    page = BeautifulSoup(built(published, "book/zh/chapter.html"), "html.parser")
    assert [link["href"] for link in page.select(".page-links a")] == [
        "../../notebooks/zh/chapter.ipynb",
        "../../worksheets/zh/chapter-worksheet.ipynb",
        "https://colab.research.google.com/github/OWNER/NAME/blob/gh-pages/notebooks/zh/chapter.ipynb",
        "https://github.com/OWNER/NAME/blob/main/book/zh/chapter.md",
        "../en/chapter.html",
    ]


def test_the_notebook_reads_whole_in_plain_jupyter(published):
    cells = nbformat.reads(built(published, "notebooks/en/chapter.ipynb"), 4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for expected in (
        "# 1. One chapter",
        r"A score $q_1 \cdot k_1$ is in (1.1) and Figure 1.1;",
        "[the index](https://example.org/book/book/en/index.html)",
        r"$$s = q \cdot k \tag{1.1}$$",
        "**Figure 1.1** A box of side $a$.",
        "> **Common misreading: it is small**\n>\n> It is not.",
        "> **Exercise 1.1 (Add)**\n>\n> Add one and one.\n> Then mend it.",
        "Try Exercise 1.1.",
        "<details><summary>Solution</summary>\n\nAsk Python.\n\n</details>",
        "<details><summary>Solution, continued</summary>\n\nThere.[2] So it is two.\n\n</details>",
        "[1] A footnote.",
    ):
        assert expected in prose
    folds = [cell.metadata.get("jupyter") for cell in cells if cell.cell_type == "code"]
    assert folds == [
        None,
        None,
        {"source_hidden": True, "outputs_hidden": False},
        None,
        None,
        {"source_hidden": True, "outputs_hidden": True},
    ]


def test_the_worksheet_has_the_text_and_figures_and_nothing_of_a_solution(published):
    text = built(published, "worksheets/en/chapter-worksheet.ipynb")
    for secret in ("Ask Python", "1 + 1", "So it is two", "Russell"):
        assert secret in built(published, "notebooks/en/chapter.ipynb") and secret not in text
    assert "<rect" in text
    first, *_, starter, more, answer, footnotes = nbformat.reads(text, 4).cells
    assert first.source.startswith("**Name:**")
    assert starter.source == """# Exercise 1.1 [ex-add]\njson.dumps("<it's 3>")"""
    assert more.source == "> Then mend it." and answer.metadata == {"answer": "ex-add"}
    assert "[1] A footnote." in footnotes.source


@pytest.mark.parametrize(
    ("kind", "link"),
    [("text/html", '<a href="{}">Why</a>'), ("text/markdown", "[Why]({})"), ("text/plain", "{}")],
)
def test_an_outputs_link_leads_to_the_published_site(kind, link):
    output = nbformat.v4.new_output("display_data", {kind: link.format("../../book/en/a.html#b")})
    relink(Mock(config=Mock(html_baseurl="https://example.org/x/")), output)
    assert output.data[kind] == link.format("https://example.org/x/book/en/a.html#b")


def test_the_wheel_holds_the_library_and_nothing_else(published):
    (wheel,) = (published.root / "_build/html/wheels").glob("*.whl")
    with ZipFile(wheel) as archive:
        packed = {name: archive.read(name) for name in archive.namelist() if "-info/" not in name}
    assert packed == {
        file.relative_to(published.root).as_posix(): file.read_bytes()
        for file in files_in(published.root / "encoder_lib")
    }


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("origin", [None, '{"vcs_info": {}}', '{"dir_info": {"editable": true}}'])
def test_a_notebook_installs_the_sites_wheel(published, monkeypatch, language, origin):
    """Unless the reader is at work on a checkout."""
    cell = nbformat.reads(built(published, f"notebooks/{language}/chapter.ipynb"), 4).cells[1]
    found, shell = [Mock(read_text=lambda name: origin)], Mock()
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: found)
    exec(TransformerManager().transform_cell(cell.source), {"get_ipython": lambda: shell})
    (wheel,) = (published.root / "_build/html/wheels").glob("*.whl")
    version, place = wheel.name.split("-")[1], "https://example.org/book/wheels/"
    install = call("pip", f'install "encoder-lib[notebooks]=={version}" --find-links "{place}"')
    assert shell.run_line_magic.mock_calls == ([] if "editable" in str(origin) else [install])


def test_pip_finds_that_wheel_on_the_site(published, tmp_path):
    (wheel,) = (published.root / "_build/html/wheels").glob("*.whl")
    with serve(published.root / "_build/html") as url:
        options = ["--isolated", "--no-index", "--no-deps", "--dest", tmp_path, "--find-links"]
        wanted = f"encoder-lib=={wheel.name.split('-')[1]}"
        result = published.run("-m", "pip", "download", wanted, *options, f"{url}/wheels/")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / wheel.name).read_bytes() == wheel.read_bytes()


def test_the_version_follows_the_library(published, new_checkout):
    same, changed = new_checkout().root, new_checkout().root
    (changed / "encoder_lib/messages/new.toml").touch()
    assert version(published.root) == version(same) != version(changed)


@pytest.mark.skipif(not find_chromium(), reason=NO_CHROMIUM)
def test_the_pdf_has_contents_with_page_numbers_and_unfolded_solutions(published):
    result = published.run("-m", "booktools.pdf")
    assert result.returncode == 0, result.stderr
    folder = published.root / "_build" / "pdf"
    for language in ("en", "zh"):
        reader = PdfReader(folder / f"transformer-encoder-{language}.pdf")
        pages = [" ".join(page.extract_text().split()) for page in reader.pages]
        assert "1. One chapter 4" in pages[1]
        assert "So it is two." in " ".join(pages[3:])


def test_without_make_a_claim_that_was_not_run_is_tried_again(new_checkout):
    checkout = tiny_book(new_checkout)
    for status in ("not-run", "holds"):
        result = checkout.run(*PLAIN_ROUTE, STATUS=status)
        assert result.returncode == 0, result.stderr
        assert json.loads(built(checkout, "claims.json"))["claims"][0]["status"] == status
        assert ("not run" in result.stderr) == (status == "not-run")
    assert "book/en/index.html" in built(checkout, "index.html")
    page = BeautifulSoup(built(checkout, "book/en/chapter.html"), "html.parser")
    assert [link["class"] for link in page.select(".page-links a")] == [
        ["notebook-link"],
        ["worksheet-link"],
        ["package-link"],
    ]
    package = checkout.root / "_build/html/book/en" / page.select_one(".package-link")["href"]
    assert package.is_file() and package.name in built(checkout, "notebooks/en/chapter.ipynb")


def test_an_id_used_twice_and_markup_that_stays_as_typed_are_refused(new_checkout):
    checkout = tiny_book(new_checkout)
    faults = {
        "en": '\n```{code-cell} ipython3\nclaim("it-ran", "holds")\n```\n\n## Again\n',
        "zh": "\n**注意：**这里\n\n```{cell}\n```\n\n(it-ran)=\n## Again\n\n```{note} A `title`\n",
    }
    for language, more in faults.items():
        chapter = checkout.root / "book" / language / "chapter.md"
        chapter.write_text(read(chapter) + more, encoding="utf-8")
    result = checkout.run("-m", "booktools.build", "--lang", "zh")
    assert result.returncode == 1
    assert "it-ran is made twice" in result.stderr
    assert "** was not read as bold" in result.stderr
    assert "``` was not read as a fence" in result.stderr
    assert "the id of a label or a heading: it-ran" in result.stderr
