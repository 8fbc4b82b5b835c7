"""Finding a formula in another: at any indices, and among other terms or factors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from encoder_lib.proof.display.terms import BINDERS, Use, free, inside, is_place, rebuilt, terms_of

Found = dict[sp.Basic, sp.Basic]


@dataclass
class Line:
    """`label` at `indices` is `body`. A side of a statement has no label."""

    label: sp.Dummy | None
    indices: tuple[sp.Basic, ...]
    body: sp.Basic


def matches(
    pattern: sp.Basic, node: sp.Basic, holes: Sequence[sp.Basic], found: Found, local: tuple = ()
) -> Iterator[Found]:
    """Each way to fill `holes` that makes `pattern` into `node`.

    `local` are the indices that are bound within the match: no hole may take one out of its binder.
    """
    if pattern in found:
        if found[pattern] == node:
            yield found
    elif pattern in holes:
        if is_place(node) and not any(x in local for x in free(node)):
            yield found | {pattern: node}
    elif not inside(pattern):
        if pattern == node:
            yield found
    elif pattern.func == node.func and len(pattern.args) == len(node.args):
        if isinstance(pattern, BINDERS):
            index = node.args[1][0]
            found, local = found | {pattern.args[1][0]: index}, (*local, index)
        ordered = not isinstance(pattern, sp.Add | sp.Mul | sp.Max | sp.Min)
        ways = among(pattern.args, node.args, holes, found, local, ordered)
        yield from (filled for filled, _ in ways)


def among(
    patterns: tuple,
    args: tuple,
    holes: Sequence[sp.Basic],
    found: Found,
    local: tuple = (),
    ordered: bool = False,
) -> Iterator[tuple[Found, tuple]]:
    """Each way to match every pattern with an argument of its own, and the arguments left over."""
    if not patterns:
        yield found, args
        return
    for place, arg in enumerate(args[:1] if ordered else args):
        for more in matches(patterns[0], arg, holes, found, local):
            rest = args[:place] + args[place + 1 :]
            yield from among(patterns[1:], rest, holes, more, local, ordered)


def named(node: sp.Basic, part: Line) -> sp.Basic:
    """`node`, with the part's name for each instance of its formula."""
    if (shorter := _instance(node, part)) is not None:
        return shorter if isinstance(shorter, Use) else named(shorter, part)
    terms = [named(term, part) for term in terms_of(node)]
    return rebuilt(node, [*terms, *inside(node)[len(terms) :]])


def _instance(node: sp.Basic, part: Line) -> sp.Basic | None:
    pattern, holes = part.body, part.indices

    def use(found: Found) -> Use:
        return Use(part.label, *(found[hole] for hole in holes))

    for found in matches(pattern, node, holes, {}):
        return use(found)
    if pattern.is_Add and node.is_Add:
        for found, rest in among(pattern.args, node.args, holes, {}):
            return sp.Add._from_args((use(found), *rest))
    if pattern.is_Mul and node.is_Mul and pattern.is_commutative:
        (own, wanted), (number, factors) = pattern.as_coeff_mul(), node.as_coeff_mul()
        for found, rest in among(wanted, factors, holes, {}):
            if (ratio := number / own).is_Integer:
                return sp.Mul._from_args((*[ratio] * (ratio != 1), use(found), *rest))
    if pattern.is_Pow and node.is_Pow and (times := node.exp / pattern.exp).is_Integer:
        for found in matches(pattern.base, node.base, holes, {}):
            return sp.Pow(use(found), times, evaluate=False)
    return None
