"""LaTeX for results: symbols only, in lines narrow enough for a phone. No proof rests on it."""

from encoder_lib.proof.core.errors import plain
from encoder_lib.proof.display.layout import stack
from encoder_lib.proof.display.points import counterexample, entry_indices
from encoder_lib.proof.display.statements import (
    condition,
    conditions,
    is_short,
    relation,
    solutions,
    tensor_formulas,
    tensor_latex,
    tex,
)

__all__ = [
    "condition",
    "conditions",
    "counterexample",
    "entry_indices",
    "is_short",
    "plain",
    "relation",
    "solutions",
    "stack",
    "tensor_formulas",
    "tensor_latex",
    "tex",
]
