"""Small numbers for the unknowns of a run's inputs."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice, product
from random import Random
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from encoder_lib.proof import opinion
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.forms import Mask, Reordering
from encoder_lib.proof.core.trees import nodes, remember

MAX_ENTRIES = 2**18
MAX_SIZE = 64
MAX_SEARCHED = 2000  # points, for one branch
UNSHAPED = 8  # entries on each axis of an array that has no shape


def unknowns(*values: sp.Basic) -> list[sp.Basic]:
    """The free symbols, one entry of each array and one call of each function, in a fixed order."""
    parts = nodes(*values)
    arrays = {part.base: part for part in parts if isinstance(part, sp.Indexed)}
    calls = {part.func: part for part in parts if isinstance(part, AppliedUndef)}
    bound = {limit[0] for part in parts for limit in getattr(part, "limits", ())}
    shapes = nodes(*(array.shape for array in arrays if array.shape))
    symbols = {part for part in (*parts, *shapes) if isinstance(part, sp.Symbol)}
    free = {s for s in symbols if not (s.is_Dummy and s in bound)}
    return sorted({*free, *arrays.values(), *calls.values()}, key=str)


def sample(
    wanted: Sequence[sp.Basic], sizes: Counter[sp.Symbol], turn: int, chosen: dict | None = None
) -> dict:
    """Point number `turn`, but for the `chosen` integers. `sizes` says on how many axes each is.

    Later turns try what a result's needs are most likely to allow.
    """
    random = Random(turn)
    costliest_first = sorted(sizes, key=lambda size: (-sizes[size], str(size)))
    values: dict[sp.Basic, Any] = _sizes(costliest_first, turn, random) | (chosen or {})
    positive = turn % 2 == 1 and turn > 2
    for unknown in wanted:
        if isinstance(unknown, AppliedUndef):
            names = tuple(sp.Dummy() for _ in unknown.args)
            wave = sp.sin(sum(random.randint(1, 9) * name for name in names))
            values[unknown.func] = sp.Lambda(names, 1 + wave / 2)
        elif isinstance(unknown, sp.Symbol):
            values.setdefault(unknown, _number(unknown, random, positive))
    for entry in (unknown for unknown in wanted if isinstance(unknown, sp.Indexed)):
        values[entry.base] = _array(entry, values, random, positive)
    return values


def spread(values: dict, reach: float, turn: int) -> dict:
    """The point, with its fractions made up to `reach` times as large. Whole numbers stay."""
    random = Random(turn)
    top = math.ceil(math.log2(reach))

    def scaled(value: Any) -> Any:
        if isinstance(value, dict):
            return {place: scaled(entry) for place, entry in value.items()}
        fraction = isinstance(value, sp.Rational) and not value.is_Integer
        return (
            value * 2 ** max(random.randint(0, top), random.randint(0, top)) if fraction else value
        )

    return {unknown: scaled(value) for unknown, value in values.items()}


def with_zeros(values: dict, wanted: Sequence[sp.Basic], turn: int) -> dict:
    """The point, with most of the entries that may be 0 made so. `sample` never gives a real 0."""
    random, values = Random(turn), dict(values)

    def thinned(value: sp.Expr) -> sp.Expr:
        return sp.S.Zero if random.random() < 0.6 else value

    for x in (x for x in wanted if not x.is_integer and opinion.fits(sp.S.Zero, x)):
        if isinstance(x, sp.Indexed):
            values[x.base] = {place: thinned(entry) for place, entry in values[x.base].items()}
        elif x in values:
            values[x] = thinned(values[x])
    return values


@remember
def small(symbol: sp.Symbol) -> sp.Integer:
    """An integer that the symbol may be, and if possible not 1."""
    tried = map(sp.Integer, (*range(2, MAX_SIZE), 1, 0, -2, -1))
    return next((n for n in tried if opinion.fits(n, symbol)), sp.S.One)


@remember
def reaching(facts: tuple[sp.Rel, ...]) -> dict[sp.Symbol, sp.Integer] | None:
    """Small integers at which the relations to 0 hold, with as few 1s as may be."""
    symbols = sorted({symbol for fact in facts for symbol in fact.free_symbols}, key=str)

    def candidates(symbol: sp.Symbol) -> list[sp.Integer]:
        own = nodes(*(fact.lhs for fact in facts if fact.has(symbol)))
        near = {abs(part) + k for part in own if part.is_Integer for k in (-1, 0, 1)}
        return [n for n in sorted({*near, *sp.Range(1, 5)}) if opinion.fits(n, symbol)]

    points = islice(product(*map(candidates, symbols)), MAX_SEARCHED)
    for point in sorted(points, key=lambda point: (point.count(1), math.prod(point))):
        values = dict(zip(symbols, point, strict=True))
        if all(fact.xreplace(values) for fact in facts):
            return values
    return None


def _sizes(symbols: list[sp.Symbol], turn: int, random: Random) -> dict:
    """First all 1; then none is 1; then all differ; then any."""
    if turn in (1, 2):
        first = 1 if len(symbols) > 2 else 3
        least = [2 + k % 3 if turn == 1 else first + k for k in range(len(symbols))]
    else:
        least = [random.randint(1, 1 + turn // 2) for _ in symbols]
    return {
        symbol: next((n for n in range(low, MAX_SIZE) if opinion.fits(sp.Integer(n), symbol)), low)
        for symbol, low in zip(symbols, least, strict=True)
    }


def _number(unknown: sp.Expr, random: Random, positive: bool) -> sp.Rational:
    """Near 1, where nothing saturates, and with few bits, so that a float holds it exactly."""
    sign = 1 if positive else random.choice((1, -1))
    real, whole = sp.Rational(2 * random.randrange(128, 640) + 1, 1024), random.randint(1, 3)
    tried = (sign * real, -sign * real, sign * whole, -sign * whole, 2, 3, 4, -1, -2, 0)
    # An irrational symbol, say, gets a number that it does not allow; most formulas hold there too.
    return next((x for x in map(sp.sympify, tried) if opinion.fits(x, unknown)), real)


def _array(entry: sp.Indexed, values: dict, random: Random, positive: bool) -> dict:
    array = entry.base
    shape = [int(size.xreplace(values)) for size in array.shape or ()] or [UNSHAPED] * entry.rank
    if math.prod(shape) > MAX_ENTRIES:
        raise NotProved(
            f"{array} has too many entries for torch to confirm the formula; the limit is "
            f"{MAX_ENTRIES}. Use symbols for its sizes"
        )
    places = list(product(*(range(1, size + 1) for size in shape)))
    if isinstance(array, Reordering):
        entries = random.sample(range(1, len(places) + 1), len(places))
    elif isinstance(array, Mask):
        share = random.choice((0.25, 0.5, 0.75))
        entries = [int(random.random() < share) for _ in places]
    else:
        entries = [_number(entry, random, positive) for _ in places]
    return dict(zip(places, entries, strict=True))
