"""Folded code takes no line, and none of it is lost."""

import html
import json
import re

import jupytext
import pytest

from booktools.editions import read, sources
from booktools.site.folds import without_imports
from booktools.site.pages import parse

CHAPTERS = [page for page in sources("en") if "{code-cell}" in read(page)]


@pytest.mark.parametrize("source", CHAPTERS, ids=lambda page: page.stem)
def test_all_folded_code_is_behind_a_control_or_in_a_claim(site, source):
    page = parse(read(site / "book" / "en" / f"{source.stem}.html"))
    folded = "\n".join(pre.get_text() for pre in page.select("details pre"))
    for cell in jupytext.reads(read(source), "md:myst").cells:
        if {"hide-input", "hide-cell"} & {*cell.metadata.get("tags", [])}:
            assert without_imports(cell.source) in folded
    assert page.select("details.hide:not(:has(.cell_output))") == []
    assert all(without_imports(pre.get_text()) for pre in page.select("details.code pre"))


@pytest.mark.parametrize("source", CHAPTERS, ids=lambda page: page.stem)
def test_a_claims_fold_holds_the_cell_that_made_it(site, source):
    page = parse(read(site / "book" / "en" / f"{source.stem}.html"))
    for claim in page.select(".tag_hide-input .claim:not(:has(.claim-not-run))"):
        assert f'"{claim["id"]}"' in claim.select_one("details .claim-code").get_text()


def test_multi_head_attention_is_listed_once(site):
    pages = [read(page) for page in (site / "book" / "en").glob("*.html")]
    texts = [html.unescape(re.sub("<[^>]+>", "", page)) for page in pages]
    assert sum(text.count("def multi_head_attention(") for text in texts) == 1


def test_a_derivations_sympy_is_on_its_formula_and_in_its_claims_prelude(site):
    page = parse(read(site / "book" / "en" / "attention-steps.html"))
    control = page.select_one("#attention-is-not-mutual > details.code:has(+ div.math)")
    assert control.summary.text == "SymPy Run the proof"
    proof = next(line for line in control.pre.text.splitlines() if "prove_equal(" in line)
    claim = page.select_one("#scores-are-asymmetric .claim-code")
    assert proof in json.loads(claim.select_one(".live-cell")["data-live"])["prelude"]
    assert proof not in claim.text
