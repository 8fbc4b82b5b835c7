"""Sound code, written in each of the ways that public encoders are."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from encoder_lib import Encoder, EncoderConfig
from encoder_lib.diagnose import diagnose, examine

D, H = 12, 3


def table(length, d=D):
    angles = torch.arange(length)[:, None] * torch.exp(torch.arange(0, d, 2) * -math.log(1e4) / d)
    return torch.stack([angles.sin(), angles.cos()], 2).reshape(length, d)


def split(y):
    return y.unflatten(-1, (H, -1)).transpose(1, 2)


def merge(z):
    return z.transpose(1, 2).flatten(2)


class Separate(nn.Module):
    """The projections are registered out of order."""

    def __init__(self, hide=None, make=lambda: nn.Linear(D, D)):
        super().__init__()
        self.o, self.v, self.q, self.k = make(), make(), make(), make()
        self.hide = hide

    def attend(self, q, k, v, mask=None):
        scores = split(self.q(q)) @ split(self.k(k)).mT / 2
        if mask is not None:
            scores = self.hide(scores, mask)
        self.weights = scores.softmax(-1)
        return self.o(merge(self.weights @ split(self.v(v))))

    def forward(self, x):
        return self.attend(x, x, x)


class Masked(Separate):
    def forward(self, x, mask):
        return self.attend(x, x, x, mask)


class QKV(Separate):
    def forward(self, a, b, c):
        return self.attend(a, b, c), self.weights


class VKQ(Separate):
    def forward(self, values, keys, query):
        return self.attend(query, keys, values)


class KQV(Separate):
    def forward(self, k, q, v):
        return {"weights": None, "out": self.attend(q, k, v)}


class KeywordOnly(Separate):
    def forward(self, *, query, key, value):
        return self.attend(query, key, value)


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v = (nn.Parameter(torch.rand(D, 4)) for _ in "qkv")

    def forward(self, x):
        return torch.softmax(x @ self.q @ (x @ self.k).mT / 2, -1) @ (x @ self.v)


class ListOfHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads, self.o = nn.ModuleList(Head() for _ in range(H)), nn.Linear(D, D)

    def forward(self, x):
        return self.o(torch.cat([head.forward(x) for head in self.heads], -1))


class WrittenIntoSlices(ListOfHeads):
    def forward(self, x):
        z = torch.zeros_like(x)
        for i, head in enumerate(self.heads):
            z[..., 4 * i : 4 * i + 4] = head(x)
        return self.o(z)


class SentenceBySentence(ListOfHeads):
    def forward(self, x):
        return self.o(torch.stack([torch.hstack([head(s) for head in self.heads]) for s in x]))


class NoBatch(ListOfHeads):
    def forward(self, x):
        return self.o(torch.cat([head(x) for head in self.heads], 1))


class Fused(nn.Module):
    def __init__(self, within_heads):
        super().__init__()
        self.qkv, self.o, self.within_heads = nn.Linear(D, 3 * D), nn.Linear(D, D), within_heads

    def forward(self, x):
        y = self.qkv(x)
        q, k, v = split(y).chunk(3, -1) if self.within_heads else map(split, y.chunk(3, -1))
        return self.o(merge(F.scaled_dot_product_attention(q, k, v)))


class Einsum(nn.Module):
    """Tokens first, a mask of (queries, keys, batch), and a matrix for each head."""

    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.randn(3, H, D, 4))
        self.o = nn.Parameter(torch.randn(H, 4, D))

    def forward(self, x, mask=None):
        q, k, v = (torch.einsum("tbd,hde->tbhe", x, w) for w in self.w)
        scores = torch.einsum("ibhe,jbhe->ijbh", q, k) * 0.5
        if mask is not None:
            assert mask.shape == (len(x), len(x), x.size(1))
            scores = scores.masked_fill(~mask[..., None], -math.inf)
        z = torch.einsum("ijbh,jbhe->ibhe", scores.softmax(1), v)
        return torch.einsum("tbhe,hed->tbd", z, self.o)


class NeedsItsMask(Einsum):
    def forward(self, x, keep):
        return super().forward(x, keep.bool())


class Pointwise(nn.Conv1d):
    def forward(self, x):
        return super().forward(x.mT).mT


class Folded(Separate):
    def forward(self, x, valid_lens):
        q, k, v = (split(w(x)).flatten(0, 1) for w in (self.q, self.k, self.v))
        scores = torch.bmm(q, k.mT) / 2
        beyond = torch.arange(x.size(1)) >= valid_lens.repeat_interleave(H)[:, None, None]
        scores[beyond.expand_as(scores)] = -1e6
        return self.o(merge(torch.bmm(scores.softmax(-1), v).unflatten(0, (-1, H))))


class NoWeights(nn.Module):
    def __init__(self, d_k):
        super().__init__()
        self.temperature, self.drop = d_k**0.5, nn.Dropout(0.1)

    def forward(self, q, k, v, mask=None):
        scores = q / self.temperature @ k.transpose(2, 3)
        scores = scores if mask is None else scores.masked_fill(mask == 0, -1e9)
        return self.drop(scores.softmax(-1)) @ v, scores


ATTENTIONS = {
    "x alone": Separate,
    "q, k, v and a tuple": QKV,
    "v, k, q": VKQ,
    "k, q, v and a dict": KQV,
    "keyword-only": KeywordOnly,
    "one head": Head,
    "a list of heads": ListOfHeads,
    "slices": WrittenIntoSlices,
    "no batch": NoBatch,
    "a loop over sentences": SentenceBySentence,
    "fused": lambda: Fused(False),
    "fused within each head": lambda: Fused(True),
    "tokens first": Einsum,
    "tokens first, and a mask that must be given": NeedsItsMask,
    "Conv1d": lambda: Separate(make=lambda: Pointwise(D, D, 1)),
    "LazyLinear": lambda: Separate(make=lambda: nn.LazyLinear(D)),
    "lengths": Folded,
    "no weights": lambda: NoWeights(16),
    "torch": lambda: nn.MultiheadAttention(D, H),
}


@pytest.mark.parametrize("name", ATTENTIONS)
def test_an_attention(name):
    for report in (examine(ATTENTIONS[name]()), diagnose("attention", ATTENTIONS[name]())):
        assert (report.verdict, report.warnings) == ("correct", []), report


REAL = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]).bool()
MEANINGS = {
    "0 hides": (lambda s, m: s.masked_fill(m == 0, -1e9), REAL.long()),
    "True hides": (lambda s, m: s.masked_fill(m, -math.inf), ~REAL),
    "added": (lambda s, m: s + m, ~REAL * -1e4),
}
SHAPES = {
    "(batch, keys)": (lambda m: m, lambda m: m[:, None, None, :]),
    "(batch, 1, keys)": (lambda m: m[:, None], lambda m: m.view(len(m), 1, 1, m.size(2))),
    "(batch, queries, keys)": (
        lambda m: m[:, None].repeat(1, 5, 1),
        lambda m: m.view(len(m), 1, m.size(2), m.size(2)),
    ),
    "(batch, 1, 1, keys)": (lambda m: m[:, None, None], lambda m: m),
    "(batch, 1, queries, keys)": (
        lambda m: m[:, None, None].repeat(1, 1, 5, 1),
        lambda m: m.view(len(m), 1, m.size(3), m.size(3)),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("meaning", MEANINGS)
def test_a_mask_is_understood_whether_given_or_not(meaning, shape):
    (hide, mask), (shaped, widen) = MEANINGS[meaning], SHAPES[shape]
    model = Masked(lambda scores, m: hide(scores, widen(m)))
    for report in (examine(model), examine(model, torch.randn(2, 5, D), shaped(mask))):
        assert report.verdict == "correct", report
        assert f"mask: {meaning}" in report.description
    assert shape in report.description


@pytest.mark.parametrize(
    ("model", "call", "words"),
    [
        (Folded(), (torch.randn(2, 5, D), torch.tensor([5, 3])), "lengths"),
        (Einsum(), (torch.randn(5, 2, D), REAL.T.expand(5, 5, 2)), "(queries, keys, batch)"),
        (NoBatch(), (torch.randn(5, D),), "one sentence at a time"),
        (QKV(), tuple(torch.randn(3, 1, 2, D)), "3 heads of 4"),
        (NoWeights(4), (*torch.randn(3, 2, H, 5, 4), REAL[:, None, None]), "0 hides"),
    ],
)
def test_a_call_as_its_owner_makes_it(model, call, words):
    report = examine(model, *call)
    assert report.verdict == "correct" and words in report.description, report


@pytest.mark.parametrize("batch", [1, 2, 5])
def test_a_given_mask_with_no_padding_is_still_tried_with_some(batch):
    x, mask = torch.randn(batch, 5, D), torch.ones(batch, 1, 1, 5)
    assert examine(Masked(MEANINGS["0 hides"][0]), x, mask).verdict == "correct"
    assert examine(Masked(lambda scores, m: scores), x, mask).causes == ["mask-ignored"]


class AddAndNormInside(Separate):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(D)

    def forward(self, x):
        return self.norm(self.attend(x, x, x).add_(x))


class NormInside(AddAndNormInside):
    def forward(self, x):
        return self.attend(self.norm(x), self.norm(x), self.norm(x))


class Block(nn.Module):
    def __init__(self, borders="torch"):
        super().__init__()
        self.borders, self.heads = borders, nn.ModuleList(Head() for _ in range(H))
        self.inside, self.normed, self.o = AddAndNormInside(), NormInside(), nn.Linear(D, D)
        self.network = nn.Sequential(Pointwise(D, 20, 1), nn.ReLU(True), Pointwise(20, D, 1))
        self.norms = nn.ModuleList(nn.LayerNorm(D) for _ in range(2))
        self.second = lambda x: self.norms[1](x + self.network(x))

    def forward(self, x):
        if self.borders == "the norm inside":
            x = self.normed(x) + x
            return self.network(self.norms[1](x)) + x
        if self.borders == "W^O in the block":
            return self.second(self.norms[0](x + self.o(torch.cat([h(x) for h in self.heads], 2))))
        return self.second(self.inside(x))


@pytest.mark.parametrize(
    ("borders", "causes"),
    [("Add & Norm inside", []), ("the norm inside", ["pre-norm"]), ("W^O in the block", [])],
)
def test_the_borders_between_modules_do_not_matter(borders, causes):
    for report in (examine(Block(borders)), diagnose("encoder_block", Block(borders))):
        assert report.verdict in ("correct", "variant") and report.causes == causes, report


class Adds(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = nn.Parameter(table(50)[None], requires_grad=False)

    def forward(self, x):
        return x * D**0.5 + self.rows[:, : x.size(1)]


class AddsTokensFirst(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = table(50)[:, None]

    def forward(self, x):
        return x + self.rows[: len(x)]


class Returns(Adds):
    def forward(self, ids):
        return self.rows[0, : ids.size(1)]


@pytest.mark.parametrize("module", [Adds, AddsTokensFirst, Returns])
def test_a_module_of_positions(module):
    report = diagnose("positional_encoding", module())
    assert report.verdict == "correct" and "sinusoidal" in report.description, report


class Classifier(nn.Module):
    """It makes its own mask from the ids, and pools."""

    def __init__(self, positions, batch_first=True, hands_on=True):
        super().__init__()
        self.embed, self.positions, self.hands_on = nn.Embedding(20, D), positions, hands_on
        layer = nn.TransformerEncoderLayer(D, H, 20, batch_first=batch_first)
        self.stack = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(D, 2)

    def forward(self, ids):
        padding = ids == 1
        x = self.positions(self.embed(ids))
        x = self.stack(x, src_key_padding_mask=padding if self.hands_on else None)
        return self.head((x * ~padding[..., None]).mean(1))


@pytest.mark.parametrize(
    ("model", "causes"),
    [
        (Classifier(Adds()), []),
        (Classifier(lambda x: x + table(x.size(1)).cuda()), []),
        (Classifier(lambda x: x + Returns()(x)), []),
        (Classifier(Adds(), hands_on=False), ["mask-ignored"]),
        (Classifier(Adds(), batch_first=False, hands_on=False), ["attends-across-batch"]),
        (Classifier(AddsTokensFirst()), ["positions-by-batch"]),
    ],
)
def test_a_whole_model(model, causes):
    report = examine(model)
    assert report.verdict == ("wrong" if causes else "correct") and report.causes == causes, report
    assert len(report.not_judged) == 2


class Patches(nn.Module):
    def __init__(self, batch_first):
        super().__init__()
        self.cut, self.first = nn.Conv2d(1, D, 7, 7), nn.Parameter(torch.zeros(1, 1, D))
        self.rows = nn.Parameter(torch.zeros(1, 17, D))
        self.block = nn.TransformerEncoderLayer(D, H, 20, batch_first=batch_first)

    def forward(self, images):
        x = torch.cat([self.first.expand(len(images), 1, D), self.cut(images).flatten(2).mT], 1)
        return self.block(x + self.rows)[:, 0]


def test_a_model_of_images():
    for call in ((), (torch.randn(1, 1, 28, 28),)):
        assert examine(Patches(True), *call).causes == ["learned-positions"]
        assert examine(Patches(False), *call).causes == [
            "attends-across-batch",
            "learned-positions",
        ]


def test_a_table_of_positions_in_half_precision():
    assert examine(Classifier(Adds()).bfloat16()).verdict == "correct"


def test_a_mask_whose_meaning_was_guessed_is_never_called_inverted():
    model = Masked(lambda scores, m: scores.masked_fill((m == 0).any(0), -1e9))
    assert examine(model).verdict == "unchecked"


class FindsZeros(Separate):
    def forward(self, x):
        return self.attend(x, x, x, x.abs().sum(-1) == 0)


def test_a_mask_made_from_vectors_of_zeros():
    keys = examine(FindsZeros(lambda scores, m: scores.masked_fill(m[:, None, None], -1e9)))
    assert keys.verdict == "correct" and "vectors of zeros" in keys.description
    rows = FindsZeros(lambda scores, m: scores.masked_fill(m[:, None, :, None], -1e9))
    assert examine(rows).causes == ["mask-on-queries"]


class Predicts(Classifier):
    def forward(self, ids, places):
        x = self.stack(self.positions(self.embed(ids)))
        return x.gather(1, places[..., None].expand(-1, -1, D))


def test_an_index_that_no_longer_fits_is_not_the_models_fault():
    report = examine(Predicts(Adds()), torch.randint(20, (2, 6)), torch.tensor([[4, 2], [5, 3]]))
    assert (report.verdict, report.warnings) == ("correct", [])


def test_a_layer_with_no_weights_is_not_taken_for_a_block_that_never_ran():
    block = Block()
    block.network = nn.Sequential(nn.Linear(D, 20), nn.ReLU(), nn.Linear(20, D), nn.ReLU())
    report = examine(block)
    assert (report.causes, report.notes) == (["activation-misplaced"], [])


class OneLength(Classifier):
    def __init__(self):
        super().__init__(lambda x: x + table(5))


def test_a_model_that_runs_at_one_length():
    report = examine(OneLength())
    assert report.verdict == "correct" and "only on sentences of 5 tokens" in str(report)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("pre_norm", [False, True])
def test_the_books_own_encoder(pre_norm, fused):
    config = EncoderConfig(d_model=D, n_heads=H, d_ff=20, n_layers=2, norm_first=pre_norm)
    report = examine(Encoder(config, fused=fused))
    assert report.verdict in ("correct", "variant") and "mask: True hides" in report.description
    assert ("pre-norm" in report.causes, report.warnings) == (pre_norm, [])


def test_an_encoder_with_a_decoder():
    report = examine(nn.Transformer(D, H, 2, 1, 20, batch_first=True))
    assert report.causes == ["final-norm"] and report.description.startswith("2 blocks")
    assert "a decoder" in report.not_judged[0]


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.norm, self.cross = Block(), nn.LayerNorm(D), QKV()

    def forward(self, src, tgt):
        memory = self.norm(self.encoder(src))
        return tgt + self.cross(self.norm(tgt), memory, memory)[0]


def test_a_decoders_norm_is_not_the_encoders_final_norm():
    assert examine(Translator()).verdict == "correct"


class DecoderLayer(Masked):
    def forward(self, x, memory, tgt_mask, src_mask):
        x = self.attend(x, x, x, tgt_mask)
        return x if memory is None else self.attend(x, memory, memory, src_mask)


def test_a_decoder_is_not_blamed_for_the_sources_mask():
    assert examine(DecoderLayer(MEANINGS["0 hides"][0])).verdict == "unchecked"
