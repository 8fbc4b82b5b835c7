"""Matrices for the oracle, as lists of its numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy as sp

from booktools.fuzz.arithmetic import ONE, Number, Undefined, Unsure, add, is_exact, multiply, power

MAX_SIDE = 8


@dataclass
class Grid:
    height: int
    width: int
    rows: list[list[Number]]


def whole(value: Number) -> int:
    if not is_exact(value):
        raise Unsure
    if value.denominator != 1:
        raise Undefined("an index or a size is not whole")
    return int(value)


def build(height: int, width: int, entry: Callable[[int, int], Number]) -> Grid:
    if max(height, width) > MAX_SIDE or min(height, width) < 0:
        raise Unsure
    return Grid(height, width, [[entry(i, j) for j in range(width)] for i in range(height)])


def entries(value: Any) -> list[Number]:
    return [x for row in value.rows for x in row] if isinstance(value, Grid) else [value]


def pairs(left: Any, right: Any) -> list[tuple[Number, Number]]:
    if len({(x.height, x.width) if isinstance(x, Grid) else () for x in (left, right)}) > 1:
        raise Undefined("the shapes differ")
    return list(zip(entries(left), entries(right), strict=True))


def evaluate(node: sp.Basic, value: Callable[[Any], Any]) -> Any:
    """A matrix, or a number that is read from one. `value` evaluates its parts."""
    if isinstance(node, sp.MatrixBase):
        return build(node.rows, node.cols, lambda i, j: value(node[i, j]))
    if isinstance(node, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
        height, width = (whole(value(n)) for n in node.shape)
        ones, diagonal = isinstance(node, sp.OneMatrix), isinstance(node, sp.Identity)
        return build(height, width, lambda i, j: Fraction(ones or (diagonal and i == j)))
    if isinstance(node, sp.BlockMatrix):
        bands = [[value(block) for block in band] for band in node.blocks.tolist()]
        rows = [
            [x for block in band for x in block.rows[i]]
            for band in bands
            for i in range(band[0].height)
        ]
        return Grid(len(rows), sum(block.width for block in bands[0]), rows)
    a, *rest = map(value, node.args)
    if isinstance(node, sp.MatAdd):
        return reduce(_plus, rest, a)
    if isinstance(node, sp.MatMul):
        return reduce(_times, rest, a)
    if isinstance(node, sp.Transpose):
        return build(a.width, a.height, lambda i, j: a.rows[j][i])
    if isinstance(node, sp.MatPow):
        count = whole(rest[0]) if rest else -1
        identity = build(a.height, a.width, lambda i, j: Fraction(i == j))
        return reduce(_times, [_inverse(a) if count < 0 else a] * abs(count), identity)
    if isinstance(node, sp.Determinant):
        return _determinant(a.rows)
    if isinstance(node, sp.Trace):
        return add(a.rows[i][i] for i in range(a.height))
    raise Unsure(f"the oracle does not know {type(node).__name__}")


def _plus(a: Grid, b: Grid) -> Grid:
    pairs(a, b)
    return build(a.height, a.width, lambda i, j: add([a.rows[i][j], b.rows[i][j]]))


def _times(a: Any, b: Any) -> Any:
    if not isinstance(b, Grid):
        return _times(b, a) if isinstance(a, Grid) else multiply([a, b])
    if not isinstance(a, Grid):
        return build(b.height, b.width, lambda i, j: multiply([a, b.rows[i][j]]))
    if a.width != b.height:
        raise Undefined("the shapes do not fit")

    def entry(i: int, j: int) -> Number:
        return add(multiply([a.rows[i][k], b.rows[k][j]]) for k in range(a.width))

    return build(a.height, b.width, entry)


def _cofactor(rows: list[list[Number]], i: int, j: int) -> Number:
    minor = [row[:j] + row[j + 1 :] for row in rows[:i] + rows[i + 1 :]]
    return multiply([Fraction((-1) ** (i + j)), _determinant(minor)])


def _determinant(rows: list[list[Number]]) -> Number:
    if len(rows) > 4:  # expanding by cofactors takes n! steps
        raise Unsure
    terms = (multiply([rows[0][j], _cofactor(rows, 0, j)]) for j in range(len(rows)))
    return add(terms) if rows else ONE


def _inverse(a: Grid) -> Grid:
    scale = power(_determinant(a.rows), -ONE)
    return build(a.height, a.width, lambda i, j: multiply([scale, _cofactor(a.rows, j, i)]))
