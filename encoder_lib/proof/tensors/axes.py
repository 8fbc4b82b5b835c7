"""Axes as products of factors, so that no index ever needs a floor or a remainder.

An axis is a tuple of factors, outermost first; one of length 1 has none. A place on it is a digit
for each factor, counted from 1 and paired with that factor: ((a, h), (c, d)) is (a − 1)·d + c.
"""

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.trees import remember

Axis = tuple[sp.Expr, ...]
Place = tuple[tuple[sp.Expr, sp.Expr], ...]
Limit = tuple[sp.Symbol, sp.Expr, sp.Expr]


@remember
def tidy(size: sp.Expr) -> sp.Expr:
    """One spelling for each size."""
    return size if size.is_Atom else sp.factor(size)


def length(axis: Iterable[sp.Expr]) -> sp.Expr:
    return tidy(sp.Mul(*axis))


def whole(size: sp.Expr) -> Axis:
    """The axis of this length that has no structure."""
    return () if tidy(size) == 1 else (tidy(size),)


@remember
def quotient(a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """a / b, if that is an integer at every size."""
    ratio = tidy(a / b)
    return ratio if ratio.is_integer and sp.denom(ratio) == 1 else None


def evident(gap: sp.Expr, limits: Sequence[Limit] = ()) -> bool:
    """Whether gap ≥ 0 throughout `limits` (innermost first), going by its coefficients."""
    gap = sp.sympify(gap)
    if gap.has(ExprWithLimits):  # its own index must not be replaced
        return False
    for position, (index, low, high) in enumerate(limits):
        if gap.has(index):
            if not gap.is_polynomial(index) or sp.degree(gap, index) > 1:
                return False
            ends = (gap.xreplace({index: end}) for end in (low, high))
            return all(evident(end, limits[position + 1 :]) for end in ends)
    return _has_no_negative_term(gap)


@remember
def _has_no_negative_term(gap: sp.Expr) -> bool:
    counts = (s for s in gap.free_symbols if s.is_Symbol and s.is_integer and s.is_positive)
    from_zero = {s: sp.Dummy(integer=True, nonnegative=True) + 1 for s in counts}
    return bool(sp.expand(gap.xreplace(from_zero)).is_nonnegative)


def refine(first: Axis, second: Axis) -> Axis | None:
    """The coarsest factors that make up both axes, or None if one cuts across the other's."""
    left, right, pieces = list(first), list(second), []
    while left and right:
        a, b = left.pop(0), right.pop(0)
        if (rest := quotient(a, b)) is not None:
            pieces.append(b)
            left[:0] = whole(rest)
        elif (rest := quotient(b, a)) is not None:
            pieces.append(a)
            right[:0] = whole(rest)
        else:
            return None
    return None if left or right else tuple(pieces)


def group(pieces: Axis, sizes: Iterable[sp.Expr]) -> list[slice]:
    """For each of `sizes`, the run of `pieces` that multiplies to it."""
    runs, start = [], 0
    for size in sizes:
        stops = range(start, len(pieces) + 1)
        stop = next((k for k in stops if length(pieces[start:k]) == tidy(size)), None)
        if stop is None:
            raise NotProved(f"The factors {pieces} of an axis do not make up its size {size}")
        runs.append(slice(start, stop))
        start = stop
    return runs


def flat(place: Place) -> sp.Expr:
    """The place as one index."""
    index = sp.S.One
    for digit, size in place:
        index = sp.Add(*((term * size) for term in _terms(index - 1)), digit)
    return index


def _terms(value: sp.Expr) -> tuple[sp.Expr, ...]:
    """Keeps (a − 1)·d as it is written, but not ((a − 1)·d + c − 1)·e."""
    return (value,) if len(sp.Add.make_args(value)) <= 2 else value.args


def coarsen(place: Place, axis: Axis) -> Place:
    """A place given by finer factors, in those of `axis`."""
    if len(axis) < 2:
        return tuple((flat(place), size) for size in axis)
    pieces = tuple(size for _, size in place)
    if pieces == axis:
        return place
    runs = group(pieces, axis)
    return tuple((flat(place[run]), size) for run, size in zip(runs, axis, strict=True))


def decompose(index: sp.Expr, axis: Axis) -> Place:
    """Digits whose `flat` is `index`. The caller must see that each lies within its factor."""
    place: Place = ()
    for size in reversed(axis[1:]):
        number, rest = sp.expand(index).as_coeff_Add()
        parts = (quotient(term, size) for term in sp.Add.make_args(rest))
        carried = sp.Add(*(part for part in parts if part is not None))
        if size.is_Integer:
            carried += (number - 1) // size
        if evident(carried * size - index):
            carried -= 1
        place = ((sp.expand(index - carried * size), size), *place)
        index = carried + 1
    return ((index, axis[0]), *place) if axis else ()


def limits_of(*places: Place) -> tuple[Limit, ...]:
    """The ranges of places whose digits are symbols, innermost first."""
    return tuple((i, sp.S.One, size) for place in places for i, size in place)[::-1]
