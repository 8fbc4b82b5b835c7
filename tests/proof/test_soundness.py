"""Kinds of false statement that are easy to accept. Each must fail by the rules alone."""

import pytest
import sympy as sp
from sympy import Derivative, Eq, I, Max, Ne, Piecewise, Sum, atan, cos, exp, log, oo, sin, sqrt
from sympy import KroneckerDelta as delta

from encoder_lib.proof import (
    NotProved,
    expectation,
    for_all,
    largest,
    opinion,
    prove_by_induction,
    prove_equal,
    prove_inequality,
    prove_limit,
    prove_nonnegative,
    prove_nonzero,
    prove_positive,
    prove_solutions,
    refute,
    relations,
    run_on_symbols,
    symbol_mask,
    symbol_permutation,
    symbol_tensor,
)
from encoder_lib.proof.core.statement import Statement

n, m, i, j = sp.symbols("n m i j", integer=True, positive=True)
N, k = sp.Symbol("N", integer=True, nonnegative=True), sp.Symbol("k", integer=True)
x, y, a, b = sp.symbols("x y a b", real=True)
c, z = sp.Symbol("c", positive=True), sp.Symbol("z")
s, t = sp.IndexedBase("s", real=True), sp.IndexedBase("t", real=True)
A, B = (sp.MatrixSymbol(name, n, n) for name in "AB")
f, pi, hide = sp.Function("f"), symbol_permutation("pi", n), symbol_mask("h", n)


def total(term, index=i, length=n):
    return Sum(term, (index, 1, length))


def refused(prove, *args, **options):
    with pytest.raises(NotProved) as refusal:
        prove(*args, **options)
    assert refusal.value.__cause__ is None  # and not by a crash
    return str(refusal.value)


LIMITS = [  # value, point, the limit or None, wrong answers
    (2**x, -oo, 0, [oo, 1]),
    (2**x, oo, oo, [0]),
    (sp.S.Half**x, -oo, oo, [0]),
    (3 ** (-x) * x, oo, 0, [oo]),
    (2 ** (1 / x), 0, None, [oo, 0]),
    (exp(-1 / x), 0, None, [oo, 0]),
    (atan(1 / x), 0, None, [sp.pi / 2, -sp.pi / 2]),
    (1 / (1 + exp(1 / x)), 0, None, [0, 1]),
    (Piecewise((1, x > 0), (0, True)), 0, None, [0, 1]),
    (Piecewise((1, Eq(x, 0)), (0, True)), 0, 0, [1]),
    (log(-1 + I * x), 0, None, [I * sp.pi, -I * sp.pi]),
    (sqrt(-1 + I * x), 0, None, [I]),
    (Max(0, x), 1, 1, [0]),
    (Max(0, x), -oo, 0, [-oo, 1]),
    (sp.Min(x, 1), oo, 1, [oo]),
    (abs(x), -2, 2, [-2]),
    (x * exp(-x), oo, 0, [oo, 1]),
    (log(x) / x, oo, 0, [1]),
    ((1 + 1 / x) ** x, oo, sp.E, [1, oo]),
    ((1 - cos(x)) / x**2, 0, sp.S.Half, [0, 1]),
    ((exp(x) - 1) / x, 0, 1, [0]),
    ((x**2 - 1) / (x - 1), 1, 2, [0]),
    (sp.tanh(x), -oo, -1, [1]),
    (x * (1 + sp.erf(x)) / 2 / x, oo, 1, [0]),
    (sin(x) / x, oo, 0, [1]),
    (x * sin(x), oo, None, [oo, 0]),
    (x + I * x, oo, None, [oo]),
    (log(1 + exp(x)) - x, oo, 0, [oo, 1]),
    (exp(-c * x), oo, 0, [oo]),
    (1 / x**2, 0, oo, [-oo]),
    (N ** (1 / (x**2 + 1)), oo, None, [1]),
]


@pytest.mark.parametrize("value, point, limit, wrong", LIMITS, ids=str)
def test_limits(defences, value, point, limit, wrong):
    if limit is not None:
        assert prove_limit(value, x, point, limit).conditions == ()
    for answer in wrong:
        refused(prove_limit, value, x, point, answer)


@pytest.mark.parametrize("prove", [prove_positive, prove_nonzero])
@pytest.mark.parametrize(
    "value",
    [atan(N), atan(k) ** 2, sin(N), sp.erf(N), sp.tanh(N), log(n), abs(atan(N)), Max(0, atan(N))]
    + [sp.tan(N) ** 2, 1 - cos(N), N**n, sqrt(N), total(1, length=N), exp(I * x) + 1, log(c)],
    ids=str,
)
def test_what_can_be_zero_is_given_no_sign(defences, prove, value):
    refused(prove, value)


FALSE = {
    "a sum as a matrix's factor": (sp.MatMul(total(delta(2 * i, n + 1)), A), A),
    "a sum in a matrix sum": (sp.MatAdd(sp.MatMul(total(delta(i, j)), A), B), A + B),
    "a sum under an inverse": (sp.MatMul(total(delta(2 * i, n + 1)), A.I, A), sp.Identity(n)),
    "partial derivatives at one point": tuple(f(x, y).diff(u).subs({x: 0, y: 0}) for u in (x, y)),
    "partial derivatives on the diagonal": tuple(
        sp.Subs(Derivative(f(x, y), u), (x, y), (a, a)) for u in (x, y)
    ),
    "a total derivative as a partial one": (
        Derivative(f(x, x), x),
        sp.Subs(Derivative(f(a, x), a), a, x),
    ),
    "a logarithm across its cut": (Derivative(log(-1 + I * x), x), I / (-1 + I * x)),
    "a root across its cut": (Derivative(sqrt(-1 + I * x), x), I / (2 * sqrt(-1 + I * x))),
    "a power across its cut": (Derivative((x * I - 1) ** a, x), a * I * (x * I - 1) ** (a - 1)),
    "atan across its cut": (Derivative(atan(2 * I + x), x), 1 / (1 + (2 * I + x) ** 2)),
    "a logarithm of any complex number": (Derivative(log(z), z), 1 / z),
    "a step's derivative": (Derivative(Piecewise((1, x > 0), (0, True)), x), 0),
    "a maximum's derivative": (Derivative(largest(s[i], (i, 1, n)), s[1]), 0),
    "an empty mean": (total(Piecewise((1 / N, i <= N), (0, True)), length=N), 1),
    "a mean of nothing": (total(Piecewise((1 / total(hide[j], j), Eq(hide[i], 1)), (0, True))), 1),
    "a divisor outside its branch": (x * Piecewise((1 / x, Ne(x, 0)), (0, True)), 1),
    "a delta with a range": (delta(i, j, (1, 3)), delta(i, j)),
    "no default branch": (Piecewise((1, x > 0)), 1),
    "a split past the end": (total(s[i]), total(s[i], length=m) + Sum(s[i], (i, m + 1, n))),
    "a condition past the end": (total(Piecewise((s[i], i <= m), (0, True))), total(s[i], i, m)),
    "a strict condition": (total(Piecewise((s[i], i < n), (0, True))), total(s[i])),
    "a reversal off by one": (total(s[n - i]), total(s[i])),
    "half a reordering": (total(s[pi[i]] * t[i]), total(s[i] * t[i])),
    "a reordering of part": (total(s[pi[i]], length=n - 1), total(s[i], length=n - 1)),
    "a triangle swapped": (total(total(s[i, j], j, i)), total(total(s[i, j], i, j), j)),
    "a wrong stride": (total(total(s[(i - 1) * n + j], j, m)), total(s[i], length=n * m)),
    "relu of any multiple": (Max(0, a * x), a * Max(0, x)),
    "a maximum of complex numbers": (Max(0, z) - Max(0, -z), z),
    "a largest multiple": (largest(a * s[i], (i, 1, n)), a * largest(s[i], (i, 1, n))),
    "a power of a power": ((x**2) ** a, x ** (2 * a)),
    "zero to the zero": (sp.Pow(0, N, evaluate=False), 0),
    "a root of a reciprocal": (sqrt(1 / x), 1 / sqrt(x)),
    "inverses keep their order": (sp.Inverse(sp.MatMul(A, B)), A.I * B.I),
    "a determinant is linear": (sp.Determinant(A + B), sp.Determinant(A) + sp.Determinant(B)),
}


@pytest.mark.parametrize("left, right", FALSE.values(), ids=FALSE)
def test_a_false_equation(defences, left, right):
    refused(prove_equal, left, right)


MISREAD = {
    "y depends on x": (Derivative(y, x), 0, [Eq(y, x**2)]),
    "x depends on y": (Derivative(x * y, x), y, [Eq(x**2 + y**2, 1)]),
    "through a third": (Derivative(y, x), 0, [Eq(y, a), Eq(a, x)]),
    "by two bounds": (Derivative(y, x), 0, [y <= x, y >= x]),
    "by a delta": (Derivative(y, x), 0, [delta(y, x) > 0]),
    "by a branch": (Derivative(y, x), 0, [Ne(Piecewise((1, Eq(y, x)), (0, True)), 0)]),
    "among entries": (Derivative(s[1], s[2]), 0, [Eq(total(s[i]), 1)]),
    "by a product": (expectation(x * y, {x: (0,), y: (0,)}), 0, [x * y > 1]),
    "by a bound": (expectation(x, {x: (0,)}), 0, [x > 1]),
    "by every entry": (expectation(s[1], {s: (0,)}), 0, [for_all(s[i] > 0, (i, 1, n))]),
    "random here, constant there": (
        expectation(x * y, {y: (1,)}),
        x + expectation(x, {x: (0,)}),
        [],
    ),
    "an index in a moment": (expectation(total(s[i]), {s: (i,)}), n * i, []),
    "an entry in a moment": (expectation(total(s[j], j), {s: (t[i],)}), n * t[i], []),
    "one index for all": (total(s[i]), 0, [for_all(Eq(s[i], 0), (i, 2, n))]),
    "an inner range that runs backwards": (
        Sum(delta(j, m) * Sum(k ** (j - m), (k, 1, N - m)), (j, m, N)),
        N - m,
        [m - 1 <= N],
    ),
    "an empty range": (x, 0, [for_all(Eq(x, 0), (i, 1, N))]),
}


@pytest.mark.parametrize("left, right, given", MISREAD.values(), ids=MISREAD)
def test_a_hypothesis_that_would_be_misread(defences, left, right, given):
    refused(prove_equal, left, right, given=given)


def test_a_counterexample_has_moments_that_some_variable_has():
    moments = {x: (a, b)}
    variance = expectation(x**2, moments) - expectation(x, moments) ** 2
    refused(refute, abs(variance), variance)
    refused(refute, abs(variance), variance, {a: 2, b: 2})
    for impossible in [(2, 2), (0, 0, 1), (0, 1, 0, 0), (I,), (1, 1, 1, 2)]:
        refused(expectation, x, {x: impossible})
    refused(prove_equal, expectation(x, {x: (a, a**2 - 1)}), a)


@pytest.mark.parametrize(
    "relation, given",
    [
        (exp(s[j]) / total(exp(s[i])) < 1, [j <= n]),
        (exp(s[j]) / total(exp(s[i])) <= 1, []),
        (s[j] <= largest(s[i], (i, 1, n)), []),
        (total(s[i]) <= n * c, [s[j] <= c]),
        (total(s[i]) > 0, [for_all(s[i] >= 0, (i, 1, n))]),
        (sp.Le(z, z + 1, evaluate=False), []),
        (x * a <= y * a, [x <= y]),
        (1 / x <= 1, [x <= 1]),
        (x >= 1, [x > 0]),
    ],
    ids=str,
)
def test_a_false_inequality(defences, relation, given):
    refused(prove_inequality, relation, given=given)


def test_a_square_is_not_negative_only_if_it_is_real(defences):
    assert prove_nonnegative(x**2).conditions == ()
    for value in (z**2, sqrt(x) ** 2 * x**2, log(x) ** 2, sin(z) ** 2, exp(z)):
        refused(prove_nonnegative, value)


@pytest.mark.parametrize(
    "given, size",
    [
        ([Eq(n, 1)], 1),
        ([n <= 1], 1),
        ([n < 2], 1),
        ([Eq(n**2, 1)], 1),
        ([Eq(n + m, 2)], 1),
        ([Eq(n, m), Eq(m, 1)], 1),
    ],
    ids=str,
)
def test_a_hypothesis_that_fixes_a_size_is_recorded(given, size):
    assert prove_equal(total(s[i] + t[i]), total(s[i]) + total(t[i]), given=given).fixed_sizes == (
        (size,),
    )


def test_one_size_does_not_pass_for_all():
    one, other = (sp.MatrixSymbol(name, 1, 1) for name in "AB")
    assert prove_equal(one * other, other * one).fixed_sizes == ((1, 1),)
    square = prove_equal(total(s[i]) ** 2, total(s[i] ** 2), given=[Eq(n, 1)])
    assert square.fixed_sizes == prove_equal(x, x, given=square).fixed_sizes == ((1,),)
    assert prove_equal(total(s[i]), total(s[j], j), given=n <= 1024).fixed_sizes == ((1024,),)
    assert prove_equal(total(s[i]), total(s[j], j), given=n >= 2).fixed_sizes == ()
    narrow = symbol_tensor("w", n, 4)
    assert prove_equal(narrow[i, j], narrow[i, j]).fixed_sizes
    one_row = run_on_symbols(lambda x: x.softmax(0), symbol_tensor("u", 1, n))
    assert prove_equal(one_row, 1).fixed_sizes == ((1,),)


def test_a_recurrence_is_a_condition_at_every_step():
    proof = prove_by_induction(f(n), n, n, given=[Eq(f(1), 1), Eq(f(n + 1), f(n) + 1)])
    assert r"\forall" in proof.latex()


def test_what_used_to_overflow_has_an_answer():
    assert prove_equal((x + 1) ** 2000, (x + 1) ** 2000).conditions == ()
    assert "is false" in refused(prove_equal, (x + 1) ** 2000, x**2000 + 1)
    assert "is false" in refused(prove_equal, sin(x) ** 400 + cos(x) ** 400, 1)
    assert prove_equal(1 / sqrt(total(4 * s[i] ** 2)), 1 / (2 * sqrt(total(s[i] ** 2)))).conditions
    refused(prove_equal, sp.Pow(10, 10**10, evaluate=False), 1)


def test_numbers_overrule_a_rule_that_is_wrong(monkeypatch):
    monkeypatch.setattr(Statement, "why_not", lambda *_: None)
    with opinion.switched_off():
        assert relations.prove_equal(x, -x)  # the fault is in place
    assert "is false" in refused(prove_equal, x, -x)
    assert "is false" in refused(prove_positive, atan(N))


def test_numbers_that_agree_prove_nothing():
    message = refused(prove_equal, atan(sp.S.Half) + atan(sp.Rational(1, 3)), sp.pi / 4)
    assert "Could not decide" in message and "atan(1/3)" in message.partition("was left")[2]
    assert "Try to" in message


def test_a_matrix_says_nothing_of_its_size_elsewhere(defences):
    square = sp.MatrixSymbol("K", k, k)
    lemma = prove_equal((square * square).T, square.T * square.T)
    assert lemma.conditions == (k >= 0,)
    hidden = Sum(sp.Determinant(sp.Identity(k)), (k, 1, n))
    refused(prove_nonnegative, k + 10**6 + hidden)


def test_an_inner_sum_is_not_lifted_out_of_an_empty_one(defences):
    double = Sum(exp(s[k, j]), (k, 1, N - m), (j, m, N))
    refused(prove_positive, double, given=[m - 1 <= N, Ne(N, m)])


def test_a_function_with_whole_values_is_not_taken_to_be_smooth(defences):
    whole = sp.Function("g", integer=True)
    refused(prove_limit, whole(x), x, 0, whole(0))


def test_a_limit_names_its_side():
    below = sp.Symbol("v", negative=True)
    assert str(prove_limit(1 / below, below, 0, -oo).statement[0].args[3]) == "-"


@pytest.mark.parametrize(
    "given",
    [
        [Eq(n, 1), for_all(s[n] > 0, (n, 1, m))],
        [total(1 / i) <= 3],
        [log(log(n + 2)) <= 10],
        [for_all(Ne(sqrt(i) - 5, 0), (i, 1, n))],
    ],
    ids=str,
)
def test_a_hidden_bound_on_a_size_is_recorded(given):
    assert prove_equal(total(s[i]), total(s[j], j), given=given).fixed_sizes


def test_a_counterexample_keeps_to_what_a_function_is_declared_not_to_be():
    g = sp.Function("g", positive=False)
    is_positive = Eq(g(x), abs(g(x)), evaluate=False) & Ne(g(x), 0, evaluate=False)
    refused(refute, Piecewise((1, is_positive), (0, True)), 0)


def test_the_value_of_an_expectation_keeps_a_matrixs_entry():
    assert expectation(x**2 * A[0, 0], {x: (0, 1)}).doit() == A[0, 0]
    refused(expectation(x**2 * sp.Determinant(A), {x: (0, 1)}).doit)


def test_blocks_down_a_diagonal():
    left = sp.Transpose(sp.BlockDiagMatrix(A, B))
    assert prove_equal(left, sp.BlockDiagMatrix(A.T, B.T)).fixed_sizes == ((2, 2),)


@pytest.mark.parametrize(
    "call",
    [
        (prove_equal, log(c, 2, evaluate=False), log(c) / log(2)),
        (prove_equal, Derivative(exp(x), (x, n)), exp(x)),
        (prove_inequality, sp.Le(A, B, evaluate=False)),
        (expectation, x, {x: 0}),
        (expectation, x, [x]),
        (expectation, "x", {x: (0,)}),
        (refute, x, y, [1]),
        (largest, "x", (i, 1, 2)),
    ],
)
def test_what_is_ill_formed_is_refused_without_a_crash(call):
    refused(*call)


def test_an_empty_matrix_still_needs_its_factor_and_its_blocks(defences):
    empty = sp.MatrixSymbol("E", N, N)
    assert prove_equal((empty / N).T, empty.T / N).conditions == (Ne(N, 0),)
    left, right = sp.MatrixSymbol("P", n, k), sp.MatrixSymbol("Q", n, n - k)
    joined = prove_equal(sp.BlockMatrix([[left, right]]), sp.BlockMatrix([[left, right]]))
    assert set(joined.conditions) == {k >= 0, n - k >= 0}


def test_an_index_is_no_variable_and_no_shape(defences):
    slope = for_all(Eq(Derivative(n * x, x), a), (x, n, n))
    refused(prove_equal, a, 2 * n, given=slope)
    square = sp.MatrixSymbol("K", i, i)
    refused(prove_equal, total(sp.Determinant(square) / sp.Determinant(square.T)), n)


def test_huge_numbers_are_not_worked_out():
    assert "seconds" not in refused(prove_equal, x ** (10**9), y, given=Eq(x, 3))
    huge = log(sp.factorial(3000) + 1, evaluate=False)
    with sp.evaluate(False):
        left, right = huge * (x + 1), huge * x + huge
    assert prove_equal(left, right).conditions == ()


def test_an_empty_sum_does_not_cancel_against_itself(defences):
    share = exp(s[j]) / total(exp(s[k]), k, N)
    left = Sum(t[i] * share, (j, 1, N), (i, 1, n))
    assert prove_equal(left, total(t[i])).conditions == (Ne(total(exp(s[k]), k, N), 0),)
    refused(prove_equal, left, total(t[i]), given=Eq(N, 0))
    share = exp(s[j, i]) / total(exp(s[k, i]), k, N)
    refused(prove_equal, Sum(share, (i, 1, n), (j, 1, N)), n, given=Eq(N, 0))
    hidden = total((j + 1) / (N * j + N), j, N)  # this divisor is not 0 at any index
    refused(prove_equal, hidden, 1)


@pytest.mark.parametrize("bits", [150, 190, 350])
def test_an_interval_is_not_trusted_to_its_last_bit(defences, bits):
    e = sp.Rational(1, 2**bits)
    refused(prove_equal, exp(e), 1 + e)
    refused(prove_inequality, sp.Ge(atan(e), e, evaluate=False))
    refused(prove_inequality, sp.Le(log(1 + e), e - e**2 / 2, evaluate=False))
    refused(refute, sp.Mul(exp(e), exp(-e), evaluate=False), 1)


def test_a_condition_keeps_an_index_that_only_a_derivative_holds(defences):
    inverses = total(1 / Derivative(total(s[j] ** 2, j, m), s[i]))
    refused(prove_equal, inverses + total(delta(s[k], 0), k, m), inverses, given=n <= m)


def test_the_size_of_a_permutation_is_no_index(defences):
    refused(prove_equal, Sum(pi[1], (n, 1, 1)), 1)


def test_moments_that_change_with_each_step_are_worked_out():
    steps = [Eq(f(1), 0), Eq(f(n + 1), f(n) + expectation(x, {x: (n,)}))]
    proof = prove_by_induction(f(n), n * (n - 1) / 2, n, given=steps)
    assert "E[" not in str(proof.conditions)


def test_an_inverse_needs_its_determinant_after_an_empty_product(defences):
    wide, tall = sp.MatrixSymbol("P", n, N), sp.MatrixSymbol("Q", N, n)
    scaled = sp.MatMul(N, sp.Identity(n))
    product = sp.MatMul(wide, tall, sp.Inverse(scaled), scaled)
    assert prove_equal(product, wide * tall).conditions


def test_no_cases_are_taken_on_what_only_an_empty_sum_holds(defences):
    inside = total(Max(x, (i + 1) / (N * i + N)), length=N)
    refused(prove_equal, inside + delta(N, 0), N * Max(x, 1 / (N + delta(N, 0))))


def test_half_of_a_positive_exponential_need_not_be_positive(defences):
    for whole, half in ((exp(I * x), exp(I * x / 2)), ((-1) ** n, (-1) ** (n / 2))):
        given = [sp.Gt(whole, 0, evaluate=False), sp.Gt(y * half, 0, evaluate=False)]
        refused(prove_positive, y, given=given)


def test_a_branch_that_is_not_taken_assumes_only_what_is_shown(defences):
    inverse = sp.Inverse(sp.ImmutableMatrix([[1 / y, a], [1, 1234]]))
    branch = Piecewise((sp.Determinant(inverse), x > 0), (0, True))
    refused(prove_equal, branch + delta(a, 1234), 0, given=x < 0)
    branch = Piecewise((sp.tanh(z / y), x > 0), (0, True))
    refused(prove_nonzero, branch + exp(2 * z) + 1, given=x < 0)


def test_substitutions_are_not_confused(defences):
    nested = sp.Subs(sp.Subs(Derivative(x**2 * y, x), x, y), y, 3)
    refused(prove_equal, nested, 6 * y)
    refused(refute, nested, 18)
    slope = f(x).diff(x)
    refused(prove_equal, *(sp.Subs(slope, x, 2 * e) for e in (sp.E, sp.Symbol("E", real=True))))
    assert prove_equal(Derivative(f(2 * x), x), 2 * sp.Subs(slope, x, 2 * x)).conditions == ()


def test_a_variable_is_random_in_an_inner_expectation_too(defences):
    both = {x: (1, 2), y: (0, 1)}
    refused(prove_equal, expectation((x * y - expectation(x * y, {x: (1, 2)})) ** 2, both), 1)
    assert prove_equal(expectation((x * y - expectation(x * y, both)) ** 2, both), 2).conditions


def test_the_factor_of_an_empty_inverse_may_be_zero(defences):
    wide, tall = sp.MatrixSymbol("P", n, N), sp.MatrixSymbol("Q", N, n)
    product = sp.MatMul(y, wide, sp.Inverse(sp.MatMul(x, sp.Identity(N))), tall)
    left, given = sp.MatAdd(product, sp.MatMul(delta(x, 0), A)), [Eq(wide * tall, A + B), Eq(y, 0)]
    refused(prove_equal, left, sp.ZeroMatrix(n, n), given=given)


def test_moments_hold_nothing_that_the_statement_varies(defences):
    refused(prove_limit, expectation(y, {y: (x,)}), x, 0, 0)
    refused(prove_solutions, Eq(expectation(y**2, {y: (2, x)}), 1), x, [1])
    refused(prove_equal, Derivative(y, x), 0, given=[Eq(y, f(0)), Eq(f(0), x)])


@pytest.mark.parametrize("name", ["<any>", "<det>", "<power>"])
def test_no_name_is_the_rules_own(defences, name):
    named = sp.MatrixSymbol(name, n, n)
    pairing = total(total(A[i - 1, j - 1] * named[i - 1, j - 1]), j)
    other = total(total(B[i - 1, j - 1] * named[i - 1, j - 1]), j)
    refused(prove_equal, sp.Determinant(A), sp.Determinant(B), given=Eq(pairing, other))


def test_what_varies_is_not_confused_with_a_symbol_of_its_name(defences):
    assert "named x" in refused(prove_limit, x, sp.Symbol("x"), 0, x)
    assert "named n" in refused(prove_by_induction, n, n, sp.Symbol("n", integer=True))
    assert "named x" in refused(
        prove_solutions, Eq(y, 1), y, [1], for_all=sp.Symbol("x"), given=x > 0
    )


def test_a_sequence_that_starts_from_x_is_not_held_still(defences):
    steps = [Eq(f(1), x), Eq(f(n + 1), a * f(n))]
    assert "ties" in refused(prove_by_induction, Derivative(f(n), x), 0, n, given=steps)
    assert "ties" in refused(prove_equal, Derivative(f(1), x), 0, given=steps[0])


def test_an_index_is_not_random(defences):
    refused(refute, expectation(Sum(x * y, (x, 1, 3)), {x: (0,), y: (1,)}), 6)


def test_a_huge_number_is_shown_rounded():
    assert "10^{5000}" in prove_equal(10**5000 * x * (x + 1), 10**5000 * (x**2 + x)).latex()


def test_no_counterexample_rests_on_reading_a_definition_at_one_point(defences):
    for judge in (prove_equal, refute):
        assert "one point" in refused(judge, Derivative(f(x), x), 2 * x, given=Eq(f(x), x**2))


def test_a_root_of_a_high_order_is_not_worked_out():
    c, u = sp.symbols("c u", positive=True)
    e = 1 - sp.Rational(1, 10**8)
    assert (24**e).args == (24, e)
    assert prove_equal((24 * c + 24) ** e / (c + 1) ** e, (24 * u + 24) ** e / (u + 1) ** e)


def test_a_smooth_function_of_algebraic_values_is_not_given_a_slope():
    g, u = sp.Function("g", algebraic=True, real=True), sp.Symbol("u", real=True)
    with pytest.raises(NotProved):
        refute(Derivative(g(u), u), 0)


@pytest.mark.parametrize(
    "declared",
    [{"extended_nonnegative": True}, {"extended_real": True, "positive": False}],
)
def test_a_counterexample_keeps_a_functions_sign_everywhere(declared):
    g, t = sp.Function("g", **declared), sp.Symbol("t", real=True)
    with pytest.raises(NotProved):  # where it touches 0, its slope is 0
        refute(sp.Derivative(g(t), t) * sp.KroneckerDelta(g(t), 0), 0)


def test_a_smooth_function_that_is_never_whole_stays_between_two_integers():
    g = sp.Function("g", noninteger=True)
    with pytest.raises(NotProved):
        refute(sp.Max(abs(g(0) - g(1)), 1), 1)


def test_a_huge_number_is_not_tested_for_being_prime():
    p = sp.Symbol("p", prime=True)
    assert refute(p, 0, {p: 2**521 - 1})
    with pytest.raises(NotProved, match="its assumptions allow"):
        refute(p, 0, {p: 2**9689 - 1})
