"""Bounds on a real constant such as log 2, by interval arithmetic: rounding cannot falsify them."""

import math
from typing import Any

import mpmath
import sympy as sp

from encoder_lib.proof.core.terms import Atan, Cos, Exp, Group, Log, Sin
from encoder_lib.proof.core.trees import remember

iv = type(mpmath.iv)()  # our own context, so that no one else's precision changes
iv.prec = 200
_SLACK = 1 + iv.mpf([-1, 1]) / 2**180  # mpmath's functions can miss by the last few bits

_OPERATIONS: dict[type, Any] = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: lambda base, exponent: base**exponent,
    type(sp.pi): lambda: +iv.pi,
    Group: lambda x: x,
    Exp: iv.exp,
    Log: iv.log,
    Sin: iv.sin,
    Cos: iv.cos,
    Atan: lambda x: iv.atan2(x, 1),
    # SymPy's own classes, for `mend`.
    type(sp.E): lambda: +iv.e,
    sp.exp: iv.exp,
    sp.log: iv.log,
    sp.sin: iv.sin,
    sp.cos: iv.cos,
    sp.tan: lambda x: iv.sin(x) / iv.cos(x),
    sp.atan: lambda x: iv.atan2(x, 1),
    sp.Abs: abs,
    sp.Max: lambda *xs: iv.mpf([max(x.a for x in xs), max(x.b for x in xs)]),
    sp.Min: lambda *xs: iv.mpf([min(x.a for x in xs), min(x.b for x in xs)]),
    sp.tanh: lambda x: 1 - 2 / (iv.exp(2 * x) + 1),
}


def _interval(number: sp.Expr) -> Any:
    if number.is_Rational:
        return iv.mpf(number.p) / number.q
    found = _OPERATIONS[type(number)](*map(_interval, number.args))
    if isinstance(found, iv.mpf):
        found *= _SLACK
    ends = found._mpi_ if isinstance(found, iv.mpf) else None
    if ends is None or not abs(found).b < 1e300 or any(abs(end[2]) > 5000 for end in ends):
        raise ArithmeticError("not a real number of moderate size")
    return found


@remember
def enclosure(number: sp.Expr) -> tuple[sp.Rational, ...]:
    """Rational numbers (below, above), or () if it is not known to be real."""
    try:
        return tuple(sp.Rational(*mpmath.libmp.to_rational(end)) for end in _interval(number)._mpi_)
    except (KeyError, ValueError, ArithmeticError):
        return ()
