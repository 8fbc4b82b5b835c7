"""What a LayerNorm is handed in place of a padded token."""

import torch
from torch import Tensor


def fill_padding(x: Tensor, padding: Tensor | None) -> Tensor:
    """x with the row (1, 0, 0, …) at padding.

    With ε = 0, a row of zeros is normalised to 0/0. Neither a weight of 0 nor clearing the row
    afterwards keeps that NaN from the real tokens and the gradients.
    """
    if padding is None:
        return x
    return torch.where(padding[..., None], torch.arange(x.shape[-1], device=x.device) == 0, x)
