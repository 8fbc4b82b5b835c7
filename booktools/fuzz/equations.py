"""Equations between numbers: algebra, branches and derivatives."""

from random import Random

import sympy as sp
from sympy import (
    Abs,
    Derivative,
    Eq,
    I,
    Max,
    Min,
    Ne,
    Piecewise,
    atan,
    cos,
    exp,
    log,
    pi,
    sin,
    sqrt,
)
from sympy import KroneckerDelta as delta

from booktools.fuzz.cases import Case
from booktools.fuzz.terms import (
    REALS,
    SINGULAR,
    SMOOTH,
    N,
    Rewrite,
    c,
    f,
    g,
    half,
    i,
    j,
    m,
    n,
    rewritten,
    s,
    term,
    third,
    u,
    x,
    y,
    z,
)


def algebra(rng: Random) -> Case:
    leaves = rng.choice([REALS, REALS, (c, u, n, N, x**2), (*REALS, z, z, z, I * x, I)])
    a, b, v = (term(rng, rng.choice([0, 0, 1, 1, 2]), leaves) for _ in range(3))
    p, q = sp.S(rng.choices([2, 3, -1, -2, half, -half, third, 3 * half, m, N, x, c], k=2))
    whole = term(rng, 3, leaves)
    rewrites: list[Rewrite] = [
        lambda: ((a + b) ** 2, a**2 + 2 * a * b + b**2, a**2 + b**2),
        lambda: ((a**2 - b**2) / (a - b), a + b, a - b),
        lambda: (1 / a + 1 / b, (a + b) / (a * b), 2 / (a + b)),
        lambda: (1 / (1 + 1 / a), a / (a + 1)),
        lambda: ((a * v + b * v) / v, a + b),
        lambda: ((a**p) ** q, a ** (p * q), Abs(a) ** (p * q)),
        lambda: ((a * b) ** p, a**p * b**p, Abs(a) ** p * Abs(b) ** p),
        lambda: ((a * b) ** p, a**p * b**p, [a > 0]),
        lambda: ((a / b) ** p, a**p / b**p, [b >= 0]),
        lambda: ((1 / a) ** p, a**-p),
        lambda: ((-a) ** p, (-1) ** p * a**p, a**p),
        lambda: (a ** (p + q), a**p * a**q, a**p + a**q),
        lambda: (a ** (p + 1) / a, a**p),
        lambda: (a**p, exp(p * log(a))),
        lambda: (u**p * 0**u, 0, 0**u),
        lambda: ((-1) ** (2 * p), 1, (-1) ** p),
        lambda: (sqrt(sp.expand((a + b) ** 2)), Abs(a + b), a + b),
        lambda: (sqrt(a**2 * b), Abs(a) * sqrt(b), a * sqrt(b)),
        lambda: (sqrt(4 * a + 4 * b), 2 * sqrt(a + b), 2 * sqrt(a) + 2 * sqrt(b)),
        lambda: (sqrt(a - b), I * sqrt(b - a), -I * sqrt(b - a), [a <= b]),
        lambda: (1 / (sqrt(a) + sqrt(b)), (sqrt(a) - sqrt(b)) / (a - b)),
        lambda: (exp(a) ** p, exp(a * p), exp(a + p)),
        lambda: (exp(a) / (exp(a) + exp(b)), 1 / (1 + exp(b - a)), 1 / (1 + exp(a - b))),
        lambda: (exp(I * a), cos(a) + I * sin(a), cos(a) - I * sin(a)),
        lambda: (exp(2 * pi * I * a), 1),
        lambda: (log(exp(a) * b), a + log(b)),
        lambda: (log(a * b), log(a) + log(b), log(Abs(a)) + log(Abs(b))),
        lambda: (log(a / b), log(a) - log(b), [a > 0, b > 0]),
        lambda: (log(a**p), p * log(a), p * log(Abs(a))),
        lambda: (log(-a), log(a) + I * pi, log(a) - I * pi),
        lambda: (log(exp(a) + exp(b)), a + log(1 + exp(b - a)), a + b),
        lambda: (sin(a + b), sin(a) * cos(b) + cos(a) * sin(b), sin(a) * cos(b) - cos(a) * sin(b)),
        lambda: (cos(2 * a), 1 - 2 * sin(a) ** 2, 2 * sin(a) ** 2 - 1),
        lambda: (sqrt(1 - sin(a) ** 2), Abs(cos(a)), cos(a)),
        lambda: (sin(a + pi * p), (-1) ** p * sin(a), sin(a)),
        lambda: (sp.tan(a) * cos(a), sin(a)),
        lambda: (sp.tanh(a), 2 / (1 + exp(-2 * a)) - 1, 2 / (1 + exp(-a)) - 1),
        lambda: (sp.erf(a - b), -sp.erf(b - a), sp.erf(b - a)),
        lambda: (atan(sp.tan(a)), a),
        lambda: (atan(a) + atan(1 / a), pi / 2),
        lambda: (Abs(a) ** 2, a**2, a * Abs(a)),
        lambda: (Abs(exp(a) * b), exp(a) * Abs(b), exp(a) * b),
        lambda: (f(a * (b + 1)), f(a * b + a), f(a * b) + f(a), g(a * b + a)),
        lambda: (f(a, b), f(b, a), [Eq(a, b)]),
        lambda: (a * v, b * v, [Eq(a**2, b**2)]),
        lambda: (a, b, [Eq(a * v, b * v), Ne(v, 0)]),
        lambda: (whole, sp.together(whole), sp.powdenest(whole, force=True)),
        lambda: (whole, sp.expand(whole), sp.expand(whole, force=True), sp.expand_trig(whole)),
        lambda: (whole, whole.subs(x, y), whole.subs(x, -y), [Eq(x, y)]),
    ]
    return rewritten(rng, rewrites, (a, b))


def branches(rng: Random) -> Case:
    a, b, v = (term(rng, rng.choice([0, 0, 0, 1, 1, 2])) for _ in range(3))
    test, other = (rng.choice([sp.Gt, sp.Ge, sp.Lt, sp.Le, Eq, Ne])(p, b) for p in (a, v))

    def when(condition: sp.Basic, value: object = 1, otherwise: object = 0) -> sp.Expr:
        return Piecewise((value, condition), (otherwise, True))

    rewrites: list[Rewrite] = [
        lambda: (Max(a, 0) - Max(-a, 0), a, Abs(a)),
        lambda: (Max(v * a, v * b), v * Max(a, b), v * Min(a, b), Abs(v) * Max(a, b)),
        lambda: (Max(v * a, 0), v * Max(a, 0), [v >= 0]),
        lambda: (Max(a, b) + Min(a, b), a + b),
        lambda: (Max(a, b), (a + b + Abs(a - b)) / 2, (a + b - Abs(a - b)) / 2),
        lambda: (Max(a + v, b + v), Max(a, b) + v, Max(a, b) + 2 * v),
        lambda: (Max(a, Min(b, v)), Min(Max(a, b), Max(a, v)), Min(Max(a, b), v)),
        lambda: (Max(a, b), a, b, [a >= b]),
        lambda: (Max(a, b) ** 2, Max(a**2, b**2)),
        lambda: (exp(Max(a, b)), Max(exp(a), exp(b)), Min(exp(a), exp(b))),
        lambda: (1 / Max(a, b), Min(1 / a, 1 / b), [a > 0, b > 0]),
        lambda: (Abs(a + b), Abs(a) + Abs(b), [a >= 0, b >= 0]),
        lambda: (Abs(a), when(a > 0, a, -a), when(a > 1, a, -a), when(a >= -1, a, -a)),
        lambda: (when(test) + when(~test), 1, when(test)),
        lambda: (when(a > b) + when(a < b), 1 - delta(a, b), 1),
        lambda: (when(a > b), when(a >= b + 1), when(a >= b), when(a**2 > b**2)),
        lambda: (when(a * v > b * v), when(a > b), [v > 0]),
        lambda: (when(test & other), when(test) * when(other), when(test)),
        lambda: (when(test | other), Max(when(test), when(other)), when(test) + when(other)),
        lambda: (when(test, a, v) ** 2, when(test, a**2, v**2), when(other, a**2, v**2)),
        lambda: (exp(when(test, v)), when(test, exp(v), 1), when(test, exp(v))),
        lambda: (when(test, v, a), v, a, [test]),
        lambda: (a * when(Ne(a, 0), 1 / a), when(Ne(a, 0)), 1),
        lambda: (a * when(a > 0, 1 / a), when(a > 0), when(a >= 0), 1),
        lambda: (when(a >= 0, 1 / a), when(a >= 0) / a, when(a > 0, 1 / a)),
        lambda: (when(test, 1 / (a - b)) * (a - b), when(test), 1),
        lambda: (when(a > 0, log(a**2)), 2 * when(a > 0, log(a)), when(a > 0) * log(a**2)),
        lambda: (when(test, sqrt((a - b) ** 2)), when(test, a - b), when(test, b - a)),
        lambda: (Piecewise((a, test), (v, other)), when(test, a, v)),
        lambda: (delta(a, b) * f(a), delta(a, b) * f(b), f(b)),
        lambda: (delta(a * v, b * v), delta(a, b)),
        lambda: (delta(a**2, b**2), delta(a, b) + delta(a, -b), delta(a, b)),
        lambda: (delta(a, b) * delta(b, v), delta(a, b) * delta(a, v), delta(a, v)),
        lambda: (delta(i, j) * s[i] / (1 + delta(i, j)), delta(i, j) * s[j] / 2, s[j] / 2),
        lambda: (when(m > 0) * when(m < 2), delta(m, 1), 0),
        lambda: (when(2 * m >= 1), when(m >= 1), when(m >= 0)),
        lambda: (when(n >= 2), 1 - delta(n, 1), 1),
    ]
    return rewritten(rng, rewrites, (a, b, v))


def derivatives(rng: Random) -> Case:
    by = rng.choice([x, x, x, c, u, s[j], z])
    leaves = (by, by, by, y, n, s[i], *rng.choice([(), (), (f(by), g(by, y)), (I * by - 1, -by)]))
    a, b = (term(rng, rng.randint(1, 2), leaves, [*SMOOTH, *SINGULAR]) for _ in "ab")
    rough, at = term(rng, 2, leaves), rng.choice([0, 1, y, by])
    p = rng.choice([2, 3, half, -1, n, N, m, y])

    def slope(value: sp.Expr, *variables: sp.Expr) -> sp.Expr:
        return Derivative(value, *(variables or [by]))

    def partial(variable: sp.Expr, *place: object) -> sp.Expr:
        return sp.Subs(slope(f(x, y), variable), (x, y), place)

    rewrites: list[Rewrite] = [
        lambda: (slope(a), a.diff(by), b.diff(by)),
        lambda: (slope(a), a.diff(by), 0),
        lambda: (slope(a, by, by), a.diff(by, 2), a.diff(by) ** 2),
        lambda: (slope(a, by, y), slope(a, y, by), slope(a, y, y)),
        lambda: (slope(a * b), slope(a) * b + a * slope(b), slope(a) * slope(b)),
        lambda: (slope(log(a)), a.diff(by) / a, 1 / a),
        lambda: (slope(sqrt(a)), a.diff(by) / (2 * sqrt(a))),
        lambda: (slope(log(I * by - 1)), I / (I * by - 1)),
        lambda: (slope(by**p), p * by ** (p - 1), p * by**p),
        lambda: (slope(rough), rough.diff(by), 0),
        lambda: (slope(Max(by, 0) ** p), p * Max(by, 0) ** (p - 1)),
        lambda: (slope(f(a)), f(a).diff(by), slope(f(by)) * a.diff(by)),
        lambda: (slope(f(by, by)), f(by, by).diff(by), 2 * partial(x, by, by)),
        lambda: (partial(x, at, at), partial(y, at, at)),
        lambda: (partial(x, y, x), partial(y, x, y), slope(f(y, x), y)),
        lambda: (sp.Subs(slope(a), by, at), a.diff(by).subs(by, at), 0),
        lambda: (slope(a), a.diff(by), 0, [Eq(by, 1)]),
        lambda: (slope(f(x), x), 0, [Eq(f(x), 0)]),
        lambda: (slope(s[i] ** 2, s[j]), 2 * s[i] * delta(i, j), 2 * s[i], 0),
    ]
    return rewritten(rng, rewrites, (by, y))
