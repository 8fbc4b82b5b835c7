"""Corrections to SymPy, which apply to the whole process. Each only makes it do less.

SymPy 1.14 finds the least value of a term by putting the least value for each symbol, even in a
denominator. For positive integers it then holds that 1/(nd) > 1/100, and drops the bars from
|1/(nd) − 1/100|. It does so whenever an expression is built, so no care inside the kit is enough.

It takes any even number over 6 for an integer, so that sin(2nπm/6) becomes 0, and holds that
6/(2n + 1) is never one.

It reads the sign of a number from its decimals, which can be far off for a `Sum` or a function: it
holds that log tanh 40 is not negative. Such a sign now comes from intervals, or is left unknown.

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
from sympy.core import exprtools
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
_has_sign = sp.Expr._eval_is_extended_positive_negative
_fold = sp.piecewise_fold
_SEALED = (ExprWithLimits, sp.Derivative, sp.Subs, Expectation, Traced)
_ROUNDED = (sp.Sum, sp.Function)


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


def _signed(number: sp.Expr, positive: bool) -> bool | None:
    if not (number.is_number and number.has(*_ROUNDED)):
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
    sp.Expr._eval_is_extended_positive_negative = _signed
    exprtools._monotonic_sign = _careful
    MinMaxBase._collapse_arguments = staticmethod(lambda args, **_: list(sp.ordered(args)))
    for name, module in list(sys.modules.items()):  # each has imported it by name
        if name.partition(".")[0] == "sympy" and vars(module).get("piecewise_fold") is _fold:
            vars(module)["piecewise_fold"] = _folded
    clear_cache()
