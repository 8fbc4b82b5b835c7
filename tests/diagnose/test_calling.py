"""Functions that follow another convention for their parameters or their result."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F

from encoder_lib.diagnose.trial import try_function

sdpa = F.scaled_dot_product_attention


def check(part, function):
    return try_function(part, function, proof_seconds=None)[0]


def weights_first(q, k, v):
    weights = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1)
    return weights, weights @ v


@torch.no_grad()
def decorated(values, keys, queries):
    return sdpa(queries, keys, values)


def mask_after_dropout(query, key, value, dropout=0.0, hide=None):
    return sdpa(query, key, value, ~hide[:, None], dropout)


def table(d_model, max_len=5000, base=10000):
    angles = torch.arange(max_len)[:, None] / base ** (torch.arange(0, d_model, 2) / d_model)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def block(x, norm1, self_attn, norm2, mlp):
    x = norm1(x + self_attn(x))
    return norm2(x + mlp(x))


@pytest.mark.parametrize(
    ("part", "function"),
    [
        ("attention", weights_first),
        ("attention", lambda q, k, v: list(weights_first(q, k, v))),
        ("attention", lambda q, k, v: {"weights": None, "output": sdpa(q, k, v)}),
        ("attention", lambda v, k, q: sdpa(q, k, v)),
        ("attention", lambda K, Q, V, mask=None: sdpa(Q, K, V, mask)),
        ("attention", lambda *, value, query, key: sdpa(query, key, value)),
        ("attention", lambda a, *, b, c, scale=None: sdpa(a, b, c, scale=scale)),
        ("attention", lambda k, q, v: sdpa(k, q, v)),  # odd names, in the usual order
        ("attention", decorated),
        ("masked_attention", lambda q, k, v, *, mask=None: sdpa(q, k, v, ~mask[:, None])),
        (
            "masked_attention",
            lambda q, k, v, mask=None, padding_mask=None: sdpa(q, k, v, ~padding_mask[:, None]),
        ),
        ("masked_attention", mask_after_dropout),
        ("positional_encoding", table),
        ("positional_encoding", lambda a, b: table(a, b)),
        ("positional_encoding", lambda length, d_model: table(d_model, length)[:, None]),
        ("layer_norm", lambda x, eps, gamma, beta: F.layer_norm(x, beta.shape, gamma, beta, eps)),
        ("feed_forward", lambda x, W1, W2, b1, b2: (x @ W1 + b1).relu() @ W2 + b2),
        ("encoder_block", block),
    ],
)
def test_another_convention_is_correct(part, function):
    report = check(part, function)
    assert report.verdict == "correct", report


def test_a_mistake_keeps_its_name_in_another_order_and_the_order_is_told():
    report = check("attention", lambda v, k, q: sdpa(q, k, v, scale=1))
    assert (report.causes, report.hints) == (["no-scale"], [])
    assert "called with (v, k, q)" in str(report)
    assert check("positional_encoding", partial(table, base=1e8)).causes == ["exponent-doubled"]


def test_a_transposed_table_is_not_taken_for_another_order():
    report = check("positional_encoding", lambda a, b: table(b, a).T)
    assert (report.verdict, report.problem.kind) == ("wrong", "shape")


def test_a_setting_is_not_given_the_mask():
    report = check("masked_attention", lambda q, k, v, scale=None: sdpa(q, k, v))
    assert (report.verdict, report.problem.kind) == ("unchecked", "signature")
