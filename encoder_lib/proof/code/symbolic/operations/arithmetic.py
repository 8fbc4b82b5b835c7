"""Arithmetic, entry by entry."""

from collections.abc import Callable
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.code.scalars import UNARY, extremum, raised
from encoder_lib.proof.code.symbolic.arrays import (
    Array,
    Value,
    each,
    floating,
    lift,
    promoted,
    require,
    select,
)
from encoder_lib.proof.code.symbolic.masks import visible_part
from encoder_lib.proof.code.symbolic.signs import POSITIVE, either, sign
from encoder_lib.proof.code.symbolic.sizes import power_needs
from encoder_lib.proof.code.symbolic.table import stands_for


@stands_for("add Tensor.__add__ Tensor.__radd__")
def add(input: Any, other: Any, *, alpha: Any = None) -> Array:
    booleans = promoted(lift(input), lift(other)) == torch.bool
    if booleans and alpha is not None:
        raise TypeError("a sum of booleans is followed only without alpha")
    other = other if alpha is None else mul(other, alpha)
    if booleans:
        return each(lambda a, b: either(a.plain, b.plain), input, other)
    return each(lambda a, b: Value(a.finite + b.finite, either(a.hidden, b.hidden)), input, other)


@stands_for("sub subtract Tensor.__sub__")
def sub(input: Any, other: Any, *, alpha: Any = None) -> Array:
    if torch.bool in (lift(input).dtype, lift(other).dtype):
        raise TypeError("torch does not subtract booleans")
    other = other if alpha is None else mul(other, alpha)
    return each(lambda a, b: Value(a.finite - b.plain, a.hidden), input, other)


def _product(a: Value, b: Value) -> Value:
    """−∞ stays −∞ only beside a positive number."""
    for x, y in ((a, b), (b, a)):
        if x.hidden != 0 and sign(y.plain) == POSITIVE:
            return Value(x.finite * y.finite, x.hidden)
    return Value(a.plain * b.plain)


@stands_for("mul multiply Tensor.__mul__ Tensor.__rmul__")
def mul(input: Any, other: Any) -> Array:
    return each(_product, input, other)


@stands_for("div divide true_divide Tensor.__truediv__")
def div(input: Any, other: Any, *, rounding_mode: None = None) -> Array:
    if rounding_mode is not None:
        raise ValueError("a rounded quotient has no formula here")
    a, b = lift(input), lift(other)
    require(UNARY["reciprocal"].needs, b)
    return each(lambda x, y: _product(x, Value(1 / y.plain)), a, b, dtype=floating(promoted(a, b)))


@stands_for("pow Tensor.__pow__")
def power(input: Any, exponent: Any) -> Array:
    a, b = lift(input), lift(exponent)
    if not promoted(a, b).is_floating_point:  # torch rounds a negative power of an integer
        require(lambda y: [sp.Ge(y, 0, evaluate=False)], b)
    require(power_needs, a, b)
    return each(lambda x, y: raised(x.plain, y.plain), a, b)


stands_for("Tensor.__ipow__", "written")(power)
stands_for("Tensor.__rpow__")(lambda input, other: power(other, input))
stands_for("Tensor.__rsub__ torch.rsub")(lambda input, other: sub(other, input))
stands_for("Tensor.__rtruediv__ Tensor.__rdiv__")(lambda input, other: div(other, input))


def unary(name: str, input: Array) -> Array:
    meaning, needs = UNARY[name]
    if input.dtype == torch.bool and name in ("neg", "abs", "relu", "square"):
        raise TypeError("the operand is boolean")
    if name in ("gelu", "gelu_tanh", "silu") and not input.dtype.is_floating_point:
        raise TypeError(f"a tensor of floats is needed, not one of {input.dtype}")
    if needs(sp.Dummy()):
        require(needs, input)
    dtype = input.dtype if name in ("neg", "abs", "relu", "square") else floating(input.dtype)
    if name in ("exp", "sigmoid", "relu"):  # 0 at −∞
        return each(lambda x: visible_part(x.hidden, meaning(x.finite)), input, dtype=dtype)
    return each(lambda x: meaning(x.plain), input, dtype=dtype)


def _unary(name: str) -> Callable[[Array], Array]:
    return lambda input: unary(name, input)


for _name in UNARY:
    stands_for(_name)(_unary(_name))
stands_for("negative Tensor.__neg__")(_unary("neg"))
stands_for("absolute Tensor.__abs__")(_unary("abs"))
stands_for("F.relu")(lambda input, inplace=False: unary("relu", input))
stands_for("F.silu")(lambda input, inplace=False: unary("silu", input))


@stands_for("F.gelu")
def gelu(input: Array, approximate: str = "none") -> Array:
    return unary({"none": "gelu", "tanh": "gelu_tanh"}[approximate], input)


def extreme(form: type, *values: sp.Expr) -> sp.Expr:
    """`Max` or `Min`. SymPy's attempt to order large terms takes very long."""
    distinct = dict.fromkeys(values)
    if len(distinct) == 1:
        return values[0]
    return form(*values) if all(x.is_Number for x in values) else extremum(form, *distinct)


@stands_for("maximum")
def maximum(input: Any, other: Any) -> Array:
    def larger(a: Value, b: Value) -> Value:
        both = Value(extreme(sp.Max, a.finite, b.finite))
        finite = select(a.hidden, lambda: b, lambda: select(b.hidden, lambda: a, lambda: both))
        return Value(finite.finite, a.hidden * b.hidden)

    return each(larger, input, other)


@stands_for("minimum")
def minimum(input: Any, other: Any) -> Array:
    def smaller(a: Value, b: Value) -> Value:
        return Value(extreme(sp.Min, a.finite, b.finite), either(a.hidden, b.hidden))

    return each(smaller, input, other)


@stands_for("clamp clip")
def clamp(input: Array, min: Any = None, max: Any = None) -> Array:
    if min is None and max is None:
        raise ValueError("it has neither min nor max")
    if input.dtype == torch.bool:
        raise TypeError("the operand is boolean")
    raised = input if min is None else maximum(input, min)
    return raised if max is None else minimum(raised, max)


stands_for("clamp_min")(lambda input, min: clamp(input, min))
stands_for("clamp_max")(lambda input, max: clamp(input, None, max))
