"""Follows a call line by line: to bound its work, or to see the values that each line makes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache
from types import FrameType
from typing import Any

import numpy as np

from encoder_lib.diagnose.binding import Function
from encoder_lib.diagnose.calling import numbers
from encoder_lib.diagnose.formulas import Array
from encoder_lib.diagnose.isolation import Printed
from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.problems import in_library

Place = tuple[str, int]  # a file and a line's number

MOST_LINES_WATCHED = 3000

_in_library = cache(in_library)


class OutOfLines(BaseException):
    """Not an `Exception`, so that the reader's handlers let it pass."""


@contextmanager
def _traced(tracer: Callable[..., Any]) -> Iterator[None]:
    before = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(before)


def rationed(function: Function, lines: int) -> Function:
    """`function`, with this many lines of Python for all its calls. A clock would not repeat."""

    def count(frame: FrameType, event: str, value: Any) -> Any:
        nonlocal lines
        lines -= event == "line"
        if lines < 0:
            raise OutOfLines
        return count

    def call(*arguments: Any) -> Any:
        with _traced(count):
            return function(*arguments)

    return call


@dataclass(frozen=True)
class Value:
    """Numbers that a line made. `called` is the line that gave its function one array, and that."""

    place: Place
    name: str
    array: Array
    called: tuple[Place, Array] | None = None


@dataclass
class Trace:
    values: list[Value] = field(default_factory=list)
    start: Place | None = None  # the outermost function of the reader's: its `def` and its `return`
    end: Place | None = None


def watch(function: Function, arguments: list[Any]) -> Trace:
    """The values of the reader's variables and calls of torch, for as far as the call gets."""
    trace, lines = Trace(), 0
    stack: list[tuple[FrameType, tuple[Place, Array] | None]] = []

    def take(func: Any, result: Any) -> None:
        if stack and (array := _array(result)) is not None:
            frame, called = stack[-1]
            trace.values.append(Value(_place(frame), "", array, called))

    def enter(frame: FrameType, event: str, value: Any) -> Any:
        file = frame.f_code.co_filename
        if _in_library(file):
            return None
        seen = {name: (item, _array(item)) for name, item in frame.f_locals.items()}
        given = [array for _, array in seen.values() if array is not None and array.ndim]
        place, called = (file, frame.f_lineno), None
        trace.start = trace.start or place
        if stack:
            caller = _place(stack[-1][0])
            trace.values += [Value(caller, "", array) for array in given]
            called = (caller, given[0]) if len(given) == 1 else None
        stack.append((frame, called))

        def step(frame: FrameType, event: str, value: Any) -> Any:
            nonlocal place, lines
            if (lines := lines + 1) > MOST_LINES_WATCHED:
                raise OutOfLines
            for name, item in frame.f_locals.items():
                if (array := _array(item)) is not None and _is_new(item, array, seen.get(name)):
                    seen[name] = item, array
                    trace.values.append(Value(place, name, array, called))
            place = file, frame.f_lineno or place[1]
            if event == "return":
                stack.pop()
                for item in value if isinstance(value, tuple) else [value]:
                    if (array := _array(item)) is not None:
                        trace.values.append(Value(place, "", array, called))
                if not stack:
                    trace.end = place
            return step

        return step

    whatever_happens = suppress(Exception, SystemExit, OutOfLines)
    with whatever_happens, redirect_stdout(Printed()), LIBRARY.watched(take), _traced(enter):
        function(*arguments)
    return trace


def _place(frame: FrameType) -> Place:
    return frame.f_code.co_filename, frame.f_lineno


def _array(item: Any) -> Array | None:
    if LIBRARY.is_tensor(item) or isinstance(item, np.ndarray | float):
        with suppress(TypeError, ValueError, RuntimeError), LIBRARY.unwatched():
            return None if "bool" in str(getattr(item, "dtype", "")) else numbers(item)
    return None


def _is_new(item: Any, array: Array, before: tuple[Any, Array | None] | None) -> bool:
    if before is None or before[1] is None or before[0] is not item:
        return True
    return before[1].tobytes() != array.tobytes()
