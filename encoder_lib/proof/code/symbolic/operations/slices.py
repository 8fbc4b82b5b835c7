"""Reading and writing a part of a tensor."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.code.symbolic.arrays import Array, Value, common, lift, put, select
from encoder_lib.proof.code.symbolic.operations.logic import cast, masked_fill
from encoder_lib.proof.code.symbolic.operations.shapes import (
    axis_of,
    flatten,
    regroup,
    stack,
    stretch,
    unsqueeze,
)
from encoder_lib.proof.code.symbolic.path import here
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, at_least, same
from encoder_lib.proof.code.symbolic.sizes import floor_divide, size_of
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.core.forms import Reordering
from encoder_lib.proof.tensors.axes import (
    Place,
    decompose,
    flat,
    length,
    limits_of,
    quotient,
    refine,
    tidy,
    whole,
)
from encoder_lib.proof.tensors.terms import MAX_CASES, for_every


def _position(index: Any, size: sp.Expr) -> sp.Expr:
    """A Python index, as an offset from 0."""
    offset = size_of(index)
    offset = offset if here().at_least(offset, ZERO) else offset + size
    for a, b in ((offset, ZERO), (size, offset + 1)):
        here().need_at_least(a, b, f"the index {size_of(index)} is out of range")
    return offset


def _span(part: slice, size: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The start, count and step of a slice. Python clips both ends to the axis."""
    path = here()

    def end(given: Any, default: sp.Expr, is_start: bool) -> sp.Expr:
        if given is None:
            return default
        if not path.at_least(offset := size_of(given), ZERO):
            if path.knows(size + offset) or not path.at_least(-offset, size):
                return size + offset
            return ZERO
        if is_start or path.knows(size - offset):  # a start past the end leaves nothing
            return offset
        if offset.is_Integer:
            return offset if path.at_least(size, offset + 1) else size
        return offset if path.at_least(size, offset) else size

    step = ONE if part.step is None else size_of(part.step)
    path.need_at_least(step, ONE, "the step must be positive")
    start, stop = end(part.start, ZERO, True), end(part.stop, size, False)
    if (rows := quotient(stop, step)) is not None and path.knows(step - start - 1):
        return start, rows, step
    return start, tidy(floor_divide(stop - start + step - 1, step)), step


def take(input: Array, dim: int, offset: sp.Expr) -> Array:
    place = decompose(offset + 1, input.axes[dim])
    for digit, size in place:
        for a, b in ((digit, ONE), (size, digit)):
            here().need_at_least(a, b, f"the index {offset} does not fit the factors of its axis")
    return Array(put(input.axes, dim), lambda *at: input(*at[:dim], place, *at[dim:]), input.dtype)


def cut(input: Array, dim: int, start: sp.Expr, count: sp.Expr, step: sp.Expr = ONE) -> Array:
    """`count` entries along `dim`, from the offset `start`."""
    axis, size, new = input.axes[dim], input.shape[dim], axis_of(count)
    if (start, count) == (0, size):
        return input
    if count == 1:
        return unsqueeze(take(input, dim, start), dim)
    if len(axis) < 2:

        def entry(*at: Place) -> Value:
            return input(*put(at, dim, ((start + (flat(at[dim]) - 1) * step + 1, size),)))

        return Array(put(input.axes, dim, new), entry, input.dtype)
    if step != 1:
        if quotient(size, step) != count or not here().knows(step - start - 1):
            raise ValueError("a slice with a step must run through the whole of a merged axis")
        return take(regroup(input, dim, dim + 1, [count, step]), dim + 1, start)
    for unit in (count, *(length(axis[k:]) for k in range(1, len(axis)))):
        first, many, every = (quotient(value, unit) for value in (start, count, size))
        if None not in (first, many, every) and refine(axis, (every, unit)) is not None:
            rows = regroup(input, dim, dim + 1, [every, unit])
            return flatten(cut(rows, dim, first, many), dim, dim + 1)
    raise ValueError(f"the slice cuts across the factors {axis} of a merged axis")


def _paste(base: Array, dim: int, span: tuple[sp.Expr, sp.Expr, sp.Expr], value: Array) -> Array:
    """`base`, with `value` in place of what `cut` would give."""
    (start, count, step), size = span, base.shape[dim]
    if (start, count) == (0, size):
        return value
    if step != 1:
        if quotient(size, step) != count or not here().knows(step - start - 1):
            raise ValueError("a slice with a step must run through the whole axis")
        rows = regroup(base, dim, dim + 1, [count, step])
        pasted = _paste(rows, dim + 1, (start, ONE, ONE), unsqueeze(value, dim + 1))
        return flatten(pasted, dim, dim + 1)
    first, every = quotient(start, count), quotient(size, count)
    if isinstance(first, sp.Integer) and isinstance(every, sp.Integer) and every <= MAX_CASES:
        pieces = [cut(base, dim, k * count, count) for k in range(every)]
        return flatten(stack(put(pieces, int(first), value), dim), dim, dim + 1)
    if len(value.axes[dim]) > 1:
        raise ValueError("the value is merged from factors that the slice does not have")
    pairs = zip(put(base.axes, dim, ()), put(value.axes, dim, ()), strict=True)

    def entry(*at: Place) -> Value:
        index = flat(at[dim])
        inside = at_least(index, start + 1) * at_least(start + count, index)
        there = put(at, dim, ((index - start, count),))
        bit = same(index, start + 1) if count == 1 else inside
        return select(bit, lambda: value(*there), lambda: base(*at))

    return Array(put([common(*pair) for pair in pairs], dim, base.axes[dim]), entry, base.dtype)


def _looked_up(index: Array, input: Array, dim: int) -> None:
    """See that each entry of `index` is an offset on that axis, and not one from its end."""
    if index.dtype != torch.int64 or len(input.axes[dim]) > 1:
        raise TypeError(
            "only integers can index, and not along a merged axis. A boolean index gives a shape "
            "that depends on values: use masked_fill or where"
        )
    places, size = here().free(index.axes), input.shape[dim]
    digit = index(*places).plain + 1
    if isinstance(digit, sp.Indexed) and isinstance(digit.base, Reordering):
        here().need_at_least(size, digit.base.shape[0], "the permutation is longer than the axis")
        return
    for a, b in ((digit, ONE), (size, digit)):
        if not here().knows(a - b):
            here().need(for_every(sp.Ge(a, b, evaluate=False), limits_of(*places)))


def look_up(input: Array, dim: int, index: Array) -> Array:
    _looked_up(index, input, dim)

    def entry(*at: Place) -> Value:
        place = ((index(*at[dim : dim + index.ndim]).plain + 1, input.shape[dim]),)
        return input(*at[:dim], place, *at[dim + index.ndim :])

    return Array(put(input.axes, dim, *index.axes), entry, input.dtype)


@stands_for("index_select")
def index_select(input: Array, dim: int, index: Array) -> Array:
    if index.ndim != 1:
        raise ValueError("the index must have one axis")
    return look_up(input, input.dim(dim), index)


@stands_for("gather")
def gather(input: Array, dim: int, index: Array) -> Array:
    dim = input.dim(dim)
    _looked_up(index, input, dim)
    pairs = zip(put(input.axes, dim, index.axes[dim]), index.axes, strict=True)

    def entry(*at: Place) -> Value:
        return input(*put(at, dim, ((index(*at).plain + 1, input.shape[dim]),)))

    return Array([common(*pair) for pair in pairs], entry, input.dtype)


def _parts(input: Array, key: Any) -> list[Any]:
    """The key, with `...` written out."""
    parts = list(key) if isinstance(key, tuple) else [key]
    if sum(isinstance(part, Array | list | tuple) for part in parts) > 1:
        raise ValueError("only one index may be a tensor; write x[a][:, b]")
    spare = input.ndim - sum(part is not None and part is not Ellipsis for part in parts)
    dots = [k for k, part in enumerate(parts) if part is Ellipsis]
    if spare < 0 or len(dots) > 1:
        raise IndexError("there are too many indices")
    return list(put(parts, dots[0], *[slice(None)] * spare)) if dots else parts


@stands_for("Tensor.__getitem__", "view")
def getitem(input: Array, key: Any) -> Array:
    dim = 0
    for part in _parts(input, key):
        before = input.ndim
        if part is None:
            input = unsqueeze(input, dim)
        elif isinstance(part, slice):
            input = cut(input, dim, *_span(part, input.shape[dim]))
        elif isinstance(part, Array):
            input = look_up(input, dim, part)
        elif isinstance(part, list):
            input = stack([take(input, dim, _position(k, input.shape[dim])) for k in part], dim)
        else:
            input = take(input, dim, _position(part, input.shape[dim]))
        dim += input.ndim - before + (part is not None)
    return input


@stands_for("Tensor.__setitem__", "written")
def setitem(input: Array, key: Any, value: Any) -> Array:
    if isinstance(key, Array) and key.shape == input.shape:
        return masked_fill(input, key, value)

    def assign(base: Array, dim: int, parts: Sequence[Any], dropped: Sequence[int]) -> Array:
        if not parts:
            sizes = [size for k, size in enumerate(base.shape) if k not in dropped]
            new = stretch(cast(lift(value), input.dtype), sizes)
            for k in dropped:
                new = unsqueeze(new, k)
            return new
        if isinstance(parts[0], slice):
            span = _span(parts[0], base.shape[dim])
        else:
            span, dropped = (_position(parts[0], base.shape[dim]), ONE, ONE), [*dropped, dim]
        return _paste(base, dim, span, assign(cut(base, dim, *span), dim + 1, parts[1:], dropped))

    return assign(input, 0, _parts(input, key), ())


@stands_for("select", "view")
def select_one(input: Array, dim: int, index: int) -> Array:
    return take(input, input.dim(dim), _position(index, input.shape[dim]))


@stands_for("narrow", "view")
def narrow(input: Array, dim: int, start: int, length: int) -> Array:
    offset, count = _position(start, input.shape[dim]), size_of(length)
    here().need_at_least(input.shape[dim], offset + count, "it runs past the end")
    return cut(input, input.dim(dim), offset, count)


def _counted(count: sp.Expr) -> range:
    if not count.is_Integer:
        raise ValueError(f"it would give {count} tensors. Use one operation on the whole axis")
    return range(count)


@stands_for("unbind", "view")
def unbind(input: Array, dim: int = 0) -> tuple[Array, ...]:
    return tuple(take(input, input.dim(dim), sp.Integer(k)) for k in _counted(input.shape[dim]))


def _pieces(input: Array, dim: int, sizes: Sequence[sp.Expr]) -> tuple[Array, ...]:
    if whole(sp.Add(*sizes)) != whole(input.shape[dim]):
        raise ValueError(f"the pieces {tuple(sizes)} do not add up to {input.shape[dim]}")
    starts = (tidy(sp.Add(*sizes[:k])) for k in range(len(sizes)))
    return tuple(cut(input, input.dim(dim), *pair) for pair in zip(starts, sizes, strict=True))


def _even(input: Array, dim: int, each: sp.Expr) -> tuple[Array, ...]:
    size = input.shape[dim]
    sizes = [each for _ in _counted(floor_divide(size, each))]
    rest = tidy(size - each * len(sizes))
    return _pieces(input, dim, sizes if rest == 0 else [*sizes, rest])


@stands_for("split", "view")
def split(input: Array, split_size: Any, dim: int = 0) -> tuple[Array, ...]:
    if isinstance(split_size, tuple | list):
        return _pieces(input, dim, list(map(size_of, split_size)))
    return _even(input, dim, size_of(split_size))


@stands_for("chunk", "view")
def chunk(input: Array, chunks: int, dim: int = 0) -> tuple[Array, ...]:
    size, count = input.shape[dim], size_of(chunks)
    each = quotient(size, count) or floor_divide(size + count - 1, count)
    return _even(input, dim, tidy(each))
