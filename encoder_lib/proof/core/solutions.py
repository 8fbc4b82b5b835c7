"""That equations have these solutions and no others."""

from collections.abc import Iterator, Sequence
from functools import reduce

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.cases import Letters, assume
from encoder_lib.proof.core.derivatives import derivative, is_smooth
from encoder_lib.proof.core.equality import remainder, vanishes
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.facts import ANY, NIL, NONZERO, Fact, Facts, declared
from encoder_lib.proof.core.inequality import holds
from encoder_lib.proof.core.normal import normal
from encoder_lib.proof.core.signs import defined, fits
from encoder_lib.proof.core.statement import Statement

Solution = dict[sp.Symbol, sp.Expr]
MAX_DEGREE = 12


def solves(
    statement: Statement, equations: int, unknowns: Sequence[sp.Symbol], every: sp.Symbol | None
) -> None:
    """Raise unless the solutions are just those listed.

    The statement's sides are those of each equation, and then the values of each solution.
    """
    rows = [row for at in range(equations) for row in statement.entries(2 * at, 2 * at + 1)]
    if any(ranges for ranges, _ in rows):
        raise NotProved("Matrices in an equation to solve must be explicit")
    gaps = [left - right for _, (left, right) in rows]
    values = [statement.scope(side) for side in statement.sides[2 * equations :]]
    claimed = [
        dict(zip(unknowns, values[at:], strict=False))
        for at in range(0, len(values), len(unknowns))
    ]

    def symbols(fact: Fact) -> frozenset:
        return t.free(t.closed(fact.gap, *reversed(fact.ranges)))

    if any(every in symbols(fact) for fact in statement.assumed):
        raise NotProved(f"A hypothesis or a divisor that might be zero depends on {every}")
    domain = [fact for fact in statement.assumed if symbols(fact).intersection(unknowns)]
    facts = reduce(assume, (fact for fact in statement.assumed if fact not in domain), Facts())
    for number, solution in enumerate(claimed, 1):
        if any(t.free(value).intersection([*unknowns, every]) for value in solution.values()):
            raise NotProved("A solution must hold neither an unknown nor the symbol in `for_all`")
        allowed = all(defined(v, facts) and fits(v, x, facts) for x, v in solution.items())
        needs = (_at(fact, solution) for fact in (*domain, *(Fact(gap, NIL) for gap in gaps)))
        if not (allowed and all(holds(need, facts) for need in needs)):
            raise NotProved(f"Could not prove that solution {number} is a solution")
    necessary = [remainder(each, facts) for gap in gaps for each in _instances(gap, every)]
    for root in _candidates(necessary, list(unknowns), facts):
        same = (all(vanishes(root[x] - s[x], facts) for x in unknowns) for s in claimed)
        if not (any(same) or _is_barred(root, domain, facts)):
            raise NotProved("Could not rule out a solution that is not listed")


def _at(fact: Fact, values: Solution) -> Fact:
    ranges = tuple(t.Range(*(t.replace(end, values) for end in span)) for span in fact.ranges)
    return Fact(t.replace(fact.gap, values), fact.allowed, ranges)


def _is_barred(root: Solution, domain: Sequence[Fact], facts: Facts) -> bool:
    for x, value in root.items():
        number = normal(value, facts)
        properties = x.assumptions0.items() if number.is_Rational else ()
        if any(getattr(number, f"is_{name}") is (not truth) for name, truth in properties):
            return True
        if holds(Fact(value, ANY & ~declared(x)), facts):
            return True
    outside = (fact._replace(allowed=ANY & ~fact.allowed) for fact in domain if not fact.ranges)
    return any(holds(_at(fact, root), facts) for fact in outside)


def _instances(gap: sp.Expr, x: sp.Symbol | None) -> Iterator[sp.Expr]:
    """What is zero if `gap` is zero for every x: its derivatives at 0, or a few of its values."""
    if x is None:
        yield gap
    elif x.assumptions0 in (
        sp.Dummy().assumptions0,
        sp.Dummy(real=True).assumptions0,
    ) and is_smooth(gap, x):
        for _ in range(4):
            yield t.replace(gap, {x: t.ZERO})
            gap = derivative(gap, x, 0)
    else:
        yield from (
            t.replace(gap, {x: at}) for at in map(sp.Integer, range(4)) if fits(at, x, Facts())
        )


def _coefficients(gap: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Those of a polynomial in x, highest first. [] if the normal form is none."""
    found: dict[int, sp.Expr] = {}
    for term in t.terms(gap):
        constant, power = t.apart(t.factors(term), x, sp.Mul)
        base, count = (x, t.ZERO) if power == 1 else power.as_base_exp()
        if not (base == x and count.is_Integer and 0 <= count <= MAX_DEGREE):
            return []
        found[int(count)] = found.get(int(count), t.ZERO) + constant
    return [found.get(count, t.ZERO) for count in range(max(found), -1, -1)]


def _roots(coefficients: list[sp.Expr]) -> list[sp.Expr]:
    """SymPy's guess, which the caller multiplies back."""
    if len(coefficients) == 2:
        return [-coefficients[1] * t.power(coefficients[0], -1)]
    if any(t.is_huge(number) for c in coefficients for number in c.atoms(sp.Rational)):
        return []
    letters = Letters(*coefficients)
    found = sp.roots(sp.Poly([letters(c) for c in coefficients], sp.Dummy()), multiple=True)
    plain = all(not root.atoms(sp.Function) for root in found)
    return [letters.back(root) for root in found] if plain else []


def _candidates(gaps: list[sp.Expr], unknowns: list[sp.Symbol], facts: Facts) -> list[Solution]:
    """A list that holds every solution. It divides only by what is surely not zero."""

    def known_nonzero(value: sp.Expr) -> bool:
        return t.free(value).isdisjoint(unknowns) and holds(Fact(value, NONZERO), facts)

    if any(map(known_nonzero, gaps)):
        return []
    for gap, x in ((gap, x) for gap in gaps for x in unknowns):
        coefficients, others = _coefficients(gap, x), [y for y in unknowns if y != x]
        if len(coefficients) < 2 or not known_nonzero(coefficients[0]):
            continue
        roots, sure = _roots(coefficients), assume(facts, Fact(coefficients[0], NONZERO))
        if len(coefficients) > 2 and not all(defined(root, sure) for root in roots):
            continue
        if vanishes(gap - coefficients[0] * sp.Mul(*(x - root for root in roots)), facts):
            return [
                {x: t.replace(root, rest), **rest}
                for root in roots
                for rest in _candidates(
                    [remainder(t.replace(g, {x: root}), facts) for g in gaps], others, facts
                )
            ]
    if unknowns:
        raise NotProved(f"Could not find every solution for {unknowns}; a coefficient may be zero")
    return [{}]
