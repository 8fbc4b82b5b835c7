"""What a report says when there are no numbers to judge, and how it is displayed."""

import io
import json
import random
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as sdpa

from encoder_lib.diagnose import diagnose, links
from encoder_lib.diagnose.catalogue import PAGES
from encoder_lib.diagnose.line_up import line_up
from encoder_lib.messages import set_language


def unscaled(q, k, v):
    return sdpa(q, k, v, scale=1)


def unwritten(*arguments):
    raise NotImplementedError


def asks(q, k, v):
    with mock.patch("sys.stdin", io.StringIO()):
        return v * float(input())


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (lambda q, k: q, "signature", "takes (q, k), and the checker has (q, k, v) to give"),
        (torch.nn.MultiheadAttention, "class", "MultiheadAttention is a class"),
        (lambda q, k, v: None, "none", "returned None"),
        (lambda q, k, v: "done", "type", "type str"),
        (lambda q, k, v: [[1.0], [1.0, 2.0]], "shape", "must have shape (2, 3, 4)"),
        (lambda q, k, v: v * 1j, "type", "real numbers"),
        (lambda q, k, v: q @ k.mT, "shape", "shape (2, 3, 3); it must have shape (2, 3, 4)"),
        (lambda q, k, v: sdpa(q, k, v).sqrt(), "nan", "NaN"),
        (lambda q, k, v: sdpa(q, k, v, dropout_p=0.1), "random", "dropout"),
        (lambda q, k, v: sdpa(q, k, v).view(2, 3, 4), "exception", "It did run on q (2, 3, 4)"),
        (lambda q, k, v: q @ torch.nope, "exception", "torch.nope"),
        (lambda q, k, v: sys.exit(0), "exit", "sys.exit(0)"),
        (lambda q, k, v: q @ k, "exception", "Mend that error"),
        (lambda q, k, v, mask: v, "signature", "examine(model)"),
        (asks, "input", "Remove the call"),
        (unwritten, "unwritten", "not written yet"),
    ],
)
def test_a_problem_is_put_plainly(function, kind, words):
    report = diagnose("attention", function)
    verdict = "wrong" if kind in ("none", "type", "shape", "nan", "random") else "unchecked"
    assert (report.verdict, report.causes, report.problem.kind) == (verdict, [], kind)
    assert words in str(report)
    assert "Traceback" not in str(report) and "calling.py" not in str(report)


def in_numpy(q, k, v):
    scores = np.matmul(q, k.transpose(0, 2, 1))
    return scores @ v.reshape(7)


def in_torch(q, k, v):
    scores = torch.nn.Linear(4, 4)(q) @ k.transpose(1, 2)
    return scores.softmx(-1) @ v


@pytest.mark.parametrize(("function", "fault"), [(in_numpy, "reshape"), (in_torch, "softmx")])
def test_the_error_shown_is_the_readers_and_not_one_of_the_wrong_library(function, fault):
    problem = diagnose("attention", function).problem
    assert fault in problem.message and fault in problem.line.source
    assert problem.line.number == function.__code__.co_firstlineno + 2


def test_a_sublayer_called_wrongly_says_how_to_call_it():
    problem = diagnose("encoder_block", lambda x, attend, *rest: attend(x, x, x)).problem
    assert "one tensor" in problem.message and "attend(x, x, x)" in problem.line.source


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="'softmax'. The parts are attention, masked_attention"):
        diagnose("softmax", unscaled)
    with pytest.raises(TypeError, match="type Tensor"):
        diagnose("attention", torch.ones(1))


def test_the_example_can_be_run_again():
    example = diagnose("attention", unscaled).example
    inputs = {name: torch.tensor(value) for name, value in example.inputs.items()}
    for function, shown in ((unscaled, example.yours), (sdpa, example.expected)):
        result = function(*inputs.values())[example.sentence][example.rows][:, example.columns]
        torch.testing.assert_close(result, torch.tensor(shown))


def test_json_is_strict_even_with_nan():
    report = diagnose("attention", lambda q, k, v: sdpa(q, k, v).sqrt())
    stored = json.loads(report.to_json(), parse_constant=pytest.fail)
    assert (stored["format"], stored["verdict"], stored["causes"]) == (1, "wrong", [])
    assert "nan" in sum(stored["example"]["yours"], [])


def test_the_readers_text_stays_text(capsys):
    def noisy(q, k, v):
        print("<script>\x1b[2J" * 1000)
        raise ValueError("<img src=x> {part} `a`")

    report = diagnose("attention", noisy)
    page = report._repr_html_()
    assert "<script" not in page and "<img" not in page and "&lt;img src=x&gt; {part} `a`" in page
    assert "\x1b" not in str(report) and len(str(report)) < 1000
    assert capsys.readouterr().out == ""


def test_a_report_in_chinese(monkeypatch):
    monkeypatch.setenv("ENCODER_BOOK_URL", "../..")
    set_language("zh")
    try:
        report = diagnose("attention", unscaled)
        assert "分数没有缩放" in str(report)
        assert 'href="../../book/zh/scaling.html#why-root-dk"' in report._repr_html_()
    finally:
        set_language("en")


def test_a_link_goes_to_the_given_site_or_the_built_one_or_is_a_path(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(links, "__file__", str(tmp_path / "a/b/c/links.py"))
    monkeypatch.delenv("ENCODER_BOOK_URL", raising=False)
    assert links.link("which-axis") == "book/en/layer-norm.html#which-axis"
    page = tmp_path / "_build/html/book/en/layer-norm.html"
    page.parent.mkdir(parents=True)
    page.touch()
    assert links.link("which-axis") == f"{page.as_uri()}#which-axis"
    monkeypatch.setenv("ENCODER_BOOK_URL", "/course/")
    assert links.link("which-axis") == "/course/book/en/layer-norm.html#which-axis"


@pytest.mark.parametrize(("label", "page"), PAGES.items())
def test_each_link_has_its_section(label, page):
    chapter = Path(__file__).parents[2] / "book" / "en" / f"{page}.md"
    assert f"\n({label})=\n" in chapter.read_text(encoding="utf-8")


def test_the_callers_state_is_left_alone():
    def meddles(q, k, v):
        random.random(), np.random.rand(), torch.manual_seed(5)
        torch.set_default_dtype(torch.float64)
        torch.set_grad_enabled(False)
        return sdpa(q, k, v)

    def state():
        generators = random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
        return generators, torch.get_default_dtype(), torch.is_grad_enabled()

    before = state()
    assert diagnose("attention", meddles).verdict == "correct"
    assert state() == before


def test_the_callers_state_does_not_reach_the_function():
    def through_defaults(q, k, v):
        return sdpa(q.float(), k.float(), v.float()) @ torch.eye(v.shape[-1])

    torch.set_default_dtype(torch.float16)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            assert diagnose("attention", through_defaults).verdict == "correct"
            assert torch.is_inference_mode_enabled() and torch.get_default_dtype() == torch.float16
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_line_up_runs_the_readers_function_even_when_it_is_wrong():
    def in_place_without_norms(x, attend, feed_forward, norm1, norm2):
        x += np.asarray(attend(x.copy()))
        return (x + feed_forward(x)).tolist()

    names = {"encoder_block": in_place_without_norms}
    names |= {"attention": unwritten, "solution_attention": sdpa}
    entries = line_up(["encoder_block", "attention"], names)
    assert [entry.summary() for entry in entries.values()] == [
        ["yours", "wrong (norm-missing)"],
        ["the book's", "correct"],
    ]
    x = torch.full((1, 1, 2), 2.0)
    assert entries["encoder_block"](x, *[torch.square] * 4).tolist() == [[[42, 42]]]
    assert x.tolist() == [[[2, 2]]]
    with pytest.raises(NameError, match="no layer_norm yet"):
        line_up(["layer_norm"], names)


def test_the_line_up_calls_a_function_as_the_checker_did_and_shows_one_it_could_not_call():
    names = {"attention": lambda *, v, k, q: sdpa(q, k, v), "layer_norm": lambda x: x}
    entries = line_up(list(names), names)
    assert [entry.summary()[1] for entry in entries.values()] == ["correct", "unchecked"]
    q, k, v = torch.randn(3, 2, 5, 4, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(entries["attention"](q, k, v), sdpa(q, k, v))
