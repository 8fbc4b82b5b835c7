"""What is false, undecided or ill-formed is refused."""

import dataclasses
import subprocess
import sys

import pytest
import sympy as sp
from sympy import Derivative, Eq, Ne, Rational, Sum, cos, exp, log, oo, sin, sqrt
from sympy import KroneckerDelta as delta

from encoder_lib.proof import (
    NotProved,
    Proof,
    Refutation,
    chain,
    expectation,
    prove_by_induction,
    prove_equal,
    prove_limit,
    prove_nonzero,
    prove_positive,
    prove_solutions,
    refute,
    symbol_matrix,
)

n, m, i, j = sp.symbols("n m i j", integer=True, positive=True)
size = sp.Symbol("N", integer=True, nonnegative=True)
whole = sp.Symbol("k", integer=True)
x, y = sp.symbols("x y", real=True)
c, z = sp.Symbol("c", positive=True), sp.Symbol("z")
s, t = sp.IndexedBase("s", real=True), sp.IndexedBase("t", real=True)
A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")
f = sp.Function("f")
ZERO = sin(x) ** 2 + cos(x) ** 2 - 1


def total(term, index=i, length=n):
    return Sum(term, (index, 1, length))


FALSE = {
    "true only at n = 1": (total(s[i]) ** 2, total(s[i] ** 2)),
    "true only up to n = 3": ((n - 1) * (n - 2) * (n - 3) * total(s[i]), 0),
    "false for the empty sum": (total(delta(i, 1), length=size), 1),
    "root of a square": (sqrt(x**2), x),
    "product of roots": (sqrt(x**2 * y**2), x * y),
    "factor leaves a root": (sqrt(x**2 * c + x**2), x * sqrt(c + 1)),
    "atan of tan": (sp.atan(sp.tan(x)), x),
    "off by 1e-40": (sin(x) ** 2 + cos(x) ** 2, 1 + Rational(1, 10**40)),
    "relu is linear": (sp.Max(0, x + y), sp.Max(0, x) + sp.Max(0, y)),
    "upper limits differ": (total(s[i]), total(s[i], length=n + 1)),
    "lower limits differ": (total(s[i]), Sum(s[whole], (whole, 0, n))),
    "lengths differ": (total(s[i]), total(s[i], length=m)),
    "free index is bound": (s[i] * total(t[i]), total(s[i] * t[i])),
    "transposed indices": (total(total(s[i, j] * t[i], j)), total(total(s[j, i] * t[i], j))),
    "triangle is a square": (total(total(s[j], j, i)), n * total(s[j], j)),
    "derivative captures": (Derivative(total(s[j] ** 2, j), s[j]), 2 * total(s[j], j)),
    "inner derivative captures": (
        Derivative(total(total(s[j] * t[i], j)), s[j]),
        n * total(t[i]),
    ),
    "limit is captured": (Sum(s[i, j], (i, 1, 1), (j, i, i)), s[1, 1]),
    "delta out of range": (total(delta(i, j) * s[i]), s[j]),
    "delta just past the end": (total(delta(i, n + 1 - j) * s[i]), s[n + 1 - j]),
    "delta at half an index": (total(delta(2 * i, n)), 1),
    "entries are independent": (expectation(s[i] * s[j], {s: (0, 1)}), 0),
    "matrices commute": (A * B, B * A),
    "binomial for matrices": ((A + B) ** 2, A**2 + 2 * A * B + B**2),
    "transpose keeps the order": ((A * B).T, A.T * B.T),
    "blocks swap": (sp.BlockMatrix([[A, B]]), sp.BlockMatrix([[B, A]])),
    "any function is linear": (f(x + y), f(x) + f(y)),
    "one entry differs": (sp.Matrix([x, y]), sp.Matrix([x, -y])),
}


@pytest.mark.parametrize("left, right", FALSE.values(), ids=FALSE)
def test_a_false_equation_is_refuted(left, right):
    with pytest.raises(NotProved, match="is false") as refusal:
        prove_equal(left, right)
    assert isinstance(refusal.value.counterexample, Refutation)
    assert r"\neq" in refute(left, right).summary_latex()


REFUSED = {
    "log of exp, complex": (log(exp(z)), z, "Could not decide"),
    "log of a product": (log(x * y), log(x) + log(y), "is false"),
    "root of a product": (sqrt(x * y), sqrt(x) * sqrt(y), "is false"),
    "root of an exponential": (sqrt(exp(2 * z)), exp(z), "Could not decide"),
    "Python float": (0.5, Rational(1, 2), "float"),
    "Float inside": (x + 1e-20, x + 1e-20, "float"),
    "Float in a matrix": (sp.Matrix([1.0]), sp.Matrix([1]), "float"),
    "nan": (sp.nan, sp.nan, "finite"),
    "infinity": (oo + x, oo + x, "finite"),
    "one over zero": (1 / sp.S.Zero, 1 / sp.S.Zero, "finite"),
    "infinite sum": (Sum(s[i], (i, 1, oo)), 0, "integers|finite"),
    "string": ("x", "x", "SymPy expression"),
    "truth value": (True, True, "SymPy expression"),
    "list": ([x], [x], "SymPy expression"),
    "row and column": (sp.zeros(1, 2), sp.zeros(2, 1), "shapes"),
    "matrix and number": (sp.zeros(1, 1), 0, "shapes"),
    "symbolic shapes": (sp.ZeroMatrix(n, n), sp.ZeroMatrix(n, m), "shapes"),
    "broadcast": (A + sp.MatrixSymbol("b", 1, n), sp.MatrixSymbol("b", 1, n) + A, "shapes"),
    "inner sizes": (A * sp.MatrixSymbol("W", m, n), A * sp.MatrixSymbol("W", m, n), "shapes"),
    "exp of matrices": (exp(A + B), exp(B + A), "commute"),
    "root of a matrix": (sp.MatPow(A**2, sp.S.Half), A, "whole power"),
    "hidden division by zero": (sp.Subs(1 / x, x, 0), sp.Subs(1 / x, x, 0), "with subs"),
    "non-commuting symbol": (sp.Symbol("a", commutative=False), 1, "commute"),
    "backwards sum": (total(1, length=whole), whole, "backwards"),
    "length is no integer": (total(1, length=c), c, "integers"),
    "positive index from zero": (Sum(delta(i, 1) * i, (i, 0, n)), 1, "assumptions"),
    "one name, two symbols": (x, sp.Symbol("x"), "both named x"),
    "a number and a family": (sp.Symbol("s", real=True) * s[1], 0, "both named s"),
    "zero denominator": (1 / ZERO, 1 / ZERO, "conditions"),
    "zero denominator in a sum": (total(1 / (i - 1)), total(1 / (i - 1)), "conditions"),
    "derivative of a kink": (Derivative(abs(x), x), 1, "no derivative"),
    "derivative by an index": (Derivative(s[i], i), 0, "no derivative"),
    "unknown function": (sp.floor(x), sp.floor(x), "no rules"),
}


@pytest.mark.parametrize("left, right, reason", REFUSED.values(), ids=REFUSED)
def test_a_doubtful_equation_is_refused(left, right, reason):
    with pytest.raises(NotProved, match=reason):
        prove_equal(left, right)


@pytest.mark.parametrize(
    "given",
    [[Eq(x, 1), Eq(x, 2)], [x > y, y > x], [Eq(x, y), Ne(x, y)], [Eq(2 * n, 2 * m + 1)], [c < 0]],
)
def test_contradictory_hypotheses_prove_nothing(given):
    with pytest.raises(NotProved, match="conditions|no relation"):
        prove_equal(x, x, given=given)


@pytest.mark.parametrize(
    "left, right, given",
    [
        (1 / x, 1 / x, Eq(x, 0)),
        (total(s[i]), 0, Eq(s[i], 0)),
        (total(total(s[j] * t[i], j)), 0, Eq(s[j], 0)),
        (Derivative(x**2 + x, x), 0, Eq(x, 0)),
        (Derivative(f(x), x), Derivative(f(y), y) + x, Eq(x, y)),
        (x, y, Eq(x**2, y**2)),
        (expectation(x * y, {x: (0, 1), y: (0, 1)}), 0, Eq(x, y)),
        (x, 0, Eq(x * y, 0)),
        (B, C, Eq(A * B, A * C)),
        (total(delta(i, whole)), 1, whole <= n),
    ],
)
def test_a_hypothesis_gives_no_more_than_it_says(left, right, given):
    with pytest.raises(NotProved):
        prove_equal(left, right, given=given)


def test_a_divisor_becomes_a_condition_and_is_passed_on():
    lemma = prove_equal((x**2 - 1) / (x - 1), x + 1)
    assert lemma.conditions == (Ne(x - 1, 0),)
    assert prove_equal(y, y, given=lemma).conditions == lemma.conditions
    assert prove_equal(1 / (x**2 + 1), 1 / (1 + x**2)).conditions == ()
    assert prove_equal(sp.tan(x) * cos(x), sin(x)).conditions == (Ne(cos(x), 0),)
    assert prove_equal(Derivative(sqrt(x), x) * sqrt(x), sp.S.Half).conditions == (Ne(x, 0),)
    assert prove_equal((x * y + x) / sqrt(x * y), sqrt(x * y) + x / sqrt(x * y)).conditions
    (each,) = prove_equal(total((s[i] + 1) / s[i]), n + total(1 / s[i])).conditions
    assert each.lhs == sp.Product(s[i], (i, 1, n))
    (regular,) = prove_equal(sp.MatMul(A, A.I), sp.Identity(n)).conditions
    assert regular.lhs == sp.Determinant(A)


def test_a_chain_checks_every_step():
    with pytest.raises(NotProved, match="is false"):
        chain((x + 1) ** 2, x**2 + 1, x**2 + 2 * x + 1)


@pytest.mark.parametrize(
    "left, right, options, reason",
    [
        (total(i), n * (n + 1) / 2 + 1, {}, "base case"),
        (total(i), n, {}, "step"),
        (total(i), n, {"given": Eq(n, 1)}, "depends on n"),
        (f(n), n, {"given": [Eq(f(1), 1), Eq(f(n + 1), f(n) + 2)]}, "step"),
        (f(n), 1, {"given": [Eq(f(1), 1), Eq(f(n + 1), 1), Eq(f(n + 1), 2)]}, "."),
        ((n**2 - 4) / (n - 2), n + 2, {}, "depends on n"),
        (n, n, {"start": 0}, "every value"),
    ],
)
def test_induction_needs_its_base_and_its_step(left, right, options, reason):
    with pytest.raises(NotProved, match=reason):
        prove_by_induction(left, right, n, **options)


@pytest.mark.parametrize(
    "value",
    [x**2, z**2 + 1, ZERO, total(exp(s[i]), length=size), total(s[i] ** 2), exp(x) - 1, n - 1]
    + [total(i - 1), sp.Matrix([1, x]), A, 1 + sin(x), sp.Max(0, x), delta(i, j)],
)
@pytest.mark.parametrize("prove", [prove_positive, prove_nonzero])
def test_what_can_be_zero_has_no_sign(prove, value):
    with pytest.raises(NotProved):
        prove(value)


def test_signs_use_hypotheses():
    assert prove_positive(x * y, given=[x < 0, y < 0]).statement == (x * y > 0)
    assert prove_nonzero(2 * x - 2 * y, given=Ne(x, y)).conditions == (Ne(x, y),)
    with pytest.raises(NotProved):
        prove_positive(x * y, given=[x < 0, y > 0])


@pytest.mark.parametrize(
    "value, point, limit",
    [
        (abs(x) / x, 0, 1),
        (1 / x, 0, oo),
        (sin(x), oo, 0),
        (exp(-x) / sin(x), oo, 0),
        (x**2 / (abs(x) + x), 0, 0),
        (exp(-y * x), oo, 0),
        ((y**2 * x**2 + 1) / (y**2 * x**2 + 2), oo, 1),
        (y * x, oo, oo),
        (x, oo, x),
        (1 / x, oo, Rational(1, 10**40)),
    ],
)
def test_a_wrong_or_partial_limit_is_refused(value, point, limit):
    with pytest.raises(NotProved):
        prove_limit(value, x, point, limit)


def test_a_limit_follows_the_assumptions():
    assert "0^+" in prove_limit(1 / c, c, 0, oo).latex()
    assert prove_limit(sin(x) / x, x, 0, 1).conditions == ()


@pytest.mark.parametrize(
    "equation, solutions",
    [
        (Eq(x**2, 4), [2]),
        (Eq(x**2, 4), [2, -2, 3]),
        (Eq(x**2, 4), []),
        (Eq(y * x, y), [1]),
        (Eq(y * x, 1), []),
        (Eq(sin(x), 0), [0]),
        (Eq(x**2, y), [sqrt(y), -sqrt(y)]),
        (Eq((x**2 - 1) / (x - 1), 2), [1]),
        (Eq(x**5 - x, 1), []),
        (Eq(x, x, evaluate=False), [x]),
    ],
)
def test_a_wrong_solution_set_is_refused(equation, solutions):
    with pytest.raises(NotProved):
        prove_solutions(equation, x, solutions)


def test_solution_sets():
    assert prove_solutions(Eq(x**2, 4), x, [2, -2]).conditions == ()
    assert prove_solutions(Eq(c**2, 4), c, [2]).conditions == ()
    assert prove_solutions(Eq(y * x, 1), x, [1 / y]).conditions == (Ne(y, 0),)
    assert "emptyset" in prove_solutions([Eq(x + y, 1), Eq(x + y, 2)], [x, y], []).latex()
    with pytest.raises(NotProved, match="every solution"):
        prove_solutions([Eq(x + y, 1), Eq(2 * x + 2 * y, 2)], [x, y], [(1, 0)])


@pytest.mark.parametrize(
    "polynomial, moments, reason",
    [
        (x**3, {x: (0, 1)}, "first 3 moments"),
        (exp(x), {x: (0, 1)}, "not a polynomial"),
        (1 / x, {x: (1, 2)}, "not a polynomial"),
        (x, {x: (2, 1)}, "No real variable"),
        (x, {x: (0, 1, 0, 0)}, "No real variable"),
        (x, {x: (y,), y: (0,)}, "random variable"),
        (x, {x: (0.5,)}, "float"),
        (c, {c: (0,)}, "real and no more"),
        (s[1] * s[1, 1], {s: (0, 1)}, "numbers of indices"),
    ],
)
def test_an_expectation_needs_true_moments(polynomial, moments, reason):
    with pytest.raises(NotProved, match=reason):
        prove_equal(expectation(polynomial, moments), 0)


def test_a_variable_has_one_mean():
    with pytest.raises(NotProved, match="two different values"):
        prove_equal(expectation(x, {x: (0,)}) + 1, expectation(x, {x: (1,)}))


@pytest.mark.parametrize(
    "left, right, at",
    [
        (sqrt(c**2 + 2 * c + 1), c + 1, None),
        (sin(x) ** 2, 1 - cos(x) ** 2, None),
        ((x**2 - 1) / (x - 1), x + 1, {x: 1}),
        (sqrt(c**2), c, {c: -1}),
        (x, 2 * x, {x: 0}),
        (x, 2 * x, {x: 0.5}),
        (x, 2 * x, {y: 1}),
        (total(s[i]), 0, {s[i]: 1}),
        (A * (B + C), A * B + A * C, None),
    ],
)
def test_refute_needs_a_real_counterexample(left, right, at):
    with pytest.raises(NotProved):
        refute(left, right, at)


def test_a_counterexample_is_exact_and_allowed():
    found = refute(total(s[i]) ** 2, total(s[i] ** 2), {n: 2, s[1]: 3, s[2]: 4})
    assert found.values == (49, 25)
    found = refute(x * c, y, given=[Eq(x + y, 10), x < 0])
    assert found.at[x] + found.at[y] == 10 and found.at[x] < 0 < found.at[c]


def test_fixed_sizes():
    matrix = symbol_matrix("m", 2, 3)
    assert prove_equal(matrix, matrix).fixed_sizes == ((2, 3),)
    assert prove_equal(matrix, matrix, intrinsic_size=True).fixed_sizes == ()
    assert prove_equal(sum(matrix), sum(matrix)).fixed_sizes == ((2, 3),)
    lemma = prove_equal(total(s[i], length=2), s[1] + s[2])
    assert lemma.fixed_sizes == prove_equal(x, x, given=lemma).fixed_sizes == ((2,),)
    wide = sp.MatrixSymbol("W", n, 4)
    assert prove_equal(A * wide, A * wide).fixed_sizes == ((4,),)


def test_a_result_cannot_be_made_or_changed():
    proof = prove_equal(1 / x, 1 / x)
    for forge in (Proof, Refutation, lambda: dataclasses.replace(proof)):
        with pytest.raises((TypeError, ValueError)):
            forge()
    with pytest.raises(AttributeError):
        proof.conditions = ()


def test_importing_the_kit_leaves_torch_alone():
    code = "import sys, encoder_lib.proof; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
