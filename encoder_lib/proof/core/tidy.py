"""Tidying a large term without multiplying anything out."""

import sympy as sp

from encoder_lib.proof.core import sums
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.cases import assume, with_terms
from encoder_lib.proof.core.facts import NIL, POSITIVE, Fact, Facts
from encoder_lib.proof.core.normal import normal
from encoder_lib.proof.core.signs import has, signs, standing
from encoder_lib.proof.core.trees import remember


@remember
def tidied(value: sp.Expr, facts: Facts) -> sp.Expr:
    """An equal term, with known conditions settled, and constants and reorderings out of sums."""
    if not value.args or isinstance(value, sp.Tuple):
        return value
    if isinstance(value, t.Item) or (isinstance(value, t.BITS) and not t.inside(value, t.Over)):
        return normal(value, facts)
    if not isinstance(value, t.Over):
        value = t.rebuilt(value, [tidied(arg, facts) for arg in value.args])
        if not isinstance(value, t.BITS):
            return value
        return {NIL: t.ZERO, POSITIVE: t.ONE}.get(signs(value, with_terms(value, facts)), value)
    term, (index, low, high) = t.opened(value, facts.depth)
    span = t.Range(index, normal(low, facts), normal(high, facts))
    term, outside = _unguarded(tidied(term, facts.over(span)), facts.over(span)), t.ONE
    if term == 0:
        return term
    if isinstance(value, t.Total) and has(span.length, POSITIVE, facts):
        outside, term = t.apart(t.factors(term), index, sp.Mul)
    if term == 1:
        return outside * (span.length if isinstance(value, t.Total) else 1)
    kind = type(value)
    return outside * (sums.reordered(term, span, facts, kind) or t.closed(term, span, kind=kind))


def _unguarded(term: sp.Expr, facts: Facts) -> sp.Expr:
    """Drop a test for an empty sum, if the term is 0 anyway wherever the sum is."""
    for test in standing(term, t.Null, facts):
        if isinstance(test.args[0], t.Total) and _is_safe(term, test):
            other, empty = t.replace(term, {test: t.ZERO}), assume(facts, Fact(test.args[0], NIL))
            if tidied(other, empty) == 0 and tidied(term, empty) == 0:
                term = other
    return term


def _is_safe(term: sp.Expr, bit: sp.Expr) -> bool:
    """Whether the term has a value whatever the bit is."""
    if term == bit or bit not in t.inside(term, t.Null):
        return True
    if isinstance(term, t.Total):
        return _is_safe(term.args[0], bit) and not t.inside(sp.Tuple(*term.args[2:]), t.Null)
    whole = term.is_Add or term.is_Mul or isinstance(term, t.Exp)
    return whole and all(_is_safe(arg, bit) for arg in term.args)
