"""Torch programs of nested clamps and maxima, inside steps that make SymPy simplify them."""

from random import Random

from booktools.fuzz.cases import Case
from booktools.fuzz.programs import Inputs, Program, formula_case
from booktools.fuzz.terms import d

LEAVES = ["a", "b", "-a", "(a - b)", "(b + 1)", "a.flip(0)"]
KINDS = {"min": "torch.maximum", "max": "torch.minimum"}  # clamp's word for each
OTHERS = ["{u}.abs()", "({c} - {u})", "torch.where({u} > {c}, {u}, b)"]
OUTER = [
    "x = x.relu().square().sqrt()",
    "x = x.square().sqrt()",
    "x = (x.clamp(max=-1) ** 4) ** 0.25",
    "x = (x.clamp(min=1) ** -2).rsqrt()",
    "x = x.exp().sqrt().log()",
    "x = (2 * (1 + x.abs()).log()).exp()",
    "x = 2 ** x.relu()",
    "x = (-x).sin() + (-x).tanh()",
]


def _nested(rng: Random, depth: int, kind: str) -> str:
    """Maxima of minima of maxima, most with a number among them."""
    if not depth:
        return rng.choice(LEAVES)
    other, c = "max" if kind == "min" else "min", rng.randint(-3, 4)
    u, v = (_nested(rng, below, other) for below in (depth - 1, rng.randrange(depth)))
    joined, clamped = f"{KINDS[kind]}({u}, {v})", f".clamp({kind}={c})"
    odd_one = rng.choice(OTHERS).format(u=u, c=c)
    return rng.choices([joined + clamped, joined, u + clamped, odd_one], [4, 2, 3, 1])[0]


def thresholds(rng: Random) -> Case:
    nested = _nested(rng, rng.choice([2, 3, 3]), rng.choice(list(KINDS)))
    program = Program([f"x = {nested}", rng.choice(OUTER)])
    return formula_case(Inputs(rng.choice([None, (2, 2)]), d), program)
