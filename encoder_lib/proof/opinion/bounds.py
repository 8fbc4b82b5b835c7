"""Whether the conditions of a statement keep one of its lengths from growing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import ceil

import sympy as sp
from sympy.core.function import AppliedUndef

from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.opinion.arithmetic import native
from encoder_lib.proof.opinion.points import PLAIN, VARIED, Style
from encoder_lib.proof.opinion.search import Search, extents, symbols_of

ROUND = 720_720  # every integer up to 16 divides it
FAR = 1000  # the longest example that is sought past the constants themselves
LOOKS = 40  # for the largest value of one length


def size_bounds(lengths: Iterable[sp.Expr], conditions: Iterable[sp.Basic]) -> list[int]:
    """The largest value found for each length that no example shows to pass every constant."""
    names = {condition: _names(condition) for condition in conditions}
    bounds, tied = [], []
    for length in dict.fromkeys(map(sp.sympify, lengths)):
        relevant = _connected(_names(length), names)
        tied += [length] * bool(relevant)
        if length.free_symbols and not _grows(length, relevant):
            bounds.append(_largest(length, relevant))
    if not bounds and len(tied) > 1:  # each may grow, and yet not all at once
        least = sp.Min(*tied, evaluate=False)
        if not _grows(least, relevant := _connected(_names(least), names)):
            bounds.append(_largest(least, relevant))
    return bounds


def _names(root: sp.Basic) -> set:
    """What two conditions may share. That takes in the shapes of arrays, but no index of a sum."""
    found = nodes(root)
    arrays = {node for node in found if isinstance(node, sp.IndexedBase | sp.MatrixSymbol)}
    bound = {limit[0] for node in found for limit in getattr(node, "limits", ())}
    functions = {node.func for node in found if isinstance(node, AppliedUndef)}
    shapes = symbols_of(*(n for array in arrays for n in extents(array)))
    free = symbols_of(root) - bound
    if bound:
        search = Search([], [root])
        slots = search.program.step(root).free
        free |= {x for x in bound if search.program.slots[x] in slots}
    return arrays | functions | shapes | free


def _connected(reached: set, names: dict) -> list[sp.Basic]:
    while more := {x for held in names.values() if held & reached for x in held} - reached:
        reached = reached | more
    return [condition for condition, held in names.items() if held & reached]


def _loops(condition: sp.Basic) -> bool:
    """Whether the work of evaluating it grows with some size."""
    sized = (node for node in nodes(condition) if not isinstance(node, sp.IndexedBase))
    return bool(symbols_of(*(end for node in sized for end in extents(node))))


def _is_flat(condition: sp.Basic) -> bool:
    """Whether it has no loop within a loop, so that a long example is cheap to test."""
    parts = nodes(condition)
    binders = [part for part in parts if hasattr(part, "limits")]
    nested = any(len(part.limits) > 1 or _loops(part.function) for part in binders)
    return not nested and not any(part.is_Matrix for part in parts)


def _is_erratic(condition: sp.Basic) -> bool:
    """Whether it is about sizes alone, and may hold far out and yet fail further out."""
    parts = nodes(condition)
    free = (sp.IndexedBase, sp.MatrixSymbol, AppliedUndef)
    if any(isinstance(p, free) or (p.is_Symbol and not p.is_integer) for p in parts):
        return False
    slow = (sp.Sum, sp.Product, sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.atan, sp.tanh, sp.erf)
    return _loops(condition) or any(
        isinstance(p, slow) or (p.is_Pow and not p.exp.is_Integer) for p in parts if p.free_symbols
    )


def _grows(length: sp.Expr, conditions: list[sp.Basic]) -> bool:
    if not conditions and length.is_Symbol and not length.is_prime:
        return not length.is_nonpositive
    if any(map(_is_erratic, conditions)):
        return False
    written = [n for n in nodes(length, *conditions) if isinstance(n, sp.Rational)]
    top = ceil(max((abs(native(c)) for c in written), default=0))
    top *= max((c.q for c in written), default=1)  # entries of 1/10 or more that add up to 3
    huge = (ROUND * (top + 1) * 2 ** min(2 * top + 16, 1000)) ** 2
    direct = [condition for condition in conditions if not _loops(condition)]
    if _example(length, direct, huge) is None:
        return False
    outer = [p for p in nodes(*conditions) if (p.is_Pow or isinstance(p, sp.log)) and _loops(p)]
    if any(p.is_Pow and p.exp.is_Rational and p.exp.q > 1 for p in outer):
        top = max(top, min(top**2, FAR))  # the root of a sum of n ones passes c only at n = c²
    if any(isinstance(p, sp.log) for p in outer):
        top = max(top, min(3 ** min(top, 10), FAR))
    if all(map(_is_flat, conditions)):  # a bound may be a sum or a product of the constants
        top = max(top, min(top**3, FAR))
    moderate = max(top + 1, 4) + 2 * (top < 8)
    return direct == conditions or _example(length, conditions, moderate) is not None


def _example(length: sp.Expr, conditions: Sequence[sp.Basic], least: int) -> int | None:
    """A value of `length` from `least` on, at a point that meets the conditions."""
    search = Search([sp.Ge(length, least, evaluate=False), *conditions], [length], 60_000)
    own = sorted(symbols_of(length), key=str)
    starts: list[dict] = [{x: least} for x in own[:1]]
    starts += [dict.fromkeys(own, least + step) for step in (0, 1)]
    starts += [{}, dict.fromkeys(search.integers, least), dict.fromkeys(own, 2 * least)]
    looks = [(VARIED, "free"), ((1, 2), "identity"), ((0, 1), "zeros"), (PLAIN, "ones")]
    looks = looks if any(map(_loops, conditions)) else looks[:2]
    styles = [Style(values, (1,), pattern, s) for s in starts for values, pattern in looks]
    for point in search.points(styles, 3):
        with suppress(ArithmeticError):
            return search.evaluator(point).whole(search.program.step(length), {})
    return None


def _largest(length: sp.Expr, conditions: list[sp.Basic]) -> int:
    best, beyond = _example(length, conditions, 1) or 0, None
    written = {abs(int(n)) for n in nodes(length, *conditions) if isinstance(n, sp.Rational)}
    for guess in sorted({c + step for c in written for step in (-1, 0)}, reverse=True)[:4]:
        if guess > best:
            best = _example(length, conditions, guess) or best
    for look in range(LOOKS if best else 0):
        least = (best + beyond) // 2 if beyond else 2 * best if look else best + 1
        if least <= best:
            break
        if (found := _example(length, conditions, least)) is None:
            beyond = least
        else:
            best = found
    return best
