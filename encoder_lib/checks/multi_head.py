"""Chapter 7: what the heads compute, and what they cost."""

from collections.abc import Iterator

import torch
from torch.utils.flop_counter import FlopCounterMode

from encoder_lib.checks.attention_reference import (
    STEPS_PER_ATTENTION,
    first_attention,
    head_by_head,
)
from encoder_lib.checks.reference import Reference, array
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison
from encoder_lib.checks.target import Target
from encoder_lib.model import Encoder, EncoderConfig
from encoder_lib.model.fused import fused_attention
from encoder_lib.model.heads import multi_head_attention
from encoder_lib.model.packing import AllRows


@check("library-is-multi-head")
def library_is_multi_head(on: Target) -> Iterator[Comparison]:
    for d_model, n_heads in ((14, 2), (512, 8)):
        encoder = on.encoder(EncoderConfig(d_model, n_heads, 8, 1))
        x = on.randn(3, 5, d_model)
        for ours, sentence in zip(first_attention(encoder, x), x, strict=True):
            reference = head_by_head(encoder, sentence)
            yield on.close(ours, reference, steps=STEPS_PER_ATTENTION, terms=d_model)

    # The two functions as the chapters call them, with no options.
    encoder, x = on.encoder(EncoderConfig(14, 2, 8, 1, bias=False)), on.randn(1, 5, 14)
    w_qkv, w_o = encoder.get_submodule("layers.0.attention").parameters()
    w_q, w_k, w_v = w_qkv.chunk(3, dim=1)
    reference = Reference(encoder).attention(array(x))[0]
    for ours in (
        multi_head_attention(x[0], w_q, w_k, w_v, w_o, 2),
        fused_attention(x[0], w_qkv, None, w_o, None, 2, AllRows((1, 5))),
    ):
        yield on.close(ours, reference, steps=STEPS_PER_ATTENTION, terms=14)


@check("heads-cost-the-same", dtypes=(torch.float32,))
def heads_cost_the_same(on: Target) -> Iterator[Comparison]:
    n, d = 5, 24
    x = on.randn(1, n, d)
    for h in (1, 2, 3, 8):
        encoder = on.randomise(Encoder(EncoderConfig(d, h, 8, 1, bias=False)))
        sublayer = encoder.get_submodule("layers.0.attention")
        with FlopCounterMode(display=False) as counter:
            sublayer(x)
        for counted, formula in (
            (sum(matrix.numel() for matrix in sublayer.parameters()), 4 * d**2),
            (counter.get_total_flops() / 2, 4 * n * d**2 + 2 * n**2 * d),  # a multiply-add is two
            (encoder.trace(x)["layers.0.weights"].numel(), h * n**2),
        ):
            yield Comparison(abs(counted - formula), 0, "count")
