"""Random torch programs under `run_on_symbols`. Here the oracle is torch."""

import itertools
import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from random import Random
from typing import Any

import torch

from booktools.fuzz.arithmetic import Undefined, Unsure, rounded
from booktools.fuzz.cases import Case, Finding, point_of
from booktools.fuzz.oracle import Point
from booktools.fuzz.steps import ENDS, PAIRS, STEPS
from booktools.fuzz.terms import d, n
from encoder_lib import proof

SIZES = [(1, 1), (1, 3), (2, 1), (2, 2), (3, 2), (2, 4), (3, 3), (5, 2), (1, 6)]
# No value may pass LARGE, so rounding is below 1e-12, and no step magnifies it a million times.
LARGE, TOLERANCE = 1e4, 1e-6
NAMES = {"torch": torch, "F": torch.nn.functional, "inf": math.inf}


@dataclass
class Program:
    """Lines that turn x, a copy of a, into the result. Both a and b are n × d, and w is d × d."""

    lines: Sequence[str]

    def __str__(self) -> str:
        return "{" + "; ".join(self.lines) + "}"

    def __call__(self, *inputs: Any) -> Any:
        return self.run(inputs, lambda _: None)

    def run(self, inputs: Sequence[Any], watch: Callable[[Any], None]) -> Any:
        a = inputs[0]
        names = {**NAMES, "x": a.clone(), "n": a.shape[0], "d": a.shape[1]}
        names.update(zip(("a", "b", "w", "hide", "order", "h"), inputs, strict=False))
        for line in self.lines:
            exec(line, names)
            watch(names["x"])
        return names["x"]

    def on_numbers(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor | None:
        """None if torch raises."""

        def watch(x: torch.Tensor) -> None:
            if (x[x.isfinite()].abs() > LARGE).any():
                raise Unsure

        try:
            return self.run(deepcopy(inputs), watch).double()
        except (RuntimeError, IndexError, ValueError, ZeroDivisionError):
            return None


class Inputs:
    """Symbolic inputs: at one size or, if that is None, with n rows and the axis `width`."""

    def __init__(self, size: tuple[int, int] | None, width: Any) -> None:
        self.size, (rows, columns) = size, size or (n, width)
        make = proof.symbol_matrix if size else proof.symbol_tensor
        shapes = {"a": (rows, columns), "b": (rows, columns), "w": (columns, columns)}
        self.values = [make(name, *shape) for name, shape in shapes.items()]

    def __str__(self) -> str:
        return f"symbol_matrix at {self.size}" if self.size else f"axes {self.values[0].axes}"

    def trace(self, program: Program) -> Any:
        return proof.run_on_symbols(program, *self.values)

    def at(self, point: Point) -> list[torch.Tensor]:
        def numbers(x: Any) -> torch.Tensor:
            rows, columns = (range(point.whole(size)) for size in x.shape)
            first = 0 if self.size else 1
            values = [[float(point(x[i + first, j + first])) for j in columns] for i in rows]
            return torch.tensor(values, dtype=torch.float64)

        return [numbers(x) for x in self.values[:3]]

    def sample(self, check: Callable[[Point, list[torch.Tensor]], bool]) -> int:
        seen = 0
        for seed, size in enumerate([self.size] * 12 if self.size else SIZES * 2):
            point = point_of(dict(zip((n, d), size, strict=True)), seed + seed // len(SIZES))
            point.padded = True  # a formula may hold such an entry, so long as it never counts
            try:
                seen += check(point, self.at(point))
            except Unsure:
                continue
        return seen


def _case(rng: Random, fixed: bool, *endings: Sequence[str]) -> tuple[Inputs, list[Program]]:
    """Programs that share their first steps, and that torch can run at one size at least."""
    inputs = Inputs(rng.choice(SIZES[:6]) if fixed else None, rng.choice([d, d, (d, 2), (2, d)]))
    start = [rng.choice(STEPS) for _ in range(rng.choice([0, 1, 1, 2]))]
    programs = [Program([*start, *ending]) for ending in endings]
    rows, columns = inputs.size or (4, 6)
    shapes = [(rows, columns), (rows, columns), (columns, columns)]
    trial = [torch.full(shape, 0.5, dtype=torch.float64) for shape in shapes]
    if any(program.on_numbers(trial) is None for program in programs):
        raise Unsure
    return inputs, programs


def _close(a: torch.Tensor | None, b: torch.Tensor | None) -> bool:
    if a is None or b is None or a.shape != b.shape:
        return False
    return torch.allclose(a, b, rtol=TOLERANCE, atol=TOLERANCE)


def _read(result: Any, point: Point, fixed: bool) -> torch.Tensor:
    """The numbers that the kit's formula gives."""
    if fixed:
        entries = list(result) if result.is_Matrix else [result]
        shape = [len(entries)]
    else:
        if not point.meets(result.needs):
            raise Unsure
        factors = [[point.whole(size) for size in axis] for axis in result.axes]
        shape = [math.prod(axis) for axis in factors]
        places = ([*itertools.product(*(range(1, k + 1) for k in axis))] for axis in factors)
        keys = itertools.product(*places)
        entries = [result[tuple(at if len(at) > 1 else (*at, 1)[0] for at in key)] for key in keys]
    values = [complex(rounded(point(entry))) for entry in entries]
    return torch.tensor(values, dtype=torch.complex128).reshape(shape)


def _formula(rng: Random, fixed: bool) -> Case:
    inputs, (program,) = _case(rng, fixed, [rng.choice(STEPS), rng.choice(["pass", *ENDS])])
    return formula_case(inputs, program)


def formula_case(inputs: Inputs, program: Program) -> Case:
    fixed = bool(inputs.size)

    def judge(result: Any) -> int:
        def check(point: Point, numbers: list[torch.Tensor]) -> bool:
            try:
                found = _read(result, point, fixed)
            except Undefined:  # any proof about the formula would rule this point out
                return False
            true = program.on_numbers(numbers)
            if true is not None:
                true = (true.flatten() if fixed else true).to(found.dtype)
            if not _close(found, true):
                shown = "an error" if true is None else true.real.tolist()
                raise Finding(f"the formula gives {found.real.tolist()}, torch {shown}, at {point}")
            return True

        return inputs.sample(check)

    return Case(f"run_on_symbols({program}) on {inputs}", lambda: inputs.trace(program), judge)


def _pair(rng: Random, fixed: bool) -> Case:
    first, *others = rng.choice(PAIRS)
    second = others[0] if rng.random() < 0.5 else rng.choice(others)
    inputs, programs = _case(rng, fixed, [first], [second])
    return pair_case(inputs, programs, same=second == others[0])


def pair_case(inputs: Inputs, programs: Sequence[Program], same: bool) -> Case:
    """`same` says that the two programs were written to agree."""
    fixed = bool(inputs.size)

    def agree(numbers: list[torch.Tensor]) -> bool:
        left, right = (program.on_numbers(numbers) for program in programs)
        if fixed and left is not None and right is not None:
            left, right = left.flatten(), right.flatten()
        return _close(left, right)

    def judge(result: Any) -> int:
        def check(point: Point, numbers: list[torch.Tensor]) -> bool:
            met = point.meets(result.conditions)
            if met and not agree(numbers):
                raise Finding(f"torch disagrees at {point}; conditions {result.conditions}")
            return met

        if fixed and not result.fixed_sizes:
            raise Finding("the code ran at one size, and fixed_sizes is empty")
        return inputs.sample(check)

    def judge_refutation(found: Any) -> int:
        # The two may differ there by less than the tolerance, but hardly everywhere.
        if not agree(inputs.at(point_of(found.at))):
            return 1
        if same and not inputs.sample(lambda _, numbers: not agree(numbers)):
            raise Finding(f"torch finds no difference at {dict(found.at)}, nor elsewhere")
        return 0

    def call() -> Any:
        return proof.prove_equal(*map(inputs.trace, programs))

    text = f"prove_equal({programs[0]}, {programs[1]}) on {inputs}"
    return Case(text, call, judge, judge_refutation)


def code(rng: Random) -> Case:
    return rng.choice([_formula, _formula, _pair])(rng, True)


def tensors(rng: Random) -> Case:
    return rng.choice([_formula, _formula, _pair])(rng, False)
