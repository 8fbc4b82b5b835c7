"""Slow arithmetic on exact SymPy numbers, whose signs come from intervals. It certifies."""

import sympy as sp

from encoder_lib.proof.core.trees import size
from encoder_lib.proof.opinion.arithmetic import Arithmetic, Number, TooNear, Unsure, native
from encoder_lib.proof.opinion.intervals import enclose

SMALL = 12  # leaves; SymPy is slow to simplify larger numbers, so they are left as they are
TAME = 10**4  # SymPy works out the powers and roots of rationals, whatever that costs


def _tame(x: sp.Expr, top: int) -> bool:
    return all(abs(r.p) <= top and r.q <= top for r in x.atoms(sp.Rational))


def _built(func: type, *args: Number, tame: bool = True) -> Number:
    numbers = [sp.sympify(arg) for arg in args]
    if not tame or sum(map(size, numbers)) > SMALL:
        return func(*numbers, evaluate=False)
    value = func(*numbers)
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise Unsure(f"{func.__name__} has no value here")
    return native(value)


def _parts(x: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """a and b with x = a + bi. `enclose` refuses them unless they are real."""
    if size(x) > 4 * SMALL or not all(_tame(power.exp, 8) for power in x.atoms(sp.Pow)):
        return x, sp.S.Zero
    terms = [term.as_coeff_mul() for term in sp.Add.make_args(sp.expand(x))]
    real = [sp.Mul(c, *rest) for c, rest in terms if sp.I not in rest]
    imaginary = [sp.Mul(c, *rest, -sp.I) for c, rest in terms if sp.I in rest]
    return sp.Add(*real), sp.Add(*imaginary)


def _apart(x: sp.Expr) -> bool:
    """Whether x is surely real and not zero."""
    try:
        return 0 not in enclose(x)
    except ArithmeticError:
        return False


def _real(x: sp.Expr) -> bool:
    try:
        return enclose(x) is not None
    except ArithmeticError:
        return False


class Exact(Arithmetic):
    def constant(self, number: sp.Expr) -> sp.Expr:
        return number

    def _kept(self, rational: Number) -> Number:
        if max(rational.numerator.bit_length(), rational.denominator.bit_length()) > 2**17:
            raise Unsure("a number is too long")
        return native(rational)

    def _add(self, terms: list[Number]) -> Number:
        return _built(sp.Add, *terms)

    def _mul(self, factors: list[Number]) -> Number:
        return _built(sp.Mul, *factors)

    def _power(self, base: Number, exponent: Number) -> Number:
        if not (type(exponent) is int and exponent > 0) and self.is_zero(base):
            return self.power(0, exponent)
        base, exponent = sp.sympify(base), sp.sympify(exponent)
        if not _tame(exponent, TAME) and base not in (1, -1):  # a later sum would work it out
            raise Unsure("the power is too large")
        tame = size(base) + size(exponent) <= SMALL and _tame(exponent, 64) and _tame(base, TAME**4)
        return _built(sp.Pow, base, exponent, tame=tame)

    def _call(self, name: str, x: Number) -> Number:
        if name == "log" and self.is_zero(x):
            return self.call(name, 0)
        x = sp.sympify(x)
        tame = name != "exp" or (size(x) <= SMALL and not (x.has(sp.log) and not _tame(x, TAME)))
        return _built(getattr(sp, name), x, tame=tame)

    def _either(self, a: Number, b: Number) -> Number:
        return sp.Max(a, b, evaluate=False)

    def _is_real(self, x: sp.Expr) -> bool:
        if _real(x):
            return True
        real, imaginary = _parts(x)
        if not _real(real) or not (imaginary == 0 or _apart(imaginary)):
            raise TooNear("a number may or may not be real")
        return imaginary == 0

    def _is_zero(self, x: sp.Expr) -> bool:
        if _apart(x):
            return False
        parts = _parts(x)
        if parts != (0, 0) and not (all(map(_real, parts)) and any(map(_apart, parts))):
            raise TooNear("a number is too near to zero to tell")
        return parts == (0, 0)

    def _sign(self, x: sp.Expr) -> int:
        return 1 if enclose(x if _apart(x) else _parts(x)[0]).a > 0 else -1
