"""Whether numbers speak against a list of solutions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

import sympy as sp

from encoder_lib.proof.opinion.aim import Aim
from encoder_lib.proof.opinion.arithmetic import TooNear, Undefined, native
from encoder_lib.proof.opinion.evaluator import paired
from encoder_lib.proof.opinion.exact import Exact
from encoder_lib.proof.opinion.points import PLAIN, UNREAL, Point, Style, allowed, declared
from encoder_lib.proof.opinion.search import STYLES, Search, symbols_of
from encoder_lib.proof.opinion.verdicts import described

INSTANCES = (0, 1, 2, -1, Fraction(7, 10), Fraction(-13, 7), 5, -1000, 1000)
GRID: tuple = (-1000, -30, *(Fraction(k, 2) + Fraction(1, 97) for k in range(-14, 15)), 30, 1000)
HALVINGS = 60


def solutions_disagreement(
    equations: Sequence[sp.Eq],
    unknowns: Sequence[sp.Symbol],
    solutions: Sequence[Mapping],
    for_all: sp.Symbol | None,
    conditions: Iterable[sp.Basic],
) -> str | None:
    """A sentence that names a listed solution that is none, or one that is missing. Or None."""
    conditions = list(conditions)
    varying = {*unknowns, for_all}
    domain = [condition for condition in conditions if symbols_of(condition) & varying]
    values = [sp.sympify(solution[x]) for solution in solutions for x in unknowns]
    written = [*equations, *domain, *values, *unknowns]
    search = Search([c for c in conditions if c not in domain], written, 30_000)
    for point in search.points([STYLES[0], STYLES[4], *STYLES[2:7], *STYLES[8:9]]):
        system = _System(search, point, equations, unknowns, for_all, domain)
        with suppress(ArithmeticError), search.at_most(search.fuel.left // 2):
            if fault := system.fault(solutions):
                return fault
    return None


class _System:
    """The equations at one point for their other symbols."""

    def __init__(
        self,
        search: Search,
        point: Point,
        equations: Sequence[sp.Eq],
        unknowns: Sequence[sp.Symbol],
        for_all: sp.Symbol | None,
        domain: list[sp.Basic],
    ) -> None:
        self.search, self.point, self.equations = search, point, equations
        self.unknowns, self.t, self.domain = unknowns, for_all, domain
        tried = [*INSTANCES, *(c + step for c in search.constants for step in (-1, 0, 1))]
        self.instances = [{for_all: t} for t in tried if allowed(t, for_all)] if for_all else [{}]
        self.used: dict = {}

    def _outer(self, values: Mapping, exactly: bool = False) -> Any:
        self.point.values |= values
        outer = self.search.evaluator(self.point, Exact() if exactly else None)
        outer.used = self.used
        return outer

    def _solves(self, values: Mapping) -> bool | None:
        """False if they surely do not, True if they do as far as numbers show, and else None."""
        verdict = None
        for instance in self.instances:
            outer = self._outer({**values, **instance})
            try:
                if not self.search.decide(lambda e: all(map(e, self.domain)), outer):
                    if self.t is None:
                        return False
                    continue
                for equation in self.equations:
                    for left, right in paired(*map(outer, equation.args)).values():
                        with suppress(TooNear):
                            if outer.do.compare(left, "!=", right):
                                return False
            except Undefined:
                return False
            verdict = True
        return verdict

    def _said(self, values: Mapping, verdict: str) -> str:
        self.point.values |= values
        others = [key for key in self.used if key not in values and key != self.t]
        where = f" at {described(self.point, others)}" if others else ""
        return f"On numbers {described(self.point, values)} {verdict}{where}"

    def fault(self, solutions: Sequence[Mapping]) -> str | None:
        exact = self._outer({}, exactly=True)
        listed = [{x: exact(sp.sympify(s[x])) for x in self.unknowns} for s in solutions]
        for values in listed:
            if any(map(_barred, values.values(), values)) or self._solves(values) is False:
                return self._said(values, "is no solution")
        for values in self._others():
            with suppress(ArithmeticError):
                if all(self._apart(values, known) for known in listed) and self._solves(values):
                    return self._said(values, "is a solution too")
        for values in self._crossings():
            if all(self._apart(values, known) for known in listed):
                return self._said(values, "is very near to another solution")
        return None

    def _apart(self, values: Mapping, known: Mapping) -> bool:
        outer = self._outer({})
        gaps = (outer.do.sub(*(outer(sp.sympify(v[x])) for v in (values, known))) for x in values)
        return any(abs(outer.do.near(gap).value) > 1e-9 for gap in gaps)

    def _others(self) -> Iterator[dict]:
        """Exact solutions at one value of `for_all`, from aiming the unknowns at the equations."""
        search, point = self.search, self.point
        point.values |= self.instances[0] if self.instances else {}
        outer = self._outer({})
        for equation in self.equations:  # every other symbol gets its value
            with suppress(ArithmeticError):
                list(map(outer, equation.args))
        pools = [(value,) for value in (0, 1, -1, 2, -2)] + [PLAIN] * 3 + [UNREAL]
        before = search.conditions, point.kept, point.style
        for pool in pools:
            search.conditions = [*self.equations, *self.domain]
            point.values = {k: v for k, v in point.values.items() if k not in self.unknowns}
            point.kept, point.style, found = set(point.values), Style(pool), None
            with suppress(ArithmeticError), search.at_most(600):
                if Aim(search, point).repair():
                    found = {x: point.get(x) for x in self.unknowns}
            search.conditions, point.kept, point.style = before
            if found and not Aim(search, point).flaw():
                yield found

    def _crossings(self) -> Iterator[dict]:
        """Where one equation in one unknown that ranges over an interval changes its sign."""
        x, equation = self.unknowns[0], self.equations[0]
        counted = {"rational", "irrational", "integer", "algebraic", "transcendental", "zero"}
        if len(self.unknowns) + len(self.equations) > 2 or self.t or equation.lhs.is_Matrix:
            return
        if any(truth and name in counted for name, truth in declared(x)) or x.is_integer is False:
            return
        divisors = [n.base for n in self.search.program.nodes if n.is_Pow and not _up(n.exp)]
        holes = [*divisors, *(c for c in self.domain if not isinstance(c, sp.Gt | sp.Lt))]
        if x in symbols_of(*holes) or x.is_zero is False and x.is_positive is None:
            return  # the crossing may be at the one point that is left out

        def gap(at: Any) -> Any:
            outer = self._outer({x: native(at)})
            with suppress(ArithmeticError):
                if allowed(native(at), x) and all(map(outer, self.domain)):
                    value = outer.do.sub(*map(outer, equation.args))
                    return outer.do.sign(value) * abs(outer.do.near(value).value)
            return None

        for (low, below), (high, above) in pairwise((at, gap(at)) for at in GRID):
            if below and above and below * above < 0:
                scale = min(abs(below), abs(above))
                for _ in range(HALVINGS):
                    middle = Fraction(low + high, 2)
                    if not (value := gap(middle)):
                        break
                    low, high = (middle, high) if value * below > 0 else (low, middle)
                ends = [gap(low), gap(high)]
                if all(end and abs(end) < 1e-12 * scale for end in ends):  # no pole, and no jump
                    yield {x: native(Fraction(low).limit_denominator(10**12))}


def _up(exponent: sp.Expr) -> bool:
    return bool(exponent.is_Rational and exponent > 0)


def _barred(value: Any, x: sp.Symbol) -> bool:
    number = sp.sympify(value)
    return any(getattr(number, f"is_{key}") is (not truth) for key, truth in declared(x))
