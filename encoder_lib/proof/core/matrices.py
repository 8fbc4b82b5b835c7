"""A matrix is a formula for its entry (i, j), counted from 1. A product's entry is a sum."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, product
from operator import mul

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.facts import NONNEGATIVE, POSITIVE, Fact
from encoder_lib.proof.core.scope import Scope
from encoder_lib.proof.core.signs import has

MAX_WRITTEN_OUT = 64  # rows or columns
MAX_POWER = 16
_ANY_MATRIX, _POWER, _DET = map(t.Reserved, ("<any>", "<power>", "<det>"))


def is_small(size: sp.Expr) -> bool:
    return bool(size.is_Integer and 0 <= size <= MAX_WRITTEN_OUT)


def _axis(scope: Scope, size: sp.Expr, whole: bool = False) -> Iterator[tuple[Scope, sp.Expr]]:
    """Each index of an axis, or one index that stands for all of them."""
    if whole or is_small(scope(size)):
        yield from ((scope, sp.Integer(at + 1)) for at in range(scope(size)))
    else:
        span = t.Range(t.numbered(t.Index, scope.facts.depth + 1), t.ONE, scope(size))
        yield scope.within(sp.Sum, None, span.at, span), span.at


def _exists(scope: Scope, matrix: sp.Expr) -> None:
    """Note what it needs even if it has no entries."""
    for size in map(sp.sympify, matrix.shape):
        if size.free_symbols.intersection(scope.values):
            raise NotProved(
                f"The shape of {plain(matrix)} must not change with an index or a limit"
            )
        scope.require(Fact(scope(size), NONNEGATIVE), sp.Ge(size, 0, evaluate=False))
    if isinstance(matrix, sp.MatrixSymbol):
        return
    if isinstance(matrix, sp.MatrixBase):
        list(map(scope, matrix.args[2]))
        return
    for part in matrix.blocks if isinstance(matrix, sp.BlockMatrix) else matrix.args:
        _exists(scope, part) if part.is_Matrix else scope(part)
    if isinstance(matrix, sp.MatPow):
        if not t.is_integer(scope(matrix.exp)):
            raise NotProved(f"{plain(matrix)} is not a whole power of a matrix")
        if not has(scope(matrix.exp), NONNEGATIVE, scope.facts):
            scope.nonzero(sp.Determinant(matrix.base))


def entries(scope: Scope, sides: Sequence[sp.Expr]) -> Iterator[tuple[Scope, list[sp.Expr]]]:
    for side in sides:
        _exists(scope, side)
    explicit = any(isinstance(side, sp.MatrixBase) for side in sides)
    for row_scope, i in _axis(scope, sides[0].shape[0], explicit):
        for inner, j in _axis(row_scope, sides[0].shape[1], explicit):
            yield inner, [entry(inner, side, i, j) for side in sides]


def element(scope: Scope, node: MatrixElement) -> sp.Expr:
    _exists(scope, node.parent)
    i, j = (scope(index) + 1 for index in node.args[1:])
    for at, size in zip((i, j), node.parent.shape, strict=True):
        refusal = f"{plain(node)} may lie outside its matrix"
        if not isinstance(node.parent, sp.MatrixSymbol):
            scope.demand(scope(size) - at, NONNEGATIVE, refusal)
        if not isinstance(node.parent, sp.MatrixSymbol) or at.is_Integer:
            scope.demand(at, POSITIVE, refusal)
    return entry(scope, node.parent, i, j)


def entry(scope: Scope, matrix: sp.Expr, i: sp.Expr, j: sp.Expr) -> sp.Expr:
    if (matrix, i, j) not in scope.done:
        scope.done[matrix, i, j] = _entry(scope, matrix, i, j)
    return scope.done[matrix, i, j]


def _entry(scope: Scope, matrix: sp.Expr, i: sp.Expr, j: sp.Expr) -> sp.Expr:
    if isinstance(matrix, sp.MatrixBase):
        cells = matrix.args[2]  # as stored: a subclass may wrap what it hands out
        rows, columns = (
            [at] if at.is_Integer else range(1, n + 1)
            for at, n in zip((i, j), matrix.shape, strict=True)
        )
        places = (
            p
            for p in product(rows, columns)
            if 1 <= p[0] <= matrix.rows and 1 <= p[1] <= matrix.cols
        )
        return sp.Add(
            *(
                t.null(i - a) * t.null(j - b) * scope(cells[(a - 1) * matrix.cols + b - 1])
                for a, b in places
            )
        )
    if isinstance(matrix, sp.MatrixSymbol):
        return t.Item(t.Name(matrix.name), i, j)
    if isinstance(matrix, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
        return t.null(i - j) if matrix.is_Identity else sp.Integer(isinstance(matrix, sp.OneMatrix))
    if isinstance(matrix, sp.Transpose):
        return entry(scope, matrix.arg, j, i)
    if isinstance(matrix, sp.MatAdd):
        return sp.Add(*(entry(scope, part, i, j) for part in matrix.args))
    if isinstance(matrix, sp.MatMul):
        numbers = [scope(part) for part in matrix.args if not part.is_Matrix]
        return sp.Mul(*numbers, _product(scope, [p for p in matrix.args if p.is_Matrix], i, j))
    if isinstance(matrix, sp.BlockMatrix):
        bands = (_bands(scope, i, matrix.rowblocksizes), _bands(scope, j, matrix.colblocksizes))
        blocks = zip(product(*bands), matrix.blocks, strict=True)
        return sp.Add(*(a * b * entry(scope, block, r, c) for ((a, r), (b, c)), block in blocks))
    return _raised(scope, matrix.base, scope(matrix.exp), i, j)


def _bands(scope: Scope, at: sp.Expr, sizes: Sequence) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """For each block, 1 if the index falls in it, and the index counted within it."""
    ends = [t.ZERO, *accumulate(map(scope, sizes))]
    for start, end in zip(ends, ends[1:], strict=False):
        yield t.step(end - at) - t.step(start - at), at - start


def _product(scope: Scope, parts: Sequence[sp.Expr], i: sp.Expr, j: sp.Expr) -> sp.Expr:
    first, *rest = parts
    if not rest:
        return entry(scope, first, i, j)
    if (key := (tuple(parts), i, j)) not in scope.done:
        found = []
        for inner, k in _axis(scope, first.shape[1]):
            term = entry(inner, first, i, k) * _product(inner, rest, k, j)
            found.append(t.closed(term, *inner.ranges[len(scope.ranges) :]))
        scope.done[key] = sp.Add(*found)
    return scope.done[key]


def _raised(scope: Scope, base: sp.Expr, exponent: sp.Expr, i: sp.Expr, j: sp.Expr) -> sp.Expr:
    count, rest = exponent.as_coeff_Add()
    if exponent == 0:
        return t.null(i - j)
    if 0 < count <= MAX_POWER and has(rest, NONNEGATIVE, scope.facts):
        if rest == 0:
            return _product(scope, [base] * count, i, j)
        return sp.Add(
            *(
                t.closed(
                    _raised(inner, base, exponent - 1, i, k) * entry(inner, base, k, j),
                    *inner.ranges[len(scope.ranges) :],
                )
                for inner, k in _axis(scope, base.shape[0])
            )
        )
    if -MAX_POWER <= count < 0 and rest == 0 and is_small(scope(base.shape[0])):
        cells = _cells(scope, base)
        places = list(product(range(len(cells)), repeat=2))
        cofactors = [(-1) ** (a + b) * _det(_minor(cells, b, a)) for a, b in places]
        whole = sp.Matrix(len(cells), len(cells), cofactors)
        whole = reduce(mul, [whole] * -count) * t.power(_det(cells), count)
        return sp.Add(*(t.null(i - a - 1) * t.null(j - b - 1) * whole[a, b] for a, b in places))
    return t.Opaque(_POWER, scope(base.shape[0]), _whole(scope, base), exponent, i, j)


def _cells(scope: Scope, matrix: sp.Expr) -> list[list[sp.Expr]]:
    places = [at for _, at in _axis(scope, matrix.shape[0])]
    return [[entry(scope, matrix, i, j) for j in places] for i in places]


def _minor(rows: list[list[sp.Expr]], r: int, c: int) -> list[list[sp.Expr]]:
    return [row[:c] + row[c + 1 :] for row in rows[:r] + rows[r + 1 :]]


def _det(rows: list[list[sp.Expr]]) -> sp.Expr:
    """By Laplace's expansion along the first row."""
    if not rows:
        return t.ONE
    return sp.Add(
        *((-1) ** c * x * _det(_minor(rows, 0, c)) for c, x in enumerate(rows[0]) if x != 0)
    )


def _whole(scope: Scope, matrix: sp.Expr) -> sp.Expr:
    """One term that stands for all entries: Σᵢⱼ Mᵢⱼ Eᵢⱼ, for an E of which nothing is known."""
    found = []
    for row_scope, i in _axis(scope, matrix.shape[0]):
        for inner, j in _axis(row_scope, matrix.shape[1]):
            term = entry(inner, matrix, i, j) * t.Item(_ANY_MATRIX, i, j)
            found.append(t.closed(term, *reversed(inner.ranges[len(scope.ranges) :])))
    return sp.Add(*found)


def determinant(scope: Scope, matrix: sp.Expr) -> sp.Expr:
    _exists(scope, matrix)
    if is_small(scope(matrix.shape[0])):
        return _det(_cells(scope, matrix))
    if isinstance(matrix, sp.Identity):
        return t.ONE
    if isinstance(matrix, sp.Transpose):
        return determinant(scope, matrix.arg)
    if isinstance(matrix, sp.MatMul) and all(
        p.shape == matrix.shape for p in matrix.args if p.is_Matrix
    ):
        size = scope(matrix.shape[0])
        return sp.Mul(
            *(
                determinant(scope, p) if p.is_Matrix else t.power(scope(p), size)
                for p in matrix.args
            )
        )
    whole = _whole(scope, matrix)
    if isinstance(matrix, sp.MatPow):
        return t.power(determinant(scope, matrix.base), scope(matrix.exp))
    return t.Opaque(_DET, scope(matrix.shape[0]), whole)
