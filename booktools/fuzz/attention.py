"""Programs with a symbolic number of heads, an unknown mask and an unknown reordering."""

from random import Random
from typing import Any

import torch

from booktools.fuzz.cases import Case
from booktools.fuzz.oracle import Point
from booktools.fuzz.programs import Inputs, Program, formula_case, pair_case
from booktools.fuzz.terms import d, h, n
from encoder_lib import proof

SPLIT = "{}.view(n, h, -1).transpose(0, 1)"
MERGE = "x = z.transpose(0, 1).reshape(n, d)"
HEADS = f"q, k, v = {', '.join(map(SPLIT.format, 'xba'))}"
SCORES = f"{HEADS}; s = q @ k.mT"
TORCH = f"{HEADS}; z = F.scaled_dot_product_attention(q, k, v, {{}}); {MERGE}"


def attend(weights: str) -> str:
    return f"{SCORES}; z = {weights} @ v; {MERGE}"


MASKED = attend("s.masked_fill(hide, -inf).softmax(-1)")
MOVED = "x, a, b = x[order], a[order], b[order]"
STARTS = ["pass", "x = x[order]", "x = x + b", "x = x * hide[:, :1]", "hide = hide | hide.T"]
# A line, one that does the same, and near misses.
# fmt: off
PAIRS = [
    (attend("(s / (d // h) ** 0.5).softmax(-1)"), TORCH.format(""), TORCH.format("scale=d ** -0.5"),
     TORCH.format("is_causal=True")),
    (MASKED, TORCH.format("~hide, scale=1"), TORCH.format("hide, scale=1"),
     TORCH.format("~hide.T, scale=1"), attend("(s.softmax(-1) * ~hide)")),
    (f"{MASKED}; x = x[order]", f"{MOVED}; hide = hide[order][:, order]; {MASKED}",
     f"{MOVED}; {MASKED}", f"{MOVED}; hide = hide[order]; {MASKED}"),
    (attend("s"), f"{HEADS}; z = q @ (k.mT @ v); {MERGE}", f"{HEADS}; z = q @ (v.mT @ k); {MERGE}",
     f"{SCORES}; x = (s @ v).reshape(n, d)"),
    ("x = x.sum(0)", "x = x[order].sum(0)", "x = (x[order] * b).sum(0)", "x = x[order][:3].sum(0)"),
    ("x = x.sum(-1)", "x = x.view(n, h, -1).sum(1).sum(1)",
     "x = x.view(n, h, -1)[:, :2].sum((1, 2))"),
    ("x = x * hide.any(-1, True)", "x = x * ~(~hide).all(-1, True)", "x = x * hide.all(-1, True)",
     "x = x * hide.any(0)[:, None]"),
    ("x = hide.double() @ x", "x = (x[None] * hide[..., None]).sum(1)", "x = hide.double().T @ x"),
]
# fmt: on


class HeadInputs(Inputs):
    def __init__(self) -> None:
        super().__init__(None, (h, d))
        self.values += [proof.symbol_mask("hide", n, n), proof.symbol_permutation("order", n), h]

    def at(self, point: Point) -> list[Any]:
        hide, order = self.values[3:5]
        words = range(1, point.whole(n) + 1)
        mask = torch.tensor([[bool(point(hide[i, j])) for j in words] for i in words])
        moved = torch.tensor([point.whole(order[i]) - 1 for i in words])
        return [*super().at(point), mask, moved, point.whole(h)]


def heads(rng: Random) -> Case:
    start, (first, *others) = rng.choice(STARTS), rng.choice(PAIRS)
    second = others[0] if rng.random() < 0.5 else rng.choice(others)
    programs = [Program([start, line]) for line in (first, second)]
    if rng.random() < 0.4:
        return formula_case(HeadInputs(), programs[1])
    return pair_case(HeadInputs(), programs, same=second == others[0])
