"""A place in a statement: the sums round it, and what it needs to have a value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import sympy as sp

from encoder_lib.proof.core import forms
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.facts import NONZERO, REAL, Fact, Facts
from encoder_lib.proof.core.signs import fits, has
from encoder_lib.proof.core.sums import is_short
from encoder_lib.proof.core.trees import symbols

_COUNTING = sp.Dummy(integer=True, positive=True).assumptions0.items()


class Need(NamedTuple):
    """A fact that must hold. Unless it is proved, `condition` is assumed or `refusal` is raised.

    `assumed` is what the condition says. `like` is a symbol whose declaration the gap must fit.
    """

    fact: Fact
    condition: sp.Basic | None = None
    assumed: Fact | None = None
    refusal: str = ""
    like: sp.Symbol | None = None


@dataclass(frozen=True)
class Scope:
    """A place in a statement. Call it on an expression that stands there, to get its term."""

    needs: list[Need]
    #: What symbols stand for, such as the indices of the sums round this place.
    values: Mapping[sp.Basic, sp.Expr] = field(default_factory=dict)
    #: For each of those sums, outermost first: its class, its limit as written, and its range.
    binders: tuple[tuple[type, sp.Tuple | None, t.Range | None], ...] = ()
    #: 1 where this branch of a Piecewise is taken and 0 elsewhere, then the same as written.
    branch: tuple[sp.Expr, sp.Basic] = (t.ONE, sp.true)
    #: The variables of the derivatives round this place, each as often as its order.
    by: tuple[sp.Symbol, ...] = ()
    done: dict = field(default_factory=dict, init=False)

    @property
    def ranges(self) -> tuple[t.Range, ...]:
        return tuple(span for _, _, span in self.binders if span)

    @cached_property
    def facts(self) -> Facts:
        return Facts().over(*self.ranges)

    def __call__(self, node: sp.Basic) -> sp.Expr:
        if node not in self.done:
            self.done[node] = self._term(sp.sympify(node))
        return self.done[node]

    def _term(self, node: sp.Basic) -> sp.Expr:
        raise NotImplementedError

    def name(self, x: sp.Basic) -> sp.Symbol:
        return t.Name(x.name, **x.assumptions0) if isinstance(x, sp.IndexedBase) else self(x)

    def _open(self, fact: Fact) -> Fact | None:
        """The fact over the ranges that it depends on, or None if it plainly holds there.

        It may not rely on any other sum having a term, so what needs it can leave that sum.
        """
        gap, allowed, ranges = fact
        for span in reversed(self.ranges):
            if span.at in t.free(sp.Tuple(gap, *(end for each in ranges for end in each))):
                ranges = (span, *ranges)
        return None if has(gap, allowed, Facts().over(*ranges)) else Fact(gap, allowed, ranges)

    def demand(self, gap: sp.Expr, allowed: int, refusal: str) -> None:
        if fact := self._open(Fact(gap, allowed)):
            self.needs.append(Need(fact, refusal=refusal))

    def require(self, fact: Fact, written: sp.Basic) -> None:
        """Note a condition, as holding at every index that it depends on."""
        if not (everywhere := self._open(fact)):
            return
        ranges = fact.ranges
        for kind, limit, span in reversed(self.binders):
            if limit and limit[0] in symbols(written):
                ranges = (span, *ranges) if span else ranges
                if kind is sp.Sum and isinstance(written, sp.Ne) and written.rhs == 0:
                    written = sp.Ne(sp.Product(written.lhs, limit), 0, evaluate=False)
                else:
                    written = forms.ForAll(written, limit)
        self.needs.append(Need(everywhere, written, fact._replace(ranges=ranges)))

    def nonzero(self, written: sp.Expr) -> sp.Expr:
        """A divisor's term. In a branch that is not taken, it is replaced by 1."""
        value, (taken, condition) = self(written), self.branch
        if taken != 1 and self._open(Fact(value, NONZERO)):
            value = taken * value + 1 - taken
            written = sp.Piecewise((written, condition), (1, True), evaluate=False)
        self.require(Fact(value, NONZERO), sp.Ne(written, 0, evaluate=False))
        return value

    def real(self, written: sp.Expr) -> sp.Expr:
        self.demand(self(written), REAL, f"{plain(written)} is compared, but may not be real")
        return self(written)

    def order(self, value: sp.Expr) -> int:
        """How often it is differentiated."""
        return sum(x in t.free(value) for x in self.by)

    def enter(self, kind: type, limit: sp.Tuple, least: int | None = None) -> Self:
        """The scope inside a sum, or the like. Its length must have the signs `least`."""
        if len(limit) != 3 or not isinstance(limit[0], sp.Symbol):
            raise NotProved(f"The limits {plain(limit)} must be (index, low, high), in integers")
        span = t.Range(t.numbered(t.Index, self.facts.depth + 1), self(limit[1]), self(limit[2]))
        if not (t.is_integer(span.low) and t.is_integer(span.high)):
            raise NotProved(f"The limits {plain(limit)} must be declared integers")
        if least:
            refusal = f"The range {plain(limit)} may run backwards or be empty; bound its length"
            self.demand(span.length, least, refusal)
        inner = self.within(kind, limit, span.at, span)
        plainly = span.low == 1 and limit[0].assumptions0.items() <= _COUNTING
        if not (plainly or fits(span.at, limit[0], inner.facts)):
            refusal = f"The index of {plain(limit)} takes values that its assumptions bar"
            self.needs.append(
                Need(Fact(span.at, REAL, inner.ranges), refusal=refusal, like=limit[0])
            )
        return inner

    def within(self, kind: type, limit: sp.Tuple | None, at: sp.Expr, span: t.Range | None) -> Self:
        values = {**self.values, limit[0]: at} if limit else self.values
        hidden = limit and limit[0] in symbols(self.branch[1])  # the branch means another index
        branch = (t.ONE, sp.true) if hidden else self.branch
        return replace(
            self, values=values, binders=(*self.binders, (kind, limit, span)), branch=branch
        )

    def each(self, limits: Sequence[sp.Tuple]) -> Iterator[Self]:
        """The scope at every index of the limits, outermost first. Short ranges are written out."""
        if not limits:
            yield self
            return
        inner = self.enter(forms.ForAll, limits[0])
        span = inner.ranges[-1]
        if is_short(span) and span.length <= 8:
            for count in range(span.length):
                yield from self.within(forms.ForAll, limits[0], span.low + count, None).each(
                    limits[1:]
                )
        else:
            yield from inner.each(limits[1:])
