"""An answer must meet what its exercise states, where the checker alone takes it either way."""

import json
from functools import partial

import pytest

from encoder_lib.diagnose import trial
from encoder_lib.diagnose.files import printing
from encoder_lib.diagnose.files.jobs import do
from encoder_lib.diagnose.files.submissions import Row, Submission, plan
from encoder_lib.diagnose.files.worksheets.tasks import TASKS
from encoder_lib.messages import set_language

IMPORTS = "import numpy as np\nimport torch\nfrom torch import nn\n"
BLOCK = """
class Block(nn.Module):
    def __init__(self, d_model, n_heads, d_ff):
        super().__init__()
        self.heads = n_heads
        self.qkv, self.out = nn.Linear(d_model, 3 * d_model), nn.Linear(d_model, d_model)
        self.up, self.down = nn.Linear(d_model, d_ff), nn.Linear(d_ff, d_model)
        self.first, self.second = nn.LayerNorm(d_model), nn.LayerNorm(d_model)

    def attend(self, x, mask):
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = q @ k.mT / q.shape[-1] ** 0.5
        if mask is not None:
            scores = scores.masked_fill((mask == 0)[:, None, None], -1e9)
        return self.out((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))

    def forward(self, x, mask=None):
        x = self.first(x + self.attend(x, mask))
        return self.second(x + self.down(self.up(x).relu()))
"""
FILL = "scores.masked_fill((mask == 0)[:, None, None], -1e9)"
START = "x = self.first(x + self.attend(x, mask))"
END = "self.second(x + self.down(self.up(x).relu()))"
TORCHS = {
    "self.heads = n_heads": "self.a = nn.MultiheadAttention(d_model, n_heads, batch_first=True)",
    "self.qkv, self.out =": "#",
    "self.attend(x, mask)": "self.a(x, x, x, None if mask is None else mask == 0)[0]",
}
BLOCKS = {
    "takes only flags, by keyword": (
        {"(mask == 0)": "(~mask)", "x, mask=None": "x, *, mask=None"},
        "correct",
        "3 heads of 4",
    ),
    "takes only numbers, and needs them": (
        {FILL: "scores - 1e9 * (1 - mask[:, None, None])", "mask=None": "mask"},
        "correct",
        "0 hides",
    ),
    "uses torch's attention": (TORCHS, "correct", "feed-forward of 48"),
    "forgets batch_first": (TORCHS | {", batch_first=True": ""}, "wrong", "batch_first=True"),
    "lets True hide": ({"mask == 0": "mask != 0"}, "wrong", "this exercise's mask, 0 hides"),
    "adds the mask": ({FILL: "scores + mask[:, None, None]"}, "wrong", "mask-added"),
    "wants more axes": ({"[:, None, None]": ""}, "wrong", "shaped (batch, 1, 1, keys)"),
    "takes no mask": (
        {"x, mask=None": "x", START: START.replace("mask", "None")},
        "wrong",
        "takes no mask",
    ),
    "has one head": ({"= n_heads": "= 1"}, "wrong", "n_heads = 3, but its number of heads is 1"),
    "has wide heads": (
        {"3 * d_model), nn.Linear(d_model": "6 * d_model), nn.Linear(2 * d_model"},
        "wrong",
        "width 8",
    ),
    "ignores d_model": ({"super()": "d_model = 24; super()"}, "wrong", "its width is 24"),
    "works d_ff out": ({"super()": "d_ff = 4 * d_model; super()"}, "wrong", "Block(20, 2, 28)"),
    "returns tokens first": ({END: f"{END}.transpose(0, 1)"}, "wrong", "just one array"),
    "stops halfway": ({END: "x"}, "wrong", "no feed-forward network. A block needs"),
    "has no attention": ({START: ""}, "unchecked", "No attention was found in it. A block needs"),
    "does more": ({START: f"x = x.tanh(); {START}"}, "unchecked", "before or after the block"),
}
NORM = """
def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(-1, keepdims=True)
    y = weight * centred / ((centred**2).mean(-1, keepdims=True) + eps) ** 0.5 + bias
    return y
"""
OWN_WEIGHTS = """
class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(8)), nn.Parameter(torch.zeros(8))

    def forward(self, x):
        variance = x.var(-1, keepdim=True, correction=0)
        return self.gain * (x - x.mean(-1, keepdim=True)) / (variance + 1e-5).sqrt() + self.bias

layer_norm = Norm()
"""
MINE = NORM.replace("layer_norm", "my_norm")
FUNCTIONS = {
    "other names": ("16.4 layer_norm", NORM.replace("weight", "g"), "correct", ""),
    "another order": (
        "16.4 layer_norm",
        NORM.replace("weight, bias", "bias, weight"),
        "wrong",
        "which is (x, weight, bias, eps)",
    ),
    "a pair": ("16.4 layer_norm", NORM.replace("return y", "return y, eps"), "wrong", "one array"),
    "an axis": ("16.4 layer_norm", NORM.replace("return y", "return y[None]"), "wrong", "an axis"),
    "a pair, where no result is stated": ("11.3 my_norm", f"{MINE[:-1]}, eps", "correct", ""),
    "weights of its own": ("16.4 layer_norm", OWN_WEIGHTS, "unchecked", "x, weight, bias, eps"),
    "right only in torch": (
        "11.3 my_norm",
        MINE.replace("(centred**2).mean(", "(1 - 1 / len(bias)) * x.var("),
        "wrong",
        "on NumPy arrays",
    ),
    "runs only in torch": ("11.3 my_norm", MINE.replace("dims", "dim"), "correct", "for NumPy"),
    "no loops": (
        "4.3 my_attention",
        "def my_attention(q, k, v): return (q @ k.mT / q.shape[2] ** 0.5).softmax(2) @ v",
        "correct",
        "asks for 2 loops",
    ),
}


@pytest.fixture
def marked(tmp_path, monkeypatch):
    """The row of a worksheet with just this answer. It is judged in this process, with no proof."""
    monkeypatch.setattr(trial, "try_function", partial(trial.try_function, proof_seconds=None))
    set_language("en")

    def marked(title, code):
        [task] = [each for each in TASKS if each.title == title]
        cell = {"cell_type": "code", "source": IMPORTS + code, "metadata": {"exercise": task.label}}
        (path := tmp_path / "a.ipynb").write_text(json.dumps({"cells": [cell]}), encoding="utf-8")
        found = plan(Submission(path, path.name), 60, 60)
        report = do(found.steps[found.sheet.tasks.index(task)])
        return Row(found.submission, report, {task: report})

    return marked


@pytest.mark.parametrize("habit", BLOCKS)
def test_a_class_has_the_exercises_sizes_axes_and_mask(habit, marked):
    (edits, verdict, said), code = BLOCKS[habit], BLOCK
    for old, new in edits.items():
        assert old in code
        code = code.replace(old, new)
    report = marked("16.5 Block", code).report
    assert report.verdict == verdict and said in str(report), report


@pytest.mark.parametrize("habit", FUNCTIONS)
def test_a_function_is_called_as_its_starter_is(habit, marked):
    title, code, verdict, said = FUNCTIONS[habit]
    report = marked(title, code).report
    assert report.verdict == verdict and said in printing.remark(report), report
    assert bool(said) == bool(printing.remark(report))


def test_a_value_from_a_loop_is_shown_with_its_line(marked):
    code = "from encoder_lib.diagnose import diagnose\n" + MINE.replace("-1", "AXIS")
    row = marked("11.3 my_norm", code + "for AXIS in (1, 2): diagnose('layer_norm', my_norm)")
    for said in (printing.lines(row, 9), printing.remark(row.report)):
        assert "Read it yourself. (cell 1, line 10: for AXIS in (1, 2)" in said
        assert "outside the exercises" not in said


def test_a_mistake_with_no_name_cites_no_input_and_no_line(marked):
    row = marked("11.3 my_norm", MINE.replace("0.5", "0.3"))
    said = "Its numbers are not the formula's, and no known mistake explains them."
    assert printing.remark(row.report) == said and printing.lines(row, 9).endswith(said)
    assert "this report's input" in printing.in_full(row)
