"""Wrong verdicts that are easy to give about tensors and their entries."""

import math

import numpy as np
import pytest
import sympy as sp
import torch
from sympy import Derivative, Eq, Sum
from sympy.matrices.expressions.matexpr import MatrixElement
from torch.nn import functional

from encoder_lib.proof import (
    NotProved,
    chain,
    expectation,
    for_all,
    formula_tensor,
    largest,
    opinion,
    prove_by_induction,
    prove_equal,
    prove_inequality,
    prove_nonzero,
    prove_positive,
    prove_solutions,
    refute,
    run_on_symbols,
    symbol_matrix,
    symbol_tensor,
)

n, m, d, i, j = sp.symbols("n m d i j", integer=True, positive=True)
V, X = symbol_tensor("V", n), symbol_tensor("X", n, d)

pytestmark = pytest.mark.usefixtures("defences")


def test_a_flat_index_may_pass_into_the_next_piece():
    repeated = run_on_symbols(lambda v, k: v.repeat_interleave(k), V, d)
    assert (j <= d) in prove_equal(repeated[(i - 1) * d + j], V[i]).conditions
    rest = Sum(repeated[d + j], (j, 1, n * d - d))
    assert prove_equal(rest, (n - 1) * d * V[2]).fixed_sizes == ((2,),)
    with pytest.raises(NotProved):
        refute(rest, d * Sum(V[i], (i, 2, n)))
    flat = run_on_symbols(torch.flatten, X)
    assert (j <= d) in prove_equal(Derivative(flat[d + j], X[3, 1]), 0, given=n >= 3).conditions


def test_a_counterexample_meets_a_hypothesis_at_every_entry():
    long, wide = symbol_tensor("A", 200), symbol_tensor("W", n, 512)
    with pytest.raises(NotProved):
        refute(abs(long[5]), long[5], given=long >= 0)
    with pytest.raises(NotProved):
        refute(sp.KroneckerDelta(V[1], 0), 0, given=prove_nonzero(V, given=V > 0).statement)
    assert prove_positive(wide[1, 2], given=wide > 0)
    assert prove_positive(V[2], given=[V > 0, n >= 128])


def test_a_hypothesis_on_a_tensor_may_bound_its_size():
    gap = formula_tensor(lambda i: V[i] ** 2 * (i - 150) ** 2, n)
    (bound,) = prove_equal(V, V, given=gap > 0).fixed_sizes
    assert bound <= (149,)


def test_a_counterexample_is_at_an_entry_that_exists():
    causal = run_on_symbols(lambda x: torch.ones(x.shape[0], x.shape[0]).tril(), X)
    eye = run_on_symbols(lambda x: torch.eye(x.shape[0]), X)
    for table, row in ((causal, i), (eye, 1)):
        with pytest.raises(NotProved):
            refute(Sum(table[i, j], (j, 1, n)), row)
    assert prove_equal(Sum(eye[i, j], (j, 1, n)), 1).conditions == (i <= n,)
    places = run_on_symbols(lambda x: torch.arange(x.shape[0]), X)
    assert prove_inequality(sp.Lt(places[i], n, evaluate=False)).fixed_sizes == ()


def test_a_size_is_recorded_though_no_shape_is_left():
    table = run_on_symbols(lambda v: torch.arange(512).double().sin()[: v.shape[0]], V)
    assert prove_equal(table[i], sp.sin(i - 1)).fixed_sizes == ((512,),)

    def count(v):
        assert v.shape[0] <= 4
        return torch.ones_like(v).sum()

    assert prove_equal(run_on_symbols(count, V), n).fixed_sizes == ((4,),)
    scaled = run_on_symbols(lambda v, w: v * w.shape[0], V, symbol_tensor("W", m))
    assert prove_equal(scaled, V, given=Eq(m, 1)).fixed_sizes == ((1,),)


def test_code_is_read_as_in_inference():
    assert prove_equal(run_on_symbols(lambda v: v * (1 + torch.is_grad_enabled()), V), V)
    with pytest.raises(NotProved, match="gradients on"):
        run_on_symbols(torch.enable_grad()(lambda v: v), V)


@pytest.mark.parametrize("given", [V, symbol_matrix("v", 1, 2)], ids=["every size", "one size"])
def test_a_huge_power_in_code_is_refused(given):
    with pytest.raises(NotProved, match="too large"):
        run_on_symbols(lambda v: v * torch.tensor(0.999, dtype=torch.float64) ** 10**7, given)


def test_a_denominator_is_not_taken_at_its_least():
    def table(v):
        places = torch.arange(1, v.shape[0] + 1).double()
        return 1 / (places[:, None] * places) - 0.01

    gap = 1 / (n * d) - sp.Rational(1, 100)
    assert gap.is_positive is None and (1 / (n + 1) - sp.S.Half).is_nonnegative is None
    bars = run_on_symbols(lambda v: table(v).abs(), V)
    assert refute(bars, run_on_symbols(table, V), {n: 11})
    with pytest.raises(NotProved, match="branches on"):
        run_on_symbols(lambda x: x * max(1 / x.numel(), 0.001), X)
    root = run_on_symbols(lambda x: x * math.sqrt(1 / x.numel() - 0.01), X)
    square = formula_tensor(lambda i, j: root[i, j] ** 2, n, d)
    assert prove_equal(square, formula_tensor(lambda i, j: X[i, j] ** 2 * gap, n, d)).fixed_sizes


@pytest.mark.parametrize(
    "entry",
    [
        lambda i, j: 1 if i == j else 0,
        lambda i, j: V[i] if i != j else 0,
        lambda i, j: sp.sin(i) if j % 2 == 0 else sp.cos(i),
        lambda i, j: int(i == j + 1),
        lambda i, j: 0 if j == n else V[j],
    ],
)
def test_a_formula_does_not_branch_in_python(entry):
    with pytest.raises(NotProved, match="Piecewise"):
        formula_tensor(entry, n, n)


def test_an_entry_keeps_its_bounds_though_it_reads_no_array():
    scores, row = symbol_tensor("S", n, n), symbol_tensor("u", 1, n)
    causal = formula_tensor(
        lambda i, j: sp.Piecewise((sp.exp(scores[i, j]), j <= i), (0, True)), n, n
    )
    assert prove_positive(causal[n, j]).conditions == (j <= n,)
    shifted = run_on_symbols(lambda s: s + torch.eye(s.shape[0]), scores)
    assert prove_equal(Sum(shifted[i, j] - scores[i, j], (j, 1, n)), 1).conditions == (i <= n,)
    assert prove_equal(i * row[i, j], row[1, j]).fixed_sizes


def test_a_size_is_bounded_by_a_fraction_or_together_with_another():
    given = [sp.Rational(1, 10) <= V, Eq(Sum(V[i], (i, 1, n)), 1)]
    assert prove_equal(V, V, given=given).fixed_sizes
    assert prove_equal(X, X, given=Eq((n - 1) * (d - 1), 0)).fixed_sizes == ((1,),)


def test_an_unknown_of_one_width_has_plain_entries():
    narrow = symbol_tensor("Z", n, 4)
    slope = prove_equal(Derivative(narrow[1, 1] ** 2, narrow[1, 1]), 2 * narrow[1, 1])
    assert slope.fixed_sizes == ((4,),)
    assert refute(narrow[1, 1], 0, {narrow[1, 1]: 2}).values == (2, 0)


def copied_by_a_cast(v):
    one = torch.full((1,), v[0])  # float32, whatever v is
    other = one.double()
    other += 1
    return one


def under_autocast(v):
    with torch.autocast("cpu"):
        return v.float()[None] @ v.float()[:, None]


def rounded_factor(v, **factor):
    counts = torch.arange(v.shape[0])[:, None]
    return torch.addmm(counts, counts, torch.ones(1, 1, dtype=torch.long), **factor)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (lambda v: torch.tensor([v[:1], -v[:1]]), "Use stack"),
        (lambda v: v.new_tensor([[v[:1]], [v[:1]]]), "Use stack"),
        (lambda v: rounded_factor(v, alpha=0.5), "rounds"),
        (lambda v: rounded_factor(v, beta=1.5), "rounds"),
        (copied_by_a_cast, "torch gives .*float32"),
        (under_autocast, "autocast"),
        (lambda v: (v > 0) ** (v > 1), "torch rejects"),
        (lambda v: v * 2 if (1 / v.shape[0]) * v.shape[0] != 1 else v, "branches on"),
        (lambda v: v * 2 if v.shape[0] < v.shape[0] * 0.1 * 10 else v, "branches on"),
        (lambda v: torch.arange(v.shape[0] / 7 * 7), "depends on rounding"),
        (lambda v: torch.arange(v.shape[0]) < v.shape[0] ** 5, "overflow int64"),
        (lambda v: torch.arange(v.shape[0]) < 2**63, "overflow int64"),
        (lambda v: v / v.shape[0] ** 5, "overflow int64"),
        (lambda v: v.outer(v).tril(v.shape[0] ** 5), "overflow int64"),
        (lambda v: functional.dropout(v, v.shape[0] / 100, training=False), "rate made from sizes"),
    ],
)
def test_a_call_that_torch_reads_otherwise_is_refused(code, reason):
    with pytest.raises(NotProved, match=reason):
        run_on_symbols(code, V)


def test_a_strict_comparison_of_floats_is_followed():
    assert prove_equal(run_on_symbols(lambda v: v if v.shape[0] ** -0.5 > 0 else -v, V), V)


def test_a_size_is_bounded_through_a_root_or_a_logarithm():
    total = Sum(V[i] ** 2, (i, 1, n))
    for bound in (sp.sqrt(total) <= 10, sp.log(total) <= 3):
        assert prove_equal(V, V, given=[V >= 1, bound]).fixed_sizes
    assert prove_equal(V, V, given=sp.sqrt(total) <= 10).fixed_sizes == ()


def test_a_sequence_keeps_what_it_is_declared_to_be():
    f = sp.Function("f", positive=True)
    with pytest.raises(NotProved, match="declared to be"):
        prove_by_induction(f(n), 6 - n, n, given=[Eq(f(1), 5), Eq(f(n + 1), f(n) - 1)])
    assert prove_by_induction(f(n), 4 + n, n, given=[Eq(f(1), 5), Eq(f(n + 1), f(n) + 1)])


def test_a_count_of_entries_is_no_overflow():
    x = symbol_tensor("x", n, m, d, n)
    assert prove_equal(
        run_on_symbols(lambda x: x.sum() / x.numel(), x), run_on_symbols(torch.mean, x)
    )


def test_an_integer_past_int64_is_refused_at_one_size_too():
    with pytest.raises(NotProved, match="overflows int64"):
        run_on_symbols(lambda x: x * (torch.arange(2) < 2**63), symbol_matrix("x", 1, 2))


@pytest.mark.parametrize("x", [X, symbol_matrix("x", 2, 2)], ids=["every size", "one size"])
def test_fused_attention_needs_a_mask_of_its_own_dtype(x):
    def first_token(x, dtype):
        q, mask = x[None, None], torch.full((x.shape[0],) * 2, -math.inf, dtype=dtype).triu(1)
        return functional.scaled_dot_product_attention(q, q, q, attn_mask=mask)[0, 0, 0]

    own = run_on_symbols(lambda x: first_token(x, x.dtype), x)
    assert prove_equal(own, run_on_symbols(lambda x: x[0], x))
    with pytest.raises(NotProved, match="queries' dtype"):
        run_on_symbols(lambda x: first_token(x, torch.float32), x)


@pytest.mark.parametrize("x", [symbol_tensor("x", n, 3), symbol_matrix("x", 1, 3)], ids=["n", "1"])
@pytest.mark.parametrize("name", ["exp", "sigmoid", "expm1"])
def test_a_huge_power_that_sympy_would_make_of_a_logarithm_is_refused(x, name):
    with pytest.raises(NotProved, match="too large"):
        run_on_symbols(lambda x: getattr(torch, name)((x * 0 - 1e9) * math.log(3)), x)


def test_a_readers_own_large_powers_are_left_alone():
    assert sp.Integer(2) ** 300_000 == 2**300_000
    assert sp.Rational(1, 2) ** 300_000 == sp.Rational(1, 2**300_000)


def test_catching_an_error_of_broadcasting_gives_no_branch():
    def signed(x, y):
        try:
            torch.broadcast_shapes(x.shape, y.shape)
        except RuntimeError:
            return -x
        return x

    result = run_on_symbols(signed, V, symbol_tensor("W", m))
    assert prove_equal(result, V).conditions == (Eq(n, m),)
    with pytest.raises(NotProved):
        prove_equal(result, formula_tensor(lambda i: -V[i], n), given=sp.Ne(n, m))


@pytest.mark.parametrize(
    "compute",
    [lambda k: pow(k, 2, 700), lambda k: (k * 1j).imag, lambda k: k.from_bytes(b"a", "big")],
)
def test_catching_an_error_that_a_number_would_not_raise_gives_no_formula(compute):
    def scaled(x):
        try:
            return x * compute(x.shape[0])
        except Exception:
            return x * 0

    with pytest.raises(NotProved):
        run_on_symbols(scaled, V)


def test_a_size_may_be_the_base_of_a_logarithm():
    result = run_on_symbols(lambda x: x * math.log(8, x.shape[0] + 1), V)
    assert prove_equal(result, formula_tensor(lambda i: V[i] * sp.log(8) / sp.log(n + 1), n))


def test_a_sum_over_two_axes_may_overflow():
    def count(x, weight):
        return ((x[:1, :1] >= 0) * weight).expand(x.shape).sum()

    assert run_on_symbols(lambda x: count(x, 1), X).shape == ()
    with pytest.raises(NotProved, match="overflow"):
        run_on_symbols(lambda x: count(x, 2**32), X)


def test_a_cancelled_divisor_stays_a_condition_where_the_formula_may_not_need_it():
    x, y = sp.symbols("x y", real=True)
    u = sp.Symbol("u", nonnegative=True)
    power = run_on_symbols(lambda u, y: u ** (1 + y.sin()) + u / u, u, y)[0]
    with pytest.raises(NotProved):
        prove_equal(power, 1, given=[Eq(u, 0), Eq(y, 0)])
    for spared in (sp.Piecewise((1 / x, sp.Ne(x, 0)), (0, True)), Sum(1 / x, (i, 2, n))):
        with pytest.raises(NotProved):
            result = run_on_symbols(lambda p, x: p + x / x, spared, x)[0]
            prove_equal(result, 1, given=[Eq(x, 0), Eq(n, 1)])


def test_a_condition_inside_a_sum_holds_for_every_term_after_another_run():
    s = sp.IndexedBase("s", real=True)
    total = Sum(run_on_symbols(torch.mul, 1 / s[i], s[i])[0], (i, 1, n))
    with opinion.switched_off():  # which refuses this run
        again = run_on_symbols(lambda v: v + 0, total)[0]
    assert prove_equal(again, n).conditions == (for_all(sp.Ne(s[i], 0), (i, 1, n)),)


@pytest.mark.parametrize("form", [for_all, largest])
def test_a_limit_must_be_an_expression(form):
    with pytest.raises(NotProved):
        form(V[i] > 0 if form is for_all else V[i], (i, None, 2))


def test_a_size_is_a_whole_number_only_where_its_matrix_is_shown():
    def count(size):
        return sp.MatMul(sp.OneMatrix(1, size), sp.OneMatrix(size, 1))

    z = 1000 * sp.Symbol("p", positive=True)
    entry = MatrixElement(count(z), 0, 0)
    lemma = prove_equal(entry, z)
    with pytest.raises(NotProved, match="whole number"):
        prove_inequality(z >= 1, given=[lemma])
    with pytest.raises(NotProved, match="whole number"):
        chain(z, entry, z)
    assert chain(n, MatrixElement(count(n), 0, 0), n)


def test_an_expectation_that_is_worked_out_keeps_its_conditions_and_sizes():
    v, base = sp.Function("v"), V[1].base
    y = run_on_symbols(torch.sum, run_on_symbols(lambda t: t[:4], V))[()]
    proof = prove_equal(expectation(y**2, {base: (0, 1)}).doit(), n)
    assert (n <= 4) in proof.conditions and proof.fixed_sizes == ((4,),)
    steps = [Eq(v(1), n), Eq(v(m + 1), expectation(y**2, {base: (0, v(m))}))]
    assert (n <= 4) in prove_by_induction(v(m), n**m, m, given=steps).conditions
    x, a = sp.symbols("x a", real=True)
    thrice = run_on_symbols(torch.sum, [x, x, x])[0]
    assert prove_equal(expectation(thrice, {x: (1,)}).doit(), 3).fixed_sizes == ((3,),)
    cancelled = expectation((a * x + a) / a, {x: (1,)}).doit()
    assert prove_equal(cancelled, 2).conditions == (sp.Ne(a, 0),)


@pytest.mark.parametrize(
    "share", [lambda a: torch.from_numpy(a)[0], torch.as_tensor, torch.asarray]
)
def test_a_write_through_numpy_is_not_missed(share):
    def shifted(x):
        numbers = np.zeros(1)
        view = share(numbers)
        if x.shape[0] > 1000:
            numbers[0] = 1
        return x + view

    with pytest.raises(NotProved):
        prove_equal(run_on_symbols(shifted, V), V)


def test_an_unknown_is_listed_once():
    x = sp.Symbol("x", real=True)
    with pytest.raises(NotProved, match="twice"):
        prove_solutions(Eq(x, 1), [x, x], [(2, 1)])


def test_an_expectation_is_not_written_out_as_another_derivative():
    x, a, f = sp.Symbol("x", real=True), sp.IndexedBase("a", real=True), sp.Function("f")
    slope = Derivative(f(a[i], a[100]), a[i])
    mean = expectation(x**2 * slope, {x: (0, 1)})
    assert prove_equal(mean, slope)
    with pytest.raises(NotProved, match="cannot be written out"):
        mean.doit()


@pytest.mark.parametrize(
    "test", [lambda k: 1 + 0.5**k > 1, lambda k: math.exp(-k) > 0, lambda k: 1 + k**-3 > 1]
)
def test_a_branch_that_rounding_decides_is_refused(test):
    assert test(2) and not test(2**20)
    with pytest.raises(NotProved, match="branches on"):
        run_on_symbols(lambda v: 2 * v if test(v.shape[0]) else v, V)


def test_an_integer_that_the_code_needs_to_be_positive_is_a_size():
    def few(v, k):
        assert k <= 3
        return v * torch.ones(2 * k).sum() / 2

    k = sp.Symbol("k", integer=True)
    proof = prove_equal(run_on_symbols(few, V, k), formula_tensor(lambda i: k * V[i], n))
    assert proof.fixed_sizes == ((3,),)


def test_a_size_is_no_unknown():
    x, half = sp.Symbol("x", real=True), sp.S.Half
    entry = MatrixElement(sp.MatMul(sp.OneMatrix(1, x), sp.OneMatrix(x, 1)), 0, 0)
    with pytest.raises(NotProved, match="size of a matrix"):
        prove_solutions(Eq(entry, half, evaluate=False), x, [half])


def test_an_even_number_over_six_need_not_be_whole():
    def table(v):
        p = torch.arange(v.shape[0]).double()
        return torch.sin(math.pi * (2 * p[:, None]) * p / 6).tril(-4)

    assert prove_equal(run_on_symbols(table, V)[6, 2], -sp.sqrt(3) / 2)
    even = sp.Symbol("e", even=True, positive=True)
    assert [x.is_integer for x in (even / 6, 2**n / 6, 6 / (2 * n + 1))] == [None] * 3
    assert (even / 2).is_integer and (even**2 / 4).is_integer


def test_a_contiguous_tensor_may_give_one_that_is_not():
    def twice(x):
        y = x.permute(0, 3, 1, 2).contiguous()
        return torch.cat([y, y], 1)

    def bumped(x):
        z = twice(x)
        z.contiguous().add_(1)
        return z

    assert not twice(torch.zeros(2, 3, 4, 1)).is_contiguous()
    x = symbol_tensor("x", n, m, d, sp.Symbol("h", integer=True, positive=True))
    with pytest.raises(NotProved, match="share its memory"):
        run_on_symbols(bumped, x)
    with pytest.raises(NotProved, match="may not be contiguous"):
        run_on_symbols(lambda x: twice(x).view(-1), x)


def test_a_root_of_a_huge_number_is_not_looked_for():
    x = sp.Symbol("x", real=True)
    with pytest.raises(NotProved) as refusal:
        prove_solutions(Eq(x**2, 3**24000 + 2, evaluate=False), x, [])
    assert "seconds" not in str(refusal.value)
    with pytest.raises(NotProved, match="too large"):
        run_on_symbols(torch.sqrt, sp.Integer(3**24000 + 2))


def test_a_sum_that_runs_off_a_matrix_is_refused_with_a_reason():
    a, b = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)
    k = sp.Symbol("k", integer=True)
    term = a[0, k] * b[k, 0]
    with pytest.raises(NotProved) as refusal:
        prove_equal(Sum(term, (k, 0, n - 1)), Sum(term, (k, 1, n)))
    assert "IndexError" not in str(refusal.value) and "A[0, n]" in str(refusal.value)


def test_no_sign_is_read_from_the_decimals_of_a_sum():
    def bumps(x):
        i, t = torch.arange(x.shape[0], dtype=x.dtype), torch.arange(9, dtype=x.dtype)
        return ((i[:, None] - 50 * (t * math.pi / 2).sin() ** 2).logsumexp(1) - 1).log()

    assert not run_on_symbols(bumps, V)[1].has(sp.I)
    near_two = Sum(sp.exp(-100 * ((j - 1) * (j - 3)) ** 2), (j, 1, 10))
    assert not (sp.log(near_two) - sp.S.Half).is_negative


@pytest.mark.parametrize(
    "near_one", [lambda t: (40 * t).tanh(), lambda t: (10 * t).erf(), lambda t: (t / 10**5).cos()]
)
def test_no_sign_is_read_from_the_decimals_of_a_function(near_one):
    def gap(v):
        return near_one(torch.arange(v.shape[0], dtype=v.dtype)) - 1

    entry = run_on_symbols(gap, V)[2].doit()
    below_zero = sp.log(sp.expand(entry + 1))
    assert not below_zero.is_positive and below_zero.is_negative is not False
    assert sp.sqrt(below_zero**2) != below_zero
    assert (sp.log(3) - 1).is_positive and (sp.tanh(1) - sp.E / 3).is_negative
