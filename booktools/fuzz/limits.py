"""Limits. Numbers cannot show what a limit is, so the oracle objects only to a plain trend."""

from contextlib import suppress
from fractions import Fraction
from random import Random
from typing import Any

import sympy as sp

from booktools.fuzz.arithmetic import LOST, Number, Undefined, Unsure, add, rounded
from booktools.fuzz.cases import Case, Finding, calling, sample
from booktools.fuzz.oracle import Point, allows
from booktools.fuzz.terms import ALL, SMOOTH, c, e, half, n, term, u, x, y

DIGITS = (5, 10, 20, 40, 400, 4000)  # the variable comes within 10^−digits of its goal
ENDLESS = (sp.oo, -sp.oo)
CANDIDATES = (0, 1, -1, *ENDLESS, 2, half, sp.pi / 2, -sp.pi / 2, sp.E, sp.log(2), y, c)


def limits(rng: Random) -> Case:
    variable = rng.choice([x, x, x, x, e, n])
    goal = sp.oo if variable == n else sp.S(rng.choice([0, 0, 1, sp.oo, sp.oo, -sp.oo]))
    others = rng.choice([(), (), (y,), (c,), (u,)])
    steep = [base**exponent for base in (2, half, sp.E) for exponent in (variable, 1 / variable)]
    leaves = (*[variable] * 4, 1 / variable, variable - 1, sp.S(2), *others * 2)
    leaves += tuple(rng.sample(steep, 3))
    a, b = (term(rng, rng.randint(0, 2), leaves, rng.choice([ALL, SMOOTH])) for _ in "ab")
    if rng.random() < 0.3:
        a, b = rng.choice(steep), rng.choice(leaves)
    value = rng.choice([a, a, a + b, a * b, a / b, a / (a + b), sp.exp(a) / (sp.exp(a) + b)])
    # What fits one side or the other end, at one value of the other symbols, is a near miss.
    end = rng.choice([goal, goal, -goal])
    side, seed = rng.choice([-1, 1]), rng.randrange(100)
    candidates = [*map(sp.S, CANDIDATES), value.subs(variable, goal if goal.is_finite else 0)]
    rng.shuffle(candidates)
    limit = rng.choice([candidates[0], sp.S.Zero, sp.oo])
    if rng.random() < 0.75:
        with suppress(Undefined, Unsure):
            trend = _trend(value, variable, end, side, Point(seed))
            limit = next((v for v in candidates if _suits(trend, v, Point(seed))), limit)

    def judge(result: Any) -> int:
        def check(point: Point) -> None:
            for side in (-1, 1):
                trend = _trend(value, variable, goal, side, point)
                if _contradicts(trend, limit, point):
                    last = f"{complex(trend[-1][1]):.6g}"
                    raise Finding(f"on side {side:+} it comes to {last}, at {point}")

        return sample(result.conditions, check, 10 if others else 1)

    return Case(*calling("prove_limit", value, variable, goal, limit), judge)


def _trend(
    value: sp.Expr, variable: sp.Symbol, goal: sp.Expr, side: int, point: Point
) -> list[tuple[int, Number]]:
    """The last three values on the way to the goal from `side`, each with its digits."""
    found, failure = [], None
    for digits in DIGITS:
        far = Fraction(10**digits)
        at = point(goal) + side / far if goal.is_finite else far * int(sp.sign(goal))
        if allows(variable, at):
            try:
                found.append((digits, rounded(point(value, {variable: at}))))
            except Unsure:
                break
            except Undefined as error:
                failure = error
    if failure and not found:
        raise failure
    return found[-3:]


def _suits(trend: list[tuple[int, Number]], limit: sp.Expr, point: Point) -> bool:
    if not trend:
        return False
    last = trend[-1][1]
    if limit in ENDLESS:
        return last.real * int(sp.sign(limit)) > 50
    with suppress(Undefined, Unsure):
        return abs(last - rounded(point(limit))) < 1e-3
    return False


def _contradicts(trend: list[tuple[int, Number]], limit: sp.Expr, point: Point) -> bool:
    if len(trend) < 3:
        return False
    (_, first), (_, middle), (digits, last) = trend
    before, step = middle - first, last - middle
    # Values settle if their steps are tiny and shrink fast. They run away if the steps grow: by
    # much, or still at the farthest point, where a logarithm has had its say.
    settles = abs(step) < 1e-8 and abs(step) <= max(abs(before) / 100, abs(last) * LOST)
    growth = 1 if digits == DIGITS[-1] else 10**6
    runs = abs(step) > max(1, growth * abs(before)) and abs(first) < abs(middle) < abs(last)
    if limit in ENDLESS:
        away = all(v.real * int(sp.sign(limit)) < 0 for v in (first, middle, last))
        return (settles and abs(last) < 1e6) or (runs and away)
    try:
        gap = abs(rounded(add([last, -point(limit)]) if last else point(limit)))
    except Unsure:
        return False
    return runs or (settles and gap > 1e-6 * (1 + abs(last)))
