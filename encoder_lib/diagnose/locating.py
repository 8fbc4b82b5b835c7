"""Finds the reader's line at which the numbers leave the paper's.

A named mistake shows at the first line whose value the formula holds with that mistake, and does
not hold without it. For one with no name there is only the paper's formula to compare with.
"""

from collections import defaultdict

import numpy as np

from encoder_lib.diagnose.binding import Function
from encoder_lib.diagnose.calling import converted, result_shape
from encoder_lib.diagnose.formulas import Array, Formula
from encoder_lib.diagnose.matching import Explanation
from encoder_lib.diagnose.probes import Probe, sized
from encoder_lib.diagnose.problems import Line, line_at
from encoder_lib.diagnose.tracing import Place, Trace, Value, watch

CLOSE = 1e-5  # relative; float32 code stays within this on inputs as small as these
HIDDEN = -5e3  # a score below this is a mask's fill, whatever its size
MOST_TOKENS = 100  # with more, the formula holds a number close to any that the code may make


class Steps:
    """The values that a formula holds on its way."""

    def __init__(self, formula: Formula, probe: Probe) -> None:
        self.arrays = [a for a in probe.arguments.values() if isinstance(a, np.ndarray)]
        self.scores: Array | None = None
        self.arrays.append(formula(**probe.arguments, note=self._note))
        self.arrays = [_filled(array.astype(float)) for array in self.arrays]
        self.pool = np.unique(np.concatenate([[-1e300, 1e300], *map(_telling, self.arrays)]))

    def _note(self, *arrays: Array, scores: Array | None = None) -> None:
        self.arrays += arrays
        if scores is not None:
            self.scores = scores
            self.arrays.append(scores)

    def holds(self, array: Array, flat: bool = False) -> bool:
        """Whether this is one of the values, with its entries in the same order."""
        return any(_same(array, own, flat) for own in self.arrays)

    def count(self, array: Array) -> int:
        return sum(_same(array, own) for own in self.arrays)

    def knows(self, array: Array) -> bool:
        """Whether each entry is somewhere among the values, as those of a slice are."""
        entries = _telling(array)
        above = np.searchsorted(self.pool[:-1], entries)
        found = _close(entries, self.pool[above]) | _close(entries, self.pool[above - 1])
        return bool(found.all())


def named_lines(part: str, function: Function, arrays: str, found: Explanation) -> dict[str, Line]:
    probe = sized(part, tokens=5, width=12, heads=3, decimals=12)  # no two numbers alike
    trace = watch(function, converted(probe.arguments.values(), arrays))
    theirs = Steps(found.formula, probe)
    lines: dict[str, Line] = {}
    for name in found.ids:
        mended = Steps(found.without(name).formula, probe)
        place = _made_again(trace, theirs, mended) if name == "projection-reused" else None
        place = place or _first_mistaken(trace, theirs, mended)
        lines |= _line(name, place or trace.end or trace.start)
    return lines


def unnamed_line(
    part: str, function: Function, arrays: str, probe: Probe, formula: Formula
) -> dict[str, Line]:
    """The line at which the function goes wrong on `probe`."""
    if result_shape(part, probe)[-2] > MOST_TOKENS or _entries(probe) > 20_000:
        small = converted(sized(part).arguments.values(), arrays)
        return _line("", watch(function, small).start)
    trace = watch(function, converted(probe.arguments.values(), arrays))
    paper = Steps(formula, probe)
    return _line("", _first_altered(trace, paper) or _first_stray(trace, paper) or trace.start)


def return_line(function: Function, arrays: str, probe: Probe) -> dict[str, Line]:
    trace = watch(function, converted(probe.arguments.values(), arrays))
    return _line("", trace.end or trace.start)


def _line(name: str, place: Place | None) -> dict[str, Line]:
    return {name: line_at(*place)} if place else {}


def _entries(probe: Probe) -> int:
    return sum(value.size for value in probe.arguments.values() if isinstance(value, np.ndarray))


def _first_mistaken(trace: Trace, theirs: Steps, mended: Steps) -> Place | None:
    # A loop makes an array one number at a time.
    series = defaultdict(list)
    for value in trace.values:
        if not value.array.ndim:
            series[value.place, value.name].append(float(value.array))
    for value in trace.values:
        array = _filled(value.array)
        whole = np.array(series.pop((value.place, value.name), []))
        if (
            (array.ndim and theirs.holds(array) and not mended.holds(array))
            or (array.ndim and theirs.knows(array) and not mended.knows(array))
            or (whole.size > 1 and theirs.holds(whole, True) and not mended.holds(whole, True))
            or (whole.size > 1 and theirs.knows(whole) and not mended.knows(whole))
        ):
            return _blamed(value, theirs, mended)
    return None


def _made_again(trace: Trace, theirs: Steps, mended: Steps) -> Place | None:
    """Keys that serve as values too are the paper's numbers. Only their second name is not."""
    doubled: list[Value] = []
    for value in trace.values:
        if value.name and theirs.count(value.array) > mended.count(value.array) > 0:
            if any(v.name != value.name and _same(v.array, value.array) for v in doubled):
                return value.place
            doubled.append(value)
    return None


def _blamed(value: Value, theirs: Steps, mended: Steps) -> Place:
    """A softmax of the reader's own is not at fault for the scores that it is given."""
    if value.called and theirs.scores is not None and mended.scores is not None:
        caller, given = value.called[0], _filled(value.called[1])
        if _same(given, _filled(theirs.scores)) and not _same(given, _filled(mended.scores)):
            return caller
    return value.place


def _first_altered(trace: Trace, paper: Steps) -> Place | None:
    """A value of the paper's with some of its entries changed, as a clamp leaves it."""
    for value in trace.values:
        array = _filled(value.array)
        hides_more = np.isinf(array).any() and not paper.holds(array)
        if array.ndim and (hides_more or not paper.knows(array)):
            for own in paper.arrays:
                if (
                    own.shape == array.shape
                    and _telling(array[_close(array, own)]).size > own.size / 4
                ):
                    return value.place
    return None


def _first_stray(trace: Trace, paper: Steps) -> Place | None:
    """The first value that is not the paper's, after the code last reached a new one that is."""
    stray, reached = None, set()
    for value in trace.values:
        array = _filled(value.array)
        if np.isnan(array).any():
            return stray or value.place
        if _telling(array).size < 2:
            continue
        whole = [k for k, own in enumerate(paper.arrays) if _same(array, own)]
        if whole and whole[0] not in reached:
            stray = None
            reached.add(whole[0])
        elif not paper.knows(array):
            stray = stray or value.place
    return stray or trace.end


def _filled(array: Array) -> Array:
    return np.where(array < HIDDEN, -np.inf, array)


def _telling(array: Array) -> Array:
    """The entries, but for those that any computation may hold."""
    return array[np.isfinite(array) & (array != 0)]


def _close(a: Array, b: Array) -> Array:
    return np.isclose(a, b, rtol=CLOSE, atol=CLOSE / 100, equal_nan=True)


def _same(a: Array, b: Array, flat: bool = False) -> bool:
    """Axes of size 1 make no difference, nor does folding the heads into the batch."""
    if a.size != b.size or not (flat or a.squeeze().shape[-2:] == b.squeeze().shape[-2:]):
        return False
    return bool(_close(a.ravel(), b.ravel()).all())
