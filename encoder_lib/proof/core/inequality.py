"""The sign of a term, by every rule there is. `signs` has the quick ones."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.cases import collected, factorised, split, weights_of, with_terms
from encoder_lib.proof.core.equality import vanishes
from encoder_lib.proof.core.errors import TooLarge
from encoder_lib.proof.core.facts import (
    ANY,
    NEGATIVE,
    NIL,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    REAL,
    Fact,
    Facts,
    plus,
    raised,
    summed,
    times,
    within,
)  # fmt: skip
from encoder_lib.proof.core.normal import fraction, normal
from encoder_lib.proof.core.signs import has, signs
from encoder_lib.proof.core.trees import remember, size

EFFORT = 8  # how many times a question may be broken up
MAX_LEAVES = 600  # a larger term is not multiplied out for its sign
#: Functions that increase, and where.
_INCREASING = dict.fromkeys((t.Exp, t.Tanh, t.Atan, t.Erf), REAL) | {
    t.Log: POSITIVE,
    sp.Pow: NONNEGATIVE,
}


def holds(fact: Fact, facts: Facts) -> bool:
    """Whether `fact` follows from the facts."""
    gap, allowed, ranges = fact
    facts = facts.over(*ranges)
    if allowed == NIL:
        return vanishes(gap, facts)
    found = _signs(gap, allowed, facts, EFFORT)
    return within(found, allowed) or (bool(allowed & found & NIL) and vanishes(gap, facts))


@remember
def _signs(value: sp.Expr, wanted: int, facts: Facts, effort: int) -> int:
    """A sign set for the value. The search stops when it is within `wanted`, or a single sign."""
    found = signs(value, facts)
    attempts = _attempts(value, wanted, facts, effort - 1) if effort and value.args else iter(())
    with suppress(TooLarge, StopIteration):
        while not (within(found, wanted) or found in (NEGATIVE, NIL, POSITIVE)):
            found &= next(attempts)
    return found


def _attempts(value: sp.Expr, wanted: int, facts: Facts, effort: int) -> Iterator[int]:
    """Each is a sign set that holds the value's sign."""

    def of(part: sp.Expr, where: Facts = facts) -> int:
        return _signs(part, REAL if wanted == REAL else 0, where, effort)

    if value.is_Mul:
        yield reduce(times, map(of, value.args))
    elif value.is_Pow:
        yield raised(of(value.base), value.exp)
    elif isinstance(value, t.Total):
        term, span = t.opened(value, facts.depth)
        yield (found := summed(of(term, facts.over(span)), signs(span.length, facts)))
        if found == NONNEGATIVE:
            if (weights := weights_of(term, span, facts)) != value:
                yield of(weights) & NONNEGATIVE
            yield signs(value, with_terms(value, facts))
    elif isinstance(value, t.Log | t.Exp | t.Group | t.Tanh | t.Atan | t.Erf | t.Modulus):
        yield signs(value, facts.add(Fact(value.args[0], of(value.args[0]))))
    if size(value) <= MAX_LEAVES:
        yield signs(form := normal(value, facts), with_terms(form, facts))
    if value.is_Add:
        yield reduce(plus, map(of, value.args))
        if (gap := _inner_gap(value, facts)) is not None:
            yield of(gap)
    if cases := split(value, facts):
        yield reduce(int.__or__, (_signs(part, wanted, where, effort) for part, where in cases))
    elif size(value) <= MAX_LEAVES:
        top, bottom = fraction(form, facts)
        if (product := factorised(top, facts)) != value:
            yield times(of(product), of(bottom) & NONZERO)
            return
        for term, span in collected(value, facts) if value.is_Add else ():
            inner = facts.over(span)
            yield (found := summed(of(term, inner), signs(span.length, facts)))
            if found == NONNEGATIVE:
                yield of(weights_of(factorised(normal(term, inner), inner), span, facts)) & found
        for square, rest in _squares(value, facts):
            yield plus(square, of(rest))
        if t.inside(value, t.Biggest) and not facts.unfold:
            unfolded = facts.unfolding("maxima")
            yield _signs(normal(value, unfolded), wanted, unfolded, effort)
    yield ANY


def _inner_gap(value: sp.Expr, facts: Facts) -> sp.Expr | None:
    """f(a) − f(b) has the sign of a − b, if f increases."""
    (weight, one), *others = (term.as_coeff_Mul() for term in value.args)
    other = others[0][1]
    if (
        others != [(-weight, other)]
        or type(one) is not type(other)
        or one.args[1:] != other.args[1:]
    ):
        return None
    domain = _INCREASING.get(type(one)) if not one.is_Pow or one.exp > 0 else None
    if domain and all(has(side.args[0], domain, facts) for side in (one, other)):
        return weight * (one.args[0] - other.args[0])
    return None


def _squares(value: sp.Expr, facts: Facts) -> Iterator[tuple[int, sp.Expr]]:
    """Complete one square: a x² + b x + c is a (x + b/2a)², of the sign given, and a rest."""
    for term in t.terms(value) if value.is_Add else ():
        a, square = term.as_coeff_Mul()
        if square.is_Pow and square.exp == 2 and not square.base.is_Add:
            x = square.base
            b = sp.Add(*(part / x for part in value.args if x in t.factors(part)))
            if b != 0 and has(x + b / (2 * a), REAL, facts):
                completed = a * (x + b / (2 * a)) ** 2
                yield signs(completed, facts), normal(value - completed, facts)
                return
