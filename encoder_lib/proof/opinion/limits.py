"""Whether numbers speak against a limit. A value that is still on its way raises no alarm."""

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

import sympy as sp

from encoder_lib.proof.opinion.aim import Aim
from encoder_lib.proof.opinion.arithmetic import Number, TooNear, Undefined, Unsure, native
from encoder_lib.proof.opinion.evaluator import Evaluator, paired
from encoder_lib.proof.opinion.points import Point, allowed
from encoder_lib.proof.opinion.rounded import BITS, Rounded
from encoder_lib.proof.opinion.search import STYLES, Search, symbols_of
from encoder_lib.proof.opinion.verdicts import described

DEPTHS = (32, 64, 128, 256)  # x comes within 2⁻ᵏ of the point, or goes out to 2ᵏ
SETTLED = 2**-24
WAVES = 12  # values of x at one depth, to see an oscillation


def limit_disagreement(
    value: Any, x: sp.Symbol, point: Any, sides: str, limit: Any, conditions: Iterable[sp.Basic]
) -> str | None:
    """A sentence that says where `value` does not approach `limit`, or None. "+" is from above."""
    value, point, limit = map(sp.sympify, (value, point, limit))
    conditions, endless = list(conditions), (sp.oo, -sp.oo)
    moving = [condition for condition in conditions if x in symbols_of(condition)]
    written = [value, *(end for end in (point, limit) if end not in endless), *moving]
    search = Search([c for c in conditions if c not in moving], written, 30_000)
    if _late(search):
        return None
    for at in search.points(STYLES[:10]):
        for side in ("+" if point == -sp.oo else "-") if point in endless else sides:
            approach = _Approach(search, at, x, point, 1 if side == "+" else -1, moving)
            with suppress(ArithmeticError):
                if fault := approach.fault(value, limit):
                    keys = [key for key in approach.used if key != x]
                    where = f" at {described(at, keys)}" if keys else ""
                    way = (
                        "" if point in endless else " from " + ("above" if side == "+" else "below")
                    )
                    return f"On numbers it {fault} as {x} → {point}{way}{where}"
    return None


def _late(search: Search) -> bool:
    """Whether constants may put off the approach past our depths, as in log(x)¹⁰⁰ / √x."""
    powers = [node.exp for node in search.program.nodes if node.is_Pow and node.exp.is_Rational]
    spread = max((abs(p.p) for p in powers), default=1) * max((p.q for p in powers), default=1)
    bits = (max(c.numerator.bit_length(), c.denominator.bit_length()) for c in search.constants)
    return spread * max(bits, default=1) > DEPTHS[1]


class _Approach:
    def __init__(
        self, search: Search, at: Point, x: sp.Symbol, point: sp.Expr, side: int, moving: list
    ) -> None:
        self.search, self.at, self.x, self.point, self.side = search, at, x, point, side
        self.moving, self.do = moving, Rounded(3 * BITS)
        self.used: dict = {}

    def _outer(self, depth: int, wave: int = 0) -> Evaluator:
        far = 2**depth + 2 ** (depth - 5) * wave + 3 * wave + depth.bit_length() % 2
        if self.point.is_infinite:
            x = -self.side * far
        else:
            centre = self.point
            for name in symbols_of(centre):
                centre = centre.xreplace({name: sp.sympify(self.at.get(name))})
            x = native(centre + sp.sympify(Fraction(self.side, far)))
        if not allowed(x, self.x):
            raise Unsure("its declaration keeps x from this side")
        self.at.values[self.x] = x
        outer = self.search.evaluator(self.at, self.do)
        outer.used = self.used
        with suppress(ArithmeticError):
            if all(map(outer, self.moving)) and not Aim(self.search, self.at).flaw():
                return outer
        raise Unsure("the conditions do not hold on the way")

    def _length(self, number: Number) -> Any:
        """Its modulus, or 0 where that is only noise."""
        near = self.do.near(number)
        try:
            return 0 if self.do.is_zero(near) else abs(near.value)
        except TooNear:
            if near.error > -100:
                raise
            return 0

    def fault(self, value: sp.Basic, limit: sp.Basic) -> str | None:
        sign = {sp.oo: 1, -sp.oo: -1}.get(limit, 0)

        def sample(depth: int, wave: int = 0) -> dict:
            outer = self._outer(depth, wave)
            pairs = paired(outer(value), 0 if sign else outer(limit))
            return {place: self.do.sub(*pair) for place, pair in pairs.items()}

        rows = []
        for depth in DEPTHS[1:]:
            with suppress(Undefined):
                rows.append(sample(depth))
        if len(rows) < 3 or any(row.keys() != rows[0].keys() for row in rows):
            return None if rows else "has no value"
        for place in rows[0]:
            gaps = [row[place] for row in rows]
            a, b, c = map(self._length, gaps)
            early, late = (self._length(self.do.sub(*pair)) for pair in pairwise(gaps))
            if late <= early / 4 and late < SETTLED * (max(c, 1) if sign else c):
                return f"settles at another value than {limit}"
            if sign and self.do.sign(gaps[-1]) == -sign and 1.5 * a < b and 1.5 * b < c:
                return f"moves away from {limit}"
            if not sign and 0 < 1.5 * a < b and 1.5 * b < c:
                return f"moves away from {limit}"
            if not sign and c > SETTLED:
                near, far = ([sample(d, w)[place] for w in range(WAVES)] for d in DEPTHS[::3])
                if self._swing(far) > max(self._swing(near) * 0.7, max(map(self._length, far)) / 2):
                    return "keeps swinging"
        return None

    def _swing(self, gaps: list[Number]) -> Any:
        return max(self._length(self.do.sub(a, b)) for a in gaps for b in gaps)
