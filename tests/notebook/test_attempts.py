import pytest
import sympy as sp
from IPython import display

from encoder_lib.notebook import attempt, setup, text
from encoder_lib.proof import (
    expectation,
    prove_equal,
    prove_limit,
    prove_positive,
    refute,
    symbol_matrix,
)
from tests.bare import run_bare

x, M = sp.Symbol("x", real=True), symbol_matrix("m", 2, 2)


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(display, "display", lambda data, raw: outputs.append(data))
    yield outputs
    setup("en")


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    ("call", "state", "formula"),
    [
        ((prove_equal, x * (x + 1), x**2 + x), "all", "x^{2}"),
        ((prove_equal, M.T.T, M), "fixed", "m_{"),
        ((prove_equal, x, -x), "false", r"\neq"),
        ((prove_equal, M.T, M), "false", r"\neq"),
        ((prove_positive, x**2), "false", r"\leq"),
        ((refute, x, -x), "false", r"\neq"),
        ((refute, x, x), "undecided", None),
        ((prove_limit, 1 / x, x, sp.oo, 1), "undecided", None),
    ],
)
def test_an_attempt_shows_its_outcome(shown, language, call, state, formula):
    setup(language)
    attempt(*call)
    (forms,) = shown
    assert forms["text/markdown"].startswith(f"**{text(f'notebook.level.{state}')}**")
    assert "data-claim" not in forms["text/html"]
    typeset = forms["text/markdown"].partition("$$")[2]
    assert formula in typeset if formula else not typeset


def test_options_reach_the_kit(shown):
    attempt(prove_positive, x, given=[x > 1])
    assert shown[0]["text/plain"].startswith("Proved")


def test_a_reason_is_given_and_stays_text(shown):
    odd = sp.Symbol("<b>", real=True)
    attempt(refute, odd, odd)
    assert "No counterexample was found to <b> = <b>" in shown[0]["text/plain"]
    assert "to &lt;b&gt;" in shown[0]["text/html"]
    assert "<b>" not in shown[0]["text/markdown"]


@pytest.mark.parametrize("call", [(prove_equal(x, x),), (expectation, x, {x: (0, 1)})])
def test_what_is_no_prover_is_refused(call):
    with pytest.raises(TypeError, match=r"attempt\(prove_equal, left, right\)"):
        attempt(*call)


def test_a_page_is_written_with_only_what_a_browser_has():
    printed = run_bare("""
from types import SimpleNamespace
from importlib.util import find_spec
assert not find_spec("torch")
sys.modules["IPython.display"] = SimpleNamespace(display=lambda d, raw: print(d["text/plain"]))
from sympy import Symbol
from encoder_lib.checks import Measurement
from encoder_lib.notebook import attempt, claim, say, setup, table
from encoder_lib.proof import prove_equal, refute
x = Symbol("x", real=True)
setup("zh")
claim("parameter-count", prove_equal(x + x, 2 * x), twin=refute(x, -x))
claim("parameter-count", Measurement({"seeds": [1, 2]}, holds=True))
attempt(prove_equal, x, -x)
say("notebook.details")
table({"row": [0.5]})
""")
    for words in ("[已证明]", "[实测]", "不成立", "详情", "row  0.50"):
        assert words in printed
