"""Chapter 6: the matrix formula, padding and batches."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from encoder_lib.checks.attention_reference import STEPS_PER_ATTENTION, word_by_word
from encoder_lib.checks.reference import Reference, array, softmax
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison, mismatches
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target, exact
from encoder_lib.model import Encoder, EncoderConfig, attention
from encoder_lib.model.dot_product import masked_softmax
from encoder_lib.model.packing import AllRows

CONFIG = EncoderConfig(d_model=32, n_heads=4, d_ff=64, n_layers=2)
ROUNDING = {"steps": CONFIG.n_layers * STEPS_PER_BLOCK, "terms": CONFIG.d_ff}
#: Padding at the end, nowhere, at the start, in the middle and everywhere.
PADDING = torch.tensor(
    [[c == "." for c in row] for row in ("www...", "wwwwww", "..wwww", "w.w.w.", "......")]
)


def with_all_rows(encoder: Encoder, x: Tensor, padding: Tensor, position: Tensor) -> Tensor:
    """The fused path as it runs when compiled: it keeps the padded rows, and masks them."""
    packing = AllRows((x.shape[0], x.shape[1]), padding)
    rows, position = packing.pack(x), packing.pack(position)
    for block in encoder.layers:
        rows = block(rows, position=position, packing=packing)
    return packing.unpack(rows if encoder.final_norm is None else encoder.final_norm(rows))


@check("matrix-equals-loop")
def matrix_equals_loop(on: Target) -> Iterator[Comparison]:
    q, k, v = on.randn(3, 5, 64), on.randn(3, 7, 64), on.randn(3, 7, 10)
    for ours, *sentence in zip(attention(q, k, v)[0], q, k, v, strict=True):
        reference = word_by_word(*(exact(part).numpy() for part in sentence))
        yield on.close(ours, reference, steps=STEPS_PER_ATTENTION, terms=64)


@check("padding-is-ignored")
def padding_is_ignored(on: Target) -> Iterator[Comparison]:
    encoder, padding = on.encoder(replace(CONFIG, final_norm=True)), on.put(PADDING)
    x, position = on.randn(2, *padding.shape, CONFIG.d_model)
    reference, alone = Reference(encoder), np.zeros(x.shape)  # padding comes out as zeros
    for i, real in enumerate(~padding[:-1]):
        alone[i, ~PADDING[i].numpy()] = reference(x[i, real][None], None, position[i, real][None])
    yield on.apart(encoder(x, position=position)[0, :3], alone[0, :3], **ROUNDING)  # with no mask

    x[padding], position[padding] = math.nan, math.nan  # whatever lies there
    output = encoder(x, padding=padding, position=position)
    for ours in (output, with_all_rows(encoder, x, padding, position)):
        yield on.close(ours, alone, **ROUNDING)
        gradients = torch.autograd.grad(ours.sum(), [*encoder.parameters()])
        yield mismatches(*(gradient.isfinite().all() for gradient in gradients))
    for i in range(len(x)):
        own = slice(i, i + 1)
        ours = encoder(x[own], padding=padding[own], position=position[own])
        yield on.close(ours, alone[own], **ROUNDING)

    # With ε = 0, a row of zeros has no LayerNorm.
    encoder = on.encoder(replace(CONFIG, eps=0, norm_first=True, final_norm=True))
    for own in (slice(None), slice(-1, None)):
        output = encoder(x[own], padding=padding[own])
        gradients = torch.autograd.grad(output.sum(), [*encoder.parameters()])
        yield mismatches(*(values.isfinite().all() for values in (output, *gradients)))


@check("hidden-keys-get-no-weight")
def hidden_keys_get_no_weight(on: Target) -> Iterator[Comparison]:
    q, k, v, bias = on.randn(5, 8), on.randn(6, 8), on.randn(2, 6, 3), on.randn(5, 6)
    blocked = on.put(PADDING | (torch.arange(6) == 3))  # no query sees key 3; query 4 sees no key
    cases: list[dict[str, Any]] = [
        {"scale": 0.7, "bias": bias},
        {"blocked": blocked},
        {"blocked": blocked[0]},
        {"bias": bias.masked_fill(blocked, -math.inf)},
        {
            "blocked": blocked & (bias > 0),
            "bias": bias.masked_fill(blocked & (bias <= 0), -math.inf),
        },
    ]
    for options in cases:
        scores = options.get("scale", 8**-0.5) * array(q) @ array(k).T
        scores += array(options.get("bias", np.zeros(1)))
        hidden = np.isneginf(scores) | (array(options.get("blocked", np.zeros(1))) == 1)
        weights = np.stack([softmax(scores, hidden)] * len(v))
        inputs = [q.clone(), k.clone(), v.clone()]
        for rows, unused in zip(inputs, (hidden.all(1), hidden.all(0), hidden.all(0)), strict=True):
            rows[..., on.put(torch.tensor(unused)), :] = math.nan
        ours = attention(*(rows.requires_grad_() for rows in inputs), **options)
        for pair in zip(ours, (weights @ array(v), weights), strict=True):
            yield on.close(*pair, steps=STEPS_PER_ATTENTION, terms=8)
        yield mismatches(not array(ours[1])[:, hidden].any())
        gradients = torch.autograd.grad(ours[0].sum(), inputs)
        yield mismatches(*(gradient.isfinite().all() for gradient in gradients))

    # With nothing to attend to, 0/0 is not even formed on the way back.
    scores = bias.clone().requires_grad_()
    with torch.autograd.set_detect_anomaly(True):
        (gradient,) = torch.autograd.grad(masked_softmax(scores, blocked), scores, bias)
    yield mismatches(not gradient[blocked].any())


@check("sentences-do-not-mix")
def sentences_do_not_mix(on: Target) -> Iterator[Comparison]:
    encoder, x = on.encoder(CONFIG), on.randn(3, 5, CONFIG.d_model)
    reference = Reference(encoder)
    for together, sentence in zip(encoder(x), x, strict=True):
        alone = reference(sentence[None])[0]  # the reference never sees the other sentences
        for ours in (together, encoder(sentence[None])[0]):
            yield on.close(ours, alone, **ROUNDING)
