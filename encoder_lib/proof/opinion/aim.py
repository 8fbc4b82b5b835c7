"""Moving a point until it meets the conditions, one value at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor
from typing import Any

import mpmath
import sympy as sp

from encoder_lib.proof.core.trees import size
from encoder_lib.proof.opinion.arithmetic import HALF, RATIONAL, Number, Unsure, native
from encoder_lib.proof.opinion.evaluator import Evaluator, Spent, paired
from encoder_lib.proof.opinion.exact import SMALL, Exact
from encoder_lib.proof.opinion.points import PLAIN, Key, Point, allowed, owner_of
from encoder_lib.proof.opinion.roots import linear_root, parabola_roots
from encoder_lib.proof.opinion.steps import Step

ROUNDS = 60
SYSTEM = 12  # equations that are solved together
KEYS = 5  # that are tried for one flaw
PATIENCE = 9  # changes to single entries of an array, before all are changed at once
FAR = tuple(s * Fraction(2) ** (t * k) for k in (10, 60, 250) for t in (1, -1) for s in (1, -1))


@dataclass
class Atom:
    """One comparison in a condition: at some indices, and at one place of a matrix."""

    step: Step
    env: dict
    place: Any = None

    def sides(self, outer: Evaluator) -> tuple[Number, Number]:
        if self.step.kind != "relation":
            raise Unsure("it has no sides")
        left, right = (outer.value(part, self.env) for part in self.step.parts)
        if (sides := paired(left, right).get(self.place)) is None:
            raise Unsure("it has no such entry")
        return sides

    def holds(self, outer: Evaluator) -> bool:
        if self.place is None:
            return bool(outer.value(self.step, self.env))
        left, right = self.sides(outer)
        return outer.do.compare(left, self.step.node.rel_op, right)


def _atoms(outer: Evaluator, step: Step, env: dict) -> Iterator[Atom]:
    if step.kind == "for_all":
        for at in outer.span(step.detail, env):
            yield from _atoms(outer, step.parts[0], at)
    elif step.kind == "and":
        for part in step.parts:
            yield from _atoms(outer, part, env)
    elif isinstance(step.node, sp.Eq) and any(side.is_Matrix for side in step.node.args):
        places = paired(*(outer.value(part, env) for part in step.parts))
        yield from (Atom(step, env, place) for place in places)
    else:
        yield Atom(step, env)


class Aim:
    """`search` is the `Search` that asks. Its conditions are mended in order."""

    def __init__(self, search: Any, point: Point) -> None:
        self.search, self.point = search, point
        self.changes: Counter = Counter()

    def _holds(self, atom: Atom, outer: Evaluator) -> bool:
        try:
            return self.search.decide(atom.holds, outer)
        except ArithmeticError:
            return False

    def flaw(self) -> tuple[tuple[int, int], Atom, set] | None:
        """How far the conditions hold, the first comparison that fails, and the keys before it."""
        outer = self.search.evaluator(self.point)
        for number, condition in enumerate(self.search.conditions):
            step, passed, seen = self.search.program.step(condition), 0, len(outer.used)
            atom = Atom(step, {})
            with suppress(ArithmeticError):
                for atom in _atoms(outer, step, {}):
                    if not self._holds(atom, outer):
                        break
                    passed, seen, atom = passed + 1, len(outer.used), Atom(step, {})
                else:
                    continue
            return (number, passed), atom, set(list(outer.used)[:seen])
        return None

    def repair(self) -> bool:
        flaw = self.flaw()
        for _ in range(ROUNDS):
            if flaw is None:
                return True
            rank, atom, seen = flaw
            for key, together, value in self._moves(atom, seen):
                before = self._move(key, together, value)
                if self._holds(atom, self.search.evaluator(self.point)):
                    flaw = self.flaw()
                    if flaw is None or flaw[0] > rank:
                        self.changes[owner_of(key)] += 1
                        break
                self.point.values, self.point.patterns = before
            else:
                if not isinstance(atom.step.node, sp.Eq) or not self._solve(rank):
                    return False
                if (flaw := self.flaw()) and flaw[0] <= rank:
                    return False
        return flaw is None

    def _solve(self, rank: tuple[int, int]) -> bool:
        """Move several values at once, taking the equations so far to be linear in them."""
        search, point, outer = self.search, self.point, self.search.evaluator(self.point)
        steps = map(search.program.step, search.conditions[: rank[0] + 1])
        atoms = [a for s in steps for a in _atoms(outer, s, {}) if isinstance(a.step.node, sp.Eq)]
        if not 1 < len(atoms) <= SYSTEM:
            return False

        def gaps(outer: Evaluator) -> list[Number]:
            return [outer.do.sub(*atom.sides(outer)) for atom in atoms]

        here, slopes = gaps(outer), {}
        keys = [k for k in outer.used if k not in point.kept and k not in search.lengths]
        point.random.shuffle(keys)
        for key in [k for k in keys if type(point.values[k]) in RATIONAL][: 2 * SYSTEM]:
            before = self._move(key, False, point.values[key] + 1)
            there = gaps(search.evaluator(point))
            point.values, point.patterns = before
            if all(type(gap) in RATIONAL for gap in here + there):
                slopes[key] = [b - a for a, b in zip(here, there, strict=True)]
        moved = {k: native(point.values[k] + v) for k, v in linear_root(here, slopes).items()}
        point.values = point.values | moved
        return bool(moved) and all(map(allowed, moved.values(), moved))

    def _move(self, key: Key, together: bool, value: Number) -> tuple[dict, dict]:
        """Change one value, or all of its array. It returns what would undo that."""
        point, owner = self.point, owner_of(key)
        before = point.values, point.patterns
        self.search.fuel.spend(4 + len(point.values) // 20)
        point.values, point.patterns = point.values | {key: value}, dict(point.patterns)
        if together:
            point.patterns[owner] = "equal", value
            entries = (k for k in before[0] if owner_of(k) == owner and k not in point.kept)
            point.values |= dict.fromkeys(entries, value)
        return before

    def _moves(self, atom: Atom, seen: set) -> Iterator[tuple[Key, bool, Number]]:
        outer = self.search.evaluator(self.point)
        try:
            atom.holds(outer)
        except Spent:
            raise
        except ArithmeticError:
            pass
        keys = [
            key for key in outer.used if key not in self.point.kept and key in self.point.values
        ]
        self.point.random.shuffle(keys)

        def cost(key: Key) -> tuple[bool, ...]:
            """Best is what nothing earlier has used, and what is no size."""
            elsewhere = atom.place is not None and (type(key) is not tuple or key[1] != atom.place)
            return elsewhere, key in seen, key in self.search.lengths

        keys.sort(key=cost)
        arrays = {
            k[0]: k for k in keys if isinstance(owner_of(k), sp.IndexedBase | sp.MatrixSymbol)
        }
        moves = [(key, False) for key in keys[:KEYS]] + [(key, True) for key in arrays.values()]
        moves.sort(key=lambda move: not (move[1] and self.changes[move[0][0]] >= PATIENCE))
        for aimed in (True, False):
            for key, together in moves:
                values = self._aimed(atom, key, together) if aimed else self._guesses(atom)
                for value in dict.fromkeys(map(native, values)):
                    if allowed(value, key):
                        yield key, together, value

    def _guesses(self, atom: Atom) -> list[Number]:
        constants = [c for c in self.search.constants[-4:] if c]
        guesses = [*PLAIN[:8], HALF, *constants, *(1 / Fraction(c) for c in constants)]
        if isinstance(atom.step.node, sp.Eq):
            inverses = (f(c) for c in constants if 1 < c < 10**4 for f in (sp.log, sp.exp))
            return [*guesses, *(c * c for c in constants), *inverses, sp.pi, sp.pi / 2]
        return [*guesses, *FAR]

    def _aimed(self, atom: Atom, key: Key, together: bool) -> list[Number]:
        """Where the gap between the sides closes, if it is linear or quadratic in the value."""
        equation, gaps = isinstance(atom.step.node, sp.Eq), []
        for value in (1, 2, 3):
            before = self._move(key, together, value)
            try:
                gaps.append(self._gap(atom, equation))
            except ArithmeticError:
                return []
            finally:
                self.point.values, self.point.patterns = before
        roots = parabola_roots(*gaps)
        self.point.random.shuffle(roots)
        if equation:
            return roots
        edges: list[Number] = [
            _fraction(sp.N(root, 30)) for root in roots if sp.sympify(root).is_real
        ]
        steps = (1, -1, 0, HALF, -HALF, Fraction(1, 1024), Fraction(-1, 1024))
        edges = [r for r in roots if type(r) in RATIONAL] or edges
        beside = [r + step for r in edges for step in steps]
        beside += [v for r in edges for v in (floor(r), ceil(r), r * HALF, 2 * r)]
        return beside + [(r + c) * HALF for r in edges for c in self.search.constants[-6:]]

    def _gap(self, atom: Atom, exactly: bool) -> Number:
        outer = self.search.evaluator(self.point)
        gap = outer.do.sub(*atom.sides(outer))
        if type(gap) in RATIONAL:
            return gap
        if not exactly:
            outer.do.need_real(gap)
            if abs(gap.size) > 1000:
                raise Unsure("the gap is too large or too small")
            return _fraction(gap.value).limit_denominator(10**12)
        with self.search.at_most(200):
            outer = self.search.evaluator(self.point, Exact())
            gap = outer.do.sub(*atom.sides(outer))
        self.search.fuel.spend(50)
        if size(sp.sympify(gap)) > 2 * SMALL:
            raise Unsure("the gap is too long to solve for")
        return gap


def _fraction(number: Any) -> Fraction:
    return Fraction(*mpmath.libmp.to_rational(number._mpf_)) if number else Fraction(0)
