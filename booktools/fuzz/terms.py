"""Symbols of every kind, random terms in them, and small changes to a term."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import sympy as sp

from booktools.fuzz.cases import Case, equation, subterms

x, y = sp.symbols("x y", real=True)
c, e = sp.symbols("c e", positive=True)
u = sp.Symbol("u", nonnegative=True)
z = sp.Symbol("z")
n, d, h, i, j, k = sp.symbols("n d h i j k", integer=True, positive=True)
N = sp.Symbol("N", integer=True, nonnegative=True)
m = sp.Symbol("m", integer=True)
s, t, w = (sp.IndexedBase(name, real=True) for name in "stw")
f, g = sp.Function("f"), sp.Function("g")
half, third = sp.Rational(1, 2), sp.Rational(1, 3)

# A left side, then a rewrite that is often right, then near misses. A list holds hypotheses.
Rewrite = Callable[[], tuple[Any, ...]]

REALS = (x, x, y, y, c, e, u, n, N, m, s[i], sp.Integer(2), sp.Integer(-1), half)
SMOOTH: list[Callable[..., Any]] = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (b**2 + 1),
    lambda a, b: a**2,
    lambda a, b: -a,
    lambda a, b: sp.exp(a),
    lambda a, b: sp.sin(a),
    lambda a, b: sp.cos(a),
    lambda a, b: sp.tanh(a),
    lambda a, b: sp.atan(a),
    lambda a, b: sp.erf(a),
    lambda a, b: sp.sqrt(a**2 + 1),
    lambda a, b: sp.log(sp.exp(a) + 1),
]
SINGULAR: list[Callable[..., Any]] = [
    lambda a, b: a / b,
    lambda a, b: 1 / a,
    lambda a, b: sp.sqrt(a),
    lambda a, b: a**third,
    lambda a, b: a**b,
    lambda a, b: 2**a,
    lambda a, b: sp.log(a),
    lambda a, b: sp.tan(a),
]
KINKED: list[Callable[..., Any]] = [
    lambda a, b: sp.Abs(a),
    lambda a, b: sp.Max(a, b),
    lambda a, b: sp.Min(a, b),
    lambda a, b: sp.Max(a, 0),
    lambda a, b: sp.Piecewise((a, a > b), (b + 1, True)),
    lambda a, b: sp.KroneckerDelta(a, b),
]
ALL = [*SMOOTH[:3], *SMOOTH, *SINGULAR, *KINKED]
SWAPS = {sp.sin: sp.cos, sp.cos: sp.sin, sp.Max: sp.Min, sp.Min: sp.Max, sp.tanh: sp.atan}
ERRORS = (
    sp.Rational(1, 10**40),
    (n - 1) * (n - 2),
    abs(x) - x,
    s[i] - s[j],
    sp.KroneckerDelta(N, 0),
    sp.sqrt(x**2 * y**2) - x * y,
)


def term(rng: Random, depth: int, leaves: Sequence[Any] = REALS, forms: Sequence[Any] = ALL) -> Any:
    if depth <= 0:
        return rng.choice(leaves)
    a, b = (term(rng, below, leaves, forms) for below in (depth - 1, rng.randrange(depth)))
    return rng.choice(forms)(a, b)


def hypotheses(rng: Random, *terms: Any) -> list[Any]:
    """One or two relations among `terms`."""
    kinds = [sp.Gt, sp.Gt, sp.Ge, sp.Ge, sp.Lt, sp.Le, sp.Ne, sp.Eq]
    return [
        rng.choice(kinds)(rng.choice(terms), rng.choice([0, 0, 0, 1, -1, *terms]))
        for _ in range(rng.randint(1, 2))
    ]


def relations(given: Sequence[Any]) -> list[Any]:
    """`given`, less what SymPy decided as it was typed."""
    return [item for item in given if item not in (sp.true, sp.false)]


def nudged(rng: Random, value: sp.Expr) -> sp.Expr:
    """`value` with one small mistake."""
    parts = [p for p in subterms(value) if p.is_Rational or p.func in (*SWAPS, sp.Abs)]
    if not parts or rng.random() < 0.3:
        return value + rng.choice(ERRORS)
    part = rng.choice(parts)
    if part.is_Rational:
        return value.xreplace({part: part + rng.choice([-1, 1])})
    return value.xreplace({part: SWAPS.get(part.func, sp.Add)(*part.args)})


def rewritten(rng: Random, rewrites: Sequence[Rewrite], about: Sequence[Any] = ()) -> Case:
    """One of `rewrites`, perhaps with a mistake, in a wider term, or with other hypotheses."""
    left, *rest = rng.choice(rewrites)()
    given = rest.pop() if isinstance(rest[-1], list) else []
    left, right = map(sp.sympify, (left, rest[0] if rng.random() < 0.5 else rng.choice(rest)))
    if given and rng.random() < 0.3:
        given = rng.sample(given, len(given) - 1)
    if about and rng.random() < 0.25:
        given = [*given, *hypotheses(rng, *about)]
    if not left.is_Matrix:
        if rng.random() < 0.1:
            right = nudged(rng, right)
        if rng.random() < 0.2:
            form, other = rng.choice(ALL), rng.choice(REALS)
            left, right = form(left, other), form(right, other)
    return equation(left, right, relations(given), rng.choice(["prove_equal"] * 7 + ["refute"]))
