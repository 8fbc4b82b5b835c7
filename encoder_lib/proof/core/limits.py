"""Limits, by leading terms. Every limit is turned into one as a positive u grows without end."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.derivatives import derivative
from encoder_lib.proof.core.equality import equal, vanishes
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.facts import (
    NEGATIVE,
    NIL,
    NONZERO,
    POSITIVE,
    REAL,
    Fact,
    Facts,
    declared,
)  # fmt: skip
from encoder_lib.proof.core.inequality import holds
from encoder_lib.proof.core.normal import normal
from encoder_lib.proof.core.signs import defined, signs
from encoder_lib.proof.core.statement import Statement
from encoder_lib.proof.core.translate import Translator

U = sp.Dummy("u", positive=True)
FLAT = (t.ZERO, t.ZERO, t.ZERO)
_AT_INFINITY = {t.Atan: sp.pi / 2, t.Erf: t.ONE, t.Tanh: t.ONE}


class Unknown(NotProved):
    """No rule gives the leading term."""


class Lead(NamedTuple):
    """The value is (weight + ε) e^(a u) uᵇ (log u)ᶜ, where (a, b, c) is `order` and ε tends to 0.

    The weight may be 0, and then this is only a bound.
    """

    weight: sp.Expr
    order: tuple[sp.Expr, ...] = FLAT


def _sign(value: sp.Expr, facts: Facts) -> int:
    for sign, allowed in ((1, POSITIVE), (-1, NEGATIVE), (0, NIL)):
        if holds(Fact(value, allowed), facts):
            return sign
    raise Unknown("a sign is not known")


def _growth(order: tuple, facts: Facts, than: tuple = FLAT) -> int:
    gaps = (_sign(a - b, facts) for a, b in zip(order, than, strict=True))
    return next(filter(None, gaps), 0)


def _end(value: sp.Expr, facts: Facts) -> sp.Expr:
    """The limit, if that is finite."""
    weight, order = lead(value, facts)
    if (growth := _growth(order, facts)) > 0:
        raise Unknown("it may grow")
    return weight if growth == 0 else t.ZERO


def lead(value: sp.Expr, facts: Facts, effort: int = 3) -> Lead:
    if U not in t.free(value):
        return Lead(value)
    if value == U:
        return Lead(t.ONE, (t.ZERO, t.ONE, t.ZERO))
    if value.is_Add:
        return _of_sum(value, facts, effort)
    if value.is_Mul:
        weights, orders = zip(*(lead(arg, facts, effort) for arg in value.args), strict=True)
        return Lead(sp.Mul(*weights), tuple(map(sum, zip(*orders, strict=True))))
    if value.is_Pow:
        weight, order = lead(value.base, facts, effort)
        needed = POSITIVE if not value.exp.is_Integer else NONZERO if value.exp < 0 else None
        if needed and not holds(Fact(weight, needed), facts):
            raise Unknown("a divisor or a root may tend to 0")
        return Lead(t.power(weight, value.exp), tuple(value.exp * part for part in order))
    if isinstance(value, t.Total) and U not in t.free(sp.Tuple(*value.args[2:])):
        term, span = t.opened(value, facts.depth)
        weight, order = lead(term, facts.over(span), effort)
        if span.at not in t.free(sp.Tuple(*order)) and holds(Fact(span.length, POSITIVE), facts):
            return Lead(t.closed(weight, span), order)
    if isinstance(value, t.Biggest):
        return _of_biggest(value.args, facts, effort)
    if isinstance(value, t.Call):
        return Lead(t.Call(*value.args[:2], *(_end(arg, facts) for arg in value.args[2:])))
    if isinstance(value, t.Power) and holds(
        Fact(lead(value.args[0], facts).weight, NONZERO), facts
    ):
        return lead(t.Exp(value.args[1] * t.Log(value.args[0])), facts, effort)
    if len(value.args) == 1:
        return _of_function(type(value), value.args[0], facts, effort)
    raise Unknown("the kit has no rule for it")


def _of_sum(value: sp.Expr, facts: Facts, effort: int) -> Lead:
    def two(a: Lead, b: Lead) -> Lead:
        growth = _growth(a.order, facts, b.order)
        return Lead(a.weight + b.weight, a.order) if growth == 0 else a if growth > 0 else b

    found = reduce(two, (lead(arg, facts, effort) for arg in value.args))
    if effort and _growth(found.order, facts) <= 0 and normal(found.weight, facts) == 0:
        with suppress(NotProved):  # it tends to 0, so it is the integral of its slope
            weight, (a, b, c) = lead(derivative(value, U, facts.depth), facts, effort - 1)
            if a == 0 and _sign(b + 1, facts) < 0:
                return Lead(weight / (b + 1), (a, b + 1, c))
            if _sign(a, facts) < 0:
                return Lead(weight / a, (a, b, c))
    return found


def _of_biggest(values: tuple[sp.Expr, ...], facts: Facts, effort: int) -> Lead:
    for value in values:  # does one of them win in the end?
        with suppress(Unknown):
            gaps = (lead(value - other, facts, effort) for other in values if other != value)
            if all(_sign(gap.weight, facts) > 0 for gap in gaps):
                return lead(value, facts, effort)
    return Lead(t.biggest(*(_end(value, facts) for value in values)))


def _of_function(kind: type, inner: sp.Expr, facts: Facts, effort: int) -> Lead:
    if kind is t.Exp:
        return _of_exp(inner, facts)
    weight, order = found = lead(inner, facts, effort)
    growth, real = _growth(order, facts), holds(Fact(inner, REAL), facts)
    if kind is t.Group:
        return found
    if kind is t.Modulus:
        return Lead(t.Modulus(weight), order)
    if kind in (t.Step, t.Null) and (sign := _sign(weight, facts)):
        return Lead(sp.Integer(kind is t.Step and sign > 0))
    if kind is t.Log and holds(Fact(weight, POSITIVE), facts):
        if growth == 0:  # log(1 + ε) is ε, to first order
            near_one = vanishes(weight - 1, facts)
            return lead(inner - 1, facts, effort) if near_one else Lead(t.Log(weight))
        for size, faster in zip(order, ((0, 1, 0), (0, 0, 1)), strict=False):
            if _sign(size, facts):
                return Lead(size, tuple(map(sp.Integer, faster)))
    if kind in (t.Sin, t.Cos, t.Tanh, t.Atan, t.Erf) and real:
        if growth < 0 and kind is not t.Cos:
            return Lead(weight * (2 / sp.sqrt(sp.pi) if kind is t.Erf else 1), order)
        if growth <= 0:
            return Lead(kind(weight if growth == 0 else t.ZERO))
        if kind in (t.Sin, t.Cos):  # bounded, and so far below log u
            return Lead(t.ZERO, (t.ZERO, t.ZERO, t.ONE))
        if sign := _sign(weight, facts):
            return Lead(sign * _AT_INFINITY[kind])
    raise Unknown("the kit has no rule for it")


def _of_exp(exponent: sp.Expr, facts: Facts) -> Lead:
    with suppress(Unknown):
        return Lead(t.Exp(_end(exponent, facts)))
    with suppress(Unknown):
        parts = t.terms(normal(exponent, facts))
        a, b = (sp.Add(*(p / x for p in parts if U not in t.free(p / x))) for x in (U, t.Log(U)))
        rest = _end(
            sp.Add(*(p for p in parts if all(U in t.free(p / x) for x in (U, t.Log(U))))), facts
        )
        if all(holds(Fact(rate, REAL), facts) for rate in (a, b)):
            return Lead(t.Exp(rest), (a, b, t.ZERO))
    weight, order = lead(exponent, facts)
    if _growth(order, facts) > 0 and _sign(weight, facts) < 0:
        fast = _growth(order, facts, (t.ZERO, t.ONE, t.ZERO)) > 0
        return Lead(t.ZERO, (sp.Integer(-1000 * fast), t.ZERO, t.ZERO))
    raise Unknown("an exponent may grow")


def approaches(x: sp.Symbol, point: sp.Expr) -> dict[str, sp.Expr]:
    """x in terms of u, for each side that its declaration allows. "+" is from above."""
    if point in (sp.oo, -sp.oo):
        ways = {"-" if point > 0 else "+": (sp.sign(point) * U, signs(sp.sign(point), Facts()))}
    else:
        at = Translator([])(point)
        where = signs(at, Facts())
        if x.is_integer or not defined(at, Facts()) or where not in (NEGATIVE, NIL, POSITIVE):
            return {}
        sides = (("+", 1, POSITIVE), ("-", -1, NEGATIVE))
        ways = {side: (at + s / U, sign if where == NIL else where) for side, s, sign in sides}
    possible = declared(x) if x.is_real is not False else 0
    return {side: value for side, (value, sign) in ways.items() if sign & possible}


def tends(statement: Statement, x: sp.Symbol, point: sp.Expr, limit: sp.Expr | None) -> None:
    """Prove that the first side tends to the second, or to `limit` = ±∞ if given. Or raise."""
    if any(x in t.free(t.closed(gap, *reversed(ranges))) for gap, _, ranges in statement.assumed):
        raise NotProved(f"A hypothesis depends on {x}, which is on its way to {point}")
    real = sp.Dummy(x.name, **{**x.assumptions0, "real": True})
    scope = Translator([], {x: real})
    rows = [(inner.ranges, terms) for inner, terms in scope.entries(statement.sides[:2])]
    moving = [n for n in scope.needs if real in t.free(t.closed(n.fact.gap, *n.fact.ranges[::-1]))]
    if any(
        real in t.free(end)
        for ranges in [*(r for r, _ in rows), *(n.fact.ranges for n in moving)]
        for span in ranges
        for end in span
    ):
        raise NotProved(f"The length of a sum, or a shape, depends on {x}")
    statement.settle([need for need in scope.needs if need not in moving])
    for path in approaches(x, point).values():
        for need in moving:
            if need.like is not None or not _in_the_end(need.fact, {real: path}, statement.facts):
                raise NotProved(need.refusal or f"A divisor might be zero as {x} tends to {point}")
        for ranges, (value, target) in rows:
            facts = statement.facts.over(*ranges)
            if not _reaches(t.replace(value, {real: path}), limit or target, facts):
                raise NotProved(
                    f"Could not prove that {plain(statement.sides[0])} tends to "
                    f"{plain(limit or statement.sides[1])}"
                )


def _forms(value: sp.Expr, facts: Facts) -> Iterator[Lead]:
    """The leading term of each of a few ways to write the value."""

    def apart(log: t.Log) -> sp.Expr:  # log(1 + eᵘ) = u + log(e⁻ᵘ + 1)
        a, b, _ = lead(log.args[0], facts).order
        scale = a * U + b * t.Log(U)
        return scale + t.Log(log.args[0] * t.Exp(-scale))

    logs = [log for log in t.inside(value, t.Log) if not t.is_loose(log)]
    for form in (
        lambda: value,
        lambda: normal(value, facts),
        lambda: normal(value, facts.unfolding("maxima")),
        lambda: t.replace(value, {log: apart(log) for log in logs}),
    ):
        with suppress(Unknown):
            yield lead(form(), facts)


def _in_the_end(fact: Fact, path: dict, facts: Facts) -> bool:
    """Whether the fact holds for every large u."""
    gap, inner = t.replace(fact.gap, path), facts.over(*fact.ranges)
    if holds(fact, facts) or holds(Fact(gap, fact.allowed), inner):
        return True
    strict = Fact(gap, fact.allowed & ~NIL)
    if fact.allowed != NONZERO and not holds(Fact(gap, REAL), inner):
        return False
    return any(holds(strict._replace(gap=found.weight), inner) for found in _forms(gap, inner))


def _reaches(value: sp.Expr, target: sp.Expr, facts: Facts) -> bool:
    for weight, order in _forms(value, facts):
        with suppress(Unknown):
            growth = _growth(order, facts)
            if target in (sp.oo, -sp.oo):
                right_way = growth > 0 and _sign(weight, facts) == sp.sign(target)
                if right_way and holds(Fact(value, REAL), facts):
                    return True
            elif growth <= 0 and equal(weight if growth == 0 else t.ZERO, target, facts):
                return True
    return False
