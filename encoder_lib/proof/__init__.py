"""A small proof kit on SymPy. What it cannot establish it refuses, by raising `NotProved`.

A statement is about every value that its symbols' assumptions allow, so declare them:

    n, d, i, j, m = symbols("n d i j m", integer=True, positive=True)
    s = IndexedBase("s", real=True)
    p = lambda i: exp(s[i]) / Sum(exp(s[m]), (m, 1, n))

    prove_equal(Sum(p(i), (i, 1, n)), 1)
    prove_equal(Derivative(p(i), s[j]), p(i) * (KroneckerDelta(i, j) - p(j)), given=[j <= n])
    prove_positive(p(i))
    refute(Sum(p(i), (i, 1, n)), 1 / n)

    q, k = IndexedBase("q", real=True), IndexedBase("k", real=True)
    dot = Sum(q[i] * k[i], (i, 1, n))
    prove_equal(expectation(dot**2, {q: (0, 1), k: (0, 1)}), n)

    x = symbol_tensor("x", n, d)
    prove_equal(run_on_symbols(lambda x: x.softmax(-1).sum(-1), x), 1)

Write `Rational(1, 2)`, never 0.5. Leave `Sum` and `Derivative` unevaluated, and the proof shows
them. SymPy turns x/x into 1 as it is typed, before the kit can note that x must not be zero.

Each call ends within about 20 seconds. To audit the kit, read the folder `core`.
"""

from encoder_lib.proof.code.run import run_on_symbols
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.mend import mend_sympy
from encoder_lib.proof.deadline import time_limit
from encoder_lib.proof.induction import prove_by_induction
from encoder_lib.proof.limits import prove_limit
from encoder_lib.proof.marks import keep_marks
from encoder_lib.proof.matrices import symbol_matrix
from encoder_lib.proof.moments import expectation
from encoder_lib.proof.ranges import for_all, largest, smallest
from encoder_lib.proof.relations import (
    chain,
    prove_equal,
    prove_inequality,
    prove_nonnegative,
    prove_nonzero,
    prove_positive,
    refute,
)
from encoder_lib.proof.results import Proof, Refutation
from encoder_lib.proof.solutions import prove_solutions
from encoder_lib.proof.tensors import formula_tensor, symbol_mask, symbol_permutation, symbol_tensor

mend_sympy()
keep_marks()

__all__ = [
    "NotProved",
    "Proof",
    "Refutation",
    "chain",
    "expectation",
    "for_all",
    "formula_tensor",
    "largest",
    "prove_by_induction",
    "prove_equal",
    "prove_inequality",
    "prove_limit",
    "prove_nonnegative",
    "prove_nonzero",
    "prove_positive",
    "prove_solutions",
    "refute",
    "run_on_symbols",
    "smallest",
    "symbol_mask",
    "symbol_matrix",
    "symbol_permutation",
    "symbol_tensor",
    "time_limit",
]
