"""A statement as a graph of steps, each of which knows the bound names that it depends on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof.core import forms
from encoder_lib.proof.opinion.arithmetic import native

RANGED = (sp.Sum, sp.Product, forms.Binder)
CALLED = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.atan, sp.tanh, sp.erf, sp.Abs)
# fmt: off
KINDS: list[tuple[Any, str]] = [
    (sp.Symbol, "symbol"), (sp.Rational, "literal"), (sp.Indexed, "indexed"),
    (sp.MatAdd, "matrix_add"), (sp.MatMul, "matrix_mul"), (sp.MatPow, "matrix_power"),
    (sp.Add, "add"), (sp.Mul, "mul"), (sp.Pow, "power"), (CALLED, "call"), (sp.Max, "max"),
    (sp.Min, "min"), ((type(sp.pi), type(sp.E), type(sp.I)), "constant"), (sp.Sum, "sum"),
    (sp.Product, "product"), (forms.Largest, "largest"), (forms.ForAll, "for_all"),
    (forms.Entries, "entries"), ((forms.Indicator, sp.KroneckerDelta), "indicator"),
    (sp.Rel, "relation"), (sp.And, "and"), (sp.Or, "or"), (sp.Not, "not"), (sp.ITE, "choice"),
    (sp.logic.boolalg.BooleanAtom, "literal"), (sp.Piecewise, "piecewise"),
    (forms.Traced, "traced"), (forms.Expectation, "expectation"), (AppliedUndef, "function"),
    (sp.Derivative, "derivative"), (sp.Subs, "subs"), (sp.MatrixBase, "explicit"),
    (sp.MatrixSymbol, "matrix_symbol"), ((sp.Identity, sp.ZeroMatrix, sp.OneMatrix), "filled"),
    (sp.Transpose, "transpose"), (sp.BlockMatrix, "blocks"), (sp.Determinant, "determinant"),
    (MatrixElement, "element"),
]
# fmt: on


@dataclass(eq=False, slots=True)
class Step:
    kind: str
    node: Any
    parts: list["Step"]
    free: tuple[int, ...]
    detail: Any = None


def _objects(*roots: sp.Basic) -> list[sp.Basic]:
    seen, stack = {}, list(roots)
    while stack:
        if id(node := stack.pop()) not in seen:
            seen[id(node)] = node
            stack.extend(() if isinstance(node, sp.IndexedBase) else node.args)
    return list(seen.values())


class Program:
    """A symbol or array that anything binds has a slot: its key in an environment.

    Compound nodes are never compared with `==`, by which the two partial derivatives of f(x, y)
    at (0, 0) are equal.
    """

    def __init__(self, *roots: sp.Basic, definitions: Sequence[sp.Eq] = ()) -> None:
        self.nodes = _objects(*roots, *definitions)
        self.definitions = definitions
        self.steps: dict[tuple, Step] = {}
        self.seen: dict[int, tuple[Step, sp.Basic]] = {}  # it keeps the node, and so its id
        self.slots: dict[sp.Basic, int] = {}
        self.kinds: dict[type, str] = {}
        for definition in definitions:
            self.bind(definition.lhs.free_symbols)
        for node in self.nodes:
            if isinstance(node, RANGED):
                self.bind(limit[0] for limit in node.args[1:])
            elif isinstance(node, sp.Derivative):
                self.bind(x.base if x.is_Indexed else x for x, _ in node.variable_count)
            elif isinstance(node, sp.Subs | sp.Lambda):
                self.bind(node.variables)
            elif isinstance(node, forms.Expectation):
                self.bind(row[0] for row in node.args[1])

    def bind(self, names: Iterable[sp.Basic]) -> None:
        for name in names:
            self.slots.setdefault(name, len(self.slots))

    def step(self, node: sp.Basic) -> Step:
        if (known := self.seen.get(id(node))) is not None:
            return known[0]
        if (cls := type(node)) not in self.kinds:
            self.kinds[cls] = next((k for kind, k in KINDS if issubclass(cls, kind)), "unknown")
        kind = self.kinds[cls]
        args, detail = self._read(kind, node)
        parts = list(map(self.step, args))
        free = {slot for part in parts for slot in part.free}
        if kind in ("symbol", "indexed") and detail is not None:
            free.add(detail)
        elif isinstance(node, RANGED):
            free = set(parts[0].free)
            for slot, low, high in reversed(detail):
                free = free - {slot} | {*low.free, *high.free}
        key = (cls, _label(kind, node), tuple(detail) if type(detail) is list else None, *parts)
        step = self.steps.setdefault(key, Step(kind, node, parts, tuple(free), detail))
        self.seen[id(node)] = step, node
        return step

    def _read(self, kind: str, node: Any) -> tuple[Sequence[sp.Basic], Any]:
        """The parts of a node, and what else its evaluation needs."""
        if isinstance(node, RANGED):  # the ranges, outermost first
            limits = node.args[:0:-1]
            return node.args[:1], [
                (self.slots[i], self.step(a), self.step(b)) for i, a, b in limits
            ]
        match kind:
            case "literal":
                return (), native(node) if isinstance(node, sp.Rational) else bool(node)
            case "symbol":
                return (), self.slots.get(node)
            case "indexed":
                return node.indices, self.slots.get(node.base)
            case "piecewise":
                return [part for pair in node.args for part in pair.args], None
            case "traced":
                return [node.args[0], *node.args[2]], None
            case "expectation":
                named = [part for name, moments in node.args[1] for part in moments]
                return [node.args[0], *named], None
            case "derivative":
                return [node.expr, *(part for pair in node.variable_count for part in pair)], None
            case "subs":
                return [node.expr, *node.point], [self.slots[x] for x in node.variables]
            case "explicit":
                return list(node), None
            case "matrix_symbol" | "filled":
                return [sp.sympify(n) for n in node.shape], None
            case "blocks":  # with the zeros that a block-diagonal matrix leaves out
                return [node.blocks], None
            case "unknown":
                return (), None
        return node.args, None


def _label(kind: str, node: Any) -> Any:
    """What tells apart two nodes of one class that have the same parts."""
    match kind:
        case "symbol" | "literal" | "matrix_symbol":
            return node
        case "indexed":
            return node.base
        case "explicit":
            return node.shape
        case "expectation":
            return tuple((name, len(moments)) for name, moments in node.args[1])
    return None
