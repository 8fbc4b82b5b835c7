"""Whether linear inequalities contradict one another, by Fourier and Motzkin's elimination."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from encoder_lib.proof.core.terms import is_integer, terms
from encoder_lib.proof.core.trees import remember

MAX_ROWS = 300


class Row(NamedTuple):
    """Σ weight · variable + constant is above 0 if `strict`, and else at least 0."""

    weights: dict[sp.Expr, Fraction]
    constant: Fraction
    strict: bool


@remember
def row(value: sp.Expr, strict: bool = False) -> Row:
    """`value` read as a linear form. Each of its terms, less a rational factor, is a variable."""
    weights: dict[sp.Expr, Fraction] = {}
    for term in terms(value):
        number, variable = term.as_coeff_Mul(rational=True)
        weights[variable] = weights.get(variable, 0) + Fraction(number.p, number.q)
    constant = weights.pop(sp.S.One, Fraction(0))
    return Row({x: w for x, w in weights.items() if w}, constant, strict)


def _tightened(old: Row) -> Row:
    """Among integers, 2x > 1 says that x ≥ 1."""
    if not old.weights or not all(map(is_integer, old.weights)):
        return old
    found = old.weights.values()
    unit = Fraction(
        math.gcd(*(w.numerator for w in found)), math.lcm(*(w.denominator for w in found))
    )
    constant = math.ceil(old.constant / unit) - 1 if old.strict else math.floor(old.constant / unit)
    return Row({x: w / unit for x, w in old.weights.items()}, Fraction(constant), False)


def _without(x: sp.Expr, above: Row, below: Row) -> Row:
    a, b = -below.weights[x], above.weights[x]
    both = {**above.weights, **below.weights}
    weights = {y: a * above.weights.get(y, 0) + b * below.weights.get(y, 0) for y in both}
    constant = a * above.constant + b * below.constant
    return Row({y: w for y, w in weights.items() if w}, constant, above.strict or below.strict)


def contradict(given: Iterable[Row]) -> bool:
    """True only if no values meet all the rows."""
    rows = list(map(_tightened, given))
    while True:
        if any(r.constant < 0 or (r.strict and r.constant == 0) for r in rows if not r.weights):
            return True
        sides: dict[sp.Expr, tuple[list[Row], list[Row]]] = {}
        for each in rows:
            for x, weight in each.weights.items():
                sides.setdefault(x, ([], []))[weight < 0].append(each)
        if lonely := {x for x, (above, below) in sides.items() if not (above and below)}:
            rows = [r for r in rows if lonely.isdisjoint(r.weights)]
            continue
        if not sides or len(rows) > MAX_ROWS:
            return False
        x = min(sides, key=lambda x: (is_integer(x), len(sides[x][0]) * len(sides[x][1])))
        rows = [r for r in rows if r.weights and x not in r.weights]
        rows += [_tightened(_without(x, a, b)) for a in sides[x][0] for b in sides[x][1]]
