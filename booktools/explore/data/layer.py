"""One block of `Encoder.trace`, with its parameters as inputs, so that it serves every layer."""

import math
from dataclasses import replace

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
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


def export(config: EncoderConfig, parameters: dict[str, Tensor], max_tokens: int) -> bytes:
    """`Layer` as ONNX, for up to `max_tokens` tokens. `parameters` gives only names and shapes."""
    example = {"x": torch.zeros(2, config.d_model), "scaling": torch.tensor(True)}
    axes = {"x": {0: torch.export.Dim("tokens", max=max_tokens)}, "scaling": None}
    program = torch.onnx.export(
        Layer(config),
        kwargs={**example, "parameters": parameters},
        dynamic_shapes={**axes, "parameters": dict.fromkeys(parameters)},
        input_names=[*example, *parameters],
        output_names=INTERMEDIATES,
        verbose=False,
    )
    assert program is not None
    # The exporter notes where each node came from, with the paths of the machine that built it.
    ClearMetadataAndDocStringPass()(program.model)
    return program.model_proto.SerializeToString()
