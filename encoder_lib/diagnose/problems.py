"""What can keep a function from giving numbers to judge."""

import linecache
import re
import site
import sysconfig
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

import numpy as np

from encoder_lib.messages import text

LONGEST_MESSAGE = 500
CELL = "#cell-"
LIBRARIES = (
    str(Path(__file__).parents[1]),
    str(Path(np.__file__).parent),
    str(Path(linecache.__file__).parent),  # in a browser, the standard library is a zip file
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    sysconfig.get_path("platlib"),
    *filter(None, [site.getusersitepackages()]),  # a browser has none
)


@dataclass(frozen=True)
class Line:
    """A line of the reader's code. `file` is the bare name; in a running notebook it is empty."""

    file: str
    number: int
    source: str
    path: str = ""
    cell: int | None = None  # in a notebook's file, the cell from whose top `number` counts


@dataclass(frozen=True)
class Problem:
    """`kind` is a key under `diagnose.problem` in the message catalogue."""

    kind: str
    message: str
    line: Line | None = None


class NoAttention(Problem):
    """The model ran, and held no attention. Its `kind` is that of any that is not understood."""


def problem(kind: str, line: Line | None = None, **values: object) -> Problem:
    return Problem(kind, text(f"diagnose.problem.{kind}", **values), line)


def from_exception(error: BaseException, kind: str = "exception") -> Problem:
    """The error in one sentence, at the last line of the reader's that it passed through."""
    line = readers_line(traceback.walk_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return problem("syntax", line_at(error.filename, error.lineno), error=error.msg)
    if isinstance(error, SystemExit):
        return problem("exit", line)
    if isinstance(error, EOFError):
        return problem("input", line)
    if isinstance(error, NotImplementedError) and not error.args:
        return problem("unwritten")
    return problem(kind, line, error=summary_of(error))


def summary_of(error: BaseException) -> str:
    return shorten(f"{type(error).__name__}: {error}".strip().removesuffix(":"))


def readers_line(frames: Iterable[tuple[FrameType, int]]) -> Line | None:
    return line_of(readers_place(frames))


def line_of(place: tuple[str, int] | None) -> Line | None:
    return line_at(*place) if place else None


def readers_place(frames: Iterable[tuple[FrameType, int]]) -> tuple[str, int] | None:
    """The last of these frames that is in neither this package nor a library."""
    for frame, number in reversed(list(frames)):
        if not in_library(frame.f_code.co_filename):
            return frame.f_code.co_filename, number
    return None


def in_library(file: str) -> bool:
    return file.startswith("<frozen") or any(map(Path(file).is_relative_to, LIBRARIES))


def cell_file(notebook: Path, cell: int) -> str:
    """The file name under which a notebook's cell is compiled."""
    return f"{notebook}{CELL}{cell}"


def line_at(file: str, number: int) -> Line:
    source = shorten(linecache.getline(file, number).strip())
    if re.search(r"ipykernel_\d+", file) or file.startswith("<"):  # such a name means nothing
        return Line("", number, source)
    path, _, cell = file.partition(CELL)
    return Line(Path(path).name, number, source, path, int(cell) if cell else None)


def shorten(message: str) -> str:
    return message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + " …"
