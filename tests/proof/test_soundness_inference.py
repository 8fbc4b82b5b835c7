"""What SymPy would infer or substitute wrongly, and circular definitions."""

import pytest
import sympy as sp
import torch
from sympy import Eq, Max, Min, Rational, Sum, sqrt

from encoder_lib.proof import (
    NotProved,
    expectation,
    formula_tensor,
    largest,
    prove_by_induction,
    prove_equal,
    prove_solutions,
    refute,
    run_on_symbols,
    symbol_permutation,
)

n, i = sp.symbols("n i", integer=True, positive=True)
k = sp.Symbol("k", integer=True)
e = sp.Symbol("e", even=True)
p = sp.Symbol("p", positive=True)
v = sp.Function("v")
TWO = sp.log(2) / sp.log(Rational(3, 2))  # (3/2)^TWO = 2

# √(1 + m²) − m is just under 1/(2m), and tanh 40 is 1 − 3.6e-35.
NEGATIVE = [
    10**30 * (sqrt(10**30 + 1) - 10**15) ** 2 - 1,
    10**40 * sp.log(sp.tanh(40)) + 1,
    sp.log(sp.tanh(40)),
]


@pytest.mark.parametrize("number", NEGATIVE)
def test_a_constant_with_misleading_decimals_has_its_true_sign(number, defences):
    assert number.is_negative
    assert (number < 0, number >= 0, Eq(number, 0)) == (True, False, False)
    assert (Max(number, 0), Min(number, 0)) == (0, number)
    with pytest.raises(NotProved):
        refute(Max(p, 0, evaluate=False), p, {p: number})


@pytest.mark.parametrize(
    ("term", "at", "value"),
    [
        (Rational(3, 2) ** p, {p: TWO}, 2),
        ((e + sqrt(2)) ** 2, {e: 0}, 2),
        ((k + sqrt(3)) ** 2, {k: 0}, 3),
        ((10 * sqrt(10)) ** n, {n: 2}, 1000),
        ((-2) ** (n / 2), {n: 4}, 4),
        ((sqrt(3 + 2 * sqrt(2)) - 1) ** 2, {}, 2),
        (sp.atan(k), {k: 0}, 0),
    ],
)
def test_no_value_that_a_term_takes_is_ruled_out(term, at, value):
    assert abs(complex(term.subs(at)) - value) < 1e-9  # rounding of one double
    assert (term - value).is_zero is not False
    for fact in ("real", "rational", "integer", "odd" if value % 2 else "even"):
        assert getattr(term, f"is_{fact}") is not False


def test_a_readers_own_sympy_still_decides_the_plain_cases():
    assert sqrt(2).is_irrational
    assert sqrt(-p).is_imaginary
    assert (2 * n).is_even
    assert sp.erf(1) > Rational(4, 5)
    assert abs(sp.gamma(Rational(1, 3)) - 2.6789) < 0.001
    assert Sum(1 / i, (i, 1, 4)) > 2


def test_zero_to_a_power_that_may_be_zero_is_not_zero(defences):
    powers = formula_tensor(lambda _: p, n)
    with pytest.raises(NotProved):
        prove_equal(
            run_on_symbols(lambda t: torch.pow(0.0, (1.5**t - 2) ** 2), powers),
            formula_tensor(lambda _: 0, n),
        )


def test_a_sequence_that_reaches_zero_is_not_taken_for_positive(defences):
    u = sp.Function("u", positive=True)
    given = [Eq(u(1), 1), Eq(u(n + 1), ((n - 3 + sqrt(2)) ** 2 - 2) ** 2 * u(n))]
    with pytest.raises(NotProved, match="may not keep"):
        prove_by_induction(u(n), u(n), n, given=given)


@pytest.mark.parametrize(
    "step",
    [
        Sum(v(n), (n, 1, n + 1)) - Sum(v(n), (n, 1, n)) + Max(0, n - 9999),
        sp.Subs(v(n), n, n + 1) + Max(0, n - 9999),
    ],
)
def test_a_term_is_not_defined_by_itself(step, defences):
    with pytest.raises(NotProved):
        prove_by_induction(Sum(1, (i, 1, n)), Min(n, 10000), n, given=[Eq(v(n + 1), step)])


def test_subs_cannot_unmake_a_random_variable(defences):
    x, y, z, mean, square = sp.symbols("x y z mu s", real=True)
    table = {x: (mean, square), y: (0, 1)}
    variance = expectation(x**2, table) - expectation(x, table) ** 2
    assert prove_equal(variance.subs(x, z), square - mean**2)
    for change in ({x: z + 1}, {x: -x}, {x: p}, {x: y}, {mean: y}, {mean: 2, square: 1}):
        changed = variance.subs(change)
        for value in (0, 1, -3):
            with pytest.raises(NotProved):
                prove_equal(changed, value)
            with pytest.raises(NotProved):
                refute(changed, value)


@pytest.mark.parametrize(
    "three", [Max(2, 3, evaluate=False), sp.Abs(-3, evaluate=False), Sum(1, (k, 1, 3))]
)
def test_a_constant_length_is_fixed_however_it_is_written(three):
    a = sp.IndexedBase("a", real=True)
    total = Sum(a[i], (i, 1, three))
    assert (3,) in prove_equal(2 * total, Sum(2 * a[i], (i, 1, three))).fixed_sizes


def test_an_index_may_hold_a_sum_over_its_own_letter():
    place = i + sp.KroneckerDelta(i, Sum(i, (i, 1, 3)))
    assert formula_tensor(lambda j: j, n)[place] == place


@pytest.mark.parametrize(
    "use", [lambda x: formula_tensor(lambda: x), lambda x: largest(x, (i, 1, n))]
)
def test_too_deep_a_formula_is_refused(use):
    deep = sp.Expr.__new__(v, p)
    for _ in range(5000):
        deep = sp.Expr.__new__(v, deep)
    with pytest.raises(NotProved, match="too deeply"):
        use(deep)


def test_a_permutation_does_not_change_its_size_along_a_recurrence(defences):
    order = symbol_permutation("P", n)
    steps = [Max(order[1] - n - 3, 0), Sum(order[i] - i, (i, 1, n))]  # not 0 for (5, 1, 2, 3, 4)
    for step in steps:
        with pytest.raises(NotProved, match="size of the permutation"):
            prove_by_induction(v(n), 0, n, given=[Eq(v(1), 0), Eq(v(n + 1), v(n) + step)])
        a = sp.Symbol("a", real=True)
        with pytest.raises(NotProved, match="permutation"):
            prove_solutions(Eq(a, step), a, [0], for_all=n)


def test_a_refusal_is_worded_without_working_out_a_huge_constant(defences):
    with pytest.raises(NotProved, match="After cancelling, this was left"):
        prove_equal(p + sp.sin(sp.exp(10**8)), p)


@pytest.mark.parametrize("swapped, cause", [(False, "coincide"), (True, "order of its subst")])
def test_a_refused_substitution_is_worded_without_working_out_a_huge_constant(swapped, cause):
    a, b = sp.symbols("a b", real=True)
    body = sp.Function("f")(a, b) + sp.sin(sp.exp(10**8))
    with pytest.raises(NotProved, match=cause):
        prove_equal(sp.Subs(body, (a, b), (b, a) if swapped else (0, 0)), 0)
