"""One correction to SymPy, which applies to the whole process.

SymPy 1.14 finds the least value of a term by putting the least value for each symbol, even in a
denominator. For positive integers it then holds that 1/(nd) > 1/100, and drops the bars from
|1/(nd) − 1/100|. It does so whenever an expression is built, so no care inside the kit is enough.
"""

import sympy as sp
from sympy.core import exprtools
from sympy.core.cache import clear_cache

_least = exprtools._monotonic_sign


def _careful(term: sp.Expr) -> sp.Expr | None:
    """None is SymPy's own "unknown", so this only ever withholds a conclusion."""
    simple = term.is_polynomial() or (not term.is_Add and term.as_numer_denom()[1].is_number)
    return _least(term) if simple else None


def mend_sympy() -> None:
    exprtools._monotonic_sign = _careful
    clear_cache()
