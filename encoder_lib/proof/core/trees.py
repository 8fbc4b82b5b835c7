"""Walks that visit a shared subexpression once. SymPy's own take exponential time on a network."""

from collections.abc import Callable
from functools import cache, lru_cache

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

remember = lru_cache(maxsize=2**16)


def nodes(*roots: sp.Basic) -> list[sp.Basic]:
    """Every distinct subexpression."""
    seen: dict[sp.Basic, None] = {}
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if node not in seen:
            seen[node] = None
            stack.extend(() if isinstance(node, sp.IndexedBase) else reversed(node.args))
    return list(seen)


@remember
def size(node: sp.Basic) -> int:
    """The number of leaves that the expression has when written out."""
    return 1 if isinstance(node, sp.IndexedBase) else sum(map(size, node.args)) or 1


def rewrite(root: sp.Basic, rule: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Apply `rule` to every subexpression, innermost first."""

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        args = tuple(map(visit, node.args))
        return rule(node if args == node.args else node.func(*args))

    return visit(root)


@remember
def symbols(node: sp.Basic) -> frozenset:
    """The free symbols as written. SymPy's own list leaves out the variables of a derivative."""
    if not node.args:
        return frozenset([node] if node.is_Symbol else [])
    if not isinstance(node, ExprWithLimits):
        return frozenset().union(*map(symbols, node.args))
    found = symbols(node.function)
    for index, *ends in node.limits:
        found = (found - {index}).union(*map(symbols, ends))
    return found
