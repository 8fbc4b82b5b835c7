"""Fast arithmetic in mpmath. Each number carries a bound on its error, so noise decides nothing."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import mpmath
import sympy as sp

from encoder_lib.proof.opinion.arithmetic import HALF, Arithmetic, Number, TooNear, Unsure

BITS = 320
MARGIN = 16  # bits by which a number must exceed its error to count as not zero
NOTHING = -(2**400)  # the logarithm of zero, below that of any exponential that we take
MAX_EXPONENT = 300  # bits


@cache
def context(bits: int) -> Any:
    """Threads can share it, as we call nothing in it that changes its precision."""
    made = mpmath.MPContext()
    made.prec = bits
    return made


def _bits(value: Any) -> int:
    """An upper bound on log₂|value|."""
    if hasattr(value, "_mpf_"):
        _, digits, exponent, count = value._mpf_
        return exponent + count if digits else NOTHING
    return max(_bits(value.real), _bits(value.imag)) + 1


@dataclass(eq=False, slots=True)
class Near:
    """A number within 2^error of `value`, and below 2^size. It is real if `value` is an mpf."""

    value: Any
    error: int
    size: int


class Rounded(Arithmetic):
    def __init__(self, bits: int = BITS) -> None:
        self.bits, self.mp = bits, context(bits)

    def _made(self, value: Any, error: int = NOTHING) -> Near:
        size = _bits(value)
        error = max(error, size - self.bits + 2)
        return Near(value, error, max(size, error))

    def near(self, x: Number) -> Near:
        if type(x) is Near:
            return x
        ratio = mpmath.libmp.from_rational(x.numerator, x.denominator, self.bits, "n")
        return self._made(self.mp.make_mpf(ratio))

    def constant(self, number: sp.Expr) -> Near:
        return self._made(+{sp.pi: self.mp.pi, sp.E: self.mp.e, sp.I: self.mp.j}[number])

    def _kept(self, rational: Number) -> Number:
        if (
            rational.denominator.bit_length() > 2 * self.bits
            or rational.numerator.bit_length() > 2**15
        ):
            return self.near(rational)
        return rational.numerator if rational.denominator == 1 else rational

    def _add(self, terms: list[Number]) -> Near:
        first, *rest = terms = [self.near(term) for term in terms]
        value = sum((term.value for term in rest), first.value)
        return self._made(value, max(term.error for term in terms) + len(rest).bit_length())

    def _mul(self, factors: list[Number]) -> Near:
        first, *rest = factors = [self.near(factor) for factor in factors]
        value, size, worst = first.value, first.size, first.error - first.size
        for factor in rest:
            value *= factor.value
            size, worst = size + factor.size, max(worst, factor.error - factor.size)
        return self._made(value, size + worst + len(rest).bit_length())

    def _power(self, base: Number, exponent: Number) -> Number:
        x = self.near(base)
        if x.size - x.error <= MARGIN and type(exponent) in (int, Fraction) and exponent > 0:
            zero = self.mp.mpf(0) if type(exponent) is int and self._plain(x) else self.mp.mpc(0)
            return self._made(zero, int((x.size + 1) * exponent) + 1)
        self._is_zero(x)
        if type(exponent) is int:
            loss = x.error - x.size + exponent.bit_length() + 3
            if loss > -MARGIN:
                raise Unsure("the exponent is too large")
            value = x.value**exponent
            return self._made(value, _bits(value) + loss)
        if type(exponent) is Fraction and exponent.denominator == 2 and self._plain(x):
            root = self.mp.sqrt(x.value)
            root = self._made(root, _bits(root) + x.error - x.size + 1)
            return root if exponent == HALF else self._power(root, exponent.numerator)
        return self.call("exp", self.mul(exponent, self._call("log", x)))

    def _call(self, name: str, x: Number) -> Number:
        x = self.near(x)
        if name == "Abs":
            return self._made(abs(x.value), x.error)
        if name == "log":
            self._is_zero(x)
            if not self._plain(x) and x.value.real < 0:
                self._is_real(x)  # on the cut, rounding would choose the side
            return self._made(self.mp.ln(x.value), x.error - x.size + 3)
        if self._plain(x) and name in ("atan", "tanh", "erf"):
            far = name != "atan" and x.size > max(20, x.error + MARGIN)  # it is ±1 to every bit
            if far:
                return self._made(self.mp.mpf(1 if x.value > 0 else -1))
            return self._made(getattr(self.mp, name)(x.value), x.error + 1)
        if x.error > -MARGIN or x.size > (4 if name == "erf" else MAX_EXPONENT):
            raise Unsure("the exponent is too large")
        if name in ("exp", "sin", "cos"):
            value = getattr(self.mp, name)(x.value)
            slope = _bits(value) if name == "exp" else max(_bits(value), 0)
            return self._made(value, x.error + slope + 1)
        return self._complex(name, x)

    def _complex(self, name: str, x: Near) -> Number:
        if name == "tanh":
            return self.sub(1, self.div(2, self.add([self.call("exp", self.mul(2, x)), 1])))
        if name == "atan":
            i = self.constant(sp.I)
            low, high = (self.call("log", self.add([1, self.mul(s, i, x)])) for s in (-1, 1))
            return self.mul(HALF, i, self.sub(low, high))
        value = self.mp.convert(self.mp.clone().erf(x.value))  # erf changes its context's precision
        return self._made(value, x.error + _bits(self.mp.exp(-(x.value**2))) + 2)

    def _either(self, a: Number, b: Number) -> Near:
        a, b = self.near(a), self.near(b)
        return self._made(max(a.value, b.value), max(a.error, b.error))

    def _plain(self, x: Near) -> bool:
        return type(x.value) is self.mp.mpf

    def _is_real(self, x: Near) -> bool:
        if not self._plain(x) and _bits(x.value.imag) - x.error <= MARGIN:
            raise TooNear("a number may or may not be real")
        return self._plain(x)

    def _is_zero(self, x: Near) -> bool:
        if x.size - x.error <= MARGIN:
            raise TooNear("a number is too near to zero to tell")
        return False

    def _sign(self, x: Near) -> int:
        return 1 if x.value > 0 else -1
