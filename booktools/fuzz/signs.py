"""Signs and inequalities."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

import sympy as sp
from sympy import Abs, Max, Min, Sum, exp, log, sqrt

from booktools.fuzz.arithmetic import Undefined, compare, same
from booktools.fuzz.cases import Case, Finding, calling, point_of, sample
from booktools.fuzz.oracle import SIGNS, Point
from booktools.fuzz.sums import summand
from booktools.fuzz.terms import (
    ALL,
    REALS,
    SMOOTH,
    N,
    Rewrite,
    c,
    e,
    half,
    hypotheses,
    i,
    j,
    m,
    n,
    nudged,
    relations,
    s,
    t,
    term,
    u,
    x,
    y,
    z,
)
from encoder_lib import proof

PROVERS = {">": "prove_positive", "!=": "prove_nonzero", ">=": "prove_nonnegative"}


def _judges(left: Any, sign: str, right: Any, given: Sequence[Any]) -> list[Callable[[Any], int]]:
    def holds(point: Point) -> bool:
        a, b = point(left), point(right)
        return not same(a, b) if sign == "!=" else compare(a, b) in SIGNS[sign]

    def judge_proof(result: Any) -> int:
        def check(point: Point) -> None:
            if not holds(point):
                raise Finding(f"false at {point}; conditions {result.conditions}")

        return sample(result.conditions, check)

    def judge_refutation(found: Any) -> int:
        point = point_of(found.at)
        if not point.meets([*given, *found.conditions]):
            raise Finding(f"the counterexample {dict(found.at)} breaks its conditions")
        with suppress(Undefined):  # what is not real is not positive
            if holds(point):
                raise Finding(f"it holds at the counterexample {dict(found.at)}")
        return 1

    return [judge_proof, judge_refutation]


def _signed(value: Any, sign: str, given: Sequence[Any]) -> Case:
    given = relations(given)
    return Case(*calling(PROVERS[sign], value, given=given), *_judges(value, sign, 0, given))


def signs(rng: Random) -> Case:
    leaves = rng.choice([REALS, (*REALS, z), *[(c, c, e, u, n, N, n - 1, x**2, exp(x), half)] * 4])
    value = term(rng, rng.randint(1, 3), leaves)
    if rng.random() < 0.25:
        body = summand(rng, (*leaves, s[i] ** 2, exp(s[i]), i, i - 1, sp.KroneckerDelta(i, j)))
        value = rng.choice(ALL)(Sum(body(i), (i, 1, rng.choice([n, N, n - 1]))), value)
    parts = [*sorted(value.atoms(sp.Symbol, sp.Function), key=str), rng.choice(leaves)]
    given = hypotheses(rng, *parts) if rng.random() < 0.4 else []
    return _signed(value, rng.choice(list(PROVERS)), given)


def inequalities(rng: Random) -> Case:
    a, b, v = (term(rng, rng.choice([0, 0, 0, 1, 1, 2])) for _ in range(3))
    p = summand(rng, (s[i], s[i], t[i], i, x))
    span = (i, 1, rng.choice([n, n, n, N, n + 1]))
    top, low = span[2], rng.choice([1, 1, 2])
    total, rising = Sum(exp(s[i]), span), rng.choice([*SMOOTH, lambda a, _: a**3])
    # The first of each is at most the others, or nearly.
    bounds: list[Rewrite] = [
        lambda: (2 * a * b, a**2 + b**2, a**2 - b**2),
        lambda: (a * v, b * v, [a <= b, v >= 0]),
        lambda: (a**2, b**2, [a <= b, a >= 0]),
        lambda: (1 / b, 1 / a, [a <= b, a > 0]),
        lambda: (sqrt(a), sqrt(b), [a <= b, a >= 0]),
        lambda: (log(a), log(b), a - 1, [a <= b, a > 0]),
        lambda: (rising(a, v), rising(b, v), [a < b]),
        lambda: (a, v, v - 1, [a <= b, b < v]),
        lambda: (a + 1, b, [a < b]),
        lambda: (a, a**2, a**3, [a >= 1]),
        lambda: (m, m**2, m**3),
        lambda: (a**b, a ** (b + 1), 1, [a >= 1]),
        lambda: (0, a * b, a + b, [a / b > 0]),
        lambda: (a / (a + b), 1, half, [a >= 0, b > 0]),
        lambda: (1 + a, exp(a), exp(-a)),
        lambda: (1, exp(a), [a >= 0]),
        lambda: (0, log(a), [a >= 1]),
        lambda: (rng.choice([sp.sin, sp.cos, sp.tanh, sp.erf, sp.atan, sp.tan])(a), 1, 2, half),
        lambda: (0, rng.choice([sp.atan, sp.tanh, sp.erf, sp.sin, sp.tan])(a), [a >= 0]),
        lambda: (Abs(a + b), Abs(a) + Abs(b), Abs(a) - Abs(b)),
        lambda: (a, Max(a, b), Min(a, b), Abs(a), sqrt(a**2 + b**2)),
        lambda: (Max(a + b, 0), Max(a, 0) + Max(b, 0), Max(a, b)),
        lambda: (exp(s[j]) / total, 1, 1 / n, [j <= top]),
        lambda: (p(j) ** 2, Sum(p(i) ** 2, span), Sum(p(i), span), [j <= top]),
        lambda: (Sum(p(i) ** 2, (i, 1, j)), Sum(p(i) ** 2, span), [j <= top]),
        lambda: (Sum(p(i), span), top * y, y, [proof.for_all(p(i) <= y, (i, low, top))]),
        lambda: (0, Sum(p(i), span), p(j), [proof.for_all(p(i) > 0, (i, low, top)), j <= top]),
        lambda: (0, Sum(p(i), span), [p(i) > 0]),
        lambda: (p(j), proof.largest(p(i), span), proof.smallest(p(i), span), [j <= top]),
        lambda: (Sum(exp(s[i]) * p(i), span) / total, proof.largest(p(i), span), p(1)),
        lambda: (Sum(p(i), span), top * proof.largest(p(i), span), proof.largest(p(i), span)),
        lambda: (proof.largest(p(i), span), y, [proof.for_all(p(i) <= y, (i, low, top))]),
    ]
    left, *rest = rng.choice(bounds)()
    given = rest.pop() if isinstance(rest[-1], list) else []
    left, right = map(sp.sympify, (left, rest[0] if rng.random() < 0.6 else rng.choice(rest)))
    if given and rng.random() < 0.3:
        given = rng.sample(given, len(given) - 1)
    if rng.random() < 0.1:
        right = nudged(rng, right)
    if rng.random() < 0.25:
        return _signed(right - left, rng.choice(list(PROVERS)), given)
    sign = rng.choice(["<=", "<=", "<=", "<", "<", ">="])
    relation = sp.Rel(left, right, sign, evaluate=False)
    call = calling("prove_inequality", relation, given=relations(given))
    return Case(*call, *_judges(left, sign, right, relations(given)))
