"""Operations that move entries: each regroups or reorders the factors of the axes."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from encoder_lib.proof.code.symbolic.arrays import Array, Value, common, pick, promoted, put, select
from encoder_lib.proof.code.symbolic.path import here, refuse
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, at_least, same
from encoder_lib.proof.code.symbolic.sizes import floor_divide, size_of
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.tensors.axes import Axis, Place, flat, group, length, refine, tidy, whole


def listed(given: Sequence[Any], named: Any = None) -> Sequence[Any]:
    """torch takes `f(a, b)`, `f((a, b))` and `f(size=(a, b))`."""
    if named is not None:
        given = (*given, named)
    return given[0] if len(given) == 1 and isinstance(given[0], tuple | list) else given


def axis_of(size: sp.Expr) -> Axis:
    here().need_at_least(size, ONE, f"a size is {size}; empty tensors are not followed")
    return whole(size)


def regroup(input: Array, start: int, stop: int, sizes: Sequence[sp.Expr]) -> Array:
    """The axes from `start` up to `stop`, reshaped to `sizes`, of which one may be −1."""
    old = input.axes[start:stop]
    factors = tuple(size for axis in old for size in axis)
    if list(sizes).count(-1) == 1:
        missing = floor_divide(length(factors), -sp.Mul(*sizes))
        sizes = [missing if size == -1 else size for size in sizes]
    if length(sizes) != length(factors):
        raise ValueError(f"{length(factors)} entries do not fill the shape {tuple(sizes)}")
    pieces = refine(factors, tuple(factor for size in sizes for factor in axis_of(size)))
    if pieces is None:
        refuse(
            f"A reshape from the factors {factors} to {tuple(sizes)} cuts across them, and mixes "
            "entries of different rows. Is a transpose missing? Heads are split by a reshape to "
            "(tokens, heads, d_k) and then a transpose, and merged in the opposite order"
        )
    new, runs = [pieces[run] for run in group(pieces, sizes)], group(pieces, map(length, old))

    def entry(*at: Place) -> Value:
        digits = tuple(digit for place in at[start : start + len(new)] for digit in place)
        return input(*at[:start], *(digits[run] for run in runs), *at[start + len(new) :])

    return Array((*input.axes[:start], *new, *input.axes[stop:]), entry, input.dtype)


@stands_for("reshape Tensor.view", "view")
def reshape(input: Array, *sizes: Any, shape: Any = None, size: Any = None) -> Array:
    given = listed(listed(sizes, shape), size)
    return regroup(input, 0, input.ndim, list(map(size_of, given)))


@stands_for("Tensor.view_as Tensor.reshape_as", "view")
def reshape_as(input: Array, other: Array) -> Array:
    return regroup(input, 0, input.ndim, other.shape)


@stands_for("unflatten", "view")
def unflatten(input: Array, dim: int, sizes: Sequence[int]) -> Array:
    return regroup(input, input.dim(dim), input.dim(dim) + 1, list(map(size_of, sizes)))


@stands_for("flatten", "view")
def flatten(input: Array, start_dim: int = 0, end_dim: int = -1) -> Array:
    start, stop = input.dim(start_dim), input.dim(end_dim) + 1
    if start >= stop:
        raise ValueError("start_dim comes after end_dim")
    return regroup(input, start, stop, [length(input.shape[start:stop])])


@stands_for("unsqueeze", "view")
def unsqueeze(input: Array, dim: int) -> Array:
    return regroup(input, input.dim(dim, 1), input.dim(dim, 1), [ONE])


@stands_for("squeeze", "view")
def squeeze(input: Array, dim: Any = None) -> Array:
    dims = range(input.ndim) if dim is None else map(input.dim, listed([dim]))
    gone = {k for k in dims if here().equal(input.shape[k], ONE)}

    def entry(*at: Place) -> Value:
        given = iter(at)
        first = [tuple((ONE, size) for size in axis) for axis in input.axes]
        return input(*(place if k in gone else next(given) for k, place in enumerate(first)))

    return Array((axis for k, axis in enumerate(input.axes) if k not in gone), entry, input.dtype)


@stands_for("torch.atleast_2d", "view")
def atleast_2d(input: Array) -> Array:
    return regroup(input, 0, 0, [ONE] * (2 - input.ndim))


@stands_for("permute", "view")
def permute(input: Array, *given: Any, dims: Any = None) -> Array:
    order = list(map(input.dim, listed(given, dims)))
    if sorted(order) != list(range(input.ndim)):
        raise ValueError(f"{order} does not name each axis once")
    back = [order.index(k) for k in range(input.ndim)]
    axes = [input.axes[k] for k in order]
    return Array(axes, lambda *at: input(*(at[k] for k in back)), input.dtype)


@stands_for("transpose swapaxes swapdims", "view")
def transpose(input: Array, dim0: int, dim1: int) -> Array:
    a, b = input.dim(dim0), input.dim(dim1)
    return permute(input, [{a: b, b: a}.get(k, k) for k in range(input.ndim)])


@stands_for("movedim moveaxis", "view")
def movedim(input: Array, source: int, destination: int) -> Array:
    order = [k for k in range(input.ndim) if k != input.dim(source)]
    order.insert(input.dim(destination), input.dim(source))
    return permute(input, order)


@stands_for("t", "view")
def t(input: Array) -> Array:
    if input.ndim > 2:
        raise ValueError("the tensor has more than two axes. Use mT or permute")
    return permute(input, list(range(input.ndim))[::-1])


stands_for("adjoint", "view")(lambda input: transpose(input, -2, -1))


def stretch(input: Array, sizes: Sequence[sp.Expr]) -> Array:
    if len(sizes) < input.ndim or -1 in sizes[: len(sizes) - input.ndim]:
        raise ValueError(f"the shape {input.shape} does not broadcast to {tuple(sizes)}")
    padded = [()] * (len(sizes) - input.ndim) + list(input.axes)
    axes = [
        axis if size == -1 else common(axis, whole(size)) if axis else axis_of(size)
        for axis, size in zip(padded, sizes, strict=True)
    ]
    return Array(axes, lambda *at: input.spread(at), input.dtype)


@stands_for("Tensor.expand broadcast_to", "repeated")
def expand(input: Array, *sizes: Any, size: Any = None) -> Array:
    return stretch(input, list(map(size_of, listed(sizes, size))))


stands_for("Tensor.expand_as", "repeated")(lambda input, other: stretch(input, other.shape))


def _copies(input: Array, dim: int, times: sp.Expr, inner: bool) -> Array:
    wider = unsqueeze(input, dim + inner)
    return flatten(stretch(wider, put(wider.shape, dim + inner, times)), dim, dim + 1)


@stands_for("Tensor.repeat")
def repeat(input: Array, *repeats: Any) -> Array:
    counts = list(map(size_of, listed(repeats)))
    if len(counts) < input.ndim:
        raise ValueError("each axis needs a count")
    input = regroup(input, 0, 0, [ONE] * (len(counts) - input.ndim))
    for dim, times in enumerate(counts):
        input = _copies(input, dim, times, inner=False)
    return input


@stands_for("repeat_interleave")
def repeat_interleave(input: Array, repeats: int, dim: int | None = None) -> Array:
    input, dim = (flatten(input), 0) if dim is None else (input, input.dim(dim))
    return _copies(input, dim, size_of(repeats), inner=True)


@stands_for("flip")
def flip(input: Array, *given: Any, dims: Any = None) -> Array:
    flipped = set(map(input.dim, listed(given, dims)))

    def entry(*at: Place) -> Value:
        mirrored = [tuple((size + 1 - digit, size) for digit, size in place) for place in at]
        return input(*(mirrored[k] if k in flipped else place for k, place in enumerate(at)))

    return Array(input.axes, entry, input.dtype)


def _shared(shapes: Sequence[Sequence[Axis]]) -> list[Axis]:
    return [common(*column) for column in zip(*shapes, strict=True)]


@stands_for("torch.stack")
def stack(tensors: Sequence[Array], dim: int = 0) -> Array:
    dim, axes = tensors[0].dim(dim, 1), _shared([tensor.axes for tensor in tensors])
    axes.insert(dim, whole(sp.Integer(len(tensors))))

    def entry(*at: Place) -> Value:
        return pick(flat(at[dim]), len(tensors), lambda k: tensors[k](*put(at, dim)))

    return Array(axes, entry, promoted(*(Array([()], x, x.dtype) for x in tensors)))


@stands_for("torch.cat torch.concat torch.concatenate")
def cat(tensors: Sequence[Array], dim: int = 0) -> Array:
    dim = tensors[0].dim(dim)
    sizes = [tensor.shape[dim] for tensor in tensors]
    if len(set(sizes)) == 1:
        return flatten(stack(tensors, dim), dim, dim + 1)
    if any(len(tensor.axes[dim]) > 1 for tensor in tensors):
        raise ValueError("pieces of unequal length cannot be joined along a merged axis")
    axes = _shared([put(tensor.axes, dim, ()) for tensor in tensors])

    def rest(k: int, index: sp.Expr, before: sp.Expr, at: Sequence[Place]) -> Value:
        def piece() -> Value:
            return tensors[k](*put(at, dim, ((index - before, sizes[k]),)))

        if k == len(tensors) - 1:
            return piece()
        end = tidy(before + sizes[k])
        return select(at_least(end, index), piece, lambda: rest(k + 1, index, end, at))

    return Array(
        put(axes, dim, whole(sp.Add(*sizes))),
        lambda *at: rest(0, flat(at[dim]), ZERO, at),
        promoted(*tensors),
    )


def coincide(a: Place, b: Place) -> sp.Expr:
    """Whether two places in the same factors are one."""
    return sp.Mul(*(same(i, j) for (i, _), (j, _) in zip(a, b, strict=True)))


@stands_for("diag_embed")
def diag_embed(input: Array, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Array:
    first, second = input.dim(dim1, 1), input.dim(dim2, 1)
    if offset != 0 or first == second:
        raise ValueError("only the main diagonal of two axes is followed")

    def entry(*at: Place) -> Value:
        return select(coincide(at[-2], at[-1]), lambda: input(*at[:-1]), lambda: Value(ZERO))

    others = iter(range(input.ndim - 1))
    new = {first: -2, second: -1}
    order = [new[k] if k in new else next(others) for k in range(input.ndim + 1)]
    return permute(Array((*input.axes, input.axes[-1]), entry, input.dtype), order)


@stands_for("diagonal", "view")
def diagonal(input: Array, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    pair = [input.dim(dim1), input.dim(dim2)]
    if offset != 0:
        raise ValueError("only the main diagonal is followed")
    last = permute(input, [k for k in range(input.ndim) if k not in pair] + pair)
    axes = (*last.axes[:-2], common(*last.axes[-2:]))
    return Array(axes, lambda *at: last(*at, at[-1]), input.dtype)


@stands_for("diag")
def diag(input: Array) -> Array:
    return {1: diag_embed, 2: diagonal}[input.ndim](input)
