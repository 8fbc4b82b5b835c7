"""A statement's sides, what is assumed, and the questions that a prover may ask of them."""

from collections.abc import Iterable, Mapping

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.admit import admit, check_names, check_reading, hypothesis
from encoder_lib.proof.core.cases import assume
from encoder_lib.proof.core.equality import equal
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.facts import NIL, REAL, RELATIONS, Fact, Facts
from encoder_lib.proof.core.inequality import holds
from encoder_lib.proof.core.scope import Need
from encoder_lib.proof.core.signs import fits
from encoder_lib.proof.core.translate import Translator
from encoder_lib.proof.core.trees import nodes, size
from encoder_lib.proof.core.words import same_words

#: A term that could not be shown to have its sign, and the facts that it was tried under.
Stuck = tuple[sp.Expr, Facts]


class Statement:
    """`given` are hypotheses. `lemmas` are relations that are proved where the hypotheses hold.

    `conditions` are the hypotheses, and whatever else must hold for the sides to have a value.
    """

    def __init__(self, sides: Iterable, given: Iterable = (), lemmas: Iterable = ()) -> None:
        self.sides = [admit(side) for side in sides]
        self.conditions = list(given)
        stated = [hypothesis(item) for item in self.conditions]
        self.lemmas = [hypothesis(item) for item in lemmas]
        self.parts = nodes(*self.sides, *stated, *self.lemmas)
        check_reading([*self.sides, *self.lemmas], stated)
        self.facts = Facts()
        self.assumed: list[Fact] = []
        self.scope = Translator([])

        self.equations = [item for item in (*stated, *self.lemmas) if _of_matrices(item)]
        for item in (*sorted(stated, key=size), *self.lemmas):  # n ≥ m, before a sum from m to n
            self._take(item)

    def _take(self, item: sp.Basic) -> None:
        found = list(self.scope.facts_of(item))
        determinants = any(isinstance(part, sp.Determinant) for part in self.parts)
        if determinants and _of_matrices(item) and item.lhs.shape[0] == item.lhs.shape[1]:
            left, right = (self.scope(sp.Determinant(side)) for side in item.args)
            found.append(Fact(left - right, NIL))
        self.settle(self.scope.needs)
        for fact in found:
            self._assume(fact)

    def _assume(self, fact: Fact) -> None:
        if any(isinstance(x, t.Index) for x in t.free(t.closed(fact.gap, *fact.ranges[::-1]))):
            raise NotProved("A condition depends on an index that it does not name")
        self.assumed.append(fact)
        self.facts = assume(self.facts, fact)

    def settle(self, needs: list[Need]) -> None:
        """Prove each need, inner ones first, or make it a condition, or refuse. Empties `needs`."""
        for need in dict.fromkeys(needs):
            gap, _, ranges = need.fact
            inner = self.facts.over(*ranges)
            if fits(gap, need.like, inner) if need.like else holds(need.fact, self.facts):
                continue
            if need.assumed is None:
                raise NotProved(need.refusal)
            self.conditions.append(need.condition)
            self._assume(need.assumed)
        needs.clear()
        self.conditions = list(dict.fromkeys(self.conditions))

    def entries(self, *places: int) -> list[tuple[tuple[t.Range, ...], list[sp.Expr]]]:
        """The terms of these sides, entry by entry, each with the ranges of its indices."""
        found = self.scope.entries([self.sides[place] for place in places])
        rows = [(scope.ranges, terms) for scope, terms in found]
        self.settle(self.scope.needs)
        return rows

    def complete(self) -> None:
        """Find every condition that the sides need."""
        for place in range(len(self.sides)):
            self.entries(place)
        check_reading(self.sides, [hypothesis(item) for item in self.conditions])

    def why_not(self, left: int, relation: str, right: int) -> Stuck | None:
        """None if the relation between these two sides is proved."""
        rows, (one, other) = self.entries(left, right), (self.sides[left], self.sides[right])
        symbolic = relation == "==" and one.is_Matrix and not isinstance(one, sp.MatrixBase)
        if symbolic and same_words(one, other, self.equations, self.scope, self.facts):
            return None
        for ranges, (a, b) in rows:
            facts = self.facts.over(*ranges)
            if relation == "==":
                proved = equal(a, b, facts)
            else:
                real = relation == "!=" or any(holds(Fact(x, REAL), facts) for x in (b, a))
                proved = real and holds(Fact(a - b, RELATIONS[relation]), facts)
            if not proved:
                return a - b, facts
        return None

    def names(self, *symbols: sp.Basic) -> None:
        """Refuse a symbol that only shares its name with one of the statement's."""
        check_names([*self.parts, *nodes(*symbols)])

    def instance(self, values: Mapping[sp.Symbol, sp.Expr], *sides: sp.Expr) -> list[Fact]:
        """That two sides are equal, with values for symbols. The values must fit the symbols."""
        found = Translator([], values).entries(sides)
        return [Fact(left - right, NIL, scope.ranges) for scope, (left, right) in found]


def _of_matrices(item: sp.Basic) -> bool:
    return isinstance(item, sp.Eq) and bool(item.lhs.is_Matrix and item.rhs.is_Matrix)


def settled(relation: sp.Basic) -> bool:
    """Whether a relation or a `ForAll` follows from its symbols' declarations alone.

    Its own divisors are taken not to be zero, as whoever asks has asked about them before.
    """
    if relation is sp.true or relation is sp.false:
        return relation is sp.true
    try:
        scope = Translator([])
        found = list(scope.facts_of(hypothesis(relation)))
        demands = [need.fact for need in scope.needs if need.assumed is None]
        return all(holds(fact, Facts()) for fact in (*demands, *found))
    except NotProved:
        return False
