"""The fuzzer finds no fault in the kit, and does find those of a kit that is made unsound."""

import itertools
from fractions import Fraction
from types import SimpleNamespace

import pytest
import sympy as sp

from booktools.fuzz import cases, run, trial
from booktools.fuzz.arithmetic import Undefined, Unsure, differ, mp
from booktools.fuzz.oracle import Point, moments
from booktools.fuzz.terms import N, f, i, j, n, s, x, y
from encoder_lib import proof

SEEDS = range(8)
SECONDS = 5


@pytest.mark.parametrize("family", trial.FAMILIES)
def test_the_kit_gives_no_wrong_answer(family):
    outcomes = [trial.attempt(family, seed, bool(seed % 2), SECONDS) for seed in SEEDS]
    assert [str(outcome) for outcome in outcomes if outcome.finding] == []
    # About half of the statements are true. Refusing them all must not pass.
    checked = sum(outcome.verdict == "proved" and outcome.points > 0 for outcome in outcomes)
    assert checked >= len(SEEDS) // 4 or family == "traps"


def finds_a_fault(family, words):
    outcomes = (trial.attempt(family, seed, False, SECONDS) for seed in range(40))
    return any(word in outcome.finding for outcome in outcomes for word in words)


LIKE_CODE = ("tensors", "formulas", "thresholds", "heads")  # slow, and judged as "code" is


@pytest.mark.parametrize("family", [f for f in trial.FAMILIES if f not in LIKE_CODE])
def test_a_prover_that_accepts_everything_is_caught(family, monkeypatch):
    def accept(*args, given=(), **options):
        return SimpleNamespace(conditions=tuple(given), fixed_sizes=())

    for name in proof.__all__:
        if name.startswith("prove_") or name == "refute":
            monkeypatch.setattr(proof, name, accept)
    words = ["false at", "it comes to", "wrong about", "torch disagrees", "is empty", "returned"]
    assert finds_a_fault(family, words)


@pytest.mark.parametrize("family", ["code", "tensors", "formulas"])
def test_a_formula_for_other_code_is_caught(family, monkeypatch):
    honest = proof.run_on_symbols
    monkeypatch.setattr(
        proof, "run_on_symbols", lambda code, *xs: honest(lambda a, b, w: code(b, a, w), *xs)
    )
    assert finds_a_fault(family, ["the formula gives"])


@pytest.mark.parametrize("hidden", [False, True])
def test_a_crash_is_a_finding_even_as_a_refusal(hidden, monkeypatch):
    def crash(*args, **options):
        error = TypeError("no such operand")
        if hidden:
            raise proof.NotProved(f"Could not decide: TypeError: {error}") from error
        raise error

    monkeypatch.setattr(proof, "prove_limit", crash)
    assert "a crash" in trial.attempt("limits", 0, True, SECONDS).finding


@pytest.mark.parametrize(
    ("at", "values", "words"),
    [
        ({x: 1, n: 1}, (1, 1), "agree"),
        ({x: 2, n: 0}, (1, 0), "declaration bars"),
        ({x: -1, n: 2}, (1, -2), "breaks the conditions"),
        ({x: 3, n: 2}, (8, 6), "are not"),
    ],
)
def test_a_point_that_is_no_counterexample_is_caught(at, values, words):
    judge = cases.equation(x**n, n * x, [x > 0]).judge_refutation
    assert judge(SimpleNamespace(at={x: 3, n: 2}, values=(9, 6), conditions=())) == 1
    with pytest.raises(cases.Finding, match=words):
        judge(SimpleNamespace(at=at, values=values, conditions=()))


AT = {x: Fraction(0), y: Fraction(-8), n: Fraction(3), N: Fraction(0)}


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (sp.Sum(i * j, (j, 1, i), (i, 1, n)), Fraction(25)),
        (sp.Sum(1 / x, (i, 1, N)), Fraction(0)),
        (sp.cbrt(y), mp.mpc(1, mp.sqrt(3))),
        (sp.Piecewise((1 / x, x > 0), (y, True)), Fraction(-8)),
        (sp.Derivative(sp.exp(x * y), x, x), Fraction(64)),
        (sp.Determinant(y * sp.Identity(n)), Fraction(-512)),
    ],
)
def test_the_oracle_knows_these_values(formula, value):
    assert not differ(Point(0, AT)(formula), value)


@pytest.mark.parametrize(
    ("formula", "answer"),
    [
        (1 / sp.atan(N), Undefined),
        (sp.Derivative(sp.log(sp.I * x - 1), x), Undefined),
        (sp.Derivative(abs(x), x), Undefined),
        (sp.Sum(f(i), (i, 2, N)), Undefined),
        (1 / (sp.sin(y) ** 2 + sp.cos(y) ** 2 - 1), Unsure),
        (sp.Derivative(x**3, x), Unsure),
    ],
)
def test_the_oracle_tells_no_value_from_rounding(formula, answer):
    with pytest.raises(answer):
        Point(0, AT)(formula)


@pytest.mark.parametrize("power", [1, 2, 3, 4])
def test_expectation_equals_an_average_over_every_outcome(power):
    outcomes = (-1, 0, 3)
    formula = proof.expectation((sp.Sum(s[i], (i, 1, n)) + 1) ** power, {s: moments(outcomes)})
    worked_out = formula.doit()
    for length in (1, 2, 3):
        draws = list(itertools.product(outcomes, repeat=length))
        average = Fraction(sum((sum(draw) + 1) ** power for draw in draws), len(draws))
        point = Point(0, {n: Fraction(length)})
        assert point(worked_out) == point(formula) == average


def test_a_difference_below_any_float_is_refuted():
    left, right = (x + y) ** 2, x**2 + 2 * x * y + y**2 + sp.Rational(1, 10**40)
    with pytest.raises(proof.NotProved) as refusal:
        proof.prove_equal(left, right)
    assert cases.equation(left, right).judge_refutation(refusal.value.counterexample) == 1


def test_a_refutation_where_tanh_saturates_is_not_called_false():
    left, right = sp.tanh(x**2 + 196), sp.tanh(x**2 + 98)  # 1.5e-85 apart at x = 0
    found = proof.refute(left, right, {x: 0})
    assert cases.equation(left, right).judge_refutation(found) == 0


def test_the_command_replays_a_seed(capsys, monkeypatch):
    for name in run.ENVIRONMENT:  # so that they are put back
        monkeypatch.setenv(name, "1")
    assert run.main(["--family", "induction", "--seed", "0", "--opinion", "off"]) == 0
    *statement, _, row, _ = capsys.readouterr().out.splitlines()
    assert statement[1].strip() == trial.make("induction", 0).text
    assert row.split()[:2] == ["induction", "1"]
