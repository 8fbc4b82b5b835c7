import re
from pathlib import Path

import jupytext
import pytest

from booktools import twins
from booktools.cells import with_code, without_code
from booktools.editions import ROOT, read

ENGLISH = read(Path(__file__).with_name("tiny") / "chapter.md").replace("1 + 1", 'setup("en")')
CHINESE = without_code(ENGLISH).replace("A box", "方框").replace("Ask Python", "问一问")

FORMULA = re.compile(r"\$\$(.*?)\$\$", re.DOTALL)
LABEL = re.compile(r"^\(([\w-]+)\)=|^:(?:label|name): *(\S+)|\$\$ *\(([\w-]+)\)$", re.MULTILINE)
DIRECTIVE = re.compile(r"^ *[`:]{3,}\{([\w-]+)\}|^:class: *(.+)", re.MULTILINE)
REFERENCE = re.compile(r"\{(?:ref|numref|eq|doc)\}`(?:[^`]*<)?([^`<>]+)>?`")


def skeleton(prose):
    """All that translation must leave as it is."""
    return {
        "displayed formulas": [" ".join(latex.split()) for latex in FORMULA.findall(prose)],
        "labels": LABEL.findall(prose),
        "boxes and cells": DIRECTIVE.findall(prose),
        "references": set(REFERENCE.findall(prose)),
    }


@pytest.fixture
def save(tmp_path):
    def save(language, text, **options):
        page = tmp_path / language / "page.md"
        page.parent.mkdir(exist_ok=True)
        page.write_text(text, **{"encoding": "utf-8", **options})
        return page

    return save


@pytest.mark.parametrize("name", twins.every_name())
def test_the_chinese_page_matches_the_english_one_and_is_up_to_date(name):
    assert twins.faults(name) == []
    english, chinese = (read(ROOT / "book" / language / f"{name}.md") for language in ("en", "zh"))
    assert skeleton(chinese) == skeleton(without_code(english))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("s = q", "s = -q"),
        ("(ch-chapter)=", ""),
        ("$$ (eq-score)", "$$"),
        (":label: ex-add", ":label: ex-sum"),
        (":class: misreading", ":class: question"),
        ("{numref}`fig-box`", "图"),
    ],
)
def test_what_translation_may_not_change(old, new):
    english = skeleton(without_code(ENGLISH))
    assert skeleton(CHINESE) == english != skeleton(CHINESE.replace(old, new))


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_chinese_page_gets_the_english_cells(save, options):
    def content(text):
        notebook = jupytext.reads(text, "md:myst")
        return notebook.metadata, [(cell.source, cell.metadata) for cell in notebook.cells]

    save("en", ENGLISH, **options)
    expected = ENGLISH.replace('"en"', '"zh"').replace("A box", "方框")
    filled = with_code(save("zh", CHINESE, **options))
    assert content(filled) == content(expected.replace("Ask Python", "问一问"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("问一问.\n```{cell}\n```", "", "has 4 cells, and the English page 5"),
        ("So it is two.", "```{cell}\n```", "has 6 cells, and the English page 5"),
        ("chapter\n\n```{cell}\n```", "", r"page.md:\d+: the English cell in this place needs"),
        ("{cell} fig-box", "{cell} fig-other", "needs\n```{cell} fig-box\nalt: A box."),
        ("alt: 方框.\n", "", "needs\n```{cell} fig-box"),
        ("alt: 方框.", "alt: 方框: 一个", "not YAML"),
        ("问一问.\n```{cell}\n", "```{cell}\nprint(1)\n", "needs\n```{cell}\n```"),
        ("问一问.\n```{cell}\n", "```{code-cell}\nprint(1)\n", "has a code cell"),
    ],
)
def test_cells_that_do_not_line_up_are_refused(save, old, new, said):
    save("en", ENGLISH)
    with pytest.raises(ValueError, match=said):
        with_code(save("zh", CHINESE.replace(old, new)))


@pytest.mark.parametrize(("english", "chinese"), [(ENGLISH, CHINESE), ("# Title\n", "# 标题\n")])
def test_a_stamp_lasts_until_the_english_words_change(tmp_path, save, english, chinese):
    save("en", english)
    assert "is missing" in twins.faults("page", tmp_path)[0]
    page = save("zh", chinese)
    for text in (english, english + "\nOne more.\n", english.replace("A box", "A cube") + "Two."):
        save("en", text)
        assert "has changed" in twins.faults("page", tmp_path)[0]
        assert twins.faults("page", tmp_path, stamp=True) == []
        save("en", text.replace("import os", "import re"), encoding="utf-8-sig", newline="\r\n")
        assert twins.faults("page", tmp_path) == []
    assert read(page) == f"---\n{twins.stamp_of(tmp_path / 'en' / 'page.md')}---\n{chinese}"


def test_a_new_caption_alone_outdates_the_stamp(save):
    assert twins.stamp_of(save("en", ENGLISH)) != twins.stamp_of(
        save("en", ENGLISH.replace("of side", "of width"))
    )
