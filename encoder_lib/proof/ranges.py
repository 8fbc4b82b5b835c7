"""Ways to speak of every index of a range."""

from typing import Any

import sympy as sp

from encoder_lib.proof.core.admit import admit, hypothesis
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.forms import ForAll, Largest
from encoder_lib.proof.deadline import timed


def for_all(relation: Any, *limits: Any) -> sp.Basic:
    """A hypothesis that holds at every index, such as `for_all(v[j] <= c, (j, 1, n))`.

    The limits are written as in `Sum`. Without this, `v[j] <= c` is about one j only.
    """
    return sp.true if relation is sp.true else ForAll(hypothesis(relation), *_checked(limits))


@timed
def largest(term: Any, *limits: Any) -> sp.Expr:
    """The largest of real terms, such as `largest(s[j], (j, 1, n))`."""
    return Largest(admit(term), *_checked(limits))


@timed
def smallest(term: Any, *limits: Any) -> sp.Expr:
    """The smallest of real terms, written as for `largest`."""
    return -largest(-admit(term), *limits)


def _checked(limits: tuple) -> tuple:
    if not limits or not all(
        isinstance(x, tuple | list | sp.Tuple) and len(x) == 3 for x in limits
    ):
        raise NotProved(f"The limits are {limits}; write each as (index, low, high)")
    return tuple(tuple(map(admit, limit)) for limit in limits)
