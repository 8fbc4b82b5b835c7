"""The encoder is a chain of blocks, each with parameters of its own."""

from collections.abc import Iterator
from itertools import combinations

import torch
from torch import nn

from encoder_lib.checks.reference import Reference
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison, mismatches
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target
from encoder_lib.model import Encoder, EncoderConfig

_CONFIG = EncoderConfig(d_model=32, n_heads=4, d_ff=64, n_layers=6)
_ROUNDING = {"steps": _CONFIG.n_layers * STEPS_PER_BLOCK, "terms": _CONFIG.d_ff}


@check("layers-share-no-weights")
def layers_share_no_weights(on: Target) -> Iterator[Comparison]:
    encoder = on.use(Encoder(_CONFIG).to(on.dtype).to(on.device).eval())  # as it starts
    parameters = [parameter for block in encoder.layers for parameter in block.parameters()]
    addresses = {parameter.data_ptr() for parameter in parameters}
    yield Comparison(len(parameters) - len(addresses), 0, "count")
    matrices = [parameter for parameter in parameters if parameter.ndim == 2]
    yield Comparison(sum(torch.equal(*pair) for pair in combinations(matrices, 2)), 0, "count")

    reference, x = Reference(encoder), on.randn(1, 5, _CONFIG.d_model)
    for layer, block in enumerate(encoder.layers):
        reference.read(on.randomise(block), f"layers.{layer}.")  # there, no other block changes
        yield on.close(encoder(x), reference(x), **_ROUNDING)

    # A module among the options is copied, so two encoders of one config share nothing either.
    config = EncoderConfig(4, 1, 4, 2, activation=nn.PReLU(), final_norm=nn.LayerNorm(4))
    both = nn.ModuleList([Encoder(config), Encoder(config)])
    yield mismatches(len([*both.parameters()]) == len(both.state_dict()))


@check("stack-chains-blocks")
def stack_chains_blocks(on: Target) -> Iterator[Comparison]:
    encoder = on.encoder(_CONFIG)
    reference = Reference(encoder)
    for tokens in (1, 3, 20):
        x = on.randn(2, tokens, _CONFIG.d_model)
        output = encoder(x)
        yield mismatches(output.shape == x.shape)
        yield on.close(output, reference(x), **_ROUNDING)
