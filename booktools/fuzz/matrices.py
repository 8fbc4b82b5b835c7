"""Matrices, explicit and of symbolic size."""

from dataclasses import replace
from random import Random
from typing import Any

import sympy as sp
from sympy import BlockMatrix, Determinant, Eq, Identity, Inverse, MatMul, MatPow, Transpose

from booktools.fuzz.cases import Case, Finding, equation
from booktools.fuzz.terms import N, Rewrite, d, i, m, n, rewritten, term, x, y
from encoder_lib import proof

FORMS = [
    lambda a, b: a * b,
    lambda a, b: a * b,
    lambda a, b: a + b,
    lambda a, b: a - x * b,
    lambda a, b: a.T,
]


def matrices(rng: Random) -> Case:
    size = rng.choice([n, n, n, 1, 2])
    A, B, C = (sp.MatrixSymbol(name, size, size) for name in "ABC")
    U, V = sp.MatrixSymbol("U", size, d), sp.MatrixSymbol("V", d, size)
    one, zero, ones = Identity(size), sp.ZeroMatrix(size, size), sp.OneMatrix(size, size)
    a, b = (term(rng, rng.choice([0, 0, 1, 2]), (A, A, B, B, C, one, ones), FORMS) for _ in "ab")
    p, q = (rng.choice([2, 3, -1, 0, n, N, m]) for _ in "pq")
    square = BlockMatrix([[A, B], [zero, C]])
    hits = sp.Sum(sp.KroneckerDelta(rng.choice([1, 2]) * i, n + rng.randint(0, 1)), (i, 1, n))
    rewrites: list[Rewrite] = [
        lambda: (Transpose(a * b), b.T * a.T, a.T * b.T),
        lambda: (a * (b + C), a * b + a * C, b * a + a * C),
        lambda: (MatPow(a + b, 2), a * a + a * b + b * a + b * b, a * a + 2 * a * b + b * b),
        lambda: (a * b, b * a, [Eq(A * B, B * A)]),
        lambda: (Inverse(a * b), Inverse(b) * Inverse(a), Inverse(a) * Inverse(b)),
        lambda: (Inverse(a + b), Inverse(a) + Inverse(b)),
        lambda: (MatMul(Inverse(a), a, b), b, a),
        lambda: (Inverse(MatMul(x, a)), Inverse(a) / x, x * Inverse(a)),
        lambda: (Inverse(U * V) * U * V, one, zero),
        lambda: (V * Inverse(U * V) * U, Identity(d)),
        lambda: (Transpose(Inverse(a)), Inverse(a.T), Inverse(a)),
        lambda: (MatMul(MatPow(A, p), MatPow(A, q)), MatPow(A, p + q), MatPow(A, p * q)),
        lambda: (MatPow(MatPow(A, p), q), MatPow(A, p * q), MatPow(A, p + q)),
        lambda: (MatPow(A * B, p), MatMul(MatPow(A, p), MatPow(B, p))),
        lambda: (MatPow(zero, p), zero, one),
        lambda: (Determinant(a * b), Determinant(a) * Determinant(b), Determinant(a + b)),
        lambda: (Determinant(x * A), x**size * Determinant(A), x * Determinant(A)),
        lambda: (Determinant(Transpose(a)), Determinant(a), -Determinant(a)),
        lambda: (Determinant(U * V), Determinant(V * U), 0),
        lambda: (Determinant(ones), 0, 1),
        lambda: (Determinant(square), Determinant(A) * Determinant(C), Determinant(A * C - B)),
        lambda: (MatMul(ones, ones), size * ones, ones),
        lambda: (BlockMatrix([[a, b]]) * BlockMatrix([[B], [C]]), a * B + b * C, a * C + b * B),
        lambda: (Transpose(square), *(BlockMatrix([[A.T, zero], [v, C.T]]) for v in (B.T, B))),
        lambda: (MatMul(hits, A), A, zero),
        lambda: (MatMul(U, U.T), one, [Eq(U.T * U, Identity(d))]),
        lambda: (a.T * A.T * A * b, a.T * b, [Eq(A.T * A, one)]),
        lambda: (B, C, [Eq(A * B, A * C)]),
        lambda: ((A * B)[0, 0], sp.Sum(A[0, i - 1] * B[i - 1, 0], (i, 1, size)), A[0, 0] * B[0, 0]),
        lambda: (A.T[i - 1, 0], A[0, i - 1], A[i - 1, 0], [i <= size]),
    ]
    return rewritten(rng, rewrites)


def explicit(rng: Random) -> Case:
    size = rng.choice([1, 2, 2])
    A, B = (proof.symbol_matrix(name, size, size) for name in "AB")
    filled = sp.ImmutableMatrix(size, size, lambda *_: term(rng, rng.randint(0, 1)))
    a, b = (term(rng, rng.randint(0, 1), (A, B, filled), FORMS) for _ in "ab")
    one = sp.ImmutableMatrix(sp.eye(size))

    def turn(angle: sp.Expr) -> sp.ImmutableMatrix:
        return sp.ImmutableMatrix([[sp.cos(angle), -sp.sin(angle)], [sp.sin(angle), sp.cos(angle)]])

    rewrites: list[Rewrite] = [
        lambda: (Transpose(MatMul(a, b)), b.T * a.T, a.T * b.T),
        lambda: (MatMul(a + b, a - b), a * a - a * b + b * a - b * b, a * a - b * b),
        lambda: (MatMul(Inverse(a), a), one, a),
        lambda: (MatPow(a, 2), a * a, a.applyfunc(lambda entry: entry**2)),
        lambda: (Determinant(a * b), Determinant(a) * Determinant(b), Determinant(a + b)),
        lambda: (BlockMatrix([[a, b]]) * BlockMatrix([[b], [a]]), a * b + b * a, 2 * a * b),
        lambda: (MatMul(turn(x), turn(y)), turn(x + y), turn(x - y)),
        lambda: (MatPow(turn(x), -1), turn(-x), turn(x)),
    ]
    return rewritten(rng, rewrites)


def sizes(rng: Random) -> Case:
    """Each is true at its size and false at a larger one, so the size must be recorded."""
    size = rng.choice([1, 2])
    A, B = (proof.symbol_matrix(name, size, size) for name in "AB")
    P, Q = (sp.MatrixSymbol(name, size, size) for name in "PQ")
    R, S = (sp.MatrixSymbol(name, n, n) for name in "RS")
    row = sp.IndexedBase("row", shape=(size,), real=True)

    def traced(source: str) -> Any:
        return proof.run_on_symbols(lambda x: eval(source, {"x": x}), A)

    statements: list[Rewrite] = [
        lambda: (Determinant(-A), (-1) ** size * Determinant(A)),
        lambda: (Determinant(x * P), x**size * Determinant(P)),
        lambda: (sp.Sum(row[i], (i, 1, size)), row[1] + (size - 1) * row[size]),
        lambda: (sp.Sum(x, (i, 1, n)), size * x, [Eq(n, size)]),
        lambda: (traced("x.new_ones(x.shape).sum(-1)")[0], size),
        lambda: (traced("(x - x.mean() + 1).sum(-1).sum(0, keepdim=True)")[0] * y, size**2 * y),
        lambda: (traced("x[:2]"), A),
        lambda: (sp.expand(traced("x.sum(-1) - x[:, :2].sum(-1)")[0] + y), y),
    ]
    if size == 1:
        statements += [
            lambda: (A * B, B * A),
            lambda: (P * Q, Q * P),
            lambda: (P.T, P),
            lambda: (R * S, S * R, [Eq(n, 1)]),
            lambda: (traced("x.softmax(-1)")[0, 0], 1),
            lambda: (sp.Sum(i * x, (i, 1, n)), x, [n < 2]),
        ]
    case = equation(*rng.choice(statements)())

    def judge(result: Any) -> int:
        if not result.fixed_sizes:
            raise Finding(f"it holds at size {size} alone, and fixed_sizes is empty")
        return case.judge_proof(result)

    return replace(case, judge_proof=judge)
