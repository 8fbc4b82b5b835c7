"""The signs that a term can have, read from its form and from linear consequences of the facts.

Every term given here is taken to have a value: its divisors are not zero.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import islice, product
from typing import Any

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.constants import enclosure
from encoder_lib.proof.core.facts import (
    ANY,
    NEGATIVE,
    NIL,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    POSITIVE,
    REAL,
    UNREAL,
    Fact,
    Facts,
    declared,
    larger,
    plus,
    raised,
    summed,
    times,
    within,
)  # fmt: skip
from encoder_lib.proof.core.linear import Row, contradict, row
from encoder_lib.proof.core.trees import remember

MAX_INSTANCES = 27  # of one fact about every index
MAX_VARIABLES = 40


def has(value: sp.Expr, allowed: int, facts: Facts) -> bool:
    return within(signs(value, facts), allowed)


def in_range(at: sp.Expr, low: sp.Expr, high: sp.Expr, facts: Facts) -> bool:
    ends = (at - low, high - at)
    return t.is_integer(at) and all(has(gap, NONNEGATIVE, facts) for gap in ends)


@remember
def signs(value: sp.Expr, facts: Facts) -> int:
    """A sign set that holds the value's sign wherever the facts hold."""
    found = _by_form(value, facts)
    return found if found in (NEGATIVE, NIL, POSITIVE) else found & _by_rows(value, found, facts)


def _by_form(value: sp.Expr, facts: Facts) -> int:
    if value.is_Rational:
        return NIL if value.p == 0 else POSITIVE if value.p > 0 else NEGATIVE
    if value is sp.I:
        return UNREAL
    if value.is_Symbol:
        return declared(value)
    if not t.free(value) and (ends := enclosure(value)) and ends[0] * ends[1] > 0:
        return POSITIVE if ends[0] > 0 else NEGATIVE
    if isinstance(value, t.Item):
        return declared(value.args[0])
    if isinstance(value, t.Call):
        return ANY if any(value.args[1]) else declared(value.args[0])
    if isinstance(value, t.Over):
        term, span = t.opened(value, facts.depth)
        each = signs(term, facts.over(span))
        return each & REAL if isinstance(value, t.Top) else summed(each, signs(span.length, facts))
    if isinstance(value, t.Opaque) or not value.args:
        return ANY
    found = [signs(arg, facts) for arg in value.args]
    if value.is_Add or value.is_Mul or isinstance(value, t.Biggest):
        return reduce(plus if value.is_Add else times if value.is_Mul else larger, found)
    if value.is_Pow:
        return raised(found[0], value.exp)
    if isinstance(value, t.Power):
        base, exponent = found
        if within(base, NONNEGATIVE) and within(exponent, REAL):
            return POSITIVE | base & NIL
        whole = within(base, REAL) and t.is_integer(value.args[1])
        return (NEGATIVE | POSITIVE if whole else NONZERO) | base & NIL
    return _of_function(value, found[0], facts)


def _of_function(value: sp.Expr, inner: int, facts: Facts) -> int:
    kind, argument = type(value), value.args[0]
    if kind is t.Group:
        return inner
    if kind in (t.Step, t.Null):
        yes = NIL if kind is t.Null else NONNEGATIVE
        return POSITIVE * bool(inner & yes) | NIL * bool(inner & ~yes)
    if kind is t.Modulus:
        return inner & NIL | POSITIVE * bool(inner & NONZERO)
    if kind is t.Exp:
        return POSITIVE if within(inner, REAL) else NONZERO
    if kind is t.Log and within(inner, NONNEGATIVE):
        return signs(argument - 1, facts) & REAL
    if kind in (t.Tanh, t.Atan, t.Erf) and within(inner, REAL):
        return inner
    if kind in (t.Sin, t.Cos) and within(inner, REAL):
        # π is irrational, so the only rational zero of either is that of the sine at 0.
        rational = all(map(t.is_integer, row(argument).weights))
        return REAL & ~NIL if rational and (kind is t.Cos or not inner & NIL) else REAL
    return ANY


def _by_rows(value: sp.Expr, found: int, facts: Facts) -> int:
    """What follows by adding up inequalities. A sum of real things is real, too."""
    own = row(value).weights
    if len(own) > MAX_VARIABLES:
        return ANY
    known = _related(value, (*facts.known, *instances(value, facts)), facts)
    if not known and not value.is_Add:
        return ANY
    for fact in known:
        if ratio := _ratio(row(value), row(fact.gap)):
            found &= times(fact.allowed, POSITIVE if ratio > 0 else NEGATIVE)
    rows = [each for fact in known for each in _rows(fact.gap, fact.allowed)]
    nothing = Facts(depth=facts.depth)
    for x in dict.fromkeys([*own, *(x for fact in known for x in row(fact.gap).weights)]):
        if x == value:
            rows += _rows(x, found)
        else:  # other variables get fewer facts, or this would ask about itself
            rows += _rows(x, signs(x, facts if x in own else nothing))
        rows += _bounds(x, facts if x in own and x != value else nothing)
    for gap in (fact.gap for fact in known if not fact.allowed & NIL and fact.allowed & UNREAL):
        rows += [row(side, True) for side in (gap, -gap) if contradict([*rows, row(-side, True)])]
    for side, weak, strong in ((-value, NONNEGATIVE, POSITIVE), (value, NONPOSITIVE, NEGATIVE)):
        if within(found, weak) or contradict([*rows, row(side, True)]):
            found &= strong if contradict([*rows, row(side)]) else weak
    return found


def _related(value: sp.Expr, known: tuple[Fact, ...], facts: Facts) -> list[Fact]:
    """The facts that share variables with the value, directly or through other facts."""
    variables, found = set(row(value).weights), {}
    for x in (x for x in row(value).weights if x.is_Mul and value.is_Add):
        for size in (f for f in x.args if f.is_Symbol and declared(f) == POSITIVE):
            for gap, allowed, _ in known:  # a ≤ h gives a·d ≤ h·d
                if x / size in row(gap).weights:
                    known += (Fact(sp.Add(*(size * term for term in t.terms(gap))), allowed),)
    variables |= {y for x in variables if isinstance(x, t.Place) for y in row(x.args[2]).weights}
    while new := [f for f in known if f not in found and variables & row(f.gap).weights.keys()]:
        found.update(dict.fromkeys(new))
        variables.update(x for fact in new for x in row(fact.gap).weights)
    return list(found)


def _ratio(one: Row, other: Row) -> Fraction | int:
    """The number that takes `other` to `one`, or 0."""
    if not one.weights or one.weights.keys() != other.weights.keys():
        return 0
    ratio, *others = {weight / other.weights[x] for x, weight in one.weights.items()}
    return 0 if others or one.constant != ratio * other.constant else ratio


def _rows(value: sp.Expr, found: int) -> list[Row]:
    sides = ((value, NONNEGATIVE), (-value, NONPOSITIVE))
    return [row(side, not found & NIL) for side, weak in sides if within(found, weak)]


def _bounds(x: sp.Expr, facts: Facts) -> Iterator[Row]:
    """What is known of a variable beside its sign."""
    parts, kind = t.factors(x), type(x)
    if not t.free(x) and (ends := enclosure(x)):
        yield from (row(x - ends[0]), row(ends[1] - x))
    if all(isinstance(part, t.Exp) for part in parts):
        exponent = sp.Add(*(part.args[0] for part in parts))
        if has(exponent, REAL, facts):
            yield from _rows(x - 1, signs(exponent, facts))
            yield row(x - 1 - exponent)
    if all(isinstance(part, t.BITS) or _is_share(part, facts) for part in parts):
        yield row(1 - x)
    if kind in (t.Sin, t.Cos, t.Tanh, t.Erf) and has(x.args[0], REAL, facts):
        yield from (row(1 + side, kind in (t.Tanh, t.Erf)) for side in (x, -x))
    if kind is t.Log and has(x.args[0], POSITIVE, facts):
        yield row(x.args[0] - 1 - x)
    if kind is t.Biggest:
        yield from (row(x - arg) for arg in x.args)
    if kind is t.Place and in_range(x.args[1], t.ONE, x.args[2], facts):
        yield row(x.args[2] - x)
    if x.is_Mul or x.is_Pow:
        bases = [part.as_base_exp()[0] for part in parts]
        if t.is_integer(x) and all(has(base, POSITIVE, facts) for base in bases):
            yield from (row(x - x / base) for base in bases if base.is_Symbol)


def _is_share(part: sp.Expr, facts: Facts) -> bool:
    """Whether it is 1 − b for a 0 or 1, or the reciprocal of a positive integer."""
    if part.is_Add:
        return isinstance(1 - part, t.BITS) or (len(part.args) == 2 and _is_bits(1 - part, facts))
    whole = part.is_Pow and part.exp < 0 and t.is_integer(part.base)
    return bool(whole) and has(part.base, POSITIVE, facts)


def _is_bits(value: sp.Expr, facts: Facts) -> bool:
    return value.is_Mul and all(isinstance(f, t.BITS) or _is_share(f, facts) for f in value.args)


def instances(value: sp.Expr, facts: Facts) -> Iterator[Fact]:
    """The facts about every index, at the indices of the entries that the value holds."""
    if not facts.general:
        return
    plain, entries = facts.particular(), t.inside(value, (t.Item, t.Call))
    for gap, allowed, ranges in facts.general:
        places: dict[sp.Expr, dict] = {span.at: {} for span in ranges}
        for pattern, entry in product(t.inside(gap, (t.Item, t.Call)), entries):
            for wanted, at in zip(pattern.args[1:], entry.args[1:], strict=False):
                if pattern.args[0] == entry.args[0] and not t.is_loose(at) and defined(at, plain):
                    offset, index = wanted.as_coeff_Add() if wanted.is_Add else (0, wanted)
                    if index in places and isinstance(at, sp.Expr):
                        places[index][at - offset] = None
        for chosen in islice(product(*places.values()), MAX_INSTANCES):
            at = dict(zip(places, chosen, strict=True))
            if all(
                in_range(at[i], t.replace(a, at), t.replace(b, at), plain) for i, a, b in ranges
            ):
                yield Fact(t.replace(gap, at), allowed)


@remember
def defined(value: sp.Expr, facts: Facts) -> bool:
    """Whether the term surely has a value wherever the facts hold. Here that is not a given."""
    if isinstance(value, t.Over):
        term, span = t.opened(value, facts.depth)
        least = POSITIVE if isinstance(value, t.Top) else NONNEGATIVE
        if not (defined(span.low, facts) and defined(span.high, facts)):
            return False
        if not (has(span.length, least, facts) and defined(term, facts.over(span))):
            return False
        return isinstance(value, t.Total) or has(term, REAL, facts.over(span))
    if isinstance(value, t.Opaque) or not all(defined(arg, facts) for arg in value.args):
        return False
    if isinstance(value, t.Power):
        return has(value.args[0], NONZERO, facts) or has(value.args[1], NONNEGATIVE, facts)
    if isinstance(value, t.Log) or (value.is_Pow and value.exp < 0):
        return has(value.args[0], NONZERO, facts)
    if isinstance(value, t.Step | t.Biggest | t.Tanh | t.Atan):
        return all(has(arg, REAL, facts) for arg in value.args)
    return True


def standing(value: sp.Expr, kinds: Any, facts: Facts) -> list:
    """The parts of these classes that have a value on their own. One in an empty sum need not."""
    sums = t.inside(value, t.Total)
    doubtful = [s for s in sums if not has(s.args[3] - s.args[2], NONNEGATIVE, facts)]
    hidden = {part for total in doubtful for part in t.inside(total.args[0], kinds)}
    parts = (part for part in t.inside(value, kinds) if not t.is_loose(part))
    return [part for part in parts if part not in hidden or defined(part, facts)]


@remember
def fits(value: sp.Expr, symbol: sp.Symbol, facts: Facts) -> bool:
    """Whether the value surely has every property that the symbol was declared with."""
    found = signs(value, facts)
    sets = {"real": REAL, "nonnegative": NONNEGATIVE, "nonpositive": NONPOSITIVE}
    known = {name: True for name, allowed in sets.items() if within(found, allowed)}
    known |= {"integer": True} if t.is_integer(value) else {}
    known |= {} if found & NIL or not found else {"zero": False}
    like = value if value.is_Rational else sp.Dummy(complex=True, **known)
    return all(getattr(like, f"is_{name}") is truth for name, truth in symbol.assumptions0.items())
