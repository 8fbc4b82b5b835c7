"""A tensor during a trace: its axes, and a function from places to its entry."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import sympy as sp
import torch

from encoder_lib.proof.code.scalars import exact
from encoder_lib.proof.code.symbolic.masks import absorbed
from encoder_lib.proof.code.symbolic.path import here, refuse
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, choose, holds_by_form, same
from encoder_lib.proof.code.symbolic.sizes import value_of
from encoder_lib.proof.core.statement import settled
from encoder_lib.proof.core.trees import nodes, remember
from encoder_lib.proof.core.trees import size as leaves
from encoder_lib.proof.tensors.axes import (
    Axis,
    Place,
    coarsen,
    flat,
    length,
    limits_of,
    refine,
    whole,
)
from encoder_lib.proof.tensors.terms import (
    MAX_ALL_CASES,
    MAX_CASES,
    QuietSum,
    finished,
    for_every,
    substitute,
)

DTYPES = (torch.bool, torch.int64, torch.float32, torch.float64)
MAX_CONSTANT = 1024  # entries, unless they are all equal
MAX_SETTLED = 200  # leaves; a larger need is left to the proof that uses it


class Value(NamedTuple):
    """It is −∞ where `hidden` is 1, and `finite` where `hidden` is 0."""

    finite: sp.Expr
    hidden: sp.Expr = ZERO

    @property
    def plain(self) -> sp.Expr:
        if self.hidden != 0:
            refuse(
                "−∞ reaches the result, or an operation that has no exact rule for it. It may be "
                "added, scaled, selected, and passed to exp, softmax, logsumexp or amax"
            )
        return self.finite


class Array:
    """`entry` gets a place on each axis, in the axis's own factors. A caller may use finer ones."""

    def __init__(
        self,
        axes: Iterable[Axis],
        entry: Callable[..., Any],
        dtype: torch.dtype,
        bare: bool = False,
    ) -> None:
        if dtype not in DTYPES:
            refuse(f"The code uses {dtype}; only float64, float32, int64 and bool are followed")
        self.axes, self.dtype = tuple(axes), dtype
        self.bare = bare  # a Python number, which has the least say in a result's dtype
        self._entry = entry
        self._known: dict[tuple[Place, ...], Value] = {}

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return tuple(map(length, self.axes))

    @property
    def ndim(self) -> int:
        return len(self.axes)

    def __call__(self, *places: Place) -> Value:
        places = tuple(tuple((_apart(i), size) for i, size in place) for place in places)
        own = tuple(coarsen(*pair) for pair in zip(places, self.axes, strict=True))
        if own not in self._known:
            value = self._entry(*own)
            self._known[own] = value if isinstance(value, Value) else Value(value)
        return self._known[own]

    def spread(self, places: Sequence[Place]) -> Value:
        """The entry at the places of a tensor that this one is broadcast to."""
        return self(*places[len(places) - self.ndim :])

    def dim(self, dim: int, extra: int = 0) -> int:
        count = self.ndim + extra
        if type(dim) is not int or not -count <= dim < count:
            raise IndexError(f"dim is {dim}, for a tensor with {self.ndim} axes")
        return dim % count


@remember
def _apart(index: sp.Expr) -> sp.Expr:
    """An index that is itself an entry may hold the very sum that it is about to be put into."""
    bound = {x for part in nodes(index) for x in getattr(part, "variables", ())}
    ours = {x: x for x in bound if x in here().indices.sizes}
    return substitute(index, ours) if ours else index


def put(items: Sequence[Any], position: int, *new: Any) -> tuple[Any, ...]:
    """`items`, with `new` in place of the one at `position`."""
    return (*items[:position], *new, *items[position + 1 :])


def unreadable(axes: Iterable[Axis], dtype: torch.dtype, what: str) -> Array:
    """A tensor that the code may make, as long as no result depends on it."""
    return Array(axes, lambda *_: refuse(f"The result depends on {what}"), dtype)


def of_number(value: sp.Expr) -> Value:
    if value is sp.oo:
        refuse("The code uses +∞; only −∞, as in a mask, is followed")
    return Value(ZERO, ONE) if value is -sp.oo else Value(value)


def lift(given: Any) -> Array:
    if isinstance(given, Array):
        return given
    value = value_of(given)
    integer = torch.bool if isinstance(given, bool) else torch.int64
    dtype = integer if isinstance(given, int) else torch.get_default_dtype()
    return Array((), lambda: of_number(value), dtype, bare=True)


def constant(tensor: torch.Tensor) -> Array:
    """A real tensor that the code holds, as it is now."""
    if not tensor.numel():
        refuse("The code uses an empty tensor")
    axes, dtype = [whole(sp.Integer(n)) for n in tensor.shape], tensor.dtype
    numbers = tensor.detach().clone()
    uniform = bool((numbers == numbers.flatten()[0]).all())
    if not uniform and tensor.numel() > MAX_CONSTANT:
        return unreadable(axes, dtype, "a large tensor of numbers. Pass a symbol_tensor for it")

    def read(part: Any, places: Sequence[Place]) -> Value:
        if not places:
            integer = isinstance(part, int)
            return of_number(sp.Integer(part) if integer else exact(part, dtype == torch.float64))
        return pick(flat(places[0]), len(part), lambda k: read(part[k], places[1:]))

    listed = numbers.flatten()[0].item() if uniform else numbers.tolist()
    return Array(axes, lambda *places: read(listed, () if uniform else places), dtype)


def pick(digit: sp.Expr, count: int, case: Callable[[int], Value]) -> Value:
    """`case(digit − 1)`, for a digit from 1 to `count` that may be a symbol."""
    bits = {k: bit for k in range(count) if (bit := same(digit, sp.Integer(k + 1))) != 0}
    cases = [case(k) for k in bits] or [Value(ZERO)]

    def join(parts: Sequence[sp.Expr]) -> sp.Expr:
        if len(set(parts)) == 1:
            return parts[0]
        return sp.Add(*(bit * part for bit, part in zip(bits.values(), parts, strict=True)))

    return Value(*map(join, zip(*cases, strict=True)))


def select(bit: sp.Expr, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
    if bit in (ZERO, ONE):
        return yes() if bit == 1 else no()
    a, b = yes(), no()
    finite = b.finite if a.hidden == 1 else a.finite if b.hidden == 1 else None
    if finite is None:
        finite = absorbed(choose(bit, a.finite, b.finite))
    return Value(finite, choose(bit, a.hidden, b.hidden))


def common(*axes: Axis) -> Axis:
    """Factors that serve for axes of one length."""

    def join(a: Axis, b: Axis) -> Axis:
        if length(a) != length(b):
            if max(len(a), len(b)) > 1 or not here().knows_equal(length(a), length(b)):
                raise ValueError(f"the sizes {length(a)} and {length(b)} must be equal")
            return a
        if (pieces := refine(a, b)) is None:
            raise ValueError(f"one axis is merged from {a}, the other from {b}; transpose first")
        return pieces

    return reduce(join, axes)


def broadcast(*shapes: Sequence[Axis]) -> tuple[Axis, ...]:
    """Only an axis that is 1 at every size is stretched."""
    rank = max(map(len, shapes))
    columns = zip(*(((),) * (rank - len(axes)) + tuple(axes) for axes in shapes), strict=True)
    return tuple(common(*filter(None, column)) if any(column) else () for column in columns)


def promoted(*arrays: Array) -> torch.dtype:
    """torch's rule: a tensor with no axes, and then a number, count only if of a wider kind."""
    result = None
    for rank in range(3):
        dtypes = [a.dtype for a in arrays if (2 if a.bare else 0 if a.ndim else 1) == rank]
        if dtypes:
            widest = max(dtypes, key=DTYPES.index)
            if result is None or min(DTYPES.index(widest), 2) > DTYPES.index(result):
                result = widest
    return result or torch.float64


def floating(dtype: torch.dtype) -> torch.dtype:
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def each(rule: Callable[..., Any], *operands: Any, dtype: torch.dtype | None = None) -> Array:
    """`rule` of the operands' values, entry by entry."""
    arrays = list(map(lift, operands))
    axes = broadcast(*(array.axes for array in arrays))
    return Array(
        axes, lambda *at: rule(*(array.spread(at) for array in arrays)), dtype or promoted(*arrays)
    )


def cases(places: Sequence[Place]) -> tuple[list[tuple[Place, ...]], tuple[Any, ...]]:
    """The places with each small number factor at each of its values, and the other ranges."""

    def digits(index: sp.Expr, size: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        small = size.is_Integer and size <= MAX_CASES
        return [(sp.Integer(k + 1), size) for k in range(size)] if small else [(index, size)]

    if math.prod(len(digits(*d)) for place in places for d in place) > MAX_ALL_CASES:
        return [tuple(places)], limits_of(*places)
    written = list(product(*(product(*(digits(*d) for d in place)) for place in places)))
    return written, tuple(limit for limit in limits_of(*written[0]) if limit[0].is_Symbol)


def add_up(term: Callable[..., sp.Expr], *places: Place) -> sp.Expr:
    """The sum of `term` over bound places."""
    written, limits = cases(places)
    body = sp.Add(*(term(*at) for at in written))
    if body.is_Number or not limits:
        return body * sp.Mul(*(size for *_, size in limits))
    return QuietSum(body, *limits)


def require(needs: Callable[..., Iterable[sp.Rel]], *operands: Array) -> None:
    """Note what an operation needs of its operands' entries, before any of it can cancel."""
    places = here().free(broadcast(*(array.axes for array in operands)))
    for relation in needs(*(array.spread(places).plain for array in operands)):
        if holds_by_form(relation):
            continue
        if relation.lhs.is_Number:
            refuse(f"The code divides by 0, or takes a root or logarithm of {relation.lhs}")
        need = finished(for_every(relation, limits_of(*places)))
        if leaves(need) > MAX_SETTLED or not settled(need):
            here().need(need)
