"""What a run sends to the page: typed items, of which `web/live/result.js` draws each kind.

No item holds markup. A `Part` of a sentence is its kind (text, tex, code or strong) and its text.
"""

import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Item = dict[str, Any]
Part = tuple[str, str]

MOST_CHARACTERS = 10_000  # of all that a run prints, and of any one text
MOST_LINES = 200
MOST_ITEMS = 60
MOST_BYTES = 300_000  # of all the items that a run shows

OFFER: Item = {"type": "offer"}  # of the notebook


def parts(words: str) -> list[Part]:
    """A sentence, with each $…$ as a formula and each `…` as code."""
    pieces = re.split(r"\$([^$]+)\$|`([^`]+)`", shortened(words))
    return [(("text", "tex", "code")[at % 3], piece) for at, piece in enumerate(pieces) if piece]


def shortened(words: str) -> str:
    return words if len(words) <= MOST_CHARACTERS else f"{words[:MOST_CHARACTERS]} …"


def text(words: str) -> Item:
    return {"type": "text", "text": shortened(words)}


def sentence(words: str) -> Item:
    return {"type": "sentence", "parts": parts(words)}


def tex(formula: str) -> Item:
    return {"type": "tex", "tex": formula} if len(formula) <= MOST_CHARACTERS else text(formula)


def table(head: Sequence[Sequence[Part]], rows: Iterable[Iterable[Sequence[Part]]]) -> Item:
    return {"type": "table", "head": head, "rows": [list(row) for row in rows]}


def card(tone: str, badge: str, heading: Sequence[Part], *items: Item) -> Item:
    """A verdict. `tone` picks its colour in `result.css`."""
    return {"type": "card", "tone": tone, "badge": badge, "parts": heading, "items": items}


def place(number: int, source: str) -> Item:
    """A line of the reader's code."""
    return {"type": "place", "number": number, "text": shortened(source.strip())}


def note(words: str) -> Item:
    return {"type": "note", "text": words}


class Output(io.TextIOBase):
    """A run's way to the page, and its standard output. It cuts what is too much, and says so."""

    def __init__(self, send: Callable[[str], object], words: Mapping[str, str]) -> None:
        self.send, self.words = send, words
        self.used = False
        self._line = ""
        self._characters = self._lines = self._items = self._bytes = 0
        self._is_cut = False

    def write(self, string: str, /) -> int:
        room = MOST_CHARACTERS - self._characters
        kept = "".join(string[:room].splitlines(keepends=True)[: MOST_LINES - self._lines])
        self._characters += len(kept)
        self._lines += min(kept.count("\n"), MOST_LINES - self._lines)
        self._line += kept
        if "\n" in kept:
            self.flush()
        if len(kept) < len(string):
            self._cut()
        return len(string)

    def flush(self) -> None:
        if self._line:
            self.used = True
            self.send(json.dumps({"type": "printed", "text": self._line}))
            self._line = ""

    def show(self, *items: Item) -> None:
        for item in items:
            self._items += 1
            self._bytes += len(json.dumps(item))
            if self._items > MOST_ITEMS or self._bytes > MOST_BYTES:
                return self._cut()
            self.insist(item)
            if len(item.get("text", "")) > MOST_CHARACTERS:
                self._cut()

    def insist(self, item: Item) -> None:
        """Send it whatever came before, as how a run ended must be seen."""
        self.flush()
        self.used = True
        self.send(json.dumps(item))

    def _cut(self) -> None:
        if not self._is_cut:
            self._is_cut = True
            self.insist(note(self.words["cut"]))
