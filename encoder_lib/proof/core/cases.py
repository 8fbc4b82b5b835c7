"""Ways to break a question up: into cases, into factors, and into the terms of a sum."""

from collections.abc import Iterator
from math import lcm

import sympy as sp

from encoder_lib.proof.core import sums
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.facts import (
    ANY,
    NEGATIVE,
    NIL,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    Fact,
    Facts,
    times,
)  # fmt: skip
from encoder_lib.proof.core.normal import common_factor, fraction, normal
from encoder_lib.proof.core.signs import has, in_range, signs, standing
from encoder_lib.proof.core.trees import size

MAX_FACTORED = 120  # leaves


def assume(facts: Facts, fact: Fact) -> Facts:
    """The facts with one more, in each form that a later step may meet."""
    gap, allowed, ranges = fact
    inner = facts.over(*ranges)
    forms = [(gap, allowed), (form := normal(gap, inner), allowed)]
    top, bottom = fraction(form, inner)
    if (below := signs(bottom, inner) & NONZERO) in (POSITIVE, NEGATIVE):
        forms.append((common_factor(top, POSITIVE, inner)[1], times(allowed, below)))
    if not allowed & NIL:  # nor is any factor zero
        parts = [*t.factors(gap), *t.factors(factorised(top, inner))]
        forms += [(p.base if p.is_Pow else p, NONZERO) for p in parts if not p.is_Rational]
    if isinstance(gap, t.Total):
        term, span = t.opened(gap, inner.depth)
        if has(term, NONNEGATIVE, inner.over(span)):  # terms that cannot cancel
            if allowed == NIL:
                facts = assume(facts, Fact(term, NIL, (*ranges, span)))
            elif not allowed & NIL and (weights := weights_of(term, span, inner)) != gap:
                facts = assume(facts, Fact(weights, POSITIVE, ranges))
    return facts.add(*(Fact(form, found, ranges) for form, found in forms))


def weights_of(term: sp.Expr, span: t.Range, facts: Facts) -> sp.Expr:
    """Σ w, from Σ w p with each p positive. If no w is negative, both are 0 or neither is."""
    weights = (f for f in t.factors(term) if not has(f, POSITIVE, facts.over(span)))
    return t.closed(sp.Mul(*weights), span)


def split(value: sp.Expr, facts: Facts) -> list[tuple[sp.Expr, Facts]]:
    """The value where some condition in it holds, and where it does not. [] if it has none."""
    conditions = standing(value, t.BITS, facts)
    if not conditions:
        return []
    bit = min(conditions, key=size)
    gap, yes, no = {
        t.Step: (bit.args[0], NONNEGATIVE, NEGATIVE),
        t.Null: (bit.args[0], NIL, NONZERO),
    }.get(type(bit), (bit - 1, NIL, NEGATIVE))
    possible = signs(gap, with_terms(gap, facts)) & signs(normal(gap, facts), facts)
    return [
        (t.replace(value, {bit: truth}), assume(facts, Fact(gap, allowed)))
        for truth, allowed in ((t.ONE, yes), (t.ZERO, no))
        if possible & allowed or not possible  # facts that contradict each other allow anything
    ]


class Letters:
    """Normal forms as polynomials, with a letter for each factor, for SymPy's algebra."""

    def __init__(self, *values: sp.Expr) -> None:
        self.letters: dict[sp.Expr, sp.Dummy] = {}
        self.units: dict[sp.Expr, int] = {}  # e^(u/2) and eᵘ are one letter and its square
        for power in (power for value in values for power in t.inside(value, t.Exp)):
            number, rest = power.args[0].as_coeff_Mul()
            self.units[rest] = lcm(self.units.get(rest, 1), number.q)

    def __call__(self, part: sp.Expr) -> sp.Expr:
        if part.is_Add or part.is_Mul:
            return part.func(*map(self, part.args))
        if part.is_Pow and part.exp.is_Integer and part.exp > 0:
            return self(part.base) ** part.exp
        if isinstance(part, t.Exp):
            number, rest = part.args[0].as_coeff_Mul()
            if abs(count := number * self.units[rest]) <= 50:
                return self._letter(t.Exp(number * rest / abs(count))) ** abs(count)
        return part if part.is_Rational else self._letter(part)

    def _letter(self, part: sp.Expr) -> sp.Dummy:
        return self.letters.setdefault(part, sp.Dummy())

    def laws(self) -> Iterator[sp.Expr]:
        """Polynomials in the letters that are zero."""
        for part, letter in list(self.letters.items()):
            if part is sp.I:
                yield letter**2 + 1
            elif isinstance(part, t.Exp) and t.Exp(-part.args[0]) in self.letters:
                yield letter * self.letters[t.Exp(-part.args[0])] - 1

    def back(self, polynomial: sp.Expr) -> sp.Expr:
        return t.replace(polynomial, {letter: part for part, letter in self.letters.items()})


def factorised(value: sp.Expr, facts: Facts) -> sp.Expr:
    """A normal form as a product. SymPy's factors are multiplied back, as a check."""
    if not value.is_Add:
        return value
    common, rest = common_factor(value, ANY, facts)
    if size(rest) <= MAX_FACTORED and all(abs(p.exp) <= 12 for p in t.inside(rest, sp.Pow)):
        letters = Letters(rest)
        found = letters.back(sp.factor(letters(rest)))
        rest = found if normal(found - rest, facts) == 0 else rest
    return common * rest


def collected(value: sp.Expr, facts: Facts) -> Iterator[tuple[sp.Expr, t.Range]]:
    """Ways to write a normal form as one sum: each is a term and its range."""
    index = t.fresh(facts.depth, value)
    options = [list(_openings(term, index, facts)) for term in t.terms(value)]
    for span in dict.fromkeys(span for found in options for _, span in found):
        fitting = [[term for term, other in found if other == span] for found in options]
        if has(span.length, POSITIVE, facts):  # c is the sum of c/n
            spread = zip(fitting, t.terms(value), strict=True)
            fitting = [found or [term / span.length] for found, term in spread]
        for choice in range(min(3, max(map(len, fitting))) if all(fitting) else 0):
            yield sp.Add(*(found[min(choice, len(found) - 1)] for found in fitting)), span


def _openings(term: sp.Expr, index: sp.Symbol, facts: Facts) -> Iterator[tuple[sp.Expr, t.Range]]:
    for factor in t.factors(term):
        total, count = factor.as_base_exp()
        if isinstance(total, t.Total) and count.is_Integer and count > 0:
            rest = sp.Mul(*(f for f in t.factors(term) if f != factor), total ** (count - 1))
            inner, ranges = sums.flattened(*t.opened(total, t.level(index)), facts)
            for span in ranges:
                others = t.closed(inner, *(each for each in ranges if each != span))
                yield rest * t.replace(others, {span.at: index}), span._replace(at=index)


def with_terms(value: sp.Expr, facts: Facts) -> Facts:
    """Add that a largest term, or a sum of terms that are not negative, is at least each term."""
    items = standing(value, t.Item, facts)
    symbols = sorted((x for x in t.free(value) if not isinstance(x, t.Name)), key=t.named_key)
    symbols += [t.numbered(t.Index, level + 1) for level in range(facts.depth)]
    places = dict.fromkeys([*(at for item in items for at in item.args[1:]), *symbols, t.ONE])
    for whole in standing(value, t.Over, facts):
        term, span = t.opened(whole, facts.depth)
        each = signs(term, facts.over(span))
        if isinstance(whole, t.Top) or not each & ~NONNEGATIVE:
            several = isinstance(whole, t.Total) and has(span.length - 1, POSITIVE, facts)
            allowed = POSITIVE if several and each == POSITIVE else NONNEGATIVE
            for at in (at for at in places if in_range(at, span.low, span.high, facts)):
                one = normal(t.replace(term, {span.at: at}), facts)
                facts = facts.add(Fact(whole - one, allowed))
    return facts
