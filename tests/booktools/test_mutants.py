import ast
import os
import time

import pytest

from booktools.editions import read
from booktools.mutants.__main__ import book_claims, judge, main, outcome, unclaimed
from booktools.mutants.bugs import MODEL, Bug, all_bugs, equivalents, generated, required_parameters
from booktools.mutants.chapters import claims_of
from booktools.mutants.processes import NoAnswer, isolated
from booktools.mutants.trial import Evidence, Verdict, control_chapter, trial
from encoder_lib.checks.registry import all_checks

SOURCE = '''
Alias = int | None

def f(x: Tensor, w: Sizes[3], eps: float = 0.5) -> Float[Tensor, "*batch heads width"]:
    """Divides √x by 2."""
    if x.ndim < 2 and not eps:
        raise ValueError(f"{x.ndim + 7} is wrong" * 9)
    for step in steps:
        keep(x=x)
    return g("√", x).sum(dim=-1) + eps
'''

CHAPTER = [
    """
import sympy as sp
import torch
from encoder_lib.checks import run_check
from encoder_lib.model.feed_forward import feed_forward
from encoder_lib.notebook import claim
from encoder_lib.proof import prove_equal, refute, run_on_symbols, symbol_matrix
""",
    "x = 1 / 0\nshow(a_figure(x))",
    """
def shipped():
    return run_on_symbols(lambda x, w: feed_forward(x, w, 0, w, 1, torch.square), x, w)

x, w = symbol_matrix("x", 1, 1), symbol_matrix("w", 1, 1)
assert 1 / 0
torch.testing.assert_close(1, 2)
proofs = []
proofs.append(prove_equal(shipped(), (x * w) ** 2 * w + sp.ones(1, 1)))
claim("ffn-formula", *proofs, twin=refute(w, 2 * w), library=run_check("ffn-formula"))
""",
    'if available(model):\n    claim("matches-bert", run_on_symbols(model), run_check("a"))',
    'run_check("never-claimed")',
]


def bugs_of(source):
    return {bug.id: bug for bug in generated("m", source, required_parameters(source))}


@pytest.fixture(scope="module")
def bugs():
    return all_bugs()


@pytest.mark.parametrize(
    ("id", "text"),
    [
        ("comparison: x.ndim < 2 -> x.ndim <= 2", "if (x.ndim <= 2) and"),
        ("boolean: x.ndim < 2 and (not eps) -> x.ndim < 2 or not eps", "2 or not eps"),
        ("negation: not eps -> eps", "and (eps):"),
        ("constant: 0.5 -> 1.0 in the default eps", "eps: float = (1.0)"),
        ("axis: -1 -> -2 in dim=-1", 'g("√", x).sum(dim=(-2)) + eps'),
        ("argument: sum without dim=-1", ".sum() + eps"),
        ("call: no sum of g('√', x)", "return (g('√', x)) + eps"),
        ("statement: no keep(x)", "steps:\n        pass\n"),
        ("limit: steps past 12", "in [*(steps)][:12]:"),
        ("limit: heads past 12", "+ eps), -2, 12)"),
    ],
)
def test_each_kind_of_bug_is_made(id, text):
    assert text in bugs_of(SOURCE)[f"m.f.{id}"].source


def test_annotations_docstrings_and_messages_are_left_alone():
    for bug in bugs_of(SOURCE).values():
        assert all(text in bug.source for text in ("int | None", "Sizes[3]", "√x by 2."))
        assert '{x.ndim + 7} is wrong" * 9' in bug.source or "no raise" in bug.id


def test_ids_outlast_an_edit_elsewhere():
    assert bugs_of(SOURCE).keys() < bugs_of(f"def other(x):\n    return x + 2\n{SOURCE}").keys()


def test_every_bug_is_python_and_changes_its_file(bugs):
    originals = {path.stem: ast.dump(ast.parse(read(path))) for path in MODEL.glob("*.py")}
    assert {bug.file for bug in bugs.values()} == originals.keys() - {"__init__", "onednn"}
    for bug in bugs.values():
        assert ast.dump(ast.parse(bug.source)) != originals[bug.file], bug.id


def test_the_list_of_equivalents_names_real_bugs_with_reasons(bugs):
    listed = equivalents()
    assert listed and all(listed.values())
    assert sorted(listed.keys() - bugs.keys()) == []


def test_every_check_is_claimed_in_a_chapter():
    assert unclaimed([Evidence(id, frozenset(), 0) for id in all_checks()], book_claims()) == []


def test_a_claim_needs_only_the_statements_that_feed_it():
    proved, trained = claims_of("tiny", CHAPTER)
    code = "\n".join(proved.statements.values())
    assert "proofs.append" in code and "x, w = " in code
    assert not any(word in code for word in ("1 / 0", "show", "assert"))
    assert proved.proves_code and not trained.proves_code
    checks = [Evidence(id, frozenset(), 0) for id in ("ffn-formula", "a", "never-claimed")]
    assert unclaimed(checks, [proved, trained]) == ["No chapter claims the check never-claimed."]


def test_a_proof_catches_the_bugs_in_the_lines_that_it_runs(bugs):
    evidence = isolated(control_chapter, [next(claims_of("tiny", CHAPTER))], seconds=600)
    assert judge(evidence, bugs["activation-missing"]) == Verdict("proof", "ffn-formula")
    assert judge(evidence, bugs["no-scale"]) == Verdict("survived")
    reached = {bug.file for bug in bugs.values() if bug.lines and evidence[0].reaches(bug)}
    assert reached == {"feed_forward"}


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("heads-past-the-twelfth-dropped", "large-sizes-match"),
        ("keys-past-the-1024th-dropped", "large-sizes-match"),
        ("fused-keys-past-the-1024th-dropped", "large-sizes-match"),
        ("gelu-tanh-made-exact", "activations-match-formulas"),
        ("attention-dropout-ignored", "inner-dropouts"),
        ("activation-dropout-ignored", "inner-dropouts"),
        ("layers-share-weights", "layers-share-no-weights"),
        ("residual-missing", "stack-chains-blocks"),
        ("no-scale", "sentences-do-not-mix"),
    ],
)
def test_a_check_catches_its_bug(bugs, name, check):
    assert isolated(trial, bugs[name], [check], seconds=600) == Verdict("check", check)


def test_an_error_is_told_from_a_failed_check():
    bug = Bug("empty", "norm", "def normalise(*_):\n    return 1 / 0", None)
    verdict = isolated(trial, bug, ["block-formula"], seconds=600)
    assert verdict == Verdict("raised", "block-formula (ZeroDivisionError)")


def test_a_process_that_hangs_or_dies_gives_no_answer():
    with pytest.raises(NoAnswer, match="no answer in"):
        isolated(time.sleep, 600, seconds=0.1)
    with pytest.raises(NoAnswer, match="died"):
        isolated(os._exit, 1, seconds=600)


def test_only_a_caught_bug_or_a_listed_survivor_passes():
    hows = ("check", "proof", "raised", "survived", "undecided")
    passing = {
        (how, listed)
        for how in hows
        for listed in (False, True)
        if not outcome(Verdict(how), listed).isupper()
    }
    assert passing == {("check", False), ("proof", False), ("raised", False), ("survived", True)}


def test_names_choose_bugs_by_how_their_ids_begin(capsys):
    assert main(["--list", "no-scale", "recording."]) == 0
    first, *rest = capsys.readouterr().out.splitlines()
    assert first == "no-scale" and rest and all(id.startswith("recording.") for id in rest)
    with pytest.raises(SystemExit, match="2"):
        main(["no-such-bug"])
