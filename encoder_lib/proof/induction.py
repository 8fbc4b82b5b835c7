"""Proofs by induction."""

from functools import partial
from typing import Any

import sympy as sp

from encoder_lib.proof import display, opinion
from encoder_lib.proof.core.admit import check_reading, hypothesis
from encoder_lib.proof.core.forms import Expectation, ForAll
from encoder_lib.proof.core.induction import counting, definitions, induct
from encoder_lib.proof.deadline import limited
from encoder_lib.proof.results import Proof
from encoder_lib.proof.setting import Setting, confirm, listed
from encoder_lib.proof.tensors.terms import substitute


@limited
def prove_by_induction(
    left: Any,
    right: Any,
    n: sp.Symbol,
    *,
    start: int = 1,
    given: Any = (),
    intrinsic_size: bool = False,
) -> Proof:
    """Prove `left` = `right` at n = `start`, and that it passes from each n to n + 1.

    `given` may define a sequence, as in `[Eq(v(1), 1), Eq(v(n + 1), v(n) + 1)]` with `v` a
    `Function`. No other hypothesis or divisor may depend on n.
    """
    counting(n, start)
    given = listed(given)
    defining = definitions(given, n, start)
    others = [item for item in given if item not in defining]
    # Moments that change with n are those of a new variable at each step, so they are worked out.
    defining = [
        sp.Eq(d.lhs, d.rhs.replace(partial(_changes, n), _value), evaluate=False) for d in defining
    ]
    sides = [left, right, *(side for item in map(hypothesis, defining) for side in item.args)]
    setting = Setting(sides, others, intrinsic_size)
    setting.core.names(n)
    check_reading(setting.sides, [*defining, *map(hypothesis, setting.core.conditions)])
    induct(setting.core, n, start, defining)
    shown, from_start = setting.sides[:2], sp.Ge(n, start, evaluate=False)
    if opinion.wanted():
        conditions = [*setting.conditions, from_start]
        confirm(opinion.disagreement((shown[0], "==", shown[1]), conditions, defining))
    k = sp.Dummy("k", **n.assumptions0)
    earlier = (k, start, n - 1)
    steps = (ForAll(substitute(d, {n: k}), earlier) if d.has(n) else d for d in defining)
    rows = partial(display.relation, shown)
    return setting.proof(sp.Eq(*shown, evaluate=False), rows, [*steps, from_start])


def _changes(n: sp.Symbol, part: sp.Basic) -> bool:
    return isinstance(part, Expectation) and part.args[1].has(n)


def _value(part: Expectation) -> sp.Expr:
    return part.doit()
