"""Why a file, or a class in it, could not be judged."""

import traceback

from encoder_lib.diagnose.problems import (
    Line,
    Problem,
    from_exception,
    readers_line,
    summary_of,
)
from encoder_lib.messages import text

NO_MODEL = "no-model"


class NotLoaded(ModuleNotFoundError):
    """The reader's code uses something that could not be loaded, or that was not run."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


def reason(kind: str, line: Line | None = None, **values: object) -> Problem:
    return Problem(kind, text(f"examine-files.problem.{kind}", **values), line)


def place(cell: int | None, number: int) -> str:
    return text(f"worksheets.place.{'cell' if cell else 'file'}", cell=cell, number=number)


def reason_for(error: BaseException, kind: str, **values: object) -> Problem:
    """`kind` words any error that has no sentence of its own."""
    if isinstance(error, NotLoaded):
        return error.problem
    line = readers_line(traceback.walk_tb(error.__traceback__))
    if isinstance(error, ModuleNotFoundError) and error.name:
        return reason("package", line, package=error.name)
    if isinstance(error, MemoryError):
        return reason("memory", line)
    if isinstance(error, SyntaxError | SystemExit | EOFError):
        return from_exception(error)
    return reason(kind, line, error=summary_of(error).rstrip("."), **values)
