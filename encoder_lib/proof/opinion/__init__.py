"""A second opinion: statements evaluated on numbers, by code that shares nothing with the rules.

It can refuse a proof or refute a statement. Its agreement is never evidence.
"""

from encoder_lib.proof.opinion.intervals import enclose
from encoder_lib.proof.opinion.moments import moments_exist
from encoder_lib.proof.opinion.points import fits
from encoder_lib.proof.opinion.switch import switched_off, wanted
from encoder_lib.proof.opinion.values import evaluate

__all__ = ["enclose", "evaluate", "fits", "moments_exist", "switched_off", "wanted"]
