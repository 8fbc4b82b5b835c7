"""The sub-layers again, in as few passes over memory as torch allows. Inputs are packed rows."""

from collections.abc import Callable

import torch
from torch import Tensor

from encoder_lib.model import onednn
from encoder_lib.model.packing import Packing


def affine(rows: Tensor, w: Tensor, b: Tensor | None) -> Tensor:
    """rows @ w + b, in one call."""
    if onednn.suits(rows, w, b):
        return onednn.affine(rows, w, b)
    return rows @ w if b is None else torch.addmm(b, rows, w)


def fused_attention(
    rows: Tensor,
    w_qkv: Tensor,
    b_qkv: Tensor | None,
    w_o: Tensor,
    b_o: Tensor | None,
    n_heads: int,
    packing: Packing,
    position: Tensor | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """`multi_head_attention`, with W^Q, W^K and W^V side by side in one product."""
    if position is None:
        qkv = affine(rows, w_qkv, b_qkv).chunk(3, dim=1)
    else:  # the values read other rows than the queries and keys do
        cut = 2 * rows.shape[1]
        b_qk, b_v = (None, None) if b_qkv is None else (b_qkv[:cut], b_qkv[cut:])
        qk = affine(rows + position, w_qkv[:, :cut], b_qk)
        qkv = (*qk.chunk(2, dim=1), affine(rows, w_qkv[:, cut:], b_v))
    return affine(packing.attend(qkv, n_heads, dropout), w_o, b_o)


def fused_feed_forward(
    rows: Tensor,
    w1: Tensor,
    b1: Tensor | None,
    w2: Tensor,
    b2: Tensor | None,
    activation: Callable[[Tensor], Tensor] = torch.relu_,
) -> Tensor:
    """`feed_forward`; the activation may overwrite its input."""
    return affine(activation(affine(rows, w1, b1)), w2, b2)
