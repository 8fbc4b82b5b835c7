"""The value of an expression at numbers that the caller chooses."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import mpmath
import sympy as sp

from encoder_lib.proof.opinion.arithmetic import RATIONAL, TooNear, Unsure
from encoder_lib.proof.opinion.evaluator import Evaluator, Fuel
from encoder_lib.proof.opinion.exact import Exact
from encoder_lib.proof.opinion.grids import Grid
from encoder_lib.proof.opinion.points import Point
from encoder_lib.proof.opinion.rounded import BITS, Near, Rounded
from encoder_lib.proof.opinion.steps import Program

STEPS = 2_000_000
ACCURACY = 80  # bits, relative to the value or to 1, whichever is larger


def evaluate(expr: Any, values: Mapping) -> Any:
    """An mpmath number or matrix, a dict for `Entries`, or a bool. Else ArithmeticError.

    `values` maps symbols to numbers, and arrays to dicts from index tuples to numbers. It may also
    hold what `counterexample` returns: single entries, matrices, and a `Lambda` for a function.
    """
    expr = sp.sympify(expr)
    at: dict = {}
    for key, value in values.items():
        if isinstance(key, sp.IndexedBase):
            at |= {(key, tuple(place)): _exact(entry) for place, entry in value.items()}
        else:
            at[key] = value if isinstance(value, sp.MatrixBase) else _exact(value)
    program = Program(expr, *(value for value in at.values() if isinstance(value, sp.Lambda)))
    point = Point(at)
    for bits in (BITS, 4 * BITS):
        do = Rounded(bits)
        try:
            return _shown(Evaluator(program, point, do, Fuel(STEPS), sampled=False)(expr), do)
        except TooNear:
            continue
    value = Evaluator(program, point, Exact(), Fuel(STEPS // 1000), sampled=False)(expr)
    return _shown(value, do, Evaluator(program, point, do, Fuel(STEPS)))


def _exact(number: Any) -> Any:
    if isinstance(number, sp.Basic) and not number.is_Float or type(number) in RATIONAL:
        return number
    if isinstance(number, complex) or hasattr(number, "_mpc_"):
        return sp.sympify(_exact(number.real)) + sp.I * _exact(number.imag)
    if not mpmath.isfinite(number):
        raise Unsure(f"{number} is not finite")
    if hasattr(number, "_mpf_"):
        return Fraction(*mpmath.libmp.to_rational(number._mpf_))
    return Fraction(number)


def _shown(value: Any, do: Rounded, rounded: Evaluator | None = None) -> Any:
    if isinstance(value, bool):
        return value
    if isinstance(value, dict):
        return {place: _shown(entry, do, rounded) for place, entry in value.items()}
    if isinstance(value, Grid):
        matrix = do.mp.matrix(*value.shape)
        for place, entry in value.entries.items():
            matrix[place] = _shown(entry, do, rounded)
        return matrix
    near: Near = do.near(rounded(value) if rounded and isinstance(value, sp.Basic) else value)
    if near.error > max(near.size, 0) - ACCURACY:
        raise TooNear("rounding has lost the value")
    return near.value
