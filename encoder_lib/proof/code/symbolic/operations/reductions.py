"""Sums and extremes along axes, and the softmax."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy as sp
import torch

from encoder_lib.proof.code.symbolic.arrays import (
    Array,
    Value,
    add_up,
    cases,
    each,
    put,
    require,
    unreadable,
)
from encoder_lib.proof.code.symbolic.operations.arithmetic import (
    div,
    extreme,
    maximum,
    minimum,
    sub,
    unary,
)
from encoder_lib.proof.code.symbolic.operations.logic import cast, invert, truth
from encoder_lib.proof.code.symbolic.operations.shapes import listed
from encoder_lib.proof.code.symbolic.path import here
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, at_least, choose, same
from encoder_lib.proof.code.symbolic.sizes import number, value_of
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.core.forms import AtLeast, Largest, Same
from encoder_lib.proof.core.trees import nodes, rewrite
from encoder_lib.proof.tensors.axes import Place, flat, length
from encoder_lib.proof.tensors.terms import finished, substitute


def _dims(input: Array, dim: Any) -> list[int]:
    given = [] if dim is None else list(map(input.dim, listed([dim])))
    if len(set(given)) < len(given):
        raise ValueError("an axis is named twice")
    return sorted(given) or list(range(input.ndim))


def _fold(input: Array, dim: Any, keepdim: bool, fold: Callable[..., sp.Expr]) -> Array:
    """`fold(term, *places)` gets the entry as a function of the places that it is to bind."""
    if not isinstance(keepdim, bool):
        raise TypeError("keepdim must be True or False")
    dims = _dims(input, dim)
    bound = [here().bound(input.axes[k]) for k in dims]
    kept = [k for k in range(input.ndim) if keepdim or k not in dims]

    def entry(*at: Place) -> sp.Expr:
        def term(*inner: Place) -> sp.Expr:
            places = dict(zip(kept, at, strict=True)) | dict(zip(dims, inner, strict=True))
            return input(*(places[k] for k in range(input.ndim))).plain

        return fold(term, *bound)

    return Array((() if k in dims else input.axes[k] for k in kept), entry, input.dtype)


def _countable(input: Array, dtype: torch.dtype | None) -> Array:
    if dtype == torch.bool:
        raise TypeError("a sum of booleans must be a count")
    return cast(input, dtype or (torch.int64 if input.dtype == torch.bool else None))


@stands_for("sum")
def summed(input: Array, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Array:
    return _fold(_countable(input, dtype), dim, keepdim, add_up)


def _count(input: Array, dim: Any) -> sp.Expr:
    return length(input.shape[k] for k in _dims(input, dim))


def _real(input: Array) -> Array:
    if not input.dtype.is_floating_point:
        raise TypeError(f"a tensor of floats is needed, not one of {input.dtype}")
    return input


@stands_for("mean")
def mean(input: Array, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Array:
    return div(summed(_real(cast(input, dtype)), dim, keepdim), number(_count(input, dim)))


@stands_for("var")
def var(
    input: Array,
    dim: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Any = None,
) -> Array:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    lost = sp.Integer(unbiased is not False) if correction is None else value_of(correction)
    if not lost.is_Integer:
        raise ValueError("the correction must be an integer")
    here().need_at_least(_count(input, dim), lost + 1, "there are too few entries")
    squares = unary("square", sub(input, mean(input, dim, True)))
    return div(summed(squares, dim, keepdim), number(_count(input, dim) - lost))


stands_for("std")(lambda *args, **options: unary("sqrt", var(*args, **options)))


@stands_for("cumsum")
def cumsum(input: Array, dim: int, *, dtype: Any = None) -> Array:
    terms, dim = _countable(input, dtype), input.dim(dim)
    bound = here().bound(terms.axes[dim])

    def entry(*at: Place) -> sp.Expr:
        end = flat(at[dim])
        return add_up(lambda m: at_least(end, flat(m)) * terms(*put(at, dim, m)).plain, bound)

    return Array(terms.axes, entry, terms.dtype)


@stands_for("all")
def every(input: Array, dim: Any = None, keepdim: bool = False) -> Array:
    if dim in ((), []):
        raise ValueError("it names no axis")
    misses = summed(each(lambda x: 1 - truth(x), input, dtype=torch.int64), dim, keepdim)

    def none(count: Value) -> sp.Expr:
        return ZERO if _has_a_one(count.plain) else same(count.plain, ZERO)

    return each(none, misses, dtype=torch.bool)


@stands_for("any")
def some(input: Array, dim: Any = None, keepdim: bool = False) -> Array:
    return invert(every(invert(cast(input, torch.bool)), dim, keepdim))


def _largest(term: Callable[..., sp.Expr], *places: Place) -> sp.Expr:
    written, limits = cases(places)
    body = extreme(sp.Max, *(term(*at) for at in written))
    return Largest(body, *limits) if limits else body


def _need_one_visible(input: Array, dim: Any) -> bool:
    """Along `dim`, not every entry may be −∞. Returns whether any can be."""
    places = here().free(input.axes)
    if input(*places).hidden == 0:
        return False
    count = summed(each(lambda x: 1 - x.hidden, input), dim, True)
    require(lambda n: [] if _has_a_one(n) else [sp.Gt(n, 0, evaluate=False)], count)
    return True


def _has_a_one(count: sp.Expr) -> bool:
    """Whether a sum of 0s and 1s has a 1 among them, whatever the masks are."""
    if not isinstance(count, sp.Sum) or len(count.limits) > 1:
        return False
    bit, (index, _, size) = count.function, count.limits[0]
    ranges = here().indices.sizes

    def decide(node: sp.Basic) -> sp.Basic:
        rule = {AtLeast: at_least, Same: same}.get(type(node))
        return rule(*node.args) if rule else node

    rows = [i for i in count.free_symbols if i in ranges and here().knows(size - i)]
    if any(rewrite(substitute(bit, {index: at}), decide) == 1 for at in (ONE, size, *rows)):
        return True
    # Code that shows a whole row when it finds none of it visible.
    for test in nodes(bit):
        if (
            (
                isinstance(test, Same)
                and test.args[1] == 0
                and isinstance(found := test.args[0], sp.Sum)
            )
            and [limit[1:] for limit in found.limits] == [(1, size)]
            and not test.has(index)
        ):
            seen = substitute(found.function, {found.limits[0][0]: index})
            if bit.xreplace({test: ONE}) == 1 and finished(bit.xreplace({test: ZERO})) == seen:
                return True
    return False


@stands_for("amax")
def amax(input: Array, dim: Any = (), keepdim: bool = False) -> Array:
    if _need_one_visible(input, dim):
        floor = amin(each(lambda x: x.finite, input), dim, True)
        input = each(lambda x, low: choose(x.hidden, low.plain, x.finite), input, floor)
    return _fold(input, dim, keepdim, _largest)


@stands_for("amin")
def amin(input: Array, dim: Any = (), keepdim: bool = False) -> Array:
    return _fold(input, dim, keepdim, lambda term, *at: -_largest(lambda *m: -term(*m), *at))


class Extremes(NamedTuple):
    values: Array
    indices: Array


def _extremes(along: Callable[..., Array], between: Callable[..., Array]) -> Callable[..., Any]:
    def rule(input: Array, dim: Any = None, keepdim: bool = False) -> Any:
        if isinstance(dim, Array):
            return between(input, dim)
        values = along(input, dim, keepdim)
        where = unreadable(values.axes, torch.int64, "the position of an extreme")
        return values if dim is None else Extremes(values, where)

    return rule


stands_for("max")(_extremes(amax, maximum))
stands_for("min")(_extremes(amin, minimum))


def _powers(input: Array, dim: Any, keepdim: bool) -> tuple[Array, Array]:
    """exp of the entries, and its sum, which is then positive."""
    _need_one_visible(input, dim)
    powers = unary("exp", input)
    return powers, summed(powers, dim, keepdim)


@stands_for("logsumexp")
def logsumexp(input: Array, dim: Any, keepdim: bool = False) -> Array:
    if dim in ((), []):
        raise ValueError("it names no axis")
    return each(lambda x: sp.log(x.plain), _powers(input, dim, keepdim)[1])


@stands_for("softmax")
def softmax(input: Array, dim: int, dtype: Any = None) -> Array:
    powers = _powers(_real(cast(input, dtype)), input.dim(dim), True)
    return each(lambda power, whole: power.plain / whole.plain, *powers)


@stands_for("log_softmax")
def log_softmax(input: Array, dim: int, dtype: Any = None) -> Array:
    input = _real(cast(input, dtype))
    normaliser = logsumexp(input, input.dim(dim), True)
    return each(lambda x, log: Value(x.finite - log.plain, x.hidden), input, normaliser)


def _functional(rule: Callable[..., Array]) -> Callable[..., Array]:
    return lambda input, dim, _stacklevel=3, dtype=None: rule(input, dim, dtype)


stands_for("F.softmax")(_functional(softmax))
stands_for("F.log_softmax")(_functional(log_softmax))


@stands_for("linalg.vector_norm")
def vector_norm(x: Array, ord: Any = 2, dim: Any = None, keepdim: bool = False) -> Array:
    if ord == 1:
        return summed(unary("abs", _real(x)), dim, keepdim)
    if ord != 2:
        raise ValueError("only the norms 1 and 2 are followed")
    return unary("sqrt", summed(unary("square", _real(x)), dim, keepdim))


@stands_for("norm")
def norm(
    input: Array,
    p: Any = "fro",
    dim: Any = None,
    keepdim: bool = False,
    out: None = None,
    dtype: Any = None,
) -> Array:
    if out is not None:
        raise ValueError("out= is not followed")
    return vector_norm(cast(input, dtype), 2 if p == "fro" else p, dim, keepdim)
