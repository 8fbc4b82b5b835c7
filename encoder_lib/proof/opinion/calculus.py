"""Derivatives in forward mode, and unknown functions. `outer` is the `Evaluator` that asks."""

from typing import Any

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
from encoder_lib.proof.opinion.points import declared, has, signed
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
    if rules := [rule for rule in program.definitions if rule.lhs.func == function]:
        return _defined(outer, rules, args)
    if (given := outer.point.whole.get(function)) is not None:
        slots = [program.slots[x] for x in given.variables]
        return outer.value(program.step(given.expr), dict(zip(slots, args, strict=True)))
    terms = outer.point.terms(function, len(args))
    outer.spend(len(terms))
    value = do.add(do.mul(outer.read((function, t)), *map(do.power, args, t)) for t in terms)
    if form := signed(function):
        value = do.mul(form[0], do.add([do.power(value, 2), form[1]]))
    properties = {name for name, truth in declared(function) if truth}
    if properties - {"commutative", "complex", "finite"}:
        if type(bare(value)) in RATIONAL:
            fine = has(bare(value), declared(function))
        else:
            fine = all(map(do.is_real, args)) and has(form[0] if form else 1, declared(function))
            fine = fine and not properties & {"algebraic", "zero"}
        if not fine or ("rational" in properties and len(terms) > 1):
            raise Unsure(f"no example of {function} was found")
    return value


def _defined(outer: Any, rules: list, args: list[Number]) -> Number:
    """Run the recurrence up from its start, so that each step finds the one before it known."""
    program, (start, rule) = outer.program, rules
    (n,) = rule.lhs.args[0].free_symbols
    first = outer.whole(program.step(start.lhs.args[0]), {})
    if len(args) != 1 or type(args[0]) is not int or args[0] < first:
        raise Unsure("a sequence has no such term")
    terms = outer.known.setdefault(start, [])
    outer.spend(max(0, args[0] - first - len(terms)))
    while len(terms) <= args[0] - first:
        env = {program.slots[n]: first + len(terms) - 1}
        terms.append(outer.value(program.step(rule.rhs), env) if terms else outer(start.rhs))
    return terms[args[0] - first]
