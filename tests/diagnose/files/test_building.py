"""A class is built from its parameters' names."""

import pytest
import torch

from encoder_lib.diagnose.files.building import build
from encoder_lib.diagnose.files.calls import Call
from encoder_lib.diagnose.files.importing import Project
from encoder_lib.diagnose.files.reasons import NotLoaded
from encoder_lib.diagnose.files.roles import SMALL


@pytest.fixture
def built(write, block):
    def built(signature, body="pass", before=""):
        source = f"""{block}\n{before}
class Model(nn.Module):
    def __init__(self, {signature}):
        super().__init__()
        self.given = dict(locals())
        {body}
"""
        module = vars(Project(write("a.py", source)).load())
        call = Call(module["Model"], SMALL, module)
        return build(call.source, module, call.names)

    return built


@pytest.mark.parametrize(
    ("signature", "values"),
    [
        ("h, d_model, N=6, dropout=0.0", [4, 48, 2, 0.1]),
        ("*, dim, depth, dim_head=64, mlp_dim, pool='cls'", [48, 2, 12, 80, "cls"]),
        ("hidden_dim, ff_dim, n_src_vocab, pad_idx", [48, 80, 50, 0]),
        ("embed_dim, hidden_dim, max_len=5000, eps=1e-6", [48, 80, 200, 1e-6]),
        ("image_size, patch_size, in_channels, d_k=None, bias=False", [32, 8, 3, None, False]),
        ("layers, device='cuda', forward_expansion=2", [2, "cpu", 2]),
    ],
)
def test_sizes_go_by_name(built, signature, values):
    given = built(signature).given
    names = [each.split("=")[0] for each in signature.split(", ") if each != "*"]
    assert [given[name] for name in names] == values


@pytest.mark.parametrize(
    ("signature", "before"),
    [
        ("config", ""),
        ("c: C", "from dataclasses import dataclass\n@dataclass\nclass C:\n dim: int\n heads: int"),
        ("config", "class Config:\n dim = 768\n heads = 12"),
        ("cfg", "import typing\nclass C(typing.NamedTuple):\n dim: int = 768\n heads: int = 12"),
        ("config", "class Config:\n def __init__(self):\n  self.dim, self.heads = 768, 12"),
    ],
)
def test_a_config_object_is_small_too(built, signature, before):
    name = signature.partition(":")[0]
    assert built(signature, f"self.sizes = {name}.dim, {name}.heads", before).sizes == (48, 4)


@pytest.mark.parametrize(("before", "bias"), [("", True), ("C = dict(dim=9, qkv_bias=0)", 0)])
def test_a_config_may_be_a_dict(built, before, bias):
    assert built("cfg", "self.sizes = cfg['dim'], cfg['qkv_bias']", before).sizes == (48, bias)


def test_a_config_may_be_nested(built):
    body = "self.sizes = opt.body['num_heads'], opt.body.mlp_dim, opt.weights is None"
    assert built("opt", body).sizes == (4, 80, True)


def test_ready_made_parts(built):
    signature = "embedding: nn.Embedding, self_attn, layers: nn.ModuleList, norm, block"
    given = built(signature, "self.made = block(8, 2, 4)").given
    kinds = [type(given[name]).__name__ for name in ("embedding", "self_attn", "norm")]
    assert kinds == ["Embedding", "Attention", "LayerNorm"]
    first, second = given["layers"]
    assert first is not second and type(first) is given["block"]


def test_keywords_that_are_handed_on(built):
    model = built("num_layers, **rest", "self.block = Block(d_ff=7, **rest)")
    assert model.given["rest"] == {"d_model": 48, "n_heads": 4}


def test_a_gpu_becomes_the_cpu(built):
    assert built("dim", "self.table = torch.ones(dim).cuda()").table.is_cpu


@pytest.mark.parametrize(
    "call", ["nn.Linear(10**6, 10**6)", "nn.ModuleList(nn.Linear(4000, 4000) for _ in range(15))"]
)
def test_a_large_model_is_refused_before_it_is_allocated(call, monkeypatch):
    filled = []
    monkeypatch.setattr(torch.nn.Linear, "reset_parameters", lambda m: filled.append(m.weight))
    with pytest.raises(NotLoaded, match="200,000,000 parameters"):
        build(call, {})
    assert all(weight.is_meta for weight in filled)
