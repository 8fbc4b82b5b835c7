"""A built page as sections of prose: what a reader sees without opening a fold, less the code."""

import re
from dataclasses import dataclass

from bs4 import Tag

from booktools.site.pages import parse

NOT_SEEN = (
    "details, script, style, template, nav, .headerlink, .toctree-wrapper, .footnote-reference,"
    " .label, .caption-number, .needs-notebook, .playground, .explorer, .ledger, .attempt,"
    " .diagnosis, .figure-download, .ledger-filter"
)
SECTIONS = "section:has(> :is(h1, h2, h3, h4)), dl.py"
PROSE = "p, .claim-plain, tr, section > div.math"
ENDED = re.compile(r"[.?!。？！][”)）]?$")
#: A displayed formula that is short enough to stand in a line, and the punctuation after it.
ONE_LINE = re.compile(r"\\\[\s*((?:(?!\\begin|\\\\).){1,160}?)\s*([.,]?)\s*\\\]$")
IMPORT = re.compile(r"^(from|import) .*", re.MULTILINE)


@dataclass
class Section:
    """Formulas stay TeX, between `\\(` and `\\)`."""

    anchor: str
    number: str
    heading: str
    parent: str  # the heading above a third-level one
    kind: str  # opening, section, exercises or reference
    prose: list[str]
    code: str  # the names in its listings, which are found but never shown


def text_of(element: Tag) -> str:
    if element.name == "tr":
        return " · ".join(filter(None, map(text_of, element.select("td, th"))))
    return " ".join(element.get_text().split())


def take(section: Tag, selector: str) -> list[Tag]:
    return [element.extract() for element in section.select(selector)]


def paragraphs(section: Tag) -> list[str]:
    """A sentence that runs through a displayed formula stays one, if the formula is short."""
    found: list[str] = []
    runs_on = False
    for block in section.select(PROSE):
        text = text_of(block)
        if block.name == "div" and "math" in block["class"]:
            formula = ONE_LINE.search(text)
            runs_on = bool(formula and found and not ENDED.search(found[-1]))
            if formula and runs_on:
                found[-1] += rf" \({formula[1]}\){formula[2]}"
        elif runs_on and not ENDED.search(found[-1]):
            found[-1] += f" {text}"
            runs_on = False
        elif text and not block.find_parent(["tr", "p"]):
            found.append(text)
            runs_on = False
    return found


def kind_of(section: Tag, heading: Tag) -> str:
    if section.name == "dl":
        return "reference"
    if heading.name == "h1":
        return "opening"
    return "exercises" if section.select(".exercise") else "section"


def sections(body: str) -> tuple[list[Section], dict[str, str]]:
    """A page's sections in order, and for each id on the page the anchor of its section."""
    soup = parse(body)
    take(soup, NOT_SEEN)
    found = []
    homes: dict[str, str] = {}
    for section in reversed(soup.select(SECTIONS)):  # inner ones first: no text is counted twice
        heading = section.select("h1, h2, h3, h4, .sig-name")[0]
        above = heading.find_previous("h2") if heading.name in ("h3", "h4") else None
        anchor = str(section.get("id") or section.select(".sig")[0].get("id", ""))
        homes |= {str(element["id"]): anchor for element in section.select("[id]")}
        homes[anchor] = anchor
        number = "".join(map(text_of, take(heading, ".section-number")))
        listings = "\n".join(pre.get_text() for pre in take(section.extract(), "pre"))
        take(section, "table.numbers, thead")
        found.append(
            Section(
                anchor=anchor,
                number=number,
                heading=text_of(heading),
                parent=text_of(above).lstrip("0123456789. ") if above else "",
                kind=kind_of(section, heading),
                prose=paragraphs(section),
                code=" ".join(sorted({*re.findall(r"[A-Za-z]\w{3,}", IMPORT.sub("", listings))})),
            )
        )
    return found[::-1], homes
