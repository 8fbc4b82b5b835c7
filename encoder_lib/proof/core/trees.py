"""Walks that visit a shared subexpression once. SymPy's own take exponential time on a network."""

from collections.abc import Callable
from functools import cache, lru_cache

import sympy as sp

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
