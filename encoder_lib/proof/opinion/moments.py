"""Expectations, by multiplying out and putting moments for powers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import sympy as sp

from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.opinion.arithmetic import Arithmetic, Number, Undefined, Unsure, native
from encoder_lib.proof.opinion.exact import Exact
from encoder_lib.proof.opinion.steps import RANGED, Step

Polynomial = dict[tuple, Number]  # a key lists its factors in order, each as (slot, indices)


def moments_exist(moments: Sequence[Any]) -> bool:
    """Whether some real variable surely has these exact numbers as 𝔼[x], 𝔼[x²], …."""
    try:
        return _possible(Exact(), [native(sp.sympify(moment)) for moment in moments])
    except ArithmeticError:
        return False


def _possible(do: Arithmetic, moments: list[Number]) -> bool:
    """Chebyshev's recurrence: row[j] is 𝔼[p xʲ], for the orthogonal polynomial p of degree k."""
    if not all(map(do.is_real, moments)):
        return False
    row, before, shift, norm = [1, *moments], [0] * (len(moments) + 1), 0, 1
    for k in range(len(moments) // 2 + 1):
        if (sign := do.sign(row[k])) <= 0:  # if 𝔼[p²] = 0, then p(x) is always 0
            return sign == 0 and all(map(do.is_zero, row[k:]))
        if k + 1 < len(row):
            ratio, b = do.div(row[k + 1], row[k]), do.div(row[k], norm)
            a, shift, norm = do.sub(ratio, shift), ratio, row[k]
            terms = zip(row[1:], row, before, strict=False)
            row, before = (
                [do.add([x, do.mul(-1, a, y), do.mul(-1, b, z)]) for x, y, z in terms],
                row,
            )
    return True


class Expander:
    """Multiplies out, leaving what is not random to an `Evaluator`."""

    def __init__(self, evaluator: Any) -> None:
        self.outer, self.do = evaluator, evaluator.do

    def _collect(self, terms: Iterable[tuple[tuple, Number]]) -> Polynomial:
        groups = defaultdict(list)
        for key, value in terms:
            groups[key].append(value)
        return {key: self.do.add(values) for key, values in groups.items()}

    def _times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self.outer.spend(len(a) * len(b))
        pairs = ((x, y) for x in a for y in b)
        return self._collect((tuple(sorted(x + y)), self.do.mul(a[x], b[y])) for x, y in pairs)

    def expect(self, step: Step, env: dict, random: set[int]) -> Polynomial:
        """A polynomial in `random`, the variables of the expectations around this one."""
        program, (body, rows) = self.outer.program, step.node.args
        indices = {limit[0] for n in nodes(body) if isinstance(n, RANGED) for limit in n.args[1:]}
        table = {}
        for name, moments in rows:
            if moments.free_symbols & indices:
                raise Undefined("a moment holds the index of a sum")
            if moments.has(*(row[0] for row in rows)):
                raise Unsure("a moment is random")
            values = [self._expand(program.step(moment), env, random) for moment in moments]
            fixed = [value.get((), 0) for value in values if set(value) <= {()}]
            if len(values) > 1 and len(fixed) < len(values):
                raise Unsure("the moments are random, and may not exist")
            if not _possible(self.do, fixed):
                raise Unsure("no real variable has these moments")
            table[program.slots[name]] = values
        terms: list[tuple[tuple, Number]] = []
        for key, value in self._expand(step.parts[0], env, random | set(table)).items():
            term = {tuple(factor for factor in key if factor[0] not in table): value}
            for (slot, _), order in Counter(f for f in key if f[0] in table).items():
                if order > len(table[slot]):
                    raise Unsure("a moment is not given")
                term = self._times(term, table[slot][order - 1])
            terms += term.items()
        return self._collect(terms)

    def _expand(self, step: Step, env: dict, random: set[int]) -> Polynomial:
        outer, parts = self.outer, step.parts
        if random.isdisjoint(step.free):
            return {(): outer.value(step, env)}

        def fixed(*steps: Step) -> bool:
            return all(random.isdisjoint(part.free) for part in steps)

        def each(steps: Iterable[Step]) -> list[Polynomial]:
            return [self._expand(part, env, random) for part in steps]

        match step.kind:
            case "symbol" | "indexed" if fixed(*parts):
                return {((step.detail, outer.indices(step, env) if parts else ()),): 1}
            case "add":
                return self._collect(term for part in each(parts) for term in part.items())
            case "mul":
                return reduce(self._times, each(parts))
            case "power" if fixed(parts[1]) and 0 <= (n := outer.whole(parts[1], env)) <= 64:
                return reduce(self._times, each(parts[:1]) * n, {(): 1})
            case "sum" if all(fixed(low, high) for _, low, high in step.detail):
                terms = (self._expand(parts[0], at, random) for at in outer.span(step.detail, env))
                return self._collect(term for part in terms for term in part.items())
            case "expectation":
                return self.expect(step, env, random)
            case "piecewise" if fixed(*parts[1::2]):
                return self._expand(outer.branch(step, env), env, random)
            case "traced" if fixed(*parts[1:]):
                return self._expand(outer.untraced(step, env), env, random)
        raise Unsure("it is not a polynomial in the random variables")
