"""Where in a block one token can affect another."""

from collections.abc import Iterator

import torch

from encoder_lib.checks.reference import Reference
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target
from encoder_lib.model import EncoderConfig


@check("only-attention-mixes-tokens")
def only_attention_mixes_tokens(on: Target) -> Iterator[Comparison]:
    config, tokens = EncoderConfig(d_model=32, n_heads=4, d_ff=64, n_layers=1), 3
    rounding = {"steps": STEPS_PER_BLOCK, "terms": config.d_ff}
    encoder, deaf = on.encoder(config), on.encoder(config)
    with torch.no_grad():
        deaf.get_parameter("layers.0.attention.w_o").zero_()  # its attention passes nothing on
    x = on.randn(1, tokens, config.d_model)
    reference = Reference(encoder)
    output, deaf_output = reference(x)[0], Reference(deaf)(x)[0]
    for changed in range(tokens):
        y = x.clone()
        y[0, changed] = on.randn(config.d_model)
        others = [row for row in range(tokens) if row != changed]
        after = encoder.trace(y)
        for name in ("attention_input", "q", "k", "v"):
            rows = (trace[f"layers.0.{name}"][..., others, :] for trace in (after, reference.trace))
            yield on.close(*rows, **rounding)
        yield on.close(encoder(y), Reference(encoder)(y), **rounding)
        for pair in zip(encoder(y)[0], output, strict=True):
            yield on.apart(*pair, **rounding)
        yield on.close(deaf(y)[0, others], deaf_output[others], **rounding)
