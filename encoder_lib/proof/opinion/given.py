"""The values that a caller fixes for a counterexample."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.opinion.points import fits
from encoder_lib.proof.opinion.search import extents


def chosen(at: Mapping, written: Iterable[sp.Basic]) -> dict:
    """`at`, with matrices of symbols taken apart. It raises `NotProved` for a value not allowed."""
    present = set(nodes(*map(sp.sympify, written)))
    present |= set(nodes(*(sp.sympify(end) for node in present for end in extents(node))))
    found = {}
    for keys, values in at.items():
        keys, values = _exact(keys), _exact(values)
        for key, value in _pairs(keys, values):
            entry = isinstance(key, sp.Indexed) and all(i.is_Integer for i in key.indices)
            if not (entry or isinstance(key, sp.Symbol | sp.MatrixSymbol)):
                raise NotProved(f"`at` gives a value to {key}, which is not a symbol")
            if key is keys and (key.base if entry else key) not in present:
                raise NotProved(f"`at` gives a value to {key}, which is not in the statement")
            if value.free_symbols or not (value.is_Matrix if key.is_Matrix else fits(value, key)):
                raise NotProved(f"{key} = {value} is not a number that its assumptions allow")
            found[key] = value.as_explicit() if value.is_Matrix else value
    return found


def _exact(value: Any) -> sp.Expr:
    try:
        value = sp.sympify(value, strict=True)
    except sp.SympifyError:
        value = None
    if not isinstance(value, sp.Expr) or isinstance(value, sp.IndexedBase):
        raise NotProved("A side of a statement must be a SymPy expression, a matrix or an integer")
    for node in nodes(value):
        if node.is_Float:
            raise NotProved(f"{node} is a float, which is rounded; write it with Rational")
        if node.is_Atom and (node is sp.nan or node.is_finite is False):
            raise NotProved(f"{node} is not a finite number")
    return value


def _pairs(keys: sp.Expr, values: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    shapes = [side.shape if side.is_Matrix else () for side in (keys, values)]
    if shapes[0] != shapes[1] and not isinstance(keys, sp.MatrixSymbol):
        raise NotProved(f"The sides have different shapes, {shapes[0]} and {shapes[1]}")
    if isinstance(keys, sp.MatrixBase):
        return list(zip(keys, values.as_explicit(), strict=True))
    return [(keys, values)]
