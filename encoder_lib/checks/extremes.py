"""The library where small examples do not go: large sizes, large numbers and traced graphs."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import torch

from encoder_lib.checks.attention_matrix import PADDING, with_all_rows
from encoder_lib.checks.attention_reference import STEPS_PER_ATTENTION
from encoder_lib.checks.reference import Reference, array, normalised, softmax
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison, mismatches
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target
from encoder_lib.devices import dtypes_of
from encoder_lib.model import (
    Encoder,
    EncoderConfig,
    attention,
    layer_norm,
    shift_matrix,
    sinusoidal_encoding,
)
from encoder_lib.model.grid import encode_grid

#: One size is large at a time, which keeps each case quick.
LARGE = (  # (d_model, heads, d_ff, layers), sentences, tokens
    ((260, 130, 8, 1), 1, 3),
    ((8, 2, 8200, 1), 1, 3),
    ((8, 2, 8, 50), 1, 3),
    ((8, 2, 8, 1), 300, 20),
    ((8, 1, 8, 1), 1, 1100),
    ((1100, 1, 8, 1), 1, 3),
)


# In half precision, the rounding of 50 blocks could explain any result.
@check("large-sizes-match", dtypes=(torch.float64, torch.float32))
def large_sizes_match(on: Target) -> Iterator[Comparison]:
    for sizes, batch, tokens in LARGE:
        config = EncoderConfig(*sizes, final_norm=True)
        encoder, (x, position) = on.encoder(config), on.randn(2, batch, tokens, config.d_model)
        steps, terms = config.n_layers * STEPS_PER_BLOCK, max(*sizes, tokens)
        # Sentences of many lengths, padded at the start so that the last positions count.
        padding = on.put(torch.arange(tokens) < torch.arange(1, batch + 1)[:, None] % tokens)
        outputs = [encoder(x, padding=padding, position=position)]
        outputs += [with_all_rows(encoder, x, padding, position)] if encoder.fused else []
        expected = Reference(encoder)(x, padding, position)
        yield from (on.close(ours, expected, steps=steps, terms=terms) for ours in outputs)

        with torch.device("meta"):  # the same parameters in pre-norm blocks, with no options
            other = Encoder(replace(config, norm_first=True)).eval()
        other.load_state_dict(encoder.state_dict(), assign=True)
        yield on.close(on.use(other)(x), Reference(other)(x), steps=steps, terms=terms)

    for batch, queries, keys, width in ((300, 2, 2, 2), (1, 1100, 2, 2), (1, 2, 1100, 1100)):
        q, k, v = (
            on.randn(batch, queries, 4),
            on.randn(batch, keys, 4),
            on.randn(batch, keys, width),
        )
        weights = softmax(array(q) @ array(k).swapaxes(1, 2) / 2)
        for pair in zip(attention(q, k, v), (weights @ array(v), weights), strict=True):
            yield on.close(*pair, steps=STEPS_PER_ATTENTION, terms=keys)


@check("float16-does-not-overflow", dtypes=[torch.float16])
def float16_does_not_overflow(on: Target) -> Iterator[Comparison]:
    """float16 ends at 65504, and these products and squares are about 300² = 90000."""
    q, k, v = 300 * on.randn(3, 2, 5, 16)
    wide = dtypes_of(on.device)[0]
    bias = on.randn(5, 5).to(wide) * 1e5
    weights = softmax(array(q) @ array(k).swapaxes(1, 2) / 4 + array(bias))
    for autocast in (False, True):
        with torch.autocast(on.device.type, on.dtype, enabled=autocast):
            ours = (*attention(q, k, v, bias=bias), layer_norm(q))
        expected = (weights @ array(v), weights, normalised(array(q), 1e-5))
        for one, other in zip(ours, expected, strict=True):
            yield on.close(one, other, steps=STEPS_PER_ATTENTION, terms=16)
            yield mismatches(one.dtype == on.dtype)

    # Under autocast, an encoder and its input may differ in dtype.
    encoder, x = on.encoder(EncoderConfig(16, 2, 16, 1)), on.randn(2, 5, 16)
    for module, given in ((encoder, x.float()), (deepcopy(encoder).float(), x)):
        with torch.autocast(on.device.type, on.dtype):
            output, traced = module(given), module.trace(given)["output"]
        yield mismatches(output.dtype == traced.dtype == given.dtype)
        yield on.close(output, Reference(encoder)(x), steps=STEPS_PER_BLOCK, terms=16)


@check("export-keeps-the-mask", dtypes=[torch.float32])
def export_keeps_the_mask(on: Target) -> Iterator[Comparison]:
    """An exported graph must serve masks other than the one that it was traced with."""
    encoder, padding = on.encoder(EncoderConfig(8, 2, 8, 1)), on.put(PADDING)
    x = on.randn(*padding.shape, 8)
    graph = torch.export.export(encoder, (x,), {"padding": torch.zeros_like(padding)}).module()
    expected = Reference(encoder)(x, padding)
    yield on.close(graph(x, padding=padding), expected, steps=STEPS_PER_BLOCK, terms=8)

    results = (  # the meta device has shapes, and no values to read
        (encoder.to("meta")(x.to("meta"), padding=padding.to("meta")), x.shape),
        (sinusoidal_encoding(3, 4, device="meta"), (3, 4)),
        (shift_matrix(1, 4, device="meta"), (4, 4)),
        (encode_grid(padding[None].to("meta"), 4), (1, *padding.shape, 4)),
    )
    yield mismatches(*(ours.is_meta and ours.shape == shape for ours, shape in results))
