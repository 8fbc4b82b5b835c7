"""The value of a statement at a point, as it is written."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import Any

import sympy as sp

from encoder_lib.proof.core.forms import Reordering
from encoder_lib.proof.opinion import calculus
from encoder_lib.proof.opinion.arithmetic import RATIONAL, Arithmetic, Number, Undefined, Unsure
from encoder_lib.proof.opinion.grids import Grid, Grids
from encoder_lib.proof.opinion.moments import Expander
from encoder_lib.proof.opinion.points import Key, Point
from encoder_lib.proof.opinion.steps import Program, Step

MAX_ENTRIES = 100  # of a tensor that is sampled; a larger one is seen at its corners


class Spent(Unsure):
    """This would take more steps than are left."""


@dataclass
class Fuel:
    """Work is bounded by a count of steps, so that a verdict does not depend on the machine."""

    left: int

    def spend(self, steps: int) -> None:
        if steps > self.left:
            raise Spent("it takes too many steps")
        self.left -= steps


def paired(left: Any, right: Any) -> dict[Any, tuple[Number, Number]]:
    """Two values, entry by entry. A single number stands against each entry of the other."""
    if isinstance(left, Grid) and isinstance(right, Grid) and left.shape != right.shape:
        raise Undefined("its sides have different shapes")
    a, b = (side.entries if isinstance(side, Grid) else side for side in (left, right))
    if isinstance(a, dict) and isinstance(b, dict):
        if a.keys() != b.keys():
            raise Undefined("its sides have different shapes")
        return {place: (a[place], b[place]) for place in a}
    if isinstance(a, dict):
        return {place: (a[place], b) for place in a}
    return {place: (a, b[place]) for place in b} if isinstance(b, dict) else {None: (a, b)}


class Evaluator:
    """An environment maps slots to the values of bound names. `used` gathers the point's keys."""

    def __init__(
        self, program: Program, point: Point, do: Arithmetic, fuel: Fuel, sampled: bool = True
    ) -> None:
        self.program, self.point, self.do, self.sampled = program, point, do, sampled
        self.fuel, self.spend, self.grids = fuel, fuel.spend, Grids(do, fuel.spend)
        self.known: dict[Any, Any] = {}
        self.used: dict[Key, None] = {}
        self.shapes: dict[sp.IndexedBase, list[int]] = {}
        self.tags = count(1)

    def __call__(self, node: sp.Basic) -> Any:
        """Only a whole side is sampled. A tensor in a condition is seen at every entry."""
        step = self.program.step(node)
        if self.sampled and step.kind == "entries":
            return self._entries(step, {}, sampled=True)
        return self.value(step, {})

    def _entries(self, step: Step, env: dict, sampled: bool = False) -> dict:
        return {
            tuple(at[r[0]] for r in step.detail): self.value(step.parts[0], at)
            for at in self.span(step.detail, env, sampled)
        }

    def value(self, step: Step, env: dict) -> Any:
        if step.kind == "literal":
            return step.detail
        if step.kind == "symbol" and step.detail in env:
            return env[step.detail]
        key = (step, *map(env.get, step.free))
        if (value := self.known.get(key)) is None:
            self.spend(1 + len(step.parts) // 4)
            value = self.known[key] = self._work(step, env)
        return value

    def _work(self, step: Step, env: dict) -> Any:
        do, parts, node = self.do, step.parts, step.node
        match step.kind:
            case "mul":
                return do.mul(*self.numbers(parts, env))
            case "indexed":
                return self._entry(step, env)
            case "add":
                return do.add(self.numbers(parts, env))
            case "sum":
                return do.add(self._terms(step, env))
            case "power":
                return do.power(*self.numbers(parts, env))
            case "call":
                return do.call(type(node).__name__, *self.numbers(parts, env))
            case "symbol":
                return self.read(node)
            case "constant":
                return do.constant(node)
            case "product":
                return reduce(do.mul, self._terms(step, env), 1)
            case "max" | "min" | "largest":
                terms = self._terms(step, env) if step.detail else self.numbers(parts, env)
                if step.kind == "largest" and not terms:
                    raise Undefined("it takes the largest of no terms")
                sign = -1 if step.kind == "min" else 1
                do.need_real(*terms)
                return do.mul(sign, reduce(do.larger, (do.mul(sign, term) for term in terms)))
            case "indicator":
                left, right, *_ = self.numbers(parts, env)
                return int(
                    do.compare(left, ">=" if getattr(node, "sign", "") == ">=" else "==", right)
                )
            case "piecewise":
                return self.value(self.branch(step, env), env)
            case "traced":
                return self.value(self.untraced(step, env), env)
            case "entries":
                return self._entries(step, env)
            case "expectation":
                return Expander(self).expect(step, env, set()).get((), 0)
            case "function":
                return calculus.apply(self, step, env)
            case "derivative":
                return calculus.derivative(self, step, env)
            case "subs":
                given = dict(zip(step.detail, self.numbers(parts[1:], env), strict=True))
                return self.value(parts[0], env | given)
            case "relation" | "for_all" | "and" | "or" | "not" | "choice":
                return self._truth(step, env)
            case "unknown":
                raise Unsure(f"there is no way to evaluate {type(node).__name__}")
        return self._matrix(step, env)

    def numbers(self, steps: list[Step], env: dict) -> list[Number]:
        values = [self.value(step, env) for step in steps]
        if not {Grid, dict}.isdisjoint(map(type, values)):
            raise Unsure("a matrix stands where a number should")
        return values

    def _terms(self, step: Step, env: dict) -> list[Number]:
        return [self.numbers(step.parts, at)[0] for at in self.span(step.detail, env)]

    def whole(self, step: Step, env: dict) -> int:
        if type(value := self.value(step, env)) is not int:
            raise Unsure("an index or a size is not an integer")
        return value

    def span(self, ranges: list, env: dict, sampled: bool = False, seen: int = 1) -> Iterator[dict]:
        """An environment for each value of the indices."""
        if not ranges:
            yield env
            return
        slot, low, high = ranges[0]
        first, last = self.whole(low, env), self.whole(high, env)
        if last < first - 1:
            raise Unsure("a range runs backwards")
        length = last - first + 1
        corners = sampled and length > 3 and seen * length > MAX_ENTRIES
        self.spend(2 if corners else (length + 1) // 2)
        for index in (first, last) if corners else range(first, last + 1):
            if len(ranges) == 1:
                yield {**env, slot: index}
            else:
                yield from self.span(ranges[1:], {**env, slot: index}, sampled, seen * length)

    def read(self, key: Key, width: int = 0) -> Number:
        self.used[key] = None
        value = self.point.get(key, width)
        return value if type(value) in RATIONAL else self(value)

    def indices(self, step: Step, env: dict) -> tuple[int, ...]:
        """Those of an entry, which must lie inside its array."""
        base, indices = step.node.args[0], tuple([self.whole(part, env) for part in step.parts])
        if (shape := self.shapes.get(base)) is None:
            shape = [self.whole(self.program.step(n), {}) for n in base.shape or ()]
            self.shapes[base] = shape
        for index, length in zip(indices, shape, strict=False):
            if not 1 <= index <= length:
                raise Unsure("an entry is outside its array")
        return indices

    def _entry(self, step: Step, env: dict) -> Number:
        base, indices = step.node.args[0], self.indices(step, env)
        for place, value in env.get(step.detail, ()):  # a derivative is moving this entry
            if place == indices:
                return value
        shape = self.shapes[base]
        if isinstance(base, Reordering) and (base, (1,)) not in self.used:
            self.spend(shape[0])
            self.point.order(base, shape[0])
            self.used |= {(base, (k + 1,)): None for k in range(shape[0])}
        return self.read((base, indices), shape[-1] if shape else 0)

    def branch(self, step: Step, env: dict) -> Step:
        for value, condition in zip(step.parts[::2], step.parts[1::2], strict=True):
            if self.value(condition, env):
                return value
        raise Undefined("none of its cases applies")

    def untraced(self, step: Step, env: dict) -> Step:
        if not all(self.value(need, env) for need in step.parts[1:]):
            raise Unsure("the code does not run here")
        return step.parts[0]

    def _truth(self, step: Step, env: dict) -> bool:
        if step.kind == "for_all":
            return all(self.value(step.parts[0], at) for at in self.span(step.detail, env))
        values = (self.value(part, env) for part in step.parts)
        if step.kind == "relation":
            op, pairs = step.node.rel_op, paired(*values).values()
            return all(self.do.compare(a, op, b) for a, b in pairs)
        if step.kind == "choice":
            return self.value(step.parts[1 if next(values) else 2], env)
        return (
            not next(values) if step.kind == "not" else (all if step.kind == "and" else any)(values)
        )

    def _matrix(self, step: Step, env: dict) -> Any:
        grids, node = self.grids, step.node
        if step.kind in ("matrix_symbol", "filled"):
            rows, columns = (self.whole(part, env) for part in step.parts)
            if isinstance(node, sp.Identity):
                return grids.identity(rows)
            if step.kind == "filled":
                return grids.make(rows, columns, lambda i, j: int(isinstance(node, sp.OneMatrix)))
            if node in self.point.whole and self.point.whole[node].shape != (rows, columns):
                raise Unsure(f"{node} does not have the shape {rows} × {columns}")
            if any(part.free and set(part.free) & set(env) for part in step.parts):
                raise Unsure(f"the shape of {node} changes")
            return grids.make(rows, columns, lambda i, j: self.read((node, (i, j)), columns))
        values = [self.value(part, env) for part in step.parts]
        match step.kind:
            case "explicit":
                return grids.make(node.rows, node.cols, lambda i, j: values[i * node.cols + j])
            case "matrix_add":
                return grids.add(*values)
            case "matrix_mul":
                return reduce(grids.mul, values)
            case "matrix_power":
                return grids.power(values[0], self.whole(step.parts[1], env) if values[1:] else -1)
            case "transpose":
                return grids.transpose(values[0])
            case "blocks":
                return grids.blocks(values[0])
            case "determinant":
                return grids.adjugate(values[0])[1]
        if (place := (values[1], values[2])) not in values[0].entries:
            raise Unsure("an entry is outside its matrix")
        return values[0].entries[place]
