"""What is known at a place in a proof, and the arithmetic of signs.

A *sign set* says what a number may be: negative, zero, positive, or not real.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import sympy as sp

from encoder_lib.proof.core.terms import Range, level
from encoder_lib.proof.core.trees import remember

NEGATIVE, NIL, POSITIVE, UNREAL = EACH = 1, 2, 4, 8
NONNEGATIVE, NONPOSITIVE = NIL | POSITIVE, NIL | NEGATIVE
REAL = NEGATIVE | NIL | POSITIVE
ANY = REAL | UNREAL
NONZERO = ANY & ~NIL
#: For each relation, the sign set of left − right.
RELATIONS = {
    "==": NIL, "!=": NONZERO, ">": POSITIVE, ">=": NONNEGATIVE, "<": NEGATIVE, "<=": NONPOSITIVE,
}  # fmt: skip


def within(found: int, allowed: int) -> bool:
    return not found & ~allowed


def _for_sets(rule: Callable[[int, int], int]) -> Callable[[int, int], int]:
    """Extend a rule for two single signs, the lesser first, to sign sets."""

    @cache
    def apply(left: int, right: int) -> int:
        found = {rule(*sorted((a, b))) for a in EACH if a & left for b in EACH if b & right}
        return sum(sign for sign in EACH if any(sign & each for each in found))

    return apply


@_for_sets
def plus(a: int, b: int) -> int:
    if b == UNREAL:
        return ANY if a == UNREAL else UNREAL
    return REAL if (a, b) == (NEGATIVE, POSITIVE) else b if a == NIL else a


@_for_sets
def times(a: int, b: int) -> int:
    if NIL in (a, b):
        return NIL
    if b == UNREAL:
        return NONZERO if a == UNREAL else UNREAL
    return POSITIVE if a == b else NEGATIVE


@_for_sets
def larger(a: int, b: int) -> int:
    return b & REAL


def raised(base: int, exponent: sp.Rational) -> int:
    zero = base & NIL if exponent > 0 else 0
    if base & UNREAL or (base & NEGATIVE and not exponent.is_Integer):
        return zero | NONZERO
    return zero | (base & ~NIL if exponent.p % 2 else POSITIVE)


def summed(term: int, length: int) -> int:
    return term | plus(term, term) | length & NIL


def declared(symbol: sp.Symbol) -> int:
    truths = {NEGATIVE: symbol.is_negative, NIL: symbol.is_zero, POSITIVE: symbol.is_positive}
    possible = sum(sign for sign, truth in truths.items() if truth is not False)
    return possible if symbol.is_real else possible | UNREAL


class Fact(NamedTuple):
    """`gap` has one of the `allowed` signs, at every index of the `ranges` (outermost first)."""

    gap: sp.Expr
    allowed: int
    ranges: tuple[Range, ...] = ()


@remember
def _ends(span: Range) -> tuple[Fact, Fact]:
    return Fact(span.at - span.low, NONNEGATIVE), Fact(span.high - span.at, NONNEGATIVE)


@dataclass(frozen=True)
class Facts:
    """`depth` is the level of the last open index. `unfold` names an optional rule to apply."""

    known: tuple[Fact, ...] = ()
    general: tuple[Fact, ...] = ()
    depth: int = 0
    unfold: str = ""

    @cached_property
    def _hash(self) -> int:
        return hash((self.known, self.general, self.depth, self.unfold))

    def __hash__(self) -> int:
        return self._hash

    def add(self, *facts: Fact) -> "Facts":
        known = (*self.known, *(fact for fact in facts if not fact.ranges))
        general = (*self.general, *(fact for fact in facts if fact.ranges))
        return replace(self, known=(*dict.fromkeys(known),), general=(*dict.fromkeys(general),))

    def over(self, *ranges: Range) -> "Facts":
        """The facts inside a sum over these ranges."""

        depth = max([self.depth, *(level(each.at) for each in ranges)])
        return replace(self, depth=depth).add(*(fact for each in ranges for fact in _ends(each)))

    def unfolding(self, rule: str) -> "Facts":
        return replace(self, unfold=rule)

    def particular(self) -> "Facts":
        return replace(self, general=())
