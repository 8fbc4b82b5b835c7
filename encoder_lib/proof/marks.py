"""SymPy's functions keep the mark of a value that they evaluate away, as `Abs` does a marked 0."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import sympy as sp
from sympy.core.function import Application
from sympy.functions.elementary.miscellaneous import MinMaxBase

from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.matrices import Value, traced


def _keeping(new: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(new)
    def make(kind: type, *args: Any, **options: Any) -> Any:
        made = new(kind, *args, **options)
        given = (arg[0] if isinstance(arg, tuple | sp.Tuple) and arg else arg for arg in args)
        marks = [arg for arg in given if isinstance(arg, Value)]
        if marks and isinstance(made, sp.Expr):
            kept = {part.args[1:] for part in nodes(made) if isinstance(part, Value)}
            for mark in (mark for mark in marks if mark.args[1:] not in kept):
                made = traced(made, *mark.args[1:])
        return made

    return make


def keep_marks() -> None:
    """It applies to the whole process, and changes nothing where no argument has a mark."""
    for kind in (Application, MinMaxBase, sp.Piecewise):
        kind.__new__ = staticmethod(_keeping(kind.__new__))
