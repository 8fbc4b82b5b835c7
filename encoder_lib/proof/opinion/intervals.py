"""Intervals that surely hold an exact real number: rounding can never decide its sign."""

import math
from functools import lru_cache, reduce
from typing import Any

import mpmath
import sympy as sp

iv = type(mpmath.iv)()  # our own context, so that no one else's precision changes
iv.prec = 400
_mp = mpmath.MPContext()
_mp.prec = iv.prec + 50
_SLACK = 1 + iv.mpf([-1, 1]) / 2**380  # mpmath's functions can miss by the last few bits


def _larger(a: Any, b: Any) -> Any:
    return (a + b + abs(a - b)) / 2


def _erf(x: Any) -> Any:
    """Its value near x, widened by the distance times a bound on its slope."""
    value = iv.mpf(_mp.erf(_mp.mpf(x._mpi_[0])))
    return value + iv.mpf([-2, 2]) * (x.delta + iv.mpf(2) ** -iv.prec)


def _exp(x: Any) -> Any:
    if not abs(x).b < 1e9:
        raise OverflowError("the exponent is too large")
    return iv.exp(x)


def _power(base: Any, exponent: Any) -> Any:
    if not abs(exponent).b < 1e9:
        raise OverflowError("the exponent is too large")
    return base**exponent


_OPERATIONS: dict[type, Any] = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: _power,
    sp.Max: lambda *values: reduce(_larger, values),
    sp.Min: lambda *values: -reduce(_larger, (-value for value in values)),
    sp.Abs: abs,
    sp.exp: _exp,
    sp.log: iv.log,
    sp.sin: iv.sin,
    sp.cos: iv.cos,
    sp.tan: lambda x: iv.sin(x) / iv.cos(x),
    sp.atan: lambda x: iv.atan2(x, 1),
    sp.tanh: lambda x: 1 - 2 / (_exp(2 * x) + 1),
    sp.erf: _erf,
    type(sp.pi): lambda: +iv.pi,
    type(sp.E): lambda: +iv.e,
}


@lru_cache(maxsize=2**14)
def enclose(number: sp.Expr) -> Any:
    """A finite real interval that holds `number`. Raises ArithmeticError if none is found."""
    if number.is_Rational:
        return iv.mpf(number.p) / number.q
    try:
        interval = _OPERATIONS[number.func](*map(enclose, number.args))
    except (KeyError, ValueError) as error:
        raise ArithmeticError(f"no interval for {number.func}") from error
    if not isinstance(interval, iv.mpf) or not abs(interval).b < iv.inf:
        raise ArithmeticError("not a finite real number")
    return interval * _SLACK
