"""What `examine` promises of any model, and the models of `transformers`."""

import copy
import json
import random

import numpy as np
import pytest
import torch
import transformers
from torch import nn
from transformers.models.detr.modeling_detr import DetrEncoder

from encoder_lib.diagnose import examine
from encoder_lib.messages import set_language

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 24}
BERT = ["gelu", "learned-positions"]


def detr():
    sizes = {"encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 24}
    backbone = transformers.ResNetConfig()
    return DetrEncoder(transformers.DetrConfig(d_model=16, backbone_config=backbone, **sizes))


def built(name, **options):
    config = getattr(transformers, f"{name}Config")(**SIZES, **options)
    return getattr(transformers, f"{name}Model")(config)


@pytest.mark.parametrize(
    ("make", "causes", "words"),
    [
        (lambda: built("Bert", vocab_size=50), BERT, "post-norm"),
        (lambda: built("Roberta", vocab_size=50, attn_implementation="eager"), BERT, "0 hides"),
        (
            lambda: built("ViT", image_size=16, patch_size=4),
            ["gelu", "pre-norm", "final-norm", "learned-positions"],
            "pre-norm",
        ),
        (detr, ["positions-in-queries-and-keys"], "ReLU"),
        (
            lambda: built("ModernBert", vocab_size=50, pad_token_id=0),
            ["gelu", "pre-norm", "final-norm", "rope", "gated-feed-forward", "local-attention"],
            "a window of ±64 tokens",
        ),
    ],
    ids=["BERT", "RoBERTa", "ViT", "DETR", "ModernBERT"],
)
def test_a_model_of_transformers(make, causes, words):
    report = examine(make())
    assert (report.verdict, report.causes, report.warnings) == ("variant", causes, []), report
    assert report.description.startswith("2 blocks") and words in report.description
    assert "2 heads of 8, scores divided by √8" in report.description


def test_segments_are_not_taken_for_a_mask():
    ids, segments = torch.randint(5, 50, (2, 6)), torch.tensor([[0, 0, 0, 1, 1, 1]] * 2)
    report = examine(built("Bert", vocab_size=50), input_ids=ids, token_type_ids=segments)
    assert report.causes == BERT and "0 hides" in report.description


def test_a_deep_stack():
    layer = nn.TransformerEncoderLayer(16, 2, 24, batch_first=True)
    report = examine(nn.TransformerEncoder(layer, 24))
    assert report.verdict == "correct" and report.description.startswith("24 blocks")


class Keeps(nn.MultiheadAttention):
    def forward(self, x):
        x *= 1
        y, self.weights = super().forward(x, x, x)
        return y


def test_the_model_its_input_and_the_random_state_are_left_as_they_were():
    model, x = Keeps(8, 2, dropout=0.1).half().train(), torch.randn(2, 5, 8).half()
    model(x)
    weights, stored = model.weights, copy.deepcopy(model.state_dict())

    def state():
        generators = random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
        settings = torch.get_default_dtype(), torch.get_num_threads(), torch.is_grad_enabled()
        return generators, settings, torch.backends.mha.get_fastpath_enabled(), x._version

    before = state()
    assert examine(model, x).verdict == "correct"
    assert state() == before and model.training and model.weights is weights
    torch.testing.assert_close(model.state_dict(), stored, rtol=0, atol=0)


def test_the_callers_settings_do_not_reach_the_copy():
    with torch.inference_mode(), torch.autocast("cpu"):
        assert examine(nn.MultiheadAttention(8, 2).requires_grad_(False)).verdict == "correct"


def test_a_model_past_the_limit_is_refused_before_it_is_copied():
    with torch.device("meta"):
        model = nn.TransformerEncoderLayer(2**15, 8)
    report = examine(model)
    assert report.verdict == "unchecked" and "limit is 200,000,000" in report.problem.message


class Raises(nn.MultiheadAttention):
    def forward(self, x):
        raise ValueError("<b>no</b>")


@pytest.mark.parametrize(
    ("model", "call", "words"),
    [
        (nn.Linear(4, 4), (), "no attention was found"),
        (nn.Conv2d(3, 4, 3), (), "no attention was found"),
        (Raises(8, 2), (), "examine(model, ids, mask)"),
        (nn.MultiheadAttention(8, 2), ("a sentence",), "no tensor"),
        (nn.TransformerEncoderLayer(8, 2), (torch.randn(2, 5, 9),), "embedding dimension"),
    ],
)
def test_what_cannot_be_judged_says_what_to_do(model, call, words):
    report = examine(model, *call)
    assert (report.verdict, report.causes) == ("unchecked", []) and words in str(report)
    assert json.loads(report.to_json())["verdict"] == "unchecked"


def test_an_error_is_shown_at_the_readers_line_and_stays_text():
    report = examine(Raises(8, 2))
    assert report.problem.line.source.startswith("raise ValueError")
    assert "<b>" not in report._repr_html_() and "&lt;b&gt;no" in report._repr_html_()


def test_a_class_or_a_function_is_refused():
    for thing in (nn.MultiheadAttention, len):
        with pytest.raises(TypeError, match="Give an instance"):
            examine(thing)


def test_a_report_in_chinese():
    set_language("zh")
    try:
        report = examine(nn.TransformerEncoderLayer(8, 2, 12, norm_first=True))
        assert "1 个块，前置归一化" in str(report) and "book/zh/residual.html#pre-norm" in str(
            report
        )
    finally:
        set_language("en")
