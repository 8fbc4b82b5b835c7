"""A second opinion: statements evaluated on numbers, by code that shares nothing with the rules.

It can refuse a proof or refute a statement. Its agreement is never evidence.
"""

from encoder_lib.proof.opinion.bounds import size_bounds
from encoder_lib.proof.opinion.given import chosen
from encoder_lib.proof.opinion.intervals import enclose
from encoder_lib.proof.opinion.limits import limit_disagreement
from encoder_lib.proof.opinion.moments import moments_exist
from encoder_lib.proof.opinion.points import fits
from encoder_lib.proof.opinion.solutions import solutions_disagreement
from encoder_lib.proof.opinion.switch import switched_off, wanted
from encoder_lib.proof.opinion.values import evaluate
from encoder_lib.proof.opinion.verdicts import counterexample, disagreement, has_example

__all__ = [
    "chosen",
    "counterexample",
    "disagreement",
    "enclose",
    "evaluate",
    "fits",
    "has_example",
    "limit_disagreement",
    "moments_exist",
    "size_bounds",
    "solutions_disagreement",
    "switched_off",
    "wanted",
]
