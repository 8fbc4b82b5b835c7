"""Proofs of a limit."""

from functools import partial
from typing import Any

import sympy as sp

from encoder_lib.proof import display, opinion
from encoder_lib.proof.core.admit import admit
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.limits import approaches, tends
from encoder_lib.proof.deadline import limited
from encoder_lib.proof.results import Proof
from encoder_lib.proof.setting import Setting, bare, confirm

INFINITE = (sp.oo, -sp.oo)


@limited
def prove_limit(
    value: Any,
    x: sp.Symbol,
    point: Any,
    limit: Any,
    *,
    given: Any = (),
    intrinsic_size: bool = False,
) -> Proof:
    """Prove that `value` tends to `limit` as the real `x` tends to `point`, a number or ±oo.

    A finite point is approached from every side that the assumptions of `x` allow. The kit compares
    how fast terms grow, as powers of eˣ, x and log x. Other symbols and sums may appear, and an
    unknown function is taken to be smooth. `given` is
    `prove_equal`'s, and must not hold `x`.
    """
    endless = isinstance(limit, sp.Expr) and limit in INFINITE
    point = point if isinstance(point, sp.Expr) and point in INFINITE else admit(point)
    setting = Setting([value, 0 if endless else limit], given, intrinsic_size, complete=False)
    shown, limit = setting.sides[0], limit if endless else setting.sides[1]
    if not isinstance(x, sp.Symbol) or point.free_symbols or limit.has(x):
        raise NotProved("A symbol must tend to a number, and the limit must not hold that symbol")
    setting.core.names(x)
    setting.keep_out_of_moments(x)
    sides = "".join(approaches(x, point))
    if not sides:
        raise NotProved(f"{x} cannot tend to {point}")
    tends(setting.core, x, point, limit if endless else None)
    setting.demand_an_example()
    if opinion.wanted():
        question = (bare(shown), x, point, sides, bare(limit), setting.conditions)
        confirm(opinion.limit_disagreement(*question))
    mark = f"^{sides}" if len(sides) == 1 and point.is_finite else ""
    body = rf"\left({display.tex(shown)}\right)" if shown.is_Add else display.tex(shown)
    row = rf"\lim_{{{sp.latex(x)} \to {sp.latex(point)}{mark}}} {body} = {display.tex(limit)}"
    return setting.proof(sp.Tuple(sp.Limit(shown, x, point, sides), limit), partial(list, [row]))
