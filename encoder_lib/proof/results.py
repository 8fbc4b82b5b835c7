"""What the kit hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import sympy as sp

from encoder_lib.proof import display
from encoder_lib.proof.matrices import Sizes

#: For each relation, how two values that break it compare.
_BROKEN = {"==": r"\neq", "!=": "=", "<": r"\geq", "<=": ">", ">": r"\leq", ">=": "<"}


@dataclass(frozen=True, init=False, repr=False, eq=False)
class _Result:
    statement: sp.Basic
    conditions: tuple[sp.Basic, ...]
    fixed_sizes: Sizes

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"A {type(self).__name__} comes only from the functions of the proof kit")

    def latex(self) -> str:
        """The formula that is displayed, without dollar signs."""
        raise NotImplementedError

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({display.plain(self.statement)})"


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Proof(_Result):
    """`statement` holds wherever `conditions` do.

    `fixed_sizes` are the shapes it was proved at: `()` if its sizes are symbols or it has none.
    """

    _rows: Callable[[], Sequence[str]]  # typeset only when shown, as that is slow

    def latex(self) -> str:
        return display.stack([*self._rows(), *display.conditions(self.conditions)])


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Refutation(_Result):
    """The relation `statement` fails at the exact point `at`, where its sides have `values`.

    For matrices, `values` are those of the first `entry` (row, column) that differs.
    """

    at: Mapping[sp.Basic, sp.Basic]
    values: tuple[sp.Expr, sp.Expr]
    entry: tuple[int, int] | None
    _relation: str

    def _point(self) -> list[str]:
        sign = _BROKEN[self._relation]
        return display.counterexample(self.at, self.values, self.entry, sign)

    def summary_latex(self) -> str:
        """The point and the two values, without dollar signs."""
        return display.stack(self._point())

    def latex(self) -> str:
        if self._relation != "==":
            return self.summary_latex()
        equation = display.relation(self.statement.args, r"\not\equiv")
        return display.stack([*equation, *display.conditions(self.conditions), *self._point()])

    def short_latex(self) -> str:
        """`latex`, without the false equation if that is too long to show."""
        return self.latex() if display.is_short(self.statement) else self.summary_latex()

    def marks_entry(self) -> bool:
        """Whether the values shown are those of one entry."""
        return bool(self.entry or display.entry_indices(self.at))


Result = TypeVar("Result", Proof, Refutation)


def issue(kind: type[Result], **fields: Any) -> Result:
    """Make a result. Only a prover calls this, once its check has passed."""
    result = object.__new__(kind)
    vars(result).update(fields)
    return result
