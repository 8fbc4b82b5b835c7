"""Derivatives in forward mode, and unknown functions. `outer` is the `Evaluator` that asks."""

from typing import Any

import sympy as sp

from encoder_lib.proof.opinion.arithmetic import (
    RATIONAL,
    Dual,
    Number,
    Undefined,
    Unsure,
    bare,
    split,
)
from encoder_lib.proof.opinion.grids import Grid
from encoder_lib.proof.opinion.points import declared, everywhere, has, signed
from encoder_lib.proof.opinion.steps import Step

MAX_ORDER = 8  # each order doubles the work


def derivative(outer: Any, step: Step, env: dict) -> Any:
    body, *rest = step.parts
    by: list[Step] = []
    for x, order in zip(rest[::2], rest[1::2], strict=True):
        times = outer.whole(order, env)
        if x.kind not in ("symbol", "indexed") or not 0 <= times <= MAX_ORDER - len(by):
            raise Unsure("there is no way to take this derivative")
        by += [x] * times
    outer.spend(3 ** len(by))
    return _slope(outer, body, by, env)


def _slope(outer: Any, body: Step, by: list[Step], env: dict) -> Any:
    if not by:
        return outer.value(body, env)
    do, x = outer.do, by[-1]

    def towards(direction: int) -> Any:
        tag = next(outer.tags)
        moved: Any = Dual(tag, outer.value(x, env), direction)
        if x.kind == "indexed":
            moved = ((outer.indices(x, env), moved), *env.get(x.detail, ()))
        value = _slope(outer, body, by[:-1], {**env, x.detail: moved})

        def slope(number: Number) -> Number:
            return do.mul(direction, split(number, tag)[1])

        if isinstance(value, Grid):
            return outer.grids.make(*value.shape, lambda i, j: slope(value.entries[i, j]))
        return slope(value)

    kinks, above = do.kinks, towards(1)
    if do.kinks > kinks:
        if isinstance(above, Grid) or x.node.is_nonnegative or x.node.is_nonpositive:
            raise Unsure("a derivative meets a kink")
        if not do.is_zero(do.sub(above, towards(-1))):
            raise Undefined("its slopes from the two sides differ")
    return above


def apply(outer: Any, step: Step, env: dict) -> Number:
    """An unknown function is what its definitions say, or what was given, or else a polynomial."""
    do, program, function = outer.do, outer.program, step.node.func
    args = outer.numbers(step.parts, env)
    for rule in program.definitions:
        if rule.lhs.func == function and (term := _term(outer, rule, args[0])) is not None:
            return term
    if (given := outer.point.whole.get(function)) is not None:
        slots = [program.slots[x] for x in given.variables]
        return outer.value(program.step(given.expr), dict(zip(slots, args, strict=True)))
    terms = outer.point.terms(function, len(args))
    outer.spend(len(terms))
    if len(terms) > 1 and not declared(function) <= everywhere(function):
        raise Unsure(f"no example of {function} was found")
    value = do.add(do.mul(outer.read((function, t)), *map(do.power, args, t)) for t in terms)
    if form := signed(function):
        value = do.mul(form[0], do.add([do.power(value, 2), form[1]]))
    properties = {name for name, truth in declared(function) if truth}
    denied = any(not truth and name != "infinite" for name, truth in declared(function))
    if denied or properties - {"commutative", "complex", "finite"}:
        if type(bare(value)) in RATIONAL:
            fine = has(bare(value), declared(function))
        else:
            fine = has(form[0] if form else 1, declared(function))
            fine = fine and not properties & {"algebraic", "zero"}
        if not (fine and all(_stays_real(do, x) for x in args)):
            raise Unsure(f"no example of {function} was found")
    return value


def _stays_real(do: Any, x: Number) -> bool:
    """Whether it is real, and so is each direction in which a derivative moves it."""
    if type(x) is Dual:
        return _stays_real(do, x.value) and _stays_real(do, x.slope)
    return do.is_real(x)


def _term(outer: Any, rule: sp.Eq, index: Number) -> Number | None:
    """What a definition says of this term, where it says anything."""
    program, (place,) = outer.program, rule.lhs.args
    if type(index) is not int:
        raise Unsure("a sequence has no such term")
    if place.is_Integer:
        return outer(rule.rhs) if place == index else None
    starts = [int(d.lhs.args[0]) for d in program.definitions if d.lhs.args[0].is_Integer]
    first, (n,) = min(starts, default=1), place.free_symbols
    if index < first:
        raise Unsure("a sequence has no such term")
    terms = outer.known.setdefault(rule, [])  # in order, so that each finds the one before it
    outer.spend(max(0, index - first - len(terms)))
    while len(terms) < index - first:
        terms.append(outer.value(program.step(rule.rhs), {program.slots[n]: first + len(terms)}))
    return terms[index - first - 1] if index > first else None
