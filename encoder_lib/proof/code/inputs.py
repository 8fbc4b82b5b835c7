"""What an input needs to be a real number. It is noted at once, as the code may cancel it."""

from collections.abc import Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.admit import hypothesis
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.facts import NONNEGATIVE, Fact
from encoder_lib.proof.core.forms import Entries, Indicator
from encoder_lib.proof.core.statement import Statement
from encoder_lib.proof.core.translate import Translator
from encoder_lib.proof.core.trees import nodes

_TOTAL = (
    sp.Rational, sp.NumberSymbol, sp.Symbol, sp.IndexedBase, sp.Indexed, AppliedUndef,
    sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.tanh, sp.atan, sp.erf, sp.Abs, sp.Max, sp.Min,
    sp.KroneckerDelta, Indicator, Entries, sp.Tuple,
)  # fmt: skip
#: These have a real value at every real number, but the rules know no more of them.
FOREIGN = (sp.sinh, sp.cosh, sp.asinh, sp.erfc, sp.floor, sp.ceiling, sp.sign)


class _Real(Translator):
    """The rules' reading, in which a root or a logarithm also needs an argument of at least 0."""

    def _term(self, node: sp.Basic) -> sp.Expr:
        if isinstance(node, FOREIGN) and not self.by:
            return self(sp.Function(f"{node.func} ", real=True)(*node.args))
        term = super()._term(node)
        if isinstance(node, sp.log) or (node.is_Pow and not t.is_integer(self(node.exp))):
            self._nonnegative(node.args[0])
        return term

    def _nonnegative(self, written: sp.Expr) -> None:
        value, (taken, condition) = self(written), self.branch
        if value.is_Rational and value < 0 and taken == 1:
            raise NotProved(f"An input holds a root or a logarithm of {value}, which is not real")
        if taken != 1 and self._open(Fact(value, NONNEGATIVE)):
            value = taken * value
            written = sp.Piecewise((written, condition), (0, True), evaluate=False)
        self.require(Fact(value, NONNEGATIVE), sp.Ge(written, 0, evaluate=False))


def _is_total(node: sp.Basic) -> bool:
    """Whether it has a real value wherever its arguments have one."""
    if node.is_Pow:
        return bool(node.exp.is_Integer and node.exp >= 0)
    return isinstance(node, _TOTAL)


def real_where(value: sp.Expr, known: Sequence[sp.Basic] = ()) -> tuple[sp.Basic, ...]:
    """What an expression, or `Entries`, needs beyond `known` to be real if its symbols are."""
    if all(map(_is_total, nodes(value))):
        return ()
    statement, scope = Statement([], known), _Real([])
    for _ in scope.entries([value]):
        statement.settle(scope.needs)
    return tuple(hypothesis(need) for need in statement.conditions if need not in known)
