"""Cutting a long formula into named parts, each defined on a line of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence

import sympy as sp

from encoder_lib.proof.core.forms import Largest
from encoder_lib.proof.core.trees import nodes, remember
from encoder_lib.proof.display.matching import Line, among, named
from encoder_lib.proof.display.terms import (
    BINDERS,
    Index,
    Scope,
    Use,
    free,
    has_binder,
    is_place,
    terms_of,
    walk,
    weight,
)

LIGHT = 5  # a term of less weight is easier to read than to look up
MAX_PARTS = 60
NAMEABLE = (sp.Add, sp.Mul, sp.Sum, sp.Product, Largest, sp.Max, sp.Min, sp.Piecewise)


class Sheet:
    """The lines of one display: the sides that it is about, and the parts that those use."""

    def __init__(self, scope: Scope, sides: Sequence[Line]) -> None:
        self.scope, self.sides = scope, list(sides)
        self.parts: list[Line] = []
        places = [node.indices for s in sides for node in nodes(s.body) if node.is_Indexed]
        self.subscripts = {x for indices in places for x in indices if x.is_Symbol}

    def lines(self) -> list[Line]:
        """The sides, then the parts in use, each after all the lines that use it."""
        by_label = {part.label: part for part in self.parts}
        done: list[Line] = []

        def visit(line: Line) -> None:
            uses = [node for node in walk(line.body) if isinstance(node, Use)]
            uses.sort(key=lambda use: [self.scope.order(x)[1] for x in free(use)])  # q before k
            for label in (use.args[0] for use in reversed(uses)):
                if label in by_label:
                    part = by_label.pop(label)
                    visit(part)
                    done.append(part)

        for side in reversed(self.sides):
            visit(side)
        return [*self.sides, *reversed(done)]

    def define(self, term: sp.Basic, indices: Sequence[sp.Basic] | None = None) -> Line:
        """Give `term` a name wherever it stands."""
        part = self._part(term, indices)
        for line in [*self.sides, *self.parts]:
            line.body = named(line.body, part)
        self.parts.append(part)
        return part

    def _part(self, term: sp.Basic, indices: Sequence[sp.Basic] | None = None) -> Line:
        if indices is None:
            indices = [x for x in free(term) if isinstance(x, Index) or x in self.subscripts]
            indices.sort(key=self.scope.order)
            term = self._unpermuted(term, indices)
        own = {x: self.scope.index(x) for x in indices if x in free(term)}
        return Line(sp.Dummy(), tuple(own.values()), self.scope.fresh(term, own))

    def _unpermuted(self, term: sp.Basic, indices: Sequence[sp.Basic]) -> sp.Basic:
        """With i for π(i), where i stands nowhere else: a part reads s_ij, and its use s_π(i)j."""
        for place in (node for node in nodes(term) if node.is_Indexed and is_place(node)):
            index = place.indices[0]
            if index in indices and index not in free(self.scope.fresh(term, {place: sp.S.One})):
                term = self.scope.fresh(term, {place: index})
        return term

    def shorten(self, fits: Callable[[Line], bool]) -> None:
        """Name the idioms and the repeats, and then whatever makes a line too wide."""
        for choose in (self._idiom, self._repeat, lambda: self._excess(fits), self._repeat):
            while len(self.parts) < MAX_PARTS and (term := choose()) is not None:
                self.define(term)

    def lead_with(self, lengths: set, keep: Container) -> None:
        """Put first the indices of these lengths, in all parts but those to `keep`."""
        for part in (part for part in self.parts if part.label not in keep):
            first = sorted(part.indices, key=lambda x: self.scope.length[x] not in lengths)
            if tuple(first) != part.indices:
                renaming = Line(sp.Dummy(), tuple(first), Use(part.label, *part.indices))
                for line in [*self.sides, *self.parts]:
                    line.body = named(line.body, renaming)
                part.label, part.indices = renaming.label, renaming.indices

    def _terms(self) -> list[sp.Basic]:
        """Every term but those that are a whole line, or all that stands under its sums."""
        found = []
        for line in self.lines():
            top = line.body
            while isinstance(top, BINDERS):
                top = top.args[0]
            found += [term for inner in terms_of(top) for term in walk(inner)]
            found += [top] * bool(top is not line.body and top.is_Mul and softmax(top))
        return found

    def _idiom(self) -> sp.Basic | None:
        found = (mean(term) or softmax(term) for term in self._terms() if term.is_Mul)
        return max(filter(None, found), key=weight, default=None)

    def _repeat(self) -> sp.Basic | None:
        """The term whose name saves the most reading."""
        terms = [term for term in self._terms() if _worth_a_name(term)]
        alike = defaultdict(list)
        for term in terms:
            alike[_shape(term)].append(term)

        def saving(same: list[sp.Basic]) -> int:
            term, count = same[0], len(same)
            if term.is_Add or term.is_Mul:  # it may stand among other terms or factors too
                own = Counter(map(_shape, term.args))
                count = sum(
                    len(others)
                    for others in alike.values()
                    if others[0].func == term.func and own <= Counter(map(_shape, others[0].args))
                )
            return (count - 1) * weight(term)

        for same in sorted(filter(saving, alike.values()), key=saving, reverse=True):
            trial = self._part(same[0])
            after = (node for line in self.lines() for node in walk(named(line.body, trial)))
            if sum(isinstance(n, Use) and n.args[0] == trial.label for n in after) > 1:
                return same[0]
        return None

    def _excess(self, fits: Callable[[Line], bool]) -> sp.Basic | None:
        for line in self.lines():
            inner = [term for term in _off_the_spine(line.body) if _worth_a_name(term)]
            products = (term.args[0] for term in walk(line.body) if isinstance(term, sp.Sum))
            factors = [factor for product in products if product.is_Mul for factor in product.args]
            if nested := [term for term in inner if term in factors and has_binder(term)]:
                return max(nested, key=weight)
            if inner and not fits(line):
                return max(inner, key=weight)
        return None


def mean(product: sp.Basic) -> sp.Basic | None:
    """The factors (1/n) Σ of a product, where the sum has n terms."""
    for total in (factor for factor in product.args if isinstance(factor, sp.Sum)):
        _, low, high = total.args[1]
        share = sp.Mul.make_args(1 / (high - low + 1))
        if total.args[0].is_Mul or not all(factor in product.args for factor in share):
            continue
        return sp.Mul._from_args((*share, total))
    return None


def softmax(product: sp.Basic) -> sp.Basic | None:
    """The factors of a product that are one term of a sum over the whole of it."""
    for below in product.args:
        if below.is_Pow and below.exp == -1 and isinstance(below.base, sp.Sum):
            term, (index, _, _) = below.base.args
            for _, rest in among(sp.Mul.make_args(term), product.args, [index], {}):
                above = [factor for factor in product.args if factor not in rest]
                return sp.Mul._from_args((*above, below))
    return None


def _worth_a_name(term: sp.Basic) -> bool:
    if not isinstance(term, NAMEABLE) or is_place(term) or not term.is_commutative:
        return False
    return has_binder(term) or weight(term) >= LIGHT


def _off_the_spine(node: sp.Basic, summed: bool = False) -> Iterator[sp.Basic]:
    """The terms that can go without leaving a line that only renames its formula."""
    for term in terms_of(node):
        alone = node.is_Mul and sum(weight(factor) > 2 for factor in node.args) == 1
        if isinstance(node, BINDERS):
            yield from _off_the_spine(term, summed=True)
        elif (node.is_Add and not summed) or (alone and not summed and isinstance(term, BINDERS)):
            yield from _off_the_spine(term)
        else:
            yield from walk(term)


@remember
def _shape(node: sp.Basic) -> int:
    """The same for terms that differ only in their indices."""
    if isinstance(node, sp.Indexed | Use):
        return hash(node.args[0])
    if not terms_of(node):
        return 0 if isinstance(node, Index) else hash(node)
    return hash((node.func, *sorted(map(_shape, terms_of(node)))))
