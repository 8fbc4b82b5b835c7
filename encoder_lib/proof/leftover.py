"""The rules' terms as SymPy expressions again, to tell a reader where a proof got stuck."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof.core import forms
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.equality import remainder
from encoder_lib.proof.core.errors import MAX_SHOWN, TooLarge, plain
from encoder_lib.proof.core.facts import Facts
from encoder_lib.proof.core.trees import size

_WRITTEN: dict[type, Any] = {
    t.Exp: sp.exp,
    t.Log: sp.log,
    t.Sin: sp.sin,
    t.Cos: sp.cos,
    t.Tanh: sp.tanh,
    t.Atan: sp.atan,
    t.Erf: sp.erf,
    t.Modulus: sp.Abs,
    t.Power: sp.Pow,
    t.Group: lambda value: value,
    t.Biggest: lambda *values: sp.Max(*values, evaluate=False),
    t.Step: lambda gap: forms.AtLeast(*_sides(gap)),
    t.Null: lambda gap: sp.KroneckerDelta(*_sides(gap)),
    t.Total: lambda term, *limit: sp.Sum(term, limit),
    t.Top: lambda term, *limit: forms.Largest(term, limit),
}


def _sides(gap: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    right = -sp.Add(*(term for term in t.terms(gap) if term.could_extract_minus_sign()))
    return gap + right, right


def written(value: sp.Expr, parts: Sequence[sp.Basic]) -> sp.Expr:
    """The term as an expression. `parts` are those of the statement that it came from."""
    bases = {part.name: part for part in parts if isinstance(part, sp.IndexedBase)}
    matrices = {part.name: part for part in parts if isinstance(part, sp.MatrixSymbol)}
    functions = {part.name: part.func for part in parts if isinstance(part, AppliedUndef)}

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        if isinstance(node, t.Index | t.Bound):
            return sp.Dummy(node.name.lower().replace("b", "m"), integer=True)
        args = [visit(arg) for arg in node.args]
        if isinstance(node, t.Item) and args[0].name in matrices:
            # Past SymPy's constructor, which raises if a reader's sum has run off the matrix.
            return sp.Expr.__new__(MatrixElement, matrices[args[0].name], args[1] - 1, args[2] - 1)
        if isinstance(node, t.Item):
            indices = args[1:2] if isinstance(node, t.Place) else args[1:]
            return bases.get(args[0].name, sp.IndexedBase(args[0].name))[tuple(indices)]
        if isinstance(node, t.Call):
            name, orders, *at = args
            function = functions[name.name]
            slots = [sp.Dummy("xi") for _ in at]
            slope = function(*slots).diff(*zip(slots, orders, strict=True)) if at else function()
            return slope.subs(dict(zip(slots, at, strict=True)))
        if isinstance(node, t.Opaque):
            return sp.Function(args[0].name.strip("<>"))(*args[1:])
        return _WRITTEN.get(type(node), node.func)(*args) if args else node

    return visit(value)


def advice(gap: sp.Expr, facts: Facts, relation: str, parts: Sequence[sp.Basic]) -> str:
    """What was left of left − right, and what to try."""
    left = "Too much was left after cancelling to show."
    with suppress(TooLarge):
        if size(gap := remainder(gap, facts)) <= 3 * MAX_SHOWN:
            left = f"After cancelling, this was left: {plain(written(gap, parts))}."
    tips = [
        "give an intermediate step with chain"
        if relation == "=="
        else "prove a part first and pass it in given"
    ]
    if t.inside(gap, t.BITS):
        tips.insert(0, "say which range each index lies in, as with given=[j <= n]")
    own = (x for x in t.free(gap) if not isinstance(x, t.Reserved))
    if unreal := sorted(str(x) for x in own if not x.is_real):
        tips.insert(0, f"declare {', '.join(unreal)} real or positive")
    elif t.inside(gap, (t.Log, t.Group, t.Power)):
        tips.insert(0, "declare what is under a root or logarithm positive")
    return f"{left} Try to {', or '.join(tips)}"
