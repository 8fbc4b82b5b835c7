"""Wrong verdicts that are easy to give about nested maxima, and far from 1."""

import itertools

import pytest
import sympy as sp
import torch
from sympy import Eq, Max, Min

from encoder_lib.proof import (
    NotProved,
    opinion,
    prove_by_induction,
    prove_equal,
    refute,
    run_on_symbols,
    symbol_matrix,
    symbol_tensor,
)
from encoder_lib.proof.code.scalars import UNARY, Unary
from encoder_lib.proof.core.forms import Same

n = sp.Symbol("n", integer=True, positive=True)
x, y, z = sp.symbols("x y z", real=True)
INPUTS = [lambda name: symbol_tensor(name, n), lambda name: symbol_matrix(name, 1, 2)]


@pytest.mark.parametrize(("outer", "inner"), [(Max, Min), (Min, Max)])
def test_nested_maxima_keep_their_value(outer, inner):
    plain = {Max: max, Min: min}
    for p, q, r in itertools.permutations([0, 3, 5]):

        def nested(big, small, x, y, z, p=p, q=q, r=r):
            return big(p, small(q, x), small(y, big(r, z)))

        typed = nested(outer, inner, x, y, z)
        for at in itertools.product([-1, 4, 6], repeat=3):
            found = typed.xreplace(dict(zip((x, y, z), at, strict=True)))
            assert found == nested(plain[outer], plain[inner], *at)


def without_a(a, b, c):
    return torch.minimum(b, (c - 1).clamp(min=50)).relu()


def with_a(a, b, c):
    return torch.maximum((-a - 10).clamp(max=30), torch.minimum(b, (c - 1).clamp(min=50))).relu()


@pytest.mark.parametrize("make", INPUTS)
def test_a_root_of_a_square_drops_no_input(make, defences):
    inputs = list(map(make, "abc"))
    rooted = run_on_symbols(lambda *xs: with_a(*xs).square().sqrt(), *inputs)
    with pytest.raises(NotProved):
        prove_equal(rooted, run_on_symbols(without_a, *inputs))
    with pytest.raises(NotProved):
        refute(rooted, run_on_symbols(with_a, *inputs))


def test_an_induction_reports_the_recurrence_that_it_used(defences):
    f = sp.Function("f")

    def g(s):
        return Max(0, Min(3, s), Min(y, Max(5, z)), evaluate=False)

    proof = prove_by_induction(f(n), g(n - 1), n, given=[Eq(f(1), g(0)), Eq(f(n + 1), g(n))])
    step, (k, _, _) = proof.conditions[1].args
    assert step.rhs.xreplace({k: 1, y: 0, z: 0}) == 1


@pytest.mark.parametrize("make", INPUTS)
@pytest.mark.parametrize("threshold", [10, 1000])
def test_torch_overrules_a_wrong_rule_that_only_large_entries_meet(make, threshold, monkeypatch):
    def code(a):
        return (a - threshold).relu()

    run_on_symbols(code, make("a"))
    monkeypatch.setitem(UNARY, "relu", Unary(lambda _: sp.S.Zero))
    with opinion.switched_off():
        run_on_symbols(code, make("a"))
    with pytest.raises(NotProved, match="where the formula gives 0"):
        run_on_symbols(code, make("a"))


@pytest.mark.parametrize(
    "code",
    [
        lambda a: (1 - a.clamp(-30, 30).sigmoid()).log(),
        lambda a: a.clamp(max=1000).exp() / a.clamp(max=1000).exp().sum(),
        lambda a: a * (a + 3).clamp(0, 6) / 6,
    ],
)
def test_code_that_loses_digits_far_from_1_is_followed(code):
    result = run_on_symbols(code, a := symbol_tensor("a", n))
    found = opinion.evaluate(result[1], {n: sp.Integer(1), a[1]: sp.Rational(1, 2)})
    assert float(found) == pytest.approx(code(torch.tensor([0.5], dtype=torch.float64)).item())


def test_the_piece_that_is_not_taken_need_have_no_value():
    def code(a):
        logs = (torch.arange(a.shape[0], dtype=torch.float64) + 1).log()
        return torch.cat([a[:1], logs]).relu()

    a = symbol_tensor("a", n)
    with opinion.switched_off():
        result = run_on_symbols(code, a)
    assert result[1] == Max(0, a[1])


def test_torch_overrules_a_rule_that_is_wrong_only_at_zero(monkeypatch):
    monkeypatch.setitem(UNARY, "tanh", Unary(lambda x: sp.tanh(x) + Same(x, 0)))
    with pytest.raises(NotProved, match="torch gives"):
        run_on_symbols(lambda t: t.tanh() * (t == 0), symbol_tensor("a", n))
