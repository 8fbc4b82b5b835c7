"""Torch programs on a `formula_tensor`, whose entries SymPy can simplify as the code runs."""

from collections.abc import Callable
from random import Random
from typing import Any

import sympy as sp
import torch

from booktools.fuzz.arithmetic import Undefined, Unsure, rounded
from booktools.fuzz.cases import Case, Finding
from booktools.fuzz.oracle import Point
from booktools.fuzz.programs import Inputs, Program, formula_case
from booktools.fuzz.steps import ENDS, STEPS
from booktools.fuzz.terms import d, k, n, s, x
from encoder_lib import proof

Entry = Callable[[Any, Any], Any]

LEAVES: list[Entry] = [
    lambda i, j: s[i],
    lambda i, j: s[j],
    lambda i, j: x,
    lambda i, j: i - 3,
    lambda i, j: i - j,
    lambda i, j: n - 2 * j,
    lambda i, j: i / d,
    lambda i, j: (-1) ** (i + j),
    lambda i, j: sp.KroneckerDelta(i, j),
    lambda i, j: sp.Sum(s[k], (k, 1, i)),
    lambda i, j: sp.Sum(sp.exp(s[k]), (k, 2, j)),
    lambda i, j: sp.Sum(sp.Piecewise((k - 2, k <= i), (0, True)), (k, 1, n)),
    lambda i, j: proof.largest(sp.Piecewise((s[k], k < j), (0, True)), (k, 1, d)),
]
JOINS: list[Callable[..., Any]] = [
    lambda a, b, i, j: a,
    lambda a, b, i, j: a + b,
    lambda a, b, i, j: a * b,
    lambda a, b, i, j: a / b,
    lambda a, b, i, j: a**j,
    lambda a, b, i, j: sp.sqrt(a),
    lambda a, b, i, j: sp.log(a**2),
    lambda a, b, i, j: sp.Abs(a),
    lambda a, b, i, j: sp.Max(a, b),
    lambda a, b, i, j: sp.Piecewise((a, j <= i), (b, True)),
    lambda a, b, i, j: sp.Piecewise((a, sp.Eq(i, 2)), (0, n < 3), (b, True)),
    lambda a, b, i, j: sp.Piecewise((sp.sqrt(a), a > 0), (b, True)),
    lambda a, b, i, j: sp.Piecewise((1 / a, sp.Ne(a, 0)), (b, True)),
]


def _entry(rng: Random, depth: int) -> Entry:
    if not depth:
        return rng.choice(LEAVES)
    join, a, b = rng.choice(JOINS), _entry(rng, depth - 1), _entry(rng, 0)
    return lambda i, j: join(a(i, j), b(i, j), i, j)


class FormulaInputs(Inputs):
    """The first input is a formula. Its numbers come from the formula as it was typed."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(None, d)
        self.indices = sp.symbols("i j", integer=True, positive=True)
        self.typed = entry(*self.indices)
        self.formula = proof.formula_tensor(entry, n, d)
        self.needs: tuple = ()

    def __str__(self) -> str:
        return f"a[i, j] = {self.typed}"

    def trace(self, program: Program) -> Any:
        result = proof.run_on_symbols(program, self.formula, *self.values[1:])
        self.needs = result.needs
        return result

    def at(self, point: Point) -> list[torch.Tensor]:
        numbers = super().at(point)
        if not point.meets(self.needs):
            raise Unsure
        row, column = self.indices
        for i, j in torch.ones_like(numbers[0]).nonzero().tolist():
            point.at.update({row: point(sp.Integer(i + 1)), column: point(sp.Integer(j + 1))})
            try:
                value = complex(rounded(point(self.typed)))
            except Undefined:
                value = 1j
            if value.imag:
                raise Finding(f"the input is not real at {point}; conditions {self.needs}")
            numbers[0][i, j] = value.real
        return numbers


def formulas(rng: Random) -> Case:
    inputs = FormulaInputs(_entry(rng, rng.choice([1, 1, 2])))
    return formula_case(inputs, Program([rng.choice(STEPS), rng.choice(["pass", *ENDS])]))
