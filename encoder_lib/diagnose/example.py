"""A small input, with the reader's numbers beside the right ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from encoder_lib.diagnose.matching import TOLERANCE, Results, errors
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.probes import Sublayer
from encoder_lib.messages import text

ROWS, COLUMNS = 3, 4
MOST_SHOWN = 80  # entries in one argument of a harder input


@dataclass(frozen=True)
class Example:
    """`yours` and `expected` are the entries `[sentence, rows, columns]` of the two results."""

    inputs: dict[str, Any]
    sentence: int | None
    rows: list[int]
    columns: list[int]
    yours: list[list[float]]
    expected: list[list[float]]
    differs: list[list[bool]]


def find_example(part: str, results: Results) -> Example | None:
    """The place of the largest error, on the first input that shows one."""
    paper = PARTS[part].formula
    for probe, result in results:
        error = errors(paper, probe, result)
        if error.max() <= TOLERANCE:
            continue
        *sentence, row, column = map(int, np.unravel_index(error.argmax(), error.shape))
        rows = _around(row, ROWS, error.shape[-2])
        columns = _around(column, COLUMNS, error.shape[-1])
        yours, expected, differs = (
            array[tuple(sentence)][np.ix_(rows, columns)].tolist()
            for array in (result, paper(**probe.arguments), error > TOLERANCE)
        )
        inputs = {name: _plain(value, bool(probe.trait)) for name, value in probe.arguments.items()}
        return Example(inputs, next(iter(sentence), None), rows, columns, yours, expected, differs)
    return None


def _around(index: int, count: int, size: int) -> list[int]:
    count = min(count, size)
    start = min(index - index % count, size - count)
    return list(range(start, start + count))


def _plain(value: Any, harder: bool) -> Any:
    if isinstance(value, Sublayer):
        return f"lambda x: {value.notation}"
    if isinstance(value, np.ndarray) and harder and value.size > MOST_SHOWN:
        return text("diagnose.example.large", shape=value.shape)
    if isinstance(value, np.ndarray):
        return (value if value.dtype == bool else value.round(10)).tolist()
    return value
