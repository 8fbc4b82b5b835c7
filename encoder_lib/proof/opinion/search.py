"""Points that meet a statement's declarations and conditions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

import sympy as sp

from encoder_lib.proof.core.forms import Expectation
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.opinion.aim import Aim
from encoder_lib.proof.opinion.arithmetic import HALF, Arithmetic, TooNear, native
from encoder_lib.proof.opinion.evaluator import Evaluator, Fuel
from encoder_lib.proof.opinion.exact import Exact
from encoder_lib.proof.opinion.points import PLAIN, UNREAL, VARIED, Point, Style
from encoder_lib.proof.opinion.rounded import BITS, Rounded
from encoder_lib.proof.opinion.steps import RANGED, Program

EXACT_STEPS = 400  # SymPy's numbers are slow, so they settle only the ties of small statements
EDGES = (0, 0, 1, -1, 2)
SHARES = (HALF, Fraction(1, 4), Fraction(1, 8), Fraction(1, 10))
STYLES = (
    Style(VARIED, (2,)),
    Style(VARIED, (1,)),
    Style(VARIED, (1, 2, 3)),
    Style(EDGES, (0, 1, 2), "mixed"),
    Style(VARIED, (0,)),
    Style((0,), (1, 2), "zeros"),
    Style((1,), (2,), "ones"),
    Style((*UNREAL, *VARIED[:12], 0, 1), (1, 2)),
    Style(VARIED, (3,)),
    Style((-1, -2, -HALF), (0, 1)),
    Style(VARIED, (2, 3), "mixed"),
    Style(UNREAL, (2,)),
    Style(EDGES, (0, 1)),
    Style(SHARES, (2, 3)),
    Style(PLAIN, (2, 3), "shift"),
    Style(PLAIN, (1, 2, 4), "identity"),
    Style(PLAIN, (1, 2, 3, 4, 5)),
)


def symbols_of(*roots: Any) -> set[sp.Symbol]:
    return {node for node in nodes(*map(sp.sympify, roots)) if isinstance(node, sp.Symbol)}


def extents(node: sp.Basic) -> Sequence[Any]:
    """The ends of a node's ranges, or its shape."""
    if isinstance(node, RANGED):
        return [end for limit in node.args[1:] for end in limit[1:]]
    shaped = sp.IndexedBase | sp.MatrixSymbol | sp.Identity | sp.ZeroMatrix | sp.OneMatrix
    return tuple(node.shape or ()) if isinstance(node, shaped) else ()


def _restates(condition: sp.Basic) -> bool:
    """Whether it only says again what the table of an expectation says."""
    if not (isinstance(condition, sp.Eq) and isinstance(condition.lhs, Expectation)):
        return False
    power, table = condition.lhs.args
    x, order = power.as_base_exp()
    moments = dict(table).get(x.base if x.is_Indexed else x, ())
    return bool(order.is_Integer and 0 < order <= len(moments)) and (
        moments[int(order) - 1] == condition.rhs
    )


class Search:
    """`steps` bounds all its work. `sides` are to be evaluated too, and `at` is kept."""

    def __init__(
        self,
        conditions: Iterable[sp.Basic],
        sides: Iterable[Any] = (),
        steps: int = 100_000,
        at: Mapping | None = None,
        definitions: Sequence[sp.Eq] = (),
    ) -> None:
        self.at, self.sides = at or {}, [sp.sympify(side) for side in sides]
        self.conditions = [sp.sympify(c) for c in conditions if c not in definitions]
        tables = {c.lhs.args[1]: None for c in self.conditions if _restates(c)}
        self.conditions = [c for c in self.conditions if not _restates(c)]
        self.conditions += [sp.Eq(Expectation(sp.S.One, t), 1, evaluate=False) for t in tables]
        given = [key for key in self.at if isinstance(key, sp.Indexed)]
        self.conditions += [sp.Eq(entry, entry, evaluate=False) for entry in given]  # in its shape
        roots = [*self.conditions, *self.sides]
        functions = (value for value in self.at.values() if isinstance(value, sp.Lambda))
        self.program = program = Program(*roots, *functions, definitions=definitions)
        free = {slot for root in roots for slot in program.step(root).free}
        for step in list(program.steps.values()):
            needs = step.parts[1:] if step.kind == "traced" else ()
            self.conditions += [need.node for need in needs if not need.free]
        self.conditions = list({program.step(c): c for c in self.conditions}.values())

        def named(*roots: Any) -> list[sp.Symbol]:
            found = symbols_of(*roots)
            found = {x for x in found if x not in program.slots or program.slots[x] in free}
            return sorted(found, key=lambda x: (x.name, getattr(x, "dummy_index", 0)))

        self.lengths = named(*{end for node in program.nodes for end in extents(node)})
        self.indices = named(*{i for n in program.nodes if n.is_Indexed for i in n.indices})
        symbols = named(*(node for node in program.nodes if isinstance(node, sp.Symbol)))
        self.integers = list(dict.fromkeys([*self.lengths, *(x for x in symbols if x.is_integer)]))
        written = (native(node) for node in program.nodes if isinstance(node, sp.Rational))
        self.constants = sorted(set(written), key=lambda c: (abs(c), c))
        self.fuel = Fuel(max(steps, 4 * len(program.steps)))

    def evaluator(self, point: Point, do: Arithmetic | None = None) -> Evaluator:
        return Evaluator(self.program, point, do or Rounded(), self.fuel)

    def finer(self, point: Point) -> Evaluator:
        """For a second look, which the fuel that is left must not prevent."""
        return Evaluator(self.program, point, Rounded(3 * BITS), Fuel(10**6))

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        held = max(0, self.fuel.left - steps)
        self.fuel.left -= held
        try:
            yield
        finally:
            self.fuel.left += held

    def decide(self, ask: Callable[[Evaluator], Any], first: Evaluator) -> Any:
        """What `ask` says with `first`, or in exact arithmetic if that is too near to call."""
        try:
            return ask(first)
        except TooNear:
            self.fuel.spend(EXACT_STEPS // 4)
            with self.at_most(EXACT_STEPS):
                exact = self.evaluator(first.point, Exact())
                answer = ask(exact)
            first.used |= exact.used
            return answer

    def point(self, style: Style, seed: int) -> Point | None:
        with suppress(ArithmeticError):
            point = Point(self.at, style, seed, self.lengths, self.indices)
            if Aim(self, point).repair():
                return point
        return None

    def points(self, styles: Iterable[Style], share: int = 2) -> Iterator[Point]:
        """Meeting the conditions may take one in `share` of the steps that are left."""
        for seed, style in enumerate(styles):
            if self.fuel.left < 20:
                return
            with self.at_most(self.fuel.left // share):
                point = self.point(style, seed)
            if point:
                yield point

    def unequal(self, values: tuple) -> list[Style]:
        """Sizes of 2 and 3, so that any two lengths differ in one of these styles."""
        bits = range(max(1, len(self.lengths) - 1).bit_length())
        starts = ({n: 2 + (k >> bit) % 2 for k, n in enumerate(self.lengths)} for bit in bits)
        return [Style(values, (2,), start=start) for start in starts]

    def around(self, top: int, most: int) -> list[Style]:
        """Values beside the constants of the statement. Only one integer at a time is large."""
        small = [c for c in self.constants if abs(c) <= top][-8:]
        beside = tuple(c + step for c in self.constants[-8:] for step in (0, 1, -1, SHARES[2]))
        beside += tuple(-c for c in self.constants[-8:])
        styles = [Style(tuple(map(native, beside)) or PLAIN, (1, 2))] * (most // 3)
        wholes = dict.fromkeys(abs(c) for c in small if type(c) is int and abs(c) > 2)
        steps = [(c + step, x) for step in (1, 0, -1) for c in wholes for x in self.integers]
        starts = [{x: n} for n, x in steps] + [dict.fromkeys(self.integers, c + 1) for c in wholes]
        return [Style(VARIED, (1,), start=start) for start in starts[:most]] + styles
