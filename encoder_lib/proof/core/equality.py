"""Whether two terms are equal. True means proved, and False that the rules do not know."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from encoder_lib.proof.core import sums
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.cases import Letters, collected, split
from encoder_lib.proof.core.errors import TooLarge
from encoder_lib.proof.core.facts import NIL, POSITIVE, Fact, Facts
from encoder_lib.proof.core.normal import fraction, normal
from encoder_lib.proof.core.signs import has, instances, signs
from encoder_lib.proof.core.trees import remember, size

LARGE = 300  # leaves; larger terms are compared part by part before they are multiplied out
EFFORT = 10  # how many times a question may be broken up


def equal(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    if left == right:
        return True
    if size(left) + size(right) > LARGE:
        return _alike(_plain(left, facts), _plain(right, facts), facts)
    return vanishes(left - right, facts)


def remainder(value: sp.Expr, facts: Facts) -> sp.Expr:
    """What is left after multiplying out and clearing the denominators."""
    return fraction(normal(value, facts), facts)[0]


@remember
def vanishes(value: sp.Expr, facts: Facts, effort: int = EFFORT) -> bool:
    value = remainder(value, facts)
    if value == 0 or has(value, NIL, facts) or _by_equations(value, facts):
        return True
    if not effort:
        return False
    if cases := split(value, facts):
        return all(vanishes(*case, effort - 1) for case in cases)
    if not facts.unfold:
        for rule, kind in (("maxima", t.Biggest), ("strides", t.Total)):
            if t.inside(value, kind) and (other := normal(value, facts.unfolding(rule))) != value:
                if vanishes(other, facts.unfolding(rule), effort - 1):
                    return True
    ways = collected(value, facts)
    return any(vanishes(term, facts.over(span), effort // 2) for term, span in ways)


def _by_equations(value: sp.Expr, facts: Facts) -> bool:
    """Put equals for equals, and then look for a sum of multiples of the equations."""
    known = (*facts.known, *instances(value, facts))
    gaps = [fact.gap for fact in known if fact.allowed == NIL]
    rest = replace(facts, known=tuple(f for f in facts.known if f.allowed != NIL), general=())
    while True:
        gaps = [gap for gap in dict.fromkeys(remainder(gap, rest) for gap in gaps) if gap != 0]
        if not (solved := next(filter(None, map(_solved, gaps)), None)):
            break
        value, *gaps = (t.replace(each, solved) for each in (value, *gaps))
        rest = rest.add(*(Fact(t.replace(gap, solved), allowed) for gap, allowed, _ in rest.known))
        if (value := remainder(value, rest)) == 0:
            return True
    if not gaps:
        return False
    letters = Letters(value, *gaps)
    goal, *basis = map(letters, (value, *gaps))
    laws = [*letters.laws()]
    if not letters.letters or len(letters.letters) > 40:
        return False
    ideal = sp.groebner([*basis, *laws], *letters.letters.values(), domain="QQ", order="grevlex")
    return ideal.contains(goal)


def _solved(gap: sp.Expr) -> dict[sp.Expr, sp.Expr] | None:
    """{x: value}, if the gap is a multiple of x − value and the value does not hold x."""
    choices = []
    for term in t.terms(gap):
        number, x = term.as_coeff_Mul()
        if x.is_Symbol or isinstance(x, t.Item | t.Call | t.Opaque | t.Over):
            value = (term - gap) / number
            whole = t.is_integer(value) or not t.is_integer(x)
            if whole and x not in t.inside(value, type(x)):
                choices.append(((not x.is_Symbol, t.is_integer(x), t.named_key(x)), {x: value}))
    return min(choices, key=lambda choice: choice[0])[1] if choices else None


@remember
def _plain(value: sp.Expr, facts: Facts) -> sp.Expr:
    """The same term, tidied without multiplying anything out."""
    if not value.args or isinstance(value, sp.Tuple):
        return value
    if isinstance(value, t.Item) or (isinstance(value, t.BITS) and size(value) < 12):
        return normal(value, facts)
    if not isinstance(value, t.Over):
        value = t.rebuilt(value, [_plain(arg, facts) for arg in value.args])
        known = signs(value, facts) if isinstance(value, t.BITS) else None
        return {NIL: t.ZERO, POSITIVE: t.ONE}.get(known, value)
    term, (index, low, high) = t.opened(value, facts.depth)
    span = t.Range(index, normal(low, facts), normal(high, facts))
    term, outside = _plain(term, facts.over(span)), t.ONE
    if isinstance(value, t.Total) and has(span.length, POSITIVE, facts):
        outside, term = t.apart(t.factors(term), index, sp.Mul)
    kind = type(value)
    return outside * (sums.reordered(term, span, facts, kind) or t.closed(term, span, kind=kind))


@remember
def _alike(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    """Equal parts make equal wholes. Only where the parts do not match is anything multiplied."""
    if left == right:
        return True
    if size(left) + size(right) > LARGE // 4:
        with suppress(TooLarge):
            if (pairs := _parts(left, right, facts)) and all(_alike(*pair) for pair in pairs):
                return True
    return vanishes(left - right, facts)


def _parts(left: sp.Expr, right: sp.Expr, facts: Facts) -> list[tuple[sp.Expr, sp.Expr, Facts]]:
    if type(left) is not type(right):
        return []
    if isinstance(left, t.Over):
        one, span = t.opened(left, facts.depth, right)
        other, same = t.opened(right, facts.depth, left)
        return [(one, other, facts.over(span))] if span == same else []
    if not (left.is_Add or left.is_Mul):
        pairs = zip(left.args, right.args, strict=False)
        fine = len(left.args) == len(right.args) and not isinstance(
            left, t.Item | t.Call | t.Opaque
        )
        return [(a, b, facts) for a, b in pairs] if fine else []
    shared = set(left.args) & set(right.args)
    groups: dict[object, tuple[list, ...]] = {}
    for side, whole in enumerate((left, right)):
        for part in (part for part in whole.args if part not in shared):
            names = frozenset(x for x in t.free(part) if isinstance(x, t.Name))
            below = part.is_Pow and part.exp < 0
            groups.setdefault((names, below), ([], []))[side].append(part)
    if not all(a and b for a, b in groups.values()):  # no match, so compare the rest as a whole
        groups = {None: tuple([p for p in w.args if p not in shared] for w in (left, right))}
    found = [(left.func(*a), left.func(*b), facts) for a, b in groups.values()]
    return found if shared or len(found) > 1 else []
