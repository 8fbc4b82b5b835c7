"""One report for a file, from the classes in it."""

import pytest

from encoder_lib.diagnose.files.jobs import do
from encoder_lib.diagnose.files.process import Job
from encoder_lib.diagnose.files.targets import CannotLoad

STACK = """
class Encoder(nn.Module):
    def __init__(self, d_model, n_heads, d_ff, n_layers):
        super().__init__()
        self.blocks = nn.Sequential(*(Block(d_model, n_heads, d_ff) for _ in range(n_layers)))
    def forward(self, x):
        return self.blocks(x)
"""
ROUND_THE_STACK = """
class Decoder(nn.Module):
    def forward(self, x, memory):
        return (x @ memory.mT).softmax(-1)
class Transformer(nn.Module):
    def __init__(self, mystery):
        self.encoder, self.decoder = Encoder(8, 2, 8, 2), Decoder()
    def forward(self, src, tgt):
        return self.decoder(tgt, self.encoder(src))
"""
POSITIONS = """
class Positions(nn.Module):
    def __init__(self, d_model, max_len):
        super().__init__()
        angles = torch.arange(max_len)[:, None] * 10000 ** (torch.arange(0, d_model, 2) / d_model)
        self.register_buffer("table", torch.stack([angles.sin(), angles.cos()], -1).flatten(1))
    def forward(self, x):
        return x + self.table[: x.shape[1]]
"""


@pytest.fixture
def examined(write):
    return lambda source, what=None, name="a.py": do(Job(write(name, source), what, 60))


def test_the_outermost_class_is_judged_and_a_decoder_spoils_nothing(examined, block):
    report = examined(block + STACK + ROUND_THE_STACK)
    assert (report.part, report.verdict) == ("Encoder", "correct")
    assert "Decoder, Transformer" in report.not_judged[-1]
    assert "Encoder(d_model=48, n_heads=4, d_ff=80, n_layers=2)" in report.notes[-1]


def test_a_decoder_alone_in_its_file_is_not_judged(examined, block):
    source = block.replace("Block", "DecoderLayer").replace("Attention", "CrossAttention")
    report = examined(source.replace("forward(self, x)", "forward(self, x, enc=None, mask=None)"))
    assert (report.verdict, report.problem.kind) == ("unchecked", "no-model")


def test_a_correct_block_does_not_vouch_for_an_encoder_that_was_not_built(examined, block):
    source = block + STACK.replace("n_layers", "zork")
    report = examined(source)
    assert report.verdict == "unchecked" and "No mistake was found in Block" in str(report)
    assert 'a.py:"Encoder(d_model=48, n_heads=4, d_ff=80, zork=…)"' in str(report)
    assert examined(source, "Encoder(12, 3, 20, zork={'a': 4 // 2}['a'])").verdict == "correct"
    assert examined(source.replace("self.norm2(", "self.norm1(")).causes == ["norm-shared"]


def test_a_choice_that_the_file_makes_when_it_builds_the_class_is_kept(examined):
    source = """
class Attention(nn.Module):
    def __init__(self, d_model, scale=True):
        super().__init__()
        self.qkv, self.by = nn.Linear(d_model, 3 * d_model), d_model**0.5 if scale else 1
    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, -1)
        return (q @ k.mT / self.by).softmax(-1) @ v
"""
    assert examined(source).verdict == "correct"
    assert examined(source + "model = Attention(12, scale=False).to('cpu')").causes == ["no-scale"]


def test_a_size_fixed_in_the_code_is_not_called_wrong(examined, block):
    report = examined(block.replace("math.sqrt(q.shape[-1])", "8"))
    assert report.verdict == "correct" and "d_model=512" in str(report)
    assert examined(block.replace("math.sqrt(q.shape[-1])", "1")).verdict == "wrong"


def test_classes_that_no_model_holds_are_merged_in(examined, block):
    report = examined(block + POSITIONS)
    assert (report.verdict, report.causes) == ("wrong", ["exponent-sign"])
    assert report.description.startswith("Block: ") and "Positions: " in report.description


def test_a_factory_gives_the_readers_own_wiring(examined, block):
    source = """
class Encoder(nn.Module):
    def __init__(self, layers: nn.ModuleList):
        super().__init__()
        self.layers = layers
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
def make_model(N=6):
    return Encoder(nn.ModuleList([Block(12, 3, 20)] * N))
"""
    assert examined(block + source).causes == ["layers-shared"]


def test_a_package_that_only_the_call_needs_is_named(examined, block):
    source = "from absent import log\n" + block.replace("scores = ", "log(q); scores = ")
    report = examined(source)
    assert (report.verdict, report.problem.kind) == ("unchecked", "package")
    assert report.problem.line.source == "from absent import log"


def test_a_mistake_in_a_notebook_has_its_cell(examined, block):
    wrong = block.replace(" / math.sqrt(q.shape[-1])", "")
    report = examined(["import math\nfrom torch import nn", block, wrong], name="a.ipynb")
    assert report.verdict == "wrong" and report.lines[report.causes[0]].cell == 4


def test_a_syntax_error_is_unchecked_at_its_line(examined):
    report = examined("\nclass Block(nn.Module)\n    pass")
    assert (report.verdict, report.problem.line.number) == ("unchecked", 5)


@pytest.mark.parametrize(("what", "words"), [("Blok(1)", "Attention, Block"), ("B(", "expression")])
def test_a_bad_target_is_bad_usage(examined, block, what, words):
    with pytest.raises(CannotLoad, match=words):
        examined(block, what)
