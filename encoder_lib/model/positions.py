"""The sinusoidal positional encoding, and the matrix that shifts it."""

import torch
from jaxtyping import Float
from torch import Tensor


def frequencies(
    d_model: int, base: float | Tensor = 10000.0, device: torch.device | None = None
) -> Float[Tensor, " pairs"]:
    """ωᵢ = base^(−2i / d_model), one for each pair of columns."""
    two_i = torch.arange(0, d_model, 2, dtype=torch.float64, device=device)
    return base ** (-two_i / d_model)


def encode_positions(
    pos: Float[Tensor, "*positions"], omega: Float[Tensor, " pairs"]
) -> Float[Tensor, "*positions d_model"]:
    """sin(ωᵢ pos) in column 2i, cos(ωᵢ pos) in column 2i + 1."""
    angles = pos[..., None] * omega  # (positions, pairs)
    pairs = torch.stack([angles.sin(), angles.cos()], dim=-1)  # (positions, pairs, 2)
    return pairs.flatten(-2)


def split_layout(table: Float[Tensor, "*rows d_model"]) -> Float[Tensor, "*rows d_model"]:
    """The even columns (the sines), then the odd ones (the cosines)."""
    return torch.cat([table[..., 0::2], table[..., 1::2]], dim=-1)


def rotation_blocks(
    k: float | Tensor, omega: Float[Tensor, " pairs"]
) -> Float[Tensor, "d_model d_model"]:
    """M(k): down the diagonal, one 2 × 2 rotation by ωᵢ k for each pair."""
    cos, sin = torch.cos(omega * k), torch.sin(omega * k)
    blocks = torch.stack([torch.stack([cos, sin]), torch.stack([-sin, cos])])  # (2, 2, pairs)
    spread = torch.diag_embed(blocks, dim1=0, dim2=2)  # (pairs, 2, pairs, 2)
    return spread.flatten(2, 3).flatten(0, 1)
