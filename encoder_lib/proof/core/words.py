"""Matrices of symbolic size as sums of products, kept in order. This is what cancels A A⁻¹."""

from collections.abc import Sequence
from functools import reduce

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.equality import vanishes
from encoder_lib.proof.core.facts import NONZERO, POSITIVE, Facts
from encoder_lib.proof.core.scope import Scope
from encoder_lib.proof.core.signs import has

#: A letter is (matrix, whether it is transposed, exponent). A word is a product of letters.
Word = tuple[tuple[sp.Expr, bool, sp.Expr], ...]
Words = list[tuple[sp.Expr, Word]]  # a sum, each word with its coefficient

MAX_POWER = 16
MAX_REWRITES = 20


def same_words(
    left: sp.Expr, right: sp.Expr, equations: Sequence[sp.Eq], scope: Scope, facts: Facts
) -> bool:
    """Whether two matrices are equal. Each inverse in them must be known to exist."""
    gap = _words(left, scope) + [(-weight, word) for weight, word in _words(right, scope)]
    pairs = [tuple(_words(side, scope) for side in equation.args) for equation in equations]
    for rules in ([], pairs, [pair[::-1] for pair in pairs]):
        weights: dict[Word, sp.Expr] = {}
        for weight, word in _rewritten(gap, rules):
            weights[word] = weights.get(word, t.ZERO) + weight
        if all(vanishes(weight, facts) for weight in weights.values()):
            return True
    return False


def _words(matrix: sp.Expr, scope: Scope, flipped: bool = False) -> Words:
    if isinstance(matrix, sp.Identity | sp.ZeroMatrix):
        return [(t.ONE, ())] if isinstance(matrix, sp.Identity) else []
    if not matrix.is_Matrix:
        return [(scope(matrix), ())]
    if isinstance(matrix, sp.Transpose):
        return _words(matrix.arg, scope, not flipped)
    if isinstance(matrix, sp.MatAdd):
        return [word for part in matrix.args for word in _words(part, scope, flipped)]
    if isinstance(matrix, sp.MatMul):
        parts = matrix.args[::-1] if flipped else matrix.args
        return reduce(_times, (_words(part, scope, flipped) for part in parts))
    if not isinstance(matrix, sp.MatPow):
        return [(t.ONE, ((matrix, flipped, t.ONE),))]
    base, exponent = _words(matrix.base, scope, flipped), scope(matrix.exp)
    if exponent.is_Integer and 0 <= exponent <= MAX_POWER:
        return reduce(_times, [base] * exponent, [(t.ONE, ())])
    if len(base) == 1:
        weight, word = base[0]
        square = all(letter.shape == matrix.shape for letter, _, _ in word)
        # An empty matrix has an inverse even if its factor is 0.
        safe = has(weight, NONZERO, Facts()) or has(scope(matrix.shape[0]), POSITIVE, Facts())
        if square and safe and (exponent == -1 or len(word) == 1):
            letters = [(letter, turned, count * exponent) for letter, turned, count in word[::-1]]
            return [(t.power(weight, exponent) if weight != 1 else weight, _joined(letters))]
    return [(t.ONE, _joined([(matrix.base, flipped, exponent)]))]


def _times(left: Words, right: Words) -> Words:
    return [(a * b, _joined(one + other)) for a, one in left for b, other in right]


def _joined(letters: Sequence) -> Word:
    """Add up the exponents of neighbours, and then spell out small powers."""
    merged: list = []
    for letter, turned, count in letters:
        if merged and merged[-1][:2] == (letter, turned):
            count += merged.pop()[2]
        merged += [(letter, turned, count)] if count != 0 else []
    spelt = []
    for letter, turned, count in merged:
        small = count.is_Integer and abs(count) <= MAX_POWER
        spelt += (
            [(letter, turned, sp.sign(count))] * abs(count) if small else [(letter, turned, count)]
        )
    return tuple(spelt)


def _rewritten(words: Words, rules: Sequence[tuple[Words, ...]]) -> Words:
    """Put each rule's right side for its left, where that is one word."""
    usable = [
        (old[0][1], new) for old, new in rules if len(old) == 1 and old[0][0] == 1 and old[0][1]
    ]

    def once(weight: sp.Expr, word: Word) -> Words:
        for old, new in usable:
            for at in range(len(word)):
                if word[at : at + len(old)] == old:
                    return reduce(
                        _times, ([(weight, word[:at])], new, [(t.ONE, word[at + len(old) :])])
                    )
        return [(weight, word)]

    for _ in range(MAX_REWRITES):
        before, words = words, [found for each in words for found in once(*each)]
        if words == before or len(words) > 1000:
            break
    return words
