"""How the kit says no."""

from typing import Any

import sympy as sp

from encoder_lib.proof.core.forms import Entries, Traced
from encoder_lib.proof.core.trees import nodes, remember, size

MAX_SHOWN = 100  # leaves


class NotProved(Exception):
    """The statement is false, undecided or ill-formed. `counterexample` is one, if found."""

    def __init__(self, reason: str, counterexample: Any = None) -> None:
        super().__init__(reason)
        self.counterexample = counterexample


class TooLarge(NotProved):
    """Multiplying out would take too long."""


@remember
def plain(value: sp.Basic) -> str:
    """Text for an error message."""
    while isinstance(value, Traced | Entries):
        value = value.args[0]
    if size(value) > MAX_SHOWN:
        return f"<an expression with {size(value):,} leaves>"
    # To order terms, SymPy works out their constants, and sin(exp(10⁸)) takes past any limit.
    costly = any(part.is_Function and part.is_number for part in nodes(value))
    try:
        return sp.sstr(value, order="none") if costly else str(value)
    except ValueError:  # Python prints no integer of more than 4,300 digits
        return "<an expression with a huge number>"
