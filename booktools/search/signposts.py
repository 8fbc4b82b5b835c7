"""The glossary's terms and the page of questions, in both languages, with the label of each.

They are the search's only list of synonyms. A term's names are its link, the other edition's word
beside it, and each phrase in bold in its meaning.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import TypedDict

from booktools.editions import TWIN, read

LINK = r"\{ref\}`(?P<text>.+?) <(?P<label>[\w-]+)>`"
TERM = re.compile(rf"^\| {LINK}(?P<twin>[^|]*)\| (?P<meaning>.+) \|$", re.MULTILINE)
QUESTION = re.compile(rf"^{LINK}\n: (?P<answer>.+)$", re.MULTILINE)
BOLD = re.compile(r"\*\*(.+?)\*\*")


class Signpost(TypedDict):
    label: str
    names: list[str]  # or a question's wordings, the edition's own first
    text: str  # the meaning or the answer, in the edition's language


def entries(pattern: re.Pattern[str], book: Path, page: str, edition: str) -> list[re.Match[str]]:
    """The edition's own first, and then its twin's."""
    files = [book / name / f"{page}.md" for name in (edition, TWIN[edition])]
    return [entry for file in files if file.is_file() for entry in pattern.finditer(read(file))]


def as_prose(markdown: str) -> str:
    """In the form of a section's."""
    return re.sub(r"\$(.+?)\$", r"\\(\1\\)", re.sub(r"`|\*\*", "", markdown))


def names_of(row: re.Match[str]) -> list[str]:
    listed = re.split(r"[,、()]", f"{row['text']},{row['twin']}")
    return [name.strip() for name in listed if name.strip()]


def terms(book: Path, edition: str) -> list[Signpost]:
    """A term's two rows have the same link and the same two words."""
    rows = defaultdict(list)
    for row in entries(TERM, book, "glossary", edition):
        rows[row["label"], *sorted(names_of(row))].append(row)
    return [
        Signpost(
            label=label,
            names=[*names, *(name for row in pair for name in BOLD.findall(row["meaning"]))],
            text=as_prose(pair[0]["meaning"]),
        )
        for (label, *names), pair in rows.items()
    ]


def questions(book: Path, edition: str) -> list[Signpost]:
    """The two editions list them in one order."""
    found = entries(QUESTION, book, "questions", edition)
    own, twins = found[: len(found) // 2], found[len(found) // 2 :]
    return [
        Signpost(
            label=entry["label"],
            names=[entry["text"], twin["text"]],
            text=as_prose(entry["answer"]),
        )
        for entry, twin in zip(own, twins, strict=True)
    ]
