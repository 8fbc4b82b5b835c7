"""The second opinion, asked directly about true and false statements."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp
from sympy import Derivative, Eq, Max, Ne, Rational, Sum, cos, exp, log, oo, sin, sqrt
from sympy import KroneckerDelta as delta

from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.forms import (
    AtLeast,
    Entries,
    Expectation,
    ForAll,
    Largest,
    Mask,
    Reordering,
    Same,
    Traced,
)
from encoder_lib.proof.opinion import (
    chosen,
    counterexample,
    disagreement,
    evaluate,
    has_example,
    limit_disagreement,
    moments_exist,
    size_bounds,
    solutions_disagreement,
    switched_off,
    wanted,
)

n, m, h, d, i, j = sp.symbols("n m h d i j", integer=True, positive=True)
N = sp.Symbol("N", integer=True, nonnegative=True)
x, y = sp.symbols("x y", real=True)
c, z = sp.Symbol("c", positive=True), sp.Symbol("z")
s, t = sp.IndexedBase("s", real=True), sp.IndexedBase("t", real=True)
p = sp.IndexedBase("p", positive=True)
u = sp.IndexedBase("u", shape=(n,), real=True)
b = Mask("b", shape=(n, n), integer=True, nonnegative=True)
order = Reordering("order", shape=(n,), integer=True, positive=True)
A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")
f, g = sp.Function("f"), sp.Function("g", positive=True)
ONE = sin(x) ** 2 + cos(x) ** 2
ALL = (i, 1, n)


def total(term, index=i, length=n):
    return Sum(term, (index, 1, length))


def mean(polynomial, variable, *moments):
    return Expectation(polynomial, sp.Tuple((variable, moments)))


def softmax(shift=0, length=n):
    return Entries(exp(u[i] - shift) / total(exp(u[j] - shift), j, length), ALL)


def partial(by):
    return sp.Subs(Derivative(f(x, y), by), (x, y), (0, 0))


TRUE = {
    "circle": (ONE, "==", 1),
    "cancellation": ((exp(200 * c) + 1) - exp(200 * c) * ONE, "==", 1),
    "high power": ((x + 1) ** 2000, "==", (x**2 + 2 * x + 1) ** 1000),
    "stable softmax": (softmax(), "==", softmax(Largest(u[j], (j, 1, n)))),
    "reordered": (total(u[order[i]]), "==", total(u[i])),
    "mask squared": (b[i, j] ** 2, "==", b[i, j]),
    "relu": (Max(0, x) - Max(0, -x), "==", x),
    "smooth at a kink": (Derivative(Max(0, x) ** 2, x), "==", 2 * Max(0, x)),
    "chain rule": (Derivative(sin(f(x)), x), "==", cos(f(x)) * Derivative(f(x), x)),
    "partials commute": (
        Derivative(Derivative(f(x, y), x) * c, y),
        "==",
        c * Derivative(f(x, y), y, x),
    ),
    "by an entry": (Derivative(total(u[i] ** 2), u[j]), "==", 2 * u[j]),
    "transpose": (sp.Transpose(A * B), "==", B.T * A.T),
    "determinant": (sp.Determinant(A * B), "==", sp.Determinant(A) * sp.Determinant(B)),
    "blocks": (sp.BlockMatrix([[A, B]]) * sp.BlockMatrix([[C], [A]]), "==", A * C + B * A),
    "variance of a sum": (mean(total(s[i]) ** 2, s, 0, c), "==", n * c),
    "nested": (mean((x - mean(x, x, y, y**2 + c)) ** 2, x, y, y**2 + c), "==", c),
    "declared function": (g(x), ">", 0),
    "principal root": (sqrt(z) ** 3, "==", z * exp(log(z + 0) / 2, evaluate=False), [Ne(z, 0)]),
    "inverse": (sp.MatMul(A, sp.Inverse(A)), "==", sp.Identity(n), [Ne(sp.Determinant(A), 0)]),
    "lazy cases": (sp.Piecewise((x * (1 / x + 1), x > 0), (x + 1, True)), "==", x + 1),
    "bounded terms": (total(s[i]), "<=", n, [ForAll(s[i] <= 1, ALL)]),
    "needs": (Traced(Max(n, 2), sp.Tuple(), sp.Tuple(n >= 2)), "==", n),
    "possible moments": (abs(mean(x**2, x, y, c) - y**2), "==", mean(x**2, x, y, c) - y**2),
    "the largest is a term": (total(Same(u[i], Largest(u[j], (j, 1, n)))), ">=", 1),
}
FALSE = {
    "atan at 0": (sp.atan(N), ">", 0),
    "odd lengths only": (sp.MatMul(total(delta(2 * i, n + 1)), A), "==", A),
    "two partials": (partial(x), "==", partial(y)),
    "commute": (A * B, "==", B * A),
    "off by 1e-40": (ONE, "==", 1 + Rational(1, 10**40)),
    "empty sum": (total(delta(i, 1), length=N), "==", 1),
    "up to 3": ((n - 1) * (n - 2) * (n - 3) * total(s[i]), "==", 0),
    "past the twelfth": (total(s[i] * AtLeast(12, i)), "==", total(s[i])),
    "root of a square": (sqrt(x**2), "==", x),
    "root of a product": (sqrt(x * y), "==", sqrt(x) * sqrt(y)),
    "not real": (abs(z) ** 2, "==", z**2),
    "all masked": (total(b[j, i]), ">", 0),
    "order matters": (Entries(u[order[i]], ALL), "==", Entries(u[i], ALL)),
    "same entry": (mean(s[i] * s[j], s, 0, 1), "==", 0),
    "linear": (f(x + y), "==", f(x) + f(y)),
    "captured": (Derivative(total(s[j] ** 2, j), s[j]), "==", 2 * total(s[j], j)),
    "one entry": (sp.ImmutableMatrix([c, x**2]), ">", 0),
    "a tie": (exp(x) - exp(y), "!=", 0),
    "on a line": (x * c, "==", y, [Eq(x + y, 10), x < 0]),
    "on a circle": (x, "==", y, [Eq(x**2 + y**2, 1)]),
    "orthogonal": (A, "==", A.T, [Eq(A.T * A, sp.Identity(n))]),
    "weights": (total(p[i] ** 2), "==", 1 / n, [Eq(total(p[i]), 1)]),
}


def asked(case):
    return case[:3], case[3] if case[3:] else []


@pytest.mark.parametrize("case", TRUE.values(), ids=TRUE)
def test_a_true_statement_raises_no_alarm(case):
    relation, conditions = asked(case)
    assert has_example(conditions, relation[::2])
    assert disagreement(relation, conditions) is None
    assert counterexample(relation, conditions, tries=20) is None


@pytest.mark.parametrize("case", FALSE.values(), ids=FALSE)
def test_a_false_statement_is_noticed_and_refuted(case):
    relation, conditions = asked(case)
    assert "fails at" in disagreement(relation, conditions)
    at, values, _ = counterexample(relation, conditions)
    assert not sp.Rel(*(value.n(60) for value in values), relation[1])
    assert all(evaluate(condition, at) for condition in conditions)


@pytest.mark.parametrize(
    "left, right",
    [
        (Derivative(log(-1 + sp.I * x), x), sp.I / (-1 + sp.I * x)),
        (Derivative(abs(x), x), 2 * AtLeast(x, 0) - 1),
        (mean(total(s[i]), s, i), n * i),
        ((x**2 - 1) / (x - 1), x + 1),
        (Largest(s[i] * 0, (i, 1, N)), 0),
    ],
)
def test_a_point_without_a_value_is_noticed_but_refutes_nothing(left, right):
    assert "no value" in disagreement((left, "==", right), [])
    assert counterexample((left, "==", right), []) is None


def test_a_recurrence_defines_its_sequence():
    definitions = [Eq(f(1), c), Eq(f(n + 1), f(n) + n)]
    assert disagreement((f(n), "==", c + n * (n - 1) / 2), [], definitions) is None
    assert disagreement((f(n), "==", c + n - 1), [], definitions)


def test_a_counterexample_is_small_and_keeps_what_was_given():
    square = (total(s[i]) ** 2, "==", total(s[i] ** 2))
    assert counterexample(square, [])[0][n] == 2
    assert counterexample(square, [], {n: 2, s[1]: 3, s[2]: 4})[1] == (49, 25)
    assert counterexample((sp.ImmutableMatrix([[x, c]]), "==", sp.Matrix([[x, 0]])), [])[2] == (
        0,
        1,
    )
    at, _, entry = counterexample((softmax(), "==", softmax(length=sp.Min(n, 1024))), [])
    assert (at[n], at[i], entry) == (1025, 1, None)


def test_a_counterexample_stays_inside_its_arrays_and_moments():
    assert counterexample((u[i] * AtLeast(n, i), "==", u[i]), []) is None
    assert counterexample((u[1], "==", 0), [], {n: 1, u[2]: 1}) is None
    variance = mean(x**2, x, y, c) - y**2
    assert counterexample((abs(variance), "==", variance), [], {y: 2, c: 2}) is None


@pytest.mark.parametrize(
    "at, reason",
    [
        ({c: -1}, "assumptions allow"),
        ({b[1, 1]: 2}, "assumptions allow"),
        ({c: 0.5}, "float"),
        ({y: 1}, "not in the statement"),
        ({b[i, 1]: 1}, "not a symbol"),
    ],
)
def test_a_chosen_value_must_be_allowed(at, reason):
    with pytest.raises(NotProved, match=reason):
        chosen(at, [c * b[i, j]])


def test_a_matrix_of_symbols_is_chosen_whole():
    assert chosen({sp.ImmutableMatrix([x, y]): sp.Matrix([1, 2]), n: 3}, [x * u[i]]) == {
        x: 1,
        y: 2,
        n: 3,
    }


def formula(draw, depth):
    if not depth:
        return draw.choice([x, y, x, y, sp.Integer(2), Rational(-1, 3), sp.I, sp.pi])
    left, right = formula(draw, depth - 1), formula(draw, depth - 1)
    call = draw.choice([exp, log, sin, cos, sp.tan, sp.atan, sp.tanh, sp.erf, sqrt])
    return draw.choice([left + right, left * right, left / (right + 5), left**right, call(left)])


def test_values_and_slopes_are_sympys():
    compared, at = 0, {x: Rational(3, 7), y: Rational(-5, 4)}
    for seed in range(80):
        value = formula(random.Random(seed), 3)
        for ours in (value, Derivative(value, x), Derivative(value, x, y)):
            try:
                found = complex(evaluate(ours, at))
            except ArithmeticError:
                continue
            # Both have more digits than a double, so they differ only by its rounding.
            assert found == pytest.approx(complex(ours.doit().subs(at).n(30)), rel=1e-12, abs=1e-25)
            compared += 1
    assert compared > 200


def test_evaluate_gives_entries_matrices_and_truths():
    at = {n: 2, u: {(1,): 0.5, (2,): 3}, A: sp.Matrix([[1, 2], [3, 5]])}
    table = Entries(u[i] * 10 + j, (j, 1, 1), ALL)
    assert evaluate(table, at) == {(1, 1): 6, (2, 1): 31}
    assert evaluate(A**-2, at).tolist() == [[31, -12], [-18, 7]]
    assert evaluate(ForAll(u[i] > 0, ALL), at) and not evaluate(ForAll(u[i] > 1, ALL), at)


@pytest.mark.parametrize(
    "value",
    [
        1 / (ONE - 1),
        AtLeast(ONE, 1),
        exp(exp(exp(exp(x)))),
        x**x**x**x,
        u[3],
        sp.tan(x * sp.pi / 18),
    ],
)
def test_what_cannot_be_told_has_no_value(value):
    with pytest.raises(ArithmeticError):
        evaluate(value, {x: 9, n: 2, u: {(3,): 1}})


@pytest.mark.parametrize(
    "moments, exist",
    [
        ((5,), True),
        ((0, 1, 0, 3), True),
        ((0, 1, 0, 1, 0, 1), True),
        ((2, 4, 8), True),
        ((sqrt(2), 2), True),
        ((0, 1, 7), True),
        ((2, 2), False),
        ((2, 4, 9), False),
        ((0, 0, 0, 1), False),
        ((0, 1, 0, 1, 1), False),
        ((0, 1, 0, 1, 0, 2), False),
        ((sp.I,), False),
    ],
)
def test_moments(moments, exist):
    assert moments_exist(moments) is exist


@pytest.mark.parametrize(
    "conditions",
    [
        [Eq(d, h * m), h > 11, m > 63],
        [Eq(x + y, 10), Eq(x - y, 3)],
        [Eq(x**2 + y**2, 1), x > 0, y > 0],
        [Eq(x**2, 2)],
        [Eq(y, exp(x)), x > 5],
        [Eq(total(p[i]), 1), n > 5],
        [ForAll(Eq(s[i] ** 2, s[i]), ALL), n > 3],
        [ForAll(Eq(total(p[i, j], j), 1), ALL), n > 2],
        [Eq(A.T * A, sp.Identity(n)), n > 2],
        [Eq(A, A.T), Eq(C, A * B), n > 1],
        [Eq(f(x), 0), Eq(Derivative(f(x), x), 1)],
        [ForAll(s[i] > 50, ALL), ForAll(s[i] < 51, ALL), n > 100],
        [n > 1024, Ne(total(s[i] ** 2), 0)],
        [x > 0, x < Rational(1, 1000)],
        [log(c) > 100],
    ],
    ids=str,
)
def test_conditions_that_can_be_met(conditions):
    assert has_example(conditions)


@pytest.mark.parametrize(
    "conditions, sides",
    [
        ([x > 1, x < 1], []),
        ([Eq(2 * n, 2 * m + 1, evaluate=False)], []),
        ([Ne(ONE, 1)], []),
        ([Eq(ONE, 1 + Rational(1, 10**200))], []),
        ([ForAll(s[i] > 0, ALL), total(s[i]) < 0], []),
        ([b[i, j] > 1], []),
        ([Eq(x, 1)], [1 / (x - 1)]),
        ([i > n], [u[i]]),
    ],
    ids=str,
)
def test_conditions_that_cannot(conditions, sides):
    assert not has_example(conditions, sides)


@pytest.mark.parametrize(
    "value, variable, point, limit, wrong",
    [
        (2**x, x, -oo, 0, oo),
        (2**x, x, oo, oo, 0),
        (Max(0, x), x, 1, 1, 0),
        (sin(x) / x, x, 0, 1, 0),
        (sin(x) / log(x), x, oo, 0, None),
        (1 / log(x), x, oo, 0, None),
        (1 / (10**9 + log(log(x))), x, oo, 0, None),
        (log(x) ** 100 / sqrt(x), x, oo, 0, None),
        (log(x), x, oo, oo, -oo),
        (1 / c, c, 0, oo, 0),
        ((1 + y / n) ** n, n, oo, exp(y), 1),
        (total(exp(s[i] - x * b[1, i])), x, oo, total(exp(s[i]) * (1 - b[1, i])), 0),
        (sp.ImmutableMatrix([x, y]), x, y, sp.Matrix([y, y]), sp.Matrix([y, 0])),
        (2 ** (1 / x), x, 0, None, oo),
        (sin(x), x, oo, None, 0),
        ((-1) ** n, n, oo, None, 1),
    ],
    ids=str,
)
def test_limits(value, variable, point, limit, wrong):
    assert limit is None or limit_disagreement(value, variable, point, "+-", limit, []) is None
    assert wrong is None or limit_disagreement(value, variable, point, "+-", wrong, [])


@pytest.mark.parametrize(
    "equation, unknown, right, wrong",
    [
        (Eq(x**2, 4), x, [2, -2], [2]),
        (Eq(x**2, 4), x, [2, -2], [2, -2, 3]),
        (Eq(c**2, n), c, [sqrt(n)], [sqrt(n), -sqrt(n)]),
        (Eq(z**2, -1), z, [sp.I, -sp.I], [sp.I]),
        (Eq((x**2 - 1) / (x - 1), 2), x, [], [1]),
        (Eq(y * x, y), x, None, [1]),
        (Eq(sin(x), 0), x, None, [0]),
        (Eq(x**5 - x, 1), x, None, []),
        (Eq(x**2, y), x, None, [sqrt(y), -sqrt(y)]),
    ],
    ids=str,
)
def test_solutions(equation, unknown, right, wrong):
    def ask(values):
        return solutions_disagreement(
            [equation], [unknown], [{unknown: v} for v in values], None, []
        )

    assert right is None or ask(right) is None
    assert ask(wrong)


def test_solutions_for_every_value():
    k, q = sp.symbols("k q", real=True)
    equations = [Eq(k * sin(x) + q * cos(x), sin(x + y))]
    assert solutions_disagreement(equations, [k, q], [{k: cos(y), q: sin(y)}], x, []) is None
    assert solutions_disagreement(equations, [k, q], [{k: cos(y), q: -sin(y)}], x, [])


@pytest.mark.parametrize(
    "length, conditions, bounds",
    [
        (n, [Eq(n, 1)], [1]),
        (n, [n <= 1024], [1024]),
        (n, [Eq(n + m, 2)], [1]),
        (n, [Eq((n - 1) * (n - 2), 0)], [2]),
        (n, [log(n) < 5], [148]),
        (n, [Eq(n, m), m < 4], [3]),
        (n, [Eq(x, n), x < 2], [1]),
        (sp.Min(n, 3), [], [3]),
        (n, [ForAll(i <= 20, ALL)], [20]),
        (n, [], []),
        (n, [j <= n, n >= 2], []),
        (h, [Eq(d, h * m)], []),
        (d, [Eq(d, h * m)], []),
        (h * m, [Eq(d, 2 * h * m + 1)], []),
        (n - m, [m < n], []),
        (n, [total((u[i] - total(u[j], j) / n) ** 2) > 0], []),
        (n, [ForAll(total(1 - b[i, j], j) > 0, ALL)], []),
        (n, [Eq(A.T * A, sp.Identity(n))], []),
        (n, [Eq(total(p[i]), 1)], []),
    ],
    ids=str,
)
def test_size_bounds(length, conditions, bounds):
    assert size_bounds([length], conditions) == bounds


def test_threads_get_the_same_answers():
    relations = [asked(case) for case in [*FALSE.values()][:6]] * 2
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda case: disagreement(*case), relations))
    assert found == [disagreement(*case) for case in relations]


def test_it_can_be_switched_off():
    with switched_off():
        assert not wanted()
    assert wanted()


def test_every_size_that_may_be_zero_is_tried_at_zero():
    count = sp.Symbol("count", integer=True, nonnegative=True)
    share = sp.exp(s[j]) / sp.Sum(sp.exp(s[j]), (j, 1, count))
    left, right = sp.Sum(s[i] * share, (j, 1, count), (i, 1, n)), sp.Sum(s[i], (i, 1, n))
    assert "count = 0" in disagreement((left, "==", right), [])
