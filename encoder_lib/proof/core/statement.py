"""A statement's sides, and what is assumed."""

import sympy as sp


def settled(relation: sp.Basic) -> bool:
    """Whether a relation or a `ForAll` follows from its symbols' declarations alone."""
    from encoder_lib.proof import rules

    return rules.holds(getattr(relation, "function", relation))
