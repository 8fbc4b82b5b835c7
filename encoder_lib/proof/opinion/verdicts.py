"""Whether a relation fails somewhere, and whether conditions can be met at all."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import sympy as sp

from encoder_lib.proof.core.errors import plain
from encoder_lib.proof.core.forms import Entries
from encoder_lib.proof.opinion.aim import Aim
from encoder_lib.proof.opinion.arithmetic import HALF, TooNear, Undefined, Unsure
from encoder_lib.proof.opinion.evaluator import Evaluator, Fuel, paired
from encoder_lib.proof.opinion.exact import Exact
from encoder_lib.proof.opinion.grids import Grid
from encoder_lib.proof.opinion.points import PLAIN, VARIED, Point, Style, allowed
from encoder_lib.proof.opinion.search import STYLES, Search

Relation = tuple[Any, str, Any]
SHOWN = 12  # values of a point, in a message
PLAINEST = (1, 2, 0, -1, 3)
FIRST = (
    Style((1, 2, 3), (2,)),
    Style((*PLAINEST, -2), (2,)),
    Style(VARIED, (2,)),
    Style((1, 2, 3), (1,)),
    Style((*PLAINEST, -2), (1, 2, 3)),
    Style((*PLAINEST, -2, HALF), (0, 1)),
)


def described(point: Point, keys: Iterable) -> str:
    """The point in words, its symbols first."""
    try:
        at = sorted(
            point.exported(keys).items(), key=lambda item: not isinstance(item[0], sp.Symbol)
        )
    except ArithmeticError:
        return "some point"
    listed = ", ".join(f"{key} = {plain(value)}" for key, value in at[:SHOWN])
    return (listed or "every point") + ", …" * (len(at) > SHOWN)


def _failing(outer: Evaluator, sides: Sequence[sp.Basic], op: str, at: Mapping) -> list:
    """The first place where the relation surely fails, in a list. Strict ties raise `TooNear`."""
    tie, names = False, _index_names(sides)
    for place, (left, right) in paired(*map(outer, sides)).items():
        if any(at.get(x, index) != index for x, index in zip(names, place or (), strict=False)):
            continue
        try:
            if not outer.do.compare(left, op, right):
                return [place]
        except TooNear:
            tie = True
    if tie and op in ("!=", "<", ">"):
        raise TooNear("the sides may be equal")
    return []


def _index_names(sides: Sequence[sp.Basic]) -> list[sp.Symbol]:
    tensors = [side for side in sides if isinstance(side, Entries)]
    return [limit[0] for limit in tensors[0].args[:0:-1]] if tensors else []


def disagreement(
    relation: Relation, conditions: Iterable[sp.Basic], definitions: Sequence[sp.Eq] = ()
) -> str | None:
    """A sentence that names a point where `(left, op, right)` fails or has no value, or None."""
    left, op, right = relation
    search = Search(conditions, [left, right], 40_000, definitions=list(definitions))

    def complaint(outer: Evaluator) -> str | None:
        try:
            places = search.decide(lambda e: _failing(e, search.sides, op, {}), outer)
        except Undefined as reason:
            return f"On numbers it has no value at {described(outer.point, outer.used)}: {reason}"
        if not places:
            return None
        entry = f", in entry {places[0]}" if places[0] else ""
        return f"On numbers it fails at {described(outer.point, outer.used)}{entry}"

    styles = [STYLES[1], STYLES[3], *search.unequal(VARIED), *STYLES[4:8], STYLES[0]]
    styles += [*search.around(64, 12), *STYLES[8:], *STYLES[2:4]]
    for point in search.points(styles):
        with suppress(ArithmeticError):
            if complaint(search.evaluator(point)):
                search.fuel.left += 1000  # for a tie, in the second look
                if found := complaint(search.finer(point)):
                    return found
    return None


def has_example(conditions: Iterable[sp.Basic], sides: Iterable[Any] = ()) -> bool:
    """Whether a point was found that surely meets the conditions and gives each side a value."""
    search = Search(conditions, sides, 250_000)
    smallest = [Style((1, 2, 3), (1,)), Style(VARIED, (1,)), Style(PLAIN, (1, 2), "mixed")]
    for point in search.points([*smallest, *STYLES, *search.around(2**12, 24), *STYLES * 4], 4):
        with suppress(ArithmeticError), search.at_most(search.fuel.left // 2):
            search.decide(lambda e: list(map(e, search.sides)), search.evaluator(point))
            return True
    return False


def counterexample(
    relation: Relation,
    conditions: Iterable[sp.Basic],
    at: Mapping | None = None,
    tries: int | None = None,
) -> tuple[dict, tuple[sp.Expr, sp.Expr], tuple[int, int] | None] | None:
    """Exact values that extend `at`, the two sides there, and the entry if they are matrices."""
    left, op, right = relation
    search = Search(conditions, [left, right], 300_000 if tries is None else 100_000, at)
    styles = [FIRST[0], *search.unequal((*PLAINEST, -2)), *FIRST[1:], *STYLES[2:]]
    styles += [*search.around(2**11, 36), *FIRST, *STYLES, *STYLES]
    for point in islice(search.points(styles, 4), tries):
        with search.at_most(search.fuel.left // 2):
            if not _fails(search, point, op):
                continue
            first = dict(point.values)
            _shrink(search, point, op)
        for values in (point.values, first):
            point.values = values
            with suppress(ArithmeticError):
                return _certified(search, point, op)
    return None


def _fails(search: Search, point: Point, op: str) -> bool:
    with suppress(ArithmeticError):
        outer = search.evaluator(point)
        return bool(search.decide(lambda e: _failing(e, search.sides, op, search.at), outer))
    return False


def _shrink(search: Search, point: Point, op: str) -> None:
    """Make the sizes smaller and the values plainer, as long as the relation still fails."""

    def improve(key: Any, values: Iterable) -> None:
        before = point.values
        for value in values if key not in point.kept else ():
            point.values = before | {key: value}
            if allowed(value, key) and not Aim(search, point).flaw() and _fails(search, point, op):
                return
        point.values = before

    for length in search.lengths:
        if type(n := point.values[length]) is int:
            improve(length, [smaller for smaller in (1, 2, 3) if smaller < n])
    with suppress(ArithmeticError), search.at_most(20_000):
        outer = search.evaluator(point)
        list(map(outer, [*search.sides, *search.conditions]))
        for key in list(outer.used)[:60]:
            if point.values[key] not in PLAINEST and key not in search.lengths:
                improve(key, PLAINEST)


def _certified(search: Search, point: Point, op: str) -> tuple:
    """The counterexample, once exact arithmetic has found the same as rounded arithmetic did."""
    fine = search.finer(point)
    search.fuel.left += 1000
    places = search.decide(lambda e: _failing(e, search.sides, op, search.at), fine)
    exact = Evaluator(search.program, point, Exact(), Fuel(10**6))
    if not places or not all(map(exact, search.conditions)):
        raise Unsure("the conditions are not certain")
    names, place = _index_names(search.sides), places[0]
    indices = dict(zip(names, place or (), strict=False))
    env = {search.program.slots[x]: index for x, index in indices.items()}
    sides = [
        exact.value(step.parts[0], env) if step.kind == "entries" else exact.value(step, {})
        for step in map(search.program.step, search.sides)
    ]
    entry = place if any(isinstance(side, Grid) for side in sides) else None
    values = paired(*sides)[entry]
    if exact.do.compare(values[0], op, values[1]):
        raise Unsure("exact arithmetic does not agree")
    at = point.exported({*fine.used, *exact.used})
    if any(at.setdefault(x, sp.Integer(index)) != index for x, index in indices.items()):
        raise Unsure("an index is also a free symbol")
    return at, tuple(map(sp.sympify, values)), entry
