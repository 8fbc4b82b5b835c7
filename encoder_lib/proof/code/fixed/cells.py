"""One entry of a tensor, with torch's arithmetic: that of the reals, ±∞ and NaN."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import sympy as sp

from encoder_lib.proof.code.scalars import UNARY, exact, extremum, raised
from encoder_lib.proof.core.errors import plain
from encoder_lib.proof.core.statement import settled
from encoder_lib.proof.core.trees import nodes, remember

oo = sp.oo
ALWAYS_EVALUATED = (sp.Add, sp.Mul, sp.Pow, sp.Function, sp.Max, sp.Min)
NOT_FINITE = "The code gives a value that is not a finite number"
AT_INFINITY = {  # at −∞ and at ∞; any other function has no value there
    "exp": (0, oo),
    "expm1": (-1, oo),
    "log": (sp.nan, oo),
    "sqrt": (sp.nan, oo),
    "tanh": (-1, 1),
    "erf": (-1, 1),
    "sigmoid": (0, 1),
    "abs": (oo, oo),
    "relu": (0, oo),
    "neg": (oo, -oo),
    "reciprocal": (0, 0),
}


@dataclass(frozen=True, eq=False)
class Cell:
    """A value, and the relations that its computation needs, even if SymPy has cancelled them.

    A cell with a `fault` has no value. That is no error until it reaches the result: a mask may
    yet replace it.
    """

    value: sp.Expr
    needs: frozenset[sp.Basic] = frozenset()
    fault: str = ""

    @property
    def infinite(self) -> bool:
        return self.value is oo or self.value is sp.S.NegativeInfinity

    def __add__(self, other: Any) -> "Cell":
        return add(self, other)

    def __mul__(self, other: Any) -> "Cell":
        return multiply(self, other)


def undefined(reason: str = NOT_FINITE) -> Cell:
    return Cell(sp.nan, fault=reason)


def cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    if not isinstance(value, sp.Basic):
        value = exact(value) if isinstance(value, float) else sp.Integer(int(value))
    return undefined() if value is sp.nan or value is sp.zoo else Cell(value)


def _rule(function: Callable[..., Any]) -> Callable[..., Cell]:
    """The result inherits the faults and the needs of the operands."""

    @wraps(function)
    def apply(*operands: Any, **options: Any) -> Cell:
        cells = list(map(cell, operands))
        for faulty in (x for x in cells if x.fault):
            return faulty
        made = cell(function(*cells, **options))
        return Cell(made.value, made.needs.union(*(x.needs for x in cells)), made.fault)

    return apply


def _factors(value: sp.Expr) -> set[sp.Expr]:
    """Expressions that are all non-zero exactly if `value` is."""
    if value.is_Mul or isinstance(value, sp.Abs):
        return set().union(*map(_factors, value.args))
    if value.is_Pow and value.exp.is_Rational:
        return _factors(value.base)
    if value.is_Add:
        value = value.primitive()[1]
        return {-value if value.could_extract_minus_sign() else value}
    return set() if value.is_Rational and value != 0 else {value}


def by_factor(need: sp.Basic) -> list[sp.Basic]:
    """ab ≠ 0 as a ≠ 0 and b ≠ 0, but for those that are settled. Any other need stays whole."""
    if not isinstance(need, sp.Ne):
        return [need]
    doubts = (sp.Ne(factor, 0, evaluate=False) for factor in _factors(need.lhs))
    return [doubt for doubt in doubts if not settled(doubt)]


def shown_needs(*values: sp.Expr) -> set[sp.Basic]:
    """What anyone can see that these values may need: no divisor or logarithm's argument is 0."""
    parts = nodes(*values)
    below = [part.base for part in parts if part.is_Pow and not part.exp.is_nonnegative]
    below += [part.args[0] for part in parts if isinstance(part, sp.log)]
    return {sp.Ne(factor, 0, evaluate=False) for whole in below for factor in _factors(whole)}


@remember
def certain_needs(value: sp.Basic) -> frozenset[sp.Basic]:
    """Those that a prover must find again: not in a branch or a sum, nor of a power such as xʸ."""
    if isinstance(value, sp.Piecewise) or not isinstance(value, ALWAYS_EVALUATED):
        return frozenset()
    found = frozenset().union(*map(certain_needs, value.args))
    if isinstance(value, sp.log) or (value.is_Pow and value.exp.is_Rational and value.exp < 0):
        return found.union(sp.Ne(x, 0, evaluate=False) for x in _factors(value.args[0]))
    return found


def _provided(needs: Iterable[sp.Rel], value: Callable[[], sp.Expr]) -> Cell:
    doubts = []
    for need in needs:
        if isinstance(need, sp.Ne) and need.lhs == 0:
            return undefined()
        if isinstance(need, sp.Ne):
            doubts += by_factor(need)
        elif not settled(need):
            return undefined(
                f"The code takes a root or logarithm of {plain(need.lhs)}, which may be negative"
            )
    made = cell(value())
    return Cell(made.value, frozenset(doubts), made.fault)


def _sign(x: Cell) -> sp.Expr:
    """1, −1, or NaN if `x` may be zero or have either sign."""
    if x.infinite:
        return sp.sign(x.value)
    signs = (s for s in (1, -1) if settled(sp.Gt(s * x.value, 0, evaluate=False)))
    return sp.sympify(next(signs, sp.nan))


@_rule
def add(*terms: Cell) -> sp.Expr:
    return sp.Add(*(x.value for x in [x for x in terms if x.infinite] or terms))


@_rule
def multiply(a: Cell, b: Cell) -> sp.Expr:
    return _sign(a) * _sign(b) * oo if a.infinite or b.infinite else a.value * b.value


@_rule
def unary(x: Cell, *, name: str) -> Any:
    if x.infinite:
        return AT_INFINITY.get(name, (sp.nan, sp.nan))[x.value is oo]
    if name == "log" and x.value == 0:
        return -oo
    return _provided(UNARY[name].needs(x.value), lambda: UNARY[name].meaning(x.value))


def divide(a: Any, b: Any) -> Cell:
    return multiply(a, unary(b, name="reciprocal"))


@_rule
def power(base: Cell, exponent: Cell) -> Any:
    x, y = base.value, exponent.value
    if base.infinite or exponent.infinite:
        return x**y if y.is_Integer else sp.nan
    needs = [] if y.is_integer else [sp.Ge(x, 0, evaluate=False)]
    needs += [] if y.is_nonnegative else [sp.Ne(x, 0, evaluate=False)]
    return _provided(needs, lambda: raised(x, y))


@_rule
def extreme(*cells: Cell, kind: Any) -> sp.Expr:
    """`kind` is `Max` or `Min`."""
    values = dict.fromkeys(x.value for x in cells if x.value != kind.identity)
    if kind.zero in values:
        return kind.zero
    if len(values) < 2:
        return next(iter(values), kind.identity)
    return kind(*values) if all(x.is_Rational for x in values) else extremum(kind, *values)
