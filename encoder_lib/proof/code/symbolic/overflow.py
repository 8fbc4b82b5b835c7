"""Exact numbers have no end, and torch's do. An entry that may pass it is refused."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.code.symbolic.arrays import Array, Value
from encoder_lib.proof.code.symbolic.path import here, refuse
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, is_bit
from encoder_lib.proof.code.symbolic.sizes import value_of
from encoder_lib.proof.core.forms import Largest
from encoder_lib.proof.core.trees import remember
from encoder_lib.proof.tensors.axes import Place

LONGEST = 2.0**30  # no size or axis is taken to be longer
FULLEST = 2.0**40  # no tensor is taken to have more entries
HUGE = 10**30  # a smaller constant is no mask value from `torch.finfo`
MAX_BITS = 6


def in_range(array: Array) -> Array:
    """`array`, which refuses to be read if its dtype may not hold it."""
    if array.dtype == torch.bool:
        return array

    @cache
    def fits() -> bool:
        return _bound(array(*here().free(array.axes)).plain) < 2**63

    def entry(*at: Place) -> Value:
        value = array(*at)
        if array.dtype == torch.int64:
            if not fits():
                refuse("The code's integers may overflow int64 at large sizes. Compute in floats")
        elif _has_huge(value.finite) and _peak(value.finite) > _ceiling(array.dtype):
            refuse(f"A constant in the code overflows {array.dtype}, as two finfo.min masks do")
        return value

    return Array(array.axes, entry, array.dtype)


def check_integers(values: Iterable[Any]) -> None:
    """Refuse an argument that int64 may not hold: torch would wrap it round, or raise."""
    for value in (value_of(x) for x in values if isinstance(x, int)):
        if value != -(2**63) and sum(map(_term_bound, sp.Add.make_args(value.expand()))) >= 2**63:
            refuse(f"The integer {value} may overflow int64. Compute in floats")


def _term_bound(term: sp.Expr) -> float:
    if term.is_Integer:
        return abs(int(term))
    if (plain := _bound(term)) <= FULLEST:
        return plain
    return min([plain, *(FULLEST * _bound(sp.numer(term / v)) for v in here().volumes)])


@remember
def _bound(value: sp.Expr) -> float:
    """What an integer's magnitude cannot exceed."""
    if value.is_Number:
        return float(abs(value))
    if is_bit(value):
        return 1
    if value.is_Symbol or isinstance(value, sp.Indexed):
        return LONGEST
    if isinstance(value, Largest):
        return _bound(value.function)
    if isinstance(value, sp.Sum):
        counts = (_bound(high - low + 1) for _, low, high in value.limits)
        return _bound(value.function) * math.prod(counts)
    bounds = list(map(_bound, value.args))
    if value.is_Pow:
        base, exponent = max(bounds[0], 1), bounds[1]
        return base**exponent if exponent * math.log2(base) < 64 else math.inf
    return (sum if value.is_Add else math.prod if value.is_Mul else max)(bounds)


@remember
def _has_huge(value: sp.Expr) -> bool:
    if value.is_Add or value.is_Mul:
        return any(map(_has_huge, value.args))
    return bool(value.is_Rational and abs(value.p) > HUGE * value.q)


def _ceiling(dtype: torch.dtype) -> sp.Rational:
    """Up to here, a number is rounded to the largest float."""
    limits = torch.finfo(dtype)
    return sp.Rational(limits.max) * (1 + sp.Rational(limits.eps) / 4)


@remember
def _peak(value: sp.Expr) -> sp.Expr:
    """The largest magnitude of an entry's constant part, over the values of its masks."""
    bits: dict[sp.Expr, None] = {}

    def constant(node: sp.Expr, chosen: dict[sp.Expr, sp.Expr]) -> sp.Expr:
        if node.is_Add or node.is_Mul:
            return node.func(*(constant(arg, chosen) for arg in node.args))
        if not node.is_Rational and is_bit(node):
            bits[node] = None
            return chosen.get(node, ONE)
        return node if node.is_Rational else ZERO

    constant(value, {})
    if len(bits) > MAX_BITS:
        return sp.oo
    choices = product((ZERO, ONE), repeat=len(bits))
    return max(abs(constant(value, dict(zip(bits, each, strict=True)))) for each in choices)
