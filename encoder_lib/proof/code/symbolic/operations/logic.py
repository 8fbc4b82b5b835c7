"""Comparisons, booleans and choices, as arithmetic on 0 and 1."""

from collections.abc import Callable
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.code.symbolic.arrays import (
    Array,
    Value,
    broadcast,
    each,
    lift,
    promoted,
    select,
)
from encoder_lib.proof.code.symbolic.path import is_counting
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, at_least, choose, either, same
from encoder_lib.proof.code.symbolic.sizes import size_of
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.tensors.axes import flat


def _equal(a: Value, b: Value) -> sp.Expr:
    return a.hidden * b.hidden + (1 - a.hidden) * (1 - b.hidden) * same(a.finite, b.finite)


def _at_least(a: Value, b: Value) -> sp.Expr:
    return choose(b.hidden, ONE, (1 - a.hidden) * at_least(a.finite, b.finite))


def _above(a: Value, b: Value) -> sp.Expr:
    if a.hidden == b.hidden == 0 and is_counting(a.finite) and is_counting(b.finite):
        return at_least(a.finite, b.finite + 1)
    return 1 - _at_least(b, a)


def truth(value: Value) -> sp.Expr:
    return 1 - _equal(value, Value(ZERO))


def _test(rule: Callable[[Value, Value], sp.Expr]) -> Callable[..., Array]:
    return lambda input, other: each(rule, input, other, dtype=torch.bool)


stands_for("eq Tensor.__eq__")(_test(_equal))
stands_for("ne Tensor.__ne__")(_test(lambda a, b: 1 - _equal(a, b)))
stands_for("ge Tensor.__ge__")(_test(_at_least))
stands_for("le Tensor.__le__")(_test(lambda a, b: _at_least(b, a)))
stands_for("gt Tensor.__gt__")(_test(_above))
stands_for("lt Tensor.__lt__")(_test(lambda a, b: _above(b, a)))
stands_for("isneginf isinf")(lambda input: each(lambda x: x.hidden, input, dtype=torch.bool))
stands_for("isfinite")(lambda input: each(lambda x: 1 - x.hidden, input, dtype=torch.bool))


def boolean(given: Any) -> Array:
    if (array := lift(given)).dtype != torch.bool:
        raise TypeError(f"a tensor of booleans is needed, not one of {array.dtype}")
    return array


def _connective(name: str, rule: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> None:
    def bitwise(input: Array, other: Any) -> Array:
        return each(lambda a, b: rule(a.plain, b.plain), boolean(input), boolean(other))

    stands_for(f"logical_{name}")(_test(lambda a, b: rule(truth(a), truth(b))))
    stands_for(f"bitwise_{name} Tensor.__{name}__ Tensor.__r{name}__")(bitwise)
    stands_for(f"Tensor.__i{name}__", "written")(bitwise)


_connective("and", lambda a, b: a if a == b else a * b)
_connective("or", either)
_connective("xor", lambda a, b: choose(a, 1 - b, b))
stands_for("logical_not")(lambda input: each(lambda x: 1 - truth(x), input, dtype=torch.bool))


@stands_for("bitwise_not Tensor.__invert__")
def invert(input: Array) -> Array:
    return each(lambda x: 1 - x.plain, boolean(input))


@stands_for("torch.where")
def where(condition: Array, input: Any, other: Any) -> Array:
    bits, yes, no = boolean(condition), lift(input), lift(other)
    return Array(
        broadcast(bits.axes, yes.axes, no.axes),
        lambda *at: select(bits.spread(at).plain, lambda: yes.spread(at), lambda: no.spread(at)),
        promoted(yes, no),
    )


stands_for("Tensor.where")(lambda input, condition, other: where(condition, input, other))


def cast(input: Any, dtype: torch.dtype | None) -> Array:
    """float32 counts as exact, as float64 does. A cast that rounds to an integer is refused."""
    array = lift(input)
    if dtype is None:
        return array
    if dtype == torch.bool and array.dtype != torch.bool:
        return each(truth, array, dtype=dtype)
    if array.dtype.is_floating_point and not dtype.is_floating_point:
        raise TypeError(f"a cast to {dtype} rounds")
    return Array(array.axes, array, dtype)


@stands_for("masked_fill")
def masked_fill(input: Array, mask: Array, value: Any) -> Array:
    if lift(value).ndim:
        raise ValueError("the value must be a single number")
    return where(mask, cast(value, input.dtype), input)


def _triangle(input: Array, kept: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> Array:
    input.dim(-2)

    def entry(*at: Any) -> Value:
        return select(kept(flat(at[-2]), flat(at[-1])), lambda: input(*at), lambda: Value(ZERO))

    return Array(input.axes, entry, input.dtype)


@stands_for("tril")
def tril(input: Array, diagonal: int = 0) -> Array:
    offset = size_of(diagonal)
    return _triangle(input, lambda row, column: at_least(row + offset, column))


@stands_for("triu")
def triu(input: Array, diagonal: int = 0) -> Array:
    offset = size_of(diagonal)
    return _triangle(input, lambda row, column: at_least(column, row + offset))
