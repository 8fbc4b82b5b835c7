"""Exact roots, to aim at. Whoever uses one checks it."""

from fractions import Fraction
from typing import Any

import sympy as sp

from encoder_lib.proof.opinion.arithmetic import HALF, RATIONAL, Number, native
from encoder_lib.proof.opinion.exact import Exact


def linear_root(values: list[Number], slopes: dict[Any, list[Number]]) -> dict[Any, Fraction]:
    """Steps along some of `slopes` that bring all the `values` to zero, if any do."""
    if not slopes:
        return {}
    rows = [list(map(Fraction, row)) for row in zip(*slopes.values(), values, strict=True)]
    pivots: dict[int, Any] = {}
    for column, key in enumerate(slopes):
        if free := [r for r, row in enumerate(rows) if r not in pivots and row[column]]:
            pivot = [x / rows[free[0]][column] for x in rows[free[0]]]
            rows = [[x - row[column] * p for x, p in zip(row, pivot, strict=True)] for row in rows]
            rows[free[0]], pivots[free[0]] = pivot, key
    return {key: -rows[r][-1] for r, key in pivots.items()}


def parabola_roots(first: Number, second: Number, third: Number) -> list[Number]:
    """Those of the parabola with these values at 1, 2 and 3."""
    a = (first - 2 * second + third) * HALF
    b = second - first - 3 * a
    c = first - a - b
    if a == 0:
        roots = [-c / b] if b != 0 else []
    elif all(type(x) in RATIONAL and abs(x.numerator) + x.denominator < 2**500 for x in (a, b, c)):
        square = native(b * b - 4 * a * c)
        root = Exact().power(abs(square), HALF) * (sp.I if square < 0 else 1)
        roots = [(-b + root) / (2 * a), (-b - root) / (2 * a)]
    else:
        roots = []
    return [native(root) for root in roots]
