"""Code as readers write it. None of it is made from the checker's own formulas."""

import math
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from encoder_lib.diagnose import diagnose
from encoder_lib.diagnose.catalogue import HINTS, VARIANTS
from encoder_lib.diagnose.matching import explanations
from encoder_lib.diagnose.trial import try_function

sdpa = F.scaled_dot_product_attention


def scores(q, k):
    return q @ k.transpose(-2, -1) / math.sqrt(q.size(-1))


def np_scores(q, k):
    return np.einsum("...id,...jd->...ij", q, k) / np.sqrt(q.shape[-1])


def np_softmax(s, axis=-1):
    e = np.exp(s - np.max(s, axis=axis, keepdims=True))
    return e / np.sum(e, axis=axis, keepdims=True)


def filled(fill, mask=lambda p: p[:, None], dim=-1):
    return lambda q, k, v, p: scores(q, k).masked_fill(mask(p), fill).softmax(dim) @ v


def attention_in_loops(q, k, v):
    batch, tokens, width = q.shape
    result = []
    for b in range(batch):
        result.append([])
        for i in range(tokens):
            e = [math.exp(float(q[b][i] @ k[b][j]) / width**0.5) for j in range(tokens)]
            row = [sum(e[j] * float(v[b][j][c]) for j in range(tokens)) for c in range(width)]
            result[-1].append([entry / sum(e) for entry in row])
    return result


def attention_in_place(q, k, v):
    q /= q.shape[-1] ** 0.5
    weights = torch.bmm(q, k.transpose(1, 2)).exp_()
    weights /= weights.sum(2, keepdim=True)
    return weights @ v, weights


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout(0.1)

    def forward(self, query, key, value, mask=None):
        return self.dropout(scores(query, key).softmax(-1)) @ value


def renormalised(q, k, v, padding):
    weights = scores(q, k).softmax(-1) * ~padding[:, None]
    return weights / (weights.sum(-1, keepdim=True) + 1e-12) @ v


def sentence_by_sentence(q, k, v, padding):
    out = np.zeros_like(q)
    for b, real in enumerate(~padding):
        out[b, real] = np_softmax(np_scores(q[b, real], k[b, real])) @ v[b, real]
    return out


def fill_discarded(q, k, v, padding):
    s = scores(q, k)
    s.masked_fill(padding.unsqueeze(1), -1e9)
    return s.softmax(-1) @ v


def heads(attend=sdpa, split=None, merge=None):
    def multi_head(x, w_q, w_k, w_v, w_o, h):
        b, t, d = x.shape
        cut = split or (lambda y, b, t, h: y.view(b, t, h, -1).transpose(1, 2))
        z = attend(*(cut(x @ w, b, t, h) for w in (w_q, w_k, w_v)))
        return (merge or (lambda z: z.transpose(1, 2)))(z).reshape(b, t, d) @ w_o

    return multi_head


def heads_by_slices(x, w_q, w_k, w_v, w_o, h, root_of=None):
    parts = zip(*(np.split(np.matmul(x, w), h, axis=-1) for w in (w_q, w_k, w_v)), strict=True)
    root = np.sqrt(root_of(x) if root_of else x.shape[-1] // h)
    z = [np_softmax(q @ k.transpose(0, 2, 1) / root) @ v for q, k, v in parts]
    return np.concatenate(z, axis=-1) @ w_o


def heads_by_torch(x, w_q, w_k, w_v, w_o, h, batch_first=True):
    layer = nn.MultiheadAttention(x.shape[-1], h, bias=False, batch_first=batch_first)
    layer.in_proj_weight.copy_(torch.cat([w_q.T, w_k.T, w_v.T]))
    layer.out_proj.weight.copy_(w_o.T)
    return layer(x, x, x)


def heads_folded_into_batch(x, w_q, w_k, w_v, w_o, h):
    b, t, d = x.shape
    q, k, v = (np.dot(x, w).reshape(b * h, t, d // h) for w in (w_q, w_k, w_v))
    return (np_softmax(np_scores(q, k)) @ v).reshape(b, t, d) @ w_o


def heads_from_slices(x, w_q, w_k, w_v, w_o, h):
    size, outputs = x.shape[-1] // h, []
    for start in range(0, x.shape[-1], size):
        own = slice(start, start + size)
        outputs.append(sdpa(*(x[..., own] @ w[own, own] for w in (w_q, w_k, w_v))))
    return torch.cat(outputs, dim=-1) @ w_o


def heads_sharing_small_matrices(x, w_q, w_k, w_v, w_o, h, root_of=None):
    pieces = x.unflatten(-1, (h, -1)).transpose(1, 2)
    size = pieces.shape[-1]
    q, k, v = (pieces @ w[:size, :size] for w in (w_q, w_k, w_v))
    z = sdpa(q, k, v, scale=(root_of(x) if root_of else size) ** -0.5)
    return z.transpose(1, 2).flatten(2) @ w_o


def without_w_o(function):
    return lambda x, q, k, v, o, h: function(x, q, k, v, o * 0 + np.eye(len(o)), h)


def table_in_torch(length, d, first=0, factor=1, base=10000.0):
    position = torch.arange(first, first + length).unsqueeze(1)
    rate = torch.exp(factor * torch.arange(0, d, 2) * (-math.log(base) / d))
    table = torch.zeros(length, d)
    table[:, 0::2], table[:, 1::2] = torch.sin(position * rate), torch.cos(position * rate)
    return table.unsqueeze(0)


def table_in_lists(exponent, first=0, waves=(math.sin, math.cos)):
    return lambda length, d: [
        [waves[j % 2](pos / 10000 ** exponent(j, d)) for j in range(d)]
        for pos in range(first, first + length)
    ]


def table_from_rates(rates):
    def table(length, d):
        angles = torch.outer(torch.arange(length), rates(torch.arange(0, d, 2).float(), d))
        return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)

    return table


def table_in_halves(length, d, denominator=lambda half: half):
    angles = np.outer(range(length), 1e-4 ** (np.arange(d // 2) / denominator(d // 2)))
    return np.hstack([np.sin(angles), np.cos(angles)])


def norm_over(dim, correction=0):
    return lambda x, w, b, eps: (
        w
        * (x - x.mean(dim, keepdim=True))
        * torch.rsqrt(x.var(dim, keepdim=True, correction=correction) + eps)
        + b
    )


def norm_in_numpy(x, w, b, eps):
    """This runs on torch tensors too, where it would divide by n − 1."""
    mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
    return w * (x - mean) / np.sqrt(variance + eps) + b


def norm_by_std(x, w, b, eps, **options):
    return w * (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True, **options) + eps) + b


def norm_by_layer(x, w, b, eps):
    layer = nn.LayerNorm(x.shape[-1], eps=eps)
    layer.load_state_dict({"weight": w, "bias": b})
    return layer(x)


def norm_by_moments(x, w, b, eps):
    x = np.asarray(x, dtype=np.float32)
    mean = x.mean(-1)[..., None]
    return (x - mean) / np.sqrt((x * x).mean(-1)[..., None] - mean**2 + eps) * np.asarray(w) + b


def network(activation):
    return lambda x, w1, b1, w2, b2: activation(x @ w1 + b1) @ w2 + b2


def network_of_layers(x, w1, b1, w2, b2, middle=(nn.ReLU,)):
    layers = nn.Sequential(nn.Linear(*w1.shape), *(m() for m in middle), nn.Linear(*w2.shape))
    for layer, w, b in ((layers[0], w1, b1), (layers[-1], w2, b2)):
        layer.load_state_dict({"weight": w.T, "bias": b})
    return layers(x)


def block_in_place(x, attend, feed_forward, norm1, norm2):
    x += attend(x)
    x = norm1(x)
    x += feed_forward(x)
    return norm2(x)


def block_in_numpy(x, a, f, n1, n2):
    y = n1(np.add(np.array(x, dtype="float32"), a(x)))
    return n2(np.add(y, f(y)))


def block_keeping_residual(x, a, f, n1, n2):
    residual = x.clone()
    x = n1(residual + a(x))
    return n2(residual + f(x))


def rows(p):
    return p[:, :, None]


def rows_and_columns(p):
    return p[:, :, None] | p[:, None]


def padded_or_later(p):
    return p[:, None] | torch.ones(p.shape[1], p.shape[1], dtype=torch.bool).triu(1)


# part → the ids expected ("" is correct, "?" is wrong with no name) → functions
CASES = {
    "attention": {
        "": [
            sdpa,
            attention_in_loops,
            attention_in_place,
            Attention().eval(),
            lambda q, k, v: np_softmax(np_scores(q, k)) @ v,
            lambda q, k, v: sdpa(q.float(), k.float(), v.float())[None],
            lambda q, k, v: [sdpa(*each) for each in zip(q, k, v, strict=True)],
            lambda q, k, v: [sdpa(q, k, v), scores(q, k).softmax(-1)],
            lambda *qkv: sdpa(*(torch.tensor(x.tolist(), requires_grad=True) for x in qkv)),
        ],
        "no-scale": [partial(sdpa, scale=1), lambda q, k, v: np_softmax(q @ k.mT) @ v],
        "scale-by-d-k": [
            lambda q, k, v: sdpa(q, k, v, scale=1 / k.shape[2]),
            lambda q, k, v: np_softmax(np_scores(q / q.shape[-1] ** 0.5, k)) @ v,
        ],
        "scale-after-softmax": [
            lambda q, k, v: sdpa(q, k, v, scale=1) / q.shape[-1] ** 0.5,
            lambda q, k, v: (np_softmax(q @ k.mT) / np.sqrt(k.shape[-1])) @ v,
        ],
        "softmax-over-queries": [
            lambda q, k, v: scores(q, k).softmax(1) @ v,
            lambda q, k, v: np_softmax(np_scores(q, k), axis=-2) @ v,
        ],
        "attends-across-batch": [
            lambda *qkv: sdpa(*(x.transpose(0, 1) for x in qkv)).transpose(0, 1)
        ],
        "no-scale softmax-over-queries": [lambda q, k, v: (q @ k.mT).softmax(1) @ v],
        "scale-by-d-k scale-after-softmax": [lambda q, k, v: sdpa(q, k, v, scale=1) / q.shape[2]],
        "causal": [partial(sdpa, is_causal=True)],
        "no-scale causal": [partial(sdpa, is_causal=True, scale=1)],
        "scale-multiplied": [lambda q, k, v: sdpa(q, k, v, scale=q.shape[2] ** 0.5)],
        "scale-by-d-v": [lambda q, k, v: sdpa(q, k, v, scale=v.shape[2] ** -0.5)],
        "softmax-missing": [lambda q, k, v: scores(q, k) @ v],
        "softmax-over-leading-axis": [lambda q, k, v: F.softmax(scores(q, k)) @ v],
        "queries-and-keys-swapped": [lambda q, k, v: sdpa(k, q, v)],
        "?": [
            lambda q, k, v: sdpa(q * 1.01, k, v),
            lambda q, k, v: sdpa(q * 0.99, k, v),
            lambda q, k, v: sdpa(q, k, v, scale=0.5),  # right for one width only
            lambda q, k, v: sdpa(q, k, v, scale=q.shape[1] ** -0.5),
            lambda q, k, v: sdpa(q, k, v, torch.ones(q.shape[1], q.shape[1]).triu() > 0),
            lambda q, k, v: sdpa(q, k, k),
            lambda q, k, v: scores(q, k).sigmoid() @ v,
            lambda q, k, v: (q @ k.mT * 1.01).softmax(1) @ v,
            lambda q, k, v: v,
            lambda q, k, v: v * 0,
        ],
    },
    "masked_attention": {
        "": [
            *map(filled, (-math.inf, -1e4, -1e9, torch.finfo(torch.float32).min)),
            filled(-1e9, rows_and_columns),
            renormalised,
            sentence_by_sentence,
            lambda q, k, v, p: sdpa(q, k, v, attn_mask=~p[:, None]) * ~rows(p),
            lambda q, k, v, p: filled(-math.inf, rows_and_columns)(q, k, v, p).nan_to_num(),
            lambda q, k, v, p: filled(-1e9)(*(x * ~rows(p) for x in (q, k, v)), p),
            lambda q, k, v, p: np_softmax(np_scores(q, k) - 1e9 * p[:, None]) @ v,
            lambda q, k, v, p: (scores(q, k).float() - 1e4 * p[:, None]).softmax(-1) @ v.float(),
        ],
        "mask-ignored": [fill_discarded, lambda q, k, v, p: np_softmax(np_scores(q, k)) @ v],
        "mask-inverted": [
            *(filled(fill, lambda p: p[:, None] == 0) for fill in (-math.inf, -1e4, -1e9)),
            lambda q, k, v, p: sdpa(q, k, v, attn_mask=p[:, None]),
            lambda q, k, v, p: np_softmax(np_scores(q, k) + (1 - p[:, None]) * -1e9) @ v,
            lambda q, k, v, p: (scores(q, k).float() - 1e9 * ~p[:, None]).softmax(-1) @ v.float(),
            lambda q, k, v, p: (scores(q, k).float() - 1e4 * ~p[:, None]).softmax(-1) @ v.float(),
            lambda q, k, v, p: filled(-math.inf)(q, k, v, ~p) * ~rows(p),
            lambda q, k, v, p: renormalised(q, k, v, ~p),
        ],
        "mask-fill-zero": [
            *map(filled, (0, 1e-9, -1e-9, -1e-4)),
            lambda q, k, v, p: np_softmax(np_scores(q, k) * ~p[:, None]) @ v,
            lambda q, k, v, p: sdpa(q, k * ~rows(p), v),
            filled(0, rows_and_columns),
        ],
        "mask-after-softmax": [
            lambda q, k, v, p: scores(q, k).softmax(-1).masked_fill(p[:, None], 0) @ v,
            lambda q, k, v, p: scores(q, k).softmax(-1).masked_fill(p[:, None], -1e9) @ v,
            lambda q, k, v, p: scores(q, k).softmax(-1).masked_fill(p[:, None], -math.inf) @ v,
            lambda q, k, v, p: np_softmax(np_scores(q, k)) @ (v * ~rows(p)),
        ],
        "mask-on-queries": [
            *(filled(fill, rows) for fill in (-math.inf, -1e9, -1e4)),
            filled(-math.inf, rows_and_columns),
            lambda q, k, v, p: sdpa(q, k, v, attn_mask=~rows(p)),
            lambda q, k, v, p: np_softmax(np.where(rows(p), -1e30, np_scores(q, k))) @ v,
        ],
        "softmax-over-queries": [
            filled(-math.inf, dim=1),
            filled(-1e9, dim=1),
            lambda q, k, v, p: (scores(q, k).float() - 1e4 * p[:, None]).softmax(1) @ v.float(),
            lambda q, k, v, p: np_softmax(np_scores(q, k) - 1e4 * p[:, None], 1) @ v,
        ],
        "no-scale": [lambda q, k, v, p: sdpa(q, k, v, attn_mask=~p[:, None], scale=1)],
        "mask-inverted mask-fill-zero": [
            filled(1e-9, lambda p: ~p[:, None]),
            lambda q, k, v, p: (scores(q, k) * p[:, None]).softmax(-1) @ v,
        ],
        "mask-inverted mask-after-softmax": [
            lambda q, k, v, p: (scores(q, k).softmax(-1) * p[:, None]) @ v
        ],
        "mask-inverted mask-on-queries": [
            filled(fill, lambda p: ~rows(p)) for fill in (-math.inf, -1e9)
        ],
        "no-scale mask-ignored": [lambda q, k, v, p: sdpa(q, k, v, scale=1)],
        "softmax-over-queries mask-ignored": [lambda q, k, v, p: scores(q, k).softmax(1) @ v],
        "softmax-over-queries mask-on-queries": [filled(-math.inf, rows, dim=1)],
        "causal": [filled(fill, padded_or_later) for fill in (-math.inf, -1e9, -1e4)],
        "mask-ignored causal": [lambda q, k, v, p: sdpa(q, k, v, is_causal=True)],
        "mask-added": [lambda q, k, v, p: sdpa(q, k, v, attn_mask=p[:, None].to(q.dtype))],
        "?": [
            filled(-5),
            filled(1e9),
            filled(math.inf),
            filled(-1e9, lambda p: p[:1, None]),
            filled(-1e9, lambda p: p.flip(1)[:, None]),
            lambda q, k, v, p: filled(-1e9)(q * 1.01, k, v, p),
            lambda q, k, v, p: (scores(q, k) + p[:, None] * -math.inf).softmax(-1) @ v,
            lambda q, k, v, p: v.mean(1, keepdim=True).expand_as(v),
            lambda q, k, v, p: v * 0,
        ],
    },
    "multi_head": {
        "": [heads(), heads_by_slices, heads_by_torch],
        "scale-by-d-model": [
            heads(lambda q, k, v: sdpa(q, k, v, scale=(q.shape[1] * q.shape[3]) ** -0.5)),
            partial(heads_by_slices, root_of=lambda x: x.shape[-1]),
        ],
        "scale-by-d-k scale-by-d-model": [
            partial(heads_by_slices, root_of=lambda x: x.shape[-1] ** 2)
        ],
        "scale-by-d-k": [heads(lambda q, k, v: sdpa(q, k, v, scale=1 / q.shape[3]))],
        "softmax-over-queries": [heads(lambda q, k, v: scores(q, k).softmax(2) @ v)],
        "heads-split-without-transpose": [
            heads(split=lambda y, b, t, h: y.view(b, h, t, -1)),
            heads(
                split=lambda y, b, t, h: torch.stack(y.flatten(1).chunk(h, 1), 1).view(b, h, t, -1)
            ),
        ],
        "heads-merged-without-transpose": [
            heads(merge=lambda z: z),
            heads(merge=lambda z: torch.cat(z.unbind(1), dim=1)),
        ],
        "heads-split-without-transpose heads-merged-without-transpose": [heads_folded_into_batch],
        "attends-across-batch": [partial(heads_by_torch, batch_first=False)],
        "output-projection-missing": [
            without_w_o(heads_by_slices),
            lambda x, q, k, v, o, h: heads()(x, q, k, v, torch.eye(len(o), dtype=x.dtype), h),
        ],
        "no-scale heads-merged-without-transpose": [
            heads(partial(sdpa, scale=1), merge=lambda z: z)
        ],
        "attends-across-heads": [
            heads(split=lambda y, b, t, h: y.view(b, t, h, -1), merge=lambda z: z)
        ],
        "projection-reused": [
            lambda x, q, k, v, o, h: heads()(x, q, q, v, o, h),
            lambda x, q, k, v, o, h: heads_by_slices(x, q, k, k, o, h),
            lambda x, q, k, v, o, h: heads()(x, q, q, q, o, h),
        ],
        "split-before-projection": [heads_from_slices, heads_sharing_small_matrices],
        "scale-by-d-model split-before-projection": [
            partial(heads_sharing_small_matrices, root_of=lambda x: x.shape[-1])
        ],
        "causal": [heads(partial(sdpa, is_causal=True))],
        "weights-transposed": [lambda x, q, k, v, o, h: heads()(x, q.T, k.T, v.T, o.T, h)],
        "?": [
            lambda x, q, k, v, o, h: heads()(x, q, k, v, o, 1),
            lambda x, q, k, v, o, h: heads()(x, q, k, v, o, 2),
            lambda x, q, k, v, o, h: heads()(x, q * 1.01, k, v, o, h),
            heads(merge=lambda z: z.flip(1).transpose(1, 2)),
        ],
    },
    "positional_encoding": {
        "": [table_in_torch, table_in_lists(lambda j, d: j // 2 * 2 / d)],
        "exponent-doubled": [
            partial(table_in_torch, factor=2),
            table_in_lists(lambda j, d: 2 * (j - j % 2) / d),
        ],
        "exponent-per-column": [
            table_in_lists(lambda j, d: j / d),
            table_in_lists(lambda j, d: 2 * (j // 2 + j % 2) / d),
        ],
        "exponent-doubled exponent-per-column": [table_in_lists(lambda j, d: 2 * j / d)],
        "split-layout": [table_in_halves, partial(table_in_halves, denominator=lambda n: n - 1)],
        "positions-from-one": [
            partial(table_in_torch, first=1),
            table_in_lists(lambda j, d: j // 2 * 2 / d, first=1),
        ],
        "exponent-doubled split-layout": [partial(table_in_halves, denominator=lambda n: n / 2)],
        "split-layout positions-from-one": [lambda n, d: table_in_halves(n + 1, d)[1:]],
        "exponent-floored": [
            table_in_lists(lambda j, d: j // d),
            table_in_lists(lambda j, d: 2 * j // d),
            table_in_lists(lambda j, d: 2 * (j // 2) // d),
            table_in_lists(lambda j, d: 2 * (j - j % 2) // d),
            table_from_rates(lambda i, d: 10000.0 ** (-i // d)),
            table_from_rates(lambda i, d: torch.exp(i * (-math.log(10000.0) // d))),
            table_from_rates(lambda i, d: torch.exp(i * -(math.log(10000.0) // d))),
            table_from_rates(lambda i, d: torch.exp(i * -math.log(10000.0) // d)),
        ],
        "exponent-sign": [
            partial(table_in_torch, factor=-1),
            table_in_lists(lambda j, d: -(j // 2 * 2) / d),
            table_from_rates(lambda i, d: torch.pow(10000, i / d)),
        ],
        "exponent-doubled exponent-sign": [partial(table_in_torch, factor=-2)],
        "exponent-halved": [partial(table_in_torch, factor=0.5)],
        "sine-and-cosine-swapped": [
            table_in_lists(lambda j, d: j // 2 * 2 / d, waves=(math.cos, math.sin))
        ],
        "?": [
            partial(table_in_torch, base=1000),
            partial(table_in_torch, base=10100),
            partial(table_in_torch, first=2),
        ],
    },
    "layer_norm": {
        "": [
            norm_over(-1),
            norm_in_numpy,
            norm_by_layer,
            norm_by_moments,
            lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps),
        ],
        "eps-outside-root": [
            partial(norm_by_std, unbiased=False),
            lambda x, w, b, e: (x - x.mean(2)[..., None]) / (np.std(x, 2)[..., None] + e) * w + b,
        ],
        "unbiased-variance": [
            norm_over(-1, correction=1),
            lambda x, w, b, e: (
                (x - x.mean(2)[..., None]) / np.sqrt(np.var(x, 2, ddof=1)[..., None] + e) * w + b
            ),
        ],
        "eps-outside-root unbiased-variance": [norm_by_std],
        "norm-over-wrong-axis": [
            *map(norm_over, (0, 1, (0, 1))),
            lambda x, w, b, eps: F.layer_norm(x, x.shape[1:], eps=eps) * w + b,
            lambda x, w, b, eps: (x - np.mean(x)) / np.sqrt(np.var(x) + eps) * w + b,
            lambda x, w, b, eps: F.batch_norm(x.mT, None, None, w, b, True, eps=eps).mT,
        ],
        "unbiased-variance norm-over-wrong-axis": [norm_over(1, correction=1)],
        "eps-ignored": [lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b)],
        "root-missing": [
            lambda x, w, b, e: (x - x.mean(2, True)) / (x.var(2, False, True) + e) * w + b
        ],
        "mean-not-subtracted": [lambda x, w, b, eps: F.rms_norm(x, w.shape, w, eps) + b],
        "rms-norm": [
            lambda x, w, b, eps: F.rms_norm(x, w.shape, w, eps),
            lambda x, w, b, eps: w * x / (x.norm(dim=-1, keepdim=True) / len(w) ** 0.5 + eps),
        ],
        "weight-or-bias-unused": [lambda x, w, b, eps: F.layer_norm(x, w.shape, eps=eps)],
        "?": [
            lambda x, w, b, eps: F.layer_norm(x, w.shape, b, w, eps),
            lambda x, w, b, eps: F.layer_norm(x, w.shape, w * 1.01, b, eps),
            lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, 2 * eps),
        ],
    },
    "feed_forward": {
        "": [network(torch.relu), network(lambda h: np.where(h > 0, h, 0)), network_of_layers],
        "activation-missing": [network(lambda h: h), partial(network_of_layers, middle=())],
        "gelu": [
            network(F.gelu),
            network(partial(F.gelu, approximate="tanh")),
            network(lambda h: 0.5 * h * (1 + np.tanh(0.7978845608 * (h + 0.044715 * h**3)))),
            partial(network_of_layers, middle=(nn.GELU,)),
        ],
        "gelu bias-missing": [lambda x, w1, b1, w2, b2: F.gelu(x @ w1 + b1) @ w2],
        "activation-misplaced": [lambda *given: network(torch.relu)(*given).relu()],
        "?": [*map(network, (torch.tanh, F.silu, F.leaky_relu, F.relu6, torch.abs))],
    },
    "encoder_block": {
        "": [block_in_place, block_in_numpy, lambda x, a, f, m, n: n((y := m(a(x) + x)) + f(y))],
        "residual-missing": [
            lambda x, a, f, m, n: n(f(m(a(x)))),
            lambda x, a, f, m, n: n(f(m(x + a(x)))),
            lambda x, a, f, m, n: n(np.add(y := m(a(x)), f(y))),
        ],
        "residual-from-block-input": [
            block_keeping_residual,
            lambda x, a, f, m, n: n(np.add(x, f(m(x + a(x))))),
        ],
        "pre-norm": [
            lambda x, a, f, m, n: (y := x + a(m(x))) + f(n(y)),
            lambda x, a, f, m, n: x.add_(a(m(x))).add_(f(n(x))),
        ],
        "residual-missing pre-norm": [
            lambda x, a, f, m, n: f(n(a(m(x)))),
            lambda x, a, f, m, n: f(n(x + a(m(x)))),
        ],
        "residual-from-block-input pre-norm": [lambda x, a, f, m, n: x + f(n(x + a(m(x))))],
        "residual-missing residual-from-block-input": [lambda x, a, f, m, n: n(x + f(m(a(x))))],
        "norm-missing": [lambda x, a, f, m, n: (y := m(x + a(x))) + f(y)],
        "norms-mixed-up": [lambda x, a, f, m, n: block_in_place(x, a, f, n, m)],
        "norm-shared": [
            lambda x, a, f, m, n: block_in_place(x, a, f, m, m),
            lambda x, a, f, m, n: block_in_numpy(x, a, f, n, n),
        ],
        "norm-shared pre-norm": [lambda x, a, f, m, n: (y := x + a(m(x))) + f(m(y))],
        "norm-before-sum": [lambda x, a, f, m, n: (y := x + m(a(x))) + n(f(y))],
        "residual-from-normalised": [
            lambda x, a, f, m, n: (y := n(m(x) + a(m(x)))) + f(y),
            lambda x, a, f, m, n: (y := m(x) + a(m(x))) + f(n(y)),
            lambda x, a, f, m, n: (y := n(x + a(m(x)))) + f(y),
            lambda x, a, f, m, n: n((y := m(x) + a(m(x))) + f(y)),
        ],
        "?": [
            lambda x, a, f, m, n: block_in_place(x, f, a, m, n),
            lambda x, a, f, m, n: n(m(x + a(x)) + f(x)),
            lambda x, a, f, m, n: x,
        ],
    },
}

FLAT = [
    pytest.param(part, ids, function, id=f"{part}:{ids or 'correct'}:{number}")
    for part, groups in CASES.items()
    for ids, functions in groups.items()
    for number, function in enumerate(functions)
]


@pytest.mark.parametrize(("part", "ids", "function"), FLAT)
def test_the_verdict_and_the_names(part, ids, function):
    expected = ids.replace("?", "").split()
    verdict = "wrong" if set(ids.split()) - VARIANTS.keys() else "variant" if ids else "correct"
    report, _ = try_function(part, function, proof_seconds=None)
    assert (report.verdict, report.causes + report.hints) == (verdict, expected), report
    assert set(report.hints) <= HINTS.keys() and not set(report.causes) & HINTS.keys()
    assert (report.example is None) == (verdict == "correct")


def test_every_cause_has_two_examples_of_its_own_and_every_hint_one():
    examples = [case.values[1] for case in FLAT]
    causes = {name for part in CASES for made in explanations(part) for name in made.ids}
    assert [name for name in causes - HINTS.keys() if examples.count(name) < 2] == []
    assert HINTS.keys() <= set(" ".join(examples).split())


def test_a_module_is_judged_in_eval_mode_and_left_in_its_own():
    module = Attention().train()
    assert diagnose("attention", module).verdict == "correct" and module.training


def test_of_two_explanations_the_likelier_is_named_and_the_other_mentioned():
    # Adding one number to a whole row of scores changes no weight.
    report = diagnose("masked_attention", fill_discarded)
    assert (report.causes, report.alternatives) == (["mask-ignored"], [["mask-on-queries"]])
    assert "mask-on-queries" in str(report)


def test_code_that_means_two_things_is_told_which_was_judged():
    assert "for NumPy arrays" in str(diagnose("layer_norm", norm_in_numpy))
