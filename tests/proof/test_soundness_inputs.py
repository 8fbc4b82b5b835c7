"""Wrong verdicts that are easy to give about code whose input is itself a formula."""

import pytest
import sympy as sp
import torch
from sympy import Eq, Piecewise, Sum
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof import (
    NotProved,
    for_all,
    formula_tensor,
    largest,
    opinion,
    prove_by_induction,
    prove_equal,
    prove_inequality,
    refute,
    run_on_symbols,
    symbol_mask,
    symbol_matrix,
    symbol_tensor,
    time_limit,
)

n, i, j = sp.symbols("n i j", integer=True, positive=True)
x = sp.Symbol("x", real=True)
V = symbol_tensor("V", n)

pytestmark = pytest.mark.usefixtures("defences")


def earlier(i, j):
    return Piecewise((V[j], j <= i), (0, True))


def met(proof, entries):
    at = {n: len(entries), x: entries[0]} | {V[k + 1]: v for k, v in enumerate(entries)}
    at = {key: sp.Integer(value) for key, value in at.items()}
    return all(opinion.evaluate(condition, at) for condition in proof.conditions)


def test_a_piecewise_stays_inside_what_binds_its_symbol():
    step = Piecewise((x, j <= i), (0, True))
    corner = Piecewise((x, x > 0), (0, True))
    wholes = [Sum(step, (j, 1, n)), largest(step, (j, 1, n)), sp.Derivative(corner, x)]
    for whole in wholes:
        assert sp.piecewise_fold(1 + whole) == 1 + whole
        assert Sum(sp.exp(whole) * step, (i, 1, n)).has(whole)
        choice = Piecewise((1, Eq(whole, 3)), (0, True))
        assert choice.has(whole) and Sum(2 * choice, (i, 1, n)).has(whole)
    assert sp.piecewise_fold(2 * corner) == Piecewise((2 * x, x > 0), (0, True))


def test_a_piecewise_may_stand_in_the_condition_of_another():
    inner = Piecewise((V[1], V[1] > 0), (-1, True))
    outer = formula_tensor(lambda i: Piecewise((1, inner * i > 0), (0, True)), n)
    assert prove_equal(outer[1], Piecewise((1, V[1] > 0), (0, True)))


def test_a_count_of_cases_may_be_used_as_an_index():
    causal = formula_tensor(lambda i, j: Piecewise((1, j <= i), (0, True)), n, n)
    table = formula_tensor(lambda i: Piecewise((0, n <= 4), (1, Eq(i, 3)), (0, True)), n + 1)
    result = run_on_symbols(lambda g, c: g[(c > 0).sum(1)], table, causal)
    assert [opinion.evaluate(result[k], {n: sp.Integer(5)}) for k in (1, 2, 3)] == [0, 1, 0]
    with pytest.raises(NotProved):
        prove_equal(result, 0)


@pytest.mark.parametrize("over", [Sum, largest])
def test_a_condition_keeps_its_piecewise_inside_its_sum(over):
    def before(i):
        return over(earlier(i, j), (j, 1, n))

    shares = Sum(-37 / (before(i) - 37) + before(i) / (before(i) - 37), (i, 1, n))
    proof = prove_equal(shares, n)
    assert all(c.free_symbols.isdisjoint({i, j}) for c in proof.conditions)
    assert met(proof, [1, 2]) and not met(proof, [37, 2]) and not met(proof, [0, 37])


def test_a_sum_of_ones_own_round_a_result_means_what_it_says():
    rows = formula_tensor(earlier, n, n)
    each = run_on_symbols(lambda c: c.sum(1).exp(), rows)
    whole = run_on_symbols(lambda c: c.sum(1).exp().sum(), rows)
    assert prove_equal(Sum(each[i], (i, 1, n)), whole)
    with pytest.raises(NotProved):
        refute(Sum(each[i], (i, 1, n)), whole)


PARTIAL = [  # a function, an argument at which it is real, and one at which it is not
    (lambda v: 1 / v, 2, 0),
    (lambda v: sp.sqrt(v), 0, -1),
    (lambda v: sp.log(v), 1, -1),
    (lambda v: sp.log(v**2), -1, 0),
    (lambda v: v ** sp.Rational(-3, 2), 1, 0),
    (lambda v: sp.sqrt(4 - v), 4, 5),
    (lambda v: Piecewise((sp.sqrt(v - 3), v > 0), (1, True)), -1, 1),
    (lambda v: Piecewise((1 / (v * (v - 3)), v > 0), (1, True)), 0, 3),
    (lambda v: sp.Determinant(sp.Inverse(sp.ImmutableMatrix([[v, 5], [5, v]]))), 1, 5),
    (lambda v: Sum(1 / (v - j), (j, 1, n)), 0, 1),
]


@pytest.mark.parametrize(("function", "good", "bad"), PARTIAL)
def test_what_an_input_needs_outlasts_the_input(function, good, bad):
    every = run_on_symbols(lambda a: a - a, formula_tensor(lambda i: function(V[i]), n))
    beside = run_on_symbols(lambda v, a: v + a - a - v, V, function(x))
    one = run_on_symbols(lambda a: a - a, function(x))
    for result in (every, beside, one[0]):
        proof = prove_equal(result, 0)
        assert met(proof, [good, good]) and not met(proof, [bad, good])
    assert not met(prove_equal(every, 0), [good, bad])


def test_an_input_that_exists_only_at_small_sizes_proves_nothing_at_every_size():
    poles = formula_tensor(lambda i: 1 / (i - 5), n)
    result = run_on_symbols(lambda r: r * (torch.arange(r.shape[0]) - 4), poles)
    assert prove_equal(result, 1).fixed_sizes == ((4,),)
    root = formula_tensor(lambda i: sp.sqrt(4 - n), n)
    assert prove_equal(run_on_symbols(torch.square, root), 4 - n).fixed_sizes == ((4,),)


@pytest.mark.parametrize(
    "entry",
    [
        lambda i: sp.asin(V[i]),
        lambda i: sp.Function("f")(V[i]),
        lambda i: largest(V[j], (j, 1, i - 1)),
        lambda i: Piecewise((1, V[i] > 0)),
        lambda i: (-1) ** (i / 2),
        lambda i: sp.Product(V[j], (j, 1, i)),
        lambda i: Sum(j, (j, -i, 7)),  # j is declared positive; the sum is 0 at i = 7
    ],
)
def test_an_input_that_may_have_no_real_value_is_refused(entry):
    with pytest.raises(NotProved):
        run_on_symbols(lambda a: a - a, formula_tensor(entry, n))


def test_an_input_that_is_always_real_adds_no_condition():
    waves = formula_tensor(lambda i: sp.sin(i / 10000 ** (1 / n)) / sp.sqrt(1 + V[i] ** 2), n)
    assert prove_equal(run_on_symbols(lambda a: a - a, waves), 0).conditions == ()


def test_at_one_size_an_input_may_hold_a_function_that_has_no_rule():
    assert run_on_symbols(torch.neg, sp.cosh(x))[0] == -sp.cosh(x)


@pytest.mark.parametrize(
    "entry",
    [
        sp.asin(x),
        sp.Function("g", imaginary=True)(x),
        sp.IndexedBase("g", imaginary=True)[1],
        sp.rootof(x**5 + x + 3, 1),
        Sum(j, (j, -n, 7)),
        sp.sqrt(sp.Derivative(sp.cosh(x), x)),
        sp.sqrt(Sum((2 * j - 3) * sp.sinh(V[j]), (j, 1, 2))),
    ],
)
def test_at_one_size_an_input_that_may_not_be_real_is_refused(entry):
    with pytest.raises(NotProved):
        run_on_symbols(lambda a: a / a, entry)


def test_many_short_axes_are_not_written_out():
    total = run_on_symbols(torch.sum, symbol_tensor("x", *[2] * 13))
    if opinion.wanted():
        with pytest.raises(NotProved, match="too many entries"):
            run_on_symbols(torch.neg, symbol_tensor("x", 8192, 8192))
    assert isinstance(total.body, Sum)
    with pytest.raises(ValueError, match="cases"):
        formula_tensor(lambda i: 1, (8,) * 8)


def test_a_huge_entry_is_not_worked_out():
    tower = formula_tensor(lambda i: 2 ** (2**i), 40)
    assert tower[2] == 16
    with pytest.raises(NotProved):
        tower[40]
    assert formula_tensor(lambda i: Piecewise((0, Eq(i, 1)), (sp.Mod(7, i - 1), True)), n)[3] == 1


def short(v):
    if v.shape[0] > 5:
        raise ValueError
    return v


@pytest.mark.parametrize(
    "function",
    [
        sp.Abs,
        sp.exp,
        sp.tanh,
        sp.sqrt,
        lambda gap: sp.KroneckerDelta(gap, 0),
        lambda gap: sp.Max(gap, 1),
        lambda gap: sp.Min(gap, -1),
        lambda gap: Piecewise((gap, x > 0), (0, True)),
        lambda gap: sp.cos(sp.sin(gap)),
    ],
)
def test_a_function_that_evaluates_a_marked_value_keeps_the_mark(function):
    w, value = symbol_matrix("w", 2, 1), function(sp.S.Zero)
    gap = run_on_symbols(lambda t: t[:2].sum(0), w)[0] - sum(w)
    assert prove_equal(function(gap), value).fixed_sizes == ((2, 1),)
    gap = run_on_symbols(short, V)[i] - V[i]
    assert prove_equal(function(gap), value).fixed_sizes == ((5,),)


def test_arithmetic_on_a_matrix_keeps_what_its_entries_need():
    y = run_on_symbols(torch.square, [sp.sqrt(x), 1])
    gap = y - sp.Matrix([x, 1])
    for zero in (gap, gap[0], 0 * y, y.dot(sp.Matrix([1, -x])), sp.Matrix([x, 1]) - y):
        assert prove_equal(zero, sp.zeros(2, 1) if zero.is_Matrix else 0).conditions == (x >= 0,)


def test_an_input_of_one_row_is_a_fixed_size():
    row = formula_tensor(lambda _, j: V[j], 1, n)
    assert prove_equal(run_on_symbols(lambda a: a.softmax(0), row), 1).fixed_sizes == ((1,),)


@pytest.mark.parametrize(
    "total",
    [
        lambda y: sum(y.as_immutable()),
        lambda y: sum(y.as_mutable()),
        lambda y: sum(y.iter_values()),
        lambda y: sum(value for _, value in y.iter_items()),
        lambda y: sum(y.rot90().vec().copy()),
        lambda y: sum(y.permute_rows([[0, 1]]).conjugate()),
    ],
)
def test_every_method_of_a_result_keeps_its_size(total):
    shares = run_on_symbols(lambda a: torch.ones_like(a) / 3, [x, x, x])
    assert prove_equal(total(shares), 1, intrinsic_size=True).fixed_sizes


def test_no_sign_is_read_from_the_decimals_of_a_tangent():
    past_the_pole = sp.tan(sp.Rational(7853981633974483096156608458198757210493, 5 * 10**39))
    assert not past_the_pole.is_positive and not sp.atan(1 + past_the_pole).is_positive
    p = sp.Symbol("p", positive=True)
    with pytest.raises(NotProved):
        refute(sp.log(p**2), 2 * sp.log(p), {p: past_the_pole})
    assert sp.tan(1).is_positive and sp.tan(2).is_negative


def test_making_a_tensor_and_taking_an_entry_are_under_the_time_limit():
    huge = sum(sp.symbols("a:f", integer=True, positive=True)) ** 60
    for slow in (lambda: V[huge], lambda: symbol_tensor("x", huge + 1)):
        with time_limit(0.2), pytest.raises(NotProved, match="within"):
            slow()


def test_making_a_matrix_is_under_the_time_limit():
    with time_limit(0.2), pytest.raises(NotProved, match="within"):
        symbol_matrix("W", 768, 3072)


@pytest.mark.parametrize("three", [3, sp.Integer(3)])
def test_a_size_that_is_passed_as_a_number_is_fixed(three):
    shares = run_on_symbols(lambda v, k: v.expand(k, -1).softmax(0), V, three)
    assert prove_equal(shares, sp.Rational(1, 3)).fixed_sizes == ((3,),)
    total = run_on_symbols(lambda v, k: v.expand(k, -1).sum(0), V, three)
    assert prove_equal(total[1], 3 * V[1]).fixed_sizes == ((3,),)


def test_an_axis_that_the_code_makes_of_a_number_is_fixed():
    once, squared = (
        run_on_symbols(lambda v, p=p: torch.arange(2)[:, None] ** p * v, V) for p in (1, 2)
    )
    assert prove_equal(once, squared).fixed_sizes == ((2,),)
    assert prove_equal(once[2, j], squared[2, j]).fixed_sizes == ((2,),)
    total = run_on_symbols(lambda v: v.sum(0, keepdim=True), V)
    assert prove_equal(total, Sum(V[j], (j, 1, n))).fixed_sizes == ()


@pytest.mark.parametrize("name", ["x_{1", "", "x^", "}", r"\frac"])
def test_a_name_that_is_no_latex_is_still_shown(name):
    u = sp.Symbol(name, real=True)
    for side in (u / n, sp.Matrix([V[1] * u])):
        assert "=" in prove_equal(side, side).latex()


def test_a_large_product_of_matrices_keeps_its_order():
    p, q = symbol_matrix("P", 8, 8), symbol_matrix("Q", 8, 8)
    y = run_on_symbols(lambda z: 2 * z, symbol_matrix("Z", 1, 1))[0, 0]
    tensor = formula_tensor(lambda _: MatrixElement(sp.MatMul(y, q, p), 0, 0), n)
    assert prove_equal(tensor, y * (q * p)[0, 0])
    with pytest.raises(NotProved):
        prove_equal(tensor, y * (p * q)[0, 0])


def test_an_induction_reports_a_product_of_matrices_in_its_order():
    p, q, v = symbol_matrix("P", 8, 8), symbol_matrix("Q", 8, 8), sp.Function("v")
    step = sp.Eq(v(n + 1), v(n) + MatrixElement(sp.MatMul(n, q, p), 0, 0), evaluate=False)
    given = [sp.Eq(v(1), 0), step]
    proof = prove_by_induction(v(n), n * (n - 1) / 2 * (q * p)[0, 0], n, given=given)
    (product,) = sp.Tuple(*proof.conditions).atoms(sp.MatMul)
    assert product.args[1:] == (q, p)


def test_no_index_is_captured_or_confused_by_subs():
    k, u, f = (
        sp.Symbol("k", integer=True, positive=True),
        sp.Symbol("u", real=True),
        sp.Function("f"),
    )
    captures = formula_tensor(lambda i: sp.Subs(sp.Derivative(u * k * i, u), k, 2), n)
    with pytest.raises(NotProved, match="inside"):
        captures[k]
    slopes = formula_tensor(lambda i: sp.Subs(sp.Derivative(f(u), u), u, i), n)
    with pytest.raises(NotProved):
        run_on_symbols(lambda s: s[:, None] - s[None, :], slopes)


def test_a_condition_does_not_leave_its_subs():
    u = sp.Symbol("u", real=True)
    one = run_on_symbols(lambda z: z / z, formula_tensor(lambda _: u, n))[1]
    with pytest.raises(NotProved, match="depends on a variable"):
        formula_tensor(lambda _: sp.Subs(sp.Derivative(one, u), u, 0), n)


def test_a_lower_bound_makes_a_size_however_it_is_written():
    k, u = sp.Symbol("k", integer=True), sp.Symbol("u", real=True)
    for floor in ([k >= 1], [1 - k <= 0], [k > -1, sp.Ne(k, 0)], [sp.Eq(k, 1)]):
        assert prove_equal(u**k, u, given=[*floor, k <= 1]).fixed_sizes == ((1,),)


def indexed_by_itself(t):
    shown = t != 0
    both = torch.stack([torch.ones_like(shown), shown]).long()
    weight = 1 + (shown.sum(-1) == 0).long()
    table = torch.einsum("sci,c,j->sij", both, weight, torch.arange(2 * t.shape[0] + 1))
    return table[1][:, table[0, 0, 1]]


def test_a_sum_that_indexes_itself_keeps_its_two_indices_apart():
    square = symbol_tensor("x", n, n)
    found = run_on_symbols(indexed_by_itself, square)
    at = {n: 2, square[1, 1].base: {(1, 1): 1, (1, 2): 1, (2, 1): 0, (2, 2): 0}}
    assert indexed_by_itself(torch.tensor([[1.0, 1.0], [0.0, 0.0]])).tolist() == [3, 3]
    assert opinion.evaluate(found[1], at) == 3
    with pytest.raises(NotProved):
        prove_equal(found, run_on_symbols(lambda t: (t != 0).sum(0) * t.shape[0], square))


def test_a_condition_in_the_limit_of_a_sum_is_not_bound_by_that_sum():
    two = run_on_symbols(lambda _, k: 2 if k != 7 else 5.0, V, i)[()]
    for index in (i, j):
        total = formula_tensor(lambda index=index: Sum(1, (index, 1, two)))
        assert prove_equal(total, 2).conditions == (sp.Ne(i, 7),)


def test_an_example_of_a_real_function_is_real_along_its_derivative():
    slope = sp.Derivative(sp.Function("f", real=True)(sp.I * x), x)
    with pytest.raises(NotProved):
        refute(slope**2, sp.Abs(slope) ** 2)


def test_an_entry_with_no_value_is_refused():
    for entry in (
        lambda i: sp.Mod(5, i - 1),
        lambda i: sp.Max(0, sp.sin(1 / (i - 1)), evaluate=False),
    ):
        with pytest.raises(NotProved, match="no value"):
            formula_tensor(entry, n)[1]


def test_a_real_function_of_a_complex_argument_is_not_taken_for_holomorphic():
    y = sp.Symbol("y", real=True)
    g = sp.Function("g", real=True)(x + sp.I * y)  # Re z is one
    with pytest.raises(NotProved, match="no complex derivative"):
        prove_equal(sp.Derivative(g, y), sp.I * sp.Derivative(g, x))


@pytest.mark.parametrize("most", [3, 20])
def test_a_bound_that_is_a_sum_of_constants_fixes_the_size(most):
    m = symbol_mask("M", n)
    given = [Sum(m[i], (i, 1, n)) <= most, Sum(1 - m[i], (i, 1, n)) <= most]
    bound = sp.Le(Sum(1, (i, 1, n)), 2 * most, evaluate=False)
    assert prove_inequality(bound, given=given).fixed_sizes


def test_a_bound_that_is_a_product_of_constants_fixes_the_size():
    given = [for_all(V[i] >= sp.Rational(1, 3), (i, 1, n)), Sum(V[i] ** 3, (i, 1, n)) <= 3]
    assert prove_equal(Sum(1, (i, 1, n)), n, given=given).fixed_sizes
    assert not prove_equal(Sum(1, (i, 1, n)), n, given=given[1:]).fixed_sizes
