"""Proofs and refutations of equations and inequalities."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import sympy as sp

from encoder_lib.proof import display, opinion
from encoder_lib.proof.core.errors import NotProved, TooLarge, plain
from encoder_lib.proof.deadline import limited
from encoder_lib.proof.leftover import advice
from encoder_lib.proof.results import Proof, Refutation
from encoder_lib.proof.setting import Setting, bare, related

_SIGNS = {"==": "=", "!=": r"\neq", ">=": r"\geq", "<=": r"\leq", ">": ">", "<": "<"}


@limited
def prove_equal(left: Any, right: Any, *, given: Any = (), intrinsic_size: bool = False) -> Proof:
    """Prove that `left` = `right` for all values that their symbols allow, or raise `NotProved`.

    The sides are numbers, matrices or symbol tensors. `given` holds hypotheses (`Eq`, `Ne`,
    inequalities, `for_all`), which become the proof's conditions, and earlier proofs, which pass
    theirs on. A divisor that might be zero becomes a condition too. `intrinsic_size` is your word
    that a matrix's size stands for no larger one; it has no effect on what came out of code.
    """
    return _prove(Setting([left, right], given, intrinsic_size), "==")


@limited
def chain(*steps: Any, given: Any = (), intrinsic_size: bool = False) -> Proof:
    """Prove each step equal to the next, and show them all. The options are `prove_equal`'s."""
    if len(steps) < 2:
        raise NotProved("A chain needs at least two expressions")
    return _prove(Setting(steps, given, intrinsic_size), "==")


@limited
def prove_positive(value: Any, *, given: Any = (), intrinsic_size: bool = False) -> Proof:
    """Prove that `value`, or each of its entries, is above 0. The options are `prove_equal`'s."""
    return _prove(Setting([value, _zero(value)], given, intrinsic_size), ">")


@limited
def prove_nonnegative(value: Any, *, given: Any = ()) -> Proof:
    """Prove that `value`, or each of its entries, is at least 0. `given` is `prove_equal`'s."""
    return _prove(Setting([value, _zero(value)], given, False), ">=")


@limited
def prove_nonzero(value: Any, *, given: Any = (), intrinsic_size: bool = False) -> Proof:
    """Prove that `value`, or each of its entries, is never 0. The options are `prove_equal`'s."""
    return _prove(Setting([value, _zero(value)], given, intrinsic_size), "!=")


@limited
def prove_inequality(relation: Any, *, given: Any = ()) -> Proof:
    """Prove `a < b`, `a <= b`, `a > b` or `a >= b`; for tensors, at every entry.

    SymPy turns an inequality that it can decide into True or False as you type it. Write such a
    one as `Le(a, b, evaluate=False)`. `given` is `prove_equal`'s.
    """
    if not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        raise NotProved(
            f"{relation!r} is no inequality. SymPy turns one that it can decide into True or "
            "False; write Le(a, b, evaluate=False), or Lt, Ge or Gt"
        )
    return _prove(Setting(relation.args, given, False), relation.rel_op)


@limited
def refute(
    left: Any,
    right: Any,
    at: Mapping | None = None,
    *,
    given: Any = (),
    intrinsic_size: bool = False,
) -> Refutation:
    """Find exact values at which `left` and `right` differ, or raise `NotProved`.

    The values respect the symbols' assumptions and `given`; symbolic sizes get small ones. `at`
    fixes some or all of them: `{n: 2, s[1]: 0, symbol_matrix(...): Matrix(...)}`.
    """
    if not isinstance(at, Mapping | None):
        raise NotProved(f"`at` is {at!r}; it must map symbols to values, as in {{x: 1}}")
    setting = Setting([left, right], given, intrinsic_size)
    setting.core.entries(0, 1)  # refuses sides of different shapes
    chosen = opinion.chosen(at or {}, [*setting.sides, *setting.conditions])
    if found := setting.refutation(0, "==", 1, chosen):
        return found
    raise NotProved(f"No counterexample was found to {_words(setting, 0, '==')}")


def _zero(value: Any) -> Any:
    return sp.zeros(*value.shape) if isinstance(value, sp.MatrixBase) else 0


def _words(setting: Setting, step: int, relation: str) -> str:
    left, right = map(plain, setting.sides[step : step + 2])
    return f"{left} {relation.replace('==', '=')} {right}"


def _prove(setting: Setting, relation: str) -> Proof:
    for side in setting.sides:
        if relation != "==" and side.is_Matrix and not isinstance(side, sp.MatrixBase):
            raise NotProved(f"Could not prove a sign for {plain(side)}, whose entries are unknown")
    steps = range(len(setting.sides) - 1)
    for step in steps:
        setting.core.entries(step, step + 1)
        # Numbers go first, as multiplying out a false statement takes longer than refuting it.
        sides = (bare(setting.sides[step]), relation, bare(setting.sides[step + 1]))
        if opinion.wanted() and (complaint := opinion.disagreement(sides, setting.conditions)):
            _refuse(setting, step, relation, complaint)
    for step in steps:
        try:
            stuck = setting.core.why_not(step, relation, step + 1)
        except TooLarge as error:
            _refuse(setting, step, relation, f"{str(error).partition(': ')[2].capitalize()}")
        if stuck:
            with suppress(NotProved):
                if narrower := setting.in_range():
                    return _prove(narrower, relation)
            _refuse(setting, step, relation, advice(*stuck, relation, setting.core.parts))
    first, last = setting.sides[0], setting.sides[-1]
    shown = [first, sp.S.Zero] if relation != "==" and first.is_Matrix else setting.sides
    rows = partial(display.relation, shown, _SIGNS[relation])
    return setting.proof(related(first, relation, last), rows)


def _refuse(setting: Setting, step: int, relation: str, reason: str) -> NoReturn:
    words = _words(setting, step, relation)
    if found := setting.refutation(step, relation, step + 1, {}):
        point = ", ".join(f"{key} = {plain(value)}" for key, value in [*found.at.items()][:12])
        point += ", …" * (len(found.at) > 12)
        raise NotProved(f"{words} is false{point and ' at '}{point}", found)
    raise NotProved(f"Could not decide whether {words}. {reason}")
