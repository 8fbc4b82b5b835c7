"""Which cells of a page are live, and under which key."""

import pytest

from booktools.live import __main__ as command
from booktools.live.needs import CALLS_TORCH, WITHOUT_TORCH
from booktools.live.page import derivations

IMPORTS = """import torch
from encoder_lib.diagnose import diagnose
from encoder_lib.notebook import claim, show
from encoder_lib.proof import prove_equal, run_on_symbols, symbol_tensor"""


def cell(code, *tags):
    return f"```{{code-cell}} ipython3\n:tags: [{', '.join(tags)}]\n{code}\n```\n"


def exercise(label, *cells):
    start = f"```{{exercise-start}} A title\n:label: {label}\n```\n"
    return "".join([start, *cells, "```{exercise-end}\n```\n"])


def solution(label, *cells):
    start = f"```{{solution-start}} {label}\n:class: dropdown\n```\n"
    return "".join([start, *cells, "```{solution-end}\n```\n"])


def found(*parts):
    return derivations("page", "\n".join([cell(IMPORTS, "remove-cell"), *parts]))


def test_a_derivation_is_a_shown_cell_that_proves_or_is_tagged():
    others = [cell("def check():\n    prove_equal(1, 1)"), cell("x = symbol_tensor('x', 2)")]
    others += [cell("check()", "remove-cell"), cell("torch.ones(1)")]
    shown = found(*others, cell("check()", "hide-input"), cell("1 + 1", "live"))
    assert [(one.code, one.lacks) for one in shown] == [("check()", ""), ("1 + 1", "")]


@pytest.mark.parametrize(
    ("code", "lacks", "cause"),
    [
        ("prove_equal(b, 1)", "PyTorch", "b > a > torch"),
        ("run_on_symbols(abs, 1)", "PyTorch", "encoder_lib.proof.run_on_symbols"),
        ("diagnose('attention', lambda q, k, v: q.softmax(-1))", "PyTorch", "a tensor's softmax"),
        ("def f():\n    import torch\nprove_equal(1, 1)", "PyTorch", "torch"),
        ("show(prove_equal(1, 1))", "Matplotlib", "encoder_lib.notebook.show"),
        ("b = 1\nprove_equal(b, 1)", "", ""),
        ("claim('id', prove_equal(1, 1), library=prove_equal(b, 1))", "", ""),
    ],
)
def test_what_keeps_a_cell_from_being_live_is_named(code, lacks, cause):
    (one,) = found(cell("a = torch.ones(1)\nb = a + 1"), cell(code, "live"))
    assert (one.lacks, one.cause, one.partial) == (lacks, cause, "library=" in code)
    assert one.fault == (lacks and f"this cell is tagged live, but it needs {lacks}: {cause}")


def test_no_prelude_gives_an_answer_away():
    starter, solved, again, later = found(
        exercise("ex-a", cell("guess = 1", "live")),
        solution("ex-a", cell("import math\nanswer = 2", "live"), cell("answer", "live")),
        exercise("ex-b", cell("math.sqrt(answer)", "live")),
    )
    assert (starter.prelude, again.prelude) == ("", "answer = 2")
    assert starter.fault == solved.fault == again.fault == ""
    assert "the solution of ex-a, as it needs `answer = 2`" in later.fault


def test_a_key_outlasts_changes_to_the_page():
    def keys(number, *before):
        proof = f"prove_equal({number}, {number})"
        page = [cell(f"claim('id', {proof})"), exercise("ex-a", cell(proof))]
        page += [solution("ex-a", cell(proof), cell(proof)), cell("prove_equal(0, 0)")]
        return [one.key for one in found(*before, *page)][len(before) :]

    named = ["page/id", "page/ex-a", "page/ex-a/solution", "page/ex-a/solution/2"]
    assert keys(1)[:4] == named
    assert keys(2, cell("prove_equal(3, 3)")) == keys(1)


def test_the_table_of_what_needs_no_torch_is_true():
    def run(names, use=""):
        return [("from pkgutil import resolve_name", f"resolve_name({n!r}){use}") for n in names]

    ours = [name for name in WITHOUT_TORCH if name.startswith("encoder_lib")]
    refused = [*run(CALLS_TORCH, "(abs, 1)"), *run(["encoder_lib.model:Encoder", "matplotlib"])]
    errors = command.failures([*run(ours), *refused])
    assert errors[: len(ours)] == [""] * len(ours)
    assert all("No module named" in error for error in errors[len(ours) :])


def test_the_command_runs_the_live_cells_and_names_the_line_that_failed(
    tmp_path, monkeypatch, capsys
):
    page = tmp_path / "page.md"
    page.write_text(cell("x = 0", "live") + cell("y = 1\ny / x", "live"), encoding="utf-8")
    monkeypatch.setattr(command, "sources", lambda language: [page])
    assert command.main(["page"]) == 0
    assert command.main(["page", "--run"]) == 1
    said = capsys.readouterr().out
    assert "live; it ran" in said
    assert "ZeroDivisionError: division by zero (in the cell, at `y / x`)" in said
