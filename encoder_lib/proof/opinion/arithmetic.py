"""What rounded and exact arithmetic share: fractions stay exact, and slopes ride along."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy as sp

Number = Any  # an int, a Fraction, a Dual, or an arithmetic's own kind
RATIONAL = (int, Fraction)
MAX_BITS = 2**14  # of an exact power
HALF = Fraction(1, 2)
SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


class Undefined(ArithmeticError):
    """There is certainly no value here."""


class Unsure(ArithmeticError):
    """This point says nothing: the statement is not about it, or it is beyond our means."""


class TooNear(Unsure):
    """A number cannot be told from zero."""


@dataclass(eq=False, slots=True)
class Dual:
    """A value and its slope. Each derivative has its own tag, and the latest is outermost."""

    tag: int
    value: Number
    slope: Number


def split(x: Number, tag: int) -> tuple[Number, Number]:
    return (x.value, x.slope) if type(x) is Dual and x.tag == tag else (x, 0)


def bare(x: Number) -> Number:
    while type(x) is Dual:
        x = x.value
    return x


def _tag(numbers: Iterable[Number]) -> int:
    tag = 0
    for x in numbers:
        if type(x) is Dual and x.tag > tag:
            tag = x.tag
    return tag


def native(x: Any) -> Number:
    """A rational as an int or a Fraction, and anything else as it is."""
    if isinstance(x, sp.Rational):
        return int(x.p) if x.q == 1 else Fraction(x.p, x.q)
    return x.numerator if type(x) is Fraction and x.denominator == 1 else x


class Arithmetic(ABC):
    """The methods with an underscore see no `Dual`, and only what fractions cannot do."""

    kinks = 0  # how often a slope has broken a tie

    @abstractmethod
    def constant(self, number: sp.Expr) -> Number: ...
    @abstractmethod
    def _kept(self, rational: Number) -> Number: ...
    @abstractmethod
    def _add(self, terms: list[Number]) -> Number: ...
    @abstractmethod
    def _mul(self, factors: list[Number]) -> Number: ...
    @abstractmethod
    def _power(self, base: Number, exponent: Number) -> Number: ...
    @abstractmethod
    def _call(self, name: str, x: Number) -> Number: ...
    @abstractmethod
    def _either(self, a: Number, b: Number) -> Number: ...
    @abstractmethod
    def _sign(self, x: Number) -> int: ...
    @abstractmethod
    def _is_zero(self, x: Number) -> bool: ...
    @abstractmethod
    def _is_real(self, x: Number) -> bool: ...

    def add(self, terms: Iterable[Number]) -> Number:
        exact, rest = 0, []
        for term in terms:
            if type(term) in RATIONAL:
                exact = exact + term if exact else term
            else:
                rest.append(term)
        if not rest:
            return self._kept(exact)
        rest += [exact] if exact else []
        if tag := _tag(rest):
            values, slopes = zip(*(split(term, tag) for term in rest), strict=True)
            return Dual(tag, self.add(values), self.add(slopes))
        return self._add(rest) if len(rest) > 1 else rest[0]

    def mul(self, *factors: Number) -> Number:
        exact, rest = 1, []
        for factor in factors:
            if type(factor) in RATIONAL:
                exact = factor if exact == 1 else exact * factor
            else:
                rest.append(factor)
        if not rest or not exact:
            return self._kept(exact)
        rest += [exact] if exact != 1 else []
        if tag := _tag(rest):
            value, slope = split(rest[0], tag)
            for other, change in (split(factor, tag) for factor in rest[1:]):
                slope = self.add([self.mul(slope, other), self.mul(value, change)])
                value = self.mul(value, other)
            return Dual(tag, value, slope)
        return self._mul(rest) if len(rest) > 1 else rest[0]

    def sub(self, a: Number, b: Number) -> Number:
        return 0 if a is b else self.add([a, self.mul(-1, b)])

    def div(self, a: Number, b: Number) -> Number:
        return self.mul(a, self.power(b, -1))

    def power(self, base: Number, exponent: Number) -> Number:
        if type(exponent) is int and exponent in (0, 1):
            return base if exponent else 1
        if tag := _tag([base, exponent]):
            return self._sloped_power(base, exponent, tag)
        if type(base) is int and base in (0, 1):
            if base == 0 and not self.is_real(exponent):
                raise Unsure("zero has a power that is not real")
            if base == 0 and self.sign(exponent) < 0:
                raise Undefined("it divides by zero")
            return 1 if base or self.is_zero(exponent) else 0
        if type(base) in RATIONAL and type(exponent) in RATIONAL:
            p, q, root = base.numerator, base.denominator, exponent.denominator
            small = max(p.bit_length(), q.bit_length()) * abs(exponent.numerator) <= MAX_BITS
            if small and root == 1:
                return self._kept(Fraction(base) ** exponent)
            if small and p > 0 and root <= 64:
                (p, whole), (q, also) = sp.integer_nthroot(p, root), sp.integer_nthroot(q, root)
                if whole and also:
                    return self._kept(Fraction(p, q) ** exponent.numerator)
        return self._power(base, exponent)

    def _sloped_power(self, base: Number, exponent: Number, tag: int) -> Number:
        (x, slope), (y, change) = split(base, tag), split(exponent, tag)
        if type(exponent) is not int and x is not base:
            if self.is_zero(bare(x)) and (self.is_zero(bare(slope)) or y is not exponent):
                raise Unsure("the slope of a root at zero is not known")
            self._stay_off_the_cut(x, slope)
        value, slopes = self.power(x, y), []
        if x is not base:
            slopes.append(self.mul(y, self.power(x, self.sub(y, 1)), slope))
        if y is not exponent:
            if self.is_zero(bare(x)):
                raise Unsure("the slope of a power of zero is not known")
            slopes.append(self.mul(value, self.call("log", x), change))
        return Dual(tag, value, self.add(slopes))

    def _stay_off_the_cut(self, x: Number, slope: Number) -> None:
        if self.is_real(x) and self.sign(bare(x)) < 0:
            if not self.is_real(slope):
                raise Undefined("it jumps at a branch cut, and has no derivative")
            if self.is_zero(bare(slope)):
                raise Unsure("it may jump at a branch cut")

    def call(self, name: str, x: Number) -> Number:
        """exp, log, sin, cos, tan, atan, tanh, erf or Abs."""
        if name == "tan":
            return self.div(self.call("sin", x), self.call("cos", x))
        if name == "Abs" and type(x) in (*RATIONAL, Dual):
            if not self.is_real(x):
                raise Unsure("the slope of a modulus is not known")
            return self.larger(x, self.mul(-1, x))
        if type(x) is Dual:
            if name == "log":
                self._stay_off_the_cut(x.value, x.slope)
            value = self.call(name, x.value)
            return Dual(x.tag, value, self.mul(self._slope(name, x.value, value), x.slope))
        if type(x) is int and x == 0:
            if name == "log":
                raise Undefined("it takes the logarithm of zero")
            return int(name in ("exp", "cos"))
        return 0 if name == "log" and type(x) is int and x == 1 else self._call(name, x)

    def _slope(self, name: str, x: Number, value: Number) -> Number:
        match name:
            case "exp":
                return value
            case "log":
                return self.power(x, -1)
            case "sin":
                return self.call("cos", x)
            case "cos":
                return self.mul(-1, self.call("sin", x))
            case "atan":
                return self.power(self.add([1, self.mul(x, x)]), -1)
            case "tanh":
                return self.sub(1, self.mul(value, value))
        bell = self.call("exp", self.mul(-1, x, x))
        return self.mul(2, bell, self.power(self.constant(sp.pi), -HALF))

    def larger(self, a: Number, b: Number) -> Number:
        self.need_real(a, b)
        gap = self.sub(a, b)
        if type(gap) is Dual and self.is_zero(bare(gap)):
            if _tag([gap.value, gap.slope]):
                raise Unsure("a second derivative meets a kink")
            self.kinks += 1
            gap = gap.slope
        try:
            return a if self.sign(gap) >= 0 else b
        except TooNear:
            if _tag([a, b]):
                raise
            return self._either(a, b)

    def is_real(self, x: Number) -> bool:
        x = bare(x)
        return type(x) in RATIONAL or self._is_real(x)

    def need_real(self, *numbers: Number) -> None:
        if not all(map(self.is_real, numbers)):
            raise Undefined("it orders numbers that are not real")

    def is_zero(self, x: Number) -> bool:
        if type(x) is Dual:
            if self.is_zero(x.value):
                raise Unsure("a derivative meets the edge of a condition")
            return False
        return not x if type(x) in RATIONAL else self._is_zero(x)

    def sign(self, x: Number) -> int:
        if type(x) in RATIONAL:
            return (x > 0) - (x < 0)
        self.need_real(x)
        if self.is_zero(x):
            return 0
        return self.sign(x.value) if type(x) is Dual else self._sign(x)

    def compare(self, left: Number, op: str, right: Number) -> bool:
        if op in ("==", "!="):
            return self.is_zero(self.sub(left, right)) == (op == "==")
        self.need_real(left, right)
        return self.sign(self.sub(left, right)) in SIGNS[op]
