"""Unknown tensors, and tensors from a formula."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from encoder_lib.proof import opinion
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.forms import Mask, Reordering, Traced
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.deadline import timed
from encoder_lib.proof.tensors.axes import (
    Axis,
    Limit,
    Place,
    evident,
    flat,
    length,
    limits_of,
    tidy,
    whole,
)
from encoder_lib.proof.tensors.tensor import Kind, SymbolTensor
from encoder_lib.proof.tensors.terms import (
    MAX_ALL_CASES,
    MAX_CASES,
    by_cases,
    for_every,
    is_evident,
    new_places,
    rebuild,
    substitute,
)

Sizes = tuple[tuple[int, ...], ...]


def symbol_tensor(name: str, *axes: Any) -> SymbolTensor:
    """Unknown real numbers. An axis is a size, or a tuple of factors such as `(h, d)`.

    A size is a positive integer: a number, a symbol declared so, or an expression such as `2*p`.
    """
    return _unknown(sp.IndexedBase, name, axes, "real", real=True)


def symbol_mask(name: str, *axes: Any) -> SymbolTensor:
    """Unknown booleans. In a formula, True is 1 and False is 0."""
    return _unknown(Mask, name, axes, "bool", integer=True, nonnegative=True)


def symbol_permutation(name: str, n: Any) -> SymbolTensor:
    """An unknown reordering of n things. Code sees 0, …, n − 1, to be used as `x[order]`.

    In a formula it counts from 1, as every index does: that row is `x[order[i], j]`.
    """
    return _unknown(Reordering, name, (n,), "index", integer=True, positive=True)


@timed
def _unknown(
    form: type[sp.IndexedBase], name: str, given: Sequence[Any], kind: Kind, **declared: bool
) -> SymbolTensor:
    if not isinstance(name, str) or not name:
        raise TypeError(f"name is {name!r}; it must be a string that is not empty")
    if not given:
        raise ValueError(f"{name} has no axis. For a single number use Symbol({name!r}, real=True)")
    axes = tuple(map(_axis, given))
    shape = tuple(map(length, axes))
    places = new_places([whole(size) for size in shape], [name])
    body = form(name, shape=shape, **declared)[tuple(map(flat, places))]
    body -= int(form is Reordering)
    return SymbolTensor(axes, places, body, kind, fixed_sizes=fixed_in(axes, least=1), name=name)


@timed
def formula_tensor(entry: Callable[..., Any], *axes: Any) -> SymbolTensor:
    """The tensor whose entry is `entry(i, j, …)`, with indices counted from 1.

    An axis given as a tuple of factors hands `entry` a tuple of indices. A factor that is a small
    number is taken case by case: on `(p, 2)`, `entry` is called with `(a, 1)` and with `(a, 2)`.
    Other indices are symbols, so choose between entries with `Piecewise`, not with Python's `if`.
    """
    if not callable(entry):
        raise TypeError(f"entry is {entry!r}; it must be a function of the indices")
    declared = tuple(map(_axis, axes))
    places = new_places(declared)
    cased = [
        (index, size)
        for place in places
        for index, size in place
        if size.is_Integer and size <= MAX_CASES and (len(place) > 1 or size == 1)
    ]
    if (count := length(size for _, size in cased)) > MAX_ALL_CASES:
        raise ValueError(f"The small factors give {count} cases; the limit is {MAX_ALL_CASES}")

    def call(chosen: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
        if len(chosen) < len(cased):
            index, size = cased[len(chosen)]
            cases = [call(chosen | {index: sp.Integer(k + 1)}) for k in range(size)]
            return by_cases(index, cases)
        return ask(chosen)

    def ask(chosen: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
        digits = [tuple(chosen.get(index, index) for index, _ in place) for place in places]
        pairs = zip(digits, axes, strict=True)
        return _real(entry(*(at if isinstance(axis, tuple) else at[0] for at, axis in pairs)))

    body = call({})
    _check_no_branch(body, ask, tuple(digit for place in places for digit in place))
    used = tuple(tuple(digit for digit in place if digit[1] != 1) for place in places)
    body, sizes, needs = unwrap(body, limits_of(*used))
    # Here (p, 2) only lays out a formula on an axis of 2p, which is no fixed size.
    fixed = tuple(sorted({*sizes, *fixed_in([whole(length(axis)) or axis for axis in declared])}))
    return SymbolTensor(declared, used, body, "real", needs, fixed)


def _check_no_branch(body: sp.Expr, ask: Callable[[dict], sp.Expr], digits: Place) -> None:
    """To Python, `i == j` is simply False for two symbols. So a few entries are asked for again."""
    bare, turns = unwrap(body)[0], range(len(digits))
    probes = [[1 for _ in turns], [2 for _ in turns], [size for _, size in digits]]
    probes += [[1 + (k + shift) % 2 for k in turns] for shift in (0, 1)]
    for probe in dict.fromkeys(tuple(map(sp.sympify, probe)) for probe in probes):
        at = {index: value for (index, _), value in zip(digits, probe, strict=True)}
        if any(evident(at[index] - size - 1) for index, size in digits):
            continue
        try:
            sides = substitute(bare, at), unwrap(ask(at))[0]
        except (IndexError, TypeError, ValueError, ArithmeticError, NotProved):  # no entry there
            continue
        if sides[0] != sides[1] and opinion.counterexample((sides[0], "==", sides[1]), [], tries=4):
            raise NotProved(
                f"At {probe} the function gives {plain(sides[1])}, but on symbols it gives "
                f"{plain(bare)}. Python's `if` cannot ask about an index: use Piecewise or "
                "KroneckerDelta, or an axis (p, 2) for even and odd places"
            )


def unwrap(
    root: sp.Expr, limits: Sequence[Limit] = ()
) -> tuple[sp.Expr, Sizes, tuple[sp.Basic, ...]]:
    """The formula without its `Traced` marks, and the sizes and needs that they held."""
    sizes: set[tuple[int, ...]] = set()

    @cache
    def visit(node: sp.Basic) -> tuple[sp.Basic, tuple[sp.Basic, ...]]:
        if isinstance(node, sp.IndexedBase) or not node.args:
            return node, ()
        if isinstance(node, Traced):
            sizes.update(tuple(map(int, shape)) for shape in node.args[1])
            value, inner = visit(node.args[0])
            return value, (*inner, *node.args[2])
        args, found = zip(*map(visit, node.args), strict=True)
        scope = args[1:] if isinstance(node, ExprWithLimits) else ()  # a limit sees later ones only
        closed = (for_every(need, scope[k:]) for k, some in enumerate(found) for need in some)
        needs = tuple(dict.fromkeys(closed))
        if isinstance(node, sp.Subs) and set(node.variables) & set(nodes(*needs)):
            raise NotProved(f"A condition of the code depends on a variable of {plain(node)}")
        return rebuild(node, args), needs

    body, needs = visit(root)
    closed = dict.fromkeys(for_every(need, limits) for need in needs)
    return body, tuple(sorted(sizes)), tuple(need for need in closed if not is_evident(need))


def _real(value: Any) -> sp.Expr:
    value = sp.Integer(value) if isinstance(value, int) else value
    if not isinstance(value, sp.Expr) or value.is_Matrix or sp.I in nodes(value):
        raise TypeError(f"The entry is {value!r}; it must be a real SymPy expression or an integer")
    return value


def _axis(given: Any) -> Axis:
    factors = given if isinstance(given, tuple) and given else (given,)
    for size in factors:
        exact = isinstance(size, int | sp.Expr) and not isinstance(size, bool)
        value = sp.sympify(size) if exact else sp.nan
        parts = nodes(value)
        simple = all(p.is_Symbol or p.is_Integer or p.is_Add or p.is_Mul or p.is_Pow for p in parts)
        if not (simple and value.is_integer and value.is_positive and value.is_polynomial()):
            raise ValueError(
                f"A size is {size!r}; it must be a positive integer, or sums and products of "
                "symbols declared with integer=True, positive=True"
            )
    return tuple(tidy(sp.sympify(size)) for size in factors)


def fixed_in(axes: Sequence[Axis], least: int = 2) -> Sizes:
    """The sizes that are numbers. In a formula, a 1 beside a symbolic size only lays it out."""
    sizes = [size for axis in axes for size in axis]
    if all(size.is_Integer for size in sizes):
        return (tuple(int(length(axis)) for axis in axes),) if axes else ()
    numbers = tuple(int(size) for size in sizes if size.is_Integer and size >= least)
    return (numbers,) if numbers else ()
