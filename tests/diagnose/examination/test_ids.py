"""Each id, made by changing `encoder.py`. The line to be reported is marked `#!`."""

import json
import runpy
from pathlib import Path

import pytest
import torch

from encoder_lib.diagnose import diagnose, examine
from encoder_lib.diagnose.catalogue import HINTS, SECTIONS, VARIANTS, WARNINGS

SOURCE = Path(__file__).with_name("encoder.py").read_text(encoding="utf-8")
NEXT = "\n        "

SCALE = "scores / math.sqrt(self.d_k)"
FILL = "masked_fill(mask[:, None, None, :] == 0, -1e9)"
SOFTMAX = "scores.softmax(dim=-1)"
MIX = "self.drop(weights) @ v"
CUT = "y.view(b, t, self.h, self.d_k).transpose(1, 2)"
MERGE = "z.transpose(1, 2).reshape(b, t, d)"
PRODUCT = "scores = q @ k.transpose(-2, -1)"
FIRST = "y = self.norm1(x + self.attention(x, mask))"
SECOND = "return self.norm2(y + self.network(y))"
DIVIDE = "(x - mean) / (variance + 1e-6).sqrt()"
AFFINE = "y * self.gain + self.bias"
ANGLE = "/ 10000 ** (even / d)"
ADD = "x + self.table[: x.size(1)]"
BLOCKS = "nn.ModuleList(Block(d, h) for _ in range(2))"
CALL = "x = block(x, mask)"
HEAD = "self.head(x[:, 0])"
RELU = "F.relu(self.up(x))"

PRE_NORM = {
    FIRST: "y = x + self.attention(self.norm1(x), mask)",
    SECOND: "return y + self.network(self.norm2(y))",
}
NO_POSITIONS = {ADD: "x"}
ROTATE = NEXT.join(
    [
        "angles = torch.arange(t)[:, None] * 100 ** -(torch.arange(0, 6, 2) / 6)",
        "turn = lambda y: torch.view_as_real(",
        "    torch.view_as_complex(y.unflatten(-1, (3, 2))) * torch.polar(angles**0, angles)",
        ").flatten(-2)",
        "scores = turn(q) @ turn(k).mT",
    ]
)
APART = "(torch.arange(t)[:, None] - torch.arange(t))"


def owning(line):
    return {"self.drop = ": f"{line}{NEXT}self.drop = "}


def hiding(where):
    return {SCALE: f"({SCALE}).masked_fill({where}, -1e9)"}


CASES = [
    ("", {}),
    ("", {PRODUCT: "scores = k @ q.mT"}),  # the two projections only change names
    ("", {SCALE: "scores * torch.tensor(self.d_k, dtype=torch.float32).rsqrt()"}),
    ("", {SOFTMAX: "(e := (scores - scores.amax(-1, True)).exp()) / e.sum(-1, True)"}),
    ("", {MERGE: "z.permute(0, 2, 3, 1).reshape(b, t, d)"}),  # W^O's rows in another order
    ("", {FILL: "masked_fill(mask[:, None, :, None] * mask[:, None, None] == 0, -1e4)"}),
    ("", {FIRST: f"y = self.attention(x, mask){NEXT}y += x{NEXT}y = self.norm1(y)"}),
    ("", {AFFINE: "(y.float() * (1 + self.gain)).type_as(x) + self.bias"}),
    ("", {"torch.ones(d)": "torch.zeros(d)", "range(2))": "range(4))"}),
    ("no-scale", {SCALE: "scores"}),
    ("scale-by-d-k", {SCALE: "scores / self.d_k  #!"}),
    ("scale-by-d-model", {SCALE: "scores / d**0.5  #!"}),
    ("scale-multiplied", {SCALE: "scores * self.d_k**0.5  #!"}),
    ("scale-after-softmax", {SCALE: "scores", SOFTMAX: f"{SOFTMAX} / self.d_k**0.5  #!"}),
    (
        "scale-by-d-v",
        {
            **owning("self.w_v, self.w_o = nn.Linear(d, 10), nn.Linear(10, d)"),
            CUT: "y.view(b, t, self.h, -1).transpose(1, 2)",
            MERGE: "z.transpose(1, 2).flatten(2)",
            SCALE: "scores / v.size(-1) ** 0.5  #!",
        },
    ),
    ("softmax-over-queries", {SOFTMAX: "scores.softmax(dim=2)  #!"}),
    ("softmax-over-leading-axis", {SOFTMAX: "scores.softmax(dim=1)  #!"}),
    (
        "softmax-missing",
        {SOFTMAX: "scores", "if mask is not None": "if False", ", mask=None": ", mask=0"},
    ),
    (
        "mask-ignored",
        {"scores = scores.masked_fill": "scores.masked_fill", SOFTMAX: f"{SOFTMAX}  #!"},
    ),
    ("mask-ignored", {CALL: "x = block(x)  #!"}),
    ("mask-ignored", {FIRST: "y = self.norm1(x + self.attention(x))  #!"}),
    ("mask-ignored", {CALL: "x, mask = block(x, mask), None"}),
    ("mask-inverted", {CALL: "x, mask = block(x, mask), None if mask is None else mask == 0"}),
    ("mask-inverted", {"ids, mask=None": "ids", CALL: "x = block(x, ids == 0)"}),
    (
        "mask-inverted",
        {"ids, mask=None": "ids", CALL: "x = block(x, ids == 0)", "-1e9": "-math.inf"},
    ),
    ("", {"ids, mask=None": "ids", CALL: "x = block(x, ids != 0)"}),
    ("projection-reused", {"self.w_o(z)": "self.w_v(z)  #!"}),
    ("parameters-unregistered", {"self.norm2(y +": "nn.LayerNorm(12)(y +"}),
    ("", {HEAD: f"{HEAD}.argmax(-1)"}),
    ("mask-fill-zero", {FILL: FILL.replace("-1e9", "1e-9") + "  #!"}),
    ("mask-on-queries", {FILL: "masked_fill(mask[:, None, :, None] == 0, -1e9)  #!"}),
    ("mask-on-queries", {FILL: "masked_fill(mask[:, None, :, None] == 0, -math.inf)  #!"}),
    (
        "mask-after-softmax",
        {
            f"scores = scores.{FILL}": "pass",
            MIX: "(weights if mask is None else weights * mask[:, None, None, :]) @ v  #!",
        },
    ),
    ("mask-added", {f"scores.{FILL}": "scores + (mask[:, None, None, :] == 0)  #!"}),
    ("mask-misaligned", {FILL: "masked_fill(mask.repeat(2, 1).view(b, 2, 1, t) == 0, -1e9)  #!"}),
    ("heads-split-without-transpose", {CUT: "y.view(b, self.h, t, self.d_k)  #!"}),
    (
        "heads-split-without-transpose",
        {"self.cut(self.w_k(x))": "self.w_k(x).view(b, 2, 6, t).mT  #!"},
    ),
    ("heads-merged-without-transpose", {MERGE: "z.reshape(b, t, d)  #!"}),
    (
        "heads-split-without-transpose heads-merged-without-transpose",
        {CUT: "y.view(b, self.h, t, self.d_k)", MERGE: "z.reshape(b, t, d)"},
    ),
    ("attends-across-heads", {CUT: "y.view(b, t, self.h, self.d_k)  #!", MERGE: "z.flatten(2)"}),
    ("attends-across-batch", {CALL: "x = block(x.transpose(0, 1)).transpose(0, 1)"}),
    ("output-projection-missing", {"self.w_o(z)": "z", MERGE: f"{MERGE}  #!"}),
    ("projection-reused", {"self.cut(self.w_v(x))": "self.cut(self.w_k(x))  #!"}),
    ("projection-reused", {"self.cut(self.w_k(x))": "q"}),
    (
        "split-before-projection",
        {
            **owning("self.w = nn.ModuleList(nn.Linear(6, 6) for _ in 'qkv')"),
            PRODUCT: f"q, k, v = (w(self.cut(x)) for w in self.w)  #!{NEXT}{PRODUCT}",
        },
    ),
    ("residual-missing", {SECOND: "return self.norm2(self.network(y))", "range(2))": "range(1))"}),
    ("norm-missing", {SECOND: "return y + self.network(y)", "range(2))": "range(1))"}),
    ("exponent-doubled", {ANGLE: "/ 10000 ** (2 * even / d)  #!"}),
    ("exponent-halved", {ANGLE: "/ 10000 ** (even / 2 / d)  #!"}),
    ("exponent-floored", {ANGLE: "/ 10000 ** (even // d)  #!"}),
    ("exponent-sign", {ANGLE: "* 10000 ** (even / d)  #!"}),
    ("exponent-per-column", {"angles.cos()": "(angles / 10000 ** (1 / d)).cos()"}),
    ("sine-and-cosine-swapped", {"angles.sin(), angles.cos()": "angles.cos(), angles.sin()"}),
    ("positions-all-alike", {ADD: "x + self.table[x.size(1)]  #!"}),
    ("positions-by-batch", {ADD: "x + self.table[: x.size(0), None]  #!"}),
    ("positions-missing", NO_POSITIONS),
    ("positions-missing", {f"return {ADD}": f"{ADD}{NEXT}return x"}),
    ("unbiased-variance", {", correction=0)": ")  #!"}),
    ("eps-outside-root", {DIVIDE: "(x - mean) / (variance.sqrt() + 1e-12)  #!"}),
    ("eps-ignored", {DIVIDE: "(x - mean) / variance.sqrt()"}),
    ("root-missing", {DIVIDE: "(x - mean) / (variance + 1e-6)  #!"}),
    ("mean-not-subtracted", {DIVIDE: "x / (variance + 1e-6).sqrt()"}),
    ("weight-or-bias-unused", {AFFINE: "y * self.gain  #!"}),
    (
        "norm-over-wrong-axis",
        {"x.mean(-1, keepdim=True)": "x.mean(1, True)  #!", "x.var(-1": "x.var(1"},
    ),
    ("activation-missing", {RELU: "self.up(x)"}),
    ("activation-misplaced", {"self.down(hidden)": "self.down(hidden).relu()  #!"}),
    ("residual-missing", {FIRST: "y = self.norm1(self.attention(x, mask))"}),
    ("residual-missing", {SECOND: "return self.norm2(self.network(y))"}),
    ("residual-from-block-input", {SECOND: "return self.norm2(x + self.network(y))  #!"}),
    ("norm-missing", {SECOND: "return y + self.network(y)  #!"}),
    ("norm-missing", {FIRST: "y = x + self.attention(x, mask)  #!"}),
    ("norm-before-sum", {FIRST: "y = x + self.norm1(self.attention(x, mask))"}),
    (
        "residual-from-normalised pre-norm",
        PRE_NORM | {FIRST: f"x = self.norm1(x){NEXT}y = x + self.attention(x, mask)  #!"},
    ),
    (
        "residual-from-normalised pre-norm",
        PRE_NORM | {SECOND: f"y = self.norm2(y){NEXT}return y + self.network(y)  #!"},
    ),
    ("norm-shared", {"Norm(d), Norm(d)": "[Norm(d)] * 2", SECOND: f"{SECOND}  #!"}),
    ("layers-shared", {BLOCKS: "nn.ModuleList([Block(d, h)] * 2)  #!"}),
    (
        "layers-shared",
        {"self.head = ": f"self.blocks[1].network = self.blocks[0].network{NEXT}self.head = "},
    ),
    ("blocks-not-chained", {CALL: "y = block(x, mask)  #!", HEAD: "self.head(y[:, 0])"}),
    ("blocks-not-chained pre-norm", PRE_NORM | {CALL: "y = block(x, mask)", HEAD: "y"}),
    ("parameters-unregistered", {BLOCKS: "[Block(d, h) for _ in range(2)]  #!"}),
    ("parameters-unregistered", {"self.w_o(z)": "nn.Linear(d, d)(z)  #!"}),
    ("dropout-in-eval", {MIX: "F.dropout(weights, 0.1) @ v  #!"}),
    ("dropout-in-eval", {ADD: f"nn.Dropout(0.1)({ADD})  #!"}),
    ("gelu", {RELU: "F.gelu(self.up(x))  #!"}),
    ("gelu", {RELU: "(h := self.up(x)) * (1 + (0.7978845608 * (h + 0.044715 * h**3)).tanh()) / 2"}),
    ("other-activation", {RELU: "F.silu(self.up(x))"}),
    ("other-activation", {RELU: "F.relu6(self.up(x))"}),
    ("gated-feed-forward", {"Linear(20, d)": "Linear(10, d)", RELU: "F.glu(self.up(x))"}),
    ("pre-norm", PRE_NORM),
    ("final-norm", {HEAD: "F.layer_norm(x, [12])  #!"}),
    ("rms-norm", {"Norm(d), Norm(d)": "nn.RMSNorm(d, 1e-6), nn.RMSNorm(d, 1e-6)"}),
    ("split-layout", {"angles.cos()], -1)": "angles.cos()], -2)"}),
    ("positions-from-one", {"arange(200)": "arange(1, 200)"}),
    ("positions-renumbered", {"arange(200)": "arange(2, 200)"}),
    (
        "learned-positions",
        {
            ADD: "x + self.rows[: x.size(1)]",
            "even = ": f"self.rows = nn.Parameter(torch.zeros(50, d)){NEXT}even = ",
        },
    ),
    ("rope", NO_POSITIONS | {PRODUCT: ROTATE}),
    ("causal", hiding(f"{APART} < 0")),
    ("local-attention", hiding(f"{APART}.abs() > 2")),
    ("local-attention", hiding(f"{APART}.abs() > 37")),
    ("grouped-queries", {PRODUCT: f"k, v = k[:, :1], v[:, :1]{NEXT}{PRODUCT}"}),
    (
        "positions-in-queries-and-keys",
        NO_POSITIONS
        | {f"self.w_{role}(x)": f"self.w_{role}(x + torch.eye(t, d))" for role in "qk"},
    ),
    ("softmax-overflows", {SOFTMAX: "scores.exp() / scores.exp().sum(-1, True)  #!"}),
    ("mask-fill-small", {FILL: FILL.replace("-1e9", "-20") + "  #!"}),
    ("mask-fill-small", {f"scores.{FILL}": "scores - 50.0 * (mask[:, None, None, :] == 0)  #!"}),
    ("changes-its-input", {"        for block in": f"        ids[:, 0] = 0  #!{NEXT}for block in"}),
    ("fails-on-one", {HEAD: "self.head(x[:, :1]).squeeze()  #!"}),
    ("no-gradient", {SOFTMAX: f"{SOFTMAX}.detach()"}),
]

# Wrong, with no id.
UNNAMED = [
    {SCALE: f"({SCALE}).clamp(-6, 6)  #!"},
    {SCALE: f"({SCALE}).clamp(-50, 50)  #!"},
    {"1e-6": "1.0"},
    {SCALE: f"{SCALE} * 1.01"},
    {SCALE: "scores / t**0.5  #!"},
    hiding("scores == 0"),
    hiding("(n := torch.arange(t) // 16)[:, None] != n"),
    {FILL: "masked_fill((torch.arange(t) >= mask.sum(1, True))[:, None, None], -1e9)  #!"},
    {FILL: FILL.replace("-1e9", "-5") + "  #!"},
    {AFFINE: "y * self.gain.abs() + self.bias  #!"},
]

# Sound or not, these are not understood, and so get no verdict.
UNKNOWN = [
    {SCALE: f"{SCALE} - {APART}.abs() / 2"},
    {SOFTMAX: "scores.sigmoid()"},
    {SECOND: "return self.norm2(1.4 * y + self.network(y))"},
    {SECOND: "return self.norm2(y + 0.5 * self.network(y))"},
    {SECOND: "return self.norm2(y + self.network(x))"},
    {CALL: "x = x + block(x, mask)"},
    {CALL: "x = block(x, mask).flip(1)"},
    {CALL: "x = block(x, mask).roll(1, 0)"},
    {RELU: "self.up(x).sin()"},
    {RELU: "self.up(x).clamp(0, 5)"},
    {DIVIDE: "x.tanh()"},
    {ANGLE: "/ 1000 ** (even / d)"},
    {ADD: "x * self.table[: x.size(1)]"},
    {FILL: "masked_fill(mask.flip(1)[:, None, None, :] == 0, -1e9)"},
    {FILL: "masked_fill(mask[:1, None, None, :] == 0, -1e9)"},
    {HEAD: "x * 2"},
    {
        "range(2))": "range(1))",
        "self.down(hidden)": "self.down(self.middle(hidden).relu())",
        "self.up, self.down =": f"self.middle = nn.Linear(20, 20){NEXT}self.up, self.down =",
    },
    {  # a third layer in the feed-forward network is not a head after a block with no norm
        "range(2))": "range(1))",
        "self.down(hidden)": "self.last(self.down(hidden).relu())",
        "self.up, self.down =": f"self.last = nn.Linear(d, d){NEXT}self.up, self.down =",
    },
    {FILL: "masked_fill((mask == 0).any(0), -1e9)"},
    {CALL: "return block(x, mask)"},
    {SECOND: "return self.norm2(self.network(y) + (0 if self.training else y))"},
    {ADD: f"{ADD} + self.table[: x.size(1)]"},
    {
        SCALE: "scores / self.t",
        **owning("self.t = nn.Parameter(torch.tensor(2.0))"),
    },
]


@pytest.fixture
def written(tmp_path):
    def written(changes):
        source = SOURCE
        for old, new in changes.items():
            assert old in source
            source = source.replace(old, new)
        (path := tmp_path / "model.py").write_text(source, encoding="utf-8")
        marked = [n for n, line in enumerate(source.split("\n"), 1) if line.endswith("#!")]
        return runpy.run_path(str(path)), [(str(path), number) for number in marked]

    return written


def places(report):
    return [(each["file"], each["line"]) for each in json.loads(report.to_json())["findings"]]


@pytest.mark.parametrize(("ids", "changes"), CASES, ids=[ids or "correct" for ids, _ in CASES])
def test_the_verdict_the_names_and_the_line(ids, changes, written):
    classes, marked = written(changes)
    report = examine(classes["Model"]())
    causes = set(ids.split()) - WARNINGS.keys()
    verdict = "wrong" if causes - VARIANTS.keys() else "variant" if causes else "correct"
    assert (report.verdict, set(report.causes), report.problem) == (verdict, causes, None), report
    assert verdict == "wrong" or set(report.warnings) == set(ids.split()) - causes
    assert set(marked) <= set(places(report)), report
    assert all(report.lines[name].path.endswith("model.py") for name in ids.split())
    if causes & {"mask-ignored", "mask-inverted"}:  # so it does not compute what the mask says
        assert "mask:" not in report.description


def test_every_id_has_a_case():
    # A module's own weights make the first four a matter of naming, or of design.
    of_functions = {
        "queries-and-keys-swapped",
        "weights-transposed",
        "norms-mixed-up",
        "bias-missing",
        "softmax-shift-shared",  # in a module, it is reported as an overflow or as wrong
    }
    assert {name for ids, _ in CASES for name in ids.split()} == SECTIONS.keys() - of_functions


@pytest.mark.parametrize("changes", UNNAMED)
def test_a_mistake_with_no_id_is_wrong_and_gets_none(changes, written):
    classes, marked = written(changes)
    report = examine(classes["Model"]())
    assert (report.verdict, report.causes, report.problem.kind) == ("wrong", [], "wrong"), report
    assert set(marked) <= set(places(report)), report


@pytest.mark.parametrize("changes", UNKNOWN)
def test_what_is_not_understood_is_unchecked(changes, written):
    report = examine(written(changes)[0]["Model"]())
    assert (report.verdict, report.causes) == ("unchecked", []), report
    assert "could not work on a copy" not in report.problem.message


def test_a_known_mistake_under_an_unknown_one_gets_no_name(written):
    report = examine(written({SCALE: "scores", RELU: "self.up(x).sin()"})[0]["Model"]())
    assert (report.verdict, report.causes) == ("unchecked", [])


def test_the_blocks_that_ignore_the_mask_are_listed(written):
    report = examine(written({CALL: "x, mask = block(x, mask), None"})[0]["Model"]())
    assert "Blocks that do this: 2 (of 2)." in str(report)


def test_padding_at_the_ends_settles_what_a_given_mask_means(written):
    model, ids = written({})[0]["Model"](), torch.tensor([[5, 6, 7, 8], [9, 4, 0, 0]])
    assert examine(model, ids, ids != 0).verdict == "correct"
    assert examine(model, ids, mask=ids == 0).causes == ["mask-inverted"]
    model = written({"-1e9": "-math.inf"})[0]["Model"]()
    assert examine(model, ids, ids == 0).causes == ["mask-inverted"]


@pytest.mark.parametrize(
    ("part", "name", "sizes", "changes", "ids"),
    [
        ("attention", "Attention", (12, 3), {SCALE: "scores"}, "no-scale"),
        ("masked_attention", "Attention", (12, 3), {"-1e9": "0"}, "mask-fill-zero"),
        ("multi_head", "Attention", (12, 3), {"self.w_o(z)": "z"}, "output-projection-missing"),
        ("layer_norm", "Norm", (8,), {", correction=0": ""}, "unbiased-variance"),
        ("layer_norm", "Norm", (8,), {AFFINE: "y"}, "weight-or-bias-unused"),
        ("feed_forward", "Network", (8,), {RELU: "self.up(x)"}, "activation-missing"),
        ("positional_encoding", "Positions", (8,), {"even / d": "even // d"}, "exponent-floored"),
        (
            "positional_encoding",
            "Positions",
            (8,),
            {"[: x.size(1)]": "[x.size(1)]"},
            "positions-all-alike",
        ),
        ("encoder_block", "Block", (12, 3), {"(y + self.net": "(self.net"}, "residual-missing"),
    ],
)
def test_diagnose_takes_a_module_for_each_part(part, name, sizes, changes, ids, written):
    assert diagnose(part, written({})[0][name](*sizes)).verdict == "correct"
    report = diagnose(part, written(changes)[0][name](*sizes))
    named = report.hints if ids in HINTS else report.causes
    assert (report.verdict, named) == ("wrong", [ids]), report


@pytest.mark.parametrize(
    ("part", "name", "sizes"),
    [
        ("encoder_block", "Attention", (12, 3)),
        ("multi_head", "Network", (12,)),
        ("layer_norm", "Network", (12,)),
        ("feed_forward", "Norm", (12,)),
        ("positional_encoding", "Norm", (12,)),
        ("positional_encoding", "Network", (12,)),
    ],
)
def test_a_module_given_as_another_part_is_unchecked(part, name, sizes, written):
    assert diagnose(part, written({})[0][name](*sizes)).verdict == "unchecked"
