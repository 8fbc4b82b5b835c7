"""One block of `Encoder.trace`, with its parameters as inputs, so that it serves every layer."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from encoder_lib import Encoder, EncoderConfig

INTERMEDIATES = (
    *("q", "k", "v", "scores", "weights", "heads", "attention_output", "middle"),
    *("pre_activation", "hidden", "feed_forward_output", "output"),
)


class Traced(Encoder):
    """An encoder whose call is its trace, as `functional_call` runs nothing but a call."""

    forward = Encoder.trace  # type: ignore[assignment]


class Layer(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.encoder = Traced(replace(config, n_layers=1))
        self.eval()

    def forward(
        self, x: Tensor, scaling: Tensor, parameters: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        """The intermediates for `x`, (tokens, d_model), of the block with these `parameters`.

        The encoder always divides by √d_k. Where `scaling` is False, W^Q and its bias are
        multiplied by √d_k to undo that, and the q that is handed out is divided by it again.
        """
        config = self.encoder.config
        root = x.new_tensor(math.sqrt(config.d_model / config.n_heads))
        gain = torch.where(scaling, 1.0, root)
        gains = torch.where(torch.arange(3 * config.d_model) < config.d_model, gain, 1.0)
        state = {
            f"layers.0.{name}": value * gains if name.endswith("_qkv") else value
            for name, value in parameters.items()
        }
        trace = torch.func.functional_call(self.encoder, state, x[None], strict=True)
        kept = {name: trace[f"layers.0.{name}"][0] for name in INTERMEDIATES}
        return kept | {"q": kept["q"] / gain}
