"""A tensor as a formula for its entry."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import sympy as sp

from encoder_lib.proof import display
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.forms import Entries, Reordering, Traced
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.deadline import timed
from encoder_lib.proof.matrices import traced
from encoder_lib.proof.tensors.axes import (
    Axis,
    Place,
    coarsen,
    decompose,
    evident,
    flat,
    length,
    limits_of,
    refine,
)
from encoder_lib.proof.tensors.terms import new_places, substitute

Kind = Literal["real", "bool", "index"]


def _comparison(kind: type[sp.Rel]) -> Any:
    """`x <= y` at every entry, to prove or to give as a hypothesis."""
    return timed(lambda self, other: kind(*align(self, other), evaluate=False))


@dataclass(frozen=True, repr=False, eq=False)
class SymbolTensor:
    """A tensor of any size. `x[i, j]` is an entry, counted from 1.

    On an axis with factors (h, d), `x[i, (a, c)]` is entry c of piece a. The entries of a "bool"
    tensor are 0 and 1. Those of an "index" tensor are integers, as torch has them.
    """

    axes: tuple[Axis, ...]
    places: tuple[Place, ...]  # the indices in `body`: one to an axis, unless it needs the factors
    body: sp.Expr
    kind: Kind = "real"
    needs: tuple[sp.Basic, ...] = ()
    fixed_sizes: tuple[tuple[int, ...], ...] = ()
    name: str = ""  # only an unknown has one
    ran: bool = False  # it came out of code, so `needs` is all that its entries need to be real

    __iter__ = None  # or Python would count through `__getitem__` for ever

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return tuple(map(length, self.axes))

    @property
    def grain(self) -> tuple[Axis, ...]:
        """The factors that the formula cannot do without."""
        return tuple(tuple(size for _, size in place) for place in self.places)

    def at(self, *places: Place) -> sp.Expr:
        """The bare formula, at places whose factors refine `grain`."""
        values = {}
        for own, axis, given in zip(self.places, self.grain, places, strict=True):
            for (index, _), (digit, _) in zip(own, coarsen(given, axis), strict=True):
                values[index] = digit
        try:
            return substitute(self.body, values)
        except (ZeroDivisionError, ValueError) as error:  # SymPy's word for Max(0, nan)
            raise NotProved(f"The formula has no value at that entry: {error}") from None

    @timed
    def __getitem__(self, key: Any) -> sp.Expr:
        key = key if isinstance(key, tuple) else (key,)
        if len(self.axes) == 1 and len(key) == len(self.axes[0]) > 1:
            key = (key,)  # Python cannot tell x[(a, c)] from x[a, c]
        if len(key) != len(self.axes):
            raise IndexError(f"The shape is {self.shape}; an entry takes {len(self.axes)} indices")
        places = [self._locate(*each) for each in zip(key, self.axes, self.grain, strict=True)]
        entry = self.at(*places)
        bounds = [need for place in places for need in self._bounds(place)]
        needs = tuple(dict.fromkeys((*self.needs, *bounds)))
        if self.name and self.kind == "index":  # a permutation, to be used as an index from 1
            entry += 1
        shape_tells = self.name and all(len(axis) == 1 and axis != (1,) for axis in self.axes)
        sizes = () if shape_tells else self.fixed_sizes
        return traced(entry, sizes, needs) if needs or sizes else entry

    def _locate(self, index: Any, axis: Axis, grain: Axis) -> Place:
        if isinstance(index, tuple):
            if len(index) != len(axis):
                raise IndexError(f"The index is {index}; the factors of its axis are {axis}")
            return tuple(zip(map(_integer, index), axis, strict=True))
        index = _integer(index)
        if len(grain) < 2:
            return ((index, length(axis)),)
        place = decompose(index, grain)
        for digit, size in place[1:]:
            if not digit.is_Integer and (digit == index or size.is_Integer):
                raise IndexError(
                    f"The axis was merged from the factors {grain}, and the entry depends on each. "
                    f"In place of {index}, give a tuple with an index for each factor"
                )
        return place

    def _bounds(self, place: Place) -> list[sp.Basic]:
        """What keeps the digits in range. Past its end, a formula gives what is no entry."""
        needs = []
        for digit, size in place:
            if evident(-digit) or evident(digit - size - 1):
                raise IndexError(f"An index is {digit}; it must be from 1 to {size}")
            if self.name and len(place) == 1 and size != 1:  # an unknown carries its own shape
                continue
            permuted = isinstance(digit, sp.Indexed) and isinstance(digit.base, Reordering)
            if permuted and evident(size - digit.base.shape[0]):
                continue
            if not evident(digit - 1):
                needs.append(sp.Ge(digit, 1, evaluate=False))
            if not evident(size - digit):
                needs.append(sp.Le(digit, size, evaluate=False))
        return needs

    def __repr__(self) -> str:
        indices = ", ".join(
            str(tuple(i for i, _ in place) if len(place) > 1 else flat(place))
            for place in self.places
        )
        needs = f", given {', '.join(map(plain, self.needs))}" if self.needs else ""
        text = f"<tensor of shape {self.shape}; entry [{indices}] is {plain(self.body)}{needs}>"
        return re.sub(r"\b_(?=[a-z])", "", text)  # SymPy marks a Dummy with an underscore

    def _repr_latex_(self) -> str:
        axes = [len(place) for place in self.places if place]
        latex = display.tensor_latex(align(self)[0], self.name or "y", axes=axes)
        return rf"$\displaystyle {latex}$"

    __lt__, __le__, __gt__, __ge__ = map(_comparison, (sp.Lt, sp.Le, sp.Gt, sp.Ge))


def _integer(index: Any) -> sp.Expr:
    if isinstance(index, bool) or not isinstance(index, int | sp.Expr):
        raise TypeError(f"An index is {index!r}; it must be an integer or an integer expression")
    index = sp.sympify(index)
    if not index.is_integer:
        raise TypeError(f"An index is {index}; it must be an integer. Declare it integer=True")
    return index


def align(*values: Any) -> tuple[Traced, ...]:
    """Each tensor as `Entries` over the same indices. A number stands for a tensor full of it."""
    tensors = [value for value in values if isinstance(value, SymbolTensor)]
    axes = list(tensors[0].grain) if tensors else []
    for tensor in tensors[1:]:
        if tensor.shape != tensors[0].shape:
            raise NotProved(f"The shapes differ: {tensors[0].shape} and {tensor.shape}")
        for k, axis in enumerate(tensor.grain):
            if (common := refine(axes[k], axis)) is None:
                raise NotProved(
                    f"Axis {k} is merged from the factors {axes[k]} on one side and {axis} on "
                    "the other, so the entries cannot be paired. Is a transpose missing?"
                )
            axes[k] = common
    parts = [value.body if isinstance(value, SymbolTensor) else _number(value) for value in values]
    own = {i for tensor in tensors for place in tensor.places for i, _ in place}
    named = (p for p in nodes(*parts) if isinstance(p, sp.Symbol | sp.IndexedBase))
    places = new_places(axes, (leaf.name for leaf in named if leaf not in own))

    def side(value: Any, part: sp.Expr) -> Traced:
        if isinstance(value, SymbolTensor):
            part, sizes, needs = value.at(*places), value.fixed_sizes, value.needs
        else:
            sizes, needs = (), ()
        shapes = sp.Tuple(*(sp.Tuple(*shape) for shape in sizes))
        return Traced(Entries(part, *limits_of(*places)), shapes, sp.Tuple(*needs))

    return tuple(map(side, values, parts))


def _number(value: Any) -> sp.Expr:
    value = sp.sympify(value, strict=True) if isinstance(value, int | float) else value
    if not isinstance(value, sp.Expr) or value.is_Matrix:
        raise NotProved(
            f"A tensor cannot be compared with a value of type {type(value).__name__}; "
            "the other side must be a tensor or a number"
        )
    return value
