"""Corrections to SymPy, which apply to the whole process. Each only makes it do less.

SymPy 1.14 finds the least value of a term by putting the least value for each symbol, even in a
denominator. For positive integers it then holds that 1/(nd) > 1/100, and drops the bars from
|1/(nd) − 1/100|. It does so whenever an expression is built, so no care inside the kit is enough.

It takes any even number over 6 for an integer, so that sin(2nπm/6) becomes 0, and holds that
6/(2n + 1) is never one. It holds the same of (3/2)^p and (n + √2)², so that neither could be 2.
And it takes (−2)^(n/2) to be imaginary, as if n were always odd.

It reads the sign of a number, and the order of two, from decimals. Those can be far off for a
`Sum`, a function or a power of a difference: it holds that log tanh 40 is not negative. Such a
sign now comes from intervals, or is left unknown.

It lifts a `Piecewise` out of whatever holds it, even the sum that binds the index in its condition.
It does so whenever it builds a `Sum`, a `Product` or another `Piecewise` round one.

It drops one argument of a `Max` for a number found deep inside another, so that
max(0, min(3, x), min(y, max(5, z))) loses its x. Nested ones are now left as they were written.

To tidy 24^(p/q) it works out an integer of about q bits, which nothing can interrupt. Nor can
anything interrupt the 3^(10⁹) that it makes of exp(10⁹ log 3), so within a call of the kit such a
power is refused, and so is a root of a number too large to factor. Whether a huge number is prime
is left unknown, for the same reason.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core import exprtools, relational
from sympy.core.cache import clear_cache
from sympy.core.logic import fuzzy_not
from sympy.functions.elementary.miscellaneous import MinMaxBase

from encoder_lib.proof.core.constants import enclosure
from encoder_lib.proof.core.forms import Expectation, Traced
from encoder_lib.proof.core.terms import MAX_BITS, check_power
from encoder_lib.proof.core.trees import nodes

MAX_PRIME_BITS = 2048

in_a_call = ContextVar("in_a_call", default=False)
_least, _raise = exprtools._monotonic_sign, sp.Integer._eval_power
_raise_fraction, _is_integer = sp.Rational._eval_power, sp.Mul._eval_is_integer
_has_sign, _gap = sp.Expr._eval_is_extended_positive_negative, relational._n2
_fold, _is_imaginary = sp.piecewise_fold, sp.Pow._eval_is_imaginary
_SEALED = (ExprWithLimits, sp.Derivative, sp.Subs, Expectation, Traced)
_DENIALS = {
    sp.Pow: ("integer", "rational", "even", "odd"),
    sp.Mul: ("even",),
    sp.atan: ("rational",),
}


def _careful(term: sp.Expr) -> sp.Expr | None:
    """None is SymPy's own "unknown", so this only ever withholds a conclusion."""
    simple = term.is_polynomial() or (not term.is_Add and term.as_numer_denom()[1].is_number)
    return _least(term) if simple else None


def _whole(product: sp.Mul) -> bool | None:
    """SymPy's argument counts factors of 2, so it stands only where there is no other divisor."""
    if said := _is_integer(product):
        coefficient, others = product.as_coeff_mul()
        return (coefficient.q.bit_count() == 1 and all(x.is_integer for x in others)) or None
    return False if said is False and product._eval_is_rational() is False else None


def _never_denying(rule: Callable[[sp.Expr], bool | None]) -> Callable[[sp.Expr], bool | None]:
    """A "no" becomes "unknown", but for a root such as √2, where it can be checked."""

    def ask(term: sp.Expr) -> bool | None:
        said = rule(term)
        if said is False and term.is_Pow and term.base.is_Rational and term.exp.is_Rational:
            parts = term.base.p, term.base.q
            return None if all(sp.integer_nthroot(abs(x), term.exp.q)[1] for x in parts) else False
        return said or None

    return ask


def _imaginary(power: sp.Pow) -> bool | None:
    said = _is_imaginary(power)
    return None if said and not power.exp.is_Rational else said


def _rounded(number: sp.Expr) -> bool:
    """Whether it is a number whose decimals SymPy works out with no regard to their error."""
    return number.is_number and (
        number.has(sp.Sum, sp.Function)
        or (not number.has(sp.Float) and any(x.base.args for x in number.atoms(sp.Pow)))
    )


def _compared(left: sp.Expr, right: sp.Expr) -> sp.Expr | None:
    """A number with the sign of left − right. A reader's own decimals and functions still work."""
    if not (left.is_number and right.is_number and _rounded(gap := left - right)):
        return _gap(left, right)
    if bounds := enclosure(gap):
        return bounds[0] if bounds[0] * bounds[1] > 0 else None
    return None if in_a_call.get() else _gap(left, right)


def _signed(number: sp.Expr, positive: bool) -> bool | None:
    if not number.is_number:  # SymPy's answer too, and of a sum the question is slow
        return None
    if not _rounded(number):
        return _has_sign(number, positive)
    low, high = enclosure(number) or (0, 0)
    return bool(low > 0) == positive if low * high > 0 else None


def _folded(expr: Any, evaluate: bool | None = True) -> Any:
    """Unchanged, if a `Piecewise` would leave a binder or a mark, or stands in a condition."""
    if not isinstance(expr, sp.Basic) or expr.is_Relational or expr.is_Boolean:
        return expr
    parts = nodes(expr)
    sealed = [part for part in parts if isinstance(part, _SEALED)]
    sealed += [pair.cond for part in parts if part.is_Piecewise for pair in part.args]
    return expr if any(part.is_Piecewise for part in nodes(*sealed)) else _fold(expr, evaluate)


def _brief(base: sp.Integer, exponent: sp.Expr) -> sp.Expr | None:
    """None leaves the power as it was written."""
    slow = exponent.is_Rational and (exponent.q - 1) * base.p.bit_length() > MAX_BITS
    return None if slow else _raise(base, exponent)


def _prime(number: sp.Integer) -> bool | None:
    return sp.isprime(number) if number.p.bit_length() <= MAX_PRIME_BITS else None


def _composite(number: sp.Integer) -> bool | None:
    return number.p > 1 and fuzzy_not(_prime(number))


def _bounded(rule: Callable[..., Any]) -> Callable[..., Any]:
    def apply(base: sp.Rational, exponent: sp.Expr) -> Any:
        if in_a_call.get():
            check_power(base, exponent)
        return rule(base, exponent)

    return apply


def mend_sympy() -> None:
    sp.Integer._eval_power = _bounded(_brief)
    sp.Rational._eval_power = _bounded(_raise_fraction)
    sp.Integer._eval_is_prime = sp.Integer._prop_handler["prime"] = _prime
    sp.Integer._eval_is_composite = sp.Integer._prop_handler["composite"] = _composite
    sp.Mul._eval_is_integer = sp.Mul._prop_handler["integer"] = _whole
    sp.Pow._prop_handler["imaginary"] = _imaginary
    for kind, facts in _DENIALS.items():
        for fact in facts:
            kind._prop_handler[fact] = _never_denying(kind._prop_handler[fact])
    sp.Expr._eval_is_extended_positive_negative, relational._n2 = _signed, _compared
    exprtools._monotonic_sign = _careful
    MinMaxBase._collapse_arguments = staticmethod(lambda args, **_: list(sp.ordered(args)))
    for name, module in list(sys.modules.items()):  # each has imported it by name
        if name.partition(".")[0] == "sympy" and vars(module).get("piecewise_fold") is _fold:
            vars(module)["piecewise_fold"] = _folded
    clear_cache()
