"""A block's skip paths, norms, dropout and feed-forward network against their formulas."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from encoder_lib.checks.reference import Reference, array, normalised
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison, mismatches
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target
from encoder_lib.model import Encoder, EncoderConfig, layer_norm
from encoder_lib.model.norm import normalise

# ε is not the default, so a norm that ignores it shows.
_CONFIG = EncoderConfig(12, 2, 20, 1, eps=0.1)
_PRE_NORM = replace(_CONFIG, norm_first=True)
_ROUNDING = {"steps": STEPS_PER_BLOCK, "terms": _CONFIG.d_ff}
_NORM1, _NORM2 = "layers.0.norm1", "layers.0.norm2"


def _batch(on: Target) -> tuple[torch.Tensor, np.ndarray]:
    x = on.randn(3, 5, _CONFIG.d_model)
    return x, array(x)


def _silence(encoder: Encoder, *sublayers: str) -> Encoder:
    """Make these sub-layers of the first block give 0, so that the rest shows from outside."""
    for name in sublayers:
        for parameter in encoder.get_submodule(f"layers.0.{name}").parameters():
            nn.init.zeros_(parameter)
    return encoder


def _outputs(encoder: Encoder, x: torch.Tensor) -> list[torch.Tensor]:
    """With gradients and without: the encoder may take short cuts when it needs none."""
    with torch.no_grad():
        plain = encoder(x)
    return [encoder(x), plain]


@check("block-formula")
def block_formula(on: Target) -> Iterator[Comparison]:
    for bias in (True, False):
        encoder = on.encoder(replace(_CONFIG, n_layers=2, bias=bias))
        x, _ = _batch(on)
        r = Reference(encoder)(x)
        for output in _outputs(encoder, x):
            yield on.close(output, r, steps=2 * STEPS_PER_BLOCK, terms=_CONFIG.d_ff)


@check("pre-norm-formula")
def pre_norm_formula(on: Target) -> Iterator[Comparison]:
    for final_norm in (False, True):
        encoder = on.encoder(replace(_PRE_NORM, final_norm=final_norm))
        x, _ = _batch(on)
        r = Reference(encoder)(x)
        for output in _outputs(encoder, x):
            yield on.close(output, r, **_ROUNDING)


@check("dropout-spares-the-skip-path")
def dropout_spares_the_skip_path(on: Target) -> Iterator[Comparison]:
    x, rows = _batch(on)
    encoder = on.encoder(replace(_CONFIG, dropout=1.0)).train()
    parts = Reference(encoder)
    yield on.close(encoder(x), parts.norm(_NORM2, parts.norm(_NORM1, rows)), **_ROUNDING)

    rate = 0.25
    for silent in ("attention", "feed_forward"):  # with pre-norm, the output is x + the other one
        encoder = _silence(on.encoder(replace(_PRE_NORM, dropout=rate)), silent)
        parts = Reference(encoder)
        branch = parts.attention(parts.norm(_NORM1, rows))
        branch += parts.feed_forward(parts.norm(_NORM2, rows))
        added = array(encoder.train()(x)) - rows
        kept = np.abs(added - branch / (1 - rate)) < np.abs(added)
        yield on.close(rows + added, rows + kept * branch / (1 - rate), **_ROUNDING)
        yield mismatches(kept.any(), not kept.all())

    rates: Any = dict.fromkeys(("dropout", "attention_dropout", "activation_dropout"), rate)
    encoder = on.encoder(replace(_CONFIG, **rates))
    yield on.close(encoder(x), Reference(encoder)(x), **_ROUNDING)


@check("layer-norm-definition")
def layer_norm_definition(on: Target) -> Iterator[Comparison]:
    width = _CONFIG.d_model
    gamma, beta = on.randn(width), on.randn(width)
    for size in (1, 0.003):  # at 0.003 the variance is about the default ε
        x = size * on.randn(3, 5, width)
        rows = array(x)
        plain = normalised(rows, 1e-5)
        yield on.close(layer_norm(x), plain, steps=6, terms=width)
        yield on.close(normalise(x.cpu().double()), plain, steps=6, terms=width)
        expected = array(gamma) * plain + array(beta)
        yield on.close(layer_norm(x, gamma, beta), expected, steps=8, terms=width)

        config = replace(_CONFIG, eps=EncoderConfig().eps)
        encoder = _silence(on.encoder(config), "attention", "feed_forward")
        yield on.close(encoder(x), Reference(encoder)(x), **_ROUNDING)


@check("batch-norm-depends-on-batch")
def batch_norm_depends_on_batch(on: Target) -> Iterator[Comparison]:
    x, rows = _batch(on)
    other = torch.cat([x[:1], 3 + on.randn(2, 5, _CONFIG.d_model)])  # the same first sentence
    module: Any = nn.BatchNorm1d(_CONFIG.d_model, device=on.device, dtype=on.dtype)

    def batch_norm(batch: torch.Tensor) -> torch.Tensor:
        return module(batch.transpose(1, 2)).transpose(1, 2)

    by_feature = (rows - rows.mean((0, 1))) / np.sqrt(rows.var((0, 1)) + module.eps)
    yield on.close(batch_norm(x), by_feature, **_ROUNDING)
    yield on.apart(batch_norm(other)[0], batch_norm(x)[0], **_ROUNDING)

    module.eval()
    encoder = on.encoder(replace(_CONFIG, dropout=0.0)).train()
    mean, variance = array(module.running_mean), array(module.running_var)
    for function, alone in (
        (batch_norm, (rows[0] - mean) / np.sqrt(variance + module.eps)),
        (layer_norm, normalised(rows[0], 1e-5)),
        (encoder, Reference(encoder)(x[:1])[0]),
    ):
        for batch in (x, other):
            yield on.close(function(batch)[0], alone, **_ROUNDING)


@check("ffn-formula")
def ffn_formula(on: Target) -> Iterator[Comparison]:
    for bias in (True, False):
        encoder = _silence(on.encoder(replace(_PRE_NORM, bias=bias)), "attention")
        parts, (x, rows) = Reference(encoder), _batch(on)
        expected = rows + parts.feed_forward(parts.norm(_NORM2, rows))
        for output in _outputs(encoder, x):
            yield on.close(output, expected, **_ROUNDING)


@check("ffn-is-positionwise")
def ffn_is_positionwise(on: Target) -> Iterator[Comparison]:
    encoder = _silence(on.encoder(_CONFIG), "attention")
    x, rows = _batch(on)
    reference = Reference(encoder)
    alone = [[reference(row[None, None])[0, 0] for row in sentence] for sentence in rows]
    yield on.close(encoder(x), np.array(alone), **_ROUNDING)
