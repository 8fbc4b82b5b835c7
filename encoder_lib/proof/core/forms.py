"""The forms that a statement may hold beside SymPy's own. This file says what each one means."""

from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits


class Mask(sp.IndexedBase):
    """An array of unknown 0s and 1s. Declare it `integer=True, nonnegative=True`."""


class Reordering(sp.IndexedBase):
    """An unknown reordering of 1, …, n, where (n,) is its shape. Declare it a positive integer."""


class Indicator(sp.Function):
    """1 where a relation between two real numbers holds, and 0 where it does not."""

    is_integer = is_nonnegative = True
    sign = ""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        left, right = map(printer._print, self.args)
        sign = {">=": r"\geq"}.get(self.sign, self.sign)
        return rf"\left[{left} {sign} {right}\right]" + (f"^{{{exp}}}" if exp else "")

    def _sympystr(self, printer: Any) -> str:
        return f"[{printer._print(self.args[0])} {self.sign} {printer._print(self.args[1])}]"


class AtLeast(Indicator):
    """[a ≥ b]."""

    sign = ">="

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        return sp.Integer(bool(a >= b)) if a.is_Rational and b.is_Rational else None


class Same(Indicator):
    """[a = b]."""

    sign = "="

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        return sp.Integer(a == b) if a.is_Rational and b.is_Rational else None


class Binder(ExprWithLimits):
    """Like `Sum`, it takes a body and then (index, low, high) for each index, innermost first."""

    def __new__(cls, body: Any, *limits: Any) -> "Binder":
        ranges = (sp.Tuple(*limit) for limit in limits)
        made = sp.Expr.__new__(cls, sp.sympify(body, strict=True), *ranges)
        made.is_commutative = True
        return made


class Largest(Binder):
    """The largest of real terms over a range that is not empty."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        ranges = (map(printer._print, limit) for limit in reversed(self.limits))
        heads = "".join(rf"\max_{{{low} \leq {i} \leq {high}}} " for i, low, high in ranges)
        whole = heads + printer.parenthesize(self.function, 50, strict=True)
        return rf"\left({whole}\right)^{{{exp}}}" if exp else whole


class ForAll(Binder):
    """A relation that holds at every index of its ranges. It is a hypothesis or a condition."""

    def _latex(self, printer: Any) -> str:
        names = ", ".join(printer._print(limit[0]) for limit in reversed(self.limits))
        return rf"{printer._print(self.function)} \;\; \forall {names}"


class Entries(Binder):
    """A whole tensor, as one side of a statement: the body is its entry at the indices.

    The sides of one statement have the same limits. With none, the tensor is a single number.
    """


class Expectation(sp.Expr):
    """𝔼[polynomial]. The second argument is a table of rows (variable, (𝔼[x], 𝔼[x²], …))."""

    is_commutative = True

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = f"^{{{exp}}}" if exp else ""
        return rf"\mathbb{{E}}\left[{printer._print(self.args[0])}\right]{power}"

    def _sympystr(self, printer: Any) -> str:
        return f"E[{printer._print(self.args[0])}]"


class Traced(sp.Expr):
    """A value that came out of code. It equals its first argument, and says where that holds.

    The second is a tuple of the fixed shapes that the code ran at. The third is a tuple of what the
    code needs (relations and `ForAll`s), which become conditions of any proof that uses the value.
    """

    is_commutative = True


def total(term: sp.Expr, *limits: Any) -> sp.Sum:
    """`Sum(term, *limits)`, without the time that SymPy's constructor spends on a large term."""
    made = sp.Expr.__new__(sp.Sum, term, *(sp.Tuple(*limit) for limit in limits))
    made.is_commutative = True
    return made
