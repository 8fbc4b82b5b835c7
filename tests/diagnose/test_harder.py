"""Code that is right on mild inputs: what is wrong on others, and what is only fragile."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from encoder_lib.diagnose.trial import try_function

sdpa = F.scaled_dot_product_attention


def check(part, function):
    return try_function(part, function, proof_seconds=None)[0]


def attention(change=lambda s: s, softmax=lambda s: s.softmax(-1), fill=-math.inf):
    def attend(q, k, v, padding=None):
        scores = change(q @ k.mT / math.sqrt(q.shape[-1]))
        if padding is not None:
            scores = scores.masked_fill(padding[:, None], fill)
        return softmax(scores) @ v

    return attend


def heads(attend):
    def multi_head(x, w_q, w_k, w_v, w_o, h):
        q, k, v = ((x @ w).unflatten(-1, (h, -1)).transpose(1, 2) for w in (w_q, w_k, w_v))
        return attend(q, k, v).transpose(1, 2).flatten(2) @ w_o

    return multi_head


def in_chunks(size):
    def attend(q, k, v):
        pieces = zip(*(x.split(size, -2) for x in (q, k, v)), strict=True)
        return torch.cat([sdpa(*piece) for piece in pieces], -2)

    return attend


def between_first_and_last(q, k, v, padding):
    real = (~padding).int()
    inside = (real.cumsum(1) > 0) & (real.flip(1).cumsum(1).flip(1) > 0)
    return sdpa(q, k, v, inside[:, None])


def zero_means_hidden(q, k, v, padding):
    scores = q @ k.mT / q.shape[-1] ** 0.5 * ~padding[:, None]
    return scores.masked_fill(scores == 0, -1e9).softmax(-1) @ v


def table(length, d, position=lambda p: p, columns=None):
    angles = position(torch.arange(length))[:, None] / 10000 ** (torch.arange(0, d, 2) / d)
    rows = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
    rows[:, columns or d :] = 0
    return rows


def norm(x, weight, bias, eps):
    return F.layer_norm(x, weight.shape, weight, bias, eps)


def network(activation):
    return lambda x, w1, b1, w2, b2: activation(x @ w1 + b1) @ w2 + b2


def block(x, attend, feed_forward, norm1, norm2):
    x = norm1(x + attend(x))
    return norm2(x + feed_forward(x))


def by_hand(s, eps=0):
    return s.exp() / (s.exp().sum(-1, keepdim=True) + eps)


CHANGED_SCORES = [
    attention(lambda s: s.clamp(-6, 6)),
    attention(lambda s: s.clamp(min=-8)),
    attention(lambda s: s.clamp(-50, 50), by_hand),
    attention(lambda s: s.masked_fill(s == 0, -1e9)),
]
ATTENDING = ["attention", "masked_attention"]
WRONG = [
    *((part, function) for part in ATTENDING for function in CHANGED_SCORES),
    *(("multi_head", heads(function)) for function in CHANGED_SCORES),
    *(("attention", in_chunks(size)) for size in (16, 32, 64, 512)),
    ("multi_head", heads(in_chunks(64))),
    ("attention", lambda q, k, v: sdpa(q, k[:, :1024], v[:, :1024])),
    ("attention", lambda q, k, v: sdpa(q, k, v, scale=min(q.shape[-1], 64) ** -0.5)),
    ("attention", lambda q, k, v: sdpa(q, k, v).clamp(-10, 10)),
    ("attention", lambda q, k, v: sdpa(q, k, v)[:64]),
    ("masked_attention", between_first_and_last),
    ("masked_attention", zero_means_hidden),
    ("multi_head", lambda x, q, k, v, o, h: heads(sdpa)(x, q, k, v, o, 1 if h > 8 else h)),
    (
        "multi_head",
        heads(lambda q, k, v: sdpa(q, k, v) * (torch.arange(len(q[0])) < 64)[:, None, None]),
    ),
    ("positional_encoding", lambda n, d: table(n, d, lambda p: p % 512)),
    ("positional_encoding", lambda n, d: table(n, d, lambda p: p.clamp(max=2047))),
    ("positional_encoding", lambda n, d: table(n, d, lambda p: p.bfloat16().float())),
    ("positional_encoding", lambda n, d: table(n, d, columns=512)),
    ("layer_norm", lambda x, w, b, eps: norm(x, w.abs(), b, eps)),
    ("layer_norm", lambda x, w, b, eps: norm(x.clamp(-100, 100), w, b, eps)),
    ("layer_norm", lambda x, w, b, e: F.layer_norm(x, w.shape, eps=e).clamp(-5, 5) * w + b),
    ("feed_forward", network(lambda h: h.clamp(0, 50))),
    ("feed_forward", network(lambda h: F.gelu(h).clamp(max=50))),
    ("feed_forward", lambda x, a, b, c, d: (x @ a + b).relu()[..., :2048] @ c[:2048] + d),
    ("encoder_block", lambda x, *steps: block(x.clamp(-100, 100), *steps)),
    ("encoder_block", lambda x, a, *steps: block(x, lambda y: a(y).clamp(-6, 6), *steps)),
]


@pytest.mark.parametrize(("part", "function"), WRONG)
def test_what_only_a_harder_input_shows_is_wrong_with_no_name(part, function):
    report = check(part, function)
    assert (report.verdict, report.causes, report.hints) == ("wrong", [], []), report
    assert len(report.to_json()) < 20_000 and report.lines[""].path == __file__


def test_the_report_says_which_input_it_took():
    assert "wrong at this one: q (2, 70, 4)" in str(check("attention", in_chunks(64)))
    assert "between real tokens" in str(check("masked_attention", between_first_and_last))


def test_a_named_mistake_keeps_its_name_under_a_clamp():
    report = check("attention", attention(lambda s: s.clamp(-20, 20), lambda s: s.softmax(1)))
    assert report.causes == ["softmax-over-queries"]


def test_a_limit_that_raises_leaves_it_unchecked():
    def short(q, k, v):
        assert q.shape[1] <= 512
        return sdpa(q, k, v)

    report = check("attention", short)
    assert report.verdict == "unchecked" and "lift the limit" in str(report)


def in_loops(q, k, v):
    out = torch.zeros_like(v)
    for b in range(q.shape[0]):
        for i in range(q.shape[1]):
            scores = torch.stack([q[b, i] @ key for key in k[b]]) / math.sqrt(q.shape[2])
            for j, weight in enumerate(scores.softmax(0)):
                out[b, i] += weight * v[b, j]
    return out


def test_loops_are_spared_the_largest_inputs_and_the_report_says_so():
    report = check("attention", in_loops)
    assert report.verdict == "correct" and "were left out" in str(report)


def scales_in_place(q, k, v):
    q /= q.shape[-1] ** 0.5
    return sdpa(q, k, v, scale=1)


def adds_in_place(x, attend, feed_forward, norm1, norm2):
    x += attend(x)
    x = norm1(x)
    return norm2(x + feed_forward(x))


def in_numpy(q, k, v):
    powers = np.exp(q @ k.swapaxes(1, 2) / q.shape[-1] ** 0.5)
    return powers / powers.sum(-1)[..., None] @ v


def through_numpy(x, w1, b1, w2, b2):
    return torch.from_numpy(np.maximum((x @ w1 + b1).detach().numpy(), 0)) @ w2 + b2


def in_float32(function):
    return lambda *given: function(
        *(x.float() if torch.is_tensor(x) and x.is_floating_point() else x for x in given)
    )


@pytest.mark.parametrize(
    ("part", "function", "warnings"),
    [
        *((part, in_float32(attention(fill=-1e4)), "") for part in ATTENDING),
        ("multi_head", in_float32(heads(attention())), ""),
        ("attention", attention(softmax=lambda s: by_hand(s - s.amax(-1, True).detach())), ""),
        ("attention", attention(softmax=lambda s: by_hand(s - s.amax(-1, True), 1e-6)), ""),
        ("attention", attention(lambda s: s.clamp(-1e4, 1e4)), ""),
        ("positional_encoding", table, ""),
        ("layer_norm", in_float32(norm), ""),
        ("feed_forward", in_float32(network(F.gelu)), ""),
        ("feed_forward", network(lambda h: np.maximum(h, 0)), ""),
        ("feed_forward", network(torch.relu_), ""),
        ("encoder_block", block, ""),
        ("attention", in_numpy, "softmax-overflows"),
        ("attention", attention(softmax=lambda s: by_hand(s).nan_to_num()), "softmax-overflows"),
        ("multi_head", in_float32(heads(attention(softmax=by_hand))), "softmax-overflows"),
        (
            "masked_attention",
            in_float32(attention(softmax=lambda s: by_hand(s, 1e-9), fill=-1e4)),
            "softmax-overflows",
        ),
        *(
            (part, wrap(attention(softmax=softmax)), "softmax-shift-shared")
            for part, wrap in [*((part, in_float32) for part in ATTENDING), ("multi_head", heads)]
            for softmax in (
                lambda s: by_hand(s - s.max()),
                lambda s: by_hand(s - s.amax((-2, -1), True)).nan_to_num(),
            )
        ),
        ("masked_attention", attention(fill=-20), "mask-fill-small"),
        ("masked_attention", attention(fill=-100), "mask-fill-small"),
        (
            "masked_attention",
            lambda q, k, v, p: sdpa(q, k, v, -30 * p[:, None].to(q.dtype)),
            "mask-fill-small",
        ),
        (
            "masked_attention",
            attention(softmax=by_hand, fill=-20),
            "softmax-overflows mask-fill-small",
        ),
        ("attention", scales_in_place, "changes-its-input"),
        ("encoder_block", adds_in_place, "changes-its-input"),
        ("attention", lambda q, k, v: sdpa(q, k, v).squeeze(), "fails-on-one"),
        ("layer_norm", lambda *given: norm(*given).squeeze(1), "fails-on-one"),
        ("positional_encoding", lambda n, d: table(n, d).squeeze(), "fails-on-one"),
        ("attention", attention(torch.Tensor.detach), "no-gradient"),
        ("layer_norm", lambda x, w, b, eps: norm(x, w.data, b, eps), "no-gradient"),
        ("feed_forward", through_numpy, "no-gradient"),
        ("encoder_block", lambda x, a, *s: block(x, lambda y: a(y).detach(), *s), "no-gradient"),
    ],
)
def test_sound_code_stays_sound_with_the_warnings_that_it_earns(part, function, warnings):
    report = check(part, function)
    assert report.verdict in ("correct", "variant"), report
    assert report.warnings == warnings.split()
