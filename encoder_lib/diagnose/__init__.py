"""Checks a reader's own code by what it computes, and names the mistake.

`diagnose` takes one part and `examine` a whole module. `docs/checker.md` explains both.
"""

from encoder_lib.diagnose.judge import diagnose, examine
from encoder_lib.diagnose.report import Report

__all__ = ["Report", "diagnose", "examine"]
