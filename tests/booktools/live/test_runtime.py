"""What a run sends to the page. The browser's tests see how the page draws it."""

import ast
import builtins
import json
import re
import sys

import pytest

from booktools.live.assets import words
from booktools.live.runtime import items
from booktools.live.runtime.leaks import may_leak
from booktools.live.runtime.run import run
from encoder_lib import messages, notebook

SAID = words("en")
PRELUDE = """\
from sympy import *
from encoder_lib.notebook import attempt, claim, say, table
from encoder_lib.proof import *
x = Symbol("x", real=True)
kept = []
print("from the prelude")
def earlier():
    return 1 / 0"""
ATTENTION = """\
import numpy as np
from encoder_lib.diagnose import diagnose
def attention(q, k, v):
    weights = np.exp(q @ k.swapaxes(1, 2))
    return weights / weights.sum(-1, keepdims=True) @ v
diagnose("attention", attention)"""


@pytest.fixture(autouse=True)
def english_afterwards():
    yield
    messages.set_language("en")


def outcome(code, language="en", has_numpy=True):
    request = {"prelude": PRELUDE, "code": code, "language": language, "hasNumpy": has_numpy}
    sent = []
    ending = run(json.dumps(request | {"words": words(language)}), sent.append)
    return ending, [json.loads(item) for item in sent]


def sent(code, **options):
    return outcome(code, **options)[1]


def tones(code):
    return [item["tone"] for item in sent(code)]


def places(card):
    return [(item["number"], item["text"]) for item in card["items"] if item["type"] == "place"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("prove_equal(x + x, 2 * x)", ["all"]),
        ("a = symbol_matrix('a', 2, 2)\nprove_equal(a.T.T, a)", ["fixed"]),
        ("prove_equal(x + x, -2 * x)", ["false"]),
        ("refute(x, -x)", ["false"]),
        ("refute(x, x)", ["undecided"]),
        ("prove_equal(x, 0.5)", ["undecided"]),
        ("assert prove_equal(x, x)\none = prove_positive(exp(x))", ["all", "all"]),
        ("lemma = prove_equal(x, x)\nprove_positive(exp(x))", ["all"]),
        ("prove_equal(x, x), refute(x, 1)", ["all", "false"]),
        ("attempt(prove_equal, x, 1)\nattempt(prove_equal, x, x)", ["false", "all"]),
        ("with time_limit(1e-9):\n    prove_equal(x, x)", ["undecided"]),
        ("claim('any', prove_equal(x, x), twin=True)", ["all", "error"]),
        ("claim('any', True)", ["error"]),
    ],
)
def test_each_verdict_has_its_own_tone(code, expected):
    assert tones(code) == expected


def test_a_proof_shows_its_scope_and_conditions():
    (card,) = sent("a = symbol_matrix('a', 2, 3)\nprove_equal(a * sqrt(x**2), a * x, given=x > 0)")
    assert card["badge"] == "Proved at one size"
    assert "2×3" in card["parts"][0][1]
    assert "x > 0" in card["items"][0]["tex"]


def test_a_claim_shows_its_evidence_and_not_the_books_words():
    code = "claim('dot-variance', prove_equal(x, x), twin={'scaling-by-d-k': refute(x, 1)})"
    assert tones(code) == ["all", "quiet"]
    assert "variance" not in json.dumps(sent(code))


def test_the_kits_usual_limit_does_not_hold(monkeypatch):
    monkeypatch.setattr("time.monotonic", iter(range(0, 10**12, 1000)).__next__)
    assert tones("prove_equal(sin(x) ** 2 + cos(x) ** 2, 1)") == ["all"]


@pytest.mark.parametrize(
    ("code", "badge", "says", "lines"),
    [
        ("y = 1\n\nz = (y +* 2)", "SyntaxError", "invalid syntax", [(3, "z = (y +* 2)")]),
        ("y = 1\nreturn y", "SyntaxError", "outside function", [(2, "return y")]),
        (
            "def f():\n    earlier()\nf()",
            "ZeroDivisionError",
            "zero",
            [(2, "earlier()"), (3, "f()")],
        ),
        ("y = 1\nsay('no-key')", "KeyError", "no-key", [(2, "say('no-key')")]),
        ("def f(): f()\nf()", "RecursionError", "depth", [(1, "def f(): f()"), (2, "f()")]),
        ("assert x == 1", "AssertionError", SAID["assertion"], [(1, "assert x == 1")]),
        ("input('x?')", SAID["error"], "cannot ask", [(1, "input('x?')")]),
        ("raise MemoryError", SAID["error"], SAID["memory"], [(1, "raise MemoryError")]),
        ("raise SystemExit(3)", SAID["ended"], "did not run", [(1, "raise SystemExit(3)")]),
        ("import no_such", SAID["not_here"], "needs no_such", [(1, "import no_such")]),
        ("torch.ones(2)", SAID["not_here"], SAID["torch"], [(1, "torch.ones(2)")]),
        (
            "from sympy.no import f",
            "ModuleNotFoundError",
            "sympy.no",
            [(1, "from sympy.no import f")],
        ),
    ],
)
def test_an_error_has_its_cause_and_the_readers_lines(code, badge, says, lines):
    (card,) = sent(code)
    assert (card["badge"], places(card)) == (badge, lines)
    assert says in "".join(text for _, text in card["parts"])
    assert (items.OFFER in card["items"]) == (badge == SAID["not_here"])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(1, end='')", {"type": "printed", "text": "1"}),
        ("'<b>'", items.text("'<b>'")),
        ("Symbol", items.text("<class 'sympy.core.symbol.Symbol'>")),
        ("display(x**2)", items.tex(r"\displaystyle x^{2}")),
        ("from IPython.display import Math\nMath('a^2')", items.tex("a^2")),
        ("from IPython.display import HTML\nHTML('<b>')", items.sentence("<b>")),
        (
            "class A:\n  def _repr_html_(s): return '<b>'\n  def __repr__(s): return 'A'\nA()",
            items.text("A"),
        ),
        (
            "table({'a|$b$': [0.5]}, ['<c>'])",
            items.table([[], [("text", "<c>")]], [[items.parts("a|$b$"), [("text", "0.50")]]]),
        ),
        ("y = 1", items.note(SAID["finished"])),
        ("# nothing\n", items.note(SAID["empty"])),
    ],
)
def test_what_a_cell_shows(code, expected):
    assert sent(code) == [json.loads(json.dumps(expected))]


@pytest.mark.parametrize(
    "flood", ["for _ in range(9999): print()", "print('x' * 10**6)", "display(*range(999))"]
)
def test_too_much_is_cut_and_the_error_after_it_still_shows(flood):
    *before, cut, error = sent(f"{flood}\n1 / 0")
    assert len(json.dumps(before)) < 2 * items.MOST_CHARACTERS
    assert (cut, error["badge"]) == (items.note(SAID["cut"]), "ZeroDivisionError")


def test_a_verdict_shows_after_too_much_printing():
    assert sent("print('x' * 10**6)\nprove_equal(x, x)")[-1]["tone"] == "all"


def test_a_report_names_the_mistake_first_and_links_to_its_section(monkeypatch):
    monkeypatch.setattr("os.path.isfile", lambda path: False)  # a browser has no built site
    (card,) = sent(ATTENTION, language="zh")
    name, why = card["items"][:2]
    assert (card["tone"], name["parts"][-1]) == ("wrong", ["code", "no-scale"])
    assert re.fullmatch(r"book/zh/scaling\.html#[\w-]+", why["link"]["path"])


def test_a_run_leaves_nothing_to_the_next():
    real = notebook.claim, builtins.input, sys.stdout, sys.modules.get("IPython")
    sent("y = 1\nkept.append(y)\nfrom encoder_lib.notebook import setup\nsetup('zh')")
    assert sent("kept, 'y' in globals()") == [items.text("([], False)")]
    assert sent("prove_equal(x, x)")[0]["badge"] == "Proved"
    assert (notebook.claim, builtins.input, sys.stdout, sys.modules.get("IPython")) == real


@pytest.mark.parametrize(
    ("code", "leaks"),
    [
        ("sp.sin = sp.cos", True),
        ("del np.exp", True),
        ("setattr(sp, 'pi', 3)", True),
        ("catalogue.PAGES['a'] = 1", True),
        ("from mpmath import mp", True),
        ("import os.path", True),
        ("global_assumptions.add(Q.positive(x))", True),
        ("class A:\n  def f(self):\n    self.a = self.b[0] = 1", False),
        ("table[0, 1] = sp.sin(x)", False),
    ],
)
def test_code_that_may_change_shared_state_is_noticed(code, leaks):
    assert may_leak(ast.parse(code)) == leaks


def test_how_a_run_ends(monkeypatch):
    assert outcome("1 / 0")[0] == "done"
    assert outcome("earlier.mark = 1\n1 / 0")[0] == outcome("raise MemoryError")[0] == "spent"
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "numpy", None)
        assert outcome("import numpy", has_numpy=False) == ("numpy", [])


def test_both_languages_fill_in_the_same_names():
    for key, english in SAID.items():
        assert re.findall(r"\{\w+\}", english) == re.findall(r"\{\w+\}", words("zh")[key]), key


def test_the_kit_needs_no_import():
    request = {"prelude": "", "code": "refute(sp.Symbol('x', real=True), 0)", "language": "en"}
    shown = []
    run(json.dumps(request | {"words": SAID}), shown.append)
    assert [json.loads(item)["tone"] for item in shown] == ["false"]


def test_a_verdict_shows_wherever_it_stands():
    code = f"{ATTENTION}\nfor n in (1, 2):\n    prove_equal(x * n, n * x)\n'ignored'\ny = 1"
    assert [item["tone"] for item in sent(code)] == ["wrong", "all", "all"]


@pytest.mark.parametrize(
    "kind", ["Symbol('y', positive=True)", "IndexedBase('y', positive=True)[1]"]
)
def test_a_proof_says_what_its_symbols_were_declared_to_be(kind):
    [card] = sent(f"prove_positive({kind} + x**2)")
    said = "".join(words for _, words in card["items"][1]["parts"])
    assert said == "For y as declared: positive=True." and len(card["items"]) == 2


def test_chinese_punctuation_gets_a_hint():
    [card] = sent("a，b = 1, 2", language="zh")
    assert "半角" in card["items"][-1]["text"]
