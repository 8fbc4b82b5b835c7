"""Expectations of polynomials in independent variables, as a statement holds them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import sympy as sp

from encoder_lib.proof import opinion
from encoder_lib.proof.core import forms
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.admit import admit
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.normal import normal
from encoder_lib.proof.core.statement import Statement
from encoder_lib.proof.deadline import limited
from encoder_lib.proof.leftover import written
from encoder_lib.proof.matrices import origins, traced

ANY_INDEX = sp.Dummy("i", integer=True)


class Expectation(forms.Expectation):
    """𝔼[polynomial]. It is shown as written, and `doit()` gives its value, with its conditions."""

    @limited
    def doit(self, **hints: Any) -> sp.Expr:
        statement = Statement([self])
        ((_, (value,)),) = statement.entries(0)
        if t.inside(value, t.Opaque):
            raise NotProved("An inverse or determinant of symbolic size cannot be written out")
        found = written(normal(value, statement.facts), statement.parts)
        read_back = Statement([self, found], statement.conditions)  # `written` is not trusted
        if read_back.why_not(0, "==", 1) is not None:
            raise NotProved(f"The value of {plain(self)} cannot be written out")
        if opinion.wanted() and (
            complaint := opinion.disagreement((self, "==", found), statement.conditions)
        ):
            raise NotProved(f"Could not work out {plain(self)}. {complaint}")
        sizes, needs = origins(self), read_back.conditions
        return traced(found, sizes, needs) if sizes or needs else found


@limited
def expectation(polynomial: sp.Expr, moments: Mapping[sp.Basic, Sequence[Any]]) -> Expectation:
    """𝔼[polynomial] for independent variables of any distribution with the given moments.

    `moments` maps each variable to (𝔼[x], 𝔼[x²], …), as far as they are needed. The entries of an
    `IndexedBase` are independent and share its moments, and sums over them may have a symbolic
    length. Other symbols are constants. Use the result in any prover, or call its `doit()`.
    """
    sequences = isinstance(moments, Mapping) and all(
        isinstance(m, Iterable) for m in moments.values()
    )
    if not sequences:
        raise NotProved(f"The moments are {moments!r}; write them as {{x: (mean, mean square, …)}}")
    table = sp.Tuple(*((variable, tuple(values)) for variable, values in moments.items()))
    made = admit(Expectation(admit(polynomial), table))
    _check_moments(table)
    return made


def _check_moments(table: sp.Tuple) -> None:
    for _, values in table:
        if not opinion.moments_exist([*takewhile(lambda moment: not moment.free_symbols, values)]):
            raise NotProved(f"No real variable has the moments {values}")


def assumed_moments(parts: Sequence[sp.Basic]) -> list[sp.Eq]:
    """The moments that a statement rests on, as equations."""
    equations: dict[sp.Expr, sp.Eq] = {}
    for polynomial, table in (part.args for part in parts if isinstance(part, forms.Expectation)):
        _check_moments(table)  # `subs` may have changed them
        for variable, moments in (row for row in table if polynomial.has(row[0])):
            x = variable[ANY_INDEX] if isinstance(variable, sp.IndexedBase) else variable
            for order, moment in enumerate(moments, 1):
                equation = sp.Eq(Expectation(x**order, table), moment, evaluate=False)
                if equations.setdefault(x**order, equation).rhs != moment:
                    raise NotProved(f"{equation.lhs} is given two different values")
    return list(equations.values())
