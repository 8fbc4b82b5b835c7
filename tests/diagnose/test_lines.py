"""The line that a report points at. Each function marks it with the id, or with "?" for none."""

import inspect
import math
import sys
from functools import partial

import numpy as np
import pytest
import torch

from encoder_lib.diagnose import diagnose

CASES = []


def case(part):
    def add(function):
        CASES.append(pytest.param(part, function, id=function.__name__))
        return function

    return add


def softmax(scores):
    powers = np.exp(scores - np.max(scores, axis=-1, keepdims=True))
    return powers / np.sum(powers, axis=-1, keepdims=True)


@case("attention")
def two_mistakes(q, k, v):
    scores = q @ k.transpose(1, 2)
    scores = scores / q.shape[-1]  # scale-by-d-k
    weights = scores.softmax(dim=1)  # softmax-over-queries
    return weights @ v


@case("attention")
def unscaled_in_numpy(q, k, v):
    scores = np.einsum("bid,bjd->bij", q, k)
    weights = softmax(scores)  # no-scale
    return weights @ v


@case("attention")
def in_a_loop(q, k, v):
    out = torch.zeros_like(v)
    for b in range(len(q)):
        for i in range(q.shape[1]):
            scores = k[b] @ q[b, i]
            scores = scores / q.shape[-1]  # scale-by-d-k
            out[b, i] = scores.softmax(0) @ v[b]
    return out


@case("attention")
def clamped(q, k, v):
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    scores = scores.clamp(-6, 6)  # ?
    weights = scores.softmax(-1)
    return weights @ v


@case("attention")
def hides_zeros(q, k, v):
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    scores = scores.masked_fill(scores == 0, -1e9)  # ?
    weights = scores.softmax(-1)
    return weights @ v


@case("attention")
def sigmoid_for_softmax(q, k, v):
    keys = k.transpose(1, 2)
    scores = q @ keys / math.sqrt(q.shape[-1])
    weights = scores.sigmoid()  # ?
    return weights @ v


@case("attention")
def returns_the_weights(q, k, v):
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    return scores.softmax(-1)  # ?


@case("masked_attention")
def inverted(q, k, v, mask):
    scores = q.float() @ k.float().mT / math.sqrt(q.shape[-1])
    mask = mask[:, None]
    scores.masked_fill_(mask == 0, -1e9)  # mask-inverted
    weights = scores.softmax(-1)
    return weights @ v.float()


@case("masked_attention")
def zero_fill_in_numpy(q, k, v, padding):
    scores = np.matmul(q, k.transpose(0, 2, 1)) / np.sqrt(q.shape[-1])
    scores = np.where(padding[:, None], 0, scores)  # mask-fill-zero
    return softmax(scores) @ v


@case("multi_head")
def scrambled(x, w_q, w_k, w_v, w_o, h):
    b, t, d = x.shape

    def split(y):
        return y.view(b, h, t, d // h)  # heads-split-without-transpose

    q, k, v = x @ w_q, x @ w_k, x @ w_v
    q, k, v = split(q), split(k), split(v)
    z = (q @ k.mT / math.sqrt(d // h)).softmax(-1) @ v
    z = z.reshape(b, t, d)  # heads-merged-without-transpose
    return z @ w_o


@case("multi_head")
def reused(x, w_q, w_k, w_v, w_o, h):
    q = (x @ w_q).unflatten(-1, (h, -1)).transpose(1, 2)
    k = (x @ w_k).unflatten(-1, (h, -1)).transpose(1, 2)
    v = (x @ w_k).unflatten(-1, (h, -1)).transpose(1, 2)  # projection-reused
    scores = q @ k.mT / math.sqrt(x.shape[-1])  # scale-by-d-model
    z = scores.softmax(-1) @ v
    return z.transpose(1, 2).flatten(2) @ w_o


@case("positional_encoding")
def wrong_sign(length, d):
    table = torch.zeros(length, d)
    position = torch.arange(length).float()[:, None]
    rates = torch.exp(torch.arange(0, d, 2) * math.log(10000) / d)
    table[:, 0::2] = torch.sin(position * rates)  # exponent-sign
    table[:, 1::2] = torch.cos(position * rates)
    return table


@case("positional_encoding")
def floored_in_loops(length, d):
    table = np.zeros((length, d))
    for pos in range(length):
        for i in range(d // 2):
            angle = pos / 10000 ** (2 * i // d)  # exponent-floored
            table[pos, 2 * i] = math.sin(angle)
            table[pos, 2 * i + 1] = math.cos(angle)
    return table


@case("layer_norm")
def by_std(x, weight, bias, eps):
    mean = x.mean(-1, keepdim=True)
    std = x.std(-1, keepdim=True)  # unbiased-variance
    normalised = (x - mean) / (std + eps)  # eps-outside-root
    return weight * normalised + bias


@case("layer_norm")
def positive_gain(x, weight, bias, eps):
    gain = weight.abs()  # ?
    normalised = torch.nn.functional.layer_norm(x, weight.shape, eps=eps)
    return gain * normalised + bias


@case("feed_forward")
def smooth(x, w1, b1, w2, b2):
    hidden = x @ w1 + b1
    hidden = torch.nn.functional.gelu(hidden)  # gelu
    return hidden @ w2 + b2


@case("encoder_block")
def one_norm(x, attend, feed_forward, norm1, norm2):
    middle = norm1(x + attend(x))
    total = x + feed_forward(middle)  # residual-from-block-input
    out = norm1(total)  # norm-shared
    return out


@case("encoder_block")
def skip_from_the_norm(x, attend, feed_forward, norm1, norm2):
    x = norm1(x)  # residual-from-normalised
    h = x + attend(x)
    return h + feed_forward(norm2(h))


@pytest.mark.parametrize(("part", "function"), CASES)
def test_the_line_is_the_marked_one(part, function):
    source, first = inspect.getsourcelines(function)
    marked = {
        line.partition("# ")[2].strip().replace("?", ""): number
        for number, line in enumerate(source, first)
        if "# " in line
    }
    report = diagnose(part, function)
    assert {name: line.number for name, line in report.lines.items()} == marked, report
    assert {line.path for line in report.lines.values()} == {__file__}


def test_a_library_function_has_no_line_of_the_readers():
    unscaled = partial(torch.nn.functional.scaled_dot_product_attention, scale=1)
    report = diagnose("attention", unscaled)
    assert (report.causes, report.lines) == (["no-scale"], {})


def test_a_debuggers_trace_function_is_put_back():
    def debugger(*_):
        return None

    before = sys.gettrace()
    sys.settrace(debugger)
    try:
        diagnose("attention", clamped)
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(before)
