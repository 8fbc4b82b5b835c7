"""A built page as sections of prose: what a reader sees without opening a fold, less the code."""

import re
from dataclasses import dataclass

from bs4 import Tag

from booktools.site.pages import parse

NOT_SEEN = (
    "details, script, style, template, nav, .headerlink, .toctree-wrapper, .footnote-reference,"
    " .label, .caption-number, .needs-notebook, .playground, .explorer, .ledger, .attempt,"
    " .diagnosis, .figure-download"
)
SECTIONS = "section:has(> :is(h1, h2, h3, h4)), dl.py"
PROSE = "p, .claim-plain, tr"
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
    found, homes = [], {}
    for section in reversed(soup.select(SECTIONS)):  # inner ones first: no text is counted twice
        heading = section.select("h1, h2, h3, h4, .sig-name")[0]
        above = heading.find_previous("h2") if heading.name in ("h3", "h4") else None
        anchor = str(section.get("id") or section.select(".sig")[0].get("id", ""))
        homes |= {str(element["id"]): anchor for element in section.select("[id]")}
        homes[anchor] = anchor
        number = "".join(map(text_of, take(heading, ".section-number")))
        listings = "\n".join(pre.get_text() for pre in take(section.extract(), "pre"))
        take(section, "table.numbers, thead")
        blocks = [block for block in section.select(PROSE) if not block.find_parent(["tr", "p"])]
        found.append(
            Section(
                anchor=anchor,
                number=number,
                heading=text_of(heading),
                parent=text_of(above).lstrip("0123456789. ") if above else "",
                kind=kind_of(section, heading),
                prose=[text for text in map(text_of, blocks) if text],
                code=" ".join(sorted({*re.findall(r"[A-Za-z]\w{3,}", IMPORT.sub("", listings))})),
            )
        )
    return found[::-1], homes
