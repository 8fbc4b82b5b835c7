"""Indicators, and what an entry's form alone says about its sign."""

from functools import reduce

import sympy as sp

from encoder_lib.proof.code.symbolic.path import here, is_counting
from encoder_lib.proof.core.forms import AtLeast, Indicator, Largest, Mask, Same
from encoder_lib.proof.core.trees import remember
from encoder_lib.proof.tensors.axes import evident

ZERO, ONE = sp.S.Zero, sp.S.One
UNKNOWN, NONNEGATIVE, POSITIVE = range(3)


def at_least(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if is_counting(a) and is_counting(b):
        if here().always(a - b):
            return ONE
        if here().always(b - a - 1):
            return ZERO
    return AtLeast(a, b)


def same(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if a == b:
        return ONE
    for bit, number in ((a, b), (b, a)):
        if number in (ZERO, ONE) and is_bit(bit):
            return bit if number == 1 else 1 - bit
    if is_counting(a) and is_counting(b) and ZERO in (at_least(a, b), at_least(b, a)):
        return ZERO
    return Same(a, b)


def either(*bits: sp.Expr) -> sp.Expr:
    return 1 - reduce(lambda none, bit: none * (1 - bit), dict.fromkeys(bits), ONE)


def choose(bit: sp.Expr, yes: sp.Expr, no: sp.Expr) -> sp.Expr:
    return yes if yes == no else bit * yes + (1 - bit) * no


@remember
def is_bit(value: sp.Expr) -> bool:
    """Whether it is 0 or 1."""
    if value.is_Mul:
        return all(map(is_bit, value.args))
    if value.is_Add:
        return len(value.args) == 2 and value.args[0] == 1 and is_bit(-value.args[1])
    if isinstance(value, sp.Indexed):
        return isinstance(value.base, Mask)
    return value in (ZERO, ONE) or isinstance(value, Indicator)


@remember
def sign(value: sp.Expr) -> int:
    """The most that can be said of a real entry, wherever it is defined."""
    if value.is_Atom or isinstance(value, sp.Indexed):
        return POSITIVE if value.is_positive else NONNEGATIVE if value.is_nonnegative else UNKNOWN
    if isinstance(value, sp.exp):
        return POSITIVE
    if is_bit(value) or isinstance(value, sp.Abs):
        return NONNEGATIVE
    if value.is_Pow:
        return sign(value.base) or (NONNEGATIVE if value.exp.is_even else UNKNOWN)
    if isinstance(value, sp.Sum):
        filled = all(evident(high - low) for _, low, high in value.limits)
        return sign(value.function) if filled else UNKNOWN
    if isinstance(value, Largest):
        return sign(value.function)
    signs = [sign(arg) for arg in value.args if isinstance(arg, sp.Expr)]
    if value.is_Mul or isinstance(value, sp.Min):
        return min(signs)
    if isinstance(value, sp.Max) or (value.is_Add and all(signs)):
        return max(signs)
    return UNKNOWN


def holds_by_form(relation: sp.Rel) -> bool:
    """For a relation to 0: ≥, > or ≠."""
    value, strict = relation.lhs, not isinstance(relation, sp.Ge)
    if sign(value) > strict:
        return True
    if value.is_Atom or is_counting(value):
        if value.is_Number or not is_counting(value):
            return relation.func(value, 0) is sp.true
        sides = (value, -value) if isinstance(relation, sp.Ne) else (value,)
        return any(here().knows(side - int(strict)) for side in sides)
    return False
