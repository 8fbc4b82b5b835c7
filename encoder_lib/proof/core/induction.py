"""Proof by induction."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.cases import assume
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.facts import NONNEGATIVE, Fact, Facts
from encoder_lib.proof.core.inequality import holds
from encoder_lib.proof.core.signs import fits
from encoder_lib.proof.core.statement import Statement
from encoder_lib.proof.core.trees import nodes


def counting(n: Any, start: Any) -> Fact:
    """That n ≥ start, for a symbol that can take every such value."""
    if (
        isinstance(n, sp.Symbol)
        and isinstance(start, int | sp.Integer)
        and not isinstance(start, bool)
        and n.is_integer
    ):
        any_value = sp.Dummy(integer=True)
        if fits(any_value, n, Facts().add(Fact(any_value - start, NONNEGATIVE))):
            return Fact(n - start, NONNEGATIVE)
    raise NotProved(f"{n} must be an integer symbol that can take every value from {start} on")


def definitions(given: Sequence, n: sp.Symbol, start: int) -> list[sp.Eq]:
    """The equations that give a sequence its first term, or its next from the last."""
    found: dict[sp.Expr, sp.Eq] = {}
    for item in given:
        if isinstance(item, sp.Eq) and isinstance(item.lhs, AppliedUndef):
            used = {call.args for call in nodes(item.rhs) if isinstance(call, AppliedUndef)}
            first = item.lhs.args == (start,) and not used and not item.rhs.has(n)
            if first or (item.lhs.args == (n + 1,) and used <= {(n,)} and not _binds(item, n)):
                _check_kind(item)
                found.setdefault(item.lhs, item)
    return list(found.values())


def _binds(definition: sp.Eq, n: sp.Symbol) -> bool:
    """Under a sum over n, v(n) is not the last term, and may be the very one being defined."""
    return any(n in getattr(part, "variables", ()) for part in nodes(definition.rhs))


def _check_kind(definition: sp.Eq) -> None:
    """A sequence that is declared positive, say, and does not stay so would end early."""
    for kind, declared in definition.lhs.func._kwargs.items():
        if getattr(definition.rhs, f"is_{kind}", None) is not declared:
            raise NotProved(
                f"The definition of {definition.lhs.func} may not keep what it is declared to be. "
                "Declare nothing, as in Function('f')"
            )


def induct(statement: Statement, n: sp.Symbol, start: int, defining: Sequence[sp.Eq]) -> None:
    """Prove the first two sides equal from n = start on, or raise. The others are `defining`'s."""
    left, right = statement.sides[:2]
    for gap, _, ranges in statement.assumed:
        whole = t.closed(gap, *reversed(ranges))
        if n in t.free(whole) or t.inside(whole, t.Call):
            raise NotProved(f"A hypothesis or a divisor that might be zero depends on {n}")
    if any(
        n in t.free(end) for ranges, _ in statement.entries(0, 1) for span in ranges for end in span
    ):
        raise NotProved(f"The shape of the sides depends on {n}")
    first = later = statement.facts
    for equation in defining:
        (fact,) = statement.instance({n: n}, *equation.args)  # so that no shape may hold n
        first, later = first if equation.has(n) else assume(first, fact), assume(later, fact)
    if not all(
        holds(fact, first) for fact in statement.instance({n: sp.Integer(start)}, left, right)
    ):
        raise NotProved(f"Could not prove the base case, {n} = {start}")
    for fact in (counting(n, start), *statement.instance({}, left, right)):
        later = assume(later, fact)
    if not all(holds(fact, later) for fact in statement.instance({n: n + 1}, left, right)):
        raise NotProved(f"Could not prove the step from {n} to {n} + 1")
