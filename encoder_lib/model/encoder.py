"""The stack of blocks."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from encoder_lib.model import validate
from encoder_lib.model.config import EncoderConfig
from encoder_lib.model.filler import fill_padding
from encoder_lib.model.layers import Block, LayerNorm
from encoder_lib.model.packing import choose_packing
from encoder_lib.model.recording import discard, keep_in


class Encoder(nn.Module):
    """A Transformer encoder over (batch, tokens, d_model).

    A call takes the fused path. With `fused=False`, or the attribute `fused` set so later, it runs
    the formulas that the book shows, as `trace` always does. Second derivatives, forward-mode
    derivatives and `torch.vmap` over the padding need that readable path.
    """

    def __init__(self, config: EncoderConfig, *, fused: bool = True) -> None:
        super().__init__()
        if not isinstance(config, EncoderConfig):
            raise TypeError(
                f"config is of type {type(config).__name__}; it must be an EncoderConfig"
            )
        if not isinstance(fused, bool):
            raise TypeError(f"fused is {fused!r}; it must be True or False")
        self.config = config
        self.fused = fused
        self.layers = nn.ModuleList(Block(config) for _ in range(config.n_layers))
        self.final_norm: nn.Module | None = None
        if isinstance(config.final_norm, nn.Module):
            self.final_norm = deepcopy(config.final_norm)
        elif config.final_norm:
            self.final_norm = LayerNorm(config)

    def forward(
        self, x: Tensor, *, padding: Tensor | None = None, position: Tensor | None = None
    ) -> Tensor:
        """Encode `x`.

        `padding` is boolean, (batch, tokens), and True at padding. What lies under it has no
        effect, and those positions come out as zeros. `position` broadcasts to the shape of `x`;
        every block adds it to the input of its query and key projections, as in DETR.
        The result has the dtype of `x`, under autocast too.
        """
        self._check(x, padding, position)
        if self.fused:
            output = self._run_fused(x, padding, position)
        else:
            output = self._run_readable(x, padding, position, trace=None)
        return output.to(x.dtype)

    def trace(
        self, x: Tensor, *, padding: Tensor | None = None, position: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Encode `x` and return every intermediate: "output", and "layers.<i>.<name>" from i = 0.

        - (batch, tokens, d_model): `input`, `attention_input`, `attention_output`, `middle` (what
          the first sub-layer hands on), `feed_forward_input`, `feed_forward_output`, `output`
        - (batch, heads, tokens, d_k): `q`, `k`, `v`, `heads`
        - (batch, heads, tokens, tokens): `scores` (scaled, not yet masked) and `weights`; both are
          float32 in a half-precision encoder
        - (batch, tokens, d_ff): `pre_activation`, `hidden`

        At padding, `input`, `output` and `weights` are zero and the rest means nothing.
        A trace of more than 2²⁹ numbers is refused.
        """
        self._check(x, padding, position)
        config, (batch, tokens, _) = self.config, x.shape
        per_token = 11 * config.d_model + 2 * config.d_ff + 2 * config.n_heads * tokens
        validate.within_limit(
            f"A trace of x of shape {tuple(x.shape)}",
            config.n_layers * batch * tokens * per_token,
            validate.MAX_TRACE_ENTRIES,
            "Trace fewer sentences or tokens, or call the encoder without a trace.",
        )
        trace: dict[str, Tensor] = {}
        trace["output"] = self._run_readable(x, padding, position, trace).to(x.dtype)
        return trace

    def _run_readable(
        self,
        x: Tensor,
        padding: Tensor | None,
        position: Tensor | None,
        trace: dict[str, Tensor] | None,
    ) -> Tensor:
        def clear(rows: Tensor) -> Tensor:
            return rows if padding is None else torch.where(padding[..., None], 0.0, rows)

        x = clear(x)
        position = None if position is None else clear(position)
        blocked = None if padding is None else padding[:, None, None, :] | padding[:, None, :, None]
        no_eps = self.config.eps < torch.finfo(torch.float32).tiny
        for i, block in enumerate(self.layers):
            keep = discard if trace is None else keep_in(trace, f"layers.{i}.")
            keep(input=x)
            x = fill_padding(x, padding) if no_eps else x
            x = clear(block(x, blocked, position, keep=keep))
            keep(output=x)
        return x if self.final_norm is None else clear(self.final_norm(fill_padding(x, padding)))

    def _run_fused(self, x: Tensor, padding: Tensor | None, position: Tensor | None) -> Tensor:
        packing = choose_packing(x, padding)
        rows = fill_padding(packing.pack(x), packing.padded_rows)
        position = None if position is None else packing.pack(position.expand_as(x))
        for block in self.layers:
            rows = block(rows, position=position, packing=packing)
        return packing.unpack(rows if self.final_norm is None else self.final_norm(rows))

    def _check(self, x: Tensor, padding: Tensor | None, position: Tensor | None) -> None:
        validate.alike("x", x, "the encoder", next(self.parameters()))
        if x.ndim != 3 or x.shape[2] != self.config.d_model:
            raise ValueError(
                f"x has shape {tuple(x.shape)}; it must be (batch, tokens, d_model) "
                f"with d_model = {self.config.d_model}"
            )
        if padding is not None:
            validate.mask("padding", padding)
            validate.same_device("padding", padding, "x", x)
            if padding.shape != x.shape[:2]:
                raise ValueError(
                    f"padding has shape {tuple(padding.shape)}; for x of shape {tuple(x.shape)} "
                    f"it must be (batch, tokens) = {tuple(x.shape[:2])}"
                )
        if position is not None:
            validate.alike("position", position, "x", x)
            validate.broadcasts_to("position", position, tuple(x.shape), "(batch, tokens, d_model)")
            if position.shape[-1:] != x.shape[-1:]:
                raise ValueError(
                    f"position has shape {tuple(position.shape)}; its last axis must be "
                    f"d_model = {self.config.d_model}"
                )
