"""What holds for every worksheet without running it. nbval runs them."""

import ast
import json
import os
import re
from functools import cache

import pytest

from booktools.cells import fences, split, with_code
from booktools.editions import LOCALES, read, sources
from booktools.live.names import Names

PAGES = [page for name in LOCALES for page in sources(name) if "{exercise" in read(page)]
SOLUTION = re.compile(r"^```\{solution-start\}.*?^```\{solution-end\}\n```", re.M | re.DOTALL)
REMOVED = re.compile(r"^```\{code-cell\}.*\n:tags:.*remove-cell(?s:.*?)^```\n", re.M)
EXERCISE = re.compile(
    r"^```\{exercise(?:-start)?\}.*?:label: (\S+)(.*?)^```\{solution", re.M | re.S
)
#: A stretch of prose, or a pair of numbers, that neither Markdown nor typography changes.
PHRASE = re.compile(r"[A-Za-z][A-Za-z ]{20,}[a-z]|[一-鿿]{8,}|\d\.\d{3}[,、] ?\d\.\d{3}")
HEADER = re.compile(r"# (?:Exercise|练习)(?: [\d.]+)? \[(\S+)\]\n")
LINK = re.compile(r'\]\(([^)\s]*)\)|(?:href|src)="([^"]*)"|([^\s("]*\bbook/(?:en|zh)/[^\s)"]*)')

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: f"{p.parent.name}/{p.stem}")


def worksheet(site, page):
    return site / "worksheets" / page.parent.name / f"{page.stem}-worksheet.ipynb"


@cache
def cells(file):
    return [cell | {"source": "".join(cell["source"])} for cell in json.loads(read(file))["cells"]]


def code_cells(file):
    """After the one that installs the package, and without the exercises' marks."""
    _, *code = (cell for cell in cells(file) if cell["cell_type"] == "code")
    return [cell | {"source": bare} for cell in code if (bare := HEADER.sub("", cell["source"]))]


def shown(file):
    """All the Markdown of a notebook, and the text of its outputs."""
    for cell in cells(file):
        if cell["cell_type"] == "markdown":
            yield cell["source"]
        for output in cell.get("outputs", []):
            forms = output.get("data") or {"text/plain": output["text"]}
            yield from ("".join(form) for kind, form in forms.items() if kind.startswith("text/"))


def code_in(text):
    return [
        re.sub(r"\A(:.*\n)+", "", split(cell.content)[1]).strip()
        for cell in fences(text, "code-cell")
    ]


@pytest.mark.parametrize("language", LOCALES)
def test_the_pages_with_exercises_and_the_teachers_page_offer_the_worksheets(site, language):
    def offered(name):
        return re.findall(r'href="\.\./\.\./(worksheets/[^"]+)" download', read(folder / name))

    folder = site / "book" / language
    expected = {
        f"{page.stem}.html": worksheet(site, page).relative_to(site).as_posix()
        for page in PAGES
        if page.parent.name == language
    }
    assert len(expected) >= 19
    assert sorted(offered("teaching.html")) == sorted(expected.values())
    assert offered("index.html") == []
    for name, path in expected.items():
        assert offered(name) == [path] and (site / path).is_file()


@each_page
def test_it_has_the_pages_code_but_the_solutions_and_none_of_their_prose(site, page):
    source = with_code(page)
    rest, file = SOLUTION.sub("", source), worksheet(site, page)
    seen, code = code_in(REMOVED.sub("", rest)), code_cells(file)
    assert [cell["source"] for cell in code if cell["source"] in seen] == seen
    unseen = [cell for cell in code if cell["source"] not in seen]
    assert f'setup("{page.parent.name}")' in unseen[0]["source"]
    for cell in unseen:
        assert cell["metadata"]["jupyter"]["source_hidden"] and cell["outputs"] == []
        assert set(cell["source"].split("\n")) <= set("".join(REMOVED.findall(rest)).split("\n"))
        assert not re.search(r"\b(assert|def)\b", cell["source"])

    notebook = "\n".join(shown(site / "notebooks" / page.parent.name / f"{page.stem}.ipynb"))
    elsewhere, handed_out = " ".join(rest.split()), "\n".join(shown(file))
    phrases = PHRASE.findall("".join(SOLUTION.findall(source)))
    telling = [one for one in phrases if one in notebook and one not in elsewhere]
    assert telling and [one for one in telling if one in handed_out] == []


@each_page
def test_each_exercise_has_its_marked_code_and_then_a_place_for_the_answer(site, page):
    file, marks = worksheet(site, page), []
    about = {"format": 1, "chapter": page.stem, "language": page.parent.name}
    assert json.loads(read(file))["metadata"]["worksheet"] == about
    for cell in cells(file):
        assert "@@" not in cell["source"]
        if label := cell["metadata"].get("exercise"):
            assert HEADER.match(cell["source"])[1] == label and cell["outputs"] == []
        marks += [
            (cell["cell_type"], cell["metadata"][key])
            for key in ("exercise", "answer")
            if key in cell["metadata"]
        ]
    expected = []
    for label, text in EXERCISE.findall(with_code(page)):
        expected += [("code", label)] * max(1, text.count("{code-cell}")) + [("markdown", label)]
    assert marks == expected


def test_no_name_that_a_worksheet_uses_went_with_a_removed_cell(site):
    for page in (page for page in PAGES if page.parent.name == "en"):
        source = SOLUTION.sub("", read(page))
        whole = Names(ast.parse("\n".join(code_in(source))))
        kept = Names(*(ast.parse(cell["source"]) for cell in code_cells(worksheet(site, page))))
        exercises = " ".join(text for _, text in EXERCISE.findall(read(page)))
        named = re.findall(r"\w+", " ".join(re.findall(r"(?<!`)`([^`\n]+)`", exercises)))
        assert kept.reads <= whole.reads, page
        assert (kept.later_reads | {*named}) & (whole.binds - kept.binds) == set(), page


def test_what_an_exercise_names_is_not_imported_by_its_solution_alone():
    def imported(text):
        lines = re.findall(r"^(?:from \S+ )?import (\([^)]*\)|.*)", text, re.M)
        return set(re.findall(r"\w+", " ".join(lines)))

    for page in sources("en"):
        source = read(page)
        late = imported(source) - imported(SOLUTION.sub("", source))
        for label, text in EXERCISE.findall(source):
            named = re.findall(r"\w+", " ".join(re.findall(r"(?<!`)`([^`\n]+)`", text)))
            assert late & set(named) == set(), label


@pytest.mark.parametrize("kind", ["notebooks", "worksheets"])
def test_no_link_in_a_notebook_leads_nowhere(site, lands, kind):
    published, dead = os.environ.get("BOOK_SITE_URL", "").rstrip("/") + "/", []
    for file in site.glob(f"{kind}/*/*.ipynb"):
        prose = re.sub(r"```.*?```|\$[^$]+\$", "", "\n".join(shown(file)), flags=re.DOTALL)
        for link in map("".join, LINK.findall(prose)):
            own = link.startswith(published)
            if not (lands(link.removeprefix(published)) if own else link.startswith("https://")):
                dead.append((file.name, link))
    assert dead == []


def test_a_report_still_says_what_to_read(site):
    (line,) = re.findall(
        "^Read: .*", "\n".join(shown(site / "notebooks/en/attention-matrix.ipynb")), re.M
    )
    assert line.endswith(("6. All the words at once › Padding and masks", "#padding-masks"))
