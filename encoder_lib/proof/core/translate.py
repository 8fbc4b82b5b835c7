"""From SymPy's expressions to the rules' terms, noting what each part needs to have a value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof.core import forms, matrices
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.derivatives import derivative, is_smooth, name_of
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.facts import (
    NIL,
    NONNEGATIVE,
    POSITIVE,
    REAL,
    RELATIONS,
    Fact,
)  # fmt: skip
from encoder_lib.proof.core.inequality import holds
from encoder_lib.proof.core.moments import expect
from encoder_lib.proof.core.scope import Scope
from encoder_lib.proof.core.signs import fits, has
from encoder_lib.proof.core.trees import nodes

_FUNCTIONS = {
    sp.exp: t.Exp, sp.sin: t.Sin, sp.cos: t.Cos, sp.erf: t.Erf, sp.Abs: t.Modulus,
    sp.tanh: t.Tanh, sp.atan: t.Atan,
}  # fmt: skip


class Translator(Scope):
    def _term(self, node: sp.Basic) -> sp.Expr:
        kind = type(node)
        if node.is_Rational or node is sp.pi or node is sp.I or isinstance(node, sp.Symbol):
            return self.values.get(node, node)
        if self.branch[0] != 1 and self._needs_everywhere(node):
            return replace(self, branch=(t.ONE, sp.true))(node)
        if node is sp.E:
            return t.Exp(t.ONE)
        if kind in (sp.Add, sp.Mul):
            return kind(*map(self, node.args))
        if kind in _FUNCTIONS:
            return self._function(node, self(node.args[0]))
        if isinstance(node, forms.Traced):
            self.traced(node)
            return self(node.args[0])
        if isinstance(node, AppliedUndef):
            orders = sp.Tuple(*[0] * len(node.args))
            if node.is_rational and not all(t.is_integer(self(arg)) for arg in node.args):
                raise NotProved(f"{plain(node)} takes whole values, so it cannot be smooth")
            if self.by and node.is_real and any(x.is_real is False for x in nodes(*node.args)):
                raise NotProved(f"{plain(node)} is real, so it has no complex derivative")
            return t.Call(
                t.Name(node.name, **node.func.default_assumptions), orders, *map(self, node.args)
            )
        if isinstance(node, forms.Expectation):
            table = {self.name(x): [*map(self, moments)] for x, moments in node.args[1]}
            return expect(self(node.args[0]), table, self.facts.depth)
        if kind not in _RULES:
            raise NotProved(f"The kit has no rules for {plain(node)} in this place")
        return _RULES[kind](self, node)

    def traced(self, node: forms.Traced) -> None:
        for condition in node.args[2]:
            for fact in self.facts_of(condition):
                self.require(fact._replace(ranges=fact.ranges[len(self.ranges) :]), condition)

    def _needs_everywhere(self, node: sp.Basic) -> bool:
        """Whether it has a condition that cannot be confined to one branch of a Piecewise."""
        if isinstance(node, sp.tanh | sp.atan):
            return not has(self(node.args[0]), REAL, self.facts)
        marked = isinstance(node, forms.Traced) and len(node.args[2]) > 0
        return marked or isinstance(node, sp.Determinant | MatrixElement)

    def _off_the_cut(self, node: sp.Basic, argument: sp.Expr) -> None:
        """Roots, logarithms and atan jump where a complex argument crosses a line."""
        if self.order(argument) and not holds(Fact(argument, REAL), self.facts):
            raise NotProved(f"{plain(node)} may have no derivative; declare its argument real")

    def _function(self, node: sp.Basic, argument: sp.Expr) -> sp.Expr:
        if node.func in (sp.tanh, sp.atan) and not has(argument, REAL, self.facts):
            (x,) = node.args
            self.nonzero(sp.exp(2 * x) + 1 if node.func is sp.tanh else x**2 + 1)
        if node.func is sp.atan:
            self._off_the_cut(node, argument)
        return _FUNCTIONS[node.func](argument)

    def _power(self, node: sp.Pow) -> sp.Expr:
        base, exponent = map(self, node.args)
        if not t.is_integer(exponent):
            self._off_the_cut(node, base)
        natural = exponent.is_Integer and exponent >= 0
        harmless = has(exponent - self.order(base), NONNEGATIVE, self.facts)
        if not (natural or (harmless and not self.order(exponent))):
            base = self.nonzero(node.base)
        return t.power(base, exponent)

    def _log(self, node: sp.log) -> sp.Expr:
        self._off_the_cut(node, self(node.args[0]))
        return t.Log(self.nonzero(node.args[0]))

    def _tan(self, node: sp.tan) -> sp.Expr:
        below = self.nonzero(sp.cos(*node.args, evaluate=False))
        return t.Sin(self(node.args[0])) * t.power(below, -1)

    def _item(self, node: sp.Indexed) -> sp.Expr:
        base, indices = node.base, [self(index) for index in node.indices]
        if isinstance(base, forms.Reordering):
            if base.shape[0].free_symbols.intersection(self.values):
                raise NotProved(f"The size of the permutation {base} must not be an index")
            return t.Place(self.name(base), *indices, self(base.shape[0]))
        return (t.Bit if isinstance(base, forms.Mask) else t.Item)(self.name(base), *indices)

    def truth(self, condition: sp.Basic) -> sp.Expr:
        """1 where the condition holds, and 0 elsewhere."""
        if condition is sp.true or condition is sp.false:
            return sp.Integer(condition is sp.true)
        if isinstance(condition, sp.Eq | sp.Ne):
            same = t.null(self(condition.lhs) - self(condition.rhs))
            return same if isinstance(condition, sp.Eq) else 1 - same
        if isinstance(condition, sp.Rel):
            gap = self.real(condition.gts) - self.real(condition.lts)
            return t.step(gap) if isinstance(condition, sp.Le | sp.Ge) else 1 - t.step(-gap)
        if type(condition) not in (sp.And, sp.Or, sp.Not, sp.ITE):
            raise NotProved(f"{plain(condition)} is no condition; write it as a relation")
        parts = [self.truth(part) for part in condition.args]
        if isinstance(condition, sp.ITE):
            return parts[0] * parts[1] + (1 - parts[0]) * parts[2]
        if isinstance(condition, sp.Or):
            return 1 - sp.Mul(*(1 - part for part in parts))
        return sp.Mul(*parts) if isinstance(condition, sp.And) else 1 - parts[0]

    def _piecewise(self, node: sp.Piecewise) -> sp.Expr:
        found, left, written = t.ZERO, t.ONE, self.branch[1]
        for value, condition in node.args:
            truth = self.truth(condition)
            branch = (self.branch[0] * left * truth, sp.And(written, condition, evaluate=False))
            found += left * truth * replace(self, branch=branch)(value)
            left, written = left * (1 - truth), sp.And(written, ~condition, evaluate=False)
        self.demand(left, NIL, f"{plain(node)} may have no value; end it with (…, True)")
        return found

    def _over(self, node: sp.Basic) -> sp.Expr:
        is_sum, inner = isinstance(node, sp.Sum), self
        for limit in reversed(node.limits):
            inner = inner.enter(type(node), limit, NONNEGATIVE if is_sum else POSITIVE)
        term = inner(node.function) if is_sum else inner.real(node.function)
        ranges = reversed(inner.ranges[len(self.ranges) :])
        return t.closed(term, *ranges, kind=t.Total if is_sum else t.Top)

    def _derivative(self, node: sp.Derivative) -> sp.Expr:
        by = []
        for x, order in node.variable_count:
            usable = isinstance(x, sp.Symbol | sp.Indexed) and not x.is_integer
            if not (usable and order.is_Integer and 0 <= order <= 100):
                raise NotProved(f"The kit takes no derivative by {x} of order {order}")
            if t.is_integer(self(x)):
                raise NotProved(f"The kit takes no derivative by the integer {x}")
            by += [self(x)] * order
        value = replace(self, by=(*self.by, *map(name_of, by)))(node.expr)
        for x in by:
            value = derivative(value, x, self.facts.depth)
        return value

    def _subs(self, node: sp.Subs) -> sp.Expr:
        """SymPy writes f′(g(x)) in this way."""
        new = {x: sp.Dummy(x.name, **x.assumptions0) for x in node.variables if x.is_Symbol}
        inner = replace(self, values={**self.values, **new}, needs=[])
        value = inner(node.expr)
        points = dict(zip(new.values(), map(self, node.point), strict=False))
        fine = isinstance(node.expr, sp.Derivative | sp.Subs) and len(new) == len(node.variables)
        if (
            not fine
            or inner.needs
            or not all(is_smooth(value, x) and fits(at, x, self.facts) for x, at in points.items())
        ):
            raise NotProved(
                f"Write {plain(node)} with subs; Subs is for an unknown function's derivative"
            )
        return t.replace(value, points)

    def entries(self, sides: Sequence[sp.Expr]) -> Iterator[tuple[Scope, list[sp.Expr]]]:
        """The sides as numbers: once, or for each entry of matrices or tensors."""
        for side in sides:
            if isinstance(side, forms.Traced) and isinstance(side.args[0], forms.Entries):
                self.traced(side)
        sides = [
            s.args[0] if isinstance(s, forms.Traced) and isinstance(s.args[0], forms.Entries) else s
            for s in sides
        ]
        shapes = [
            s.shape if s.is_Matrix else s.limits if isinstance(s, forms.Entries) else ()
            for s in sides
        ]
        for other in (shape for shape in shapes if shape != shapes[0]):
            raise NotProved(f"The sides have different shapes, {shapes[0]} and {other}")
        if sides[0].is_Matrix:
            yield from matrices.entries(self, sides)
        else:
            bodies = [s.function if isinstance(s, forms.Entries) else s for s in sides]
            for inner in self.each(shapes[0][::-1]):
                yield inner, [inner(body) for body in bodies]

    def facts_of(self, relation: sp.Basic) -> Iterator[Fact]:
        if isinstance(relation, forms.ForAll):
            for inner in self.each(relation.limits[::-1]):
                yield from inner.facts_of(relation.function)
        elif isinstance(relation, sp.Rel):
            for place, (left, right) in self.entries(relation.args):
                yield Fact(left - right, RELATIONS[relation.rel_op], place.ranges)
        elif relation is not sp.true:
            raise NotProved(f"{plain(relation)} cannot be used as a hypothesis")


_RULES = {
    sp.Pow: Translator._power,
    sp.log: Translator._log,
    sp.tan: Translator._tan,
    sp.Indexed: Translator._item,
    sp.Piecewise: Translator._piecewise,
    sp.Sum: Translator._over,
    forms.Largest: Translator._over,
    sp.Derivative: Translator._derivative,
    sp.Subs: Translator._subs,
    sp.Max: lambda scope, node: t.biggest(*map(scope.real, node.args)),
    sp.Min: lambda scope, node: -t.biggest(*(-scope.real(arg) for arg in node.args)),
    sp.KroneckerDelta: lambda scope, node: t.null(scope(node.args[0]) - scope(node.args[1])),
    forms.Same: lambda scope, node: t.null(scope(node.args[0]) - scope(node.args[1])),
    forms.AtLeast: lambda scope, node: t.step(scope.real(node.args[0]) - scope.real(node.args[1])),
    sp.Determinant: lambda scope, node: matrices.determinant(scope, node.arg),
    MatrixElement: matrices.element,
}
