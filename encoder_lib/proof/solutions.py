"""Proofs that an equation has these solutions and no others."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import sympy as sp

from encoder_lib.proof import display, opinion
from encoder_lib.proof.core.admit import hypothesis
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.forms import ForAll, Reordering
from encoder_lib.proof.core.solutions import solves
from encoder_lib.proof.deadline import limited
from encoder_lib.proof.results import Proof
from encoder_lib.proof.setting import Setting, confirm


@limited
def prove_solutions(
    equations: Any,
    unknowns: Any,
    solutions: Any,
    *,
    for_all: sp.Symbol | None = None,
    given: Any = (),
    intrinsic_size: bool = False,
) -> Proof:
    """Prove that `solutions` are all the values of `unknowns` at which `equations` hold.

    `equations` is an `Eq` or a list of them, between numbers or matrices: a linear system, or a
    polynomial or rational equation in one unknown. `unknowns` is a symbol, or a list or matrix of
    them, and ranges over what its assumptions allow. `solutions` is a finite list, perhaps empty,
    of values, tuples, matrices or dicts, as `sympy.solve` returns. With `for_all`, a solution must
    work for every value of that symbol. The other options are `prove_equal`'s.
    """
    equations = [hypothesis(item) for item in _listed(equations)]
    unknowns = _listed(unknowns)
    if not equations or not all(isinstance(item, sp.Eq) for item in equations):
        raise NotProved("The equations must be written with Eq")
    if not unknowns or not all(isinstance(x, sp.Symbol) for x in unknowns):
        raise NotProved("The unknowns must be symbols")
    if len(set(unknowns)) < len(unknowns):
        raise NotProved("An unknown is listed twice")
    if not isinstance(for_all, sp.Symbol | None) or for_all in unknowns:
        raise NotProved("`for_all` must be one symbol, and not an unknown")
    listed = [
        [item.get(x, x) for x in unknowns] if isinstance(item, Mapping) else _listed(item)
        for item in (solutions if isinstance(solutions, list | tuple) else [solutions])
    ]
    if any(len(values) != len(unknowns) for values in listed):
        raise NotProved(f"Each solution must have {len(unknowns)} values")
    sides = [side for item in equations for side in item.args]
    setting = Setting([*sides, *sum(listed, [])], given, intrinsic_size)
    setting.core.names(*unknowns, for_all or sp.S.Zero)
    sized = (part for part in setting.core.parts if part.is_Matrix or isinstance(part, Reordering))
    if sp.Tuple(*(part.shape for part in sized)).free_symbols & {*unknowns, for_all}:
        raise NotProved(
            "The size of a matrix or a permutation must not hold an unknown, nor `for_all`"
        )
    setting.keep_out_of_moments(*unknowns, for_all)
    solves(setting.core, len(equations), unknowns, for_all)
    values = iter(setting.sides[len(sides) :])
    claimed = [{x: next(values) for x in unknowns} for _ in listed]
    if opinion.wanted():
        question = (equations, unknowns, claimed, for_all, setting.conditions)
        confirm(opinion.solutions_disagreement(*question))
    found = sp.Or(*(sp.And(*(sp.Eq(*p, evaluate=False) for p in s.items())) for s in claimed))
    rows = [row for item in equations for row in display.relation(item.args)]
    rows += display.solutions(unknowns, claimed, for_all)
    if for_all:
        equations = [ForAll(item, (for_all, -sp.oo, sp.oo)) for item in equations]
    return setting.proof(sp.Tuple(sp.Tuple(*equations), found), partial(list, rows))


def _listed(items: Any) -> list:
    return list(items) if isinstance(items, list | tuple | sp.MatrixBase) else [items]
