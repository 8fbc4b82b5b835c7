"""Numbers for the oracle: exact fractions, or floats that are right in their leading digits.

A step that would lose those digits raises `Unsure`. So a float is never zero, its sign can be
trusted, and rounding cannot pass for a fault of the kit.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import mpmath

Number = Any  # a Fraction, or a real or complex number of `mp`

mp = mpmath.mp.clone()  # the kit's own precision must not change
mp.dps = 200
LOST = mp.mpf(10) ** -45  # a result this far below its operands may be rounding alone
APART = mp.mpf(10) ** -30  # floats differ if they do so by this share
MAX_BITS = 60_000
ZERO, ONE = Fraction(0), Fraction(1)
EXACT = {("log", 1): ZERO, ("exp", 0): ONE, ("cos", 0): ONE}


class Undefined(Exception):
    """There is surely no value here."""


class Unsure(Exception):
    """The oracle has no view here."""


def is_exact(x: Number) -> bool:
    return isinstance(x, Fraction)


def rounded(x: Number) -> Number:
    return mp.mpf(x.numerator) / x.denominator if is_exact(x) else x


def _kept(x: Number) -> Number:
    if is_exact(x):
        return x if _bits(x) < MAX_BITS else rounded(x)
    if not x or not mp.isfinite(x):
        raise Unsure
    return x if x.imag else x.real


def _bits(x: Fraction) -> int:
    return x.numerator.bit_length() + x.denominator.bit_length()


def add(terms: Iterable[Number]) -> Number:
    terms = list(terms)
    exact = sum(filter(is_exact, terms), ZERO)
    floats = [term for term in terms if not is_exact(term)]
    if not floats:
        return _kept(exact)
    total = mp.fsum([rounded(exact), *floats])
    if abs(total) < LOST * max(map(abs, floats)):
        raise Unsure
    return _kept(total)


def multiply(factors: Iterable[Number]) -> Number:
    product = ONE
    for factor in list(factors):
        if is_exact(product) and is_exact(factor):
            product = _kept(product * factor)
        else:
            product = _kept(rounded(product) * rounded(factor)) if product and factor else ZERO
    return product


def real(x: Number) -> Number:
    if is_exact(x) or not x.imag:
        return x
    raise Undefined("a number is not real") if abs(x.imag) > APART * abs(x) else Unsure


def compare(a: Number, b: Number) -> int:
    """The sign of a − b."""
    gap = add([real(a), -real(b)])
    return (gap > 0) - (gap < 0)


def differ(a: Number, b: Number) -> bool:
    """Whether the two surely differ."""
    if is_exact(a) and is_exact(b):
        return a != b
    a, b = rounded(a), rounded(b)
    return abs(a - b) > APART * max(abs(a), abs(b))


def same(a: Number, b: Number) -> bool:
    return not add([a, -b])


def _off_the_cut(x: Number) -> Number:
    x = rounded(x)
    if x.real < 0 < abs(x.imag) < -LOST * x.real:
        raise Unsure
    return x


def power(base: Number, exponent: Number) -> Number:
    """The principal value."""
    if not exponent or (is_exact(base) and base == 1):
        return ONE
    if not base:
        if not is_exact(exponent) and exponent.imag:
            raise Unsure
        if exponent < 0:
            raise Undefined("a divisor is zero")
        return ZERO
    if is_exact(exponent) and abs(exponent) < 10**4:
        if is_exact(base) and _bits(base) * abs(exponent) < MAX_BITS:
            if exponent.denominator == 1:
                return base**exponent.numerator
            if base > 0 and (root := _root(base, exponent.denominator)):
                return root**exponent.numerator
        if exponent.denominator == 1:
            return _kept(rounded(base) ** exponent.numerator)
        if exponent.denominator == 2:
            return _kept(mp.sqrt(_off_the_cut(base)) ** exponent.numerator)
    return apply("exp", multiply([exponent, apply("log", base)]))


def _root(x: Fraction, degree: int) -> Fraction | None:
    if _bits(x) > 100 or degree > 100:
        return None
    root = Fraction(round(x.numerator ** (1 / degree)), round(x.denominator ** (1 / degree)))
    return root if root**degree == x else None


def apply(name: str, x: Number) -> Number:
    """exp, log, sin, cos, tan, atan, tanh or erf."""
    if is_exact(x) and (name, x) in EXACT:
        return EXACT[name, int(x)]
    if not x:
        if name == "log":
            raise Undefined("a logarithm of zero")
        return ZERO
    x = rounded(x)
    if name == "log":
        add([x, -ONE])
        return _kept(mp.log(_off_the_cut(x)))
    if name == "atan":
        if x.imag and abs(x.real) < LOST * abs(x):  # its cuts lie on the imaginary axis
            raise Unsure
        return _kept(mp.atan(x))
    if name in ("tanh", "erf") and not x.imag and abs(x) > 1000:
        return mp.sign(x)
    if abs(x) * LOST > 1 or (name == "erf" and x.imag and abs(x) > 10):
        raise Unsure
    value = getattr(mp, name)(x)
    if name != "exp" and abs(x) > 1 and not LOST < abs(value) < 1 / LOST:  # a zero, or a pole
        raise Unsure
    return _kept(value)
