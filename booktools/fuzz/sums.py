"""Equations with a bound index: sums, masks, largest terms and expectations."""

from random import Random
from typing import Any

import sympy as sp
from sympy import Derivative, Eq, Max, Piecewise, Sum, exp, log, sqrt
from sympy import KroneckerDelta as delta

from booktools.fuzz.cases import Case
from booktools.fuzz.oracle import DISTRIBUTIONS, moments
from booktools.fuzz.terms import (
    ALL,
    SMOOTH,
    N,
    Rewrite,
    c,
    d,
    h,
    i,
    j,
    k,
    m,
    n,
    rewritten,
    s,
    t,
    term,
    w,
    x,
    y,
)
from encoder_lib import proof


def summand(rng: Random, leaves: tuple[Any, ...]) -> Any:
    """A function of the indices i and j."""
    forms = rng.choice([SMOOTH[:3], SMOOTH, ALL])
    body = term(rng, rng.choice([0, 1, 1, 2]), leaves, forms)
    return lambda a, b=j: body.xreplace({i: sp.sympify(a), j: sp.sympify(b)})


def _when(condition: Any, value: Any) -> sp.Expr:
    return Piecewise((value, condition), (0, True))


def sums(rng: Random) -> Case:
    a, b = (summand(rng, (s[i], s[i], t[i], i, x, n, s[j], s[i + 1])) for _ in "ab")
    top, off = rng.choice([n, n, N, n - 1, n + 1, 2 * n, 3]), rng.choice([-1, 1])

    def over(body: Any, low: Any = 1, high: Any = top, index: sp.Symbol = i) -> sp.Expr:
        return Sum(body, (index, low, high))

    whole, weight = over(a(i)), exp(s[i]) / over(exp(s[k]), index=k)
    rewrites: list[Rewrite] = [
        lambda: (over(a(i) + x * b(i)), whole + x * over(b(i)), whole + x * b(i)),
        lambda: (over(a(i) + x), whole + top * x, whole + x),
        lambda: (whole, over(a(k), index=k), over(a(j), index=j), over(a(n), index=n)),
        lambda: (over(a(i), 1, top + 1), whole + a(top + 1), whole + a(top), whole),
        lambda: (whole, a(1) + over(a(i), 2), over(a(i), 1, top - 1) + a(top), over(a(i), 2)),
        lambda: (over(a(i), 1, top + d), *(whole + over(a(top + i + o), 1, d) for o in (0, off))),
        lambda: (whole, *(over(a(i), 1, d) + over(a(i), d + o) for o in (1, 0, 2)), [d <= top]),
        lambda: (whole, *(over(a(top + o - i)) for o in (1, 0, 2))),
        lambda: (whole, *(over(a(i - 2), 3, top + o) for o in (2, 1, 3))),
        lambda: (whole, over(a(m + 1), 0, top - 1, m), over(a(i + 1), 0, top - 1)),
        lambda: (over(a(i), 1, 2 * top), *(over(a(2 * i) + a(2 * i - o)) for o in (1, 0, -1))),
        lambda: (over(a(i + 1) - a(i)), a(top + 1) - a(1), a(top) - a(1)),
        lambda: (over(i), top * (top + 1) / sp.S(2), top * (top - 1) / sp.S(2)),
        lambda: (over(x**i) * (x - 1), x ** (top + 1) - x, x**top - 1),
        lambda: (over(delta(i, j) * a(i)), a(j), 0, [j <= top]),
        lambda: (over(delta(i, j + off) * a(i)), a(j + off), [j <= top]),
        lambda: (over(delta(2 * i, top + 1)), 1, 0),
        lambda: (over(delta(i, top) * a(i)), a(top), 0),
        lambda: (over(delta(i, m) * a(i)), _when((m >= 1) & (m <= top), a(m)), a(m)),
        lambda: (over(delta(s[i], s[j])), 1, top, [j <= top]),
        lambda: (over(_when(i <= j, a(i))), *(over(a(i), 1, j - o) for o in (0, 1)), [j <= top]),
        lambda: (over(_when(i < j, a(i))) + over(_when(i > j, a(i))), whole - a(j), whole),
        lambda: (over(_when(sp.Ne(i, j), (i - j) ** -2)), over((i - j) ** -2), 0),
        lambda: (over(weight), 1, top),
        lambda: (over(a(i) / whole), 1),
        lambda: (over(a(i) - whole / top), 0),
        lambda: (over(a(i) * b(i)), over(b(i) * a(i)), whole * over(b(i))),
        lambda: (over(s[i] / (s[i] + x)) + x * over(1 / (s[i] + x)), top),
        lambda: (over(1 / (i + m)) * x, over(x / (i + m))),
        lambda: (sqrt(over(x**2 * a(i) ** 2)), *(v * sqrt(over(a(i) ** 2)) for v in (abs(x), x))),
        lambda: (1 / sqrt(over(4 * a(i) ** 2)), 1 / (2 * sqrt(over(a(i) ** 2)))),
        lambda: (log(over(exp(a(i) + x))), x + log(over(exp(a(i)))), top * x + whole),
        lambda: (abs(whole), over(abs(a(i))), whole, [proof.for_all(a(i) >= 0, (i, 1, top))]),
        lambda: (whole, over(b(i)), [proof.for_all(Eq(a(i), b(i)), (i, rng.randint(1, 2), n))]),
        lambda: (a(j), b(j), [proof.for_all(Eq(a(k), b(k)), (k, 1, top)), j <= top]),
        lambda: (whole, over(b(i)), [Eq(a(i), b(i))]),
        lambda: (over(x * s[i]), x, [Eq(over(s[i], 1, n), 1)]),
        lambda: (Derivative(over(s[i] ** 2), s[j]), 2 * s[j], 0, [j <= top]),
        lambda: (Derivative(over(s[i] ** 2), s[i]), 2 * s[i], over(2 * s[i]), [i <= top]),
        lambda: (Derivative(weight, s[j]), weight * (delta(i, j) - weight.subs(i, j)), [j <= top]),
    ]
    return rewritten(rng, rewrites, (n, j, x))


def nested(rng: Random) -> Case:
    a = summand(rng, (w[i, j], w[i, j], w[j, i], s[i], t[j], i, j, x))
    b = summand(rng, (s[i], s[i], t[i], i, x))
    top, o = rng.choice([n, n, N, n + 1]), rng.choice([-1, 1])
    rows, columns, square = (i, 1, top), (j, 1, d), (j, 1, top)
    lower = Sum(a(i), (j, 1, i), rows)

    def cut(stride: Any, shift: int) -> sp.Expr:
        return Sum(b((i - 1) * stride + j + shift), columns, (i, 1, h))

    rewrites: list[Rewrite] = [
        lambda: (Sum(a(i), rows, columns), *(Sum(v, columns, rows) for v in (a(i), a(j, i)))),
        lambda: (Sum(a(i), rows, square), Sum(a(j, i), rows, square), Sum(a(i, i), rows)),
        lambda: (Sum(s[i] * Sum(a(i), columns), rows), Sum(Sum(s[i] * a(i), rows), columns)),
        lambda: (Sum(b(i), rows) ** 2, Sum(b(i) * b(j), rows, square), Sum(b(i) ** 2, rows)),
        lambda: (Sum(b(i), rows, rows), top * Sum(b(i), rows), Sum(b(i), rows)),
        lambda: (lower, *(Sum(a(i), (i, j + p, top), square) for p in (0, 1))),
        lambda: (lower, Sum(a(i), rows, (j, 1, i)), Sum(a(i), (i, 1, j), square)),
        lambda: (lower, *(Sum(_when(v, a(i)), square, rows) for v in (j <= i, j < i, j >= i))),
        lambda: (lower, Sum(a(i), (j, 1, i - 1), rows) + Sum(a(i, i), rows)),
        lambda: (
            Sum(a(i), square, rows),
            *(lower + Sum(a(i), (j, i + p, top), rows) for p in (1, 0)),
        ),
        lambda: (Sum(b(j), (j, 1, i), rows), *(Sum((top - j + p) * b(j), square) for p in (1, 0))),
        lambda: (Sum(delta(i, j) * a(i), rows, square), Sum(a(i, i), rows)),
        lambda: (Sum(delta(i, j) * a(i), rows, columns), Sum(a(i, i), rows), [top <= d]),
        lambda: (Sum(delta(i + o, j) * a(i), rows, square), Sum(a(i, i + o), rows)),
        lambda: (Sum(w[i, j] - w[j, i], rows, square), 0),
        lambda: (Sum(w[i, j] - w[j, i], rows, columns), 0),
        lambda: (Sum(w[i, j] * w[j, k] * w[k, i], rows, square, (k, 1, top)), *_cycles(top)),
        lambda: (Sum(b(i), (i, 1, h * d)), cut(d, 0), cut(h, 0), cut(d, o), cut(d + 1, 0)),
        lambda: (Sum(a(i) / Sum(a(i), columns), columns, rows), top, d),
        lambda: (Sum(a(i) / Sum(a(i), rows), columns, rows), d, top),
    ]
    return rewritten(rng, rewrites, (n, d))


def _cycles(top: Any) -> list[sp.Expr]:
    terms = (w[j, i] * w[k, j] * w[i, k], w[i, j] * w[j, k] * w[i, k], w[i, j] * w[j, i] * w[k, k])
    return [Sum(term, (k, 1, top), (i, 1, top), (j, 1, top)) for term in terms]


def orders(rng: Random) -> Case:
    """Permutations, masks and largest terms."""
    a, b = (summand(rng, (s[i], s[i], t[i], i, x)) for _ in "ab")
    p, q, keep = (*(proof.symbol_permutation(name, n) for name in "pq"), proof.symbol_mask("M", n))
    rows, columns = (i, 1, n), (j, 1, n)
    span = (i, 1, rng.choice([n, n, n + 1, N]))
    whole, most = Sum(a(i), rows), proof.largest(a(i), span)
    rewrites: list[Rewrite] = [
        lambda: (whole, Sum(a(p[i]), rows), Sum(a(p[q[i]]), rows), Sum(a(p[1]), rows)),
        lambda: (Sum(a(i) * b(i), rows), *(Sum(a(p[i]) * b(v), rows) for v in (p[i], i, q[i]))),
        lambda: (Sum(a(i), (i, 1, n - 1)), Sum(a(p[i]), (i, 1, n - 1))),
        lambda: (Sum(a(i), (i, 1, j)), Sum(a(p[i]), (i, 1, j)), [j <= n]),
        lambda: (Sum(a(i + 1), rows), Sum(a(p[i] + 1), rows), Sum(a(p[i + 1]), rows)),
        lambda: (Sum(w[i, j], rows, columns), Sum(w[p[i], q[j]], rows, columns)),
        lambda: (Sum(w[i, i], rows), *(Sum(w[p[i], v], rows) for v in (p[i], i, q[i]))),
        lambda: (delta(p[i], p[j]), delta(i, j), delta(p[i], q[j]), [i <= n, j <= n]),
        lambda: (Sum(delta(p[i], j) * a(p[i]), rows), a(j), a(p[j]), [j <= n]),
        lambda: (p[p[j]], j, p[j], [j <= n]),
        lambda: (Sum(keep[i] ** 2 * a(i), rows), Sum(keep[i] * a(i), rows), whole),
        lambda: (Sum(exp(keep[i] * a(i)), rows), Sum(keep[i] * (exp(a(i)) - 1), rows) + n, whole),
        lambda: (Sum(keep[i] * exp(s[i]) / Sum(keep[j] * exp(s[j]), columns), rows), 1),
        lambda: (keep[i] * keep[j], keep[i], sp.Min(keep[i], keep[j]), [i <= n, j <= n]),
        lambda: (keep[j] * a(j) / (keep[j] + x), keep[j] * a(j) / (1 + x), [j <= n]),
        lambda: (proof.largest(a(i) + x, span), most + x, most + n * x),
        lambda: (proof.largest(c * a(i), span), c * most, most),
        lambda: (proof.largest(y * a(i), span), y * most, y * proof.smallest(a(i), span)),
        lambda: (proof.largest(-a(i), span), -proof.smallest(a(i), span), -most),
        lambda: (proof.largest(a(i) + b(i), span), most + proof.largest(b(i), span)),
        lambda: (proof.largest(a(i) ** 2, span), most**2),
        lambda: (most, proof.largest(a(p[i]), span), proof.largest(a(span[2] + 1 - i), span)),
        lambda: (Max(most, a(j)), most, a(j), [j <= n]),
        lambda: (proof.largest(a(i), (i, 1, span[2] + 1)), Max(most, a(span[2] + 1)), most),
        lambda: (Sum(exp(a(i) - most), rows), exp(-most) * Sum(exp(a(i)), rows), 1),
        lambda: (
            proof.largest(Sum(w[i, j], columns), rows),
            Sum(proof.largest(w[i, j], rows), columns),
        ),
    ]
    return rewritten(rng, rewrites)


def expectations(rng: Random) -> Case:
    table = {variable: moments(rng.choice(DISTRIBUTIONS)) for variable in (s, t, x)}
    (mean, square, *_), other = table[s], table[t][0]
    leaves = (x, y, s[i], s[j], s[1], t[i], Sum(s[k], (k, 1, n)), Sum(s[k] * t[k], (k, 1, N)))
    a, b = (term(rng, rng.randint(0, 1), leaves, SMOOTH[:3]) for _ in "ab")
    total = Sum(s[i], (i, 1, n))

    def average(value: Any) -> sp.Expr:
        return proof.expectation(value, table)

    rewrites: list[Rewrite] = [
        lambda: (average(a + y * b), average(a) + y * average(b), average(a) + average(b)),
        lambda: (average(a * b), average(a) * average(b), average(a) * b),
        lambda: (average((a - average(a)) ** 2), average(a**2) - average(a) ** 2, average(a**2)),
        lambda: (average(s[i] * s[j]), mean**2 + delta(i, j) * (square - mean**2), mean**2, square),
        lambda: (average(s[i] * s[j]), mean**2, square, [sp.Ne(i, j)]),
        lambda: (
            average(total**2),
            n * square + n * (n - 1) * mean**2,
            n * square,
            (n * mean) ** 2,
        ),
        lambda: (average(total * s[j]), square + (n - 1) * mean**2, n * mean**2, [j <= n]),
        lambda: (average(Sum(s[i] * t[i], (i, 1, N))), N * mean * other, mean * other),
        lambda: (average(Sum(s[i] * s[n + 1 - i], (i, 1, n))), n * mean**2, n * square),
        lambda: (average(Sum(s[i] * s[i + 1], (i, 1, n))), n * mean**2, n * square),
    ]
    return rewritten(rng, rewrites, (n, y))
