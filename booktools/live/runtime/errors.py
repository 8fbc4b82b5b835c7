"""How a run that raised is told: the cause and the reader's own lines, with no frame of ours."""

import linecache
import traceback
from collections.abc import Mapping

from booktools.live.runtime import items, values
from booktools.live.runtime.items import Item
from encoder_lib.proof import NotProved

CELL, PRELUDE = "<cell>", "<earlier cells>"  # the names that code is compiled under
MOST_PLACES = 4


class NoInput(EOFError):
    """The cell called `input()`."""


def told(error: BaseException, words: Mapping[str, str]) -> Item:
    places = _places(error)
    if package := missing_package(error):
        said = words["torch"] if package == "torch" else words["package"].format(name=package)
        return items.card("undecided", words["not_here"], [("text", said)], *places, items.OFFER)
    if isinstance(error, NotProved):
        return values.refused(error, *places)
    if isinstance(error, SystemExit):
        return items.card("quiet", words["ended"], items.parts(words["exit"]), *places)
    kinds = {NoInput: "input", MemoryError: "memory"}
    if key := next((key for kind, key in kinds.items() if isinstance(error, kind)), None):
        return items.card("error", words["error"], items.parts(words[key]), *places)
    message = error.msg if isinstance(error, SyntaxError) else _message(error)
    if isinstance(error, AssertionError) and not message:
        message = words["assertion"]
    heading = [("text", items.shortened(str(message)))]
    if isinstance(error, SyntaxError) and error.msg.startswith("invalid character"):
        places.append(items.note(words["punctuation"]))
    return items.card("error", type(error).__name__, heading, *places)


def missing_package(error: BaseException | None) -> str | None:
    """The kit and `require` raise their own errors from a failed import."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, NameError) and error.name == "torch":
            return "torch"
        if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
            return "torch" if error.name == "jaxtyping" else error.name  # it types torch's tensors
        error = error.__cause__
    return None


def _message(error: BaseException) -> str:
    """With Python's "Did you mean…", which `str` lacks."""
    summary = "".join(traceback.format_exception_only(error)).strip()
    return summary.partition(": ")[2]


def _places(error: BaseException) -> list[Item]:
    """The cell's lines that the error passed through, the innermost first."""
    frames = traceback.walk_tb(error.__traceback__)
    numbers = [number for frame, number in frames if frame.f_code.co_filename == CELL]
    if isinstance(error, SyntaxError) and error.filename == CELL and error.lineno:
        numbers.append(error.lineno)
    innermost = list(dict.fromkeys(reversed(numbers)))[:MOST_PLACES]
    return [items.place(number, linecache.getline(CELL, number)) for number in innermost]
