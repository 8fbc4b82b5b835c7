"""Induction, sets of solutions, and statements that deserve no proof at all."""

from collections.abc import Callable
from fractions import Fraction
from random import Random
from typing import Any

import sympy as sp
from sympy import Derivative, Eq, Sum

from booktools.fuzz.arithmetic import Undefined, Unsure, differ
from booktools.fuzz.cases import Case, Finding, agree, calling, sample
from booktools.fuzz.oracle import Point, allows
from booktools.fuzz.terms import N, Rewrite, c, e, half, i, m, n, nudged, s, t, term, u, x, y, z
from encoder_lib import proof


def induction(rng: Random) -> Case:
    count, start = rng.choice([(n, 1), (n, 1), (n, 2), (N, 0), (N, 1)])
    closed = term(rng, rng.randint(1, 2), (count, count, x, c, s[count], sp.S(2)))
    before, first = closed.subs(count, i - 1), closed.subs(count, 0)
    span, A = (i, 1, count), sp.MatrixSymbol("A", 2, 2)
    rewrites: list[Rewrite] = [
        lambda: (Sum(closed.subs(count, i) - before, span), closed - first, closed),
        lambda: (Sum(2 * i - 1, span), count**2, count**2 + 1, 3 * count - 2),
        lambda: (Sum(6 * i**2, span), count * (count + 1) * (2 * count + 1), 6 * count**2),
        lambda: (Sum(x**i, span), (x ** (count + 1) - x) / (x - 1), (x**count - 1) / (x - 1)),
        lambda: (Sum(1 / (i * (i + 1)), span), count / (count + 1), 1 / (count + 1)),
        lambda: (Sum(i * s[i], span), Sum(s[i], span), count * s[count]),
        lambda: (Sum(sp.KroneckerDelta(i, 3), span), 0, 1),
        lambda: (sp.Max(count, 2), count, 2),
        lambda: (sp.Matrix([[1, x], [0, 1]]) ** count * A, sp.Matrix([[1, count * x], [0, 1]]) * A),
    ]
    left, *rights = rng.choice(rewrites)()
    right = sp.S(rights[0] if rng.random() < 0.6 else rng.choice(rights))
    if not left.is_Matrix and rng.random() < 0.2:
        right = nudged(rng, right)
    call = calling("prove_by_induction", left, right, count, start=start)
    return Case(*call, lambda result: agree(left, right, result.conditions))


def solutions(rng: Random) -> Case:
    """The equation is built from its roots, so the oracle knows every place to look."""
    unknown = rng.choice([x, x, c, u, m, z])
    pool = [*map(sp.S, (0, 1, -1, 2, half, y, -y, sp.sqrt(2), sp.I))]
    roots = [rng.choice(pool) for _ in range(rng.randint(1, 3))]
    top = sp.expand(rng.choice([1, 1, 2, n, y, N]) * sp.Mul(*(unknown - root for root in roots)))
    bottom = rng.choice([1, 1, unknown - rng.choice(pool), unknown - roots[0]])
    # With 1 on each side, an irrational root leaves the oracle two floats to compare.
    equation = Eq((top + 1) / bottom, sp.S.One / bottom, evaluate=False)
    listed = [root for root in dict.fromkeys(roots) if rng.random() < 0.9]
    if rng.random() < 0.7:
        listed = [root for root in listed if _may_be(unknown, root)]
    if rng.random() < 0.1:
        listed.append(rng.choice(pool))
    given = [unknown > 0] if unknown == x and rng.random() < 0.2 else []

    def judge(result: Any) -> int:
        domain = [item for item in result.conditions if item.has(unknown)]

        def solves(point: Point, at: Any) -> bool:
            try:
                sides = [point(side, {unknown: at}) for side in equation.args]
            except Undefined:
                return False
            return allows(unknown, at) and point.meets(domain, {unknown: at}) and not differ(*sides)

        def check(point: Point) -> None:
            claimed = [point(root) for root in listed]
            for at in (*claimed, *map(point, roots), Fraction(7)):
                if solves(point, at) == all(differ(at, other) for other in claimed):
                    raise Finding(f"wrong about {unknown} = {complex(at)}, at {point}")

        return sample([item for item in result.conditions if item not in domain], check)

    return Case(*calling("prove_solutions", equation, unknown, listed, given=given), judge)


def _may_be(unknown: sp.Symbol, root: sp.Expr) -> bool:
    try:
        return allows(unknown, Point(0)(root))
    except Unsure:
        return False


def traps(rng: Random) -> Case:
    """What is ill-posed, or has no limit, where values at points could not show it."""
    a, scale = rng.choice([x**2, 2 * x, sp.exp(x), x - y]), rng.choice([1, 2, 3])
    wave, standard = rng.choice([sp.sin, sp.cos]), {x: (0, scale), y: (0, 1)}
    total = Sum(s[i], (i, 1, n))

    def average(value: Any, table: Any = standard) -> sp.Expr:
        return proof.expectation(value, table)

    variance = average(x**2, {x: (c, e)}) - c**2
    calls: list[Callable[[], Any]] = [
        lambda: proof.prove_equal(Derivative(y, x), 0, given=[Eq(y, a)]),
        lambda: proof.prove_equal(Derivative(t[i], s[i]), 0, given=[Eq(t[i], scale * s[i])]),
        lambda: proof.prove_equal(average(x * y), 0, given=[x * y > scale]),
        lambda: proof.prove_equal(average(x * y), 0, given=[Eq(y, scale * x)]),
        lambda: proof.prove_equal(average(total, {s: (scale * i,)}), scale * n * i),
        lambda: proof.refute(abs(variance), variance),
        lambda: proof.prove_equal(x, x + scale, given=[x > scale, x < 0]),
        lambda: proof.prove_positive(-c, given=[x**2 + scale < 2 * x - 1]),
        lambda: proof.prove_limit(wave(scale * x), x, sp.oo, rng.choice([0, 1])),
        lambda: proof.prove_limit(wave(scale / x), x, 0, rng.choice([0, 1])),
        lambda: proof.prove_limit(x * wave(scale * x) ** 2, x, sp.oo, sp.oo),
        lambda: proof.prove_limit(sp.exp(-x) / wave(scale * x), x, sp.oo, 0),
        lambda: proof.prove_limit(scale * c, c, -sp.oo, -sp.oo),
        lambda: proof.prove_limit((-scale) ** n, n, sp.oo, rng.choice([1, sp.oo])),
    ]
    number = rng.randrange(len(calls))

    def judge(result: Any) -> int:
        raise Finding(f"the kit returned {result}, on the conditions {result.conditions}")

    return Case(f"trap {number}", calls[number], judge, judge)
