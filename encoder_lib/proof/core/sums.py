"""The rules for a sum of one product. Each returns an equal term, or None if it does not apply."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.facts import NONNEGATIVE, POSITIVE, Facts
from encoder_lib.proof.core.linear import row
from encoder_lib.proof.core.signs import defined, has, in_range
from encoder_lib.proof.core.terms import ONE, Range, closed, free, replace

MAX_UNROLLED = 64
MAX_POWER = 12


def each(term: sp.Expr, span: Range) -> list[sp.Expr]:
    """The terms, one by one, where their number is known."""
    return [replace(term, {span.at: span.low + count}) for count in range(span.length)]


def is_short(span: Range) -> bool:
    return bool(span.length.is_Integer and 0 <= span.length <= MAX_UNROLLED)


def _solved(gap: sp.Expr, index: sp.Symbol) -> tuple[int, sp.Expr] | None:
    """(s, r) if the gap is s · index + r, with s = ±1 and r an integer that has no index."""
    for sign in (1, -1):
        rest = gap - sign * index
        if index not in free(rest) and t.is_integer(rest) and not t.is_loose(rest):
            return sign, rest
    return None


def cut(term: sp.Expr, span: Range, facts: Facts) -> sp.Expr | None:
    """Split the range where a condition on the index changes, or, if asked, into even and odd."""
    index, low, high = span
    for condition in t.inside(term, t.Step):
        if found := _solved(condition.args[0], index):
            sign, rest = found
            last = rest if sign < 0 else -rest - 1  # of the first part
            if defined(last, facts) and in_range(last, low - 1, high, facts):
                first, second = (
                    replace(term, {condition: sp.Integer(sign * s > 0)}) for s in (-1, 1)
                )
                return closed(first, Range(index, low, last)) + closed(
                    second, Range(index, last + 1, high)
                )
    count, rest = span.length.as_content_primitive()
    if facts.unfold == "strides" and count in (2, 3, 4) and rest != 1 and t.is_integer(rest):
        parts = (replace(term, {index: low + count * (index - 1) + r}) for r in range(count))
        return closed(sp.Add(*parts), Range(index, ONE, rest))
    return None


def flattened(term: sp.Expr, span: Range, facts: Facts) -> tuple[sp.Expr, list[Range]]:
    """Σᵢ aᵢ Σⱼ bᵢⱼ as one sum over i and j, where no limit depends on an index.

    A sum that still holds a constant stays whole: the constant has no value if the sum is empty.
    """
    ranges, waiting, done = [span], list(t.factors(term)), []
    while waiting:
        factor = waiting.pop()
        base, count = factor.as_base_exp()
        indices = {each.at for each in ranges}
        if (
            isinstance(base, t.Total)
            and count.is_Integer
            and 0 < count <= MAX_POWER
            and all(base.args[1] in free(part) for part in t.factors(base.args[0]))
            and _stands_alone(t.Range(*base.args[1:]), indices, facts)
        ):
            for _ in range(count):
                inner, new = t.opened(base, facts.depth, term, *(each.at for each in ranges))
                ranges.append(new)
                waiting += t.factors(inner)
        else:
            done.append(factor)
    return sp.Mul(*done), ranges


def _stands_alone(span: Range, indices: set, facts: Facts) -> bool:
    """Whether the range is one even where the sums round it are empty."""
    ends = (span.low, span.high)
    fine = all(indices.isdisjoint(free(end)) and defined(end, facts) for end in ends)
    return fine and has(span.length, NONNEGATIVE, facts)


def simplified(term: sp.Expr, ranges: list[Range], facts: Facts) -> sp.Expr | None:
    """Apply one rule to the sum over these ranges. All but the first have had their turn."""
    span, *others = ranges
    for rule in (_picked, reordered, _powers, _shifted, _from_one):
        with suppress(t.Undefined):
            if (found := rule(term, span, facts.over(*others))) is not None:
                return closed(found, *others)
    return _merged(term, ranges) or _cancelled(term, ranges, facts)


def _picked(term: sp.Expr, span: Range, facts: Facts) -> sp.Expr | None:
    """[i = a] picks one term, if a is in range."""
    for factor in t.factors(term):
        if isinstance(factor, t.Null) and (found := _solved(factor.args[0], span.at)):
            at = -found[0] * found[1]
            picked = replace(term, {span.at: at})
            if defined(at, facts) and in_range(at, span.low, span.high, facts):
                return picked
            if defined(at, facts) and defined(picked, facts):
                return t.step(at - span.low) * t.step(span.high - at) * picked
    return None


def reordered(term: sp.Expr, span: Range, facts: Facts, kind: type = t.Total) -> sp.Expr | None:
    """Σ f(π(i)) = Σ f(i), for a permutation π of the whole range."""
    for place in t.inside(term, t.Place):
        if place.args[1:] == (span.at, span.high) and span.low == 1:
            new = t.fresh(facts.depth, term)
            if span.at not in free(plain := replace(term, {place: new})):
                return closed(plain, span._replace(at=new), kind=kind)
    return None


def _powers(term: sp.Expr, span: Range, facts: Facts) -> sp.Expr | None:
    """Σ iᵏ, by Bernoulli's polynomials."""
    base, count = term.as_base_exp()
    if not (base == span.at and count.is_Integer and 0 < count <= MAX_POWER):
        return None
    whole = sp.bernoulli(count + 1, base) / (count + 1)
    return replace(whole, {base: span.high + 1}) - replace(whole, {base: span.low})


def _anchors(term: sp.Expr, index: sp.Symbol) -> Iterator[tuple[int, sp.Expr]]:
    """Each place where ± the index, plus a plain offset, is an argument."""
    for node in t.inside(term, (t.Item, t.Call, t.Log, sp.Pow)):
        for position, arg in enumerate(node.args):
            found = _solved(arg, index) if isinstance(arg, sp.Expr) else None
            if found and all(x.is_Symbol and type(x) is not t.Index for x in row(found[1]).weights):
                named = isinstance(node, t.Item | t.Call)
                label = hash((t.key(node.args[0]), position)) if named else 0
                yield from ((label, side) for side in ([arg] if named else [arg, -arg]))


def _shifted(term: sp.Expr, span: Range, facts: Facts) -> sp.Expr | None:
    """Shift or reverse the index, so that sums which differ only in that come to look alike."""
    index, anchors = span.at, set(_anchors(term, span.at))
    choices = []
    for anchor in {anchor for _, anchor in anchors}:
        sign, rest = _solved(anchor, index) or (1, t.ZERO)
        low, high = (sign * end + rest for end in (span.low, span.high)[::sign])
        old = {index: sign * (index - rest)}
        looks = sorted((label, t.key(replace(other, old), (index,))) for label, other in anchors)
        awkward = not (has(low, POSITIVE, facts) or (low.is_Integer and low > -MAX_UNROLLED))
        choices.append(((awkward, looks, anchor != index), old, Range(index, low, high)))
    if not choices or (best := min(choices, key=lambda choice: choice[0]))[1] == {index: index}:
        return None
    return closed(replace(term, best[1]), best[2])


def _from_one(term: sp.Expr, span: Range, facts: Facts) -> sp.Expr | None:
    """Write a sum by sums from 1, with no number added to their ends, and by single terms."""
    index, low, high = span

    def part(first: sp.Expr, last: sp.Expr) -> sp.Expr:
        return closed(term, Range(index, first, last))

    def exists(first: sp.Expr, last: sp.Expr) -> bool:
        return defined(term, facts.over(Range(index, first, last)))

    if low.is_Integer and -MAX_UNROLLED < low < 1 and has(high, NONNEGATIVE, facts):
        return part(low, t.ZERO) + part(ONE, high)
    if low != 1:
        fine = has(low, POSITIVE, facts) and exists(ONE, low - 1)
        return part(ONE, high) - part(ONE, low - 1) if fine else None
    extra, rest = high.as_coeff_Add()
    if rest == 0 or not (extra.is_Integer and 0 < abs(extra) <= MAX_UNROLLED):
        return None
    if not t.is_integer(rest):
        return None
    if extra > 0:
        return part(ONE, rest) + part(rest + 1, high) if has(rest, NONNEGATIVE, facts) else None
    return part(ONE, rest) - part(high + 1, rest) if exists(high + 1, rest) else None


def _merged(term: sp.Expr, ranges: list[Range]) -> sp.Expr | None:
    """Σₐ Σ_c f((a − 1) d + c) is one sum over 1, …, h d."""
    places = {free(at) for item in t.inside(term, t.Item) for at in item.args[1:] if at.is_Add}
    for other in ranges[1:]:
        for outer, inner in ((ranges[0], other), (other, ranges[0])):
            if outer.low == inner.low == 1 and any({outer.at, inner.at} <= p for p in places):
                before = sp.Add(*(a * d for a in (outer.at, -1) for d in t.terms(inner.high)))
                if outer.at not in free(flat := replace(term, {inner.at: inner.at - before})):
                    rest = [each for each in ranges if each not in (outer, inner)]
                    return closed(flat, inner._replace(high=outer.high * inner.high), *rest)
    return None


def _cancelled(term: sp.Expr, ranges: list[Range], facts: Facts) -> sp.Expr | None:
    """Do one of the sums first, if the product divides by it."""
    below = {f.base for f in t.factors(term) if f.is_Pow and f.exp < 0}
    for span in ranges if len(ranges) > 1 and below else ():
        own = [factor for factor in t.factors(term) if span.at in free(factor)]
        # An empty sum is 0, and was never divided by.
        if has(span.length, POSITIVE, facts) and (inner := closed(sp.Mul(*own), span)) in below:
            rest = sp.Mul(*(factor for factor in t.factors(term) if factor not in own))
            return closed(inner * rest, *(each for each in ranges if each != span))
    return None


def ordered(term: sp.Expr, ranges: list[Range]) -> sp.Expr:
    """The sum, nested in an order that does not depend on how it was written."""
    done: tuple[sp.Symbol, ...] = ()
    waiting = {span.at: span for span in ranges}
    outer = sorted((s for s in free(term) - set(waiting) if isinstance(s, t.Index)), key=t.level)

    def looks(index: sp.Symbol, named: list) -> tuple:
        return t.key(term, (*named, *done, index)), *map(t.key, waiting[index][1:])

    while len(done) < len(ranges) - 1:
        found = {index: looks(index, []) for index in waiting if index not in done}
        tied = [index for index in found if found[index] == min(found.values())]
        done += (tied[0] if len(tied) == 1 else min(tied, key=lambda i: looks(i, outer)),)
    return closed(term, *(waiting[index] for index in dict.fromkeys([*done, *waiting])))
