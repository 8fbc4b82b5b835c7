"""Whether two terms are equal. True means proved, and False that the rules do not know."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.cases import Letters, collected, split
from encoder_lib.proof.core.errors import TooLarge
from encoder_lib.proof.core.facts import NIL, Fact, Facts
from encoder_lib.proof.core.normal import fraction, normal
from encoder_lib.proof.core.signs import has, instances
from encoder_lib.proof.core.tidy import tidied
from encoder_lib.proof.core.trees import remember, size

LARGE = 75  # leaves; larger terms are compared part by part before they are multiplied out
EFFORT = 10  # how many times a question may be broken up


def equal(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    if left == right:
        return True
    large = size(left) + size(right) > LARGE
    same = _by_cases(left, right, facts, effort=4) if large else vanishes(left - right, facts)
    return same or _termwise(left, right, facts)


def _termwise(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    """Two sums of one length, compared term by term, forwards or backwards."""
    if not (isinstance(left, t.Total) and isinstance(right, t.Total)):
        return False
    term, span = t.opened(left, facts.depth, right)
    other, same = t.opened(right, facts.depth, left)
    places = (same.low + span.at - span.low, same.high - span.at + span.low)
    return vanishes(span.length - same.length, facts) and any(
        vanishes(term - t.replace(other, {same.at: at}), facts.over(span)) for at in places
    )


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
    for rule, kind in () if facts.unfold else (("maxima", t.Biggest), ("strides", t.Total)):
        other = normal(value, facts.unfolding(rule)) if t.inside(value, kind) else value
        if other != value and vanishes(other, facts.unfolding(rule), effort - 1):
            return True
    ways = collected(value, facts)
    return any(vanishes(term, facts.over(span), effort // 2) for term, span in ways)


def _by_equations(value: sp.Expr, facts: Facts) -> bool:
    """Put equals for equals, and then look for a sum of multiples of the equations."""
    known = (*facts.known, *instances(value, facts))
    gaps = [fact.gap for fact in known if fact.allowed == NIL]
    counts = [x for x in t.free(value) if x.is_integer and not isinstance(x, t.Name)]
    counts.sort(key=str)
    gaps += [x - at for x in counts for at in (0, 1) if has(x - at, NIL, facts)]  # as from n < 2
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


def _by_cases(left: sp.Expr, right: sp.Expr, facts: Facts, effort: int) -> bool:
    left, right = tidied(left, facts), tidied(right, facts)
    if left != right and effort and (cases := split(sp.Tuple(left, right), facts)):
        return all(_by_cases(a, b, where, effort - 1) for (a, b), where in cases)
    return _alike(left, right, facts)


@remember
def _alike(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    """Equal parts make equal wholes. Only where the parts do not match is anything multiplied."""
    if left == right:
        return True
    if size(left) + size(right) > LARGE:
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
