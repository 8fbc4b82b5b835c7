"""What a float, and a torch function of one number, mean in exact arithmetic."""

import math
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.terms import check_power
from encoder_lib.proof.core.trees import size

# Every float is the rounding of some √r or rπ, so the forms must be few. With these bounds on
# numerator × denominator, fewer than one float in ten million has a form by chance.
MAX_HEIGHT, MAX_LOG_HEIGHT = 10**7, 10**5
MAX_SORTED = 200  # leaves
MIXED_MASK = "attn_mask must be boolean or of the queries' dtype, or torch may give wrong numbers"
ROUND_NUMBERS = sorted({m * 10**k for m in range(1, 100) for k in range(8)} - {1})


@lru_cache(maxsize=2**12)
def exact(number: float, double: bool = True) -> sp.Expr:
    """The simple number that gives this float, to the last bit. Nearly is not enough.

    For a fraction r and a whole n, that is r, √r, ∜r, rπ, r/π, √(rπ), √(r/π) or r log n.
    With `double` off it has too few bits to tell what was meant, and is taken as it is.
    """
    number = float(number)
    if math.isnan(number):
        raise NotProved("The code uses NaN, or reads a symbol as a Python number")
    if math.isinf(number):
        return sp.oo if number > 0 else -sp.oo
    if not double or (number.is_integer() and abs(number) <= 2**53):
        return sp.Rational(number)
    if number < 0:
        return -exact(-number)
    if number >= sys.float_info.min and float(f"{number:.6g}") == number:
        return sp.Rational(f"{number:.6g}")
    for form, spellings in _forms(number) if 1e-8 < number < 1e8 else ():
        if number in spellings or number == float(form.n(40)):
            return form
    if (math.frexp(number)[0] * 2**32).is_integer() or number == sys.float_info.max:
        return sp.Rational(number)  # such as 2⁻⁴⁰, or a limit from torch.finfo
    raise NotProved(f"The code uses the float {number!r}, which has no simple exact form")


def _fraction(value: float, height: int = MAX_HEIGHT) -> list[tuple[int, int]]:
    """The simple fraction that is within a few roundings of `value`, if there is one."""
    near = Fraction(value).limit_denominator(max(1, int(math.sqrt(height / value))))
    p, q = near.as_integer_ratio()
    return [(p, q)] if p * q <= height and math.isclose(p / q, value, rel_tol=2**-49) else []


def _forms(number: float) -> Iterator[tuple[sp.Expr, tuple[float, ...]]]:
    """Candidates, each with the floats that Python gives for the usual ways to write it."""
    pi, root = math.pi, math.sqrt
    for p, q in _fraction(number):
        yield sp.Rational(p, q), ()
    for p, q in _fraction(number**2):
        if not (form := sp.sqrt(sp.Rational(p, q))).is_Rational:
            yield form, (root(p / q), 1 / root(q / p), root(p) / root(q), (q / p) ** -0.5)
    for p, q in _fraction(number**4):  # torch's attention gives the queries half of its scale
        if not ((form := sp.root(sp.Rational(p, q), 4)) ** 2).is_Rational:
            yield form, (root(root(p / q)), root(1 / root(q / p)), 1 / root(root(q / p)))
    for p, q in _fraction(number / pi):
        yield p * sp.pi / q, (p * pi / q, p / q * pi)
    for p, q in _fraction(number * pi):
        yield p / sp.pi / q, (p / (q * pi),)
    for p, q in _fraction(number**2 / pi):
        yield sp.sqrt(p * sp.pi / q), (root(p * pi / q),)
    for p, q in _fraction(number**2 * pi):
        yield sp.sqrt(p / sp.pi / q), (root(p / (q * pi)), root(p) / root(q * pi))
    if number < math.log(MAX_HEIGHT) and math.log(n := round(math.exp(number))) == number:
        yield sp.log(n), (number,)
    for n in ROUND_NUMBERS:  # as in −log(10000) / d
        for p, q in _fraction(number / math.log(n), MAX_LOG_HEIGHT):
            yield p * sp.log(n) / q, (p * math.log(n) / q, p / q * math.log(n))


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    check_power(base, exponent)
    return base**exponent


def extremum(kind: type[sp.Expr], *values: sp.Expr) -> sp.Expr:
    """`Max` or `Min` of distinct values, unevaluated. SymPy takes seconds to sort large ones."""
    if sum(map(size, values)) <= MAX_SORTED:
        return kind(*values, evaluate=False)
    made = sp.Expr.__new__(kind, *sorted(values, key=size))
    made._argset = frozenset(values)
    return made


class Unary(NamedTuple):
    """`meaning(x)` is what torch computes for a real x, wherever the relations `needs(x)` hold.

    Each relation is unevaluated, and is `Ge(value, 0)` or `Ne(value, 0)`.
    """

    meaning: Callable[[sp.Expr], sp.Expr]
    needs: Callable[[sp.Expr], tuple[sp.Rel, ...]] = lambda x: ()


def _nonnegative(x: sp.Expr) -> tuple[sp.Rel, ...]:
    """Below zero, torch's roots and logarithms are NaN where SymPy's are complex."""
    return (sp.Ge(x, 0, evaluate=False),)


def _nonzero(x: sp.Expr) -> tuple[sp.Rel, ...]:
    return (sp.Ne(x, 0, evaluate=False),)


def _positive(x: sp.Expr) -> tuple[sp.Rel, ...]:
    return _nonnegative(x) + _nonzero(x)


def _gelu_tanh(x: sp.Expr) -> sp.Expr:
    return x * (1 + sp.tanh(sp.sqrt(2 / sp.pi) * (x + sp.Rational("0.044715") * x**3))) / 2


UNARY: dict[str, Unary] = {
    "exp": Unary(sp.exp),
    "log": Unary(sp.log, _positive),
    "log1p": Unary(lambda x: sp.log(1 + x), lambda x: _positive(1 + x)),
    "expm1": Unary(lambda x: sp.exp(x) - 1),
    "sqrt": Unary(sp.sqrt, _nonnegative),
    "rsqrt": Unary(lambda x: 1 / sp.sqrt(x), _positive),
    "sin": Unary(sp.sin),
    "cos": Unary(sp.cos),
    "tanh": Unary(sp.tanh),
    "erf": Unary(sp.erf),
    "abs": Unary(lambda x: sp.Abs(x, evaluate=x.is_Atom)),
    "relu": Unary(lambda x: sp.Max(0, x) if x.is_Atom else extremum(sp.Max, sp.S.Zero, x)),
    "sigmoid": Unary(lambda x: 1 / (1 + sp.exp(-x))),
    "silu": Unary(lambda x: x / (1 + sp.exp(-x))),
    "gelu": Unary(lambda x: x * (1 + sp.erf(x / sp.sqrt(2))) / 2),
    "gelu_tanh": Unary(_gelu_tanh),
    "square": Unary(lambda x: x**2),
    "neg": Unary(lambda x: -x),
    "reciprocal": Unary(lambda x: 1 / x, _nonzero),
}
