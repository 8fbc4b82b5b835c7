"""Readers' functions that are proved at every size, and those that the prover casts doubt on."""

import math
import re
import time

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from encoder_lib.diagnose import diagnose
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.proving import prove
from encoder_lib.diagnose.trial import try_function
from encoder_lib.messages import set_language

sdpa = F.scaled_dot_product_attention


def patiently(part, function, seconds=30):
    """A busy machine must not decide whether a proof is found."""
    return try_function(part, function, proof_seconds=seconds)[0]


def multi_head(x, w_q, w_k, w_v, w_o, n_heads):
    batch, tokens, d_model = x.shape
    q, k, v = ((x @ w).reshape(batch, tokens, n_heads, -1).transpose(1, 2) for w in (w_q, w_k, w_v))
    z = (q @ k.transpose(-2, -1) / math.sqrt(d_model // n_heads)).softmax(dim=-1) @ v
    return z.transpose(1, 2).reshape(batch, tokens, d_model) @ w_o


def positional_encoding(length, d_model):
    angles = torch.arange(length)[:, None] * 10000 ** (-torch.arange(0, d_model, 2) / d_model)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).reshape(length, d_model)


def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(dim=-1, keepdim=True)
    variance = (centred**2).mean(dim=-1, keepdim=True)
    return weight * centred / torch.sqrt(variance + eps) + bias


SOLUTIONS = {
    "attention": lambda q, k, v: (q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])).softmax(-1) @ v,
    "masked_attention": lambda q, k, v, padding: filled(-math.inf)(q, k, v, padding),
    "multi_head": multi_head,
    "positional_encoding": positional_encoding,
    "layer_norm": layer_norm,
    "feed_forward": lambda x, w1, b1, w2, b2: torch.relu(x @ w1 + b1) @ w2 + b2,
    "encoder_block": lambda x, a, f, norm1, norm2: norm2((y := norm1(x + a(x))) + f(y)),
}


@pytest.mark.parametrize("part", PARTS)
def test_each_part_written_plainly_in_torch_is_proved(part):
    report = patiently(part, SOLUTIONS[part])
    assert (report.verdict, report.proved, report.warnings) == ("correct", True, [])
    assert "your code needs" not in str(report)


def filled(fill):
    def attend(q, k, v, padding):
        scores = q @ k.mT / math.sqrt(q.shape[-1])
        return scores.masked_fill(padding[:, None], fill).softmax(-1) @ v

    return attend


def weights_first(value, key, query):
    weights = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)
    return weights, weights @ value


def table(length, d):
    rates = torch.exp(torch.arange(0, d, 2) * (-math.log(10000.0) / d))
    angles, rows = torch.arange(length)[:, None] * rates, torch.zeros(length, d)
    rows[:, 0::2], rows[:, 1::2] = angles.sin(), angles.cos()
    return rows[None]


@pytest.mark.parametrize(
    ("part", "function", "condition"),
    [
        ("attention", weights_first, None),
        ("positional_encoding", table, "d_model is even"),
        ("layer_norm", lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps), "ε > 0"),
        (
            "masked_attention",
            lambda q, k, v, p: filled(-math.inf)(q, k, v, p) * ~p[..., None],
            "every sentence has a real token",
        ),
    ],
)
def test_other_ways_to_write_it_are_proved(part, function, condition):
    report = patiently(part, function)
    assert report.proved and report.conditions[:1] == [condition] * bool(condition)


def test_a_condition_that_the_code_adds_is_shown_in_either_language():
    def not_one(q, k, v):
        assert q.shape[1] > 1
        return sdpa(q, k, v)

    set_language("zh")
    try:
        report = patiently("attention", not_one)
    finally:
        set_language("en")
    assert report.proved and report.warnings == ["fails-on-one"]
    assert re.fullmatch("你的代码要求 `.*tokens.*`", *report.conditions)


def bounded(q, k, v):
    assert q.shape[1] <= 2000
    return sdpa(q, k, v)


def with_an_eps(q, k, v):
    powers = (q @ k.mT / math.sqrt(q.shape[-1])).exp()
    return powers / (powers.sum(-1, keepdim=True) + 1e-6) @ v


@pytest.mark.parametrize(
    ("part", "function"),
    [
        *(("masked_attention", filled(fill)) for fill in (-1e9, -1e4, -20)),
        ("attention", with_an_eps),
        ("attention", bounded),
        ("attention", lambda q, k, v: torch.stack([sdpa(q[b], k[b], v[b]) for b in range(len(q))])),
        ("feed_forward", lambda x, w1, b1, w2, b2: np.maximum(x @ w1 + b1, 0) @ w2 + b2),
    ],
)
def test_sound_code_that_cannot_be_proved_stays_correct(part, function):
    report = patiently(part, function)
    assert (report.verdict, report.proved, report.conditions) == ("correct", False, [])


@pytest.mark.parametrize(
    ("part", "function"),
    [
        ("attention", lambda q, k, v: sdpa(q, k[:, :2000], v[:, :2000])),
        ("attention", lambda q, k, v: v if q.shape[1] == 13 else sdpa(q, k, v)),
        ("positional_encoding", lambda n, d: table(n, d) * (1 if n <= 10_000 else 0)),
        ("feed_forward", lambda x, w1, b1, w2, b2: (x @ w1 + b1).clamp(0, 2000) @ w2 + b2),
    ],
)
def test_what_only_the_prover_suspects_is_confirmed_and_wrong(part, function):
    assert patiently(part, function, seconds=None).verdict == "correct"
    report = patiently(part, function, seconds=3)
    assert (report.verdict, report.proved) == ("wrong", False) and report.example


@pytest.mark.parametrize(
    "block",
    [
        lambda x, a, f, m, n: n(x + f(m(x + a(x)))),
        lambda x, a, f, m, n: n((y := m(x + a(2 * x))) + f(y)),
        lambda x, a, f, m, n: n((y := m(x + a(x))) + f(y)) + a(x) - a(2 * x),
    ],
)
def test_unknown_sub_layers_do_not_let_a_wrong_block_be_proved(block):
    assert not prove("encoder_block", block, "torch.float64", 30).proved


def test_a_function_that_keeps_a_table_still_works_afterwards():
    kept = None

    def cached(length, d):
        nonlocal kept
        if kept is None or kept.shape[1] < length or kept.shape[2] != d:
            kept = table(length, d)
        return kept[:, :length]

    assert patiently("positional_encoding", cached).verdict == "correct"
    assert torch.equal(cached(3, 4), table(3, 4))


def test_a_proof_that_runs_out_of_time_leaves_the_check():
    def slow_on_symbols(q, k, v):
        while type(q) is not torch.Tensor and not isinstance(q, np.ndarray):
            time.sleep(0.01)
        return sdpa(q, k, v)

    start = time.monotonic()
    report = diagnose("attention", slow_on_symbols)
    assert (report.verdict, report.proved) == ("correct", False)
    assert time.monotonic() - start < 10
