"""Judges a module that owns its weights. `docs/checker.md` explains the method.

`copying` gives it fresh weights, `calls` and `guessing` call it, and `recorder` keeps a `tape` of
what it did. `reading` turns the tape into the steps of `reference`, which must then give the
module's numbers on other inputs too: `masks`, `trials`. `naming` says how those steps differ from
the paper's.
"""
