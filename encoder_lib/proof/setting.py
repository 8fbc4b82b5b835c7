"""What every prover does round the core's verdict: before it, and to make a result of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from encoder_lib.proof import opinion
from encoder_lib.proof.core import forms
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.statement import Statement, settled
from encoder_lib.proof.core.trees import nodes, remember
from encoder_lib.proof.matrices import Sizes
from encoder_lib.proof.moments import assumed_moments
from encoder_lib.proof.results import Proof, Refutation, issue
from encoder_lib.proof.sizes import fixed_sizes
from encoder_lib.proof.tensors import SymbolTensor, align


def listed(given: Any) -> list:
    return list(given) if isinstance(given, Iterable) else [given]


def bare(side: sp.Expr) -> sp.Expr:
    """A side without the mark of its run, whose needs are proved or are conditions by now."""
    return side.args[0] if isinstance(side, forms.Traced) else side


class Setting:
    """The sides of a statement as written, and its conditions."""

    def __init__(
        self, sides: Sequence[Any], given: Any, intrinsic_size: bool, complete: bool = True
    ) -> None:
        if any(isinstance(side, SymbolTensor) for side in sides):
            sides = align(*sides)
        self.given = [item for item in listed(given) if item is not sp.true]  # such as n >= 1
        self.lemmas = [item for item in self.given if isinstance(item, Proof)]
        self.intrinsic_size = intrinsic_size
        stated = [item for item in self.given if not isinstance(item, Proof)]
        stated += [condition for lemma in self.lemmas for condition in lemma.conditions]
        for lemma in self.lemmas:
            if not lemma.statement.is_Relational:
                raise NotProved(f"{plain(lemma.statement)} cannot be used as a hypothesis")
        self.core = Statement(sides, stated, (lemma.statement for lemma in self.lemmas))
        self.sides = self.core.sides
        self.moments = assumed_moments(self.core.parts)
        if complete:
            self.core.complete()
            self.demand_an_example()

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        return tuple(dict.fromkeys([*self.core.conditions, *self.moments]))

    def demand_an_example(self) -> None:
        """Anything follows from a contradiction, so the conditions must hold somewhere."""
        if self.conditions and not opinion.has_example(self.conditions):
            conditions = ", ".join(map(plain, self.conditions))
            raise NotProved(f"No values were found that meet the conditions: {conditions}")

    def keep_out_of_moments(self, *varying: sp.Basic | None) -> None:
        """Moments are conditions, so they must not hold a symbol that the statement varies."""
        for x in (x for x in varying if x is not None):
            if any(moment.rhs.has(x) for moment in self.moments):
                raise NotProved(f"The moments must not hold {x}; work them out first, with doit()")

    @cached_property
    def sizes(self) -> Sizes:
        own = fixed_sizes(self.sides, self.conditions, self.intrinsic_size)
        return tuple(sorted({*own, *(n for lemma in self.lemmas for n in lemma.fixed_sizes)}))

    def in_range(self) -> "Setting | None":
        """The same, given that each entry of a tensor exists. None if that adds nothing."""
        bounds = dict.fromkeys(_bounds(sp.Tuple(*self.sides)))
        new = [bound for bound in bounds if bound not in self.conditions and not settled(bound)]
        return Setting(self.sides, [*self.given, *new], self.intrinsic_size) if new else None

    def proof(
        self, statement: sp.Basic, rows: Callable[[], Sequence[str]], also: Sequence = ()
    ) -> Proof:
        """`also` are further conditions, which bound no size."""
        conditions = (*self.conditions, *also)
        if undeclared := _undeclared(self.core.parts):
            for size in undeclared - _undeclared(nodes(statement, *conditions)):
                raise NotProved(
                    f"A lemma or a step holds only where {plain(size)}, the size of a matrix, is a "
                    "whole number, and the statement does not say so. Declare it with integer=True"
                )
        fields = {"conditions": conditions, "fixed_sizes": self.sizes, "_rows": rows}
        return issue(Proof, statement=statement, **fields)

    def refutation(self, left: int, relation: str, right: int, at: Mapping) -> Refutation | None:
        """A point at which the relation between these two sides fails."""
        one, other = self.sides[left], self.sides[right]
        found = opinion.counterexample((bare(one), relation, bare(other)), self.conditions, at)
        if found is None:
            return None
        stated = nodes(*(item for item in self.given if not isinstance(item, Proof)))
        for call in (x for x in stated if isinstance(x, AppliedUndef) and x.free_symbols):
            raise NotProved(
                f"Could not decide: the hypothesis about {plain(call)} is read at that one point. "
                "If it is meant everywhere, put the formula in its place"
            )
        point, values, entry = found
        return issue(
            Refutation,
            statement=related(one, relation, other),
            conditions=self.conditions,
            fixed_sizes=self.sizes,
            at=MappingProxyType(dict(sorted(point.items(), key=_sizes_first))),
            values=values,
            entry=entry,
            _relation=relation,
        )


def related(left: sp.Expr, relation: str, right: sp.Expr) -> sp.Basic:
    """The relation as SymPy writes it. An inequality of matrices is one for each entry."""
    if relation != "==" and left.is_Matrix:
        pairs = zip(left.args[2], right.args[2], strict=True)
        return sp.Tuple(*(related(a, relation, b) for a, b in pairs))
    return sp.Rel(left, right, relation, evaluate=False)


def _undeclared(parts: Iterable[sp.Basic]) -> set[sp.Expr]:
    """The sizes of matrices that are whole numbers only because the matrix exists."""
    sizes = (sp.sympify(size) for part in parts if part.is_Matrix for size in part.shape)
    return {size for size in sizes if not size.is_integer}


def _sizes_first(item: tuple) -> tuple:
    key = item[0]
    if isinstance(key, sp.Indexed):
        return 2, str(key.base), tuple(map(int, key.indices))
    return int(key.is_integer is not True), str(key), ()


@remember
def _bounds(node: sp.Basic) -> tuple[sp.Basic, ...]:
    """What keeps each free index of a tensor within its shape."""
    found = [bound for arg in node.args for bound in _bounds(arg)]
    if isinstance(node, sp.Indexed) and node.base.shape:
        for index, size in zip(node.indices, node.base.shape, strict=True):
            if not index.has(forms.Reordering):
                found += [sp.Le(a, b, evaluate=False) for a, b in ((1, index), (index, size))]
    own = {limit[0] for limit in getattr(node, "limits", ())}
    return tuple(bound for bound in dict.fromkeys(found) if not bound.free_symbols & own)


def confirm(complaint: str | None) -> None:
    """The rules have said yes. If numbers say no, one of them is at fault: nothing is proved."""
    if complaint:
        raise NotProved(f"Could not decide: the rules accept the statement. {complaint}")
